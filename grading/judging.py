"""Judge what a submission returned, outside its sandbox, and put a failure into words."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mercer.grading.assignment import Item
from mercer.grading.results import Example, Status, Verdict
from mercer.grading.sandbox import wire
from mercer.grading.suite import Step, Suite
from mercer.properties.calls import Outcome
from mercer.properties.model import Failure, evaluate
from mercer.properties.snippets import argument_names, reproduce
from mercer.properties.wording import _digits_to_differ, shown

try:
    from mercer.properties.hints import Trial, likely_mistake
except ImportError:
    Trial = lambda *a: a  # noqa
    likely_mistake = lambda *a: None  # noqa

REMEMBERED = 20_000  # digests, at about 200 bytes each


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

    def verdict(self, file: str) -> Verdict:
        """`file` holds the function, for the snippet to import."""
        failure = self.failure
        if self.status == "missing":
            return Verdict("missing", f"{failure.function} is not written yet: it {failure.message}")
        call, digits = failure.calls[failure.call], _digits_to_differ(failure.expected, failure.actual)
        seen: dict[int, str] = {}
        arguments = []
        for name, value in zip(argument_names(call), call.args, strict=True):
            first = seen.setdefault(id(value), name) if isinstance(value, np.ndarray) else name
            arguments.append((name, shown(value) if first == name else f"{first}  # the same object"))
        expected, actual = ("" if each is None else shown(each, digits) for each in (failure.expected, failure.actual))
        example = Example(self.step.prop.statement, tuple(arguments), expected, actual, reproduce(failure, file))
        which = f", on call {failure.call + 1} of {len(failure.calls)}" if len(failure.calls) > 1 else ""
        message = f"{failure.function} {failure.message}{which * (failure.kind not in _STOPS)}"
        return Verdict(self.status, message, self.hint, example, self.failed_cases)


_STOPS: dict[str, Status] = {"timed_out": "timed_out", "crashed": "crashed", "over_limit": "over_limit"}


class Judge:
    """Many students return the very same numbers, so each distinct answer is judged once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._summaries: dict[tuple[str, bytes, bool], tuple[int, int, str] | None] = {}

    def finding(self, item: Item, message: bytearray, *, stateful: bool = False) -> Finding | None:
        """The smallest failure in the answers to an item's cases; if `stateful`, one that spans several calls."""
        key, steps = (item.name, hashlib.sha256(message).digest(), stateful), self._suite.steps[item.name]
        if key in self._summaries and self._summaries[key] is None:
            return None
        outcomes = split(message, steps)
        if key not in self._summaries:
            if len(self._summaries) >= REMEMBERED:
                self._summaries.clear()
            self._summaries[key] = self._summarise(item, steps, outcomes, stateful)
        if (summary := self._summaries[key]) is None:
            return None
        position, failed_cases, hint = summary
        failure = evaluate(steps[position].prop, steps[position].experiment, outcomes[position])
        return failure and Finding(steps[position], failure, failed_cases, hint)

    def _summarise(
        self, item: Item, steps: Sequence[Step], outcomes: Sequence[Sequence[Outcome]], stateful: bool
    ) -> tuple[int, int, str] | None:
        failures = [evaluate(step.prop, step.experiment, each) for step, each in zip(steps, outcomes, strict=True)]
        if not (failed := [position for position, failure in enumerate(failures) if failure]):
            return None

        def difficulty(position: int) -> tuple[bool, tuple[int, int]]:
            return steps[position].experiment.calls[-1].refill != stateful, steps[position].size

        hint = None
        if item.lecture_name:
            trials = list(map(Trial, (step.experiment for step in steps), outcomes, failures))
            hint = likely_mistake(item.lecture_name, trials, self._suite.assignment.conventions)
        return min(failed, key=difficulty), len(failed), hint or ""


def split(message: bytearray, steps: Sequence[Step]) -> list[list[Outcome]]:
    """The outcomes in a message, step by step."""
    outcomes = iter(wire.decode(message, sum(len(step.experiment.calls) for step in steps)))
    return [[next(outcomes) for _ in step.experiment.calls] for step in steps]
