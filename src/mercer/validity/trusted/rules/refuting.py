"""Refutations without points: by a coefficient, by the terms at a special distance, or by the spectrum."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from math import factorial

from mercer.validity.trusted.algebra.applying import apply
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, at_least, nonzero, sign
from mercer.validity.trusted.algebra.derivatives import derivative, singular_parts
from mercer.validity.trusted.algebra.display import DOT, text
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS, UNSETTLED, End, Truth, every
from mercer.validity.trusted.algebra.rewriting import collected, equal, together
from mercer.validity.trusted.algebra.series import Series, expansion, leading_at_infinity, limit
from mercer.validity.trusted.algebra.signs import Span, evident, is_analytic, positive
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, on, swapped, with_points
from mercer.validity.trusted.algebra.terms import EACH, ONE, PARAMETER, PI, TWO, ZERO, Expr, X, Z, number, variable
from mercer.validity.trusted.claims import Claim, OfPoints, OfT, OfX, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import (
    coordinates,
    function_of,
    has_exact_range,
    line_of,
    linear_rank,
    profile_of,
    stays_in_domain,
)
from mercer.validity.trusted.forms.features import (
    are_independent,
    coefficients,
    features,
    is_symmetric,
    pivots_if_semidefinite,
    without_constant,
)
from mercer.validity.trusted.forms.pieces import Pieces, pieces_of
from mercer.validity.trusted.rules.closure import require_form
from mercer.validity.trusted.rules.profiles import constant_ratio
from mercer.validity.trusted.rules.sphere import cosine_in, gegenbauer_coefficients
from mercer.validity.trusted.spectra.closed_form import spectrum_of, wave_form
from mercer.validity.trusted.spectra.integration import windowed_spectrum
from mercer.validity.trusted.spectra.positivity import exactly, tail_coefficient, value_at

EITHER = "no kernel, no variogram"

_HIGHEST_DEGREE = 60

_TERM_COUNTS = (3, 6, 12, 24)
_FAR = 10**320  # beyond every float, and so beyond any box's other end
_PRECISIONS = (256, 4096)  # bits, tried in turn
_SHOWN_DIGITS = 6  # of an enclosure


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
    "unscaling",
    "no kernel",
    "same",
    reason="it is f(x)f(z) times that, and f(x) = {f} is never zero",
    source="dividing a kernel by f(x)f(z) would leave a kernel",
)
def unscaling(claim: Claim, inner: Claim, *, f: OfX) -> Remarks:
    expect(not f.uses & EACH, "a function of the whole point")
    require(evident(f, "!="), "f is never zero")
    require_form(claim, multiply(f, swapped(f), inner.expr))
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
    own = coordinates(Q)
    others = coordinates(psi)
    dim = expect(linear_rank(Q), "a squared distance")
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
    functions = set(features(matrix))
    if part is not matrix:
        functions.add(ONE)
    require(are_independent(list(functions)), "the features are independent")
    return None


@rule(
    "negative Gegenbauer coefficient",
    EITHER,
    reason="its coefficient of degree {n} in the sphere's Gegenbauer polynomials is {value}",
    source="Schoenberg, Positive definite functions on spheres (1942)",
)
def negative_gegenbauer(claim: Claim, *, n: Expr) -> Remarks:
    found = gegenbauer_coefficients(claim.expr, cosine_in(claim.expr)[1].fewest)
    degree = n.whole or 0
    value = found[degree] if 0 <= degree < len(found) else ZERO
    _require_wrong_sign(claim, degree, value)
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
    _require_wrong_sign(claim, degree, value)
    return {"value": value}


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


@rule(
    "negative spectrum",
    EITHER,
    reason="its spectrum in {dim} dimensions, in closed form, is negative at ω² = {w}{value}",
    source="Bochner's theorem",
)
def negative_spectrum(claim: Claim, *, Q: OfPoints, w: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    expect(w.op == "number", "a frequency that is a number")
    require(w.value >= 0, "ω² is not negative")
    found = spectrum_of(on(profile, POSITIVE), dim)
    value = next((each for bits in _PRECISIONS if (each := value_at(found, w.value, bits)) != 0), None)
    require(value < 0 if value is not None else above(ZERO, exactly(found, w)).shown, "the spectrum is negative there")
    if value is None or profile.uses & PARAMETER:
        return {"dim": str(dim), "value": ""}
    return {"dim": str(dim), "value": f": it lies in {value.str(_SHOWN_DIGITS)}"}


@rule(
    "negative spectral tail",
    EITHER,
    reason="its spectrum, in closed form, is negative at every high frequency",
    source="Bochner's theorem",
)
def negative_spectral_tail(claim: Claim, *, Q: OfPoints) -> Remarks:
    profile, dim = radial_form(claim, Q)
    require(above(ZERO, tail_coefficient(spectrum_of(on(profile, POSITIVE), dim))), "the leading term is negative")
    return None


@rule(
    "Bessel order",
    EITHER,
    reason="it is t^−ν J_ν(bt) with ν = {nu}, below d/2 − 1",
    source="its transform is a derivative of a measure, and no measure",
)
def bessel_order(claim: Claim, *, Q: OfPoints) -> Remarks:
    profile, dim = radial_form(claim, Q)
    varying = add(*(multiply(*pair) for pair in collected(on(profile, POSITIVE)).items() if pair[0] != ONE))
    scale, nu = wave_form(varying)
    require(sign(scale) and above(number(Fraction(dim - 2, 2)), nu).shown, "ν is below d/2 − 1")
    return {"nu": nu}


@rule(
    "deep hole",
    EITHER,
    reason="its profile is ψ + c·tψ′ for ψ(t) = {psi} > 0 and c = {c} > 1/d, so its integral is negative",
    source="integration by parts, and Bochner's theorem at ω = 0",
)
def deep_hole(claim: Claim, *, Q: OfPoints, psi: OfT) -> Remarks:
    """∫ φ t^(d−1) dt = (1 − cd) ∫ ψ t^(d−1) dt, if ψ falls faster than t^−d."""
    profile, dim = radial_form(claim, Q)
    smooth = on(psi, POSITIVE)
    t = variable(POSITIVE)
    require(is_bump(smooth, dim), "ψ is positive, and falls faster than t^−d")
    c = constant_ratio(subtract(on(profile, POSITIVE), smooth), multiply(t, derivative(smooth)), TWO)
    require(above(c, number(Fraction(1, dim))), "c is above 1/d")
    return {"c": c}


@rule(
    "windowed spectrum",
    "no kernel",
    reason="times the kernel exp(−({e}·t)²), its spectrum in {dim} dimensions at ω = {omega} lies in {value}",
    source="Bochner's theorem, and rigorous integration",
)
def windowed(claim: Claim, *, Q: OfPoints, omega: Expr, e: Expr) -> Remarks:
    profile, dim = radial_form(claim, Q)
    expect(omega.op == e.op == "number", "a frequency and a window that are numbers")
    value = windowed_spectrum(pieces_of(on(profile, POSITIVE)), at(profile, ZERO), dim, omega.value, abs(e.value))
    require(value < 0, "the windowed spectrum is negative there")
    return {"dim": str(dim), "value": value.str(4)}


def _require_wrong_sign(claim: Claim, degree: int, coefficient: Expr) -> None:
    """A kernel has no negative coefficient. A variogram has no positive one, but for its constant term."""
    if claim.kind == "no kernel":
        require(above(ZERO, coefficient).shown, "that coefficient has the wrong sign")
    else:
        require(degree > 0 and above(coefficient).shown, "that coefficient has the wrong sign")
