"""Faulty kernels, each with the one check that should report it. Some keep state, so each call makes them afresh."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from benchmarks.check_corpus import (
    FAR,
    Case,
    Matrix,
    cached,
    case,
    cosines,
    expanded,
    fast_rbf,
    matern,
    on_one_set,
    quadratic_features,
    radial,
    rbf,
    single,
    squares,
    switched,
)


def mirrored(X: Any, Z: Any) -> Any:
    K = rbf(X, Z)
    return np.triu(K) + np.triu(K, 1).T if len(X) == len(Z) else K


def scaled_in_place(X: Any, Z: Any) -> Any:
    X *= 0.5
    return rbf(X, Z / 2)


def centred_and_restored(X: Any, Z: Any) -> Any:
    mean = X.mean(0)
    X -= mean
    K = rbf(X, Z - mean)
    X += mean
    return K


def whole_blocks(X: Any, Z: Any) -> Any:
    K = np.zeros((len(X), len(Z)))
    for start in range(0, max(len(X) // 512, 1) * 512, 512):
        K[start : start + 512] = rbf(X[start : start + 512], Z)
    return K


def low_rank(X: Any, Z: Any) -> Any:
    return rbf(X, X[:40]) @ np.linalg.pinv(rbf(X[:40], X[:40]), 1e-10) @ rbf(X[:40], Z)


def typed_like_input(X: Any, Z: Any) -> Any:
    return rbf(X, Z).astype(X.dtype)


def one_buffer() -> Matrix:
    buffers: dict[tuple[int, int], Any] = {}
    return lambda X, Z: np.exp(
        -squares(X * 1.0, Z), out=buffers.setdefault((len(X), len(Z)), np.empty((len(X), len(Z))))
    )


def counting(factor: Callable[[int], float]) -> Matrix:
    calls = itertools.count(1)
    return lambda X, Z: rbf(X, Z) * factor(next(calls))


def random_features(X: Any, Z: Any) -> Any:
    W = np.random.standard_normal((X.shape[1], 20))  # noqa: NPY002 - the generator that Hypothesis reseeds
    return (np.exp(1j * X @ W) @ np.exp(-1j * Z @ W).T).real / 20


@dataclass(frozen=True)
class WithDiag:
    matrix: Matrix
    diag: Callable[[Any], Any]

    def __call__(self, X: Any, Z: Any) -> Any:
        return self.matrix(X, Z)


def zero_diagonal_when_square(X: Any, Z: Any) -> Any:
    D = np.maximum(expanded(X, Z), 0)
    if X.shape == Z.shape:
        np.fill_diagonal(D, 0)
    return np.exp(-D)


def subtracts_in_place(x: Any, z: Any) -> Any:
    x -= z
    return np.exp(-x @ x)


def keeps_last_shape() -> Matrix:
    store: dict[object, Any] = {}

    def kernel(X: Any, Z: Any) -> Any:
        if (X.shape, Z.shape) not in store:
            store.clear()
        return store.setdefault((X.shape, Z.shape), rbf(X, Z)).copy()

    return kernel


def split_rbf(X: Any, Z: Any) -> Any:
    return np.exp(-(X * X).sum(1) / 2)[:, None] * np.exp(X @ Z.T) * np.exp(-(Z * Z).sum(1) / 2)


def faulty() -> list[Case]:
    rng = np.random.default_rng(0)
    return [
        case("squeezed", "shape", lambda X, Z: rbf(X, Z).squeeze()),
        case("transposed", "shape", lambda X, Z: rbf(Z, X)),
        case("square_only", "shape", lambda X, Z: rbf(X, Z) + 0 * np.eye(len(X))),
        case("rows_or_columns", "order", lambda X, Z: rbf(X.T, Z.T) if len(X) == len(Z) == 7 else rbf(X, Z), dim=7),
        case("no_return", "shape", lambda X, Z: None),
        case("scaled_in_place", "arguments", scaled_in_place),
        case("centred_and_restored", "arguments", centred_and_restored),
        case("subtracts_in_place", "arguments", subtracts_in_place),
        case("returns_a_view", "arguments", lambda X, Z: X if (Z == 1).all() and len(Z) == 1 else X @ Z.T, dim=1),
        case("random_features", "repeatable", random_features),
        case("faint_noise", "repeatable", lambda X, Z: rbf(X, Z) + 1e-9 * rng.random((len(X), len(Z)))),
        case("rare_glitch", "repeatable", counting(lambda calls: 1.01 if calls % 97 == 0 else 1)),
        case("drift", "repeatable", counting(lambda calls: 1 + 1e-9 * calls)),
        case("cached_by_id", "repeatable", cached(id)),
        case("keeps_last_shape", "repeatable", keeps_last_shape()),
        case("one_buffer", "repeatable", one_buffer()),
        case("root_of_expansion", "finite", lambda X, Z: np.exp(-np.sqrt(expanded(X, Z))), low=100, high=110),
        case("root_with_jitter", "finite", lambda X, Z: np.exp(-np.sqrt(expanded(X, Z) + 1e-12)), low=0, high=500),
        case("cosine_at_origin", "finite", cosines),
        case("unclipped_arccos", "finite", lambda X, Z: np.pi - np.arccos(cosines(X, Z)), low=0.1, high=2),
        case("sinc_at_zero", "finite", radial(lambda r: np.sin(r) / r)),
        case(
            "bessel_when_close",
            "finite",
            radial(lambda r: np.where(r, r**30 * special.kv(30, r) / 2**29 / special.gamma(30), 1)),
        ),
        case("log_at_edge", "finite", lambda X, Z: np.log(X) @ np.log(Z).T, low=0, high=1),
        case("long_vectors", "finite", lambda X, Z: np.exp(X @ Z.T), dim=100),
        case("split_rbf_overflows", "finite", split_rbf, low=-30, high=30),
        case(
            "pairwise_root",
            "finite",
            lambda x, z: np.exp(-np.sqrt(x @ x + z @ z - 2 * x @ z)),
            dim=3,
            low=100,
            high=900,
        ),
        case(
            "zero_over_zero",
            "finite",
            lambda X, Z: (2 * X[:, None] * Z / (X[:, None] + Z)).sum(-1),
            dim=5,
            low=0,
            high=1,
        ),
        case("small_region", "finite", lambda X, Z: rbf(X, Z) / (np.abs(X[:, :1] - 1.2345) > 0.005)),
        case("band_of_distances", "finite", radial(lambda r: np.exp(-r) / (np.abs(r - 2.345) > 2e-4))),
        case("expansion_far_away", "stable", fast_rbf, **FAR),
        case("wide_expansion_far_away", "stable", lambda X, Z: fast_rbf(X / 5, Z / 5), **FAR),
        case("narrow_expansion", "stable", lambda X, Z: fast_rbf(X * 1e6, Z * 1e6)),
        case("float32_expansion_far_away", "stable", single(fast_rbf), low=1000, high=1010),
        case("float32_far_away", "stable", single(rbf), **FAR),
        case("scaled_then_float32", "stable", lambda X, Z: single(fast_rbf)(X / 1.7, Z / 1.7), low=1000, high=1010),
        case("timestamps_expanded", "stable", fast_rbf, dim=1, low=1.7e9, high=1.7e9 + 100),
        case(
            "half_precision",
            "stable",
            lambda X, Z: fast_rbf(X.astype(np.float16), Z.astype(np.float16)),
            low=-20,
            high=20,
        ),
        case("one_minus_cosine", "stable", radial(lambda r: np.where(r, 2 * (1 - np.cos(r)) / r**2, 1)), dim=1),
        case("zero_diagonal_when_square", "batch", zero_diagonal_when_square),
        case("sorted_rows", "order", lambda X, Z: rbf(X[np.lexsort(X.T)], Z[np.lexsort(Z.T)])),
        case("median_width", "batch", lambda X, Z: rbf(X, Z, np.median(cdist(X, Z)) or 1)),
        case("width_from_x", "batch", lambda X, Z: rbf(X, Z, X.std() or 1)),
        case("faint_batch_width", "batch", lambda X, Z: rbf(X, Z, 1 + 1e-8 * (X.std() + Z.std()))),
        case("float32_batch_width", "batch", single(lambda X, Z: fast_rbf(X, Z) ** (1 + 1e-3 * (X.std() + Z.std())))),
        case("divided_by_rows", "batch", lambda X, Z: rbf(X, Z) / len(X)),
        case("centred_batch", "batch", lambda X, Z: (X - X.mean(0)) @ (Z - Z.mean(0)).T),
        case("over_its_maximum", "batch", lambda X, Z: (1 + X @ Z.T) ** 2 / ((1 + X @ Z.T) ** 2 + 1).max()),
        case(
            "jitter_when_square", "batch", lambda X, Z: rbf(X, Z) + 1e-8 * np.eye(len(X), len(Z)) * (len(X) == len(Z))
        ),
        case("mirrored_triangle", "symmetric", mirrored),
        case("divergence", "symmetric", lambda p, q: np.exp(-np.sum(p * np.log(p / q) - p + q)), low=0.1, high=1),
        case(
            "narrow_asymmetry",
            "symmetric",
            lambda X, Z: np.exp(-1e8 * squares(X, Z) * (1 + 0.1 * (X[:, :1] > Z[:, 0]))),
        ),
        case("float32_asymmetry", "symmetric", single(lambda X, Z: fast_rbf(X, Z * 1.001))),
        case("width_of_first_point", "symmetric", lambda X, Z: np.exp(-squares(X, Z) / (1 + X[:, :1] ** 2))),
        case("faint_asymmetry", "symmetric", lambda X, Z: rbf(X, Z) + 1e-9 * np.tanh(X[:, :1] - Z[:, 0])),
        case("switch_at_256", "size", switched(lambda n, m: n > 256, lambda X, Z: rbf(X, Z, 2**0.5))),
        case("faint_switch_at_500", "size", switched(lambda n, m: m >= 500, lambda X, Z: rbf(X, Z, 1 + 1e-4))),
        case("switch_at_1000_both", "size", switched(lambda n, m: min(n, m) > 1000, lambda X, Z: rbf(X, Z, 1.01))),
        case("low_rank_when_large", "size", switched(lambda n, m: n * m > 500**2, low_rank)),
        case("expansion_when_large", "size", switched(lambda n, m: n > 300, fast_rbf), **FAR),
        case("nan_when_large", "size", switched(lambda n, m: n > 300, lambda X, Z: rbf(X, Z) * np.nan)),
        case("mirrored_when_large", "size", switched(lambda n, m: n > 400, mirrored)),
        case(
            "switch_in_50_dimensions",
            "size",
            switched(lambda n, m: min(n, m) > 512, lambda X, Z: rbf(X, Z, 1.1)),
            dim=50,
        ),
        case("last_block_lost", "size", whole_blocks),
        case("sigmoid", "semidefinite", lambda X, Z: np.tanh(X @ Z.T + 1)),
        case("power_2.05", "semidefinite", radial(lambda r: np.exp(-(r**2.05)))),
        case("box", "semidefinite", lambda X, Z: 1.0 * (expanded(X, Z) < 1)),
        case("matern_of_l1", "semidefinite", lambda X, Z: matern(cdist(X, Z, "cityblock"))),
        case("float32_power", "semidefinite", single(lambda X, Z: np.exp(-(np.maximum(expanded(X, Z), 0) ** 1.25)))),
        case("brownian_below_zero", "semidefinite", lambda X, Z: np.minimum(X, Z.T), dim=1, low=-0.001, high=10),
        case("pairwise_triangle", "semidefinite", lambda x, z: max(0, 1 - np.abs(x - z).sum() ** 2)),
        case("uint8_wraps", "dtypes", lambda X, Z: np.exp(-1e-4 * squares(X, Z)), dim=4, low=0, high=255),
        case("uint8_products", "dtypes", lambda X, Z: X @ Z.T, dim=64, low=0, high=255),
        case("uint8_pairwise", "dtypes", lambda x, z: np.exp(-np.linalg.norm(x - z) / 50), low=0, high=255),
        case("integer_reciprocal", "dtypes", lambda X, Z: np.reciprocal(1 + squares(X, Z))),
        case("typed_like_input", "dtypes", typed_like_input),
        case("jitter_lost_in_float32", "dtypes", lambda X, Z: np.exp(-np.sqrt(expanded(X, Z) + 1e-12))),
        case("float32_required", "dtypes", fast_rbf, low=1000, high=1010, dtypes=["float32"]),
        case("one_set_wider", "gram", on_one_set(lambda X: rbf(X, X, 1.001))),
        case("one_set_zero_diagonal", "gram", on_one_set(lambda X: rbf(X, X) - np.eye(len(X)))),
        case("same_array_short_cut", "gram", lambda X, Z: np.triu(rbf(X, Z)) if X is Z else rbf(X, Z)),
        case("diag_of_ones", "diag", WithDiag(lambda X, Z: 1.001 * rbf(X, Z), lambda X: np.ones(len(X)))),
        case("diag_as_column", "diag", WithDiag(rbf, lambda X: np.ones((len(X), 1)))),
        case("missing_half", "reference", lambda X, Z: rbf(X, Z, 0.5**0.5), reference=rbf),
        case("rounded_root", "reference", radial(lambda r: matern(r, 1.732)), reference=radial(matern)),
        case("narrow_and_wrong", "reference", lambda X, Z: rbf(X, Z, 1e-4), reference=lambda X, Z: rbf(X, Z, 2e-4)),
        case(
            "wrong_offset",
            "reference",
            lambda X, Z: (X @ Z.T + 2) ** 3,
            reference=lambda x, z: (x @ z + 1) ** 3,
            low=-1e4,
            high=1e4,
        ),
        case("wrong_in_100_dimensions", "reference", lambda X, Z: rbf(X, Z, 1.1), dim=100, reference=rbf),
        case(
            "wrong_on_timestamps",
            "reference",
            lambda X, Z: rbf(X, Z, 1.1),
            dim=1,
            low=1.7e12,
            high=1.7e12 + 100,
            reference=rbf,
        ),
        case("float32_and_wrong", "reference", single(lambda X, Z: fast_rbf(X, Z) ** 1.01), reference=rbf),
        case("missing_root_two", "features", lambda X, Z: (X @ Z.T) ** 2, features=lambda X: quadratic_features(X, 1)),
        case(
            "clipped_at_the_edge", "stationary", lambda X, Z: rbf(X.clip(-2.9, 2.9), Z.clip(-2.9, 2.9)), stationary=True
        ),
        case("faint_trend", "stationary", lambda X, Z: rbf(X, Z) + 1e-8 * X @ Z.T, stationary=True),
    ]
