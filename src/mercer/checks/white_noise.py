"""Kernels that add white noise, or jitter, to the diagonal when their two sets are equal.

That is the usual way to write k(X) with two arguments. Only the `gram` check should see it: elsewhere it would look
like a dependence on the batch, and it could hide a negative eigenvalue.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.subject.domains import Array
from mercer.subject.libraries.model import Kernel

Matrix = Callable[[Any, Any], Any]

_ROUNDING = 1e-13  # of an entry: one that changes by less has only been summed in another order
_OFF_DIAGONAL = 1e-5  # of the largest entry: what float32 may change elsewhere when a row is added


def without_noise(matrix: Matrix, outputs: int = 1) -> Matrix:
    """The kernel, never shown two equal sets: the second gets one more row, whose columns are then dropped."""

    def kernel(X: Any, Z: Any) -> Any:
        if isinstance(Z, list):  # items, which may have no test for equality
            return np.asanyarray(matrix(X, Z + Z[:1]))[:, :-outputs] if len(X) == len(Z) else matrix(X, Z)
        if X.shape != Z.shape or not (X.dtype == object or np.allclose(X, Z) or np.allclose(Z, X)):
            return matrix(X, Z)
        return np.asanyarray(matrix(X, np.vstack([Z, Z[:1]])))[:, :-outputs]

    return kernel


def with_noise_in_gram_alone(kernel: Kernel) -> Kernel:
    gram = kernel.gram or (lambda X: kernel.matrix(X, X))
    return replace(kernel, matrix=without_noise(kernel.matrix, kernel.outputs), gram=gram)


def is_white_noise(on_equal_sets: Array, otherwise: Array) -> bool:
    """Do two Gram matrices differ on the diagonal alone, where the first is larger?"""
    excess, size = on_equal_sets - otherwise, np.abs(otherwise).max()
    added = np.diag(excess)
    elsewhere = np.abs(excess - np.diag(added)).max()
    is_raised = added > _ROUNDING * np.abs(np.diag(otherwise))
    return bool(is_raised.any() and added.min() >= -_ROUNDING * size and elsewhere <= _OFF_DIAGONAL * size)
