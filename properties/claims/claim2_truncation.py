"""Claim 2: the RBF kernel's feature map, cut off after N terms, converges to it. Points are given as u = x/σ."""

import math

import numpy as np
from hypothesis import strategies as st

from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from .. import oracles
from .. import strategies as ms
from ..bounds import require_at_least, require_at_most, require_close, rounding, row_norms
from ..declaring import Group, cases
from ..model import Experiment, call

claim = Group("claim 2", "The truncated RBF map converges")

_SIGMAS = ms.magnitudes(0.01, 10)
_TRUNCATIONS = cases(u=ms.point_sets(ms.sizes(16), 1, -10, 10).map(np.ravel), sigma=_SIGMAS, n_terms=ms.term_counts)
_RADII = ms.magnitudes(0.1, 5)
_GRID = np.linspace(-1, 1, 10)
_PLAIN = {"u": np.array([1.0, -2, 0.5]), "sigma": 2.0, "n_terms": 3}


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


@claim.states(
    "With N terms the error at (x, x) is the Poisson tail P(Poisson(u²) ≥ N).",
    needs="rbf_taylor_features_1d",
    given=_TRUNCATIONS,
    corners=[_PLAIN],
)
def diagonal_error(u: Array, sigma: float, n_terms: int) -> Experiment:
    features, tolerance = features_call(u, sigma, n_terms)
    tails = poisson_tail(u * u, n_terms)

    def judge(phi: Array) -> None:
        missing = truncation_errors(u, phi).diagonal()
        require_close("1 − ‖φ(x)‖²", missing, tails, tolerance, problem="gives features of the wrong length")

    return Experiment((features,), judge)


@claim.states(
    "The error at (x, z) is at most the geometric mean of the two tails.",
    needs="rbf_taylor_features_1d rbf_kernel",
    given=_TRUNCATIONS,
    corners=[_PLAIN, {**_PLAIN, "n_terms": 20}],
)
def cross_error(u: Array, sigma: float, n_terms: int) -> Experiment:
    features, tolerance = features_call(u, sigma, n_terms)
    X = sigma * np.column_stack([u, np.ones_like(u)])  # a line in the plane, since one column would be an edge
    roots = np.sqrt(poisson_tail(u * u, n_terms))
    limit = np.outer(roots, roots) + tolerance + oracles.rbf_kernel(X, X, sigma).error

    def judge(phi: Array, K: Array) -> None:
        problem = "is further from rbf_kernel than the omitted terms explain"
        require_at_most("|k(x, z) − φ(x)ᵀφ(z)|", np.abs(K - phi @ phi.T), limit, problem=problem)

    return Experiment((features, call("rbf_kernel", X=X, Z=X, sigma=sigma)), judge)


@claim.states(
    "The worst error on [−r, r] falls with the number of terms.",
    needs="rbf_taylor_features_1d",
    given=cases(radius=_RADII, sigma=_SIGMAS, n_terms=ms.sizes(56), more=st.integers(1, 8)),
    corners=[{"radius": 2.0, "sigma": 2.0, "n_terms": 2, "more": 3}],
)
def falls_with_terms(radius: float, sigma: float, n_terms: int, more: int) -> Experiment:
    return _worst_error_falls(sigma, (radius, n_terms), (radius, n_terms + more), "with more terms")


@claim.states(
    "The worst error on [−r, r] grows with r.",
    needs="rbf_taylor_features_1d",
    given=cases(radius=_RADII, sigma=_SIGMAS, n_terms=ms.term_counts, factor=st.sampled_from((2, 1.5, 1.125))),
    corners=[{"radius": 1.0, "sigma": 2.0, "n_terms": 4, "factor": 2}],
)
def grows_with_radius(radius: float, sigma: float, n_terms: int, factor: float) -> Experiment:
    return _worst_error_falls(sigma, (factor * radius, n_terms), (radius, n_terms), "on a shorter interval")


def _worst_error_falls(sigma: float, before: tuple[float, int], after: tuple[float, int], how: str) -> Experiment:
    """From one (radius, terms) to another, the worst error falls by the difference of the tails at the ends."""
    settings = [(radius * _GRID, n_terms) for radius, n_terms in (before, after)]
    calls, tolerances = zip(*(features_call(u, sigma, n_terms) for u, n_terms in settings), strict=True)
    first_tail, second_tail = (poisson_tail(u[-1:] ** 2, n_terms)[0] for u, n_terms in settings)
    tolerance = sum(tolerances)
    problem = f"does not approach the RBF kernel as it should {how}"

    def judge(*maps: Array) -> None:
        first, second = (np.abs(truncation_errors(u, phi)).max() for (u, _), phi in zip(settings, maps, strict=True))
        require_at_most("the largest error", second, first + tolerance, call=1, problem=problem)
        fall = first_tail - second_tail
        require_close("the fall in the largest error", first - second, fall, tolerance, call=1, problem=problem)

    return Experiment(calls, judge)


@claim.states(
    "No number of terms serves all inputs: at u = √N + 2 the map has lost nine tenths of the kernel.",
    needs="rbf_taylor_features_1d",
    given=cases(sigma=_SIGMAS, n_terms=ms.term_counts),
    corners=[{"sigma": 2.0, "n_terms": n_terms} for n_terms in (4, 64)],
)
def no_terms_suffice(sigma: float, n_terms: int) -> Experiment:
    features, _ = features_call((math.sqrt(n_terms) + 2) * np.array([1, -1]), sigma, n_terms)

    def judge(phi: Array) -> None:
        problem = "gives features that are too large far from the origin"
        require_at_most("‖φ(x)‖²", (phi * phi).sum(axis=1), 0.1, problem=problem)

    return Experiment((features,), judge)


@claim.states(
    "At some pair with xz < 0, one more term makes the error larger.",
    needs="rbf_taylor_features_1d",
    given=cases(x=st.integers(1, 3), z=st.integers(-3, -1), n_terms=st.integers(1, 6)),
    corners=[{"x": 2, "z": -2, "n_terms": 2}],
    existential=True,
)
def one_step_can_hurt(x: int, z: int, n_terms: int) -> Experiment:
    u = np.array([x, z], dtype=np.float64)

    def judge(fewer: Array, more: Array) -> None:
        before, after = (abs(truncation_errors(u, phi)[0, 1]) for phi in (fewer, more))
        problem = "should be further from the RBF kernel here after one more term"
        require_at_least("the error", after, before + 1e-3, call=1, problem=problem)  # a margin far above rounding

    return Experiment(tuple(features_call(u, 1.0, terms)[0] for terms in (n_terms, n_terms + 1)), judge)
