"""Sound kernels that are easy to accuse."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist, pdist, squareform

from benchmarks.check_corpus import (
    FAR,
    Case,
    Matrix,
    cached,
    case,
    cosines,
    expanded,
    fast_laplace,
    fast_rbf,
    on_one_set,
    quadratic_features,
    radial,
    rbf,
    single,
    squares,
    switched,
)


def neural_tangent(X: Any, Z: Any) -> Any:
    S = T = X @ Z.T + 0.1
    lengths = np.sqrt(np.outer((X * X).sum(1) + 0.1, (Z * Z).sum(1) + 0.1))
    for _ in range(3):
        angle = np.arccos(np.clip(S / lengths, -1, 1))
        S = lengths * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi
        T = T * (np.pi - angle) / np.pi + S
    return T


def posterior() -> Matrix:
    """A Gaussian process's covariance after 30 observations: a small difference of large terms."""
    seen = np.random.default_rng(0).uniform(-3, 3, (30, 2))
    L = np.linalg.cholesky(rbf(seen, seen) + 1e-8 * np.eye(30))

    def whitened(X: Any) -> Any:
        return linalg.solve_triangular(L, rbf(seen, X), lower=True)

    return lambda X, Z: rbf(X, Z) - whitened(X).T @ whitened(Z)


def until_converged(X: Any, Z: Any) -> Any:
    """The series of exp(x·z), which stops when the whole batch has converged."""
    total = term = np.ones((len(X), len(Z)))
    power = 0
    while np.abs(term).max() >= 1e-12:
        power += 1
        term = term * (X @ Z.T) / power
        total = total + term
    return total


def forest(X: Any, Z: Any) -> Any:
    cuts = np.sin(np.arange(200).reshape(2, 100) ** 2) * 3
    return ((X[:, :, None] > cuts)[:, None] == (Z[:, :, None] > cuts)).all(2).mean(-1)


def centred_laplace(X: Any, Z: Any) -> Any:
    """As GPyTorch computes it."""
    D = np.maximum(expanded(X - X.mean(0), Z - X.mean(0)), 0)
    if np.array_equal(X, Z):
        np.fill_diagonal(D, 0)
    return np.exp(-np.sqrt(D))


def guarded_cosines(X: Any, Z: Any) -> Any:
    return np.clip(X @ Z.T / (np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1)) + 1e-8), -1, 1)


def by_pdist(X: Any) -> Any:
    return squareform(np.exp(-pdist(X, "sqeuclidean") / 2)) + np.eye(len(X))


def hidden(profile: Callable[[Any], Any], distances: Matrix) -> Matrix:
    """Squared distances in float32, and the rest in float64."""
    return lambda X, Z: profile(np.maximum(single(distances)(X, Z), 0).astype(float))


def sound() -> list[Case]:
    return [
        case("expansion", None, fast_rbf, dim=3, low=-10, high=10, reference=rbf, stationary=True),
        case("expansion_at_1e4", None, fast_rbf, low=1e4, high=1e4 + 10, reference=rbf, stationary=True),
        case(
            "laplace_in_hundreds", None, fast_laplace, dim=3, low=100, high=900, reference=radial(lambda r: np.exp(-r))
        ),
        case("float32", None, single(fast_rbf), dim=3, low=-5, high=5, reference=rbf, stationary=True),
        case("float32_laplace", None, single(fast_laplace), reference=fast_laplace, stationary=True),
        case("float32_hidden", None, lambda X, Z: 1.1 * single(fast_rbf)(X, Z).astype(float) + 0.1 * X @ Z.T),
        case("float32_when_large", None, switched(lambda n, m: n > 256, single(fast_rbf))),
        case("expansion_when_large", None, switched(lambda n, m: n > 256, fast_rbf), low=0, high=1000),
        case("centred_expansion", None, lambda X, Z: fast_laplace(X - X.mean(0), Z - X.mean(0)), **FAR),
        case("angles", None, lambda X, Z: np.pi - np.arccos(np.clip(cosines(X, Z), -1, 1)), dim=3, low=0.1, high=2),
        case("timestamps", None, rbf, dim=1, low=1.7e12, high=1.7e12 + 100, stationary=True),
        case(
            "uneven_axes",
            None,
            lambda X, Z: rbf(X * [1e6, 1e-6, 1], Z * [1e6, 1e-6, 1]),
            low=[0, 0, 5],
            high=[1e-5, 1e7, 5],
        ),
        case("fast_wave", None, lambda X, Z: np.cos(1e4 * (X.sum(1)[:, None] - Z.sum(1))), low=-100, high=100),
        case("narrow", None, lambda X, Z: rbf(X, Z, 1e-7), stationary=True),
        case("nugget", None, lambda X, Z: rbf(X, Z) + (cdist(X, Z) == 0), stationary=True),
        case("same_cell", None, lambda X, Z: cdist(np.floor(X), np.floor(Z)) == 0),
        case("matches", None, lambda X, Z: (X[:, None] == Z).mean(-1), dim=5),
        case("changepoint", None, lambda X, Z: rbf(X, Z) * ((X[:, :1] > 0) == (Z[:, 0] > 0))),
        case("compact_far_away", None, radial(lambda r: np.maximum(1 - r, 0) ** 2), **FAR),
        case("degree_8", None, lambda X, Z: (X @ Z.T + 1) ** 8, low=-100, high=100),
        case("tiny_values", None, lambda X, Z: 1e-80 * fast_rbf(X, Z).astype(float)),
        case("zero", None, lambda X, Z: np.zeros((len(X), len(Z)))),
        case("pixels", None, lambda X, Z: fast_rbf(X / 255, Z / 255), dim=784, low=0, high=255),
        case("white_noise", None, on_one_set(lambda X: rbf(X, X) + 0.1 * np.eye(len(X)))),
        case("cached_by_content", None, cached(lambda X: (X.dtype, X.tobytes()) if len(X) < 10 else object())),
        case("pairwise", None, lambda x, z: np.exp(-np.linalg.norm(x - z)), reference=fast_laplace),
        case("python_loops", None, lambda X, Z: [[np.exp(-np.abs(x - z).sum()) for z in Z] for x in X]),
        case("quadratic", None, lambda X, Z: (X @ Z.T) ** 2, features=quadratic_features),
        case("pairwise_on_a_line", None, lambda x, z: max(0, 1 - abs(x - z)), dim=1),
        case("pairwise_equality", None, lambda x, z: (x == z).all()),
        case("neural_tangent", None, neural_tangent, dim=4),
        case("float32_neural_tangent", None, single(neural_tangent), dim=4),
        case("posterior", None, posterior()),
        case("until_converged", None, until_converged, low=-1, high=1),
        case("forest", None, forest),
        case("centred_laplace", None, centred_laplace),
        case("by_pdist", None, on_one_set(by_pdist)),
        case("noise_on_one_array", None, lambda X, Z: rbf(X, Z) + (1e-6 * np.eye(len(X)) if X is Z else 0)),
        case("sparse", None, lambda X, Z: sparse.csr_matrix(np.maximum(1 - cdist(X, Z), 0) ** 2)),
        case("float32_output_far_away", None, lambda X, Z: rbf(X, Z).astype(np.float32), **FAR),
        case("float32_nugget", None, hidden(lambda D: np.exp(-D) + (D == 0), squares), stationary=True),
        case(
            "float32_fourth_root",
            None,
            hidden(lambda D: np.exp(-((D / 1e4) ** 0.25)), squares),
            reference="exp(-sqrt(r / 100))",
        ),
        case("rounded_output", None, lambda X, Z: rbf(X, Z).round(8)),
        case("guarded_root", None, lambda X, Z: np.exp(-np.sqrt(squares(X, Z) + 1e-12)), reference="exp(-r)"),
        case("guarded_angle", None, lambda X, Z: np.pi - np.arccos(guarded_cosines(X, Z))),
        case("rough", None, radial(lambda r: np.exp(-(r**0.1))), stationary=True),
        case("intersection", None, lambda X, Z: np.minimum(X[:, None], Z).sum(-1), dim=16, low=0, high=255),
        case("exponential", None, lambda X, Z: np.exp(X @ Z.T), dim=3, low=-10, high=10),
        case("cauchy", None, lambda X, Z: 1 / (X + Z.T), dim=1, low=1e-6, high=1),
        case("squares_past_int64", None, lambda X, Z: np.exp(-squares(X, Z) / 1e19), low=0, high=1e10),
        case("powers_past_float32", None, lambda X, Z: (X @ Z.T) ** 8 / 1e30 / 1e18, low=-1e3, high=1e3),
        case("tiny_box", None, lambda X, Z: rbf(X, Z, 1e-9), low=0, high=1e-8, stationary=True),
        case("huge_box", None, lambda X, Z: fast_rbf(X / 1e11, Z / 1e11), low=-1e12, high=1e12),
    ]
