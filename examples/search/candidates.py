"""Kernels to try `mercer find` on. The last two are valid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def periodic(X: NDArray[Any], Z: NDArray[Any], period: float = 1.0) -> Any:
    """Valid on the line. Applied to a distance in the plane, it is not."""
    distances = np.linalg.norm(X[:, None, :] - Z[None, :, :], axis=-1)
    return np.exp(-2 * np.sin(np.pi * distances / period) ** 2)


def triangle(x: NDArray[Any], z: NDArray[Any], reach: float = 1.0) -> Any:
    """Written for single points. It too is valid on the line only."""
    return max(0, 1 - np.linalg.norm(x - z) / reach)


def rbf_float32(X: NDArray[Any], Z: NDArray[Any]) -> Any:
    """Valid, although rounding gives its matrices negative eigenvalues."""
    X, Z = X.astype(np.float32), Z.astype(np.float32)
    return np.exp(X @ Z.T - (X * X).sum(1)[:, None] / 2 - (Z * Z).sum(1) / 2)


def laplace(X: NDArray[Any], Z: NDArray[Any]) -> Any:
    """Valid apart from the floor, which keeps the root's slope finite."""
    squares = ((X[:, None, :] - Z[None, :, :]) ** 2).sum(axis=-1)
    return np.exp(-np.sqrt(np.maximum(squares, 1e-6)))
