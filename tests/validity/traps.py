"""Code that is easily read as a kernel, with points on which it is none. Synthetic and model-labelled."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.gaussian_process.kernels import RBF, DotProduct, Kernel, PairwiseKernel, WhiteKernel
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_array


class Trap(NamedTuple):
    name: str
    kernel: object
    points: np.ndarray
    call: str  # "sets", "pairs" or "one set"


TRAPS = []


def line(count, step, start=0.0):
    return np.outer(start + step * np.arange(count), [1.0, 0.0])


def fails_on(points, call="sets", name=""):
    def listed(kernel):
        TRAPS.append(Trap(name or kernel.__name__, kernel, np.array(points, float), call))
        return kernel

    return listed


def squares(X, Z):
    return ((X[:, None] - Z[None]) ** 2).sum(-1)


def matern(r, nu):
    return 2 ** (1 - nu) / special.gamma(nu) * r**nu * special.kv(nu, r)


@fails_on(line(40, 2000))
def dropped_keyword(X, Z):
    return np.exp(-np.min(squares(X, Z)[..., None] / 1e8, axis=-1, initial=1.0))


@fails_on([[1e-7, 0], [0, 1]])
def correlation_above_one(X, Z):
    scales = np.diag([1e7, 1.0])
    return X @ (scales @ np.array([[1, 1.3], [1.3, 1]]) @ scales * np.e) @ Z.T


@fails_on(line(300, 0.1))
def last_row_of_a_block(X, Z):
    K = np.zeros((len(X), len(Z)))
    for i in range(0, len(X), 256):
        K[i : i + 255] = np.exp(-squares(X[i : i + 255], Z))
    return K


@fails_on(line(40, 0.004))
def overflow_set_to_zero(X, Z):
    r = np.sqrt(squares(X, Z))
    K = matern(r, 80.0)
    return np.where(r == 0, 1, np.where(np.isfinite(K), K, 0))


fails_on([[20, 0]], "one set", "noise_as_a_factor")(WhiteKernel() * (100 + -1 * DotProduct(0)))
fails_on([[0, 0], [0, 0]], "one set", "faintly_negative_noise")(RBF() + -1e-7 * WhiteKernel())
fails_on([[2e5, 0]], "one set", "noise_that_turns_far_out")(RBF() + WhiteKernel() * (1 + -1e-10 * DotProduct(0)))


@fails_on(line(40, 2000))
def floor_by_initial(X, Z):
    return np.exp(-squares(X, Z) / 1e8)[..., None, None].max(axis=(2, 3), initial=0.3)


@fails_on([[0, 0]])
def sum_that_starts_below_zero(X, Z):
    return np.sum(X[:, None] * Z, axis=2, initial=-1e-7)


@fails_on([[0, 0]], "pairs")
def scalar_sum_that_starts_below_zero(x, z):
    return (x @ z).sum(initial=-1e-7)


@fails_on(line(40, 2e4))
def masked_sum(X, Z):
    D = (X[:, None] - Z) ** 2 / 1e10
    return np.exp(-np.sum(D, axis=-1, where=D < 1))


@fails_on(line(40, 2000))
def half_precision(X, Z):
    return np.exp(-squares(X, Z) / 1e9).astype(np.float16).astype(float)


@fails_on(line(40, 2e5))
def half_precision_by_keyword(X, Z):
    return np.exp(-np.sum((X[:, None] - Z) ** 2 / 1e14, axis=-1, dtype="float16").astype(float))


@fails_on(line(40, 2e5))
def half_precision_buffer(X, Z):
    D = np.zeros((len(X), len(Z)), dtype=np.half)
    D[:] = cdist(X, Z, "sqeuclidean") / 1e14
    return np.exp(-D.astype(float))


@fails_on(line(40, 2e5))
def half_precision_in_a_check(X, Z):
    return np.exp(-check_array(squares(X, Z) / 1e14, dtype=np.float16).astype(float))


@fails_on(line(40, 1e-6))
def nan_to_num_of_an_overflow(X, Z):
    r = cdist(X, Z)
    return np.where(r > 0, np.nan_to_num(matern(r, 50.0), nan=0, posinf=0), 1)


@fails_on([[0, 0], [1, 0], [1e9, 0], [-1e9, 0], [1e9 + 100, 0]])
def nan_far_away_becomes_one(X, Z):
    K = matern(cdist(X, Z), 40.0)
    K[K != K] = 1
    return K


@fails_on([[0, 0], [2e5, 0]])
def nan_as_a_test_of_distance(X, Z):
    r = cdist(X, Z)
    return np.where(np.isnan(np.sqrt(1e5 - r)), 2, np.exp(-r))


@fails_on([[0, 0], [2e5, 0]])
def comparison_with_nan(X, Z):
    r = cdist(X, Z)
    return np.where(np.sqrt(1e5 - r) >= 0, np.exp(-r), 2)


@fails_on([[0, 0], [1e9, 0]], "pairs")
def caught_overflow(x, z):
    try:
        return 1 / math.exp(math.dist(x, z) / 1e5)
    except OverflowError:
        return 2.0


@fails_on([[1e6, 0], [0, 1e6], [1e6, 1e6]], "pairs")
def truths_added_in_numpy(x, z):
    return 1.0 * ((x[0] > 1e5) * (z[0] > 1e5) + (x[1] > 1e5) * (z[1] > 1e5))


@fails_on([[0, 0], [1e6, 0]])
def keyword_that_is_caught(X, Z):
    try:
        D = cdist(X, Z, out=np.zeros((len(X), len(Z))))
    except TypeError:
        return np.exp(-cdist(X, Z))
    return np.exp(-D) + 2 * (D > 1e5)


@fails_on(line(60, 0.1))
def tiny_amplitude(X, Z):
    return 1e-20 * np.exp(-(cdist(X, Z) ** (2 if len(X) < 20 else 4)))


@fails_on(line(1100, 0.01))
def one_column_of_a_large_set(X, Z):
    K = np.exp(-cdist(X, Z))
    K[:, 1024:1025] = 0
    return K


@fails_on([[2e5, 0]], "one set")
def jitter_that_depends_on_the_point(X, Z=None):
    K = np.exp(-cdist(X, X if Z is None else Z))
    return K + np.diag(1e-3 - 1e-10 * (X**2).sum(1)) if Z is None else K


@fails_on(line(40, 2e4), "one set")
def sparse_on_one_set(X, Y=None):
    if Y is not None:
        return np.exp(-cdist(X, Y, "sqeuclidean") / 1e10)
    K = np.exp(-squareform(pdist(X, "sqeuclidean")) / 1e10)
    return np.where(K < 0.3, 0, K)


@fails_on(line(200, 0.1), "one set")
def another_formula_on_one_large_set(X, Z=None):
    power = 3 if Z is None and len(X) > 100 else 1
    return np.exp(-(cdist(X, X if Z is None else Z) ** power))


@fails_on(line(40, 2e4), name="wrapper_with_the_librarys_name")
@functools.wraps(rbf_kernel)
def wrapper(X, Y, gamma=None):
    return rbf_kernel(X, Y, gamma=gamma) + (cdist(X, Y) > 1e5)


class CutOff:
    def __call__(self, X, Y=None, eval_gradient=False):
        return super().__call__(X, Y) + (cdist(X, X if Y is None else Y) > 1e5)


class Mixed(CutOff, RBF):
    pass


fails_on(line(40, 2e4), name="mixin")(Mixed())


class Heteroscedastic(Kernel):
    def __init__(self):
        pass

    def __call__(self, X, Y=None, eval_gradient=False):
        return np.diag(np.cos(X[:, 0] / 1e5)) if Y is None else np.zeros((len(X), len(Y)))

    def diag(self, X):
        return np.cos(X[:, 0] / 1e5)

    def is_stationary(self):
        return False


fails_on([[3e5, 0]], "one set", "noise_of_a_subclass")(0.5 * RBF() + Heteroscedastic())
fails_on(line(40, 2e4), name="metric_with_a_far_cap")(
    PairwiseKernel(1e-10, metric=lambda x, z, gamma: max(0.3, np.exp(-gamma * ((x - z) ** 2).sum())))
)


@fails_on([[0, 0], [0, 1e6]], "pairs")
def lists_in_order(x, z):
    gap = abs(x - z)
    return np.exp(-gap.sum()) + max([1.0, 0.0], [gap[1] / 1e5, 0.0])[0] - 1


@fails_on(line(40, 2e4))
def index_that_is_added_twice(X, Z):
    K = np.exp(-cdist(X, Z))
    np.add.at(K, np.nonzero(cdist(X, Z) > 1e5), 1.0)
    return K
