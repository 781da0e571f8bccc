"""Kernels on a sphere."""

from fractions import Fraction
from math import factorial, inf

from mercer.validity.trusted.algebra.applying import apply, over_coordinates
from mercer.validity.trusted.algebra.building import add, divide, multiply, power
from mercer.validity.trusted.algebra.constants import at_least
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.display import DOT, SQUARED_DISTANCE, text
from mercer.validity.trusted.algebra.intervals import REALS, every
from mercer.validity.trusted.algebra.rewriting import collected, distributed, expanded
from mercer.validity.trusted.algebra.signs import Span
from mercer.validity.trusted.algebra.substitution import at
from mercer.validity.trusted.algebra.terms import MINUS_ONE, ONE, PI, ZERO, Expr, Space, number, variable
from mercer.validity.trusted.claims import Claim, OfT, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, function_of, is_function_of
from mercer.validity.trusted.forms.pieces import pieces_of
from mercer.validity.trusted.rules.closure import require_form
from mercer.validity.trusted.rules.monotone_and_series import require_smooth
from mercer.validity.trusted.rules.profiles import require_profile_values

_HIGHEST_DEGREE = 60


def cosine_in(expr: Expr) -> tuple[Expr, Space]:
    """xᵀz over the squared radius, for an expression about points on a sphere."""
    inner = expect(next((part for part in expr.walk() if part.key in (DOT, SQUARED_DISTANCE)), None), "a sphere")
    expect(inner.value.radius, "a sphere")
    return divide(
        over_coordinates("sum", multiply(*coordinates(inner)), inner.value), number(inner.value.radius**2)
    ), inner.value


def gegenbauer_coefficients(expr: Expr, dim: float) -> list[Expr]:
    """Of a polynomial in the cosine t, by t·Gₙ = ((n + d − 2)Gₙ₊₁ + n·Gₙ₋₁)/(2n + d − 2), where Gₙ(1) = 1."""
    function = expect(function_of(expr, cosine_in(expr)[0]), "a function of the angle")
    powers: dict[int, Expr] = {}
    for term, scale in collected(distributed(expanded(function))).items():
        base, exponent = term.as_power
        is_monomial = base == variable(REALS) and 0 < (exponent.whole or 0) <= _HIGHEST_DEGREE
        expect(term == ONE or is_monomial, "a polynomial in xᵀz")
        powers[0 if term == ONE else exponent.value.numerator] = scale
    found: list[Expr] = []
    for degree in range(max(powers, default=0), -1, -1):  # Horner's rule
        raised = [powers.get(degree, ZERO), *[ZERO] * len(found)]
        for n, scale in enumerate(found):
            down = Fraction(n, 2 * n + int(dim) - 2) if n and dim < inf else Fraction(0)
            raised[n + 1] = add(raised[n + 1], multiply(number(1 - down), scale))
            raised[n - 1] = add(raised[n - 1], multiply(number(down), scale))
        found = raised
    return found


@rule(
    "Gegenbauer",
    "kernel, variogram",
    reason="its coefficients in the sphere's Gegenbauer polynomials are {coefficients}",
    source="Schoenberg, Positive definite functions on spheres (1942)",
)
def gegenbauer(claim: Claim) -> Remarks:
    found = gegenbauer_coefficients(claim.expr, cosine_in(claim.expr)[1].most)
    signed = (
        every(map(at_least, found)) if claim.kind == "kernel" else every(at_least(ZERO, each) for each in found[1:])
    )
    require(signed, "each Gegenbauer coefficient has the right sign")
    return {"coefficients": ", ".join(map(text, found))}


@rule(
    "great circle",
    "kernel",
    "profile",
    reason="that profile of the angle: it ends by π, and its dimension is odd and no lower than the sphere's",
    source="Gneiting, Strictly and non-strictly positive definite functions on spheres (2013); Nie and Ma (2019)",
)
def great_circle(claim: Claim, flat: Claim, *, profile: OfT) -> Remarks:
    cosine, space = cosine_in(claim.expr)
    expect(is_function_of(claim.expr, profile, apply("arccos", cosine)), "that function of the angle")
    require(flat.dim % 2 and flat.dim >= space.most - 1, "the profile is valid in enough dimensions")
    pieces = pieces_of(flat.expr)
    require(pieces.compact and at_least(PI, pieces.knots[-1]).shown, "the profile is zero beyond π")
    require_profile_values(profile, flat)
    return None


@rule(
    "Taylor tail",
    "kernel",
    "kernel, series",
    reason="its Taylor polynomial of degree {degree} in the cosine, plus a series with no negative coefficient",
    source="BCR 3.1.14",
)
def taylor_tail(claim: Claim, head: Claim, tail: Claim, *, degree: Expr) -> Remarks:
    cosine, _ = cosine_in(claim.expr)
    function = expect(function_of(claim.expr, cosine), "a function of the angle")
    expect(tail.limit == ONE and 0 <= (degree.whole or 0) <= _HIGHEST_DEGREE, "a low degree, and the radius 1")
    require_smooth(function, Span(MINUS_ONE, ONE))
    polynomial, slope = taylor_split(function, degree.whole or 0)
    require_form(head, at(polynomial, cosine))
    require_form(tail, slope)
    return None


def taylor_split(function: Expr, degree: int) -> tuple[Expr, Expr]:
    """Its Taylor polynomial at 0, and its next derivative."""
    terms = []
    for n in range(degree + 1):
        terms.append(multiply(at(function, ZERO), power(variable(REALS), number(n)), number(Fraction(1, factorial(n)))))
        function = derivative(function)
    return add(*terms), function
