"""Twenty cases written after the search was tuned: other families, dimensions, scales and offsets."""

from typing import Any

import numpy as np
from scipy import linalg, special

from benchmarks.zoo.model import Kernel, Points, dist, expanded_sq, gaps, in_type, invalid, radial, sq, valid

_TRAINING = np.random.default_rng(0).uniform(-2, 2, (40, 2))
_FACTOR = np.linalg.cholesky(np.exp(-sq(_TRAINING, _TRAINING) / 2) + 1e-10 * np.eye(40))
_SHEAR = np.array([[3.0, 2.5], [0.0, 0.2]])


def cauchy(X: Points, Z: Points) -> Any:
    return (1 + (dist(X, Z) / 1e3) ** 2.05) ** -0.5


def circular(r: Any) -> Any:
    r = np.minimum(r, 1)
    return (np.arccos(r) - r * np.sqrt(1 - r * r)) * 2 / np.pi


def epanechnikov(X: Points, Z: Points) -> Any:
    return np.maximum(1 - sq(X, Z) / 3600**2, 0)


def manhattan_matern(X: Points, Z: Points) -> Any:
    t = np.abs(gaps(X, Z)).sum(-1) / 20
    return (1 + t) * np.exp(-t)


def sheared_askey(X: Points, Z: Points) -> Any:
    return np.maximum(1 - dist(X @ _SHEAR, Z @ _SHEAR), 0) ** 1.2


def space_time(power: float) -> Kernel:
    """Gneiting's family, with time on the first axis."""

    def kernel(X: Points, Z: Points) -> Any:
        spread = 1 + sq(X[:, :1], Z[:, :1])
        return spread**-power * np.exp(-sq(X[:, 1:], Z[:, 1:]) / spread)

    return kernel


def wendland_c4(r: Any) -> Any:
    return np.maximum(1 - r, 0) ** 5 * (8 * r * r + 5 * r + 1)


def bohman(r: Any) -> Any:
    return np.where(r < 1, (1 - r) * np.cos(np.pi * r) + np.sin(np.pi * r) / np.pi, 0)


def manhattan_askey(power: float) -> Kernel:
    return lambda X, Z: np.maximum(1 - np.abs(gaps(X, Z)).sum(-1), 0) ** power


def best_alignment(X: Points, Z: Points) -> Any:
    return np.exp(-np.minimum(sq(X, Z), sq(X, Z[:, ::-1])))


def centred_matern(X: Points, Z: Points) -> Any:
    t = np.sqrt(5 * expanded_sq(X - X.mean(0), Z - X.mean(0))) / 8
    return (1 + t + t * t / 3) * np.exp(-t)


def posterior(X: Points, Z: Points) -> Any:
    A, B = (linalg.solve_triangular(_FACTOR, np.exp(-sq(_TRAINING, P) / 2), lower=True) for P in (X, Z))
    return np.exp(-sq(X, Z) / 2) - A.T @ B


def spectral_mixture(X: Points, Z: Points) -> Any:
    return sum(np.exp(-((X / ell - Z.T / ell) ** 2)) * np.cos(X * f - Z.T * f) for ell, f in ((3, 2.1), (40, 17.3)))


def fitted_erfc(r: Any) -> Any:
    """The usual five-term fit, good to 1.5e-7."""
    t = 1 / (1 + 0.3275911 * r)
    return np.polyval([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0], t) * np.exp(-r * r)


def jensen_shannon(X: Points, Z: Points) -> Any:
    P, Q = X[:, None, :], Z[None, :, :]
    return np.exp(-(special.entr((P + Q) / 2) - (special.entr(P) + special.entr(Q)) / 2).sum(-1))


LATER = [
    invalid("cauchy_2.05_d40", cauchy, 40, 1e6, 1e6 + 1e4, "(1 + r^p)^-b needs p <= 2"),
    invalid("circular_d3", radial(circular), 3, 1e5, 1e5 + 5, "valid up to d = 2"),
    invalid("bessel_d3", radial(special.j0, 0.01), 3, 0, 100, "valid up to d = 2"),
    invalid("epanechnikov_time", epanechnikov, 1, 1.7e9, 1.8e9, "a smoothing kernel, not a Mercer kernel"),
    invalid("manhattan_matern_d300", manhattan_matern, 300, 0, 1, "smooth at 0, and L1 is not Euclidean"),
    invalid("sheared_askey_d2", sheared_askey, 2, -50, 50, "(1-r)+^p needs p >= 1.5"),
    invalid("space_time_d4", space_time(1.2), 4, -10, 10, "the power must be at least 3/2"),
    invalid("relu_d200", lambda X, Z: np.maximum(X @ Z.T, 0), 200, -1, 1, "|t| has negative Taylor terms"),
    invalid("wendland_c4_line_d4", radial(wendland_c4), 4, -3, 3, "this member is for d = 1"),
    invalid("bohman_d2", radial(bohman, 250), 2, 0, 4000, "valid on the line only"),
    invalid("manhattan_askey_2_d2", manhattan_askey(2), 2, -4, 4, "needs a power of 2d - 1"),
    invalid("best_alignment_d6", best_alignment, 6, -2, 2, "a maximum of kernels"),
    valid("manhattan_askey_3_d2", manhattan_askey(3), 2, -4, 4, "on the boundary"),
    valid("circular_d2", radial(circular), 2, 1e5, 1e5 + 5, "on the boundary"),
    valid("space_time_1.5_d4", space_time(1.5), 4, -10, 10, "on the boundary"),
    valid("centred_matern_float32", in_type(centred_matern), 60, 0, 255, "Matern, about each batch's mean"),
    valid("posterior_cholesky", posterior, 2, -2, 2, "a Schur complement, nearly zero by cancellation"),
    valid("spectral_mixture_float32", in_type(spectral_mixture), 1, 1900, 2030, "phases err by 1e-3"),
    valid("fitted_erfc", radial(fitted_erfc), 3, -3, 3, "a mixture of Gaussians, with a smooth error"),
    valid("jensen_shannon_d10", jensen_shannon, 10, 0, 1, "the divergence is conditionally negative"),
]
