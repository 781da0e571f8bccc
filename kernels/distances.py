"""Squared distances at the speed of a matrix product and nearly the accuracy of direct differences.

‖x − z‖² = ‖x‖² + ‖z‖² − 2xᵀz loses digits only when the result is far below ‖x‖². Centring makes that rare, and
the pairs that still cancel are computed again, so each entry keeps a small relative error wherever the points lie.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .arguments import Array
from .blocks import BLOCK_ENTRIES, for_each, for_each_block, runs

Profile = Callable[[Array], object]  # maps a block of squared distances to kernel values, in place
Mark = Callable[[slice, slice, Array], None]  # notes which entries of a finished block cancel, given ‖x‖²

CANCELLED = 2.0**-9  # a result below this share of ‖x‖² has lost nine bits, and is computed again
DIRECT_DIM = 6  # up to here, differences cost less than the product's passes
DIRECT_WORK = 1 << 17  # below this n·m·d, setting up the product costs more than it saves
WIDE_DIM = 256  # from here, the product outweighs the passes over its result, and is best taken in large tiles
TILE = 1024  # points; NumPy is slow to mirror a larger symmetric product
PANEL = 4096  # columns of the result that are taken at a time, so that their points stay in cache
LEAST_TILE = 256  # points; a product of fewer is not efficient
LEAST_CLUSTER = 8  # rows; fewer are cheaper to measure pair by pair
CENTRE_ROWS = 16  # enough for a median that outliers do not move
FAR_CENTRE = 8  # a centre helps once its squared norm is this many times the least squared distance to it


def radial(X: Array, Z: Array, profile: Profile) -> Array:
    """profile(‖x − z‖²) for every pair; exactly symmetric when X is Z."""
    is_direct = _suits_direct(X, Z)
    if is_direct and len(X) * len(Z) <= BLOCK_ENTRIES:
        profile(out := direct(X, Z))
        return out
    out = np.empty((len(X), len(Z))) if is_direct else _by_product(X, Z, _centre(Z))

    def finish(rows: slice) -> None:
        columns = slice(rows.start if X is Z else 0, None)
        block = direct(X[rows], Z[columns]) if is_direct else np.ascontiguousarray(out[rows, columns])
        if X is Z:
            corner = block[:, : len(block)]
            np.copyto(corner, corner.T, where=np.tri(len(corner), k=-1, dtype=bool))
        profile(block)
        if X is Z:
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
    return X.shape[1] <= DIRECT_DIM or len(X) * Z.size <= DIRECT_WORK or min(len(X), len(Z)) < 4


def _by_product(X: Array, Z: Array, centre: Array | None) -> Array:
    """Squared distances; when X is Z, only on and above the diagonal."""
    out = np.empty((len(X), len(Z)))
    cancelled = np.zeros((len(X), len(Z)), dtype=bool)

    def mark(rows: slice, columns: slice, x_norms: Array) -> None:
        block = out[rows, columns]
        if X is Z:
            own = slice(max(rows.start, columns.start), rows.stop)
            np.fill_diagonal(out[own, own], np.inf)  # known to be 0, and so not worth marking
        if block.min() < CANCELLED * x_norms.max():
            cancelled[rows, columns] = block < CANCELLED * x_norms[:, None]

    expand = _in_one_product if X.shape[1] < min(WIDE_DIM, min(out.shape) / 3) else _in_steps
    expand(X, Z, centre, out, mark)
    if X is Z:
        np.fill_diagonal(out, 0)
    if count := np.count_nonzero(cancelled):
        if count * (X.shape[1] + 8) > max(DIRECT_WORK, out.size // 2):
            _measure_clusters(out, X, Z, cancelled)
        recompute(out, X, Z, cancelled)
    return out


def _in_one_product(X: Array, Z: Array, centre: Array | None, out: Array, mark: Mark) -> None:
    """(−2x, ‖x‖², 1)·(z, 1, ‖z‖²). With few coordinates, copying the points costs less than passes over the result."""
    dim = X.shape[1]

    def extended(points: Array, factor: float, norms_at: int) -> Array:
        columns = np.ones((dim + 2, len(points)))
        np.subtract(points.T, 0 if centre is None else centre[:, None], out=columns[:dim])
        columns[norms_at] = _squared_norms(columns[:dim].T)
        columns[:dim] *= factor
        return columns

    for panel in runs(len(Z), PANEL):
        B = extended(Z[panel], 1, dim + 1)

        def expand(rows: slice, panel: slice = panel, B: Array = B) -> None:
            first = rows.start if X is Z else 0  # one triangle is enough
            A = extended(X[rows], -2, dim)
            columns = slice(max(first, panel.start), panel.stop)
            np.matmul(A.T, B[:, columns.start - panel.start :], out=out[rows, columns])
            mark(rows, columns, A[dim])

        # In many dimensions a product is efficient only on tall blocks.
        for_each_block(expand, panel.stop if X is Z else len(X), B.shape[1], at_least=min(4 * dim, len(X) // 8))


def _in_steps(X: Array, Z: Array, centre: Array | None, out: Array, mark: Mark) -> None:
    """xᵀz in tiles as large as memory allows, and then the norms."""
    # A centred copy takes a third of the result's memory, unless that leaves too few points for an efficient product.
    most = max(out.shape) if centre is None else max(max(out.size // 3, BLOCK_ENTRIES) // X.shape[1], LEAST_TILE)
    most = min(most, TILE) if X is Z else most
    for columns in runs(len(Z), most):
        B = _centred(Z[columns], centre)
        z_norms = _squared_norms(B)
        for rows in runs(columns.stop if X is Z else len(X), most):
            is_same = X is Z and rows == columns  # NumPy then does half the work
            A = B if is_same else _centred(X[rows], centre)
            x_norms = z_norms if is_same else _squared_norms(A)
            block = out[rows, columns]
            np.matmul(A, B.T, out=block)
            for part in runs(len(A), BLOCK_ENTRIES // len(B) + 1):  # while it is in cache
                own = slice(rows.start + part.start, rows.start + part.stop)
                first = part.start if is_same else 0
                piece = block[part, first:]
                piece *= -2
                piece += x_norms[part, None]
                piece += z_norms[first:]
                mark(own, slice(columns.start + first, columns.stop), x_norms[part])


def _measure_clusters(out: Array, X: Array, Z: Array, cancelled: NDArray[np.bool_]) -> None:
    """Many cancelled pairs mean tight clusters: measure each large one again, about one of its own points."""
    # A row's last close point leads it, or -1 if it has none. The last, since only the upper triangle may be marked.
    leaders = np.array([row.tobytes().rfind(True) for row in cancelled])
    clusters = (
        np.flatnonzero(leaders == leader) for leader in np.flatnonzero(np.bincount(leaders + 1)[1:] >= LEAST_CLUSTER)
    )

    def about(centre: Array, A: Array, B: Array) -> Array:
        return direct(A, B) if _suits_direct(A, B) else _by_product(A, B, centre)

    def measure(rows: NDArray[np.intp]) -> None:
        centre = Z[leaders[rows[0]]]
        near = np.flatnonzero(cancelled[rows].any(axis=0))
        places, starts = out.reshape(-1), rows[:, None] * len(Z)  # one index is quicker than two
        members = np.append(rows, leaders[rows[0]])
        if X is Z and members[-1] > rows[-1] and np.isin(near, members).all():  # one triangle is then enough
            A = X[members]
            places[starts + members] = about(centre, A, A)[:-1]
        else:
            A = X[rows]
            for run in runs(len(near), max(out.size // 16, BLOCK_ENTRIES) // X.shape[1] + 1):
                places[starts + near[run]] = about(centre, A, Z[near[run]])
        cancelled[rows] = False

    # In parts, to bound the memory.
    for_each(
        measure, (part for rows in clusters for part in np.array_split(rows, 1 + 8 * len(rows) // len(X))), out.size
    )


def _centre(Z: Array) -> Array | None:
    """A median of a few rows, or None if the origin serves as well.

    Unlike a mean it is made of the data's own coordinates, so distances between integers stay exact.
    """
    few = Z[:: len(Z) // CENTRE_ROWS + 1]
    median: Array = np.sort(few, axis=0)[len(few) // 2]
    return median if median @ median > FAR_CENTRE * _squared_norms(few - median).min() else None


def _centred(points: Array, centre: Array | None) -> Array:
    return points if centre is None else points - centre


def _squared_norms(A: Array) -> Array:
    is_long = A.shape[1] >= 64 and A.flags.c_contiguous  # enough to repay one call of BLAS for each row
    norms: Array = (A[:, None] @ A[:, :, None]).ravel() if is_long else np.einsum("ij,ij->i", A, A)
    return norms
