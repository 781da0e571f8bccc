"""The cosine transform of a profile with compact support whose pieces are polynomials times exponentials.

If the knots are multiples of h, it is a rational function of ω and s = tan(ωh/2). Treating s as free loses nothing
at large ω, and it turns the double zeros of a self-convolution into a square that can be factored out.
"""

import math
from fractions import Fraction

from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.functions import apply, written
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import collected, distributed, expanded, factored
from mercer.validity.trusted.algebra.signs import Span, nonnegative
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import (
    AUXILIARY,
    HALF,
    MINUS_ONE,
    ONE,
    TWO,
    ZERO,
    Expr,
    number,
    symbol,
    variable,
)
from mercer.validity.trusted.algebra.truth import UNSETTLED, Truth, every
from mercer.validity.trusted.forms.pieces import Pieces
from mercer.validity.trusted.spectra.complex_numbers import Complex, Exponential, as_exponential

_OMEGA, _S = variable(POSITIVE), symbol("s", AUXILIARY)
_MOST_STEPS = 8  # of h, up to the last knot
_HIGHEST_DEGREE = 24


def _antiderivative(term: Exponential, at: Expr) -> Complex:
    """A, where ∫ term·cos(ωt) dt is the real part of A·exp(iωt) at t = `at`."""
    if term.degree > _HIGHEST_DEGREE:
        raise Stuck("the degree is too high")
    angle = multiply(term.rate.imag, at)
    value = (
        term.scale
        * Complex(apply("cos", angle), negate(apply("sin", angle)))
        * exp(negate(multiply(term.rate.real, at)))
    )
    total = Complex(ZERO)
    for side in (ONE, MINUS_ONE):  # the term is half itself plus half its conjugate
        growth, inner = Complex(negate(term.rate.real), subtract(_OMEGA, multiply(side, term.rate.imag))), Complex(ZERO)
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


def _transform(pieces: Pieces) -> Expr:
    ratios = [divide(knot, pieces.knots[-1]).rational for knot in pieces.knots]
    steps = math.lcm(*(ratio.denominator if ratio else _MOST_STEPS + 1 for ratio in ratios))
    if steps > _MOST_STEPS:
        raise Stuck("the knots are not small multiples of one step")
    counts = [0, *(int((ratio or Fraction(0)) * steps) for ratio in ratios)]
    ends, parts = [ZERO, *pieces.knots], []
    for index, formula in enumerate(pieces.formulas[:-1]):
        terms = [as_exponential(*pair) for pair in collected(expanded(formula)).items()]
        for end, sign in ((index, MINUS_ONE), (index + 1, ONE)):
            turn = Complex(ONE, _S) ** (2 * counts[end])  # exp(iωh) is (1 + is)²/(1 + s²)
            scale = multiply(sign, power(add(ONE, power(_S, TWO)), number(steps - counts[end])))
            parts += [multiply(scale, _loosely(_antiderivative(term, ends[end]), turn).real) for term in terms]
    return add(*parts)


def has_nonnegative_transform(pieces: Pieces) -> Truth:
    if not pieces.compact:
        raise Stuck("it has no compact support")
    odd = [
        base
        for base, exponent in (factor.as_power for factor in factored(_transform(pieces)).factors)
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
