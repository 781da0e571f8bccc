"""Each function's value, by another method than the reference's, with the error that a right method may make.

The bounds cover every float64 method, the unstable norm expansion included. Where that makes one loose, as it
is far from the origin, a fault shows on other inputs, where the same bound is tight.
"""

import math

import numpy as np

from mercer.kernels.arguments import Array

from .bounds import EPS, UNDERFLOW, Expected, norm, rounding, row_norms


def sq_dists(X: Array, Z: Array) -> Expected:
    # ‖x‖² + ‖z‖² − 2xᵀz errs in proportion to the squared norms; after centring, to those of other rows too.
    reach = (X * X).sum(axis=1).max() + (Z * Z).sum(axis=1).max()
    return Expected.within(((X[:, None] - Z[None]) ** 2).sum(axis=2), rounding(X.shape[1]) * reach)


def linear_kernel(X: Array, Z: Array) -> Expected:
    return Expected.within(_inner_products(X, Z), rounding(X.shape[1]) * _mean_squares(X, Z))


def poly_kernel(X: Array, Z: Array, degree: int, c: float) -> Expected:
    # Expanded by the binomial theorem or into features, the terms add up to at most `size`, whatever cancels.
    size = (_mean_squares(X, Z) + c) ** degree
    return Expected.within((_inner_products(X, Z) + c) ** degree, degree * rounding(X.shape[1]) * size)


def rbf_kernel(X: Array, Z: Array, sigma: float) -> Expected:
    squares = sq_dists(X, Z)
    return _decay(*(bound / (2 * sigma**2) for bound in (squares.value, squares.low, squares.high)))


def laplacian_kernel(X: Array, Z: Array, sigma: float) -> Expected:
    # Near zero the root turns an error δ in the squared distance into √δ.
    squares = sq_dists(X, Z)
    return _decay(*(np.sqrt(np.maximum(bound, 0)) / sigma for bound in (squares.value, squares.low, squares.high)))


def tanh_kernel(X: Array, Z: Array, a: float, c: float) -> Expected:
    inner = a * _inner_products(X, Z) + c
    shift = rounding(X.shape[1]) * (a * _mean_squares(X, Z) + abs(c))
    floor = rounding(0)  # 2·logistic(2t) − 1 is accurate only relative to 1
    return Expected(np.tanh(inner), np.tanh(inner - shift) - floor, np.tanh(inner + shift) + floor)


def box_kernel(X: Array, Z: Array, r: float) -> Expected:
    # Either answer is right where rounding can carry the distance across r.
    squares = sq_dists(X, Z)
    return Expected(*(1.0 * (bound < r * r) for bound in (squares.value, squares.high, squares.low)))


def rbf_taylor_features_1d(x: Array, sigma: float, n_terms: int) -> Expected:
    u = (x / sigma)[:, None]
    k = np.arange(n_terms)
    log_powers = k * np.log(np.where(u == 0, 1, np.abs(u)))
    log_roots = np.array([math.lgamma(j + 1) / 2 for j in range(n_terms)])
    value = np.sign(u) ** k * np.exp(log_powers - u * u / 2 - log_roots)
    # An exponent's absolute error is the value's relative error. The root of a Poisson weight underflows at 1e-162.
    exponent_size = 1 + k + np.abs(log_powers) + u * u / 2 + log_roots
    return Expected.within(value, rounding(0) * exponent_size * np.abs(value) + 1e-150)


def gram_min_eig(K: Array) -> Expected:
    # Below a shift that passes every eigenvalue, the lowest becomes the largest singular value.
    shift = norm(K)
    lowest = shift - np.linalg.norm(shift * np.eye(len(K)) - (K + K.T) / 2, 2)
    return Expected.within(_without_noise(lowest, EPS * len(K) * shift), 2 * rounding(len(K)) * shift)


def kernel_lms(K: Array, y: Array, lr: float, n_steps: int) -> Expected:
    values, vectors = np.linalg.eigh(K)
    gains = lr * ((1 - lr * values)[:, None] ** np.arange(n_steps)).sum(axis=1)
    # Step t adds rounding in proportion to ‖β‖ ≤ t·lr·‖y‖, and no later step amplifies it.
    tolerance = rounding(len(K)) * n_steps * (n_steps + 1) * lr * norm(y)
    return Expected.within(vectors @ (gains * (y @ vectors)), tolerance)


class Shifted:
    """K + λI, by its eigenvalues, which rise."""

    def __init__(self, K: Array, lam: float) -> None:
        values, self.vectors = np.linalg.eigh(K)
        self.values = values + lam

    def solve(self, right_side: Array) -> Array:
        solution: Array = self.vectors @ (right_side.T @ self.vectors / self.values).T
        return solution


def fit_kernel_ridge(K: Array, y: Array, lam: float) -> Expected:
    shifted = Shifted(K, lam)
    least, most = shifted.values[0], shifted.values[-1]
    # An explicit inverse errs by κ·ε·‖(K + λI)⁻¹‖ in any direction, not only along α. Woodbury's form,
    # (y − Kα)/λ, has 1/λ in place of that norm, which is larger.
    tolerance = rounding(len(K)) * (most / least) * norm(y) / min(lam, least)
    return Expected.within(shifted.solve(y), tolerance)


def primal_weights(Phi: Array, y: Array, lam: float) -> Array:
    """Ridge regression on the features themselves."""
    return np.asarray(np.linalg.solve(Phi.T @ Phi + lam * np.eye(Phi.shape[1]), Phi.T @ y), dtype=np.float64)


def in_span(rows: Array, vector: Array) -> Array:
    """The vector's part in the span of the rows, or in a space of as many dimensions that holds them."""
    basis = np.linalg.svd(rows, full_matrices=False)[2]
    part: Array = basis.T @ (basis @ vector)
    return part


def best_of_rank(K: Array, count: int) -> tuple[Array, Array]:
    """For a semidefinite K, the rising eigenvalues of its best approximation of this rank, and of the rest."""
    rest, top = np.split(np.linalg.svd(K, compute_uv=False, hermitian=True)[::-1], [len(K) - count])
    return top, np.pad(rest, (count, 0))


def effective_dof(K: Array, lam: float) -> Expected:
    values = np.linalg.eigvalsh(K)
    # Each of the n terms moves by at most the error of its eigenvalue, ε·λmax, over λmin + λ.
    tolerance = len(K) * rounding(len(K)) * (values[-1] + lam) / (values[0] + lam)
    return Expected.within((values / (values + lam)).sum(), tolerance)


def pca_encode(X: Array, D: Array) -> Expected:
    # By the row's norm, since least squares is a right way to find the codes.
    return Expected.within(_inner_products(X, D.T), rounding(len(D)) * row_norms(X)[:, None])


def pca_decode(C: Array, D: Array) -> Expected:
    return Expected.within(_inner_products(C, D), rounding(len(D)) * row_norms(C)[:, None])


def _inner_products(X: Array, Z: Array) -> Array:
    products: Array = (X[:, None] * Z[None]).sum(axis=2)
    return products


def _mean_squares(X: Array, Z: Array) -> Array:
    """(‖x‖² + ‖z‖²)/2, which bounds Σ|xᵢzᵢ| and the terms of the polarisation identity."""
    sums: Array = np.add.outer((X * X).sum(axis=1), (Z * Z).sum(axis=1))
    return sums / 2


def _decay(exponent: Array, least: Array, most: Array) -> Expected:
    """exp(−t) for t between `least` and `most`, with the exponential's own relative error."""
    own = rounding(0)
    return Expected(np.exp(-exponent), np.exp(-most - own) - UNDERFLOW, np.exp(own - least) + UNDERFLOW)


def _without_noise(value: float, noise: float) -> np.float64:
    """So that a report shows 0 for a singular matrix."""
    return np.float64(value if abs(value) > noise else 0)
