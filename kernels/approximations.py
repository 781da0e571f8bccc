"""Feature maps that stand in for the n × n matrix."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mercer.errors import InputError

from . import arguments
from .arguments import Array
from .blocks import for_each_block


def random_fourier_features(X: ArrayLike, sigma: float, n_features: int, seed: int) -> Array:
    """φ(x) = √(2/D)·cos(Wᵀx + b), with W normal over σ and b uniform on [0, 2π). Shape (n, D).

    φ(x)ᵀφ(z) is an unbiased estimate of the RBF kernel. One seed gives one map, for any points.
    """
    X = arguments.points("X", X)
    sigma = arguments.length_scale("sigma", sigma)
    n_features = arguments.integer("n_features", n_features, 1)
    arguments.fits_in_memory("n_features", max(X.shape), n_features)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be an integer of at least 0, not {seed!r}")
    rng = np.random.default_rng(seed)
    W = rng.normal(0, 1 / sigma, (X.shape[1], n_features))
    b = rng.uniform(0, 2 * np.pi, n_features)
    features = np.empty((len(X), n_features))

    def fill(rows: slice) -> None:
        block = np.matmul(X[rows], W, out=features[rows])
        block += b
        np.cos(block, out=block)
        block *= math.sqrt(2 / n_features)

    for_each_block(fill, *features.shape, at_least=min(X.shape[1], 256))
    return features


def nystrom_features(C: ArrayLike, W: ArrayLike) -> Array:
    """Φ = C·W^(−1/2), so that ΦΦᵀ = CW⁺Cᵀ, from C = k(X, landmarks) and W = k(landmarks, landmarks). Shape (n, m)."""
    C = arguments.matrix("C", C)
    W = arguments.square("W", W)
    arguments.same_length("C", C.shape[1], "W", len(W), "columns")
    values, vectors = np.linalg.eigh((W + W.T) / 2)
    if values[0] < -1e-8 * np.abs(values).max():
        raise InputError(f"W must be positive semidefinite, but has the eigenvalue {values[0]:g}")
    # Eigenvalues at the level of rounding are zeros; inverting them would amplify noise.
    kept = values > 8 * len(W) * np.finfo(float).eps * values[-1]
    features: Array = C @ (vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T)
    return features
