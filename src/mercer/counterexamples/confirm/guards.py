"""Measure the error that a guard against dividing by zero brings into a kernel's values.

`sqrt(maximum(d2, 1e-12))`, `clip(cosine, -1, 1 - 1e-7)` and white noise on `distance < 1e-8` all leave a valid kernel
slightly indefinite, smoothly enough to pass for mathematics. Each shows as a sudden onset of change, at a distance
far below the kernel's own length.
"""

from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.noise import EPS, far_from
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.domains import Array, Rows, Sphere

_LADDER = 4.0 ** np.arange(-20, 1)  # fractions of the way to a far point
_SUDDEN = 1000  # growth from one rung to the next; a smooth kernel's is 16
_SLIGHT = 1e-2
_FEW = 100  # points; a violation that hangs on a close pair has been trimmed to fewer
_DUPLICATE = 1e-6  # of the kernel's length
_EQUALITY = 2e-8  # a step at this fraction of the domain is a test for equal points, even if nothing else follows


@dataclass(frozen=True)
class _Ladder:
    """How far the correlation with `anchor` has dropped at ever more distant points."""

    anchor: Array
    fractions: Array
    distances: Array
    drop: Array


def guard_error(probe: Probe, candidate: Candidate) -> float:
    """The absolute error that such a guard may cause in this candidate's entries; 0 if there is none."""
    anchor = candidate.points[np.abs(candidate.weights).argmax()]
    points = probe.domain.project(anchor + _LADDER[:, None] * (far_from(probe.domain, anchor) - anchor))
    distances = np.abs(points - anchor).max(axis=1)
    distinct = distances > 0
    try:
        gram = probe(np.vstack([anchor, points[distinct]]))
        lengths = np.sqrt(np.abs(np.diagonal(gram)))
        drop = np.nan_to_num(np.abs(np.sign(gram[0, 0]) - gram[0] / lengths / lengths[0]))[1:]
        ladder = _Ladder(anchor, _LADDER[distinct], distances[distinct], drop)
        merging = _near_duplicate_error(probe, candidate, ladder)
        return max(_onset_error(candidate, ladder), _recovery_error(candidate, ladder), merging)
    except KernelFault:
        return 0.0


def _onset_error(candidate: Candidate, ladder: _Ladder) -> float:
    drop = ladder.drop
    onsets = np.flatnonzero(drop[1:] > _SUDDEN * np.maximum(np.maximum.accumulate(drop)[:-1], 4 * EPS)) + 1
    if not len(onsets):
        return 0.0
    after = min(int(onsets[0]) + 1, len(drop) - 1)
    error, later = float(drop[after]), np.abs(drop[after:] - drop[after])
    rungs_to_length = int((later > later.max() / 2).argmax()) if later.max() > _SLIGHT * error else 0
    if error < _SLIGHT:  # the kernel's length lies further on, or beyond the domain
        return error * candidate.size if rungs_to_length >= 2 or drop.max() < _SLIGHT else 0.0
    # A large step is harmless unless some of the points are that close together.
    gaps = np.abs(candidate.points - ladder.anchor).max(axis=1)
    close = ((gaps > 0) & (gaps < ladder.distances[after])).any()
    is_equality = rungs_to_length >= 6 or ladder.fractions[onsets[0]] < _EQUALITY
    return error * candidate.size if close and is_equality else 0.0


def _recovery_error(candidate: Candidate, ladder: _Ladder) -> float:
    """(1 − cos r) / r² is garbage at tiny distances and right again further out. No true kernel recovers for good."""
    worst_before = np.maximum.accumulate(ladder.drop)[:-3]
    next_three = np.max([ladder.drop[1:-2], ladder.drop[2:-1], ladder.drop[3:]], axis=0, initial=0)
    recovered = np.flatnonzero(worst_before > 100 * np.maximum(next_three, EPS))
    if not len(recovered) or len(candidate) > _FEW:
        return 0.0
    gaps = _gaps(candidate.points)
    close = ((gaps > 0) & (gaps < ladder.distances[recovered[0] + 1])).any()
    return float(worst_before[recovered[0]]) * candidate.size if close else 0.0


def _gaps(points: Array) -> Array:
    return np.asarray(np.abs(points[:, None] - points).max(axis=2))


def _near_duplicate_error(probe: Probe, candidate: Candidate, ladder: _Ladder) -> float:
    """What changes if points far closer than the kernel's length are made equal: `r[r == 0] = 1e-8` shows only so."""
    change = np.abs(ladder.drop - ladder.drop[:1])
    if len(candidate) > _FEW or change.max(initial=0) < _SLIGHT:
        return 0.0
    points, length = candidate.points, ladder.distances[(change > change.max() / 2).argmax()]
    merged = points[(_gaps(points) <= _DUPLICATE * length).argmax(axis=1)]
    return 0.0 if np.array_equal(merged, points) else float(np.abs(probe(merged) - candidate.gram).max())


def normalising_error(probe: Probe, candidate: Candidate) -> float:
    """The error of a guard as in xᵀz / (‖x‖‖z‖ + 1e-8), for code that a proof cannot see into.

    Such a kernel hardly changes along a ray from the origin, and k(x, x) falls short where the guard bites.
    """
    diagonal = np.diagonal(candidate.gram)
    if isinstance(probe.domain, Sphere) or diagonal.min() < 0 or np.ptp(candidate.gram) == 0:
        return 0.0
    box = probe.domain.hull if isinstance(probe.domain, Rows) else probe.domain
    corner = np.where(np.abs(box.low) > np.abs(box.high), box.low, box.high)
    nearest = max(float(np.nan_to_num(box.project(np.zeros(box.dim)) / corner).max()), 1e-3)
    if nearest > 0.5:
        return 0.0
    try:
        ray = probe(box.project(np.outer((1, 0.5, nearest), corner)))
    except KernelFault:
        return 0.0
    is_level = np.ptp(ray[:2, :2]) < 1e-3 * ray[0, 0] and np.ptp(ray) < 0.1 * ray[0, 0]
    return float(np.abs(diagonal - ray[0, 0]).max() + abs(ray[0, 0] - ray[1, 1])) if is_level else 0.0
