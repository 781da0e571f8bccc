"""What a refutation looks at: the radial profile, or the formula on fewer axes."""

from contextlib import suppress
from fractions import Fraction

from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import divide, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import equal
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.signs import Span, evident, is_analytic, positive
from mercer.validity.trusted.algebra.substitution import at, on, with_points
from mercer.validity.trusted.algebra.terms import EACH, ZERO, Expr, X, Z, number, variable
from mercer.validity.trusted.algebra.truth import UNSETTLED, Truth
from mercer.validity.trusted.claims import Claim, OfPoints, OfT, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, linear_rank, profile_of, stays_in_domain
from mercer.validity.trusted.rules.closure import require_form

EITHER = "no kernel, no variogram"


def as_kernel(claim: Claim) -> Expr:
    """What would be a kernel, or conditionally one."""
    return claim.expr if claim.kind == "no kernel" else negate(claim.expr)


def require_all_of_space(expr: Expr) -> None:
    require(all(bounds(each) == REALS for each in coordinates(expr)), "the domain is all of space")


def radial_form(claim: Claim, square: Expr, *, whole_space: bool = True) -> tuple[Expr, int]:
    """The profile for t ≥ 0, and a dimension that it would have to be valid in."""
    dim = expect(linear_rank(square), "a squared distance")
    profile = expect(profile_of(as_kernel(claim), square), "a function of that distance")
    require(not any(each.value.space.radius for each in coordinates(square)), "the domain has an interior")
    if whole_space:
        require_all_of_space(square)
    return profile, dim


def is_bump(function: Expr, order: int) -> Truth:
    """Smooth, positive, finite at 0, and falling faster than t^−order."""
    with suppress(Stuck):
        if is_analytic(function, Span()).shown and positive(function, Span()).shown:
            limit(function, ZERO)  # it must be finite
            return equal(limit(multiply(function, power(variable(POSITIVE), number(order))), None), ZERO)
    return UNSETTLED


def on_axes(expr: Expr, first: int, count: int) -> Expr:
    expect(not any(each.uses & EACH for each in coordinates(expr)), "coordinates that are written out")
    others = {each: Fraction(0) for each in coordinates(expr) if not first <= each.value.axis < first + count}
    require(stays_in_domain(others), "the other coordinates can be zero")
    return with_points(expr, dict.fromkeys((X, Z), lambda each: ZERO if each in others else each))


@rule("restriction", EITHER, "same", reason="it fails already with the other coordinates at 0", source="the definition")
def restriction(claim: Claim, part: Claim, *, first: Expr, count: Expr) -> Remarks:
    require_form(part, on_axes(claim.expr, first.whole or 0, count.whole or 0))
    return None


@rule(
    "marginal",
    "no kernel",
    "same",
    reason="that is, up to a positive factor, its integral over the coordinates in {Q}",
    source="a kernel's integral over differences is its spectrum at 0, which is a kernel in the other coordinates",
)
def marginal(claim: Claim, rest: Claim, *, Q: OfPoints, psi: OfPoints, p: Expr, F: OfT) -> Remarks:
    """∫ ψ^−p F(‖h‖²/ψ) dh = cψ^(m/2 − p)."""
    own, others, dim = coordinates(Q), coordinates(psi), expect(linear_rank(Q), "a squared distance")
    is_apart = not {*own} & {*others} and not any(each.uses & EACH for each in (*own, *others))
    expect(is_apart and 2 * dim == len(own), "a distance in coordinates of its own")
    require_all_of_space(Q)
    require_all_of_space(psi)
    require(
        evident(psi, ">").shown and is_bump(on(F, POSITIVE), dim).shown, "ψ and F are positive, and F is integrable"
    )
    require_form(claim, multiply(power(psi, negate(p)), at(F, divide(Q, psi))))
    require_form(rest, power(psi, subtract(number(Fraction(dim, 2)), p)))
    return None
