"""Forecast which long, thin set refutes a kernel that depends only on distance.

A smooth kernel with compact support may be negative only in a narrow band of high frequencies. To single that band
out, a set must be long and finely spaced, but only along the wave. A rod takes a tenth of the points that a ball does.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from mercer.counterexamples.propose import shapes
from mercer.counterexamples.propose.lattice_forecast import Profile
from mercer.domains import Array

# All in the kernel's own lengths.
_STEPS = np.geomspace(0.22, 0.75, 6)  # along the rod
_GAPS = np.geomspace(0.4, 1.6, 10)  # across it
_LENGTHS = np.geomspace(5, 30, 7)
_REACH = 8.0  # the kernel should have died away by here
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
    squares = (section * section).sum(axis=1)
    weights = np.exp(-squares / (squares.max() + 0.5))
    apart, pair = np.unique(((section[:, None] - section) ** 2).sum(axis=2).round(6), return_inverse=True)
    overlaps = np.bincount(pair.ravel(), np.outer(weights, weights).ravel())
    lengths = _LENGTHS[profile.distances[-1] >= _LENGTHS]
    rods = []
    for step in _STEPS:
        lags = np.arange(int(_REACH / step) + 1)
        distances = np.sqrt(np.outer(_GAPS**2, apart)[:, None, :] + ((step * lags) ** 2)[:, None])
        between = np.interp(distances, profile.distances, profile.values) @ overlaps * np.minimum(lags + 1, 2)
        terms = between * np.exp(-((np.outer(2 / lengths, step * lags)) ** 2))[:, None, :]  # length, gap, lag
        doubt = _DOUBT * np.abs(terms).sum(axis=2) + len(lags) * np.abs(terms[..., -3:]).max(axis=2)
        lowest = (terms @ np.cos(np.outer(lags, _WAVES))).min(axis=2) + doubt
        for at in np.flatnonzero((lowest < 0).any(axis=1))[:1]:
            rods.append(Rod(len(section) * int(lengths[at] / step), section * _GAPS[lowest[at].argmin()], step))
    return min(rods, default=None)
