"""Principal components. Data is used as given: centre it first for the statistical kind."""

import numpy as np
from numpy.typing import ArrayLike

from . import arguments
from .arguments import Array
from .blocks import runs

RESOLVED = 1e-5  # XᵀX keeps eleven digits of an eigenvalue that is this share of the largest
STRIP = 64  # rows that are transposed at a time, so as to stay in cache


def pca_fit(X: ArrayLike, n_components: int) -> Array:
    """D (d, l) with orthonormal columns that minimises ‖X − XDDᵀ‖, strongest direction first."""
    X = arguments.points("X", X)
    count = arguments.integer("n_components", n_components, 1, min(X.shape))
    is_tall = len(X) >= X.shape[1]
    values, vectors = top_eigenpairs(X.T @ X if is_tall else X @ X.T, count)
    if values[-1] <= max(RESOLVED * values[0], arguments.SMALLEST):  # squaring has cost the weak directions' digits
        return np.asarray(np.linalg.svd(X, full_matrices=False)[2][:count].T, dtype=np.float64)
    return vectors if is_tall else np.asarray(np.linalg.qr(X.T @ vectors)[0], dtype=np.float64)


def pca_encode(X: ArrayLike, D: ArrayLike) -> Array:
    """The codes XD: c = Dᵀx for each row."""
    X = arguments.points("X", X)
    D = arguments.matrix("D", D)
    arguments.same_length("X", X.shape[1], "D", len(D), "coordinates (columns of X, rows of D)")
    return X @ D


def pca_decode(C: ArrayLike, D: ArrayLike) -> Array:
    """The reconstructions CDᵀ."""
    C = arguments.points("C", C)
    D = arguments.matrix("D", D)
    arguments.same_length("C", C.shape[1], "D", D.shape[1], "columns")
    return C @ D.T


def kernel_pca(K: ArrayLike, n_components: int) -> Array:
    """The codes V√Λ (n, l) from the top eigenpairs of K. With K = XXᵀ they are PCA's codes XD."""
    K = arguments.square("K", K)
    lower = np.zeros(K.shape)
    for rows in runs(len(K), STRIP):
        strip = np.add(K[rows, : rows.stop], K[: rows.stop, rows].T, out=lower[rows, : rows.stop])
        strip /= 2
    values, vectors = top_eigenpairs(lower, arguments.integer("n_components", n_components, 1, len(K)))
    return vectors * np.sqrt(np.maximum(values, 0))


def top_eigenpairs(symmetric: Array, count: int) -> tuple[Array, Array]:
    """Largest first. Only the lower triangle is read."""
    pairs = _by_lanczos(symmetric, count) if len(symmetric) > 40 * max(count, 8) else None
    values, vectors = pairs or np.linalg.eigh(symmetric)
    return values[::-1][:count], vectors[:, ::-1][:, :count].copy()


def _by_lanczos(symmetric: Array, count: int) -> tuple[Array, Array] | None:
    """None unless it converges quickly and a second run finds nothing as large: it can miss a repeated eigenvalue."""
    from scipy.linalg.blas import dsymv
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    n = len(symmetric)
    rng = np.random.default_rng(0)
    scale = float(np.abs(symmetric.diagonal()).max()) or 1.0  # ARPACK's test of convergence is absolute for tiny values

    def largest(how_many: int, tolerance: float, known: Array, their_values: Array) -> tuple[Array, Array]:
        def times(v: Array) -> Array:
            """Reading the matrix is the cost, and a symmetric product reads half of it."""
            return np.asarray(dsymv(1.0, symmetric.T, v) / scale - known @ (v @ known * their_values))

        rest = LinearOperator((n, n), times, dtype=float)
        return eigsh(rest, how_many, which="LA", v0=rng.normal(size=n), maxiter=n // 50, tol=tolerance)

    try:
        values, vectors = largest(count, 0, np.empty((n, 0)), np.empty(0))
        following = largest(1, 1e-4, vectors, values)[0][0]
    except ArpackError:
        return None
    return (values * scale, vectors) if values[0] > max(1.001 * following, 1e-8) else None
