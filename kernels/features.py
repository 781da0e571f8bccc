"""Explicit feature maps."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mercer.errors import InputError

from . import arguments
from .arguments import Array


def poly2_features(X: ArrayLike, c: float = 1.0) -> Array:
    """φ(x) = (all xᵢxⱼ, √(2c)·x, c), so that φ(x)ᵀφ(z) = (xᵀz + c)². Shape (n, d² + d + 1)."""
    X = arguments.points("X", X)
    c = arguments.real("c", c, 0)
    n, d = X.shape
    arguments.fits_in_memory("X", n, d * d + d + 1)
    features = np.empty((n, d * d + d + 1))
    np.multiply(X[:, :, None], X[:, None, :], out=features[:, : d * d].reshape(n, d, d))
    features[:, d * d : -1] = math.sqrt(2 * c) * X
    features[:, -1] = c
    return features


def monomial_count(d: int, degree: int) -> int:
    """C(d + p, p): the monomials of degree at most p in d variables."""
    d, degree = arguments.integer("d", d, 0), arguments.integer("degree", degree, 1)
    return math.comb(d + degree, degree)


def monomial_features(X: ArrayLike, degree: int, c: float = 1.0) -> Array:
    """Weighted monomials with φ(x)ᵀφ(z) = (xᵀz + c)^degree: C(d + p, p) of them, or C(d + p − 1, p) if c = 0."""
    X = arguments.points("X", X)
    c = arguments.real("c", c, 0)
    degree = arguments.integer("degree", degree, 1, 1000)
    if c > 0:
        X = np.column_stack([X, np.full(len(X), math.sqrt(c))])
    d = X.shape[1]
    arguments.fits_in_memory("degree", len(X), monomial_count(d - 1, degree))
    # A monomial is a sorted run of variables; it grows by its last variable or by any later one.
    features = X.copy()
    last = np.arange(d)
    repeats = np.ones(d)
    for power in range(2, degree + 1):
        parent = np.repeat(np.arange(len(last)), d - last)
        added = np.arange(len(parent)) - np.cumsum(d - last)[parent] + d
        repeats = np.where(added == last[parent], repeats[parent] + 1, 1)
        features = features.take(parent, axis=1)
        features *= X.take(added, axis=1)
        features *= np.sqrt(power / repeats)  # builds up the root of the multinomial coefficient
        last = added
    return features


def rbf_taylor_features_1d(x: ArrayLike, sigma: float, n_terms: int) -> Array:
    """Column k is exp(−u²/2)·uᵏ/√(k!), with u = x/σ. Shape (n, n_terms)."""
    x = arguments.points("x", x)
    if x.shape[1] != 1:
        raise InputError(f"x must have shape (n,), not {x.shape}")
    sigma = arguments.length_scale("sigma", sigma)
    n_terms = arguments.integer("n_terms", n_terms, 1)
    arguments.fits_in_memory("n_terms", len(x), n_terms)
    all_underflow = 2 * math.sqrt(n_terms) + 64  # from here on every column is below 1e-324
    u = np.clip(x / sigma, -all_underflow, all_underflow)
    # exp(−u²/2) underflows and uᵏ overflows where their product is ordinary, so powers of two are kept apart.
    halvings = np.floor(u * u / (2 * math.log(2)))
    ratios = np.hstack([np.exp(halvings * math.log(2) - u * u / 2), u / np.sqrt(np.arange(1, n_terms))])
    mantissas, exponents = np.frexp(ratios)
    carried = np.rint(np.cumsum(np.log2(np.maximum(np.abs(mantissas), 0.5)), axis=1)).astype(np.int64)
    near_one = np.cumprod(np.ldexp(mantissas, -np.diff(carried, prepend=0).astype(np.intc)), axis=1)
    powers = np.cumsum(exponents, axis=1, dtype=np.int64) + carried - halvings.astype(np.int64)
    with np.errstate(under="ignore"):
        features: Array = np.ldexp(near_one, np.maximum(powers, -2000).astype(np.intc))
    return features
