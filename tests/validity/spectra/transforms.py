"""Profiles at many lengths, and their Hankel transforms in mpmath, without any of the prover's formulas."""

import inspect
from dataclasses import dataclass
from fractions import Fraction

import mpmath
from hypothesis import Phase, settings
from hypothesis import strategies as st

from mercer.formulas.parser import parse
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.terms import variable
from mercer.validity.trusted.question import Scope
from mercer.validity.trusted.reading import read
from tests.validity.oracles import in_mpmath

# Quadrature keeps 15 of its 20 digits, relative to the length's power; mpmath's own estimate is checked against this.
DIGITS, TOLERANCE = 20, 1e-12
LENGTHS = st.sampled_from([Fraction(1, 1000), Fraction(3, 100), Fraction(1), Fraction(170), Fraction(10_000)])


def seeded(examples):
    """Without shrinking, since each wrong implementation would cost hundreds of integrals."""
    phases = [Phase.explicit, Phase.generate]
    return settings(max_examples=examples, deadline=None, derandomize=True, phases=phases, report_multiple_bugs=False)


def tenths(low, high):
    return st.integers(round(10 * low), round(10 * high)).map(lambda count: Fraction(count, 10))


def real(value):
    """A fraction, or the middle of a ball."""
    if isinstance(value, Fraction | int):
        return mpmath.mpf(value.numerator) / value.denominator
    return mpmath.mpf(tuple(map(int, value.mid().man_exp())))


def profile(text, length):
    """The prover's form of φ(t/length)."""
    t = read(parse(f"t/({length})", "t"), Scope(), {"t": variable(POSITIVE)}).expr
    return read(parse(text, "t"), Scope(), {"t": t}).expr


def hankel(text, dim, omega, cuts):
    """∫ φ(t) wave(d/2 − 1, ωt) t^(d−1) dt from the first cut to the last, at unit length."""
    function = in_mpmath(text)
    with mpmath.workdps(DIGITS):
        half, rate = mpmath.mpf(dim) / 2, real(omega) ** 2 / 4
        value, error = mpmath.quad(
            lambda t: function(t) * mpmath.hyp0f1(half, -rate * t * t) * t ** (dim - 1),
            [real(cut) for cut in cuts],
            method="gauss-legendre",
            error=True,
        )
    if error > TOLERANCE:
        raise ArithmeticError(f"the quadrature of {text} did not converge")
    return value


@dataclass(frozen=True)
class Term:
    """t^degree times a Gaussian, a Matérn profile of order `second`, or an exponential with that frequency."""

    kind: str
    degree: int
    rate: Fraction
    second: Fraction = Fraction(0)

    def __str__(self):
        if self.kind == "matern":
            return f"matern({self.second}, {self.rate}*t)"
        if self.kind == "gaussian":
            return f"t^{self.degree}*exp(-{self.rate}*t^2)"
        return f"t^{self.degree}*exp(-{self.rate}*t)*{self.kind}({self.second}*t)"

    def tabulated(self, dim, w):
        """The same integral at ω² = w, by Gradshteyn and Ryzhik 6.576.3, 6.631.1 and 6.621.1. It is quick at any w."""
        half, power = mpmath.mpf(dim) / 2, mpmath.mpf(self.degree + dim) / 2
        rate, second = real(self.rate), real(self.second)
        if self.kind == "matern":
            size = 2 ** (dim - 1) * mpmath.gamma(half) * mpmath.rf(second, half) / rate**dim
            return size * mpmath.hyp2f1(second + half, half, half, -w / rate**2)
        if self.kind == "gaussian":
            return mpmath.gamma(power) / (2 * rate**power) * mpmath.hyp1f1(power, half, -w / (4 * rate), zeroprec=400)
        rate = mpmath.mpc(rate, -second)
        # After Euler's transformation the series ends.
        series = mpmath.hyp2f1(half - power, half - power - 0.5, half, -w / rate**2, zeroprec=400)
        value = mpmath.gamma(2 * power) / rate ** (2 * power) * (1 + w / rate**2) ** (half - 2 * power - 0.5) * series
        return value.real if self.kind == "cos" else value.imag


RATES = tenths(1, 3)
PLAIN_TERMS = st.one_of(  # whose spectra are positive
    st.builds(Term, st.sampled_from(["cos", "gaussian"]), st.just(0), RATES),
    st.builds(Term, st.just("matern"), st.just(0), RATES, tenths(0.3, 3.5)),
)
ELEMENTARY_TERMS = st.one_of(
    st.builds(Term, st.just("gaussian"), st.sampled_from([0, 2, 4]), RATES),
    st.builds(Term, st.just("cos"), st.integers(0, 3), RATES),
    st.builds(Term, st.sampled_from(["cos", "sin"]), st.integers(0, 2), RATES, tenths(0.1, 3)),
)
TERMS = ELEMENTARY_TERMS | PLAIN_TERMS


def mutate(monkeypatch, owner, name, old, new):
    """Put a wrong implementation in place of a module's function or class."""
    source = inspect.getsource(getattr(owner, name))
    assert old in source
    changed = {}
    exec(source.replace(old, new), vars(owner), changed)
    monkeypatch.setattr(owner, name, changed[name])
