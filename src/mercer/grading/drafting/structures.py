"""What the arrays of an example show: signs, labels, symmetry, centring and the like, each with a way to draw it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

COINCIDENCE = 4  # a whole number up to this may equal a length by chance
MAX_CLASSES = 10
FEWEST_TELLING = 20  # entries of a typed matrix, for a few distinct values to mean labels
FEWEST_ROWS = 3  # of an array, for its order or its typed numbers to show anything
DENSER = 4  # a few points may have to lie this much nearer together to behave as the example's many did
KEPT = 1e-6  # relative: a structure holds to the rounding of float32

# What an array may show. Each of these leaves it unchanged if it does. Whole numbers show the later ones by chance.
_PLAIN_STRUCTURES = (
    "{0} - {0}.mean(axis=0)",
    "{0} - {0}.mean(axis=1, keepdims=True)",
    "np.c_[np.ones(len({0})), {0}[:, 1:]]",
    "np.c_[{0}[:, :-1], np.ones(len({0}))]",
)
UNIT_DIAGONAL = "{0} / np.sqrt(np.outer({0}.diagonal(), {0}.diagonal()))"
_STRUCTURES = (
    *_PLAIN_STRUCTURES,
    "{0} / {0}.std(axis=0)",
    "{0} / {0}.std(axis=0, ddof=1)",
    "{0} / {0}.std(axis=1, keepdims=True)",
    "{0} / np.linalg.norm({0}, axis=0)",
    "{0} / np.linalg.norm({0}, axis=1, keepdims=True)",
    "{0} / {0}.sum(axis=0)",
    "{0} / {0}.sum(axis=1, keepdims=True)",
    UNIT_DIAGONAL,
)
_ORDERS = ("np.sort({0}, axis=0)", "np.sort({0}, axis=0)[::-1]")  # of a vector


def _is_close(one: Any, other: Any) -> bool:
    return one.shape == other.shape and bool(np.abs(one - other).max() <= KEPT * np.abs(other).max())


def _is_square(array: Any) -> bool:
    return bool(array.dtype.kind in "iuf" and array.ndim == 2 and len(array) == array.shape[1] > 1)


def is_symmetric(array: Any) -> bool:
    return _is_square(array) and _is_close(1.0 * array.T, array)


def is_partition(value: Any) -> bool:
    """A list of arrays of positions, with each position once, as the folds of a cross-validation are."""
    if not isinstance(value, list):
        return False
    if not all(isinstance(each, np.ndarray) and each.ndim == 1 and each.dtype.kind in "iu" for each in value):
        return False
    positions = sorted(position for each in value for position in each)
    return len(positions) > COINCIDENCE and positions == list(range(len(positions)))


def is_real_matrix(value: Any) -> bool:
    is_matrix = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind == "f"
    return is_matrix and value.size > 0 and bool(np.isfinite(value).all())


def are_blocks(first: Any, cross: Any, last: Any) -> bool:
    """Of a semidefinite matrix. Without the last block, that shows only where the diagonal is 1."""
    if len(cross) != len(first) or (last is not None and cross.shape[1] != len(last)):
        return False
    corner = np.s_[:FEWEST_TELLING, :FEWEST_TELLING]
    first, cross = first[corner].astype(float), cross[corner]
    jitter = KEPT * np.trace(first)
    explained = cross.T @ np.linalg.pinv(first + jitter * np.eye(len(first))) @ cross
    if last is None:
        return _is_close(first.diagonal(), np.ones(len(first))) and bool((explained.diagonal() <= 1).all())
    return bool(np.linalg.eigvalsh(last[corner] - explained)[0] >= -KEPT * np.trace(last[corner]))


def _is_lower_triangular(array: Any) -> bool:
    return _is_square(array) and not np.triu(array, 1).any() and bool((array.diagonal() > 0).all())


def _is_ones(array: Any) -> bool:
    """They may be labels, of which the example shows no other."""
    return bool(array.ndim == 1 and array.dtype.kind == "i" and (array == 1).all())


def _is_one_hot(array: Any) -> bool:
    is_tall = array.ndim == 2 and len(array) > array.shape[1] > 1 and array.dtype.kind != "U"
    return bool(is_tall and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all())


def _is_orthonormal(array: Any) -> bool:
    if array.ndim != 2 or array.dtype.kind not in "iuf" or array.size == 1:
        return False
    return _is_close(array.T @ array if len(array) >= array.shape[1] else array @ array.T, np.eye(min(array.shape)))


SPECIAL: Mapping[str, tuple[Callable[[Any], bool], str]] = {
    "ones": (_is_ones, "np.ones({0}, int)"),
    "one-hot": (_is_one_hot, "np.eye({1})[draw(inputs.classes({1}, {0}))]"),
    "orthonormal": (_is_orthonormal, "draw(inputs.orthonormal({0}, {1}))"),
    "lower triangular": (_is_lower_triangular, "np.linalg.cholesky(draw(inputs.gram({0})))"),
    "upper triangular": (lambda array: _is_lower_triangular(array.T), "np.linalg.cholesky(draw(inputs.gram({0}))).T"),
}


def _is_whole(array: Any) -> bool:
    return bool((array == np.round(array)).all())


def labels_of(arrays: Sequence[Any]) -> list[Any] | None:
    """The values, if there are few and they repeat."""
    values: list[Any] = np.unique(np.concatenate([each.ravel() for each in arrays])).tolist()
    first = max(arrays, key=np.size)
    if first.dtype.kind in "bU":
        return values[:MAX_CLASSES] if first.dtype.kind == "U" else [False, True]
    is_vector = first.size == max(first.shape)
    if not all(map(_is_whole, arrays)) or not 1 < len(values) <= MAX_CLASSES or all(map(_is_one_hot, arrays)):
        return None
    if values in ([0, 1], [-1, 1]) and is_vector:
        is_typed_point = first.size == len(values) or (first.dtype.kind == "f" and first.size < COINCIDENCE)
        return None if is_typed_point else values
    if not is_vector:
        return values if first.size >= FEWEST_TELLING and len(values) == 2 else None
    is_counted = values == list(range(int(values[0]), int(values[-1]) + 1)) and values[0] in (0, 1)
    repeats = first.size - len(values)
    return values if repeats >= len(values) or (is_counted and repeats > 0) else None


def gram_way(arrays: Sequence[Any], length: str) -> str:
    """With no negative entry if these have none. The entrywise square of a positive definite matrix is one too."""
    way = f"draw(inputs.gram({length}))"
    return f"{way} ** 2" if all((each >= 0).all() for each in arrays) else way


def symmetric_ways(arrays: Sequence[Any], length: str) -> tuple[str, list[str]]:
    is_nonnegative = all((each >= 0).all() for each in arrays)
    general = f"draw(inputs.symmetric({length}))"
    if is_nonnegative and not any(each.diagonal().any() for each in arrays):
        if all(np.isin(each, (0, 1)).all() for each in arrays):
            return "a graph", [f"np.sign(draw(inputs.graph({length})))"]
        if any((each == 0).sum() > len(each) for each in arrays):
            return "a graph", [f"draw(inputs.graph({length}))"]
        return "distances", [f"draw(inputs.distances({length}))"]
    spectra = [np.linalg.eigvalsh(np.nan_to_num(each[:FEWEST_TELLING, :FEWEST_TELLING] * 1.0)) for each in arrays]
    if all(values[0] >= -KEPT * values[-1] for values in spectra):
        return "positive definite", [gram_way(arrays, length), general]
    return "symmetric", [f"np.abs({general})", general] if is_nonnegative else [general]


def spread_ways(arrays: Sequence[Any], shape: str) -> tuple[str, list[str]]:
    """Of the examples' size and signs. Failing that, within their very range, or nearer together."""
    values = np.nan_to_num(np.concatenate([each.ravel() for each in arrays]).real * 1.0, posinf=0, neginf=0)
    low, high = values.min(), values.max()
    if low >= 0 < high:
        top = 1.0 if 0.5 < high <= 1 else high
        shown, ranges = "positive", [(top / FEWEST_TELLING, top)]
    elif low < 0 and high <= 0:
        shown, ranges = "negative", [(low, low / FEWEST_TELLING)]
    else:
        reach = np.sqrt(3 * np.mean(values**2)) or 1.0  # an even spread with the same mean square
        shown, ranges = "", [(-reach, reach)]
    if f"{low:.2g}" != f"{high:.2g}":
        ranges.append((low, high))
    ranges.append((ranges[0][0] / DENSER, ranges[0][1] / DENSER))
    return shown, [f"draw(inputs.spread({float(f'{a:.2g}'):g}, {float(f'{b:.2g}'):g}, {shape}))" for a, b in ranges]


def structures_of(arrays: Sequence[Any]) -> list[str]:
    def holds(structure: str, array: Any) -> bool:
        try:
            return _is_close(eval(structure.format("A"), {"np": np, "A": array * 1.0}), array)
        except (ValueError, IndexError):  # it has too few axes
            return False

    first = max(arrays, key=np.size)
    if len(np.unique(first)) == 1:
        return []
    is_short = len(first) < FEWEST_ROWS
    structures: Sequence[str] = _STRUCTURES
    if all(map(_is_whole, arrays)):
        structures = () if is_short else _PLAIN_STRUCTURES
    if first.size == len(first) and not is_short:
        structures = (*structures, *_ORDERS)
    return [structure for structure in structures if all(holds(structure, each) for each in arrays)]
