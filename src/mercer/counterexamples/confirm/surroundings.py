"""Where the kernel may be asked about points next to a candidate's, and what its values ordinarily are."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.subject.calling import KernelFault, Probe
from mercer.subject.domains import Array
from mercer.subject.domains.outputs import space_of

EPS = float(np.finfo(float).eps)
TINY = 1e-300  # in place of 0 in a denominator
CALLS = 200  # that measuring may take; a kernel whose every call is too dear for that gets a few large ones
_SAMPLES = 8
_BLOCK = 12  # points in one call, of which only the diagonal is wanted
_TRIED_ROWS = 6  # of a candidate, to learn which columns of the data can vary
_MOST_COLUMNS = 32  # that are tried one by one
_NUDGE = 0.2  # of the way to the nearest other row, so that no lookup by rounding or by distance changes its answer
_LAST_BITS = 8 * EPS
_JUMP = 1e-2  # of the values: a change in the last bits that does this has found another entry of a table


class Surroundings:
    """With data only the rows exist, and a column may be a key into a table. No move changes such a column.

    Nor does a move change which of several outputs a point stands for. The first of `points` matters most.
    """

    def __init__(self, probe: Probe, points: Array) -> None:
        self.probe, self.domain, self._points = probe, probe.domain, points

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
        gram, free = self.probe(rows), np.zeros(len(whole), bool)
        for columns in spatial & np.array([~whole, *keys]):
            if columns.any() and self._varies_with(columns, rows, gram):
                free |= columns
        return free

    def _varies_with(self, columns: NDArray[np.bool_], rows: Array, gram: Array) -> bool:
        """A function of real numbers responds to a nudge either way, and hardly at all to the last bits."""
        others = self.domain.sample(np.random.default_rng(0), 1 + (1 << 20) // rows.size)
        gaps = np.abs(rows[:, None, columns] - others[:, columns]).max(axis=2)
        gaps = np.where(gaps > 0, gaps, np.inf).min(axis=1, keepdims=True)
        if not np.isfinite(gaps).all():
            return False
        if (rows[:, columns] == np.rint(rows[:, columns])).all():
            gaps = np.minimum(gaps, 1)
        # Each row by its own amount, or a stationary kernel would not notice.
        nudge = _NUDGE * gaps * np.linspace(1, 0.3, len(rows))[:, None] * columns / columns.sum() ** 0.5
        with suppress(KernelFault):
            nudged, twitched = (
                [np.abs(self.probe(self.domain.project(rows + sign * step)) - gram) for sign in (1, -1)]
                for step in (nudge, _LAST_BITS * rows * columns)
            )
            # The median, since a true step of the kernel may lie between two rows.
            jumps = [np.median(change[change > 0]) for change in twitched if np.count_nonzero(change) > 2]
            return all(change.any() for change in nudged) and max(jumps, default=0) < _JUMP * np.abs(gram).max()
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
    def diameter(self) -> tuple[Array, Array]:
        """Nearly the two points furthest apart, of those given and the samples."""
        points = np.vstack([self.moved(self._points[0], self._points), self.samples])
        end = start = points[0]
        for _ in range(2):
            start, end = end, points[np.linalg.norm(points - end, axis=1).argmax()]
        return start, end

    @cached_property
    def unit(self) -> float:
        """What a constant in the code is small beside: 1, or the domain's width if that is less."""
        return min(1.0, float(self.domain.widths[self.free].max(initial=0)))

    @cached_property
    def lift(self) -> float:
        """What to add to K to make it a kernel: 1 − cos has the guards of cos, on a diagonal of 0."""
        return self.ordinary_size * (self.probe.kind == "variogram")

    @cached_property
    def ordinary(self) -> Array:
        """The Gram matrix of the samples, with 0 for what the kernel fails on."""
        with suppress(KernelFault):
            return np.nan_to_num(self.probe(self.samples, finite=False), posinf=0, neginf=0)
        return np.zeros((len(self.samples),) * 2)

    @cached_property
    def ordinary_size(self) -> float:
        return float(np.abs(self.ordinary).max())

    @cached_property
    def ordinary_diagonal(self) -> Array:
        return self.diagonal(self.samples)

    def diagonal(self, points: Array) -> Array:
        """k(x, x), without the white noise that code adds when it is given the same set twice."""
        step = _BLOCK if self.probe.affords(_BLOCK, calls=CALLS) else len(points)
        blocks = (points[at : at + step] for at in range(0, len(points), step))
        grams = (self.probe(np.vstack([block, block[:1]]), block, finite=False) for block in blocks)
        return np.concatenate([gram.diagonal() for gram in grams])
