"""Valid kernels that are small differences of large terms, or rest on constants that were computed with error."""

from typing import Any

import numpy as np
from scipy import linalg, special

from benchmarks.practice.guarded import opaque, rbf
from benchmarks.zoo.model import Kernel, dist, expanded_sq, sq, valid

_RNG = np.random.default_rng(5)
_SITES = np.linspace(-3, 3, 7)[:, None]
_SCATTERED = _RNG.uniform(-3, 3, (25, 2))
_FACTORS = _RNG.normal(size=(4, 2))


def detrending(times: list[float]) -> Kernel:
    design = np.vander(times, 2)
    projector = np.eye(len(times)) - design @ np.linalg.inv(design.T @ design) @ design.T
    return lambda X, Z: X @ projector @ Z.T


def quadratic_form(matrix: Any) -> Kernel:
    return lambda x, z: np.dot(x, np.dot(matrix, z))


def clipped_spectrum() -> Any:
    values, vectors = np.linalg.eigh(np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]))
    return vectors @ np.diag(values.clip(0)) @ vectors.T


def posterior(sites: Any, jitter: float, solver: str) -> Kernel:
    prior = rbf(sites, sites) + jitter * np.eye(len(sites))
    inverse, factor = np.linalg.inv(prior), linalg.cho_factor(prior)
    solve: Any = {
        "inverse": lambda B: inverse @ B,
        "solve": lambda B: np.linalg.solve(prior, B),
        "cholesky": lambda B: linalg.cho_solve(factor, B),
    }[solver]
    return lambda X, Z: rbf(X, Z) - rbf(X, sites) @ solve(rbf(sites, Z))


def nystroem(X: Any, Z: Any) -> Any:
    return rbf(X, _SCATTERED) @ np.linalg.pinv(rbf(_SCATTERED, _SCATTERED)) @ rbf(_SCATTERED, Z)


def centred(X: Any, Z: Any) -> Any:
    left, right = rbf(X, _SCATTERED).mean(1), rbf(Z, _SCATTERED).mean(1)
    return rbf(X, Z) - left[:, None] - right + rbf(_SCATTERED, _SCATTERED).mean()


def windowed_bumps(X: Any, Z: Any) -> Any:
    middle = (X + Z.T) / 2
    return rbf(X, Z) * (special.erf(2**0.5 * (np.pi - middle)) + special.erf(2**0.5 * (np.pi + middle)))


def half_line_bumps(X: Any, Z: Any) -> Any:
    return rbf(X, Z) * (1 + special.erf((X + Z.T) / 2**0.5))


def integrated_rbf(X: Any, Z: Any) -> Any:
    def twice(t: Any) -> Any:
        return t * np.sqrt(np.pi) * special.erf(t) + np.exp(-t * t)

    return (twice(X) + twice(Z.T) - twice(X - Z.T) - 1) / 2


def integrated_decay(X: Any, Z: Any) -> Any:
    return 2 * np.minimum(X, Z.T) + np.exp(-X) + np.exp(-Z.T) - 1 - np.exp(-np.abs(X - Z.T))


def energy(X: Any, Z: Any) -> Any:
    return np.linalg.norm(X - 1, axis=1)[:, None] + np.linalg.norm(Z - 1, axis=1) - dist(X, Z)


def bernoulli(X: Any, Z: Any) -> Any:
    t = np.abs(X - Z.T)
    return (X * X - X + 1 / 6) * (Z * Z - Z + 1 / 6).T / 4 - (t**4 - 2 * t**3 + t * t - 1 / 30) / 24


def stein(X: Any, Z: Any) -> Any:
    return rbf(X, Z) * (X @ Z.T + X.shape[1] - 2 * sq(X, Z))


def hypergeometric_sinc(X: Any, Z: Any) -> Any:
    return special.hyp0f1(1.5, -expanded_sq(X, Z) / 4)


CANCELLING = [
    valid("projector", detrending([21.0, 22.0, 23.0]), 3, -3, 3, "a projector"),
    valid("projector_of_years", detrending([2001.0, 2002.0, 2003.0, 2004.0]), 4, -3, 3, "an ill-conditioned one"),
    valid("projector_opaque", opaque(detrending([101.0, 102.0, 104.0])), 3, 0, 1, "a projector"),
    valid("centring_matrix", quadratic_form(np.eye(3) - np.ones((3, 3)) / 3), 3, -3, 3, "a projector"),
    valid("clipped_spectrum", quadratic_form(clipped_spectrum()), 3, -3, 3, "a mended correlation matrix"),
    valid("pseudo_inverse", quadratic_form(np.linalg.pinv(_FACTORS @ _FACTORS.T)), 4, -3, 3, "of rank 2"),
    valid("posterior_solve", posterior(_SITES, 1e-8, "solve"), 1, -3, 3, "a Schur complement"),
    valid("posterior_exact", posterior(_SITES, 0, "inverse"), 1, -3, 3, "zero at the sites"),
    valid("posterior_dense", posterior(np.linspace(-3, 3, 13)[:, None], 1e-10, "cholesky"), 1, -3, 3, "nearly zero"),
    valid("posterior_plane", posterior(_SCATTERED, 1e-6, "inverse"), 2, -3, 3, "a Schur complement"),
    valid("nystroem", nystroem, 2, -3, 3, "a pseudo-inverse"),
    valid("centred", centred, 2, -3, 3, "features less their mean"),
    valid("windowed_bumps", windowed_bumps, 1, -10, 10, "an inner product on an interval"),
    valid("half_line_bumps", half_line_bumps, 1, -10, 3, "an inner product on a half line"),
    valid("integrated_rbf", integrated_rbf, 1, -3, 3, "the integral of a process"),
    valid("integrated_decay", integrated_decay, 1, 0, 5, "the integral of a process"),
    valid("started_at_zero", lambda X, Z: np.exp(-abs(X - Z.T)) - np.exp(-X - Z.T), 1, 0, 5, "conditioned"),
    valid("odd", lambda X, Z: rbf(X, Z) - rbf(X, -Z), 2, -3, 3, "the odd part of a process"),
    valid("bridge", lambda s, t: min(s[0], t[0]) - s[0] * t[0] / 0.7, 1, 0, 0.7, "the Brownian bridge"),
    valid("energy", energy, 3, -3, 3, "distance is of negative type"),
    valid("polarised", lambda X, Z: (sq(X, -Z) - sq(X, Z)) / 4, 3, -100, 100, "linear"),
    valid("exp_remainder", opaque(lambda X, Z: np.exp(X @ Z.T) - 1 - X @ Z.T), 2, -1, 1, "a series' tail"),
    valid("cosh_remainder", lambda X, Z: np.cosh(X @ Z.T) - 1, 2, -1, 1, "a series' tail"),
    valid("logarithm", opaque(lambda X, Z: -np.log(1 - X @ Z.T)), 2, -0.6, 0.6, "a positive series"),
    valid("bernoulli", bernoulli, 1, 0, 1, "a smoothing spline"),
    valid("stein", stein, 2, -3, 3, "Stein's operator on both sides"),
    valid("hypergeometric_sinc", hypergeometric_sinc, 3, 20, 30, "a shell of waves"),
]
