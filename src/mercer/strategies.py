"""Hypothesis strategies for common kinds of items. Pass one as `items=`."""

import random
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy
from numpy.typing import NDArray

from mercer.errors import InputError
from mercer.runtime.drawing import draw

__all__ = ["bit_vectors", "integers", "latitude_longitude", "one_hot", "permutations", "replay", "spd_matrices"]


def integers(low: int = 0, high: int = 100) -> SearchStrategy[int]:
    """Python's own, from `low` to `high` inclusive, so that arithmetic on them is exact."""
    return st.integers(low, high)


def one_hot(size: int) -> SearchStrategy[NDArray[np.int64]]:
    """Arrays of `size` integers: one 1, and 0 elsewhere."""
    return st.integers(0, _checked(size) - 1).map(lambda at: (np.arange(size) == at).astype(np.int64))


def bit_vectors(size: int) -> SearchStrategy[NDArray[np.int64]]:
    """Arrays of `size` integers, each 0 or 1."""
    return st.tuples(*[st.integers(0, 1)] * _checked(size)).map(lambda bits: np.array(bits, np.int64))


def permutations(size: int) -> SearchStrategy[NDArray[np.int64]]:
    """Arrays that hold each of 0 to `size` − 1 once."""
    return st.permutations(range(_checked(size))).map(lambda order: np.array(order, np.int64))


def spd_matrices(size: int) -> SearchStrategy[NDArray[np.float64]]:
    """Symmetric positive definite matrices FFᵀ + I/100, with the entries of F from −2 to 2.

    The second term keeps them clear of singular, where logarithms and inverses lose their accuracy.
    """
    rows, columns = np.tril_indices(_checked(size))

    def matrix(entries: tuple[float, ...]) -> NDArray[np.float64]:
        factor = np.zeros((size, size))
        factor[rows, columns] = entries
        product = factor @ factor.T
        return np.asarray((product + product.T) / 2 + np.eye(size) / 100)

    return st.tuples(*[st.floats(-2, 2, allow_subnormal=False)] * len(rows)).map(matrix)


def latitude_longitude(*, radians: bool = False) -> SearchStrategy[NDArray[np.float64]]:
    """Arrays (latitude, longitude), from −90 to 90 and from −180 to 180 degrees."""
    places = st.tuples(st.floats(-90, 90, allow_subnormal=False), st.floats(-180, 180, allow_subnormal=False))
    return places.map(np.radians if radians else np.array)


def replay(strategy: SearchStrategy[Any], choices: Sequence[Any]) -> Any:
    """The item that a strategy makes from these choices. Regression tests use it for items that have no literal."""
    if (drawn := draw(strategy, random.Random(0), choices)) is None:
        raise InputError("the strategy no longer makes an item from these choices")
    return drawn.value


def _checked(size: int) -> int:
    if not isinstance(size, Integral) or size < 1:
        raise InputError(f"size must be a whole number from 1, not {size!r}")
    return size
