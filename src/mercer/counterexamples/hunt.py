"""The search in one domain: divide the work among the families, and judge what they propose."""

import math
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from mercer.counterexamples.descent import descend
from mercer.counterexamples.families import IN_DATA, IN_SPACE, Family
from mercer.counterexamples.proposals import Proposals, Proposer
from mercer.subject.calling import MOST_NUMBERS, KernelFault, Subject
from mercer.subject.confirming import Confirmation, confirm, guard_behind, is_asymmetric, less_guards, shows_in_floats
from mercer.subject.domains import Array, Rows
from mercer.subject.result import Outcome
from mercer.subject.simplifying import roundings, simplify_fault, trimmed
from mercer.subject.thresholds import MARGIN, NUMERICAL_FLOOR
from mercer.subject.witness import Witness, algebra_work, examine, has_no_cholesky

_HOPELESS = 12  # faults after which a kernel that nearly always fails is given up
_LARGE = 400  # points from which a factorisation outweighs handing it to the other core
_LONG = 0.1  # work after which a search is no longer about to end, so that a verdict can wait
_WARY_MARGIN = 8 * MARGIN  # many tries would in the end catch a measurement of noise that is too low
_CLEAR = 4  # times the numerical floor, or an asymmetry already excused: enough to be judged as it stands
_DEAR = 64  # points from which a set's eigenvectors are too dear to spend on what may be noise
_RETRYING = 1 / 8  # of the work may go on violations that look like a known false alarm
_DEEPENING = 1 / 5  # of the work may go on moving points to deepen a violation...
_FIRST_DEEPENING = 0.005  # ...and this much more, so that the first few are always tried
_MOST_MOVED = 100  # points
_DEEPENING_STEPS = 20
_DEEPER, _DEEP_ENOUGH = 30, 1e-6  # the strength to aim for: this many times as much, and at least this
_ALIKE = 1.5, 4.0  # the least and the most times a false alarm's depth within which a violation resembles it
_DUE = attrgetter("due")


@dataclass
class _Queue:
    family: Family
    proposals: Proposals
    due: float  # the family that is due first goes next


@dataclass
class _Pending:
    witness: Witness
    factorised: Future[None]
    due: float  # the work by which that should be done


class Hunt:
    """Turns follow counted work, never the clock, so a seed gives the same candidates on any machine.

    The `helper` factorises large matrices while the search goes on. It never calls the kernel, which need not be
    thread-safe.
    """

    def __init__(
        self, subject: Subject, surveyor: Subject, helper: Executor, seed: int, max_points: int, proof_share: float
    ) -> None:
        self.subject, self.surveyor, self._helper, self._proof_share = subject, surveyor, helper, proof_share
        families = self._families()
        outputs = max(subject.domain.dim - surveyor.domain.dim, 1)
        max_points = min(max_points, math.isqrt(MOST_NUMBERS // surveyor.domain.dim))
        max_points = max(max_points // outputs, 1)  # each comes with all its outputs
        landmarks: list[Array] = []
        *proposers, self.spare = (
            Proposer(subject, surveyor, np.random.default_rng([seed, stream]), max_points, landmarks)
            for stream in range(len(families) + 1)
        )
        self._queues = [
            _Queue(family, family.propose(proposer), family.wait)
            for family, proposer in zip(families, proposers, strict=True)
        ]
        self.confirmed: Confirmation | None = None
        self.false_alarm: Confirmation | None = None
        self.guard_alarm: Confirmation | None = None  # kept apart, since it is no guide to the next violation
        self.fault: KernelFault | None = None
        self.cholesky_fails = self.is_smallest = False
        self.work = 0.0
        self.candidates = self.faults = self.largest = 0
        self.families: dict[Family, None] = {}  # that have had a set judged, in order
        self._pending: _Pending | None = None
        self._deepening = self._retrying = 0.0  # work spent on faint violations, and on those that look like noise
        self._excused_asymmetry = 0.0
        self._misled = False  # has a proof overturned what the floats showed clearly?

    def _families(self) -> tuple[Family, ...]:
        return IN_DATA if self.subject.domain.discrete else IN_SPACE

    @property
    def has_tried_enough(self) -> bool:
        """Would "none found" mean something, however few the sets? Here only their number says."""
        return False

    @property
    def hopeless(self) -> bool:
        """Has the kernel failed in a way that makes further search pointless?"""
        if self.fault is not None and self.fault.outcome in (Outcome.ASYMMETRIC, Outcome.NOT_REPEATABLE):
            return True
        return self.faults >= _HOPELESS and self.faults > 4 * self.candidates  # four sets in five

    @property
    def worst_alarm(self) -> Confirmation | None:
        """The false alarm to report."""
        return max(filter(None, (self.false_alarm, self.guard_alarm)), key=_gravity, default=None)

    @property
    def over(self) -> bool:
        return self.confirmed is not None or self.hopeless or not (self._queues or self._pending)

    def step(self) -> None:
        before = self.subject.budget.work
        if self._pending and (self.work >= self._pending.due or not self._queues):
            self._judge_pending()
        else:
            self._propose(min(self._queues, key=_DUE))
        self.work += self.subject.budget.work - before

    def keep_to_forecasts(self) -> None:
        self._queues = [queue for queue in self._queues if queue.family.is_forecast]

    def offer(self, points: Array) -> None:
        """Judge a set that came from elsewhere."""
        if isinstance(proposal := self.spare.attempt(points), Witness):
            self._judge(proposal)

    def _propose(self, queue: _Queue) -> None:
        before = self.subject.budget.work
        try:
            proposal = next(queue.proposals)
        except StopIteration:
            self._queues.remove(queue)
            return
        queue.due += (self.subject.budget.work - before) / queue.family.priority
        if isinstance(proposal, float):
            queue.due += proposal / queue.family.priority
        elif isinstance(proposal, KernelFault):
            self.faults += 1
            self._note_fault(proposal)
        elif proposal is not None:
            count = len(proposal.points)
            self.largest = max(self.largest, count)
            self.families[queue.family] = None
            if count < _LARGE or self.work < _LONG:
                self._judge(proposal)
            else:
                self._judge_pending()
                due = self.work + self.subject.budget.work - before + algebra_work(count)
                self._pending = _Pending(proposal, self._helper.submit(proposal.screen), due)

    def _note_fault(self, fault: KernelFault) -> None:
        if self.fault is None:
            self.fault = fault
            with self.subject.budget.portion(0.5):
                simplify_fault(self.subject, fault, partial(setattr, self, "fault"))

    def _judge_pending(self) -> None:
        pending, self._pending = self._pending, None
        if pending is not None:
            pending.factorised.result()
            self._judge(pending.witness)

    def _judge(self, witness: Witness) -> None:
        self.candidates += 1
        if isinstance(self.surveyor.domain, Rows) and self.subject.kind == "kernel" and not self.cholesky_fails:
            self.cholesky_fails = has_no_cholesky(witness.gram.astype(self.subject.precision))
        if not (witness.asymmetry or witness.negative):
            return
        with suppress(KernelFault):
            if witness.asymmetry > max(MARGIN * NUMERICAL_FLOOR * witness.size, _CLEAR * self._excused_asymmetry):
                self._judge_asymmetry(witness)
            if not self.hopeless and witness.negative and self._worth_a_look(witness):
                self._pursue(trimmed(self.subject, witness))

    def _worth_a_look(self, witness: Witness) -> bool:
        """A noisy kernel makes nearly every large set negative; do not pay for the eigenvectors of each."""
        if self.guard_alarm is not None and self.guard_alarm.guards:
            bare = Witness(witness.points, less_guards(self.subject, witness.points, witness.gram), kind=witness.kind)
            if not bare.falls_below(-_CLEAR * NUMERICAL_FLOOR):
                return False
        if self.false_alarm is None or len(witness) < _DEAR:
            return True
        if self._may_retry:
            self._retrying += 2 * algebra_work(len(witness))
            return True
        # Independent errors of size σ spread the eigenvalues over ±2σ√n; ask for five times that.
        return witness.falls_below(-10 * self.false_alarm.candidate.strength * len(witness) ** 0.5)

    @property
    def _may_retry(self) -> bool:
        return self._retrying <= _RETRYING * self.work

    def _pursue(self, witness: Witness) -> None:
        """Confirm a violation, or else move its points in the hope of deepening it."""
        clear = witness.strength > _CLEAR * NUMERICAL_FLOOR
        if clear and self._confirm(witness):
            return
        if self._deepening <= _FIRST_DEEPENING + _DEEPENING * self.work and len(witness) <= _MOST_MOVED:
            before = self.subject.budget.work
            goal = max(_DEEP_ENOUGH, _DEEPER * witness.strength)
            deeper = descend(self.subject, witness, _DEEPENING_STEPS, goal=goal)
            self._confirm(trimmed(self.subject, deeper))
            self._deepening += self.subject.budget.work - before
        elif not clear:
            self._confirm(witness)

    def _confirm(self, witness: Witness) -> bool:
        familiar = self._resembles_false_alarm(witness)
        if not shows_in_floats(witness) or (familiar and not self._may_retry):
            return False
        if self.guard_alarm is not None and guard_behind(self.subject, witness).guard:
            return False
        before = self.subject.budget.work
        judged = confirm(self.subject, witness, self._proof_share, _WARY_MARGIN if familiar else MARGIN)
        if familiar:
            self._retrying += self.subject.budget.work - before
        if judged.proof.refutes and MARGIN * judged.noise < witness.depth:
            self._misled = True
        return self._record(judged)

    def _record(self, judged: Confirmation) -> bool:
        if judged.proof.holds or (judged.confirmed and not self._misled):
            self.confirmed = judged
        elif judged.guard:
            self.guard_alarm = self.guard_alarm or judged
        elif self.false_alarm is None or _gravity(judged) > _gravity(self.false_alarm):
            self.false_alarm = replace(judged, confirmed=False)
        return self.confirmed is not None

    def _resembles_false_alarm(self, witness: Witness) -> bool:
        if self.false_alarm is None:
            return False
        known = self.false_alarm.candidate
        reach = float(np.clip(MARGIN * self.false_alarm.noise / known.depth, *_ALIKE))
        return witness.depth < reach * known.depth and witness.strength < reach * known.strength

    def _judge_asymmetry(self, witness: Witness) -> None:
        pair = witness.points[sorted(witness.most_asymmetric)]
        smaller = (examine(self.subject, points) for points in (*roundings(self.subject.domain, pair), pair))
        witness = next((each for each in smaller if each.asymmetry > witness.asymmetry / 2), witness)
        if is_asymmetric(self.subject, witness):
            self.fault = asymmetry_fault(self.subject, witness)
        else:
            self._excused_asymmetry = witness.asymmetry


def asymmetry_fault(subject: Subject, witness: Witness) -> KernelFault:
    (i, j), gram = witness.most_asymmetric, subject.as_given(witness.points, witness.gram)
    detail = f"K[{i}, {j}] = {gram[i, j]:.12g}, but K[{j}, {i}] = {gram[j, i]:.12g}"
    return KernelFault("asymmetric", detail, {"X": witness.points})


def _gravity(false_alarm: Confirmation) -> tuple[bool, bool, float]:
    """Which false alarm to report: one that shows the code to be too coarse, then a guard, and then the strongest."""
    return false_alarm.imprecise, bool(false_alarm.guard), false_alarm.candidate.strength
