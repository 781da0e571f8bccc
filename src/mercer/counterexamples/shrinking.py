"""Make a counterexample among points as small and plain as the budget allows, by moving them as well as pruning.

The hunt is improved in place, so that an interruption leaves the best that has been confirmed.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from mercer.counterexamples.descent import STRIDE, descend
from mercer.counterexamples.families import tuned_lattices, tuned_rods
from mercer.counterexamples.hunt import Hunt
from mercer.counterexamples.proposals import Proposal, low_diagonal
from mercer.formulas.balls import OUT_OF_TIME
from mercer.subject.calling import KernelFault
from mercer.subject.confirming import Confirmation, confirm, guard_behind, shows_in_floats
from mercer.subject.simplifying import asked_again, plainer_forms, pruned, without
from mercer.subject.thresholds import EPS, MARGIN, NUMERICAL_FLOOR, PROVED_FLOOR
from mercer.subject.witness import Witness, examine

_FRESH_STARTS = 48  # in a row that find nothing smaller...
_FRESH_PAIRS = 4  # ...or this many, if only a pair would be smaller
_DRAWS = 4  # random sets, of which the most promising makes a fresh start
_LARGEST_START, _MOST_ADDED = 100, 30  # points in such a set, and beyond the best set's number
_MANY = 40  # points from which a fresh start is too dear to be a guess
_STRIDE_OF_MANY = 0.03  # of the gap between neighbours; a large set is regular, and easily spoilt
_STEPS = 40  # of descent, to mend a set that has lost points
_STEPS_BEFORE, _STEPS_BEFORE_OF_MANY = 20, 8  # to deepen it before it loses them
_LAST_STEPS = 30  # to deepen the smallest set
_COMFORTABLE, _LEAST_GOAL = 30, 1e-4  # descent stops at this many times the least strength, and no sooner than that
_FRESH_GOAL = 1e-3  # a strength that leaves a fresh start many points to spare
_REGULAR_TRIES = 8  # of each family
_DIAGONAL_TRIES = 18  # sets, which is as long as `low_diagonal` scouts
_PROMISING = -1.5  # log₁₀ of the lowest eigenvalue from which descent most often reaches a negative one
_SAFETY = 2  # times what confirmation asks for, so that the smaller set passes it too

_GRACE = 1.0  # seconds after Ctrl-C in which to confirm the smallest set so far
_FOR_FEWER = 0.85  # of what is left after the cost of a proof; the rest is for round numbers
_FOR_A_PROOF = 0.8  # the most of what is left that is set aside
_QUICKLY_PROVED = 24  # points


def shrink_points(hunt: Hunt, first: Confirmation, progress: Callable[[str], None]) -> None:
    budget = hunt.subject.budget
    shrinker = _Shrinker(hunt, first, progress)
    provable = first.proof.cost[0] > 0 and budget.affords(*first.proof.cost, share=_FOR_A_PROOF)
    try:
        with budget.portion(_FOR_FEWER, spare=first.proof.cost if provable else (0.0, 0.0)):
            shrinker.run()
    except KeyboardInterrupt:
        budget.end_within(_GRACE)
        _adopt_best(hunt, first, shrinker.found)
        raise
    forms = list(shrinker.found)
    is_long_proof = provable and len(shrinker.best) > _QUICKLY_PROVED
    with budget.portion(0.1 if is_long_proof else 0.5):  # the rest is for the proof
        for form in plainer_forms(hunt.subject, shrinker.best, shrinker.holds):
            forms.append(form)  # one at a time, since the budget may end the loop
    progress(f"proving a counterexample: {len(shrinker.best)} points")
    _adopt_best(hunt, first, forms)


def _adopt_best(hunt: Hunt, first: Confirmation, forms: list[Witness]) -> None:
    """The smallest and latest form that is confirmed afresh, and is proved if the first one was."""
    if first.proof.obstacle != OUT_OF_TIME:
        forms = forms[1:]  # `first` itself, about which there is no more to learn
    largest_first = sorted(forms, key=len, reverse=True)
    with hunt.subject.budget.portion(1.0):
        for form in largest_first[::-1]:
            with suppress(KernelFault):
                fresh = confirm(hunt.subject, form)
                if fresh.confirmed and (fresh.proof.holds or not first.proof.holds):
                    hunt.confirmed = fresh
                    return
                if form is first.candidate and fresh.proof.refutes:
                    hunt.confirmed, hunt.false_alarm = None, fresh


class _Shrinker:
    """`found` lists ever smaller sets. It is kept up to date, since the budget or Ctrl-C can end the work."""

    def __init__(self, hunt: Hunt, first: Confirmation, progress: Callable[[str], None]) -> None:
        self._proposer, self._subject, self._progress = hunt.spare, hunt.subject, progress
        self._least_strength = _SAFETY * (PROVED_FLOOR if first.proof.holds else NUMERICAL_FLOOR)
        self._least_depth = 0.0
        if MARGIN * first.noise < first.candidate.depth:  # else it was the proof that counted
            self._least_depth = _SAFETY * MARGIN * first.noise
        self._may_meet_a_guard = bool(first.guards) or not (first.proof.holds or first.is_read)
        self.found = [first.candidate]

    @property
    def best(self) -> Witness:
        return self.found[-1]

    def holds(self, witness: Witness) -> bool:
        least_depth = self._least_depth * min(1.0, witness.size / self.found[0].size)  # smaller values err less
        clear = witness.strength > self._least_strength and witness.depth > least_depth
        if not (clear and shows_in_floats(witness)):
            return False
        return not (self._may_meet_a_guard and guard_behind(self._subject, witness).guard)

    def run(self) -> None:
        if self._subject.domain.discrete:
            self._reduce(self.best)
            return
        # Dropping points cannot change a set's kind of shape, so also try fresh sets.
        if len(self.best) > _MANY:
            self._prune(self.best)
            # A regular set is the likelier to replace a large one, so it gets more of the work.
            with self._subject.budget.portion(0.4, work=1.6):
                self._try_regular_sets()
            with self._subject.budget.portion(0.1, work=0.4):
                self._try_small_sets()
        self._reduce(self.best)
        self._try_single_points()
        self._try_small_sets()
        # The deeper the violation, the rounder the numbers can be.
        deeper = descend(self._subject, self.best, _LAST_STEPS)
        if self.holds(deeper) and deeper.strength > self.best.strength:
            self.found.append(deeper)

    def _reduce(self, current: Proposal) -> None:
        with suppress(KernelFault):
            while isinstance(current, Witness) and self.holds(current):
                options = self._moved_and_smaller(self._prune(current))
                current = next(filter(self.holds, options), None)

    def _prune(self, current: Witness) -> Witness:
        self._keep(current)
        smaller = pruned(self._subject, current, self.holds, finest=len(current) // 100 + 1)  # to within 1%
        smaller = asked_again(self._subject, smaller, current, self.holds)
        self._keep(smaller)
        return smaller

    def _keep(self, witness: Witness) -> None:
        if len(witness) < len(self.best):
            self.found.append(witness)
        self._progress(f"shrinking a counterexample: {len(self.best)} points")

    def _moved_and_smaller(self, current: Witness) -> Iterator[Witness]:
        """Smaller sets, the cheapest and likeliest first."""
        if len(current) == 1:
            return
        subject, size = self._subject, len(current)
        # Each is how many points to drop, and how many of even less worth to pass over: a twelfth, a fortieth or one.
        drops = [(count, 0) for count in dict.fromkeys([size // 12 + 1, size // 40 + 1, 1])]
        if size > _MANY:
            steps, stride = _STEPS_BEFORE_OF_MANY, _STRIDE_OF_MANY
        else:
            steps, stride = _STEPS_BEFORE, STRIDE
            drops += [(1, skip) for skip in (1, 2, 3) if skip < size]
        goal = max(_COMFORTABLE * self._least_strength, _LEAST_GOAL)
        deeper = descend(subject, current, steps, stride=_STRIDE_OF_MANY)
        for count, skip in drops:
            smaller = examine(subject, without(subject, deeper, count, skip).points)
            yield smaller
            yield descend(subject, smaller, _STEPS, goal=goal, stride=stride)

    def _try_single_points(self) -> None:
        if len(self.best) == 1:
            return
        for proposal in islice(low_diagonal(self._proposer), _DIAGONAL_TRIES):
            if isinstance(proposal, Witness) and (diagonal := proposal.gram.diagonal()).min() < 0:
                self._reduce(self._proposer.attempt(proposal.points[[diagonal.argmin()]]))

    def _try_regular_sets(self) -> None:
        for family in (tuned_rods, partial(tuned_lattices, hollow=True), tuned_lattices):
            proposer = replace(self._proposer, max_points=min(self._proposer.max_points, 2 * len(self.best)))
            for proposal in islice((each for each in family(proposer) if isinstance(each, Witness)), _REGULAR_TRIES):
                if proposal.negative and self.holds(proposal):
                    self._prune(proposal)

    def _try_small_sets(self) -> None:
        proposer, failures = self._proposer, 0
        while (size := len(self.best)) > 2 and failures < (_FRESH_PAIRS if size == 3 else _FRESH_STARTS):
            site = proposer.small_site(failures)
            most = min(2 * size, size + _MOST_ADDED, _LARGEST_START)
            if failures % 2 or size == 3:  # in turn, a set that is smaller already and one that may need pruning
                count = min(size - 1, most)
            else:
                count = int(proposer.rng.integers(most // 3 + 1, most))
            count = min(count, max(2 * count // proposer.outputs, 2))  # each point comes with all its outputs
            starts = [proposer.attempt(proposer.small_set(site, count)) for _ in range(_DRAWS)]
            if usable := [start for start in starts if isinstance(start, Witness)]:
                self._reduce(descend(self._subject, max(usable, key=_promise), _STEPS, goal=_FRESH_GOAL))
            failures = failures + 1 if len(self.best) == size else 0


def _promise(witness: Witness) -> float:
    """A violation is best. Failing that, an eigenvalue that is small, but not merely because points nearly coincide."""
    if witness.lowest < -PROVED_FLOOR:
        return 1 - witness.lowest
    return -abs(math.log10(max(witness.lowest, EPS)) - _PROMISING)
