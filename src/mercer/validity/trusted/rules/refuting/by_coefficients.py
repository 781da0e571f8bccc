"""Refutations by a coefficient of the wrong sign."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import factorial

from mercer.validity.trusted.algebra.building import multiply
from mercer.validity.trusted.algebra.constants import above, nonzero
from mercer.validity.trusted.algebra.derivatives import derivative, singular_parts
from mercer.validity.trusted.algebra.display import DOT
from mercer.validity.trusted.algebra.rewriting import together
from mercer.validity.trusted.algebra.substitution import at
from mercer.validity.trusted.algebra.terms import ONE, ZERO, Expr, number
from mercer.validity.trusted.algebra.truth import every
from mercer.validity.trusted.claims import Claim, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, function_of, stays_in_domain
from mercer.validity.trusted.forms.features import (
    are_independent,
    coefficients,
    features,
    is_symmetric,
    pivots_if_semidefinite,
    without_constant,
)
from mercer.validity.trusted.forms.line import line_of
from mercer.validity.trusted.rules.refuting.restricting import EITHER, as_kernel
from mercer.validity.trusted.rules.sphere import cosine_in, gegenbauer_coefficients

_HIGHEST_DEGREE = 60


@rule(
    "indefinite coefficients",
    EITHER,
    reason="it is Σ Cᵢⱼ fᵢ(x) fⱼ(z) with independent features fᵢ, and C has the wrong signs",
    source="independent features take any values on suitable points",
)
def indefinite_coefficients(claim: Claim) -> Remarks:
    matrix = coefficients(as_kernel(claim))
    expect(is_symmetric(matrix), "a symmetric sum of products")
    part = matrix if claim.kind == "no kernel" else without_constant(matrix)
    require(pivots_if_semidefinite(part) is None, "the coefficients are indefinite")
    require(are_independent(list({*features(matrix), *[ONE] * (part is not matrix)})), "the features are independent")
    return None


@rule(
    "negative Gegenbauer coefficient",
    EITHER,
    reason="its coefficient of degree {n} in the sphere's Gegenbauer polynomials is {value}",
    source="Schoenberg, Positive definite functions on spheres (1942)",
)
def negative_gegenbauer(claim: Claim, *, n: Expr) -> Remarks:
    found, degree = gegenbauer_coefficients(claim.expr, cosine_in(claim.expr)[1].fewest), n.whole or 0
    value = found[degree] if 0 <= degree < len(found) else ZERO
    wrong = above(ZERO, value).shown if claim.kind == "no kernel" else degree > 0 and above(value).shown
    require(wrong, "that coefficient has the wrong sign")
    return {"value": value}


def function_of_dot_product(expr: Expr) -> Expr:
    """F, if the expression is F(xᵀz)."""
    dot = next((part for part in expr.walk() if part.key == DOT), None) or multiply(*line_of(expr))
    return expect(function_of(expr, dot), "a function of xᵀz")


def taylor_coefficients(function: Expr) -> Iterator[Expr]:
    for degree in itertools.count():
        yield multiply(at(function, ZERO), number(Fraction(1, factorial(degree))))
        function = together(derivative(function))


@rule(
    "negative Taylor coefficient",
    EITHER,
    reason="as a power series in xᵀz, its coefficient of degree {n} is {value}",
    source="the powers of xᵀz are independent features near the origin",
)
def negative_coefficient(claim: Claim, *, n: Expr) -> Remarks:
    degree = min(max(n.whole or 0, 0), _HIGHEST_DEGREE)
    function = function_of_dot_product(claim.expr)
    has_origin = stays_in_domain(dict.fromkeys(coordinates(claim.expr), Fraction(0)))
    is_smooth = every(nonzero(at(part, ZERO)) for part, _ in singular_parts(function))
    require(has_origin and is_smooth.shown, "the domain reaches the origin, and it is smooth there")
    value = next(islice(taylor_coefficients(function), degree, None))
    is_wrong = above(ZERO, value).shown if claim.kind == "no kernel" else degree > 0 and above(value).shown
    require(is_wrong, "that coefficient has the wrong sign")
    return {"value": value}
