"""SciPy's and scikit-learn's distances between two sets, on symbols."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.formulas.tracing.symbols import marked, refuse

_ALIASES = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock", "corr": "correlation"}


def as_symbols(values: Any) -> Any:
    return marked(np.asarray(values, dtype=object))


def lengths(X: Any) -> Any:
    return np.sqrt((X * X).sum(axis=-1))


def centred(X: Any) -> Any:
    return X - X.mean(axis=-1, keepdims=True)


def _cosine(x: Any, z: Any) -> Any:
    return 1 - (x * z).sum(axis=-1) / (lengths(x) * lengths(z))


def _minkowski(x: Any, z: Any, p: float = 2, w: Any = None) -> Any:
    if p == np.inf and w is None:
        return abs(x - z).max(axis=-1)
    total = (abs(x - z) ** p * (1 if w is None else w)).sum(axis=-1)
    return total if p == 1 else np.sqrt(total) if p == 2 else np.power(total, 1 / p)


def _haversine(x: Any, z: Any) -> Any:
    halves = np.sin((x - z) / 2) ** 2
    return 2 * np.arcsin(np.sqrt(halves[..., 0] + np.cos(x[..., 0]) * np.cos(z[..., 0]) * halves[..., 1]))


# Each takes points along the last axis.
METRICS: dict[str, Callable[..., Any]] = {
    "sqeuclidean": lambda x, z, w=1: ((x - z) ** 2 * w).sum(axis=-1),
    "euclidean": lambda x, z, w=1: np.sqrt(METRICS["sqeuclidean"](x, z, w)),
    "seuclidean": lambda x, z, V: np.sqrt(((x - z) ** 2 / V).sum(axis=-1)),
    "mahalanobis": lambda x, z, VI: np.sqrt(((x - z) @ np.asarray(VI) * (x - z)).sum(axis=-1)),
    "cityblock": lambda x, z, w=1: (abs(x - z) * w).sum(axis=-1),
    "chebyshev": lambda x, z: _minkowski(x, z, np.inf),
    "minkowski": _minkowski,
    "cosine": _cosine,
    "correlation": lambda x, z: _cosine(centred(x), centred(z)),
    "braycurtis": lambda x, z: abs(x - z).sum(axis=-1) / abs(x + z).sum(axis=-1),
    "hamming": lambda x, z: as_symbols(np.not_equal(np.asarray(x), np.asarray(z), dtype=object)).mean(axis=-1),
}


def between(X: Any, Y: Any = None, metric: Any = "euclidean", **options: Any) -> Any:
    X, Y = as_symbols(X), as_symbols(X if Y is None else Y)
    if callable(metric):
        return as_symbols([[metric(x, z, **options) for z in Y] for x in X])
    if metric == "haversine":  # scikit-learn's alone
        return _haversine(X[:, None], Y[None])
    if (name := _ALIASES.get(metric, metric)) not in METRICS:
        refuse(f"it measures distance by {metric!r}")
    return METRICS[name](X[:, None], Y[None], **options)


def within(X: Any, metric: Any = "euclidean", **options: Any) -> Any:
    return between(X, X, metric, **options)[np.triu_indices(len(X), 1)]


def square_form(distances: Any) -> Any:
    if np.ndim(distances) != 1:
        refuse("it condenses a square matrix")
    size = round((1 + np.sqrt(1 + 8 * len(distances))) / 2)
    square, (rows, columns) = as_symbols(np.zeros((size, size), int)), np.triu_indices(size, 1)
    square[rows, columns] = square[columns, rows] = distances
    return square
