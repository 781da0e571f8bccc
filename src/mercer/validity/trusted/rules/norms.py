"""Distances in a p-norm other than Euclid's, where the dimension decides."""

from mercer.validity.trusted.algebra.building import multiply, subtract
from mercer.validity.trusted.algebra.constants import above, at_least, nonzero
from mercer.validity.trusted.algebra.intervals import POSITIVE, every
from mercer.validity.trusted.algebra.rewriting import collected
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.signs import Span
from mercer.validity.trusted.algebra.substitution import at, on
from mercer.validity.trusted.algebra.terms import ONE, TWO, ZERO, Expr
from mercer.validity.trusted.claims import Claim, OfPoints, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, function_of, is_difference
from mercer.validity.trusted.rules.monotone_and_series import require_smooth
from mercer.validity.trusted.rules.refuting import EITHER, require_all_of_space


def _order_and_difference(term: Expr) -> tuple[Expr, Expr]:
    """p and g(x) − g(z), for |g(x) − g(z)|^p."""
    base, order = term.as_power
    difference = base.args[0] if base.op == "abs" else base
    is_even = base.op == "abs" or (order.whole or 1) % 2 == 0
    expect(is_even and is_difference(difference).shown, "a p-norm of differences")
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
    expect(len(orders) == 1, "a power of a p-norm")
    p = orders.pop()
    require(every(map(at_least, terms.values())), "no weight is negative")
    require(at_least(p, ONE), "p is at least 1")
    require(above(exponent), "the power is positive")
    require(sum(term.value.most if term.op == "sum" else 1 for term in terms) <= 2, "it has at most two coordinates")
    require(at_least(ONE, multiply(p, exponent)), "the norm's power is at most 1")
    return {"p": p}


@rule(
    "norm in space",
    EITHER,
    reason="it is a function of a p-norm with p > 2, in three dimensions or more, and is not constant",
    source="Misiewicz (1989) for the max norm; Zastavnyi (1991), Positive definite functions depending on the norm",
)
def norm_in_space(claim: Claim, *, S: OfPoints) -> Remarks:
    """S is Σ|xᵢ − zᵢ|^p or max|xᵢ − zᵢ|. For a variogram ψ the theorem applies to exp(−ψ)."""
    expect(S.op in ("sum", "largest"), "a p-norm")
    p, difference = _order_and_difference(S.args[0])
    points = coordinates(S)
    expect(len(points) == 2 and all(term in points for term in collected(difference)), "a norm of x − z")
    smooth = on(expect(function_of(claim.expr, S, nonnegative=True), "a function of that norm"), POSITIVE)
    require_all_of_space(S)
    require_smooth(smooth, Span())
    limit(smooth, ZERO)  # it must be finite
    require(above(p, TWO if S.op == "sum" else ZERO), "p is above 2")
    require(S.value.fewest >= 3, "there are three dimensions or more")
    require(nonzero(subtract(at(smooth, ONE), at(smooth, TWO))), "the function is not constant")
    return None
