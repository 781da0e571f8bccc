"""The search among items: the sets that it tries, and an exact test of the small ones."""

import itertools
import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from mercer.counterexamples.families import Family
from mercer.counterexamples.hunt import Hunt, asymmetry_fault
from mercer.counterexamples.proposals import Proposals, Proposer
from mercer.runtime.halving import halved
from mercer.subject.calling import KernelFault
from mercer.subject.confirming import Confirmation, confirm, exact_values, is_asymmetric
from mercer.subject.criteria import CRITERIA
from mercer.subject.domains.items import Items, numbers_of, points_of
from mercer.subject.error import typical_size
from mercer.subject.pairs import ItemSubject
from mercer.subject.simplifying import without
from mercer.subject.weights import on_differences, sizes_up_to, whole_weights
from mercer.subject.witness import Witness, attempt, examine

_WEIGHT_SIZES = sizes_up_to(10**13)  # so that any sum of weights is a float exactly
_STEP_WORK = 3e-7  # nominal seconds for one operation on fractions

_DRAW_WORK, _CHOICE_WORK = 1e-4, 1e-5  # nominal seconds for an item from a strategy, and for each choice in it
_FIRST = 12  # items in the first set
_GROWTH = 1.25  # so that a violation is met after at most 1.25² times the pairs that it needs
_SIZES = (10, 16, 24, 40, 12, 64, 20, 100)  # of the sets that are bred, in turn
_PATIENCE = 4  # generations without a gain, after which a set is given up
_GAIN = 0.1  # the share by which the lowest eigenvalue must fall
_FLAT = 1e-6  # an eigenvalue nearer to 0 must fall as far as this one, or a singular set would gain for ever
_SPARE_FOUNDERS = 3  # drawn besides, so that the simplest can be chosen
_COMPARED = 24  # items of a list, among which the most similar stand in for mutations
_BLOCK = 4  # items

_ENOUGH_ITEMS = 48  # in one set: over a thousand pairs
_SINGULAR = 1e-9  # a scaled eigenvalue below this may be negative for all that floats can tell


def faint_violation(subject: ItemSubject, witness: Witness) -> Confirmation | None:
    """A proof on as few of these items as will do, if their values are exact and their matrix is not semidefinite."""
    if (values := exact_values(subject, witness)) is None:
        return None
    matrix = np.array([[fmpq(each.numerator, each.denominator) for each in row] for row in values], dtype=object)
    matrix *= CRITERIA[subject.kind].sign

    def direction_on(chosen: list[int]) -> Any:
        subject.budget.spend(_STEP_WORK * len(chosen) ** 3)
        part, basis = matrix[np.ix_(chosen, chosen)], np.eye(len(chosen), dtype=int).astype(object)
        if subject.kind == "variogram":
            part, basis = on_differences(part), basis[1:] - basis[0]
        return _negative_direction(part, basis)

    everything = list(range(len(witness)))
    if direction_on(everything) is None:
        return None
    chosen = halved(everything, lambda fewer: direction_on(fewer) is not None)
    direction = direction_on(chosen)
    direction = (direction / fmpq(max(map(abs, direction)))).astype(float)
    fewest, part = witness.subset(np.array(chosen)), matrix[np.ix_(chosen, chosen)]
    for weights in whole_weights(direction, subject.kind, _WEIGHT_SIZES):
        integers = weights.astype(np.int64).astype(object)
        if integers @ part @ integers < 0 and (judged := confirm(subject, fewest.weighted(weights))).confirmed:
            return judged
    return None


def _negative_direction(matrix: Any, basis: Any) -> Any:
    """A combination v of the basis's rows with vᵀKv < 0, or None. This is Cholesky's method without the roots."""
    while len(matrix):
        pivot, row = matrix[0, 0], matrix[0, 1:]
        if pivot < 0:
            return basis[0]
        if pivot > 0:
            ratios = (row / pivot)[:, None]
            matrix, basis = matrix[1:, 1:] - ratios * row, basis[1:] - ratios * basis[0]
        elif (others := np.flatnonzero(row != 0) + 1).size:
            # With a zero pivot, t·b₀ + bⱼ gives 2t·K₀ⱼ + Kⱼⱼ, which is negative for this t.
            j = others[0]
            return basis[j] - basis[0] * (abs(matrix[j, j]) / matrix[0, j] + matrix[0, j] / abs(matrix[0, j]))
        else:
            matrix, basis = matrix[1:, 1:], basis[1:]
    return None


def items_of(proposer: Proposer) -> Items:
    assert isinstance(proposer.domain, Items)
    return proposer.domain


def draw_work(items: Items) -> float:
    """For one more item like the latest."""
    return _DRAW_WORK + _CHOICE_WORK * len(items.drawn[-1].steps) if items.drawn else 0.0


def variants(proposer: Proposer, parents: Sequence[int]) -> list[int]:
    """An item like each parent: a mutation if there is a strategy, and else the nearest of a few from the list."""
    items, rng = items_of(proposer), proposer.rng
    if items.strategy is None:
        others = rng.integers(len(items.numbers), size=_COMPARED * 2)
        pool = [number for number in map(items.numbers.__getitem__, others) if number not in parents][:_COMPARED]
        if not pool:
            return []
        try:
            similarities = proposer.subject(points_of(parents), points_of(pool))
        except KernelFault:
            return pool  # among which the fault will show
        return [pool[at] for at in similarities.argmax(axis=1)]
    from mercer.runtime.drawing import mutated

    proposer.subject.budget.spend(draw_work(items) * len(parents))
    source = random.Random(int(rng.integers(1 << 62)))
    children = (items.redraw(parent, source, mutated(items.drawn[parent], source)) for parent in parents)
    return [child for child in children if child is not None]


def growing(proposer: Proposer) -> Proposals:
    """One random set that keeps growing, so that every pair counts again in every later set."""
    items, numbers, sizes = items_of(proposer), list[int](), list[int]()
    stream = items.stream(proposer.rng)
    while len(numbers) < proposer.max_points:
        wanted = max(int(len(numbers) * _GROWTH), _FIRST)
        room = min(wanted, proposer.max_points) - len(numbers)
        proposer.subject.budget.spend(draw_work(items) * room)
        if not (new := list(itertools.islice(stream, room))):
            break
        numbers += new
        proposal = attempt(proposer.subject if sizes else proposer.surveyor, points_of(numbers))
        sizes.append(len(numbers))
        yield proposal
        if isinstance(proposal, KernelFault):
            return
    # So far one of k(a, b) and k(b, a) has stood for both.
    yield from (attempt(proposer.surveyor, points_of(numbers[:size])) for size in sizes[1:])


def breeding(proposer: Proposer) -> Proposals:
    """Add variants of the items that weigh most in the lowest eigenvector, drop those that weigh least, and repeat."""
    rng = proposer.rng
    for turn, size in enumerate(itertools.cycle(min(size, proposer.max_points // 2 + 1) for size in _SIZES)):
        founders = size // 3 + 1 if turn % 3 == 2 else 1  # mostly one, whose variants are all alike
        numbers = _founders(proposer, founders, simple=turn % 2 == 0)
        odds, least, stalled = np.ones(len(numbers)), np.inf, 0
        while stalled < _PATIENCE:
            parents = rng.choice(numbers, size // 2 + 1, p=odds / odds.sum()).tolist()
            before = len(numbers)
            numbers = list(dict.fromkeys(numbers + variants(proposer, parents)))
            witness = attempt(proposer.subject, points_of(numbers[: proposer.max_points]))
            yield witness
            if not isinstance(witness, Witness):
                break
            lowest = witness.spectrum[0][0]
            is_gain = lowest < least - _GAIN * max(abs(lowest), _FLAT) or before < len(numbers) <= size
            least = min(least, lowest)
            stalled = 0 if is_gain else stalled + 1
            if len(witness) > size:
                witness = without(proposer.subject, witness, len(witness) - size)
            numbers = numbers_of(witness.points)
            odds = witness.spectrum[1][:, 0] ** 2 + 0.5 / len(witness)  # a third of the odds is shared evenly


def _founders(proposer: Proposer, count: int, simple: bool) -> list[int]:
    """Random items or, from a strategy, perhaps the simplest of several: few steps lead from those to any other."""
    items = items_of(proposer)
    if items.strategy is None:
        return [items.numbers[at] for at in set(proposer.rng.integers(len(items.numbers), size=count).tolist())]
    proposer.subject.budget.spend(draw_work(items) * (count + _SPARE_FOUNDERS))
    drawn = numbers_of(items.sample(proposer.rng, count + _SPARE_FOUNDERS if simple else count))
    return sorted(drawn, key=lambda number: items.drawn[number].complexity)[:count]


def every_item(proposer: Proposer) -> Proposals:
    """One pass over a long list, so that no single faulty item is missed."""
    items = items_of(proposer)
    if items.strategy is None:
        step = min(_BLOCK, proposer.max_points)
        for at in range(0, len(items.numbers), step):
            yield attempt(proposer.subject, points_of(items.numbers[at : at + step]))


_GROWING = Family("a growing random set", growing, wait=0.0, priority=2.0)
_AMONG_ITEMS = (
    _GROWING,
    Family("sets of similar items", breeding, wait=0.0, priority=2.0),
    Family("every item", every_item, wait=0.002, priority=0.5),
)


class ItemHunt(Hunt):
    """Its `subject` takes the kernel to be symmetric, and its `surveyor` does not."""

    subject: ItemSubject
    surveyor: ItemSubject
    typical: float | None = None  # the size of the values in the first set

    @property
    def has_tried_enough(self) -> bool:
        return self.largest >= _ENOUGH_ITEMS or self._has_tried_all

    @property
    def _has_tried_all(self) -> bool:
        items = self.subject.domain
        return (items.strategy is None or items.is_exhausted) and self.largest == len(items.numbers)

    def _is_whole(self, witness: Witness) -> bool:
        return self._has_tried_all and len(witness) == self.largest

    def _families(self) -> tuple[Family, ...]:
        return _AMONG_ITEMS

    def _judge(self, witness: Witness) -> None:
        if self.typical is None:
            self.typical = typical_size(witness)
        super()._judge(witness)
        is_worth_eliminating = len(witness) <= _ENOUGH_ITEMS and (self.candidates == 1 or self._is_whole(witness))
        if (
            is_worth_eliminating
            and not (self.confirmed or self.hopeless or witness.asymmetry)
            and witness.falls_below(_SINGULAR)
        ):
            with suppress(KernelFault):
                self.confirmed = faint_violation(self.surveyor, witness)
        # The whole list settles every subset, unless a guard, or noise in a long one, may hide the violation of a few.
        is_settled = self.guard_alarm is None and (self.false_alarm is None or self.largest < _ENOUGH_ITEMS)
        if self._has_tried_all and is_settled:
            self._queues = [queue for queue in self._queues if queue.family is _GROWING]  # for symmetry

    def _pursue(self, witness: Witness) -> None:
        self._record(self.judged(witness))

    def judged(self, witness: Witness) -> Confirmation:
        judged = confirm(self.surveyor, witness, typical=self.typical or 0.0)
        if judged.candidate.asymmetry:
            self._judge_asymmetry(judged.candidate)
        if self.hopeless:
            return Confirmation(witness, confirmed=False)
        return judged

    def _judge_asymmetry(self, witness: Witness) -> None:
        pair = examine(self.surveyor, witness.points[sorted(witness.most_asymmetric)])
        if is_asymmetric(self.surveyor, pair, typical=self.typical or 0.0):
            self.fault = asymmetry_fault(self.surveyor, pair)
            if self.surveyor.table.has_changed(pair.points):
                detail = "asked again, the kernel gives other values: it changes its items, or it is random"
                self.fault = KernelFault("not_repeatable", detail, {"X": pair.points})
