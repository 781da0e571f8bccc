"""Numbers that record what is done to them, and arrays of them on which unchanged NumPy code can run."""

import math
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from mercer.formulas.function_table import COMPARISONS, FUNCTIONS
from mercer.formulas.parser import parse
from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tree import Node, number

# What NumPy and SciPy call a function, with the function as a formula in a and b.
UFUNCS = {
    **{name: f"a {op} b" for name, op in (("add", "+"), ("subtract", "-"), ("multiply", "*"), ("power", "^"))},
    **{name: f"a {op} b" for name, op in (("divide", "/"), ("true_divide", "/"), ("float_power", "^"))},
    "negative": "-a",
    "positive": "a",
    "conjugate": "a",
    "real": "a",
    "square": "a^2",
    "reciprocal": "1/a",
    "absolute": "abs(a)",
    "fabs": "abs(a)",
    "maximum": "max(a, b)",
    "minimum": "min(a, b)",
    "fmax": "max(a, b)",
    "fmin": "min(a, b)",
    "hypot": "sqrt(a^2 + b^2)",
    "exp2": "2^a",
    "log2": "log(a)/log(2)",
    "log10": "log(a)/log(10)",
    "radians": "a*pi/180",
    "deg2rad": "a*pi/180",
    "arcsinh": "log(a + sqrt(1 + a^2))",
    "arctanh": "log((1 + a)/(1 - a))/2",
    "degrees": "a*180/pi",
    "rad2deg": "a*180/pi",
    "ceil": "-floor(-a)",
    "trunc": "sign(a)*floor(abs(a))",
    "floor_divide": "floor(a/b)",
    "remainder": "a - b*floor(a/b)",
    "heaviside": "where(a == 0, b, a > 0)",
    "cbrt": "sign(a)*abs(a)^(1/3)",
    "arctan2": "where(a == 0, pi*(b < 0), sign(a)*arccos(b/sqrt(a^2 + b^2)))",
    "arccosh": "log(a + sqrt(a^2 - 1))",
    "xlogy": "where(a == 0, 0, a*log(b))",
    "entr": "where(a == 0, 0, -a*log(a))",
    "rel_entr": "where(b < 0, 1/0, where(a == 0, 0, a*log(a/b)))",
    "logit": "log(a/(1 - a))",
    "erfcx": "exp(a^2)*erfc(a)",
    "k0": "besselk(0, a)",
    "expit": "1/(1 + exp(-a))",
    "ndtr": "(1 + erf(a/sqrt(2)))/2",
    "j0": "besselj(0, a)",
    "j1": "besselj(1, a)",
    "k1": "besselk(1, a)",
    "hyp0f1": "wave(a - 1, 2*sqrt(-b))",
    "gammaln": "log(gamma(a))",
    "kve": "besselk(a, b)*exp(b)",
    "beta": "gamma(a)*gamma(b)/gamma(a + b)",
    "logaddexp": "log(exp(a) + exp(b))",
    **{
        function.source.rpartition(".")[2]: f"{name}({', '.join('ab'[: function.arguments[0]])})"
        for name, function in FUNCTIONS.items()
        if "." in function.source and not function.folds and name != "where"
    },
}
COMPARING = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}

UNDEFINED = parse("1/0")
_MOST_NODES = 6000
_REAL_TYPES = tuple(map(np.dtype, (np.float32, np.float64, np.longdouble, object)))  # whose rounding is no formula's
_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_LOGICAL = ("logical_and", "logical_or", "logical_not", *COMPARING)


class Untraceable(Exception):
    """The message says what the code does that tracing cannot follow."""


@dataclass
class Run:
    """One pass through the code. `answer` says how each comparison comes out."""

    floats: FloatReader
    answer: Callable[[Node], bool]
    asked: dict[Node, bool] = field(default_factory=dict)
    taken_as_finite: list[Node] = field(default_factory=list)  # the code asked, and would treat a NaN otherwise
    refusal: str = ""  # kept, in case the code catches the exception and carries on


_local = threading.local()


def current_run() -> Run | None:
    return getattr(_local, "run", None)


def set_run(run: Run | None) -> None:
    _local.run = run


def refuse(reason: str) -> NoReturn:
    if run := current_run():
        run.refusal = run.refusal or reason
    raise Untraceable(reason)


def holds_reals(dtype: Any) -> bool:
    return np.dtype(dtype) in _REAL_TYPES


def take_as_finite(values: Any) -> Any:
    run = current_run() or refuse("it looks for NaN outside the call")
    run.taken_as_finite += [traced(each).node for each in _plain(values).flat]
    return values


def traced(value: Any) -> "Traced":
    if isinstance(value, Traced):
        return value
    if isinstance(value, Integral | np.bool_ | Fraction):
        return Traced(number(value if isinstance(value, Fraction) else int(value)))
    run = current_run()
    if run is None or not isinstance(value, Real) or isinstance(value, np.float16) or not math.isfinite(value):
        refuse(
            f"it computes with {value!r}" if isinstance(value, Real) else f"it computes with a {type(value).__name__}"
        )
    return Traced(run.floats.read(float(str(value))))


_template = cache(lambda text: parse(text, "ab"))


def applied(text: str, *values: Any) -> "Traced":
    """A formula in a and b, on these values."""
    if text in ("max(a, b)", "min(a, b)"):  # np.clip(t, 0, np.inf)
        finite = [
            each for each in values if not (isinstance(each, float) and each == (-1 if "max" in text else 1) * math.inf)
        ]
        text, values = (text, values) if len(finite) == 2 else ("a", tuple(finite))
    arguments = dict(zip("ab", map(traced, values), strict=False))
    if text in ("a == b", "a != b") and arguments["a"].node == arguments["b"].node:  # K != K finds NaN
        take_as_finite(arguments["a"])
    if text == UFUNCS["arctan2"] and all(each.node.op == "sqrt" for each in arguments.values()):  # in one quadrant
        text = "arcsin(sqrt(a^2/(a^2 + b^2)))"

    def filled(node: Node) -> Traced:
        if node.op == "parameter":
            return arguments[node.name]
        parts = [filled(arg) for arg in node.args]
        if node.op in ("+", "*"):
            neutral = number(1 if node.op == "*" else 0)
            if parts[0].node == neutral:
                return parts[1]
            if parts[1].node == neutral:
                return parts[0]
        return Traced(replace(node, args=tuple(part.node for part in parts)), 1 + sum(part.size for part in parts))

    return filled(_template(text))


def _operator(text: str) -> Callable[..., Any]:
    def method(self: "Traced", *other: Any) -> Any:
        if other and isinstance(other[0], np.ndarray):
            return NotImplemented
        are_truths = all(isinstance(each, _Truth | bool | np.bool_) for each in (self, *other))
        if are_truths and "+" in text:
            refuse("it adds truth values, which is a count in Python but `or` in NumPy")
        result = applied(text, self, *other)
        is_truth = result.node.op in COMPARISONS if text[2:-2] in COMPARISONS else are_truths
        return (_Truth if is_truth else Traced)(result.node, result.size)

    return method


def _refusal(reason: str) -> Callable[..., NoReturn]:
    return lambda *_: refuse(reason)


class Traced:
    """NumPy finds the named methods when it applies a function to a plain array of objects."""

    def __init__(self, node: Node, size: int = 1) -> None:
        if size > _MOST_NODES:
            refuse("its formula is too long")
        self.node, self.size = node, size

    __add__, __sub__, __mul__, __truediv__, __pow__ = (_operator(f"a {op} b") for op in "+-*/^")
    __radd__, __rsub__, __rmul__, __rtruediv__, __rpow__ = (_operator(f"b {op} a") for op in "+-*/^")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = (_operator(f"a {op} b") for op in COMPARISONS)
    __neg__, __pos__, __abs__, __and__, __or__ = map(_operator, ("-a", "a", "abs(a)", "a * b", "max(a, b)"))
    __float__ = __complex__ = _refusal("it converts its input to floats")
    __floor__, __ceil__, __floordiv__, __mod__ = (
        _operator(UFUNCS[name]) for name in ("floor", "ceil", "floor_divide", "remainder")
    )
    __int__ = __index__ = _refusal("it uses its input as a whole number")
    __str__ = _refusal("it turns its input into text")
    __hash__ = _refusal("it looks values up in a table")

    def __bool__(self) -> bool:
        run = current_run() or refuse("it compares outside the call")
        opposite = replace(self.node, op=_OPPOSITES.get(self.node.op, ""))
        if opposite in run.asked:  # no path has both r <= 1 and r > 1, or neither
            return not run.asked[opposite]
        if self.node not in run.asked:
            run.asked[self.node] = run.answer(self.node)
        return run.asked[self.node]

    def __round__(self, digits: int | None = None) -> "Traced":
        return applied("round(a*b)/b", self, Fraction(10) ** (digits or 0))

    def astype(self, dtype: Any) -> Any:
        return marked(_plain(self)).astype(dtype)[()]

    def sum(self, *args: Any, **options: Any) -> Any:
        return marked(_plain(self).reshape(1)).sum(*args, **options)

    def __getattr__(self, name: str) -> Any:
        if name == "real":  # an attribute of a number, though NumPy also has a function of that name
            return self
        if name in ("item", "squeeze"):
            return lambda: self
        if name in UFUNCS:
            return lambda *other: applied(UFUNCS[name], self, *other)
        raise AttributeError(name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _through(ufunc, method, inputs, options)

    def __repr__(self) -> str:
        return refuse("it turns its input into text") if current_run() else "<symbol>"


class _Truth(Traced):
    """What a comparison gives. As a number it is 0 or 1."""


Real.register(Traced)  # so that code which asks takes the branch that it takes for a float


class TracedArray(np.ndarray):
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _through(ufunc, method, inputs, options)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func is np.sinc:
            return marked(np.frompyfunc(lambda t: applied("sinc(pi*a)", t), 1, 1)(_plain(args[0])))
        if func in (np.dot, np.einsum):
            args = tuple(map(_as_factor, args))
        return marked(super().__array_function__(func, types, args, kwargs))

    tobytes = _refusal("it looks values up in a table")

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.dot(self, other, out)

    def astype(self, dtype: Any, order: Any = "K", casting: Any = "unsafe", subok: Any = True, copy: Any = True) -> Any:
        """Of the options, only `copy` can change a value: by a later write to the result."""
        if np.dtype(dtype).kind == "b":
            return self != 0
        if not holds_reals(dtype):
            refuse(f"it casts its input to {np.dtype(dtype)}")
        return self.copy() if copy or np.dtype(dtype) not in (float, object) else self


def _as_factor(value: Any) -> Any:
    run = current_run()
    is_matrix = isinstance(value, np.ndarray) and value.dtype == float and value.ndim == 2
    return run.floats.matrix(value) if run and is_matrix else value


def _plain(value: Any) -> Any:
    return np.array(value, dtype=object) if isinstance(value, Traced) else np.asarray(value)


def is_symbolic(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(is_symbolic, value))
    return isinstance(value, Traced) or (isinstance(value, np.ndarray) and value.dtype == object)


def marked(value: Any) -> Any:
    return value.view(TracedArray) if isinstance(value, np.ndarray) and value.dtype == object else value


def _through(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """NumPy itself applies every option but `dtype`, to the same function on objects."""
    name = ufunc.__name__
    arrays = tuple(map(_plain, inputs))
    dtype = options.pop("dtype", None)
    if dtype is not None and not holds_reals(dtype) and not (name in _LOGICAL and np.dtype(dtype) == np.bool_):
        refuse(f"it casts its input to {np.dtype(dtype)}")
    if method == "at":
        refuse(f"it calls {name}.at")
    if "out" in options:
        options["out"] = tuple(map(np.asarray, options["out"]))
    if ufunc.ntypes == 1 and "O" in ufunc.types[0]:  # a Python function, from np.vectorize
        return marked(getattr(ufunc, method)(*arrays, **options))
    if name == "clip":
        return np.minimum(np.maximum(inputs[0], inputs[1]), inputs[2], **options)
    if not any(getattr(library, name, None) is ufunc for library in (np, sys.modules.get("scipy.special"))):
        refuse(f"it calls {name}, which formulas lack")
    return _on_symbols(ufunc, method, arrays, options)


def _on_symbols(ufunc: np.ufunc, method: str, arrays: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if name in ("isfinite", "isnan", "isinf"):
        return ufunc(np.zeros(take_as_finite(arrays[0]).shape), **options)
    if name == "matmul":
        return marked(ufunc(*(_as_factor(each).astype(object) for each in arrays), **options))
    if name in _LOGICAL:
        operands = [each.astype(object if name in COMPARING else bool) for each in arrays]
        return getattr(ufunc, method)(*operands, **options)
    if name not in UFUNCS:
        refuse(f"it calls {name}, which formulas lack")
    if name in ("fmax", "fmin"):  # they pass over a NaN
        arrays = tuple(each if each.dtype != object else take_as_finite(each) for each in arrays)
    function = np.frompyfunc(lambda *values: applied(UFUNCS[name], *values), ufunc.nin, 1)
    if method == "reduce":
        return marked(_reduced(ufunc, function, arrays[0], **options))
    return marked(getattr(function, method)(*arrays, **options))


def _reduced(ufunc: np.ufunc, function: np.ufunc, array: Any, axis: Any = 0, **options: Any) -> Any:
    """A Python function takes one axis at a time, and the options go with the last step."""
    if options.pop("where", True) is not True:
        refuse(f"it gives {ufunc.__name__}.reduce a mask")
    if isinstance(axis, Integral):
        return function.reduce(array, int(axis), **options)
    array = np.atleast_1d(array)
    first, *others = sorted(range(array.ndim) if axis is None else [each % array.ndim for each in axis])
    for each in reversed(others):
        array = function.reduce(array, each, keepdims=options.get("keepdims", False))
    return function.reduce(array, first, **options)
