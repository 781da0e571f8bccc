"""Where to put a shape: a centre and a few directions, each scaled to the kernel's own length along it.

Measuring these lengths is what makes the search indifferent to scale, offset and anisotropy.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array, Box, Domain, Sphere
from mercer.subject.thresholds import TINY

_LADDER = 4.0 ** np.arange(-21, 1)  # fractions of the domain's width
_FINE_LADDERS = np.outer(_LADDER, np.linspace(1 / 4, 1, 65))  # from the rung before each, up to it
_LONGEST_KEY = 1000  # bytes; with more numbers than that, a site seldom comes again
_ON_THE_EDGE = 1e-9  # of the width: how far rounding may leave a point outside
_OFF_MIDDLE = 0.47  # of the width; many kernels are special at the middle itself
_MOST_SKEWED = 400  # the ratio of squared lengths beyond which a direction is stretched no further
_SQUARE_ENOUGH = 3  # such a ratio, below which the directions need no second pass
_SURVEY_WORK = 3.4e-4  # nominal seconds, besides the calls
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
        return Laid(self, shape).widest

    def place(self, shape: Array, spacing: float) -> Array:
        return Laid(self, shape).at(spacing)


class Laid:
    """A shape along a site's directions. `widest` is the spacing at which it spans the domain."""

    def __init__(self, site: Site, shape: Array) -> None:
        self._site = site
        self._offsets = site.frame.T.dot(shape.T)  # a row for each axis, since NumPy is slow along short rows
        self._least = np.minimum.reduce(self._offsets, 1).tolist()
        self._most = np.maximum.reduce(self._offsets, 1).tolist()
        sides = zip(site.domain.widths.tolist(), self._least, self._most, strict=True)
        self.widest: float = min([width / (most - least) for width, least, most in sides if most > least], default=1.0)

    def at(self, spacing: float) -> Array:
        """The shape, moved into the domain whole if it fits there, and else without the points that stick out."""
        centre, box = self._site.centre, self._site.domain
        if not isinstance(box, Box):
            return box.project(centre + spacing * self._offsets.T)
        axes = zip(centre.tolist(), box.low.tolist(), box.high.tolist(), self._least, self._most, strict=True)
        moved = [
            x + max(low - x - spacing * least, 0) - max(x + spacing * most - high, 0)
            for x, low, high, least, most in axes
        ]
        points = (spacing * self._offsets).T + moved
        nearest = box.project(points)
        if spacing <= self.widest:
            return nearest
        # A product of flags is their `any`, and quicker along short rows.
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


def axis_odds(subject: Subject) -> Array:
    """How much each axis deserves to be in a slice. Axes that the kernel treats alike share their odds.

    So one odd axis among hundreds is tried about as often as all the rest.
    """
    box, free = subject.domain, np.flatnonzero(subject.domain.widths)
    odds = np.where(box.widths > 0, 1.0, 0.0)
    if isinstance(box, Box) and 4 < len(free) <= _MOST_COMPARED:
        with suppress(KernelFault):
            centre, moves = box.low + _OFF_MIDDLE * box.widths, np.diag(box.widths)[free]
            values = np.vstack([subject(centre[None], centre + share * moves) for share in (0.5, 0.1, 1e-2, 1e-4)])
            signatures = np.round(values / (np.abs(values).max(axis=1, keepdims=True) + TINY), 6).T
            _, group, sizes = np.unique(signatures, axis=0, return_inverse=True, return_counts=True)
            odds[free] = 1 / sizes[group.ravel()]
    return np.asarray(odds / odds.sum())


def survey(subject: Subject, rng: np.random.Generator, centre: Array, dim: int, odds: Array | None) -> Site:
    """A site with `dim` directions: along axes drawn with these `odds` or, with none, rotated at random."""
    domain, rotated = subject.domain, odds is None
    subject.budget.spend(_SURVEY_WORK)
    if isinstance(domain, Sphere):
        frame = np.linalg.qr(np.column_stack([centre, rng.standard_normal((domain.dim, dim))]))[0].T[1:]
    elif odds is None:
        frame = np.linalg.qr(rng.standard_normal((domain.dim, dim)))[0].T * domain.widths / domain.widths.max()
    else:
        frame = np.zeros((dim, domain.dim))
        # The first to ring among exponential clocks with these rates: a draw without replacement.
        frame[np.arange(dim), (rng.standard_exponential(domain.dim) / odds).argsort()[:dim]] = 1
    with suppress(KernelFault):  # the sets themselves will show the fault
        frame = frame * _lengths(subject, centre, frame)[:, None]
        if rotated and 1 < dim <= _MOST_SQUARED:
            frame, skew = _squared_up(subject, centre, frame)
            if skew >= _SQUARE_ENOUGH:
                frame, _ = _squared_up(subject, centre, frame)
        return Site(domain, centre, frame)
    return Site(domain, centre, frame * _reach(domain, frame)[:, None] / 8)  # a guess, so that a small shape fits


def _reach(domain: Domain, directions: Array) -> Array:
    """The multiple of each direction that crosses the domain."""
    return np.asarray(1 / (np.abs(directions) / np.where(domain.widths > 0, domain.widths, np.inf)).max(axis=1))


def _lengths(subject: Subject, centre: Array, directions: Array) -> Array:
    """The multiple of each direction at which k(centre, ·) has gone through half of its change.

    A site that comes again is not measured again, but costs the same work, so that the families keep their shares.
    """
    key = centre.tobytes() + directions.tobytes()
    if key in subject.lengths:
        lengths, work = subject.lengths[key]
        subject.budget.spend(work)
        return lengths
    before = subject.budget.work
    lengths = _measured_lengths(subject, centre, directions)
    if len(key) <= _LONGEST_KEY:
        subject.lengths[key] = lengths, subject.budget.work - before
    return lengths


def _measured_lengths(subject: Subject, centre: Array, directions: Array) -> Array:
    domain, reach = subject.domain, _reach(subject.domain, directions)[:, None]
    inwards = np.where(directions.dot(middle(domain) - centre)[:, None] >= 0, directions, -directions).T[:, :, None]

    def along(steps: Array) -> Array:
        points = domain.project((steps * inwards).reshape(domain.dim, -1).T + centre)
        return subject(centre[None], points).reshape(steps.shape)

    values = along(reach * _LADDER)
    start = values[:, :1]  # not k(centre, centre), which may hold white noise
    change = np.abs(values - start)
    half = change.max() / 2
    is_past = change > half
    rungs = [max(rung, 1) for rung in is_past.argmax(axis=1).tolist()]
    steps = reach * _FINE_LADDERS.take(rungs, axis=0)
    change = np.abs(along(steps) - start)
    lengths = reach[:, 0] / 2
    for at, rung in enumerate((change > half).argmax(axis=1).tolist()):
        if is_past[at, rungs[at]]:
            around = at, slice(max(rung, 1) - 1, max(rung, 1) + 1)
            before, after = steps[around].tolist()
            short, past = change[around].tolist()
            share = (half - short) / (past - short) if past > short else 0.0
            lengths[at] = before + (after - before) * min(max(share, 0), 1)
    return lengths


def _squared_up(subject: Subject, centre: Array, frame: Array) -> tuple[Array, float]:
    """Make the directions orthonormal in the kernel's own metric. Also returns how skewed they were.

    A length ℓ(u) gives the squared norm q(u) = ℓ(u)⁻², and so the metric Mᵢⱼ = (q(uᵢ + uⱼ) − q(uᵢ − uⱼ)) / 4.
    """
    first, second = np.tri(len(frame), k=-1, dtype=bool).T.nonzero()
    directions = np.vstack([frame, frame[first] + frame[second], frame[first] - frame[second]])
    squares = _lengths(subject, centre, directions) ** -2.0
    metric, (sums, differences) = np.diag(squares[: len(frame)]), squares[len(frame) :].reshape(2, -1)
    metric[first, second] = metric[second, first] = (sums - differences) / 4
    values, vectors = np.linalg.eigh(metric)
    values = np.maximum(values, values[-1] / _MOST_SKEWED)
    return (vectors / np.sqrt(values)) @ vectors.T @ frame, float(values[-1] / values[0])
