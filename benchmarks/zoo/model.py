"""A kernel whose validity on a box is known, and the distances that most such kernels are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Points = NDArray[Any]
Kernel = Callable[[Any, Any], Any]
Profile = Callable[[Any], Any]


@dataclass(frozen=True)
class Case:
    """On [low, high]^dim. Model-labelled, from the known conditions for each family."""

    name: str
    kernel: Kernel
    dim: int
    low: float
    high: float
    why: str
    valid: bool
    smallest_known: int | None = None  # the fewest points that an earlier, rough search needed


def invalid(name: str, kernel: Kernel, dim: int, low: float, high: float, why: str, known: int | None = None) -> Case:
    return Case(name, kernel, dim, low, high, why, False, known)


def valid(name: str, kernel: Kernel, dim: int, low: float, high: float, why: str) -> Case:
    return Case(name, kernel, dim, low, high, why, True)


def gaps(X: Points, Z: Points) -> Any:
    return X[:, None, :] - Z[None, :, :]


def sq(X: Points, Z: Points) -> Any:
    return (gaps(X, Z) ** 2).sum(-1)


def dist(X: Points, Z: Points) -> Any:
    return np.sqrt(sq(X, Z))


def expanded_sq(X: Points, Z: Points) -> Any:
    """The usual fast formula, with its cancellation error."""
    return np.maximum((X * X).sum(1)[:, None] + (Z * Z).sum(1)[None, :] - 2 * X @ Z.T, 0)


def lengths(X: Points, Z: Points) -> Any:
    return np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))


def cosine(X: Points, Z: Points) -> Any:
    U, V = (A / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 1e-300) for A in (X, Z))
    return np.clip(U @ V.T, -1, 1)


def radial(profile: Profile, scale: float = 1.0) -> Kernel:
    return lambda X, Z: profile(cdist(X, Z) / scale)


def in_type(kernel: Kernel, dtype: type[Any] = np.float32) -> Kernel:
    return lambda X, Z: kernel(X.astype(dtype), Z.astype(dtype))
