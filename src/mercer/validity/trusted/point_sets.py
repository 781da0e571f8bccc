"""A set of points as a proof: vᵀKv is enclosed on the formula as it was written, with no algebra in between."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import repeat
from typing import Any

import numpy as np
from flint import arb, ctx

from mercer.formulas import on_balls
from mercer.formulas.evaluation import ROUNDING, Exactly
from mercer.formulas.on_balls import Real, exact
from mercer.formulas.tree import Node, rewritten
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra import display
from mercer.validity.trusted.algebra.building import add, multiply, power
from mercer.validity.trusted.algebra.constants import above
from mercer.validity.trusted.algebra.intervals import Interval
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import PARAMETER, ZERO, Expr, number, symbol
from mercer.validity.trusted.question import Question, Scope, entries_of, is_matrix
from mercer.validity.trusted.reading import read
from mercer.validity.trusted.taylor import ORDER, Jet, OnSeries, TooWide, coefficient

Point = tuple[Fraction, ...]
_PRECISIONS = (128, 512, 4096)
_MOST_SYMBOLIC = 40  # points on which vᵀKv is written out as a function of the parameter
_SAMPLES = 6
_MOST_PIECES = 60  # of a parameter's interval
_BLOCK = 4000  # numbers evaluated between two looks at the clock


@dataclass(frozen=True)
class PointSet:
    """With no weights, two points at which the formula is not symmetric. On a sphere, each is scaled onto it."""

    points: tuple[Point, ...]
    weights: tuple[Fraction, ...]
    outputs: tuple[int, ...] = ()  # where there are several, the one that is observed at each point

    @classmethod
    def of_rows(
        cls, question: Question, points: Sequence[Point], rows: Sequence[int], weights: Sequence[Fraction] = ()
    ) -> "PointSet":
        """Of these rows of the points' `gram`."""
        count = question.outputs
        outputs = tuple(row % count for row in rows) if count > 1 else ()
        return cls(tuple(points[row // count] for row in rows), tuple(weights), outputs)

    @property
    def dim(self) -> int:
        return len(self.points[0])


def gram(question: Question, scope: Scope, points: tuple[Point, ...], jet: Jet | None = None) -> Any:
    """At flint's working precision. With several outputs, each point has a row for each.

    With `jet` for the varied parameter, each entry is a series in it.
    """
    if is_matrix(question.tree):
        entries = [
            [gram(replace(question, tree=each), scope, points, jet) for each in row]
            for row in entries_of(question.tree)
        ]
        return np.array(entries).transpose(2, 0, 3, 1).reshape(len(points) * len(entries), -1)
    if question.in_distance is not None and scope.radius is None and jet is None:
        values, index = _by_distance(question, points)
        return values[index]
    rows = np.array([[exact(value) for value in point] for point in points], dtype=object)
    if scope.radius is not None:
        rows = np.array([row * on_balls.divide(exact(scope.radius), on_balls.sqrt(row @ row)) for row in rows])
    blocks = []
    step = max(1, _BLOCK // rows.size)
    for at in range(0, len(rows), step):
        check_time()
        x, z = rows[at : at + step, None], rows[None]
        pairs = OnSeries(x, z, question.balls | {question.varied: jet}) if jet else Exactly(x, z, question.balls)
        if scope.radius is not None and question.tree.uses("r"):  # two copies of a ball do not cancel
            pairs.r[np.arange(len(pairs.r)), np.arange(at, at + len(pairs.r))] = exact(0)
        blocks.append(pairs.number(question.tree))
    return np.vstack(blocks)


def _by_distance(question: Question, points: tuple[Point, ...]) -> tuple[Any, Any]:
    """The value at each distinct distance, and which of them each pair has. A lattice has few."""
    assert question.in_distance is not None
    moving = [axis for axis, values in enumerate(zip(*points, strict=True)) if len(set(values)) > 1]
    unit = math.lcm(*{point[axis].denominator for point in points for axis in moving})
    whole = np.array(
        [[int((point[axis] - points[0][axis]) * unit) for axis in moving] for point in points], dtype=object
    )
    if np.abs(whole).max(initial=0) ** 2 * (len(moving) + 1) < 2**60:  # no squared distance overflows
        whole = whole.astype(np.int64)
    lengths = (whole * whole).sum(axis=1)
    squares, index = np.unique(lengths[:, None] + lengths - 2 * whole @ whole.T, return_inverse=True)
    values = []
    for at in range(0, len(squares), _BLOCK):
        check_time()
        r = np.array([[on_balls.sqrt(exact(Fraction(int(each), unit**2)))] for each in squares[at : at + _BLOCK]])
        pairs = Exactly(r, r, question.balls)
        pairs.r = r
        values.append(pairs.number(question.in_distance))
    return np.concatenate(values), index.reshape(len(points), -1)


def _matrix(question: Question, scope: Scope, found: PointSet, jet: Jet | None = None) -> Any:
    if not found.outputs:
        return gram(question, scope, found.points, jet)
    places = {point: at for at, point in enumerate(dict.fromkeys(found.points))}
    rows = [
        places[point] * question.outputs + output for point, output in zip(found.points, found.outputs, strict=True)
    ]
    return gram(question, scope, tuple(places), jet)[np.ix_(rows, rows)]


def _form(question: Question, scope: Scope, found: PointSet) -> arb:
    if not found.weights:
        matrix = _matrix(question, scope, found)
        return -abs(arb(matrix[0, 1] - matrix[1, 0]))
    unit = math.lcm(*(weight.denominator for weight in found.weights))
    whole = np.array([int(weight * unit) for weight in found.weights], dtype=object)
    if question.in_distance is None or scope.radius is not None or np.abs(whole).sum() ** 2 >= 2**53:
        return arb(whole @ _matrix(question, scope, found) @ whole) / unit**2
    values, index = _by_distance(question, found.points)
    counts = np.bincount(index.ravel(), np.outer(whole.astype(float), whole.astype(float)).ravel())  # exact below 2⁵³
    return arb(values @ counts.astype(np.int64).astype(object)) / unit**2


def lies_in(scope: Scope, points: tuple[Point, ...]) -> bool:
    if len(set(map(len, points))) != 1 or not scope.fewest == len(points[0]) == scope.most:
        return False
    if scope.radius is not None or scope.unbounded:
        return scope.unbounded or all(map(any, points))
    spans = [scope.interval(axis) for axis in range(scope.fewest)]
    return all(span.low <= value <= span.high for point in points for span, value in zip(spans, point, strict=True))


def refuting_value(question: Question, scope: Scope, found: PointSet) -> arb:
    """A ball around vᵀKv, or `Stuck` unless it has the wrong sign."""
    if not lies_in(scope, found.points) or len(found.points) != (len(found.weights) or 2):
        raise Stuck("the points do not lie in the domain, each with its weight")
    count = len(found.points) if question.outputs > 1 else 0
    if len(found.outputs) != count or not all(0 <= each < question.outputs for each in found.outputs):
        raise Stuck("the points do not each name one of the outputs")
    is_variogram = question.kind == "variogram" and bool(found.weights)
    if is_variogram and sum(found.weights, Fraction(0)):
        raise Stuck("the weights do not sum to zero")
    for bits in _PRECISIONS:
        with ctx.workprec(bits):
            value = _form(question, scope, found)
        if value > 0 if is_variogram else value < 0:
            return value
        if value != 0 or value.is_zero() or question.spans:
            break
    may_hold = question.spans and 0 < len(found.weights) <= _MOST_SYMBOLIC
    if may_hold and (_holds_on_pieces(question, scope, found) or _holds_throughout(question, scope, found)):
        return value
    raise Stuck("vᵀKv does not have the wrong sign on those points")


def _in_normal_form(question: Question, scope: Scope) -> Question:
    """If it has one. On balls x/a − z/a would not cancel, and (x − z)/a does. A rounded number becomes a parameter."""
    rounded = [node for node in question.tree.walk() if node.rounded]
    names = {node: Node("parameter", name=f"rounded {at}") for at, node in enumerate(rounded)}
    slack = Interval(1 - Fraction(ROUNDING), 1 + Fraction(ROUNDING))
    spans = {**question.spans, **{names[node].name: slack * Interval(node.number, node.number) for node in rounded}}
    values = question.values | {name: symbol(name, PARAMETER, span) for name, span in spans.items()}
    tree = rewritten(question.tree, lambda node: names.get(node, node))
    for by_axis in (False, True):
        with suppress(Stuck):
            if not (reading := read(tree, replace(scope, by_axis=by_axis), values)).unsettled:
                return replace(question, tree=display.tree(reading.expr), spans=spans)
    return question


def _holds_on_pieces(question: Question, scope: Scope, found: PointSet) -> bool:
    """By Taylor's theorem in the varied parameter, on pieces of its closed interval."""
    if set(question.spans) != {question.varied} or not (span := question.spans[question.varied]).finite:
        return False
    weights = np.array(list(map(exact, found.weights)), dtype=object)
    side = 1 if question.kind == "variogram" else -1
    question = _in_normal_form(question, scope)

    def terms(value: Real, orders: Iterable[int]) -> list[arb]:
        matrix = _matrix(question, scope, found, Jet.around(value))
        return [side * (weights @ np.frompyfunc(coefficient, 2, 1)(matrix, order) @ weights) for order in orders]

    pieces = [(span.low, span.high)]
    with suppress(Stuck), ctx.workprec(_PRECISIONS[1]):
        if not all(terms(exact(end), [0])[0] > 0 for end in pieces[0]):
            return False
        for _ in range(_MOST_PIECES):
            low, high = pieces.pop()
            middle, reach = (low + high) / 2, exact((high - low) / 2)
            margin = arb(0)
            with suppress(TooWide):
                value, *slopes = terms(exact(middle), range(ORDER))
                if not value > 0:
                    return False
                slopes += terms(Interval(low, high).ball(), [ORDER])
                margin = value - sum(abs(slope) * reach**order for order, slope in enumerate(slopes, start=1))
            if not margin > 0:
                pieces += [(low, middle), (middle, high)]
            if not pieces:
                return True
    return False


def _holds_throughout(question: Question, scope: Scope, found: PointSet) -> bool:
    """By algebra, which also serves where vᵀKv tends to 0 at an open end."""
    if not question.is_exact:
        return False
    with ctx.workprec(_PRECISIONS[1]):  # the algebra is slow to give up
        samples = [_form(question.at(values), scope, found) for values in question.trials(_SAMPLES)]
    if not all(each > 0 if question.kind == "variogram" else each < 0 for each in samples):
        return False

    def placed(point: Point) -> list[Expr]:
        square = sum((each**2 for each in point), Fraction(0)) / scope.radius**2 if scope.radius else Fraction(1)
        return [multiply(number(each), power(number(square), number(Fraction(-1, 2)))) for each in point]

    rows = list(zip(map(placed, found.points), found.weights, found.outputs or repeat(0), strict=False))
    entries, by_axis = entries_of(question.tree), scope.in_dimension(found.dim, by_axis=True)
    terms = []
    for x, u, i in rows:
        for z, v, j in rows:
            entry = read(entries[i][j], by_axis, question.values, at={"x": x, "z": z})
            if entry.unsettled:
                return False
            terms.append(multiply(number(u * v if question.kind == "kernel" else -u * v), entry.expr))
    return above(ZERO, add(*terms)).shown
