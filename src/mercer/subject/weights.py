"""Weights for a witness: whole numbers along a direction, whether it holds floats or fractions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.subject.criteria import Kind

# What to try as the largest weight: every size that is easy by hand, and then ever longer strides.
_SIZES = (*range(1, 21), 30, 50, 100, 300, *(10**power for power in (*range(3, 14), 15, 20, 30, 50, 100, 200)))


def sizes_up_to(most: int) -> list[int]:
    return [size for size in _SIZES if size <= most]


def whole_weights(direction: NDArray[Any], kind: Kind, sizes: Sequence[int] = _SIZES) -> NDArray[Any]:
    """A row for each size: the direction, stretched until its largest entry has that size, and rounded.

    The first weight that is not 0 is positive, and a variogram's weights sum to zero.
    """
    factors = np.array(sizes, dtype=direction.dtype) / np.abs(direction).max()
    rounded = np.frompyfunc(round, 1, 1) if direction.dtype == object else np.rint
    weights: NDArray[Any] = rounded(np.outer(factors, direction))
    rows = np.arange(len(weights))
    if kind == "variogram":
        weights[rows, np.abs(weights).argmax(axis=1)] -= weights.sum(axis=1)
    firsts = weights[rows, (weights != 0).argmax(axis=1)]
    weights[firsts < 0] *= -1
    return weights


def on_differences(matrix: NDArray[Any]) -> NDArray[Any]:
    """The same quadratic form on the vectors eᵢ − e₀, which span the weights that sum to zero."""
    return np.asarray(matrix[1:, 1:] - matrix[:1, 1:] - matrix[1:, :1] + matrix[:1, :1])
