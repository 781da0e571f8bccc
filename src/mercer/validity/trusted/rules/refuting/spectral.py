"""Refutations by a negative spectrum."""

from fractions import Fraction

from mercer.validity.trusted.algebra.building import add, multiply, subtract
from mercer.validity.trusted.algebra.constants import above, sign
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.rewriting import collected
from mercer.validity.trusted.algebra.substitution import at, on
from mercer.validity.trusted.algebra.terms import ONE, PARAMETER, TWO, ZERO, Expr, number, variable
from mercer.validity.trusted.claims import Claim, OfPoints, OfT, Remarks, expect, require, rule
from mercer.validity.trusted.forms.pieces import pieces_of
from mercer.validity.trusted.rules.profiles import constant_ratio
from mercer.validity.trusted.rules.refuting.restricting import EITHER, is_bump, radial_form
from mercer.validity.trusted.spectra.closed_form import spectrum_of, wave_form
from mercer.validity.trusted.spectra.integration import windowed_spectrum
from mercer.validity.trusted.spectra.positivity import exactly, tail_coefficient, value_at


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
    value = next((each for bits in (256, 4096) if (each := value_at(found, w.value, bits)) != 0), None)
    require(value < 0 if value is not None else above(ZERO, exactly(found, w)).shown, "the spectrum is negative there")
    return {
        "dim": str(dim),
        "value": f": it lies in {value.str(6)}" if value is not None and not profile.uses & PARAMETER else "",
    }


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
    smooth, t = on(psi, POSITIVE), variable(POSITIVE)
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
