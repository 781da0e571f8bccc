"""Numbers that record what is done to them, and arrays of them on which unchanged NumPy code can run.

The other front ends put their libraries' operations in terms of these arrays, so all of them share these rules.
"""

import hashlib
import math
import operator
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, partial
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
    "fmod": "a - b*sign(a/b)*floor(abs(a/b))",
    **{
        function.source.rpartition(".")[2]: f"{name}({', '.join('ab'[: function.arguments[0]])})"
        for name, function in FUNCTIONS.items()
        if "." in function.source and not function.folds and name != "where"
    },
}
COMPARING = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}

UNDEFINED = parse("1/0")
ZERO, ONE = number(0), number(1)
TOO_LONG = "its formula is too long"
_MOST_STEPS = 400_000  # operations on symbols in one pass: some seconds
_SMALLEST_LAYER = 16  # entries of a constant matrix; a product with a smaller one is written out
_TOTAL = {"+", "-", "*", "negative", "abs", "max", "min", "where", "sin", "cos", "tanh", "erf", "exp", *COMPARISONS}
_TOTAL |= {"x", "z", "pi", "number", "parameter", "slice", "layer", "unit"}  # all have a value for any arguments
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "max": max,
    "min": min,
}
_ON_WHOLE_NUMBERS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "negative": operator.neg,
}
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
    steps: int = 0


@dataclass(frozen=True)
class Unknown:
    """A value that no formula gives, such as the place of a maximum. It is refused only if it is used."""

    reason: str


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
    if isinstance(value, np.ndarray) and not value.ndim:  # as a list of tensors gives
        return traced(value.item())
    if isinstance(value, Unknown):
        refuse(value.reason)
    if isinstance(value, Integral | np.bool_ | Fraction):
        return Traced(number(value if isinstance(value, Fraction) else int(value)))
    run = current_run()
    if run is None or not isinstance(value, Real) or isinstance(value, np.float16) or not math.isfinite(value):
        refuse(
            f"it computes with {value!r}" if isinstance(value, Real) else f"it computes with a {type(value).__name__}"
        )
    return Traced(run.floats.read(float(str(value))))


def varies(values: Any) -> bool:
    """Does any entry depend on a point or a parameter?"""
    return is_symbolic(values) and not all(map(is_constant, _plain(values).flat))


def is_constant(entry: object) -> bool:
    return not (entry.node.uses("x", "z", "parameter") if isinstance(entry, Traced) else isinstance(entry, Unknown))


def is_total(node: Node) -> bool:
    """Has it a value at all points, going by its operations alone?"""

    def has_value(part: Node) -> bool:
        if part.op in _TOTAL or not part.uses("x", "z"):
            return part != UNDEFINED
        if part.op == "/":
            return not part.args[1].uses("x", "z") and part.args[1] != ZERO
        return part.op == "^" and _is_whole(part.args[1]) and part.args[1].number > 0

    return node.ops <= _TOTAL or all(map(has_value, node.walk()))


def _is_whole(node: Node) -> bool:
    return node.op == "number" and node.number.denominator == 1 and not node.rounded


def simplified(node: Node) -> Node:
    """Without a last step that does nothing. Other constants stay as they were written, since their digits matter."""
    op, args = node.op, node.args
    if op == "where" and (args[0].op == "number" or args[1] == args[2]):
        return args[1] if args[0].number else args[2]
    if op in _ON_NUMBERS and len(args) == 2 and args[0].op == args[1].op == "number":
        value = _ON_NUMBERS[op](args[0].number, args[1].number)
        return number(int(value)) if op in COMPARISONS else args[value != args[0].number]
    if op in _ON_WHOLE_NUMBERS and all(map(_is_whole, args)):
        return number(_ON_WHOLE_NUMBERS[op](*(arg.number for arg in args)))
    return _without_neutral(node) if len(args) == 2 else node


def _without_neutral(node: Node) -> Node:
    op, (first, second) = node.op, node.args
    if (op in ("+", "-") and second == ZERO) or (op in ("*", "/", "^") and second == ONE):
        return first
    if (op, first) in (("+", ZERO), ("*", ONE)):
        return second
    if op == "-" and first == ZERO:
        return Node("negative", (second,))
    vanishes = (
        (op == "-" and first == second) or (op in ("*", "/", "^") and first == ZERO) or (op, second) == ("*", ZERO)
    )
    return ZERO if vanishes and is_total(node) else node


_template = cache(lambda text: parse(text, "abc"))


def _is_infinite(value: Any) -> bool:
    return isinstance(value, float | np.floating) and math.isinf(value)


def applied(text: str, *values: Any) -> "Traced":
    """A formula in a, b and c, on these values."""
    template = _template(text)
    if template.size == 3 and template.op in _ON_NUMBERS and any(map(_is_infinite, values)):
        return _beside_infinity(template.op, *values)
    arguments = {name: traced(value).node for name, value in zip("abc", values, strict=False)}
    if text in ("a == b", "a != b") and arguments["a"] == arguments["b"]:  # K != K finds NaN
        take_as_finite(values[0])
        return Traced(ONE if text == "a == b" else ZERO)
    if text == UFUNCS["arctan2"] and all(each.op == "sqrt" for each in arguments.values()):  # in one quadrant
        template = _template("arcsin(sqrt(a^2/(a^2 + b^2)))")
    if run := current_run():
        run.steps += 1
        if run.steps > _MOST_STEPS:
            refuse(TOO_LONG)

    def filled(node: Node) -> Node:
        if not node.args:
            return arguments[node.name] if node.op == "parameter" else node
        return simplified(Node(node.op, tuple(map(filled, node.args))))

    return Traced(filled(template))


def _beside_infinity(op: str, a: Any, b: Any) -> "Traced":
    """As in clip(t, 0, inf), or abs(t) == inf."""
    other = b if _is_infinite(a) else a
    outcome = _ON_NUMBERS[op](*(each if _is_infinite(each) else 0.0 for each in (a, b)))
    if op in COMPARISONS:
        if not _is_infinite(other):
            take_as_finite(other)
        return traced(outcome)
    return traced(outcome or other)


def entrywise(text: str, *arrays: Any) -> Any:
    """A formula in a, b and c, on each entry. A comparison gives 0 or 1, and is no branch."""
    function = np.frompyfunc(partial(applied, text), len(arrays), 1)
    return marked(np.asarray(function(*map(_plain, arrays)), dtype=object))


def _operator(text: str) -> Callable[..., Any]:
    def method(self: "Traced", *other: Any) -> Any:
        if other and not isinstance(other[0], Traced) and hasattr(other[0], "__len__"):  # an array of any library's
            return NotImplemented
        are_truths = all(isinstance(each, _Truth | bool | np.bool_) for each in (self, *other))
        if are_truths and "+" in text:
            refuse("it adds truth values, which is a count in Python but `or` in NumPy")
        result = applied(text, self, *other)
        is_truth = are_truths or text[2:-2] in COMPARISONS
        return (_Truth if is_truth else Traced)(result.node)

    return method


def _refusal(reason: str) -> Callable[..., NoReturn]:
    return lambda *_: refuse(reason)


class Traced:
    """NumPy finds the named methods when it applies a function to a plain array of objects."""

    def __init__(self, node: Node) -> None:
        self.node = node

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
        return _holds(self.node)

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

    @classmethod
    def __torch_function__(cls, *_: Any, **__: Any) -> Any:
        """With this, PyTorch takes it where it takes a tensor, and so hands it to the recorder."""
        return NotImplemented

    def __repr__(self) -> str:
        return refuse("it turns its input into text") if current_run() else "<symbol>"


def _holds(test: Node) -> bool:
    """Each comparison is asked about by itself, also where `all` or `any` has joined several."""
    if test.op == "number":
        return bool(test.number)
    if _is_joined(test):
        first, second = test.args
        if test.op == "-":
            return not _holds(second)
        return (_holds(first) or _holds(second)) if test.op == "max" else (_holds(first) and _holds(second))
    run = current_run() or refuse("it compares outside the call")
    opposite = replace(test, op=_OPPOSITES.get(test.op, ""))
    if opposite in run.asked:  # no path has both r <= 1 and r > 1, or neither
        return not run.asked[opposite]
    if test not in run.asked:
        run.asked[test] = run.answer(test)
    return run.asked[test]


def _is_joined(test: Node) -> bool:
    """Is it `and`, `or` or `not` of values that are 0 or 1?"""
    is_logical = test.op in ("*", "min", "max") or (test.op == "-" and test.args[0] == ONE)
    return is_logical and all(arg.op in COMPARISONS or arg in (ZERO, ONE) or _is_joined(arg) for arg in test.args)


class _Truth(Traced):
    """What a comparison gives. As a number it is 0 or 1."""


Real.register(Traced)  # so that code which asks takes the branch that it takes for a float


class TracedArray(np.ndarray):
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _through(ufunc, method, inputs, options)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func is np.sinc:
            return entrywise("sinc(pi*a)", args[0])
        if func is np.dot and len(args) == 2 and not kwargs and {np.ndim(args[0]), np.ndim(args[1])} <= {1, 2}:
            return _product(*map(_plain, args))
        if func in (np.dot, np.einsum):
            args = tuple(map(_as_factor, args))
        return marked(super().__array_function__(func, types, args, kwargs))

    tobytes = _refusal("it looks values up in a table")

    @property  # type: ignore[misc]
    def real(self) -> Any:
        """From 2.6, NumPy would ask a private ufunc."""
        return self

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.dot(self, other) if out is None else np.dot(self, other, out)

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


def _product(left: Any, right: Any, **options: Any) -> Any:
    """With a large constant matrix, it takes a node for each entry of the result, and none for each weight."""
    left, right = _as_factor(left), _as_factor(right)
    if not options and _is_layer(left, right):
        return _layer(left, right)
    if not options and _is_layer(right if right.ndim == 1 else right.swapaxes(-1, -2), left):
        return _layer(right, left.T) if right.ndim == 1 else _layer(right.swapaxes(-1, -2), left.T).swapaxes(-1, -2)
    return marked(np.matmul(left.astype(object), right.astype(object), **options))


def _is_layer(rows: Any, weights: Any) -> bool:
    """Each row must be of one point alone. A matrix that is mostly zeros only picks entries, and is written out."""
    if weights.ndim != 2 or weights.size < _SMALLEST_LAYER or weights.dtype not in (np.float32, np.float64):
        return False
    if not np.isfinite(weights).all() or 2 * np.count_nonzero(weights) <= weights.size:
        return False
    joined = (Node("vector", tuple(traced(each).node for each in row)) for row in rows.reshape(-1, rows.shape[-1]))
    return all(len(points_of(row)) == 1 for row in joined)


def points_of(graph: Node) -> set[str]:
    return {node.name or node.op for node in graph.walk() if node.op in ("x", "z")}


def _layer(rows: Any, weights: Any) -> Any:
    if rows.shape[-1:] != weights.shape[:1]:
        raise ValueError(f"shapes {rows.shape} and {weights.shape} cannot be multiplied")
    weights = np.array(weights, dtype=float, order="C")
    digest = hashlib.sha256(weights.tobytes()).hexdigest()
    result = np.empty((*rows.shape[:-1], weights.shape[1]), dtype=object)
    for at in np.ndindex(*rows.shape[:-1]):
        layer = Node("layer", tuple(traced(each).node for each in rows[at]), name=digest, weights=weights)
        result[at] = [Traced(Node("unit", (layer,), span=(unit, unit + 1))) for unit in range(weights.shape[1])]
    return marked(result)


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
        return _product(*arrays, **options)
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
