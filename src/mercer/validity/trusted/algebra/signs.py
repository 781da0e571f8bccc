"""Show that a function of t is positive, or not negative, on an open interval."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from math import inf

from flint import arb, ctx

from mercer.formulas.on_balls import exact
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import BITS, ball, bounds
from mercer.validity.trusted.algebra.building import add, multiply, negate, power
from mercer.validity.trusted.algebra.constants import above, as_polynomial, at_least, nonzero, real_roots
from mercer.validity.trusted.algebra.derivatives import derivative, singular_parts
from mercer.validity.trusted.algebra.intervals import SHOWN, UNSETTLED, Interval, Truth, between, shown_if
from mercer.validity.trusted.algebra.rewriting import collected, distributed, factored, together
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, on, replaced
from mercer.validity.trusted.algebra.terms import (
    BRANCHES,
    MINUS_ONE,
    ONE,
    OVER_COORDINATES,
    PARAMETER,
    ZERO,
    Expr,
    T,
    number,
    variable,
)

_DEPTH = 5  # of derivatives and subdivisions
_MOST_PIECES = 300
_END_PIECES = (Fraction(1, 16), Fraction(1, 1024))  # of the interval
_SAMPLES = tuple(Fraction(k, 97) for k in (1, 13, 30, 48, 66, 83, 96))
_MOST_PIECES_WITH_PARAMETER = 60  # halving t does not narrow a parameter's ball, so more would seldom help
_OF_CONSTANT: dict[str, Callable[[Expr], Truth]] = {">=": at_least, ">": above, "!=": nonzero}


@dataclass(frozen=True)
class Span:
    """The t between two constants. None stands for infinity."""

    low: Expr | None = ZERO
    high: Expr | None = None

    @classmethod
    def of(cls, interval: Interval) -> "Span":
        return cls(*(None if abs(end) == inf else number(end) for end in (interval.low, interval.high)))

    @property
    def interval(self) -> Interval:
        low, high = self.low, self.high
        return between(-inf if low is None else bounds(low).low, inf if high is None else bounds(high).high)

    def inside(self, fraction: Fraction) -> Expr:
        """A point that moves from one end to the other as the fraction goes from 0 to 1."""
        if self.low is not None and self.high is not None:
            return add(multiply(number(1 - fraction), self.low), multiply(number(fraction), self.high))
        offset = Fraction(0)
        if self.high is None:
            offset += fraction / (1 - fraction)
        if self.low is None:
            offset -= (1 - fraction) / fraction
        return add(self.low or self.high or ZERO, number(offset))


def is_analytic(function: Expr, span: Span) -> Truth:
    with suppress(Stuck):
        parts = singular_parts(on(function, span.interval))
        return shown_if(
            all(
                positive(part, span).shown or (not signed and positive(negate(part), span).shown)
                for part, signed in parts
            )
        )
    return UNSETTLED


def positive(function: Expr, span: Span) -> Truth:
    return shown_if(_holds(function, span, True, _DEPTH))


def nonnegative(function: Expr, span: Span) -> Truth:
    """Wherever it is defined."""
    return shown_if(_holds(function, span, False, _DEPTH))


def evident(expr: Expr, relation: str) -> Truth:
    """Is `expr relation 0` wherever it is defined, for any values of its symbols? The relation is >=, > or !=."""

    def by_bounds(form: Expr) -> bool:
        interval = bounds(form)
        if relation == "!=":
            return interval.nonzero.shown
        return interval.positive.shown or (relation == ">=" and bool(interval.low >= 0))

    if by_bounds(expr):
        return SHOWN
    if expr.constant:
        return _OF_CONSTANT[relation](expr)
    with suppress(Stuck):
        if by_bounds(together(expr)) or by_bounds(factored(expr)):
            return SHOWN
        symbols = {part for part in expr.walk() if part.op == "symbol" and not part.constant}
        if len(symbols) == 1 and not any(part.op in (*BRANCHES, *OVER_COORDINATES) for part in expr.walk()):
            return shown_if(_in_one_symbol(expr, symbols.pop(), relation))
    return UNSETTLED


def _in_one_symbol(expr: Expr, only: Expr, relation: str) -> bool:
    span = Span.of(bounds(only))
    ends = [end for end in (span.low, span.high) if end is not None and bounds(only).holds(end.value)]
    for signed in (expr, negate(expr)) if relation == "!=" else (expr,):
        function = replaced(signed, only, variable(bounds(only)))
        if _holds(function, span, relation != ">=", _DEPTH):
            return all(evident(at(function, end), relation.replace("!=", ">")).shown for end in ends)
    return False


def _holds(function: Expr, span: Span, strict: bool, depth: int) -> bool:
    with suppress(Stuck):
        function = on(function, span.interval)
        if bounds(function).positive.shown or (not strict and bounds(function).low >= 0):
            return True
        if function.constant:
            return above(function).shown if strict else at_least(function).shown
        if -1 in _sampled(function, span):
            return False
        turns = 0
        for base, exponent in (factor.as_power for factor in factored(function).factors):
            is_even = exponent.whole is None or exponent.whole % 2 == 0
            if is_even and not strict and (exponent.rational is not None or bounds(base).low >= 0):
                continue
            sign = -1 if -1 in _sampled(base, span) else 1
            if sign < 0 and exponent.whole is None:
                return False
            if not _irreducible(multiply(number(sign), base), span, strict, depth):
                return False
            if sign < 0 and not is_even:
                turns += 1
        return turns % 2 == 0 or not factored(function).terms
    return False


def _sampled(function: Expr, span: Span) -> set[int]:
    """The signs at a few points. They only guide the search, and show that a function is not zero throughout."""
    with ctx.workprec(BITS):
        values = [ball(function, {"t": ball(span.inside(fraction))}) for fraction in _SAMPLES]
    return {1 if value > 0 else -1 for value in values if value != 0}


def _irreducible(function: Expr, span: Span, strict: bool, depth: int) -> bool:
    if bounds(function).positive.shown or (not strict and bounds(function).low >= 0):
        return True
    if function.constant:
        return above(function).shown if strict else at_least(function).shown
    if -1 in (seen := _sampled(function, span)):
        return False
    if (polynomial := as_polynomial(function, T)) is not None and not real_roots(polynomial, span.interval):
        return 1 in seen
    if _by_coefficients(function, span, strict):
        return True
    if not depth or not is_analytic(function, span).shown:
        return False
    return _by_slope(function, span, strict and 1 not in seen, depth) or _by_pieces(function, span, strict, depth)


def _by_coefficients(function: Expr, span: Span, strict: bool) -> bool:
    """A sum of positive terms, or a quadratic with no real root."""
    terms = collected(distributed(function))
    t = variable(span.interval)
    signed = [bounds(term).positive.shown and at_least(scale).shown for term, scale in terms.items()]
    if all(signed):
        return not strict or any(above(scale).shown for scale in terms.values())
    square = power(t, number(2))
    if set(terms) != {ONE, t, square}:
        return False
    discriminant = written("4*a*b - t^2", a=terms[ONE], b=terms[square], t=terms[t])
    return above(terms[square]).shown and (above(discriminant).shown if strict else at_least(discriminant).shown)


def _by_slope(function: Expr, span: Span, needs_positive_end: bool, depth: int) -> bool:
    """An analytic function that is monotone, and not negative at its lower end, is positive or zero throughout."""
    slope = derivative(function)
    for end, side in ((span.low, 1), (span.high, -1)):
        with suppress(Stuck):
            mirrored = at(function, negate(variable(-span.interval))) if end is None and side > 0 else function
            if (
                -side not in _sampled(slope, span)
                and (above if needs_positive_end else at_least)(limit(mirrored, end, side)).shown
                and _holds(multiply(number(side), slope), span, False, depth - 1)
            ):
                return True
    return False


def _by_pieces(function: Expr, span: Span, strict: bool, depth: int) -> bool:
    """Balls on a finite interval, and the slope at an end where it vanishes. Beyond that, 1/t takes t's place."""
    if depth < _DEPTH - 1:
        return False
    if span.low is None:
        return False
    if span.high is None:
        far = add(span.low, power(variable(between(Fraction(0), Fraction(1))), MINUS_ONE))
        near = Span(span.low, add(span.low, number(2)))
        return _by_pieces(function, near, strict, depth) and _holds(at(function, far), Span(ZERO, ONE), strict, depth)
    slope = derivative(function)
    most = _MOST_PIECES_WITH_PARAMETER if function.uses & PARAMETER else _MOST_PIECES
    pieces = [(Fraction(0), Fraction(1))]
    with ctx.workprec(BITS):
        low, high = ball(span.low), ball(span.high)
        for _ in range(most):
            check_time()
            a, b = pieces.pop()
            centre, whole = (low + (high - low) * part for part in (exact((a + b) / 2), Interval(a, b).ball()))
            if (middle := ball(function, {"t": centre})) < 0:
                return False
            settled = ball(function, {"t": whole}) > 0 or middle + ball(slope, {"t": whole}) * arb(whole - centre) > 0
            if b - a < _END_PIECES[-1] ** 3:
                return False
            if not settled and b - a in _END_PIECES and (a == 0 or b == 1):
                end = Span(span.inside(a), span.inside(b))
                settled = _by_slope(on(function, end.interval), end, strict and not middle > 0, _DEPTH - 2)
            if not settled:
                pieces += [(a, (a + b) / 2), ((a + b) / 2, b)]
            if not pieces:
                return True
    return False
