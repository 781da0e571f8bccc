"""The kernel along a straight line from a point x, at distances that rise by a fixed ratio."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mercer.counterexamples.confirm.departures import Switch, switches
from mercer.counterexamples.confirm.surroundings import TINY, Surroundings
from mercer.subject.domains import Array, Sphere
from mercer.subject.domains.outputs import space_of

RUNGS_TO_DOUBLE, _FINE_RUNGS_TO_DOUBLE = 4, 80
_FAR = 2e-3  # of a line
_FEW = 12  # rungs
_NEAREST = 1e-12  # of x's own size, where a step still has a few digits
_SMALLEST_POINT = 1e-8  # a smaller x counts as this, or the rungs would be too many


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
        return np.asarray(self.around.probe(self.start[None], self.points(distances), finite=False)[0])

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
