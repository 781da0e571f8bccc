"""Evaluate a formula on pairs of points. Every value's last axis is the coordinate, and a number has one coordinate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property, lru_cache, reduce
from typing import Any

import numpy as np
from flint import arb, arb_mat

from mercer.errors import InputError
from mercer.formulas.balls import Ball, BallArray, enclose
from mercer.formulas.function_table import COMPARISONS, FUNCTIONS, ROUNDINGS
from mercer.formulas.on_balls import exact
from mercer.formulas.printing import as_text
from mercer.formulas.tree import Node

_FEW_AXES = 8
ROUNDING = 2.0**-40  # the relative error allowed to a float that code has computed: some thousands of operations

_BLOCK = 1 << 17  # numbers in one intermediate array: it stays in the cache, and memory does not grow with n²d


class OnFloats:
    """`x` and `z` broadcast against each other. `parameters` holds what `constant` takes."""

    def __init__(self, x: Any, z: Any, parameters: Mapping[str, Any]) -> None:
        self.x, self.z, self.parameters = x, z, parameters

    def constant(self, value: Any) -> Any:
        return value if isinstance(value, np.ndarray) else np.float64(float(value))

    def function(self, op: str, count: int) -> Any:
        return FUNCTIONS[op].on_floats

    @property
    def pi(self) -> Any:
        return self.constant(np.pi)

    @cached_property
    def r(self) -> Any:
        if self.x.dtype == object or self.x.ndim != 3 or _width(self.x) > _FEW_AXES:
            return self._norm(self.x - self.z)
        # NumPy is slow along a short last axis, so the coordinate's goes first.
        differences = self.x.transpose(2, 0, 1).copy() - self.z.transpose(2, 0, 1).copy()
        return np.sqrt(np.einsum("kij,kij->ij", differences, differences))[..., None]

    def number(self, tree: Node) -> Any:
        """The value for each pair, without the coordinate's axis."""
        with np.errstate(all="ignore"):
            value = self.value(tree)
        if _width(value) > 1:
            raise InputError(f"{as_text(tree)} is a vector in {_width(self.x)} dimensions; use dot, norm, sum or prod")
        shape = (*np.broadcast(self.x[..., 0], self.z[..., 0]).shape, 1)
        return (np.asarray(value) if np.shape(value) == shape else np.broadcast_to(value, shape))[..., 0]

    def value(self, tree: Node) -> Any:
        values: dict[Node, Any] = {}
        for node, spent in _steps(tree):
            values[node] = self.step(node, [values[arg] for arg in node.args])
            for arg in spent:
                del values[arg]
        return values[tree]

    def step(self, node: Node, values: list[Any]) -> Any:
        """The value of a node, from those of its arguments."""
        if not node.args:
            if node.op in ("number", "parameter"):
                return self.constant(node.number if node.op == "number" else self.parameters[node.name])
            return getattr(self, node.op)
        if node.op in ("slice", "unit"):
            return _sliced(node, values[0])
        if node.op == "layer":
            return _joined(values) @ node.weights
        if node.op == "vector":
            return _joined(values)
        if node.op == "spread":
            return _joined(values).repeat(_width(self.x), axis=-1)
        if len(values) > 1 and len(widths := set(map(_width, values)) - {1}) > 1:
            raise InputError(f"{as_text(node)} joins vectors of {' and '.join(map(str, sorted(widths)))} coordinates")
        return self.apply(node.op, *values)

    def apply(self, op: str, *values: Any) -> Any:
        if op in ("dot", "norm"):
            return self._dot(*values) if op == "dot" else self._norm(*values)
        if not FUNCTIONS[op].folds:
            result = self.function(op, len(values))(*values)
            return self.constant(Fraction(1)) * result if op in COMPARISONS else result
        if len(values) > 1:
            return reduce(self.function(op, 2), values)
        return self.function(op, 2).reduce(values[0], axis=-1, keepdims=True) if np.ndim(values[0]) else values[0]

    def _dot(self, a: Any, b: Any) -> Any:
        if np.ndim(a) and np.ndim(b) and a.dtype != object:
            return np.einsum("...k,...k->...", a, b)[..., None]
        return self.apply("sum", a * b)

    def _norm(self, vector: Any, order: Any = None) -> Any:
        if order is None:
            return self.apply("sqrt", self._dot(vector, vector))
        total = self.apply("sum", self.apply("^", abs(vector), order))
        return self.apply("^", total, self.apply("/", self.constant(Fraction(1)), order))


class OnBallArrays(OnFloats):
    """On the arrays of `balls`, which users' code also runs on."""

    def constant(self, value: Any) -> Any:
        return self.x[:1, :, :1] * 0 + value

    @property
    def pi(self) -> Any:
        return self.constant(Ball(arb.pi()))

    def function(self, op: str, count: int) -> Any:
        function = FUNCTIONS[op]
        if function.is_operator or (function.source.startswith("np.") and op not in ROUNDINGS):
            return function.on_floats
        each = np.frompyfunc(lambda *values: Ball(arb(function.on_balls(*map(enclose, values)))), count, 1)
        return lambda *values: each(*map(np.asarray, values)).view(BallArray)


class Exactly(OnFloats):
    """On arrays of rationals and balls, at flint's working precision. A parameter may be a ball."""

    def constant(self, value: Any) -> Any:
        return np.array([exact(value) if isinstance(value, Fraction) else value], dtype=object)

    def step(self, node: Node, values: list[Any]) -> Any:
        if node.op == "layer":
            rows = _joined(values)
            product = arb_mat(rows.reshape(-1, rows.shape[-1]).tolist()) * arb_mat(node.weights.tolist())
            return np.array(product.entries(), dtype=object).reshape(*rows.shape[:-1], -1)
        return self.constant(exact(node.number) * arb(1, ROUNDING)) if node.rounded else super().step(node, values)

    def function(self, op: str, count: int) -> Any:
        return _on_objects(op, count)

    @property
    def pi(self) -> Any:
        return self.constant(arb.pi())


@lru_cache(maxsize=64)
def _steps(tree: Node) -> list[tuple[Node, list[Node]]]:
    """Each node after its arguments, with those of them that no later node needs."""
    order = tree.upwards()
    last_user = {arg: node for node in order for arg in node.args}
    return [(node, [arg for arg in dict.fromkeys(node.args) if last_user[arg] is node]) for node in order]


@cache
def _on_objects(op: str, count: int) -> Any:
    return np.frompyfunc(FUNCTIONS[op].on_balls, count, 1)


def _width(value: Any) -> int:
    shape: tuple[int, ...] = getattr(value, "shape", ())
    return shape[-1] if shape else 1


def _joined(values: list[Any]) -> Any:
    parts = [value if np.ndim(value) else np.array([value]) for value in values]
    pairs = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return np.concatenate([np.broadcast_to(part, (*pairs, _width(part)), subok=True) for part in parts], axis=-1)


def _sliced(node: Node, vector: Any) -> Any:
    start, stop = node.span
    if (needed := start + 1 if stop is None else stop) > _width(vector):
        raise InputError(f"{as_text(node)} needs at least {needed} dimensions, not {_width(vector)}")
    return vector[..., start:stop] if np.ndim(vector) else vector


@dataclass(frozen=True)
class Formula:
    """A matrix kernel k(X, Z), on floats or on balls. `text` and `parameters` are all that it takes to make it."""

    text: str
    parameters: Mapping[str, float | Fraction]
    tree: Node = field(repr=False, compare=False)

    def __call__(self, X: Any, Z: Any) -> Any:
        X, Z = (A if A.dtype == object else A.astype(float, copy=False) for A in map(np.asanyarray, (X, Z)))
        rows = max(1, _BLOCK // max(Z.size, 1))
        arithmetic = OnBallArrays if X.dtype == object else OnFloats
        blocks = (X[at : at + rows, None, :] for at in range(0, max(len(X), 1), rows))
        return np.concatenate([arithmetic(x, Z[None], self.exact_parameters).number(self.tree) for x in blocks])

    @cached_property
    def exact_parameters(self) -> dict[str, Fraction]:
        return {name: as_written(value) for name, value in self.parameters.items()}

    @property
    def __name__(self) -> str:
        return self.text


def as_written(value: Any) -> Fraction:
    """The number that was typed: one tenth for the float 0.1."""
    return Fraction(value if isinstance(value, Fraction) else str(float(value)))
