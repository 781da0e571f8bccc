"""The spectrum, in any dimension, of polynomials times exponentials, Gaussians and Matérn profiles.

With w = ω², and leaving out the factor 2^m π^(m/2), the transforms in m dimensions are

    exp(−λt)         Γ((m + 1)/2)/√π · λ (λ² + w)^(−(m + 1)/2)      for Re λ > 0
    matern(ν, λt)    Γ(ν + m/2)/Γ(ν) · λ^2ν (λ² + w)^(−ν − m/2)
    exp(−γt²)        (4γ)^(−m/2) exp(−w/4γ)

A factor t is −∂/∂λ of the first, and a factor t² is −∂/∂γ of the last.
"""

from dataclasses import dataclass
from fractions import Fraction

from flint import acb, arb

from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import ball
from mercer.validity.trusted.algebra.building import add, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.rewriting import collected, constant_part, distributed, expanded, square_root
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at
from mercer.validity.trusted.algebra.terms import HALF, MINUS_ONE, ONE, TWO, ZERO, Expr, number, variable
from mercer.validity.trusted.forms.pieces import as_line

_HIGHEST_DEGREE = 40


@dataclass(frozen=True)
class Complex:
    real: Expr
    imag: Expr = ZERO

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(add(self.real, other.real), add(self.imag, other.imag))

    def __mul__(self, other: "Complex | Expr") -> "Complex":
        other = other if isinstance(other, Complex) else Complex(other)
        real = subtract(multiply(self.real, other.real), multiply(self.imag, other.imag))
        imag = add(multiply(self.real, other.imag), multiply(self.imag, other.real))
        return Complex(distributed(real), distributed(imag))

    def __pow__(self, count: int) -> "Complex":
        """A negative power keeps its denominator whole."""
        if not self.imag.terms:
            return Complex(power(self.real, number(count)))
        if count < 0:
            top = Complex(self.real, negate(self.imag)) ** -count
            size = add(power(self.real, TWO), power(self.imag, TWO))
            return Complex(*(multiply(part, power(distributed(size), number(count))) for part in (top.real, top.imag)))
        return Complex(ONE) if not count else self ** (count - 1) * self

    def ball(self) -> acb:
        return acb(arb(ball(self.real)), arb(ball(self.imag)))


@dataclass(frozen=True)
class Exponential:
    """The real part of scale·t^degree·exp(−rate·t)."""

    scale: Complex
    degree: int
    rate: Complex


def slope_through_origin(expr: Expr) -> Expr:
    """b, if the expression is bt."""
    if (line := as_line(expr)) is None or line[0].terms:
        raise Stuck("it has no transform in closed form")
    return line[1]


def as_exponential(term: Expr, scale: Expr) -> Exponential:
    """A term of an expanded function, in which there is at most one sine or cosine."""
    factor = Complex(scale)
    degree = 0
    decay = ZERO
    turn = ZERO
    for base, exponent in (each.as_power for each in term.factors if each != ONE):
        if base.op == "symbol" and (exponent.whole or 0) > 0:
            degree = exponent.whole or 0
        elif base.op == "exp":
            decay = negate(slope_through_origin(base.args[0]))
        elif base.op in ("sin", "cos") and exponent == ONE and not turn.terms:
            turn = slope_through_origin(base.args[0])
            factor = Complex(scale) if base.op == "cos" else Complex(ZERO, scale)
        else:
            raise Stuck("it has no transform in closed form")
    return Exponential(factor, degree, Complex(decay, turn))


@dataclass(frozen=True)
class Pole:
    """The real part of scale·(rate² + w)^−order."""

    scale: Complex
    rate: Complex
    order: Expr


@dataclass(frozen=True)
class Bell:
    """scale·w^degree·exp(−rate·w)."""

    scale: Expr
    degree: int
    rate: Expr


@dataclass(frozen=True)
class Spectrum:
    """A profile is its limit at infinity, plus a function whose transform is the sum of these terms."""

    at_infinity: Expr
    poles: tuple[Pole, ...]
    bells: tuple[Bell, ...]


def spectrum_of(profile: Expr, dim: int) -> Spectrum:
    terms = collected(expanded(profile))
    half = number(Fraction(dim, 2))
    poles: dict[tuple[Complex, Expr], Complex] = {}
    bells: dict[tuple[int, Expr], Expr] = {}
    for term, scale in ((term, scale) for term, scale in terms.items() if term != ONE):
        if (gaussian := _as_gaussian(term)) is not None:
            for bell in _of_gaussian(scale, *gaussian, half):
                bells[bell.degree, bell.rate] = add(bells.get((bell.degree, bell.rate), ZERO), bell.scale)
            continue
        for pole in (
            _of_matern(term, scale, half) if term.op == "matern" else _of_exponential(as_exponential(term, scale), half)
        ):
            poles[pole.rate, pole.order] = poles.get((pole.rate, pole.order), Complex(ZERO)) + pole.scale
    return Spectrum(
        terms.get(ONE, ZERO),
        tuple(Pole(scale, *key) for key, scale in poles.items() if scale != Complex(ZERO)),
        tuple(Bell(scale, *key) for key, scale in bells.items() if scale.terms),
    )


def _require_decay(rate: Expr, degree: int) -> None:
    if not above(rate).shown or degree > _HIGHEST_DEGREE:
        raise Stuck("it has no transform in closed form")


def _as_gaussian(term: Expr) -> tuple[int, Expr] | None:
    """k and γ, if the term is t^2k·exp(−γt²)."""
    *rest, last = sorted(at(term, square_root(variable(POSITIVE))).factors, key=lambda factor: factor.op == "exp")
    base, exponent = multiply(*rest).as_power
    if last.op != "exp" or (rest and (base.op != "symbol" or (exponent.whole or 0) < 1)):
        return None
    [(inner, rate), *others] = collected(last.args[0]).items()
    if inner.op != "symbol" or others:
        return None
    degree = (exponent.whole or 0) if rest else 0
    return degree, negate(rate)


def _of_gaussian(scale: Expr, count: int, gamma: Expr, half: Expr) -> list[Bell]:
    """With s = 1/4γ the transform is s^(m/2) exp(−sw), and −∂/∂γ is 4s² ∂/∂s."""
    _require_decay(gamma, count)
    terms = {0: Fraction(1)}  # by j, the coefficient of w^j s^(m/2 + k + j)
    for k in range(count):
        terms = {j: 4 * ((half.value + k + j) * terms.get(j, 0) - terms.get(j - 1, 0)) for j in range(k + 2)}
    s = power(multiply(number(4), gamma), MINUS_ONE)
    return [Bell(multiply(scale, number(c), power(s, number(half.value + count + j))), j, s) for j, c in terms.items()]


def _of_matern(term: Expr, scale: Expr, half: Expr) -> list[Pole]:
    nu = term.args[0]
    rate = slope_through_origin(term.args[1])
    _require_decay(rate, 0)
    if not nu.constant or not above(nu).shown:
        raise Stuck("it has no transform in closed form")
    size = multiply(scale, written("gamma(nu + a)/gamma(nu) * t^(2*nu)", nu=nu, a=half, t=rate))
    return [Pole(Complex(size), Complex(rate), add(nu, half))]


def _of_exponential(term: Exponential, half: Expr) -> list[Pole]:
    _require_decay(term.rate.real, term.degree)
    first = half.value + Fraction(1, 2)
    terms = {(1, 0): Fraction(1)}  # by (i, j), the coefficient of λ^i (λ² + w)^(−first − j)
    for _ in range(term.degree):
        later: dict[tuple[int, int], Fraction] = {}
        for (i, j), c in terms.items():
            for key, part in (((i - 1, j), -i * c), ((i + 1, j + 1), 2 * (first + j) * c)):
                later[key] = later.get(key, Fraction(0)) + part
        terms = {key: c for key, c in later.items() if c}
    size = term.scale * written("gamma(t)/sqrt(pi)", t=number(first))
    return [Pole(size * term.rate**i * number(c), term.rate, number(first + j)) for (i, j), c in terms.items()]


def wave_form(profile: Expr) -> tuple[Expr, Expr]:
    """c and ν, if the profile is c·wave(ν, bt) with b > 0."""
    scale, rest = constant_part(profile)
    t = variable(POSITIVE)
    scale, core = (scale, rest) if rest.op != "multiply" else (scale, multiply(rest, t))
    if (
        core.op in (("wave", "cos") if core is rest else ("sin",))
        and above(rate := slope_through_origin(core.args[-1])).shown
    ):
        if core.op == "sin":
            return multiply(scale, rate), HALF
        if core.op == "cos" or core.args[0].constant:
            return scale, negate(HALF) if core.op == "cos" else core.args[0]
    raise Stuck("it is not a Bessel function")
