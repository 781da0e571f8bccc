"""Kernels in many people's NumPy styles, for the tracer. They are synthetic and model-labelled."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.stats
from scipy import special
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import pairwise
from sklearn.preprocessing import PolynomialFeatures, normalize


class Case(NamedTuple):
    name: str
    kernel: Any
    dim: int
    low: float | None
    high: float | None
    valid: bool


FUNCTIONS: list[Case] = []


def _listing(truth: bool, dim: int, low: float | None = None, high: float | None = None) -> Callable[[Any], Any]:
    def listed(kernel: Any) -> Any:
        FUNCTIONS.append(Case(getattr(kernel, "__name__", type(kernel).__name__), kernel, dim, low, high, truth))
        return kernel

    return listed


valid, invalid = functools.partial(_listing, True), functools.partial(_listing, False)
_RNG = np.random.default_rng(1)


@valid(3)
def einsum_rbf(X: Any, Y: Any) -> Any:
    D = X[:, None, :] - Y[None, :, :]
    return np.exp(-0.5 * np.einsum("ijk,ijk->ij", D, D) / 0.7**2)


@valid(2)
def loops(X1: Any, X2: Any) -> Any:
    n, m = X1.shape[0], X2.shape[0]
    K = np.empty((n, m))
    for i, a in enumerate(X1):
        for j, b in enumerate(X2):
            K[i, j] = math.exp(-np.linalg.norm(a - b) / 2.0)
    return K


@valid(2)
def listcomp(A: Any, B: Any) -> Any:
    return np.array([[(1 + np.inner(a, b)) ** 4 for b in B] for a in A])


@valid(1)
def outer_periodic(x1: Any, x2: Any) -> Any:
    d = np.subtract.outer(x1.ravel(), x2.ravel())
    return 1.3**2 * np.exp(-2 * np.sin(np.pi * np.abs(d) / 1.7) ** 2 / 0.6**2)


@valid(1)
def meshgrid_ou(a: Any, b: Any) -> Any:
    A, B = np.meshgrid(a[:, 0], b[:, 0], indexing="ij")
    return np.exp(-np.abs(A - B) * 3) / (2 * 3)


@valid(3)
def tile_rbf(X: Any, Z: Any) -> Any:
    XX = np.tile(np.sum(X**2, 1).reshape(-1, 1), (1, len(Z)))
    ZZ = np.tile(np.sum(Z**2, 1), (len(X), 1))
    return np.exp(-(XX + ZZ - 2 * X.dot(Z.T)) / 2)


@valid(3)
def clip_matern52(X: Any, Z: Any) -> Any:
    r2 = np.sum(X**2, 1)[:, None] + np.sum(Z**2, 1)[None] - 2 * X @ Z.T
    r = np.sqrt(np.clip(r2, 0, None)) / 0.8
    return (1 + np.sqrt(5) * r + 5 / 3 * r**2) * np.exp(-np.sqrt(5) * r)


@valid(3)
def inplace_rbf(X: Any, Z: Any) -> Any:
    K = X @ Z.T
    K *= -2
    K += (X * X).sum(1)[:, None]
    K += (Z * Z).sum(1)
    np.maximum(K, 0, out=K)
    K *= -0.3
    np.exp(K, K)
    return K


@valid(3)
def mask_neg(X: Any, Z: Any) -> Any:
    D = (X**2).sum(1, keepdims=True) - 2 * X @ Z.T + (Z**2).sum(1)
    D[D < 0] = 0
    return 1 / (1 + D / 4) ** 2


_COVARIANCE = np.array([[2, 0.3, 0.1], [0.3, 1, 0.2], [0.1, 0.2, 1.5]])


@valid(3)
def mahal_inv(x: Any, y: Any) -> Any:
    d = x - y
    return np.exp(-0.5 * d @ np.linalg.inv(_COVARIANCE) @ d)


@valid(3)
def mahal_solve(x: Any, y: Any) -> Any:
    d = x - y
    return np.exp(-0.5 * d @ np.linalg.solve(_COVARIANCE, d))


@valid(3)
def mahal_chol(X: Any, Z: Any) -> Any:
    L = np.linalg.cholesky(_COVARIANCE)
    A = scipy.linalg.solve_triangular(L, X.T, lower=True).T
    B = scipy.linalg.solve_triangular(L, Z.T, lower=True).T
    return np.exp(-cdist(A, B))


@valid(3)
def mvn_pdf(x: Any, y: Any) -> Any:
    return scipy.stats.multivariate_normal.pdf(x, mean=y, cov=_COVARIANCE)


@valid(1)
def norm_pdf(X: Any, Z: Any) -> Any:
    return scipy.stats.norm.pdf(X - Z.T, scale=0.5)


@valid(3)
def sk_normalize(X: Any, Z: Any) -> Any:
    return normalize(X) @ normalize(Z).T


@valid(3)
def sk_pairwise(X: Any, Z: Any) -> Any:
    return pairwise.pairwise_kernels(X, Z, metric="rbf", gamma=0.2) + pairwise.pairwise_kernels(
        X, Z, metric="poly", degree=2
    )


@valid(3, 0.01, 1)
def sk_chi2(X: Any, Z: Any) -> Any:
    return pairwise.chi2_kernel(X, Z, gamma=0.5)


@invalid(2)
def sk_sigmoid(X: Any, Z: Any) -> Any:
    return pairwise.sigmoid_kernel(X, Z)


@valid(2)
def stacked_pdist(X: Any, Z: Any) -> Any:
    D = squareform(pdist(np.vstack([X, Z]), "sqeuclidean"))[: len(X), len(X) :]
    return np.exp(-D)


_WEIGHTS = _RNG.normal(size=(2, 20))
_PHASES = _RNG.uniform(0, 2 * np.pi, 20)


@valid(2)
def rff(X: Any, Z: Any) -> Any:
    def f(A: Any) -> Any:
        return np.sqrt(2 / 20) * np.cos(A @ _WEIGHTS + _PHASES)

    return f(X) @ f(Z).T


_READOUT = _RNG.normal(size=(20, 5))


@valid(2)
def deep_kernel(X: Any, Z: Any) -> Any:
    def f(A: Any) -> Any:
        return np.tanh(np.maximum(A @ _WEIGHTS + _PHASES, 0) @ _READOUT)

    return np.exp(-cdist(f(X), f(Z), "sqeuclidean"))


_FREQUENCIES = _RNG.normal(size=(4, 500))


@valid(4)
def rff500(X: Any, Z: Any) -> Any:
    def f(A: Any) -> Any:
        return np.hstack([np.cos(A @ _FREQUENCIES), np.sin(A @ _FREQUENCIES)]) / np.sqrt(500)

    return f(X) @ f(Z).T


_MIXTURE = _RNG.uniform(0.1, 2, 6)


@valid(1)
def spectral_mix(X: Any, Z: Any) -> Any:
    t = X - Z.T
    return sum(
        w * np.exp(-2 * np.pi**2 * t**2 * v) * np.cos(2 * np.pi * t * m)
        for w, v, m in zip([0.3, 0.7, 1.1], _MIXTURE[:3], _MIXTURE[3:], strict=False)
    )


@valid(1)
def changepoint(X: Any, Z: Any) -> Any:
    def s(t: Any) -> Any:
        return special.expit(5 * (t - 1))

    d = X - Z.T
    return s(X) * np.exp(-(d**2)) * s(Z).T + (1 - s(X)) * np.exp(-abs(d)) * (1 - s(Z)).T


@valid(1)
def hard_changepoint(X: Any, Z: Any) -> Any:
    return np.where((X < 0) == (Z.T < 0), np.exp(-((X - Z.T) ** 2)), 0)


@valid(1)
def same_bin(X: Any, Z: Any) -> Any:
    return (np.floor(X) == np.floor(Z.T)).astype(float)


@valid(3)
def hamming(X: Any, Z: Any) -> Any:
    return np.exp(-(np.round(X)[:, None] != np.round(Z)[None]).mean(-1))


@valid(3)
def overlap(X: Any, Z: Any) -> Any:
    return 1 - cdist(X, Z, "hamming")


@valid(2)
def white_all(X: Any, Z: Any) -> Any:
    return np.exp(-cdist(X, Z)) + 0.1 * np.all(X[:, None] == Z[None], axis=-1)


@valid(2)
def white_pair(x: Any, z: Any) -> Any:
    return np.exp(-((x - z) ** 2).sum()) + (0.1 if np.array_equal(x, z) else 0.0)


@valid(2)
def white_zero(X: Any, Z: Any) -> Any:
    D = cdist(X, Z)
    return np.exp(-D) + 0.2 * (D == 0)


_TASKS = np.array([[1, 0.5, 0.2], [0.5, 1, 0.3], [0.2, 0.3, 1]])


@valid(2, 0, 2.99)
def icm(X: Any, Z: Any) -> Any:
    return np.exp(-((X[:, :1] - Z[:, 0]) ** 2)) * _TASKS[np.ix_(X[:, 1].astype(int), Z[:, 1].astype(int))]


@valid(3, 0, 1)
def hist(X: Any, Z: Any) -> Any:
    return np.minimum(X[:, None], Z[None]).sum(2)


@valid(3, 0, 1)
def hellinger(X: Any, Z: Any) -> Any:
    return np.sqrt(X) @ np.sqrt(Z).T


@valid(3, 0.01, 1)
def minmax(x: Any, z: Any) -> Any:
    return np.minimum(x, z).sum() / np.maximum(x, z).sum()


@valid(3, 0.01, 1)
def tanimoto(X: Any, Z: Any) -> Any:
    d = X @ Z.T
    return d / ((X**2).sum(1)[:, None] + (Z**2).sum(1) - d)


@valid(3, 0.01, 1)
def js(x: Any, z: Any) -> Any:
    m = (x + z) / 2
    return np.exp(-(special.rel_entr(x, m).sum() + special.rel_entr(z, m).sum()) / 2)


@valid(3)
def anova(X: Any, Z: Any) -> Any:
    return np.exp(-((X[:, None] - Z) ** 2)).sum(-1) ** 2


@valid(3)
def allsubsets(X: Any, Z: Any) -> Any:
    return np.prod(1 + X[:, None] * Z, axis=-1)


@valid(2)
def nn_arcsin(X: Any, Z: Any) -> Any:
    X = np.c_[np.ones(len(X)), X]
    Z = np.c_[np.ones(len(Z)), Z]
    return 2 / np.pi * np.arcsin(2 * X @ Z.T / np.sqrt(np.outer(1 + 2 * (X * X).sum(1), 1 + 2 * (Z * Z).sum(1))))


@valid(3)
def arccos1(X: Any, Z: Any) -> Any:
    n = np.linalg.norm(X, axis=1)[:, None] * np.linalg.norm(Z, axis=1)
    t = np.arccos(np.clip(X @ Z.T / n, -1, 1))
    return n * (np.sin(t) + (np.pi - t) * np.cos(t)) / np.pi


@valid(3)
def ntk2(X: Any, Z: Any) -> Any:
    a = (X * X).sum(1)[:, None] + 1
    c = (Z * Z).sum(1)[None] + 1
    K = X @ Z.T + 1
    T = K
    for _ in range(2):
        n = np.sqrt(a * c)
        t = np.arccos(np.clip(K / n, -1, 1))
        K = n * (np.sin(t) + (np.pi - t) * np.cos(t)) / np.pi
        T = K + T * (np.pi - t) / np.pi
    return T


@valid(3)
def cos_each_eps(X: Any, Z: Any) -> Any:
    return (X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-8)) @ (
        Z / (np.linalg.norm(Z, axis=1, keepdims=True) + 1e-8)
    ).T


@valid(3)
def cos_each_max(X: Any, Z: Any) -> Any:
    def u(A: Any) -> Any:
        return A / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 1e-12)

    return u(X) @ u(Z).T


@valid(3)
def cos_zero_rows(X: Any, Z: Any) -> Any:
    def u(A: Any) -> Any:
        n = np.linalg.norm(A, axis=1)
        n[n == 0] = 1
        return A / n[:, None]

    return u(X) @ u(Z).T


@valid(3)
def cos_if_zero(x: Any, z: Any) -> Any:
    a, c = np.linalg.norm(x), np.linalg.norm(z)
    if a == 0 or c == 0:
        return 0.0
    return x @ z / (a * c)


@valid(3)
def correlation(x: Any, z: Any) -> Any:
    return np.corrcoef(x, z)[0, 1]


@valid(3)
def corr_dist(X: Any, Z: Any) -> Any:
    return 1 - cdist(X, Z, "correlation")


@valid(2)
def matern_kv(X: Any, Z: Any, nu: Any = 1.3, length: Any = 0.7) -> Any:
    d = np.sqrt(2 * nu) * cdist(X, Z) / length
    K = np.ones_like(d)
    m = d > 0
    K[m] = 2 ** (1 - nu) / special.gamma(nu) * d[m] ** nu * special.kv(nu, d[m])
    return K


@valid(2)
def matern_nan(X: Any, Z: Any, nu: Any = 2.0) -> Any:
    d = cdist(X, Z)
    with np.errstate(all="ignore"):
        K = 2 ** (1 - nu) / special.gamma(nu) * d**nu * special.kv(nu, d)
    K[np.isnan(K)] = 1
    return K


@valid(3)
def nan_to_num_sinc(X: Any, Z: Any) -> Any:
    d = cdist(X, Z)
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.sin(d) / d, nan=1.0)


@valid(3)
def spherical(X: Any, Z: Any, a: Any = 2.0) -> Any:
    h = cdist(X, Z)
    return np.piecewise(h, [h <= a, h > a], [lambda h: 1 - 1.5 * h / a + 0.5 * (h / a) ** 3, 0.0])


@valid(3)
def gaspari(X: Any, Z: Any) -> Any:
    r = cdist(X, Z)
    out = np.zeros_like(r)
    i = r <= 1
    j = (r > 1) & (r < 2)
    out[i] = np.polyval([-0.25, 0.5, 5 / 8, -5 / 3, 0, 1], r[i])
    out[j] = np.polyval([1 / 12, -0.5, 5 / 8, 5 / 3, -5, 4], r[j]) - 2 / (3 * r[j])
    return out


@valid(3)
def wendland_heav(X: Any, Z: Any) -> Any:
    r = cdist(X, Z)
    return (1 - r) ** 4 * (4 * r + 1) * np.heaviside(1 - r, 0)


@valid(1)
def select_tent(X: Any, Z: Any) -> Any:
    d = abs(X - Z.T)
    return np.select([d < 1], [1 - d], 0.0)


@valid(2, -1.5, 1.5)
def haversine(X: Any, Z: Any) -> Any:
    dl = X[:, :1] - Z[:, 0]
    dn = X[:, 1:] - Z[:, 1]
    a = np.sin(dl / 2) ** 2 + np.cos(X[:, :1]) * np.cos(Z[:, 0]) * np.sin(dn / 2) ** 2
    return np.exp(-2 * np.arctan2(np.sqrt(a), np.sqrt(1 - a)))


@valid(1)
def circle_mod(X: Any, Z: Any) -> Any:
    d = np.abs(X - Z.T) % (2 * np.pi)
    return np.exp(-np.minimum(d, 2 * np.pi - d))


@valid(1, 0, 1)
def cubic_spline(X: Any, Z: Any) -> Any:
    m = np.minimum(X, Z.T)
    return m**3 / 3 + np.abs(X - Z.T) * m**2 / 2


@valid(1, 0, 5)
def fbm(s: Any, t: Any, H: Any = 0.3) -> Any:
    return 0.5 * (abs(s[0]) ** (2 * H) + abs(t[0]) ** (2 * H) - abs(s[0] - t[0]) ** (2 * H))


@valid(2)
def paciorek(x: Any, z: Any) -> Any:
    Sx, Sz = np.diag(1 + x**2), np.diag(1 + z**2)
    M = (Sx + Sz) / 2
    d = x - z
    return (
        np.linalg.det(Sx) ** 0.25
        * np.linalg.det(Sz) ** 0.25
        / np.sqrt(np.linalg.det(M))
        * np.exp(-d @ np.linalg.inv(M) @ d)
    )


@valid(2)
def quantum(x: Any, z: Any) -> Any:
    return np.prod(np.cos((x - z) / 2) ** 2)


@valid(2)
def quantum_complex(x: Any, z: Any) -> Any:
    def f(v: Any) -> Any:
        return functools.reduce(np.kron, [np.array([1, np.exp(1j * t)]) / np.sqrt(2) for t in v])

    return abs(np.vdot(f(x), f(z))) ** 2


@valid(1, -1, 1)
def legendre(X: Any, Z: Any) -> Any:
    return sum(special.eval_legendre(n, X) * special.eval_legendre(n, Z.T) / (n + 1) for n in range(5))


@valid(1, -1, 1)
def cheb(X: Any, Z: Any) -> Any:
    V = np.polynomial.chebyshev.chebvander
    return V(X[:, 0], 4) @ V(Z[:, 0], 4).T


@valid(2)
def polyfeat(X: Any, Z: Any) -> Any:
    p = PolynomialFeatures(2)
    return p.fit_transform(X) @ p.fit_transform(Z).T


@valid(3)
def softmaxed(X: Any, Z: Any) -> Any:
    return special.softmax(X, axis=1) @ special.softmax(Z, axis=1).T


@valid(1, 0, 1)
def kumar(X: Any, Z: Any) -> Any:
    def w(t: Any) -> Any:
        return scipy.stats.beta.cdf(t, 2, 3)

    return np.exp(-((w(X) - w(Z).T) ** 2))


@valid(1)
def interp_warp(X: Any, Z: Any) -> Any:
    def w(t: Any) -> Any:
        return np.interp(t, [0, 1, 2], [0, 3, 4])

    return np.exp(-abs(w(X) - w(Z).T))


class RQ:
    def __init__(self) -> None:
        self.log_l = np.log([0.4, 1.3])
        self.alpha = np.exp(0.3)

    def __call__(self, X: Any, Y: Any = None) -> Any:
        X = np.atleast_2d(X).astype(np.float64)
        Y = X if Y is None else np.atleast_2d(Y)
        return (
            1 + cdist(X / np.exp(self.log_l), Y / np.exp(self.log_l), metric="sqeuclidean") / (2 * self.alpha)
        ) ** -self.alpha


valid(2)(RQ())
_SITES = _RNG.uniform(-2, 2, (6, 2))


def gaussian(A: Any, B: Any) -> Any:
    return np.exp(-0.5 * cdist(A, B, "sqeuclidean"))


@valid(2)
def posterior(X: Any, Z: Any) -> Any:
    return gaussian(X, Z) - gaussian(X, _SITES) @ np.linalg.solve(
        gaussian(_SITES, _SITES) + 0.1 * np.eye(6), gaussian(_SITES, Z)
    )


@valid(2)
def sor(X: Any, Z: Any) -> Any:
    return gaussian(X, _SITES) @ np.linalg.inv(gaussian(_SITES, _SITES)) @ gaussian(_SITES, Z)


@valid(2)
def normalised(X: Any, Z: Any) -> Any:
    def k(A: Any, B: Any) -> Any:
        return (A @ B.T + 1) ** 3

    return k(X, Z) / np.sqrt(np.outer(np.diag(k(X, X)), np.diag(k(Z, Z))))


@valid(2)
def cdist_callable(X: Any, Z: Any) -> Any:
    return cdist(X, Z, lambda u, v: np.exp(-np.abs(u - v).sum()))


@valid(2)
def vectorized(X: Any, Z: Any) -> Any:
    return np.vectorize(lambda r: math.exp(-r) * (1 + r))(cdist(X, Z))


@valid(2)
def std_mean(x: Any, z: Any) -> Any:
    return np.exp(-np.mean(np.square(x - z))) + np.std(x) * np.std(z)


@valid(2)
def f32(X: Any, Z: Any) -> Any:
    X = X.astype(np.float32)
    Z = Z.astype(np.float32)
    return np.exp(-np.float32(0.1) * ((X[:, None] - Z) ** 2).sum(-1))


@valid(2)
def imq_stein(X: Any, Z: Any) -> Any:
    D = X[:, None] - Z
    r2 = (D**2).sum(-1)
    b = 1 + r2
    return (X @ Z.T) * b**-0.5 - r2 * b**-1.5 + 2 * b**-1.5 - 3 * r2 * b**-2.5


@valid(2)
def wavelet(X: Any, Z: Any) -> Any:
    D = X[:, None] - Z
    return np.prod(np.cos(1.75 * D) * np.exp(-(D**2) / 2), -1)


@valid(1)
def sign_k(X: Any, Z: Any) -> Any:
    return np.sign(X) * np.sign(Z.T) + np.cbrt(X) * np.cbrt(Z.T)


@valid(3)
def kendall(x: Any, z: Any) -> Any:
    return sum(np.sign(x[i] - x[j]) * np.sign(z[i] - z[j]) for i in range(3) for j in range(i)) / 3


@valid(3)
def sorted_rbf(x: Any, z: Any) -> Any:
    return np.exp(-np.sum((np.sort(x) - np.sort(z)) ** 2))


@valid(2)
def symmetrised(x: Any, z: Any) -> Any:
    return np.exp(-np.sum((x - z) ** 2)) + np.exp(-np.sum((x - z[::-1]) ** 2))


@invalid(2)
def cubic_exp(X: Any, Z: Any) -> Any:
    return np.exp(-(cdist(X, Z) ** 3))


@invalid(2)
def periodic2d(X: Any, Z: Any) -> Any:
    return np.exp(-2 * np.sin(cdist(X, Z)) ** 2)


@invalid(3)
def cheb_exp(X: Any, Z: Any) -> Any:
    return np.exp(-(cdist(X, Z, "chebyshev") ** 2))


@invalid(2)
def trunc(X: Any, Z: Any) -> Any:
    K = gaussian(X, Z)
    K[K < 0.05] = 0
    return K


@invalid(2)
def matern_typo(X: Any, Z: Any) -> Any:
    r = cdist(X, Z)
    return (1 + np.sqrt(5) * r + 5 / 2 * r**2) * np.exp(-np.sqrt(5) * r)


@invalid(2)
def tps(X: Any, Z: Any) -> Any:
    r = cdist(X, Z)
    return special.xlogy(r**2, r)


@invalid(2)
def posterior_wrong(X: Any, Z: Any) -> Any:
    return gaussian(X, Z) - 1.2 * gaussian(X, _SITES) @ np.linalg.solve(
        gaussian(_SITES, _SITES) + 0.01 * np.eye(6), gaussian(_SITES, Z)
    )


@invalid(1)
def circle_gauss(X: Any, Z: Any) -> Any:
    d = np.abs(X - Z.T) % (2 * np.pi)
    return np.exp(-(np.minimum(d, 2 * np.pi - d) ** 2) / 4)


@invalid(2)
def rounded(X: Any, Z: Any) -> Any:
    return np.round(gaussian(X, Z), 2)


@invalid(2)
def batch(X: Any, Z: Any) -> Any:
    D = cdist(X, Z)
    return np.exp(-D / np.median(D))


@invalid(2)
def far(X: Any, Z: Any) -> Any:
    D = cdist(X, Z)
    return np.where(D > 1e4, -1, np.exp(-D))
