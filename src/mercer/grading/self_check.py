"""`mercer verify`: put one's own work to the grader's marker."""

import contextlib
import difflib
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mercer.errors import InputError
from mercer.grading.assignment import Assignment
from mercer.grading.definitions import Definitions
from mercer.grading.examining import Host
from mercer.grading.flaws import Flaw
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Judge
from mercer.grading.marking import Marker, suspects
from mercer.grading.results import Item, Mark, Marking, listed
from mercer.grading.sandbox.wire import CannotGrade
from mercer.grading.suite import Suite, draw_suite
from mercer.grading.unconfined import ThisProcess, Workers, as_module, as_submission, source_of
from mercer.properties.model import EXAMPLES, Case, Failure, Property
from mercer.properties.runners.cases import THOROUGH_EXAMPLES, Profile
from mercer.runtime.random_states import random_states_kept
from mercer.runtime.shelter import Shelter
from mercer.runtime.workers import seldom_collecting
from mercer.status import Status

Work = Path | Mapping[str, Any]  # a script or a notebook, or functions that exist in this process alone

ROUNDS = THOROUGH_EXAMPLES // EXAMPLES  # of the thorough profile, each with as many new cases as a grade draws


@dataclass(frozen=True)
class PropertyResult:
    """With the student's own helpers."""

    property: str
    group: str
    statement: str
    status: Status
    cases: int = 0
    failure: Failure | None = None
    witness: Case | None = None
    missing: tuple[str, ...] = ()  # the functions for want of which it did not run


@dataclass(frozen=True)
class Line:
    """One function or claim."""

    name: str
    heading: str
    mark: Mark  # as the grader would give it
    results: tuple[PropertyResult, ...]
    flaw: Flaw | None  # the failure that shows best what is wrong
    points: float | None = None  # None: it is not for credit
    earned: float | None = None  # None also where only the grader can tell
    rests_on: tuple[str, ...] = ()  # of a claim: the functions that it tests and that have not passed

    @property
    def status(self) -> Status:
        """The thorough profile may find a fault that the grade's cases miss."""
        return "failed" if self.flaw and self.mark.status == "passed" else self.mark.status

    @property
    def holds(self) -> bool:
        """Whether it is right as it stands, with the student's own helpers."""
        return self.status == "passed" and not self.mark.helpers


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


def named(items: Sequence[Item], only: Collection[str]) -> list[Item]:
    """A function goes by its own name or its item's, and a claim by its number too."""
    spellings: dict[str, list[str]] = {}
    for item in items:
        name = item.name
        for spelling in {name, item.heading, name.replace(" ", ""), name.removeprefix("claim "), *item.defines}:
            spellings.setdefault(spelling, []).append(name)
    for word in (word for word in only if word not in spellings):
        close = difflib.get_close_matches(word, spellings, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(item.name for item in items)}."
        raise InputError(f"there is no function or claim called {word!r}. {advice}")
    return [item for item in items if not only or any(item.name in spellings[word] for word in only)]


@dataclass(frozen=True)
class Round:
    """One run of the marker."""

    suite: Suite
    marker: Marker
    marking: Marking


@dataclass(frozen=True)
class SelfCheck:
    work: Work
    target: str  # as reports name the work
    assignment: Assignment
    profile: Profile
    seed: int
    is_reference: bool = False  # which earns no points, and needs no shelter

    def report(self, only: Collection[str] = ()) -> Report:
        shown = named(self.assignment.items, only)
        with self._sheltered(), seldom_collecting():
            first = self._graded(shown)
            lines = {item.name: self._line(item, first) for item in shown}
            for number in range(1, ROUNDS if self.profile == "thorough" else 1):
                lines |= self._tried_further(lines, first, number)
        return Report(self.target, self.profile, self.seed, tuple(lines.values()), tuple(self._notes(lines.values())))

    def mark(self, items: Collection[Item], seed: int) -> Round:
        suite = draw_suite(self.assignment, seed, items)
        name = self.work.name if isinstance(self.work, Path) else self.assignment.file
        marker = Marker(
            suite, Judge(suite), self._host(suite), Contents({}, (name,), self._source, ()), is_itemised=True
        )
        try:
            with random_states_kept():  # marking seeds the global generators, and later cells should not notice
                marking = marker.mark()
        except CannotGrade as error:
            raise InputError(f"{self.target} could not be checked: {error}") from None
        if marking.problems and self._is_imported:
            raise InputError(marking.problems[0].message)
        return Round(suite, marker, marking)

    @property
    def _is_imported(self) -> bool:
        """A script that is no answer to an assignment has to load whole."""
        return isinstance(self.work, Path) and self.assignment.path is None and self.work.suffix.lower() != ".ipynb"

    @cached_property
    def _source(self) -> str:
        return source_of(self.work) if isinstance(self.work, Path) else ""

    def _host(self, suite: Suite) -> Host:
        if not isinstance(self.work, Path):
            return ThisProcess(self.work, suite.inputs)
        if self._is_imported:
            return Workers(partial(as_module, self.work), suite.inputs)
        course_folder = self.assignment.path.parent if self.assignment.path else None
        return Workers(partial(as_submission, self.work.resolve(), course_folder), suite.inputs)

    @contextlib.contextmanager
    def _sheltered(self) -> Iterator[None]:
        if self.is_reference or isinstance(self.work, Path):  # each worker has a shelter of its own
            yield
            return
        with (shelter := Shelter()).at(Path.cwd()):
            if self.assignment.path:  # a scenario may import the course's modules
                sys.path.append(str(shelter.twin(self.assignment.path.parent)))
            yield

    def _graded(self, shown: Sequence[Item]) -> Round:
        """The points of a claim, or of a function that fails, may depend on other functions."""
        names = {name for item in shown for name in (item.name, *item.tests)}
        first = self.mark([item for item in self.assignment.items if item.name in names], self.seed)
        source = Definitions(self._source)
        failing = [item for item in self.assignment.functions if item.name in first.marker.unaided]
        others = (item for item in self.assignment.functions if item.name not in names)
        if not (helpers := {it.name for it in others if any(suspects(each, it.parts, source) for each in failing)}):
            return first
        return self.mark([item for item in self.assignment.items if item.name in names | helpers], self.seed)

    def _tried_further(self, lines: Mapping[str, Line], first: Round, number: int) -> dict[str, Line]:
        """New cases for what is exactly right so far. The points stay those of the grade's own cases."""
        marks = first.marking.marks
        exact = {name for name, mark in marks.items() if mark.status == "passed" and not mark.blemishes}
        items = [
            replace(item, properties=tuple(map(_drawn_only, filter(lambda it: not it.is_witness, item.properties))))
            for item in self.assignment.items
            if item.name in lines and lines[item.name].holds and exact.issuperset((item.name, *item.tests))
        ]
        if not items:
            return {}
        later = self.mark(items, self.seed * ROUNDS + number)
        further = {}
        for item in items:
            line = lines[item.name]
            results = {result.property: result for result in line.results}
            for result in self._results(item, later):
                results[result.property] = replace(result, cases=result.cases + results[result.property].cases)
            further[item.name] = replace(
                line, results=tuple(results.values()), flaw=later.marker.unaided.get(item.name)
            )
        return further

    def _line(self, item: Item, first: Round) -> Line:
        marks = first.marking.marks
        mark = marks[item.name]
        if mark.status == "passed" and item.added and item.added.is_unchecked:
            mark = Mark("inconclusive")
        line = Line(item.name, item.heading, mark, tuple(self._results(item, first)), first.marker.flaws.get(item.name))
        if self.is_reference or (self.assignment.path is None and not item.points):
            return line
        is_open = mark.status == "inconclusive" or (mark.waits_for and self.assignment.lacks_solution)
        faulty = tuple(each for each in item.subjects if marks[each].status != "passed")
        return replace(line, points=item.points, earned=None if is_open else item.earned(mark.status), rests_on=faulty)

    def _results(self, item: Item, marked: Round) -> Iterator[PropertyResult]:
        marks = marked.marking.marks
        mark = marks[item.name]
        flaw = marked.marker.unaided.get(item.name)
        failures = {each.property: each for each in (flaw.failure, *flaw.others)} if flaw else {}
        functions = (each for each in self.assignment.functions if each.name in marks)
        unwritten = {name for it in functions if marks[it.name].status == "missing" for name in it.defines or it.needs}
        for prop in item.properties:
            result = partial(PropertyResult, prop.name, prop.group, prop.statement)
            cases = [step.case for step in marked.suite.steps[item.name] if step.prop is prop]
            if mark.status in ("missing", "blocked") and not flaw and (absent := unwritten.intersection(prop.needs)):
                yield result("missing", missing=tuple(sorted(absent)))
            elif mark.status == "missing":
                yield result("missing", missing=prop.needs)
            elif prop.name in failures:
                yield result("failed", len(cases), failures[prop.name])
            elif marked.marker.was_run(item):
                yield result("passed", len(cases), witness=cases[0] if prop.is_witness and cases else None)
            else:
                yield result("broken" if mark.status == "broken" else "blocked")

    def _notes(self, lines: Collection[Line]) -> Iterator[str]:
        begun = [line for line in lines if line.name in self.assignment.withheld and line.status != "missing"]
        for is_unchecked, ending in ((True, "which this check cannot do"), (False, "on other cases")):
            if names := [it.heading for it in begun if self.assignment.added[it.name].is_unchecked == is_unchecked]:
                it = "them" if names[1:] else "it"
                yield f"{listed(names)}: the grade also compares {it} with the course's solution, {ending}."
        if names := [line.heading for line in lines if line.points and line.earned is None and line.mark.waits_for]:
            yield f"The grade may give {listed(names)} the points, if the fault lies in another function of yours."


def _drawn_only(prop: Property) -> Property:
    return replace(prop, corners=tuple, checks_values=False, examples=min(prop.examples, EXAMPLES))


def mark_namespace(assignment: Assignment, namespace: Mapping[str, Any], seed: int) -> Marking:
    """For `globals()`, or `vars(module)`."""
    return SelfCheck(namespace, "Your code", assignment, "quick", seed).mark(assignment.items, seed).marking
