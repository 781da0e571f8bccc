"""The formula functions on exact rationals and on balls. A rational stays exact for as long as it can.

Where a function is not defined, or may not be, the result is a ball that is not finite.
"""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from flint import arb, fmpq

Real: TypeAlias = Any  # an fmpq or an arb
_MOST_BITS = 4096  # of an exact power; beyond that a ball is far quicker
HIGHEST_DEGREE = 100  # of a Gegenbauer polynomial
_ZERO, _ONE = fmpq(0), fmpq(1)


def exact(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def method(name: str) -> Callable[[Real], Real]:
    function = getattr(arb, name)
    return lambda value: function(arb(value))


def divide(top: Real, bottom: Real) -> Real:
    return arb.nan() if bottom == 0 else top / bottom


def sqrt(value: Real) -> Real:
    if type(value) is fmpq and value >= 0 and value.p.is_square() and value.q.is_square():
        return value.sqrt()
    return power(value, fmpq(1, 2))


def power(base: Real, exponent: Real) -> Real:
    if type(exponent) is fmpq and exponent.q == 1:
        whole = int(exponent.p)
        if type(base) is fmpq and base != 0 and base.height_bits() * abs(whole) < _MOST_BITS:
            return base**whole
        if whole > 0 and (ball := arb(base)).contains(0):  # flint's power of such a ball is not finite
            reach = ball.abs_upper() ** whole
            if base == 0:
                return _ZERO
            return reach.union(-reach if whole % 2 else arb(0))
        return arb(base) ** whole
    base, exponent = arb(base), arb(exponent)
    if exponent > 0 and base.contains(0):  # a negative base has a power only if the exponent is whole
        reach = base.abs_upper() ** exponent
        if base.is_zero():
            return _ZERO
        return reach.union(-reach if exponent.contains_integer() else arb(0))
    return base**exponent


def arccos(value: Real) -> Real:
    value = arb(value)
    if -1 < value < 1 or abs(value) > 1 or not value.is_finite():
        return value.acos()
    return value.lower().max(arb(-1)).acos().union(value.upper().min(arb(1)).acos())  # it is monotone


def arcsin(value: Real) -> Real:
    return _ZERO if value == 0 else arb.pi() / 2 - arccos(value)


def arccosh(value: Real) -> Real:
    if value == 1:
        return _ZERO
    value = arb(value)
    if value > 1 or value < 1 or not value.is_finite():
        return value.acosh()
    return arb(0).union(value.upper().acosh())  # it is monotone


def maximum(a: Real, b: Real) -> Real:
    if a >= b:
        return a
    if b >= a:
        return b
    return arb(a).max(arb(b))  # the balls overlap


def minimum(a: Real, b: Real) -> Real:
    return -maximum(-a, -b)


def where(test: Real, then: Real, otherwise: Real) -> Real:
    if not arb(test).is_finite():
        return arb.nan()
    if test != 0:
        return then
    if test == 0:
        return otherwise
    return arb(then).union(arb(otherwise))  # the ball holds zero and more


def comparison(holds: Callable[[Real, Real], bool], fails: Callable[[Real, Real], bool]) -> Callable[..., Real]:
    """Balls that overlap give a ball that holds both answers."""

    def compare(a: Real, b: Real) -> Real:
        if holds(a, b) or fails(a, b):
            return _ONE if holds(a, b) else _ZERO
        return arb(0).union(arb(1)) if arb(a - b).is_finite() else arb.nan()

    return compare


def sign(value: Real) -> Real:
    return comparison(operator.gt, operator.le)(value, 0) - comparison(operator.lt, operator.ge)(value, 0)


def floor(value: Real) -> Real:
    whole = value.floor()
    if type(value) is fmpq:
        return fmpq(whole)
    return fmpq(whole.unique_fmpz()) if whole.is_exact() and abs(whole) < 2**_MOST_BITS else whole


def nearest(value: Real) -> Real:
    """A half goes to the even neighbour, as in NumPy."""
    up = floor(value + fmpq(1, 2))
    down = -floor(fmpq(1, 2) - value)
    if type(up) is type(down) is fmpq and (up == down or type(value) is fmpq):
        return down if up.p % 2 else up
    return arb(up).union(arb(down))


def besselj(nu: Real, t: Real) -> Real:
    return arb(t).bessel_j(arb(nu))


def besselk(nu: Real, t: Real) -> Real:
    return arb(t).bessel_k(arb(nu))


def matern(nu: Real, t: Real) -> Real:
    nu = arb(nu)
    t = abs(arb(t))
    if not nu > 0 or not t.is_finite():
        return arb.nan()
    if t.is_zero():
        return _ONE
    if not t > 0:  # it falls from 1
        return arb(1).union(matern(nu, 2 * t.abs_upper()))
    return 2 ** (1 - nu) * nu.rgamma() * t**nu * t.bessel_k(nu)


def wave(nu: Real, t: Real) -> Real:
    return arb(-t * t / 4).hypgeom_0f1(arb(nu + 1)) if nu > -1 else arb.nan()


def hyp2f1(a: Real, b: Real, c: Real, t: Real) -> Real:
    if not (c > 0 and (t < 1 or (t == 1 and c > a + b))):
        return arb.nan()
    # FLINT takes a limit where these are whole numbers, which a ball around a fraction would hide from it.
    gaps = {"ab": a - b, "ac": a - c, "bc": b - c, "abc": a + b - c}
    whole = {name: type(gap) is fmpq and gap.q == 1 for name, gap in gaps.items()}
    return arb(t).hypgeom_2f1(arb(a), arb(b), arb(c), **whole)


def gegenbauer(n: Real, alpha: Real, t: Real) -> Real:
    degree = arb(n).unique_fmpz() if arb(n).is_integer() else None
    if degree is None or not (0 <= degree <= HIGHEST_DEGREE and alpha > 0):
        return arb.nan()
    before, value = _ZERO, _ONE
    for k in range(int(degree)):
        before, value = value, (2 * (k + alpha) * t * value - (k + 2 * alpha - 1) * before) / (k + 1)
    return value
