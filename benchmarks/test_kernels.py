"""The reference kernels, ridge, PCA and feature maps, each beside scikit-learn."""

from functools import partial

import numpy as np
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise

from mercer import kernels

pytestmark = pytest.mark.parametrize("library", ["mercer", "scikit-learn"])

SIZES = [(60, 2), (64, 16), (640, 20), (1000, 10), (1500, 30), (3000, 2), (3000, 50), (3000, 784)]
KERNELS = {
    "sq_dists": (kernels.sq_dists, partial(pairwise.euclidean_distances, squared=True)),
    "linear": (kernels.linear_kernel, pairwise.linear_kernel),
    "poly": (partial(kernels.poly_kernel, degree=3, c=1), partial(pairwise.polynomial_kernel, degree=3, gamma=1)),
    "rbf": (partial(kernels.rbf_kernel, sigma=1), partial(pairwise.rbf_kernel, gamma=0.5)),
    "laplacian": (partial(kernels.laplacian_kernel, sigma=1), partial(pairwise.laplacian_kernel, gamma=1)),
    "laplacian, Euclidean": (partial(kernels.laplacian_kernel, sigma=1), Matern(nu=0.5)),
    "tanh": (partial(kernels.tanh_kernel, a=1, c=-1), partial(pairwise.sigmoid_kernel, gamma=1, coef0=-1)),
}


def points(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d)) / np.sqrt(d)


@pytest.fixture
def compare(measure, library):
    def run(group, n, ours, theirs):
        measure(ours if library == "mercer" else theirs, group=group, rounds=200 if n < 100 else 20 if n < 1000 else 5)

    return run


@pytest.mark.parametrize(("n", "d"), SIZES)
@pytest.mark.parametrize("name", KERNELS)
def test_kernel(compare, name, n, d):
    X, Z = points(n, d), points(n, d, seed=1)
    compare(f"{name} k(X, Z), {n} × {d}", n, *(partial(kernel, X, Z) for kernel in KERNELS[name]))


@pytest.mark.parametrize("d", [2, 50, 784])
@pytest.mark.parametrize("layout", ["plain", "offset", "clustered"])
def test_gram_matrix(compare, layout, d):
    centres = np.resize(points(10, d, seed=1), (3000, d))
    X = {"plain": points(3000, d), "offset": points(3000, d) + 100, "clustered": centres + points(3000, d) / 100}[
        layout
    ]
    compare(f"rbf k(X, X), 3000 × {d}, {layout}", 3000, *(partial(kernel, X, X) for kernel in KERNELS["rbf"]))


@pytest.mark.parametrize("n", [64, 640, 3000])
def test_ridge(compare, n):
    X = points(n, 5)
    K, y = kernels.rbf_kernel(X, X, 1), X[:, 0]
    theirs = KernelRidge(alpha=0.1, kernel="precomputed")
    compare(f"ridge, {n}", n, lambda: kernels.fit_kernel_ridge(K, y, 0.1), lambda: theirs.fit(K, y))


@pytest.mark.parametrize(("n", "d"), [(64, 16), (640, 160), (3000, 784)])
def test_pca(compare, n, d):
    X = points(n, d) * 0.98 ** np.arange(d)
    compare(f"pca, {n} × {d}", n, lambda: kernels.pca_fit(X, 5), lambda: PCA(5, random_state=0).fit(X))


@pytest.mark.parametrize("n", [64, 640, 3000])
def test_kernel_pca(compare, n):
    K = kernels.rbf_kernel(X := points(n, 5), X, 1)
    theirs = KernelPCA(5, kernel="precomputed", random_state=0)
    compare(f"kernel pca, {n}", n, lambda: kernels.kernel_pca(K, 5), lambda: theirs.fit_transform(K))


@pytest.mark.parametrize("n", [64, 640, 6400])
def test_random_features(compare, n):
    X, theirs = points(n, 16), RBFSampler(gamma=0.5, n_components=256, random_state=0)
    compare(f"fourier, {n}", n, lambda: kernels.random_fourier_features(X, 1, 256, 0), lambda: theirs.fit_transform(X))


@pytest.mark.parametrize("n", [64, 640, 6400])
def test_nystrom(compare, n):
    X, theirs = points(n, 16), Nystroem(gamma=0.5, n_components=n // 16, random_state=0)
    L = X[::16]

    def ours():
        return kernels.nystrom_features(kernels.rbf_kernel(X, L, 1), kernels.rbf_kernel(L, L, 1))

    compare(f"nyström, {n}", n, ours, lambda: theirs.fit_transform(X))
