"""Round coordinates and small integer weights, so that a counterexample can be checked by hand."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mercer.counterexamples.pruning import Holds
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.criteria import CRITERIA
from mercer.subject.domains import Array, Box, Domain, Sphere
from mercer.subject.domains.outputs import space_of
from mercer.subject.witness import Witness, examine

_LARGEST_WEIGHTS = np.array([*range(1, 21), 30, 50, 100, 300, 1000, 10**4, 10**5, 10**6])
_KEPT = 0.2  # the share of the violation that must survive rounding...
_AMPLE = 0.01  # ...unless it is still this strong
_BY_HAND = 8  # points, beyond which nobody will check by hand, and round numbers are enough
_NUDGE = 1e-7  # far above rounding, and far below any digit that is shown
_MOST_POLISHED = 40  # coordinates


def poses(domain: Box | Sphere, points: Array) -> Iterator[Array]:
    """Turned onto the first axes, moved to the origin, or left as it is; the plainest first."""
    if isinstance(domain, Sphere):
        yield from (_turned(points), points)
        return
    home = domain.project(np.zeros(domain.dim))
    # Along a line, count from one end.
    offsets = points - points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmax() if len(points) < 5 else 0]
    outwards = np.argsort(-np.linalg.norm(offsets, axis=1), kind="stable")
    moving = np.ptp(points, axis=0) > 0
    shapes = _turned(offsets[outwards]), np.hstack([offsets[:, moving], offsets[:, ~moving]]), offsets
    for pose in (*(home + shape for shape in shapes), _turned(points), np.where(moving, points, home), points):
        yield domain.project(domain.shifted_inside(pose))


def _turned(points: Array) -> Array:
    """Rotated about the origin so that each point uses one more axis than the one before."""
    triangle = np.linalg.qr(points[points.any(axis=1)].T)[1]
    turned = np.zeros_like(points)
    turned[points.any(axis=1), : len(triangle)] = triangle.T * np.where(np.diagonal(triangle) < 0, -1, 1)
    return turned


def plainer_forms(subject: Subject, candidate: Witness, holds: Holds) -> Iterator[Witness]:
    """Ever plainer forms of the candidate. `holds` says whether a set is still a counterexample."""
    rounder = _Rounder(subject, holds, min(_KEPT * candidate.strength, _AMPLE))
    yield (best := rounder.with_integers(candidate) or candidate)
    if not isinstance(domain := rounder.space, Box | Sphere):
        return
    heaviest_first = candidate.points[np.argsort(-np.abs(candidate.weights), kind="stable")]
    places, outputs = np.hsplit(heaviest_first, [domain.dim])

    def on_grids(pose: Array) -> Iterator[Array]:
        return (np.hstack([grid, outputs]) for grid in _on_grids(pose))

    fitting = (pose for pose in poses(domain, places) if rounder.attempt(np.hstack([pose, outputs]), steady=False))
    if len(candidate) > _BY_HAND:
        yield from itertools.islice(filter(None, map(rounder.attempt, on_grids(next(fitting, places)))), 1)
        return
    options = [grid for pose in fitting for scaled in _scalings(domain, pose) for grid in on_grids(scaled)]
    options.sort(key=rounder.effort)
    least, plainest = math.inf, best.points
    for points in options:
        if rounder.effort(points) >= least:
            break
        if (form := rounder.attempt(points)) and (effort := rounder.effort(points, form.weights)) < least:
            least, plainest = effort, points
            yield form
    if isinstance(domain, Box):
        yield from rounder.polished(plainest, least)


@dataclass
class _Rounder:
    subject: Subject
    holds: Holds
    least_strength: float

    @property
    def space(self) -> Domain:
        return space_of(self.subject.domain)

    @cached_property
    def home(self) -> Array:
        """The plainest point, from which the others are counted."""
        box, origin = self.space, np.zeros(self.space.dim)
        return (box.closure or box).project(origin) if isinstance(box, Box) else origin

    def survives(self, candidate: Witness) -> bool:
        return candidate.strength >= self.least_strength and self.holds(candidate)

    def with_integers(self, real: Witness) -> Witness | None:
        """The same points with the smallest whole weights that will do, the first of them positive."""
        directions = [real.weights]
        if len(real) <= _BY_HAND and real.kind == "kernel":
            directions.append(np.linalg.eigh(real.gram + real.gram.T)[1][:, 0])
        for largest, direction in itertools.product(_LARGEST_WEIGHTS, directions):
            weights = CRITERIA[real.kind].allowed(np.rint(direction * (largest / np.abs(direction).max())))
            if weights @ real.gram @ weights < 0:
                weights *= np.sign(weights[weights != 0][0])
                used = real.subset(np.flatnonzero(weights))
                if self.survives(whole := Witness(used.points, used.gram, weights[weights != 0], real.kind)):
                    return whole
        return None

    def attempt(self, points: Array, *, steady: bool = True) -> Witness | None:
        """These points with whole weights, if they are a counterexample.

        A `steady` one does not hang on a tie, as r < 1 does at r = 1, where another program may round the other way.
        """
        project = self.subject.domain.project
        points = project(points[np.lexsort(points.T[::-1])])
        with suppress(KernelFault):
            real = examine(self.subject, points)
            if not real.negative or (form := self.with_integers(real)) is None:
                return None
            for factor in (-_NUDGE, _NUDGE) * (steady and len(form) <= _BY_HAND):
                stretch = factor * (np.arange(points.shape[1]) < self.space.dim)
                nudged = project(form.points + stretch * (form.points - form.points.mean(axis=0)))
                if not form.weights @ self.subject(nudged) @ form.weights < form.value / 2:
                    return None
            return form
        return None

    def effort(self, points: Array, weights: Array | None = None) -> float:
        """How hard the set is to read and to work with."""
        points, home = points[:, : self.space.dim], self.home
        effort = sum(map(_effort, (points - home)[points != home].tolist()))
        return effort + (0 if weights is None else sum(map(_effort, np.abs(weights).tolist())) - len(weights))

    def polished(self, points: Array, least: float) -> Iterator[Witness]:
        """Make one coordinate at a time plainer."""
        project, home = self.subject.domain.project, self.home
        for row, axis in np.argwhere(points[:, : len(home)] != home)[:_MOST_POLISHED].tolist() * 2:
            offset = points[row, axis] - home[axis]
            for step in sorted({0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -offset, float(f"{offset:.0e}")}, key=_effort):
                trial = points.copy()
                trial[row, axis] = home[axis] + step
                form = self.attempt(trial) if self.effort(trial := project(trial)) < self.effort(points) else None
                if form and (effort := self.effort(trial, form.weights)) < least:
                    points, least = trial, effort
                    yield form
                    break


@lru_cache(maxsize=4096)
def _effort(value: float) -> float:
    """0 for 0 and 1 for 1; more for each further digit, each place away from the units, a larger digit and a sign."""
    if value == 0:
        return 0.0
    mantissa, exponent = f"{abs(value):.8e}".split("e")
    digits = mantissa.replace(".", "").rstrip("0")
    last = 0.3 if digits[-1] == "5" and int(exponent) < len(digits) - 1 else 0.1 * (int(digits[-1]) - 1)  # halves
    return 1 + 1.5 * (len(digits) - 1) + abs(int(exponent)) + last + 0.15 * (value < 0)


def _scalings(domain: Box | Sphere, points: Array) -> Iterator[Array]:
    """The set as it is, and stretched so that its width is a round number."""
    yield points
    if isinstance(domain, Box) and (width := float(np.ptp(points, axis=0).max())) > 0:
        home, decade = domain.project(np.zeros(domain.dim)), 10.0 ** math.floor(math.log10(width))
        for wanted in dict.fromkeys([1, 2, 3, 4, *(decade * each for each in (1, 1.2, 2, 3, 4, 6, 10, 12))]):
            yield domain.project(domain.shifted_inside(home + (points - home) * (wanted / width)))


def _on_grids(points: Array) -> Iterator[Array]:
    """On ever finer decimal grids: one grid for all axes, then one that suits each axis."""
    extents = np.ptp(points, axis=0) if len(points) > 1 else np.abs(points[0])
    widest = extents.max() or 1.0
    common = np.full(len(extents), math.floor(math.log10(widest)))
    own = np.floor(np.log10(np.where(extents > 0, extents, widest)))
    for digits, factor in itertools.product(range(6), (1, 2, 5)):
        for orders in (common, own) if (own < common - 1).any() else (common,):
            # Dividing by a whole power of ten gives the float that the decimal would be read as.
            up, down = factor * 10.0 ** np.maximum(digits - orders, 0), 10.0 ** np.maximum(orders - digits, 0)
            yield (snapped := np.rint(points * up / down) * down / up + 0.0)
        if np.array_equal(snapped, points):
            return
