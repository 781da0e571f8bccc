"""Families of candidates. Each is an endless generator that starts cheaply, and yields after every set it tries."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from mercer.counterexamples import designs
from mercer.counterexamples.candidates import Candidate, algebra_work, examine
from mercer.counterexamples.domains import Array, Rows, Sphere
from mercer.counterexamples.probe import KernelFault, Probe, call_work
from mercer.counterexamples.refine import descend
from mercer.counterexamples.sites import Site, free_dim, middle, some_centre, survey

_MOST_SLICE_DIMS = 10
_GOLDEN = 0.6180339887498949  # its multiples fill an interval evenly, however many are taken

Proposal = Candidate | KernelFault | None
Proposals = Iterator[Proposal]


@dataclass
class Proposer:
    probe: Probe
    rng: np.random.Generator
    max_points: int
    landmarks: list[Array] = field(default_factory=list)  # where k(x, x) is least, shared by the families

    def attempt(self, points: Array) -> Proposal:
        """None if the set is too large for the time that is left."""
        points = points[: self.max_points]
        if len(points) > 32 and not self.probe.affords(len(points), calls=2):
            self.probe.budget.spend(algebra_work(len(points)) / 10)
            return None
        try:
            return examine(self.probe, points)
        except KernelFault as fault:
            return fault

    def site(self, dim: int, *, rotated: bool, central: float = 0.0) -> Site:
        domain, rng = self.probe.domain, self.rng
        centre = middle(domain) if rng.random() < central else some_centre(domain, rng)
        if self.landmarks and rng.random() < 0.25:
            centre = self.landmarks[rng.integers(len(self.landmarks))]
        return survey(self.probe, rng, centre, min(dim, free_dim(domain), _MOST_SLICE_DIMS), rotated=rotated)

    def small_set(self, site: Site, count: int) -> Array:
        """A random shape, mostly at the kernel's own length, but also as wide as the domain or at any scale."""
        rng = self.rng
        design = (designs.grid, designs.grid, designs.star, designs.shells, designs.cloud, designs.nested)
        dim = site.dim if rng.random() < 0.6 else int(rng.integers(1, site.dim + 1))
        site = Site(site.domain, site.centre, site.frame[:dim])
        shape = design[rng.integers(len(design))](rng, dim, count)
        widest, choice, share = site.widest(shape), rng.random(), rng.random()
        if choice < 0.7:
            return site.place(shape, min(3 * 60**-share, widest * (1 - share / 2)))
        if choice < 0.85:
            if isinstance(site.domain, Sphere):  # around the origin, so that it falls on great circles
                return site.domain.project(shape[1:, :1] * site.centre + shape[1:, -1:] * site.frame[0] * widest)
            return site.place(shape, widest * (1 - share**2))
        # No finer: what happens below this scale alone is a test for equal points, as in a white noise term.
        return site.place(shape, widest * (min(1e-7, 0.01 / widest)) ** share)


def scattered(proposer: Proposer) -> Proposals:
    """Random points from the whole domain."""
    for turn in itertools.count():
        count = 12 if turn == 0 else int(8 * min(2 + turn, 40) ** proposer.rng.random())
        yield proposer.attempt(proposer.probe.domain.sample(proposer.rng, count))


def clusters(proposer: Proposer) -> Proposals:
    """Small shapes, in slices of a few dimensions, at many scales and centres."""
    rng = proposer.rng
    for turn in itertools.count():
        dim = int(rng.choice([2, 3, 4, 4, 6, 10])) if turn else 4
        site = proposer.site(dim, rotated=turn % 3 == 2, central=float(turn == 0))
        if turn == 0:
            line = Site(site.domain, site.centre, site.frame[:1])
            yield proposer.attempt(line.place(designs.lattice("cubic", 1, 9), 0.4))
        for _ in range(10):
            count = int(rng.integers(12, 33 if turn < 4 or turn % 2 else 100))
            yield proposer.attempt(proposer.small_set(site, count))


def low_diagonal(proposer: Proposer) -> Proposals:
    """Home in on the least k(x, x). It may be negative; if it only dips, something happens there worth a look."""
    domain, rng = proposer.probe.domain, proposer.rng
    while True:
        best, least, usual, radius = middle(domain), np.inf, None, 0.25
        for turn in range(60):
            if turn == 0:
                points = np.array([some_centre(domain, rng) for _ in range(8)])
            elif turn < 16:
                points = domain.sample(rng, 24)
            else:
                points = domain.project(best + radius * domain.widths * rng.standard_normal((16, domain.dim)))
            yield (candidate := proposer.attempt(points))
            if not isinstance(candidate, Candidate):
                break
            diagonal = np.diagonal(candidate.gram)
            usual = np.median(diagonal) if usual is None else usual
            if diagonal.min() < least:
                best, least = candidate.points[diagonal.argmin()], diagonal.min()
            elif turn >= 16:
                radius /= 2
            if turn >= 15 and (least == usual or radius < 1e-3):
                break
        if usual is not None and least < usual:
            proposer.landmarks.append(best)
            yield proposer.attempt(best[None])


def descents(proposer: Proposer) -> Proposals:
    """Small sets, moved downhill."""
    rng = proposer.rng
    for turn in itertools.count():
        site = proposer.site(int(rng.choice([2, 3, 4, 6, 10])), rotated=turn % 3 == 2)
        start = proposer.attempt(proposer.small_set(site, int(rng.integers(4, 25))))
        yield descend(proposer.probe, start, 25, goal=1e-4) if isinstance(start, Candidate) else start


def _lattice_sites(proposer: Proposer) -> Iterator[tuple[int, Site, Callable[[int], Array]]]:
    """Each kind of lattice in turn, mostly in as many dimensions as there are, since validity is lost as they grow."""
    most = min(free_dim(proposer.probe.domain), _MOST_SLICE_DIMS)
    for turn in itertools.count():
        dim = most if most <= 6 and turn % 4 != 3 else (3, 5, 2, 7, 4, 6, 8, 10)[turn // (4 if most <= 6 else 1) % 8]
        site = proposer.site(dim, rotated=turn % 2 == 1, central=0.7 if turn else 1.0)
        for kind in designs.lattices_in(site.dim):
            hollow = turn % 3 == 1
            yield turn, site, lambda count: designs.lattice(kind, site.dim, count, hollow=hollow)  # noqa: B023


def lattices(proposer: Proposer) -> Proposals:
    """Ever larger lattices and nests of spheres, for kernels whose spectrum is only slightly negative."""
    phase, spent = proposer.rng.random(), 0.0
    for _, site, shape_of in _lattice_sites(proposer):
        for attempt in range(4):
            # Each set costs about a tenth of all before it, so any size gets several tries before the next.
            count = min(int(64 + 1100 * spent**0.45), proposer.max_points)
            shape = shape_of(count) if attempt else designs.shells(proposer.rng, site.dim, min(count, 96))
            phase = (phase + _GOLDEN) % 1
            points = site.place(shape, min(2.6, site.widest(shape)) * 4.0**-phase)
            spent += call_work(len(points) ** 2, site.dim) / 2
            yield proposer.attempt(points)


def resonances(proposer: Proposer) -> Proposals:
    """Tune a lattice's spacing. Some kernels fail only within a few per cent of one spacing, on hundreds of points.

    On a small lattice that spacing already shows, as a dip in the lowest eigenvalue. Follow the dips as it grows.
    """
    for turn, site, shape_of in _lattice_sites(proposer):
        count = min(32 + 8 * site.dim, proposer.max_points) * (1 + turn // 4 % 2)
        top = min(3.0, site.widest(shape_of(count)) * 1.3) * 1.05 ** -proposer.rng.random()
        spacings, lowest = top * 1.05 ** -np.arange(40.0), []
        for spacing in spacings:
            yield (candidate := _measured(proposer, site.place(shape_of(count), spacing)))
            lowest.append(candidate.lowest if isinstance(candidate, Candidate) else np.nan)
            if not lowest[-1] > 1e-7:
                break
        for at in _dips(np.array(lowest))[:2]:
            yield from _follow(proposer, site, shape_of, count, spacings[at], lowest[at], 700 * (1 + turn))


def _measured(proposer: Proposer, points: Array) -> Proposal:
    if isinstance(candidate := proposer.attempt(points), Candidate):
        _ = candidate.lowest  # known before the search asks whether it is negative, which then costs nothing
    return candidate


def _dips(lowest: Array) -> list[int]:
    """Where the curve lies furthest below the chord of its neighbours, deepest first."""
    level = np.log(np.maximum(lowest, 1e-12))
    sag = (level[:-4] + level[4:]) / 2 - level[2:-2]
    peaks = [at for at in range(len(sag)) if sag[at] > 0.03 and sag[at] == sag[max(at - 2, 0) : at + 3].max()]
    return [at + 2 for at in sorted(peaks, key=lambda at: -sag[at])]


def _follow(
    proposer: Proposer, site: Site, shape_of: Callable[[int], Array], count: int, spacing: float, low: float, most: int
) -> Proposals:
    """Double the lattice and retune it, for as long as the eigenvalue falls fast enough to reach zero."""
    step = 1.025
    while (count := int(count * 2.2)) <= min(most, proposer.max_points):
        tried: dict[int, float] = {}
        best = 0
        while len(tried) < 5 and (untried := [at for at in (best, best - 1, best + 1) if at not in tried]):
            yield (candidate := _measured(proposer, site.place(shape_of(count), spacing * step ** untried[0])))
            if not isinstance(candidate, Candidate):
                return
            tried[untried[0]] = candidate.lowest
            best = min(tried, key=tried.__getitem__)
        # The excess over an endless lattice's eigenvalue falls as 1/width².
        fall = 2.2 ** (-2 / site.dim)
        if (tried[best] - fall * low) / (1 - fall) > 0.25 * tried[best]:
            return
        spacing, low, step = spacing * step**best, tried[best], step**0.7


def subsets(proposer: Proposer) -> Proposals:
    """Random rows of the data, and rows with their nearest neighbours, in ever larger sets."""
    domain, rng = proposer.probe.domain, proposer.rng
    assert isinstance(domain, Rows)
    most = min(len(domain.data), proposer.max_points)
    for turn in itertools.count():
        count = min(int(12 * 1.06**min(turn, 200) * 4 ** -(turn % 3)) + 8, most)
        if count == len(domain.data):
            yield proposer.attempt(domain.data)  # which settles every subset too
            return
        pool = domain.sample(rng, min(int(count * 300 ** rng.random()), 20_000) if turn % 2 else count)
        proposer.probe.budget.spend(pool.size * 5e-9)
        units = np.where(domain.widths > 0, domain.widths, 1) if turn % 4 == 1 else 1
        yield proposer.attempt(pool[np.argsort(np.linalg.norm((pool - pool[0]) / units, axis=1))[:count]])


def every_row(proposer: Proposer) -> Proposals:
    """One pass over the data, so that no single faulty row is missed."""
    domain = proposer.probe.domain
    assert isinstance(domain, Rows)
    count = min(32, proposer.max_points)
    for at in range(0, len(domain.data), count):
        yield proposer.attempt(domain.data[at : at + count])


Family = tuple[str, Callable[[Proposer], Proposals], float, float]

# (what to call it, the family, the work done before it starts, its share of the work from then on)
IN_SPACE: tuple[Family, ...] = (
    ("random points", scattered, 0.0, 0.3),
    ("clusters at many scales", clusters, 0.0, 2.0),
    ("the least k(x, x)", low_diagonal, 0.001, 0.5),
    ("lattices and spheres", lattices, 0.002, 3.0),
    ("tuned lattices", resonances, 0.01, 4.0),
    ("gradient descent", descents, 0.02, 1.0),
)
IN_DATA: tuple[Family, ...] = (
    ("random rows and neighbourhoods", subsets, 0.0, 3.0),
    ("every row", every_row, 0.0, 1.0),
)
