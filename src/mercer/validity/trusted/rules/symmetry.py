"""The even and odd parts of a kernel under a mirror σ, which is x ↦ −x or a swap of two axes."""

from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, negate, subtract
from mercer.validity.trusted.algebra.rewriting import equal
from mercer.validity.trusted.algebra.substitution import with_points
from mercer.validity.trusted.algebra.terms import EACH, POINTS, Expr, X, Z
from mercer.validity.trusted.claims import Claim, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, has_exact_range
from mercer.validity.trusted.rules.closure import require_form


def mirrored(expr: Expr, point: int, axes: dict[str, Expr]) -> Expr:
    """With σ applied to x or to z. `axes` is empty for −x, or has the two that are swapped."""
    own = [each for each in coordinates(expr) if each.uses & POINTS == point]
    images = {each: negate(each) for each in own}
    if axes:
        pair = [each for each in own if each.value.axis in {axis.whole for axis in axes.values()}]
        expect(len(axes) == len(pair) == 2 and not any(each.uses & EACH for each in own), "two axes that it names")
        images = {each: each for each in own} | dict(zip(pair, pair[::-1], strict=True))
    spans = ((bounds(each), bounds(image) if axes else -bounds(each)) for each, image in images.items())
    require(all(map(has_exact_range, own)) and all(span == other for span, other in spans), "the domain is symmetric")
    return with_points(expr, {point: images.__getitem__})


def _image(whole: Expr, axes: dict[str, Expr]) -> tuple[Expr, str]:
    """k(x, σz), and σ in words."""
    require(equal(image := mirrored(whole, Z, axes), mirrored(whole, X, axes)), "the kernel is even")
    return image, f"σ swaps the axes {' and '.join(map(str, axes.values()))}" if axes else "σx = −x"


@rule(
    "reflection",
    "kernel, variogram",
    "same",
    reason="k(x, z) {how} k(x, σz), where {mirror} and k(σx, σz) = k(x, z)",
    source="the features φ(x) ± φ(σx)",
)
def reflection(claim: Claim, whole: Claim, **axes: Expr) -> Remarks:
    image, mirror = _image(whole.expr, axes)
    if claim.kind == "kernel" and equal(claim.expr, subtract(whole.expr, image)).shown:
        return {"how": "−", "mirror": mirror}
    require_form(claim, add(whole.expr, image))
    return {"how": "+", "mirror": mirror}


@rule(
    "odd part",
    "kernel",
    "variogram",
    reason="ψ(x, σz) − ψ(x, z), where {mirror} and ψ(σx, σz) = ψ(x, z)",
    source="the weights v at x and −v at σx sum to zero",
)
def odd_part(claim: Claim, psi: Claim, **axes: Expr) -> Remarks:
    image, mirror = _image(psi.expr, axes)
    require_form(claim, subtract(image, psi.expr))
    return {"mirror": mirror}
