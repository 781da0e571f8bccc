"""JAX compiles each operation again for each new shape, and the checks try over a hundred shapes."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Matrix = Callable[[Any, Any], Any]


def is_from_jax(result: object) -> bool:
    return "jax" in sys.modules and isinstance(result, sys.modules["jax"].Array)


def compiled_whole(matrix: Matrix) -> Matrix:
    """One compilation for each shape. Where the code cannot be traced, it is run as it stands."""
    compiled = sys.modules["jax"].jit(lambda X, Z: matrix(X, Z))

    def kernel(X: Any, Z: Any) -> Any:
        try:
            return np.asarray(compiled(X, Z))
        except Exception:
            return matrix(X, Z)

    return kernel
