"""What a refutation looks at: the radial profile, or the formula on fewer axes."""

from fractions import Fraction

from mercer.validity.algebra.bounds import bounds
from mercer.validity.algebra.building import divide, multiply, negate, power, subtract
from mercer.validity.algebra.intervals import POSITIVE, REALS
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.series import limit
from mercer.validity.algebra.signs import Span, evident, is_analytic, positive
from mercer.validity.algebra.substitution import at, on, with_points
from mercer.validity.algebra.terms import EACH, POINTS, ZERO, Expr, X, Z, number, variable
from mercer.validity.claims import Claim, Remarks, require, rule
from mercer.validity.forms.distances import coordinates, linear_rank, profile_of
from mercer.validity.rules.closure import require_form

EITHER = "no kernel, no variogram"


def as_kernel(claim: Claim) -> Expr:
    """What would be a kernel, or conditionally one."""
    return claim.expr if claim.kind == "no kernel" else negate(claim.expr)


def radial_form(claim: Claim, square: Expr, *, whole_space: bool = True) -> tuple[Expr, int]:
    """The profile for t ≥ 0, and the dimension that it would have to be valid in."""
    profile, dim = profile_of(as_kernel(claim), square), linear_rank(square)
    if profile is None or not dim:
        raise Stuck("it is not a function of a distance")
    spans = [bounds(each) for each in coordinates(square)]
    if any(each.value.space.radius for each in coordinates(square)) or any(span.low == span.high for span in spans):
        raise Stuck("the domain has no interior")
    if whole_space:
        require(all(span == REALS for span in spans), "the domain is all of space")
    return profile, dim


def on_axes(expr: Expr, first: int, count: int) -> Expr:
    def kept(coordinate: Expr) -> Expr:
        if coordinate.uses & EACH or coordinate.value.space.radius or not bounds(coordinate).holds(Fraction(0)):
            raise Stuck("the other coordinates cannot be set to zero")
        return coordinate if first <= coordinate.value.axis < first + count else ZERO

    return with_points(expr, {X: kept, Z: kept})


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
def marginal(claim: Claim, rest: Claim, *, Q: Expr, psi: Expr, p: Expr, F: Expr) -> Remarks:
    """∫ ψ^−p F(‖h‖²/ψ) dh = cψ^(m/2 − p)."""
    own, dim, smooth = coordinates(Q), linear_rank(Q), on(F, POSITIVE)
    is_apart = not {*own} & {*coordinates(psi)} and not (Q.uses | psi.uses) & EACH and 2 * dim == len(own)
    if not is_apart or any(bounds(each) != REALS or each.uses & EACH for each in (*own, *coordinates(psi))):
        raise Stuck("Q must be a distance in coordinates of its own, on all of space")
    if F.uses & POINTS or not p.constant or not evident(psi, ">").shown or not is_analytic(smooth, Span()).shown:
        raise Stuck("ψ must be positive, and F smooth")
    if (
        not positive(smooth, Span()).shown
        or limit(multiply(smooth, power(variable(POSITIVE), number(dim))), None).terms
    ):
        raise Stuck("F must be positive and integrable")
    limit(smooth, ZERO)  # it must be finite
    require_form(claim, multiply(power(psi, negate(p)), at(F, divide(Q, psi))))
    require_form(rest, power(psi, subtract(number(Fraction(dim, 2)), p)))
    return None
