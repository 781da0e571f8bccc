"""Small regular sets, tried in high precision. Close points stand in for derivatives, and show the faintest flaw."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx

from mercer.runtime.limits import check_time
from mercer.subject.criteria import CRITERIA
from mercer.subject.weights import on_differences, whole_weights
from mercer.validity import referee
from mercer.validity.trusted.algebra.intervals import around
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.point_sets import Point, PointSet, gram, lies_in, refuting_value
from mercer.validity.trusted.question import Question, Scope

Shape = list[tuple[int, ...]]
Trial = tuple[tuple[Point, ...], int]  # points, and the bits to work in
_PLAIN_BITS = 256  # for points that are not close together
_DIGITS = (2, 6)  # of a coordinate: few enough to read, if the points still fail with those
_USUAL = tuple(map(Fraction, ("1", "0.5", "0.1", "2", "0.01", "10")))
_EXTREME = tuple(Fraction(10) ** k for k in (-3, -4, -6, 2, 4, -9, 8, -15, 20, -30, -60, 100, -160))
_MOST_BITS = 4000
_MOST_AXES = 12  # that a line crosses
_STEEPNESS = 0.02  # bits, to within which the largest ridge that still fails is found


def _simplex(dim: int, order: int) -> Shape:
    return sorted((each for each in itertools.product(range(order + 1), repeat=dim) if sum(each) <= order), key=sum)


def _shapes(dim: int, thorough: bool) -> Iterator[tuple[Shape, Sequence[Fraction]]]:
    """Each with the spacings to try. A larger shape is dearer, so it gets fewer."""
    if not thorough:
        yield _simplex(1, 6), _USUAL
        if dim > 1:
            yield _simplex(2, 3), _USUAL[:3]
        return
    yield _simplex(1, 6), _EXTREME
    if dim > 1:
        yield _simplex(2, 3), _EXTREME[:6]
    yield _simplex(1, 24), (*_USUAL, *_EXTREME[:2])
    if dim > 1:
        axes = min(dim, _MOST_AXES)
        diagonal = [(k,) * axes for k in range(8)]
        along_the_last_axis = [(0,) * (axes - 1) + (k,) for k in range(8)]
        yield diagonal, (*_USUAL, *_EXTREME[:2])
        yield along_the_last_axis, (*_USUAL, *_EXTREME[:4])
        yield _simplex(2, 7), _USUAL[1::3]
    if dim > 2:
        for width, order in ((3, 4), (4, 3), (6, 2)):
            yield _simplex(min(width, dim), order), _USUAL[:3:2]


def _placements(scope: Scope, shape: Shape, spacing: Fraction) -> Iterator[tuple[Point, ...]]:
    """The shape at the origin, beside it, and in two corners or else around it, wherever it fits."""
    dim, reach = scope.fewest, max(map(max, shape))
    padded = [each + (0,) * (dim - len(each)) for each in shape]
    if scope.radius is not None:
        yield tuple((Fraction(1), *(spacing * k for k in each[:-1])) for each in padded)
        return
    spans = [scope.interval(axis) for axis in range(dim)]
    units = [_round_below((span.high - span.low) / reach) if span.finite else Fraction(1) for span in spans]
    steps = [spacing * unit for unit in units]
    home = [min(max(Fraction(0), span.low), span.high) for span in spans]
    beside = [home[axis] + Fraction(3 + axis % 3, 10) * units[axis] for axis in range(dim)]  # off the diagonal too
    starts = [(home, 1), (home, -1), (beside, 1)]
    if all(span.finite for span in spans):
        starts += [([span.low for span in spans], 1), ([span.high for span in spans], -1)]
    else:
        starts.append(([home[axis] - steps[axis] * (reach // 2) for axis in range(dim)], 1))
    sets = (
        tuple(tuple(a + side * k * h for a, k, h in zip(start, each, steps, strict=True)) for each in padded)
        for start, side in starts
    )
    yield from dict.fromkeys(each for each in sets if lies_in(scope, each))


def _round_below(value: Fraction) -> Fraction:
    if not value:
        return value
    unit = Fraction(10) ** math.floor(math.log10(value))
    return value // unit * unit


def _circles(dim: int, thorough: bool) -> Iterator[Trial]:
    for count in (12, 32, 64) if thorough else (4, 6, 8):
        angles = 2 * np.pi * np.arange(count) / count
        places = 3 if count < 20 else 9  # few enough to read, unless the set is too large for that anyway
        rows = np.column_stack([np.cos(angles), np.sin(angles)]).round(places).tolist()
        zeros = (Fraction(0),) * (dim - 2)
        yield tuple((Fraction(str(x)), Fraction(str(y)), *zeros) for x, y in rows), _PLAIN_BITS


def among_small_sets(question: Question, scope: Scope, *, thorough: bool) -> PointSet | None:
    trials: Iterable[Trial]
    if scope.radius is None:
        trials = _placed(question, scope, _shapes(scope.fewest, thorough))
    else:
        patches = _placed(question, scope, _shapes(scope.fewest - 1, thorough))
        trials = itertools.chain(_circles(scope.fewest, thorough), patches)
    found = _first_failing(question, scope, trials)
    if found and len(found.points) > 3:  # three will do at a finer spacing, if the flaw is at distance 0
        trios = [(_simplex(1, 2), sorted((each for each in (*_USUAL, *_EXTREME) if each < 1), reverse=True)[:9])]
        return _first_failing(question, scope, _placed(question, scope, trios)) or found
    return found


def at_many_scales(question: Question, scope: Scope) -> PointSet | None:
    """Among the referee's sets, which floats sift in a millisecond or two."""
    sets = referee.point_sets(scope)
    suspects = (sets[index] for index, _ in referee.suspects(referee.grams_on(question, sets), question.kind))
    short = (
        [[float(f"{value:.{digits}g}") for value in point] for point in points]
        for points in suspects
        for digits in _DIGITS
    )
    return _first_failing(question, scope, ((referee.exact_points(scope, each), _PLAIN_BITS) for each in short))


def _placed(question: Question, scope: Scope, shapes: Iterable[tuple[Shape, Sequence[Fraction]]]) -> Iterator[Trial]:
    for shape, spacings in shapes:
        for spacing in spacings:
            for points in _placements(scope, shape, spacing):
                yield points, _bits_for(spacing, shape)
                if question.in_distance is not None:  # then every place is alike
                    break


def _first_failing(question: Question, scope: Scope, trials: Iterable[Trial]) -> PointSet | None:
    for points, bits in trials:
        with suppress(Stuck), ctx.workprec(bits):
            if found := _refutation(question, scope, points, bits):
                return found
    return None


def _bits_for(spacing: Fraction, shape: Shape) -> int:
    """A smooth kernel's pivots fall by about h² with each order, and half the digits are kept in reserve."""
    return min(192 + int(4 * max(map(sum, shape)) * (abs(math.log2(spacing)) + 2)), _MOST_BITS)


def _refutation(question: Question, scope: Scope, points: tuple[Point, ...], bits: int) -> PointSet | None:
    matrix = np.frompyfunc(arb, 1, 1)(gram(question, scope, points))
    usable = [at for at in range(len(matrix)) if matrix[at, at].is_finite()]
    for at in list(usable):
        if not all(matrix[at, other].is_finite() for other in usable):
            usable.remove(at)
    for i, j in itertools.combinations(usable, 2):
        if matrix[i, j] != matrix[j, i]:
            return PointSet.of_rows(question, points, (i, j))
    if not usable:
        return None
    entries = matrix[np.ix_(usable, usable)].ravel()
    size, error = max(abs(each).upper() for each in entries), max(each.rad() for each in entries)
    ridge = arb(size * arb(2) ** (-bits // 2) + 4 * len(usable) * error).mid()
    if not ridge > 0 or (weights := _negative_direction(question, matrix, usable, ridge)) is None:
        return None
    chosen = usable[: len(weights)]
    for at in chosen[-2::-1]:
        rest = [each for each in chosen if each != at]
        if fewer := _negative_direction(question, matrix, rest, ridge):
            chosen = rest[: len(fewer)]
    weights = _steepest(question, matrix, chosen, ridge, bits)
    return _with_round_weights(question, scope, points, matrix, chosen, weights)


def _with_round_weights(
    question: Question, scope: Scope, points: tuple[Point, ...], matrix: Any, chosen: list[int], weights: list[arb]
) -> PointSet | None:
    direction = np.array([around(weight.mid()).low for weight in weights], dtype=object)
    for v in whole_weights(direction, question.kind):
        if CRITERIA[question.kind].sign * (v @ matrix[np.ix_(chosen, chosen)] @ v) < 0:
            used = {row: Fraction(weight) for row, weight in zip(chosen, v, strict=True) if weight}
            rows = sorted(used, key=lambda row: points[row // question.outputs])
            found = PointSet.of_rows(question, points, rows, [used[row] for row in rows])
            refuting_value(question, scope, found)
            return found
    return None


def _negative_direction(question: Question, matrix: Any, chosen: list[int], ridge: arb) -> list[arb] | None:
    """Weights on the first few chosen points, from the first negative pivot of K + ridge·I."""
    block = matrix[np.ix_(chosen, chosen)] if chosen else np.empty((0, 0))
    if question.kind == "variogram":  # its weights sum to zero, so the first point's follows from the rest
        block = -on_differences(block)
    lower: list[list[arb]] = []
    pivots: list[arb] = []
    for k, row in enumerate(block.tolist()):
        check_time()
        scaled: list[arb] = []
        for j in range(k):
            scaled.append(arb(row[j] - sum(map(arb.__mul__, scaled, lower[j]))).mid())
        lower.append([(value / pivot).mid() for value, pivot in zip(scaled, pivots, strict=True)])
        pivots.append((ridge + arb(row[k] - sum(map(arb.__mul__, scaled, lower[k])))).mid())
        if not pivots[k] > 0:
            weights = [arb(0)] * k + [arb(1)]
            for j in reversed(range(k)):
                weights[j] = -sum((lower[i][j] * weights[i] for i in range(j + 1, k + 1)), arb(0)).mid()
            return weights if question.kind == "kernel" else [-sum(weights, arb(0)), *weights]
    return None


def _steepest(question: Question, matrix: Any, chosen: list[int], ridge: arb, bits: int) -> list[arb]:
    """Near the lowest eigenvector, whose rounding survives best: under the largest ridge that still fails."""
    low, high = 0.0, float(bits)
    best = _negative_direction(question, matrix, chosen, ridge) or []
    while high - low > _STEEPNESS:
        middle = (low + high) / 2
        if weights := _negative_direction(question, matrix, chosen, (ridge * arb(2) ** middle).mid()):
            low, best = middle, weights
        else:
            high = middle
    return best + [arb(0)] * (len(chosen) - len(best))
