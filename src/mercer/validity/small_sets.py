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
from mercer.validity.trusted.algebra.intervals import around
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.point_sets import Point, PointSet, gram, lies_in, refuting_value
from mercer.validity.trusted.question import Question, Scope

Shape = list[tuple[int, ...]]
Trial = tuple[tuple[Point, ...], int]  # points, and the bits to work in
_CIRCLE_BITS, _FEW_ON_A_CIRCLE = 256, 10
_USUAL = tuple(map(Fraction, ("1", "0.5", "0.1", "2", "0.01", "10")))
_EXTREME = tuple(Fraction(10) ** k for k in (-3, -4, -6, 2, 4, -9, 8, -15, 20, -30, -60, 100, -160))
_MOST_BITS = 4000
_LARGEST_WEIGHTS = (
    *range(1, 11),
    15,
    20,
    35,
    70,
    *(10**k for k in (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50, 100, 200)),
)


def _simplex(dim: int, order: int) -> Shape:
    return sorted((each for each in itertools.product(range(order + 1), repeat=dim) if sum(each) <= order), key=sum)


def _shapes(dim: int, thorough: bool) -> Iterator[tuple[Shape, Sequence[Fraction]]]:
    spacings = (*_USUAL, *_EXTREME) if thorough else _USUAL
    yield _simplex(1, 6), _EXTREME if thorough else _USUAL
    if dim > 1:
        yield _simplex(2, 3), _EXTREME[:6] if thorough else _USUAL[:3]
    if thorough:
        yield _simplex(1, 24), (*_USUAL, *_EXTREME[:2])
        if dim > 1:
            yield [(k, k * (dim > 1), *[k] * (min(dim, 12) - 2)) for k in range(8)], spacings[:8]
            yield (
                [tuple(k * (axis == min(dim, 12) - 1) for axis in range(min(dim, 12))) for k in range(8)],
                spacings[:10],
            )
            yield _simplex(2, 7), _USUAL[1::3]
        for width, order in ((3, 4), (4, 3), (6, 2)) if dim > 2 else ():
            yield _simplex(min(width, dim), order), _USUAL[:3:2]


def _placements(scope: Scope, shape: Shape, spacing: Fraction, anywhere: bool) -> Iterator[tuple[Point, ...]]:
    dim, reach = scope.fewest, max(map(max, shape))
    padded = [(*each, *[0] * (dim - len(each))) for each in shape]
    if scope.radius is not None:
        yield tuple((Fraction(1), *(spacing * k for k in each[:-1])) for each in padded)
        return
    spans = [scope.interval(axis) for axis in range(dim)]
    steps = [spacing * (_round_below((s.high - s.low) / reach) if s.finite else 1) for s in spans]
    home = [min(max(Fraction(0), span.low), span.high) for span in spans]
    starts = [
        (home, 1),
        (home, -1),
        (
            [
                h + Fraction(3 + axis % 3, 10) * step / spacing
                for axis, (h, step) in enumerate(zip(home, steps, strict=True))
            ],
            1,
        ),
    ]
    if spans[0].finite and all(span.finite for span in spans):
        starts += [([span.low for span in spans], 1), ([span.high for span in spans], -1)]
    else:
        starts.append(([h - step * (reach // 2) for h, step in zip(home, steps, strict=True)], 1))
    sets = (
        tuple(tuple(a + side * k * h for a, k, h in zip(start, each, steps, strict=True)) for each in padded)
        for start, side in starts
    )
    yield from itertools.islice(dict.fromkeys(each for each in sets if lies_in(scope, each)), 1 if anywhere else None)


def _round_below(value: Fraction) -> Fraction:
    if not value:
        return value
    unit = Fraction(10) ** math.floor(math.log10(value))
    return value // unit * unit


def _circles(dim: int) -> Iterator[tuple[Point, ...]]:
    for count in (4, 6, 8, 12, 32, 64):
        angles = 2 * np.pi * np.arange(count) / count
        rows = np.column_stack([np.cos(angles), np.sin(angles)]).round(3 if count < 20 else 9)
        yield tuple((*(Fraction(str(value)) for value in row.tolist()), *[Fraction(0)] * (dim - 2)) for row in rows)


def among_small_sets(question: Question, scope: Scope, *, thorough: bool) -> PointSet | None:
    circles = _circles(scope.fewest) if scope.radius is not None else ()
    first = ((circle, _CIRCLE_BITS) for circle in circles if (len(circle) > _FEW_ON_A_CIRCLE) == thorough)
    shapes = _shapes(scope.fewest - (scope.radius is not None), thorough)
    found = _first_failing(question, scope, itertools.chain(first, _placed(question, scope, shapes)))
    if found and len(found.points) > 3:  # three will do at a finer spacing, if the flaw is at distance 0
        trios = [(_simplex(1, 2), sorted((each for each in (*_USUAL, *_EXTREME) if each < 1), reverse=True)[:9])]
        return _first_failing(question, scope, _placed(question, scope, trios)) or found
    return found


def _placed(question: Question, scope: Scope, shapes: Iterable[tuple[Shape, Sequence[Fraction]]]) -> Iterator[Trial]:
    for shape, spacings in shapes:
        for spacing in spacings:
            for points in _placements(scope, shape, spacing, question.in_distance is not None):
                yield points, _bits_for(spacing, shape)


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
    usable = [at for at in range(len(points)) if matrix[at, at].is_finite()]
    for at in list(usable):
        if not all(matrix[at, other].is_finite() for other in usable):
            usable.remove(at)
    for i, j in itertools.combinations(usable, 2):
        if matrix[i, j] != matrix[j, i]:
            return PointSet((points[i], points[j]), ())
    if not usable:
        return None
    entries = matrix[np.ix_(usable, usable)].ravel()
    size, error = max(abs(each).upper() for each in entries), max(each.rad() for each in entries)
    ridge = arb(size * arb(2) ** (-bits // 2) + 4 * len(usable) * error).mid()
    if not ridge > 0 or (weights := _negative_direction(question, matrix, usable, ridge)) is None:
        return None
    chosen = usable[: len(weights)]
    for at in chosen[-2::-1]:
        if fewer := _negative_direction(question, matrix, rest := [each for each in chosen if each != at], ridge):
            chosen = rest[: len(fewer)]
    return _with_round_weights(
        question, scope, tuple(points[at] for at in chosen), _steepest(question, matrix, chosen, ridge, bits)
    )


def _negative_direction(question: Question, matrix: Any, chosen: list[int], ridge: arb) -> list[arb] | None:
    """Weights on the first few chosen points, from the first negative pivot of K + ridge·I."""
    block = matrix[np.ix_(chosen, chosen)] if chosen else np.empty((0, 0))
    if question.kind == "variogram":  # its weights sum to zero, so the first point's follows from the rest
        block = block[1:, :1] + block[:1, 1:] - block[1:, 1:] - block[:1, :1]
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
    low, high, best = 0.0, float(bits), _negative_direction(question, matrix, chosen, ridge) or []
    while high - low > 0.02:
        middle = (low + high) / 2
        weights = _negative_direction(question, matrix, chosen, (ridge * arb(2) ** middle).mid())
        low, high, best = (middle, high, weights) if weights else (low, middle, best)
    return best + [arb(0)] * (len(chosen) - len(best))


def _with_round_weights(
    question: Question, scope: Scope, points: tuple[Point, ...], weights: list[arb]
) -> PointSet | None:
    exact = [around(weight.mid()).low for weight in weights]
    matrix, top = gram(question, scope, points), max(exact, key=abs)
    for largest in _LARGEST_WEIGHTS:
        whole = [round(weight / top * largest) for weight in exact]
        whole[exact.index(top)] -= sum(whole) * (question.kind == "variogram")
        v = np.array(whole, dtype=object) * (-1 if next(filter(None, whole), 0) < 0 else 1)
        if (v @ matrix @ v) * (1 if question.kind == "kernel" else -1) < 0:
            used = sorted((point, Fraction(weight)) for point, weight in zip(points, v, strict=True) if weight)
            found = PointSet(*map(tuple, zip(*used, strict=True)))
            refuting_value(question, scope, found)
            return found
    return None
