"""Expansions as t → 0 from above, in any real powers of t, and the limits that follow from them."""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from math import factorial, inf

from mercer.formulas.function_table import FUNCTIONS
from mercer.validity.trusted.algebra.applying import apply, written
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import by_size, compare, nonzero, sign
from mercer.validity.trusted.algebra.derivatives import derivative, singular_parts
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS
from mercer.validity.trusted.algebra.rewriting import branch_of, distributed, expanded, test_of
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, rebuilt
from mercer.validity.trusted.algebra.terms import HALF, MINUS_ONE, ONE, PIECEWISE, ZERO, Expr, T, number, variable

Term = tuple[Expr, Expr]  # exponent, coefficient
_FLAT = number(1000)  # the order given to what vanishes faster than any power
_LOGARITHMIC = number(Fraction(-1, 1000))  # the order given to log t
_TERM_COUNTS = (1, 3, 7)  # of an expansion, tried in turn, since leading terms may cancel


@dataclass(frozen=True)
class Series:
    """Σ c·t^e + O(t^error), with rising exponents and no coefficient that is known to be zero."""

    terms: tuple[Term, ...]
    error: Expr | None = None  # None if it is exact

    @property
    def order(self) -> Expr:
        return self.terms[0][0] if self.terms else self.error or _FLAT


def _least(*orders: Expr | None) -> Expr | None:
    return min((order for order in orders if order is not None), key=by_size, default=None)


class _Expander:
    def __init__(self, count: int) -> None:
        self.count = count  # terms kept

    def series(self, terms: list[Term], error: Expr | None) -> Series:
        like: dict[Expr, list[Expr]] = {}
        for exponent, scale in terms:
            like.setdefault(exponent, []).append(scale)
        kept: list[Term] = []
        while like:  # the least first, so that exponents beyond those kept need not be in a known order
            exponent = _least(*like) or ZERO
            if error is not None and compare(exponent, error) >= 0:
                break
            if len(kept) == self.count:
                return Series(tuple(kept), exponent)
            scale = distributed(add(*(s for e in list(like) if not compare(e, exponent) for s in like.pop(e))))
            if scale.terms and (scale.uses or bounds(scale).nonzero.shown or sign(scale)):
                kept.append((exponent, scale))
        return Series(tuple(kept), error)

    def plus(self, *parts: Series) -> Series:
        return self.series([term for part in parts for term in part.terms], _least(*(part.error for part in parts)))

    def times(self, a: Series, b: Series) -> Series:
        errors = [add(one.error, other.order) for one, other in ((a, b), (b, a)) if one.error is not None]
        return self.series([(add(e, f), multiply(c, d)) for e, c in a.terms for f, d in b.terms], _least(*errors))

    def constant(self, value: Expr) -> Series:
        return self.series([(ZERO, value)], None)

    def composed(self, coefficients: list[Expr], small: Series) -> Series:
        """Σ cₖ smallᵏ, for an analytic function's first coefficients."""
        total = Series((), multiply(number(len(coefficients)), small.order))
        raised = self.constant(ONE)
        for scale in coefficients:
            total = self.plus(total, self.times(self.constant(scale), raised))
            raised = self.times(raised, small)
        return total

    def of(self, expr: Expr) -> Series:
        if not expr.uses & T:
            return self.constant(expr)
        if expr.op in ("symbol", "add", "multiply"):
            parts = [self.of(arg) for arg in expr.args]
            return self.plus(*parts) if expr.op == "add" else reduce(self.times, parts or [Series(((ONE, ONE),))])
        if expr.op in PIECEWISE:
            return self.of(branch_of(expr, sign(self.leading(self.of(test_of(expr)))[1])))
        if expr.op == "power":
            return self.power(self.of(expr.args[0]), expr.args[1])
        if expr.op not in FUNCTIONS or any(order.uses & T for order in expr.args[:-1]):
            raise Stuck("it has no known expansion")
        return self.function(expr, self.of(expr.args[-1]))

    def leading(self, series: Series) -> Term:
        if not series.terms or not sign(series.terms[0][1]):
            raise Stuck("its leading term is not known")
        return series.terms[0]

    def relative(self, series: Series) -> Series:
        """δ, where the series is its leading term times 1 + δ."""
        exponent, scale = self.leading(series)
        rest = Series(series.terms[1:], series.error)
        return self.times(rest, Series(((negate(exponent), divide(ONE, scale)),)))

    def power(self, base: Series, exponent: Expr) -> Series:
        if exponent.whole is not None and 0 < exponent.whole <= 3:
            return reduce(self.times, [base] * exponent.whole)
        if not base.terms and sign(exponent) > 0:
            return Series((), multiply(base.order, exponent))
        order, scale = self.leading(base)
        lead = Series(((multiply(order, exponent), power(scale, exponent)),))
        if len(base.terms) == 1 and base.error is None:
            return lead
        binomials = [ONE]
        for k in range(self.count):
            binomials.append(multiply(binomials[-1], add(exponent, number(-k)), number(Fraction(1, k + 1))))
        return self.times(lead, self.composed(binomials, self.relative(base)))

    def function(self, expr: Expr, inner: Series) -> Series:
        trend = compare(inner.order, ZERO)
        if expr.op == "log" and trend:
            self.leading(inner)
            return Series((), _LOGARITHMIC)
        if trend < 0 or (not trend and not inner.terms):
            return self.at_infinity(expr, inner)
        centre = ZERO if trend else inner.terms[0][1]
        small = inner if trend else Series(inner.terms[1:], inner.error)
        if compare(small.order, ZERO) <= 0:
            raise Stuck("it has no known expansion")
        if expr.op == "matern" and trend:
            return self.matern(expr.args[0], inner)
        if expr.op in ("arccos", "arcsin") and centre == ONE:
            angle = written("2*arcsin(sqrt((1 - t)/2))", t=expr.args[0])
            return self.of(angle if expr.op == "arccos" else written("pi/2 - t", t=angle))
        if expr.op == "arccosh" and centre == ONE:
            return self.of(written("log(t + sqrt(t^2 - 1))", t=expr.args[0]))
        if expr.op == "hyp2f1" and centre == ONE:
            return self.hypergeometric_at_one(expr, small)
        outer = apply(expr.op, *expr.args[:-1], variable(POSITIVE if bounds(centre).positive.shown else REALS))
        if not all(sign(at(part, centre)) for part, _ in singular_parts(outer)):
            raise Stuck("it has no known expansion")
        coefficients = []
        for k in range(self.count + 1):
            coefficients.append(multiply(at(outer, centre), number(Fraction(1, factorial(k)))))
            outer = derivative(outer)
        return self.composed(coefficients, small)

    def hypergeometric_at_one(self, expr: Expr, small: Series) -> Series:
        """F(1 − s) − F(1) is of the order s^min(c − a − b, 1), with a logarithm at most. Half of that order is safe."""
        *orders, _ = expr.args
        excess = subtract(orders[2], add(*orders[:2]))
        if sign(excess) <= 0:
            raise Stuck("it has no known expansion")
        error = multiply(HALF, apply("min", excess, ONE), small.order)
        return self.series([(ZERO, apply("hyp2f1", *orders, ONE))], error)

    def at_infinity(self, expr: Expr, inner: Series) -> Series:
        if expr.op in ("sin", "cos"):
            return Series((), ZERO)
        order, scale = self.leading(inner)
        if expr.op == "arctan":
            return self.of(written("a*pi/2 - arctan(1/t)", a=number(sign(scale)), t=expr.args[0]))
        if expr.op == "arccosh":
            return Series((), _LOGARITHMIC)
        if expr.op == "wave":
            return Series((), written("-a*(nu + 0.5)", a=order, nu=expr.args[0]))
        if expr.op in ("erf", "tanh"):
            return Series(((ZERO, number(sign(scale))),), _FLAT)
        if expr.op in ("matern", "besselk") or (expr.op == "exp" and sign(scale) < 0):
            return Series((), _FLAT)
        raise Stuck("it grows faster than any power")

    def matern(self, nu: Expr, inner: Series) -> Series:
        """Σ (t/2)^2k / (k! (1 − ν)ₖ) − Γ(1 − ν)/Γ(1 + ν) (t/2)^2ν + …; at a whole ν that last term has a logarithm."""
        if nu.uses and not nonzero(subtract(nu, ONE)).shown:  # on either side of 1 the rest is O(t^2ν) or O(t² log t)
            return Series(((ZERO, ONE),), multiply(apply("min", nu, ONE), inner.order))
        quarter = self.times(self.constant(number(Fraction(1, 4))), self.times(inner, inner))
        regular = [ONE]
        denominators = []
        while (gap := sign(rising := subtract(number(len(regular)), nu))) < 0 and len(regular) <= self.count:
            regular.append(divide(regular[-1], multiply(number(len(regular)), rising)))
            denominators.append(rising)
        if gap < 0:
            return self.composed(regular, quarter)
        if not gap:
            return self.plus(
                self.composed(regular, quarter), Series((), add(multiply(nu, quarter.order), _LOGARITHMIC))
            )
        scale = divide(written("-gamma(a)/gamma(1 + nu)", a=rising, nu=nu), multiply(*denominators))
        return self.plus(self.composed(regular, quarter), self.times(self.constant(scale), self.power(quarter, nu)))


def expansion(function: Expr, count: int, point: Expr = ZERO, side: int = 1) -> Series:
    """Of f(point + side·t), with at most `count` terms."""
    return _Expander(count).of(at(function, add(point, multiply(number(side), variable(POSITIVE)))))


def limit(function: Expr, point: Expr | None, side: int = 1) -> Expr:
    """From that side of the point. None is +∞, which has only one side. `Stuck` unless it is finite."""
    if point is None:
        function = _tamed(at(function, power(variable(POSITIVE), MINUS_ONE)))
        point = ZERO
        side = 1
    for count in _TERM_COUNTS:
        try:
            series = expansion(function, count, point, side)
        except Stuck:
            if count == _TERM_COUNTS[-1]:
                raise
            continue
        if (trend := compare(series.order, ZERO)) > 0:
            return ZERO
        if series.terms:
            if trend < 0 or (series.error is not None and compare(series.error, ZERO) <= 0):
                break
            return series.terms[0][1]
    raise Stuck("it has no finite limit")


def leading_at_infinity(function: Expr) -> Term:
    """β and c, where the function is asymptotic to c·t^−β."""
    terms = expansion(_tamed(at(function, power(variable(POSITIVE), MINUS_ONE))), 4).terms
    if not terms:
        raise Stuck("its leading term is not known")
    return terms[0]


def _tamed(expr: Expr) -> Expr:
    """Take the fastest-growing exponential out of each sum, so that they can cancel."""
    if expr.op in ("sinh", "cosh"):
        return _tamed(expanded(expr))
    expr = rebuilt(expr, _tamed)
    exponents = (factor.args[0] for term in expr.terms for factor in term.factors if factor.op == "exp")
    growing = [rate for rate in exponents if rate.uses & T and bounds(rate).positive.shown and bounds(rate).high == inf]
    if expr.op != "add" or not growing:
        return expr
    fastest = reduce(lambda a, b: b if bounds(subtract(b, a)).low >= 0 else a, growing)
    return multiply(exp(fastest), add(*(multiply(term, exp(negate(fastest))) for term in expr.args)))
