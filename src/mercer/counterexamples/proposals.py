"""Families of point sets that need no forecast. Each starts cheaply, and yields after every set that it tries."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mercer.counterexamples import shapes
from mercer.counterexamples.descent import descend, median
from mercer.counterexamples.local_frames import Laid, Site, axis_odds, free_dim, middle, some_centre, survey
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.cost import call_work
from mercer.subject.domains import Array, Domain, Rows, Sphere
from mercer.subject.domains.outputs import WithOutputs
from mercer.subject.witness import Witness, algebra_work, attempt

_MOST_SLICE_DIMS = 10
_GOLDEN = 0.6180339887498949  # its multiples fill an interval evenly, however many are taken
_SLICE_DIMS = (2, 3, 4, 6, 10)  # for small sets
_CLUSTER_DIMS = (2, 3, 4, 4, 6, 10)  # four most often: many kernels are made for three
_LATTICE_DIMS = (3, 5, 2, 7, 4, 6, 8, 10)
_ALWAYS_AFFORDED, LARGE = 32, 500  # points
_AT_A_LANDMARK = 0.25  # the share of sites
_MIRRORED, _MIRRORED_ON_SPHERES = 0.06, 0.3  # shares of small sets
_IN_THE_WHOLE_SLICE, _AT_OWN_LENGTH, _AS_WIDE = 0.6, 0.7, 0.15  # shares of shapes
_FINEST = 1e-7  # of the domain; what happens below this scale alone is a test for equal points, as in white noise
_LINE_SPACINGS = 0.15, 0.35  # in the kernel's lengths: fine enough to be nearly singular, and long enough to bend
_SCOUTING, _HOMING = 16, 44  # sets drawn from the whole domain, and then ever nearer to the least k(x, x)
_MOST_POOLED = 20_000  # rows among which to look for a row's neighbours
_ROWS_AT_ONCE = 32
_DISTANCE_WORK = 5e-9  # nominal seconds for each coordinate of such a row
_WHOLE_LATTICE_DIMS = 6  # a domain of no more is mostly filled with lattices of its own dimension
_LEAST_LATTICE, _MOST_ON_SHELLS = 64, 96  # points
# Further points are _LATTICE_GROWTH · work^_LATTICE_POWER. A set's cost is a little over its size squared, so each
# then costs a fixed share of all before it, and any size gets several tries before the next.
_LATTICE_GROWTH, _LATTICE_POWER = 1100, 0.45
_WIDEST_SPACING = 2.6  # in the kernel's lengths, where compact support ends

Proposal = Witness | KernelFault | None
Proposals = Iterator[Proposal | float]  # a number is work that the family is about to ask for


@dataclass
class Proposer:
    """`surveyor` measures the kernel on plain points. It is `subject` itself unless there are several outputs."""

    subject: Subject
    surveyor: Subject
    rng: np.random.Generator
    max_points: int
    landmarks: list[Array] = field(default_factory=list)  # where k(x, x) is least, shared by the families

    @property
    def domain(self) -> Domain:
        return self.surveyor.domain

    @property
    def outputs(self) -> int:
        return self.subject.domain.outputs if isinstance(self.subject.domain, WithOutputs) else 1

    def attempt(self, points: Array) -> Proposal:
        """These points, with every output at each. None if the set is too large for the time that is left."""
        points = points[: self.max_points, : self.domain.dim]
        if isinstance(self.subject.domain, WithOutputs):
            points = self.subject.domain.each_output(points)
        if len(points) > _ALWAYS_AFFORDED and not self.subject.affords(len(points), calls=2):
            self.subject.budget.spend(algebra_work(len(points)) / 10)  # so that the family does not keep its turn
            return None
        return attempt(self.subject, points)

    def announced(self, points: Array) -> Proposals:
        """For a set that may be large: another family may have a much smaller one ready."""
        if len(points) > LARGE:
            yield algebra_work(len(points)) / 2
        yield self.attempt(points)

    def site(self, dim: int, *, rotated: bool, central: float = 0.0) -> Site:
        domain, rng = self.domain, self.rng
        centre = middle(domain) if rng.random() < central else some_centre(domain, rng)
        if self.landmarks and central < 1 and rng.random() < _AT_A_LANDMARK:
            centre = self.landmarks[rng.integers(len(self.landmarks))]
        return survey(self.surveyor, rng, centre, min(dim, free_dim(domain)), None if rotated else self._odds)

    def small_site(self, turn: int) -> Site:
        """For a small set. Every third is rotated."""
        return self.site(_SLICE_DIMS[self.rng.integers(len(_SLICE_DIMS))], rotated=turn % 3 == 2)

    @cached_property
    def _odds(self) -> Array:
        return axis_odds(self.surveyor)

    def small_set(self, site: Site, count: int) -> Array:
        """A random shape; now and then with its mirror image, since opposite points are special to many kernels."""
        share = _MIRRORED_ON_SPHERES if isinstance(site.domain, Sphere) else _MIRRORED
        if count < 4 or self.rng.random() > share:
            return self._shape(site, count)
        half = self._shape(site, count // 2)
        return np.vstack([half, site.domain.project(-half)])

    def _shape(self, site: Site, count: int) -> Array:
        """Mostly at the kernel's own length, but also as wide as the domain or at any scale."""
        rng = self.rng
        design = (shapes.grid, shapes.grid, shapes.star, shapes.shells, shapes.cloud, shapes.nested)
        dim = site.dim if rng.random() < _IN_THE_WHOLE_SLICE else int(rng.integers(1, site.dim + 1))
        site = site.first(dim)
        shape = design[rng.integers(len(design))](rng, dim, count)
        laid, choice, fineness = Laid(site, shape), rng.random(), rng.random()
        widest = laid.widest
        if choice < _AT_OWN_LENGTH:  # from 3 lengths down to 1/20, evenly in the logarithm
            return laid.at(min(3 * 60**-fineness, widest * (1 - fineness / 2)))
        if choice < _AT_OWN_LENGTH + _AS_WIDE:
            if isinstance(site.domain, Sphere):  # around the origin, so that it falls on great circles
                return site.domain.project(shape[1:, :1] * site.centre + shape[1:, -1:] * site.frame[0] * widest)
            return laid.at(widest * (1 - fineness**2))
        return laid.at(widest * min(_FINEST, 0.01 / widest) ** fineness)  # down to 1/100 length at least


def scattered(proposer: Proposer) -> Proposals:
    """Random points from the whole domain: from 8 to a limit that grows to 320, evenly in the logarithm."""
    for turn in itertools.count():
        count = 12 if turn == 0 else int(8 * min(2 + turn, 40) ** proposer.rng.random())
        yield proposer.attempt(proposer.domain.sample(proposer.rng, count))


def clusters(proposer: Proposer) -> Proposals:
    """Small shapes, in slices of a few dimensions, at many scales and centres."""
    rng = proposer.rng
    for turn in itertools.count():
        if turn == 0:  # the plainest first, so that a gross failure shows on a set that is easy to read
            site = proposer.site(4, rotated=False, central=1.0)
            yield proposer.attempt(site.first(1).place(shapes.lattice("cubic", 1, 9), 0.4))
        else:
            site = proposer.site(_CLUSTER_DIMS[rng.integers(len(_CLUSTER_DIMS))], rotated=turn % 3 == 2)
        limit = 33 if turn < 4 or turn % 2 else 100  # at first only cheap sets, and then at every other site
        for _ in range(10):  # to repay the survey of the site
            yield proposer.attempt(proposer.small_set(site, int(rng.integers(12, limit))))


def lines(proposer: Proposer) -> Proposals:
    """Densely filled lines. A smooth kernel is nearly singular on them, so that the faintest flaw shows."""
    rng = proposer.rng
    for turn in itertools.count():
        # The first lines are short and mostly pass through the middle. Every fourth is oblique.
        site = proposer.site(1, rotated=turn % 4 == 3, central=0.6 if turn < 8 else 0.0)
        count = 28 if turn < 16 else int(rng.integers(16, 100))
        line = Laid(site, shapes.lattice("cubic", 1, count))
        yield proposer.attempt(line.at(min(rng.uniform(*_LINE_SPACINGS), line.widest)))


def low_diagonal(proposer: Proposer) -> Proposals:
    """Home in on the least k(x, x). It may be negative; if it only dips, something happens there worth a look."""
    while True:
        yield from _homing_in(proposer)


def _homing_in(proposer: Proposer) -> Proposals:
    domain, rng = proposer.domain, proposer.rng
    best, least, usual = middle(domain), np.inf, None
    radius = 0.25  # of the domain's width; it is halved after each miss, down to a thousandth
    for turn in range(_SCOUTING + _HOMING):
        if turn == 0:
            points = np.array([some_centre(domain, rng) for _ in range(8)])
        elif turn < _SCOUTING:
            points = domain.sample(rng, 24)
        else:
            points = domain.project(best + radius * domain.widths * rng.standard_normal((16, domain.dim)))
        witness = proposer.attempt(points)
        yield witness
        if not isinstance(witness, Witness):
            break
        diagonal = witness.gram.diagonal()
        if usual is None:
            usual = median(diagonal)
        if diagonal.min() < least:
            best, least = witness.points[diagonal.argmin(), : domain.dim], diagonal.min()
        elif turn >= _SCOUTING:
            radius /= 2
        if turn >= _SCOUTING - 1 and (least == usual or radius < 1e-3):
            break
    if usual is not None and least < usual:
        proposer.landmarks.append(best)
        yield proposer.attempt(best[None])


def descents(proposer: Proposer) -> Proposals:
    """Small sets, moved downhill."""
    rng = proposer.rng
    for turn in itertools.count():
        site = proposer.small_site(turn)
        start = proposer.attempt(proposer.small_set(site, int(rng.integers(4, 25))))
        yield descend(proposer.subject, start, 25, goal=1e-4) if isinstance(start, Witness) else start


def lattices(proposer: Proposer) -> Proposals:
    """Ever larger lattices and nests of spheres, for kernels whose spectrum is only slightly negative."""
    most = min(free_dim(proposer.domain), _MOST_SLICE_DIMS)
    phase, spent = proposer.rng.random(), 0.0
    for turn in itertools.count():
        site = proposer.site(_lattice_dim(turn, most), rotated=turn % 2 == 1, central=0.7 if turn else 1.0)
        for kind, try_number in itertools.product(shapes.lattices_in(site.dim), range(4)):
            count = min(int(_LEAST_LATTICE + _LATTICE_GROWTH * spent**_LATTICE_POWER), proposer.max_points)
            if try_number == 0:
                shape = shapes.shells(proposer.rng, site.dim, min(count, _MOST_ON_SHELLS))
            else:
                shape = shapes.lattice(kind, site.dim, count, hollow=turn % 3 == 1)
            phase = (phase + _GOLDEN) % 1
            laid = Laid(site, shape)
            points = laid.at(min(_WIDEST_SPACING, laid.widest) * 4.0**-phase)  # down to a quarter of that
            spent += call_work(len(points) ** 2, site.dim) / 2
            yield proposer.attempt(points)


def _lattice_dim(turn: int, most: int) -> int:
    """Three turns in four take as many dimensions as there are, if those are few: validity is lost as they grow."""
    if most > _WHOLE_LATTICE_DIMS:
        return _LATTICE_DIMS[turn % len(_LATTICE_DIMS)]
    if turn % 4 == 3:
        return _LATTICE_DIMS[turn // 4 % len(_LATTICE_DIMS)]
    return most


def subsets(proposer: Proposer) -> Proposals:
    """Random rows of the data, and rows with their nearest neighbours, in ever larger sets."""
    domain, rng = proposer.domain, proposer.rng
    assert isinstance(domain, Rows)
    most = min(len(domain.data), proposer.max_points)
    for turn in itertools.count():
        # The largest size grows by 6% a turn, and two turns in three take a quarter or a sixteenth of it.
        count = min(int(12 * 1.06 ** min(turn, 200) * 4 ** -(turn % 3)) + 8, most)
        if count == len(domain.data):
            yield proposer.attempt(domain.data)  # which settles every subset too
            return
        pooled = count
        if turn % 2:  # the nearest rows among up to 300 times as many
            pooled = min(int(count * 300 ** rng.random()), _MOST_POOLED)
        pool = domain.sample(rng, pooled)
        proposer.subject.budget.spend(pool.size * _DISTANCE_WORK)
        offsets = pool - pool[0]
        if turn % 4 == 1:  # with every column counting alike
            offsets /= np.where(domain.widths > 0, domain.widths, 1)
        yield proposer.attempt(pool[np.argsort(np.linalg.norm(offsets, axis=1))[:count]])


def every_row(proposer: Proposer) -> Proposals:
    """One pass over the data, so that no single faulty row is missed."""
    domain = proposer.domain
    assert isinstance(domain, Rows)
    count = min(_ROWS_AT_ONCE, proposer.max_points)
    for at in range(0, len(domain.data), count):
        yield proposer.attempt(domain.data[at : at + count])
