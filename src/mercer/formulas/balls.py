"""Numbers with rigorous error bounds, on which unchanged NumPy code can run.

python-flint's `arb` does the arithmetic, but it turns into a float when asked, and calls an undecided comparison
false. `Ball` refuses both, and records the refusal, in case the kernel catches the exception and carries on.
"""

import gc
import math
import operator
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import NDArray

from mercer.formulas import on_balls
from mercer.formulas.on_balls import Real

# A float in the code stands for a number that it only approximates. These are the relative errors allowed for it.
_TYPED_SLACK = 2.0**-48  # 16 ulps, for a short decimal such as 0.1
_COMPUTED_SLACK = 2.0**-40  # 4,096 ulps, for np.sqrt(5) or an entry of an inverse
_TYPED_DIGITS = 10  # a computed number has this few by chance, once in a million
_LONGEST_RATIONAL = 4096  # bits; repeated squaring would otherwise never end
OUT_OF_TIME = "the budget left no time for ball arithmetic"
UNDECIDED = "the kernel branches on a comparison that balls cannot decide"


class Unprovable(Exception):
    """The computation left ball arithmetic. The message says how."""


@dataclass
class Watch:
    """What is known about the evaluation under way."""

    deadline: float = math.inf
    rational: bool = False  # keep rational numbers exact, which is slower, but decides ties
    doubt: float = 0.0  # a further error in each computed constant, as a share of itself or of 1 if that is more
    refusal: str = ""
    met_fractions: bool = False  # as a typed formula's constants are, and code's hardly ever


current = Watch()  # not local to a thread, since a kernel may start its own
_one_at_a_time = threading.RLock()


def refuse(reason: str) -> NoReturn:
    current.refusal = current.refusal or reason
    raise Unprovable(reason)


@contextmanager
def watched(watch: Watch, bits: int) -> Iterator[None]:
    """Raise `Unprovable` if the block fails, runs late, or meets a refusal, even one that it catches."""
    global current
    with _one_at_a_time, ctx.workprec(bits):
        current = watch
        collecting = gc.isenabled()
        gc.disable()  # balls form no cycles, and looking for some would take a fifth of the time
        try:
            yield
        except (Exception, SystemExit):
            raise Unprovable(watch.refusal or "the kernel calls code that works only on floats") from None
        finally:
            current = Watch()
            if collecting:
                gc.enable()
    if watch.refusal:
        raise Unprovable(watch.refusal)


def as_printed(value: float) -> fmpq:
    """The shortest decimal that reads back as this float: one tenth for 0.1."""
    return on_balls.exact(Fraction(repr(float(value))))


@lru_cache(maxsize=1024)
def is_typed(value: float) -> bool:
    """Has it so few digits that it was typed, and not computed?"""
    return math.isfinite(value) and float(f"{value:.{_TYPED_DIGITS}g}") == value


def _real(value: Any) -> Real:
    """A number met in the kernel's code, as a ball or an exact rational."""
    if type(value) is Ball:
        return value.value
    if isinstance(value, float | np.floating):
        return _float_constant(value)
    if isinstance(value, Integral | np.bool_):
        return fmpq(int(value)) if current.rational else arb(int(value))
    if isinstance(value, Fraction):
        current.met_fractions = True
        return on_balls.exact(value) if current.rational else arb(on_balls.exact(value))
    return refuse(f"the kernel computes with a {type(value).__name__}")


def _float_constant(given: Any) -> Real:
    value = float(given)
    if (value * 1024).is_integer() and abs(value) < 2**32:  # 0.5 and 3.0 mean just what they say
        return fmpq(*value.as_integer_ratio()) if current.rational else arb(value)
    if not isinstance(given, float):
        slack = 16 * float(np.finfo(type(given)).eps)
    elif is_typed(value):
        return as_printed(value) if current.rational else arb(value, abs(value) * _TYPED_SLACK)
    else:
        slack = _COMPUTED_SLACK
    return arb(value, abs(value) * slack + max(abs(value), 1) * current.doubt)


def enclose(value: Any) -> arb:
    """A ball around a number met in the kernel's code."""
    real = _real(value)
    return real if type(real) is arb else arb(real)


def _divide(top: Real, bottom: Real) -> Real:
    return on_balls.divide(top, bottom) if type(bottom) is fmpq else top / bottom


def _power(base: Real, exponent: Real) -> Real:
    if exponent == 2:
        return base * base
    is_whole = type(exponent) is arb and exponent.is_integer()
    return on_balls.power(base, fmpq(exponent.unique_fmpz()) if is_whole else exponent)


def _root(value: Real) -> Real:
    return value.sqrt() if type(value) is arb and value > 0 else on_balls.sqrt(value)


def _modulo(value: Real, modulus: Real) -> Real:
    turns = _divide(value, modulus).floor()
    return value - turns * modulus if arb(turns).is_exact() else refuse(UNDECIDED)


def _unary(function: Callable[[Real], Real]) -> Callable[["Ball"], "Ball"]:
    return lambda self: Ball(function(self.value))


def _method(name: str) -> Callable[["Ball"], "Ball"]:
    return _unary(on_balls.method(name))


def _binary(function: Callable[[Real, Real], Real], *, reflected: bool = False) -> Callable[["Ball", Any], Any]:
    def method(self: "Ball", other: Any) -> Any:
        if type(other) is Ball:
            other = other.value
        elif isinstance(other, np.ndarray):
            return NotImplemented
        else:
            other = _real(other)
        result = function(other, self.value) if reflected else function(self.value, other)
        return Ball(arb(result) if type(result) is fmpq and result.height_bits() > _LONGEST_RATIONAL else result)

    return method


def _comparison(holds: Callable[[Real, Real], bool], fails: Callable[[Real, Real], bool]) -> Callable[..., Any]:
    def method(self: "Ball", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = _real(other)
        if holds(self.value, other):
            return True
        return False if fails(self.value, other) else refuse(UNDECIDED)

    return method


def _refusal(reason: str) -> Callable[..., NoReturn]:
    return lambda *_: refuse(reason)


class Ball:
    """NumPy finds these methods by name when it applies a function to an array of objects."""

    __slots__ = ("value",)

    def __init__(self, value: Real) -> None:
        self.value = value

    @property
    def arb(self) -> "arb":
        return enclose(self)

    def __add__(self, other: Any) -> Any:
        return Ball(self.value + other.value) if type(other) is Ball else self._plus(other)

    __radd__, _plus = __add__, _binary(operator.add)
    __mul__ = __rmul__ = _binary(operator.mul)
    __sub__, __rsub__ = _binary(operator.sub), _binary(operator.sub, reflected=True)
    __truediv__, __rtruediv__ = _binary(_divide), _binary(_divide, reflected=True)
    __pow__, __rpow__ = _binary(_power), _binary(_power, reflected=True)
    __mod__ = _binary(_modulo)
    __lt__, __ge__ = _comparison(operator.lt, operator.ge), _comparison(operator.ge, operator.lt)
    __gt__, __le__ = _comparison(operator.gt, operator.le), _comparison(operator.le, operator.gt)
    __eq__, __ne__ = _comparison(operator.eq, operator.ne), _comparison(operator.ne, operator.eq)
    __neg__, __abs__, fabs = _unary(operator.neg), _unary(abs), _unary(abs)
    __pos__ = conjugate = conj = _unary(operator.pos)

    exp, expm1, log, log1p = map(_method, ("exp", "expm1", "log", "log1p"))
    sin, cos, tan, arctan = map(_method, ("sin", "cos", "tan", "atan"))
    sinh, cosh, tanh, arcsinh, arccosh, arctanh = map(_method, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"))
    exp2 = _unary(lambda t: 2 ** arb(t))
    log2, log10 = _unary(lambda t: arb(t).log_base(2)), _unary(lambda t: arb(t).log_base(10))
    sqrt, arccos, arcsin = _unary(_root), _unary(on_balls.arccos), _unary(on_balls.arcsin)
    maximum, minimum = _binary(on_balls.maximum), _binary(on_balls.minimum)
    arctan2, hypot = _binary(lambda a, b: arb.atan2(arb(a), arb(b))), _binary(lambda a, b: _root(a * a + b * b))

    __float__ = __complex__ = _refusal("the kernel converts its input to floats")
    __int__ = __round__ = __floor__ = __ceil__ = __trunc__ = __floordiv__ = rint = _refusal("the kernel rounds")

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __repr__(self) -> str:
        return "<ball>"  # no digits, which could be read back as a float


_lift = np.frompyfunc(lambda value: value if type(value) is Ball else Ball(_real(value)), 1, 1)
_is_finite = np.frompyfunc(lambda ball: ball.arb.is_finite() or refuse("a value has no finite bound"), 1, 1)
_MAXIMUM = np.frompyfunc(Ball.maximum, 2, 1)
_MINIMUM = np.frompyfunc(Ball.minimum, 2, 1)
# NumPy's own versions compare, which fails on overlapping balls, or do not take objects at all.
_UFUNCS: dict[str, Any] = {
    "maximum": _MAXIMUM,
    "minimum": _MINIMUM,
    "clip": lambda value, low, high: _MINIMUM(_MAXIMUM(value, low), high),
    "sign": lambda value: _lift(np.sign(value)),
    "isfinite": lambda value: _is_finite(value).astype(bool),
    "isnan": lambda value: ~_is_finite(value).astype(bool),
}


class BallArray(np.ndarray):
    """An array of balls in which constants become balls too. Code that strips the subclass is just as sound."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if time.perf_counter() > current.deadline:
            refuse(OUT_OF_TIME)
        if ufunc is np.power and method == "__call__" and type(inputs[1]) is int and inputs[1] == 2:
            ufunc, inputs = np.square, inputs[:1]  # the commonest power, and several times faster so
        inputs = tuple(map(_lifted, inputs))
        if "out" in options:
            options["out"] = tuple(np.asarray(array) for array in options["out"])
        function = _UFUNCS.get(ufunc.__name__, ufunc)
        if method == "reduce" and function in (_MAXIMUM, _MINIMUM) and options.get("axis", 0) is None:
            function = ufunc
        return _marked((function if method == "__call__" else getattr(function, method))(*inputs, **options))

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _marked(super().__array_function__(func, types, args, kwargs))


def _lifted(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype == object and set(map(type, array.flat)) <= {Ball}:
        return array
    return np.array([Ball(_real(item)) for item in array.flat], dtype=object).reshape(array.shape)


def _marked(value: Any) -> Any:
    return value.view(BallArray) if isinstance(value, np.ndarray) and value.dtype == object else value


def exact_balls(values: NDArray[np.float64]) -> BallArray:
    """The decimals that these floats are printed as. Call it under `watched`."""
    numbers = (as_printed(value) if current.rational else arb(as_printed(value)) for value in values.flat)
    return np.array(list(map(Ball, numbers))).reshape(values.shape).view(BallArray)
