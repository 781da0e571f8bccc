"""Make a hunt's counterexample as small and plain as the budget allows.

The hunt is improved in place, so that an interruption leaves the best that has been confirmed.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from mercer.counterexamples.descent import descend
from mercer.counterexamples.families import tuned_lattices, tuned_rods
from mercer.counterexamples.hunt import Hunt
from mercer.counterexamples.proposals import Proposer, low_diagonal
from mercer.counterexamples.pruning import pruned, without
from mercer.counterexamples.round_numbers import plainer_forms
from mercer.formulas.balls import OUT_OF_TIME
from mercer.subject.calling import KernelFault
from mercer.subject.confirming import Confirmation, confirm, shows_in_floats
from mercer.subject.thresholds import MARGIN, NUMERICAL_FLOOR, PROVED_FLOOR
from mercer.subject.witness import Witness, examine

_FRESH_STARTS = 48  # in a row that find nothing smaller
_MANY = 40  # points from which a fresh start is too dear to be a guess
_STRIDE, _STRIDE_OF_MANY = 0.1, 0.03  # of the gap between neighbours; a large set is regular, and easily spoilt
_STEPS = 40  # of descent, to mend a set that has lost points
_COMFORTABLE = 30  # times the least strength: where descent stops, so that further points can go
_REGULAR_TRIES = 8  # of each family
_DIAGONAL_TRIES = 18  # sets, which is as long as `low_diagonal` scouts
_PROMISING = -1.5  # log₁₀ of the lowest eigenvalue from which descent most often reaches a negative one

_GRACE = 1.0  # seconds after Ctrl-C in which to confirm the smallest set so far
_FOR_FEWER = 0.85  # of what is left after the cost of a proof; the rest is for round numbers
_FOR_A_PROOF = 0.8  # the most of what is left that is set aside
_QUICKLY_PROVED = 24  # points


class Shrinker:
    """`found` lists ever smaller sets. It is kept up to date, since the budget or Ctrl-C can end the work."""

    def __init__(
        self,
        proposer: Proposer,
        start: Witness,
        least_strength: float,
        least_depth: float,
        progress: Callable[[str], None],
    ) -> None:
        self._proposer, self._subject, self._progress = proposer, proposer.subject, progress
        self._least_strength, self._least_depth = least_strength, least_depth
        self.found = [start]

    @property
    def best(self) -> Witness:
        return self.found[-1]

    def holds(self, candidate: Witness) -> bool:
        least_depth = self._least_depth * min(1.0, candidate.size / self.found[0].size)  # smaller values err less
        clear = candidate.strength > self._least_strength and candidate.depth > least_depth
        return clear and shows_in_floats(candidate)

    def run(self) -> None:
        if self._subject.domain.discrete:
            self._reduce(self.best)
            return
        # Dropping points cannot change a set's kind of shape, so also try fresh sets.
        if len(self.best) > _MANY:
            self._prune(self.best)
            for fresh_start, share in ((self._try_regular_sets, 0.4), (self._try_small_sets, 0.1)):
                with self._subject.budget.portion(share, work=4 * share):
                    fresh_start()
        self._reduce(self.best)
        self._try_single_points()
        self._try_small_sets()
        # The deeper the violation, the rounder the numbers can be.
        if self.holds(deeper := descend(self._subject, self.best, 30)) and deeper.strength > self.best.strength:
            self.found.append(deeper)

    def _reduce(self, current: object) -> None:
        with suppress(KernelFault):
            while isinstance(current, Witness) and self.holds(current):
                current = next(filter(self.holds, self._moved_and_smaller(self._prune(current))), None)

    def _prune(self, current: Witness) -> Witness:
        self._keep(current)
        smaller = pruned(self._subject, current, self.holds, finest=len(current) // 100 + 1)
        with suppress(KernelFault):
            if smaller is not current and self.holds(smaller := examine(self._subject, smaller.points)):
                self._keep(current := smaller)
        return current

    def _keep(self, candidate: Witness) -> None:
        if len(candidate) < len(self.best):
            self.found.append(candidate)
        self._progress(f"shrinking a counterexample: {len(self.best)} points")

    def _moved_and_smaller(self, current: Witness) -> Iterator[Witness]:
        """Smaller sets, the cheapest and likeliest first."""
        if len(current) == 1:
            return
        subject, goal = self._subject, max(_COMFORTABLE * self._least_strength, 1e-4)
        deeper = descend(subject, current, _STEPS // (5 if len(current) > _MANY else 2), stride=_STRIDE_OF_MANY)
        # Drop a twelfth, a fortieth or one; in a small set, also each of the next three that are worth least.
        for count in {len(current) // 12 + 1: None, len(current) // 40 + 1: None, 1: None}:
            for skip in range(min(len(current), 4) if count == 1 and len(current) <= _MANY else 1):
                yield (smaller := examine(subject, without(subject, deeper, count, skip).points))
                yield descend(
                    subject, smaller, _STEPS, goal=goal, stride=_STRIDE_OF_MANY if len(current) > _MANY else _STRIDE
                )

    def _try_single_points(self) -> None:
        for proposal in islice(low_diagonal(self._proposer), _DIAGONAL_TRIES * (len(self.best) > 1)):
            if isinstance(proposal, Witness) and np.diagonal(proposal.gram).min() < 0:
                self._reduce(self._proposer.attempt(proposal.points[[np.diagonal(proposal.gram).argmin()]]))

    def _try_regular_sets(self) -> None:
        for family in (tuned_rods, partial(tuned_lattices, hollow=True), tuned_lattices):
            proposer = replace(self._proposer, max_points=min(self._proposer.max_points, 2 * len(self.best)))
            for proposal in islice((each for each in family(proposer) if isinstance(each, Witness)), _REGULAR_TRIES):
                if proposal.negative and self.holds(proposal):
                    self._prune(proposal)

    def _try_small_sets(self) -> None:
        proposer, rng, failures = self._proposer, self._proposer.rng, 0
        while (size := len(self.best)) > 2 and failures < (4 if size == 3 else _FRESH_STARTS):
            site = proposer.small_site(failures)
            most = min(2 * size, size + 30, 100)
            count = min(size - 1, most) if failures % 2 or size == 3 else int(rng.integers(most // 3 + 1, most))
            count = min(count, max(2 * count // proposer.outputs, 2))  # each point comes with all its outputs
            starts = [proposer.attempt(proposer.small_set(site, count)) for _ in range(4)]
            if usable := [start for start in starts if isinstance(start, Witness)]:
                self._reduce(descend(self._subject, max(usable, key=_promise), _STEPS, goal=1e-3))
            failures = failures + 1 if len(self.best) == size else 0


def _promise(candidate: Witness) -> float:
    """A violation is best. Failing that, an eigenvalue that is small, but not merely because points nearly coincide."""
    lowest = candidate.lowest
    return 1 - lowest if lowest < -1e-9 else -abs(np.log10(max(lowest, 1e-16)) - _PROMISING)


def simplify(hunt: Hunt, first: Confirmation, progress: Callable[[str], None]) -> None:
    budget = hunt.subject.budget
    floor = PROVED_FLOOR if first.proof.holds else NUMERICAL_FLOOR
    noise = first.noise if MARGIN * first.noise < first.candidate.depth else 0.0  # else it was the proof that counted
    shrinker = Shrinker(hunt.spare, first.candidate, 2 * floor, 2 * MARGIN * noise, progress)
    provable = first.proof.cost[0] > 0 and budget.affords(*first.proof.cost, share=_FOR_A_PROOF)
    try:
        with budget.portion(_FOR_FEWER, spare=first.proof.cost if provable else (0.0, 0.0)):
            shrinker.run()
    except KeyboardInterrupt:
        budget.end_within(_GRACE)
        _adopt_best(hunt, first, shrinker.found)
        raise
    forms = list(shrinker.found)
    with budget.portion(0.1 if provable and len(shrinker.best) > _QUICKLY_PROVED else 0.5):
        for form in plainer_forms(hunt.subject, shrinker.best, shrinker.holds):
            forms.append(form)  # one at a time, since the budget may end the loop
    progress(f"proving a counterexample: {len(shrinker.best)} points")
    _adopt_best(hunt, first, forms)


def _adopt_best(hunt: Hunt, first: Confirmation, forms: list[Witness]) -> None:
    """The smallest and latest form that is confirmed afresh, and is proved if the first one was."""
    if first.proof.obstacle != OUT_OF_TIME:
        forms = forms[1:]  # `first` itself, about which there is no more to learn
    with hunt.subject.budget.portion(1.0):
        for form in sorted(forms, key=lambda form: -len(form))[::-1]:
            with suppress(KernelFault):
                fresh = confirm(hunt.subject, form)
                if fresh.confirmed and fresh.proof.holds >= first.proof.holds:
                    hunt.confirmed = fresh
                    return
                if form is first.candidate and fresh.proof.refutes:
                    hunt.confirmed, hunt.false_alarm = None, fresh
