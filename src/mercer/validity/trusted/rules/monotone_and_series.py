"""Functions of one variable: completely monotone ones, and power series with no negative coefficient."""

from mercer.formulas.function_table import FUNCTIONS
from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, at_least
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS
from mercer.validity.trusted.algebra.rewriting import together
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.signs import Span, evident, is_analytic, positive
from mercer.validity.trusted.algebra.substitution import at, diagonal, on
from mercer.validity.trusted.algebra.terms import BRANCHES, MINUS_ONE, TWO, ZERO, Expr, variable
from mercer.validity.trusted.claims import Claim, OfT, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import is_function_of
from mercer.validity.trusted.forms.pieces import as_line
from mercer.validity.trusted.rules.closure import require_form


def _is_rising_line(expr: Expr) -> bool:
    """a + bt with a, b ≥ 0."""
    line = as_line(expr)
    return line is not None and all(at_least(each).shown for each in line)


@rule("decay", "monotone", reason="a decaying exponential", source="Bernstein's theorem")
def decay(claim: Claim) -> Remarks:
    _, slope = expect(as_line(claim.expr.args[0]) if claim.expr.op == "exp" else None, "exp(a + bt)")
    require(at_least(ZERO, slope), "the exponential decays")
    return None


@rule("inverse power", "monotone", reason="a negative power of a rising line", source="the gamma integral")
def inverse_power(claim: Claim) -> Remarks:
    base, exponent = claim.expr.as_power
    require(_is_rising_line(base), "the base is a + bt with a, b ≥ 0")
    require(at_least(ZERO, exponent), "the exponent is not positive")
    return None


@rule(
    "Gaussian mixture",
    "monotone",
    reason="{name} is a mixture of Gaussians exp(−su²), and here u² is a rising line",
    source="Matérn's integral for K_ν; the product formulas for cosh and sinh",
)
def gaussian_mixture(claim: Claim, *, u: OfT) -> Remarks:
    base, exponent = claim.expr.as_power
    require(_is_rising_line(power(u, TWO)), "u² is a + bt with a, b ≥ 0")
    if base.op == "matern" and base.args[0].constant and above(base.args[0]).shown:
        require_form(claim, written("matern(nu, t)", nu=base.args[0], t=u))
        return {"name": "matern(ν, u)"}
    if base.op == "cosh":
        require(at_least(ZERO, exponent), "the power of cosh is not positive")
        require_form(claim, written("cosh(t)^a", a=exponent, t=u))
        return {"name": "a power of 1/cosh(u)"}
    scale = together(divide(claim.expr, written("t/sinh(t)", t=u)))
    expect(scale.constant, "a known mixture")
    require(at_least(scale), "the factor is not negative")
    return {"name": "u/sinh(u)"}


@rule(
    "Euler's integral",
    "monotone",
    reason="₂F₁(a, b; c; −u), for a rising line u, is a mixture of (1 + su)^−a",
    source="Euler's integral for ₂F₁; DLMF 15.6.1",
)
def eulers_integral(claim: Claim) -> Remarks:
    a, b, c, t = expect(claim.expr.args if claim.expr.op == "hyp2f1" else None, "₂F₁")
    expect(a.constant and b.constant and c.constant, "constant orders")
    require(_is_rising_line(negate(t)), "the argument is −(a + bt) with a, b ≥ 0")
    is_mixture = at_least(a).shown and at_least(b).shown and (at_least(c, a).shown or at_least(c, b).shown)
    require(is_mixture, "a and b are not negative, and one is at most c")
    return None


def require_smooth(function: Expr, span: Span) -> None:
    require(is_analytic(function, span), "it is smooth")


@rule(
    "composition",
    "monotone",
    "monotone, monotone",
    reason="a completely monotone function of {B}, which is positive and has a completely monotone derivative",
    source="SSV 3.7",
)
def composition(claim: Claim, outer: Claim, slope: Claim, *, B: OfT) -> Remarks:
    inner = on(B, POSITIVE)
    require(positive(inner, Span()), "the inner function is positive")
    require_smooth(inner, Span())
    require_form(slope, derivative(inner))
    require_form(claim, at(outer.expr, inner))
    return None


@rule("slope", "monotone", "monotone", reason="it is not negative, and −F′ is completely monotone", source="SSV 1.3")
def falling_slope(claim: Claim, slope: Claim) -> Remarks:
    require_form(slope, negate(derivative(claim.expr)))
    require_smooth(claim.expr, Span())
    require(bounds(claim.expr).low >= 0 or at_least(limit(claim.expr, None)).shown, "it is not negative at infinity")
    return None


def damped_from(function: Expr, a: Expr) -> Expr:
    return together(subtract(multiply(a, function), derivative(function)))


@rule(
    "damped integral",
    "monotone",
    "monotone",
    reason="the integral ∫₀^∞ exp(−as) G(t + s) ds of that function G, with a = {a}",
    source="mixtures keep the signs of derivatives",
)
def damped_integral(claim: Claim, inner: Claim, *, a: Expr) -> Remarks:
    """aF − F′ = G leaves F open by a multiple of exp(at), which the limit rules out."""
    require_form(inner, damped_from(claim.expr, a))
    require_smooth(claim.expr, Span())
    damped = together(multiply(claim.expr, exp(multiply(MINUS_ONE, a, variable(POSITIVE)))))
    require(not limit(damped, None).terms, "it grows more slowly than exp(at)")
    return None


def averaged_from(function: Expr, a: Expr) -> Expr:
    return together(add(multiply(a, function), multiply(variable(POSITIVE), derivative(function))))


@rule(
    "average",
    "monotone",
    "monotone",
    reason="the average ∫₀¹ s^(a−1) G(st) ds of that function G, with a = {a}",
    source="mixtures keep the signs of derivatives",
)
def average(claim: Claim, inner: Claim, *, a: Expr) -> Remarks:
    require(above(a), "a is positive")
    require_form(inner, averaged_from(claim.expr, a))
    require_smooth(claim.expr, Span())
    require(at_least(limit(multiply(power(variable(POSITIVE), a), claim.expr), ZERO)), "it is not negative near 0")
    return None


@rule("identity", "series", reason="t itself", source="its one coefficient is 1")
def identity(claim: Claim) -> Remarks:
    require_form(claim, variable(REALS))
    return None


def _require_inner(claim: Claim, inner: Expr, premise: Claim | None) -> None:
    if premise is None:
        require(_is_rising_line(inner), "the inner function is a + bt with a, b ≥ 0")
    else:
        require_form(premise, inner)


@rule(
    "known series",
    "series",
    "same?",
    reason="the series of {name} has no negative coefficient, and converges here",
    source="Taylor series",
)
def known_series(claim: Claim, inner: Claim | None = None) -> Remarks:
    name = claim.expr.op
    radius = FUNCTIONS[name].facts.series_radius if name in FUNCTIONS else ""
    has_no_negative_order = all(order.constant and at_least(order).shown for order in claim.expr.args[:-1])
    require(radius and has_no_negative_order, "the function's series has no negative coefficient")
    _require_inner(claim, claim.expr.args[-1], inner)
    if radius not in ("inf", ""):
        margin = subtract(written(radius), claim.expr.args[-1])
        require(positive(margin, Span(ZERO, claim.limit)), "its argument stays within the radius")
    return {"name": name}


@rule("binomial series", "series", "same?", reason="(c − G)^−p with p > 0 and G < c", source="the binomial series")
def binomial_series(claim: Claim, inner: Claim | None = None) -> Remarks:
    base, exponent = claim.expr.as_power
    require(at_least(ZERO, exponent), "the exponent is not positive")
    _require_inner(claim, subtract(at(base, ZERO), base), inner)
    require(above(at(base, ZERO)).shown and positive(base, Span(ZERO, claim.limit)).shown, "the base stays positive")
    return None


@rule(
    "integral",
    "series",
    "same",
    reason="it is not negative at 0, and its derivative has such a series",
    source="termwise",
)
def integral(claim: Claim, slope: Claim) -> Remarks:
    require(at_least(at(claim.expr, ZERO)), "it is not negative at 0")
    require_form(slope, derivative(claim.expr))
    low = None if claim.limit is None else multiply(MINUS_ONE, claim.limit)
    require_smooth(claim.expr, Span(low, claim.limit))
    return None


@rule(
    "power series",
    "kernel",
    "kernel, series",
    reason="a power series in a kernel, with no negative coefficient{where}",
    source="BCR 3.1.14",
)
def power_series(claim: Claim, inner: Claim, outer: Claim) -> Remarks:
    """At the radius itself it is a limit, since the formula is defined there and has no jump."""
    radius = outer.limit
    if radius is not None:
        require(not any(part.op in BRANCHES for part in outer.expr.walk()), "it has no jump at the radius")
        require(evident(subtract(radius, diagonal(inner.expr)), ">="), "k(x, x) stays within the radius")
    expect(is_function_of(claim.expr, outer.expr, inner.expr), "that function of the kernel")
    return {"where": "" if radius is None else ", since k(x, x) stays within its radius"}
