"""Kernels with one fault each, of kinds seen in public bug reports. docs/checks.md runs `mercer check` on them."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF, DotProduct


def gaussian(X, Z, width=1.0):
    return np.exp(-cdist(X, Z, "sqeuclidean") / (2 * width**2))


def squeezed(X, Z):
    return gaussian(X, Z).squeeze()


def scaled_in_place(X, Z):
    X *= 2
    return gaussian(X, 2 * Z)


_seen = {}


def cached_by_id(X, Z):
    return _seen.setdefault((id(X), id(Z)), gaussian(X, Z)).copy()


def unclipped_root(X, Z):
    return np.exp(-np.sqrt((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T))


def sorted_rows(X, Z):
    return gaussian(X[np.lexsort(X.T)], Z[np.lexsort(Z.T)])


def median_width(X, Z):
    return gaussian(X, Z, np.median(cdist(X, Z)) or 1.0)


def mirrored(X, Z):
    K = gaussian(X, Z)
    return np.triu(K) + np.triu(K, 1).T if len(X) == len(Z) else K


def last_block_lost(X, Z):
    K = np.zeros((len(X), len(Z)))
    for start in range(0, max(len(X) // 256, 1) * 256, 256):
        K[start : start + 256] = gaussian(X[start : start + 256], Z)
    return K


def wraps_around(X, Z):
    return np.exp(-0.01 * np.abs(X[:, None] - Z).sum(axis=2))


def no_diagonal(X, Z=None):
    return gaussian(X, X) - np.eye(len(X)) if Z is None else gaussian(X, Z)


class UnitDiagonal(DotProduct):
    def diag(self, X):
        return np.ones(len(X))


class PlainGradient(RBF):
    """Differentiates by the length scale, where scikit-learn expects its logarithm."""

    def __call__(self, X, Y=None, eval_gradient=False):
        result = super().__call__(X, Y, eval_gradient)
        return (result[0], result[1] / self.length_scale) if eval_gradient else result


def no_root_two(X):
    return np.column_stack([X[:, 0] ** 2, X[:, 0] * X[:, 1], X[:, 1] ** 2])
