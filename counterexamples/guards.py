"""Measure the error that a guard against zero distance brings into a kernel's values.

`sqrt(maximum(d2, 1e-12))`, `clip(cosine, -1, 1 - 1e-7)` and white noise on `distance < 1e-8` all leave a valid kernel
slightly indefinite, smoothly enough to pass for mathematics. Each shows as a sudden onset of change, at a distance
far below the kernel's own length.
"""

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.domains import Array
from mercer.counterexamples.noise import EPS
from mercer.counterexamples.probe import KernelFault, Probe

_LADDER = 4.0 ** np.arange(-20, 1)  # fractions of the way to a far point
_SUDDEN = 1000  # growth from one rung to the next; a smooth kernel's is 16
_SLIGHT = 1e-2
_DUPLICATE = 1e-6  # of the kernel's length
_EQUALITY = 1e-8  # a step at this fraction of the domain is a test for equal points, even if nothing else follows


def guard_error(probe: Probe, candidate: Candidate) -> float:
    """The absolute error that such a guard may cause in this candidate's entries; 0 if there is none."""
    anchor = candidate.points[np.abs(candidate.weights).argmax()]
    far = max(probe.domain.sample(np.random.default_rng(0), 4), key=lambda point: float(np.abs(point - anchor).sum()))
    points = probe.domain.project(anchor + _LADDER[:, None] * (far - anchor))
    distinct = np.abs(points - anchor).max(axis=1) > 0
    points, fractions = points[distinct], _LADDER[distinct]
    try:
        gram = probe(np.vstack([anchor, points]))
    except KernelFault:
        return 0.0
    lengths = np.sqrt(np.abs(np.diagonal(gram)))
    drop = np.nan_to_num(np.abs(np.sign(gram[0, 0]) - gram[0] / lengths / lengths[0]))[1:]  # of the correlation
    return max(
        _onset_error(candidate, anchor, points, fractions, drop),
        _near_duplicate_error(probe, candidate, np.abs(points - anchor).max(axis=1), drop),
    )


def _near_duplicate_error(probe: Probe, candidate: Candidate, distances: Array, drop: Array) -> float:
    """What changes if points far closer than the kernel's length are made equal: `r[r == 0] = 1e-8` shows only so."""
    change = np.abs(drop - drop[:1])
    if len(candidate) > 100 or change.max(initial=0) < _SLIGHT:
        return 0.0
    points, length = candidate.points, distances[(change > change.max() / 2).argmax()]
    merged = points[(np.abs(points[:, None] - points).max(axis=2) <= _DUPLICATE * length).argmax(axis=1)]
    return 0.0 if np.array_equal(merged, points) else float(np.abs(probe(merged) - candidate.gram).max())


def _onset_error(candidate: Candidate, anchor: Array, points: Array, fractions: Array, drop: Array) -> float:
    onsets = np.flatnonzero(drop[1:-1] > _SUDDEN * np.maximum(np.maximum.accumulate(drop)[:-2], 4 * EPS)) + 1
    if not len(onsets):
        return 0.0
    onset = int(onsets[0])
    error, later = float(drop[onset + 1]), np.abs(drop[onset + 1 :] - drop[onset + 1])
    rungs_to_length = int((later > later.max() / 2).argmax()) if later.max() > _SLIGHT * error else 0
    if error < _SLIGHT:
        return error * candidate.size if rungs_to_length >= 2 else 0.0
    # A large step is harmless unless some of the points are that close together.
    gaps = np.abs(candidate.points - anchor).max(axis=1)
    close = ((gaps > 0) & (gaps < np.abs(points[onset + 1] - anchor).max())).any()
    return error * candidate.size if close and (rungs_to_length >= 6 or fractions[onset] < 2 * _EQUALITY) else 0.0
