"""The user's matrix, read in pieces, and what its entries show without any algebra."""

import copy
import math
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

Entries = list[tuple[int, int, float]]
_SHOWN = 5
# By the size of a float, as shares of the largest entry or of the diagonal. Products summed in another order differ by
# less than the first. Two rows within the second leave a pivot with a third of its digits at most.
_ASYMMETRY = {4: 1e-5, 8: 1e-10}
_NEARLY_EQUAL = {4: 1e-5, 8: 1e-10}
_LAST_DIGITS = {4: 1e-6, 8: 1e-13}  # as a share of the terms of a sum
_SMALLEST_DIFFERENCE = {4: 1e-3, 8: 1e-9}  # the least that is taken to be left of such terms
_LARGEST_TERMS = {4: 1e4, 8: 1e8}  # entries on a coarser grid than such terms leave are plain fractions, such as 3/4
_SOLVED = {4: 2e-2, 8: 1e-6}  # what an ill-conditioned system or an expanded square leaves, as a share of its terms
_VISIBLE = 0.02  # of the largest entry
# BLAS sums the last few rows of a product in another order. In float64 that stays below `_ASYMMETRY`.
_AT_EDGES = {4: 1e-3, 8: 0.0}
_COMPARABLE = 0.01  # of the worst asymmetry: a slip stands out from the rounding by more, and rounding does not
_FEW_ROWS, _MANY_PAIRS = 2, 8  # that slips may spoil, and that they do not
_SAMPLED = 64  # rows that show which format the entries have been through
_MOST_DIGITS = 12
_FORMATS = (("bfloat16", 8), ("float16", 11), ("float32", 24))  # with their bits


def as_array(given: Any, name: str) -> NDArray[Any]:
    """An array, a tensor, a data frame, or a sparse or lazy matrix, in its own dtype and if possible with no copy."""
    try:
        for method in ("detach", "to_dense", "toarray", "detach", "cpu"):  # the first spares a lazy matrix's cache
            if hasattr(given, method):
                given = getattr(given, method)()
        if str(getattr(given, "dtype", "")) == "torch.bfloat16":
            given = given.float()
        array = np.asarray(given)
        if array.dtype.kind in "OV":
            array = array.astype(np.float32 if array.dtype.name == "bfloat16" else float)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return np.where(np.ma.getmask(given), np.nan, array) if np.ma.is_masked(given) else array


def covariance_of(target: Any) -> NDArray[Any] | None:
    """Of a multivariate normal, or a batch of them. None for anything else."""
    if hasattr(type(target), "mvn"):  # BoTorch's posterior
        target = target.distribution
    if type(target).__name__ == "multivariate_normal_frozen":
        return as_array(target.cov, "the covariance")
    for name in ("lazy_covariance_matrix", "covariance_matrix"):
        if hasattr(type(target), name):
            return as_array(getattr(copy.copy(target), name), "the covariance")  # reading it fills a cache
    return None


def as_square(given: Any, name: str = "the matrix") -> Floats:
    """In the type that LAPACK would factorise it in."""
    array = as_array(given, name)
    if array.ndim != 2 or len(array) != array.shape[1] or not array.size:
        message = f"{name} must be square, not of shape {array.shape}"
        if array.size > 1 and array.ndim > 2:
            message += "; give one matrix of the batch"
        elif array.size > 1:
            message += "; if these are points, give the kernel too"
        raise InputError(message)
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


class Symmetrised(Gram):
    """(K + Kᵀ) / 2, with no copy."""

    def piece(self, rows: Any, columns: Any) -> Floats:
        return np.asarray(self.array[rows, columns] / 2 + self.array[columns, rows].T / 2)

    def times(self, vector: Array) -> Array:
        return np.asarray(super().times(vector) / 2 + vector.astype(self.array.dtype) @ self.array / 2)


class Merged(Gram):
    """For factorising only the rows that are kept, with no copy: the others become rows of the identity."""

    def __init__(self, array: Floats, dropped: list[int]) -> None:
        super().__init__(array)
        self.is_dropped = np.isin(np.arange(self.size), dropped)

    def piece(self, rows: Any, columns: Any) -> Floats:
        places = np.arange(self.size)
        identity = np.equal.outer(places[rows], places[columns])
        is_replaced = np.logical_or.outer(self.is_dropped[rows], self.is_dropped[columns])
        return np.asarray(np.where(is_replaced, identity, self.array[rows, columns]))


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


def not_finite(array: Floats) -> tuple[Entries, int, list[int]]:
    """The first such entries, their number, and the rows to blame."""
    counts = np.concatenate([np.count_nonzero(~np.isfinite(array[band]), axis=1) for band in bands(len(array))])
    rows = np.flatnonzero(counts)
    # One bad point spoils its whole row, and so one entry of every other row.
    spoilt = np.flatnonzero(counts > max(len(array) / 2, 1))
    if len(spoilt):
        rows = spoilt
    entries = [(i, j) for i in rows[:_SHOWN].tolist() for j in np.flatnonzero(~np.isfinite(array[i]))[:_SHOWN].tolist()]
    return [(i, j, float(array[i, j])) for i, j in entries[:_SHOWN]], int(counts.sum()), rows.tolist()


def last_digits(gram: Gram, size: float, width: int) -> float:
    """The error to expect in entries of this size, computed in floats of this width.

    A posterior covariance is a small difference of terms of about 1, and keeps their rounding.
    """
    return _LAST_DIGITS[width] * max(size, min(1.0, gram.largest / _SMALLEST_DIFFERENCE[width]))


def subtracted_size(gram: Gram) -> float:
    """A difference is a multiple of its terms' last place, so the variances' lowest bits show how large those were."""
    fractions, exponents = np.frexp(gram.diagonal[gram.diagonal != 0])
    if not len(fractions):
        return 0.0
    bits = np.finfo(float).nmant + 1
    whole = np.ldexp(fractions, bits).astype(np.int64)
    size = float(np.median(np.ldexp((whole & -whole).astype(float), exponents - bits))) / gram.eps
    return size if size <= _LARGEST_TERMS[gram.array.itemsize] else 0.0


def is_vanishing(gram: Gram) -> NDArray[np.bool_]:
    """For each row: is its variance no more than the rounding of the others?"""
    return np.asarray(gram.diagonal <= last_digits(gram, gram.largest, gram.array.itemsize))


def asymmetric(gram: Gram, allowed: float = 0.0) -> tuple[Entries, int]:
    """The two entries that differ most from each other, and the number of pairs that differ beyond rounding."""
    array, worst, count = gram.array, (0.0, 0, 0), 0
    tolerance = max(_ASYMMETRY[array.itemsize] * gram.largest, last_digits(gram, 0.0, array.itemsize), allowed)
    for rows, columns in tiles(gram.size):
        gaps = np.abs(array[rows, columns] - array[columns, rows].T)
        if (gap := float(gaps.max())) > tolerance:
            i, j = divmod(int(gaps.argmax()), gaps.shape[1])
            worst = max(worst, (gap, rows.start + i, columns.start + j))
            count += int(np.count_nonzero(gaps > tolerance)) // (2 if rows == columns else 1)
    if not count:
        return [], 0
    i, j = sorted(worst[1:])
    return [(i, j, float(array[i, j])), (j, i, float(array[j, i]))], count


def is_faint(gram: Gram, gap: float) -> bool:
    """Could arithmetic have left this asymmetry? It would be small, and in more than a few rows and their columns."""
    array = gram.array
    if gap >= min(_SOLVED[array.itemsize] * max(gram.largest, 1), _VISIBLE * gram.largest):
        return False
    if gap < _AT_EDGES[array.itemsize] * gram.largest:
        return True
    by_row = np.concatenate(
        [
            np.count_nonzero(np.abs(array[band] - array[:, band].T) > _COMPARABLE * gap, axis=1)
            for band in bands(gram.size)
        ]
    )
    elsewhere = by_row.sum() / 2 - np.sort(by_row)[-_FEW_ROWS:].sum()  # pairs outside the worst rows
    return bool(elsewhere >= min(gram.size / 2, _MANY_PAIRS))


def repeated_rows(gram: Gram) -> list[list[int]]:
    """Groups whose features are equal, or nearly: ‖φ(x) − φ(z)‖² = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ vanishes."""
    halves = (gram.diagonal * (1 - _NEARLY_EQUAL[gram.array.itemsize]) / 2).astype(gram.array.dtype)
    halves[is_vanishing(gram)] = np.inf  # such rows are alike without being the same point
    first = np.arange(gram.size)
    for rows, columns in tiles(gram.size):
        near = gram.piece(rows, columns) - halves[columns] >= halves[rows, None]
        if near.any():
            first[rows] = np.minimum(
                first[rows], np.where(near.any(axis=1), near.argmax(axis=1) + columns.start, gram.size)
            )
    groups: dict[int, list[int]] = {}
    for row in np.flatnonzero(first < np.arange(gram.size)).tolist():
        first[row] = first[first[row]]
        groups.setdefault(int(first[row]), [int(first[row])]).append(row)
    return sorted(groups.values())


def earlier_rounding(gram: Gram) -> tuple[str, float, int]:
    """The coarsest format that holds the entries, the error that it brings, and its significant digits."""
    values = np.unique(np.abs(gram.array[:: math.ceil(gram.size / _SAMPLED)])).astype(float)
    if (values == np.rint(values)).all():  # counts are exact
        return "", 0.0, 0
    return max(_formats(gram, values[values > 0]), key=lambda found: found[1], default=("", 0.0, 0))


def _formats(gram: Gram, values: Floats) -> Iterator[tuple[str, float, int]]:
    def are_whole(scaled: Floats) -> bool:
        return bool((np.abs(scaled - np.rint(scaled)) <= 2 * gram.eps * scaled).all())

    fractions, order = np.frexp(values)[0], int(np.ceil(np.log10(gram.largest)))
    for name, bits in _FORMATS:
        # With far fewer bits they are plain fractions, such as 3/4.
        if 2.0**-bits > gram.eps and are_whole(fractions * 2**bits) and not are_whole(fractions * 2 ** (bits - 3)):
            yield name, 2.0 ** (1 - bits) * gram.largest, bits // 2
    mantissas = values / 10 ** (np.floor(np.log10(values)) + 1)
    for digits in range(1, min(_MOST_DIGITS, int(-np.log10(gram.eps)) - 1) + 1):
        decimals, error = digits - order, 10.0 ** (order - digits) / 2
        if are_whole(values * np.float64(10) ** decimals):
            yield "1 decimal" if decimals == 1 else f"{decimals} decimals", error, digits
            return
        if are_whole(mantissas * 10.0**digits):
            yield f"{digits} significant digits", error, digits
            return
