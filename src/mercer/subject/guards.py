"""Measure the error that a guard brings into a kernel's values, from the code's behaviour alone.

A threshold, however it is written, leaves a switch: a kink or a jump. An added constant leaves a shortfall that fades
like a power of t. A smooth feature that dies away faster, such as a narrow bump, is neither.

A guard is a threshold or a tiny added constant that matters only where a formula breaks down. It leaves a valid
kernel indefinite in exact arithmetic too, so the departure from the formula counts as the code's error. A departure is
a guard's if all of these hold, and is otherwise part of the kernel:

- its shape is a guard's;
- its place is between nearly equal points, or where a divisor vanishes, or at values that underflow or overflow;
- its extent is negligible, and within it the values are held back, with no feature of their own.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mercer.formulas.balls import LARGEST_GUARD
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array, Sphere
from mercer.subject.domains.outputs import space_of
from mercer.subject.surroundings import Surroundings, drops
from mercer.subject.thresholds import (
    EPS,
    GUARD_CEILING,
    GUARD_EQUALITY,
    GUARD_FLOOR,
    GUARD_FLOOR_SINGLE,
    GUARD_HOLDS,
    GUARD_PADDING,
    GUARD_SAFETY,
    GUARD_SPECK,
    GUARD_WIDTH,
    SLIGHT_VIOLATION,
    TINY,
)
from mercer.subject.witness import Witness

CLOSE, DIVISOR = "between nearly equal points", "where a norm that it divides by is small"

_ORDER = 4  # of the differences, which remove a cubic; so a switch spoils those within this many steps
_MOST_TRIED = 3  # spikes
_ZOOM = 8
_SPIKE = 20  # times the median difference after zooming in, where a smooth curve or noise has no spike
_FITTED = 8  # points on either side of a switch
_POWERS = 0.2, 8.5  # from a root of a root to a constant that is added to a product of fourth powers
_STEADY = 3  # estimates of the power in a row...
_SPREAD = 0.15  # ...which differ by less than this share

RUNGS_TO_DOUBLE, _FINE_RUNGS_TO_DOUBLE = 4, 80
_FAR = 2e-3  # of a line
_FEW = 12  # rungs
_NEAREST = 1e-12  # of x's own size, where a step still has a few digits
_SMALLEST_POINT = 1e-8  # a smaller x counts as this, or the rungs would be too many

_LEVEL = 1e-3  # the spread of values that are meant to be the same
_AT_THE_LEVEL = 3  # samples; at the rest the divisor may be 0, as after a ReLU
_SLOWEST_FADING = 5e-4  # of a dip is left at 16 times its half-width, if it fades like a power
_SCALE_FREE = 2.5  # growth of the drop on a ring four times as wide: 1 around 0 / 0, 4 for Laplace, 16 if smooth
_ROUNDING = 1e-9  # of a correlation

_OVERSHOOT = 1 / 64  # of a departure: the most by which rounding could put k(x, y) above k(x, x)
_RUNGS = 80
_ROUGH = 1.9  # a law t^p is rough below this; a constant added to t² leaves its drop as it was

_WEIGHTY = 1e-6  # of the largest weight: a point with less plays no part
_STEEPNESS = 2, 60  # −t k″ / k′ at a floor: 3 for 1 / t², and 41 where exp(−t²) is 1e-9


class Guard(NamedTuple):
    error: float  # that it may cause in an entry
    place: str


class Switch(NamedTuple):
    """What changes at t = `at`, from inside to outside. Derivatives are multiplied by `at`, to be sizes of values."""

    at: float
    jump: float
    kink: float = 0.0
    bend: float = 0.0


class Shortfall(NamedTuple):
    """The values fall short of their law by the share (core / t)^power."""

    core: float
    power: float

    def at(self, distance: float) -> float:
        return float((self.core / max(distance, self.core)) ** self.power)


def switches(function: Callable[[Array], Array], rungs: Array, values: Array) -> Iterator[Switch]:
    """`values` are the function's at the `rungs`, which rise by a fixed ratio."""
    spikes = _spikes(rungs, values)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(spikes, 2 * _ORDER), 4 * _ORDER + 1)
    is_peak = spikes == windows[:, _ORDER + 1 : -_ORDER - 1].max(axis=1)
    below, above = np.sqrt(windows[:, 0]), np.sqrt(windows[:, -1])  # a power of t has their product in between
    prominence = is_peak * spikes / np.where(below * above > 0, below * above, (below + above) ** 2)
    for at in np.argsort(-prominence)[:_MOST_TRIED]:
        if prominence[at] > 2 and (found := _zoomed(function, rungs[at], rungs[1] / rungs[0], rungs[[0, -1]])):
            yield found


def _spikes(rungs: Array, values: Array) -> Array:
    """No lower than the values' own rounding."""
    differences = _without(values, rungs[1] / rungs[0], range(_ORDER))
    rounding = EPS * np.convolve(np.abs(values), np.ones(_ORDER + 1), "valid")
    return np.asarray(np.nan_to_num(np.abs(differences) + rounding, posinf=0) + TINY)


def _without(values: Array, ratio: float, powers: range | list[int]) -> Array:
    """Differences that remove these powers of t. A second 0 removes log t."""
    return np.convolve(values, np.poly(ratio ** np.array(powers)), "valid")


def _zoomed(function: Callable[[Array], Array], start: float, ratio: float, ends: Array) -> Switch | None:
    low, high = np.clip(start * ratio ** np.array([-1, _ORDER + 1]), *ends)
    rungs = np.geomspace(low, high, (_ORDER + 2) * _ZOOM + 1)
    spikes = _spikes(rungs, values := function(rungs))
    at = int(spikes.argmax())
    inside, outside = np.s_[max(at + 1 - _FITTED, 0) : at + 1], np.s_[at + _ORDER : at + _ORDER + _FITTED]
    if spikes[at] < _SPIKE * np.median(spikes) or not _ORDER <= at < len(spikes) - _ORDER:
        return None
    if not np.isfinite(values).all():
        return None
    middle = float(rungs[at + _ORDER // 2])
    before, after = (np.polyfit(rungs[side] / middle - 1, values[side], _ORDER - 1) for side in (inside, outside))
    half_bend, kink, gap = (after - before)[-3:].tolist()
    # If it is not quite at the middle, a kink looks like a slight jump there, and a bend like a slight kink.
    offset, bend = float(rungs[at + _ORDER] / middle - 1), 2 * half_bend
    jump = gap if abs(gap) > abs(kink) * offset + abs(half_bend) * offset**2 else 0.0
    return Switch(middle, jump, kink if abs(kink) > abs(bend) * offset else 0.0, bend)


def shortfall(rungs: Array, logs: Array) -> Shortfall | None:
    """Of values with these logarithms, from a power of t times a smooth function. The `rungs` rise by a fixed ratio."""
    rungs, logs = rungs[::2], logs[::2]  # wider steps leave more of a shortfall, beside the noise
    ratio, removed = rungs[1] / rungs[0], [0, *range(_ORDER)]
    left = _without(logs, ratio, removed)  # positive for a shortfall
    powers = np.where(left[1:] > 0, np.log(left[:-1] / left[1:]) / np.log(ratio), np.nan)
    runs = np.lib.stride_tricks.sliding_window_view(powers, _STEADY)
    is_likely = (runs.min(axis=1) > _POWERS[0]) & (runs.max(axis=1) < _POWERS[1])
    spreads = np.where(is_likely, np.ptp(runs, axis=1) / runs[:, 0], np.inf)
    if spreads[at := int(spreads.argmin())] > _SPREAD:
        return None
    power = float(runs[at].mean())
    share = left[at] / np.prod(ratio ** np.array(removed) - ratio**-power)
    return Shortfall(float(rungs[at] * share ** (1 / power)), power) if share < 1 else None


@dataclass(frozen=True)
class Line:
    """Distances are along the axis on which the line moves most. A value that the kernel fails on is NaN."""

    around: Surroundings
    start: Array
    end: Array
    entry: float = 0.0  # the share of the way at which it enters the domain

    @cached_property
    def length(self) -> float:
        return float(np.abs(self.end - self.start).max())

    @cached_property
    def rungs(self) -> Array:
        size = float(np.abs(self.start * self.around.free).max()) or self.length
        nearest = _NEAREST * min(max(size, _SMALLEST_POINT), self.length)
        return _rungs_between(max(nearest, self.entry * self.length), self.length)

    @cached_property
    def fine_rungs(self) -> Array:
        """For the far part, where values may fall like exp(−t²)."""
        return _rungs_between(_FAR * self.length, self.length, _FINE_RUNGS_TO_DOUBLE)

    def points(self, distances: Array) -> Array:
        return self.around.toward(self.start, self.end, distances / self.length)

    def row_at(self, distances: Array) -> Array:
        """k(x, y), for y at each distance."""
        return np.asarray(self.around.subject(self.start[None], self.points(distances), finite=False)[0])

    def diagonal_at(self, distances: Array) -> Array:
        """k(y, y)."""
        return self.around.diagonal(self.points(distances))

    @cached_property
    def own(self) -> float:
        """k(x, x)."""
        return float(self.around.diagonal(self.start[None])[0])

    @cached_property
    def row(self) -> Array:
        return self.row_at(self.rungs)

    @cached_property
    def diagonal(self) -> Array:
        some = self.diagonal_at(self.rungs[:: -(-len(self.rungs) // _FEW)])
        is_level = (np.append(some, self.around.ordinary_diagonal) == some[0]).all()  # which spares many calls
        return np.full(len(self.rungs), some[0]) if is_level else self.diagonal_at(self.rungs)

    def switches(self, function: Callable[[Array], Array], values: Array) -> Iterator[Switch]:
        """Of the row or the diagonal, starting with any that lies below every rung."""
        yield Switch(float(self.rungs[0]), float(values[0]) - self.own)
        yield from switches(function, self.rungs, values)

    def dip_within(self, distance: float) -> float:
        """How far k(x, x) lies below a parabola through k(y, y) at t, 2t and 4t, at most, for t up to this."""
        near = self.rungs[self.rungs < min(distance, self.length / 4)]
        first, second, third = (np.interp(times * near, self.rungs, self.diagonal) for times in (1, 2, 4))
        return float(np.nanmax((8 * first - 6 * second + third) / 3 - self.own, initial=0))

    @cached_property
    def drop(self) -> Array:
        """(k(x, x) + k(y, y)) / 2 − k(x, y). For a kernel it is half the squared distance between features."""
        return (self.own + self.diagonal) / 2 - self.row

    def drop_at(self, distance: float) -> float:
        return float(np.interp(distance, self.rungs, self.drop))

    @cached_property
    def kernel_length(self) -> float:
        """The distance at which half of the drop has come about, leaving aside a step at the start."""
        change = np.nan_to_num(np.abs(self.drop - self.drop[0]))
        half = float(self.rungs[(change >= change.max() / 2).argmax()])
        if half < self.length / 4:
            return half
        # It is still falling at the end, and no kernel falls faster than a parabola.
        return half * math.sqrt(max(1.0, abs(self.own) / max(float(change.max()), TINY)))


def _rungs_between(low: float, high: float, to_double: int = RUNGS_TO_DOUBLE) -> Array:
    return np.geomspace(low, high, max(2 * _FEW, round(to_double * float(np.log2(high / low)))))


def lines_from(around: Surroundings, points: Array) -> list[Line]:
    """One from each point and two from the first. A guard on an angle does not show along a radius."""
    steps = around.samples - points[0]
    radial = np.abs(steps @ points[0]) / (np.linalg.norm(steps, axis=1) + TINY) + np.where(steps.any(axis=1), 0, np.inf)
    across = around.samples[radial.argmin()]
    ends = [around.far_from(points[0]), across, *around.samples[::-1]]
    pairs = list(zip([points[0], *points], ends, strict=False))
    if len(points) > 1 and np.ptp(diagonal := around.diagonal(points)) > 0:  # others may lead where k(x, x) stays low
        pairs.append((points[diagonal.argmin()], points[diagonal.argmax()]))
    lines = (Line(around, x, around.moved(x, end)) for x, end in pairs)
    return [line for line in lines if line.length > TINY]


def lines_across(around: Surroundings) -> list[Line]:
    """The longest, both ways and along one axis, since another factor may vanish where a line meets a guard."""
    start, end = around.diameter
    on_axis = np.where(np.abs(end - start) == np.abs(end - start).max(), end, start)
    return [
        Line(around, *ends)
        for ends in ((start, end), (end, start), (start, on_axis))
        if np.abs(end - start).max() > TINY
    ]


def ray_through(around: Surroundings, point: Array) -> Line | None:
    """From the origin to the domain's edge. If the origin is outside, the longest such line, through a corner."""
    box, free, origin = around.domain.hull, around.free, np.where(around.free, 0.0, point)
    corner = np.where(free, np.where(-box.low > box.high, box.low, box.high), point)
    if isinstance(space_of(around.domain), Sphere):
        return None
    if around.domain.discrete:
        stretch = np.abs(corner - origin).max() / np.abs(point - origin).max()
    elif (entry := float(np.nan_to_num(box.project(origin) / corner)[free].max())) > 0:
        return Line(around, origin, corner, entry) if entry < 1 else None
    else:
        stretch = (np.where(point > 0, box.high, box.low) / point)[free & (point != 0)].min()
    return Line(around, origin, origin + stretch * (point - origin))


def dips(line: Line, candidate: Witness) -> Iterator[Guard]:
    """Follow k(y, y) outwards from a point that may lie in one."""
    if line.own + line.around.lift < 0 or (line.diagonal == line.own).all():
        return
    for depth, width in _dips(line):
        is_faint = depth < LARGEST_GUARD * line.own  # in a term that another outweighs, so that no ring shows it
        if GUARD_SAFETY * depth > candidate.depth / 2 and breaks_down(
            line.around, line.start, np.inf if is_faint else width
        ):
            yield Guard(GUARD_SAFETY * depth, DIVISOR)


def _dips(line: Line) -> Iterator[tuple[float, float]]:
    """The depth and width of each that has a guard's shape."""
    values, widest = line.diagonal + line.around.lift, GUARD_WIDTH * line.around.unit
    for switch in line.switches(line.diagonal_at, line.diagonal):
        if switch.at < widest:
            yield min(abs(switch.jump) + abs(switch.kink), line.dip_within(2 * switch.at)), switch.at
    if (short := shortfall(line.rungs, np.log(values))) and _is_added_constant(short, line.around):
        yield (
            line.dip_within(max(2 * short.core, widest)),
            max(short.core, min(line.kernel_length, widest) / GUARD_SAFETY),
        )
    yield from _dip_in_a_constant(line, values)


def _dip_in_a_constant(line: Line, values: Array) -> Iterator[tuple[float, float]]:
    """If k(x, x) is meant to be constant, its shortfall can be read off, wherever the divisor's zero may lie."""
    around, own = line.around, line.own + line.around.lift
    ordinary = around.ordinary_diagonal + around.lift
    level = max(float(ordinary.max()), float(np.nanmax(values)))
    dip, rise = level - own, values - own
    width, halved = (float(line.rungs[each > dip / 2].min(initial=line.length)) for each in (np.abs(rise), rise))
    beyond = values[line.rungs > 16 * halved]
    constant = dip * min(1.0, width / around.unit) ** 2  # that would cause this dip, if added to a square
    variation = min(level, GUARD_SAFETY**2 * np.ptp(around.ordinary))  # a nearly constant kernel has little to lose
    if (
        np.count_nonzero(ordinary > (1 - _LEVEL) * level) >= _AT_THE_LEVEL
        and (len(beyond) < 4 or np.ptp(beyond) > _SLOWEST_FADING * dip)
        and constant < 2 * LARGEST_GUARD * variation
    ):
        yield dip, width


def towards_the_origin(lines: list[Line], candidate: Witness) -> Iterator[Guard]:
    """Most divisors vanish at the origin, and a constant that is added to one is felt far from there."""
    by_size = {float(np.abs(line.start * line.around.free).max()): line for line in lines}
    if not (size := min(filter(None, by_size), default=0.0)):
        return
    around = by_size[size].around
    if (ray := ray_through(around, by_size[size].start)) and ((values := ray.diagonal + around.lift) >= 0).all():
        # A polynomial that is added to the quotient leaves no trace unless the logarithm is taken.
        short = shortfall(ray.rungs, np.log(values)) or shortfall(ray.rungs, values / values[0])
        if short and _is_added_constant(short, around):
            nearest = around.moved(ray.start, ray.start)
            if breaks_down(around, nearest, short.core if np.array_equal(nearest, ray.start) else np.inf):
                yield Guard(GUARD_SAFETY * short.at(size) * candidate.size, DIVISOR)


def _is_added_constant(short: Shortfall, around: Surroundings) -> bool:
    """Beside a high power of the norm, even a tiny constant has a wide core."""
    return bool(short.core < max(GUARD_WIDTH, LARGEST_GUARD ** (1 / short.power)) * around.unit)


def breaks_down(around: Surroundings, point: Array, width: float) -> bool:
    """Does the formula need a guard within this distance of the point? If not, a dip there is a dent.

    Around 0 / 0, points on a small ring are as unlike each other as those on a large one. If the dip is too narrow or
    too wide to look at so, it is enough that the kernel is not stationary.
    """
    box, free, widest = around.domain.hull, around.free, GUARD_WIDTH * around.unit
    if free.sum() == 1 and (box.low * box.high)[free] >= 0 and np.abs(point[free]) < max(widest, width):
        return True  # on a half-line even the cosine is constant
    if _is_stationary(around, point):
        return False
    if not GUARD_SPECK * around.unit < width < widest:
        return True
    for radius in (2 * GUARD_SAFETY * width, 2 * widest):  # the point may lie at the edge of a wider dip
        here, wider = (_drop_on_a_ring(around, point, each) for each in (radius, 4 * radius))
        elsewhere = _drop_on_a_ring(around, around.far_from(point), radius)
        if here + _ROUNDING > max(wider / _SCALE_FREE, 2 * elsewhere):
            return True
    return False


def _drop_on_a_ring(around: Surroundings, centre: Array, radius: float) -> float:
    """The largest 1 − correlation, among the points that are out of any dip."""
    steps = np.vstack([around.samples - centre, centre - around.samples])
    steps *= radius / (np.abs(steps).max(axis=1, keepdims=True) + TINY)
    ring = around.moved(centre, centre + steps)
    points = np.vstack([centre, ring[np.abs(ring - centre).max(axis=1) > radius / 2]])
    gram = around.subject(points) + around.lift
    diagonal, lengths = gram.diagonal(), np.sqrt(np.abs(gram.diagonal()) + TINY)
    is_out = diagonal - diagonal[0] >= (diagonal.max() - diagonal[0]) / 8 - _ROUNDING * abs(diagonal.max())
    is_out |= np.ptp(points[is_out], axis=0).max() < radius / 2  # the rest lie down a slope
    is_out[0] = False
    return float((1 - gram / lengths / lengths[:, None])[is_out][:, is_out].max(initial=0))


def _is_stationary(around: Surroundings, near: Array) -> bool:
    """Does shifting a set leave the kernel as it was? The set keeps clear of a dip at `near`."""
    steps, shift = around.samples - near, (around.far_from(near) - near) / 2
    distances = np.geomspace(2 * GUARD_WIDTH * around.unit, around.domain.widths[around.free].max() / 2, len(steps))
    cluster = near + steps * np.minimum(distances / (np.abs(steps).max(axis=1) + TINY), 1 / 2)[:, None]
    here, there = (around.subject(around.moved(near, points)) for points in (cluster, cluster + shift))
    return bool(np.abs(here - there).max() < _LEVEL * np.ptp(here))


def switch_between_close_points(line: Line, switch: Switch, candidate: Witness) -> Iterator[Guard]:
    """A floor under a distance, a clamped cosine, a limit filled in near 0, or a loose test for equality."""
    around, length, size, step = line.around, line.kernel_length, abs(line.own + line.around.lift), -switch.jump
    is_tiny, unit = switch.at < GUARD_EQUALITY * around.unit, max(length, around.unit)
    # A guard keeps the law from changing, so it departs by no more than the law changes next door.
    # If it jumps, that is to rejoin the law, whose slope it then takes up too.
    change = GUARD_SAFETY * (line.drop_at(2.4 * switch.at) - line.drop_at(1.2 * switch.at))
    is_held = switch.at < GUARD_HOLDS * length and -switch.kink < change and abs(step) < GUARD_SAFETY * abs(switch.kink)
    is_held &= is_tiny or abs(step) < GUARD_HOLDS * size
    lowered = GUARD_SAFETY * max(-switch.kink, 0) - step  # k(x, x), from what the law would give
    error = lowered * (is_held and not (line.drop[line.rungs < switch.at] < _OVERSHOOT * -lowered).any())
    # If k(x, x) is raised, that is valid white noise, and only a pair within the tolerance is wrong.
    is_equality = switch.at < GUARD_EQUALITY * unit and switch.at * step < GUARD_SPECK * unit * size
    if (is_held or is_equality) and has_pair_within(candidate, line.drop_at(switch.at / 1.2) + step / 2):
        error = max(error, step)
    if error > candidate.depth / 2 and (switch.at < GUARD_SPECK * around.unit or _moves_with_the_point(line, switch)):
        yield Guard(error, CLOSE)
    # Near 0 / 0 the kernel's own length shrinks to nothing, and a guard may change anything but k(x, x).
    is_short = length < min(GUARD_EQUALITY * around.unit, GUARD_HOLDS * line.length)
    if is_tiny and is_short and switch.at > line.rungs[0] and breaks_down(around, line.start, switch.at):
        yield Guard(GUARD_SAFETY * (abs(step) + abs(switch.kink)), DIVISOR)


def constant_between_close_points(line: Line) -> Iterator[Guard]:
    """One that is added to the distance or its square, or that stands in for a distance of 0."""
    around, length = line.around, line.kernel_length
    if (short := shortfall(line.rungs, np.log(line.drop))) and short.power < _ROUGH:
        lowered = line.drop_at(2 * short.core) / (2**short.power - 1)
        # A stand-in for a distance of 0 leaves closer pairs above k(x, x), so it must be as tiny as a tolerance.
        is_stand_in, overshoots = line.drop[0] < -lowered / GUARD_SAFETY, (line.drop < _OVERSHOOT * -lowered).any()
        if short.core < (GUARD_SPECK * is_stand_in if overshoots else GUARD_WIDTH) * min(length, around.unit):
            yield Guard(GUARD_SAFETY * lowered, CLOSE)
    # With ε added to the distance, a smooth law t² gains the share 2ε / t, and every value moves by ε times the slope.
    if (
        (gain := shortfall(line.rungs, -np.log(line.drop)))
        and round(gain.power) == 1
        and gain.core < 2 * GUARD_PADDING * around.unit
    ):
        yield Guard(gain.core * float(np.nanmax(line.drop)) / min(length, line.length), "by padding the distance")


def floor_in_float32(line: Line) -> Iterator[Guard]:
    """Rounding hides the kink of a slight floor there. But a kernel's drop grows at most like t², unless held back."""
    if (line.row.astype(np.float32) == line.row).all():
        near, far = np.s_[:-RUNGS_TO_DOUBLE], np.s_[RUNGS_TO_DOUBLE:]
        growth = (line.rungs[far] / line.rungs[near]) ** 2
        excess = (line.drop[far] - growth * line.drop[near]) / (growth - 1)
        at = int(np.where(line.rungs[near] < GUARD_HOLDS * line.kernel_length, excess, -np.inf).argmax())
        lowered, is_lasting = float(excess[at]), excess[at : at + RUNGS_TO_DOUBLE + 1].min() > 0  # unlike a bump's
        if is_lasting and lowered < GUARD_FLOOR_SINGLE * max(abs(line.own), line.around.lift):
            yield Guard(GUARD_SAFETY * lowered, CLOSE)


def _moves_with_the_point(line: Line, switch: Switch) -> bool:
    """If not, it is the edge of a region that the point happens to lie near."""
    beyond = Line(line.around, line.points(np.array([min(2 * switch.at, line.length / 2)]))[0], line.end)
    rungs = switch.at * np.geomspace(1 / GUARD_SAFETY, GUARD_SAFETY, _RUNGS)
    return any(switches(beyond.row_at, rungs, beyond.row_at(rungs)))


def has_pair_within(candidate: Witness, drop: float) -> bool:
    diagonal, points = candidate.gram.diagonal(), candidate.points
    rows, columns = np.nonzero(np.triu(drops(candidate.gram, diagonal, diagonal) < drop, 1))
    return bool((points[rows[: len(points)]] != points[columns[: len(points)]]).any())


def suspects(candidate: Witness, sizes: Array) -> list[int]:
    """The points at which to look: the two weightiest, the smallest, and those whose k(x, x) is extreme."""
    weights = np.abs(candidate.weights)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > _WEIGHTY * weights.max())]
    least = (order[measure[order].argmin()] for measure in (candidate.gram.diagonal(), sizes))
    huge = [candidate.gram.diagonal().argmax()] if candidate.size > GUARD_CEILING else []
    return list(dict.fromkeys(map(int, [*order[:2], *least, *huge])))


def guard_at(around: Surroundings, points: Array, candidate: Witness, *, finely: bool = True) -> Guard | None:
    """A guard at one of these points that explains the violation. Each error is a bound, so it needs little margin."""
    with suppress(KernelFault):
        guards = _guards(around, points, candidate, finely) if around.free.any() else ()
        return next((guard for guard in guards if guard.error > candidate.depth / 2), None)
    return None


def _guards(around: Surroundings, points: Array, candidate: Witness, finely: bool) -> Iterator[Guard]:
    lines = lines_from(around, points)
    if lines and not is_slight(candidate, max(candidate.size, around.ordinary_size)):
        lines = _with_sudden_change(lines, candidate.depth / (2 * GUARD_SAFETY))
    for line in lines:
        for switch in line.switches(line.row_at, line.row):
            yield from switch_between_close_points(line, switch, candidate)
        yield from constant_between_close_points(line)
        yield from floor_in_float32(line)
        yield from dips(line, candidate)
    yield from towards_the_origin(lines, candidate)
    if finely and candidate.depth < 2 * GUARD_SAFETY * GUARD_FLOOR * candidate.size:
        yield from _slight_kinks([*lines[:2], *lines_across(around)], candidate)
    if candidate.size > GUARD_CEILING or 0 < candidate.gram.diagonal().min() < GUARD_FLOOR * around.ordinary_size:
        diagonal = around.diagonal(points)
        for at in {diagonal.argmax(), diagonal.argmin()}:
            yield from _at_an_extreme(around, points[at], candidate.size)


def _with_sudden_change(lines: list[Line], least: float) -> list[Line]:
    """Only a gross change near a point can explain a gross violation. One call for that spares a slow kernel many."""
    around, distances = (
        lines[0].around,
        np.array([0, 2 * GUARD_WIDTH, 4 * GUARD_WIDTH, 6 * GUARD_WIDTH, GUARD_EQUALITY]),
    )
    points = [line.points(distances * min(around.unit, line.length / distances.max())) for line in lines]
    whole = around.subject(np.vstack(points), finite=False).reshape((len(lines), len(distances)) * 2)
    grams = np.einsum("iaib->iab", whole)
    dips, falls = np.diff(np.einsum("iaa->ia", grams[:, :4, :4]), 3)[:, 0], grams[:, 0, 0] - grams[:, 0, -1]
    return [line for line, change in zip(lines, np.abs(dips) + np.abs(falls), strict=True) if not change < least]


def is_slight(candidate: Witness, size: float) -> bool:
    """Is the violation slight beside values of this size, or are two of its points nearly alike?"""
    return candidate.depth < SLIGHT_VIOLATION * size or has_pair_within(candidate, SLIGHT_VIOLATION * size)


def _at_an_extreme(around: Surroundings, point: Array, size: float) -> Iterator[Guard]:
    """Far from the origin, a clipped exponent stops k(x, x) from overflowing or underflowing."""
    box = around.domain.hull
    ray = Line(around, around.moved(point, 0 * point), around.moved(point, np.where(point > 0, box.high, box.low)))
    if not ray.length or not ((values := ray.diagonal_at(rungs := ray.fine_rungs)) > 0).all():
        return
    for switch in switches(lambda distances: np.log(ray.diagonal_at(distances)), rungs, np.log(values)):
        level = float(np.interp(switch.at, rungs, values))
        if switch.kink < 0 and GUARD_CEILING * max(1.0, ray.own) < level < GUARD_SAFETY * size:
            yield Guard(size, f"as a ceiling of {level:.1g} on its values")
        if switch.kink > 1 and level < GUARD_FLOOR * values.max():
            yield Guard(GUARD_SAFETY * level, f"as a floor of {level:.1g} under its values")


def _slight_kinks(lines: list[Line], candidate: Witness) -> Iterator[Guard]:
    """Those that a steep or curved term hides show on finer rungs."""
    for line in lines:
        for switch in switches(line.row_at, line.fine_rungs, line.row_at(line.fine_rungs)):
            yield from _floor_in_the_tail(switch, max(candidate.size, abs(line.own)))
            yield from switch_between_close_points(line, switch, candidate)


def _floor_in_the_tail(switch: Switch, size: float) -> Iterator[Guard]:
    """A term that was falling like exp(−a t) stops at a floor f. That is a kink of a f and a bend of −a² f."""
    is_floor = not switch.jump and switch.kink and _STEEPNESS[0] < -switch.bend / switch.kink < _STEEPNESS[1]
    if is_floor and (floor := abs(switch.kink / switch.bend * switch.kink)) < GUARD_FLOOR * size:
        yield Guard(GUARD_SAFETY * floor, f"as a floor of {floor:.1g} under its values")
