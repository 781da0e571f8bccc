"""What the entries show without any algebra: infinities, asymmetry, repeated rows and earlier rounding."""

from collections.abc import Iterator

import numpy as np

from mercer.diagnosis.matrices import Floats, Gram, bands, tiles

Entries = list[tuple[int, int, float]]
_SHOWN = 5
# By the size of a float, as shares of the largest entry or of the diagonal. Products summed in another order differ by
# less than the first. Two rows within the second leave a pivot with a third of its digits at most.
_ASYMMETRY = {4: 1e-5, 8: 1e-10}
_NEARLY_EQUAL = {4: 1e-5, 8: 1e-10}
_LAST_DIGITS = {4: 1e-6, 8: 1e-13}  # as a share of the terms of a sum
_SMALLEST_DIFFERENCE = {4: 1e-3, 8: 1e-9}  # the least that is taken to be left of such terms
_SOLVED = {4: 1e-3, 8: 1e-6}  # what solving an ill-conditioned system leaves, as a share of its terms
_VISIBLE = 0.02  # of the largest entry
_SAMPLED = 64  # rows that show which format the entries have been through
_MOST_DIGITS = 12
_FORMATS = (("bfloat16", 8), ("float16", 11), ("float32", 24))  # with their bits


def not_finite(array: Floats) -> tuple[Entries, int, list[int]]:
    """The first such entries, their number, and the rows to blame."""
    counts = np.concatenate([np.count_nonzero(~np.isfinite(array[band]), axis=1) for band in bands(len(array))])
    rows = np.flatnonzero(counts)
    # One bad point spoils its whole row, and so one entry of every other row.
    rows = whole if 0 < len(whole := np.flatnonzero(counts > max(len(array) / 2, 1))) < len(rows) else rows
    entries = [(i, j) for i in rows[:_SHOWN].tolist() for j in np.flatnonzero(~np.isfinite(array[i]))[:_SHOWN].tolist()]
    return [(i, j, float(array[i, j])) for i, j in entries[:_SHOWN]], int(counts.sum()), rows.tolist()


def last_digits(gram: Gram, size: float, width: int) -> float:
    """The error to expect in entries of this size, computed in floats of this width.

    A posterior covariance is a small difference of terms of about 1, and keeps their rounding.
    """
    return _LAST_DIGITS[width] * max(size, min(1.0, gram.largest / _SMALLEST_DIFFERENCE[width]))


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
    i, j = sorted(worst[1:])
    return [(i, j, float(array[i, j])), (j, i, float(array[j, i]))] if count else [], count


def is_faint(gram: Gram, gap: float) -> bool:
    """Could a solver have left this asymmetry? It would be small, and in more than a few rows and their columns."""
    width, sample = gram.array.itemsize, np.s_[:: -(-gram.size // _SAMPLED)]
    block = gram.array[sample, sample]
    is_widespread = int(np.count_nonzero(block != block.T)) > block.size / 4
    return is_widespread and gap < min(_SOLVED[width] * max(gram.largest, 1), _VISIBLE * gram.largest)


def repeated_rows(gram: Gram) -> list[list[int]]:
    """Groups whose features are equal, or nearly: ‖φ(x) − φ(z)‖² = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ vanishes."""
    halves = (gram.diagonal * (1 - _NEARLY_EQUAL[gram.array.itemsize]) / 2).astype(gram.array.dtype)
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
    values = np.unique(np.abs(gram.array[:: -(-gram.size // _SAMPLED)])).astype(float)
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
        if are_whole(values * np.float64(10) ** (digits - order)):
            yield f"{digits - order} decimal{'s' * (digits - order != 1)}", 10.0 ** (order - digits) / 2, digits
        elif are_whole(mantissas * 10.0**digits):
            yield f"{digits} significant digits", 10.0 ** (order - digits) / 2, digits
        else:
            continue
        return
