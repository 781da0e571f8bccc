"""Numbers that record what is done to them, and arrays of them on which unchanged NumPy code can run."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, reduce
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from mercer.formulas.functions import COMPARISONS
from mercer.formulas.parser import parse
from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.ufuncs import COMPARING, UFUNCS
from mercer.formulas.tree import Node, number

_MOST_NODES = 6000


class Untraceable(Exception):
    """The message says what the code does that tracing cannot follow."""


@dataclass
class Run:
    """One pass through the code. `answer` says how each comparison comes out."""

    floats: FloatReader
    answer: Callable[[Node], bool]
    asked: dict[Node, bool] = field(default_factory=dict)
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


def traced(value: Any) -> "Traced":
    if isinstance(value, Traced):
        return value
    if isinstance(value, Integral | np.bool_ | Fraction):
        return Traced(number(value if isinstance(value, Fraction) else int(value)))
    run = current_run()
    if run is None or not isinstance(value, Real) or not math.isfinite(value):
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
    if text == UFUNCS["arctan2"] and all(each.node.op == "sqrt" for each in arguments.values()):  # in one quadrant
        text = "arcsin(sqrt(a^2/(a^2 + b^2)))"

    def filled(node: Node) -> Traced:
        if node.op == "parameter":
            return arguments[node.name]
        parts = [filled(arg) for arg in node.args]
        if node.op in ("+", "*") and (neutral := number(node.op == "*")) in (parts[0].node, parts[1].node):
            return parts[parts[0].node == neutral]
        return Traced(replace(node, args=tuple(part.node for part in parts)), 1 + sum(part.size for part in parts))

    return filled(_template(text))


def _operator(text: str) -> Callable[..., Any]:
    def method(self: "Traced", *other: Any) -> Any:
        return NotImplemented if other and isinstance(other[0], np.ndarray) else applied(text, self, *other)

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
        if self.node not in run.asked:
            run.asked[self.node] = run.answer(self.node)
        return run.asked[self.node]

    def __round__(self, digits: int | None = None) -> "Traced":
        return applied("round(a*b)/b", self, Fraction(10) ** (digits or 0))

    def astype(self, dtype: Any) -> Any:
        return marked(_plain(self)).astype(dtype)[()]

    def __getattr__(self, name: str) -> Any:
        if name == "real":  # an attribute of a number, though NumPy also has a function of that name
            return self
        if name in ("item", "squeeze", "sum"):
            return lambda *_, **__: self
        if name in UFUNCS:
            return lambda *other: applied(UFUNCS[name], self, *other)
        raise AttributeError(name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _through(ufunc, method, inputs, options)

    def __repr__(self) -> str:
        return "<symbol>"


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

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        if np.dtype(dtype).kind == "b":
            return self != 0
        return self.copy() if np.dtype(dtype).kind in "fO" else refuse("it uses its input as a whole number")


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
    name, arrays = ufunc.__name__, tuple(map(_plain, inputs))
    options.pop("dtype", None)
    if "out" in options:
        options["out"] = tuple(map(np.asarray, options["out"]))
    if name in ("isfinite", "isnan", "isinf"):  # that the formula is defined is proved later
        return np.full(arrays[0].shape, name == "isfinite")[()]
    if name == "clip":
        return np.minimum(np.maximum(inputs[0], inputs[1]), inputs[2], **options)
    if name == "matmul":
        arrays = tuple(map(_as_factor, arrays))
    if ufunc.ntypes == 1 and "O" in ufunc.types[0]:  # a Python function, from np.vectorize
        return marked(getattr(ufunc, method)(*arrays, **options))
    if name in ("matmul", "logical_and", "logical_or", "logical_not", *COMPARING):
        result = getattr(ufunc, method)(*(each.astype(object) for each in arrays), **options)
        return marked(result) if name == "matmul" else np.asarray(result).astype(bool)[()]
    if name not in UFUNCS:
        refuse(f"it calls {name}, which formulas lack")
    each = np.frompyfunc(lambda *values: applied(UFUNCS[name], *values), ufunc.nin, 1)
    if method == "reduce":
        axes = options.get("axis", 0)
        options = {key: value for key, value in options.items() if key in ("axis", "keepdims", "out")}
        if not isinstance(axes, Integral):  # such a function takes one axis at a time
            order = sorted(range(arrays[0].ndim) if axes is None else [axis % arrays[0].ndim for axis in axes])[::-1]
            kept = options.get("keepdims", False)
            return marked(reduce(lambda total, axis: each.reduce(total, axis, keepdims=kept), order, arrays[0]))
    return marked(getattr(each, method)(*arrays, **options))
