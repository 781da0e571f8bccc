"""What the algebra answers with: truths that may be unsettled, and intervals with exact ends.

Balls would not do for those: a proof often turns on 1 − x ≥ 0 at x = 1.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import zip_longest
from math import floor, inf, log10
from typing import Any, NoReturn, TypeAlias

from flint import arb

from mercer.formulas.on_balls import Real, exact

End: TypeAlias = Any  # a Fraction, or ±inf
_MOST_BITS = 3000  # an end that needs more is rounded outwards
_SIZES = tuple(
    map(Fraction, ("1", "0.5", "2.5", "0.1", "10", "0", "1.5", "0.3", "4", "0.01", "100", "1e-4", "1e4", "1e8"))
)
_SHARES = tuple(Fraction(k, 8) for k in (4, 2, 6, 1, 7, 3, 5))  # of the way along an interval


@dataclass(frozen=True, slots=True)
class Truth:
    """Shown, refuted or neither. It is no boolean, since `not` would pass off a failed attempt as a refutation."""

    shown: bool = False
    refuted: bool = False

    def __bool__(self) -> NoReturn:
        raise TypeError("what is not shown need not be false: ask for .shown or .refuted")


SHOWN, REFUTED, UNSETTLED = Truth(shown=True), Truth(refuted=True), Truth()


def shown_if(succeeded: bool) -> Truth:
    """For an argument whose failure shows nothing."""
    return SHOWN if succeeded else UNSETTLED


def every(answers: Iterable[Truth]) -> Truth:
    """The first that is not shown, if there is one."""
    return next((answer for answer in answers if not answer.shown), SHOWN)


@dataclass(frozen=True, slots=True)
class Interval:
    low: End = -inf
    high: End = inf
    open_low: bool = False
    open_high: bool = False
    skips_zero: bool = False

    @property
    def positive(self) -> Truth:
        """Of a quantity that lies in the interval."""
        if self.low > 0 or (self.low == 0 and (self.open_low or self.skips_zero)):
            return SHOWN
        return REFUTED if self.high <= 0 else UNSETTLED

    @property
    def negative(self) -> Truth:
        if self.high < 0 or (self.high == 0 and (self.open_high or self.skips_zero)):
            return SHOWN
        return REFUTED if self.low >= 0 else UNSETTLED

    @property
    def nonzero(self) -> Truth:
        if self.skips_zero or self.positive.shown or self.negative.shown:
            return SHOWN
        return REFUTED if self.low == self.high else UNSETTLED

    @property
    def finite(self) -> bool:
        return bool(-inf < self.low and self.high < inf)

    def ends(self) -> tuple[tuple[End, bool], tuple[End, bool]]:
        """Each with whether it is open."""
        open_low = self.open_low or (self.skips_zero and self.low == 0)
        open_high = self.open_high or (self.skips_zero and self.high == 0)
        return (self.low, open_low), (self.high, open_high)

    def holds(self, value: Fraction) -> bool:
        return not (self - point(value)).nonzero.shown and not (self.skips_zero and value == 0)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low, self.open_high, self.open_low, self.skips_zero)

    def __add__(self, other: "Interval") -> "Interval":
        (a, open_a), (b, open_b) = self.ends()
        (c, open_c), (d, open_d) = other.ends()
        low = -inf if -inf in (a, c) else a + c
        high = inf if inf in (b, d) else b + d
        return Interval(low, high, open_a or open_c, open_b or open_d)

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: "Interval") -> "Interval":
        corners = [_times(*first, *second) for first in self.ends() for second in other.ends()]
        return _hull(corners, self.nonzero.shown and other.nonzero.shown)

    def __or__(self, other: "Interval") -> "Interval":
        return _hull([*self.ends(), *other.ends()], self.nonzero.shown and other.nonzero.shown)

    def __and__(self, other: "Interval") -> "Interval":
        low, open_low = max(self.ends()[0], other.ends()[0])
        high, closed_high = min((end, not is_open) for end, is_open in (self.ends()[1], other.ends()[1]))
        return Interval(low, high, open_low, not closed_high, self.skips_zero or other.skips_zero)

    def __abs__(self) -> "Interval":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return (self | -self) & NONNEGATIVE

    def maximum(self, other: "Interval") -> "Interval":
        return (self | other) & replace(self, high=inf, skips_zero=False) & replace(other, high=inf, skips_zero=False)

    def power(self, exponent: Fraction) -> "Interval":
        """Where it is defined."""
        if exponent == 0:
            return point(Fraction(1))
        if exponent < 0:
            return self.power(-exponent).reciprocal()
        if exponent.denominator > 1:
            base = self & NONNEGATIVE
        elif exponent.numerator % 2:
            base = self
        else:
            base = abs(self)

        def raised(end: End) -> Interval:
            if end in (0, 1, inf, -inf):
                return point(end)
            if exponent.denominator == 1 and _bits(end) * exponent < _MOST_BITS:
                return point(end**exponent.numerator)
            root = exact(end).sqrt() if exponent == 0.5 and _is_square(end) else None
            return around(arb(exact(end)) ** exact(exponent) if root is None else root)

        return replace(base.rising(raised), skips_zero=self.nonzero.shown)

    def reciprocal(self) -> "Interval":
        if self.low < 0 < self.high:
            return Interval(skips_zero=True)
        if self.low < 0:
            return -(-self).reciprocal()
        low = Fraction(0) if self.high in (inf, 0) else 1 / self.high
        return Interval(low, 1 / self.low if self.low else inf, self.open_high or not low, self.open_low)

    def rising(self, function: Callable[[End], "Interval"]) -> "Interval":
        """The image under a strictly rising function, which encloses its value at an end."""
        (low, open_low), (high, open_high) = self.ends()
        return Interval(function(low).low, function(high).high, open_low or low == -inf, open_high or high == inf)

    def ball(self) -> Real:
        if not self.finite:
            return arb.nan()
        return exact(self.low) if self.low == self.high else arb(exact(self.low)).union(arb(exact(self.high)))


def point(value: End) -> Interval:
    return Interval(value, value)


def between(low: End, high: End) -> Interval:
    """The open interval."""
    return Interval(low, high, True, True)


REALS = Interval()
NONNEGATIVE = Interval(Fraction(0))
POSITIVE = between(Fraction(0), inf)


def around(value: Real) -> Interval:
    if not isinstance(value, arb):
        return point(Fraction(int(value.p), int(value.q)))
    if not value.is_finite():
        return REALS
    return Interval(_below(value.lower()), -_below(-value.upper()), skips_zero=bool(value != 0))


def simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator strictly between them."""
    if low < 0 < high:
        return Fraction(0)
    whole = floor(low)
    if whole + 1 < high:
        return Fraction(whole + 1 if low >= 0 else -(floor(-high) + 1))
    if low == whole:
        return whole + Fraction(1, floor(1 / (high - whole)) + 1)
    return whole + 1 / simplest(1 / (high - whole), 1 / (low - whole))


def members(span: Interval) -> list[Fraction]:
    """Values from inside it to try: plain ones first, and then ones that are ever nearer to its ends."""
    found = [sign * size for size in _SIZES for sign in (1, -1)]
    if span.finite:
        width = span.high - span.low
        step = Fraction(10) ** floor(log10(width))
        evenly = [round((span.low + width * share) / step, 1) * step for share in _SHARES]
        found = [*found[:2], *evenly, *found[2:]]
        offsets = [step / size for size in _SIZES if size >= 10]
    else:
        offsets = list(_SIZES)
    near_ends = [end + side * offset for offset in offsets for end, side in ((span.low, 1), (span.high, -1))]
    turns = (each for pair in zip_longest(found, near_ends) for each in pair if isinstance(each, Fraction))
    return [each for each in dict.fromkeys(turns) if span.low < each < span.high]


def trial_values(spans: Mapping[str, Interval]) -> Iterator[dict[str, Fraction]]:
    """Plain values for all. Then, in turns, each parameter at its next value, and all of them at random ones."""
    options = {name: members(span) for name, span in spans.items()}
    plain = {name: values[0] for name, values in options.items()}
    yield plain
    rng = random.Random(0)
    for turn in range(1, max(map(len, options.values()), default=0)):
        yield from (plain | {name: values[turn]} for name, values in options.items() if turn < len(values))
        for _ in range(len(options) - 1):
            yield {name: rng.choice(values[: 2 * turn + 1]) for name, values in options.items()}


def _below(value: arb) -> End:
    """An exact ball as a fraction, or something lower that is short."""
    mantissa, exponent = map(int, value.man_exp())
    if exponent > _MOST_BITS:
        return Fraction(2**_MOST_BITS) if mantissa > 0 else -inf
    if exponent + mantissa.bit_length() < -_MOST_BITS:
        return Fraction(0) if mantissa > 0 else Fraction(-1, 2**_MOST_BITS)
    return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)


def _times(a: End, open_a: bool, b: End, open_b: bool) -> tuple[End, bool]:
    if a == 0 or b == 0:
        return Fraction(0), not ((a == 0 and not open_a) or (b == 0 and not open_b))
    if isinstance(a, float) or isinstance(b, float):
        return (inf if (a > 0) == (b > 0) else -inf), True
    return a * b, open_a or open_b


def _hull(ends: list[tuple[End, bool]], skips_zero: bool) -> Interval:
    low, open_low = min(ends)
    high, closed_high = max((end, not is_open) for end, is_open in ends)
    return Interval(low, high, open_low, not closed_high, skips_zero)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _is_square(value: Fraction) -> bool:
    return bool(exact(value).p.is_square() and exact(value).q.is_square())
