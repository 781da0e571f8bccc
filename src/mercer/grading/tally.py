"""Count a class's mistakes: the commonest, and any that most of the class shares."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from mercer.grading.assignment import Assignment
from mercer.grading.fairness import listed
from mercer.grading.results import Mark, Marking, Mistake

_UNEXPLAINED = "A wrong result, with no single likely cause"
_ABSENT = "No function has this name"
_WITHOUT_HINT = {
    "broken": "Its definition does not compile or run",
    "timed_out": "Ran out of time",
    "crashed": "Crashed or ended Python",
    "over_limit": "Passed the limit on memory, threads or files",
}
_RAISED = re.compile(r"\braised (\w+)")


@dataclass(frozen=True)
class Slip:
    """How one student's function fell short."""

    function: str
    description: str
    failed_cases: int = 0  # tells apart the failures that have no known cause


def slips(assignment: Assignment, marking: Marking, defined: Collection[str]) -> Iterator[Slip]:
    """A function that is still as in the starter file shows no mistake."""
    for item in assignment.functions:
        mark = marking.marks[item.name]
        if mark.status == "missing" and not set(item.defines or item.needs).issubset(defined):
            yield Slip(item.name, _ABSENT)
        elif mark.status not in ("passed", "missing", "blocked", "inconclusive"):
            description = _description(mark)
            yield Slip(item.name, description, mark.failed_cases if description == _UNEXPLAINED else 0)


def _description(mark: Mark) -> str:
    raised = _RAISED.search(mark.message)
    if mark.edges and not mark.hint:
        return f"Wrong only on {listed(mark.edges)}"
    return mark.hint or _WITHOUT_HINT.get(mark.status) or (f"It raises {raised[1]}" if raised else _UNEXPLAINED)


def commonest(everyones: Iterable[Slip]) -> tuple[Mistake, ...]:
    made = Counter(Slip(each.function, each.description) for each in everyones if each.description != _ABSENT)
    return _in_order(made.items())


def widespread(everyones: Iterable[Slip], graded: int) -> tuple[Mistake, ...]:
    """Those of more than half the class, which are likelier to lie in the assignment than in the students."""
    return _in_order((slip, count) for slip, count in Counter(everyones).items() if count > max(graded / 2, 1))


def _in_order(counted: Iterable[tuple[Slip, int]]) -> tuple[Mistake, ...]:
    def rank(each: Mistake) -> tuple[object, ...]:
        return (
            each.description == _ABSENT,
            -each.students,
            each.description == _UNEXPLAINED,
            each.item,
            each.description,
        )

    return tuple(sorted((Mistake(slip.function, slip.description, count) for slip, count in counted), key=rank))
