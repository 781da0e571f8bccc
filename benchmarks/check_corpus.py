"""What the faulty and the sound kernels for `check_kernel` are built from. They are synthetic and model-labelled."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

Matrix = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Case:
    name: str
    check: str | None  # the check that fails; None for a sound kernel
    kernel: object
    options: dict[str, Any] = field(default_factory=dict)


def case(name: str, check: str | None, kernel: object, **options: Any) -> Case:
    return Case(name, check, kernel, options)


def squares(X: Any, Z: Any) -> Any:
    return ((X[:, None] - Z[None]) ** 2).sum(-1)


def expanded(X: Any, Z: Any) -> Any:
    return (X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T


def rbf(X: Any, Z: Any, width: float = 1.0) -> Any:
    return np.exp(-cdist(X, Z, "sqeuclidean") / (2 * width**2))


def fast_rbf(X: Any, Z: Any) -> Any:
    return np.exp(-np.maximum(expanded(X, Z), 0) / 2)


def fast_laplace(X: Any, Z: Any) -> Any:
    return np.exp(-np.sqrt(np.maximum(expanded(X, Z), 0)))


def single(kernel: Matrix) -> Matrix:
    return lambda X, Z: kernel(X.astype(np.float32), Z.astype(np.float32))


def radial(profile: Callable[[Any], Any]) -> Matrix:
    return lambda X, Z: profile(cdist(X, Z))


def cosines(X: Any, Z: Any) -> Any:
    return X @ Z.T / np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))


def switched(large: Callable[[int, int], bool], other: Matrix) -> Matrix:
    return lambda X, Z: (other if large(len(X), len(Z)) else rbf)(X, Z)


def cached(key: Callable[[Any], object]) -> Matrix:
    store: dict[object, Any] = {}
    return lambda X, Z: store.setdefault((key(X), key(Z)), rbf(X, Z)).copy()


def on_one_set(one_set: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda X, Z=None: one_set(X) if Z is None else rbf(X, Z)


def matern(r: Any, root: float = 3**0.5) -> Any:
    return (1 + root * r) * np.exp(-root * r)


def quadratic_features(X: Any, middle: float = 2**0.5) -> Any:
    return np.column_stack([X[:, 0] ** 2, middle * X[:, 0] * X[:, 1], X[:, 1] ** 2])


FAR: dict[str, Any] = {"low": 1e6, "high": 1e6 + 10}
