"""Forecast which long, thin set refutes a kernel that depends only on distance.

A smooth kernel with compact support may be negative only in a narrow band of high frequencies. To single that band
out, a set must be long and finely spaced, but only along the wave. A rod takes a tenth of the points that a ball does.
"""

import itertools
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from mercer.counterexamples.propose import shapes
from mercer.counterexamples.propose.lattice_forecast import Profile
from mercer.domains import Array

# All in the kernel's own lengths.
_STEPS = np.geomspace(0.22, 0.75, 6)  # along the rod
_GAPS = np.geomspace(0.4, 1.6, 10)  # across it
_LENGTHS = np.geomspace(5, 30, 7)
_REACH = 8.0  # the kernel should have died away by here
_LAGS = [np.arange(int(_REACH / step) + 1) for step in _STEPS]
_OFFSETS = np.concatenate([step * lags for step, lags in zip(_STEPS, _LAGS, strict=True)])
_WAVES = np.linspace(0.1, 1, 48) * np.pi  # radians for each step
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


@cache
def sections(dim: int) -> list[Array]:
    """Cross-sections for a rod in `dim` dimensions: the first few shells of each lattice."""
    found = []
    for kind, hollow in itertools.product(shapes.lattices_in(dim - 1), (False, True)):
        points = shapes.lattice(kind, dim - 1, 64, hollow=hollow)
        ends = np.flatnonzero(np.diff(np.linalg.norm(points, axis=1)) > 0.1) + 1
        found += [points[:end] for end in ends[ends >= dim][:2]]
    return found


def forecast(profile: Profile, section: Array) -> Rod | None:
    """The smallest rod of this section that should fail, with weights that form a wave under a smooth window.

    With weights w across the rod and a wave ω along it, vᵀKv ∝ Σₗ W(l) cos(ωl) Σᵢⱼ wᵢwⱼ k(√(g²‖sᵢ − sⱼ‖² + h²l²)).
    Here l is the lag in slices, h their step, g the gap across, and W(l) = exp(−(2hl / length)²) the window's part.
    """
    if not (count := np.count_nonzero(profile.distances[-1] >= _LENGTHS)):
        return None
    squares = (section * section).sum(axis=1)
    weights = np.exp(-squares / (squares.max() + 0.5))
    apart, pair = np.unique(((section[:, None] - section) ** 2).sum(axis=2).round(6), return_inverse=True)
    overlaps = np.bincount(pair.ravel(), np.outer(weights, weights).ravel())
    between = overlaps @ profile.read(np.sqrt(np.outer(_GAPS**2, apart)[:, :, None] + _OFFSETS**2))  # gap, offset
    rods = []
    for step, (lags, windows, waves) in zip(_STEPS, _along(), strict=True):
        terms = between[:, lags] * windows[:count, None, :]  # length, gap, lag
        sizes = np.abs(terms)
        doubt = _DOUBT * sizes.sum(axis=2) + len(waves) * sizes[..., -3:].max(axis=2)
        lowest = (waves.T @ terms.reshape(-1, len(waves)).T).min(axis=0).reshape(doubt.shape) + doubt
        for at in np.flatnonzero((lowest < 0).any(axis=1))[:1]:
            rods.append(Rod(len(section) * int(_LENGTHS[at] / step), section * _GAPS[lowest[at].argmin()], step))
    return min(rods, default=None)


@cache
def _along() -> list[tuple[slice, Array, Array]]:
    """For each step: where its lags stand among the offsets; W(l) for each length, doubled to cover −l; cos(ωl)."""
    tables, start = [], 0
    for step, lags in zip(_STEPS, _LAGS, strict=True):
        windows = np.exp(-(np.outer(2 / _LENGTHS, step * lags) ** 2)) * np.minimum(lags + 1, 2)
        tables.append((slice(start, start := start + len(lags)), windows, np.cos(np.outer(lags, _WAVES))))
    return tables
