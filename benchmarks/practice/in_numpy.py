"""Valid kernels in the styles of research code: guards inside larger models, in odd units and on odd domains."""

import math
from typing import Any

import numpy as np
from scipy import integrate, linalg, special
from scipy.spatial.distance import cdist

from benchmarks.zoo.model import dist, expanded_sq, gaps, lengths, sq, valid

_RNG = np.random.default_rng(23)
_W, _INDUCING = _RNG.normal(size=(3, 5)), _RNG.uniform(-2, 2, (15, 2))
_MEAN = np.array([0.7, -1.1, 0.4])


def correlation_plus_linear(X: Any, Z: Any) -> Any:
    A, B = X - X.mean(1, keepdims=True), Z - Z.mean(1, keepdims=True)
    return (A @ B.T / X.shape[1]) / (np.outer(A.std(1), B.std(1)) + 1e-8) + 0.1 * X @ Z.T


def cosine_about_the_mean(X: Any, Z: Any) -> Any:
    A, B = X - _MEAN, Z - _MEAN
    return 2.5 * (A @ B.T) / (np.outer(np.hypot.reduce(A, 1), np.hypot.reduce(B, 1)) + 1e-7) + 0.3 * X @ Z.T


def root_of_product(X: Any, Z: Any) -> Any:
    a, b = np.einsum("ij,ij->i", X, X), np.einsum("ij,ij->i", Z, Z)
    return np.exp(X @ Z.T / np.sqrt(a[:, None] * b + 1e-8) - 1) * np.exp(-cdist(X, Z))


def normalised_cubic(x: Any, y: Any) -> Any:
    return float(x @ y) ** 3 / (math.sqrt(float(x @ x) ** 3 * float(y @ y) ** 3) + 1e-12)


def ntk_without_bias(X: Any, Z: Any) -> Any:
    K = H = X @ Z.T
    norms = np.clip(np.sqrt(np.outer((X**2).sum(1), (Z**2).sum(1))), 1e-9, None)
    for _ in range(3):
        c = np.clip(K / norms, -1, 1)
        K = (c * (math.pi - np.arccos(c)) + np.sqrt(1 - c * c)) * norms / math.pi
        H = H * (math.pi - np.arccos(c)) / math.pi + K
    return H


def step_layer(X: Any, Z: Any) -> Any:
    return 1 - np.arccos(np.clip(X @ Z.T / (lengths(X, Z) + 1e-7), -0.9999, 0.9999)) / np.pi


def features_then_angle(X: Any, Z: Any) -> Any:
    U, V = np.tanh(X @ _W), np.tanh(Z @ _W)
    return np.exp(-np.arccos(np.clip(U @ V.T / (lengths(U, V) + 1e-8), -1, 1)) / 0.7)


def matern_of_padded_root(X: Any, Z: Any) -> Any:
    d2 = cdist(X, Z, "sqeuclidean")
    r = np.sqrt(d2 + 1e-6)
    return (1 + 5**0.5 * r + 5 * d2 / 3) * np.exp(-(5**0.5) * r)


def distance_covariance(X: Any, Z: Any) -> Any:
    return (np.linalg.norm(X, axis=1)[:, None] + np.linalg.norm(Z, axis=1) - np.sqrt(cdist(X, Z) ** 2 + 1e-12)) / 2


def hurst(X: Any, Z: Any) -> Any:
    return (np.abs(X) ** 1.4 + np.abs(Z.T) ** 1.4 - (cdist(X, Z) + 1e-8) ** 1.4) / 2


def general_matern(X: Any, Z: Any) -> Any:
    r = cdist(X / 0.3, Z / 0.3)
    r[r == 0.0] += 1e-8
    t = math.sqrt(0.6) * r
    return 2**0.7 / math.gamma(0.3) * t**0.3 * special.kv(0.3, t)


def wave(X: Any, Z: Any) -> Any:
    r = cdist(X, Z) / 0.2
    out = np.ones_like(r)
    out[r > 1e-4] = np.sin(r[r > 1e-4]) / r[r > 1e-4]
    return 4 * out


def padded_wave(X: Any, Z: Any) -> Any:
    r = cdist(X, Z) + 1e-6
    return np.sin(r) / r


def series_near_zero(X: Any, Z: Any) -> Any:
    r = cdist(X, Z)
    safe = np.where(r < 0.01, 1, r)
    return np.where(r < 0.01, 1 - r * r / 10, 3 * (np.sin(safe) - safe * np.cos(safe)) / safe**3)


def learning_curve(X: Any, Z: Any) -> Any:
    total = X + Z.T
    return np.where(total < 1e-6, 1.0, (1 - np.exp(-total)) / np.maximum(total, 1e-6))


def additive_chi_squared(X: Any, Z: Any) -> Any:
    return sum(2 * np.outer(a, b) / np.maximum(np.add.outer(a, b), 1e-6) for a, b in zip(X.T, Z.T, strict=True))


def dice(x: Any, y: Any) -> Any:
    total = np.dot(x, x) + np.dot(y, y)
    return 1.0 if total < 1e-8 else 2 * np.dot(x, y) / total


def bray_curtis(X: Any, Z: Any) -> Any:
    return 1 - cdist(X, Z, "cityblock") / np.maximum(X.sum(1)[:, None] + Z.sum(1), 1e-9)


def kilometres(X: Any, Z: Any) -> Any:
    h = cdist(X, Z)
    gamma = np.where(h <= 1e-3, 0.0, 0.2 + 1.3 * (1 - np.exp(-h / 150)))
    return 1.5 - gamma


def clipped_periodic(X: Any, Z: Any) -> Any:
    return np.exp(np.maximum(-2 * np.sin(np.pi * (X - Z.T) / 2.5) ** 2 / 0.3**2, -15))


def clipped_mixture(X: Any, Z: Any) -> Any:
    tau = X - Z.T
    terms = ((1, 0.5, 0.3), (0.4, 2, 1.1))
    return sum(w * np.exp(np.clip(-v * tau**2, -14, 14)) * np.cos(2 * np.pi * mu * tau) for w, v, mu in terms)


def clipped_window(X: Any, Z: Any) -> Any:
    return np.exp(np.clip(-(X**2) - Z.T**2 - (X - Z.T) ** 2, -30, 30))


def sparse_residual(X: Any, Z: Any) -> Any:
    def k(A: Any, B: Any) -> Any:
        return 3 * np.exp(-expanded_sq(A, B) / 4)

    lower = linalg.cholesky(k(_INDUCING, _INDUCING) + 1e-9 * np.eye(15), lower=True)
    A, B = (linalg.solve_triangular(lower, k(_INDUCING, P), lower=True) for P in (X, Z))
    return k(X, Z) - A.T @ B


def orthogonal_rbf(X: Any, Z: Any) -> Any:
    def mean(P: Any) -> Any:
        return np.sqrt(np.pi / 2) * (special.erf((1 - P) / 2**0.5) + special.erf(P / 2**0.5))

    return np.exp(-sq(X, Z) / 2) - mean(X) * mean(Z).T / _TOTAL


_TOTAL = integrate.dblquad(lambda s, t: math.exp(-((s - t) ** 2) / 2), 0, 1, 0, 1)[0]


def wrapped_heat(X: Any, Z: Any) -> Any:
    cosines = np.clip(np.cos(X - Z.T), -1 + 1e-8, 1 - 1e-8)
    return sum(np.exp(-0.1 * n * n) * np.cos(n * np.arccos(cosines)) for n in range(8))


def nonstationary_matern(X: Any, Z: Any) -> Any:
    a, b = 0.1 + np.abs(X), 0.1 + np.abs(Z.T)
    q = np.sqrt(np.maximum(2 * (X - Z.T) ** 2 / (a + b), 1e-10))
    return (a * b) ** 0.25 / np.sqrt((a + b) / 2) * (1 + q) * np.exp(-q)


def normalised_posterior(X: Any, Z: Any) -> Any:
    def k(A: Any, B: Any) -> Any:
        return np.exp(-((A - B) ** 2) / 2) - np.exp(-((A - 1) ** 2) / 2 - (B - 1) ** 2 / 2)

    return k(X, Z.T) / (np.sqrt(k(X, X) * k(Z, Z).T) + 1e-6)


IN_NUMPY = [
    valid("correlation_plus_linear", correlation_plus_linear, 5, -2, 2, "a zero along a line, in a sum"),
    valid("cosine_about_the_mean", cosine_about_the_mean, 3, -3, 3, "a zero off the origin, in a sum"),
    valid("root_of_product", root_of_product, 2, -2, 2, "a constant under the root"),
    valid("normalised_cubic", normalised_cubic, 3, -1, 1, "a constant beside a high power"),
    valid("ntk_without_bias", ntk_without_bias, 4, -1, 1, "a floor under the norms"),
    valid("step_layer", step_layer, 3, -3, 3, "a coarse clamp and a constant"),
    valid("features_then_angle", features_then_angle, 3, -2, 2, "a constant under arccos"),
    valid("matern_of_padded_root", matern_of_padded_root, 2, -3, 3, "one term padded and one not"),
    valid("distance_covariance", distance_covariance, 2, -3, 3, "a padded root, where the kernel vanishes"),
    valid("hurst", hurst, 1, 0, 2, "a padded distance, where the kernel vanishes"),
    valid("general_matern", general_matern, 2, 0, 1, "a stand-in, in a rough kernel"),
    valid("wave", wave, 3, 0, 2, "the limit, by a mask"),
    valid("padded_wave", padded_wave, 3, -6, 6, "a padded distance"),
    valid("series_near_zero", series_near_zero, 3, -8, 8, "a series near zero"),
    valid("learning_curve", learning_curve, 1, 0, 10, "the limit, at time 0"),
    valid("additive_chi_squared", additive_chi_squared, 4, 0, 1, "empty bins"),
    valid("dice", dice, 3, 0, 1, "two empty vectors are alike"),
    valid("bray_curtis", bray_curtis, 3, 0, 5, "empty samples"),
    valid("kilometres", kilometres, 2, 0, 900, "a nugget beyond a metre"),
    valid("clipped_periodic", clipped_periodic, 1, 0, 10, "a clipped exponent that recurs"),
    valid("clipped_mixture", clipped_mixture, 1, -10, 10, "two clipped exponents, times waves"),
    valid("clipped_window", clipped_window, 1, -8, 8, "a floor on the diagonal too"),
    valid("sparse_residual", sparse_residual, 2, -2, 2, "a Schur complement"),
    valid("orthogonal_rbf", orthogonal_rbf, 1, 0, 1, "a constant from quadrature"),
    valid("wrapped_heat", wrapped_heat, 1, -3, 3, "a clamp, at finite rank"),
    valid("nonstationary_matern", nonstationary_matern, 1, -4, 4, "a floor, with a varying length"),
    valid("normalised_posterior", normalised_posterior, 1, -2, 3, "a zero at a training point"),
    valid("tiny_units", lambda X, Z: np.exp(-np.sqrt(sq(X, Z).clip(1e-14)) / 1e-4), 2, 0, 1e-3, "in small units"),
    valid("linear_times_floor", lambda X, Z: X @ Z.T * np.exp(-dist(X, Z).clip(1e-4)), 2, -2, 2, "a floor, by zero"),
    valid("axis_floors", lambda X, Z: np.exp(-(np.abs(gaps(X, Z)).clip(1e-5) ** 1.9).sum(2)), 3, 0, 1, "per axis"),
    valid("cauchy_floor", lambda X, Z: np.maximum((1 + cdist(X, Z) ** 2) ** -3, 1e-6), 2, -20, 20, "a heavy tail"),
    valid("softmax_cap", lambda X, Z: 0.5 * np.exp(np.minimum(X @ Z.T / 0.1, 80)) + X @ Z.T, 3, -2, 2, "a ceiling"),
]
