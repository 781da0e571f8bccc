"""Round coordinates and small integer weights, so that a counterexample can be checked by hand."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from mercer.counterexamples.candidates import Candidate, algebra_work, examine
from mercer.counterexamples.domains import Array, Box
from mercer.counterexamples.probe import KernelFault, Probe

_LARGEST_WEIGHTS = (*range(1, 13), 15, 20, 30, 50, 100, 300, 1000, 10**4, 10**5, 10**6)
_KEPT = 0.2  # the share of the violation that must survive each rounding...
_AMPLE = 0.01  # ...unless it is still this strong


def rounded(probe: Probe, candidate: Candidate, holds: Callable[[Candidate], bool]) -> Iterator[Candidate]:
    """Ever plainer forms of the candidate, best last. `holds` says whether a set is still a counterexample."""

    def survives(plainer: Candidate, before: Candidate) -> bool:
        return plainer.strength >= min(_KEPT * before.strength, _AMPLE) and holds(plainer)

    def with_integers(real: Candidate) -> Iterator[Candidate]:
        for largest in _LARGEST_WEIGHTS:
            weights = np.rint(real.weights * largest) + 0.0
            if survives(plainer := Candidate(real.points, real.gram, weights), real):
                yield plainer
                return

    yield from with_integers(candidate)
    if not isinstance(probe.domain, Box):
        return
    poses = [pose for pose in _poses(probe, probe.domain, candidate) if survives(pose, candidate)]
    for points in _on_grids(probe.domain, [pose.points for pose in poses]):
        with suppress(KernelFault):
            probe.budget.spend(algebra_work(len(points)))
            if survives(plainer := examine(probe, points), candidate):
                yield plainer
                yield from with_integers(plainer)
                return


def _poses(probe: Probe, box: Box, candidate: Candidate) -> Iterator[Candidate]:
    """The same set where it may be plainer: turned onto the first axes, moved to the origin, or left as it is."""
    points = candidate.points
    home = box.project(np.zeros(box.dim))
    points = points[np.argsort(-np.abs(candidate.weights), kind="stable")] if len(points) > 3 else points
    offsets = points - points[0]
    moving = np.ptp(points, axis=0) > 0
    shapes = [_turned(offsets), np.hstack([offsets[:, moving], offsets[:, ~moving]]), offsets]
    options = [home + shape - shape.min(axis=0) * _is_line(shape) for shape in shapes]
    for option in (*options, _turned(points), np.where(moving, points, home), points):
        option = option + np.maximum(box.low - option.min(axis=0), 0) - np.maximum(option.max(axis=0) - box.high, 0)
        with suppress(KernelFault):
            yield examine(probe, box.project(option))


def _is_line(shape: Array) -> bool:
    extents = np.ptp(shape, axis=0)
    return bool(np.count_nonzero(extents > 0.2 * extents.max()) == 1)


def _turned(points: Array) -> Array:
    """Rotated about the origin so that each point uses one more axis than the one before."""
    triangle = np.linalg.qr(points[points.any(axis=1)].T, mode="r")
    turned = np.zeros_like(points)
    turned[points.any(axis=1), : len(triangle)] = triangle.T * np.where(np.diagonal(triangle) < 0, -1, 1)
    return turned


def _on_grids(box: Box, poses: list[Array]) -> Iterator[Array]:
    """Each pose on ever finer decimal grids: one grid for all axes, then one that suits each axis."""
    for digits, factor in ((digits, factor) for digits in range(6) for factor in (1, 2, 5)):
        for points in poses:
            extents = np.ptp(points, axis=0) if len(points) > 1 else np.abs(points[0])
            widest = extents.max() or 1.0
            common = np.full(box.dim, math.floor(math.log10(widest)))
            own = np.floor(np.log10(np.where(extents > 0, extents, widest))).astype(int)
            for orders in (common, own) if (own < common - 1).any() else (common,):
                columns = [_snapped(points[:, a], digits - int(orders[a]), factor) for a in range(box.dim)]
                snapped = box.project(np.column_stack(columns))
                yield snapped[np.lexsort(snapped.T[::-1])]


def _snapped(values: Array, decimals: int, factor: int) -> Array:
    """To multiples of 10^−decimals / factor, as the floats that those decimals are read as."""
    unit = 10.0**-decimals / factor
    return np.array([round(value, decimals + 1) + 0.0 for value in (np.rint(values / unit) * unit).tolist()])
