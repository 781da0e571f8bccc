"""Sums, products and features: the lecture's closure claim, and the same for functions of one variable."""

from mercer.validity.trusted.algebra.applying import apply, over_coordinates
from mercer.validity.trusted.algebra.building import add, divide, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, at_least
from mercer.validity.trusted.algebra.display import DOT, text
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.rewriting import branch_of, equal, test_of
from mercer.validity.trusted.algebra.signs import evident
from mercer.validity.trusted.algebra.substitution import at, replaced, swapped, with_points
from mercer.validity.trusted.algebra.terms import EACH, ONE, OVER_COORDINATES, Expr, X, Z, variable
from mercer.validity.trusted.claims import Claim, OfPoints, OfX, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, stays_in_domain
from mercer.validity.trusted.forms.features import (
    coefficients,
    features,
    is_symmetric,
    pivots_if_semidefinite,
    without_constant,
)

_CONES = "kernel, variogram, monotone, series, profile"
_ALGEBRAS = "kernel, monotone, series, profile"
_LISTED_FEATURES = 6


def require_form(claim: Claim, form: Expr) -> None:
    expect(equal(claim.expr, form), "an expression of another form")


@rule("rewriting", f"{_CONES}, nonnegative, positive", "same", reason="it equals that expression", source="algebra")
def rewriting(claim: Claim, other: Claim) -> Remarks:
    require(equal(claim.expr, other.expr), "the two are equal")
    return None


@rule("constant", _ALGEBRAS, reason="a constant that is not negative", source="the feature map √c")
def constant(claim: Claim) -> Remarks:
    require(claim.expr.constant and at_least(claim.expr).shown, "the constant is not negative")
    return None


@rule("multiple", _CONES, "same", reason="a multiple by {factor} ≥ 0", source="BCR 3.1.11")
def multiple(claim: Claim, part: Claim, *, factor: Expr) -> Remarks:
    require(at_least(factor), "the factor is not negative")
    require_form(claim, multiply(factor, part.expr))
    return None


@rule("sum", _CONES, "same, …", reason="a sum", source="BCR 3.1.11")
def total(claim: Claim, *parts: Claim) -> Remarks:
    require_form(claim, add(*(part.expr for part in parts)))
    return None


@rule("mean", _CONES, "same, same", reason="a mean, with the weight {weight} on the second", source="BCR 3.1.11")
def mean(claim: Claim, first: Claim, second: Claim, *, weight: Expr) -> Remarks:
    require_form(claim, add(multiply(subtract(ONE, weight), first.expr), multiply(weight, second.expr)))
    require(at_least(weight).shown and at_least(ONE, weight).shown, "the weight lies between 0 and 1")
    return None


@rule("product", _ALGEBRAS, "same, …", reason="a product", source="Schur's product theorem")
def product(claim: Claim, *parts: Claim) -> Remarks:
    require_form(claim, multiply(*(part.expr for part in parts)))
    return None


@rule("whole power", _ALGEBRAS, "same", reason="a product of {count} copies", source="Schur's product theorem")
def whole_power(claim: Claim, base: Claim, *, count: Expr) -> Remarks:
    require((count.whole or 0) > 0, "the power is a positive whole number")
    require_form(claim, power(base.expr, count))
    return None


@rule("change of unit", "monotone, profile", "same", reason="that function of ct, with c = {c} > 0", source="algebra")
def change_of_unit(claim: Claim, plain: Claim, *, c: Expr) -> Remarks:
    require(above(c), "c is positive")
    require_form(claim, at(plain.expr, multiply(c, variable(POSITIVE))))
    return None


@rule("coordinates", "kernel, variogram", "same", reason="a {how} over the coordinates", source="BCR 3.1.11 and 3.1.12")
def over_each_coordinate(claim: Claim, each: Claim) -> Remarks:
    fold = next((part for part in reversed([*claim.expr.walk()]) if part.op in OVER_COORDINATES), claim.expr)
    op = fold.op
    require(op == "sum" or (op == "prod" and claim.kind == "kernel"), "it is a sum, or a product of kernels")
    require_form(claim, over_coordinates(op, each.expr, fold.value))
    return {"how": "sum" if op == "sum" else "product"}


@rule("inner product", "kernel", reason="the inner product", source="the feature map x")
def inner_product(claim: Claim) -> Remarks:
    require(claim.expr.key == DOT, "it is the inner product")
    return None


@rule("scaling", "kernel", "kernel", reason="f(x)·k(x, z)·f(z), with f(x) = {f}", source="the feature map f(x)φ(x)")
def scaling(claim: Claim, inner: Claim, *, f: OfX) -> Remarks:
    require(equal(claim.expr, multiply(f, swapped(f), inner.expr)), "x and z have the same factor")
    return None


@rule(
    "features",
    "kernel, variogram",
    reason="{sign}Σ Cᵢⱼ fᵢ(x) fⱼ(z) with C semidefinite, for the features {features}",
    source="the feature map C^½ f",
)
def finite_features(claim: Claim) -> Remarks:
    is_kernel = claim.kind == "kernel"
    matrix = coefficients(claim.expr if is_kernel else negate(claim.expr))
    require(is_symmetric(matrix), "the coefficients are symmetric")
    matrix = matrix if is_kernel else without_constant(matrix)
    require(pivots_if_semidefinite(matrix) is not None, "the coefficients are semidefinite")
    names = [text(feature) for feature in features(matrix)[: _LISTED_FEATURES + 1]]
    listed = ", ".join(names[:_LISTED_FEATURES])
    if len(names) > _LISTED_FEATURES:
        listed += ", …"
    return {"sign": "" if is_kernel else "g(x) + g(z) − ", "features": listed or "0"}


@rule("minimum", "kernel", reason="min(f(x), f(z)) with f(x) = {f} ≥ 0", source="the covariance of Brownian motion")
def minimum(claim: Claim, *, f: OfX) -> Remarks:
    require(evident(f, ">="), "f is not negative")
    require_form(claim, apply("min", f, swapped(f)))
    return None


@rule(
    "gamma",
    "kernel",
    reason="Γ(f(x) + f(z)) with f(x) = {f} > 0",
    source="Euler's integral, with the features s^f(x)",
)
def gamma_of_sum(claim: Claim, *, f: OfX) -> Remarks:
    require(evident(f, ">"), "f is positive")
    require_form(claim, apply("gamma", add(f, swapped(f))))
    return None


def anchored(expr: Expr, points: int, anchor: dict[str, Expr]) -> Expr:
    """With the point a in place of x, z or both. `anchor` has a for every axis, or a0, a1, … for each."""
    values = {}
    for each in coordinates(expr):
        name = "a" if "a" in anchor else f"a{each.value.axis}"
        values[each] = anchor.get(name, each)
    is_point = set(anchor) == {"a"} or not any(each.uses & EACH for each in values)
    expect(is_point and all(value.op == "number" for value in values.values()), "an anchor with a number on each axis")
    require(stays_in_domain({each: value.value for each, value in values.items()}), "the anchor lies in the domain")
    return with_points(expr, {point: values.__getitem__ for point in (X, Z) if point & points})


def anchor_text(anchor: dict[str, Expr]) -> str:
    values = ", ".join(text(anchor[name]) for name in sorted(anchor, key=lambda name: (len(name), name)))
    return values if len(anchor) == 1 else f"({values})"


@rule(
    "conditioning",
    "kernel",
    "kernel",
    reason="k(x, z) − c·k(x, a)k(a, z)/k(a, a) with a = {point} and c = {c} ≤ 1",
    source="the Schur complement",
)
def conditioning(claim: Claim, whole: Claim, *, c: Expr, **anchor: Expr) -> Remarks:
    left, right, both = (anchored(whole.expr, points, anchor) for points in (Z, X, X | Z))
    require(at_least(ONE, c), "c is at most 1")
    require(above(both), "k(a, a) is positive")
    require_form(claim, subtract(whole.expr, divide(multiply(c, left, right), both)))
    return {"point": anchor_text(anchor)}


@rule(
    "settled choice",
    "kernel, variogram, nonnegative, positive",
    "nonnegative, same",
    reason="{choice} always takes the same branch",
    source="algebra",
)
def settled_choice(claim: Claim, margin: Claim, simpler: Claim, *, choice: OfPoints) -> Remarks:
    require(choice.op in ("abs", "max", "min"), "the choice is continuous")
    side = 1 if equal(test_of(choice), margin.expr).shown else -1
    require_form(margin, test_of(choice) if side > 0 else negate(test_of(choice)))
    require_form(simpler, replaced(claim.expr, choice, branch_of(choice, side)))
    return None
