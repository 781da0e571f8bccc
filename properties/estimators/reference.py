"""Small right estimators, built from the reference implementation. `pytest properties` runs the claims on these."""

from typing import Any

import numpy as np

from mercer import kernels
from mercer.estimators.specimen import Declared
from mercer.kernels.arguments import Array

SIGMA, PENALTY = 1.5, 0.5
_DESCENT_STEPS = 2000
_SVM_STEPS, _SVM_TOLERANCE = 10_000, 1e-6


def rbf(X: Array, Z: Array) -> Array:
    return kernels.rbf_kernel(X, Z, SIGMA)


def quadratic(X: Array, Z: Array) -> Array:
    return kernels.poly_kernel(X, Z, 2, 1.0)


class KernelRidge:
    def __init__(self, kernel: Any = rbf, is_iterative: bool = False) -> None:
        self.kernel, self.is_iterative = kernel, is_iterative

    def fit(self, X: Array, y: Array) -> "KernelRidge":
        self.X_, self.K_ = X, self.kernel(X, X)
        self.dual_coef_ = self._solved(y)
        return self

    def _solved(self, targets: Array) -> Array:
        if targets.ndim == 2:
            return np.column_stack([self._solved(column) for column in targets.T])
        if not self.is_iterative:
            return kernels.fit_kernel_ridge(self.K_, targets, PENALTY)
        system = self.K_ + PENALTY * np.eye(len(targets))
        return kernels.kernel_lms(system, targets, 1 / np.trace(system), _DESCENT_STEPS)

    def predict(self, Z: Array) -> Any:
        return self.kernel(Z, self.X_) @ self.dual_coef_


class GaussianProcess(KernelRidge):
    def fit(self, X: Array, y: Array) -> "GaussianProcess":
        super().fit(X, y)
        _, determinant = np.linalg.slogdet(self.K_ + PENALTY * np.eye(len(X)))
        self.log_marginal_likelihood_value_ = -(y @ self.dual_coef_ + determinant + len(X) * np.log(2 * np.pi)) / 2
        return self

    def predict(self, Z: Array, return_std: bool = False, return_cov: bool = False) -> Any:
        mean = super().predict(Z)
        if not (return_std or return_cov):
            return mean
        cross = self.kernel(self.X_, Z)
        covariance = self.kernel(Z, Z) - cross.T @ self._solved(cross)
        return mean, covariance if return_cov else np.sqrt(np.maximum(covariance.diagonal(), 0))


class SVM:
    """For two classes, by steps on the pair of rows that breaks the optimality conditions most."""

    def __init__(self, kernel: Any = rbf) -> None:
        self.kernel = kernel

    def fit(self, X: Array, y: Any) -> "SVM":
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError("there must be two classes")
        signs = np.where(y == self.classes_[1], 1.0, -1.0)
        K, a = self.kernel(X, X), np.zeros(len(X))
        low, high = np.minimum(signs * PENALTY, 0), np.maximum(signs * PENALTY, 0)
        for _ in range(_SVM_STEPS):
            slopes = signs - K @ a
            up = np.where(a < high, slopes, -np.inf).argmax()
            down = np.where(a > low, slopes, np.inf).argmin()
            if slopes[up] - slopes[down] < _SVM_TOLERANCE:
                break
            curvature = max(K[up, up] + K[down, down] - 2 * K[up, down], _SVM_TOLERANCE)
            move = min((slopes[up] - slopes[down]) / curvature, high[up] - a[up], a[down] - low[down])
            a[up] += move
            a[down] -= move
        self.support_ = np.flatnonzero(a)
        self.X_, self.dual_coef_ = X[self.support_], a[None, self.support_]
        self.intercept_ = (slopes[up] + slopes[down]) / 2
        return self

    def decision_function(self, Z: Array) -> Any:
        return self.kernel(Z, self.X_) @ self.dual_coef_[0] + self.intercept_

    def predict(self, Z: Array) -> Any:
        return self.classes_[(self.decision_function(Z) > 0).astype(int)]


class PCA:
    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: Array) -> "PCA":
        self.mean_ = X.mean(axis=0)
        self.D_ = kernels.pca_fit(X - self.mean_, self.n_components)
        return self

    def transform(self, X: Array) -> Array:
        return kernels.pca_encode(X - self.mean_, self.D_)

    def fit_transform(self, X: Array) -> Array:
        return self.fit(X).transform(X)

    def inverse_transform(self, C: Array) -> Any:
        return kernels.pca_decode(C, self.D_) + self.mean_


class KernelPCA:
    def __init__(self, kernel: Any = rbf, n_components: int = 2) -> None:
        self.kernel, self.n_components = kernel, n_components

    def _centred(self, cross: Array) -> Any:
        return cross - self.means_ - cross.mean(axis=1, keepdims=True) + self.means_.mean()

    def fit_transform(self, X: Array) -> Array:
        self.X_, K = X, self.kernel(X, X)
        self.means_: Array = K.mean(axis=0)
        codes = kernels.kernel_pca(self._centred(K), self.n_components)
        values = (codes**2).sum(axis=0)
        self.weights_ = codes / np.where(values > 1e-12 * np.abs(K).max(), values, np.inf)
        return codes

    def fit(self, X: Array) -> "KernelPCA":
        self.fit_transform(X)
        return self

    def transform(self, Z: Array) -> Any:
        return self._centred(self.kernel(Z, self.X_)) @ self.weights_


class Nystroem:
    def __init__(self, n_components: int = 4, random_state: int = 0) -> None:
        self.n_components, self.random_state = n_components, random_state

    def fit(self, X: Array) -> "Nystroem":
        self.components_ = np.random.default_rng(self.random_state).permutation(X)[: self.n_components]
        return self

    def transform(self, Z: Array) -> Array:
        return kernels.nystrom_features(rbf(Z, self.components_), rbf(self.components_, self.components_))


class RandomFeatures:
    def __init__(self, n_components: int = 2000, random_state: int = 0) -> None:
        self.n_components, self.random_state = n_components, random_state

    def fit(self, X: Array) -> "RandomFeatures":
        return self

    def transform(self, Z: Array) -> Array:
        return kernels.random_fourier_features(Z, SIGMA, self.n_components, self.random_state)


# Some claims need a kernel with finite features, and some are made only where no kernel is declared.
REFERENCES: dict[str, tuple[Any, Declared]] = {
    "kernel_ridge": (KernelRidge(quadratic), Declared("kernel_ridge", quadratic, PENALTY)),
    "kernel_ridge-undeclared": (KernelRidge(), Declared("kernel_ridge", equivalent={"is_iterative": [True]})),
    "gaussian_process": (GaussianProcess(), Declared("gaussian_process", rbf, PENALTY)),
    "gaussian_process-undeclared": (GaussianProcess(), Declared("gaussian_process")),
    "svm": (SVM(), Declared("svm", rbf, PENALTY)),
    "svm-undeclared": (SVM(quadratic), Declared("svm")),
    "pca": (PCA(), Declared("pca")),
    "kernel_pca": (KernelPCA(), Declared("kernel_pca", rbf)),
    "kernel_pca-linear": (KernelPCA(kernels.linear_kernel), Declared("kernel_pca", kernels.linear_kernel)),
    "nystroem": (Nystroem(), Declared("nystroem", rbf)),
    "random_features": (RandomFeatures(), Declared("random_features", rbf)),
}
