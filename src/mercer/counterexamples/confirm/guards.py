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

import numpy as np

from mercer.counterexamples.confirm.close_points import (
    constant_between_close_points,
    floor_in_float32,
    has_pair_within,
    switch_between_close_points,
)
from mercer.counterexamples.confirm.departures import Switch, switches
from mercer.counterexamples.confirm.divisors import dips, towards_the_origin
from mercer.counterexamples.confirm.lines import Line, lines_across, lines_from
from mercer.counterexamples.confirm.negligible import CEILING, EQUAL, FLOOR, NARROW, SAFETY, Guard
from mercer.counterexamples.confirm.surroundings import Surroundings
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.witness import Candidate

_WEIGHTY = 1e-6  # of the largest weight: a point with less plays no part
_SLIGHT = 2e-2  # of the values
_STEEPNESS = 2, 60  # −t k″ / k′ at a floor: 3 for 1 / t², and 41 where exp(−t²) is 1e-9


def suspects(candidate: Candidate, sizes: Array) -> list[int]:
    """The points at which to look: the two weightiest, the smallest, and those whose k(x, x) is extreme."""
    weights = np.abs(candidate.weights)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > _WEIGHTY * weights.max())]
    least = (order[measure[order].argmin()] for measure in (candidate.gram.diagonal(), sizes))
    huge = [candidate.gram.diagonal().argmax()] * (candidate.size > CEILING)
    return list(dict.fromkeys(map(int, [*order[:2], *least, *huge])))


def guard_at(around: Surroundings, points: Array, candidate: Candidate, *, finely: bool = True) -> Guard | None:
    """A guard at one of these points that explains the violation. Each error is a bound, so it needs little margin."""
    with suppress(KernelFault):
        guards = _guards(around, points, candidate, finely) if around.free.any() else ()
        return next((guard for guard in guards if guard.error > candidate.depth / 2), None)
    return None


def _guards(around: Surroundings, points: Array, candidate: Candidate, finely: bool) -> Iterator[Guard]:
    lines = lines_from(around, points)
    if lines and not is_slight(candidate, max(candidate.size, around.ordinary_size)):
        lines = _with_sudden_change(lines, candidate.depth / (2 * SAFETY))
    for line in lines:
        for switch in line.switches(line.row_at, line.row):
            yield from switch_between_close_points(line, switch, candidate)
        yield from constant_between_close_points(line)
        yield from floor_in_float32(line)
        yield from dips(line, candidate)
    yield from towards_the_origin(lines, candidate)
    if finely and candidate.depth < 2 * SAFETY * FLOOR * candidate.size:
        yield from _slight_kinks([*lines[:2], *lines_across(around)], candidate)
    if candidate.size > CEILING or 0 < candidate.gram.diagonal().min() < FLOOR * around.ordinary_size:
        diagonal = around.diagonal(points)
        for at in {diagonal.argmax(), diagonal.argmin()}:
            yield from _at_an_extreme(around, points[at], candidate.size)


def _with_sudden_change(lines: list[Line], least: float) -> list[Line]:
    """Only a gross change near a point can explain a gross violation. One call for that spares a slow kernel many."""
    around, distances = lines[0].around, np.array([0, 2 * NARROW, 4 * NARROW, 6 * NARROW, EQUAL])
    points = [line.points(distances * min(around.unit, line.length / distances.max())) for line in lines]
    whole = around.probe(np.vstack(points), finite=False).reshape((len(lines), len(distances)) * 2)
    grams = np.einsum("iaib->iab", whole)
    dips, drops = np.diff(np.einsum("iaa->ia", grams[:, :4, :4]), 3)[:, 0], grams[:, 0, 0] - grams[:, 0, -1]
    return [line for line, change in zip(lines, np.abs(dips) + np.abs(drops), strict=True) if not change < least]


def is_slight(candidate: Candidate, size: float) -> bool:
    """Is the violation slight beside values of this size, or are two of its points nearly alike?"""
    return candidate.depth < _SLIGHT * size or has_pair_within(candidate, _SLIGHT * size)


def _at_an_extreme(around: Surroundings, point: Array, size: float) -> Iterator[Guard]:
    """Far from the origin, a clipped exponent stops k(x, x) from overflowing or underflowing."""
    box = around.domain.hull
    ray = Line(around, around.moved(point, 0 * point), around.moved(point, np.where(point > 0, box.high, box.low)))
    if not ray.length or not ((values := ray.diagonal_at(rungs := ray.fine_rungs)) > 0).all():
        return
    for switch in switches(lambda distances: np.log(ray.diagonal_at(distances)), rungs, np.log(values)):
        level = float(np.interp(switch.at, rungs, values))
        if switch.kink < 0 and CEILING * max(1.0, ray.own) < level < SAFETY * size:
            yield Guard(size, f"as a ceiling of {level:.1g} on its values")
        if switch.kink > 1 and level < FLOOR * values.max():
            yield Guard(SAFETY * level, f"as a floor of {level:.1g} under its values")


def _slight_kinks(lines: list[Line], candidate: Candidate) -> Iterator[Guard]:
    """Those that a steep or curved term hides show on finer rungs."""
    for line in lines:
        for switch in switches(line.row_at, line.fine_rungs, line.row_at(line.fine_rungs)):
            yield from _floor_in_the_tail(switch, max(candidate.size, abs(line.own)))
            yield from switch_between_close_points(line, switch, candidate)


def _floor_in_the_tail(switch: Switch, size: float) -> Iterator[Guard]:
    """A term that was falling like exp(−a t) stops at a floor f. That is a kink of a f and a bend of −a² f."""
    is_floor = not switch.jump and switch.kink and _STEEPNESS[0] < -switch.bend / switch.kink < _STEEPNESS[1]
    if is_floor and (floor := abs(switch.kink / switch.bend * switch.kink)) < FLOOR * size:
        yield Guard(SAFETY * floor, f"as a floor of {floor:.1g} under its values")
