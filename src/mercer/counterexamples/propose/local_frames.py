"""Where to put a shape: a centre and a few directions, each scaled to the kernel's own length along it.

Measuring these lengths is what makes the search indifferent to scale, offset and anisotropy.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.probe import KernelFault, Probe
from mercer.domains import Array, Box, Domain, Sphere

_LADDER = 4.0 ** np.arange(-21, 1)  # fractions of the domain's width
_RUNGS = np.arange(9) / 8
_ON_THE_EDGE = 1e-9  # of the width: how far rounding may leave a point outside
_OFF_MIDDLE = 0.47  # of the width; many kernels are special at the middle itself
_MOST_SKEWED = 400  # the ratio of squared lengths beyond which a direction is stretched no further
_SURVEY_WORK = 3e-4
_MOST_SQUARED = 10  # directions; making them orthogonal measures every pair
_MOST_COMPARED = 1000  # axes; comparing them takes dim² numbers


@dataclass(frozen=True, eq=False)
class Site:
    domain: Domain
    centre: Array
    frame: Array  # one row for each direction

    @property
    def dim(self) -> int:
        return len(self.frame)

    def first(self, dim: int) -> "Site":
        """The slice along the first few directions."""
        return self if dim == self.dim else Site(self.domain, self.centre, self.frame[:dim])

    def diagonal(self) -> "Site":
        """The line along the sum of the directions, which reaches furthest in a box."""
        return Site(self.domain, self.centre, self.frame.sum(axis=0, keepdims=True) / self.dim**0.5)

    def widest(self, shape: Array) -> float:
        """The spacing at which the shape spans the domain."""
        offsets = np.dot(self.frame.T, shape.T)  # a row for each axis, since NumPy is slow along short rows
        extents = np.maximum.reduce(offsets, axis=1) - np.minimum.reduce(offsets, axis=1)
        sides = zip(self.domain.widths.tolist(), extents.tolist(), strict=True)
        return min([width / extent for width, extent in sides if extent > 0], default=1.0)

    def place(self, shape: Array, spacing: float) -> Array:
        """The shape, moved into the domain whole if it fits there, and else without the points that stick out."""
        points = self.centre + np.dot(spacing * shape, self.frame)
        if not isinstance(box := self.domain, Box):
            return box.project(points)
        if (nearest := box.project(points)).tobytes() == points.tobytes():
            return nearest
        nearest = box.project(points := box.shifted_inside(points))
        if nearest.tobytes() == points.tobytes():
            return nearest
        inside = ~np.dot(np.abs(nearest - points) > _ON_THE_EDGE * box.widths, np.ones(box.dim, dtype=bool))
        return nearest.compress(inside, axis=0) if np.count_nonzero(inside) > 2 else nearest


def free_dim(domain: Domain) -> int:
    """In how many directions a point can move."""
    return domain.dim - 1 if isinstance(domain, Sphere) else int(np.count_nonzero(domain.widths))


def middle(domain: Domain) -> Array:
    return domain.middle if isinstance(domain, Box) else domain.project(np.zeros(domain.dim))


def some_centre(domain: Domain, rng: np.random.Generator) -> Array:
    """The middle, the point nearest the origin, a point on the boundary, or any point."""
    point, choice = domain.sample(rng, 1)[0], rng.random()
    if choice < 0.15:  # half of all centres are special: 15%, 20% and 15%
        return middle(domain)
    if choice < 0.35:
        return domain.project(np.zeros(domain.dim))
    if choice < 0.5:
        return domain.project(point + domain.widths * rng.integers(-1, 2, domain.dim))
    return np.asarray(point)


def axis_odds(probe: Probe) -> Array:
    """How much each axis deserves to be in a slice. Axes that the kernel treats alike share their odds.

    So one odd axis among hundreds is tried about as often as all the rest.
    """
    box, free = probe.domain, np.flatnonzero(probe.domain.widths)
    odds = (box.widths > 0) * 1.0
    if isinstance(box, Box) and 4 < len(free) <= _MOST_COMPARED:
        with suppress(KernelFault):
            centre, moves = box.low + _OFF_MIDDLE * box.widths, np.diag(box.widths)[free]
            values = np.vstack([probe(centre[None], centre + share * moves) for share in (0.5, 0.1, 1e-2, 1e-4)])
            signatures = np.round(values / (np.abs(values).max(axis=1, keepdims=True) + 1e-300), 6).T
            _, group, sizes = np.unique(signatures, axis=0, return_inverse=True, return_counts=True)
            odds[free] = 1 / sizes[group.ravel()]
    return np.asarray(odds / odds.sum())


def survey(probe: Probe, rng: np.random.Generator, centre: Array, dim: int, odds: Array | None) -> Site:
    """A site with `dim` directions: along axes drawn with these `odds` or, with none, rotated at random."""
    domain, rotated = probe.domain, odds is None
    probe.budget.spend(_SURVEY_WORK)
    if isinstance(domain, Sphere):
        frame = np.linalg.qr(np.column_stack([centre, rng.standard_normal((domain.dim, dim))]))[0].T[1:]
    elif odds is None:
        frame = np.linalg.qr(rng.standard_normal((domain.dim, dim)))[0].T * domain.widths / domain.widths.max()
    else:
        frame = np.zeros((dim, domain.dim))
        # The first to ring among exponential clocks with these rates: a draw without replacement.
        frame[np.arange(dim), (rng.standard_exponential(domain.dim) / odds).argsort()[:dim]] = 1
    with suppress(KernelFault):  # the candidates themselves will show the fault
        frame = frame * _lengths(probe, centre, frame)[:, None]
        for _ in range(2 if rotated and 1 < dim <= _MOST_SQUARED else 0):
            frame, skew = _squared_up(probe, centre, frame)
            if skew < 3:
                break
        return Site(domain, centre, frame)
    return Site(domain, centre, frame * _reach(domain, frame)[:, None] / 8)


def _reach(domain: Domain, directions: Array) -> Array:
    """The multiple of each direction that crosses the domain."""
    return np.asarray(1 / (np.abs(directions) / np.where(domain.widths > 0, domain.widths, np.inf)).max(axis=1))


def _lengths(probe: Probe, centre: Array, directions: Array) -> Array:
    """The multiple of each direction at which k(centre, ·) has gone through half of its change."""
    domain, each = probe.domain, np.arange(len(directions))[:, None]
    reach = _reach(domain, directions)[:, None]
    is_inward = ((middle(domain) - centre) * directions).sum(axis=1, keepdims=True) >= 0
    inwards = np.where(is_inward, directions, -directions)[:, None, :]

    def along(steps: Array) -> Array:
        points = domain.project(centre + steps[:, :, None] * inwards)
        return probe(centre[None], points.reshape(-1, domain.dim)).reshape(steps.shape)

    steps = reach * _LADDER
    values = along(steps)
    start = values[:, :1]  # not k(centre, centre), which may hold white noise
    change = np.abs(values - start)
    half = change.max() / 2
    changes = (change > half).any(axis=1, keepdims=True)
    for refinements_left in (2, 1, 0):
        around = each * steps.shape[1] + np.maximum((change > half).argmax(axis=1, keepdims=True), 1)
        before, after = steps.take(around - 1), steps.take(around)
        if refinements_left:
            steps = before + (after - before) * _RUNGS
            change = np.abs(along(steps) - start)
    short, past = change.take(around - 1), change.take(around)
    crossing = np.minimum(np.fmax((half - short) / (past - short), 0), 1)
    return np.where(changes, before + crossing * (after - before), reach / 2)[:, 0]


def _squared_up(probe: Probe, centre: Array, frame: Array) -> tuple[Array, float]:
    """Make the directions orthonormal in the kernel's own metric. Also returns how skewed they were.

    A length ℓ(u) gives the squared norm q(u) = ℓ(u)⁻², and so the metric Mᵢⱼ = (q(uᵢ + uⱼ) − q(uᵢ − uⱼ)) / 4.
    """
    first, second = np.tri(len(frame), k=-1, dtype=bool).T.nonzero()
    directions = np.vstack([frame, frame[first] + frame[second], frame[first] - frame[second]])
    squares = _lengths(probe, centre, directions) ** -2.0
    metric, (sums, differences) = np.diag(squares[: len(frame)]), squares[len(frame) :].reshape(2, -1)
    metric[first, second] = metric[second, first] = (sums - differences) / 4
    values, vectors = np.linalg.eigh(metric)
    values = np.maximum(values, values[-1] / _MOST_SKEWED)
    return (vectors / np.sqrt(values)) @ vectors.T @ frame, float(values[-1] / values[0])
