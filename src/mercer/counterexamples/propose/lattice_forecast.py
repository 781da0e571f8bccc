"""Forecast which lattice, at which scale, refutes a kernel that depends only on distance.

Some kernels fail only on hundreds of points, within a few per cent of one spacing. Trying costs n² entries each time.
But for weights that form a wave under a smooth window, vᵀKv / vᵀv ≈ Σ_δ k(hδ) W(δ) cos(ω·δ) over the lattice's
vectors δ, with W the window's autocorrelation (Bochner's theorem). One line of kernel values then gives every
spacing h, wave ω and size. A wrong forecast only wastes a try.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from mercer.counterexamples.propose import shapes
from mercer.counterexamples.propose.local_frames import Site
from mercer.subject.calling import Probe
from mercer.subject.domains import Array

_COUNTS = np.geomspace(16, 2000, 18).astype(int)
SPACINGS = np.geomspace(0.3, 4, 160)  # in the kernel's own lengths
INTERPOLATION = 1e-4  # well above the relative error of a value read between two of the profile's
_NEGLIGIBLE = 1e-30  # of the largest term; smaller ones become 0, since products that underflow are very slow
_TRIES = (0, 1, 3, 6, 10)  # steps up the counts from the first that should do, since the window is only a model
_READINGS = 2048  # of the profile, closer together near 0
_REACH = 40  # lengths
_WIDTH = 1.6  # radii of a ball of lattice points that must fit in the domain; its thin rim may stick out


@dataclass(frozen=True, order=True)
class Forecast:
    count: int
    dim: int
    kind: str
    spacing: float


@dataclass(frozen=True)
class Profile:
    """The kernel's values along the first direction of a site."""

    distances: Array
    values: Array

    @classmethod
    def at(cls, probe: Probe, site: Site) -> "Profile":
        line, steps = site.first(1), np.linspace(0, 1, _READINGS)[:, None] ** 2
        length = min(0.999 * line.widest(steps), _REACH)
        points = line.place(steps, length)
        values = probe(points[:1], points)[0]
        sill = values[-1] if probe.kind == "variogram" else 0.0  # which weights that sum to zero do not see
        values = values - sill
        return cls(length * steps[: len(points), 0], values * (np.abs(values) > _NEGLIGIBLE * np.abs(values).max()))

    @property
    def support(self) -> float:
        """The distance from which the values stay the same, or else the furthest that was read."""
        return float(self.distances[np.flatnonzero(self.values != self.values[-1]).max(initial=-1) + 1])

    def read(self, distances: Array) -> Array:
        return np.asarray(np.interp(distances, self.distances, self.values))

    def forecasts(self, kind: str, dim: int) -> list[Forecast]:
        """Lattices of this kind on which the kernel should fail."""
        radii, waves, doubt = _shells(kind, dim)
        reaches, windows = _windows(kind, dim)
        values = self.read(np.outer(radii, SPACINGS))
        lowest = windows * doubt @ np.abs(values)  # for each count and spacing
        lowest[_WIDTH * np.outer(reaches, SPACINGS) > self.distances[-1]] = np.inf  # too wide for the domain
        # No wave can take more from the term at the origin than all the other terms have, which spares most sums.
        floors = lowest + values[0] - windows[:, 1:] * np.abs(waves[1:]).max(axis=1) @ np.abs(values[1:])
        ends = ((floors < 0) * np.arange(1, len(SPACINGS) + 1)).max(axis=1).tolist()
        for row, window, end in zip(lowest, windows, ends, strict=True):
            row[:end] += np.minimum.reduce(waves.T * window @ values[:, :end])
        failing = np.flatnonzero(lowest.min(axis=1) < 0)
        chosen = [failing[step] for step in _TRIES if step < len(failing)]
        return [Forecast(int(_COUNTS[at]), dim, kind, float(SPACINGS[lowest[at].argmin()])) for at in chosen]


@cache
def _shells(kind: str, dim: int) -> tuple[Array, Array, Array]:
    """The lengths of the lattice's vectors; Σ cos(ω·δ) for each length and wave; how far to doubt each length's term.

    The outermost are doubted in full, to stand for all that lie beyond.
    """
    points = shapes.lattice(kind, dim, 256 if dim <= 2 else 1024 if dim == 3 else 2048)
    lengths = np.sqrt((points * points).sum(axis=1).round(6))
    points = points[lengths < lengths.max() - 0.05]  # whole shells only
    radii, shell, sizes = np.unique(lengths[lengths < lengths.max() - 0.05], return_inverse=True, return_counts=True)
    phases = points @ np.linalg.inv(shapes.basis(kind, dim)) @ (2 * np.pi * _waves(dim).T)
    waves = (shell == np.arange(len(radii))[:, None]) @ np.cos(phases.astype(np.float32)).astype(float)
    return radii, waves, np.where(radii >= 0.9 * radii[-1], sizes, INTERPOLATION * sizes)


@cache
def _windows(kind: str, dim: int) -> tuple[Array, Array]:
    """For each count, the radius R of a ball of that many points, and W(δ) at each length of the lattice's vectors."""
    ball = math.pi ** (dim / 2) / math.gamma(dim / 2 + 1)
    # n points fill a ball of radius R where n · det(basis) = Vᵈ Rᵈ, with Vᵈ the volume of the unit ball.
    reaches = (_COUNTS * np.linalg.det(shapes.basis(kind, dim)) / ball) ** (1 / dim)
    # The window that is smoothest for its size is a ball's lowest mode. Its wavenumber is κ = j / R, with
    # j ≈ d/2 + 1.07 d^0.38 the first zero of Bessel's J of order d/2 − 1. Then W(δ) ≈ exp(−κ²‖δ‖² / 2d).
    wavenumbers = (dim / 2 + 1.07 * dim**0.38) / (reaches + 0.25)
    windows = np.exp(-(np.outer(wavenumbers, _shells(kind, dim)[0]) ** 2) / (2 * dim))
    return reaches, windows * (windows > _NEGLIGIBLE)


def _waves(dim: int) -> Array:
    """Turns for each step along the basis. The least eigenvalue usually lies at a wave of high symmetry."""
    turns = [*itertools.combinations_with_replacement((0, 1 / 2), dim), np.arange(1, dim + 1) / (dim + 1)]
    turns += itertools.combinations_with_replacement((-1 / 3, 0, 1 / 3), dim)
    turns += itertools.combinations_with_replacement((-1 / 4, 0, 1 / 4, 1 / 2), dim) if dim <= 4 else ()
    turns += [np.full(dim, step / (4 * dim + 4)) for step in range(1, 2 * dim + 2)]
    return np.array([*turns, *np.outer(np.arange(1, 12) / 24, np.eye(dim)[0])])
