"""Guards on a divisor. Where it nearly vanishes they leave a narrow dip in k(x, x), but never make that negative."""

from collections.abc import Iterator

import numpy as np

from mercer.counterexamples.confirm.departures import Shortfall, shortfall
from mercer.counterexamples.confirm.lines import Line, ray_through
from mercer.counterexamples.confirm.negligible import DIVISOR, NARROW, SAFETY, SPECK, Guard
from mercer.counterexamples.confirm.surroundings import TINY, Surroundings
from mercer.formulas.balls import LARGEST_GUARD
from mercer.subject.domains import Array
from mercer.subject.witness import Candidate

_LEVEL = 1e-3  # the spread of values that are meant to be the same
_AT_THE_LEVEL = 3  # samples; at the rest the divisor may be 0, as after a ReLU
_SLOWEST_FADING = 5e-4  # of a dip is left at 16 times its half-width, if it fades like a power
_SCALE_FREE = 2.5  # growth of the drop on a ring four times as wide: 1 around 0 / 0, 4 for Laplace, 16 if smooth
_ROUNDING = 1e-9  # of a correlation


def dips(line: Line, candidate: Candidate) -> Iterator[Guard]:
    """Follow k(y, y) outwards from a point that may lie in one."""
    if line.own + line.around.lift < 0 or (line.diagonal == line.own).all():
        return
    for depth, width in _dips(line):
        is_faint = depth < LARGEST_GUARD * line.own  # in a term that another outweighs, so that no ring shows it
        if SAFETY * depth > candidate.depth / 2 and breaks_down(line.around, line.start, np.inf if is_faint else width):
            yield Guard(SAFETY * depth, DIVISOR)


def _dips(line: Line) -> Iterator[tuple[float, float]]:
    """The depth and width of each that has a guard's shape."""
    values, widest = line.diagonal + line.around.lift, NARROW * line.around.unit
    for switch in line.switches(line.diagonal_at, line.diagonal):
        if switch.at < widest:
            yield min(abs(switch.jump) + abs(switch.kink), line.dip_within(2 * switch.at)), switch.at
    if (short := shortfall(line.rungs, np.log(values))) and _is_added_constant(short, line.around):
        yield line.dip_within(max(2 * short.core, widest)), max(short.core, min(line.kernel_length, widest) / SAFETY)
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
    variation = min(level, SAFETY**2 * np.ptp(around.ordinary))  # a nearly constant kernel has little to lose
    if (
        np.count_nonzero(ordinary > (1 - _LEVEL) * level) >= _AT_THE_LEVEL
        and (len(beyond) < 4 or np.ptp(beyond) > _SLOWEST_FADING * dip)
        and constant < 2 * LARGEST_GUARD * variation
    ):
        yield dip, width


def towards_the_origin(lines: list[Line], candidate: Candidate) -> Iterator[Guard]:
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
                yield Guard(SAFETY * short.at(size) * candidate.size, DIVISOR)


def _is_added_constant(short: Shortfall, around: Surroundings) -> bool:
    """Beside a high power of the norm, even a tiny constant has a wide core."""
    return bool(short.core < max(NARROW, LARGEST_GUARD ** (1 / short.power)) * around.unit)


def breaks_down(around: Surroundings, point: Array, width: float) -> bool:
    """Does the formula need a guard within this distance of the point? If not, a dip there is a dent.

    Around 0 / 0, points on a small ring are as unlike each other as those on a large one. If the dip is too narrow or
    too wide to look at so, it is enough that the kernel is not stationary.
    """
    box, free, widest = around.domain.hull, around.free, NARROW * around.unit
    if free.sum() == 1 and (box.low * box.high)[free] >= 0 and np.abs(point[free]) < max(widest, width):
        return True  # on a half-line even the cosine is constant
    if _is_stationary(around, point):
        return False
    if not SPECK * around.unit < width < widest:
        return True
    for radius in (2 * SAFETY * width, 2 * widest):  # the point may lie at the edge of a wider dip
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
    gram = around.probe(points) + around.lift
    diagonal, lengths = gram.diagonal(), np.sqrt(np.abs(gram.diagonal()) + TINY)
    is_out = diagonal - diagonal[0] >= (diagonal.max() - diagonal[0]) / 8 - _ROUNDING * abs(diagonal.max())
    is_out |= np.ptp(points[is_out], axis=0).max() < radius / 2  # the rest lie down a slope
    is_out[0] = False
    return float((1 - gram / lengths / lengths[:, None])[is_out][:, is_out].max(initial=0))


def _is_stationary(around: Surroundings, near: Array) -> bool:
    """Does shifting a set leave the kernel as it was? The set keeps clear of a dip at `near`."""
    steps, shift = around.samples - near, (around.far_from(near) - near) / 2
    distances = np.geomspace(2 * NARROW * around.unit, around.domain.widths[around.free].max() / 2, len(steps))
    cluster = near + steps * np.minimum(distances / (np.abs(steps).max(axis=1) + TINY), 1 / 2)[:, None]
    here, there = (around.probe(around.moved(near, points)) for points in (cluster, cluster + shift))
    return bool(np.abs(here - there).max() < _LEVEL * np.ptp(here))
