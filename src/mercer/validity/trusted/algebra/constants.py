"""The sign of a constant, exactly or on balls. With parameters, it must hold for all their values."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cmp_to_key
from itertools import pairwise
from math import inf
from typing import Any

from flint import arb, ctx, fmpq_poly

from mercer.formulas.on_balls import exact
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import BITS, ball, bounds
from mercer.validity.trusted.algebra.building import add, coefficient, subtract
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import (
    POSITIVE,
    REFUTED,
    SHOWN,
    UNSETTLED,
    Interval,
    Truth,
    around,
    members,
    simplest,
)
from mercer.validity.trusted.algebra.rewriting import distributed, equal, factored, together
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import PARAMETER, TURNING_POINTS, ZERO, Expr, number, parameters_in, symbol

_PRECISIONS = (512, 4096)  # bits, tried in turn
_MOST_DEGREE = 400
_MOST_PIECES = 200
_SAMPLES = 12
_ROOT_WIDTH = Fraction(1, 10**12)  # of the interval
_COINCIDENCE = 1e-5  # about the chance that a root lies so near so simple a fraction by accident
_TURNING_DIGITS = 11  # after the first, in the decimals that stand on either side of a root


@contextmanager
def turning_points() -> Iterator[set[Fraction]]:
    """Collect the values of the parameter at which a sign that the block asks for changes. They only guide a search."""
    found: set[Fraction] = set()
    token = TURNING_POINTS.set(found)
    try:
        yield found
    finally:
        TURNING_POINTS.reset(token)


def sign(expr: Expr) -> int:
    """−1, 0 or 1, or `Stuck`."""
    interval = bounds(expr)
    if interval.positive.shown or interval.negative.shown:
        return 1 if interval.positive.shown else -1
    if equal(expr, ZERO).shown:
        return 0
    if expr.uses == PARAMETER:
        signs = [_sign_of_power(*factor.as_power) for factor in factored(expr).factors]
        if None not in signs:
            return -1 if signs.count(-1) % 2 else 1
    if not expr.uses:
        for bits in _PRECISIONS:
            with ctx.workprec(bits):
                if (value := ball(expr)) != 0:
                    return 1 if value > 0 else -1
    raise Stuck("the sign of a constant could not be settled")


def compare(left: Expr, right: Expr) -> int:
    if left.op == right.op == "number":
        if left.value == right.value:
            return 0
        return 1 if left.value > right.value else -1
    return sign(subtract(left, right))


by_size = cmp_to_key(compare)


def at_least(left: Expr, right: Expr = ZERO) -> Truth:
    with suppress(Stuck):
        return SHOWN if bounds(gap := subtract(left, right)).low >= 0 or sign(gap) >= 0 else REFUTED
    return UNSETTLED


def above(left: Expr, right: Expr = ZERO) -> Truth:
    with suppress(Stuck):
        return SHOWN if sign(subtract(left, right)) > 0 else REFUTED
    return UNSETTLED


def nonzero(expr: Expr) -> Truth:
    with suppress(Stuck):
        return SHOWN if sign(expr) else REFUTED
    return UNSETTLED


def as_polynomial(expr: Expr, uses: int) -> fmpq_poly | None:
    """If it is one, with rational coefficients, in the symbol with this mark. There must be no second such symbol."""
    coefficients: dict[int, Fraction] = {}
    for scale, rest in map(coefficient, distributed(expr).terms):
        base, exponent = rest.as_power
        if rest.key != "1" and not (
            base.op == "symbol" and base.uses == uses and 0 < (exponent.whole or 0) < _MOST_DEGREE
        ):
            return None
        coefficients[0 if rest.key == "1" else exponent.value.numerator] = scale
    return fmpq_poly([exact(coefficients.get(degree, 0)) for degree in range(max(coefficients, default=0) + 1)])


def real_roots(polynomial: fmpq_poly, interval: Interval) -> list[Interval]:
    """Enclosures of those that may lie in the interval. A rational root is exact."""
    roots = []
    for factor, _ in polynomial.factor()[1]:
        if factor.degree() == 1:
            roots.append(around(-factor[0] / factor[1]))
        else:
            with ctx.workprec(BITS):
                found: list[Any] = factor.complex_roots()
                roots += [around(root.real) for root, _ in found if root.imag.contains(0)]
    return [root for root in roots if not ((gap := interval - root).positive.shown or gap.negative.shown)]


def _sign_of_power(base: Expr, exponent: Expr) -> int | None:
    interval = bounds(base)
    if interval.positive.shown:
        return 1
    found = -1 if interval.negative.shown else _sign_throughout(base)
    if found != -1:
        return found
    if exponent.whole is None:
        return None
    return -1 if exponent.whole % 2 else 1


def _sign_throughout(expr: Expr) -> int | None:
    """Where the sign changes is noted, so that the parameter's interval can be split there."""
    if not expr.uses:
        return sign(expr) or None
    parameter, *others = parameters_in(expr)
    span = bounds(parameter)
    polynomial = None if others else as_polynomial(expr, PARAMETER)
    if polynomial is None and (others or not span.finite):
        return _sign_on_half_lines(expr)

    def value(low: Fraction, high: Fraction, function: Expr = expr) -> arb:
        return arb(ball(function, {parameter.key: Interval(low, high).ball()}))

    with ctx.workprec(BITS):
        if polynomial is not None:
            for root in (roots := real_roots(polynomial, span)):
                _note_root(root, span)
            if roots:
                return None
            return 1 if polynomial(exact(members(span)[0])) > 0 else -1
        grid = [span.low + (span.high - span.low) * step / _SAMPLES for step in range(_SAMPLES + 1)]
        crossings = [(a, b) for a, b in pairwise(grid) if value(a, a) * value(b, b) < 0]
        crossings += [(each, each) for each in grid[1:-1] if value(each, each).is_zero()]
        for low, high in crossings:
            while high - low > _ROOT_WIDTH * (span.high - span.low):
                middle = (low + high) / 2
                low, high = (middle, high) if value(low, low) * value(middle, middle) > 0 else (low, middle)
            _note_root(Interval(low, high), span)
        middle = value(grid[_SAMPLES // 2], grid[_SAMPLES // 2])
        if crossings or not (middle > 0 or middle < 0):
            return None
        found = 1 if middle > 0 else -1
        size = expr if found > 0 else subtract(ZERO, expr)
        return found if _positive_on_pieces(size, parameter) else None


def _sign_on_half_lines(expr: Expr) -> int | None:
    """Each parameter as a function of one that is only known to be positive. The terms may then all have one sign."""
    for parameter in parameters_in(expr):
        span, s = bounds(parameter), symbol(f"{parameter.key} moved", PARAMETER, POSITIVE)
        if span.finite and span.open_low and span.open_high:
            expr = replaced(expr, parameter, written("(a + b*t)/(1 + t)", a=number(span.low), b=number(span.high), t=s))
        elif span.low > -inf and span.open_low:
            expr = replaced(expr, parameter, add(number(span.low), s))
        elif span.high < inf and span.open_high:
            expr = replaced(expr, parameter, subtract(number(span.high), s))
    interval = bounds(together(expr))
    if interval.positive.shown:
        return 1
    return -1 if interval.negative.shown else None


def _note_root(root: Interval, span: Interval) -> None:
    """A simple fraction itself, and else the short decimals on either side of it."""
    if (found := TURNING_POINTS.get()) is None or not span.finite:
        return
    width = (span.high - span.low) * _ROOT_WIDTH
    guess = root.low if root.low == root.high else simplest(root.low - width, root.high + width)
    step = Fraction(10) ** (len(str(abs(guess.numerator))) - len(str(guess.denominator)) - _TURNING_DIGITS)
    is_simple = root.low == root.high or guess.denominator**2 * width < _COINCIDENCE
    for value in [guess] if is_simple else [root.low // step * step, -(-root.high // step) * step]:
        if span.low < value < span.high:
            found.add(value)


def _positive_on_pieces(expr: Expr, parameter: Expr) -> bool:
    """By the mean value theorem on each piece. An open end at which it is zero needs only the right slope."""
    from_ends = bounds(parameter)
    slope = None
    with suppress(Stuck):
        slope = derivative(expr, PARAMETER)
    pieces = [(from_ends.low, from_ends.high)]
    for _ in range(_MOST_PIECES):
        check_time()
        low, high = pieces.pop()
        whole = {parameter.key: Interval(low, high).ball()}
        middle = (low + high) / 2
        settled = ball(expr, whole) > 0
        if not settled and slope is not None and arb(change := ball(slope, whole)).is_finite():
            ends = [ball(expr, {parameter.key: exact(end)}) for end in (low, high)]
            lowest, end = (ends[0], low) if change > 0 else (ends[1], high)
            is_outer = end in (from_ends.low, from_ends.high) and not from_ends.holds(end)
            settled = change != 0 and (lowest > 0 or (is_outer and lowest >= 0))
        if not settled:
            pieces += [(low, middle), (middle, high)]
        if not pieces:
            return True
    return False
