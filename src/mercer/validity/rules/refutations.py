"""Necessary conditions, whose failure refutes a formula where no practical set of points does."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import factorial

from mercer.validity.algebra.bounds import bounds
from mercer.validity.algebra.building import add, exp, multiply, negate, power, subtract
from mercer.validity.algebra.constants import above, at_least, sign
from mercer.validity.algebra.derivatives import derivative, singular_parts
from mercer.validity.algebra.display import DOT, text
from mercer.validity.algebra.functions import apply, if_positive
from mercer.validity.algebra.intervals import POSITIVE, REALS
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.rewriting import collected, together
from mercer.validity.algebra.series import Series, expansion, leading_at_infinity, limit
from mercer.validity.algebra.substitution import at, on, with_points
from mercer.validity.algebra.terms import EACH, ONE, PARAMETER, PI, TWO, ZERO, Expr, X, Z, number, variable
from mercer.validity.claims import Claim, Remarks, require, rule
from mercer.validity.forms.distances import coordinates, function_of, linear_rank, profile_of
from mercer.validity.forms.features import (
    are_independent,
    coefficients,
    features,
    is_symmetric,
    rank_if_semidefinite,
    without_constant,
)
from mercer.validity.forms.line import line_of
from mercer.validity.forms.pieces import Pieces, pieces_of
from mercer.validity.rules.closure import require_form
from mercer.validity.rules.sphere import cosine_in, gegenbauer_coefficients
from mercer.validity.spectra.closed_form import spectrum_of, wave_form
from mercer.validity.spectra.integration import windowed_spectrum
from mercer.validity.spectra.positivity import exactly, tail_coefficient, value_at

_BOTH = "no kernel, no variogram"
_HIGHEST_DEGREE = 60
_TERM_COUNTS = (3, 6, 12, 24)


def _as_kernel(claim: Claim) -> Expr:
    """What would be a kernel, or conditionally one."""
    return claim.expr if claim.kind == "no kernel" else negate(claim.expr)


def radial_form(claim: Claim, square: Expr, *, whole_space: bool = True) -> tuple[Expr, int]:
    """The profile for t ≥ 0, and the dimension that it would have to be valid in."""
    profile, dim = profile_of(_as_kernel(claim), square), linear_rank(square)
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


@rule("restriction", _BOTH, "same", reason="it fails already with the other coordinates at 0", source="the definition")
def restriction(claim: Claim, part: Claim, *, first: Expr, count: Expr) -> Remarks:
    require_form(part, on_axes(claim.expr, first.whole or 0, count.whole or 0))
    return None


def _parity_class(exponent: Expr) -> tuple[int, bool]:
    """The least k with exponent ≤ 2k, and whether they are equal."""
    k = int(bounds(exponent).low // 2)
    while (side := sign(subtract(number(2 * k), exponent))) < 0:
        k += 1
    return k, not side


def _first_rough_term(profile: Expr, count: int) -> tuple[Series, int | None]:
    series = expansion(profile, count)
    rough = (at for at, (exponent, scale) in enumerate(series.terms) if not _parity_class(exponent)[1])
    return series, next(rough, None)


@rule(
    "behaviour at zero",
    _BOTH,
    reason="{what}",
    source="each even derivative at 0 is a moment of the spectrum, and the first other term gives its tail",
)
def behaviour_at_zero(claim: Claim, *, Q: Expr) -> Remarks:
    """φ = φ(0) − c₁t² + c₂t⁴ − … with every cₖ > 0, until a term c·t^α with 2k − 2 < α < 2k and (−1)ᵏc > 0."""
    profile, _ = radial_form(claim, Q, whole_space=False)
    if above(limit(profile, ZERO), at(profile, ZERO)):
        return {"what": "the profile jumps the wrong way at distance 0"}
    for count in _TERM_COUNTS[:3]:
        terms = [term for term in expansion(on(profile, POSITIVE), count).terms if term[0].terms]
        for position, (exponent, scale) in enumerate(terms, start=1):
            k, is_even = _parity_class(exponent)
            if (k > position and sign(scale)) or sign(scale) == -((-1) ** k):
                how = "comes too late, with no term before it" if k > position else "has the wrong sign"
                return {"what": f"near 0, the profile's term of order t^({text(exponent)}) {how}"}
            if not is_even or not sign(scale):
                break
        else:
            continue
        break
    require(False, "a term near zero is wrong")
    return {"what": ""}


@rule(
    "kink",
    _BOTH,
    reason="its term of order {nu} at distance {R} gives the spectrum an oscillating tail ω^−({slow}), which outlasts the ω^−({fast}) from distance 0",
    source="the asymptotics of Fourier transforms (Erdélyi); a smooth window makes the argument local",
)
def kink(claim: Claim, *, Q: Expr, R: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    return _outlasting_kink(pieces_of(on(profile, POSITIVE)), R, dim)


def around_a_great_circle(claim: Claim) -> Pieces:
    """The profile in the angle up to π, and then the first piece of its way back."""
    profile = function_of(_as_kernel(claim), apply("arccos", cosine_in(claim.expr)[0]), nonnegative=True)
    if profile is None:
        raise Stuck("it is not a function of the angle")
    t = variable(POSITIVE)
    pieces = pieces_of(if_positive(subtract(PI, t), lambda: on(profile, POSITIVE), lambda: exp(t)))
    return Pieces(pieces.knots, (*pieces.formulas[:-1], at(pieces.formulas[-2], subtract(multiply(TWO, PI), t))))


@rule(
    "kink on a circle",
    _BOTH,
    reason="along a great circle, its term of order {nu} at the angle {R} gives Fourier coefficients that oscillate like n^−({slow}), which outlasts the n^−({fast}) from the angle 0",
    source="the asymptotics of Fourier series",
)
def kink_on_a_circle(claim: Claim, *, R: Expr) -> Remarks:
    return _outlasting_kink(around_a_great_circle(claim), R, 1)


def _outlasting_kink(pieces: Pieces, knot: Expr, dim: int) -> Remarks:
    if knot not in pieces.knots:
        raise Stuck("it has no kink there")
    index = pieces.knots.index(knot)
    nu = _order_of_contact(pieces.formulas[index], pieces.formulas[index + 1], knot)
    slow = add(nu, number(Fraction(dim + 1, 2)))
    for count in _TERM_COUNTS:
        series, rough = _first_rough_term(pieces.formulas[0], count)
        alpha = series.error if rough is None else series.terms[rough][0]
        fast = add(slow, ONE) if alpha is None else add(alpha, number(dim))
        if rough is not None or above(fast, slow):
            break
    require(above(fast, slow), "the kink's tail decays more slowly")
    return {"nu": nu, "slow": slow, "fast": fast}


def _order_of_contact(before: Expr, after: Expr, knot: Expr) -> Expr:
    """ν, where one side differs from an analytic function by c|t − R|^ν."""
    for smooth, other, side in ((after, before, -1), (before, after, 1)):
        if all(sign(at(part, knot)) for part, _ in singular_parts(smooth)):
            gap = together(subtract(on(other, POSITIVE), on(smooth, POSITIVE)))
            for count in _TERM_COUNTS:
                if (terms := expansion(gap, count, knot, side).terms) and sign(terms[0][1]) and at_least(terms[0][0]):
                    return terms[0][0]
    raise Stuck("the order of the kink could not be found")


@rule(
    "negative tail",
    "no kernel",
    reason="at infinity it {how}, so its spectrum is negative at 0",
    source="its integral against a wide Gaussian, which is a kernel, is negative",
)
def negative_tail(claim: Claim, *, Q: Expr) -> Remarks:
    """A profile c·t^−β with c < 0 and β ≤ d is not integrable."""
    profile, dim = radial_form(claim, Q)
    decay, scale = leading_at_infinity(pieces_of(on(profile, POSITIVE)).formulas[-1])
    require(above(ZERO, scale), "the tail is negative")
    require(at_least(number(dim), decay), "the tail is not integrable")
    return {
        "how": f"is about {text(multiply(scale, power(variable(POSITIVE), negate(decay))))}, which is negative and not integrable"
    }


@rule(
    "negative spectrum",
    _BOTH,
    reason="its spectrum in {dim} dimensions, in closed form, is negative at ω² = {w}{value}",
    source="Bochner's theorem",
)
def negative_spectrum(claim: Claim, *, Q: Expr, w: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    if w.rational is None or w.value < 0:
        raise Stuck("ω² must be a number")
    found = spectrum_of(on(profile, POSITIVE), dim)
    value = next((each for bits in (256, 4096) if (each := value_at(found, w.value, bits)) != 0), None)
    require(value < 0 if value is not None else above(ZERO, exactly(found, w)), "the spectrum is negative there")
    return {
        "dim": str(dim),
        "value": f": it lies in {value.str(6)}" if value is not None and not profile.uses & PARAMETER else "",
    }


@rule(
    "negative spectral tail",
    _BOTH,
    reason="its spectrum, in closed form, is negative at every high frequency",
    source="Bochner's theorem",
)
def negative_spectral_tail(claim: Claim, *, Q: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    require(above(ZERO, tail_coefficient(spectrum_of(on(profile, POSITIVE), dim))), "the leading term is negative")
    return None


@rule(
    "indefinite coefficients",
    _BOTH,
    reason="it is Σ Cᵢⱼ fᵢ(x) fⱼ(z) with independent features fᵢ, and C has the wrong signs",
    source="independent features take any values on suitable points",
)
def indefinite_coefficients(claim: Claim) -> Remarks:
    matrix = coefficients(_as_kernel(claim))
    if not is_symmetric(matrix):
        raise Stuck("it is not symmetric")
    part = matrix if claim.kind == "no kernel" else without_constant(matrix)
    require(rank_if_semidefinite(part) is None, "the coefficients are indefinite")
    require(are_independent(list({*features(matrix), *[ONE] * (part is not matrix)})), "the features are independent")
    return None


@rule(
    "Bessel order",
    _BOTH,
    reason="it is t^−ν J_ν(bt) with ν = {nu}, below d/2 − 1",
    source="its transform is a derivative of a measure, and no measure",
)
def bessel_order(claim: Claim, *, Q: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    varying = add(*(multiply(*pair) for pair in collected(on(profile, POSITIVE)).items() if pair[0] != ONE))
    scale, nu = wave_form(varying)
    require(sign(scale) and above(number(Fraction(dim - 2, 2)), nu), "ν is below d/2 − 1")
    return {"nu": nu}


@rule(
    "windowed spectrum",
    "no kernel",
    reason="times the kernel exp(−({e}·t)²), its spectrum in {dim} dimensions at ω = {omega} lies in {value}",
    source="Bochner's theorem, and rigorous integration",
)
def windowed(claim: Claim, *, Q: Expr, omega: Expr, e: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    if omega.rational is None or e.rational is None or e.value < 0:
        raise Stuck("ω and the window must be numbers")
    value = windowed_spectrum(pieces_of(on(profile, POSITIVE)), at(profile, ZERO), dim, omega.value, e.value)
    require(value < 0, "the windowed spectrum is negative there")
    return {"dim": str(dim), "value": value.str(4)}


@rule(
    "negative Gegenbauer coefficient",
    _BOTH,
    reason="its coefficient of degree {n} in the sphere's Gegenbauer polynomials is {value}",
    source="Schoenberg, Positive definite functions on spheres (1942)",
)
def negative_gegenbauer(claim: Claim, *, n: Expr) -> Remarks:
    found, degree = gegenbauer_coefficients(claim.expr, cosine_in(claim.expr)[1].fewest), n.whole or 0
    value = found[degree] if 0 <= degree < len(found) else ZERO
    wrong = above(ZERO, value) if claim.kind == "no kernel" else degree > 0 and above(value)
    require(wrong, "that coefficient has the wrong sign")
    return {"value": value}


def function_of_dot_product(expr: Expr) -> Expr:
    """F, analytic at 0, if the expression is F(xᵀz)."""
    dot = next((part for part in expr.walk() if part.key == DOT), None) or multiply(*line_of(expr))
    function = function_of(expr, dot)
    if function is None or not all(sign(at(part, ZERO)) for part, _ in singular_parts(function)):
        raise Stuck("it is not a power series in xᵀz")
    return function


def taylor_coefficients(function: Expr) -> Iterator[Expr]:
    for degree in itertools.count():
        yield multiply(at(function, ZERO), number(Fraction(1, factorial(degree))))
        function = together(derivative(function))


@rule(
    "negative Taylor coefficient",
    _BOTH,
    reason="as a power series in xᵀz, its coefficient of degree {n} is {value}",
    source="the powers of xᵀz are independent features near the origin",
)
def negative_coefficient(claim: Claim, *, n: Expr) -> Remarks:
    degree = min(max(n.whole or 0, 0), _HIGHEST_DEGREE)
    value = next(islice(taylor_coefficients(function_of_dot_product(claim.expr)), degree, None))
    spans = [(bounds(each), each.value.space) for each in coordinates(claim.expr)]
    is_near = all(span.low <= 0 <= span.high and span.low < span.high and not space.radius for span, space in spans)
    require(is_near, "the domain reaches the origin")
    is_wrong = above(ZERO, value) if claim.kind == "no kernel" else degree > 0 and above(value)
    require(is_wrong, "that coefficient has the wrong sign")
    return {"value": value}
