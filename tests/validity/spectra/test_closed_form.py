"""Spectra in closed form equal their integrals, and what is said of their signs is true."""

from contextlib import suppress
from fractions import Fraction

import mpmath
import pytest
from flint import arb, ctx
from hypothesis import example, given
from hypothesis import strategies as st

from mercer.validity.trusted.algebra.bounds import ball
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import number
from mercer.validity.trusted.spectra import closed_form, positivity
from tests.validity.oracles import in_mpmath
from tests.validity.spectra.transforms import (
    ELEMENTARY_TERMS,
    LENGTHS,
    PLAIN_TERMS,
    RATES,
    TERMS,
    TOLERANCE,
    Term,
    hankel,
    mutate,
    profile,
    real,
    seeded,
    tenths,
)

DIMS = st.integers(1, 5)
CUTS = (0, 2, 5, 10, 16, 24, 36, 60)  # beyond which the slowest term, t⁷exp(−t), has less than 1e-13
MATERN, RINGING = Term("matern", 0, Fraction(2), Fraction(13, 10)), Term("sin", 1, Fraction(1), Fraction(2))
BELL, EXPONENTIAL = Term("gaussian", 0, Fraction(1)), Term("cos", 0, Fraction(1))
NEARLY = Fraction(1, 10**6)


@pytest.fixture(autouse=True)
def _many_digits():
    with mpmath.workdps(50), ctx.workprec(256):
        yield


def value_of(constant):
    return real(arb(ball(constant)))


def at_unit_length(value, dim, length):
    """A spectrum's value as the integral that `hankel` gives."""
    return value * 2 ** (dim - 1) * mpmath.gamma(mpmath.mpf(dim) / 2) / real(length) ** dim


@seeded(12)
@given(ELEMENTARY_TERMS, DIMS, tenths(0, 3), LENGTHS)
@example(RINGING, 2, Fraction(1), Fraction(1, 1000))
def test_a_closed_form_equals_the_integral(term, dim, omega, length):
    spectrum = closed_form.spectrum_of(profile(f"3 + {term}", length), dim)
    found = at_unit_length(real(positivity.value_at(spectrum, (omega / length) ** 2)), dim, length)
    integral = hankel(str(term), dim, omega, CUTS)
    assert spectrum.at_infinity == number(3)
    assert abs(found - integral) < TOLERANCE
    assert abs(term.tabulated(dim, real(omega) ** 2) - integral) < TOLERANCE


def test_the_table_has_the_integral_of_a_matern_profile():
    """As a mixture of Gaussians, since mpmath's Bessel function is slow."""
    nu, rate = real(MATERN.second), real(MATERN.rate)

    def mixed(s):
        gamma = rate**2 / (4 * s)
        return s ** (nu - 1) * mpmath.exp(-s) / mpmath.gamma(nu) * mpmath.exp(-2 / (4 * gamma)) / (2 * gamma)

    assert abs(MATERN.tabulated(2, 2) - mpmath.quad(mixed, [0, 1, mpmath.inf])) < TOLERANCE


@seeded(60)
@given(TERMS, TERMS, DIMS, st.sampled_from([0, Fraction(1, 1000), 1, 7, 10**4]), LENGTHS)
@example(MATERN, Term("gaussian", 4, Fraction(2)), 3, 1, Fraction(170))
@example(RINGING, BELL, 3, 7, Fraction(170))
def test_balls_exact_values_and_series_agree_with_the_table(first, second, dim, w, length):
    def table(w):
        return first.tabulated(dim, w) - 2 * second.tabulated(dim, w)

    spectrum = closed_form.spectrum_of(profile(f"{first} - 2*{second}", length), dim)
    pairs = [(real(positivity.value_at(spectrum, w / length**2)), table(real(w)))]
    with suppress(Stuck):
        pairs.append((value_of(positivity.exactly(spectrum, number(w / length**2))), table(real(w))))
    for n, coefficient in enumerate(mpmath.taylor(table, 0, 2)):
        pairs.append((value_of(positivity.coefficient_at_zero(spectrum, n)) / real(length) ** (2 * n), coefficient))
    for found, expected in pairs:  # each side has 50 digits, of values below 1e10
        assert abs(at_unit_length(found, dim, length) - expected) < 1e-35


def edge(first, second, dim):
    """A c beyond which `first` − c·`second` has a negative spectrum: the least, if that happens at a moderate w."""

    def ratio(log_w):
        return second.tabulated(dim, mpmath.exp(log_w)) / first.tabulated(dim, mpmath.exp(log_w))

    best = max(mpmath.linspace(-12, 4, 33), key=ratio)
    if -12 < best < 4:
        best = mpmath.findroot(lambda u: mpmath.diff(ratio, u), best, solver="secant", tol=1e-10, verify=False)
    return Fraction(mpmath.nstr(1 / ratio(best), 12)) if abs(best) < 13 and ratio(best) > 1e-6 else None


@seeded(40)
@given(PLAIN_TERMS, TERMS, DIMS, LENGTHS, st.sampled_from([1 - NEARLY, 1 + NEARLY, Fraction(1, 3), 3]))
@example(EXPONENTIAL, BELL, 1, Fraction(10_000), 1 + NEARLY)
@example(EXPONENTIAL, BELL, 1, Fraction(1, 1000), 1 - NEARLY)
def test_the_sign_is_right_on_either_side_of_the_edge(first, second, dim, length, share):
    if (c := edge(first, second, dim)) is None:
        return
    spectrum = closed_form.spectrum_of(profile(f"{first} - ({c * share})*{second}", length), dim)
    with suppress(Stuck):
        answer = positivity.is_nonnegative(spectrum)
        assert not (answer.shown and share > 1)
        if answer.refuted:
            w = real(positivity.negative_frequency(spectrum) * length**2)
            assert first.tabulated(dim, w) < real(c * share) * second.tabulated(dim, w)


@pytest.mark.parametrize("length", [Fraction(1, 1000), Fraction(10_000)])
def test_the_sign_is_settled_close_to_the_edge(length):
    c = edge(EXPONENTIAL, BELL, 1)
    inside, outside = (
        positivity.is_nonnegative(closed_form.spectrum_of(profile(f"{EXPONENTIAL} - ({c * share})*{BELL}", length), 1))
        for share in (1 - NEARLY, 1 + NEARLY)
    )
    assert inside.shown
    assert outside.refuted


@seeded(60)
@given(TERMS, TERMS, tenths(-3, 3), DIMS, LENGTHS)
@example(BELL, Term("gaussian", 0, Fraction(2)), Fraction(1, 10), 1, Fraction(1))
@example(EXPONENTIAL, Term("matern", 0, Fraction(1), Fraction(6, 10)), Fraction(3), 1, Fraction(170))
def test_the_tail_has_the_sign_that_it_is_said_to_have(first, second, c, dim, length):
    spectrum = closed_form.spectrum_of(profile(f"{first} - ({c})*{second}", length), dim)
    if first == second and c == 1:
        return
    # Orders differ by at least 0.1, so at this w the leading term outweighs any other by 1e10.
    with mpmath.workdps(300):
        far = first.tabulated(dim, mpmath.mpf(10) ** 100) - real(c) * second.tabulated(dim, mpmath.mpf(10) ** 100)
    with suppress(Stuck):
        assert mpmath.sign(value_of(positivity.tail_coefficient(spectrum))) == mpmath.sign(far)
    with suppress(Stuck):
        assert far > 0 or not positivity.is_nonnegative(spectrum).shown


@seeded(20)
@given(st.sampled_from(["cos(t)", "sin(t)/t", "sinc(t)", "besselj(0, t)", "besselj(1.3, t)/t^1.3"]), RATES, LENGTHS)
def test_a_bessel_function_is_read_with_its_scale_and_order(text, t, length):
    scale, nu = map(value_of, closed_form.wave_form(profile(f"3*{text}", length)))
    assert abs(scale * mpmath.hyp0f1(nu + 1, -(real(t) ** 2) / 4) - 3 * in_mpmath(text)(real(t))) < 1e-40


@pytest.mark.parametrize("text", ["sin(t)", "cos(t)/t", "cos(t + 1)", "cos(t^2)", "cos(arctan(tan(t)))"])
def test_nothing_else_is_read_as_a_bessel_function(text):
    with pytest.raises(Stuck):
        closed_form.wave_form(profile(text, 1))


EQUALS, AGREES = test_a_closed_form_equals_the_integral, test_balls_exact_values_and_series_agree_with_the_table
SIGN, TAIL = test_the_sign_is_right_on_either_side_of_the_edge, test_the_tail_has_the_sign_that_it_is_said_to_have


@pytest.mark.parametrize(
    ("test", "module", "name", "old", "new"),
    [
        (EQUALS, closed_form, "_of_exponential", "2 * (first + j)", "2 * (first + j + 1)"),
        (AGREES, closed_form, "_of_gaussian", "half.value + k + j", "half.value + j"),
        (AGREES, closed_form, "_of_matern", "t^(2*nu)", "t^nu"),
        (AGREES, positivity, "exactly", "MINUS_ONE, pole", "pole"),
        (AGREES, positivity, "_binomial", "(-1) ** n", "1"),
        (SIGN, positivity, "_OnBalls", "margin -= abs(", "margin += abs("),
        (SIGN, positivity, "_near_infinity", "> rest", "> 0"),
        (TAIL, positivity, "_leading_power", "min(orders", "max(orders"),
        (TAIL, positivity, "_by_decay", "-bell.degree))", "-bell.degree), reverse=True)"),
        (test_a_bessel_function_is_read_with_its_scale_and_order, closed_form, "wave_form", "negate(HALF)", "HALF"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_a_wrong_implementation_is_caught(monkeypatch, test, module, name, old, new):
    mutate(monkeypatch, module, name, old, new)
    with pytest.raises(AssertionError):
        test()
