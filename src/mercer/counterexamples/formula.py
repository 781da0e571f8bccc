"""Kernels written as text, such as `tanh(dot(x, z) - 1)`. The text becomes a restricted tree and is never executed.

Every value has the axes (row of X, row of Z, coordinate), and a number has one coordinate. Nothing is cast,
so the same tree runs on floats and on balls.
"""

import ast
import difflib
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from mercer.errors import InputError

MAX_LENGTH = 1000
MAX_DEPTH = 100
_BLOCK = 1 << 17  # numbers in one intermediate array: it stays in the cache, and memory does not grow with n²d


@dataclass
class _Pairs:
    x: Any
    z: Any

    @cached_property
    def r(self) -> Any:
        return _norm(self.x - self.z)

    def constant(self, value: Fraction | float) -> Any:
        """A number of the inputs' own kind, so that `sqrt(3)` is a ball when they are."""
        return self.x[:1, :, :1] * 0 + value if self.x.dtype == object else np.float64(value)


_Term = Callable[[_Pairs], Any]


def _across(ufunc: np.ufunc) -> Callable[[Any], Any]:
    return lambda value: ufunc.reduce(value, axis=-1, keepdims=True) if np.ndim(value) else value


def _extreme(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda *values: reduce(ufunc, values) if len(values) > 1 else _across(ufunc)(values[0])


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) and np.ndim(b) and a.dtype != object:
        return np.einsum("...k,...k->...", a, b)[..., None]
    return _across(np.add)(a * b)


def _norm(vector: Any, order: Any = None) -> Any:
    return np.sqrt(_dot(vector, vector)) if order is None else _across(np.add)(abs(vector) ** order) ** (1 / order)


def _of_cosine(inverse: np.ufunc) -> Callable[[Any], Any]:
    """The dot product of two unit vectors can round to just over 1, which is no fault of the formula."""
    return lambda t: inverse(t if t.dtype == object else np.where(abs(t) < 1 + 1e-12, np.clip(t, -1, 1), t))


_ELEMENTWISE = "abs arctan cos cosh exp expm1 log log1p sign sin sinh sqrt tan tanh".split()  # noqa: SIM905
# name: (function, fewest arguments, most arguments)
FUNCTIONS: dict[str, tuple[Callable[..., Any], int, int]] = {
    **{name: (getattr(np, name), 1, 1) for name in _ELEMENTWISE},
    "arccos": (_of_cosine(np.arccos), 1, 1),
    "arcsin": (_of_cosine(np.arcsin), 1, 1),
    "dot": (_dot, 2, 2),
    "max": (_extreme(np.maximum), 1, 9),
    "min": (_extreme(np.minimum), 1, 9),
    "norm": (_norm, 1, 2),
    "prod": (_across(np.multiply), 1, 1),
    "sum": (_across(np.add), 1, 1),
    "where": (lambda test, then, otherwise: np.where(test != 0, then, otherwise), 3, 3),
}
_VARIABLES: dict[str, _Term] = {
    "x": lambda pairs: pairs.x,
    "z": lambda pairs: pairs.z,
    "r": lambda pairs: pairs.r,
    "pi": lambda pairs: pairs.constant(math.pi),
}
_MEANT = {"y": "the two points are x and z", "e": "write exp(…)", "inf": "for the max norm, write max(abs(x - z))"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: lambda base, power: base**power,
    ast.MatMult: _dot,
    ast.USub: np.negative,
    ast.UAdd: lambda value: value,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


@dataclass(frozen=True)
class Formula:
    """A matrix kernel k(X, Z). `text` and `parameters` are all that it takes to make it again."""

    text: str
    parameters: Mapping[str, float]
    term: _Term = field(repr=False, compare=False)

    def __call__(self, X: Any, Z: Any) -> Any:
        X, Z = (A if A.dtype == object else A.astype(float, copy=False) for A in map(np.asanyarray, (X, Z)))
        rows = max(1, _BLOCK // max(Z.size, 1))
        with np.errstate(all="ignore"):
            return np.concatenate([self._block(X[at : at + rows], Z) for at in range(0, max(len(X), 1), rows)])

    def _block(self, X: Any, Z: Any) -> Any:
        value = self.term(_Pairs(X[:, None, :], Z[None, :, :]))
        if np.ndim(value) and value.shape[-1] > 1:
            raise InputError(f"{self.text} is a vector in {X.shape[1]} dimensions; use dot, norm, sum or prod")
        return np.broadcast_to(value, (len(X), len(Z), 1))[..., 0]

    @property
    def __name__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_formula, (self.text, dict(self.parameters))


def parse_formula(text: str, parameters: Mapping[str, float] | None = None) -> Formula:
    """Read a formula in the points x and z, their distance r, and any named `parameters`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Put it in a file.")
    parameters = dict(parameters or {})
    for name, value in parameters.items():
        if name in _VARIABLES or name in FUNCTIONS:
            raise InputError(f"a parameter cannot be called {name}, which has a meaning in formulas")
        if not isinstance(value, Real) or not abs(np.asarray(value).item()) < 1e308:
            raise InputError(f"parameter {name} must be a finite number, not {value!r}")
    text = " ".join(text.replace("−", "-").split())
    return Formula(text, parameters, _Reader(text, parameters).read())


class _Reader:
    def __init__(self, text: str, parameters: Mapping[str, float]) -> None:
        self.text = text
        self.source = text.replace("^", "**")  # Python would give ^ a lower precedence than +
        self.names = _VARIABLES | {name: self.fixed(Fraction(str(float(v)))) for name, v in parameters.items()}

    def read(self) -> _Term:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(self.source, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            column = (getattr(error, "offset", 0) or len(self.source) + 1) - 1
            problem = getattr(error, "msg", "it is nested too deeply").partition(". Perhaps")[0]
            advice = "write abs(…) or norm(…)" if set("|‖") & set(self.text) else "write products as 2*r or dot(x, z)"
            self.refuse(column, f"cannot read the formula ({problem}){f'; {advice}' * ('invalid' in problem)}")
        return self.term(tree.body, 0)

    def refuse(self, where: ast.expr | int, problem: str) -> NoReturn:
        at = where if isinstance(where, int) else len(self.source.encode()[: where.col_offset].decode())
        columns = [column for column, char in enumerate(self.text) for _ in range(1 + (char == "^"))]
        raise InputError(f"{problem}\n  {self.text}\n  {' ' * (columns[at] if at < len(columns) else len(self.text))}^")

    def unknown(self, node: ast.Name, kind: str, known: Mapping[str, object]) -> NoReturn:
        close = difflib.get_close_matches(node.id.lower(), known, n=1, cutoff=0.7)
        advice = f"did you mean {close[0]}?" if close else f"the {kind}s are {', '.join(sorted(known))}"
        if kind == "name" and not close:
            advice = _MEANT.get(node.id, f"{advice}. Give a parameter its value with --param {node.id}=VALUE")
        self.refuse(node, f"unknown {kind} {node.id!r}; {advice}")

    def term(self, node: ast.expr, depth: int) -> _Term:
        if depth > MAX_DEPTH:
            self.refuse(node, f"the formula is nested more than {MAX_DEPTH} deep")
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return self.number(node, value)
            case ast.Name(id=name) if name in FUNCTIONS:
                self.refuse(node, f"{name} is a function; write {name}(…)")
            case ast.Name(id=name):
                return self.names.get(name) or self.unknown(node, "name", self.names)
            case ast.Subscript(value=ast.Name(id="x" | "z" as name), slice=ast.Constant(value=int() as axis)):
                return lambda pairs: _coordinate(getattr(pairs, name), name, axis)
        function, operands = self.operation(node)
        terms = [self.term(operand, depth + 1) for operand in operands]
        if isinstance(node, ast.Compare):
            return lambda pairs: pairs.constant(1) * function(*(term(pairs) for term in terms))
        return lambda pairs: function(*(term(pairs) for term in terms))

    def operation(self, node: ast.expr) -> tuple[Callable[..., Any], list[ast.expr]]:
        match node:
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], [operand]
            case ast.BinOp(left=a, op=op, right=b) | ast.Compare(left=a, ops=[op], comparators=[b]) if (
                type(op) in _OPERATORS
            ):
                return _OPERATORS[type(op)], [a, b]
            case ast.Call(func=ast.Name() as name, args=arguments, keywords=[]):
                function, fewest, most = FUNCTIONS.get(name.id) or self.unknown(name, "function", FUNCTIONS)
                if not fewest <= len(arguments) <= most:
                    wanted = fewest if fewest == most else f"{fewest} to {most}"
                    self.refuse(node, f"{name.id} takes {wanted} argument{'s' * (most > 1)}, not {len(arguments)}")
                return function, arguments
            case ast.Call(func=ast.Attribute(attr=name)) if name in FUNCTIONS:
                self.refuse(node, f"write {name}(…) with nothing before it")
        return self.refuse(node, "a formula holds only numbers, names, x[0], + - * / ^, a comparison and calls")

    def number(self, node: ast.expr, value: float) -> _Term:
        digits = str(value if isinstance(value, int) else ast.get_source_segment(self.source, node)).replace("_", "")
        if not digits.lower().partition("e")[0].strip("0."):
            return self.fixed(Fraction(0))
        if not 1e-300 < value < 1e300:
            self.refuse(node, "numbers must lie between 1e-300 and 1e300")
        return self.fixed(Fraction(digits))  # a proof is about 0.1 itself, not the nearest float

    @staticmethod
    def fixed(value: Fraction) -> _Term:
        return lambda pairs: pairs.constant(value)


def _coordinate(points: Any, name: str, axis: int) -> Any:
    if axis >= points.shape[-1]:
        raise InputError(f"{name}[{axis}] needs at least {axis + 1} dimensions, not {points.shape[-1]}")
    return points[..., axis : axis + 1]
