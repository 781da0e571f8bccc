"""Expand, put over a common denominator, factor, and so tell whether two expressions are equal."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

from flint import fmpq_mpoly_ctx

from mercer.formulas.on_balls import exact
from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import (
    absolute,
    add,
    coefficient,
    divide,
    exp,
    multiply,
    negate,
    power,
    prime_powers,
    subtract,
)
from mercer.validity.trusted.algebra.intervals import UNSETTLED, Truth, every, shown_if
from mercer.validity.trusted.algebra.stuck import Stuck, Undefined
from mercer.validity.trusted.algebra.substitution import assuming, rebuilt
from mercer.validity.trusted.algebra.terms import (
    BRANCHES,
    EACH,
    HALF,
    MINUS_ONE,
    ONE,
    OVER_COORDINATES,
    PIECEWISE,
    ZERO,
    Expr,
    number,
    remembered,
)

_MOST_TERMS = 1500
_MOST_FACTORED_DEGREE = 60
_MOST_CASES = 8  # nested distinctions by sign
_LARGEST_ELEMENTARY_ORDER = 12
_ELEMENTARY = {
    "sinh": "(exp(t) - exp(-t))/2",
    "cosh": "(exp(t) + exp(-t))/2",
    "tanh": "(1 - exp(-2*t))/(1 + exp(-2*t))",
    "tan": "sin(t)/cos(t)",
    "arccos": "pi/2 - arcsin(t)",
}
_PRODUCTS = {
    ("cos", "cos"): "(cos(a - b) + cos(a + b))/2",
    ("sin", "sin"): "(cos(a - b) - cos(a + b))/2",
    ("sin", "cos"): "(sin(a - b) + sin(a + b))/2",
    ("cos", "sin"): "(sin(a + b) - sin(a - b))/2",
}
ANGLE_SUMS = {"cos": "cos(a)*cos(b) - sin(a)*sin(b)", "sin": "sin(a)*cos(b) + cos(a)*sin(b)"}


@remembered
def distributed(expr: Expr) -> Expr:
    """Products and whole powers of sums multiplied out. The arguments of functions stay as they are."""
    if expr.op == "add":
        return add(*map(distributed, expr.args))
    if expr.op == "multiply" and any(map(_is_sum, expr.args)):
        return reduce(_times, map(distributed, expr.args))
    if expr.op == "power" and _is_sum(expr):
        if expr.args[1].value > _MOST_TERMS:
            raise Stuck("the expansion is too long")
        return reduce(_times, [distributed(expr.args[0])] * int(expr.args[1].value))
    return expr


def _is_sum(expr: Expr) -> bool:
    base, exponent = expr.as_power
    return base.op == "add" and (exponent.whole or 0) > 0


def _times(left: Expr, right: Expr) -> Expr:
    if len(left.terms) * len(right.terms) > _MOST_TERMS:
        raise Stuck("the expansion is too long")
    return add(*(distributed(multiply(a, b)) for a in left.terms for b in right.terms))


@remembered
def expanded(expr: Expr) -> Expr:
    """Multiplied out at every depth, with as few kinds of function as possible, and no product of sines and cosines."""
    if not expr.args:
        return expr
    inner = rebuilt(expr, expanded)
    if inner.op == expr.op and (simpler := _elementary(inner)) is not None:
        return expanded(simpler)
    return add(*map(_linearised, distributed(inner).terms))


def _elementary(expr: Expr) -> Expr | None:
    argument = expr.args[-1]
    if expr.op in _ELEMENTARY:
        return written(_ELEMENTARY[expr.op], t=argument)
    if expr.op in ANGLE_SUMS and not argument.constant and (phase := [t for t in argument.terms if t.constant]):
        return written(ANGLE_SUMS[expr.op], a=subtract(argument, add(*phase)), b=add(*phase))
    if expr.op == "log" and argument.op == "number":
        logarithms = (written("a*log(t)", a=number(n), t=number(prime)) for prime, n in prime_powers(argument.value))
        return None if (total := add(*logarithms)) == expr else total
    order = expr.args[0].rational
    if expr.op not in ("matern", "wave") or order is None or order.denominator != 2:
        return None
    if order < (0 if expr.op == "matern" else -1):
        raise Undefined(f"{expr.op} is not defined at that order")
    if order > _LARGEST_ELEMENTARY_ORDER or (expr.op == "wave" and order > 0 and not bounds(argument).nonzero.shown):
        return None
    if expr.op == "matern":
        steps = {0.5: "exp(-abs(t))", 1.5: "(1 + abs(t))*exp(-abs(t))"}
        rule = "matern(nu - 1, t) + t^2/(4*(nu - 1)*(nu - 2))*matern(nu - 2, t)"
    else:
        steps = {-0.5: "cos(t)", 0.5: "sin(t)/t"}
        rule = "4*nu*(nu - 1)/t^2*(wave(nu - 1, t) - wave(nu - 2, t))"
    return written(steps.get(float(order), rule), nu=expr.args[0], t=argument)


def _linearised(term: Expr) -> Expr:
    waves = [
        base
        for base, exponent in (factor.as_power for factor in term.factors)
        if base.op in ANGLE_SUMS and not base.constant
        for _ in range(min(exponent.whole or 0, 2))
    ]
    if len(waves) < 2:
        return term
    first, second = waves[:2]
    rest = multiply(term, power(first, number(-1)), power(second, number(-1)))
    total = written(_PRODUCTS[first.op, second.op], a=first.args[0], b=second.args[0])
    return add(*map(_linearised, _times(rest, total).terms))


@remembered
def together(expr: Expr) -> Expr:
    """As a product of powers, in which each sum is multiplied out and has no denominator."""
    if expr.op == "power" and expr.args[1].whole is None and (base := together(expr.args[0])).op == "add":
        scale = number(abs(coefficient(base.args[0])[0]))  # so that √(2 + 4t) and √(1 + 2t) are seen to be alike
        return multiply(power(scale, expr.args[1]), power(divide(base, scale), expr.args[1]))
    if expr.op in ("multiply", "power"):
        return rebuilt(expr, together)
    if expr.op == "abs" and any(bounds(part.as_power[1]).negative.shown for part in expr.walk()):
        return absolute(together(expr.args[0]))
    if expr.op != "add":
        return expr
    terms = [together(term) for term in expr.args]
    exponents = [dict(factor.as_power for factor in term.factors if factor.op != "number") for term in terms]
    common = []
    for base in {base: None for each in exponents for base in each if base.op not in ("number", "exp")}:
        if least := _least([each.get(base, ZERO) for each in exponents], base):
            common.append((base, least))
    inverse = [power(base, negate(least)) for base, least in common]
    remainder = add(*(distributed(multiply(term, *inverse)) for term in terms))
    return multiply(*(power(*pair) for pair in common), remainder)


def _least(exponents: list[Expr], base: Expr) -> Expr | None:
    gaps = [subtract(exponent, exponents[0]).rational for exponent in exponents]
    if None not in gaps:
        least = add(exponents[0], number(min(gap or 0 for gap in gaps)))
        return least if least.terms else None
    lowest = min(next((term.value for term in exponent.terms if term.op == "number"), 0) for exponent in exponents)
    return number(lowest) if lowest < 0 and bounds(base).positive.shown else None


@remembered
def factored(expr: Expr) -> Expr:
    """`together`, with each sum factored over the rationals."""
    powers = (factor.as_power for factor in together(expr).factors)
    return multiply(*(power(_factors(b) if b.op == "add" and e.whole is not None else b, e) for b, e in powers))


def _factors(total: Expr) -> Expr:
    rows = [
        (scale, dict(map(_as_generator, rest.factors)) if rest != ONE else {})
        for scale, rest in map(coefficient, total.args)
    ]
    steps: dict[Expr, Fraction] = {}
    for base, exponent in (pair for _, row in rows for pair in row.items()):
        known = steps.get(base, exponent)
        common = math.lcm(known.denominator, exponent.denominator)
        steps[base] = Fraction(math.gcd(int(known * common), int(exponent * common)), common)
    lows = {base: min(row.get(base, Fraction(0)) for _, row in rows) for base in steps}
    monomials = [tuple(int((row.get(base, 0) - lows[base]) / step) for base, step in steps.items()) for _, row in rows]
    if len(rows) < 2 or len(set(monomials)) < len(rows) or not 1 < max(map(sum, monomials)) <= _MOST_FACTORED_DEGREE:
        return total
    ring = fmpq_mpoly_ctx.get(("v", len(steps)), "lex")
    scale, parts = ring.from_dict({key: exact(row[0]) for key, row in zip(monomials, rows, strict=True)}).factor()
    if len(parts) == 1 and parts[0][1] == 1:
        return total

    def term(degrees: tuple[int, ...], value: object) -> Expr:
        powers = (power(base, number(step * int(n))) for (base, step), n in zip(steps.items(), degrees, strict=True))
        return multiply(number(Fraction(str(value))), *powers)

    factors = [power(add(*(term(*pair) for pair in part.to_dict().items())), number(int(n))) for part, n in parts]
    return multiply(number(Fraction(str(scale))), *factors, *(power(base, number(low)) for base, low in lows.items()))


def _as_generator(factor: Expr) -> tuple[Expr, Fraction]:
    if factor.op == "exp" and factor.args[0].op != "add":
        scale, rest = coefficient(factor.args[0])
        if exp(rest).op == "exp":
            return exp(rest), scale
    base, exponent = factor.as_power
    return (factor, Fraction(1)) if exponent.rational is None or base.op == "number" else (base, exponent.value)


def hyperbolic(expr: Expr) -> Expr:
    """Factored, with each eᵘ + eᵛ as a cosh."""

    def paired(part: Expr) -> Expr:
        part = rebuilt(part, paired)
        scales, growths = zip(*map(coefficient, part.terms or [ZERO]), strict=True)
        if len(scales) != 2 or scales[0] != scales[1] or not all(each.op == "exp" or each == ONE for each in growths):
            return part
        u, v = (each.args[0] if each.args else ZERO for each in growths)
        return written("2*t*exp((a + b)/2)*cosh((a - b)/2)", a=u, b=v, t=number(scales[0]))

    return paired(factored(expanded(expr))) if any(part.op in ("exp", "tanh", "sinh") for part in expr.walk()) else expr


def half_angles(expr: Expr) -> Expr:
    """With each 1 ± cos u as a square."""
    expr = rebuilt(expr, half_angles)
    if len(expr.terms) != 2:
        return expr
    for term in expr.terms:
        if (cosine := coefficient(term)[1]).op == "cos":
            for side, square in ((ONE, "2*a*cos(t/2)^2"), (MINUS_ONE, "2*a*sin(t/2)^2")):
                if (scale := subtract(expr, term)) == multiply(side, number(coefficient(term)[0])):
                    return written(square, a=scale, t=cosine.args[0])
    return expr


@remembered
def equal(left: Expr, right: Expr) -> Truth:
    """Wherever both are defined."""
    if "block" in (left.op, right.op):
        are_alike = left.op == right.op and len(left.args) == len(right.args)
        return every(map(equal, left.args, right.args)) if are_alike else UNSETTLED
    try:
        return shown_if(left == right or _vanishes(subtract(left, right), _MOST_CASES))
    except Stuck:
        return UNSETTLED


def _vanishes(expr: Expr, cases: int) -> bool:
    if not expr.terms or bounds(expr).nonzero.shown:
        return not expr.terms
    if not (joined := together(expr)).terms or not together(expanded(joined)).terms:
        return True
    test = _first_test(joined)
    if test is None or not cases:
        return False
    rewrites = (assuming(test, sign, f"case{cases}") for sign in (1, -1, 0))
    return all(_vanishes(rewrite(expr), cases - 1) for rewrite in rewrites if rewrite)


def test_of(choice: Expr) -> Expr:
    """The expression by whose sign a piecewise function chooses."""
    return subtract(*choice.args) if choice.op in ("max", "min") else choice.args[0]


def branch_of(choice: Expr, sign: int) -> Expr:
    """What a piecewise function is where its test has this sign."""
    if choice.op in BRANCHES:
        _, then, otherwise = choice.args
        is_met = sign > 0 if choice.op == "if positive" else sign == 0
        return then if is_met else otherwise
    if choice.op == "abs":
        return multiply(number(sign), choice.args[0])
    larger, smaller = choice.args if sign > 0 else reversed(choice.args)
    return larger if choice.op == "max" else smaller


def _first_test(expr: Expr) -> Expr | None:
    """The outermost that holds no choice itself. One under a sum over coordinates differs between its terms."""
    if expr.op in OVER_COORDINATES or (expr.constant and not expr.uses & EACH):
        return None
    if expr.op in PIECEWISE:
        return _first_test(test_of(expr)) or test_of(expr)
    return next(filter(None, map(_first_test, expr.args)), None)


@remembered
def constant_part(term: Expr) -> tuple[Expr, Expr]:
    """A product as its constant factor, and the rest. A constant in an exponent counts as a factor."""
    constants, others = [], []
    for factor in term.factors:
        if factor.op == "exp" and not factor.constant:
            constants.append(exp(shift := add(*(each for each in factor.args[0].terms if each.constant))))
            others.append(exp(subtract(factor.args[0], shift)))
        elif factor.constant:
            constants.append(factor)
        else:
            others.append(factor)
    return multiply(*constants), multiply(*others)


@remembered
def collected(expr: Expr) -> Mapping[Expr, Expr]:
    """The constant coefficient of each distinct term, after constants are multiplied into sums."""
    found: dict[Expr, Expr] = {}
    for scale, rest in map(constant_part, expr.terms):
        for term, inner in collected(rest).items() if rest.op == "add" else [(rest, ONE)]:
            found[term] = add(found.get(term, ZERO), multiply(scale, inner))
    return {term: scale for term, scale in found.items() if scale.terms}


def square_root(expr: Expr) -> Expr:
    return power(expr, HALF)
