"""The lecture's experiments, as numbers."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.kernels.combinations import Kernel

NEGATIVE = -1e-10  # the lecture's rule: an eigenvalue below this share of the largest entry is not rounding
SIGMAS = (0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 3.0)
PENALTIES = (1e-6, 1e-3, 0.01, 0.1, 1.0, 10.0)
SWEEP_PENALTY = 0.1


@dataclass(frozen=True)
class FeatureMaps:
    identity_error: float  # the largest |φ(x)ᵀφ(z) − (xᵀz + 1)²|
    dimensions: dict[tuple[int, int], int]  # (d, p) → monomials
    truncation: dict[int, dict[int, float]]  # radius → terms → worst error


@dataclass(frozen=True, eq=False)
class GramSpectrum:
    eigenvalues: Array  # falling
    rank: int
    refuted: bool


@dataclass(frozen=True, eq=False)
class Fit:
    train_error: float
    test_error: float
    dof: float
    curve: Array  # the predictions on `Regression.grid`


@dataclass(frozen=True, eq=False)
class Regression:
    x: Array
    y: Array
    grid: Array
    by_degree: dict[float, Fit]
    by_sigma: dict[float, Fit]
    by_penalty: dict[float, Fit]


@dataclass(frozen=True, eq=False)
class Components:
    X: Array
    eigenvalues: Array  # of XᵀX, falling
    errors: dict[int, float]  # components → ‖X − XDDᵀ‖²
    reconstruction: Array  # from one component


def best(fits: dict[float, Fit]) -> float:
    return min(fits, key=lambda setting: fits[setting].test_error)


def feature_maps() -> FeatureMaps:
    X, Z = np.random.default_rng(0).normal(size=(2, 20, 3))
    gap = kernels.poly2_features(X) @ kernels.poly2_features(Z).T - kernels.poly_kernel(X, Z, 2, 1.0)
    dimensions = {size: kernels.monomial_count(*size) for size in ((2, 2), (10, 3), (100, 5), (784, 4))}
    truncation = {r: {terms: _truncation_error(r, terms) for terms in (2, 4, 8, 16, 32, 64)} for r in (1, 3, 5)}
    return FeatureMaps(float(np.abs(gap).max()), dimensions, truncation)


def validity() -> dict[str, GramSpectrum]:
    X = np.random.default_rng(52).normal(size=(60, 2))
    poly, rbf = partial(kernels.poly_kernel, degree=3, c=1.0), partial(kernels.rbf_kernel, sigma=1.0)
    candidates: dict[str, Kernel] = {
        "linear": kernels.linear_kernel,
        "(xᵀz + 1)³": poly,
        "RBF": rbf,
        "Laplace": partial(kernels.laplacian_kernel, sigma=1.0),
        "RBF + polynomial": kernels.kernel_sum(rbf, poly),
        "RBF × polynomial": kernels.kernel_product(rbf, poly),
        "tanh(xᵀz − 1)": partial(kernels.tanh_kernel, a=1.0, c=-1.0),
        "box, r = 1": partial(kernels.box_kernel, r=1.0),
        "−‖x − z‖²": lambda A, B: -kernels.sq_dists(A, B),
    }
    return {name: _spectrum(kernel(X, X)) for name, kernel in candidates.items()}


def regression() -> Regression:
    rng = np.random.default_rng(21)
    (x, y), (x_test, y_test) = kernels.make_sine(15, rng, 0.3), kernels.make_sine(2000, rng, 0.3)
    grid = np.linspace(0, 1, 400)

    def fit(at_train: Array, at_test: Array, on_grid: Array, dof: float) -> Fit:
        return Fit(float(np.mean((at_train - y) ** 2)), float(np.mean((at_test - y_test) ** 2)), dof, on_grid)

    def polynomial(degree: int) -> Fit:
        model = np.polynomial.Polynomial.fit(x, y, degree)
        return fit(np.asarray(model(x)), np.asarray(model(x_test)), np.asarray(model(grid)), degree + 1)

    def ridge(sigma: float, lam: float) -> Fit:
        K, K_test, K_grid = (kernels.rbf_kernel(points, x, sigma) for points in (x, x_test, grid))
        alpha = kernels.fit_kernel_ridge(K, y, lam)
        return fit(K @ alpha, K_test @ alpha, K_grid @ alpha, kernels.effective_dof(K, lam))

    by_sigma = {sigma: ridge(sigma, SWEEP_PENALTY) for sigma in SIGMAS}
    by_penalty = {lam: ridge(best(by_sigma), lam) for lam in PENALTIES}
    return Regression(x, y, grid, {degree: polynomial(degree) for degree in range(10)}, by_sigma, by_penalty)


def components() -> Components:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 5)) * [3, 1.5, 0.7, 0.3, 0.1] @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
    bases = {count: kernels.pca_fit(X, count) for count in range(1, 5)}
    rebuilt = {count: kernels.pca_decode(kernels.pca_encode(X, D), D) for count, D in bases.items()}
    errors = {count: float(((X - R) ** 2).sum()) for count, R in rebuilt.items()}
    return Components(X, np.asarray(np.linalg.eigvalsh(X.T @ X)[::-1], dtype=np.float64), errors, rebuilt[1])


def _truncation_error(radius: float, terms: int) -> float:
    x = np.linspace(-radius, radius, 41)
    features = kernels.rbf_taylor_features_1d(x, 1.0, terms)
    return float(np.abs(features @ features.T - kernels.rbf_kernel(x, x, 1.0)).max())


def _spectrum(K: Array) -> GramSpectrum:
    values = np.asarray(np.linalg.eigvalsh(K)[::-1], dtype=np.float64)
    refuted = kernels.gram_min_eig(K) < NEGATIVE * np.abs(K).max()
    return GramSpectrum(values, int(np.linalg.matrix_rank(K, hermitian=True)), bool(refuted))
