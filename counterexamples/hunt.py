"""The search in one domain: share the work among the families, and judge what they propose."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.candidates import Candidate, algebra_work, examine
from mercer.counterexamples.confirm import MARGIN, NUMERICAL_FLOOR, Verdict, confirm, is_asymmetric, shows_in_floats
from mercer.counterexamples.domains import Array, Rows
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.proposals import IN_DATA, IN_SPACE, Proposals, Proposer
from mercer.counterexamples.refine import descend
from mercer.counterexamples.result import Outcome
from mercer.counterexamples.shrink import trim

_HOPELESS = 12  # faults after which a kernel that nearly always fails is given up


@dataclass
class _Queue:
    name: str
    proposals: Proposals
    due: float  # the family that is due first goes next
    share: float


class Hunt:
    """Turns follow counted work, never the clock, so a seed gives the same candidates on any machine."""

    def __init__(self, probe: Probe, seed: int, max_points: int, proof_share: float) -> None:
        self.probe, self._proof_share = probe, proof_share
        families = IN_DATA if isinstance(probe.domain, Rows) else IN_SPACE
        landmarks: list[Array] = []
        *proposers, self.spare = (
            Proposer(probe, np.random.default_rng([seed, stream]), max_points, landmarks)
            for stream in range(len(families) + 1)
        )
        self._queues = [
            _Queue(name, family(proposer), wait, share)
            for (name, family, wait, share), proposer in zip(families, proposers, strict=True)
        ]
        self.verdict: Verdict | None = None
        self.false_alarm: Verdict | None = None
        self.fault: KernelFault | None = None
        self.work = 0.0
        self.candidates = self.faults = self.largest = 0
        self.families: dict[str, None] = {}
        self._deepening = 0.0  # work spent on faint violations
        self._excused_asymmetry = 0.0

    @property
    def hopeless(self) -> bool:
        """Has the kernel failed in a way that makes further search pointless?"""
        if self.fault is not None and self.fault.outcome is Outcome.ASYMMETRIC:
            return True
        return self.faults >= _HOPELESS and self.faults > 0.8 * (self.candidates + self.faults)

    @property
    def over(self) -> bool:
        return self.verdict is not None or self.hopeless or not self._queues

    def step(self) -> None:
        budget, queue = self.probe.budget, min(self._queues, key=lambda queue: queue.due)
        before = budget.work
        try:
            proposal = next(queue.proposals)
        except StopIteration:
            self._queues.remove(queue)
            return
        queue.due += (budget.work - before) / queue.share
        if isinstance(proposal, KernelFault):
            self.faults += 1
            self.fault = self.fault or proposal
        elif proposal is not None:
            self.candidates += 1
            self.largest = max(self.largest, len(proposal))
            self.families[queue.name] = None
            with suppress(KernelFault):
                self._judge(proposal)
        self.work += budget.work - before

    def _judge(self, candidate: Candidate) -> None:
        if candidate.asymmetry > max(MARGIN * NUMERICAL_FLOOR * candidate.size, 4 * self._excused_asymmetry):
            self._judge_asymmetry(candidate)
        if self.hopeless or not candidate.negative or not self._worth_a_look(candidate):
            return
        self.probe.budget.spend(2 * algebra_work(len(candidate)))
        candidate = trim(self.probe, candidate)
        if candidate.strength > 4 * NUMERICAL_FLOOR and self._confirm(candidate):
            return
        if self._deepening <= 0.005 + self.work / 5 and len(candidate) <= 100:
            before = self.probe.budget.work
            deeper = descend(self.probe, candidate, 20, goal=max(1e-6, 30 * candidate.strength))
            self._confirm(deeper)
            self._deepening += self.probe.budget.work - before
        else:
            self._confirm(candidate)

    def _worth_a_look(self, candidate: Candidate) -> bool:
        """A noisy kernel makes nearly every large set negative; do not pay for the eigenvectors of each."""
        alarm = self.false_alarm
        return alarm is None or len(candidate) < 64 or candidate.lowest < -10 * alarm.candidate.strength

    def _confirm(self, candidate: Candidate) -> bool:
        if not shows_in_floats(candidate):
            return False
        if (alarm := self.false_alarm) is not None:
            # Trying the same noise again and again would in the end catch a measurement that is too low.
            explained = min(4.0, max(MARGIN * alarm.noise / alarm.candidate.depth, 1.5))
            known = alarm.candidate
            if candidate.depth < explained * known.depth and candidate.strength < explained * known.strength:
                return False
        verdict = confirm(self.probe, candidate, self._proof_share)
        if verdict.confirmed:
            self.verdict = verdict
        elif alarm is None or candidate.strength > alarm.candidate.strength:
            self.false_alarm = verdict
        return verdict.confirmed

    def _judge_asymmetry(self, candidate: Candidate) -> None:
        i, j = np.unravel_index(np.abs(candidate.gram - candidate.gram.T).argmax(), candidate.gram.shape)
        pair = examine(self.probe, candidate.points[[i, j]])
        if pair.asymmetry > candidate.asymmetry / 2:
            candidate, i, j = pair, np.intp(0), np.intp(1)
        if is_asymmetric(self.probe, candidate):
            there, back = candidate.gram[i, j], candidate.gram[j, i]
            detail = f"K[{i}, {j}] = {there:.12g}, but K[{j}, {i}] = {back:.12g}"
            self.fault = KernelFault(Outcome.ASYMMETRIC, detail, candidate.points)
        else:
            self._excused_asymmetry = candidate.asymmetry
