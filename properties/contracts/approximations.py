"""The optional functions: random Fourier features, Nyström and kernel PCA."""

import math

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import eigenvalues, norm, require_at_most, require_close, require_semidefinite, rounding, sampling_error
from ..declaring import Group, cases, extended
from ..domain import OPTIONAL
from ..model import Case, Experiment, Mismatch, call
from ..regression import gram
from .inputs import rough
from .lecture import Spectrum

APPROXIMATIONS = fourier, nystrom, kernel_pca = tuple(Group(name, sign.returns) for name, sign in OPTIONAL.items())

_SEEDS = st.integers(0, 2**31)
_SPREAD = cases(U=ms.point_sets(st.integers(1, 3), ms.sizes(4), -1, 1), sigma=ms.magnitudes(0.01, 50), seed=_SEEDS)
_SPREAD_CORNERS = [
    {"U": np.array([[0.0, 0], [0.5, 0.25], [-0.5, 1]]), "sigma": sigma, "seed": 0} for sigma in (2.0, 0.1)
]


def _estimates(U: Array, sigma: float, draws: list[list[tuple[int, int]]]) -> Experiment:
    """Each draw is a list of (n_features, seed), whose estimates are averaged."""
    X = 2 * sigma * U
    exact = oracles.rbf_kernel(X, X, sigma).value
    runs = [run for draw in draws for run in draw]

    def judge(*maps: Array) -> None:
        start = 0
        for draw in draws:
            estimate = np.mean([phi @ phi.T for phi in maps[start : start + len(draw)]], axis=0)
            total = sum(count for count, _ in draw)
            what = f"the error with {total} features"
            problem = "is further from the RBF kernel than chance explains"
            require_at_most(what, np.abs(estimate - exact), sampling_error(total), start, problem=problem)
            start += len(draw)

    calls = (call(fourier.name, X=X, sigma=sigma, n_features=count, seed=seed) for count, seed in runs)
    return Experiment(tuple(calls), judge)


@fourier.states(
    "One seed gives one map, whatever the other points; another seed gives another.",
    fourier.name,
    cases(X=ms.point_sets(), sigma=ms.length_scales, n_features=ms.sizes(32).map(lambda half: 2 * half), seed=_SEEDS),
    corners=[{"X": rough(3, 2), "sigma": 0.5, "n_features": 4, "seed": 0}],
)
def fixed_by_seed(X: Array, sigma: float, n_features: int, seed: int) -> Experiment:
    # A phase wᵀx is a sum of d terms, with each |w| below 10/σ but for a chance of 1e-23.
    tolerance = rounding(X.shape[1]) * (10 * np.abs(X[-1]).sum() / sigma + 2 * math.pi)
    probe = np.full((1, X.shape[1]), min(sigma, 1.0))

    def judge(whole: Array, last_row: Array, one: Array, another: Array) -> None:
        problem = "gives the last point other features when it comes alone, with the same seed"
        require_close("its feature", last_row, whole[-1:], tolerance, call=1, problem=problem)
        if np.array_equal(one, another):
            raise Mismatch("returns the same features for two seeds", call=3)

    runs = ((X, seed), (X[-1:].copy(), seed), (probe, seed), (probe, seed + 1))
    return Experiment(
        tuple(call(fourier.name, X=A, sigma=sigma, n_features=n_features, seed=s) for A, s in runs), judge
    )


@fourier.states(
    "It is unbiased: the mean over 32 seeds is as near the RBF kernel as one map of 32 times the size.",
    fourier.name,
    _SPREAD,
    corners=_SPREAD_CORNERS,
)
def unbiased(U: Array, sigma: float, seed: int) -> Experiment:
    return _estimates(U, sigma, [[(512, seed + offset) for offset in range(32)]])


@fourier.states("Its error falls as 1/√D.", fourier.name, _SPREAD, corners=_SPREAD_CORNERS)
def error_falls(U: Array, sigma: float, seed: int) -> Experiment:
    return _estimates(U, sigma, [[(count, seed)] for count in (1 << 9, 1 << 11, 1 << 13, 1 << 15)])


@st.composite
def _landmarks(draw: DrawFn) -> Case:
    """Whole-numbered features, so that W's rank is beyond doubt, and the rows that serve as landmarks."""
    F = np.round(draw(ms.multiples(draw(ms.sizes(32)), draw(ms.sizes(6)))))
    rows = draw(st.lists(st.integers(0, len(F) - 1), min_size=1, max_size=8))
    return {"F": F * draw(st.sampled_from((1, 2.0**-20, 8))), "rows": rows}


class _Landmarks:
    def __init__(self, F: Array, rows: list[int]) -> None:
        self.K = gram(F)
        self.call = call(nystrom.name, C=self.K[:, rows].copy(), W=self.K[np.ix_(rows, rows)])
        _, singular, directions = np.linalg.svd(F[rows], full_matrices=False)
        kept = singular > 1e-12 * singular[0]
        self.projected = gram(F @ directions[kept].T)
        spread = (singular[0] / singular[kept][-1]) ** 2 if kept.any() else 1
        self.tolerance = rounding(len(F) + len(rows)) * spread * norm(F) ** 2  # W's condition on its range


_F = np.array([[1.0, 2, 0], [0, 1, -1], [3, 1, 1], [1, 3, -1]])
_LANDMARK_CORNERS = [
    {"F": scale * features, "rows": rows}
    for features, rows in ((_F, [0, 2]), (_F, [0, 1, 3]), (_F, [2, 2]), (_F * [1, 2**-6, 2**-12], [0, 1, 2]))
    for scale in (1, 2.0**-20, 0)
]


@nystrom.states(
    "ΦΦᵀ = CW⁺Cᵀ: the inner products of the features projected on the landmarks' span.",
    nystrom.name,
    _landmarks(),
    corners=_LANDMARK_CORNERS,
)
def values(F: Array, rows: list[int]) -> Experiment:
    it = _Landmarks(F, rows)

    def judge(phi: Array) -> None:
        require_close("ΦΦᵀ", phi @ phi.T, it.projected, it.tolerance, problem="does not reproduce CW⁺Cᵀ")

    return Experiment((it.call,), judge)


@nystrom.states("It is exact on its landmarks.", nystrom.name, _landmarks(), corners=_LANDMARK_CORNERS)
def exact_on_landmarks(F: Array, rows: list[int]) -> Experiment:
    it = _Landmarks(F, rows)

    def judge(phi: Array) -> None:
        problem = "does not reproduce the kernel between the landmarks and the points"
        require_close("the features' inner product", phi[rows] @ phi.T, it.K[rows], it.tolerance, problem=problem)

    return Experiment((it.call,), judge)


@nystrom.states("The remainder K − ΦΦᵀ is semidefinite.", nystrom.name, _landmarks(), corners=_LANDMARK_CORNERS)
def semidefinite_remainder(F: Array, rows: list[int]) -> Experiment:
    it = _Landmarks(F, rows)
    return Experiment((it.call,), lambda phi: require_semidefinite("K − ΦΦᵀ", it.K - phi @ phi.T, it.tolerance))


@kernel_pca.states(
    "The codes carry K's largest eigenvalues, and leave the rest in K − YYᵀ.",
    kernel_pca.name,
    cases(K=ms.gram_matrices(), fraction=st.floats(0, 1)),
    corners=[{"K": scale * gram(_F), "fraction": part} for part in (0.0, 0.5, 1.0) for scale in (1, 1e-9)],
    name="values",
)
def best_low_rank(K: Array, fraction: float) -> Experiment:
    count = max(1, round(fraction * len(K)))
    top, left = oracles.best_of_rank(K, count)
    tolerance = 2 * rounding(len(K)) * norm(K)

    def judge(Y: Array) -> None:
        problem = "returned codes Y that do not come from the largest eigenvalues of K"
        require_close("an eigenvalue of YᵀY", eigenvalues(Y.T @ Y), top, tolerance, problem=problem)
        require_close("an eigenvalue of K − YYᵀ", eigenvalues(K - Y @ Y.T), left, tolerance, problem=problem)

    return Experiment((call(kernel_pca.name, K=K, n_components=count),), judge)


@kernel_pca.states(
    "With the linear kernel it equals PCA, up to a rotation of the codes.",
    kernel_pca.name,
    extended(ms.data_matrices().map(lambda X: {"X": X / 2}), fraction=st.floats(0, 1)),  # so that K stays below 1e5
    corners=[{"X": _F, "fraction": 0.5}],
)
def equals_pca(X: Array, fraction: float) -> Experiment:
    count = max(1, round(fraction * min(X.shape)))
    spectrum = Spectrum(X, count, centred=False)
    codes = kernels.pca_encode(X, kernels.pca_fit(X, count))
    # Davis and Kahan: the last direction turns by the error over its gap. At a tie, either direction is right.
    last, following = spectrum.values[count - 1 : count + 1]
    tolerance = min(4 * spectrum.tolerance * (1 + last / max(last - following, 1e-30 * last, 1e-300)), 3 * last)

    def judge(Y: Array) -> None:
        problem = "returned codes Y that differ from PCA's, although the kernel is linear"
        require_close("YYᵀ", Y @ Y.T, codes @ codes.T, tolerance + 4 * spectrum.tolerance, problem=problem)

    return Experiment((call(kernel_pca.name, K=gram(X), n_components=count),), judge)
