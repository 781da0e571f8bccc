"""Expressions in normal form. Make them with `building`, which keeps them so.

A symbol carries the interval that it ranges over, so that bounds and signs need no other context. Besides the
functions of the table, `op` is one of:

- "number", "symbol", "add", "multiply", and "power", whose exponent is a constant;
- "if positive" and "if zero", with a test and two branches;
- "sum", "prod", "largest" and "least", over the coordinates. Inside them x and z stand for one coordinate each;
- "block", whose arguments are the entries of a square matrix, row by row. It never stands inside another expression.
"""

import itertools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce, wraps
from math import inf, isqrt
from typing import Any, TypeVar, cast

from mercer.validity.trusted.algebra.intervals import REALS, Interval
from mercer.validity.trusted.algebra.stuck import Stuck

# What an expression depends on, as bits. EACH marks a coordinate that no sum has bound yet.
X, Z, T, AUXILIARY, PARAMETER, DIMENSION, EACH = (1 << bit for bit in range(7))
POINTS = X | Z
_VARIABLE = POINTS | T | AUXILIARY
_LONGEST_KEY = 40_000
_MOST_BITS = 12_000  # Python prints no longer integer
_MOST_KNOWN = 150_000  # expressions and results that are kept: some tens of megabytes
_known: dict[Hashable, Any] = {}
_serials = itertools.count()
_Function = TypeVar("_Function", bound=Callable[..., Any])
TURNING_POINTS: ContextVar[set[Fraction] | None] = ContextVar("turning_points", default=None)  # see `constants`
OVER_COORDINATES = ("sum", "prod", "largest", "least")
BRANCHES = ("if positive", "if zero")
PIECEWISE = (*BRANCHES, "abs", "max", "min")


@dataclass(frozen=True)
class Space:
    """The points: how many coordinates they have, and what holds of them together."""

    fewest: int = 1
    most: float = inf
    radius: Fraction | None = None
    without_origin: bool = False
    is_uniform: bool = True  # all axes have one interval; else a coordinate under a sum ranges over the hull of theirs


@dataclass(frozen=True)
class Symbol:
    name: str
    uses: int
    interval: Interval = REALS
    axis: int | None = None
    space: Space = Space()


class Expr:
    """Equal expressions may differ in the intervals of their symbols. Those with one `serial` do not."""

    __slots__ = ("args", "bounds", "key", "op", "serial", "uses", "value")
    op: str
    args: tuple["Expr", ...]
    value: Any
    key: str
    uses: int
    serial: int
    bounds: Interval | None

    def __new__(cls, op: str, args: tuple["Expr", ...] = (), value: Any = None) -> "Expr":
        identity = (
            (value.numerator, value.denominator) if op == "number" else (op, value, *[each.serial for each in args])
        )
        if (self := _known.get(identity)) is None:
            self = super().__new__(cls)
            self._describe(op, args, value)
            _keep(identity, self)
        return self

    def _describe(self, op: str, args: tuple["Expr", ...], value: Any) -> None:
        self.op, self.args, self.value = op, args, value
        self.bounds = None
        self.serial = next(_serials)
        if op == "number" and max(value.numerator.bit_length(), value.denominator.bit_length()) > _MOST_BITS:
            raise Stuck("a number grew too long")
        if op == "symbol":
            self.uses = value.uses
            self.key = value.name if value.axis is None else f"{value.name}[{value.axis}]"
            if value.uses == PARAMETER:
                self.key += "$"  # so that it differs from a symbol of the same name
        else:
            self.uses = reduce(operator.or_, [arg.uses for arg in args], 0)
            if op in OVER_COORDINATES:
                self.uses &= ~EACH
            self.key = f"{op}({','.join([arg.key for arg in args])})" if args else str(value)
        if len(self.key) > _LONGEST_KEY:
            raise Stuck("the expression grew too large")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return self.key

    @property
    def constant(self) -> bool:
        """It may still hold parameters."""
        return not self.uses & _VARIABLE

    @property
    def two_point(self) -> bool:
        return self.uses & POINTS == POINTS

    @property
    def rational(self) -> Fraction | None:
        return self.value if self.op == "number" else None

    @property
    def whole(self) -> int | None:
        return self.value.numerator if self.op == "number" and self.value.denominator == 1 else None

    @property
    def terms(self) -> tuple["Expr", ...]:
        if self.op == "add":
            return self.args
        return () if self.key == "0" else (self,)

    @property
    def factors(self) -> tuple["Expr", ...]:
        return self.args if self.op == "multiply" else (self,)

    @property
    def as_power(self) -> tuple["Expr", "Expr"]:
        return (self.args[0], self.args[1]) if self.op == "power" else (self, ONE)

    def walk(self) -> Iterator["Expr"]:
        """Inner parts first."""
        for arg in self.args:
            yield from arg.walk()
        yield self


def _keep(identity: Hashable, value: object) -> None:
    if len(_known) > _MOST_KNOWN:
        _known.clear()
    _known[identity] = value


def remembered(function: _Function) -> _Function:
    """For a function of expressions alone. It runs again if it may have turning points to note."""

    @wraps(function)
    def recalled(*args: Expr) -> Any:
        if TURNING_POINTS.get() is not None and any(arg.uses & PARAMETER for arg in args):
            return function(*args)
        identity = (function, *[arg.serial for arg in args])
        if (result := _known.get(identity, _known)) is _known:
            result = function(*args)
            _keep(identity, result)
        return result

    return cast(_Function, recalled)


def number(value: Fraction | int) -> Expr:
    return Expr("number", value=value if type(value) is Fraction else Fraction(value))


def symbol(
    name: str, uses: int, interval: Interval = REALS, axis: int | None = None, space: Space | None = None
) -> Expr:
    return Expr("symbol", value=Symbol(name, uses, interval, axis, space or Space()))


def block(rows: Sequence[Sequence[Expr]]) -> Expr:
    return Expr("block", tuple(entry for row in rows for entry in row))


def rows_of(matrix: Expr) -> list[tuple[Expr, ...]]:
    size = isqrt(len(matrix.args))
    return [matrix.args[at : at + size] for at in range(0, size * size, size)]


def parameters_in(expr: Expr) -> list[Expr]:
    if not expr.uses & PARAMETER:
        return []
    return list({part: None for part in expr.walk() if part.op == "symbol" and part.uses == PARAMETER})


def variable(interval: Interval) -> Expr:
    """The t of a function of one variable."""
    return symbol("t", T, interval)


def dimension(space: Space) -> Expr:
    if space.fewest == space.most:
        return number(space.fewest)
    return symbol("d", DIMENSION, Interval(Fraction(space.fewest), inf if space.most == inf else Fraction(space.most)))


ZERO, ONE, TWO, MINUS_ONE, HALF = (number(value) for value in (0, 1, 2, -1, Fraction(1, 2)))
PI = symbol("pi", 0)
