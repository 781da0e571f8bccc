"""The lecture's kernels. Each takes X (n, d) and Z (m, d), and returns (n, m)."""

import numpy as np
from numpy.typing import ArrayLike

from . import arguments, distances
from .arguments import Array
from .blocks import for_each_block


def sq_dists(X: ArrayLike, Z: ArrayLike) -> Array:
    """‖x − z‖²."""
    return distances.radial(*arguments.point_pair(X, Z), np.asarray)


def linear_kernel(X: ArrayLike, Z: ArrayLike) -> Array:
    """xᵀz."""
    X, Z = arguments.point_pair(X, Z)
    return X @ Z.T


def poly_kernel(X: ArrayLike, Z: ArrayLike, degree: int, c: float) -> Array:
    """(xᵀz + c)^degree."""
    degree = arguments.integer("degree", degree, 1)
    c = arguments.real("c", c, 0)
    K = linear_kernel(X, Z)

    def raise_to_power(rows: slice) -> None:
        block = K[rows]
        block += c
        base = block.copy()
        for bit in f"{degree:b}"[1:]:  # square and multiply: `**` is many times slower on negative bases
            block *= block
            if bit == "1":
                block *= base

    for_each_block(raise_to_power, *K.shape)
    return K


def tanh_kernel(X: ArrayLike, Z: ArrayLike, a: float, c: float) -> Array:
    """tanh(a·xᵀz + c). Not a valid kernel."""
    a = arguments.positive("a", a)
    c = arguments.real("c", c)
    K = linear_kernel(X, Z)

    def squash(rows: slice) -> None:
        block = K[rows]
        block *= a
        block += c
        np.tanh(block, out=block)

    for_each_block(squash, *K.shape)
    return K


def rbf_kernel(X: ArrayLike, Z: ArrayLike, sigma: float) -> Array:
    """exp(−‖x − z‖² / (2σ²))."""
    rate = -0.5 / arguments.length_scale("sigma", sigma) ** 2
    return distances.radial(*arguments.point_pair(X, Z), lambda squares: _decay(squares, rate))


def laplacian_kernel(X: ArrayLike, Z: ArrayLike, sigma: float) -> Array:
    """exp(−‖x − z‖₂ / σ). The norm is Euclidean, where scikit-learn's is L1."""
    rate = -1 / arguments.length_scale("sigma", sigma)
    return distances.radial(*arguments.point_pair(X, Z), lambda squares: _decay(np.sqrt(squares, out=squares), rate))


def box_kernel(X: ArrayLike, Z: ArrayLike, r: float) -> Array:
    """1 where ‖x − z‖ < r, strictly, else 0. Not a valid kernel."""
    limit = arguments.length_scale("r", r) ** 2
    X, Z = arguments.point_pair(X, Z)
    K = sq_dists(X, Z)

    def compare(rows: slice) -> None:
        block = K[rows]
        # Near-ties are settled by one method, so that a pair gets one answer in a set of any size.
        distances.recompute(block, X[rows], Z, np.abs(block - limit) <= 1e-9 * limit)
        block[...] = block < limit

    for_each_block(compare, *K.shape)
    return K


def _decay(values: Array, rate: float) -> None:
    with np.errstate(over="ignore", under="ignore"):  # either means that the kernel is 0 there
        values *= rate
        np.exp(values, out=values)
