"""Kernels on an interval that have one formula for x < z, and its mirror image for x > z."""

from fractions import Fraction

from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import at_least
from mercer.validity.trusted.algebra.derivatives import derivative, singular_parts
from mercer.validity.trusted.algebra.intervals import POSITIVE, every
from mercer.validity.trusted.algebra.rewriting import collected, distributed, expanded, factored, together
from mercer.validity.trusted.algebra.signs import Span, evident, is_analytic, nonnegative
from mercer.validity.trusted.algebra.substitution import at, diagonal, replaced, swapped
from mercer.validity.trusted.algebra.terms import MINUS_ONE, ONE, PI, POINTS, TWO, ZERO, Expr, X, Z, number, variable
from mercer.validity.trusted.claims import Claim, OfPoints, OfT, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import in_either_order, is_difference, is_profile_of, line_of, when_ordered
from mercer.validity.trusted.forms.features import depending_on, multiplicands
from mercer.validity.trusted.rules.closure import require_form

_HIGHEST_DEGREE = 16


@rule(
    "Markov",
    "kernel",
    reason="u(min(x, z))·v(max(x, z)), where u/v is not negative and rises; u(x) = {u} and v(x) = {v}",
    source="it is v(x)v(z)·min(u/v(x), u/v(z)), a Gauss–Markov covariance",
)
def markov(claim: Claim) -> Remarks:
    x, _ = line_of(claim.expr)
    ordered = when_ordered(claim.expr)
    factors = multiplicands(factored(ordered))
    if depending_on(factors, POINTS):
        factors = multiplicands(factored(expanded(ordered)))
    expect(not depending_on(factors, POINTS), "u(x)·v(z) for x < z")
    u = multiply(*(each for each in factors if not each.uses & Z))
    v = swapped(multiply(*depending_on(factors, Z)))
    span = Span.of(bounds(x))
    ratio = replaced(divide(u, v), x, variable(span.interval))
    require(is_analytic(ratio, span), "u/v is smooth")
    require(nonnegative(ratio, span), "u/v is not negative")
    require(nonnegative(derivative(ratio), span), "u/v rises")
    return {"u": u, "v": v}


def mixed_derivative(psi: Expr) -> Expr:
    """−∂²ψ/∂x∂z, away from x = z."""
    return in_either_order(together(negate(derivative(derivative(when_ordered(psi), X), Z))), *line_of(psi))


@rule(
    "integration",
    "variogram",
    "kernel",
    reason="−∂²ψ/∂x∂z is that kernel, plus white noise of strength {noise} ≥ 0",
    source="the increments of an integrated process",
)
def integration(claim: Claim, slopes: Claim) -> Remarks:
    ordered = when_ordered(claim.expr)
    span = bounds(line_of(claim.expr)[0])
    require(span.holds(Fraction(0)) or not span.low < 0 < span.high, "the domain has no gap")
    require(every(evident(part, ">" if signed else "!=") for part, signed in singular_parts(ordered)), "it is smooth")
    noise = together(diagonal(subtract(derivative(ordered, Z), derivative(ordered, X))))
    require(evident(noise, ">="), "the kink at x = z points the right way")
    require_form(slopes, mixed_derivative(claim.expr))
    return {"noise": noise}


@rule(
    "cosine series",
    "kernel",
    reason="for |h| ≤ {length}, with h = {h}, it is Σ aₙ cos(nπh/{length}) with no negative aₙ",
    source="Fourier series; each cos(nπh/L) has two features",
)
def cosine_series(claim: Claim, *, h: OfPoints, length: Expr, profile: OfT) -> Remarks:
    """For a polynomial, L·aₙ/2 = Σₖ (−1)ᵏ ((−1)ⁿ φ⁽²ᵏ⁺¹⁾(L) − φ⁽²ᵏ⁺¹⁾(0)) tᵏ⁺¹ with t = (L/nπ)²."""
    t = variable(POSITIVE)
    degrees = [term.as_power for term in collected(distributed(profile)) if term != ONE]
    expect(all(base == t and 0 < (degree.whole or 0) <= _HIGHEST_DEGREE for base, degree in degrees), "a polynomial")
    expect(is_difference(h), "a difference g(x) − g(z)")
    expect(is_profile_of(claim.expr, profile, power(h, TWO)), "that function of |h|")
    require(evident(subtract(length, h), ">="), "the points are no further apart than the length")
    area = add(
        *(
            divide(multiply(scale, at(term, length)), add(ONE, term.as_power[1] if term != ONE else ZERO))
            for term, scale in collected(distributed(profile)).items()
        )
    )
    require(at_least(area), "the mean is not negative")
    for first in (1, 2):  # the odd n, and the even ones
        terms = list[Expr]()
        slope = derivative(profile)
        while slope.terms:
            ends = subtract(multiply(number((-1) ** first), at(slope, length)), at(slope, ZERO))
            terms.append(multiply(power(multiply(MINUS_ONE, t), number(len(terms))), ends))
            slope = derivative(derivative(distributed(slope)))
        largest = power(divide(length, multiply(number(first), PI)), TWO)
        require(nonnegative(add(*terms), Span(ZERO, largest)), "no coefficient is negative")
    return None
