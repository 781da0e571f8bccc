"""An expression as Σ Cᵢⱼ fᵢ(x) fⱼ(z), and whether C is semidefinite."""

import random
from collections.abc import Iterator
from fractions import Fraction

from flint import arb, arb_mat, ctx

from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import ball, bounds
from mercer.validity.trusted.algebra.building import add, divide, exp, multiply, subtract
from mercer.validity.trusted.algebra.constants import at_least, nonzero, sign
from mercer.validity.trusted.algebra.intervals import UNSETTLED, Truth, every, shown_if
from mercer.validity.trusted.algebra.rewriting import ANGLE_SUMS, collected, distributed, equal, expanded, together
from mercer.validity.trusted.algebra.signs import Span
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import swapped
from mercer.validity.trusted.algebra.terms import EACH, ONE, POINTS, ZERO, Expr, X, Z, remembered

Matrix = dict[tuple[Expr, Expr], Expr]  # by the two features, each as a function of x
_MOST_FEATURES = 150
_DETERMINANT_BITS = 600


def summands(expr: Expr) -> list[Expr]:
    """Its terms, with constants multiplied into sums."""
    return [multiply(scale, term) for term, scale in collected(expr).items()]


def multiplicands(expr: Expr) -> list[Expr]:
    """Its factors, with the exponential of a sum as one for each term."""
    return [
        part
        for factor in expr.factors
        for part in (map(exp, summands(factor.args[0])) if factor.op == "exp" else [factor])
    ]


def depending_on(parts: list[Expr], points: int) -> list[Expr]:
    return [part for part in parts if part.uses & POINTS == points]


@remembered
def may_separate(expr: Expr) -> bool:
    """A quick test that can err only towards True."""
    if not expr.two_point:
        return True
    if expr.op in ("exp", "sinh", "cosh", "sin", "cos"):
        return not any(term.two_point for term in summands(expr.args[0]))
    if expr.op == "power":
        return (expr.args[1].whole or 0) > 0 and may_separate(expr.args[0])
    return expr.op in ("add", "multiply") and all(map(may_separate, expr.args))


def _separated(term: Expr) -> Iterator[tuple[Expr, Expr, Expr]]:
    """As a sum of c·f(x)·g(z)."""
    factors = multiplicands(term)
    for mixed in depending_on(factors, POINTS):
        angles = summands(mixed.args[0]) if mixed.op in ANGLE_SUMS else [mixed]
        if depending_on(angles, POINTS):
            raise Stuck("it is not a finite sum of products f(x)·g(z)")
        own = add(*depending_on(angles, X))
        opened = written(ANGLE_SUMS[mixed.op], a=own, b=add(*(each for each in angles if not each.uses & X)))
        for part in opened.terms:
            yield from _separated(multiply(part, *(factor for factor in factors if factor is not mixed)))
        return
    scale, left, right = (multiply(*depending_on(factors, points)) for points in (0, X, Z))
    for f, a in collected(distributed(left)).items():
        for g, b in collected(distributed(swapped(right))).items():
            yield multiply(scale, a, b), f, g


def coefficients(expr: Expr) -> Matrix:
    if not may_separate(expr):
        raise Stuck("it is not a finite sum of products f(x)·g(z)")
    matrix: Matrix = {}
    for scale, f, g in (part for term in expanded(expr).terms for part in _separated(term)):
        matrix[f, g] = add(matrix.get((f, g), ZERO), scale)
    return {pair: entry for pair, entry in matrix.items() if entry.terms}


def features(matrix: Matrix) -> list[Expr]:
    return list({feature: None for pair in matrix for feature in pair})


def is_symmetric(matrix: Matrix) -> Truth:
    return every(equal(entry, matrix.get((g, f), ZERO)) for (f, g), entry in matrix.items())


def without_constant(matrix: Matrix) -> Matrix:
    return {pair: entry for pair, entry in matrix.items() if ONE not in pair}


def pivots_if_semidefinite(matrix: Matrix) -> list[Expr] | None:
    """Of a symmetric matrix, or None if it is shown not to be semidefinite. Some may be zero."""
    if len(left := features(matrix)) > _MOST_FEATURES:
        raise Stuck("it has too many features")
    matrix = dict(matrix)
    pivots = []
    while left:
        pivot = matrix.get((f := left.pop(0), f), ZERO)
        row = {g: entry for g in left if (entry := matrix.get((f, g), ZERO)).terms}
        if not row and at_least(pivot).shown:
            pivots.append(pivot)
        elif sign(pivot) < 0 or (not sign(pivot) and any(nonzero(entry).shown for entry in row.values())):
            return None
        elif sign(pivot):
            pivots.append(pivot)
            for g, h in ((g, h) for g in row for h in row):
                matrix[g, h] = together(subtract(matrix.get((g, h), ZERO), divide(multiply(row[g], row[h]), pivot)))
        elif not every(equal(entry, ZERO) for entry in row.values()).shown:
            raise Stuck("it is not known whether a coefficient is zero")
    return pivots


def are_independent(functions: list[Expr]) -> Truth:
    """Shown by a determinant of their values at as many points of the domain."""
    symbols = {part for each in functions for part in each.walk() if part.op == "symbol" and part.uses & X}
    if any(each.uses & EACH or each.value.space.radius or each.value.space.without_origin for each in symbols):
        return UNSETTLED
    rng = random.Random(0)
    spans = {each.key: Span.of(bounds(each)) for each in sorted(symbols, key=str)}
    with ctx.workprec(_DETERMINANT_BITS):
        # Away from the ends, and with a prime denominator, so that no place is special.
        places = (
            {key: ball(span.inside(Fraction(rng.randrange(200, 800), 997))) for key, span in spans.items()}
            for _ in functions
        )
        return shown_if(arb_mat([[arb(ball(each, place)) for each in functions] for place in places]).det() != 0)
