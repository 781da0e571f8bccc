"""Make a counterexample among items small and plain. Items cannot move, so they are exchanged and drawn again.

The hunt is improved in place, so that an interruption leaves the best that has been confirmed.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.counterexamples.item_hunt import ItemHunt, draw_work, variants
from mercer.counterexamples.proposals import Proposal
from mercer.runtime.limits import Budget
from mercer.subject.calling import KernelFault
from mercer.subject.confirming import Confirmation
from mercer.subject.criteria import CRITERIA, Kind
from mercer.subject.domains import Array
from mercer.subject.domains.items import numbers_of, points_of
from mercer.subject.error import error_on_items
from mercer.subject.pairs import PAIR_WORK
from mercer.subject.simplifying import pruned, with_whole_weights, without
from mercer.subject.thresholds import FAINT
from mercer.subject.weights import on_differences
from mercer.subject.witness import Witness, attempt, examine

_MOST_SUBSETS = 40_000_000  # of all sizes together: all those of 25 items
_AT_ONCE = 1 << 18  # entries in one stack of matrices
_STEP_WORK, _ENTRY_WORK = 2e-5, 8e-9  # nominal seconds

_Batch = tuple[NDArray[np.intp], Array]  # subsets, and the Schur complement of each on the last few items

_POOL = 160  # items among which to look for a smaller set
_RESTARTS = 24  # in a row that find nothing smaller
_RESTARTS_A_POOL = 12
_FEW = 6  # items, which swapping alone reduces well
_MOST_SWAPPED = 24  # items in a set; swapping within a larger one is too dear
_EIGENVALUE_WORK = 2e-7  # nominal seconds for each entry of a stack of small matrices
_STAGE_WORK = 1.0  # the most for one stage, which also leaves half of the budget to the others
_CLEAR = 10  # times what rounding may account for: shrinking does not make a violation fainter than this


def _count_below(items: int, size: int) -> int:
    return sum(math.comb(items, each) for each in range(1, size))


def smallest_failing(gram: Array, kind: Kind, below: int, budget: Budget) -> list[int] | None:
    """A smallest subset whose matrix is not positive definite, if one has fewer than `below` items."""
    search = _SubsetSearch(len(gram), below, budget)
    if kind == "kernel":
        search.extend([(np.empty((1, 0), np.intp), gram[None])])
    else:
        for first in range(len(gram) - 1):
            search.extend([(np.array([[first]]), on_differences(gram[first:, first:])[None])])
    return search.best


@dataclass
class _SubsetSearch:
    """Subsets that start alike share the work of Cholesky's method, so each further one costs a few operations."""

    items: int
    below: int
    budget: Budget
    best: list[int] | None = None

    def extend(self, batches: list[_Batch]) -> None:
        """The subsets here have one size, and none fails."""
        size, longer = batches[0][0].shape[1], list[_Batch]()
        for chosen, rest in batches:
            self._add_one_or_two(chosen, rest)
        for left in range(max(rest.shape[1] for _, rest in batches), 2, -1):  # the next item, counted from the end
            if size + 3 >= self.below:
                return
            usable = [(chosen, rest[:, -left:, -left:]) for chosen, rest in batches if rest.shape[1] >= left]
            chosen, rest = (np.concatenate(parts) for parts in zip(*usable, strict=True))
            rest = rest[:, 1:, 1:] - rest[:, 1:, :1] / rest[:, :1, :1] * rest[:, :1, 1:]
            longer.append((np.column_stack([chosen, np.full(len(chosen), self.items - left)]), rest))
            if left == 3 or sum(rest.size for _, rest in longer) > _AT_ONCE:
                self.extend(longer)
                longer = []

    def _add_one_or_two(self, chosen: NDArray[np.intp], rest: Array) -> None:
        self.budget.spend(_STEP_WORK + _ENTRY_WORK * rest.size)
        pivots = rest.diagonal(axis1=1, axis2=2)
        if pivots.min() <= 0:
            count, fails = 1, pivots <= 0
        else:
            count, fails = 2, rest * rest > pivots[:, :, None] * pivots[:, None, :]
        if chosen.shape[1] + count < self.below and fails.any():
            row, *added = np.argwhere(fails)[0].tolist()
            self.best = chosen[row].tolist() + [self.items - rest.shape[1] + at for at in added]
            self.below = len(self.best)


def shrink_items(hunt: ItemHunt, first: Confirmation, progress: Callable[[str], None]) -> None:
    if not first.candidate.negative:  # too faint for floats, and so already shrunk exactly
        return
    shrinker, budget = _Shrinker(hunt, first, progress), hunt.subject.budget
    stages = [shrinker.prune, shrinker.regrow, shrinker.swap]
    if hunt.subject.domain.strategy is None:
        stages.append(shrinker.try_all_subsets)
    else:
        stages += [shrinker.simplify, shrinker.swap, shrinker.simplify]
    for stage in stages:
        with budget.portion(0.5, work=_STAGE_WORK), suppress(KernelFault):
            stage()
    with budget.portion(1.0):
        shrinker.adopt(with_whole_weights(shrinker.best, shrinker.holds))


class _Shrinker:
    def __init__(self, hunt: ItemHunt, first: Confirmation, progress: Callable[[str], None]) -> None:
        self._hunt, self._subject, self._progress, self._is_exact = hunt, hunt.subject, progress, first.proof.holds
        self._items, self._rng = hunt.subject.domain, hunt.spare.rng
        self.best = first.candidate
        margin = self.best.depth / (self._error(self.best) or 1)
        self._margin = min(max(margin / 2, 1), _CLEAR)  # shrinking may use up half of it

    def holds(self, witness: Witness) -> bool:
        if self._is_exact:
            return witness.strength > FAINT
        return witness.depth > self._margin * self._error(witness)

    def _error(self, witness: Witness) -> float:
        return 0.0 if self._is_exact else error_on_items(self._subject, witness, self._hunt.typical or 0.0)

    def adopt(self, witness: Proposal) -> bool:
        if not isinstance(witness, Witness) or not (witness.negative and self.holds(witness)):
            return False
        judged = self._hunt.judged(witness)
        if not judged.confirmed or (self._is_exact and not judged.proof.holds):
            return False
        self._hunt.confirmed, self.best = judged, witness
        self._progress(f"shrinking a counterexample: {len(witness)} items")
        return True

    def prune(self) -> None:
        self.adopt(pruned(self._subject, self.best, self.holds))

    def regrow(self) -> None:
        """Add other items and prune again, since a deeper violation can spare more."""
        failures, pool = 0, list[int]()
        while failures < _RESTARTS and _FEW < (size := len(self.best)) < _POOL:
            if failures % _RESTARTS_A_POOL == 0:
                pool = self._pool()
            added = size * (1 + failures % 3)  # once, twice and three times as many, in turn
            others = self._rng.permutation(pool[size:])[:added].tolist()
            larger = examine(self._subject, points_of(numbers_of(self.best.points) + others))
            while len(larger) > size:
                larger = without(self._subject, larger, (len(larger) - size) // 8 + 1)  # ever more carefully
            if self.holds(larger) and self.adopt(larger):
                self.prune()
            failures = failures + 1 if len(self.best) >= size else 0

    def swap(self) -> None:
        """Drop one item, then exchange the rest one at a time until the set fails again."""
        failures, pool = 0, list[int]()
        while failures < _RESTARTS and 1 < (size := len(self.best)) <= _MOST_SWAPPED:
            if failures % _RESTARTS_A_POOL == 0:
                pool = self._pool()
                diagonal = np.array([self._subject(points_of([number]))[0, 0] for number in pool])
            quarters = failures % 4  # of the set, that start at random
            kept = max(size - 1 - quarters * (size // 4 + 1), 0)
            others = self._rng.permutation(np.arange(size, len(pool)))
            members = [*self._rng.permutation(size)[:kept], *others, *range(size)][: size - 1]
            if len(set(members)) == size - 1 and self.adopt(self._exchanged(members, pool, diagonal)):
                self.prune()
                failures = 0
            else:
                failures += 1

    def _pool(self) -> list[int]:
        """The best set's items, and then others."""
        own, numbers = numbers_of(self.best.points), self._items.numbers
        if self._items.strategy is not None:
            numbers = sorted(numbers, key=lambda number: self._items.drawn[number].complexity)[: _POOL // 3]
        elif len(numbers) > _POOL:
            numbers = [numbers[at] for at in self._rng.integers(len(numbers), size=_POOL // 2)]
        else:
            return list(dict.fromkeys(own + numbers))
        near = [number for _ in range(_POOL // 2 // len(own)) for number in variants(self._hunt.spare, own)]
        return list(dict.fromkeys(own + numbers + near))

    def _exchanged(self, members: list[int], pool: list[int], diagonal: Array) -> Proposal:
        """Put the best of the pool in each place in turn, for as long as the lowest eigenvalue falls."""
        size, everyone = len(members), points_of(pool)
        least, stalled = math.inf, 0
        rows = self._subject(everyone[members], everyone)
        for place in itertools.cycle(range(size)):
            stack = np.repeat(rows[None, :, members], len(pool), axis=0)
            stack[:, place, :] = stack[:, :, place] = rows.T
            stack[:, place, place] = diagonal
            lowest = np.linalg.eigvalsh(self._scaled(stack))[:, 0]
            lowest[members[:place] + members[place + 1 :]] = math.inf
            lowest[np.abs(lowest) < FAINT] = math.inf  # a set that is merely singular leads nowhere
            stalled += 1
            if lowest.min() < least - FAINT:
                least, stalled = lowest.min(), 0
                members[place] = int(lowest.argmin())
                rows[place] = self._subject(everyone[members[place], None], everyone)[0]
            if stalled >= size:
                break
        return attempt(self._subject, points_of([pool[member] for member in members]))

    def _scaled(self, stack: Array) -> Array:
        self._subject.budget.spend(stack.size * _EIGENVALUE_WORK)
        criterion = CRITERIA[self._subject.kind]
        scales = criterion.scales(stack, self.best.size)
        return criterion.restricted(stack / scales[:, None, :] / scales[:, :, None])

    def try_all_subsets(self) -> None:
        numbers, size, budget = self._items.numbers, len(self.best), self._subject.budget
        if size > 1:
            if _count_below(len(numbers), size) > _MOST_SUBSETS or not budget.affords(
                PAIR_WORK * len(numbers) ** 2 / 2
            ):
                return
            everyone = points_of(numbers)
            whole = Witness(everyone, self._subject(everyone), kind=self._subject.kind)
            error = self._margin * self._error(self.best)
            slack = np.diag(size * (FAINT * whole.scales**2 + error))  # a set within this does not count as failing
            chosen = smallest_failing(whole.gram + slack, whole.kind, size, budget)
            if chosen is not None and not self.adopt(attempt(self._subject, points_of([numbers[at] for at in chosen]))):
                return
        self._hunt.is_smallest = True

    def simplify(self) -> None:
        """Change the strategy's choices for all the items alike, for pairs and for each, until nothing is gained."""
        from mercer.runtime.drawing import simpler, simpler_together

        before = None
        while before is not self.best:
            before = self.best
            groups: list[Sequence[int]] = [range(len(self.best))]
            if len(self.best) <= _FEW:
                groups += itertools.combinations(range(len(self.best)), 2)
            for places in groups:
                while any(
                    self._replace(zip(places, choices, strict=True))
                    for choices in simpler_together([self._drawn()[place] for place in places])
                ):
                    pass
            for place in range(len(self.best)):
                while any(self._replace([(place, choices)]) for choices in simpler(self._drawn()[place])):
                    pass
            if len(smaller := pruned(self._subject, self.best, self.holds)) < len(self.best):
                self.adopt(smaller)

    def _drawn(self) -> list[Any]:
        return [self._items.drawn[number] for number in numbers_of(self.best.points)]

    def _replace(self, changes: Iterable[tuple[int, Sequence[Any]]]) -> bool:
        """Draw the items in these places from new choices, if that makes them simpler and the set still fails."""
        numbers, drawn, is_changed = numbers_of(self.best.points), self._items.drawn, False
        for place, choices in changes:
            if tuple(choices) != (old := drawn[numbers[place]]).choices:
                self._subject.budget.spend(draw_work(self._items))
                number = self._items.redraw(numbers[place], random.Random(0), choices)
                if number is None or not _plainness(drawn[number]) < _plainness(old):
                    return False
                numbers[place], is_changed = number, True
        return (
            is_changed and len(set(numbers)) == len(numbers) and self.adopt(attempt(self._subject, points_of(numbers)))
        )


def _plainness(drawn: Any) -> tuple[int, list[tuple[int, int]]]:
    """Hypothesis's order, except that a float with fewer digits comes first, as 0.7 does before 0.6627."""
    count, ranks = drawn.complexity
    digits = [len(repr(abs(choice))) if isinstance(choice, float) else 0 for choice in drawn.choices]
    return count, list(zip(digits, ranks, strict=True))
