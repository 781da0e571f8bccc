"""Squared distances at the speed of a matrix product and nearly the accuracy of direct differences.

‖x − z‖² = ‖x‖² + ‖z‖² − 2xᵀz loses digits only when the result is far below ‖x‖². Centring makes that rare, and
the pairs that still cancel are computed again, so each entry keeps a small relative error wherever the points lie.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mercer.kernels.arguments import Array
from mercer.kernels.blocks import BLOCK_ENTRIES, for_each_block, runs

Profile = Callable[[Array], object]  # maps a block of squared distances to kernel values, in place

CANCELLED = 2.0**-9  # a result below this share of ‖x‖² has lost nine bits, and is computed again
DIRECT_DIM = 10  # up to here, differences cost less than the product's passes
DIRECT_WORK = 1 << 17  # below this n·m·d, setting up the product costs more than it saves


def radial(X: Array, Z: Array, profile: Profile) -> Array:
    """profile(‖x − z‖²) for every pair; exactly symmetric when X is Z."""
    is_direct = _suits_direct(X, Z)
    if is_direct and len(X) * len(Z) <= BLOCK_ENTRIES:
        profile(out := direct(X, Z))
        return out
    out = np.empty((len(X), len(Z))) if is_direct else _by_product(X, Z, _centre(Z))

    def finish(rows: slice) -> None:
        columns = _needed(rows, X is Z)
        block = direct(X[rows], Z[columns]) if is_direct else np.ascontiguousarray(out[rows, columns])
        profile(block)
        if X is Z:
            corner = block[:, : len(block)]
            np.copyto(corner, corner.T, where=np.tri(len(corner), k=-1, dtype=bool))
            out[rows.stop :, rows] = block[:, len(block) :].T
        out[rows, columns] = block

    for_each_block(finish, *out.shape)
    return out


def direct(X: Array, Z: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(X, Z, "sqeuclidean"), dtype=np.float64)


def recompute(out: Array, X: Array, Z: Array, chosen: NDArray[np.bool_]) -> None:
    """Put directly computed squared distances at the chosen entries."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    for part in runs(len(rows), BLOCK_ENTRIES // X.shape[1] + 1):
        gaps = X.take(rows[part], axis=0) - Z.take(columns[part], axis=0)
        out[rows[part], columns[part]] = _squared_norms(gaps)


def _suits_direct(X: Array, Z: Array) -> bool:
    return X.shape[1] <= DIRECT_DIM or len(X) * Z.size <= DIRECT_WORK or min(len(X), len(Z)) < 8


def _needed(rows: slice, is_symmetric: bool) -> slice:
    """The columns to compute for these rows."""
    return slice(rows.start if is_symmetric else 0, None)


def _by_product(X: Array, Z: Array, centre: Array | None) -> Array:
    """Squared distances; when X is Z, only on and above the diagonal."""
    out, x_norms, z_norms = _centred_products(X, Z, centre)
    cancelled = np.zeros(out.shape, dtype=bool)

    def expand(rows: slice) -> None:
        columns = _needed(rows, X is Z)
        block = np.ascontiguousarray(out[rows, columns])
        block *= -2.0
        block += x_norms[rows, None]
        block += z_norms[columns]
        np.less(block, CANCELLED * x_norms[rows, None], out=cancelled[rows, columns])
        out[rows, columns] = block

    for_each_block(expand, *out.shape)
    if X is Z:
        np.fill_diagonal(out, 0)
        np.fill_diagonal(cancelled, False)
    if np.count_nonzero(cancelled) * (X.shape[1] + 8) > max(DIRECT_WORK, out.size // 2):
        _measure_clusters(out, X, Z, cancelled)
    recompute(out, X, Z, cancelled)
    return out


def _measure_clusters(out: Array, X: Array, Z: Array, cancelled: NDArray[np.bool_]) -> None:
    """Many cancelled pairs mean tight clusters: measure each large one again, about one of its own points."""
    last = len(Z) - 1 - cancelled[:, ::-1].argmax(axis=1)  # the last, since only the upper triangle may be marked
    leaders = np.where(cancelled[np.arange(len(X)), last], last, -1)
    for leader in np.unique(leaders[leaders >= 0]):
        members = np.flatnonzero(leaders == leader)
        if len(members) < 8:
            continue
        for rows in np.array_split(members, 1 + 4 * len(members) // len(X)):  # in parts, to bound the memory
            columns = np.flatnonzero(cancelled[rows].any(axis=0))
            A, B = X[rows], Z[columns]
            out[np.ix_(rows, columns)] = direct(A, B) if _suits_direct(A, B) else _by_product(A, B, Z[leader])
            cancelled[rows] = False


def _centre(Z: Array) -> Array | None:
    """A median of a few rows, or None if the origin serves as well.

    Unlike a mean it is made of the data's own coordinates, so distances between integers stay exact.
    """
    few = Z[:: len(Z) // 16 + 1]
    median: Array = np.sort(few, axis=0)[len(few) // 2]
    return median if median @ median > 8 * _squared_norms(few - median).min() else None


def _centred_products(X: Array, Z: Array, centre: Array | None) -> tuple[Array, Array, Array]:
    """Inner products and squared norms about the centre. When X is Z, tiles below the diagonal stay zero."""
    out, x_norms, z_norms = np.zeros((len(X), len(Z))), np.empty(len(X)), np.empty(len(Z))
    # Centred copies take under half of a large result's memory.
    tile = max(out.shape) if centre is None else max(out.size // 6, 2 * BLOCK_ENTRIES) // X.shape[1] + 1
    if X is Z:  # NumPy mirrors X @ X.T slowly, so only small tiles are left to it
        tile = min(tile, max(len(X) // 6, 256))
    for rows in runs(len(X), tile):
        A = X[rows] if centre is None else X[rows] - centre
        x_norms[rows] = _squared_norms(A)
        for columns in runs(len(Z), tile):
            if X is Z and columns.start < rows.start:
                continue
            B = A if X is Z and columns == rows else Z[columns] if centre is None else Z[columns] - centre
            if rows.start == 0:
                z_norms[columns] = _squared_norms(B)
            np.matmul(A, B.T, out=out[rows, columns])
    return out, x_norms, z_norms


def _squared_norms(A: Array) -> Array:
    norms: Array = np.einsum("ij,ij->i", A, A)
    return norms
