"""Run the properties first. Only what fails is then put to the grader's own marking, for its points and hints."""

import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mercer.grading.assignment import Assignment, load_assignment
from mercer.grading.definitions import Definitions
from mercer.grading.fairness import listed
from mercer.grading.items import Item
from mercer.grading.results import Mark
from mercer.grading.self_check.choosing import Results, named, status_of, worth_marking
from mercer.grading.self_check.report import Line, Report
from mercer.grading.self_check.work import Module, Namespace, Submission, Work
from mercer.properties.catalogue import TITLES, everything
from mercer.properties.model import Property
from mercer.properties.runners.cases import Drawn, Profile
from mercer.properties.runners.verifying import STOPS, Job, run_in_this_process, run_in_workers
from mercer.properties.running import PropertyResult
from mercer.runtime.calls import Functions
from mercer.runtime.shelter import Shelter
from mercer.runtime.workers import CutShort, run_tasks, settle_worker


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
        groups = self._items if self.assignment_path else dict.fromkeys(prop.group for prop in self._properties())
        shown = named(list(groups), self._items, only)
        if not isinstance(self.work, Namespace):  # each worker has a shelter of its own
            return self._report(shown)
        with (shelter := Shelter()).at(Path.cwd()):
            if self.assignment_path:  # a scenario may import the course's modules
                sys.path.append(str(shelter.twin(self.assignment_path.parent)))
            return self._report(shown)

    def _report(self, shown: Sequence[str]) -> Report:
        results = self._run(shown)
        if any(name in TITLES or status_of(results[name]) not in ("passed", "inconclusive") for name in shown):
            # The points of a claim, or of a function with a faulty helper, depend on the other functions.
            results |= self._run([item.name for item in self.assignment.functions if item.name not in shown])
        marks = self._marks(results)
        lines = tuple(self._line(name, marks, results[name]) for name in shown)
        return Report(self.target, self.profile, self.seed, lines, tuple(self._notes(lines)))

    @cached_property
    def assignment(self) -> Assignment:
        return load_assignment(self.assignment_path, work=self.work.path if isinstance(self.work, Submission) else None)

    @property
    def seed(self) -> int:
        return self.assignment.seed if self.chosen_seed is None else self.chosen_seed

    @cached_property
    def _items(self) -> dict[str, Item]:
        return {item.name: item for item in self.assignment.items}

    @cached_property
    def _source(self) -> Definitions:
        return Definitions(self.work.source())

    def _properties(self) -> Sequence[Property]:
        """Without an assignment, also the parts of the claims that call none of the student's functions."""
        return self.assignment.properties if self.assignment_path else everything(self.extras)

    def _load(self) -> Functions:
        return self.work.functions(self.assignment)

    def _run(self, groups: Sequence[str]) -> dict[str, tuple[PropertyResult, ...]]:
        chosen = [index for index, prop in enumerate(self._properties()) if prop.group in groups]
        job = Job(self._properties, self._load, self.target, self.profile, self.seed, self.seconds)
        found = (run_in_this_process if isinstance(self.work, Namespace) else run_in_workers)(job, chosen)
        return {name: tuple(found[index] for index in chosen if found[index].group == name) for name in groups}

    def _marks(self, results: Results) -> dict[str, Mark]:
        statuses = {name: status_of(each) for name, each in results.items()}
        marks = {name: Mark("blocked" if name in TITLES and it == "missing" else it) for name, it in statuses.items()}
        items = [item for item in self.assignment.items if item.name in results]
        drawn = {result.property: result.drawn for each in results.values() for result in each}
        # A crash would end the marking too. So would a function that sleeps, though not one that loops.
        attempts = (worth_marking(items, results, self._source, stops) for stops in (["crashed"], STOPS.values()))
        for names in dict.fromkeys(attempts):
            if (found := self._mark(names, drawn) if names else {}) is not None:
                return marks | found
        return marks

    def _mark(self, names: Sequence[str], drawn: Drawn) -> dict[str, Mark] | None:
        """None if the work took the marking down with it."""
        if isinstance(self.work, Namespace):
            return self.work.mark(self.assignment, self.seed, names, drawn).marks
        with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
            start = partial(self._start_marking, names, drawn, Path(scratch))
            ((_, marks),) = run_tasks(start, [0], 1, self.seconds * len(names))
        return None if isinstance(marks, CutShort) else marks

    def _start_marking(self, names: Sequence[str], drawn: Drawn, scratch: Path) -> Callable[[int], dict[str, Mark]]:
        settle_worker(scratch)
        return lambda _: self.work.mark(self.assignment, self.seed, names, drawn).marks

    def _line(self, name: str, marks: Mapping[str, Mark], results: tuple[PropertyResult, ...]) -> Line:
        if (item := self._items.get(name)) is None or self.work == Module(None):
            return Line(name, marks[name], results)
        mark = marks[name]
        if mark.status == "passed" and item.added and item.added.is_unchecked:
            mark = Mark("inconclusive")
        # Only the grader has a right version of an added function to put in the place of a faulty one.
        withheld = {part for each in self.assignment.withheld for part in self._items[each].parts}
        may_follow_through = self.assignment.marking.follow_through and withheld.intersection(mark.waits_for)
        is_open = mark.status == "inconclusive" or (mark.status == "failed" and may_follow_through)
        faulty = tuple(each for each in item.subjects if marks[each].status != "passed")
        return Line(name, mark, results, item.points, None if is_open else item.earned(mark.status), faulty)

    def _notes(self, lines: Sequence[Line]) -> Iterator[str]:
        begun = [line.name for line in lines if line.name in self.assignment.withheld and line.status != "missing"]
        for is_unchecked, ending in ((True, "which this check cannot do"), (False, "on other cases")):
            if names := [name for name in begun if self.assignment.added[name].is_unchecked == is_unchecked]:
                it = "them" if names[1:] else "it"
                yield f"{listed(names)}: the grade also compares {it} with the course's solution, {ending}."
        if names := [line.name for line in lines if line.points and line.earned is None and line.status == "failed"]:
            yield f"The grade may give {listed(names)} the points, if the fault lies in another function of yours."
