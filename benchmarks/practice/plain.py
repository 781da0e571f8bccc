"""Valid kernels with nothing to trip on but their authors' styles: loops, classes, SciPy, einsum and `math`."""

import math
from typing import Any

import numpy as np
from scipy import integrate, special
from scipy.spatial import distance_matrix
from scipy.spatial.distance import cdist

from benchmarks.zoo.model import dist, gaps, sq, valid

_RNG = np.random.default_rng(3)
_WAVES, _PHASES = _RNG.normal(size=(3, 64)), _RNG.uniform(0, 2 * np.pi, 64)
_HIDDEN = _RNG.normal(size=(3, 16))
_MIXING = np.array([[2.0, 0.3], [0.3, 0.5]])


def looped_rbf(X: Any, Y: Any) -> Any:
    K = np.zeros((X.shape[0], Y.shape[0]))
    for i, x in enumerate(X):
        K[i, :] = np.exp(-0.5 * np.sum((Y - x) ** 2, axis=1))
    return K


def tiled_rbf(A: Any, B: Any) -> Any:
    left = np.tile(np.sum(A**2, axis=1).reshape(-1, 1), (1, len(B)))
    right = np.tile(np.sum(B**2, axis=1), (len(A), 1))
    return np.exp(-(left + right - 2 * np.dot(A, B.T)) / 8)


def matern52(x1: Any, x2: Any) -> Any:
    r = math.sqrt(sum((a - b) ** 2 for a, b in zip(x1, x2, strict=True)))
    return (1 + math.sqrt(5) * r + 5 * r * r / 3) * math.exp(-math.sqrt(5) * r)


class SquaredExponential:
    def __init__(self, lengthscales: list[float], variance: float) -> None:
        self.lengthscales, self.variance = np.array(lengthscales), variance

    def __call__(self, X1: Any, X2: Any) -> Any:
        return self.variance * np.exp(-0.5 * cdist(X1 / self.lengthscales, X2 / self.lengthscales, "sqeuclidean"))


def mauna_loa(X: Any, Z: Any) -> Any:
    tau = np.subtract.outer(X[:, 0], Z[:, 0])
    season = 2.4**2 * np.exp(-(tau**2) / (2 * 90**2) - 2 * np.sin(np.pi * tau) ** 2 / 1.3**2)
    return 66**2 * np.exp(-(tau**2) / (2 * 67**2)) + season + 0.66**2 * (1 + tau**2 / (2 * 0.78 * 1.2**2)) ** -0.78


def anova(X: Any, Z: Any) -> Any:
    each = np.exp(-(gaps(X, Z) ** 2))
    return sum(each[..., i] * each[..., j] for i in range(X.shape[1]) for j in range(i))


def cubic_spline(X: Any, Z: Any) -> Any:
    least = np.minimum(X, Z.T)
    return 1 + X * Z.T + least**3 / 3 + np.abs(X - Z.T) * least**2 / 2


def changepoint(X: Any, Z: Any) -> Any:
    a, b = special.expit(5 * X), special.expit(5 * Z.T)
    return a * b * np.exp(-sq(X, Z)) + (1 - a) * (1 - b) * np.exp(-dist(X, Z))


def williams(X: Any, Z: Any) -> Any:
    U, V = np.c_[np.ones(len(X)), X], np.c_[np.ones(len(Z)), Z]
    scale = np.sqrt(np.outer(1 + 2 * (U * U).sum(1), 1 + 2 * (V * V).sum(1)))
    return 2 / np.pi * np.arcsin(2 * U @ V.T / scale)


def paciorek(X: Any, Z: Any) -> Any:
    a, b = (0.5 + 0.1 * (P**2).sum(1) for P in (X, Z))
    mean = np.add.outer(a, b) / 2
    return np.outer(a, b) ** 0.5 / mean * np.exp(-np.sqrt(sq(X, Z) / mean))


def oscillator(X: Any, Z: Any) -> Any:
    tau, eta = np.abs(X - Z.T), math.sqrt(1 - 1 / 16)
    return np.exp(-tau / 4) * (np.cos(eta * tau) + np.sin(eta * tau) / (4 * eta))


def heat_on_a_circle(X: Any, Z: Any) -> Any:
    K = np.ones((len(X), len(Z)))
    for n in range(1, 12):
        K = K + 2 * math.exp(-0.3 * n * n) * np.cos(n * (X - Z.T))
    return K


def by_quadrature(X: Any, Z: Any) -> Any:
    grid = np.linspace(-6, 6, 41)
    return integrate.trapezoid(np.exp(-((X - grid) ** 2))[:, None] * np.exp(-((Z - grid) ** 2)), grid, axis=-1)


def gaspari_cohn(X: Any, Z: Any) -> Any:
    r = cdist(X, Z)
    K, near, far = np.zeros_like(r), r <= 1, (r > 1) & (r < 2)
    K[near] = np.polyval([-1 / 4, 1 / 2, 5 / 8, -5 / 3, 0, 1], r[near])
    K[far] = np.polyval([1 / 12, -1 / 2, 5 / 8, 5 / 3, -5, 4], r[far]) - 2 / (3 * r[far])
    return K


def fourier_features(X: Any) -> Any:
    return np.sqrt(2 / 64) * np.cos(X @ _WAVES + _PHASES)


def cylinder(X: Any) -> Any:
    return np.column_stack([np.cos(X[:, 0]), np.sin(X[:, 0]), X[:, 1]])


def mahalanobis(X: Any, Z: Any) -> Any:
    return np.exp(-np.einsum("ijk,kl,ijl->ij", gaps(X, Z), _MIXING, gaps(X, Z)))


def wendland(X: Any, Z: Any) -> Any:
    return np.clip(1 - dist(X, Z) / 2, 0, None) ** 4 * (2 * dist(X, Z) + 1)


PLAIN = [
    valid("looped_rbf", looped_rbf, 3, -3, 3, "Gaussian"),
    valid("tiled_rbf", tiled_rbf, 4, -5, 5, "Gaussian"),
    valid("matern52_in_math", matern52, 2, -3, 3, "Matérn"),
    valid("ard_class", SquaredExponential([0.3, 2, 40], 2.5), 3, -3, 3, "Gaussian"),
    valid("mauna_loa", mauna_loa, 1, 1958, 2004, "sums and products"),
    valid("anova", anova, 4, -2, 2, "sums and products"),
    valid("cubic_spline", cubic_spline, 1, 0, 5, "integrated Brownian motion"),
    valid("changepoint", changepoint, 1, -3, 3, "two windowed kernels"),
    valid("williams", williams, 3, -3, 3, "a layer of erf units"),
    valid("paciorek", paciorek, 2, -3, 3, "a Laplace kernel of varying length"),
    valid("oscillator", oscillator, 1, 0, 50, "a damped oscillator"),
    valid("heat_on_a_circle", heat_on_a_circle, 1, 0, 7, "positive Fourier coefficients"),
    valid("by_quadrature", by_quadrature, 1, -3, 3, "features with positive weights"),
    valid("gaspari_cohn", gaspari_cohn, 3, -3, 3, "a cone convolved with itself"),
    valid("fourier_features", lambda X, Z: fourier_features(X) @ fourier_features(Z).T, 3, -3, 3, "features"),
    valid("cylinder", lambda X, Z: np.exp(-sq(cylinder(X), cylinder(Z))), 2, -4, 4, "a warped Gaussian"),
    valid("mahalanobis", mahalanobis, 2, -3, 3, "a sheared Gaussian"),
    valid("wendland", wendland, 3, -3, 3, "compact support"),
    valid("deep", lambda X, Z: np.exp(-sq(np.tanh(X @ _HIDDEN), np.tanh(Z @ _HIDDEN))), 3, -3, 3, "warped"),
    valid("relu_features", lambda X, Z: (X @ _HIDDEN).clip(0) @ (Z @ _HIDDEN).clip(0).T, 3, -3, 3, "features"),
    valid("cubic", lambda x, y: (np.dot(x, y) / 3 + 1) ** 3, 3, -3, 3, "polynomial"),
    valid("inner", lambda X, Z: 0.5 + np.inner(X - 1, Z - 1), 6, -10, 10, "linear"),
    valid("rational_quadratic", lambda X, Z: (1 + sq(X, Z) / 3) ** -1.5, 5, -3, 3, "a mixture of Gaussians"),
    valid("inverse_multiquadric", lambda X, Z: 1 / np.sqrt(sq(X, Z) + 0.25), 3, -3, 3, "a mixture of Gaussians"),
    valid("student", lambda x, y: 1 / (1 + np.linalg.norm(x - y) ** 1.5), 2, -3, 3, "generalised Cauchy"),
    valid("manhattan", lambda X, Z: np.exp(-distance_matrix(X, Z, p=1) / 4), 8, 0, 1, "a product of Laplaces"),
    valid("powered", lambda X, Z: np.exp(-(np.abs(gaps(X, Z)) ** 1.9).sum(2)), 3, 0, 1, "stable on each axis"),
    valid("periodic", lambda X, Z: np.exp(np.cos(2 * np.pi * gaps(X, Z) / 1.7).sum(-1) - 2), 2, -3, 3, "exp of one"),
    valid("spectral", lambda X, Z: np.exp(-sq(X, Z) / 9) * np.cos(gaps(X, Z) @ [3, 0.5]), 2, -3, 3, "a product"),
    valid("sinc", lambda X, Z: np.sinc(gaps(X, Z)).prod(-1), 2, -5, 5, "band-limited"),
    valid("bessel", lambda X, Z: special.j0(2 * cdist(X, Z)), 2, -3, 3, "a ring of waves"),
    valid("sheet", lambda X, Z: np.minimum(X[:, None], Z).prod(-1), 2, 0, 1, "the Brownian sheet"),
    valid("intersection", lambda x, y: np.sum(np.minimum(x, y)), 8, 0, 1, "Brownian motions"),
    valid("hellinger", lambda X, Z: np.sqrt(X) @ np.sqrt(Z).T, 5, 0, 1, "features"),
    valid("min_over_max", lambda X, Z: np.minimum(X, Z.T) / np.maximum(X, Z.T), 1, 0.1, 10, "Laplace in log x"),
    valid("freeze_thaw", lambda X, Z: 2**1.5 / (X + Z.T + 2) ** 1.5, 1, 0, 100, "a mixture of decays"),
    valid("szego", lambda X, Z: 1 / (1 - X @ Z.T), 2, -0.6, 0.6, "a geometric series"),
    valid("subsets", lambda X, Z: np.prod(1 + X[:, None] * Z, axis=2), 5, -1, 1, "a product of linear kernels"),
    valid("autoregressive", lambda X, Z: 0.8 ** np.abs(X - Z.T) / (1 - 0.8**2), 1, 0, 100, "Laplace"),
    valid("hamming", lambda X, Z: np.exp(-cdist(X.round(), Z.round(), "hamming")), 4, 0, 3, "categories"),
    valid("sech", lambda X, Z: 1 / np.cosh(X - Z.T), 1, -10, 10, "its own Fourier transform"),
    valid(
        "wavelet", lambda X, Z: (np.cos(1.75 * gaps(X, Z)) * np.exp(-(gaps(X, Z) ** 2) / 2)).prod(2), 2, -3, 3, "Morlet"
    ),
    valid("mehler", lambda X, Z: np.exp(-(0.25 * (X**2 + Z.T**2) - X * Z.T) / 1.5), 1, -4, 4, "exp of a product"),
    valid("beta", lambda X, Z: special.beta(X + Z.T + 1, 2), 1, 0, 5, "a mixture of powers"),
    valid("stumps", lambda X, Z: 1 - cdist(X, Z, "cityblock") / 4, 4, 0, 1, "random thresholds"),
]
