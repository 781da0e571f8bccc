"""Tactics for functions of one variable: completely monotone functions, series and profiles."""

from collections.abc import Iterator
from contextlib import suppress

from mercer.validity.algebra.bounds import bounds
from mercer.validity.algebra.building import add, negate, power, subtract
from mercer.validity.algebra.derivatives import derivative
from mercer.validity.algebra.intervals import POSITIVE
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.rewriting import square_root, together
from mercer.validity.algebra.series import limit
from mercer.validity.algebra.substitution import at, replaced, solutions
from mercer.validity.algebra.terms import AUXILIARY, TWO, ZERO, Expr, T, number, symbol, variable
from mercer.validity.claims import Claim, claim
from mercer.validity.forms.pieces import pieces_of
from mercer.validity.rules import functions, profiles
from mercer.validity.tactics.moves import DEAR, Move, Proves, by, costly

_HIGHEST_WALK = 31  # the dimension beyond which walks are not tried


def known_monotone(goal: Claim, proves: Proves) -> Iterator[Move]:
    base, _ = goal.expr.as_power
    yield by(functions.decay if base.op == "exp" else functions.inverse_power)
    for part in (factor.as_power[0] for factor in goal.expr.factors):
        if part.op in ("matern", "cosh", "sinh"):
            yield by(functions.gaussian_mixture, u=part.args[-1])


def composed(goal: Claim, proves: Proves) -> Iterator[Move]:
    """G(B(t)), the largest B first."""
    u, seen = symbol("u", AUXILIARY, POSITIVE), set()
    for part in reversed([*goal.expr.walk()][:-1]):
        varying = add(*(term for term in part.terms if not term.constant))
        for inner in (part, varying, negate(varying), power(part, TWO)):
            if inner in seen or not inner.uses & T or derivative(inner).constant or bounds(inner).high <= 0:
                continue
            seen.add(inner)
            with suppress(Stuck):
                if (outer := _function_of(goal.expr, inner, u)) is not None and len(outer.key) < len(goal.expr.key):
                    yield costly(by(functions.composition, goal.about(outer), goal.about(derivative(inner)), B=inner), 3)


def _function_of(expr: Expr, inner: Expr, u: Expr) -> Expr | None:
    for old, new in solutions(inner, u):
        if old.op == "symbol" and inner.op != "power":
            return None
        if not (expr := replaced(expr, old, new)).uses & T:
            return replaced(expr, u, variable(POSITIVE))
    return None


def monotone_by_calculus(goal: Claim, proves: Proves) -> Iterator[Move]:
    for base, exponent in (factor.as_power for factor in together(goal.expr).factors):
        if base.op == "symbol" and bounds(exponent).negative:
            inner = functions.averaged_from(goal.expr, negate(exponent))
            yield costly(by(functions.average, goal.about(inner), a=negate(exponent)))
    yield costly(by(functions.falling_slope, goal.about(together(negate(derivative(goal.expr))))))


def known_series(goal: Claim, proves: Proves) -> Iterator[Move]:
    expr = goal.expr
    if expr.op == "symbol":
        yield by(functions.identity)
    elif expr.op not in ("add", "multiply", "number"):
        rule = functions.binomial_series if expr.op == "power" else functions.known_series
        inner = subtract(at(expr.args[0], ZERO), expr.args[0]) if expr.op == "power" else expr.args[0]
        yield by(rule, *[goal.about(inner)] * (not derivative(inner).constant))


def series_by_calculus(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield costly(by(functions.integral, goal.about(together(derivative(goal.expr)))))


def known_profiles(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield from map(by, (profiles.bessel, profiles.askey, profiles.euclids_hat))


def by_transform(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield by(profiles.spectrum)
    yield by(profiles.polya)
    yield costly(by(profiles.schoenberg, claim("monotone", at(goal.expr, square_root(variable(POSITIVE))))), 3)


def walks(goal: Claim, proves: Proves) -> Iterator[Move]:
    """To other dimensions, where the profile may be a known one."""
    pieces, dim = pieces_of(goal.expr), goal.dim
    if dim > _HIGHEST_WALK:
        return
    if pieces.compact:
        if len(pieces.knots) == 1 and not limit(pieces.derivative().formulas[0], ZERO).terms:
            yield costly(by(profiles.montee, claim("profile", profiles.two_up(pieces), number(dim + 2))), 3)
        if dim == 1:
            yield by(profiles.cosine_transform)
    if dim >= 3 and (dim % 2 or not pieces.compact):
        yield costly(by(profiles.turning_bands, claim("profile", profiles.two_down(pieces, dim), number(dim - 2))), 3)
    for more in (1, 2) if dim < 8 and (pieces.compact or dim % 2 == 0) else ():
        if (dim + more) % 2:
            yield costly(by(profiles.fewer_dimensions, claim("profile", goal.expr, number(dim + more))), DEAR * more)
