"""Valid kernels as people write them. Nearly all have indefinite float matrices, and each is a trap of its own kind."""

from typing import Any

import numpy as np
from scipy import special

from benchmarks.zoo.model import Kernel, Points, dist, expanded_sq, gaps, in_type, lengths, radial, sq, valid
from benchmarks.zoo.tuning import rbf_expanded

_TABLE = np.linspace(0, 12, 301)
_TRAINING = np.linspace(-3, 3, 7)[:, None]


def rbf(X: Points, Z: Points) -> Any:
    return np.exp(-sq(X, Z))


def laplace(floor: float) -> Kernel:
    return lambda X, Z: np.exp(-np.sqrt(np.maximum(expanded_sq(X, Z), floor)))


def angular(guard: float, limit: float) -> Kernel:
    return lambda X, Z: 1 - np.arccos(np.clip(X @ Z.T / (lengths(X, Z) + guard), -limit, limit)) / np.pi


def neural_tangent(X: Points, Z: Points) -> Any:
    scale = np.sqrt(np.outer((X * X).sum(1) + 1, (Z * Z).sum(1) + 1))
    tangent = layer = X @ Z.T + 1
    for _ in range(3):
        angle = np.arccos(np.clip(layer / scale, -1, 1))
        layer = scale * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi
        tangent = layer + tangent * (1 - angle / np.pi)
    return tangent


def posterior(X: Points, Z: Points) -> Any:
    return rbf(X, Z) - rbf(X, _TRAINING) @ np.linalg.inv(rbf(_TRAINING, _TRAINING)) @ rbf(_TRAINING, Z)


def rough_matern(r: Any) -> Any:
    t = np.where(r == 0, 1e-8, r)
    return t**0.3 * special.kv(0.3, t)


def fejer(X: Points, Z: Points) -> Any:
    r = dist(X, Z)
    return np.where(r == 0, 1, 2 * (1 - np.cos(r)) / np.where(r == 0, 1, r) ** 2)


def sampled(error: float, seed: int | None) -> Kernel:
    """A Monte Carlo estimate: with a `seed` the same draws at each call, and without one new draws."""
    shared = np.random.default_rng(0)

    def kernel(X: Points, Z: Points) -> Any:
        draws = (shared if seed is None else np.random.default_rng(seed)).normal(0, error, (len(X), len(Z)))
        return rbf(X, Z) + (draws + draws.T if X is Z else draws)

    return kernel


def white(X: Points, Z: Points) -> Any:
    return rbf(X, Z) + 0.1 * np.isclose(X[:, None], Z[None]).all(-1)


def periodic(X: Points, Z: Points) -> Any:
    return np.exp(-2 * (np.sin(np.pi * gaps(X, Z).astype(np.float32)) ** 2).sum(-1))


AS_WRITTEN = [
    valid("float16", in_type(rbf_expanded, np.float16), 2, -3, 3, "three digits"),
    valid("float32_far", in_type(rbf_expanded), 2, 1e4, 1e4 + 10, "no digit is right"),
    valid("float32_d200", in_type(rbf_expanded), 200, -1, 1, "long sums"),
    valid("float32_laplace", in_type(laplace(0)), 2, 100, 110, "the root of rounding error"),
    valid("float32_periodic", periodic, 2, -1e3, 1e3, "large phases"),
    valid("float32_neural_tangent", in_type(neural_tangent), 4, -2, 2, "arccos near 1, three times over"),
    valid("expanded_1e8", rbf_expanded, 2, 1e8, 1e8 + 10, "squared distances are small integers"),
    valid("expanded_1e8_cast", in_type(rbf_expanded, float), 2, 1e8, 1e8 + 10, "the same, with no proof to help"),
    valid("rounded_output", lambda X, Z: rbf(X, Z).round(3), 2, -3, 3, "three decimals"),
    valid("rounded_distance", lambda X, Z: np.exp(-dist(X, Z).round(4)), 2, -3, 3, "four decimals"),
    valid("floored_distance", laplace(1e-8), 3, -3, 3, "a guard under the root"),
    valid("clipped_cosine", angular(0, 1 - 1e-7), 3, 0.1, 2, "a guard inside arccos"),
    valid("guarded_angle", angular(1e-8, 1), 3, -2, 2, "a guard in the divisor"),
    valid("guarded_cosine", lambda X, Z: X @ Z.T / (lengths(X, Z) + 1e-12), 3, -2, 2, "a guard in the divisor"),
    valid("guarded_angle_cast", in_type(angular(1e-8, 1), float), 3, -2, 2, "a guard that no proof can see"),
    valid("narrow_rounded", lambda X, Z: rbf(X, Z).round(6), 2, 1, 1.001, "the box spans two steps of the output"),
    valid("narrow_float32", in_type(rbf_expanded), 2, 10006.3, 10006.301, "the box spans one step of the input"),
    valid("narrow_floored", in_type(laplace(1e-8), float), 3, 1, 1.001, "the box is hardly wider than the guard"),
    valid("guarded_bessel", radial(rough_matern), 2, -3, 3, "a stand-in for zero distance"),
    valid("white_isclose", white, 2, -3, 3, "a loose test for equal points"),
    valid("posterior", posterior, 1, -3, 3, "zero by cancellation at the training points"),
    valid("posterior_cast", in_type(posterior, float), 1, -3, 3, "the same, with no proof to help"),
    valid("fejer", fejer, 1, -20, 20, "1 - cos r cancels"),
    valid("table", radial(lambda r: np.interp(r, _TABLE, np.exp(-(_TABLE**2) / 2))), 2, -3, 3, "interpolated"),
    valid("dropped_tail", lambda X, Z: rbf(X, Z) * (rbf(X, Z) > 1e-10), 2, -20, 20, "made sparse"),
    valid("sampled", sampled(0.02, None), 2, -3, 3, "random"),
    valid("sampled_seeded", sampled(1e-5, 0), 2, -3, 3, "the error belongs to the position, not to the point"),
    valid("fine_ripple", lambda X, Z: rbf(X, Z) * (1 + 1e-6 * np.sin(1e9 * sq(X, Z))), 2, -3, 3, "smooth close up"),
]
