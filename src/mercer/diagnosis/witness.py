"""A few rows on which a matrix is indefinite, with weights that prove it.

The matrix may be too large to copy, so rows are gathered one at a time, where the search would prune a whole set.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, lapack

from mercer.diagnosis.matrices import Floats, Gram, bands
from mercer.subject.criteria import CRITERIA, Kind
from mercer.subject.domains import Array
from mercer.subject.weights import sizes_up_to, whole_weights

Rows = NDArray[np.intp]
_LONGEST_GROWTH = 150  # rows
_STARTING_WORK = 20_000  # starts × rows: a small matrix is tried from every row
_FEWEST_STARTS = 4
MOST_THINNED = 600  # rows, beyond which dropping them one at a time takes too long
_WEIGHT_SIZES = sizes_up_to(10**12)  # so that any sum of weights is a float exactly
_LONG_WEIGHTS = (10**6, 10**12)  # for more rows than anyone would check by hand
_TERM_ERROR = 64 * float(np.finfo(float).eps)  # two products, the reading of a decimal, and NumPy's pairwise sum


def few_rows(gram: Gram, shift: Array, vector: Array, failed_at: int) -> Rows:
    """Rows on which K + diag(shift) is indefinite, or else all up to `failed_at`.

    `vector` is roughly the lowest eigenvector.
    """
    order = np.argsort(-np.abs(vector), kind="stable")
    best = np.arange(failed_at + 1)
    starts = [*order[: max(_STARTING_WORK // gram.size, _FEWEST_STARTS)].tolist(), failed_at]
    for start in starts:
        if (grown := _grown(gram, shift, start, min(2 * len(best), _LONGEST_GROWTH))) is not None:
            best = min(best, _thinned(gram, shift, grown), key=len)
        if len(best) <= 2:
            return np.sort(best)
    size = _LONGEST_GROWTH
    # If the fault is spread thinly over many rows, try ever more of the heaviest.
    while len(best) > _LONGEST_GROWTH and size < 2 * min(len(best), MOST_THINNED):
        if info := lapack.dpotrf(_shifted(gram, shift, order[:size]).T, overwrite_a=True)[1]:
            best = min(best, order[:info], key=len)
            break
        size *= 2
    return np.sort(_thinned(gram, shift, best))


def _shifted(gram: Gram, shift: Array, rows: Rows) -> Array:
    """With a diagonal of about 1."""
    inverse = gram.scales[rows] ** -0.5
    return np.asarray((gram.on(rows) + np.diag(shift[rows])) * inverse * inverse[:, None])


def _grown(gram: Gram, shift: Array, start: int, most: int) -> Rows | None:
    """Condition on the rows that best explain the row `start`, until some row is left a negative variance."""

    def column(row: int) -> Array:
        values = gram.piece(row, slice(None)).astype(float)
        values[row] += shift[row]
        return values

    variances, covariances = gram.diagonal + shift, column(start)
    factor, is_free = np.zeros((most, gram.size)), np.ones(gram.size, bool)
    chosen: list[int] = []
    for step in range(min(most, gram.size)):
        left = np.where(is_free, variances / gram.scales, np.inf)
        if not left.min() > 0:
            return np.array([*chosen, int(left.argmin())])
        gains = np.where(is_free, np.abs(covariances) / np.sqrt(np.abs(variances)), -1)
        gains[start] = -1
        row = int(gains.argmax())
        if gains[row] <= 0:
            break
        factor[step] = (column(row) - factor[:step, row] @ factor[:step]) / variances[row] ** 0.5
        variances = variances - factor[step] ** 2
        covariances = covariances - factor[step] * factor[step, start]
        is_free[row] = False
        chosen.append(row)
    return None


def _thinned(gram: Gram, shift: Array, rows: Rows) -> Rows:
    """Drop rows until each is needed. The matrix is definite without its last row, so has one negative eigenvalue.

    Then it stays indefinite without row i exactly when (A⁻¹)ᵢᵢ = det A₋ᵢ / det A is positive.
    """
    if not 2 <= len(rows) <= MOST_THINNED:
        return rows
    inverse = np.linalg.pinv(_shifted(gram, shift, rows), rcond=0, hermitian=True)
    while len(rows) > 1 and (diagonal := inverse.diagonal()).max() > 0:
        # The last column is a negative direction, so this is about what each row adds to it.
        worth = np.where(diagonal > 0, inverse[diagonal.argmin()] ** 2 / diagonal, np.inf)
        row = int(worth.argmin())
        kept = np.arange(len(rows)) != row
        column = inverse[kept, row]
        rows, inverse = rows[kept], inverse[kept][:, kept] - np.outer(column, column / diagonal[row])
    return rows


def lowest_direction(gram: Gram, rows: Rows) -> Array:
    inverse = gram.scales[rows] ** -0.5
    return np.asarray(eigh(gram.on(rows) * inverse * inverse[:, None], subset_by_index=(0, 0))[1][:, 0] * inverse)


def proving_weights(array: Floats, rows: Rows, direction: Array, kind: Kind) -> tuple[Array, float] | None:
    """The smallest whole weights along `direction` for which vᵀAv has the wrong sign for certain, and vᵀAv."""
    sizes = _WEIGHT_SIZES if len(rows) <= _LONGEST_GROWTH else _LONG_WEIGHTS
    for size, weights in zip(sizes, whole_weights(direction, kind, sizes), strict=True):
        unit = 2.0 ** int(np.frexp(size * len(rows))[1])  # dividing by it is exact, and keeps the sums finite
        sums, error = [], 0.0
        for band in bands(len(rows)):
            terms = (array[rows[band]].take(rows, axis=1) * (weights / unit) * (weights[band, None] / unit)).ravel()
            sums.append(terms.sum())
            error += _TERM_ERROR * np.abs(terms).sum() + terms.size * math.ulp(0.0)  # a term may underflow
        value = math.fsum(sums)
        if CRITERIA[kind].sign * value < -error:
            return weights, value * unit**2
    return None
