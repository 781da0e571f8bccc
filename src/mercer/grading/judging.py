"""Judge what a submission returned, outside its sandbox."""

import contextlib
import hashlib
import io
import os
import pickle
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from mercer.grading.flaws import Answers, Assessment, Failures, Finding, Flaw, failure_in
from mercer.grading.helper_calls import References
from mercer.grading.public import manner_of
from mercer.grading.results import BLEMISHES, Blemish, Item
from mercer.grading.sandbox import wire
from mercer.grading.suite import Step, Suite
from mercer.properties.model import Case, Failure, evaluate
from mercer.runtime.calls import Outcome, quiet

REMEMBERED = 100_000  # digests of each kind, at about 200 bytes each
REMEMBERED_FAILURES = 2_000  # each holds a wrong result or two


@dataclass(frozen=True)
class Known:
    """By the digests of answers."""

    items: dict[str, Finding | None] = field(default_factory=dict)  # None if all its answers are right
    right_cases: dict[str, None] = field(default_factory=dict)
    confirmed: dict[str, tuple[Case, Failure, str]] = field(default_factory=dict)  # at its simplest, with its hint


class Findings:
    """With a `log`, each process that inherits that descriptor learns what the others have found."""

    def __init__(self, log: int | None = None) -> None:
        self._log = log
        self._read = 0
        self._known = Known()

    def known(self) -> Known:
        if self._log is not None and (unread := os.fstat(self._log).st_size - self._read):
            start = self._read
            records = io.BytesIO(os.pread(self._log, unread, self._read))
            with contextlib.suppress(EOFError, pickle.UnpicklingError):  # the last may be only half written
                while True:
                    self._learn(pickle.load(records))
                    self._read = start + records.tell()
        return self._known

    def add(self, new: Known) -> None:
        self._learn(new)
        if self._log is not None and os.write(self._log, record := pickle.dumps(new)) < len(record):
            raise OSError(f"there is no room left in {tempfile.gettempdir()}")

    def _learn(self, new: Known) -> None:
        remember(self._known.items, new.items, REMEMBERED)
        remember(self._known.right_cases, new.right_cases, REMEMBERED)
        remember(self._known.confirmed, new.confirmed, REMEMBERED_FAILURES)


def remember(memory: dict[str, Any], new: Mapping[str, Any], most: int) -> None:
    if new and len(memory) >= most:
        memory.clear()
    memory.update(new)


@contextlib.contextmanager
def shared_findings() -> Iterator[Findings]:
    """For forked workers. The log has no name and the sandbox does not inherit it, so no submission can reach it."""
    with tempfile.TemporaryFile() as log:  # they share its offset, so each write lands whole at the end
        yield Findings(log.fileno())


class Judge:
    """Different code often returns the very same numbers, so each distinct answer is judged once."""

    def __init__(self, suite: Suite, findings: Findings | None = None) -> None:
        self._suite = suite
        self._findings = findings or Findings()
        self._flaws: dict[str, Flaw] = {}
        self.references = References(suite)
        self.manner = cache(partial(manner_of, suite.assignment))

    def flaw(self, item: Item, message: bytearray, *, stateful: bool = False) -> Flaw | None:
        """The smallest failure in the answers to an item's cases; if `stateful`, one that spans several calls."""
        digest = f"{item.name} {stateful} {hashlib.sha256(message).hexdigest()}"
        if digest in self._flaws:
            return self._flaws[digest]
        known = self._findings.known()
        if (finding := known.items.get(digest)) is None and digest in known.items:
            return None
        with quiet():
            outcomes = split(message, self._suite.steps[item.name])
            flaw = self._shown(item, outcomes, finding, {}) if finding else None
            if (flaw := flaw or self._judged(item, outcomes, digest, stateful)) is None:
                return None
        remember(self._flaws, {digest: replace(flaw, digest=digest)}, REMEMBERED_FAILURES)
        return self._flaws[digest]

    def confirmed(self, flaw: Flaw) -> Flaw | None:
        """Its simplest form, if another submission gave the very same answers and failed again in a new process."""
        if (found := self._findings.known().confirmed.get(flaw.digest)) is None:
            return None
        case, failure, hint = found
        return replace(flaw, step=Step.of(flaw.step.prop, case), failure=failure).found(hint=hint)

    def confirm(self, flaw: Flaw) -> None:
        if flaw.digest:
            self._findings.add(Known(confirmed={flaw.digest: (flaw.step.case, flaw.failure, flaw.finding.hint)}))

    def _judged(self, item: Item, outcomes: Answers, digest: str, stateful: bool) -> Flaw | None:
        failed: dict[int, Failure] = {}
        known = self._findings.known()
        new = Known()
        for position, (step, answer) in enumerate(zip(self._suite.steps[item.name], outcomes, strict=True)):
            if (key := _digest(item, position, answer)) in known.right_cases:
                continue
            if failure := evaluate(step.prop, step.experiment, answer):
                failed[position] = failure
            else:
                new.right_cases[key] = None
        finding = None
        if failed:
            assessment = Assessment(item, self._suite.steps[item.name], self._suite.edges(item), outcomes, failed)
            finding = assessment.finding(self._forgiven(item, assessment.blemishes), stateful)
        new.items[digest] = finding
        self._findings.add(new)
        return None if finding is None else self._shown(item, outcomes, finding, failed)

    def _forgiven(self, item: Item, found: Collection[Blemish]) -> set[Blemish]:
        """By the assignment's rules, or because the solution does the same."""
        forgiven = {name for name in found if getattr(self._suite.assignment.marking, f"forgive_{name}")}
        if "in_place" in found and (manner := self.manner(item.name)) and manner.is_in_place:
            forgiven.add("in_place")
        return forgiven

    def _shown(self, item: Item, outcomes: Answers, finding: Finding, seen: Failures) -> Flaw | None:
        """Judged again on copies, so that what is remembered does not keep the whole message alive."""
        steps = self._suite.steps[item.name]
        failures = []
        for position in finding.positions:
            copies = [it if it.value is None else it._replace(value=it.value.copy()) for it in outcomes[position]]
            failure = failure_in(item, steps[position], copies, finding.overlooked) or seen.get(position)
            if failure is None:  # a property that uses chance
                return None
            failures.append(failure)
        return Flaw(steps[finding.positions[0]], failures[0], finding, len(steps), tuple(failures[1:]))


def are_right(item: Item, steps: Sequence[Step], message: bytearray) -> bool:
    """Blemishes aside."""
    with quiet():
        answers = zip(steps, split(message, steps), strict=True)
        return not any(failure_in(item, step, outcomes, BLEMISHES) for step, outcomes in answers)


def _digest(item: Item, position: int, outcomes: Sequence[Outcome]) -> str:
    digest = hashlib.sha256(f"{item.name} {position}".encode())
    for value, fault, _, _, layout in outcomes:
        digest.update(b"fault" if value is None or fault else f"({value.shape} {layout!a})".encode() + value.tobytes())
    return digest.hexdigest()


def split(message: bytearray, steps: Sequence[Step]) -> list[list[Outcome]]:
    """The outcomes in a message, step by step."""
    outcomes = iter(wire.decode(message, sum(len(step.experiment.calls) for step in steps)))
    return [[next(outcomes) for _ in step.experiment.calls] for step in steps]
