"""Enclose an expression's values, wherever it is defined."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import inf

from flint import arb, ctx

from mercer.formulas import on_balls
from mercer.formulas.function_table import FUNCTIONS
from mercer.formulas.on_balls import Real, exact
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE, POSITIVE, REALS, End, Interval, around, point
from mercer.validity.trusted.algebra.terms import BRANCHES, OVER_COORDINATES, POINTS, Expr, Space, dimension

BITS = 128
_UNIT = Interval(Fraction(-1), Fraction(1))
_DEFINED_ON = {"arcsin": _UNIT, "arccos": _UNIT, "arccosh": Interval(Fraction(1))}


def ball(expr: Expr, given: Mapping[str, Real] | None = None) -> Real:
    """At flint's working precision. A symbol that is not `given` stands for its whole interval."""
    if expr.op == "number":
        return exact(expr.value)
    if expr.op == "symbol":
        if given and expr.key in given:
            return given[expr.key]
        return expr.value.interval.ball() if expr.uses else arb.pi()
    if expr.op in OVER_COORDINATES:
        return arb.nan()
    values = [ball(arg, given) for arg in expr.args]
    if expr.op in BRANCHES:
        return on_balls.where(FUNCTIONS[">" if expr.op == "if positive" else "=="].on_balls(values[0], 0), *values[1:])
    if expr.op in ("add", "multiply"):
        return reduce(operator.add if expr.op == "add" else operator.mul, values)
    return FUNCTIONS["^" if expr.op == "power" else expr.op].on_balls(*values)


def bounds(expr: Expr) -> Interval:
    if expr.bounds is None:
        if expr.uses or expr.op == "number":
            expr.bounds = _enclosed(expr, [bounds(arg) for arg in expr.args])
            if expr.op in ("add", "sum", "largest", "max") and expr.bounds.low == 0 and _vanishes_only_at_origin(expr):
                expr.bounds = replace(expr.bounds, open_low=True)
        else:
            with ctx.workprec(BITS):
                expr.bounds = around(ball(expr))
    return expr.bounds


def _vanishes_only_at_origin(expr: Expr) -> bool:
    """Is it positive whichever coordinate of one of the points is not zero, where the origin is left out?"""
    symbols = {part.key: part.value for part in expr.walk() if part.op == "symbol" and part.uses & POINTS}
    if not symbols or not (space := next(iter(symbols.values())).space).without_origin:
        return False

    def with_nonzero(part: Expr, key: str) -> Interval:
        if part.key == key:
            return replace(bounds(part), skips_zero=True)
        if not part.args or part.op in OVER_COORDINATES:
            return bounds(part)
        return _enclosed(part, [with_nonzero(arg, key) for arg in part.args])

    if expr.op in OVER_COORDINATES:
        return bounds(expr.args[0]).low >= 0 and any(with_nonzero(expr.args[0], name).positive.shown for name in "xz")
    axes = range(space.fewest) if space.fewest == space.most <= len(symbols) else ()
    return bool(axes) and any(
        all(with_nonzero(expr, f"{name}[{axis}]").positive.shown for axis in axes) for name in "xz"
    )


def _enclosed(expr: Expr, parts: list[Interval]) -> Interval:
    match expr.op:
        case "number" | "symbol":
            return point(expr.value) if expr.op == "number" else expr.value.interval
        case "add" | "multiply":
            return reduce(operator.add if expr.op == "add" else operator.mul, parts)
        case "power":
            return _power(parts[0], parts[1])
        case "if positive" | "if zero":
            return parts[1] | parts[2]
        case "max" | "min":
            return parts[0].maximum(parts[1]) if expr.op == "max" else -(-parts[0]).maximum(-parts[1])
        case "sum" | "prod" | "largest" | "least":
            return _over_coordinates(expr, parts[0], expr.value)
    return abs(parts[0]) if expr.op == "abs" else _function(expr.op, parts)


def _power(base: Interval, exponent: Interval) -> Interval:
    if exponent.low == exponent.high:
        return base.power(exponent.low)
    if base.low < 0:  # the exponent may be whole
        return REALS
    logarithm = _function("log", [base])
    away_from_zero = _function("exp", [logarithm * exponent])
    if base.nonzero.shown:
        return away_from_zero
    at_zero = point(Fraction(0)) if exponent.positive.shown else _UNIT & NONNEGATIVE
    return away_from_zero | at_zero


def _over_coordinates(expr: Expr, each: Interval, space: Space) -> Interval:
    if expr.op == "sum":
        mean = each if space.most == 1 else each + point(Fraction(0))  # terms that are not zero may still cancel
        total = mean * bounds(dimension(space))
        if space.radius is not None and expr.args[0].key in ("multiply(x,z)", "power(add(x,multiply(-1,z)),2)"):
            square = point(space.radius**2)  # by Cauchy–Schwarz
            return total & (_UNIT * square if expr.args[0].op == "multiply" else _UNIT * square * point(Fraction(4)))
        return total
    if expr.op != "prod":
        return each
    signs = REALS
    if each.positive.shown:
        signs = POSITIVE
    elif each.low >= 0:
        signs = NONNEGATIVE
    return signs & _UNIT if each.low >= -1 and each.high <= 1 else signs


def _function(name: str, parts: list[Interval]) -> Interval:
    function = FUNCTIONS[name]
    *orders, argument = parts
    facts = function.facts
    low, high = (end if abs(end) == inf else Fraction(end) for end in facts.bounds)
    known = Interval(low, high)
    if name in ("exp", "gamma", "matern"):
        known &= POSITIVE
    if name == "wave" and orders[0].low >= -0.5:
        known = _UNIT
    if name == "hyp2f1" and all(part.low >= 0 for part in parts):  # then no term of its series is negative
        known = Interval(Fraction(1))

    def at(end: End) -> Interval:
        value = facts.values.get(str(end), "")
        if value.isdigit():
            return point(Fraction(value))
        if abs(end) == inf:
            return REALS
        return around(function.on_balls(*(order.ball() for order in orders), exact(end)))

    with ctx.workprec(BITS):
        if not facts.trend:
            found = around(function.on_balls(*(part.ball() for part in parts))) if argument.finite else REALS
            return found & known
        if name in _DEFINED_ON:
            argument &= _DEFINED_ON[name]
        if facts.parity == "even":
            argument = abs(argument)
        image = argument.rising(at) if facts.trend > 0 else -argument.rising(lambda end: -at(end))
    return replace(image & known, skips_zero=facts.parity == "odd" and argument.nonzero.shown)
