"""From a formula's tree to its normal form, with what must hold for it to be defined."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from mercer.formulas.function_table import FUNCTIONS
from mercer.formulas.tree import Node, call
from mercer.validity.trusted.algebra.applying import (
    apply,
    definition,
    leaf,
    named_arguments,
    over_coordinates,
    where,
    without_abs,
    written,
)
from mercer.validity.trusted.algebra.building import absolute, add, coefficient, divide, multiply, power, subtract
from mercer.validity.trusted.algebra.constants import above
from mercer.validity.trusted.algebra.signs import evident
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import assuming, swapped
from mercer.validity.trusted.algebra.terms import (
    BRANCHES,
    EACH,
    HALF,
    ONE,
    TWO,
    ZERO,
    Expr,
    X,
    block,
    number,
    remembered,
)
from mercer.validity.trusted.question import Scope, entries_of, is_matrix

Vector = list[Expr]  # one entry for a number, and for a vector whose coordinates are not written out
Condition = tuple[Expr, tuple[int, ...]]  # a test, and the signs that it may have
_FOLDS = {"sum": "sum", "prod": "prod", "max": "largest", "min": "least"}


@dataclass(frozen=True)
class Requirement:
    """`expr relation 0`, with the relation one of >=, > and !=."""

    expr: Expr
    relation: str


@dataclass(frozen=True)
class Reading:
    expr: Expr
    unsettled: tuple[Requirement, ...]  # bounds alone do not show these


def read(
    tree: Node, scope: Scope, values: Mapping[str, Expr], *, each: bool = False, at: Mapping[str, Vector] | None = None
) -> Reading:
    """With `each`, x and z may stand for one coordinate, as they do under a sum. `at` gives them fixed values."""
    reader = _Reader(scope, values, at)

    def entry(node: Node) -> Expr:
        expr, *others = reader.vector(node)
        if others or (expr.uses & EACH and not each):
            raise Stuck("it is a vector, not a number")
        return expr

    expr = block([list(map(entry, row)) for row in entries_of(tree)]) if is_matrix(tree) else entry(tree)
    return Reading(expr, tuple(dict.fromkeys(reader.unsettled)))


class _Reader:
    def __init__(self, scope: Scope, values: Mapping[str, Expr], points: Mapping[str, Vector] | None = None) -> None:
        self.scope = scope
        self.values = values
        self.points = points or {}
        self.conditions: list[Condition] = []
        self.unsettled: list[Requirement] = []

    def vector(self, node: Node) -> Vector:
        match node.op:
            case "number" | "pi" | "parameter":
                return [leaf(node, self.values)]
            case "x" | "z":
                axes: Sequence[int | None] = range(self.scope.fewest) if self.scope.by_axis else [None]
                return self.points.get(node.op) or [self.scope.coordinate(node.op, axis) for axis in axes]
            case "r":
                return self.vector(call("norm", call("-", Node("x"), Node("z"))))
            case "slice" | "vector" | "spread":
                return self.rearranged(node)
            case "where":
                return self.chosen(*node.args)
        if node.op in ("dot", "norm") or (FUNCTIONS[node.op].folds and len(node.args) == 1):
            # Inside a fold, x stands for other coordinates than it does in a test around the fold.
            outside = self.conditions
            self.conditions = [each for each in self.conditions if not each[0].uses & EACH]
            args = [self.vector(arg) for arg in node.args]
            self.conditions = outside
            return [self.folded(node, args)]
        return [self.applied(node.op, *each) for each in self.broadcast([self.vector(arg) for arg in node.args])]

    def broadcast(self, args: list[Vector]) -> list[tuple[Expr, ...]]:
        width = max(map(len, args))
        if any(len(arg) not in (1, width) for arg in args) or (width > 1 and any(a[0].uses & EACH for a in args)):
            raise Stuck("it joins vectors of different lengths")
        return list(zip(*(arg * (width // len(arg)) for arg in args), strict=True))

    def rearranged(self, node: Node) -> Vector:
        inner = node.args[0]
        start, stop = node.span
        if node.op == "spread":
            return self.vector(inner) * (self.scope.fewest if self.scope.by_axis else 1)
        if (
            node.op == "slice"
            and inner.op in ("x", "z")
            and not self.scope.by_axis
            and 0 < (stop or 0) <= self.scope.fewest
        ):
            return [self.scope.coordinate(inner.op, axis) for axis in range(start, stop or 0)]
        entries = [entry for arg in node.args for entry in self.vector(arg)]
        if not self.scope.by_axis and any(map(is_whole_vector, node.args)):
            raise Stuck("it needs the coordinates one by one")
        if node.op == "slice" and (stop or start + 1) > len(entries):
            raise Stuck("it needs more dimensions")
        return entries[start:stop]

    def chosen(self, test: Node, then: Node, otherwise: Node) -> Vector:
        tests = self.vector(test)

        def branch(node: Node, axis: int, taken: bool) -> Callable[[], Expr]:
            def value() -> Expr:
                with self.assumed(tests[axis], taken):
                    before = len(self.unsettled)
                    entries = self.vector(node) if len(tests) == 1 else [self.entry(node, axis, before)]
                if len(entries) > 1:
                    raise Stuck("it chooses between vectors")
                return entries[0]

            return value

        return [
            where(each, branch(then, axis, True), branch(otherwise, axis, False)) for axis, each in enumerate(tests)
        ]

    def entry(self, node: Node, axis: int, before: int) -> Expr:
        """One coordinate of a branch. What the other coordinates require is met under their own tests."""
        entries = self.vector(node)
        if len(entries) > 1 and not node.uses(*_FOLDS, "dot", "norm", "r", "slice", "vector"):
            self.unsettled[before:] = [each for each in self.unsettled[before:] if _axes(each.expr) <= {axis}]
        return entries[axis if len(entries) > 1 else 0]

    @contextmanager
    def assumed(self, test: Expr, taken: bool) -> Iterator[None]:
        if test.op in BRANCHES and {test.args[1], test.args[2]} == {ZERO, ONE}:
            first, second = _conditions_of(test)
            if_true, if_false = (first, second) if test.args[1] == ONE else (second, first)
            self.conditions.append(if_true if taken else if_false)
        else:
            self.conditions.append((test, (1, -1) if taken else (0,)))
        try:
            yield
        finally:
            self.conditions.pop()

    def folded(self, node: Node, args: list[Vector]) -> Expr:
        is_whole = not self.scope.by_axis and any(map(is_whole_vector, node.args[: 2 if node.op == "dot" else 1]))

        def fold(op: str, entries: Vector) -> Expr:
            if not is_whole:
                return self.applied({"sum": "+", "prod": "*"}.get(op, op), *entries)
            if len(entries) > 1:
                raise Stuck("it needs the coordinates one by one")
            return over_coordinates(_FOLDS[op], entries[0], self.scope.space)

        if node.op == "dot":
            return fold("sum", [multiply(*pair) for pair in self.broadcast(args)])
        if node.op != "norm":
            return fold(node.op, args[0])
        [order] = args[1] if len(args) > 1 else [TWO]
        if not order.constant or not above(order).shown:
            raise Stuck("a norm's order must be a positive constant")
        return power(fold("sum", [power(absolute(entry), order) for entry in args[0]]), divide(ONE, order))

    def applied(self, op: str, *args: Expr) -> Expr:
        if op == "arcsin" and args[0].two_point and args[0].as_power[1] == HALF and args[0].args[0].op != "sum":
            cosine = written("1 - 2*t", t=args[0].args[0])  # so that the haversine formula is seen as an angle
            return multiply(HALF, self.applied("arccos", cosine))
        for text, relation in FUNCTIONS[op].facts.requires:  # first, since a definition may hold more widely
            self.require(written(text, **named_arguments(args)), relation)
        if (defined := definition(op, args)) is not None and op != "sign":
            inner = _Reader(self.scope, named_arguments(args))
            inner.conditions, inner.unsettled = self.conditions, self.unsettled
            return inner.vector(defined)[0]
        if op == "/":
            self.require(args[1], "!=")
        elif op == "^":
            self.require_power(*args)
        result = apply(op, *args)
        if op == "^" and args[0].op == "sin" and (args[1].whole or 1) % 2 == 0:  # sin(|u|)² is sin(u)²
            plain = map(without_abs, args[0].args[0].factors)
            return power(apply("sin", multiply(*plain)), args[1])
        return _with_squares_completed(result) if op in ("+", "-") else result

    def require_power(self, base: Expr, exponent: Expr) -> None:
        if exponent.whole is None:
            self.require(base, ">=" if exponent.constant and above(exponent).shown else ">")
        elif exponent.whole < 0:
            self.require(base, "!=")

    def require(self, expr: Expr, relation: str) -> None:
        if not _follows(expr, relation, self.conditions):
            self.unsettled.append(Requirement(expr, relation))


def is_whole_vector(node: Node) -> bool:
    """Does it have an entry for each coordinate of the points?"""
    if node.op in ("x", "z", "spread"):
        return True
    if not node.args or node.op in ("slice", "vector", "dot", "norm"):
        return False
    return not (FUNCTIONS[node.op].folds and len(node.args) == 1) and any(map(is_whole_vector, node.args))


def _axes(expr: Expr) -> set[int]:
    return {part.value.axis for part in expr.walk() if part.op == "symbol" and part.value.axis is not None}


def _conditions_of(choice: Expr) -> list[Condition]:
    """Under which it takes its first branch, and its second."""
    signs = ((1,), (0, -1)) if choice.op == "if positive" else ((0,), (1, -1))
    return [(choice.args[0], each) for each in signs]


def _follows(expr: Expr, relation: str, conditions: Sequence[Condition], used: int = 0) -> bool:
    """`used` counts the tests that have become symbols, so that no two get one name."""
    if evident(expr, relation).shown:
        return True
    if relation == "!=" and expr.op == "multiply" and all(_follows(each, "!=", conditions, used) for each in expr.args):
        return True
    if expr.op in BRANCHES:
        branches = zip(expr.args[1:], _conditions_of(expr), strict=True)
        if all(_follows(branch, relation, [*conditions, condition], used) for branch, condition in branches):
            return True
    if not conditions:
        return False
    *others, (test, signs) = conditions
    with suppress(Stuck):
        rewrites = (assuming(test, sign, f"test{used}") for sign in signs)
        if all(_follows(f(expr), relation, [(f(t), s) for t, s in others], used + 1) for f in rewrites if f):
            return True
    return _follows(expr, relation, others, used)


def _with_squares_completed(total: Expr) -> Expr:
    """f(x)² − 2f(x)f(z) + f(z)² as (f(x) − f(z))², so that an expanded distance is seen to be one."""
    if total.op != "add" or len(total.args) < 3:
        return total
    present = {monomial for _, monomial in map(coefficient, total.args)}
    for scale, cross in map(coefficient, total.args):
        if (square := _square_behind(cross)) and all(coefficient(term)[1] in present for term in square[1].terms):
            whole, parts = square
            rest = subtract(total, multiply(number(-scale), HALF, parts))
            if len(rest.terms) == len(total.args) - 3:
                return _with_squares_completed(add(rest, multiply(number(-scale), HALF, whole)))
    return total


@remembered
def _square_behind(cross: Expr) -> tuple[Expr, Expr] | None:
    """For f(x)f(z): (f(x) − f(z))², and the same multiplied out."""
    each = cross.args[0] if cross.op == "sum" else cross
    own = multiply(*(factor for factor in each.factors if not factor.two_point and factor.uses & X))
    if own == ONE or multiply(own, other := swapped(own)) != each:
        return None
    forms = power(subtract(own, other), TWO), written("a^2 - 2*a*b + b^2", a=own, b=other)
    if cross.op == "sum":
        return over_coordinates("sum", forms[0], cross.value), over_coordinates("sum", forms[1], cross.value)
    return forms
