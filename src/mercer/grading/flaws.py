"""What is wrong with one function or claim, the fair status for that, and how it is put to the student."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mercer.grading.results import Example, Mark
from mercer.grading.suite import Step
from mercer.properties.edges import EDGES, Edge
from mercer.properties.model import Failure, evaluate
from mercer.properties.runners.wording import arguments, digits_to_differ, reproduce, shown
from mercer.runtime.calls import Outcome
from mercer.status import Status

EARNING: tuple[Status, ...] = ("edge_only", "passed")  # the lesser first

_STOPS: Mapping[str, Status] = {"timed_out": "timed_out", "crashed": "crashed", "over_limit": "over_limit"}
_ERRORS: Mapping[str, Status] = {"NotImplementedError": "missing", "MemoryError": "over_limit"}


def merit(status: Status) -> int:
    return EARNING.index(status) + 1 if status in EARNING else 0


def reached(calls: Mapping[str, Collection[str]], names: Iterable[str]) -> list[str]:
    """The functions that these call, directly or through others."""
    found = list(dict.fromkeys(callee for name in names for callee in calls.get(name, ())))
    for name in found:
        found += [callee for callee in calls.get(name, ()) if callee not in found]
    return found


def is_in_circle(calls: Mapping[str, Collection[str]], names: Collection[str]) -> bool:
    """Functions that are written in terms of each other would each be right once the other is, with none written."""
    return not set(names).isdisjoint(reached(calls, names))


def claim_status(own: Status, functions: Collection[Status], need_right_functions: bool) -> Status:
    """A claim may hold by luck for a wrong formula, and fail for one that is nearly right. Neither must pay off."""
    if not all(map(merit, functions)):
        if not need_right_functions or not merit(own):
            return own
        return "blocked" if own == "passed" else "failed"
    return "edge_only" if own != "passed" and "edge_only" in functions else own


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True)
class Flaw:
    """A failure, and the case that shows it."""

    step: Step
    failure: Failure
    failed_cases: int = 0
    cases: int = 0
    hint: str = ""
    edges: tuple[Edge, ...] = ()  # if it fails only there
    digest: str = ""  # of all the answers

    @property
    def is_stop(self) -> bool:
        """Whether it cost the process, so that the other cases are unknown."""
        return self.failure.kind in _STOPS

    @property
    def cause(self) -> Status:
        return _STOPS.get(self.failure.kind) or _ERRORS.get(self.failure.error, "failed")

    @property
    def status(self) -> Status:
        return "edge_only" if self.edges else self.cause

    @property
    def edge_words(self) -> tuple[str, ...]:
        return tuple(EDGES[edge] for edge in self.edges)

    def blaming(self, wrong: Collection[str]) -> "Flaw":
        """A claim that compares two functions cannot tell which is at fault; their own contracts can."""
        calls = self.failure.calls
        culprit = next((position for position, call in enumerate(calls) if call.function in wrong), None)
        if culprit is None or self.failure.function in wrong:
            return self
        function = calls[culprit].function
        message = "is wrong, and takes this claim with it: mend it first"
        return replace(
            self, failure=Failure(self.failure.property, "wrong_value", message, function, calls, call=culprit)
        )

    def mark(self, file: str) -> Mark:
        """`file` holds the function, for the snippet to import."""
        failure = self.failure
        message = f"{failure.function} {failure.message}"
        if self.status == "missing":
            return Mark("missing", f"{message}: it, or a function that it calls, is not written yet")
        if sum(call.function == failure.function for call in failure.calls) > 1 and not self.is_stop:
            message += f" (call {failure.call + 1} of {len(failure.calls)} in the snippet)"
        right = _right_value(self.step) if failure.expected is None else failure.expected
        digits = digits_to_differ(right, failure.actual)
        expected, actual = ("" if each is None else shown(each, digits) for each in (right, failure.actual))
        given = tuple(arguments(failure.calls[failure.call]))
        example = Example(self.step.prop.statement, given, expected, actual, reproduce(failure, file))
        return Mark(self.status, message, self.hint, example, self.failed_cases, self.cases, self.edge_words)


def _right_value(step: Step) -> Any:
    """For a call that gave no numbers to judge: a judge that knows the value states it for an answer of no shape."""
    if len(step.experiment.calls) != 1:
        return None
    failure = evaluate(step.prop, step.experiment, [Outcome(np.empty((0, 0, 0)))])
    return failure.expected if failure else None
