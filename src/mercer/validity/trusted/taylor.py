"""A formula as a Taylor series in one parameter, with balls for coefficients.

On a ball of values, vᵀKv is enclosed only as tightly as its terms are, though they cancel. Their series cancel too.
"""

import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
from flint import arb, arb_series, fmpq

from mercer.formulas import on_balls
from mercer.formulas.evaluation import Exactly
from mercer.formulas.function_table import COMPARISONS, FUNCTIONS
from mercer.validity.trusted.algebra.stuck import Stuck

ORDER = 8  # of the remainder
_MOST_FACTORS = 32


class TooWide(Stuck):
    """A narrower ball may do."""


class Jet:
    """NumPy would take FLINT's own series for a sequence."""

    def __init__(self, series: Any) -> None:
        self.series = series

    @classmethod
    def around(cls, value: on_balls.Real) -> "Jet":
        """The parameter itself."""
        return cls(arb_series([arb(value), 1], prec=ORDER + 1))

    def __mul__(self, other: Any) -> Any:
        return _applied("*", self, other)

    __rmul__ = __mul__

    def __abs__(self) -> Any:
        return _applied("abs", self)


def coefficient(value: Any, order: int) -> arb:
    if not isinstance(value, Jet):
        return arb(value) if order == 0 else arb(0)
    return arb(value.series[order]) if value.series.prec > order else arb.nan()


def _series(value: Any) -> Any:
    return value.series if isinstance(value, Jet) else arb_series([arb(value)], prec=ORDER + 1)


def _sign(series: Any) -> int:
    """Throughout the ball, so that a choice which depends on it has one smooth branch there."""
    if series[0] > 0:
        return 1
    if series[0] < 0:
        return -1
    raise TooWide("a choice or a pole depends on the parameter")


def _positive(series: Any) -> Any:
    if _sign(series) < 0:
        raise Stuck("it is not defined there")
    return series


def _inside_unit(series: Any) -> Any:
    _positive(1 - series * series)
    return series


def _quotient(top: Any, bottom: Any) -> Any:
    _sign(bottom)
    return top / bottom


def _power(base: Any, exponent: Any) -> Any:
    return (exponent * _positive(base).log()).exp()


_RULES: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "sum": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "prod": operator.mul,
    "/": _quotient,
    "^": _power,
    "negative": operator.neg,
    "abs": lambda t: t * _sign(t),
    "max": lambda a, b: a if _sign(a - b) > 0 else b,
    "min": lambda a, b: b if _sign(a - b) > 0 else a,
    "sqrt": lambda t: _positive(t).sqrt(),
    "log": lambda t: _positive(t).log(),
    "log1p": lambda t: _positive(1 + t).log(),
    "expm1": lambda t: t.exp() - 1,
    "sinh": lambda t: (t.exp() - (-t).exp()) / 2,
    "cosh": lambda t: (t.exp() + (-t).exp()) / 2,
    "tanh": lambda t: 1 - _quotient(2, 1 + (2 * t).exp()),
    "sinc": lambda t: _quotient(t.sin(), t),
    "arcsin": lambda t: _inside_unit(t).asin(),
    "arccos": lambda t: _inside_unit(t).acos(),
    "arctan": operator.methodcaller("atan"),
    **{name: operator.methodcaller(name) for name in ("exp", "sin", "cos", "erf", "erfc")},
}


def _applied(op: str, *args: Any) -> Any:
    first, last = args[0], args[-1]
    if op == "where" and not isinstance(first, Jet) and (first == 0 or first != 0):
        return last if first == 0 else args[1]
    if not any(isinstance(each, Jet) for each in args):
        return FUNCTIONS[op].on_balls(*args)
    if op in COMPARISONS:
        return FUNCTIONS[op].on_balls(fmpq(_sign(_series(first) - _series(last))), fmpq(0))
    is_zero = [not isinstance(each, Jet) and each == 0 for each in args]
    if (op == "*" and any(is_zero)) or (op == "/" and is_zero[0]) or (op == "^" and is_zero[0] and last.series[0] > 0):
        return fmpq(0)  # exactly, since a root of it may follow
    if op == "^" and type(last) is fmpq and last.q == 1 and 0 < abs(last) <= _MOST_FACTORS:  # of a base with any sign
        product = reduce(operator.mul, [first.series] * abs(int(last.p)))
        return Jet(product if last > 0 else _quotient(1, product))
    if op not in _RULES:
        raise Stuck(f"no series of {op} is known")
    return Jet(_RULES[op](*map(_series, args)))


@cache
def _on_objects(op: str, count: int) -> Any:
    return np.frompyfunc(lambda *args: _applied(op, *args), count, 1)


class OnSeries(Exactly):
    """One parameter is a `Jet`."""

    def function(self, op: str, count: int) -> Any:
        return _on_objects(op, count)
