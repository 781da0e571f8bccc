"""The ways to compare a result with the solution's. Each first moves the result as near to it as a right one may be."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from mercer.errors import InputError
from mercer.kernels.arguments import Array
from mercer.properties.model import Case, Mismatch
from mercer.runtime.plain_data import Nested, parts

Compare = Literal["values", "columns_up_to_sign", "rows_up_to_sign", "span", "properties"]

WORDS = {"columns_up_to_sign": "the sign of each column", "rows_up_to_sign": "the sign of each row", "span": "a basis"}
TIED = 1e-6  # a gap between squared singular values, over the largest: rounding turns the vectors by ε over the gap


def for_each_part(compare: Compare | Sequence[Compare], value: Nested) -> list[Compare]:
    """A list has a word for each part of a tuple. One word is for the parts with most axes: in (U, S), for U."""
    if not isinstance(compare, str):
        if isinstance(value, dict):
            value = tuple(value.values())
        given = value if isinstance(value, tuple) else (value,)
        if len(given) != len(compare):
            raise InputError(f"compare lists {len(compare)} parts, and the solution returns {len(given)}")
        return [each for word, part in zip(compare, given, strict=True) for each in for_each_part(word, part)]
    axes = [array.ndim for _, array in parts(value)]
    return [compare if count == max(axes) or compare == "properties" else "values" for count in axes]


def conformed(actual: Nested, expected: Nested, place: str = "") -> Nested:
    """`actual`, nested as `expected` is. A list, a tuple and an array may stand for one another."""
    if isinstance(expected, dict):
        if isinstance(actual, dict) and actual.keys() == expected.keys():
            return {key: conformed(actual[key], part, f"{place}[{key!r}]") for key, part in expected.items()}
    elif isinstance(expected, tuple):
        if _length(actual) == len(expected):
            return tuple(conformed(actual[i], part, f"{place}[{i}]") for i, part in enumerate(expected))
    elif not isinstance(actual, tuple | dict):
        return np.asarray(actual)
    elif isinstance(actual, tuple) and len(actual) == _length(expected):
        rows = [conformed(part, expected[i], f"{place}[{i}]") for i, part in enumerate(actual)]
        if len({row.shape for row in rows}) <= 1:
            return np.array(rows)
    where = f" as part {place} of its result" if place else ""
    raise Mismatch(f"returned {_form(actual)}{where}, not {_form(expected)}", kind="wrong_shape")


def _length(value: Nested) -> int | None:
    return len(value) if isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.ndim) else None


def _form(value: Nested) -> str:
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)}"[:200]
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    return f"an array of shape {value.shape}" if value.ndim else "a single number"


def aligned(how: Compare, actual: Array, expected: Array) -> Array:
    """What must equal `expected` if `actual`, of the same shape, is right."""
    if how == "properties":
        return expected
    if how == "values" or not expected.size:
        return actual
    if how == "span":
        return _projection(expected, onto=actual)
    overlap = (actual * expected).sum(axis=vector_axis(how, expected), keepdims=True)
    return np.where(overlap < 0, -actual, actual)


def vector_axis(how: Compare, expected: Array) -> int | None:
    """The one along which each vector lies. A span is that of the columns, or of the rows of a wide matrix."""
    if expected.ndim < 2:
        return None
    is_wide = expected.shape[-2] < expected.shape[-1]
    return -1 if how == "rows_up_to_sign" or (how == "span" and is_wide) else -2


def _as_columns(how: Compare, array: Array) -> Array:
    axis = vector_axis(how, array)
    return array.reshape(-1, 1) if axis is None else np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)


def _projection(expected: Array, onto: Array) -> Array:
    E, A = _as_columns("span", expected), _as_columns("span", onto)
    if len(E) == E.shape[1] and np.linalg.matrix_rank(A / (np.abs(A).max() or 1), TIED) > np.linalg.matrix_rank(E):
        return onto  # it spans more, as the identity does beside a projection
    scales = np.abs(A).max(axis=0)
    A = A / np.where(scales > 0, scales, 1)  # a short column spans as much as a long one
    projected = A @ np.linalg.lstsq(A, E, rcond=None)[0]
    if (axis := vector_axis("span", expected)) is None:
        return np.asarray(projected.reshape(expected.shape))
    return np.moveaxis(projected.reshape(np.moveaxis(expected, axis, 0).shape), 0, axis)


def free_vectors(how: Compare, expected: Array, case: Case) -> int:
    """How many of the vectors may be chosen freely, because a matrix among the arguments has tied singular values.

    The solution's sensitivity cannot tell: a method may make the same arbitrary choice for all nearby inputs.
    """
    if how not in WORDS or not expected.size:
        return 0
    length, count = _as_columns(how, expected).shape
    matrices = [A for A in case.values() if isinstance(A, np.ndarray) and A.ndim == 2 and A.size]
    matrices = [A for A in matrices if A.dtype.kind in "iuf" and np.isfinite(A).all()]
    forms = [*matrices, *(A - A.mean(axis=0) for A in matrices)]
    forms += [A - A.mean(axis=1, keepdims=True) for A in matrices if A.shape[1] > 1]  # points may be columns
    ties = [_ties(form, length)[:count] for form in forms]
    if how == "span":  # only a tie with the first vector left out matters
        return int(count) if any(tied[-1] for tied in ties) else 0
    return max((int((tied | np.append(False, tied[:-1])).sum()) for tied in ties), default=0)


def _ties(A: Any, length: int) -> Any:
    """For each of `length` singular values, whether the next one equals it."""
    values = np.linalg.svd(A, compute_uv=False)[:length]
    power = 1 if A.shape[0] == A.shape[1] and np.array_equal(A, A.T) else 2  # of the matrix that is diagonalised
    values = np.pad(values**power, (0, length - len(values)))
    return np.append(-np.diff(values) <= TIED * values[0], False)


def spare_free(how: Compare, wrong: Any, free: int) -> bool:
    """Whether the `wrong` entries all lie in as few vectors as may be chosen freely."""
    return bool(free) and int(_as_columns(how, wrong).any(axis=0).sum()) <= free
