"""The tactic for ψ^−p·F(Q/ψ), as in space-time and nonstationary kernels."""

from collections.abc import Iterator
from contextlib import suppress

from mercer.validity.tactics.moves import Move, Proves, by
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import square_root, together
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import (
    HALF,
    MINUS_ONE,
    POINTS,
    ZERO,
    Expr,
    T,
    number,
    variable,
)
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import candidate_squares, linear_rank, written_in
from mercer.validity.trusted.forms.features import depending_on
from mercer.validity.trusted.rules import variograms
from mercer.validity.trusted.rules.refuting import restricting


def scale_mixtures(goal: Claim, proves: Proves) -> Iterator[Move]:
    """It is a kernel if p is large enough, and otherwise may fail once Q is integrated out."""
    for square in candidate_squares(goal.expr):
        for psi in dict.fromkeys(_scales(goal.expr, square)):
            with suppress(Stuck):
                for p, F in _powers_and_profiles(goal.expr, square, psi):
                    if goal.kind == "kernel":
                        yield by(variograms.gneiting, claim("variogram", psi), claim("monotone", F), Q=square, p=p, F=F)
                    else:
                        left = power(psi, subtract(multiply(HALF, number(linear_rank(square))), p))
                        yield by(restricting.marginal, goal.about(left), Q=square, psi=psi, p=p, F=F)


def _scales(expr: Expr, square: Expr) -> Iterator[Expr]:
    """What may be ψ: a denominator of the whole, or what divides Q or is added to it."""
    powers = (factor.as_power for factor in expr.factors)
    yield from (base for base, exponent in powers if base.two_point and bounds(exponent).negative.shown)
    marker = variable(NONNEGATIVE)
    with suppress(Stuck):
        for form in _in_terms_of(expr, square, marker):
            for part in (part for part in form.walk() if part.op in ("add", "multiply") and part.two_point):
                others = [arg for arg in part.args if not arg.uses & T]
                own = [arg.as_power for arg in part.args if arg.uses & T]
                if len(own) == 1 and own[0][0] == marker and part.op == "add":
                    yield add(*others)
                elif len(own) == 1 and own[0][0] == marker:
                    yield power(multiply(*depending_on(others, POINTS)), divide(MINUS_ONE, own[0][1]))


def _in_terms_of(expr: Expr, square: Expr, value: Expr) -> Iterator[Expr]:
    yield from written_in(expr, square, value)
    yield replaced(expr, square.as_power[0], square_root(value))  # under an even function


def _powers_and_profiles(expr: Expr, square: Expr, psi: Expr) -> Iterator[tuple[Expr, Expr]]:
    base, own = psi.as_power
    for form in _in_terms_of(expr, square, multiply(variable(NONNEGATIVE), psi)) if psi.two_point else ():
        for each in (form, together(form)):
            exponent = dict(factor.as_power for factor in each.factors).get(base, ZERO)
            if exponent.terms and not (F := multiply(each, power(base, negate(exponent)))).uses & POINTS:
                yield negate(divide(exponent, own)), F
                return
