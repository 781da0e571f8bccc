"""Claim 2. Points are given as u = x/σ."""

import math

import numpy as np
from hypothesis import strategies as st

from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from .. import oracles
from .. import strategies as ms
from ..bounds import require_at_most, require_close, require_shape, rounding, row_norms
from ..declaring import Group, cases
from ..model import Experiment, call

claim = Group("claim 2", "The truncated RBF map converges")

_TAYLOR = "rbf_taylor_features_1d"
_SIGMAS = ms.magnitudes(0.01, 10)
_POINTS = ms.point_sets(ms.sizes(16), 1, -10, 10).map(np.ravel)
_RADII = ms.magnitudes(0.1, 5)
_GRID = np.linspace(-1, 1, 9)
_PLAIN = {"u": np.array([1.0, -2, 0.5]), "sigma": 2.0, "n_terms": 3}


def poisson_tail(mean: Array, count: int) -> Array:
    """P(Poisson(mean) ≥ count), summed upwards so that a tiny tail keeps its digits."""
    k = np.arange(count, count + 300)  # the mean is at most 100, so later terms are below 1e-50
    log_factorials = math.lgamma(count + 1) + np.cumsum(np.log(k)) - math.log(count)
    tail: Array = np.exp(k * np.log(np.maximum(mean, 1e-300))[:, None] - mean[:, None] - log_factorials).sum(axis=1)
    return tail


def _features(u: Array, sigma: float, n_terms: int) -> tuple[Call, float]:
    """The call, and a bound on the error of any inner product of its rows, or of the Poisson tail."""
    x = u * sigma
    # Rows have norm at most 1. The tail's exponents reach about 500 where its terms matter.
    slack = 3 * row_norms(oracles.rbf_taylor_features_1d(x, sigma, n_terms).error).max() + rounding(500)
    return call(_TAYLOR, x=x, sigma=sigma, n_terms=n_terms), float(slack)


def _errors(u: Array, phi: Array, n_terms: int, position: int = 0) -> Array:
    require_shape(phi, (len(u), n_terms), position)
    errors: Array = np.exp(-(np.subtract.outer(u, u) ** 2) / 2) - phi @ phi.T
    return errors


@claim.states(
    "With N terms the error at (x, x) is the Poisson tail P(Poisson(u²) ≥ N).",
    _TAYLOR,
    cases(u=_POINTS, sigma=_SIGMAS, n_terms=ms.term_counts),
    corners=[_PLAIN],
)
def diagonal_error(u: Array, sigma: float, n_terms: int) -> Experiment:
    features, slack = _features(u, sigma, n_terms)
    tails = poisson_tail(u * u, n_terms)
    return Experiment(
        (features,), lambda phi: require_close("1 − ‖φ(x)‖²", _errors(u, phi, n_terms).diagonal(), tails, slack)
    )


@claim.states(
    "The error at (x, z) is at most the geometric mean of the two tails.",
    f"{_TAYLOR} rbf_kernel",
    cases(u=_POINTS, sigma=_SIGMAS, n_terms=ms.term_counts),
    corners=[_PLAIN, {**_PLAIN, "n_terms": 20}],
)
def cross_error(u: Array, sigma: float, n_terms: int) -> Experiment:
    features, slack = _features(u, sigma, n_terms)
    X, roots = (u * sigma)[:, None], np.sqrt(poisson_tail(u * u, n_terms))
    limit = np.outer(roots, roots) + slack + oracles.rbf_kernel(X, X, sigma).error

    def judge(phi: Array, K: Array) -> None:
        require_shape(phi, (len(u), n_terms))
        require_shape(K, limit.shape, call=1)
        require_at_most("|rbf_kernel − φ(x)ᵀφ(z)|", np.abs(K - phi @ phi.T), limit)

    return Experiment((features, call("rbf_kernel", X=X, Z=X, sigma=sigma)), judge)


def _worst_error_falls(sigma: float, before: tuple[float, int], after: tuple[float, int]) -> Experiment:
    """From one (radius, terms) to another, the worst error falls by the difference of the tails at the ends."""
    settings = [(radius * _GRID, n_terms) for radius, n_terms in (before, after)]
    calls, slacks = zip(*(_features(u, sigma, n_terms) for u, n_terms in settings), strict=True)
    first_tail, second_tail = (poisson_tail(u[-1:] ** 2, n_terms)[0] for u, n_terms in settings)

    def judge(*features: Array) -> None:
        first, second = (
            np.abs(_errors(u, features[position], n_terms, position)).max()
            for position, (u, n_terms) in enumerate(settings)
        )
        require_at_most("the error that should be the smaller", second, first + sum(slacks), call=1)
        require_close("the fall in the worst error", first - second, first_tail - second_tail, sum(slacks), call=1)

    return Experiment(calls, judge)


@claim.states(
    "The worst error on [−r, r] falls with the number of terms.",
    _TAYLOR,
    cases(radius=_RADII, sigma=_SIGMAS, n_terms=ms.sizes(56), more=st.integers(1, 8)),
    corners=[{"radius": 2.0, "sigma": 2.0, "n_terms": 2, "more": 3}],
)
def falls_with_terms(radius: float, sigma: float, n_terms: int, more: int) -> Experiment:
    return _worst_error_falls(sigma, (radius, n_terms), (radius, n_terms + more))


@claim.states(
    "The worst error on [−r, r] grows with r.",
    _TAYLOR,
    cases(radius=_RADII, sigma=_SIGMAS, n_terms=ms.term_counts, factor=st.sampled_from((2, 1.5, 1.125))),
    corners=[{"radius": 1.0, "sigma": 2.0, "n_terms": 4, "factor": 2}],
)
def grows_with_radius(radius: float, sigma: float, n_terms: int, factor: float) -> Experiment:
    return _worst_error_falls(sigma, (factor * radius, n_terms), (radius, n_terms))


@claim.states(
    "No number of terms serves all inputs: at u = √N + 2 the map has lost nine tenths of the kernel.",
    _TAYLOR,
    cases(sigma=_SIGMAS, n_terms=ms.term_counts),
    corners=[{"sigma": 2.0, "n_terms": 64}],
)
def no_terms_suffice(sigma: float, n_terms: int) -> Experiment:
    u = np.array([math.sqrt(n_terms) + 2])
    features, _ = _features(u, sigma, n_terms)
    return Experiment((features,), lambda phi: require_at_most("‖φ(x)‖²", 1 - _errors(u, phi, n_terms), 0.1))


@claim.states(
    "At some pair with xz < 0, one more term makes the error larger.",
    _TAYLOR,
    cases(x=st.integers(1, 3), z=st.integers(-3, -1), n_terms=st.integers(1, 6)),
    existential=True,
)
def one_step_can_hurt(x: int, z: int, n_terms: int) -> Experiment:
    u = np.array([x, z], dtype=np.float64)

    def judge(fewer: Array, more: Array) -> None:
        before, after = abs(_errors(u, fewer, n_terms)[0, 1]), abs(_errors(u, more, n_terms + 1, 1)[0, 1])
        require_at_most("the error before the step", before, after - 1e-3)  # a margin far above rounding

    return Experiment(tuple(_features(u, 1.0, terms)[0] for terms in (n_terms, n_terms + 1)), judge)
