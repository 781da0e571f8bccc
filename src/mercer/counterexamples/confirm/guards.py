"""Measure the error that a guard brings into a kernel's values, from the code's behaviour alone.

A guard is a place where the code departs from the law that its values follow all around, on a scale negligible beside
the kernel's own. It leaves a valid kernel indefinite in exact arithmetic too, so its departure counts as the code's
error. Each place where a formula can break down is looked at: between nearly equal points, at a point where a
divisor vanishes, and at values that underflow or overflow.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.clipping import SLIGHT, Guard, clipped_values, kink_in_the_tail
from mercer.counterexamples.confirm.close_points import SPECK, Ladder, may_hang_on_close_points
from mercer.counterexamples.confirm.surroundings import TINY, Surroundings
from mercer.counterexamples.probe import KernelFault
from mercer.domains import Array

_SAFETY = 4  # an entry off the diagonal may depart further than those on it
_WAYS = 3
_WEIGHTY = 1e-6  # of the largest weight: a point with less plays no part
_FRACTIONS = 4.0 ** np.arange(-14, 1)  # of the way to a far point
_CONSTANT = 1e-3  # the spread of a diagonal that was meant to be constant
_NEGLIGIBLE = 3e-6  # depth × width² of a dip; 1e-5 added to a squared norm gives less, wherever it is measured
_INNERMOST = 1e-7  # of the way from the origin
_FEWEST_RUNGS = 5
_SHARP = 0.05  # a bend in log k(x, x), from rung to rung, at which a guard has taken over
_FADING = 1.1  # the least by which a guard's bend shrinks at each rung outwards
_ROUNDING = 1e-13  # a bend below this is none
_SHIFT = 1e-3  # of the way to another point
_VANISHING = 1e-3  # values below this share of the ordinary ones have no correlation to speak of


def guard_behind(around: Surroundings, candidate: Candidate) -> Guard | None:
    """A guard that is large enough to explain the violation. Each error is a bound, so it needs little margin."""
    for measure in (
        _between_close_points,
        _at_a_dip,
        _towards_the_origin,
        _on_a_speck,
        clipped_values,
        kink_in_the_tail,
    ):
        with suppress(KernelFault):
            for guard in measure(around, candidate):
                if guard.error > candidate.depth / 2:
                    return guard
    return None


def _between_close_points(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    # One ladder may run along a direction that the guard ignores.
    for way in range(_WAYS) if may_hang_on_close_points(around, candidate) else ():
        yield Guard(Ladder.of(around, candidate, way).departure(), "between nearly equal points")
    if candidate.size < _VANISHING * around.ordinary_size:
        yield Guard(Ladder.of(around, candidate, unscaled=True).departure(), "between nearly equal points")


def _lift(around: Surroundings) -> float:
    """What to add to K to make it a kernel: 1 − cos has the guards of cos, on a diagonal of 0."""
    return around.ordinary_size * (around.probe.kind == "variogram")


def _weighty(around: Surroundings, candidate: Candidate) -> tuple[Array, Array]:
    """The points that matter, and k(x, x) at them. None if one is negative, which no guard brings about."""
    weights, diagonal = np.abs(candidate.weights), np.diagonal(candidate.gram) + _lift(around)
    chosen = (weights > _WEIGHTY * weights.max()) & (diagonal.min() >= 0)
    chosen &= (candidate.points == around.samples[0])[:, ~around.free].all(axis=1)
    return candidate.points[chosen], diagonal[chosen]


def _at_a_dip(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """A normalised kernel has a constant k(x, x), which dips where the norm that it divides by is small."""
    (points, diagonal), ordinary = _weighty(around, candidate), np.diagonal(around.ordinary) + _lift(around)
    level = ordinary.max()
    if not len(points) or not level - np.median(ordinary) < _CONSTANT * level:
        return
    points, dips = np.vstack([points, around.samples]), 1 - np.append(diagonal, ordinary) / level
    if not _SAFETY * level * (dip := dips.max()) > candidate.depth / 2:
        return
    deepest = points[dips.argmax()]
    path = around.toward(deepest, around.far_from(deepest), _FRACTIONS)
    has_changed = np.abs(1 - (around.diagonal(path) + _lift(around)) / level - dip) > dip / 2
    edge = path[max(has_changed.argmax() - 1, 0) if has_changed.any() else -1]
    width = min(1.0, np.abs(edge - deepest).max() / min(1.0, around.domain.widths.max()))
    variation = min(1.0, _SAFETY**2 * np.ptp(around.ordinary) / level)  # a nearly constant kernel has little to lose
    if around.free.any() and dip * width**2 <= _NEGLIGIBLE * variation:
        yield Guard(_SAFETY * level * dip, "where a norm that it divides by is small")


def _towards_the_origin(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """On a ray into the origin k(x, x) follows a power law, until a guard on the norm bends it down."""
    points, _ = _weighty(around, candidate)
    box, free = around.domain.hull, around.free
    norms = np.linalg.norm(points * free, axis=1)
    if not norms.any():
        return
    nearest = points[at := np.where(norms > 0, norms, np.inf).argmin()]
    home, corner = box.project(np.zeros(box.dim)) * free, np.where(-box.low > box.high, box.low, box.high) * free
    end = corner if home.any() else nearest * free * np.abs(corner).max() / np.abs(nearest * free).max()
    inmost = max(float(np.nan_to_num(home / corner).max()), _INNERMOST)
    straight = np.outer(np.geomspace(1, inmost, max(_FEWEST_RUNGS, int(-np.log2(inmost)))), end)
    ray = around.moved(nearest, straight)
    on_ray = np.isclose(ray * free, straight, atol=0).all(axis=1)
    if on_ray.sum() < _FEWEST_RUNGS or inmost > 1 / 2:
        return
    radii = np.linalg.norm(straight[on_ray], axis=1)
    bends = -np.diff(np.log(np.maximum(around.diagonal(ray[on_ray]), TINY)), 2)
    core, power = _core(radii[1:-1], bends, has_origin=not home.any())
    if 0 < core <= SPECK * min(1.0, radii[0]):
        departure = min(1.0, core / float(norms[at])) ** power
        yield Guard(_SAFETY * departure * candidate.size, f"within about {core:.0e} of the origin")


def _core(radii: Array, bends: Array, *, has_origin: bool) -> tuple[float, float]:
    """ρ and q for which k(x, x) falls short by the share (ρ / ‖x‖)^q, or zeros. The radii shrink by a fixed ratio."""
    sharp = np.flatnonzero((bends > _SHARP) & (radii <= SPECK))
    if has_origin and not len(sharp):
        return 0.0, 0.0
    # Just outside the core or, if the domain stops short of that, as far in as it goes.
    at = int(sharp[0]) - 1 if len(sharp) else len(bends) - 1
    if at < 1 or bends[at] > _SHARP:
        return 0.0, 0.0
    if len(sharp) and bends[at - 1] < SPECK * bends[at + 1] / 4:  # a clamp, which does nothing outside
        return float(radii[at]), np.inf
    if bends[at - 1] < _ROUNDING or bends[at] < _FADING * bends[at - 1]:
        return 0.0, 0.0
    fading = bends[at] / bends[at - 1]
    power = float(np.log(fading) / np.log(radii[0] / radii[1]))
    shortfall = bends[at] / (fading - 2 + 1 / fading)  # what has this second difference
    return float(radii[at] * shortfall ** (1 / power)), power


def _on_a_speck(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """A violation that ends when the whole set is shifted a little, as from an empty bin of a histogram.

    Unless it is slight, k(x, x) must change at once and then stay. A gross fault at one special point is no guard.
    """
    points, weights, diagonal = candidate.points, candidate.weights, np.diagonal(candidate.gram)
    for target in around.samples[-2:] if len(_weighty(around, candidate)[0]) else ():
        share = min(_SHIFT, 3 * SPECK / max(float(np.abs(target - points[0]).max()), TINY))
        shifted = around.probe(around.moved(points, points + share * (target - points)))
        if weights @ shifted @ weights < candidate.value / _SAFETY:
            continue
        further = around.diagonal(around.moved(points, points + 2 * share * (target - points)))
        at_once, later = (np.abs(np.diagonal(shifted) - other).max() for other in (diagonal, further))
        is_tiny = (
            candidate.strength < SLIGHT and np.ptp(points, axis=0)[around.free].min(initial=np.inf) < _SHIFT * SPECK
        )
        if is_tiny or at_once > _SAFETY * later:
            yield Guard(candidate.depth if is_tiny else _SAFETY * float(at_once), "in a tiny part of the domain")
