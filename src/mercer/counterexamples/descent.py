"""Move points so as to lower the Gram matrix's lowest eigenvalue."""

from contextlib import suppress

import numpy as np

from mercer.subject.calling import MOST_NUMBERS, KernelFault, Subject
from mercer.subject.domains import Array, Domain
from mercer.subject.domains.outputs import space_of
from mercer.subject.thresholds import TINY
from mercer.subject.witness import Witness, algebra_work, examine

STRIDE = 0.1  # the first step, as a share of the gap between neighbours
_MOST_DIRECTIONS = 12  # each costs two Gram matrices a step
_GAPS = 40  # points whose nearest neighbours show the usual gap
_GROWTH, _RETREAT = 1.25, 0.5  # of a step, while its slope keeps its sign and when that turns
_LEAST_GAIN = 0.01  # of the eigenvalue; a step that gains less has stalled
_PATIENCE = 7  # stalled steps in a row
_DIFFERENCE = 0.01  # of the usual step, for finite differences


def descend(subject: Subject, start: Witness, steps: int, *, goal: float = 1.0, stride: float = STRIDE) -> Witness:
    """The best set met in at most `steps` steps, stopping at strength `goal` or when progress stalls.

    The method is Rprop: each coordinate has its own step, which grows while its slope keeps its sign. It needs no
    scale, and copes with the kinks and flat ground on which line searches give up.
    """
    if subject.domain.discrete or len(start) < 2:
        return start
    space = space_of(subject.domain)
    directions = _directions(space, start.points[:, : space.dim])
    directions = np.hstack([directions, np.zeros((len(directions), subject.domain.dim - space.dim))])  # outputs stay
    gap = _typical_gap(start.points, directions)
    strides, last = np.full((len(start), len(directions)), stride * gap), np.zeros((1, 1))
    best = current = start
    stalled = 0
    with suppress(KernelFault):
        for _ in range(steps):
            if best.strength >= goal or stalled > _PATIENCE:
                break
            signs = np.sign(_slopes(subject, current, directions, _DIFFERENCE * median(strides)))
            if not signs.any():
                break
            agreement = signs * last
            strides[agreement > 0] *= _GROWTH
            strides[agreement < 0] *= _RETREAT
            np.minimum(strides, gap, out=strides)
            last = np.where(agreement < 0, 0, signs)  # a coordinate that has turned rests for a step
            subject.budget.spend(algebra_work(len(start)))
            current = examine(subject, subject.domain.project(current.points - (last * strides) @ directions))
            gain = best.spectrum[0][0] - current.spectrum[0][0]
            stalled = 0 if gain > _LEAST_GAIN * abs(best.spectrum[0][0]) else stalled + 1
            if gain > 0:
                best = current
    return best


def median(values: Array) -> float:
    """On a few numbers NumPy's own takes ten times as long, and its first call loads `numpy.ma`."""
    ordered = np.sort(values, axis=None)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _directions(domain: Domain, points: Array) -> Array:
    """The axes, each as long as the set is wide along it; in many dimensions, the set's own principal directions."""
    centred, widths = points - points.mean(axis=0), domain.widths
    if domain.dim > _MOST_DIRECTIONS:
        used = np.flatnonzero(np.ptp(points, axis=0))
        if not 0 < len(used) <= _MOST_DIRECTIONS:
            _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
            spreads = np.maximum(spreads, spreads[0] / 10 + TINY)  # so that a flat set can leave its plane
            return np.asarray(axes * spreads[:, None])[:_MOST_DIRECTIONS]
    else:
        used = np.flatnonzero(widths)
    spreads = np.ptp(points, axis=0)[used]
    # Along an axis on which it is flat, it gets a third of its greatest width.
    spreads = np.where(spreads > 0, spreads, np.minimum(widths[used], spreads.max() or np.inf) / 3)
    return np.where(used[:, None] == np.arange(domain.dim), spreads[:, None], 0.0)


def _typical_gap(points: Array, directions: Array) -> float:
    """The usual distance to the nearest neighbour, in units of the directions."""
    coordinates = (points - points[0]) @ np.linalg.pinv(directions)
    gaps = np.linalg.norm(coordinates[:_GAPS, None] - coordinates, axis=-1)
    return median(np.where(gaps > 0, gaps, 1.0).min(axis=1))


def _slopes(subject: Subject, at: Witness, directions: Array, step: float) -> Array:
    """∂λ/∂xᵢ along each direction, up to a factor: vᵢ Σⱼ vⱼ ∂₁k(xᵢ, xⱼ), less the part that only rescales xᵢ.

    The differences are central, so that a cusp of k at zero distance cancels.
    """
    count = len(at)
    shifts = np.concatenate([directions, -directions]) * step
    moved = subject.domain.project((at.points + shifts[:, None, :]).reshape(-1, subject.domain.dim))
    rows = max(MOST_NUMBERS // 16 // at.points.size, 1)  # for one call, kept far below the limit on memory
    parts = [subject(moved[start : start + rows], at.points) for start in range(0, len(moved), rows)]
    ahead, behind = np.concatenate(parts).reshape(2, len(directions), count, count)
    change, weights = ahead - behind, at.weights
    sets_the_scale = at.gram.diagonal() > 0.999 * at.scales**2  # equal, but for rounding
    own = np.where(sets_the_scale, change.diagonal(axis1=1, axis2=2), 0)
    return np.asarray((weights * (change @ weights) - at.spectrum[0][0] * weights**2 * own).T)
