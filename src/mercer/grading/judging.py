"""Judge what a submission returned, outside its sandbox."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mercer.grading.added import hints
from mercer.grading.assignment import Item
from mercer.grading.flaws import Flaw
from mercer.grading.helper_calls import References
from mercer.grading.sandbox import wire
from mercer.grading.suite import Step, Suite
from mercer.properties.edges import Edge, edges_of
from mercer.properties.hints.inference import Trial, likely_mistake
from mercer.properties.model import Failure, evaluate
from mercer.runtime.calls import Outcome, quiet

REMEMBERED = 30_000  # digests of each kind, at about 200 bytes each
REMEMBERED_FLAWS = 2_000  # each holds one wrong result

_NO_EDGE_EXCUSES = ("changed_argument", "overwritten", "history")  # these harm the caller, wherever they show


class Judge:
    """Different code often returns the very same numbers, so each distinct answer is judged once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._flaws: dict[tuple[str, bytes, bool], Flaw | None] = {}
        self._accepted: dict[tuple[int, bytes], None] = {}
        self.references = References(suite)
        self._confirmed: dict[bytes, Flaw] = {}

    def flaw(self, item: Item, message: bytearray, *, stateful: bool = False) -> Flaw | None:
        """The smallest failure in the answers to an item's cases; if `stateful`, one that spans several calls."""
        key = (item.name, hashlib.sha256(message).digest(), stateful)
        if key not in self._flaws:
            with quiet():
                flaw = self._find(item, split(message, self._suite.steps[item.name]), stateful)
            _remember(self._flaws, key, flaw and replace(flaw, digest=repr(key).encode()), REMEMBERED_FLAWS)
        return self._flaws[key]

    def confirmed(self, flaw: Flaw) -> Flaw | None:
        """Its simplest form, if another submission gave the very same answers and failed again in a new process."""
        return self._confirmed.get(flaw.digest)

    def confirm(self, flaw: Flaw) -> None:
        if flaw.digest:
            _remember(self._confirmed, flaw.digest, flaw, REMEMBERED_FLAWS)

    def accepts(self, steps: Sequence[Step], message: bytearray) -> bool:
        with quiet():
            return not any(map(self._failure, steps, split(message, steps)))

    def _find(self, item: Item, outcomes: Sequence[Sequence[Outcome]], stateful: bool) -> Flaw | None:
        steps = self._suite.steps[item.name]
        failures = list(map(self._failure, steps, outcomes))
        if not (failed := {position: failure for position, failure in enumerate(failures) if failure}):
            return None
        ordinary, edges = self._ordinary_or_edges(item, failed)

        def difficulty(position: int) -> tuple[bool, bool, tuple[int, int]]:
            """What goes wrong on ordinary inputs matters most, though it may be shown on a smaller one."""
            is_aside = ordinary is not None and failed[position].kind != ordinary.kind
            return steps[position].is_stateful != stateful, is_aside, steps[position].size

        trials = list(map(Trial, (step.experiment for step in steps), outcomes, failures))
        hint = likely_mistake(item.form, trials) if item.form else hints.likely_mistake(trials) if item.added else ""
        smallest = min(failed, key=difficulty)
        # Judged again on copies, so that what is remembered does not keep the whole message alive.
        copies = [each._replace(value=None if each.value is None else each.value.copy()) for each in outcomes[smallest]]
        failure = evaluate(steps[smallest].prop, steps[smallest].experiment, copies) or failed[smallest]
        return Flaw(steps[smallest], failure, len(failed), len(steps), hint or "", edges)

    def _ordinary_or_edges(self, item: Item, failed: dict[int, Failure]) -> tuple[Failure | None, tuple[Edge, ...]]:
        """A failure that no edge excuses; or, if there is none, the edges that account for them all."""
        steps, known = self._suite.steps[item.name], self._suite.edges(item)

        def edges_at(position: int) -> frozenset[Edge]:
            """Where in the result it fails may show a further edge, such as the diagonal of k(X, X)."""
            return (
                known[position]
                if item.added
                else edges_of(steps[position].prop, steps[position].case, failed[position])
            )

        for position, failure in failed.items():
            if failure.kind in _NO_EDGE_EXCUSES or not (known[position] or edges_at(position)):
                return failure, ()
        return None, _explaining(list(map(edges_at, failed)), known)

    def _failure(self, step: Step, outcomes: Sequence[Outcome]) -> Failure | None:
        digest = hashlib.sha256()
        for outcome in outcomes:
            value = outcome.value
            digest.update(b"fault" if value is None else b"%a" % ((value.shape, outcome.layout),) + value.tobytes())
        if (key := (id(step), digest.digest())) in self._accepted:
            return None
        if (failure := evaluate(step.prop, step.experiment, outcomes)) is None:
            _remember(self._accepted, key, None, REMEMBERED)
        return failure


def _explaining(failed: list[frozenset[Edge]], every: Sequence[frozenset[Edge]]) -> tuple[Edge, ...]:
    """A case may lie on several edges. The cause is one that many failed cases have, and few that passed."""
    totals = Counter(edge for each in every for edge in each)
    chosen: list[Edge] = []
    while failed:
        counts = Counter(edge for each in failed for edge in sorted(each))
        chosen.append(max(counts, key=lambda edge: counts[edge] ** 2 / max(totals[edge], counts[edge])))
        failed = [each for each in failed if chosen[-1] not in each]
    return tuple(chosen)


def _remember(memory: dict[Any, Any], key: object, value: object, most: int) -> None:
    if len(memory) >= most:
        memory.clear()
    memory[key] = value


def split(message: bytearray, steps: Sequence[Step]) -> list[list[Outcome]]:
    """The outcomes in a message, step by step."""
    outcomes = iter(wire.decode(message, sum(len(step.experiment.calls) for step in steps)))
    return [[next(outcomes) for _ in step.experiment.calls] for step in steps]
