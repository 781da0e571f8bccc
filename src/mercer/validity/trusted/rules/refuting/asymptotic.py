"""Refutations by a profile's terms at distance 0, at a kink and at infinity."""

from fractions import Fraction

from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, at_least, sign
from mercer.validity.trusted.algebra.derivatives import singular_parts
from mercer.validity.trusted.algebra.display import text
from mercer.validity.trusted.algebra.functions import apply
from mercer.validity.trusted.algebra.intervals import POSITIVE, End
from mercer.validity.trusted.algebra.rewriting import together
from mercer.validity.trusted.algebra.series import Series, expansion, leading_at_infinity, limit
from mercer.validity.trusted.algebra.substitution import at, on, with_points
from mercer.validity.trusted.algebra.terms import ONE, PI, TWO, ZERO, Expr, X, Z, number, variable
from mercer.validity.trusted.claims import Claim, OfPoints, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, function_of, has_exact_range
from mercer.validity.trusted.forms.pieces import Pieces, pieces_of
from mercer.validity.trusted.rules.refuting.restricting import EITHER, as_kernel, radial_form
from mercer.validity.trusted.rules.sphere import cosine_in

_TERM_COUNTS = (3, 6, 12, 24)
_FAR = 10**320  # beyond every float, and so beyond any box's other end


def _parity_class(exponent: Expr) -> tuple[int, bool]:
    """The least k ≥ 0 with exponent ≤ 2k, and whether they are equal."""
    k = int(max(bounds(exponent).low, 0) // 2)
    while (side := sign(subtract(number(2 * k), exponent))) < 0:
        k += 1
    return k, not side


def _first_rough_term(profile: Expr, count: int) -> tuple[Series, int | None]:
    series = expansion(profile, count)
    rough = (at for at, (exponent, scale) in enumerate(series.terms) if not _parity_class(exponent)[1])
    return series, next(rough, None)


@rule(
    "behaviour at zero",
    EITHER,
    reason="near distance 0 its profile {flaw}",
    source="each even derivative at 0 is a moment of the spectrum, and the first other term gives its tail",
)
def behaviour_at_zero(claim: Claim, *, Q: OfPoints) -> Remarks:
    """φ = φ(0) − c₁t² + c₂t⁴ − … with every cₖ > 0, until a term c·t^α with 2k − 2 < α < 2k and (−1)ᵏc > 0."""
    profile, _ = radial_form(claim, Q, whole_space=False)
    flaw = "jumps the wrong way" if above(limit(profile, ZERO), at(profile, ZERO)).shown else _wrong_term(profile)
    require(flaw, "something is wrong near zero")
    return {"flaw": flaw}


def _wrong_term(profile: Expr) -> str:
    for count in _TERM_COUNTS[:3]:
        terms = [term for term in expansion(on(profile, POSITIVE), count).terms if term[0].terms]
        for position, (exponent, scale) in enumerate(terms, start=1):
            k, is_even = _parity_class(exponent)
            if sign(scale) and k > position:
                return f"has a term of order {text(exponent)}, but none of order {2 * position}"
            if sign(scale) == -((-1) ** k):
                return f"has a term of order {text(exponent)} with the wrong sign"
            if not is_even or not sign(scale):
                return ""
    return ""


@rule(
    "kink",
    EITHER,
    reason="its term of order {nu} at distance {R} gives the spectrum an oscillating tail ω^−({slow}), "
    "which outlasts the ω^−({fast}) from distance 0",
    source="the asymptotics of Fourier transforms (Erdélyi); a smooth window makes the argument local",
)
def kink(claim: Claim, *, Q: OfPoints, R: Expr) -> Remarks:
    """Two small wave packets, a distance R apart, are enough. So it holds in a box too."""
    profile, dim = radial_form(claim, Q, whole_space=False)
    corners = with_points(Q, {X: lambda each: _end(bounds(each).low), Z: lambda each: _end(bounds(each).high)})
    are_corners = all(map(has_exact_range, coordinates(Q)))
    require(are_corners and above(corners, power(R, TWO)).shown, "the domain reaches beyond the kink")
    return _outlasting_kink(pieces_of(on(profile, POSITIVE)), R, dim)


def _end(end: End) -> Expr:
    return number(Fraction(max(-_FAR, min(end, _FAR))))


def around_a_great_circle(claim: Claim) -> Pieces:
    """The profile in the angle up to π, and then the first piece of its way back."""
    profile = function_of(as_kernel(claim), apply("arccos", cosine_in(claim.expr)[0]), nonnegative=True)
    pieces = pieces_of(on(expect(profile, "a function of the angle"), POSITIVE), PI)
    back = at(pieces.formulas[-1], subtract(multiply(TWO, PI), variable(POSITIVE)))
    return Pieces((*pieces.knots, PI), (*pieces.formulas, back))


@rule(
    "kink on a circle",
    EITHER,
    reason="along a great circle, its term of order {nu} at the angle {R} gives Fourier coefficients that oscillate "
    "like n^−({slow}), which outlasts the n^−({fast}) from the angle 0",
    source="the asymptotics of Fourier series",
)
def kink_on_a_circle(claim: Claim, *, R: Expr) -> Remarks:
    return _outlasting_kink(around_a_great_circle(claim), R, 1)


def _outlasting_kink(pieces: Pieces, knot: Expr, dim: int) -> Remarks:
    expect(knot in pieces.knots, "a profile with a knot there")
    index = pieces.knots.index(knot)
    nu = expect(_order_of_contact(pieces.formulas[index], pieces.formulas[index + 1], knot), "a kink of known order")
    slow = add(nu, number(Fraction(dim + 1, 2)))
    for count in _TERM_COUNTS:
        series, rough = _first_rough_term(pieces.formulas[0], count)
        alpha = series.error if rough is None else series.terms[rough][0]
        fast = add(slow, ONE) if alpha is None else add(alpha, number(dim))
        if rough is not None or above(fast, slow).shown:
            break
    require(above(fast, slow), "the kink's tail decays more slowly")
    return {"nu": nu, "slow": slow, "fast": fast}


def _order_of_contact(before: Expr, after: Expr, knot: Expr) -> Expr | None:
    """ν, where one side differs from an analytic function by c|t − R|^ν."""
    for smooth, other, side in ((after, before, -1), (before, after, 1)):
        if all(sign(at(part, knot)) for part, _ in singular_parts(smooth)):
            gap = together(subtract(on(other, POSITIVE), on(smooth, POSITIVE)))
            for count in _TERM_COUNTS:
                terms = expansion(gap, count, knot, side).terms
                if terms and sign(terms[0][1]) and at_least(terms[0][0]).shown:
                    return terms[0][0]
    return None


@rule(
    "negative tail",
    "no kernel",
    reason="at infinity it is about {tail}, which is negative and not integrable",
    source="its integral against a wide Gaussian, which is a kernel, is negative",
)
def negative_tail(claim: Claim, *, Q: OfPoints) -> Remarks:
    """A profile c·t^−β with c < 0 and β ≤ d is not integrable."""
    profile, dim = radial_form(claim, Q)
    decay, scale = leading_at_infinity(pieces_of(on(profile, POSITIVE)).formulas[-1])
    require(above(ZERO, scale), "the tail is negative")
    require(at_least(number(dim), decay), "the tail is not integrable")
    return {"tail": multiply(scale, power(variable(POSITIVE), negate(decay)))}
