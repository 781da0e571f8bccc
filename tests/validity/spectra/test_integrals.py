"""Cosine transforms and windowed spectra, against quadrature."""

from contextlib import suppress
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import example, given, reject
from hypothesis import strategies as st

from mercer.formulas.on_balls import exact
from mercer.runtime.limits import OutOfTime, attempt
from mercer.validity.trusted.algebra.bounds import ball
from mercer.validity.trusted.algebra.rewriting import collected, expanded
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import ONE
from mercer.validity.trusted.forms.pieces import pieces_of
from mercer.validity.trusted.spectra import cosine_transforms, integration
from tests.validity.oracles import in_mpmath
from tests.validity.spectra.transforms import LENGTHS, TOLERANCE, hankel, mutate, profile, real, seeded, tenths

HALVES, TO_NINE = (0, Fraction(1, 2), 1), (0, 2, 4, 6, 9)  # beyond 9, t⁴exp(−t²) has less than 1e-30
POLYNOMIALS = st.builds(
    "where(t < {0}, ({0} - t)^{1}*t^{2}, 0)".format, st.sampled_from([0.5, 1]), st.integers(2, 5), st.integers(0, 2)
)
COMPACT = st.builds("{}*{}".format, POLYNOMIALS, st.sampled_from(["1", "exp(-t)", "cos(3*t)", "sin(2*t)*exp(t)"]))
MODULATED = st.builds(
    "{}({}*t)*exp(-{}*t^2)".format,
    st.sampled_from(["cos", "t^2*cos", "t*sin", "t^3*sin", "t^4*cos"]),
    tenths(0, 3),
    tenths(1, 2),
)
CUBIC, BELL = "where(t < 1, (1 - t)^3, 0)", "exp(-t^2)"
SHORT, LONG = Fraction(1, 1000), Fraction(10_000)
BUDGET = 1  # seconds of processor time, since a search for what is false can be long


@pytest.fixture(autouse=True)
def _many_digits():
    with mpmath.workdps(30), ctx.workprec(512):
        yield


@seeded(12)
@given(COMPACT, tenths(0.1, 1.9), LENGTHS)
@example("where(t < 0.5, (0.5 - t)^2, 0)*sin(2*t)*exp(t)", Fraction(1), SHORT)
def test_the_transform_of_compact_pieces_equals_the_integral(text, omega, length):
    text = f"{text} + {CUBIC}"
    pieces = pieces_of(profile(text, length))
    steps = len(pieces.knots)
    s = (arb(exact(omega)) / (2 * steps)).tan()
    try:
        transform = cosine_transforms._compact_transform(pieces)
    except Stuck:  # it grew too large
        reject()
    found = ball(transform, {"t": arb(exact(omega / length)), "s": s}) / (1 + s * s) ** steps
    assert abs(real(found) / real(length) - hankel(text, 1, omega, HALVES)) < TOLERANCE


@seeded(15)
@given(MODULATED, tenths(0, 4), LENGTHS)
@example("t*sin(2*t)*exp(-t^2)", Fraction(1), LONG)
def test_the_transform_of_a_modulated_gaussian_equals_the_integral(text, omega, length):
    terms = collected(expanded(profile(text, length))).items()
    found = sum(
        (ball(cosine_transforms._modulated_transform(*term), {"t": arb(exact(omega / length))}) for term in terms),
        arb(0),
    )
    assert abs(real(found) * mpmath.sqrt(mpmath.pi) / 4 / real(length) - hankel(text, 1, omega, TO_NINE)) < TOLERANCE


def just_invalid(base, other, cuts, highest):
    """base ± c·other, with c a thousandth beyond where its cosine transform is first seen to reach zero."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    ends = np.array(cuts, dtype=float)
    halves = np.diff(ends)[:, None] / 2
    t, weights = (ends[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()
    omegas = np.arange(0, 20 * highest) / 20
    first, second = (
        np.cos(np.outer(omegas, t)) @ (weights * [float(function(mpmath.mpf(each))) for each in t])
        for function in map(in_mpmath, (base, other))
    )
    worst = np.argmax(np.abs(second / first))
    if not second[worst]:
        return f"-{base}"
    text = f"{base} - ({1.001 * first[worst] / second[worst]:.6g})*{other}"
    if not hankel(text, 1, Fraction(int(worst), 20), cuts) < -TOLERANCE:
        raise ArithmeticError(f"{text} is not seen to be invalid")
    return text


@seeded(15)
@given(POLYNOMIALS, LENGTHS)
@example("where(t < 0.5, (0.5 - t)^4*t^2, 0)", LONG)
@example("where(t < 1, (1 - t)^2*t^2, 0)", SHORT)
def test_no_polynomial_just_past_the_edge_is_said_to_have_a_positive_transform(other, length):
    pieces = pieces_of(profile(just_invalid(CUBIC, other, HALVES, 40), length))
    assert not cosine_transforms.is_positive_for_polynomials(pieces).shown


@seeded(8)
@given(POLYNOMIALS, LENGTHS)
@example("where(t < 1, (1 - t)^2*t^2, 0)", SHORT)
@example("where(t < 1, (1 - t)^2*t^1, 0)", LONG)
def test_no_compact_profile_just_past_the_edge_is_said_to_have_no_negative_transform(other, length):
    pieces = pieces_of(profile(just_invalid(CUBIC, other, HALVES, 40), length))
    with suppress(Stuck, OutOfTime), attempt(BUDGET):
        assert not cosine_transforms.is_nonnegative_for_compact(pieces).shown


@seeded(8)
@given(MODULATED, LENGTHS)
@example("t^2*cos(0*t)*exp(-t^2)", LONG)
def test_no_modulated_gaussian_just_past_the_edge_is_said_to_have_no_negative_transform(other, length):
    invalid = profile(just_invalid(BELL, other, TO_NINE, 4), length)
    with suppress(Stuck, OutOfTime), attempt(BUDGET):
        assert not cosine_transforms.is_nonnegative_for_modulated(invalid).shown


@pytest.mark.parametrize("length", [SHORT, LONG])
def test_transforms_that_are_not_negative_are_shown_so(length):
    assert cosine_transforms.is_positive_for_polynomials(pieces_of(profile(f"{CUBIC}*(1 + t)", length))).shown
    assert cosine_transforms.is_nonnegative_for_compact(pieces_of(profile("where(t < 1, 1 - t, 0)", length))).shown
    assert cosine_transforms.is_nonnegative_for_modulated(profile("cos(3*t)*exp(-t^2)", length)).shown


BOUNDED = (  # by their value 1 at 0, and smooth on either side of 1
    "1/(1 + t^4)",
    "exp(-t^3)*cos(2*t)",
    "1 - tanh(t)",
    "1 - erf(t^2)",
    "log(2 + t)/log(2)/(1 + t)",
    "(1 + t)^-0.7",
    "sinc(t)",
    "where(t < 1, 1 - t^2, 0)",
    "where(t < 1, 1 - arcsin(t/2), 1/(1 + t))",
)


@seeded(15)
@given(st.sampled_from(BOUNDED), st.integers(1, 4), tenths(0, 5), tenths(0.7, 2), LENGTHS)
@example("1/(1 + t^4)", 4, Fraction(2, 5), Fraction(7, 10), SHORT)
@example("sinc(t)", 3, Fraction(2), Fraction(1), SHORT)
@example("(1 + t)^-0.7", 2, Fraction(2), Fraction(1), LONG)
def test_a_windowed_spectrum_encloses_the_integral(text, dim, omega, window, length):
    pieces = pieces_of(profile(text, length))
    found = integration.windowed_spectrum(pieces, ONE, dim, omega / length, window / length) / exact(length) ** dim
    integral = hankel(f"({text})*exp(-({window}*t)^2)", dim, omega, (0, 1, 2, 4, 7, 12))
    assert found.rad() < 1e-6
    # The radius is about 1e-13, so this needs all the digits that the quadrature keeps.
    assert abs(real(found) - integral) <= real(found.rad()) + 1e-15


COMPACT_VALUE = test_the_transform_of_compact_pieces_equals_the_integral
MODULATED_VALUE = test_the_transform_of_a_modulated_gaussian_equals_the_integral
POLYNOMIAL_SIGN = test_no_polynomial_just_past_the_edge_is_said_to_have_a_positive_transform
COMPACT_SIGN = test_no_compact_profile_just_past_the_edge_is_said_to_have_no_negative_transform
MODULATED_SIGN = test_no_modulated_gaussian_just_past_the_edge_is_said_to_have_no_negative_transform
ENCLOSURE = test_a_windowed_spectrum_encloses_the_integral


@pytest.mark.parametrize(
    ("test", "module", "name", "old", "new"),
    [
        (COMPACT_VALUE, cosine_transforms, "_antiderivative", "HALF, side,", "HALF,"),
        (MODULATED_VALUE, cosine_transforms, "_modulated_transform", "degree + 1", "degree"),
        (POLYNOMIAL_SIGN, cosine_transforms, "_is_positive_up_to", "reach**2", "reach"),
        (POLYNOMIAL_SIGN, cosine_transforms, "_oscillation_ends", "steady**2 - ", "steady**2 + "),
        (COMPACT_SIGN, cosine_transforms, "is_nonnegative_for_compact", "- t^2", "+ t^2"),
        (MODULATED_SIGN, cosine_transforms, "is_nonnegative_for_modulated", "Span()", "Span(high=number(0))"),
        (ENCLOSURE, integration, "_continued", "orders[0] + 1", "orders[0]"),
        (ENCLOSURE, integration, "_within", "size.union(-size)", "arb(0)"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_a_wrong_implementation_is_caught(monkeypatch, test, module, name, old, new):
    mutate(monkeypatch, module, name, old, new)
    with pytest.raises(AssertionError):
        test()
