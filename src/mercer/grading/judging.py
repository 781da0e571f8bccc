"""Judge what a submission returned, outside its sandbox."""

import contextlib
import hashlib
import io
import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mercer.grading.added import hints
from mercer.grading.flaws import Flaw
from mercer.grading.helper_calls import References
from mercer.grading.results import Item
from mercer.grading.sandbox import wire
from mercer.grading.suite import Step, Suite
from mercer.properties.edges import Edge, edges_of_failure
from mercer.properties.hints.inference import Trial, likely_mistake
from mercer.properties.model import Case, Failure, evaluate
from mercer.runtime.calls import Outcome, quiet

REMEMBERED = 100_000  # digests of each kind, at about 200 bytes each
REMEMBERED_FAILURES = 2_000  # each holds one wrong result

Answers = Sequence[Sequence[Outcome]]  # to an item's cases, step by step

_NO_EDGE_EXCUSES = ("changed_argument", "overwritten", "history")  # these harm the caller, wherever they show


@dataclass(frozen=True)
class Finding:
    """What is wrong with the answers to one item's cases."""

    position: int  # of the case that shows it best
    failed_cases: int
    hint: str
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Known:
    """By the digests of answers."""

    items: dict[str, Finding | None] = field(default_factory=dict)  # None if all its answers are right
    right_cases: dict[str, None] = field(default_factory=dict)
    confirmed: dict[str, tuple[Case, Failure]] = field(default_factory=dict)  # the simplest form of an item's failure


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
            flaw = self._shown(item, outcomes, finding) if finding else None
            if (flaw := flaw or self._judged(item, outcomes, digest, stateful)) is None:
                return None
        remember(self._flaws, {digest: replace(flaw, digest=digest)}, REMEMBERED_FAILURES)
        return self._flaws[digest]

    def confirmed(self, flaw: Flaw) -> Flaw | None:
        """Its simplest form, if another submission gave the very same answers and failed again in a new process."""
        if (found := self._findings.known().confirmed.get(flaw.digest)) is None:
            return None
        return replace(flaw, step=Step.of(flaw.step.prop, found[0]), failure=found[1])

    def confirm(self, flaw: Flaw) -> None:
        if flaw.digest:
            self._findings.add(Known(confirmed={flaw.digest: (flaw.step.case, flaw.failure)}))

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
        new.items[digest] = finding = self._find(item, outcomes, failed, stateful) if failed else None
        self._findings.add(new)
        return None if finding is None else self._shown(item, outcomes, finding, failed[finding.position])

    def _shown(self, item: Item, outcomes: Answers, finding: Finding, seen: Failure | None = None) -> Flaw | None:
        """Judged again on copies, so that what is remembered does not keep the whole message alive."""
        steps = self._suite.steps[item.name]
        step, answer = steps[finding.position], outcomes[finding.position]
        copies = [each._replace(value=None if each.value is None else each.value.copy()) for each in answer]
        if (failure := evaluate(step.prop, step.experiment, copies) or seen) is None:  # a property that uses chance
            return None
        return Flaw(step, failure, finding.failed_cases, len(steps), finding.hint, finding.edges)

    def _find(self, item: Item, outcomes: Answers, failed: dict[int, Failure], stateful: bool) -> Finding:
        steps = self._suite.steps[item.name]
        ordinary, edges = self._ordinary_or_edges(item, failed)

        def difficulty(position: int) -> tuple[bool, bool, tuple[int, int]]:
            """What goes wrong on ordinary inputs matters most, though it may be shown on a smaller one."""
            is_aside = ordinary is not None and failed[position].kind != ordinary.kind
            return steps[position].is_stateful != stateful, is_aside, steps[position].size

        trials = [
            Trial(step.experiment, outcomes[position], failed.get(position), not at)
            for position, (step, at) in enumerate(zip(steps, self._suite.edges(item), strict=True))
        ]
        hint = None
        if item.form:
            hint = likely_mistake(item.form, trials)
        elif item.added:
            hint = hints.likely_mistake(trials)
        return Finding(min(failed, key=difficulty), len(failed), hint or "", edges)

    def _ordinary_or_edges(self, item: Item, failed: dict[int, Failure]) -> tuple[Failure | None, tuple[Edge, ...]]:
        """A failure that no edge excuses; or, if there is none, the edges that account for them all."""
        steps = self._suite.steps[item.name]
        known = self._suite.edges(item)

        def edges_at(position: int) -> frozenset[Edge]:
            """Where in the result it fails may show a further edge, such as the diagonal of k(X, X)."""
            step = steps[position]
            return known[position] | edges_of_failure(step.prop, step.lecture_calls, failed[position])

        for position, failure in failed.items():
            if failure.kind in _NO_EDGE_EXCUSES or not (known[position] or edges_at(position)):
                return failure, ()
        return None, _explaining(list(map(edges_at, failed)), known)


def are_right(steps: Sequence[Step], message: bytearray) -> bool:
    with quiet():
        answers = zip(steps, split(message, steps), strict=True)
        return not any(evaluate(step.prop, step.experiment, outcomes) for step, outcomes in answers)


def _digest(item: Item, position: int, outcomes: Sequence[Outcome]) -> str:
    digest = hashlib.sha256(f"{item.name} {position}".encode())
    for value, _, _, _, layout in outcomes:
        digest.update(b"fault" if value is None else f"({value.shape} {layout!a})".encode() + value.tobytes())
    return digest.hexdigest()


def _explaining(failed: list[frozenset[Edge]], every: Sequence[frozenset[Edge]]) -> tuple[Edge, ...]:
    """A case may lie on several edges. The cause is one that many failed cases have, and few that passed."""
    totals = Counter(edge for each in every for edge in each)
    chosen: list[Edge] = []
    while failed:
        counts = Counter(edge for each in failed for edge in sorted(each))
        chosen.append(max(counts, key=lambda edge: counts[edge] ** 2 / max(totals[edge], counts[edge])))
        failed = [each for each in failed if chosen[-1] not in each]
    return tuple(chosen)


def split(message: bytearray, steps: Sequence[Step]) -> list[list[Outcome]]:
    """The outcomes in a message, step by step."""
    outcomes = iter(wire.decode(message, sum(len(step.experiment.calls) for step in steps)))
    return [[next(outcomes) for _ in step.experiment.calls] for step in steps]
