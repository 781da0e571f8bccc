"""The zoo on which the search was tuned: 32 invalid kernels and 22 valid ones."""

from typing import Any

import numpy as np
from scipy import special

from benchmarks.zoo.model import (
    Kernel,
    Points,
    Profile,
    cosine,
    dist,
    expanded_sq,
    gaps,
    in_type,
    invalid,
    lengths,
    radial,
    sq,
    valid,
)


def stable(power: float, scale: float = 1.0) -> Kernel:
    return lambda X, Z: np.exp(-((sq(X, Z) / scale**2) ** (power / 2)))


def askey(power: float) -> Kernel:
    return radial(lambda r: np.maximum(1 - r, 0) ** power)


def damped_cosine(decay: float) -> Kernel:
    return lambda X, Z: np.exp(-decay * dist(X, Z)) * np.cos(dist(X, Z))


def hat(limit: float) -> Kernel:
    return lambda X, Z: (1 - sq(X, Z) / limit) * np.exp(-sq(X, Z) / 2)


def gaussian_difference(weight: float, width: float) -> Kernel:
    return lambda X, Z: np.exp(-sq(X, Z) / 2) - weight * np.exp(-sq(X, Z) / (2 * width**2))


def norm_exponential(order: float) -> Kernel:
    return lambda X, Z: np.exp(-np.linalg.norm(gaps(X, Z), order, axis=-1))


def fractional_brownian(hurst: float) -> Kernel:
    return lambda X, Z: ((X * X).sum(1) ** hurst)[:, None] + (Z * Z).sum(1) ** hurst - sq(X, Z) ** hurst


def varying_length(*, normalised: bool) -> Kernel:
    def kernel(X: Points, Z: Points) -> Any:
        a, b = (1 + 0.2 * np.tanh(X[:, 0]))[:, None], (1 + 0.2 * np.tanh(Z[:, 0]))[None, :]
        front = (2 * a * b / (a * a + b * b)) ** (X.shape[1] / 2) if normalised else 1
        return front * np.exp(-sq(X, Z) / (a * a + b * b))

    return kernel


def matern(nu: float) -> Profile:
    def profile(r: Any) -> Any:
        t = np.maximum(np.sqrt(2 * nu) * r, 1e-30)
        return 2 ** (1 - nu) / special.gamma(nu) * t**nu * special.kv(nu, t)

    return profile


def spherical(r: Any) -> Any:
    return np.where(r < 1, 1 - 1.5 * r + 0.5 * r**3, 0.0)


def wendland(power: int) -> Profile:
    return lambda r: np.maximum(1 - r, 0) ** power * (power * r + 1)


sinc = radial(lambda r: np.sinc(r / np.pi))


def periodic(X: Points, Z: Points) -> Any:
    return np.exp(-2 * np.sin(np.pi * dist(X, Z)) ** 2)


def manhattan_gaussian(X: Points, Z: Points) -> Any:
    return np.exp(-(np.abs(gaps(X, Z)).sum(-1) ** 2))


def circle_gaussian(X: Points, Z: Points) -> Any:
    turn = np.abs(gaps(X, Z)[..., 0]) % (2 * np.pi)
    return np.exp(-1.5 * np.minimum(turn, 2 * np.pi - turn) ** 2)


def cut_gaussian(X: Points, Z: Points) -> Any:
    return np.exp(-sq(X, Z) / 2) * (sq(X, Z) < 25)


def dented(X: Points, Z: Points) -> Any:
    left, right = (np.exp(-8 * ((A - 4) ** 2).sum(1)) for A in (X, Z))
    return np.exp(-sq(X, Z)) - 2 * np.outer(left, right)


def arccosine(X: Points, Z: Points) -> Any:
    angle = np.arccos(cosine(X, Z))
    return lengths(X, Z) * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi


def angular(X: Points, Z: Points) -> Any:
    return 1 - np.arccos(cosine(X, Z)) / np.pi


def rbf_expanded(X: Points, Z: Points) -> Any:
    return np.exp(-expanded_sq(X, Z) / 2)


ZOO = [
    invalid("lecture_tanh", lambda X, Z: np.tanh(X @ Z.T - 1), 2, -3, 3, "k(0, 0) < 0", 1),
    invalid("lecture_box", lambda X, Z: 1.0 * (sq(X, Z) < 1), 2, -3, 3, "nearness is not transitive", 3),
    invalid("lecture_neg_sq", lambda X, Z: -sq(X, Z), 2, -3, 3, "zero trace, not zero", 2),
    invalid("tanh_plus", lambda X, Z: np.tanh(X @ Z.T + 1), 2, -3, 3, "negative Taylor coefficients", 2),
    invalid("abs_dot", lambda X, Z: np.abs(X @ Z.T), 2, -1, 1, "four directions 45 degrees apart", 4),
    invalid("periodic_of_norm", periodic, 2, 0, 2, "valid on the line only", 3),
    invalid("cosine_of_norm", lambda X, Z: np.cos(dist(X, Z)), 2, -10, 10, "valid on the line only", 4),
    invalid("stable_2.1", stable(2.1), 2, -3, 3, "exp(-r^p) needs p <= 2", 3),
    invalid("stable_2.001_d8", stable(2.001), 8, -3, 3, "p > 2", 3),
    invalid("stable_2.00001_d3", stable(2.00001), 3, -10, 10, "p > 2", 4),
    invalid("stable_tiny_scale", stable(2.5, 1e-4), 3, -10, 10, "p > 2", 3),
    invalid("stable_d100", stable(2.2), 100, -1, 1, "p > 2", 3),
    invalid("triangle_d2", askey(1), 2, -5, 5, "(1-r)+^p needs p >= (d+1)/2", 17),
    invalid("askey_1.25_d2", askey(1.25), 2, -5, 5, "p < 1.5", 162),
    invalid("askey_1.5_d4", askey(1.5), 4, -3, 3, "p < 2.5", 173),
    invalid("wendland_line_d3", radial(wendland(3)), 3, -3, 3, "this member is for d = 1", 63),
    invalid("spherical_d6", radial(spherical), 6, -2, 2, "valid up to d = 3", 334),
    invalid("sinc_d4", sinc, 4, -50, 50, "valid up to d = 3", 13),
    invalid("damped_cosine_d2", damped_cosine(0.8), 2, -20, 20, "needs decay >= 1", 58),
    invalid("damped_cosine_d3", damped_cosine(1.2), 3, -20, 20, "needs decay >= sqrt 3", 89),
    invalid("hat_4_d5", hat(4), 5, -6, 6, "(1 - r^2/m) exp(-r^2/2) needs d <= m", 360),
    invalid("gaussian_difference_d2", gaussian_difference(0.27, 2), 2, -20, 20, "needs weight * width^d <= 1", 87),
    invalid("gaussian_minus_narrow", gaussian_difference(1e-5, 0.5), 4, -10, 10, "the wider spectrum wins", 12),
    invalid("max_norm_d3", norm_exponential(np.inf), 3, -10, 10, "embeds in L1 only for d <= 2", 5),
    invalid("norm_4_d4", norm_exponential(4), 4, -10, 10, "embeds in L1 only for d <= 2", 6),
    invalid("manhattan_gaussian_d12", manhattan_gaussian, 12, -3, 3, "L1 is not Euclidean", 4),
    invalid("circle_gaussian", circle_gaussian, 1, 0, 2 * np.pi, "Gaussian of a geodesic", 11),
    invalid("power_2.5", lambda X, Z: (1 + X @ Z.T) ** 2.5, 6, 0, 1, "fractional Hadamard power", 8),
    invalid("fbm_1.001_d10", fractional_brownian(1.001), 10, -1, 1, "needs H <= 1", 2),
    invalid("cut_gaussian", cut_gaussian, 3, -20, 20, "a jump away from the origin", 7),
    invalid("varying_length", varying_length(normalised=False), 5, -10, 10, "Gibbs's factor is missing", 9),
    invalid("corner_only", dented, 4, -5, 5, "k(x, x) < 0 near (4, 4, 4, 4)", 1),
    valid("rbf_expanded", rbf_expanded, 3, -10, 10, "Gaussian"),
    valid("rbf_expanded_far", rbf_expanded, 2, 1e4, 1e4 + 10, "Gaussian; entries err by 1e-8"),
    valid("rbf_float32", in_type(rbf_expanded), 3, -5, 5, "Gaussian; entries err by 1e-5"),
    valid(
        "laplace_expanded", lambda X, Z: np.exp(-np.sqrt(expanded_sq(X, Z))), 3, -10, 10, "Laplace; entries err by 1e-7"
    ),
    valid("linear", lambda X, Z: X @ Z.T, 5, -1e3, 1e3, "rank 5"),
    valid("poly_8", lambda X, Z: (X @ Z.T + 1) ** 8, 2, -100, 100, "entries span 34 decades"),
    valid("zero", lambda X, Z: np.zeros((len(X), len(Z))), 2, -1, 1, "the zero map"),
    valid("stable_2", stable(2), 8, -3, 3, "on the boundary"),
    valid("triangle_d1", askey(1), 1, -5, 5, "on the boundary"),
    valid("askey_1.5_d2", askey(1.5), 2, -5, 5, "on the boundary"),
    valid("spherical_d3", radial(spherical), 3, -2, 2, "on the boundary"),
    valid("sinc_d3", sinc, 3, -50, 50, "on the boundary"),
    valid("damped_cosine_1_d2", damped_cosine(1), 2, -20, 20, "on the boundary"),
    valid("hat_4_d4", hat(4), 4, -6, 6, "on the boundary"),
    valid("max_norm_d2", norm_exponential(np.inf), 2, -10, 10, "every plane norm embeds in L1"),
    valid("fbm_1", fractional_brownian(1), 3, -1, 1, "linear, by cancellation"),
    valid("brownian", lambda X, Z: np.minimum(X, Z.T), 1, 0, 10, "valid for x >= 0 only"),
    valid("gibbs", varying_length(normalised=True), 5, -10, 10, "Gibbs's kernel"),
    valid("matern_bessel", radial(matern(3.3)), 2, -5, 5, "Matern"),
    valid("arccosine", arccosine, 3, -2, 2, "a ReLU layer of infinite width"),
    valid("angular", angular, 3, 0.1, 2, "a step layer; entries err by 1e-8"),
    valid("fast_cosine", lambda X, Z: np.cos(1e4 * gaps(X, Z).sum(-1)), 2, -100, 100, "rank 2; entries err by 1e-10"),
]
