"""Forecast which lattice, grid, sphere or rod refutes a kernel that depends only on distance.

Some kernels fail only on hundreds of points, within a few per cent of one spacing. Trying costs n² entries each time.
But with regular points and weights, vᵀKv is a short sum over distances, so one line of kernel values gives it for
every size and spacing. A wrong forecast only wastes a try.
"""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mercer.counterexamples import shapes
from mercer.counterexamples.local_frames import Site, axis_odds, middle, survey
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array

# Lattices
_COUNTS = np.geomspace(16, 2000, 18).astype(int)
_SPACINGS = np.geomspace(0.3, 4, 160)  # in the kernel's own lengths
_INTERPOLATION = 1e-4  # well above the relative error of a value read between two of the profile's
_NEGLIGIBLE = 1e-30  # of the largest term; smaller ones become 0, since products that underflow are very slow
_TRIES = (0, 1, 3, 6, 10)  # steps up the counts from the first that should do, since the window is only a model
_READINGS = 2048  # of the profile, closer together near 0
_REACH = 40  # lengths
_ONE_SHELL = 0.05  # lattice vectors whose lengths differ by less are equally long, but for their slight offset
_WIDTH = 1.6  # radii of a ball of lattice points that must fit in the domain; its thin rim may stick out

# Grids
MOST_DIMS = 11  # a further axis would double a cube of 2,048 corners
_SIDES = range(2, 7)
_MOST_POINTS = 2048
_TERMS = 100  # no two points of these grids are as many as √100 steps apart

# Spheres
_RADII = 32
_MEAN_DOUBT = 2e-6  # of k(x, x): about the error of a mean of values read between the profile's
_LEAST_DIMS = 3

# Rods. Distances are in the kernel's own lengths.
_UNIT = 0.025  # every step is a multiple of this, so that one table of values serves them all
_STEPS = sorted(set(map(round, np.geomspace(8, 56, 26).tolist())))  # a failing range may be only 8% wide
_GAPS = np.geomspace(0.11, 1.6, 16)
_LONGEST, _SHORTER = 30.0, 0.7 ** np.arange(5)  # the rod, and the shares of that to try
_DIED_AWAY = 8.0  # the kernel should have died away by here
_SECTIONS = np.geomspace(3, 160, 9)  # points, as nearly as whole shells allow
_WAVES = np.linspace(0.1, 1, 40) * np.pi  # radians for each step
_SUM_DOUBT = 3e-6  # about the relative error of a sum of values read between the profile's
_INSIDE_SUPPORT = 0.8  # of the support
_ABOVE_ROUNDING = 1e-5  # of the values; a Gaussian is that large there only if it is cut off above rounding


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
    def at(cls, subject: Subject, site: Site) -> "Profile":
        line, steps = site.first(1), np.linspace(0, 1, _READINGS)[:, None] ** 2
        length = min(0.999 * line.widest(steps), _REACH)
        points = line.place(steps, length)
        values = subject(points[:1], points)[0]
        sill = values[-1] if subject.kind == "variogram" else 0.0  # which weights that sum to zero do not see
        values = values - sill
        values[np.abs(values) <= _NEGLIGIBLE * np.abs(values).max()] = 0
        return cls(length * steps[: len(points), 0], values)

    @property
    def support(self) -> float:
        """The distance from which the values stay the same, or else the furthest that was read."""
        return float(self.distances[np.flatnonzero(self.values != self.values[-1]).max(initial=-1) + 1])

    def read(self, distances: Array) -> Array:
        return np.asarray(np.interp(distances, self.distances, self.values))

    def forecasts(self, kind: str, dim: int) -> list[Forecast]:
        """Lattices of this kind on which the kernel should fail.

        For weights that form a wave ω under a smooth window, vᵀKv / vᵀv ≈ Σ_δ k(hδ) W(δ) cos(ω·δ) over the lattice's
        vectors δ, with h the spacing and W the window's autocorrelation (Bochner's theorem).
        """
        radii, waves, doubt = _shells(kind, dim)
        reaches, windows = _windows(kind, dim)
        values = self.read(np.outer(radii, _SPACINGS))
        lowest = windows * doubt @ np.abs(values)  # for each count and spacing
        lowest[_WIDTH * np.outer(reaches, _SPACINGS) > self.distances[-1]] = np.inf  # too wide for the domain
        # No wave can take more from the term at the origin than all the other terms have, which spares most sums.
        floors = lowest + values[0] - windows[:, 1:] * np.abs(waves[1:]).max(axis=1) @ np.abs(values[1:])
        ends = np.where(floors < 0, np.arange(1, len(_SPACINGS) + 1), 0).max(axis=1).tolist()
        for row, window, end in zip(lowest, windows, ends, strict=True):
            row[:end] += np.minimum.reduce(waves.T * window @ values[:, :end])
        failing = np.flatnonzero(lowest.min(axis=1) < 0)
        chosen = [failing[step] for step in _TRIES if step < len(failing)]
        return [Forecast(int(_COUNTS[at]), dim, kind, float(_SPACINGS[lowest[at].argmin()])) for at in chosen]


@cache
def _shells(kind: str, dim: int) -> tuple[Array, Array, Array]:
    """The lengths of the lattice's vectors; Σ cos(ω·δ) for each length and wave; how far to doubt each length's term.

    The outermost are doubted in full, to stand for all that lie beyond.
    """
    points = shapes.lattice(kind, dim, {1: 256, 2: 256, 3: 1024}.get(dim, 2048))  # fewer reach as far in fewer axes
    lengths = np.sqrt((points * points).sum(axis=1).round(6))
    in_whole_shells = lengths < lengths.max() - _ONE_SHELL
    points = points[in_whole_shells]
    radii, shell, sizes = np.unique(lengths[in_whole_shells], return_inverse=True, return_counts=True)
    phases = points @ np.linalg.inv(shapes.basis(kind, dim)) @ (2 * np.pi * _waves(dim).T)
    waves = (shell == np.arange(len(radii))[:, None]) @ np.cos(phases.astype(np.float32)).astype(float)
    return radii, waves, np.where(radii >= 0.9 * radii[-1], sizes, _INTERPOLATION * sizes)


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
    return reaches, np.where(windows > _NEGLIGIBLE, windows, 0)


def _waves(dim: int) -> Array:
    """Turns for each step along the basis. The least eigenvalue usually lies at a wave of high symmetry."""
    turns = [*itertools.combinations_with_replacement((0, 1 / 2), dim), np.arange(1, dim + 1) / (dim + 1)]
    turns += itertools.combinations_with_replacement((-1 / 3, 0, 1 / 3), dim)
    if dim <= 4:  # in more there are too many
        turns += itertools.combinations_with_replacement((-1 / 4, 0, 1 / 4, 1 / 2), dim)
    turns += [np.full(dim, step / (4 * dim + 4)) for step in range(1, 2 * dim + 2)]
    return np.array([*turns, *np.outer(np.arange(1, 12) / 24, np.eye(dim)[0])])


@dataclass(frozen=True, order=True)
class Grid:
    count: int
    sides: tuple[int, ...]
    spacing: float

    def shape(self) -> Array:
        corner_first = np.indices(self.sides, dtype=float).reshape(len(self.sides), -1).T
        return np.asarray(corner_first - corner_first.mean(axis=0))


def failing_grids(diagonal: Profile, room: Array) -> list[Grid]:
    """Smallest first. `room` is how far the domain reaches along each axis, in the kernel's own lengths.

    A grid with two or three points to a side fits in a narrow box, where a round piece of a lattice does not. With
    weights that are a product over the axes, vᵀKv / vᵀv = Σₛ cₛ k(h√s) exactly, for spacing h. Here cₛ is the
    coefficient of tˢ in Πₐ Σₗ ρₐ(l) t^(l²), and ρₐ(l) is the autocorrelation of the weights along axis a at lag l.
    """
    shapes, coefficients = _grids(len(room))
    values = diagonal.read(np.outer(_SPACINGS, np.sqrt(np.arange(_TERMS))))
    forms = values @ coefficients.T + _INTERPOLATION * np.abs(values) @ np.abs(coefficients).T
    found = []
    for at in np.flatnonzero(forms.min(axis=0) < 0):
        sides = shapes[at]
        fitting = np.where((room[: len(sides)] / (np.array(sides) - 1)).min() >= _SPACINGS, forms[:, at], np.inf)
        if fitting.min() < 0:
            found.append(Grid(math.prod(sides), sides, float(_SPACINGS[fitting.argmin()])))
    return sorted(found)


@cache
def _grids(most_dims: int) -> tuple[list[tuple[int, ...]], Array]:
    """Grids whose sides differ by at most one, with the coefficients cₛ of each."""
    shapes, rows = [], []
    for side in _SIDES:
        for dim in range(2, most_dims + 1):
            for sides in ((side + 1,) * longer + (side,) * (dim - longer) for longer in range(dim)):
                if math.prod(sides) <= _MOST_POINTS:
                    shapes.append(sides)
                    rows.append(_product(sides))
    return shapes, np.array(rows)


@cache
def _product(sides: tuple[int, ...]) -> Array:
    """The weights alternate in sign, under half a sine wave."""
    side, factor = sides[0], np.zeros(_TERMS)
    weights = np.sin(np.pi * np.arange(1, side + 1) / (side + 1)) * (-1) ** np.arange(side)
    np.add.at(factor, np.arange(1 - side, side) ** 2, np.correlate(weights, weights, "full") / (weights @ weights))
    if len(sides) == 1:
        return factor
    return np.convolve(factor, _product(sides[1:]))[:_TERMS]


@dataclass(frozen=True)
class Spheres:
    dim: int
    radii: list[float]  # of each basis

    def shape(self, rng: np.random.Generator) -> Array:
        lengths = np.repeat(self.radii, 2 * self.dim)
        return np.vstack([np.zeros(self.dim), shapes.directions(rng, self.dim, len(lengths)) * lengths[:, None]])


def failing_spheres(profile: Profile, most_dims: int, count: int) -> Spheres | None:
    """Of at most `count` points besides the centre. More bases than the fewest leave room for fewer dimensions.

    Each sphere holds some orthonormal bases with their opposites. With one weight for the centre and one for each of
    two spheres, vᵀKv has three unknowns, and its entries are the profile's means.
    """
    fewest = max(count // (2 * most_dims), 1)
    options = [(min(count // (2 * bases), most_dims), bases) for bases in (fewest, fewest + 1)]
    failing = [found for dim, bases in options if dim >= _LEAST_DIMS and (found := _lowest(profile, dim, bases))]
    return min(failing, key=lambda found: found[0])[1] if failing else None


def _lowest(profile: Profile, dim: int, bases: int) -> tuple[float, Spheres] | None:
    reach, own = profile.distances[-1], profile.values[0]
    radii = np.append(0, np.geomspace(min(0.5, reach / 8), min(reach / 2, 8), _RADII))
    # Between different bases, the cosine c has about the density (1 − c²)^((d − 3)/2) of random directions.
    cosines = np.linspace(-1, 1, 13) * min(0.97, 4.5 / dim**0.5)  # out to 4.5 standard deviations
    density = (1 - cosines**2) ** ((dim - 3) / 2)
    squares = (radii**2)[:, None, None] + (radii**2)[:, None] - 2 * np.outer(radii, radii)[..., None] * cosines
    means = profile.read(np.sqrt(np.abs(squares))) @ density / density.sum()
    # Within a basis a point meets itself, its opposite, and the rest at right angles.
    within = (own + profile.read(2 * radii) + (2 * dim - 2) * profile.read(2**0.5 * radii)) / (2 * dim)
    if bases == 1:
        shares, choices = np.array([1, 1]), np.arange(_RADII)[:, None]
    else:
        shares, choices = np.array([1, bases // 2, bases - bases // 2]), np.column_stack(np.triu_indices(_RADII))
    rows = np.insert(choices + 1, 0, 0, axis=1)  # each holds the places in `radii` of the centre and the spheres
    excess = (within - means.diagonal())[rows] / shares + _MEAN_DOUBT * abs(own)
    forms = means[rows[:, :, None], rows[:, None, :]] + np.eye(len(shares)) * excess[:, :, None]
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(forms)  # several times quicker than the eigenvalues
        return None
    lowest = np.linalg.eigvalsh(forms)[:, 0]
    return lowest.min(), Spheres(dim, np.repeat(radii[rows[lowest.argmin()]], shares)[1:].tolist())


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
    """For each step, the smallest rod that should fail. Its section is a piece of this lattice in `dim` − 1.

    A kernel with compact support may be negative only in a narrow band of high frequencies. To single that band out,
    a set must be long and finely spaced, but only along the wave. A rod takes a tenth of the points that a ball does.

    With weights w across it and a wave ω along it, vᵀKv ∝ Σₗ W(l) cos(ωl) Σᵢⱼ wᵢwⱼ k(√(g²‖sᵢ − sⱼ‖² + h²l²)) exactly.
    Here s is the section, g the gap across it, l the lag in slices, h their step, and W the window's autocorrelation.
    """
    sections, apart, overlaps = _sections(kind, dim - 1)
    sizes = np.array([len(section) for section in sections])
    offsets, tables = _along(min(profile.support, _DIED_AWAY), min(profile.distances[-1], _LONGEST))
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
        windows[:, -1] *= len(lags) / _SUM_DOUBT  # the last term stands for all that lie beyond
        tables.append((step, slices, places, factors, _SUM_DOUBT * windows))
    return np.array(used) * _UNIT, tables


@cache
def _sections(kind: str, dim: int) -> tuple[list[Array], Array, Array]:
    """Whole shells around a point or a hole; the squared distances in them; and Σ wᵢwⱼ at each, for each section."""
    sections = []
    for hollow, counts in ((False, _SECTIONS), (True, _SECTIONS[:3])):
        points = shapes.lattice(kind, dim, 256 if dim > 1 else 40, hollow=hollow)
        ends = np.flatnonzero(np.diff(np.linalg.norm(points, axis=1)) > _ONE_SHELL) + 1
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


def has_compact_support(subject: Subject) -> bool:
    """Does the kernel stop changing beyond some distance?"""
    with suppress(KernelFault):
        site = survey(subject, np.random.default_rng(0), middle(subject.domain), 1, axis_odds(subject))
        profile = Profile.at(subject, site)
        inside = abs(profile.read(np.array(_INSIDE_SUPPORT * profile.support)) - profile.values[-1])
        return bool(profile.support < profile.distances[-1] and inside > _ABOVE_ROUNDING * np.ptp(profile.values))
    return False
