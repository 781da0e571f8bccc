"""Guards in a kernel on items. An item that holds floats can be moved as a point is, so the rule for points applies."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mercer.subject.calling import Subject
from mercer.subject.domains import MAX_COORDINATE, MAX_DIM, Array, Box
from mercer.subject.guards import (
    DIVISOR,
    Guard,
    guard_at,
    has_pair_within,
    is_slight,
    suspects,
)
from mercer.subject.pairs import PAIR_WORK, ItemSubject, PairTable
from mercer.subject.surroundings import Surroundings
from mercer.subject.thresholds import (
    GUARD_CEILING,
    GUARD_FLOOR,
    GUARD_SAFETY,
    GUARD_WIDTH,
    ITEM_CLAMP,
    ITEM_CLAMP_IF_ALIKE,
)
from mercer.subject.witness import Witness

_KNOWN: WeakKeyDictionary[PairTable, dict[int, dict[tuple[bytes, ...], float]]] = WeakKeyDictionary()


def guard_among_items(subject: ItemSubject, candidate: Witness) -> Guard | None:
    """A guard that explains the violation."""
    for guard in _in_the_values(subject, candidate):
        if guard.error > candidate.depth / 2:
            return guard
    items = subject.domain.at(candidate.points)
    floats = list(map(_floats_in, items))
    sizes, is_signed = np.array([np.abs(each).max(initial=0) for each in floats]), any(np.hstack(floats) < 0)
    # The kernel may be slow, and a gross violation among items of ordinary size is no guard's.
    if not is_slight(candidate, candidate.size) and sizes.min() > GUARD_WIDTH and candidate.size < GUARD_CEILING:
        return None
    for at in suspects(candidate, sizes):
        if 0 < len(floats[at]) <= MAX_DIM and sizes[at] < MAX_COORDINATE / 2:
            around = _Variants(subject, items[at], float(candidate.gram[at, at]), is_signed=is_signed)
            if found := guard_at(around, floats[at][None], candidate, finely=False):
                return found
    return None


def _in_the_values(subject: ItemSubject, candidate: Witness) -> Iterator[Guard]:
    """What shows without moving any item: k(a, a) slightly short of a constant, and many values at a tiny floor."""
    gram, level = candidate.gram, subject.table.largest_diagonal()
    level = max(level, 1.0) if abs(level - 1) < ITEM_CLAMP else level
    dips = level - gram.diagonal()[gram.diagonal() != 0]  # an empty item has 0
    dip = float(dips.max(initial=0)) if subject.kind == "kernel" else 0.0
    if dip < ITEM_CLAMP * level or (
        dip < ITEM_CLAMP_IF_ALIKE * level and has_pair_within(candidate, dip / GUARD_SAFETY)
    ):
        yield Guard(2 * dip, DIVISOR)
    if 0 < (least := float(gram.min())) < GUARD_FLOOR * candidate.size and np.count_nonzero(gram == least) > 2:
        yield Guard(GUARD_SAFETY * least, f"as a floor of {least:.1g} under its values")


class _Variants(Surroundings):
    """The items that differ from this one only in their floats. No pair of them is evaluated twice either."""

    def __init__(self, subject: ItemSubject, item: Any, own: float, *, is_signed: bool) -> None:
        self._on_lists, self._item, point = subject.table.on_lists, item, _floats_in(item)
        self._known = _KNOWN.setdefault(subject.table, {}).setdefault(id(item), {})
        self._known.setdefault((point.tobytes(),) * 2, own / subject.factor)
        reach = max(1.0, 2 * float(np.abs(point).max()))
        box = Box.of(len(point), -reach * is_signed, reach)
        super().__init__(Subject(self._matrix, box, subject.budget, subject.kind), point[None])

    def _matrix(self, X: Array, Z: Array) -> Any:
        return [[self._value(x, z) for z in Z] for x in X]

    def _value(self, x: Array, z: Array) -> Any:
        if (key := (x.tobytes(), z.tobytes())) not in self._known:
            self.subject.budget.spend(PAIR_WORK)
            self._known[key] = np.nan  # if the kernel refuses such an item
            with suppress(Exception):
                self._known[key] = float(np.asarray(self._on_lists([self._at(x)], [self._at(z)])).item())
        return self._known[key]

    def _at(self, point: Array) -> Any:
        values = iter(point.tolist())
        return _mapped(self._item, lambda _: next(values))

    def diagonal(self, points: Array) -> Array:
        return np.array([self._value(x, x) * self.subject.factor for x in points])


def _floats_in(item: Any) -> Array:
    found: list[float] = []

    def note(value: float) -> float:
        found.append(value)
        return value

    _mapped(item, note)
    return np.array(found)


def _mapped(item: Any, function: Callable[[float], float]) -> Any:
    """A copy with the function applied to each float, in arrays, lists, tuples and the values of dicts."""
    if isinstance(item, float | np.floating):
        return type(item)(function(float(item)))
    if type(item) is np.ndarray and item.dtype.kind == "f":
        return np.array(list(map(function, item.ravel().tolist())), item.dtype).reshape(item.shape)
    if type(item) in (list, tuple):
        return type(item)(_mapped(each, function) for each in item)
    if type(item) is dict:
        return {key: _mapped(value, function) for key, value in item.items()}
    return item
