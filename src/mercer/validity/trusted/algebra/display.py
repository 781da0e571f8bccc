"""An expression as a formula's tree, in the shape that a person would write it."""

from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

from mercer.formulas.printing import as_text, number_text
from mercer.formulas.tree import Node, call, number
from mercer.validity.trusted.algebra import terms
from mercer.validity.trusted.algebra.building import coefficient, multiply, negate, sum_of
from mercer.validity.trusted.algebra.terms import DIMENSION, PARAMETER, POINTS, Expr, remembered

SQUARED_DISTANCE = "sum(power(add(x,multiply(-1,z)),2))"
DOT = "sum(multiply(x,z))"
_NORMS = {
    SQUARED_DISTANCE: Node("r"),
    **{f"sum(power({name},2))": call("norm", Node(name)) for name in "xz"},
}
_LONG = 10**6  # a denominator
_FOLDS = {"largest": "max", "least": "min"}


@remembered
def text(expr: Expr) -> str:
    return as_text(tree(expr))


@remembered
def tree(expr: Expr) -> Node:
    if expr.key == DOT:
        return call("dot", Node("x"), Node("z"))
    if expr.key in _NORMS:
        return _power(expr, terms.ONE)
    match expr.op:
        case "number":
            return number(expr.value)
        case "symbol":
            return _symbol(expr)
        case "add":
            return _sum(expr)
        case "multiply" | "power":
            return _product(expr)
        case "if positive" | "if zero":
            return _choice(expr)
        case "block":
            return call("vector", *(call("vector", *map(tree, row)) for row in terms.rows_of(expr)))
    return call(_FOLDS.get(expr.op, expr.op), *map(tree, expr.args))


def _symbol(expr: Expr) -> Node:
    name, axis = expr.value.name, expr.value.axis
    if expr.uses & POINTS:
        return (
            Node(name)
            if axis is None or expr.value.space.most == 1
            else Node("slice", (Node(name),), span=(axis, axis + 1))
        )
    if expr.uses == DIMENSION:
        return call("sum", call("spread", number(1)))
    return Node("parameter", name=name) if expr.uses else Node("pi")


def _sum(expr: Expr) -> Node:
    first, *rest = sorted(expr.args, key=lambda term: coefficient(term)[0] < 0 and coefficient(expr.args[0])[0] < 0)
    total = tree(first)
    for term in rest:
        total = call("-", total, tree(negate(term))) if coefficient(term)[0] < 0 else call("+", total, tree(term))
    return total


def _product(expr: Expr) -> Node:
    scale, rest = coefficient(expr)
    top: list[Node] = []
    bottom: list[Node] = []
    for base, exponent in (factor.as_power for factor in rest.factors):
        if exponent.rational is not None and exponent.value < 0:
            bottom.append(_power(base, negate(exponent)))
        else:
            top.append(_power(base, exponent))
    size = abs(scale)
    as_fraction = "/" in number_text(size) or (size.numerator == 1 and size.denominator < 10)  # t/2, not 0.5*t
    upper, lower = (Fraction(size.numerator), Fraction(size.denominator)) if as_fraction else (size, Fraction(1))
    if lower > _LONG and "/" not in number_text(1 / size):  # r/0.6931471805599453, as a fitted length divides
        upper, lower = Fraction(1), 1 / size
    if upper != 1 or not top:
        top.insert(0, number(upper))
    if lower != 1:
        bottom.insert(0, number(lower))
    if scale < 0:
        top[0] = replace(top[0], number=-top[0].number) if top[0].op == "number" else call("negative", top[0])
    times = partial(call, "*")
    above = reduce(times, top)
    return call("/", above, reduce(times, bottom)) if bottom else above


def _power(base: Expr, exponent: Expr) -> Node:
    shown = _NORMS.get(base.key) or tree(base)
    exponent = multiply(terms.TWO, exponent) if base.key in _NORMS else exponent
    if exponent == terms.HALF:
        return call("sqrt", shown)
    return shown if exponent == terms.ONE else call("^", shown, tree(exponent))


def _choice(expr: Expr) -> Node:
    test, then, otherwise = expr.args
    left = sum_of([term for term in test.terms if coefficient(term)[0] >= 0])
    right = negate(sum_of([term for term in test.terms if coefficient(term)[0] < 0]))
    relation = ">" if expr.op == "if positive" else "=="
    if left.constant and not right.uses & PARAMETER:
        left, right = right, left
        relation = relation.replace(">", "<")
    shown = _NORMS[left.key] if left.key in _NORMS and not right.terms else tree(left)
    return call("where", call(relation, shown, tree(right)), tree(then), tree(otherwise))
