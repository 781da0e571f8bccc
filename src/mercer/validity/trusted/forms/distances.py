"""Expressions that depend on the points through one inner quantity: a squared distance, or their order on a line."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction

from mercer.validity.trusted.algebra.applying import apply, over_coordinates, written
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import absolute, add, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, at_least
from mercer.validity.trusted.algebra.display import DOT, SQUARED_DISTANCE
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE, REALS, SHOWN, UNSETTLED, Truth, shown_if
from mercer.validity.trusted.algebra.rewriting import (
    branch_of,
    collected,
    equal,
    factored,
    square_root,
    test_of,
    together,
)
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import (
    assuming,
    at,
    diagonal,
    replaced,
    solutions,
    swapped,
    with_points,
)
from mercer.validity.trusted.algebra.terms import (
    EACH,
    OVER_COORDINATES,
    PARAMETER,
    PIECEWISE,
    POINTS,
    TWO,
    ZERO,
    Expr,
    Space,
    X,
    Z,
    remembered,
    variable,
)
from mercer.validity.trusted.forms.features import (
    coefficients,
    depending_on,
    features,
    is_symmetric,
    pivots_if_semidefinite,
    summands,
    without_constant,
)


@remembered
def is_difference(expr: Expr) -> Truth:
    """Is it g(x) − g(z)?"""
    return shown_if(
        expr.two_point and not depending_on(summands(expr), POINTS) and equal(expr, negate(swapped(expr))).shown
    )


@remembered
def square_count(expr: Expr) -> float | None:
    """The number of coordinates of g, or a bound on it, if the expression is ‖g(x) − g(z)‖²."""
    count = 0.0
    for term, scale in collected(expr).items():
        base, exponent = (term.args[0] if term.op == "sum" else term).as_power
        if exponent != TWO or not is_difference(base).shown or not at_least(scale).shown:
            pivots = _pivots(expr)
            return None if pivots is None else sum(not equal(pivot, ZERO).shown for pivot in pivots)
        count += term.value.most if term.op == "sum" else 1
    return count


def _pivots(expr: Expr) -> list[Expr] | None:
    """A variogram with finitely many features and a zero diagonal is a squared distance between them."""
    with suppress(Stuck):
        matrix = coefficients(negate(expr))
        if is_symmetric(matrix).shown and equal(diagonal(expr), ZERO).shown:
            return pivots_if_semidefinite(without_constant(matrix))
    return None


def linear_rank(expr: Expr) -> int:
    """How many dimensions g is shown to fill, if the expression is ‖g(x) − g(z)‖² with g linear; else 0."""
    terms = collected(expr)
    if [term.key for term in terms] == [SQUARED_DISTANCE]:
        [(term, scale)] = terms.items()
        return term.value.fewest if above(scale).shown else 0
    with suppress(Stuck):
        matrix = without_constant(coefficients(negate(expr)))
        is_in_points = expr.uses & ~PARAMETER == POINTS
        if all(each.op == "symbol" and not each.uses & EACH for each in features(matrix)) and is_in_points:
            return sum(above(pivot).shown for pivot in _pivots(expr) or ())
    return 0


def written_in(expr: Expr, inner: Expr, value: Expr) -> Iterator[Expr]:
    """Forms of the expression in which `value` stands for `inner`, as far as it can."""
    with suppress(Stuck):
        is_sum_of_points = inner.op == "add" and not depending_on(list(inner.args), POINTS)  # as x + z is
        for old, new in solutions(inner, value):
            if not old.two_point and not is_sum_of_points:
                return
            expr = replaced(expr, old, new)
            yield expr
            is_solved = old.op == "power" and old.args[1] != TWO and not expr.uses & POINTS
            if is_solved or old.op in ("exp", "log"):  # solving on only obscures it
                return
            if old.key in (DOT, SQUARED_DISTANCE) and any(part.key in (DOT, SQUARED_DISTANCE) for part in expr.walk()):
                yield (expr := _through_its_twin(expr, old, new))


def _through_its_twin(expr: Expr, old: Expr, new: Expr) -> Expr:
    """r² = ‖x‖² + ‖z‖² − 2xᵀz gives each of r² and xᵀz from the other."""
    twin = next(part for part in expr.walk() if part.key in (DOT, SQUARED_DISTANCE))
    x, z = sorted({part for part in old.walk() if part.op == "symbol"}, key=str)
    space: Space = old.value
    norms = add(*(over_coordinates("sum", power(point, TWO), space) for point in (x, z)))
    return replaced(expr, twin, written("a - 2*t" if old.key == DOT else "(a - t)/2", a=norms, t=new))


def function_of(expr: Expr, inner: Expr, *, nonnegative: bool = False) -> Expr | None:
    """F, if the expression is F(inner)."""
    t = variable(NONNEGATIVE if nonnegative else REALS)
    return next((form for form in written_in(expr, inner, t) if not form.uses & POINTS), None)


@remembered
def profile_of(expr: Expr, square: Expr) -> Expr | None:
    """φ, for t ≥ 0, if the expression is φ(√square)."""
    t = variable(NONNEGATIVE)
    if found := next((form for form in written_in(expr, square, power(t, TWO)) if not form.uses & POINTS), None):
        return found
    difference, exponent = square.as_power
    if exponent != TWO or difference.op != "add":
        return None
    with suppress(Stuck):  # on a line it may hold x − z itself, or max(x, z)
        *_, (old, new) = solutions(difference, t)
        ahead = replaced(expr, old, new)
        ahead = together(ahead) if ahead.uses & POINTS else ahead
        if not ahead.uses & POINTS and is_difference(difference).shown and equal(expr, swapped(expr)).shown:
            return ahead
    return None


def is_function_of(expr: Expr, function: Expr, inner: Expr) -> Truth:
    with suppress(Stuck):
        if at(function, inner) == expr:
            return SHOWN
        found = function_of(expr, inner, nonnegative=bounds(inner).low >= 0)
        if found is not None and equal(found, function).shown:
            return SHOWN
        return equal(expr, at(function, inner))
    return UNSETTLED


def is_profile_of(expr: Expr, profile: Expr, square: Expr) -> Truth:
    found = profile_of(expr, square)
    if found is not None and equal(found, profile).shown:
        return SHOWN
    return equal(expr, at(profile, square_root(square)))


def candidate_squares(expr: Expr) -> Iterator[Expr]:
    """What may be the squared distance on which it depends, the smallest first."""
    seen: set[Expr] = set()
    for part in expr.walk():
        if not part.two_point or (part.uses & EACH and not expr.uses & EACH):
            continue
        varying = add(*(term for term in part.terms if not term.constant))
        if part.op not in ("sum", "add"):
            continue
        for each in (part,) if part.op == "sum" else _partial_sums(varying):
            if is_difference(each).shown:
                each = power(multiply(*(f for f in absolute(each).factors if not f.constant)), TWO)
            if each not in seen:
                seen.add(each)
                if square_count(each) is not None:
                    yield each


def _partial_sums(total: Expr) -> Iterator[Expr]:
    yield from (total, negate(total))
    if squares := [term for term in total.terms if term.two_point and square_count(term) is not None]:
        yield add(*squares)


def coordinates(expr: Expr) -> list[Expr]:
    return sorted({part for part in expr.walk() if part.op == "symbol" and part.uses & POINTS}, key=str)


def has_exact_range(coordinate: Expr) -> bool:
    """Under a sum, a coordinate's interval is only the hull of the axes' intervals."""
    return coordinate.value.space.is_uniform or not coordinate.uses & EACH


def stays_in_domain(values: Mapping[Expr, Fraction]) -> bool:
    """Is any point of the domain sure to stay in it, when these coordinates are given these values?"""
    for coordinate, value in values.items():
        space = coordinate.value.space
        if space.radius or (space.without_origin and not any(values.values())):
            return False
        if not has_exact_range(coordinate) or not bounds(coordinate).holds(value):
            return False
    return True


def line_of(expr: Expr) -> tuple[Expr, Expr]:
    """The one coordinate of x, and the same of z, on which alone it depends."""
    found = coordinates(expr)
    if len(found) != 2 or swapped(found[0]) != found[1] or any(part.op in OVER_COORDINATES for part in expr.walk()):
        raise Stuck("it is not a function of two points on a line")
    return found[0], found[1]


def when_ordered(expr: Expr) -> Expr:
    """g, with no choice in it, if the expression is g(min(x, z), max(x, z))."""
    x, z = line_of(expr)
    rewrite = assuming(subtract(z, x), 1, "gap")
    smooth = expr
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
