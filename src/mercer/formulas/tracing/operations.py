"""The array operations that PyTorch, JAX and PyTensor share, under NumPy's names. Each takes symbols or floats.

A truth value that depends on a point is a symbol that is 0 or 1, so a mask or a clamp is a node and no branch.
"""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from mercer.formulas.evaluation import OnFloats
from mercer.formulas.tracing.symbols import (
    COMPARING,
    UFUNCS,
    Traced,
    entrywise,
    is_symbolic,
    marked,
    refuse,
    take_as_finite,
    traced,
)

_FORMULAS = {
    **UFUNCS,
    **{name: f"a {op} b" for name, op in COMPARING.items()},
    "where": "where(a, b, c)",
    "bitwise_and": "a*b",
    "bitwise_or": "max(a, b)",
    "bitwise_xor": "a != b",
    "invert": "1 - a",
}
_FINITENESS = ("isfinite", "isnan", "isinf")
_ON_TRUTHS = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert")
_ALIASES = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "neg": "negative",
    "pow": "power",
    "abs": "absolute",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "not": "invert",
    "bitwise_not": "invert",
    "sigmoid": "expit",
    "logistic": "expit",
    "lgamma": "gammaln",
    "sgn": "sign",
    "is_finite": "isfinite",
}
# On a few constants, these are worked out on symbols, so that 5/(3·l²) and √5/l are still seen to share one l.
_ALGEBRAIC = {"add", "subtract", "multiply", "divide", "negative", "power", "square", "sqrt", "reciprocal", "rsqrt"}
_ALGEBRAIC |= {"maximum", "minimum", "absolute"}
FEW = 16  # entries


def shared_name(name: str) -> str:
    """NumPy's or SciPy's name for a function of single entries, or nothing."""
    name = _ALIASES.get(name, name)
    return name if name in _FORMULAS or name in _FINITENESS else ""


def is_algebraic(name: str) -> bool:
    return _ALIASES.get(name, name) in _ALGEBRAIC


def needs_truths(name: str) -> bool:
    """On whole numbers it works bit by bit, which no formula does."""
    return shared_name(name) in _ON_TRUTHS


def each(name: str, *arrays: Any) -> Any:
    """A function that has a `shared_name`, on each entry."""
    name = shared_name(name)
    if not is_symbolic(arrays):
        return getattr(np if hasattr(np, name) else import_module("scipy.special"), name)(*arrays)
    if name in _FINITENESS:
        return getattr(np, name)(np.zeros(np.shape(take_as_finite(arrays[0]))))
    if name in ("fmax", "fmin"):  # they pass over a NaN
        take_as_finite(np.broadcast_arrays(*arrays))
    return entrywise(_FORMULAS[name], *arrays)


def reduced(name: str, array: Any, axes: Sequence[int] | int | None, keepdims: bool = False) -> Any:
    """By add, multiply, maximum or minimum. On truth values, multiply is `all` and maximum is `any`."""
    axes = tuple(axes) if isinstance(axes, Sequence) else axes
    if np.ndim(array) == 0 or axes == ():
        return array
    return getattr(np, name).reduce(array, axis=axes, keepdims=keepdims)


def clipped(array: Any, low: Any = None, high: Any = None) -> Any:
    if low is not None:
        array = each("maximum", array, low)
    return array if high is None else each("minimum", array, high)


def as_exact(values: Any) -> Any:
    """Constants as symbols. An infinite one stays, since a clamp may have it for a bound."""
    lifted = np.frompyfunc(lambda value: value if _is_infinite(value) else traced(value), 1, 1)
    return marked(np.asarray(lifted(np.asarray(values)), dtype=object))


def _is_infinite(value: object) -> bool:
    return isinstance(value, float) and not np.isfinite(value)


def as_floats(values: Any) -> Any:
    """The values of constant symbols."""
    if not is_symbolic(values):
        return values
    return np.reshape([_as_float(each) for each in np.asarray(values).flat], np.shape(values))


def _as_float(value: Any) -> float:
    if not isinstance(value, Traced):
        return float(value)
    nowhere = np.zeros((1, 1))
    return float(OnFloats(nowhere, nowhere, {}).number(value.node)[0])


def rearranged(move: Callable[..., Any], *arrays: Any) -> Any:
    """The result of an operation that only moves entries, or puts in zeros. It is run on the entries' numbers."""
    pool, numbered = [np.zeros(1, dtype=object)], []
    for array in arrays:
        first = sum(map(len, pool))
        numbered.append(np.arange(first, first + np.size(array), dtype=float).reshape(np.shape(array)))
        pool.append(np.asarray(array).astype(object).ravel())
    places = np.asarray(move(*numbered))
    if not np.isfinite(places).all():
        refuse("it reads past the end of an array")
    return marked(np.asarray(np.concatenate(pool)[places.astype(int)], dtype=object))
