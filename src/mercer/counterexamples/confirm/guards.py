"""Measure the error that a guard brings into a kernel's values, from the code's behaviour alone.

A guard is a threshold or a tiny added constant that matters only where a formula breaks down. It leaves a valid
kernel indefinite in exact arithmetic too, so the departure from the formula counts as the code's error. A departure is
a guard's if all of these hold, and is otherwise part of the kernel:

- its shape is a guard's (see departures.py);
- its place is between nearly equal points, or where a divisor vanishes, or at values that underflow or overflow;
- its extent is negligible, and within it the values are held back, with no feature of their own.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.departures import shortfall, switches
from mercer.counterexamples.confirm.lines import Line, lines_from, ray_through, rungs_between
from mercer.counterexamples.confirm.surroundings import Surroundings
from mercer.counterexamples.probe import KernelFault
from mercer.domains import Array
from mercer.formulas.balls import LARGEST_GUARD

# What is negligible. The manual lists these.
NARROW = 1 / 30  # of the kernel's length or, near a divisor's zero, of 1; a cosine clamped to 0.9999 is within it
EQUAL = 2e-3  # of the same, for a tolerance within which points count as equal...
_STEP = 2.5e-4  # ...and for that share times the step, as a share of the values
FLOOR, CEILING = 1e-4, 1e8  # as multiples of the kernel's values: about exp(−9) and exp(18)

SAFETY = 4  # a departure is measured on one line, and other entries may depart further
_WEIGHTY = 1e-6  # of the largest weight: a point with less plays no part
_SLIGHT = 2e-2  # of the values
_TAIL = 5e-3, 80  # its start, as a share of the line, and its rungs to double, for values that fall like exp(−t²)
_STEEPEST = 60  # −t k′ / k at a floor that matters: 2 × 21 for exp(−t²) = 1e-9
_LEVEL = 1e-3  # the spread of values that are meant to be the same
_OVERSHOOT = 1 / 64  # of a departure: the most by which rounding could put k(x, y) above k(x, x)
_ROUGH = 1.9  # a law t^p is rough below this; a constant added to t² leaves its drop as it was
_SLOWEST_FADING = 1e-3  # of a dip is left at four times its half-width, even by the fourth power

CLOSE, DIVISOR = "between nearly equal points", "where a norm that it divides by is small"


class Guard(NamedTuple):
    error: float  # that it may cause in an entry
    place: str


def suspects(candidate: Candidate, sizes: Array) -> list[int]:
    """The points at which to look: the two weightiest, the one with the least k(x, x), and the smallest."""
    weights = np.abs(candidate.weights)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > _WEIGHTY * weights.max())]
    least = (order[measure[order].argmin()] for measure in (candidate.gram.diagonal(), sizes))
    return list(dict.fromkeys(map(int, [*order[:2], *least])))


def guard_at(around: Surroundings, points: Array, candidate: Candidate, *, with_tails: bool = True) -> Guard | None:
    """A guard at one of these points that explains the violation. Each error is a bound, so it needs little margin."""
    with suppress(KernelFault):
        guards = _guards(around, points, candidate, with_tails) if around.free.any() else ()
        return next((guard for guard in guards if guard.error > candidate.depth / 2), None)
    return None


def _guards(around: Surroundings, points: Array, candidate: Candidate, with_tails: bool) -> Iterator[Guard]:
    if not (lines := lines_from(around, points)):
        return
    if is_slight(candidate, max(candidate.size, around.ordinary_size)):
        for line in lines:
            yield from _between_close_points(line, candidate)
    else:  # only a gross dip could explain it, and one call for those spares a slow kernel many
        steps = [line.points(np.arange(4) * min(2 * NARROW * around.unit, line.length / 3)) for line in lines]
        dips = np.diff(around.probe(np.vstack(steps), finite=False).diagonal().reshape(-1, 4), 3)[:, 0]
        lines = [line for line, dip in zip(lines, dips, strict=True) if not 2 * SAFETY * abs(dip) < candidate.depth]
    for line in lines:
        if (error := SAFETY * _dip(line)) > candidate.depth / 2 and around.has_special_points(line.start):
            yield Guard(error, DIVISOR)
    yield from _towards_the_origin(around, lines, candidate)
    if with_tails and candidate.depth < 2 * SAFETY * FLOOR * candidate.size:
        yield from _in_the_tail(around, candidate)
    if not CEILING > candidate.size > FLOOR * around.ordinary_size:
        yield from _at_an_extreme(around, candidate)


def is_slight(candidate: Candidate, size: float) -> bool:
    """Is the violation slight beside values of this size, or are two of its points nearly alike?"""
    return candidate.depth < _SLIGHT * size or _has_pair_within(candidate, _SLIGHT * size)


def _between_close_points(line: Line, candidate: Candidate) -> Iterator[Guard]:
    """A floor under a distance, a clamped cosine, a limit filled in near 0, or a loose test for equality."""
    length, size = line.kernel_length, abs(line.own + line.around.lift)
    unit = max(length, line.around.unit)
    for switch in line.switches(line.row_at, line.row):
        step = -switch.jump
        # A guard keeps the law from changing, so it departs by no more than the law changes next door.
        change = SAFETY * (line.drop_at(2.4 * switch.at) - line.drop_at(1.2 * switch.at))
        is_held = switch.at < NARROW * length and max(-switch.kink, abs(step)) < change and abs(step) <= NARROW * size
        lowered = SAFETY * max(-switch.kink, 0) - step  # k(x, x), from what the law would give
        if is_held and not (line.drop[line.rungs < switch.at] < _OVERSHOOT * -lowered).any():
            yield Guard(lowered, CLOSE)
        # If k(x, x) is raised, that is valid white noise, and only a pair within the tolerance is wrong.
        is_equality = switch.at < EQUAL * unit and switch.at * step < _STEP * unit * size
        if (is_held or is_equality) and _has_pair_within(candidate, line.drop_at(switch.at / 1.2) + step / 2):
            yield Guard(step, CLOSE)
    if (short := shortfall(line.rungs, line.drop)) and short.power < _ROUGH:
        lowered = line.drop_at(2 * short.core) / (2**short.power - 1)
        # A stand-in for a distance of 0 leaves closer pairs above k(x, x), so it must be as tiny as a tolerance.
        is_stand_in = (line.drop < _OVERSHOOT * -lowered).any()
        if short.core < (_STEP if is_stand_in else NARROW) * min(length, line.around.unit):
            yield Guard(SAFETY * lowered, CLOSE)


def _has_pair_within(candidate: Candidate, drop: float) -> bool:
    diagonal, points = candidate.gram.diagonal(), candidate.points
    rows, columns = np.nonzero(np.triu((diagonal[:, None] + diagonal) / 2 - candidate.gram < drop, 1))
    return bool((points[rows[: len(points)]] != points[columns[: len(points)]]).any())


def _dip(line: Line) -> float:
    """Where a divisor vanishes, a guard leaves a narrow dip in k(x, x). It never makes that negative."""
    lift, widest = line.around.lift, NARROW * line.around.unit
    if line.own + lift < 0 or (line.diagonal == line.own).all():
        return 0.0

    def rise_to(distance: float) -> float:
        return float(np.interp(distance, line.rungs, line.diagonal)) - line.own

    dips = [_dip_in_a_constant(line, line.diagonal + lift)]
    for switch in line.switches(line.diagonal_at, line.diagonal):
        dips.append(min(abs(switch.jump) + abs(switch.kink), rise_to(1.2 * switch.at)) * (switch.at < widest))
    if (short := shortfall(line.rungs, line.diagonal + lift)) and short.core < widest:
        dips.append(rise_to(2 * short.core))
    return max(dips)


def _dip_in_a_constant(line: Line, values: Array) -> float:
    """If k(x, x) is meant to be constant, its shortfall can be read off, wherever the divisor's zero may lie."""
    around, own = line.around, line.own + line.around.lift
    ordinary = around.ordinary_diagonal + around.lift
    level = max(float(ordinary.max()), float(np.nanmax(values)))
    if not level - np.median(ordinary) < _LEVEL * level:
        return 0.0
    dip = level - own
    width = float(line.rungs[values - own > dip / 2].min(initial=line.length))
    beyond = values[line.rungs > 4 * width]
    fades_slowly = len(beyond) < 4 or np.ptp(beyond) > _SLOWEST_FADING * dip
    return dip * bool(fades_slowly and dip * min(1.0, width / around.unit) ** 2 < 2 * LARGEST_GUARD * level)


def _towards_the_origin(around: Surroundings, lines: list[Line], candidate: Candidate) -> Iterator[Guard]:
    """Most divisors vanish at the origin, and a constant that is added to one is felt far from there."""
    sizes = {float(np.abs(line.start * around.free).max()): line.start for line in lines}
    size = min(filter(None, sizes), default=0.0)
    if size and (ray := ray_through(around, sizes[size])) and (ray.diagonal + around.lift >= 0).all():
        short = shortfall(ray.rungs, ray.diagonal + around.lift)
        if short and short.core < NARROW * around.unit and around.has_special_points(sizes[size]):
            yield Guard(SAFETY * short.at(size) * candidate.size, DIVISOR)


def _at_an_extreme(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """Far from the origin, a clipped exponent stops k(x, x) from overflowing or underflowing."""
    box, point = around.domain.hull, candidate.points[candidate.gram.diagonal().argmax()]
    ray = Line(around, around.moved(point, 0 * point), around.moved(point, np.where(point > 0, box.high, box.low)))
    if not ray.length or not ((values := ray.diagonal_at(rungs := _far_rungs(ray))) > 0).all():
        return
    for switch in switches(lambda distances: np.log(ray.diagonal_at(distances)), rungs, np.log(values)):
        level = float(np.interp(switch.at, rungs, values))
        if switch.kink < 0 and CEILING * max(1.0, ray.own) < level < SAFETY * candidate.size:
            yield Guard(candidate.size, f"as a ceiling of {level:.1g} on its values")
        if switch.kink > 1 and level < FLOOR * values.max():
            yield Guard(SAFETY * level, f"as a floor of {level:.1g} under its values")


def _far_rungs(line: Line) -> Array:
    return rungs_between(_TAIL[0] * line.length, line.length, _TAIL[1])


def _in_the_tail(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """A term that was falling like exp(−a t) stops at a floor f. That is a kink of a f and a bend of −a² f."""
    start, end = around.diameter
    on_axis = np.where(np.abs(end - start) == np.abs(end - start).max(), end, start)
    # Another factor, such as that of another axis, may vanish at the kink on one line.
    for line in (Line(around, *ends) for ends in ((start, end), (end, start), (start, on_axis))):
        rungs = _far_rungs(line)
        for switch in switches(line.row_at, rungs, line.row_at(rungs)):
            is_floor = not switch.jump and switch.kink and 0 < -switch.bend / switch.kink < _STEEPEST
            if is_floor and (floor := abs(switch.kink**2 / switch.bend)) < FLOOR * max(candidate.size, abs(line.own)):
                yield Guard(SAFETY * floor, f"as a floor of {floor:.1g} under its values")
