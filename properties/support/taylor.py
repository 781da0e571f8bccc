"""The truncated Taylor map of the RBF kernel, at points given as u = x/σ."""

import math

import numpy as np

from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from .. import oracles
from ..bounds import rounding, row_norms
from ..model import call


def poisson_tail(mean: Array, count: int) -> Array:
    """P(Poisson(mean) ≥ count), summed upwards so that a tiny tail keeps its digits."""
    k = np.arange(count, count + 300)  # the mean is at most 100, so later terms are below 1e-50
    log_factorials = math.lgamma(count + 1) + np.cumsum(np.log(k)) - math.log(count)
    tail: Array = np.exp(k * np.log(np.maximum(mean, 1e-300))[:, None] - mean[:, None] - log_factorials).sum(axis=1)
    return tail


def features_call(u: Array, sigma: float, n_terms: int) -> tuple[Call, float]:
    """The call, and a bound on the error of any inner product of its rows, or of the Poisson tail."""
    x = u * sigma
    # Rows have norm at most 1. The tail's exponents reach about 500 where its terms matter.
    tolerance = 3 * row_norms(oracles.rbf_taylor_features_1d(x, sigma, n_terms).error).max() + rounding(500)
    return call("rbf_taylor_features_1d", x=x, sigma=sigma, n_terms=n_terms), float(tolerance)


def truncation_errors(u: Array, phi: Array) -> Array:
    """k(x, z) − φ(x)ᵀφ(z) for each pair of points."""
    errors: Array = np.exp(-(np.subtract.outer(u, u) ** 2) / 2) - phi @ phi.T
    return errors
