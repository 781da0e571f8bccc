"""Items as Python source, for people, tests and certificates. Reading such source back runs nothing."""

import ast
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.errors import InputError


class NotPlain(Exception):
    """The item is not made only of numbers, strings, arrays and the built-in containers."""


def literal_of(item: Any) -> str:
    """Source that gives the same item, with `np` and `Fraction` in scope; or `NotPlain`."""
    kind = type(item)
    if kind is float and not np.isfinite(item):
        return f"float('{item}')"
    if kind in (bool, int, float, str, bytes, Fraction, type(None)):
        return repr(item)
    if isinstance(item, np.generic) and item.dtype.kind in "biufU":
        return literal_of(item.item())
    if kind is np.ndarray and item.dtype.kind in "biufU":
        usual = np.array(item.tolist()).dtype == item.dtype
        array = f"np.array({literal_of(item.tolist())}{'' if usual else f', {item.dtype.name!r}'})"
        if (item.size or item.ndim == 1) and (usual or item.dtype.kind != "U"):
            return array
    if kind is dict:
        return f"{{{', '.join(f'{literal_of(key)}: {literal_of(value)}' for key, value in item.items())}}}"
    if kind in (set, frozenset):
        members = f"{{{', '.join(sorted(map(literal_of, item), key=lambda text: (len(text), text)))}}}" * bool(item)
        return members if kind is set and item else f"{kind.__name__}({members})"
    if kind in (list, tuple):
        members = ", ".join(map(literal_of, item))
        return f"[{members}]" if kind is list else f"({members}{',' * (len(item) == 1)})"
    raise NotPlain


def source_of(item: Any) -> str:
    """The literal if there is one, and otherwise the best description on one line."""
    try:
        return literal_of(item)
    except NotPlain:
        if hasattr(item, "nodes") and hasattr(item, "edges"):  # a graph's repr is only its address
            edges = " ".join(f"{edge[0]}–{edge[1]}" for edge in item.edges)
            return f"{type(item).__name__}({len(item.nodes)} nodes: {edges or 'no edges'})"
        if hasattr(item, "iloc"):  # pandas prints a table
            return f"{type(item).__name__}({item.to_dict()})"
        is_bare = " object at 0x" in repr(item) and hasattr(item, "__dict__")
        return " ".join((f"{type(item).__name__}({vars(item)})" if is_bare else repr(item)).split())


def as_json(item: Any) -> Any:
    """Numbers and strings as they are, containers as lists, and anything else as its source."""
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if isinstance(item, list | tuple | set | frozenset):
        return list(map(as_json, sorted(item, key=source_of) if isinstance(item, set | frozenset) else item))
    is_native = item is None or isinstance(item, str | int) or (isinstance(item, float) and np.isfinite(item))
    return item if is_native else source_of(item)


def _fraction(numerator: int, denominator: int) -> Fraction:
    return Fraction(numerator, denominator)  # never from text, where a short exponent could ask for gigabytes


def _array(values: Any, dtype: str | None = None) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "biuf":
        raise ValueError
    return np.array(values, dtype)


_MAKERS: dict[str, Any] = {
    "np.array": _array,
    "Fraction": _fraction,
    "float": float,
    "set": set,
    "frozenset": frozenset,
}
_CONTAINERS: dict[type, Any] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}


def from_literal(source: str) -> Any:
    try:
        return _value(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError, RecursionError, MemoryError):
        raise InputError(f"{source[:60]!r} is not a plain value") from None


def _value(node: Any) -> Any:
    if isinstance(node, ast.Call) and not node.keywords:
        return _MAKERS[ast.unparse(node.func)](*map(_value, node.args))
    if isinstance(node, ast.Dict):
        return dict(zip(map(_value, node.keys), map(_value, node.values), strict=True))
    return _CONTAINERS[type(node)](map(_value, node.elts)) if type(node) in _CONTAINERS else ast.literal_eval(node)
