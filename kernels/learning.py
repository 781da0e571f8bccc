"""What the lecture does with a Gram matrix."""

import numpy as np
from numpy.typing import ArrayLike

from mercer.errors import InputError

from . import arguments
from .arguments import Array


def gram_min_eig(K: ArrayLike) -> float:
    """The smallest eigenvalue of (K + Kᵀ)/2."""
    K = arguments.square("K", K)
    return float(np.linalg.eigvalsh((K + K.T) / 2)[0])


def kernel_lms(K: ArrayLike, y: ArrayLike, lr: float, n_steps: int) -> Array:
    """β after n_steps of β ← β + lr·(y − Kβ), from β = 0."""
    K = arguments.square("K", K)
    y = arguments.targets(y, K)
    lr = arguments.positive("lr", lr)
    beta = np.zeros(len(y))
    for _ in range(arguments.integer("n_steps", n_steps, 0)):
        beta += lr * (y - K @ beta)
    return beta


def fit_kernel_ridge(K: ArrayLike, y: ArrayLike, lam: float) -> Array:
    """α = (K + λI)⁻¹y."""
    K = arguments.square("K", K)
    return _solve_shifted(K, lam, arguments.targets(y, K))


def effective_dof(K: ArrayLike, lam: float) -> float:
    """tr K(K + λI)⁻¹."""
    K = arguments.square("K", K)
    return float(np.trace(_solve_shifted(K, lam, K)))


def _solve_shifted(K: Array, lam: float, right_side: Array) -> Array:
    from scipy.linalg import issymmetric, lapack

    lam = arguments.positive("lam", lam)

    def shifted() -> Array:
        copy = K.copy()
        copy.flat[:: len(K) + 1] += lam
        return copy

    if issymmetric(K):  # Cholesky takes half the work, and stops by itself if K + λI is indefinite
        _, solution, stopped = lapack.dposv(shifted().T, right_side, lower=True, overwrite_a=True)
        if not stopped:
            return np.asarray(solution, dtype=np.float64)
    try:
        return np.asarray(np.linalg.solve(shifted(), right_side), dtype=np.float64)
    except np.linalg.LinAlgError:
        raise InputError(f"K + lam·I is singular at lam = {lam:g}") from None
