"""Exact complex numbers, and real functions written as sums of complex exponentials."""

from dataclasses import dataclass

from flint import acb, arb

from mercer.validity.trusted.algebra.bounds import ball
from mercer.validity.trusted.algebra.building import add, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import distributed
from mercer.validity.trusted.algebra.terms import ONE, TWO, ZERO, Expr, number
from mercer.validity.trusted.forms.pieces import as_line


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
            top, size = (
                Complex(self.real, negate(self.imag)) ** -count,
                add(power(self.real, TWO), power(self.imag, TWO)),
            )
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
    factor, degree, decay, turn = Complex(scale), 0, ZERO, ZERO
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
