"""Cases that nothing was tuned on. Keep it so: a fault found here gets its test case elsewhere."""

from typing import Any

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from benchmarks.zoo.model import Kernel, Points, dist, expanded_sq, in_type, invalid, radial, valid


def matern(X: Points, Z: Points, nu: float = 1.3) -> Any:
    r = np.maximum(cdist(X, Z), 1e-300) * np.sqrt(2 * nu)
    return np.where(r < 1e-30, 1, 2 ** (1 - nu) / special.gamma(nu) * r**nu * special.kv(nu, r))


def gibbs(normalised: bool) -> Kernel:
    def kernel(X: Points, Z: Points) -> Any:
        a, b = (1 + 0.8 * np.sin(P[:, 0]) for P in (X, Z))
        total = a[:, None] ** 2 + b**2
        return np.sqrt(2 * np.outer(a, b) / total) ** (X.shape[1] * normalised) * np.exp(-(dist(X, Z) ** 2) / total)

    return kernel


def great_circle(X: Points, Z: Points) -> Any:
    """Half the latitude, and the longitude, in degrees."""
    A, B = (np.radians(P * [0.5, 1]) for P in (X, Z))
    north, east = np.moveaxis(np.sin((A[:, None] - B) / 2) ** 2, 2, 0)
    return 2 * np.arcsin(np.sqrt(np.clip(north + np.outer(np.cos(A[:, 0]), np.cos(B[:, 0])) * east, 0, 1)))


def neural(X: Points, Z: Points) -> Any:
    a, b = (3 + 2 * (P * P).sum(1) for P in (X, Z))
    return np.arcsin(2 * (1 + X @ Z.T) / np.sqrt(np.outer(a, b)))


def fractional(power: float) -> Kernel:
    return lambda X, Z: np.abs(X) ** power + np.abs(Z.T) ** power - dist(X, Z) ** power


def damped(frequency: float) -> Kernel:
    return radial(lambda r: np.exp(-r) * np.cos(frequency * r))


def bessel(X: Points, Z: Points) -> Any:
    return special.j0(cdist(X, Z))


def conditioned(X: Points, Z: Points) -> Any:
    return np.exp(-expanded_sq(X, Z)) - np.outer(np.exp(-(X * X).sum(1)), np.exp(-(Z * Z).sum(1)))


spherical = radial(lambda r: 1 - 1.5 * np.minimum(r, 1) + 0.5 * np.minimum(r, 1) ** 3)
_AXES = np.array([1, 1e-6])

HELD_OUT = [
    invalid("cauchy_2.2", radial(lambda r: (1 + r**2.2) ** -0.7), 2, -10, 10, "a power above 2"),
    invalid("bessel_d3", bessel, 3, -15, 15, "J₀ is valid up to two dimensions"),
    invalid("sinc_d4", radial(lambda r: np.sinc(r / 40)), 4, 1000, 1200, "valid up to three dimensions"),
    invalid("spherical_d4", spherical, 4, -3, 3, "valid up to three dimensions"),
    invalid("gibbs_bare", gibbs(normalised=False), 1, -5, 5, "a varying length without its prefactor"),
    invalid("geodesic_gauss", lambda X, Z: np.exp(-(great_circle(X, Z) ** 2) / 2), 2, -180, 180, "a sphere is curved"),
    invalid("chebyshev_d3", lambda X, Z: np.exp(-1e4 * cdist(X, Z, "chebyshev")), 3, 0, 1e-3, "not of negative type"),
    invalid("l3_d5", lambda X, Z: np.exp(-cdist(X, Z, "minkowski", p=3)), 5, -2, 2, "not of negative type"),
    invalid("fractional_2.1", fractional(2.1), 1, 0, 50, "a Hurst index above 1"),
    invalid("power_2.5", lambda X, Z: (1 + X @ Z.T) ** 2.5, 6, 0, 1, "a negative Taylor coefficient"),
    invalid("negative_offset", lambda X, Z: (X @ Z.T - 0.01) ** 3, 40, 1, 2, "a negative Taylor coefficient"),
    invalid("maximum", lambda X, Z: np.maximum(X, Z.T), 1, 1e9, 1e9 + 1e3, "it breaks Cauchy–Schwarz"),
    invalid("difference", radial(lambda r: np.exp(-r * r / 2) - 0.02 * np.exp(-2 * r * r)), 2, -4, 4, "its spectrum"),
    invalid("truncated", radial(lambda r: np.exp(-r * r / 2) * (r < 4)), 2, -10, 10, "a jump away from zero"),
    invalid("log1p_dot", lambda X, Z: np.log1p(X @ Z.T), 100, 0, 0.2, "a negative Taylor coefficient"),
    invalid("hann", radial(lambda r: 1 + np.cos(np.pi * np.minimum(r / 1e-5, 1))), 1, 5, 5.001, "negative side lobes"),
    invalid("stretched_cone", lambda X, Z: np.maximum(1 - dist(X / _AXES, Z / _AXES), 0), 2, 0, 100, "valid on a line"),
    invalid("l1_float32", lambda X, Z: 1 / (1 + cdist(X, Z, "cityblock").astype("f") ** 2), 8, -1, 1, "L1, squared"),
    invalid("damped_0.7", damped(0.7), 3, -20, 20, "a frequency above 1/√3"),
    invalid("erf_dot", lambda X, Z: special.erf(0.05 * X @ Z.T), 20, -1, 1, "a negative Taylor coefficient"),
    valid("bessel_d2", bessel, 2, -50, 50, "a uniform spectrum on a circle"),
    valid("sinc_d3", lambda X, Z: np.sinc(np.sqrt(np.maximum(expanded_sq(X, Z), 0))), 3, 100, 110, "and on a sphere"),
    valid("spherical_float32", in_type(spherical), 3, -3, 3, "the overlap of two balls"),
    valid("gibbs", gibbs(normalised=True), 2, -5, 5, "a convolution of Gaussians"),
    valid("geodesic_exp", lambda X, Z: np.exp(-great_circle(X, Z)), 2, -180, 180, "arcs are of negative type"),
    valid("matern_1.3", matern, 3, -2, 2, "Matérn"),
    valid("neural", neural, 10, -100, 100, "an infinite layer of erf units"),
    valid("bridge", lambda X, Z: np.minimum(X, Z.T) - X @ Z.T, 1, 0, 1, "the Brownian bridge"),
    valid("fractional_1.98", fractional(1.98), 1, 1e4, 2e4, "fractional Brownian motion"),
    valid("power_9_float32", in_type(lambda X, Z: (X @ Z.T / 50 + 1) ** 9), 50, -2, 2, "a polynomial"),
    valid("laplace_far", lambda X, Z: np.exp(-np.sqrt(np.abs(expanded_sq(X, Z)))), 3, 1e5, 1e5 + 5, "unstable code"),
    valid("float16", radial(lambda r: np.exp(-r * r).astype(np.float16)), 2, -3, 3, "a rounded Gaussian"),
    valid("tanimoto", lambda X, Z: X @ Z.T / (expanded_sq(X, Z) + X @ Z.T), 30, 0.01, 1, "Tanimoto"),
    valid(
        "timestamps",
        lambda X, Z: np.cos(2 * np.pi * X - 2 * np.pi * Z.T) * np.exp(-np.abs(X - Z.T) / 100),
        1,
        1.7e9,
        1.7e9 + 1e4,
        "a product",
    ),
    valid("damped_0.57", damped(0.57), 3, -20, 20, "a frequency below 1/√3"),
    valid("exp_dot", lambda X, Z: np.exp(X @ Z.T), 4, -6, 6, "positive Taylor coefficients"),
    valid("bins", lambda X, Z: (np.floor(3 * X)[:, None] == np.floor(3 * Z)).mean(2), 5, -3, 3, "indicator features"),
    valid("conditioned", conditioned, 2, -1, 1, "a Gaussian process that is pinned at the origin"),
]
