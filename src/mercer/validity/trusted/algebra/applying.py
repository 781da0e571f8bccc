"""Every function of the table, applied to expressions in normal form."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, reduce
from math import ceil, factorial

from mercer.formulas.function_table import FUNCTIONS, ROUNDINGS
from mercer.formulas.on_balls import HIGHEST_DEGREE
from mercer.formulas.parser import parse
from mercer.formulas.printing import number_text
from mercer.formulas.tree import Node
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import (
    absolute,
    add,
    coefficient,
    content,
    divide,
    exp,
    looks_negative,
    multiply,
    negate,
    power,
    subtract,
)
from mercer.validity.trusted.algebra.stuck import Stuck, Undefined
from mercer.validity.trusted.algebra.terms import (
    EACH,
    HALF,
    MINUS_ONE,
    ONE,
    PI,
    TWO,
    ZERO,
    Expr,
    Space,
    T,
    dimension,
    number,
)

# Functions that the normal form writes in terms of others.
_DEFINITIONS = {
    "sqrt": "t^0.5",
    "expm1": "exp(t) - 1",
    "log1p": "log(1 + t)",
    "erfc": "1 - erf(t)",
    "sinc": "wave(0.5, t)",
    "sign": "(t > 0) - (t < 0)",
    "besselj": "(t/2)^nu / gamma(nu + 1) * wave(nu, t)",
    "besselk": "gamma(abs(nu)) / 2 * (t/2)^-abs(nu) * matern(abs(nu), t)",
}
_COSINES = {Fraction(1, 6): "sqrt(3)/2", Fraction(1, 4): "sqrt(2)/2", Fraction(1, 3): "0.5"}  # of that multiple of π
_OF_INVERSE = {("cos", "arccos"): "t", ("sin", "arcsin"): "t", ("log", "exp"): "t", ("tan", "arctan"): "t"}
_OF_INVERSE |= dict.fromkeys([("sin", "arccos"), ("cos", "arcsin")], "sqrt(1 - t^2)")
_OF_INVERSE |= {("cosh", "arccosh"): "t", ("sinh", "arccosh"): "sqrt(t^2 - 1)", ("arccosh", "cosh"): "abs(t)"}
_LARGEST_FACTORIAL = 500
_MOST_GAMMA_STEPS = 8  # with a symbol, each step leaves a factor in the expression


@cache
def template(text: str) -> Node:
    return parse(text, ("t", "nu", "a", "b"))


def written(text: str, **values: Expr) -> Expr:
    """A formula in t, nu, a and b, with these values."""
    return _filled(template(text), values)


def leaf(node: Node, values: Mapping[str, Expr]) -> Expr:
    """A number, π, or a parameter's value."""
    if node.op == "number":
        return number(node.number)
    return PI if node.op == "pi" else values[node.name]


def _filled(node: Node, values: Mapping[str, Expr]) -> Expr:
    if not node.args:
        return leaf(node, values)
    return apply(node.op, *(_filled(arg, values) for arg in node.args))


def definition(op: str, args: tuple[Expr, ...]) -> Node | None:
    is_basic = op not in _DEFINITIONS or (op == "besselk" and args[0] == ZERO)
    return None if is_basic else template(_DEFINITIONS[op])


def named_arguments(args: tuple[Expr, ...]) -> dict[str, Expr]:
    """As the table's facts name them: f(t), f(nu, t), f(a, nu, t) or f(a, b, nu, t)."""
    *orders, t = args
    return {"t": t, **dict(zip(["nu"], orders[-1:], strict=False)), **dict(zip("ab", orders[:-1], strict=False))}


def apply(op: str, *args: Expr) -> Expr:
    if op in _CONSTRUCTORS:
        return _CONSTRUCTORS[op](*args)
    if (defined := definition(op, args)) is not None:
        return _filled(defined, named_arguments(args))
    *orders, argument = args
    if op in ROUNDINGS and (argument.two_point or argument.uses & T):  # so no rule about a profile meets its jumps
        raise Stuck("no rule covers rounding, except of one point")
    facts = FUNCTIONS[op].facts
    if argument.constant and any(_fails(written(text, **named_arguments(args)), how) for text, how in facts.requires):
        raise Undefined(f"{op} is not defined there")
    if facts.parity and looks_negative(argument):
        return multiply(ONE if facts.parity == "even" else MINUS_ONE, apply(op, *orders, negate(argument)))
    if facts.parity == "even" and any(factor.op == "abs" for factor in argument.factors):
        return apply(op, *orders, multiply(*map(without_abs, argument.factors)))
    if argument.rational is not None and (value := facts.values.get(number_text(argument.value))):
        return written(value)
    if (op, argument.op) in _OF_INVERSE:
        return written(_OF_INVERSE[op, argument.op], t=argument.args[0])
    if op in _SHORTCUTS and (simpler := _SHORTCUTS[op](op, argument)):
        return simpler
    return Expr(op, args)


def without_abs(expr: Expr) -> Expr:
    return expr.args[0] if expr.op == "abs" else expr


def _fails(expr: Expr, relation: str) -> bool:
    interval = bounds(expr)
    if relation == ">=":
        return interval.negative.shown
    if relation == ">":
        return bool(interval.high <= 0)
    return bool(interval.high <= 0 <= interval.low)


def _turned(op: str, angle: Expr) -> Expr | None:
    """Take whole right angles out of a sine or cosine, and halve a known angle."""
    if (twice := multiply(TWO, angle)).op == "arccos":
        return written("sqrt((1 - t)/2)" if op == "sin" else "sqrt((1 + t)/2)", t=twice.args[0])
    turns = next((scale for scale, rest in map(coefficient, angle.terms) if rest == PI), Fraction(0))
    rest = subtract(angle, multiply(number(turns), PI))
    if not rest.terms and (op == "sin" or not 0 < turns < 0.5):
        as_cosine = turns - Fraction(1, 2) if op == "sin" else turns
        folded = abs((as_cosine + 1) % 2 - 1)  # from 0 to 1
        acute = min(folded, 1 - folded)
        if acute == 0.5:
            return ZERO
        size = ONE if acute == 0 else apply("cos", multiply(number(acute), PI))
        return size if folded <= 0.5 else negate(size)
    if not rest.terms:
        return written(_COSINES[turns]) if turns in _COSINES else None
    if turns and (2 * turns).denominator == 1:
        as_sine = turns + Fraction(1, 2) if op == "cos" else turns
        quarter = int(2 * as_sine) % 4
        return multiply(ONE if quarter < 2 else MINUS_ONE, apply("cos" if quarter % 2 else "sin", rest))
    return None


def _logarithm(op: str, argument: Expr) -> Expr | None:
    if argument.op == "multiply" and all(bounds(factor).positive.shown for factor in argument.args):
        return add(*(apply("log", factor) for factor in argument.args))
    if argument.op == "power" and bounds(argument.args[0]).low >= 0 and bounds(argument.args[1]).nonzero.shown:
        return multiply(argument.args[1], apply("log", argument.args[0]))
    if argument.rational is not None and argument.value < 1:
        return negate(apply("log", number(1 / argument.value)))
    return None


def _gamma(op: str, argument: Expr) -> Expr | None:
    """Γ(t + 1) = tΓ(t), down to an argument of at most 1."""
    shift = next((term.value for term in argument.terms if term.op == "number"), Fraction(0))
    if argument.whole is not None and shift <= _LARGEST_FACTORIAL:
        return number(factorial(argument.whole - 1))
    steps = ceil(shift) - 1
    if not 0 < steps <= (_LARGEST_FACTORIAL if argument.op == "number" else _MOST_GAMMA_STEPS):
        return None
    lowered = [add(argument, number(-step)) for step in range(1, steps + 1)]
    return multiply(apply("gamma", lowered[-1]), *lowered) if bounds(lowered[-1]).positive.shown else None


def _gegenbauer(n: Expr, alpha: Expr, t: Expr) -> Expr:
    """Σₖ (−1)ᵏ (α)ₙ₋ₖ (2t)ⁿ⁻²ᵏ / (k! (n − 2k)!)."""
    degree = n.whole
    if degree is None or not 0 <= degree <= HIGHEST_DEGREE:
        raise Stuck(f"a Gegenbauer polynomial needs a whole degree from 0 to {HIGHEST_DEGREE}")
    terms = []
    for k in range(degree // 2 + 1):
        scale = number(Fraction((-1) ** k, factorial(k) * factorial(degree - 2 * k)))
        rising = (add(alpha, number(step)) for step in range(degree - k))
        terms.append(multiply(scale, *rising, power(multiply(TWO, t), number(degree - 2 * k))))
    return add(*terms)


def raised(base: Expr, exponent: Expr) -> Expr:
    return power(base, exponent) if exponent.constant else exp(multiply(exponent, apply("log", base)))


def if_positive(test: Expr, then: Callable[[], Expr], otherwise: Callable[[], Expr]) -> Expr:
    """The branches are functions, since one that is never taken need not be defined."""
    interval = bounds(test)
    if interval.positive.shown:
        return then()
    if interval.high <= 0:
        return otherwise()
    return if_zero(test, otherwise, then) if interval.low >= 0 else _branch("if positive", test, then(), otherwise())


def if_zero(test: Expr, then: Callable[[], Expr], otherwise: Callable[[], Expr]) -> Expr:
    if not test.terms:
        return then()
    if bounds(test).nonzero.shown:
        return otherwise()
    vanishing = []
    for factor in test.factors if test.op != "add" else (*content(test)[0], content(test)[1]):
        base = factor.args[0] if factor.op == "power" and bounds(factor.args[1]).positive.shown else factor
        if not bounds(factor).nonzero.shown:
            vanishing.append(without_abs(base))
    return _branch("if zero", multiply(*vanishing), then(), otherwise())


def _branch(op: str, test: Expr, then: Expr, otherwise: Expr) -> Expr:
    return then if then == otherwise else Expr(op, (test, then, otherwise))


def where(test: Expr, then: Callable[[], Expr], otherwise: Callable[[], Expr]) -> Expr:
    if test.op in ("if positive", "if zero") and {test.args[1], test.args[2]} == {ZERO, ONE}:
        first, second = (then, otherwise) if test.args[1] == ONE else (otherwise, then)
        return _branch(test.op, test.args[0], first(), second())
    return if_zero(test, otherwise, then)


def _comparison(branch: Callable[..., Expr], *, swapped: bool, negated: bool) -> Callable[[Expr, Expr], Expr]:
    yes, no = (ZERO, ONE) if negated else (ONE, ZERO)
    return lambda a, b: branch(subtract(b, a) if swapped else subtract(a, b), lambda: yes, lambda: no)


def _extreme(op: str, a: Expr, b: Expr) -> Expr:
    gap = bounds(subtract(a, b))
    if gap.low >= 0:
        return a if op == "max" else b
    if gap.high <= 0:
        return b if op == "max" else a
    sizes = [multiply(*map(without_abs, each.factors)) for each in (a, b)]
    are_sizes = all(each.two_point and size != each == absolute(size) for each, size in zip((a, b), sizes, strict=True))
    if op == "max" and are_sizes:  # the max norm of the plane is its 1-norm, turned
        return multiply(HALF, add(absolute(add(*sizes)), absolute(subtract(*sizes))))
    return Expr(op, tuple(sorted((a, b), key=lambda each: each.key)))


def over_coordinates(op: str, each: Expr, space: Space) -> Expr:
    if not each.uses & EACH:
        count = dimension(space)
        if op == "sum":
            return multiply(count, each)
        return power(each, count) if op == "prod" else each
    if op == "sum" and each.op == "add":
        return add(*(over_coordinates(op, term, space) for term in each.args))
    if op in ("sum", "prod") and (shared := [factor for factor in each.factors if not factor.uses & EACH]):
        inner = over_coordinates(op, multiply(*(factor for factor in each.factors if factor.uses & EACH)), space)
        return multiply(inner, *(shared if op == "sum" else [power(multiply(*shared), dimension(space))]))
    if op == "prod" and each.op == "exp":
        return exp(over_coordinates("sum", each.args[0], space))
    if op == "sum" and space.radius is not None and each.key in ("power(x,2)", "power(z,2)"):
        return number(space.radius**2)
    return Expr(op, (each,), space)


_SHORTCUTS = {"sin": _turned, "cos": _turned, "log": _logarithm, "gamma": _gamma}
_CONSTRUCTORS: dict[str, Callable[..., Expr]] = {
    "+": add,
    "add": add,
    "-": subtract,
    "*": multiply,
    "multiply": multiply,
    "/": divide,
    "^": raised,
    "power": raised,
    "exp": exp,
    "abs": absolute,
    "negative": negate,
    "gegenbauer": _gegenbauer,
    "block": lambda *entries: Expr("block", entries),
    "max": lambda *args: reduce(lambda a, b: _extreme("max", a, b), args),
    "min": lambda *args: reduce(lambda a, b: _extreme("min", a, b), args),
    ">": _comparison(if_positive, swapped=False, negated=False),
    "<": _comparison(if_positive, swapped=True, negated=False),
    "<=": _comparison(if_positive, swapped=False, negated=True),
    ">=": _comparison(if_positive, swapped=True, negated=True),
    "==": _comparison(if_zero, swapped=False, negated=False),
    "!=": _comparison(if_zero, swapped=False, negated=True),
}
