"""Sets of items that may refute a kernel."""

import itertools
import random
from collections.abc import Iterable, Sequence

import numpy as np

from mercer.counterexamples.propose.families import Family
from mercer.counterexamples.propose.proposals import Proposal, Proposals, Proposer
from mercer.counterexamples.shrink.pruning import without
from mercer.subject.calling import KernelFault, Probe
from mercer.subject.domains.items import Items, numbers_of, points_of
from mercer.subject.witness import Candidate, examine

_DRAW_WORK, _CHOICE_WORK = 1e-4, 1e-5  # nominal seconds for an item from a strategy, and for each choice in it
_FIRST = 12  # items in the first set
_GROWTH = 1.25  # so that a violation is met after at most 1.25² times the pairs that it needs
_SIZES = (10, 16, 24, 40, 12, 64, 20, 100)  # of the sets that are bred, in turn
_PATIENCE = 4  # generations without a gain, after which a set is given up
_GAIN = 0.1  # the share by which the lowest eigenvalue must fall
_COMPARED = 24  # items of a list, among which the most similar stand in for mutations
_BLOCK = 4  # items


def items_of(proposer: Proposer) -> Items:
    assert isinstance(proposer.domain, Items)
    return proposer.domain


def draw_work(items: Items) -> float:
    """For one more item like the latest."""
    return _DRAW_WORK + _CHOICE_WORK * len(items.drawn[-1].steps) if items.drawn else 0.0


def attempt(probe: Probe, numbers: Iterable[int]) -> Proposal:
    try:
        return examine(probe, points_of(numbers))
    except KernelFault as fault:
        return fault


def variants(proposer: Proposer, parents: Sequence[int]) -> list[int]:
    """An item like each parent: a mutation if there is a strategy, and else the nearest of a few from the list."""
    items, rng = items_of(proposer), proposer.rng
    if items.strategy is None:
        others = rng.integers(len(items.numbers), size=_COMPARED * 2)
        pool = [number for number in map(items.numbers.__getitem__, others) if number not in parents][:_COMPARED]
        try:
            return (
                [pool[at] for at in proposer.probe(points_of(parents), points_of(pool)).argmax(axis=1)] if pool else []
            )
        except KernelFault:
            return pool  # among which the fault will show
    from mercer.runtime.drawing import mutated

    proposer.probe.budget.spend(draw_work(items) * len(parents))
    source = random.Random(int(rng.integers(1 << 62)))
    children = (items.redraw(parent, source, mutated(items.drawn[parent], source)) for parent in parents)
    return [child for child in children if child is not None]


def growing(proposer: Proposer) -> Proposals:
    """One random set that keeps growing, so that every pair counts again in every later set."""
    items, numbers, sizes = items_of(proposer), list[int](), list[int]()
    stream = items.stream(proposer.rng)
    while (room := min(max(int(len(numbers) * _GROWTH), _FIRST), proposer.max_points) - len(numbers)) > 0:
        proposer.probe.budget.spend(draw_work(items) * room)
        if not (new := list(itertools.islice(stream, room))):
            break
        numbers += new
        proposal = attempt(proposer.probe if sizes else proposer.surveyor, numbers)
        sizes.append(len(numbers))
        yield proposal
        if isinstance(proposal, KernelFault):
            return
    # So far one of k(a, b) and k(b, a) has stood for both.
    yield from (attempt(proposer.surveyor, numbers[:size]) for size in sizes[1:])


def breeding(proposer: Proposer) -> Proposals:
    """Add variants of the items that weigh most in the lowest eigenvector, drop those that weigh least, and repeat."""
    rng = proposer.rng
    for turn, size in enumerate(itertools.cycle(min(size, proposer.max_points // 2 + 1) for size in _SIZES)):
        numbers = _founders(proposer, 1 if turn % 3 < 2 else size // 3 + 1, simple=turn % 2 == 0)
        odds, least, stalled = np.ones(len(numbers)), np.inf, 0
        while stalled < _PATIENCE:
            parents = rng.choice(numbers, size // 2 + 1, p=odds / odds.sum()).tolist()
            before, numbers = len(numbers), list(dict.fromkeys(numbers + variants(proposer, parents)))
            yield (candidate := attempt(proposer.probe, numbers[: proposer.max_points]))
            if not isinstance(candidate, Candidate):
                break
            lowest = candidate.spectrum[0][0]
            is_gain = lowest < least - _GAIN * max(abs(lowest), 1e-6) or before < len(numbers) <= size
            least, stalled = min(least, lowest), 0 if is_gain else stalled + 1
            if len(candidate) > size:
                candidate = without(proposer.probe, candidate, len(candidate) - size)
            numbers, odds = numbers_of(candidate.points), candidate.spectrum[1][:, 0] ** 2 + 0.5 / len(candidate)


def _founders(proposer: Proposer, count: int, simple: bool) -> list[int]:
    """Random items or, from a strategy, perhaps the simplest of several: few steps lead from those to any other."""
    items = items_of(proposer)
    if items.strategy is None:
        return [items.numbers[at] for at in set(proposer.rng.integers(len(items.numbers), size=count).tolist())]
    proposer.probe.budget.spend(draw_work(items) * (count + 3))
    drawn = numbers_of(items.sample(proposer.rng, count + 3 * simple))
    return sorted(drawn, key=lambda number: items.drawn[number].complexity)[:count]


def every_item(proposer: Proposer) -> Proposals:
    """One pass over a long list, so that no single faulty item is missed."""
    items = items_of(proposer)
    numbers = items.numbers if items.strategy is None else []
    for at in range(0, len(numbers), step := min(_BLOCK, proposer.max_points)):
        yield attempt(proposer.probe, numbers[at : at + step])


AMONG_ITEMS: tuple[Family, ...] = (
    ("a growing random set", growing, 0.0, 2.0),
    ("sets of similar items", breeding, 0.0, 2.0),
    ("every item", every_item, 0.002, 0.5),
)
