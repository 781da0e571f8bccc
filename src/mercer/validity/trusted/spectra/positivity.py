"""The sign of a spectrum S(w) in closed form, for all w = ω² ≥ 0.

A rational S, or a polynomial times one exponential, is settled exactly. Otherwise the first term that is not zero
settles the sign near 0, and likewise near infinity; Taylor's theorem on balls covers what lies between.
"""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import comb, factorial

from flint import acb, arb, ctx

from mercer.formulas.on_balls import exact
from mercer.formulas.on_balls import power as ball_power
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.bounds import ball
from mercer.validity.trusted.algebra.building import add, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.constants import by_size, compare, sign
from mercer.validity.trusted.algebra.intervals import POSITIVE, REFUTED, SHOWN, Interval, Truth
from mercer.validity.trusted.algebra.signs import Span, nonnegative
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import MINUS_ONE, PARAMETER, TWO, ZERO, Expr, number, variable
from mercer.validity.trusted.spectra.closed_form import Bell, Complex, Pole, Spectrum

_BITS = 256
_DEEPEST_ZERO = 24  # terms of an expansion that may cancel
_TAYLOR_ORDER = 6
_MOST_PIECES = 1500
_MOST_HALVINGS = 400
_HIGHEST_EXACT_ORDER = 14
_MOST_PIECES_WITH_PARAMETER = 75  # halving w does not narrow a parameter's ball, so more would seldom help
_MOST_QUARTERINGS = 50  # of the reach from zero


def _binomial(order: Expr, n: int) -> Expr:
    """The coefficient of u^n in (1 + u)^−order."""
    return multiply(number(Fraction((-1) ** n, factorial(n))), *(add(order, number(k)) for k in range(n)))


def _pole_at_zero(pole: Pole, n: int) -> Expr:
    """A complex rate comes with an order that is half a whole number, and (λ²)^−p is then λ^−2p."""
    twice = multiply(TWO, add(pole.order, number(n)))
    inverse = (
        pole.rate ** -(twice.whole or 0) if pole.rate.imag.terms else Complex(power(pole.rate.real, negate(twice)))
    )
    return multiply(_binomial(pole.order, n), (pole.scale * inverse).real)


def coefficient_at_zero(spectrum: Spectrum, n: int) -> Expr:
    bells = (
        multiply(bell.scale, power(negate(bell.rate), number(k)), number(Fraction(1, factorial(k))))
        for bell in spectrum.bells
        if (k := n - bell.degree) >= 0
    )
    return add(*(_pole_at_zero(pole, n) for pole in spectrum.poles), *bells)


def exactly(spectrum: Spectrum, w: Expr) -> Expr:
    """S(w), unless it has a root of a complex number."""
    if not w.terms:
        return coefficient_at_zero(spectrum, 0)
    terms = [
        multiply(bell.scale, power(w, number(bell.degree)), exp(negate(multiply(bell.rate, w))))
        for bell in spectrum.bells
    ]
    for pole in spectrum.poles:
        base = pole.rate**2 + Complex(w)
        if not pole.rate.imag.terms:
            terms.append(multiply(pole.scale.real, power(base.real, negate(pole.order))))
        elif pole.order.whole is not None and pole.order.whole <= _HIGHEST_EXACT_ORDER:
            inverse = base**-pole.order.whole
            terms += [multiply(pole.scale.real, inverse.real), multiply(MINUS_ONE, pole.scale.imag, inverse.imag)]
        else:
            raise Stuck("the spectrum is not rational")
    return add(*terms)


class _OnBalls:
    def __init__(self, spectrum: Spectrum) -> None:
        self.poles = [(each.scale.ball(), each.rate.ball() ** 2, arb(ball(each.order))) for each in spectrum.poles]
        self.bells = [(arb(ball(each.scale)), each.degree, arb(ball(each.rate))) for each in spectrum.bells]

    def coefficient(self, w: arb, n: int) -> arb:
        """S⁽ⁿ⁾(w)/n!. The rate's real part is positive, so rate² + w stays off the branch cut."""
        total = arb(0)
        for scale, square, order in self.poles:
            total += (scale * (square + w) ** acb(-order - n)).real * (-order).bin(n)
        for size, degree, rate in self.bells:
            ks = range(min(n, degree) + 1)
            inner = sum(comb(degree, k) * _raised(w, degree - k) * (-rate) ** (n - k) / factorial(n - k) for k in ks)
            total += size * inner * (-rate * w).exp()
        return total

    def is_positive(self, low: Fraction, high: Fraction) -> bool:
        centre, reach = arb(exact((low + high) / 2)), arb(exact((high - low) / 2))
        margin = self.coefficient(centre, 0)
        for n in range(1, _TAYLOR_ORDER + 1):
            if not margin > 0:
                return False
            margin -= abs(self.coefficient(centre if n < _TAYLOR_ORDER else Interval(low, high).ball(), n)) * reach**n
        return bool(margin > 0)


def _raised(base: arb, count: int) -> arb:
    return arb(ball_power(base, exact(count))) if count else arb(1)


def value_at(spectrum: Spectrum, w: Fraction, bits: int = _BITS) -> arb:
    with ctx.workprec(bits):
        return _OnBalls(spectrum).coefficient(arb(exact(w)), 0)


def is_nonnegative(spectrum: Spectrum) -> Truth:
    rates = {*(pole.rate for pole in spectrum.poles), *(bell.rate for bell in spectrum.bells)}
    is_rational = not spectrum.bells and all(
        pole.order.whole and pole.order.whole <= _HIGHEST_EXACT_ORDER for pole in spectrum.poles
    )
    if len(rates) <= 1 or is_rational:
        with suppress(Stuck):
            if nonnegative(exactly(spectrum, variable(POSITIVE)), Span()).shown:
                return SHOWN
    return SHOWN if negative_frequency(spectrum) is None else REFUTED


def negative_frequency(spectrum: Spectrum) -> Fraction | None:
    """A w at which S is negative, or None if it is positive for all w > 0. Otherwise `Stuck`."""
    with ctx.workprec(_BITS):
        balls = _OnBalls(spectrum)
        near, side = _near_zero(spectrum, balls)
        if side < 0:
            return near
        far, side = _near_infinity(spectrum, balls)
        if side < 0:
            return far
        pieces = list(_octaves(near, far))
        has_parameter = any(part.uses & PARAMETER for part in _constants(spectrum))
        most = _MOST_PIECES_WITH_PARAMETER if has_parameter else _MOST_PIECES
        for _ in range(len(pieces) + most):
            check_time()
            if not pieces:
                return None
            low, high = pieces.pop(0)
            if not balls.is_positive(low, high):
                if balls.coefficient(arb(exact(middle := (low + high) / 2)), 0) < 0:
                    return middle
                pieces += [(low, middle), (middle, high)]
    if pieces:
        raise Stuck("the sign of the spectrum could not be settled")
    return None


def _constants(spectrum: Spectrum) -> Iterator[Expr]:
    for pole in spectrum.poles:
        yield from (pole.scale.real, pole.scale.imag, pole.rate.real, pole.rate.imag, pole.order)
    for bell in spectrum.bells:
        yield from (bell.scale, bell.rate)


def _octaves(low: Fraction, high: Fraction) -> Iterator[tuple[Fraction, Fraction]]:
    while low < high:
        yield low, 2 * low
        low *= 2


def _near_zero(spectrum: Spectrum, balls: _OnBalls) -> tuple[Fraction, int]:
    """δ and the sign of S on (0, δ]. If the sign is that of S(0) and is negative, δ is 0."""
    for n in range(_DEEPEST_ZERO):
        rough = balls.coefficient(arb(0), n)
        if rough > 0:
            side = 1
        elif rough < 0:
            side = -1
        else:
            side = sign(coefficient_at_zero(spectrum, n))
        if side == 0:
            continue
        if side < 0 and n == 0:
            return Fraction(0), side
        for reach in (Fraction(1, 4**k) for k in range(_MOST_QUARTERINGS)):
            if side * balls.coefficient(Interval(Fraction(0), reach).ball(), n) > 0:
                return reach, side
        break
    raise Stuck("the sign of the spectrum near zero could not be settled")


def _summed_at_infinity(poles: list[tuple[Pole, int]]) -> Expr:
    return add(*(multiply(_binomial(pole.order, n), (pole.scale * pole.rate ** (2 * n)).real) for pole, n in poles))


def _leading_power(spectrum: Spectrum) -> tuple[Expr, Expr, list[int]]:
    """L and c, where the poles are c·w^−L and less, with the number of each pole's terms that this took in."""
    taken = [0] * len(spectrum.poles)
    for _ in range(_DEEPEST_ZERO):
        orders = [add(pole.order, number(n)) for pole, n in zip(spectrum.poles, taken, strict=True)]
        least = min(orders, key=by_size)
        due = [at for at, order in enumerate(orders) if not sign(subtract(order, least))]
        scale = _summed_at_infinity([(spectrum.poles[at], taken[at]) for at in due])
        for at in due:
            taken[at] += 1
        if sign(scale):
            return least, scale, taken
    raise Stuck("the spectrum's leading term could not be found")


def tail_coefficient(spectrum: Spectrum) -> Expr:
    """Of the term that decides the sign at large w."""
    if spectrum.poles:
        return _leading_power(spectrum)[1]
    first, *others = _by_decay(spectrum)
    # One rate may be written in two ways.
    alike = (bell.scale for bell in others if bell.degree == first.degree and not compare(bell.rate, first.rate))
    return add(first.scale, *alike)


def _by_decay(spectrum: Spectrum) -> list[Bell]:
    if not spectrum.bells:
        raise Stuck("the profile is constant")
    return sorted(spectrum.bells, key=lambda bell: (by_size(bell.rate), -bell.degree))


def _near_infinity(spectrum: Spectrum, balls: _OnBalls) -> tuple[Fraction, int]:
    """W and the sign of S on [W, ∞)."""
    if spectrum.poles:
        order, lead, taken = _leading_power(spectrum)
        decay = ZERO
        others = list(spectrum.bells)
    else:
        first, *others = _by_decay(spectrum)
        order = number(-first.degree)
        lead = first.scale
        taken = []
        decay = first.rate
    side = sign(lead)
    level = arb(ball(order))
    for reach in (Fraction(2**k) for k in range(_MOST_HALVINGS)):
        far = arb(exact(reach))
        rest = arb(0)
        for (scale, square, own), n in zip(balls.poles, taken, strict=True):
            # Lagrange's remainder of (1 + rate²u)^−own in u = 1/w, after n terms.
            u = Interval(Fraction(0), 1 / reach).ball()
            remainder = (scale * square**n * (1 + square * u) ** acb(-own - n)).real * (-own).bin(n)
            rest += abs(remainder) * far ** (level - own - n)
        rest += sum(_bell_bound(bell, level, decay, far) for bell in others)
        if abs(arb(ball(lead))) > rest:
            return reach, side
    raise Stuck("the sign of the spectrum's tail could not be settled")


def _bell_bound(bell: Bell, level: arb, decay: Expr, far: arb) -> arb:
    """Of its size relative to the leading term, for w ≥ far. It needs w^k exp(−rate·w) to be falling there."""
    k = level + bell.degree
    rate = arb(ball(subtract(bell.rate, decay)))
    return abs(arb(ball(bell.scale))) * far**k * (-rate * far).exp() if rate * far >= k and rate >= 0 else arb.nan()
