"""The search among items. It takes turns like any other, and differs in what it tries and how it confirms."""

from contextlib import suppress

from mercer.counterexamples.confirm.confirmation import Confirmation
from mercer.counterexamples.hunt import Hunt, asymmetry_fault
from mercer.counterexamples.items.confirming import confirm_items, is_lopsided, typical_size
from mercer.counterexamples.items.elimination import faint_violation
from mercer.counterexamples.items.families import AMONG_ITEMS
from mercer.counterexamples.propose.families import Family
from mercer.subject.calling import KernelFault
from mercer.subject.pairs import ItemProbe
from mercer.subject.result import Outcome
from mercer.subject.witness import Candidate, examine

_ENOUGH_ITEMS = 48  # in one set: over a thousand pairs
_SINGULAR = 1e-9  # a scaled eigenvalue below this may be negative for all that floats can tell


class ItemHunt(Hunt):
    """Its `probe` takes the kernel to be symmetric, and its `surveyor` does not."""

    probe: ItemProbe
    surveyor: ItemProbe
    typical: float | None = None

    @property
    def has_tried_enough(self) -> bool:
        return self.largest >= _ENOUGH_ITEMS or self._has_tried_all

    @property
    def _has_tried_all(self) -> bool:
        items = self.probe.domain
        return (items.strategy is None or items.is_exhausted) and self.largest == len(items.numbers)

    def _is_whole(self, candidate: Candidate) -> bool:
        return self._has_tried_all and len(candidate) == self.largest

    def _families(self) -> tuple[Family, ...]:
        return AMONG_ITEMS

    def _judge(self, candidate: Candidate) -> None:
        if self.typical is None:
            self.typical = typical_size(candidate)
        super()._judge(candidate)
        is_worth_eliminating = len(candidate) <= _ENOUGH_ITEMS and (self.candidates == 1 or self._is_whole(candidate))
        if (
            is_worth_eliminating
            and not (self.confirmed or self.hopeless or candidate.asymmetry)
            and candidate.falls_below(_SINGULAR)
        ):
            with suppress(KernelFault):
                self.confirmed = faint_violation(self.surveyor, candidate)
        # The whole list settles every subset, unless noise in a long one may hide the violation of a few.
        if self._has_tried_all and (self.false_alarm is None or self.largest < _ENOUGH_ITEMS):
            self._queues = [queue for queue in self._queues if queue.name == AMONG_ITEMS[0][0]]  # for symmetry

    def _pursue(self, candidate: Candidate) -> None:
        self._record(self.judged(candidate))

    def judged(self, candidate: Candidate) -> Confirmation:
        judged = confirm_items(self.surveyor, candidate, self.typical or 0.0)
        if judged.candidate.asymmetry:
            self._judge_asymmetry(judged.candidate)
        return Confirmation(candidate, confirmed=False) if self.hopeless else judged

    def _judge_asymmetry(self, candidate: Candidate) -> None:
        pair = examine(self.surveyor, candidate.points[sorted(candidate.most_asymmetric)])
        if is_lopsided(self.surveyor, pair, self.typical or 0.0):
            self.fault = asymmetry_fault(self.surveyor, pair)
            if self.surveyor.table.has_changed(pair.points):
                detail = "asked again, the kernel gives other values: it changes its items, or it is random"
                self.fault = KernelFault(Outcome.NOT_REPEATABLE, detail, pair.points)
