"""The sign of a cosine transform: of piecewise polynomials, of compact exponential pieces, and of modulated Gaussians.

For piecewise polynomials, integration by parts gives S = A(u) + Σ Bₖ(u) cos(ωtₖ) + Cₖ(u) sin(ωtₖ) in u = 1/ω, which
settles large ω. Below that, S is its Taylor polynomial to within a known remainder.

For exponential pieces whose knots are multiples of h, S is a rational function of ω and s = tan(ωh/2). Treating s as
free loses nothing at large ω, and it turns the double zeros of a self-convolution into a square to be factored out.

The transform of exp(−γt²) is G(ω) = exp(−ω²/4γ)/√γ, up to a constant. A factor t^k takes k derivatives, and cos(bt)
or sin(bt) shifts it by ±b.
"""

import math
from fractions import Fraction
from itertools import pairwise
from math import factorial, inf

from flint import fmpq, fmpq_poly

from mercer.formulas.on_balls import exact
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.applying import apply, written
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import above, as_polynomial, real_roots
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS, UNSETTLED, Truth, between, every, shown_if
from mercer.validity.trusted.algebra.rewriting import collected, distributed, expanded, factored
from mercer.validity.trusted.algebra.signs import Span, nonnegative
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, replaced
from mercer.validity.trusted.algebra.terms import (
    AUXILIARY,
    HALF,
    MINUS_ONE,
    ONE,
    TWO,
    ZERO,
    Expr,
    T,
    number,
    symbol,
    variable,
)
from mercer.validity.trusted.forms.pieces import Pieces
from mercer.validity.trusted.spectra.closed_form import Complex, Exponential, as_exponential

_HIGHEST_FREQUENCY = 90  # times the radius; the Taylor polynomial's degree is about three times this
_SPARE_TERMS = 25
_T = fmpq_poly([0, 1])

_OMEGA = variable(POSITIVE)
_S = symbol("s", AUXILIARY)
_MOST_STEPS = 8  # of h, up to the last knot
_HIGHEST_COMPACT_DEGREE = 24

_HIGHEST_MODULATED_DEGREE = 12


def is_positive_for_polynomials(pieces: Pieces) -> Truth:
    ends = [knot.rational for knot in pieces.knots]
    found = [as_polynomial(formula, T) for formula in pieces.formulas]
    if not pieces.compact or None in ends or any(each is None for each in found):
        return UNSETTLED
    radius = exact(pieces.knots[-1].value)
    knots = [fmpq(0), *(exact(knot.value) / radius for knot in pieces.knots)]
    parts = [each(_T * radius) for each in found if each is not None]
    reach = _oscillation_ends(knots, parts)
    return shown_if(reach <= _HIGHEST_FREQUENCY and _is_positive_up_to(int(reach) + 1, knots, parts))


def _boundary_terms(jump: fmpq_poly, at: fmpq) -> tuple[fmpq_poly, fmpq_poly]:
    """The factors of cos(ω·at) and sin(ω·at) in an antiderivative of jump(t)·cos(ωt)."""
    cosine, sine = fmpq_poly(), fmpq_poly()
    for order in range(jump.degree() + 1):
        term = _T ** (order + 1) * jump(at) * (-1) ** (order // 2)
        cosine, sine = (cosine + term, sine) if order % 2 else (cosine, sine + term)
        jump = jump.derivative()
    return cosine, sine


def _oscillation_ends(knots: list[fmpq], parts: list[fmpq_poly]) -> Fraction | float:
    """An ω beyond which A outweighs the waves, by Cauchy–Schwarz over the knots."""
    steady = _boundary_terms(-parts[0], knots[0])[0]
    waves = [
        _boundary_terms(before - after, knot) for knot, (before, after) in zip(knots[1:], pairwise(parts), strict=True)
    ]
    margin = steady**2 - len(waves) * sum((b**2 + c**2 for b, c in waves), fmpq_poly())
    if not (_starts_positive(steady) and _starts_positive(margin)):
        return inf
    first = min((root.low for root in real_roots(margin, POSITIVE)), default=Fraction(1))
    return 1 / first if first > 0 else inf


def _is_positive_up_to(reach: int, knots: list[fmpq], parts: list[fmpq_poly]) -> bool:
    """In w = ω², with |cos − its first n terms| ≤ ω^2n/(2n)! and the sum of |coefficients| as a bound on |φ|."""
    count = 3 * reach // 2 + _SPARE_TERMS

    def moment(degree: int) -> fmpq:
        check_time()
        integrals = ((part * _T**degree).integral() for part in parts)
        return sum((each(b) - each(a) for each, (a, b) in zip(integrals, pairwise(knots), strict=False)), fmpq(0))

    size = max(sum(map(abs, part.coeffs()), fmpq(0)) for part in parts)
    lower = fmpq_poly(
        [*((-1) ** n * moment(2 * n) / factorial(2 * n) for n in range(count)), -size / factorial(2 * count)]
    )
    return _starts_positive(lower) and not real_roots(lower, between(Fraction(0), Fraction(reach**2)))


def _starts_positive(polynomial: fmpq_poly) -> bool:
    return bool(next(filter(None, polynomial.coeffs()), 0) > 0)


def _antiderivative(term: Exponential, at: Expr) -> Complex:
    """A, where ∫ term·cos(ωt) dt is the real part of A·exp(iωt) at t = `at`."""
    if term.degree > _HIGHEST_COMPACT_DEGREE:
        raise Stuck("the degree is too high")
    angle = multiply(term.rate.imag, at)
    value = (
        term.scale
        * Complex(apply("cos", angle), negate(apply("sin", angle)))
        * exp(negate(multiply(term.rate.real, at)))
    )
    total = Complex(ZERO)
    for side in (ONE, MINUS_ONE):  # the term is half itself plus half its conjugate
        growth = Complex(negate(term.rate.real), subtract(_OMEGA, multiply(side, term.rate.imag)))
        inner = Complex(ZERO)
        for j in range(term.degree + 1):
            falling = multiply(number((-1) ** j * math.perm(term.degree, j)), power(at, number(term.degree - j)))
            inner = inner + _loosely(growth ** -(j + 1), Complex(falling))
        total = total + _loosely(inner, Complex(multiply(HALF, value.real), multiply(HALF, side, value.imag)))
    return total


def _loosely(a: Complex, b: Complex) -> Complex:
    """Their product, not multiplied out."""
    return Complex(
        subtract(multiply(a.real, b.real), multiply(a.imag, b.imag)),
        add(multiply(a.real, b.imag), multiply(a.imag, b.real)),
    )


def _compact_transform(pieces: Pieces) -> Expr:
    ratios = [divide(knot, pieces.knots[-1]).rational for knot in pieces.knots]
    steps = math.lcm(*(ratio.denominator if ratio else _MOST_STEPS + 1 for ratio in ratios))
    if steps > _MOST_STEPS:
        raise Stuck("the knots are not small multiples of one step")
    counts = [0, *(int((ratio or Fraction(0)) * steps) for ratio in ratios)]
    ends = [ZERO, *pieces.knots]
    parts = []
    for index, formula in enumerate(pieces.formulas[:-1]):
        terms = [as_exponential(*pair) for pair in collected(expanded(formula)).items()]
        for end, sign in ((index, MINUS_ONE), (index + 1, ONE)):
            turn = Complex(ONE, _S) ** (2 * counts[end])  # exp(iωh) is (1 + is)²/(1 + s²)
            scale = multiply(sign, power(add(ONE, power(_S, TWO)), number(steps - counts[end])))
            parts += [multiply(scale, _loosely(_antiderivative(term, ends[end]), turn).real) for term in terms]
    return add(*parts)


def is_nonnegative_for_compact(pieces: Pieces) -> Truth:
    if not pieces.compact:
        raise Stuck("it has no compact support")
    odd = [
        base
        for base, exponent in (factor.as_power for factor in factored(_compact_transform(pieces)).factors)
        if (exponent.whole or 0) % 2
    ]
    rest = multiply(*(base for base in odd if not bounds(base).positive.shown))
    if not rest.uses & AUXILIARY:
        return nonnegative(rest, Span())
    slope = derivative(distributed(rest), AUXILIARY)
    if (bend := derivative(slope, AUXILIARY)).uses & AUXILIARY:
        return UNSETTLED
    constant, linear = (replaced(each, _S, ZERO) for each in (rest, slope))
    return every(
        nonnegative(each, Span()) for each in (constant, bend, written("2*a*b - t^2", a=constant, b=bend, t=linear))
    )


def _modulated_transform(term: Expr, scale: Expr) -> Expr:
    omega = variable(POSITIVE)
    bell = next((factor for factor in term.factors if factor.op == "exp"), None)
    gamma = negate(divide(bell.args[0], power(omega, TWO))) if bell else term
    if bell is None or not gamma.constant or not above(gamma).shown:
        raise Stuck("it has no Gaussian factor")
    rest = as_exponential(divide(term, bell), scale)
    is_sine = bool(rest.scale.imag.terms)
    degree = rest.degree
    if degree % 2 != is_sine or degree > _HIGHEST_MODULATED_DEGREE:
        raise Stuck("it has no transform in closed form")
    shape = written("exp(-t^2/(4*a))/sqrt(a)", t=variable(REALS), a=gamma)
    for _ in range(degree):
        shape = derivative(shape)
    ahead, behind = (at(shape, add(omega, side)) for side in (rest.rate.imag, negate(rest.rate.imag)))
    return multiply(number((-1) ** ((degree + 1) // 2)), scale, add(ahead, negate(behind) if is_sine else behind))


def is_nonnegative_for_modulated(profile: Expr) -> Truth:
    total = expanded(add(*(_modulated_transform(*pair) for pair in collected(expanded(profile)).items())))
    # Dividing by one of its exponentials leaves a sum whose derivatives soon have a plain sign.
    bells = {factor: None for term in collected(total) for factor in term.factors if factor.op == "exp"}
    reduced = (
        add(*(multiply(scale, divide(term, bell)) for term, scale in collected(total).items())) for bell in bells
    )
    return shown_if(any(nonnegative(each, Span()).shown for each in reduced))
