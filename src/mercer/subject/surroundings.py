"""The points near given ones: which coordinates may move, the ways to move them, and the kernel's ordinary values."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array
from mercer.subject.domains.outputs import space_of
from mercer.subject.thresholds import DATA_NUDGE, LAST_BITS, TABLE_JUMP

CALLS = 200  # that measuring may take; a kernel whose every call is too dear for that gets a few large ones
_SAMPLES = 8
_BLOCK = 12  # points in one call, of which only the diagonal is wanted
_TRIED_ROWS = 6  # of a witness, to learn which columns of the data can vary
_MOST_COLUMNS = 32  # that are tried one by one
_MOST_GAPS = 1 << 20  # between coordinates, in looking for each row's nearest neighbour


class Region(Protocol):
    @property
    def magnitude(self) -> Array:
        """The largest size of each coordinate, which sets its rounding."""

    def project(self, points: Array) -> Array: ...


def nudged(region: Region, sets: Sequence[Array], move: float, count: int) -> list[list[Array]]:
    """Copies of the sets, with each coordinate moved on its own by up to this share of its largest size."""
    rows = np.concatenate(sets)
    copies = region.project(rows + move * region.magnitude * _directions(count, *rows.shape))
    parts, start = [], 0
    for X in sets:
        parts.append(slice(start, start + len(X)))
        start += len(X)
    return [[copy[part] for part in parts] for copy in copies]


@lru_cache(maxsize=32)
def _directions(count: int, rows: int, dim: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (count, rows, dim))


def drops(K: Array, own_rows: Array, own_columns: Array) -> Array:
    """(k(x, x) + k(z, z)) / 2 − k(x, z). For a kernel it is half the squared distance between features."""
    return (own_rows[:, None] + own_columns) / 2 - K


class Surroundings:
    """With data only the rows exist, and a column may be a key into a table. No move changes such a column.

    Nor does a move change which of several outputs a point stands for. The first of `points` matters most.
    """

    def __init__(self, subject: Subject, points: Array) -> None:
        self.subject, self.domain, self._points = subject, subject.domain, points

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        """For each coordinate, whether it may change."""
        spatial = np.arange(self.domain.dim) < space_of(self.domain).dim
        if not self.domain.discrete:
            return spatial
        others = self.domain.sample(np.random.default_rng(0), _SAMPLES)
        rows = np.unique(np.vstack([self._points[:_TRIED_ROWS], others]), axis=0)
        # Keys are mostly whole numbers, and may sit beside real coordinates, as a task's number does.
        whole = (rows == np.rint(rows)).all(axis=0)
        keys = np.eye(len(whole), dtype=bool)[whole] if whole.sum() <= _MOST_COLUMNS else [whole]
        gram, free = self.subject(rows), np.zeros(len(whole), bool)
        for columns in spatial & np.array([~whole, *keys]):
            if columns.any() and self._varies_with(columns, rows, gram):
                free |= columns
        return free

    def _varies_with(self, columns: NDArray[np.bool_], rows: Array, gram: Array) -> bool:
        """A function of real numbers responds to a nudge either way, and hardly at all to the last bits."""
        others = self.domain.sample(np.random.default_rng(0), 1 + _MOST_GAPS // rows.size)
        gaps = np.abs(rows[:, None, columns] - others[:, columns]).max(axis=2)
        gaps = np.where(gaps > 0, gaps, np.inf).min(axis=1, keepdims=True)
        if not np.isfinite(gaps).all():
            return False
        if (rows[:, columns] == np.rint(rows[:, columns])).all():
            gaps = np.minimum(gaps, 1)

        def changes(step: Array) -> list[Array]:
            return [np.abs(self.subject(self.domain.project(rows + sign * step)) - gram) for sign in (1, -1)]

        shares = np.linspace(1, 0.3, len(rows))[:, None]  # one for each row, or a stationary kernel would not notice
        with suppress(KernelFault):
            on_nudge = changes(DATA_NUDGE * gaps * shares * columns / columns.sum() ** 0.5)
            on_last_bits = changes(LAST_BITS * rows * columns)
            # The median, since a true step of the kernel may lie between two rows.
            jumps = [np.median(change[change > 0]) for change in on_last_bits if np.count_nonzero(change) > 2]
            responds = all(change.any() for change in on_nudge)
            return responds and max(jumps, default=0) < TABLE_JUMP * np.abs(gram).max()
        return False

    def moved(self, points: Array, places: Array) -> Array:
        """The points at these places, or as near as the domain and the fixed columns allow."""
        return np.where(self.free, self.domain.project(places), points)

    def toward(self, point: Array, target: Array, fractions: NDArray[Any]) -> Array:
        """A row for each fraction of the way."""
        places = point + fractions[:, None] * (target - point)
        # Data has no bounds of its own, and a ray to the origin leaves its hull.
        return np.where(self.free, places, point) if self.domain.discrete else self.moved(point, places)

    @cached_property
    def samples(self) -> Array:
        """Points from all over the domain, with the first point's fixed columns."""
        return self.moved(self._points[0], self.domain.sample(np.random.default_rng(0), _SAMPLES))

    def far_from(self, point: Array) -> Array:
        few = self.samples[: _SAMPLES // 2]
        return self.moved(point, few[np.abs(few - point).sum(axis=1).argmax()])

    @cached_property
    def ordinary(self) -> Array:
        """The Gram matrix of the samples, with 0 for what the kernel fails on."""
        with suppress(KernelFault):
            return np.nan_to_num(self.subject(self.samples, finite=False), posinf=0, neginf=0)
        return np.zeros((len(self.samples),) * 2)

    @cached_property
    def ordinary_size(self) -> float:
        return float(np.abs(self.ordinary).max())

    def diagonal(self, points: Array) -> Array:
        """k(x, x), without the white noise that code adds when it is given the same set twice."""
        step = _BLOCK if self.subject.affords(_BLOCK, calls=CALLS) else len(points)
        blocks = (points[at : at + step] for at in range(0, len(points), step))
        grams = (self.subject(np.vstack([block, block[:1]]), block, finite=False) for block in blocks)
        return np.concatenate([gram.diagonal() for gram in grams])
