"""Forecast which long, thin set refutes a kernel that depends only on distance.

A kernel with compact support may be negative only in a narrow band of high frequencies. To single that band out, a set
must be long and finely spaced, but only along the wave. A rod takes a tenth of the points that a ball does.

With weights w across the rod and a wave ω along it, vᵀKv ∝ Σₗ W(l) cos(ωl) Σᵢⱼ wᵢwⱼ k(√(g²‖sᵢ − sⱼ‖² + h²l²)) exactly.
Here s is the cross-section, g the gap across it, l the lag in slices, h their step, and W the window's autocorrelation.
"""

import math
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mercer.counterexamples.propose import shapes
from mercer.counterexamples.propose.lattice_forecast import Profile
from mercer.subject.domains import Array

# Distances are in the kernel's own lengths.
_UNIT = 0.025  # every step is a multiple of this, so that one table of values serves them all
_STEPS = sorted(set(map(round, np.geomspace(8, 56, 26).tolist())))  # a failing range may be only 8% wide
_GAPS = np.geomspace(0.11, 1.6, 16)
_LONGEST, _SHORTER = 30.0, 0.7 ** np.arange(5)  # the rod, and the shares of that to try
_REACH = 8.0  # the kernel should have died away by here
_SECTIONS = np.geomspace(3, 160, 9)  # points, as nearly as whole shells allow
_WAVES = np.linspace(0.1, 1, 40) * np.pi  # radians for each step
_DOUBT = 3e-6  # about the relative error of a sum of values read between the profile's


@dataclass(frozen=True, order=True)
class Rod:
    count: int
    section: Array = field(compare=False)
    step: float = field(compare=False)

    def shape(self) -> Array:
        slices = self.count // len(self.section)
        along = self.step * (np.arange(slices) - slices / 2)
        return np.column_stack([np.repeat(along, len(self.section)), np.tile(self.section, (slices, 1))])


def failing_rods(profile: Profile, kind: str, dim: int) -> list[Rod]:
    """For each step, the smallest rod that should fail. Its section is a piece of this lattice in `dim` − 1."""
    sections, apart, overlaps = _sections(kind, dim - 1)
    sizes = np.array([len(section) for section in sections])
    offsets, tables = _along(min(profile.support, _REACH), min(profile.distances[-1], _LONGEST))
    across = np.outer(_GAPS**2, apart)
    # From the profile's support on, which many of these distances pass, the values stay the same.
    values, is_near = np.full((*across.shape, len(offsets)), profile.values[-1]), across < profile.support**2
    values[is_near] = profile.read(np.sqrt(across[is_near][:, None] + offsets**2))
    between = np.ascontiguousarray((overlaps @ values).reshape(-1, len(offsets)).T)  # offset, then gap and section
    magnitudes, rods = np.abs(between), []
    for step, slices, lags, factors, doubts in tables:
        lowest = (factors @ between[lags]).reshape(len(_WAVES), len(slices), -1).min(axis=0)
        lowest = (lowest + doubts @ magnitudes[lags]).reshape(len(slices), len(_GAPS), -1)
        if lowest.min() < 0:
            counts = np.where(lowest.min(axis=1) < 0, np.outer(slices, sizes), np.inf)
            length, at = divmod(int(counts.argmin()), len(sizes))
            rods.append(Rod(int(counts.min()), sections[at] * _GAPS[lowest[length, :, at].argmin()], step))
    return rods


@lru_cache(maxsize=1)
def _along(reach: float, length: float) -> tuple[Array, list[tuple[Any, ...]]]:
    """The offsets hl that occur; and for each step h, the rods' lengths in slices, where its lags stand among the
    offsets, W(l) cos(ωl) for each wave and length, and how far to doubt each term.
    """
    count = math.ceil(reach / _UNIT + _STEPS[-1])
    used, tables = sorted({multiple for units in _STEPS for multiple in range(0, count, units)}), []
    cosines = np.cos(np.outer(_WAVES, np.arange(count // _STEPS[0] + 1)))[:, None, :]
    for units in _STEPS:
        places, step = np.searchsorted(used, range(0, count, units)), units * _UNIT
        slices, lags = np.maximum(length * _SHORTER // step, 1), np.arange(len(places))
        t = np.minimum(lags / (slices[:, None] + 1), 1) * np.pi
        windows = ((np.pi - t) * np.cos(t) + np.sin(t)) / np.pi * np.minimum(lags + 1, 2)  # doubled to cover −l
        factors = (windows * cosines[..., : len(lags)]).reshape(-1, len(lags))
        windows[:, -1] *= len(lags) / _DOUBT  # the last term stands for all that lie beyond
        tables.append((step, slices, places, factors, _DOUBT * windows))
    return np.array(used) * _UNIT, tables


@cache
def _sections(kind: str, dim: int) -> tuple[list[Array], Array, Array]:
    """Whole shells around a point or a hole; the squared distances in them; and Σ wᵢwⱼ at each, for each section."""
    sections = []
    for hollow, counts in ((False, _SECTIONS), (True, _SECTIONS[:3])):
        points = shapes.lattice(kind, dim, 256 if dim > 1 else 40, hollow=hollow)
        ends = np.flatnonzero(np.diff(np.linalg.norm(points, axis=1)) > 0.05) + 1
        sections += [points[:end] for end in sorted(set(ends[np.abs(np.log(ends / counts[:, None])).argmin(axis=1)]))]
    # Squared distances in these lattices are multiples of 1 / dim.
    tallies = []
    for section in sections:
        squares = (section * section).sum(axis=1)
        # Nearly the lowest mode of a ball that reaches a little beyond the outermost shell.
        weights = np.cos(np.pi / 2 * np.sqrt(squares) / (np.sqrt(squares.max()) + 0.8)) ** (1 + (dim - 1) / 8)
        multiples = np.rint(dim * (squares[:, None] + squares - 2 * section @ section.T)).astype(int)
        tallies.append(np.bincount(multiples.ravel(), np.outer(weights, weights).ravel()))
    overlaps = np.array([np.pad(tally, (0, max(map(len, tallies)) - len(tally))) for tally in tallies])
    used = np.flatnonzero(overlaps.any(axis=0))
    return sections, used / dim, overlaps[:, used]
