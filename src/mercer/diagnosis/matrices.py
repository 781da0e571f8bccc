"""The user's matrix, read in pieces, so that the only large array beside it is the one that is factorised."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mercer.errors import InputError
from mercer.subject.domains import Array

Floats: TypeAlias = NDArray[Any]  # float32 or float64
MAX_ROWS = 50_000
_TILE = 256  # rows and columns of a piece that stays in the cache, even when it is transposed
_BAND = 1 << 17  # numbers in a piece of whole rows

# Rounding may move an eigenvalue by this many units in the last place of the largest sum of a row. In float64
# there is room for the few digits that ordinary code loses; in float32 that would hide real faults.
_ULPS = {4: 8, 8: 256}
_ULPS_OF_LARGEST = {4: 16, 8: 256}  # for a row that is tiny by cancellation, and so keeps the rounding of the others


def as_array(given: Any, name: str) -> NDArray[Any]:
    """An array, a tensor, a data frame, or a sparse or lazy matrix, in its own dtype and if possible with no copy."""
    try:
        for method in ("to_dense", "toarray", "detach", "cpu"):
            given = getattr(given, method)() if hasattr(given, method) else given
        array = np.asarray(given.float() if str(getattr(given, "dtype", "")) == "torch.bfloat16" else given)
        if array.dtype.kind in "OV":
            array = array.astype(np.float32 if array.dtype.name == "bfloat16" else float)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return np.where(np.ma.getmask(given), np.nan, array) if np.ma.is_masked(given) else array


def as_square(given: Any, name: str = "the matrix") -> Floats:
    """In the type that LAPACK would factorise it in."""
    array = as_array(given, name)
    if array.ndim != 2 or len(array) != array.shape[1] or not array.size:
        advice = "; give one matrix of the batch" if array.ndim > 2 else "; if these are points, give the kernel too"
        raise InputError(f"{name} must be square, not of shape {array.shape}{advice * (array.size > 1)}")
    if len(array) > MAX_ROWS:
        raise InputError(f"{name} has {len(array):,} rows; the limit is {MAX_ROWS:,}")
    array = array.astype(np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else float, copy=False)
    return array if array.flags.forc else np.ascontiguousarray(array)


def tiles(size: int) -> Iterator[tuple[slice, slice]]:
    """Squares that cover the lower triangle."""
    for top in range(0, size, _TILE):
        for left in range(0, top + 1, _TILE):
            yield slice(top, min(top + _TILE, size)), slice(left, min(left + _TILE, size))


def bands(size: int) -> Iterator[slice]:
    height = max(1, _BAND // size)
    return (slice(top, top + height) for top in range(0, size, height))


class Gram:
    """A finite matrix that should be semidefinite, and is symmetric within rounding."""

    def __init__(self, array: Floats) -> None:
        self.array, self.size, self.eps = array, len(array), float(np.finfo(array.dtype).eps)
        self.tiny = float(np.finfo(array.dtype).tiny)  # smaller numbers are rounded as coarsely as this one

    def piece(self, rows: Any, columns: Any) -> Floats:
        """Each index is a slice or, for `rows`, a number."""
        return np.asarray(self.array[rows, columns])

    def on(self, rows: NDArray[np.intp]) -> Array:
        """The symmetric part on these rows, in float64."""
        half = self.array[np.ix_(rows, rows)].astype(float) / 2
        return np.asarray(half + half.T)

    def times(self, vector: Array) -> Array:
        return np.asarray(self.array @ vector.astype(self.array.dtype), float)

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self.array.diagonal(), float)

    @cached_property
    def largest(self) -> float:
        return float(max(self.array.max(), -self.array.min())) or 1.0

    @cached_property
    def scales(self) -> Array:
        """The size of the entries of each row, so that variables in different units count alike."""
        return np.maximum(self.diagonal, max(self.eps * self.largest, self.tiny))

    @cached_property
    def slack(self) -> Array:
        """What may be added to each diagonal entry of a matrix that is semidefinite within rounding."""
        inverse = (self.scales**-0.5).astype(self.array.dtype)
        sums = np.concatenate([np.abs(self.array[band]) @ inverse for band in bands(self.size)]) * inverse
        norm = min(max(float(sums.max()), 1.0), self.size)
        width = self.array.itemsize
        return self.eps * _ULPS[width] * norm * self.scales + self.eps * _ULPS_OF_LARGEST[width] * self.largest


class InnerProducts(Gram):
    """Gᵢⱼ = (Dᵢₒ + Dⱼₒ − Dᵢⱼ) / 2, from squared distances D and a row o as the origin.

    By Schoenberg's theorem the distances are Euclidean exactly when G is semidefinite.
    """

    def __init__(self, distances: Floats, origin: int) -> None:
        super().__init__(distances)
        self.origin, self._radii = origin, np.array(distances[origin])

    def piece(self, rows: Any, columns: Any) -> Floats:
        return np.asarray((np.add.outer(self._radii[rows], self._radii[columns]) - self.array[rows, columns]) / 2)

    def on(self, rows: NDArray[np.intp]) -> Array:
        radii = self._radii[rows].astype(float)
        return np.asarray((radii[:, None] + radii - super().on(rows)) / 2)

    def times(self, vector: Array) -> Array:
        return np.asarray((self._radii * vector.sum() + self._radii @ vector - super().times(vector)) / 2)

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self._radii - self.array.diagonal() / 2, float)

    @cached_property
    def scales(self) -> Array:
        return np.full(self.size, max(self.largest, self.tiny))
