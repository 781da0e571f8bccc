"""Functions of two points on a line, which may change their formula where the points cross."""

from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import subtract
from mercer.validity.trusted.algebra.functions import apply
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import branch_of, equal, factored, test_of
from mercer.validity.trusted.algebra.substitution import assuming, diagonal, replaced, swapped, with_points
from mercer.validity.trusted.algebra.terms import OVER_COORDINATES, PIECEWISE, Expr, X, Z
from mercer.validity.trusted.forms.distances import coordinates


def line_of(expr: Expr) -> tuple[Expr, Expr]:
    """The one coordinate of x, and the same of z, on which alone it depends."""
    found = coordinates(expr)
    if len(found) != 2 or swapped(found[0]) != found[1] or any(part.op in OVER_COORDINATES for part in expr.walk()):
        raise Stuck("it is not a function of two points on a line")
    return found[0], found[1]


def when_ordered(expr: Expr) -> Expr:
    """g, with no choice in it, if the expression is g(min(x, z), max(x, z))."""
    x, z = line_of(expr)
    rewrite, smooth = assuming(subtract(z, x), 1, "gap"), expr
    while choice := next((part for part in smooth.walk() if part.op in PIECEWISE and not part.constant), None):
        interval = bounds(factored(rewrite(test_of(choice)))) if rewrite else None
        if interval is None or not (interval.positive.shown or interval.negative.shown):
            raise Stuck("it changes its formula elsewhere than at x = z")
        smooth = replaced(smooth, choice, branch_of(choice, 1 if interval.positive.shown else -1))
    if not equal(expr, swapped(expr)).shown or not equal(diagonal(expr), diagonal(smooth)).shown:
        raise Stuck("it must be symmetric and continuous")
    return smooth


def in_either_order(ordered: Expr, x: Expr, z: Expr) -> Expr:
    return with_points(ordered, {X: lambda _: apply("min", x, z), Z: lambda _: apply("max", x, z)})
