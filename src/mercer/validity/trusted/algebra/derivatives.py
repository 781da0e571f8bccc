"""Derivatives, and where an expression has them."""

from collections.abc import Iterator

from mercer.formulas.function_table import FUNCTIONS, ROUNDINGS
from mercer.validity.trusted.algebra.applying import apply, named_arguments, written
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, multiply, power
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import MINUS_ONE, ONE, OVER_COORDINATES, PIECEWISE, ZERO, Expr, T

_NOT_SMOOTH = (*PIECEWISE, *ROUNDINGS, *OVER_COORDINATES)
_MATERN_ABOVE_ONE = "-t/(2*nu - 2) * matern(nu - 1, t)"
_MATERN_BELOW_ONE = "-2^(1 - 2*nu) * gamma(1 - nu)/gamma(nu) * t^(2*nu - 1) * matern(1 - nu, t)"


def derivative(expr: Expr, by: int = T) -> Expr:
    """In the one symbol that has the mark `by`. It holds where the expression is analytic."""
    if not expr.uses & by:
        return ZERO
    match expr.op:
        case "symbol":
            return ONE
        case "add":
            return add(*(derivative(term, by) for term in expr.args))
        case "multiply":
            args = expr.args
            return add(*(multiply(derivative(arg, by), *args[:i], *args[i + 1 :]) for i, arg in enumerate(args)))
    if expr.op == "power" and not expr.args[0].uses & by and bounds(expr.args[0]).positive.shown:
        return multiply(expr, apply("log", expr.args[0]), derivative(expr.args[1], by))
    if any(arg.uses & by for arg in (expr.args[1:] if expr.op == "power" else expr.args[:-1])):
        raise Stuck(f"no derivative of {expr.op} is known here")
    if expr.op == "power":
        base, exponent = expr.args
        return multiply(exponent, power(base, add(exponent, MINUS_ONE)), derivative(base, by))
    return multiply(written(_outer_derivative(expr), **named_arguments(expr.args)), derivative(expr.args[-1], by))


def _outer_derivative(expr: Expr) -> str:
    if expr.op == "matern" and bounds(expr.args[1]).low >= 0:
        if expr.args[0] == ONE:
            return "-t * besselk(0, t)"
        above = bounds(add(expr.args[0], MINUS_ONE))
        if above.positive.shown or above.negative.shown:
            return _MATERN_ABOVE_ONE if above.positive.shown else _MATERN_BELOW_ONE
    if expr.op in FUNCTIONS and FUNCTIONS[expr.op].facts.derivative:
        return FUNCTIONS[expr.op].facts.derivative
    raise Stuck(f"no derivative of {expr.op} is known")


def singular_parts(expr: Expr) -> Iterator[tuple[Expr, bool]]:
    """The expression is analytic wherever none of these is zero, and those marked True are positive."""
    for part in {part: None for part in expr.walk() if part.args and not part.constant}:
        if part.op in _NOT_SMOOTH or (part.op in FUNCTIONS and not all(order.constant for order in part.args[:-1])):
            raise Stuck("it is not given by one smooth formula")
        if part.op == "power":
            if (part.args[1].whole or 0) <= 0:
                yield part.args[0], part.args[1].whole is None
        elif part.op in FUNCTIONS:
            # The last condition of hyp2f1 is for the end t = 1, where it is not analytic anyway.
            for text, relation in FUNCTIONS[part.op].facts.requires[: 2 if part.op == "hyp2f1" else None]:
                yield written(text, **named_arguments(part.args)), relation != "!="
            if part.op == "matern":
                yield part.args[1], False
