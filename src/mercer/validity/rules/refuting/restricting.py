"""What a refutation looks at: the radial profile, or the formula on fewer axes."""

from fractions import Fraction

from mercer.validity.algebra.bounds import bounds
from mercer.validity.algebra.building import negate
from mercer.validity.algebra.intervals import REALS
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.substitution import with_points
from mercer.validity.algebra.terms import EACH, ZERO, Expr, X, Z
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
