"""Squared distances at the speed of a matrix product and nearly the accuracy of direct differences.

‖x − z‖² = ‖x‖² + ‖z‖² − 2xᵀz loses digits only when the result is far below ‖x‖². Centring makes that rare, and
the pairs that still cancel are computed again, so each entry keeps a small relative error wherever the points lie.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mercer.kernels.arguments import Array

Profile = Callable[[Array], object]  # maps a block of squared distances to kernel values, in place

CANCELLED = 2.0**-9  # a result below this share of ‖x‖² has lost nine bits, and is computed again
DIRECT_WORK = 1 << 17  # below this n·m·d, setting up the product costs more than it saves
BLOCK_ENTRIES = 1 << 15  # 256 KiB: a block stays in cache through all its passes


def radial(X: Array, Z: Array, profile: Profile) -> Array:
    """profile(‖x − z‖²) for every pair; exactly symmetric when X is Z."""
    if len(X) * Z.size <= DIRECT_WORK or min(len(X), len(Z)) < 8:
        out = direct(X, Z)
        profile(out)
        return out
    return _by_product(X, Z, profile, _centre(Z))


def direct(X: Array, Z: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(X, Z, "sqeuclidean"), dtype=np.float64)


def row_blocks(rows: int, columns: int, at_least: int = 1) -> Iterator[slice]:
    step = max(BLOCK_ENTRIES // columns, at_least, 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def recompute(out: Array, X: Array, Z: Array, chosen: NDArray[np.bool_]) -> None:
    """Put directly computed squared distances at the chosen entries."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    for part in row_blocks(len(rows), X.shape[1]):
        gaps = X.take(rows[part], axis=0) - Z.take(columns[part], axis=0)
        out[rows[part], columns[part]] = _squared_norms(gaps)


def _by_product(X: Array, Z: Array, profile: Profile, centre: Array | None) -> Array:
    out, x_norms, z_norms = _centred_products(X, Z, centre)
    # In many dimensions a repair is itself a matrix product, which needs tall blocks.
    for rows in row_blocks(len(X), len(Z), at_least=min(X.shape[1] // 4, len(X) // 8)):
        columns = slice(rows.start if X is Z else 0, None)
        block = out[rows, columns] * -2.0
        block += x_norms[rows, None]
        block += z_norms[columns]
        _repair(block, X[rows], Z[columns], block < CANCELLED * x_norms[rows, None])
        profile(block)
        if X is Z:
            corner = block[:, : len(block)]
            np.minimum(corner, corner.T, out=corner)
            out[columns, rows] = block.T
        out[rows, columns] = block
    return out


def _repair(block: Array, X: Array, Z: Array, cancelled: NDArray[np.bool_]) -> None:
    """Many cancelled pairs mean tight clusters: each is measured again about one of its own points."""
    if np.count_nonzero(cancelled) * (X.shape[1] + 16) > max(DIRECT_WORK, 2 * block.size):
        leaders = np.where(cancelled.any(axis=1), cancelled.argmax(axis=1), -1)
        for leader in np.unique(leaders[leaders >= 0]):
            rows = np.flatnonzero(leaders == leader)
            columns = np.flatnonzero(cancelled[rows].any(axis=0))
            A, B = X[rows], Z[columns]
            is_small = len(A) * B.size <= DIRECT_WORK or len(A) < 8
            block[np.ix_(rows, columns)] = direct(A, B) if is_small else _by_product(A, B, np.asarray, Z[leader])
    else:
        recompute(block, X, Z, cancelled)


def _centre(Z: Array) -> Array | None:
    """A median of a few rows, or None if the origin serves as well.

    Unlike a mean it is made of the data's own coordinates, so distances between integers stay exact.
    """
    few = Z[:: len(Z) // 16 + 1]
    median: Array = np.sort(few, axis=0)[len(few) // 2]
    return median if median @ median > 8 * _squared_norms(few - median).min() else None


def _centred_products(X: Array, Z: Array, centre: Array | None) -> tuple[Array, Array, Array]:
    """Inner products and squared norms about the centre. Centred copies never take half the result's memory."""
    if centre is None:
        return X @ Z.T, _squared_norms(X), _squared_norms(Z)
    out, x_norms, z_norms = np.empty((len(X), len(Z))), np.empty(len(X)), np.empty(len(Z))
    panel = out.size // (6 * X.shape[1])
    for rows in row_blocks(len(X), X.shape[1], at_least=panel):
        A = X[rows] - centre
        x_norms[rows] = _squared_norms(A)
        for columns in row_blocks(len(Z), Z.shape[1], at_least=panel):
            if X is Z and columns.start < rows.start:
                out[rows, columns] = out[columns, rows].T
                continue
            B = A if X is Z and columns == rows else Z[columns] - centre
            if rows.start == 0:
                z_norms[columns] = _squared_norms(B)
            np.matmul(A, B.T, out=out[rows, columns])
    return out, x_norms, z_norms


def _squared_norms(A: Array) -> Array:
    norms: Array = np.einsum("ij,ij->i", A, A)
    return norms
