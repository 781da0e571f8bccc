"""Conditionally negative definite functions ψ, and the kernels that come from them."""

from math import inf

from mercer.validity.trusted.algebra.applying import apply
from mercer.validity.trusted.algebra.building import add, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, at_least
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.rewriting import equal
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.signs import Span, evident, is_analytic
from mercer.validity.trusted.algebra.substitution import at, diagonal, on, swapped
from mercer.validity.trusted.algebra.terms import HALF, ONE, TWO, ZERO, Expr, X, Z, number
from mercer.validity.trusted.claims import Claim, OfPoints, OfT, OfX, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import is_function_of, square_count
from mercer.validity.trusted.rules.closure import anchor_text, anchored, require_form
from mercer.validity.trusted.rules.monotone_and_series import require_smooth


@rule("squared distance", "variogram", reason="a squared distance ‖g(x) − g(z)‖²", source="BCR 3.1.20")
def squared_distance(claim: Claim) -> Remarks:
    require(square_count(claim.expr) is not None, "it is a sum of squared differences")
    return None


@rule(
    "shift",
    "variogram",
    "variogram?",
    reason="f(x) + f(z) adds nothing when Σv = 0; here f(x) = {f}",
    source="BCR 3.1.9",
)
def shift(claim: Claim, rest: Claim | None = None, *, f: OfX) -> Remarks:
    require(equal(claim.expr, add(f, swapped(f), rest.expr if rest else ZERO)), "x and z have the same term")
    return None


@rule("negation", "variogram", "kernel", reason="a constant minus a kernel", source="BCR 3.1.1")
def negation(claim: Claim, kernel: Claim, *, c: Expr) -> Remarks:
    require_form(claim, subtract(c, kernel.expr))
    return None


@rule("maximum", "variogram", reason="max(f(x), f(z)) with f(x) = {f}", source="it is (f(x) + f(z) + |f(x) − f(z)|)/2")
def maximum(claim: Claim, *, f: OfX) -> Remarks:
    if not equal(claim.expr, negate(apply("min", negate(f), negate(swapped(f))))).shown:
        require_form(claim, apply("max", f, swapped(f)))
    return None


def _require_not_negative(psi: Expr) -> bool:
    """Such a ψ(x, z) is at least the mean of ψ(x, x) and ψ(z, z). Returns whether it may be zero."""
    on_diagonal = diagonal(psi)
    require(evident(on_diagonal, ">="), "ψ(x, x) is not negative")
    return not evident(on_diagonal, ">").shown


@rule("root", "variogram", "variogram", reason="its power {exponent}, which lies in (0, 1]", source="BCR 3.2.10")
def root(claim: Claim, psi: Claim, *, exponent: Expr) -> Remarks:
    require(above(exponent), "the power is positive")
    require(at_least(ONE, exponent), "the power is at most 1")
    _require_not_negative(psi.expr)
    require_form(claim, power(psi.expr, exponent))
    return None


@rule(
    "Bernstein function",
    "variogram",
    "variogram, monotone",
    reason="B(ψ) for B(t) = {B}, whose derivative is completely monotone",
    source="BCR 3.2.9",
)
def bernstein_function(claim: Claim, psi: Claim, slope: Claim, *, B: OfT) -> Remarks:
    smooth = on(B, POSITIVE)
    expect(is_function_of(claim.expr, B, psi.expr), "that function of ψ")
    require_form(slope, derivative(smooth))
    require(is_analytic(smooth, Span()), "B is smooth")
    if _require_not_negative(psi.expr):
        require(at_least(limit(smooth, ZERO), at(B, ZERO)), "B does not jump down at 0")
    return None


@rule("exponential", "kernel", "variogram", reason="exp(−ψ)", source="Schoenberg's theorem; BCR 3.2.2")
def exponential(claim: Claim, psi: Claim) -> Remarks:
    require_form(claim, exp(negate(psi.expr)))
    return None


@rule(
    "mixture",
    "kernel",
    "variogram, monotone",
    reason="a completely monotone function of ψ ≥ 0, and so a mixture of exp(−sψ)",
    source="the theorems of Bernstein and Schoenberg",
)
def mixture(claim: Claim, psi: Claim, outer: Claim, *, F: OfT) -> Remarks:
    expect(is_function_of(claim.expr, F, psi.expr), "that function of ψ")
    require_form(outer, on(F, POSITIVE))
    if _require_not_negative(psi.expr):
        require(at_least(at(F, ZERO), limit(outer.expr, ZERO)), "F does not jump up at 0")
    return None


@rule(
    "difference",
    "kernel",
    "variogram, kernel, monotone",
    reason="B(ψ) − B(ψ − k) for B(t) = {B}, whose derivative is completely monotone",
    source="it is a mixture of exp(−sψ)(exp(sk) − 1)",
)
def difference(claim: Claim, psi: Claim, gap: Claim, slope: Claim, *, B: OfT, lower: OfPoints) -> Remarks:
    smooth = on(B, POSITIVE)
    require_form(gap, subtract(psi.expr, lower))
    require_form(slope, derivative(smooth))
    require_form(claim, subtract(at(B, psi.expr), at(B, lower)))
    require_smooth(smooth, Span())
    require(equal(at(B, ZERO), limit(smooth, ZERO)), "B is continuous at 0")
    require(evident(lower, ">=").shown and evident(psi.expr, ">=").shown, "neither argument is negative")
    return None


@rule(
    "Gneiting's class",
    "kernel",
    "variogram, monotone",
    reason="ψ^−p·F(Q/ψ), where Q = {Q} is a squared distance in {count} dimensions and p = {p} is at least half that",
    source="Gneiting, Nonseparable, stationary covariance functions for space-time data (2002)",
)
def gneiting(claim: Claim, psi: Claim, outer: Claim, *, Q: OfPoints, p: Expr, F: OfT) -> Remarks:
    count = expect(square_count(Q), "a squared distance")
    expect(count < inf, "finitely many dimensions")
    require(at_least(p, multiply(HALF, number(int(count)))), "p is at least half the dimension")
    require(evident(diagonal(psi.expr), ">"), "ψ(x, x) is positive")
    require_form(outer, on(F, POSITIVE))
    require(at_least(at(F, ZERO), limit(outer.expr, ZERO)), "F is bounded, and does not jump up at 0")
    require_form(claim, multiply(power(psi.expr, negate(p)), at(F, divide(Q, psi.expr))))
    return {"count": str(int(count))}


def boundary_terms(kernel: Expr, anchor: dict[str, Expr]) -> Expr:
    """k(x, a) + k(a, z) − k(a, a)."""
    return add(anchored(kernel, Z, anchor), anchored(kernel, X, anchor), negate(anchored(kernel, X | Z, anchor)))


@rule(
    "anchoring",
    "kernel",
    "variogram, kernel?",
    reason="ψ(x, a) + ψ(a, z) − ψ(x, z) − ψ(a, a) with a = {point}{rest}",
    source="BCR 3.2.1",
)
def anchoring(claim: Claim, psi: Claim, rest: Claim | None = None, **anchor: Expr) -> Remarks:
    centred = subtract(boundary_terms(psi.expr, anchor), psi.expr)
    require(equal(claim.expr, add(centred, rest.expr if rest else ZERO)), "the terms at the anchor make up the rest")
    return {"point": anchor_text(anchor), "rest": ", plus a kernel" if rest else ""}


@rule("diagonal", "nonnegative, positive", "variogram", reason="2ψ(x, z) ≥ ψ(x, x) + ψ(z, z)", source="BCR 3.1.7")
def from_diagonal(claim: Claim, psi: Claim) -> Remarks:
    require_form(claim, psi.expr)
    require(evident(diagonal(psi.expr), ">" if claim.kind == "positive" else ">="), "the diagonal has that sign")
    return None


@rule("Cauchy–Schwarz", "nonnegative, positive", "kernel", reason="k(x, z)² ≤ k(x, x)k(z, z)", source="BCR 3.1.8")
def cauchy_schwarz(claim: Claim, kernel: Claim, *, c: Expr | None = None) -> Remarks:
    """c + k, where c bounds the diagonal, or with no c the difference of the inequality's two sides."""
    own = diagonal(kernel.expr)
    relation = ">" if claim.kind == "positive" else ">="
    if c is None and relation == ">=":
        require_form(claim, subtract(multiply(own, swapped(own)), power(kernel.expr, TWO)))
    else:
        require(c is not None and evident(subtract(c, own), relation).shown, "c bounds the diagonal")
        require_form(claim, add(c or ZERO, kernel.expr))
    return None


@rule("sign of a ratio", "nonnegative", "positive", reason="its numerator is not negative", source="algebra")
def sign_of_a_ratio(claim: Claim, divisor: Claim) -> Remarks:
    require(evident(multiply(claim.expr, divisor.expr), ">="), "the numerator is not negative")
    return None


@rule(
    "bounded kernel",
    "nonnegative, positive",
    "kernel",
    reason="|k(x, z)| ≤ f(x)f(z), since k(x, x) ≤ f(x)² for f(x) = {f}",
    source="BCR 3.1.8",
)
def bounded_kernel(claim: Claim, kernel: Claim, *, f: OfX) -> Remarks:
    bound = multiply(f, swapped(f))
    require(evident(f, ">="), "f is not negative")
    margin = subtract(power(f, TWO), diagonal(kernel.expr))
    require(evident(margin, ">" if claim.kind == "positive" else ">="), "f² bounds the diagonal")
    if not equal(claim.expr, add(bound, kernel.expr)).shown:
        require_form(claim, subtract(bound, kernel.expr))
    return None


@rule(
    "function of a sum",
    "variogram",
    "monotone",
    reason="F(f(x) + f(z)) for F(t) = {F} and f(x) = {f} ≥ 0, where −F″ is completely monotone",
    source="it is a mixture of −exp(−sf(x))·exp(−sf(z)), plus terms in one point; BCR 4.4.3",
)
def function_of_a_sum(claim: Claim, bend: Claim, *, F: OfT, f: OfX) -> Remarks:
    smooth = on(F, POSITIVE)
    require(evident(f, ">="), "f is not negative")
    require_form(claim, at(F, add(f, swapped(f))))
    require_form(bend, negate(derivative(derivative(smooth))))
    require_smooth(smooth, Span())
    if not evident(f, ">").shown:
        require(equal(at(F, ZERO), limit(smooth, ZERO)), "F is continuous at 0")
    return None


@rule(
    "hyperbolic distance",
    "variogram, nonnegative",
    "variogram",
    reason="f(x)·ψ·f(z), with f(x) = {f}, is 1 where x = z, and so is the cosh of a distance in hyperbolic space",
    source="Faraut and Harzallah, Distances hilbertiennes invariantes sur un espace homogène (1974)",
)
def hyperbolic_distance(claim: Claim, psi: Claim, *, f: OfX) -> Remarks:
    """A positive ψ has one positive eigenvalue, so its scaled matrix holds the Lorentz products of unit vectors."""
    product = multiply(f, swapped(f), psi.expr)
    require(evident(f, ">"), "f is positive")
    require(equal(diagonal(product), ONE), "the product is 1 where x = z")
    if claim.kind == "nonnegative":
        require_form(claim, subtract(product, ONE))
    else:
        expect(claim.expr.op == "arccosh" and equal(claim.expr.args[0], product).shown, "the arccosh of that product")
    return None
