"""Prune a witness and round it, so that it can be checked by hand.

Pruning needs only the matrix, so it serves points, rows of data and items alike. So do whole weights. Coordinates are
rounded only where points can move.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mercer.runtime.halving import halved, to_digits
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array, Box, Domain, Sphere
from mercer.subject.domains.outputs import space_of
from mercer.subject.result import Outcome
from mercer.subject.thresholds import TINY
from mercer.subject.weights import sizes_up_to, whole_weights
from mercer.subject.witness import Witness, algebra_work, eigenvector_work, examine

Holds = Callable[[Witness], bool]  # is this still a counterexample?

_COUNTS = (1, 2, 3, 4, 6, 9, 14, 24, 48, 96)  # of the heaviest points, to try on their own...
_WORTHWHILE = 0.7  # ...if they are under this share of the set, which halves the pairs
_ABOVE_NOISE = 1e-5  # a strength far above the noise of float64 code
_PRUNED = range(13, 201)  # sizes; a smaller set is cheap to prove, and a larger one dear to prune
_LEAST_GAP = 1e-14  # between scaled eigenvalues: the eigensolver's own rounding

_WEIGHT_SIZES = sizes_up_to(10**6)  # rounding to these costs vᵀKv about 1e-12, far below any violation that counts
_EXTRA_PLACES = (-1, 0, 1, 2, 3, 5, 8)  # decimals beyond the leading digit of the domain's width
_KEPT = 0.2  # the share of the violation that must survive rounding...
_AMPLE = 0.01  # ...unless it is still this strong
_BY_HAND = 8  # points, beyond which nobody will check by hand, and round numbers are enough
_IN_A_ROW = 4  # points, up to which a set often lies along a line
_NUDGE = 1e-7  # far above rounding, and far below any digit that is shown
_MOST_POLISHED = 40  # coordinates
_MOST_DIGITS = 6  # of a coordinate; one with more is no easier to read than the float itself


# Pruning


def pruned(subject: Subject, witness: Witness, holds: Holds, finest: int = 1) -> Witness:
    """Drop points in ever smaller batches, from a quarter of them down to `finest`, for as long as the set `holds`."""
    batch = max(len(witness) // 4, 1)
    while batch >= finest and len(witness) > 1:
        smaller = without(subject, witness, batch)
        if holds(smaller):
            witness = smaller
            batch = min(batch, max(len(smaller) // 4, 1))
        else:
            batch //= 2
    return witness


def without(subject: Subject, witness: Witness, count: int, skip: int = 0) -> Witness:
    """Less the `count` points that are worth least, after the `skip` that are worth even less."""
    subject.budget.spend(2 * algebra_work(len(witness)))
    order = np.argsort(_worth(witness), kind="stable")
    return witness.subset(np.sort(np.delete(order, slice(skip, skip + count))))


def _worth(witness: Witness) -> Array:
    """How far the lowest eigenvalue would rise without each point, to first order in the secular equation.

    For point i that is u₀ᵢ² / Σₖ (uₖᵢ² / (λₖ − λ₀)), over the other eigenpairs (λₖ, uₖ).
    """
    values, vectors = witness.spectrum
    gaps = np.maximum(values[1:] - values[0], _LEAST_GAP)
    return np.asarray(vectors[:, 0] ** 2 / ((vectors[:, 1:] ** 2 / gaps).sum(axis=1) + TINY))


def trimmed(subject: Subject, witness: Witness) -> Witness:
    """A quick pass before a violation is confirmed: a proof costs n² evaluations in ball arithmetic.

    It keeps half of the strength or, while that stays far above noise, a twentieth.
    """
    subject.budget.spend(eigenvector_work(len(witness)))
    order = np.argsort(-np.abs(witness.weights * witness.scales), kind="stable")
    parts = (witness.subset(order[:count]) for count in _COUNTS if count < _WORTHWHILE * len(witness))
    least = max(witness.strength / 2, 0)
    smaller = next((part for part in parts if part.strength > least), witness)
    if len(smaller) in _PRUNED and least > 0:
        least = min(least, max(least / 10, _ABOVE_NOISE))
        smaller = pruned(subject, smaller, lambda part: part.strength > least, finest=len(smaller) // 8)
    return asked_again(subject, smaller, witness, lambda part: part.strength > least)


def asked_again(subject: Subject, part: Witness, whole: Witness, holds: Holds) -> Witness:
    """The part with a matrix of its own, if it then still `holds`, and else the whole."""
    if part is not whole:
        with suppress(KernelFault):
            part = examine(subject, part.points)
            if holds(part):
                return part
    return whole


def simplify_fault(subject: Subject, fault: KernelFault, keep: Callable[[KernelFault], None]) -> None:
    """Give `keep` the same kind of failure on ever fewer points, and then on rounder ones."""

    def fails(points: Array | list[Array]) -> bool:
        try:
            examine(subject, np.array(points))
        except KernelFault as other:
            if other.outcome is fault.outcome:
                keep(other)
                return True
        return False

    least = 2 if fault.outcome is Outcome.WRONG_SHAPE else 1  # one point does not show which axis is which
    fewest = np.array(halved(list(fault.points), fails, least))
    for points in roundings(subject.domain, fewest):
        if fails(points):
            return


# Rounding


def decimal_places(widths: Array) -> list[int]:
    """To which to round the points of a domain this wide, the coarsest first."""
    leading = math.floor(math.log10(widths.max()))
    return [extra - leading for extra in _EXTRA_PLACES]


def roundings(domain: Domain, points: Array) -> Iterator[Array]:
    """Rounder points near these, the roundest first. Only a box has any."""
    box = space_of(domain)
    if isinstance(box, Box):
        for places in decimal_places(box.widths):
            yield domain.project(np.hstack([points[:, : box.dim].round(places) + 0.0, points[:, box.dim :]]))


def with_whole_weights(witness: Witness, holds: Holds) -> Witness:
    """With the smallest whole weights that keep enough of the violation, if any do."""
    return _with_integers(witness, _sparing(witness, holds)) or witness


def plainer_forms(subject: Subject, witness: Witness, holds: Holds) -> Iterator[Witness]:
    """Ever plainer forms of the witness: with whole weights, and then with round coordinates too."""
    yield (best := with_whole_weights(witness, holds))
    space = space_of(subject.domain)
    if not isinstance(space, Box | Sphere):
        return
    rounder = _Rounder(subject, space, _sparing(witness, holds))
    heaviest_first = witness.points[np.argsort(-np.abs(witness.weights), kind="stable")]
    places, outputs = np.hsplit(heaviest_first, [space.dim])

    def on_grids(pose: Array) -> Iterator[Array]:
        return (np.hstack([grid, outputs]) for grid in _on_grids(pose))

    fitting = (pose for pose in _poses(space, places) if rounder.attempt(np.hstack([pose, outputs]), steady=False))
    if len(witness) > _BY_HAND:
        for points in on_grids(next(fitting, places)):
            if form := rounder.attempt(points):
                yield form
                break
        return
    options = [grid for pose in fitting for scaled in _scalings(space, pose) for grid in on_grids(scaled)]
    options.sort(key=rounder.effort)
    least, plainest = math.inf, best.points
    for points in options:
        if rounder.effort(points) >= least:
            break
        form = rounder.attempt(points)
        if form and (effort := rounder.effort(points, form.weights)) < least:
            least, plainest = effort, points
            yield form
    if isinstance(space, Box):
        yield from rounder.polished(plainest, least)


def _sparing(witness: Witness, holds: Holds) -> Holds:
    """Also asks that rounding has spared enough of this witness's violation."""
    least = min(_KEPT * witness.strength, _AMPLE)
    return lambda form: form.strength >= least and holds(form)


def _with_integers(real: Witness, holds: Holds) -> Witness | None:
    directions = [real.weights]
    if len(real) <= _BY_HAND and real.kind == "kernel":  # the unscaled matrix's own eigenvector may round better
        directions.append(np.linalg.eigh(real.gram + real.gram.T)[1][:, 0])
    by_direction = [whole_weights(direction, real.kind, _WEIGHT_SIZES) for direction in directions]
    smallest_first = np.hstack(by_direction).reshape(-1, len(real))
    values = (smallest_first @ real.gram * smallest_first).sum(axis=1)
    for weights in smallest_first[values < 0]:
        if holds(whole := real.weighted(weights)):
            return whole
    return None


def _poses(domain: Box | Sphere, points: Array) -> Iterator[Array]:
    """Turned onto the first axes, moved to the origin, or left as it is; the plainest first."""
    if isinstance(domain, Sphere):
        yield from (_turned(points), points)
        return
    origin = points[0]
    if len(points) <= _IN_A_ROW:  # count from one end
        origin = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmax()]
    offsets = points - origin
    outwards = np.argsort(-np.linalg.norm(offsets, axis=1), kind="stable")
    moving = np.ptp(points, axis=0) > 0
    home = domain.project(np.zeros(domain.dim))
    for pose in (
        home + _turned(offsets[outwards]),
        home + np.hstack([offsets[:, moving], offsets[:, ~moving]]),
        home + offsets,
        _turned(points),
        np.where(moving, points, home),
        points,
    ):
        yield domain.project(domain.shifted_inside(pose))


def _turned(points: Array) -> Array:
    """Rotated about the origin so that each point uses one more axis than the one before."""
    triangle = np.linalg.qr(points[points.any(axis=1)].T)[1]
    turned = np.zeros_like(points)
    turned[points.any(axis=1), : len(triangle)] = triangle.T * np.where(np.diagonal(triangle) < 0, -1, 1)
    return turned


@dataclass
class _Rounder:
    subject: Subject
    space: Box | Sphere
    holds: Holds

    @cached_property
    def home(self) -> Array:
        """The plainest point, from which the others are counted."""
        origin = np.zeros(self.space.dim)
        if isinstance(self.space, Sphere):
            return origin
        return (self.space.closure or self.space).project(origin)

    def attempt(self, points: Array, *, steady: bool = True) -> Witness | None:
        """These points with whole weights, if they are a counterexample."""
        points = self.subject.domain.project(points[np.lexsort(points.T[::-1])])
        with suppress(KernelFault):
            real = examine(self.subject, points)
            form = _with_integers(real, self.holds) if real.negative else None
            if form and steady and len(form) <= _BY_HAND and self._hangs_on_a_tie(form):
                return None
            return form
        return None

    def _hangs_on_a_tie(self, form: Witness) -> bool:
        """As r < 1 does at r = 1, where another program may round the other way."""
        offsets = form.points - form.points.mean(axis=0)
        offsets[:, self.space.dim :] = 0  # outputs stay
        for stretch in (-_NUDGE, _NUDGE):
            nudged = self.subject.domain.project(form.points + stretch * offsets)
            if not form.weights @ self.subject(nudged) @ form.weights < form.value / 2:
                return True
        return False

    def effort(self, points: Array, weights: Array | None = None) -> float:
        """How hard the set is to read and to work with. A weight of ±1 costs nothing."""
        points = points[:, : self.space.dim]
        effort = sum(map(_effort, (points - self.home)[points != self.home].tolist()))
        if weights is not None:
            effort += sum(map(_effort, np.abs(weights).tolist())) - len(weights)
        return effort

    def polished(self, points: Array, least: float) -> Iterator[Witness]:
        """Make one coordinate at a time plainer. Go round twice, since a later change may allow an earlier one."""
        home = self.home
        for row, axis in np.argwhere(points[:, : len(home)] != home)[:_MOST_POLISHED].tolist() * 2:
            offset = points[row, axis] - home[axis]
            for step in sorted({0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -offset, to_digits(offset, 1)}, key=_effort):
                trial = points.copy()
                trial[row, axis] = home[axis] + step
                trial = self.subject.domain.project(trial)
                if self.effort(trial) >= self.effort(points):
                    continue
                form = self.attempt(trial)
                if form and (effort := self.effort(trial, form.weights)) < least:
                    points, least = trial, effort
                    yield form
                    break


@lru_cache(maxsize=4096)
def _effort(value: float) -> float:
    """0 for 0 and 1 for 1. The other costs only set an order of taste: 1, −1, 3, 9, 10, 0.5, 12."""
    if value == 0:
        return 0.0
    mantissa, exponent = f"{abs(value):.8e}".split("e")
    digits = mantissa.replace(".", "").rstrip("0")
    effort = 1 + 1.5 * (len(digits) - 1) + abs(int(exponent))  # for further digits, and places from the units
    is_half = digits[-1] == "5" and int(exponent) < len(digits) - 1
    effort += 0.3 if is_half else 0.1 * (int(digits[-1]) - 1)  # for a larger last digit
    if value < 0:
        effort += 0.15
    return effort


def _scalings(domain: Box | Sphere, points: Array) -> Iterator[Array]:
    """The set as it is, and stretched so that its width is a round number."""
    yield points
    if isinstance(domain, Box) and (width := float(np.ptp(points, axis=0).max())) > 0:
        home = domain.project(np.zeros(domain.dim))
        decade = 10.0 ** math.floor(math.log10(width))
        # These divide evenly into two, three or four steps.
        for wanted in dict.fromkeys([1, 2, 3, 4, *(decade * each for each in (1, 1.2, 2, 3, 4, 6, 10, 12))]):
            yield domain.project(domain.shifted_inside(home + (points - home) * (wanted / width)))


def _on_grids(points: Array) -> Iterator[Array]:
    """On ever finer decimal grids: one grid for all axes, then one that suits each axis."""
    extents = np.ptp(points, axis=0) if len(points) > 1 else np.abs(points[0])
    widest = extents.max() or 1.0
    common = np.full(len(extents), math.floor(math.log10(widest)))
    own = np.floor(np.log10(np.where(extents > 0, extents, widest)))
    choices = [common]
    if (own < common - 1).any():
        choices.append(own)
    for digits, factor in itertools.product(range(_MOST_DIGITS), (1, 2, 5)):  # whole steps, halves and fifths
        for orders in choices:
            # Dividing by a whole power of ten gives the float that the decimal would be read as.
            up = factor * 10.0 ** np.maximum(digits - orders, 0)
            down = 10.0 ** np.maximum(orders - digits, 0)
            snapped = np.rint(points * up / down) * down / up + 0.0
            yield snapped
        if np.array_equal(snapped, points):
            return
