"""Judge what a submission returned, outside its sandbox, and put a failure into words."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mercer.grading.assignment import Item
from mercer.grading.results import Example, Status, Verdict
from mercer.grading.sandbox import wire
from mercer.grading.suite import Step, Suite
from mercer.properties.hints.inference import Trial, likely_mistake
from mercer.properties.model import Failure, evaluate
from mercer.properties.runners.snippets import reproduce
from mercer.properties.runners.wording import arguments, digits_to_differ, shown
from mercer.runtime.calls import Outcome

REMEMBERED = 30_000  # digests of each kind, at about 200 bytes each

_STOPS: dict[str, Status] = {"timed_out": "timed_out", "crashed": "crashed", "over_limit": "over_limit"}


@dataclass(frozen=True)
class Finding:
    """A failure, and the case that shows it."""

    step: Step
    failure: Failure
    failed_cases: int = 0
    hint: str = ""

    @property
    def status(self) -> Status:
        if self.failure.kind in _STOPS:
            return _STOPS[self.failure.kind]
        if self.failure.message.startswith("raised NotImplementedError"):
            return "missing"
        return "over_limit" if self.failure.kind == "raised" and "MemoryError" in self.failure.message else "failed"

    def blaming(self, wrong: Collection[str]) -> "Finding":
        """A claim that compares two functions cannot tell which is at fault; their own contracts can."""
        calls = self.failure.calls
        culprit = next((position for position, call in enumerate(calls) if call.function in wrong), None)
        if culprit is None or self.failure.function in wrong:
            return self
        function, message = calls[culprit].function, "is wrong, and takes this claim with it: mend it first"
        return replace(
            self, failure=Failure(self.failure.property, "wrong_value", message, function, calls, call=culprit)
        )

    def verdict(self, file: str) -> Verdict:
        """`file` holds the function, for the snippet to import."""
        failure = self.failure
        message = f"{failure.function} {failure.message}"
        if self.status == "missing":
            return Verdict("missing", f"{message}: it, or a function that it calls, is not written yet")
        if sum(call.function == failure.function for call in failure.calls) > 1 and failure.kind not in _STOPS:
            message += f" (call {failure.call + 1} of {len(failure.calls)} in the snippet)"
        right = _right_value(self.step) if failure.expected is None else failure.expected
        digits = digits_to_differ(right, failure.actual)
        expected, actual = ("" if each is None else shown(each, digits) for each in (right, failure.actual))
        given = tuple(arguments(failure.calls[failure.call]))
        example = Example(self.step.prop.statement, given, expected, actual, reproduce(failure, file))
        return Verdict(self.status, message, self.hint, example, self.failed_cases)


def _right_value(step: Step) -> Any:
    """For a call that gave no numbers to judge: a judge that knows the value states it for an answer of no shape."""
    if len(step.experiment.calls) != 1:
        return None
    failure = evaluate(step.prop, step.experiment, [Outcome(np.empty((0, 0, 0)))])
    return failure and failure.expected


@dataclass(frozen=True)
class _Summary:
    smallest: int  # the position of that case
    failed_cases: int
    hint: str


class Judge:
    """Different code often returns the very same numbers, so each distinct answer is judged once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._summaries: dict[tuple[str, bytes, bool], _Summary | None] = {}
        self._accepted: dict[tuple[int, bytes], None] = {}

    def finding(self, item: Item, message: bytearray, *, stateful: bool = False) -> Finding | None:
        """The smallest failure in the answers to an item's cases; if `stateful`, one that spans several calls."""
        key, steps = (item.name, hashlib.sha256(message).digest(), stateful), self._suite.steps[item.name]
        if key in self._summaries and self._summaries[key] is None:
            return None
        outcomes = split(message, steps)
        if key not in self._summaries:
            _remember(self._summaries, key, self._summarise(item, steps, outcomes, stateful))
        if (summary := self._summaries[key]) is None:
            return None
        step = steps[summary.smallest]
        failure = evaluate(step.prop, step.experiment, outcomes[summary.smallest])
        return None if failure is None else Finding(step, failure, summary.failed_cases, summary.hint)

    def _summarise(
        self, item: Item, steps: Sequence[Step], outcomes: Sequence[Sequence[Outcome]], stateful: bool
    ) -> _Summary | None:
        failures = list(map(self._failure, steps, outcomes))
        if not (failed := [position for position, failure in enumerate(failures) if failure]):
            return None

        def difficulty(position: int) -> tuple[bool, tuple[int, int]]:
            return steps[position].is_stateful != stateful, steps[position].size

        hint = None
        if item.lecture_name:
            trials = list(map(Trial, (step.experiment for step in steps), outcomes, failures))
            hint = likely_mistake(item.lecture_name, trials, self._suite.assignment.conventions)
        return _Summary(min(failed, key=difficulty), len(failed), hint or "")

    def _failure(self, step: Step, outcomes: Sequence[Outcome]) -> Failure | None:
        digest = hashlib.sha256()
        for outcome in outcomes:
            digest.update(
                b"fault" if outcome.value is None else b"%a" % (outcome.value.shape,) + outcome.value.tobytes()
            )
        if (key := (id(step), digest.digest())) in self._accepted:
            return None
        if (failure := evaluate(step.prop, step.experiment, outcomes)) is None:
            _remember(self._accepted, key, None)
        return failure


def _remember(memory: dict[Any, Any], key: object, value: object) -> None:
    if len(memory) >= REMEMBERED:
        memory.clear()
    memory[key] = value


def split(message: bytearray, steps: Sequence[Step]) -> list[list[Outcome]]:
    """The outcomes in a message, step by step."""
    outcomes = iter(wire.decode(message, sum(len(step.experiment.calls) for step in steps)))
    return [[next(outcomes) for _ in step.experiment.calls] for step in steps]
