"""What the reference promises beyond the contracts. A student's file is not held to these."""

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import strategies as ms
from ..bounds import require_close, rounding
from ..declaring import Group, cases
from ..model import Experiment
from .inputs import rough

REFERENCE = Group("reference", "The reference's own promises")


@REFERENCE.states(
    "make_sine draws x uniformly from [0, 1], unsorted, and then y = sin(2πx) plus normal noise.",
    "",
    cases(n=ms.sizes(64), seed=st.integers(0, 2**31), noise_std=st.just(0.0) | ms.magnitudes(0.01, 10)),
    corners=[{"n": 15, "seed": 21, "noise_std": 0.3}, {"n": 1, "seed": 0, "noise_std": 0.0}],
)
def make_sine(n: int, seed: int, noise_std: float) -> Experiment:
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    noise = noise_std * rng.standard_normal(n)
    expected = np.array([x, np.exp(2j * np.pi * x).imag + noise])
    actual = kernels.make_sine(n, np.random.default_rng(seed), noise_std)
    return Experiment((), lambda: require_close("x and y", actual, expected, rounding(0) * (1 + np.abs(noise))))


@REFERENCE.states(
    "A one-dimensional array is n points on the line, parameters go by keyword, and c is 1 by default.",
    "",
    cases(x=ms.vectors(), sigma=ms.length_scales),
    corners=[{"x": rough(3), "sigma": 2.0}],
)
def conveniences(x: Array, sigma: float) -> Experiment:
    X = x[:, None]
    pairs = (
        (kernels.rbf_kernel(x, x[::-1], sigma=sigma), kernels.rbf_kernel(X, X[::-1], sigma)),
        (kernels.poly2_features(x), kernels.poly2_features(X, 1.0)),
        (kernels.monomial_features(x, degree=3), kernels.monomial_features(X, 3, 1.0)),
    )

    def judge() -> None:
        for short, long in pairs:
            require_close("the short form's result", short, long, 0)

    return Experiment((), judge)


@REFERENCE.states(
    "Squared distances keep eleven digits, in large sets too, for tight clusters and far from the origin.",
    "",
    cases(
        centres=ms.point_sets(ms.sizes(8), st.integers(1, 32)),
        rows=st.sampled_from((2, 150)),
        spread=ms.magnitudes(1e-9, 100),
        offset=st.sampled_from((0.0, 1e3, 1e9)),
        same=st.booleans(),
    ),
    corners=[
        {"centres": rough(3, 16), "rows": 150, "spread": spread, "offset": offset, "same": same}
        for spread, offset, same in ((1.0, 0.0, False), (1e-6, 0.0, True), (1e-3, 1e9, False))
    ],
)
def accurate_distances(centres: Array, rows: int, spread: float, offset: float, same: bool) -> Experiment:
    dim = centres.shape[1]
    X, Z = np.split(np.resize(centres, (2 * rows, dim)) + spread * rough(2 * rows, dim) + offset, [rows])
    Z = X if same else Z
    gaps = X[:, None] - Z[None]
    exact = np.einsum("ijk,ijk->ij", gaps, gaps)
    actual = kernels.sq_dists(X, Z)
    # An entry that is not computed again has lost at most nine bits of a sum of d terms, in each of three places.
    tolerance = 3 * 2**9 * (dim + 2) * np.finfo(float).eps / 2 * exact
    return Experiment((), lambda: require_close("a squared distance", actual, exact, tolerance))


@REFERENCE.states(
    "pca_fit finds weak directions whose eigenvalues XᵀX would lose to rounding.",
    "",
    cases(U=ms.orthonormal_matrices(5, 3), V=ms.orthonormal_matrices(4, 3), weak=ms.magnitudes(1e-10, 0.5)),
    corners=[
        {"U": np.linalg.qr(rough(n, 3))[0], "V": np.linalg.qr(rough(d, 3))[0], "weak": weak}
        for n, d in ((5, 4), (3, 6))
        for weak in (0.5, 1e-2, 1e-4, 1e-7)
    ],
)
def weak_directions(U: Array, V: Array, weak: float) -> Experiment:
    D = kernels.pca_fit(U * [1, weak, weak / 10] @ V.T, 2)
    wanted = V[:, :2]
    # A singular vector turns by the rounding over its gap. Squaring is allowed only while it costs under five digits.
    tolerance = rounding(len(U) + len(V)) * (1 / weak + min(1 / weak**2, 1e5))
    return Experiment((), lambda: require_close("DDᵀ", D @ D.T, wanted @ wanted.T, tolerance))
