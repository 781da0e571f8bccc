"""Run the properties first. Only what fails is then put to the grader's own marking, for its points and hints."""

import difflib
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, Item, load_assignment
from mercer.grading.definitions import Definitions
from mercer.grading.results import Mark
from mercer.grading.self_check.report import Line, Report
from mercer.grading.self_check.work import Module, Namespace, Work
from mercer.properties.catalogue import TITLES, everything
from mercer.properties.model import Property
from mercer.properties.runners.cases import Profile
from mercer.properties.runners.verifying import STOPS, Job, run_in_this_process, run_in_workers
from mercer.properties.running import PropertyResult
from mercer.runtime.calls import Functions
from mercer.runtime.workers import CutShort, run_tasks, settle_worker
from mercer.status import Status, worst

Results = Mapping[str, tuple[PropertyResult, ...]]  # by function or claim


@dataclass(frozen=True)
class SelfCheck:
    work: Work
    target: str  # as reports name the work
    assignment_path: Path | None  # absolute; None stands for the whole lecture
    extras: tuple[str, ...]  # groups of properties beyond the sixteen functions and the claims
    profile: Profile
    chosen_seed: int | None
    seconds: float  # for one property

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is not forked reads the assignment again, since properties cannot be pickled."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def report(self, only: Collection[str] = ()) -> Report:
        shown = self._selected(only)
        results = self._run(shown)
        if any(name in TITLES or _status(results[name]) == "failed" for name in shown):
            # The points of a claim, or of a function with a faulty helper, depend on the other functions.
            results |= self._run([item.name for item in self.assignment.functions if item.name not in shown])
        marks = self._marks(results)
        lines = tuple(self._line(name, marks[name], results[name]) for name in shown)
        return Report(self.target, self.profile, self.seed, lines, tuple(self._notes(lines)))

    @cached_property
    def assignment(self) -> Assignment:
        return load_assignment(self.assignment_path)

    @property
    def seed(self) -> int:
        return self.assignment.seed if self.chosen_seed is None else self.chosen_seed

    @cached_property
    def _items(self) -> dict[str, Item]:
        return {item.name: item for item in self.assignment.items}

    def _properties(self) -> Sequence[Property]:
        """Without an assignment, also the parts of the claims that call none of the student's functions."""
        return self.assignment.properties if self.assignment_path else everything(self.extras)

    def _load(self) -> Functions:
        return self.work.functions(self.assignment)

    def _selected(self, only: Collection[str]) -> list[str]:
        groups = list(self._items if self.assignment_path else dict.fromkeys(it.group for it in self._properties()))
        spellings: dict[str, list[str]] = {}
        for name in groups:
            own = self._items[name].defines if name in self._items else ()
            for spelling in {name, name.replace(" ", ""), name.removeprefix("claim "), *own}:
                spellings.setdefault(spelling, []).append(name)
        for word in (word for word in only if word not in spellings):
            close = difflib.get_close_matches(word, spellings, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(groups)}."
            raise InputError(f"there is no function or claim called {word!r}. {advice}")
        return [name for name in groups if not only or any(name in spellings[word] for word in only)]

    def _run(self, groups: Sequence[str]) -> dict[str, tuple[PropertyResult, ...]]:
        chosen = [index for index, prop in enumerate(self._properties()) if prop.group in groups]
        job = Job(self._properties, self._load, self.target, self.profile, self.seed, self.seconds)
        found = (run_in_this_process if isinstance(self.work, Namespace) else run_in_workers)(job, chosen)
        return {name: tuple(found[index] for index in chosen if found[index].group == name) for name in groups}

    def _marks(self, results: Results) -> dict[str, Mark]:
        statuses = {name: _status(each) for name, each in results.items()}
        marks = {name: _plain_mark(name, status) for name, status in statuses.items()}
        # A crash would end the marking too. So would a function that sleeps, though not one that loops.
        for names in dict.fromkeys(self._worth_marking(statuses, stops) for stops in (["crashed"], STOPS.values())):
            if (found := self._mark(names) if names else {}) is not None:
                return marks | found
        return marks

    def _worth_marking(self, statuses: Mapping[str, Status], stops: Collection[str]) -> tuple[str, ...]:
        items = [item for name, item in self._items.items() if name in statuses]
        unchecked = [item for item in items if not item.properties]
        failing = [item for item in items if statuses[item.name] not in ("passed", "missing", *stops)]
        source = Definitions(self.work.source())

        def may_be_called(helper: Item) -> bool:
            callers = (name for item in failing if not item.is_claim for name in item.needs)
            return any(name in helper.defines or source.may_call(name, it) for name in callers for it in helper.defines)

        helpers = [it for it in items if not it.is_claim and statuses[it.name] == "missing" and may_be_called(it)]
        lacking = [it for it in items if not it.is_claim and statuses[it.name] == "missing" and it.needs != it.defines]
        names = {item.name for item in (*failing, *helpers, *lacking, *unchecked)}
        for claim in (item for item in items if item.is_claim):
            names -= {claim.name}
            is_runnable = all(statuses[name] == "passed" or name in names for name in claim.tests)
            if is_runnable and (claim in failing or not names.isdisjoint(claim.tests)):
                names.add(claim.name)
        return tuple(item.name for item in items if item.name in names)

    def _mark(self, names: Sequence[str]) -> dict[str, Mark] | None:
        """None if the work took the marking down with it."""
        if isinstance(self.work, Namespace):
            return self.work.mark(self.assignment, self.seed, names).marks
        with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
            start = partial(self._start_marking, names, Path(scratch))
            ((_, marks),) = run_tasks(start, [0], 1, self.seconds * len(names))
        return None if isinstance(marks, CutShort) else marks

    def _start_marking(self, names: Sequence[str], scratch: Path) -> Callable[[int], dict[str, Mark]]:
        settle_worker(scratch)
        return lambda _: self.work.mark(self.assignment, self.seed, names).marks

    def _line(self, name: str, mark: Mark, results: tuple[PropertyResult, ...]) -> Line:
        if (item := self._items.get(name)) is None or self.work == Module(None):
            return Line(name, mark, results)
        if mark.status == "passed" and _is_unchecked(item):
            mark = Mark("inconclusive")
        return Line(
            name, mark, results, item.points, None if mark.status == "inconclusive" else item.earned(mark.status)
        )

    def _notes(self, lines: Sequence[Line]) -> Iterator[str]:
        for line in (line for line in lines if line.name in self.assignment.withheld and line.status != "missing"):
            if _is_unchecked(self._items[line.name]):
                yield f"{line.name}: the grade also compares it with the course's solution, which this check cannot do."
            else:
                yield f"{line.name}: the grade also compares it with the course's solution, on other cases."


def _is_unchecked(item: Item) -> bool:
    return bool(item.added and item.added.absent and not any(prop.checks_values for prop in item.properties))


def _status(results: Sequence[PropertyResult]) -> Status:
    stops = [STOPS[it.failure.kind] for it in results if it.failure and it.failure.kind in STOPS]
    return worst(stops or [result.status for result in results] or ["inconclusive"])


def _plain_mark(name: str, status: Status) -> Mark:
    return Mark("blocked" if name in TITLES and status == "missing" else status)
