"""Tactics for kernels and variograms."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, permutations
from math import inf

from mercer.validity.tactics.moves import Move, Proves, by, costly
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, coefficient, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.functions import apply
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE, POSITIVE, REALS
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import constant_part, distributed, expanded, together
from mercer.validity.trusted.algebra.substitution import at, diagonal, on, swapped
from mercer.validity.trusted.algebra.terms import (
    EACH,
    HALF,
    MINUS_ONE,
    ONE,
    OVER_COORDINATES,
    POINTS,
    TWO,
    ZERO,
    Expr,
    T,
    X,
    Z,
    dimension,
    number,
    variable,
)
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import (
    function_of,
    is_difference,
    square_count,
    written_in,
)
from mercer.validity.trusted.forms.features import depending_on, may_separate, multiplicands, summands
from mercer.validity.trusted.rules import closure, functions, norms, variograms

_MOST_LOWERINGS = 4
_MOST_SCALINGS = 2


def direct(goal: Claim, proves: Proves) -> Iterator[Move]:
    """What the outermost operation suggests."""
    expr, (base, exponent) = goal.expr, goal.expr.as_power
    if goal.kind == "variogram" and expr.two_point and square_count(expr) is not None:
        yield by(variograms.squared_distance)
    if expr.op in OVER_COORDINATES and expr.args[0].key != "multiply(x,z)":
        yield by(closure.over_each_coordinate, goal.about(expr.args[0]))
    if goal.kind == "kernel":
        if expr.op == "sum":
            yield by(closure.inner_product)
        if expr.op == "exp":
            yield by(variograms.exponential, claim("variogram", negate(expr.args[0])))
        yield from _of_one_function(expr)
        return
    if negate(expr).op == "min" or expr.op == "max":
        yield by(variograms.maximum, f=expr.args[0] if expr.op == "max" else negate(negate(expr).args[0]))
    if base.op == "abs":
        yield by(variograms.root, goal.about(power(base, TWO)), exponent=multiply(HALF, exponent))
    if exponent != ONE and exponent.whole is None:
        yield by(variograms.root, goal.about(base), exponent=exponent)
        yield by(norms.plane_norm)


def _of_one_function(expr: Expr) -> Iterator[Move]:
    """min(f(x), f(z)) or Γ(f(x) + f(z))."""
    if any(part.op in ("min", "max") and part.two_point for part in expr.walk()):
        yield by(closure.minimum, f=expr.args[0] if expr.op == "min" else diagonal(expr))
    for argument in (factor.args[0] for factor in expr.factors if factor.op == "gamma"):
        for lowered in range(_MOST_LOWERINGS):  # by the normal form, with Γ(t + 1) = tΓ(t)
            yield by(closure.gamma_of_sum, f=multiply(HALF, diagonal(add(argument, number(lowered)))))


def few_features(goal: Claim, proves: Proves) -> Iterator[Move]:
    if may_separate(goal.expr):
        yield by(closure.finite_features)


def one_point_factors(goal: Claim, proves: Proves) -> Iterator[Move]:
    if f := _factor_in_x(goal.expr):
        yield by(closure.scaling, goal.about(_without(goal.expr, f)), f=f)


def _factor_in_x(expr: Expr) -> Expr | None:
    factors = depending_on(multiplicands(expr), X)
    return multiply(*factors) if factors else None


def _without(expr: Expr, f: Expr) -> Expr:
    factors = multiplicands(expr)
    ratio = together(divide(multiply(*depending_on(factors, Z)), swapped(f)))
    return multiply(ratio if ratio.constant else ONE, *depending_on(factors, 0), *depending_on(factors, POINTS))


def one_point_terms(goal: Claim, proves: Proves) -> Iterator[Move]:
    terms = summands(goal.expr)
    constant, rest = add(*depending_on(terms, 0)), add(*depending_on(terms, POINTS))
    if depending_on(terms, X) or not rest.terms:
        f = add(*depending_on(terms, X), multiply(HALF, constant))
        yield by(variograms.shift, *[goal.about(rest)] * bool(rest.terms), f=f)
        return
    if all(coefficient(term)[0] < 0 for term in rest.terms):
        yield by(variograms.negation, claim("kernel", negate(rest)), c=constant)
    if constant.terms:
        yield by(variograms.shift, goal.about(rest), f=multiply(HALF, constant))


def inner_quantities(expr: Expr) -> Iterator[Expr]:
    """Parts that involve both points and of which it may be a function, the smallest first."""
    seen = {expr}
    for part in expr.walk():
        if not part.two_point or (part.uses & EACH and not expr.uses & EACH):
            continue
        varying = add(*(term for term in part.terms if not term.constant))
        core = multiply(*(factor for factor in part.factors if not factor.constant))
        squares = [power(part, TWO)] if part.op == "abs" or is_difference(part).shown else []
        for each in (*squares, core if part.op == "multiply" else varying, varying, part):
            if each not in seen and not is_difference(each).shown:
                seen.add(each)
                yield each


def _as_distances(inner: Expr, function: Expr) -> Iterator[tuple[Expr, Expr]]:
    """ψ = ±inner, moved so that its diagonal is not negative, and the function of ψ."""
    for side in (ONE, MINUS_ONE):
        with suppress(Stuck):
            if (low := bounds(together(diagonal(signed := multiply(side, inner)))).low) > -inf:
                is_exact = low.denominator < 10**20  # else it is only a bound on an irrational number
                for shift in map(number, dict.fromkeys([min(low, 0), low] if is_exact else [min(low, 0)])):
                    yield subtract(signed, shift), at(function, multiply(side, add(variable(NONNEGATIVE), shift)))


def outer_functions(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A completely monotone or Bernstein function of a variogram, or a power series in a kernel."""
    expr = goal.expr
    for inner in inner_quantities(expr):
        is_distance = square_count(inner) is not None
        function = function_of(expr, inner, nonnegative=is_distance)
        if function is None or _is_line(function):
            continue
        if not is_distance:
            yield from _series_in(goal, function, inner)
        for psi, F in [(inner, function)] if is_distance else _as_distances(inner, function):
            with suppress(Stuck):
                if goal.kind == "kernel":
                    yield by(variograms.mixture, claim("variogram", psi), claim("monotone", F), F=F)
                else:
                    slope = claim("monotone", derivative(on(F, POSITIVE)))
                    yield by(variograms.bernstein_function, goal.about(psi), slope, B=F)


def _is_line(function: Expr) -> bool:
    return all(term.constant or constant_part(term)[1].op == "symbol" for term in function.terms)


def _series_in(goal: Claim, function: Expr, inner: Expr) -> Iterator[Move]:
    with suppress(Stuck):
        if goal.kind == "variogram":
            start = at(function, ZERO)
            yield costly(by(variograms.negation, claim("kernel", subtract(start, goal.expr)), c=start), 3)
            return
        top = bounds(together(diagonal(inner))).high
        for radius in [number(top)] if 0 < top <= 1 else [number(top) if 0 < top < inf else None, ONE]:
            yield by(functions.power_series, goal.about(inner), claim("series", function, radius))


def hidden_scaling(goal: Claim, proves: Proves) -> Iterator[Move]:
    """f(x)f(z) times a function of a normalised kernel, with the factors spread over a sum."""
    for inner in inner_quantities(goal.expr):
        if inner.op == "multiply" and depending_on(list(inner.args), X):
            for form in map(together, written_in(goal.expr, inner, variable(REALS))):
                if not any(part.uses & T and part.uses & POINTS for part in form.factors) and (f := _factor_in_x(form)):
                    yield by(closure.scaling, goal.about(at(_without(form, f), inner)), f=f)


def shared_scaling(goal: Claim, proves: Proves) -> Iterator[Move]:
    """f(x)f(z) taken from one term out of all, as exp(−‖x‖²) is, to leave a series less its first terms."""
    terms = summands(distributed(goal.expr))
    factors = dict.fromkeys(f for term in terms if (f := _factor_in_x(term)) and f.op == "exp")
    for f in islice(factors, _MOST_SCALINGS) if len(terms) > 1 else ():
        rest = expanded(add(*(divide(term, multiply(f, swapped(f))) for term in terms)))
        yield costly(by(closure.scaling, goal.about(rest), f=f))


def gathered_sums(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Several sums over the coordinates as one, with a constant shared out among them."""
    parts = [constant_part(term) for term in summands(goal.expr) if not term.constant]
    if parts and all(rest.op == "sum" for _, rest in parts) and goal.expr.op != "sum":
        share = divide(add(*(term for term in summands(goal.expr) if term.constant)), dimension(parts[0][1].value))
        each = add(share, *(multiply(scale, rest.args[0]) for scale, rest in parts))
        yield by(closure.over_each_coordinate, goal.about(each))


def differences(goal: Claim, proves: Proves) -> Iterator[Move]:
    """The same function of two quantities, one less the other."""
    for first, second in permutations(goal.expr.terms) if len(goal.expr.terms) == 2 else ():
        (scale, upper), (other, lower) = constant_part(first), constant_part(second)
        if scale != negate(other) or upper.op not in ("power", "exp", "log"):
            continue
        psi, t = negate(upper.args[0]) if upper.op == "exp" else upper.args[0], variable(NONNEGATIVE)
        if upper.op == "power":
            B, least = power(t, upper.args[1]), power(lower, divide(ONE, upper.args[1]))
        elif lower.op == upper.op:
            B, least = (
                (exp(negate(t)), negate(lower.args[0])) if upper.op == "exp" else (apply("log", t), lower.args[0])
            )
        else:
            continue
        B = multiply(scale, B)
        premises = claim("variogram", psi), goal.about(subtract(psi, least)), claim("monotone", derivative(B))
        yield costly(by(variograms.difference, *premises, B=B, lower=least), 3)


def signs(goal: Claim, proves: Proves) -> Iterator[Move]:
    expr = goal.expr
    yield by(variograms.from_diagonal, claim("variogram", expr))
    constant = add(*(term for term in expr.terms if term.constant))
    for c in dict.fromkeys([constant, multiply(HALF, diagonal(expr))]):
        if c.constant:
            yield by(variograms.cauchy_schwarz, claim("kernel", subtract(expr, c)), c=c)
    for term in (negate(term) for term in expr.terms if coefficient(term)[0] < 0):
        root = multiply(*(power(base, multiply(HALF, count)) for base, count in (f.as_power for f in term.factors)))
        yield by(variograms.cauchy_schwarz, claim("kernel", root))
