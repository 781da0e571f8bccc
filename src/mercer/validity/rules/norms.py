"""Distances in a p-norm other than Euclid's, where the dimension decides."""

from math import inf

from mercer.validity.algebra.bounds import bounds
from mercer.validity.algebra.building import multiply, subtract
from mercer.validity.algebra.constants import above, at_least, sign
from mercer.validity.algebra.intervals import POSITIVE, REALS
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.rewriting import collected
from mercer.validity.algebra.series import limit
from mercer.validity.algebra.signs import Span, is_analytic
from mercer.validity.algebra.substitution import at, on
from mercer.validity.algebra.terms import ONE, TWO, ZERO, Expr
from mercer.validity.algebra.truth import every
from mercer.validity.claims import Claim, Remarks, require, rule
from mercer.validity.forms.distances import coordinates, function_of, is_difference
from mercer.validity.rules.refuting.restricting import EITHER


def _order_and_difference(term: Expr) -> tuple[Expr, Expr]:
    """p and g(x) − g(z), for |g(x) − g(z)|^p."""
    base, order = term.as_power
    difference = base.args[0] if base.op == "abs" else base
    if not is_difference(difference).shown or (base.op != "abs" and (order.whole or 1) % 2):
        raise Stuck("it is not a p-norm of differences")
    return order, difference


@rule(
    "norm in the plane",
    "variogram",
    reason="a power, at most 1, of a {p}-norm with two coordinates",
    source="every normed plane embeds in L¹ (Herz 1963; Lindenstrauss 1964)",
)
def plane_norm(claim: Claim) -> Remarks:
    total, exponent = claim.expr.as_power
    terms = collected(total)
    orders = {_order_and_difference(term.args[0] if term.op == "sum" else term)[0] for term in terms}
    if len(orders) != 1 or not every(map(at_least, terms.values())).shown or not above(exponent).shown:
        raise Stuck("it is not a power of a p-norm")
    p = orders.pop()
    if not at_least(p, ONE).shown:
        raise Stuck("p must be at least 1")
    require(sum(term.value.most if term.op == "sum" else 1 for term in terms) <= 2, "it has at most two coordinates")
    require(at_least(ONE, multiply(p, exponent)), "the norm's power is at most 1")
    return {"p": p}


@rule(
    "norm in space",
    EITHER,
    reason="it is a function of a p-norm with p > 2, in three dimensions or more, and is not constant",
    source="Misiewicz (1989) for the max norm; Zastavnyi (1991), Positive definite functions depending on the norm",
)
def norm_in_space(claim: Claim, *, S: Expr) -> Remarks:
    """S is Σ|xᵢ − zᵢ|^p or max|xᵢ − zᵢ|. For a variogram ψ the theorem applies to exp(−ψ)."""
    if S.op not in ("sum", "largest") or (function := function_of(claim.expr, S, nonnegative=True)) is None:
        raise Stuck("it is not a function of a p-norm")
    p, difference = _order_and_difference(S.args[0])
    points, smooth = coordinates(S), on(function, POSITIVE)
    is_plain = all(term in points for term in collected(difference)) and len(points) == 2 and above(p).shown
    if not is_plain or S.value.radius or S.value.most == inf or any(bounds(each) != REALS for each in points):
        raise Stuck("it must be a norm of x − z, on all of space")
    if not is_analytic(smooth, Span()).shown:
        raise Stuck("the function must be smooth")
    limit(smooth, ZERO)  # it must be finite
    require(S.op == "largest" or above(p, TWO).shown, "p is above 2")
    require(S.value.fewest >= 3, "there are three dimensions or more")
    if not sign(subtract(at(smooth, ONE), at(smooth, TWO))):
        raise Stuck("the function must not be constant")
    return None
