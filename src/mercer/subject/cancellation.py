"""Where a kernel nearly vanishes, its code's error goes with the terms that it subtracts, and not with the result."""

from contextlib import suppress

import numpy as np

from mercer.subject.calling import KernelFault
from mercer.subject.error import Surroundings, noise_near
from mercer.subject.guards import RUNGS_TO_DOUBLE, lines_from
from mercer.subject.thresholds import EPS, TINY
from mercer.subject.witness import Witness

_STEP = 1e-3  # of the way to a far point
_WEIGHTIEST = 2  # points whose surroundings are looked at
_DIRECTIONS = 3
_LOST = 1e-13  # of the ordinary values: a violation below this could be the last bits of such values
_LEGIBLE = 1e-11  # of the same: a difference of this size still has five digits, enough to measure its noise
_RUNGS = np.linspace(0, 1, 17)
_REFINEMENTS = 3
_ACCURATE = 1e-9  # relative noise below this is a product's, which shrinks with the value
_RECOVERY = 100  # times smaller than it has been
_APART = 1 / 64  # of the domain
_FEW = 100  # points; a violation that hangs on a close pair has been trimmed to fewer


def subtracted_size(around: Surroundings, candidate: Witness) -> float:
    """How large the terms are that cancel in k(x, x), at most.

    xᵀPx is zero along the null space of P, but its curvature there is that of its terms. So the estimate is the
    curvature times the domain's width squared. It is taken as k·(log k)″, which is small in the tail of a window,
    where the kernel is tiny without any cancellation.
    """
    weights = np.abs(candidate.weights)
    chosen = np.argsort(-weights)[:_WEIGHTIEST]
    targets = around.samples[-_DIRECTIONS:]  # one alone may lie near the null space too
    paths = [around.toward(x, target, _STEP * np.arange(3)) for x in candidate.points[chosen] for target in targets]
    with suppress(KernelFault):
        first, middle, last = around.diagonal(np.vstack(paths)).reshape(-1, 3).T
        curvatures = np.abs(first * (last / np.where(middle == 0, TINY, middle)) - middle) / _STEP**2
        lengths = np.fmin(curvatures.reshape(len(chosen), -1).max(axis=1), around.ordinary_size) ** 0.5
        return float(np.average(lengths, weights=weights[chosen]) ** 2)  # as entries count in a candidate's depth
    return around.ordinary_size


def noise_of_lost_digits(around: Surroundings, candidate: Witness) -> float:
    """1 + erf(x) is exactly 0 far to the left, where no noise shows. So measure it where the values come back."""
    if candidate.depth > _LOST * around.ordinary_size:
        return 0.0
    near = candidate.points[np.abs(candidate.weights).argmax()]
    far = around.samples[np.diagonal(around.ordinary).argmax()]
    with suppress(KernelFault):
        for _ in range(_REFINEMENTS):
            path = around.toward(near, far, _RUNGS)
            first = int((np.abs(around.diagonal(path)) > _LEGIBLE * around.ordinary_size).argmax())
            near, far = path[max(first - 1, 0)], path[first]
        value = around.subject(far[None])
        noise = noise_near(around, far[None], value)
        return noise if noise > _ACCURATE * abs(value[0, 0]) else 0.0
    return _LOST * around.ordinary_size


def garbling(around: Surroundings, candidate: Witness) -> float:
    """(1 − cos r) / r² is garbage at tiny distances and right again further out. No kernel recovers for good."""
    points = candidate.points[np.argsort(-np.abs(candidate.weights))[:_FEW]]
    gaps = np.abs(points[:, None] - points).max(axis=2)
    least = gaps[gaps > 0].min(initial=np.inf)
    with suppress(KernelFault):
        for line in lines_from(around, points[:1])[:1] if least < _APART * around.domain.widths.max() else ():
            rungs = line.rungs[:: 2 * RUNGS_TO_DOUBLE]
            drop = np.nan_to_num(np.abs((line.own + line.diagonal_at(rungs)) / 2 - line.row_at(rungs)))
            worst_before = np.maximum.accumulate(drop)[:-3]
            next_three = np.max([drop[1:-2], drop[2:-1], drop[3:]], axis=0, initial=EPS * abs(line.own))
            recovered = np.flatnonzero(worst_before > _RECOVERY * next_three)
            if len(recovered) and least < rungs[recovered[0] + 1]:
                return float(worst_before[recovered[0]])
    return 0.0
