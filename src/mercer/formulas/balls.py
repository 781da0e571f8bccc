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
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import NDArray

# A float in the code, such as 1/3 or np.sqrt(5), stands for a number that it only approximates. Give it 16 ulps.
CONSTANT_SLACK = 2.0**-48
LARGEST_GUARD = 1e-5
OUT_OF_TIME = "the budget left no time for ball arithmetic"
_UNDECIDED = "the kernel branches on a comparison that balls cannot decide"


class Unprovable(Exception):
    """The computation left ball arithmetic. The message says how."""


@dataclass
class Watch:
    """What is known about the evaluation under way."""

    deadline: float = math.inf
    guard_scale: float = 1.0
    refusal: str = ""
    guard: float = 0.0  # the largest that the code has used


_watch = Watch()  # not local to a thread, since a kernel may start its own
_one_at_a_time = threading.RLock()


def refuse(reason: str) -> NoReturn:
    _watch.refusal = _watch.refusal or reason
    raise Unprovable(reason)


@contextmanager
def watched(watch: Watch, bits: int) -> Iterator[None]:
    """Raise `Unprovable` if the block fails, runs late, or meets a refusal, even one that it catches."""
    global _watch
    with _one_at_a_time, ctx.workprec(bits):
        _watch, collecting = watch, gc.isenabled()
        gc.disable()  # balls form no cycles, and looking for some would take a fifth of the time
        try:
            yield
        except (Exception, SystemExit):
            raise Unprovable(watch.refusal or "the kernel calls code that works only on floats") from None
        finally:
            _watch = Watch()
            if collecting:
                gc.enable()
    if watch.refusal:
        raise Unprovable(watch.refusal)


def _as_guard(value: Any) -> Any:
    """Note a tiny float that is added or used as a floor, as in `norm + 1e-8`, and scale it if asked to."""
    if not isinstance(value, float | np.floating) or not 0 < value <= LARGEST_GUARD:
        return value
    _watch.guard = max(_watch.guard, float(value))
    return float(value) * _watch.guard_scale


def enclose(value: Any) -> arb:
    """A ball around a number met in the kernel's code."""
    if type(value) is Ball:
        return value.arb
    if isinstance(value, float | np.floating):
        slack = CONSTANT_SLACK if isinstance(value, float) else 16 * float(np.finfo(type(value)).eps)
        value = float(value)
        is_short = (value * 1024).is_integer() and abs(value) < 2**32  # 0.5 and 3.0 mean just what they say
        return arb(value) if is_short else arb(value, abs(value) * slack)
    if isinstance(value, Integral | np.bool_):
        return arb(int(value))
    if isinstance(value, Fraction):
        return arb(fmpq(value.numerator, value.denominator))
    refuse(f"the kernel computes with a {type(value).__name__}")


def _power(base: arb, exponent: arb) -> arb:
    if exponent.is_integer() and (whole := exponent.unique_fmpz()) is not None:
        if exponent == 2:
            return base * base
        result = base**whole
        return result if result.is_finite() or not exponent > 0 else arb(0, base.abs_upper() ** exponent)
    if exponent > 0 and base.contains(0):
        return base if base.is_zero() else arb(0).union(base.abs_upper() ** exponent)
    return base**exponent


def _modulo(value: arb, modulus: arb) -> arb:
    turns = (value / modulus).floor()
    return value - turns * modulus if turns.is_exact() else refuse(_UNDECIDED)


def _arccos(value: arb) -> arb:
    if -1 < value < 1 or abs(value) > 1:
        return value.acos()
    return value.lower().max(arb(-1)).acos().union(value.upper().min(arb(1)).acos())  # it is monotone


def _unary(function: Callable[[arb], arb]) -> Callable[["Ball"], "Ball"]:
    return lambda self: Ball(function(self.arb))


def _binary(function: Callable[[arb, arb], arb], *, reflected: bool = False) -> Callable[["Ball", Any], Any]:
    def method(self: "Ball", other: Any) -> Any:
        if type(other) is Ball:
            other = other.arb
        elif isinstance(other, np.ndarray):
            return NotImplemented
        else:
            other = enclose(other)
        return Ball(function(other, self.arb) if reflected else function(self.arb, other))

    return method


def _comparison(holds: Callable[[arb, arb], bool], fails: Callable[[arb, arb], bool]) -> Callable[..., Any]:
    def method(self: "Ball", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = enclose(other)
        if holds(self.arb, other):
            return True
        return False if fails(self.arb, other) else refuse(_UNDECIDED)

    return method


def _refusal(reason: str) -> Callable[..., NoReturn]:
    return lambda *_: refuse(reason)


class Ball:
    """NumPy finds these methods by name when it applies a function to an array of objects."""

    __slots__ = ("arb",)

    def __init__(self, value: arb) -> None:
        self.arb = value

    def __add__(self, other: Any) -> Any:
        return Ball(self.arb + other.arb) if type(other) is Ball else self._plus(_as_guard(other))

    __radd__, _plus = __add__, _binary(operator.add)
    __mul__ = __rmul__ = _binary(operator.mul)
    __sub__, __rsub__ = _binary(operator.sub), _binary(operator.sub, reflected=True)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _binary(operator.truediv, reflected=True)
    __pow__, __rpow__ = _binary(_power), _binary(_power, reflected=True)
    __mod__ = _binary(_modulo)
    __lt__, __ge__ = _comparison(operator.lt, operator.ge), _comparison(operator.ge, operator.lt)
    __gt__, __le__ = _comparison(operator.gt, operator.le), _comparison(operator.le, operator.gt)
    __eq__, __ne__ = _comparison(operator.eq, operator.ne), _comparison(operator.ne, operator.eq)
    __neg__, __abs__, fabs = _unary(operator.neg), _unary(abs), _unary(abs)
    __pos__ = conjugate = conj = _unary(operator.pos)

    exp, expm1, log, log1p = _unary(arb.exp), _unary(arb.expm1), _unary(arb.log), _unary(arb.log1p)
    sin, cos, tan, arctan = _unary(arb.sin), _unary(arb.cos), _unary(arb.tan), _unary(arb.atan)
    sinh, cosh, tanh = _unary(arb.sinh), _unary(arb.cosh), _unary(arb.tanh)
    arcsinh, arccosh, arctanh = _unary(arb.asinh), _unary(arb.acosh), _unary(arb.atanh)
    exp2, log2, log10 = _unary(lambda t: 2**t), _unary(lambda t: t.log_base(2)), _unary(lambda t: t.log_base(10))
    sqrt = _unary(lambda t: t.sqrt() if t > 0 else _power(t, arb(0.5)))
    arccos, arcsin = _unary(_arccos), _unary(lambda t: arb.pi() / 2 - _arccos(t))
    maximum, minimum, arctan2 = _binary(arb.max), _binary(arb.min), _binary(arb.atan2)
    hypot = _binary(lambda a, b: _power(a * a + b * b, arb(0.5)))

    __float__ = __complex__ = _refusal("the kernel converts its input to floats")
    __int__ = __round__ = __floor__ = __ceil__ = __trunc__ = __floordiv__ = rint = _refusal("the kernel rounds")

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __repr__(self) -> str:
        return "<ball>"  # no digits, which could be read back as a float


_lift = np.frompyfunc(lambda value: value if type(value) is Ball else Ball(enclose(value)), 1, 1)
_is_finite = np.frompyfunc(lambda ball: ball.arb.is_finite() or refuse("a value has no finite bound"), 1, 1)
_MAXIMUM, _MINIMUM = np.frompyfunc(Ball.maximum, 2, 1), np.frompyfunc(Ball.minimum, 2, 1)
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
        if time.perf_counter() > _watch.deadline:
            refuse(OUT_OF_TIME)
        if ufunc is np.power and method == "__call__" and type(inputs[1]) is int and inputs[1] == 2:
            ufunc, inputs = np.square, inputs[:1]  # the commonest power, and several times faster so
        if ufunc.__name__ in ("add", "maximum", "clip"):
            inputs = tuple(map(_as_guard, inputs))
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
    return np.array([Ball(enclose(item)) for item in array.flat], dtype=object).reshape(array.shape)


def _marked(value: Any) -> Any:
    return value.view(BallArray) if isinstance(value, np.ndarray) and value.dtype == object else value


def exact_balls(values: NDArray[np.float64]) -> BallArray:
    return np.array([Ball(arb(float(value))) for value in values.flat]).reshape(values.shape).view(BallArray)
