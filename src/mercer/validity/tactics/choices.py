"""Tactics for formulas that choose between branches."""

from collections.abc import Iterator

from mercer.validity.tactics.moves import Move, Proves, by
from mercer.validity.trusted.algebra.building import add, multiply, subtract
from mercer.validity.trusted.algebra.functions import if_positive, if_zero
from mercer.validity.trusted.algebra.rewriting import branch_of, test_of
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import (
    BRANCHES,
    EACH,
    ONE,
    POINTS,
    ZERO,
    Expr,
    number,
)
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.features import summands
from mercer.validity.trusted.rules import closure


def settled_choices(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Such as a cosine that is clipped to [−1, 1]."""
    for choice in {part: None for part in goal.expr.walk() if part.op in ("max", "min") and part.two_point}:
        if any(arg.constant for arg in choice.args) and not choice.uses & EACH:
            for side in (1, -1):
                margin = claim("nonnegative", multiply(number(side), test_of(choice)))
                simpler = goal.about(replaced(goal.expr, choice, branch_of(choice, side)))
                yield by(closure.settled_choice, margin, simpler, choice=choice)
            return


def indicators(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Each choice as a factor of its own, so that a nugget is a term and a test of one point is a scaling."""
    if (other := _with_indicators(goal.expr)) != goal.expr:
        yield by(closure.rewriting, goal.about(other))


def _with_indicators(expr: Expr) -> Expr:
    if expr.op in ("add", "multiply"):
        return (add if expr.op == "add" else multiply)(*map(_with_indicators, expr.args))
    if expr.op not in BRANCHES or not expr.two_point:
        return expr
    test, then, otherwise = expr.args[0], *map(_with_indicators, expr.args[1:])

    def choice(first: Expr, second: Expr) -> Expr:
        return (if_zero if expr.op == "if zero" else if_positive)(test, lambda: first, lambda: second)

    if test.two_point:
        is_nugget = expr.op == "if zero" and (then, otherwise) != (ONE, ZERO)
        return add(otherwise, multiply(choice(ONE, ZERO), subtract(then, otherwise))) if is_nugget else expr
    sides = [_by_other_factors(branch, test.uses & POINTS) for branch in (then, otherwise)]
    return add(*(multiply(choice(*(side.get(rest, ZERO) for side in sides)), rest) for rest in sides[0] | sides[1]))


def _by_other_factors(expr: Expr, point: int) -> dict[Expr, Expr]:
    """The sum of what is constant or in that point alone, for each product of other factors."""
    found: dict[Expr, Expr] = {}
    for term in summands(expr):
        own = [factor for factor in term.factors if factor.uses & POINTS in (0, point)]
        rest = multiply(*(factor for factor in term.factors if factor not in own))
        found[rest] = add(found.get(rest, ZERO), multiply(*own))
    return found
