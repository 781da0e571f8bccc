"""Valid kernels with guards and cancellation in further forms, with other constants and places."""

from typing import Any

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist

from benchmarks.practice.guarded import opaque
from benchmarks.zoo.model import dist, expanded_sq, gaps, in_type, lengths, radial, sq, valid

_RNG = np.random.default_rng(11)
_LAYER, _SITES = _RNG.normal(size=(2, 3)), _RNG.uniform(0, 1, (12, 1))
_NULL = linalg.null_space(_RNG.normal(size=(2, 5)))
_EDGES = np.diag(np.ones(3), 1) + np.diag(np.ones(3), -1)
_LAPLACIAN = np.diag(_EDGES.sum(1)) - _EDGES


def unit(X: Any, eps: float) -> Any:
    return X / (np.linalg.norm(X, axis=1, keepdims=True) + eps)


def cosine_of_features(X: Any, Z: Any) -> Any:
    U, V = np.maximum(X @ _LAYER, 0), np.maximum(Z @ _LAYER, 0)
    return U @ V.T / np.maximum(lengths(U, V), 1e-8)


def scaled_cosine(X: Any, Z: Any) -> Any:
    return np.outer(1 + X[:, 0] ** 2, 1 + Z[:, 0] ** 2) * (X @ Z.T) / (lengths(X, Z) + 1e-7)


def biased_cosine(X: Any, Z: Any) -> Any:
    return (X @ Z.T + 1) / (np.sqrt(np.outer((X * X).sum(1) + 1, (Z * Z).sum(1) + 1)) + 1e-6)


def second_order_relu(X: Any, Z: Any) -> Any:
    theta = np.arccos(1e-7 + (1 - 2e-7) * X @ Z.T / (lengths(X, Z) + 1e-15))
    return lengths(X, Z) ** 2 * (3 * np.sin(theta) * np.cos(theta) + (np.pi - theta) * (1 + 2 * np.cos(theta) ** 2))


def tangent(X: Any, Z: Any) -> Any:
    u = (X @ Z.T / np.where(lengths(X, Z) > 1e-6, lengths(X, Z), 1e-6)).clip(-0.99999, 0.99999)
    return lengths(X, Z) * (2 * u * (np.pi - np.arccos(u)) + np.sqrt(1 - u * u))


def arcsine(X: Any, Z: Any) -> Any:
    return np.arcsin(np.clip(unit(X, 1e-9) @ unit(Z, 1e-9).T, -1 + 1e-5, 1 - 1e-5))


def normalised_brownian(X: Any, Z: Any) -> Any:
    return np.minimum(X, Z.T) / np.sqrt(np.maximum(X * Z.T, 1e-12))


def braun_blanquet(X: Any, Z: Any) -> Any:
    return np.minimum(X[:, None], Z).sum(-1) / (np.maximum(X.sum(1)[:, None], Z.sum(1)) + 1e-6)


def bhattacharyya(X: Any, Z: Any) -> Any:
    totals = np.sqrt(np.outer(X.sum(1), Z.sum(1)))
    return np.sqrt(X) @ np.sqrt(Z).T / np.where(totals < 1e-6, 1e-6, totals)


def jensen_shannon(X: Any, Z: Any) -> Any:
    def entropy(P: Any) -> Any:
        return -(P * np.log(np.maximum(P, 1e-10))).sum(-1)

    return np.exp(entropy(X)[:, None] / 2 + entropy(Z) / 2 - entropy((X[:, None] + Z) / 2))


def haversine(X: Any, Z: Any) -> Any:
    north, east = np.moveaxis(np.sin(np.radians(gaps(X, Z)) / 2) ** 2, 2, 0)
    a = north + np.outer(np.cos(np.radians(X[:, 0])), np.cos(np.radians(Z[:, 0]))) * east
    return np.exp(-2 * 6371 * np.arcsin(np.sqrt(np.clip(a, 1e-12, 1))) / 500)


def narrow_posterior(X: Any, Z: Any) -> Any:
    def k(A: Any, B: Any) -> Any:
        return 100 * np.exp(-sq(A, B) / 0.1)

    return k(X, Z) - k(X, _SITES) @ np.linalg.inv(k(_SITES, _SITES) + 1e-4 * np.eye(12)) @ k(_SITES, Z)


def dirichlet_heat(X: Any, Z: Any) -> Any:
    return sum(np.exp(-((X - Z.T + 2 * n) ** 2) * 5) - np.exp(-((X + Z.T + 2 * n) ** 2) * 5) for n in range(-3, 4))


def latent_force(X: Any, Z: Any) -> Any:
    def half(s: Any, t: Any) -> Any:
        first = np.exp(t - s) * (special.erf(s - t - 0.5) + special.erf(t + 0.5))
        return first - np.exp(-s - t) * (special.erf(s - 0.5) + special.erf(0.5))

    return half(X, Z.T) + half(Z.T, X)


LATER = [
    valid("cosine_of_features", cosine_of_features, 2, -3, 3, "a floor where all features vanish"),
    valid("scaled_cosine", opaque(scaled_cosine), 2, -3, 3, "a guard under a varying amplitude"),
    valid("biased_cosine", opaque(biased_cosine), 2, -3, 3, "a guard that is never needed"),
    valid("second_order_relu", opaque(second_order_relu), 3, -1, 1, "a cosine shrunk towards 0"),
    valid("tangent", opaque(tangent), 3, -2, 2, "two guards at once"),
    valid("arcsine", arcsine, 4, -1, 1, "a coarse clamp"),
    valid("normalised_brownian", normalised_brownian, 1, 0, 5, "a floor at time 0"),
    valid("braun_blanquet", opaque(braun_blanquet), 3, 0, 1, "an added constant"),
    valid("bhattacharyya", bhattacharyya, 4, 0, 1, "empty histograms"),
    valid("jensen_shannon", jensen_shannon, 3, 0, 1, "a floor under a logarithm"),
    valid("haversine", haversine, 2, -60, 60, "a floor under a root"),
    valid("pixel_cosine", in_type(lambda X, Z: X @ Z.T / (lengths(X, Z) + 1e-5)), 16, 0, 255, "in float32"),
    valid("small_box_cosine", lambda X, Z: X @ Z.T / lengths(X, Z).clip(1e-12), 3, -0.01, 0.01, "in small units"),
    valid("wide_box_cosine", opaque(lambda X, Z: X @ Z.T / lengths(X, Z).clip(1e-4)), 2, -100, 100, "in large ones"),
    valid("rbf_of_cosine", lambda X, Z: np.exp(X @ Z.T / lengths(X, Z).clip(1e-8) - 1), 50, -1, 1, "many dimensions"),
    valid("matern_of_floor", radial(lambda r: (1 + r.clip(1e-3)) * np.exp(-r.clip(1e-3))), 1, 0, 10, "a floor"),
    valid("airy", radial(lambda r: special.j1(r.clip(1e-3)) / r.clip(1e-3)), 2, -9, 9, "a floor in a divisor"),
    valid("stable_floor", lambda X, Z: np.exp(-(expanded_sq(X, Z).clip(1e-10) ** 0.25)), 2, -3, 3, "a rough kernel"),
    valid(
        "fractional", lambda X, Z: X**0.6 + Z.T**0.6 - dist(X, Z).clip(1e-9) ** 0.6, 1, 0, 1, "a floor under a power"
    ),
    valid("laplace_floor", lambda X, Z: np.exp(-np.minimum(20 * cdist(X, Z), 10)), 2, 0, 1, "a clipped exponent"),
    valid("scaled_floor", lambda X, Z: (1 + X * Z.T) * np.exp((-sq(X, Z)).clip(-15)), 1, -6, 6, "one in a product"),
    valid("floor_in_a_sum", lambda X, Z: 0.5 + np.exp((-sq(X, Z)).clip(-12)), 1, -9, 9, "one in a sum"),
    valid("floor_on_each_axis", lambda X, Z: np.exp(-(gaps(X, Z) ** 2).clip(0, 12).sum(2)), 2, -6, 6, "one per axis"),
    valid("null_space", lambda X, Z: X @ (_NULL @ _NULL.T) @ Z.T, 5, -3, 3, "a projector"),
    valid("graph", lambda X, Z: X @ np.linalg.pinv(_LAPLACIAN) @ Z.T, 4, 0, 1, "a Laplacian's pseudo-inverse"),
    valid("matrix_root", lambda X, Z: X @ linalg.sqrtm(_LAPLACIAN).real @ Z.T, 4, 0, 1, "a root, with half its digits"),
    valid("single_projector", lambda X, Z: X @ (_NULL @ _NULL.T).astype("f") @ Z.T, 5, -3, 3, "kept in float32"),
    valid("narrow_posterior", narrow_posterior, 1, 0, 1, "an ill-conditioned inverse"),
    valid("dirichlet_heat", dirichlet_heat, 1, 0, 1, "zero at both ends, by images"),
    valid("latent_force", latent_force, 1, 0, 10, "a process through a linear filter"),
]
