"""Tactics for functions of one variable: completely monotone functions, series and profiles."""

from collections.abc import Iterator
from contextlib import suppress

from mercer.validity.tactics.moves import DEAR, Move, Proves, by, costly
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import (
    absolute,
    add,
    coefficient,
    divide,
    multiply,
    negate,
    power,
    subtract,
)
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.rewriting import constant_part, hyperbolic, square_root, together
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, replaced
from mercer.validity.trusted.algebra.terms import (
    AUXILIARY,
    MINUS_ONE,
    ONE,
    PARAMETER,
    TWO,
    ZERO,
    Expr,
    T,
    number,
    parameters_in,
    symbol,
    variable,
)
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.pieces import pieces_of
from mercer.validity.trusted.rules import closure, monotone_and_series, profiles

_HIGHEST_WALK = 31  # the dimension beyond which walks are not tried
_HIGHEST_LIFT = 8  # the dimension from which a profile is no longer proved in a higher, odd one


def without_unit(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A parameter that only sets the length is taken out."""
    parameters = parameters_in(goal.expr)
    if not parameters:
        return
    t, units = variable(POSITIVE), [power(each, MINUS_ONE) for each in parameters]
    for scale, rest in (constant_part(part) for part in goal.expr.walk() if part.op == "multiply"):
        if rest.as_power[0] == t and scale.uses & PARAMETER:
            units.append(power(absolute(coefficient(scale)[1]), divide(ONE, rest.as_power[1])))
    for c in dict.fromkeys(units[::-1]):
        if bounds(c).positive.shown and len(parameters_in(plain := at(goal.expr, divide(t, c)))) < len(parameters):
            yield by(closure.change_of_unit, goal.about(plain), c=c)


def known_monotone(goal: Claim, proves: Proves) -> Iterator[Move]:
    base, _ = goal.expr.as_power
    yield by(monotone_and_series.decay if base.op == "exp" else monotone_and_series.inverse_power)
    if base.op == "hyp2f1":
        yield by(monotone_and_series.eulers_integral)
    for part in (factor.as_power[0] for factor in goal.expr.factors):
        if part.op in ("matern", "cosh", "sinh"):
            yield by(monotone_and_series.gaussian_mixture, u=part.args[-1])


def composed(goal: Claim, proves: Proves) -> Iterator[Move]:
    """G(B(t)), where B is the argument of a function."""
    if any(term.constant for term in goal.expr.terms):  # its derivative is simpler
        return
    u = symbol("u", AUXILIARY, POSITIVE)
    for part in dict.fromkeys(reversed([*goal.expr.walk()])):
        if not part.args:
            continue
        argument = part.args[0] if part.op == "power" else part.args[-1]
        if part.op in ("add", "multiply") or not argument.uses & T:
            continue
        if part.op in ("matern", "besselk", "cosh", "sinh", "erf"):
            inner = power(argument, TWO)
            value = square_root(u)
        else:
            inner, value = (negate(argument), negate(u)) if part.op in ("exp", "hyp2f1") else (argument, u)
        with suppress(Stuck):
            if not derivative(inner).constant and not (outer := replaced(goal.expr, argument, value)).uses & T:
                yield _composition(goal, replaced(outer, u, variable(POSITIVE)), inner)


def hyperbolic_form(goal: Claim, proves: Proves) -> Iterator[Move]:
    if (form := hyperbolic(goal.expr)) != goal.expr and not any(part.op == "add" for part in form.walk()):
        yield by(closure.rewriting, goal.about(form))


def in_a_root(goal: Claim, proves: Proves) -> Iterator[Move]:
    roots = [part.args[1] for part in goal.expr.walk() if part.op == "power" and part.args[0].op == "symbol"]
    if roots and all(root.whole is None and bounds(root).positive.shown for root in roots):
        t = variable(POSITIVE)
        least = min(roots, key=lambda root: bounds(root).low)
        for root in dict.fromkeys([multiply(TWO, least), least]):
            if bounds(root).high <= 1 and root != ONE:
                yield _composition(goal, at(goal.expr, power(t, divide(ONE, root))), power(t, root))


def _composition(goal: Claim, outer: Expr, inner: Expr) -> Move:
    return costly(
        by(monotone_and_series.composition, goal.about(outer), goal.about(together(derivative(inner))), B=inner), 3
    )


def monotone_by_calculus(goal: Claim, proves: Proves) -> Iterator[Move]:
    for base, exponent in (factor.as_power for factor in together(goal.expr).factors):
        if base.op == "symbol" and bounds(exponent).negative.shown:
            inner = monotone_and_series.averaged_from(goal.expr, negate(exponent))
            yield costly(by(monotone_and_series.average, goal.about(inner), a=negate(exponent)))
        if base.op == "exp" and (rate := derivative(base.args[0])).constant and bounds(rate).positive.shown:
            yield costly(
                by(
                    monotone_and_series.damped_integral,
                    goal.about(monotone_and_series.damped_from(goal.expr, rate)),
                    a=rate,
                )
            )
    yield costly(by(monotone_and_series.falling_slope, goal.about(together(negate(derivative(goal.expr))))))


def known_series(goal: Claim, proves: Proves) -> Iterator[Move]:
    expr = goal.expr
    if expr.op == "symbol":
        yield by(monotone_and_series.identity)
    elif expr.op not in ("add", "multiply", "number"):
        rule = monotone_and_series.binomial_series if expr.op == "power" else monotone_and_series.known_series
        inner = subtract(at(expr.args[0], ZERO), expr.args[0]) if expr.op == "power" else expr.args[-1]
        if derivative(inner).constant:
            yield by(rule)
        else:
            yield by(rule, goal.about(inner))


def series_by_calculus(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield costly(by(monotone_and_series.integral, goal.about(together(derivative(goal.expr)))))


def known_profiles(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield from map(by, (profiles.bessel, profiles.askey, profiles.euclids_hat))
    if any(part.op == "hyp2f1" for part in goal.expr.walk()):
        yield by(profiles.gauss_hypergeometric)
    if goal.expr.uses & PARAMETER:  # with numbers, the spectrum does as well
        yield by(profiles.damped_cosine)


def by_transform(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield by(profiles.spectrum)
    yield by(profiles.polya)
    yield costly(by(profiles.schoenberg, claim("monotone", at(goal.expr, square_root(variable(POSITIVE))))), 3)


def walks(goal: Claim, proves: Proves) -> Iterator[Move]:
    """To other dimensions, where the profile may be a known one."""
    pieces = pieces_of(goal.expr)
    dim = goal.dim
    if dim > _HIGHEST_WALK:
        return
    if pieces.compact and len(pieces.knots) == 1 and not limit(pieces.derivative().formulas[0], ZERO).terms:
        yield costly(by(profiles.montee, claim("profile", profiles.two_up(pieces), number(dim + 2))), 3)
    if dim == 1:
        yield by(profiles.cosine_transform)
    if dim >= 3 and (dim % 2 or not pieces.compact):
        yield costly(by(profiles.turning_bands, claim("profile", profiles.two_down(pieces, dim), number(dim - 2))), 3)
    if dim < _HIGHEST_LIFT and (pieces.compact or dim % 2 == 0):
        more = 2 if dim % 2 else 1
        yield costly(by(profiles.fewer_dimensions, claim("profile", goal.expr, number(dim + more))), DEAR * more)


def profiles_behind(profile: Expr) -> Iterator[Expr]:
    """What may be ψ, if the profile is ψ + c·tψ′: one of its factors, or that with its power raised by 1."""
    if profile.op != "multiply":
        return
    for factor in profile.factors:
        base, exponent = factor.as_power
        if factor.op == "exp" or (base.op != "symbol" and exponent != ONE and not base.constant):
            with suppress(Stuck):
                psi = factor if factor.op == "exp" else power(base, add(exponent, ONE))
                yield multiply(divide(limit(profile, ZERO), limit(psi, ZERO)), psi)


def holes(goal: Claim, proves: Proves) -> Iterator[Move]:
    for psi in profiles_behind(goal.expr):
        yield costly(by(profiles.hole_effect, claim("profile", psi, number(goal.dim + 2))))
