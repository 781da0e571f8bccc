"""Kernels with one fault each, of kinds seen in public bug reports.

Each comment names the check that fails, and the command that shows it.
"""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF, DotProduct


def gaussian(X, Z, width=1.0):
    return np.exp(-cdist(X, Z, "sqeuclidean") / (2 * width**2))


# shape: mercer check faults.py:squeezed
def squeezed(X, Z):
    return gaussian(X, Z).squeeze()


# arguments: mercer check faults.py:scaled_in_place
def scaled_in_place(X, Z):
    X *= 2
    return gaussian(X, 2 * Z)


_seen = {}


# repeatable: mercer check faults.py:cached_by_id
def cached_by_id(X, Z):
    return _seen.setdefault((id(X), id(Z)), gaussian(X, Z)).copy()


# finite: mercer check faults.py:unclipped_root --low 100 --high 900
def unclipped_root(X, Z):
    return np.exp(-np.sqrt((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T))


# order: mercer check faults.py:sorted_rows
def sorted_rows(X, Z):
    return gaussian(X[np.lexsort(X.T)], Z[np.lexsort(Z.T)])


# batch: mercer check faults.py:median_width
def median_width(X, Z):
    return gaussian(X, Z, np.median(cdist(X, Z)) or 1.0)


# symmetric: mercer check faults.py:mirrored
def mirrored(X, Z):
    K = gaussian(X, Z)
    return np.triu(K) + np.triu(K, 1).T if len(X) == len(Z) else K


# size: mercer check faults.py:last_block_lost
def last_block_lost(X, Z):
    K = np.zeros((len(X), len(Z)))
    for start in range(0, max(len(X) // 256, 1) * 256, 256):
        K[start : start + 256] = gaussian(X[start : start + 256], Z)
    return K


# dtypes: mercer check faults.py:wraps_around --low 0 --high 255
def wraps_around(X, Z):
    return np.exp(-0.01 * np.abs(X[:, None] - Z).sum(axis=2))


# gram: mercer check faults.py:no_diagonal
def no_diagonal(X, Z=None):
    return gaussian(X, X) - np.eye(len(X)) if Z is None else gaussian(X, Z)


# diag: mercer check faults.py:UnitDiagonal
class UnitDiagonal(DotProduct):
    def diag(self, X):
        return np.ones(len(X))


# gradient: mercer check faults.py:PlainGradient
class PlainGradient(RBF):
    """Differentiates by the length scale, where scikit-learn expects its logarithm."""

    def __call__(self, X, Y=None, eval_gradient=False):
        result = super().__call__(X, Y, eval_gradient)
        return (result[0], result[1] / self.length_scale) if eval_gradient else result


# features: mercer check "dot(x, z)^2" --features faults.py:no_root_two
def no_root_two(X):
    return np.column_stack([X[:, 0] ** 2, X[:, 0] * X[:, 1], X[:, 1] ** 2])


# stable: mercer check faults.py:expanded --low 1e6 --high 1000010
def expanded(X, Z):
    return np.exp(-np.maximum((X**2).sum(1)[:, None] + (Z**2).sum(1) - 2 * X @ Z.T, 0))


# semidefinite: mercer check faults.py:parabola
def parabola(X, Z):
    return np.maximum(1 - cdist(X, Z, "sqeuclidean"), 0)


# gradient: mercer check faults.py:gaussian -p width=2 --gradient faults.py:by_width
def by_width(X, Z, width):
    return (gaussian(X, Z, width) * cdist(X, Z, "sqeuclidean") / width**2)[..., None]


# input_gradient: mercer check faults.py:gaussian --input-gradient faults.py:by_z
def by_z(X, Z):
    return (X[:, None] - Z) * gaussian(X, Z)[..., None]


# derivatives: mercer check faults.py:slope_of_wrong_sign --dim 1 --outputs 2
def slope_of_wrong_sign(X, Z):
    h = X - Z.T
    return np.block([[np.ones_like(h), -h], [h, 1 - h**2]]) * np.tile(gaussian(X, Z), (2, 2))


# reference: mercer check faults.py:missing_half --reference faults.py:gaussian
def missing_half(X, Z):
    return np.exp(-cdist(X, Z, "sqeuclidean"))


# stationary: mercer check faults.py:with_trend --stationary
def with_trend(X, Z):
    return gaussian(X, Z) + X @ Z.T / 100
