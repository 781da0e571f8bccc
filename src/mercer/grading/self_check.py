"""`mercer verify`: run the properties on one's own work, and put what fails to the grader's own marking."""

import difflib
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, load_assignment
from mercer.grading.definitions import Definitions
from mercer.grading.flaws import listed
from mercer.grading.follow_through import suspects
from mercer.grading.results import Item, Mark, Marking
from mercer.grading.salvage.loader import Loaded
from mercer.grading.unconfined import load_submission, mark_loaded, mark_namespace, source_of
from mercer.properties.catalogue import TITLES, everything
from mercer.properties.model import Property
from mercer.properties.runners.cases import Drawn, Profile
from mercer.properties.runners.verifying import STOPS, Job, run_in_this_process, run_in_workers
from mercer.properties.running import PropertyResult
from mercer.runtime.calls import Functions, is_stub
from mercer.runtime.loading import load_functions
from mercer.runtime.shelter import Shelter, settle_in
from mercer.runtime.workers import CutShort, run_tasks, settle_worker
from mercer.status import Status, worst

Results = Mapping[str, tuple[PropertyResult, ...]]  # by function or claim


@dataclass(frozen=True)
class Line:
    """One function or claim."""

    name: str
    mark: Mark  # as the grader would give it
    results: tuple[PropertyResult, ...]
    points: float | None = None  # None: it is not for credit
    earned: float | None = None  # None also where only the grader can tell
    rests_on: tuple[str, ...] = ()  # of a claim: the functions that it tests and that have not passed

    @property
    def status(self) -> Status:
        """The thorough profile may find a fault that the grade's cases miss."""
        is_missed = self.mark.status == "passed" and not self.mark.helpers and not self.holds
        return "failed" if is_missed else self.mark.status

    @property
    def holds(self) -> bool:
        """Whether it is right as it stands, with the student's own helpers."""
        return self.mark.status == "passed" and all(result.status == "passed" for result in self.results)


@dataclass(frozen=True)
class Report:
    target: str
    profile: Profile
    seed: int
    lines: tuple[Line, ...]
    notes: tuple[str, ...] = ()  # what this run cannot check

    @property
    def passed(self) -> bool:
        """Whether everything was checked, and held."""
        return bool(self.lines) and all(line.holds for line in self.lines)

    @property
    def is_undecided(self) -> bool:
        """Nothing was found wrong, but something could not be checked."""
        return not self.passed and all(line.holds or line.status == "inconclusive" for line in self.lines)

    @property
    def statuses(self) -> dict[str, Status]:
        return {line.name: line.status for line in self.lines}

    @property
    def results(self) -> list[PropertyResult]:
        return [result for line in self.lines for result in line.results]

    @property
    def score(self) -> float:
        """The points earned, without those for functions that could not be checked."""
        return round(sum(line.earned or 0.0 for line in self.lines), 6)

    @property
    def max_score(self) -> float:
        return round(sum(line.points or 0.0 for line in self.lines), 6)


class BrokenDefinition(Exception):
    """Raised in place of a function that the file failed to define."""


@dataclass(frozen=True)
class Namespace:
    """Functions that exist in this process alone."""

    names: Mapping[str, Any]

    def source(self) -> str:
        return ""

    def functions(self, assignment: Assignment) -> Functions:
        return _written(self.names)

    def mark(self, assignment: Assignment, seed: int, only: Collection[str], drawn: Drawn) -> Marking:
        return mark_namespace(assignment, self.names, seed, only, drawn)


@dataclass(frozen=True)
class Module:
    """A file that is imported whole, as Python would. With no file, the reference. For a worker."""

    path: Path | None

    def source(self) -> str:
        return source_of(self.path) if self.path else ""

    def functions(self, assignment: Assignment) -> Functions:
        return _written(self._load())

    def mark(self, assignment: Assignment, seed: int, only: Collection[str], drawn: Drawn) -> Marking:
        return mark_namespace(assignment, self._load(), seed, only, drawn)

    def _load(self) -> Functions:
        if self.path:
            settle_in(Path())
        return load_functions(self.path)


@dataclass(frozen=True)
class Submission:
    """A script or a notebook that is loaded as the grader loads it. For a worker."""

    path: Path  # absolute

    def source(self) -> str:
        return source_of(self.path)

    def functions(self, assignment: Assignment) -> Functions:
        loaded = self._load(assignment)
        broken = {name: partial(_fail, f"{it.where}: {it.message}") for it in loaded.problems for name in it.names}
        return _written({**broken, **vars(loaded.modules[0]), **loaded.functions})

    def mark(self, assignment: Assignment, seed: int, only: Collection[str], drawn: Drawn) -> Marking:
        return mark_loaded(assignment, partial(self._load, assignment), seed, only, self.source(), drawn)

    def _load(self, assignment: Assignment) -> Loaded:
        settle_in(self.path.parent)
        course_folder = assignment.path.parent if assignment.path else None
        loaded = load_submission(self.path, assignment.request, course_folder)
        os.chdir(loaded.home)
        return loaded


Work = Namespace | Module | Submission


def _written(names: Mapping[str, Any]) -> Functions:
    return {name: value for name, value in names.items() if not is_stub(value)}


def _fail(reason: str, *arguments: object, **keywords: object) -> NoReturn:
    raise BrokenDefinition(reason)


def named(groups: Sequence[str], items: Mapping[str, Item], only: Collection[str]) -> list[str]:
    """A function goes by its own name or its item's, and a claim by its number too."""
    spellings: dict[str, list[str]] = {}
    for name in groups:
        own = items[name].defines if name in items else ()
        for spelling in {name, name.replace(" ", ""), name.removeprefix("claim "), *own}:
            spellings.setdefault(spelling, []).append(name)
    for word in (word for word in only if word not in spellings):
        close = difflib.get_close_matches(word, spellings, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(groups)}."
        raise InputError(f"there is no function or claim called {word!r}. {advice}")
    return [name for name in groups if not only or any(name in spellings[word] for word in only)]


def status_of(results: Sequence[PropertyResult]) -> Status:
    stops = [STOPS[it.failure.kind] for it in results if it.failure and it.failure.kind in STOPS]
    return worst(stops or [result.status for result in results] or ["inconclusive"])


def worth_marking(
    items: Sequence[Item], results: Results, source: Definitions, stops: Collection[str]
) -> tuple[str, ...]:
    """What is written and did not pass, the unwritten helpers of that, and the claims that rest on either.

    Marking an item means drawing its cases again, so the rest is left out. So is whatever ended in one of `stops`.
    """
    statuses = {item.name: status_of(results[item.name]) for item in items}
    functions = [item for item in items if not item.is_claim and statuses[item.name] not in ("passed", *stops)]
    written = [it for it in functions if all(set(it.defines).isdisjoint(each.missing) for each in results[it.name])]
    names = {item.name for item in functions if any(suspects(each, item.parts, source) for each in written)}
    names |= {item.name for item in written}
    for claim in (item for item in items if item.is_claim and statuses[item.name] not in stops):
        is_runnable = all(statuses[name] == "passed" or name in names for name in claim.subjects)
        if is_runnable and (statuses[claim.name] != "passed" or not names.isdisjoint(claim.tests)):
            names |= {claim.name, *(item.name for item in functions if item.name in claim.tools)}
    return tuple(item.name for item in items if item.name in names)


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
