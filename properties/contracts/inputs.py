"""The arguments of the lecture's functions: strategies, and the corners that run on every seed.

Each edge is paired with otherwise plain, well-scaled values, because a fault shows only where the error bound is
tight. Every list starts with three small plain cases, which the checks of repeated calls reuse.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from mercer.kernels.arguments import Array

from .. import strategies as ms
from ..domain import MAX_COORDINATE, MAX_DIM, MAX_ENTRY, MAX_ROWS, MAX_STEP, RANGES
from ..model import Case
from ..strategies import draw_choices, draw_multiples, learning_rate, weighted

OFTEN = (
    0.12  # the chance of a large size where values are checked; a loop over 64 × 64 pairs costs as much as 200 cases
)

_MISSES = weighted({None: 4, 0.01: 1, -0.01: 1, 1e-4: 1, -1e-4: 1, 1e-9: 1, -1e-9: 1})  # a distance over r, less 1

Settings = Mapping[str, Sequence[Any]]  # for each parameter, its plain value and then others to try

# Every pattern of ones and ties among n, m and d, and lengths just past the usual block sizes.
_SHAPES = [
    (1, 1, 1), (1, 1, 3), (1, 3, 1), (3, 1, 1), (1, 3, 2), (3, 1, 2), (2, 3, 1), (3, 3, 3), (3, 3, 2), (2, 3, 3),
    (3, 2, 3), (2, 2, 13), (4, 7, 4), (9, 5, 9), (17, 2, 7), (2, 17, 13), (33, 3, 16), (3, 33, 8), (63, 2, 3),
    (2, 63, 15), (11, 11, 2), (64, 1, 1), (1, 64, 16),
]  # fmt: skip
_SCALES = (1e-2, 1e-4, 1e-7, 1e-10, 4.0, 30.0, MAX_COORDINATE)


class Sizes:
    """Strategies for the sizes of a case, each of which is large with this chance."""

    def __init__(self, large: float) -> None:
        self.rows = ms.sizes(MAX_ROWS, large=large)
        # These cost far less than rows do.
        self.dims = ms.sizes(MAX_DIM, large=3 * large)
        self.terms = ms.sizes(int(RANGES["n_terms"][1]), large=3 * large)
        self.steps = ms.sizes(int(RANGES["n_steps"][1]), 0, large=2 * large)


@st.composite
def arguments_of(draw: DrawFn, function: str, large: float = ms.SELDOM) -> Case:
    """Arguments for the function with this name; for poly2_features, also a second set of points."""
    return _DRAWS[function](draw, Sizes(large))


def _pairs(draw: DrawFn, sizes: Sizes, **parameters: SearchStrategy[float]) -> Case:
    drawn = {name: draw(strategy) for name, strategy in parameters.items()}
    X, Z = ms.draw_pair(draw, sizes.rows, sizes.rows, sizes.dims, length_scale=drawn.get("sigma", drawn.get("r", 1.0)))
    return {"X": X, "Z": Z, **drawn}


def _box(draw: DrawFn, sizes: Sizes) -> Case:
    """The box kernel changes only at distance r, so most cases put each z about that far from an x."""
    case = _pairs(draw, sizes, r=ms.length_scales)
    (miss,) = draw_choices(draw, _MISSES)
    if miss is None:
        return case
    directions = draw_multiples(draw, case["Z"].shape, is_rough=False) + 0.5  # never zero
    steps = directions * (case["r"] * (1 + miss) / np.linalg.norm(directions, axis=1, keepdims=True))
    return {**case, "Z": np.clip(np.resize(case["X"], steps.shape) + steps, -MAX_COORDINATE, MAX_COORDINATE)}


def _taylor(draw: DrawFn, sizes: Sizes) -> Case:
    sigma, n_terms = draw(ms.length_scales), draw(sizes.terms)
    return {"x": ms.draw_points(draw, sizes.rows, 1, length_scale=sigma).ravel(), "sigma": sigma, "n_terms": n_terms}


def _descent(draw: DrawFn, sizes: Sizes) -> Case:
    step = draw(ms.step_sizes)
    n_steps = draw(sizes.steps)
    K = ms.draw_gram(draw, sizes.rows)
    return {"K": K, "y": ms.draw_points(draw, len(K), 1).ravel(), "lr": ms.learning_rate(K, step), "n_steps": n_steps}


def _ridge(draw: DrawFn, sizes: Sizes, has_targets: bool) -> Case:
    lam = draw(ms.penalties)
    K = ms.draw_gram(draw, sizes.rows)
    return {"K": K, "y": ms.draw_points(draw, len(K), 1).ravel(), "lam": lam} if has_targets else {"K": K, "lam": lam}


def _pca(draw: DrawFn, sizes: Sizes) -> Case:
    X = ms.draw_data(draw, sizes.rows, sizes.dims)
    return {"X": X, "n_components": _draw_count(draw, min(X.shape))}


def _projection(draw: DrawFn, sizes: Sizes) -> Case:
    X = ms.draw_points(draw, sizes.rows, sizes.dims)
    return {"X": X, "D": ms.draw_basis(draw, X.shape[1], _draw_count(draw, min(X.shape)))}


def as_codes(case: Case) -> Case:
    """The arguments of pca_decode, from those of pca_encode."""
    return {"C": case["X"][:, : case["D"].shape[1]].copy(), "D": case["D"]}


def _draw_count(draw: DrawFn, most: int) -> int:
    """From 1 to `most`, and often `most` itself."""
    count: int = draw_choices(draw, [*range(1, most + 1), *range(min(2, most), most + 1), *[most] * (most // 3)])[0]
    return count


_DRAWS: Mapping[str, Callable[[DrawFn, Sizes], Case]] = {
    "sq_dists": _pairs,
    "linear_kernel": _pairs,
    "poly_kernel": partial(_pairs, degree=ms.degrees, c=ms.poly_offsets),
    "rbf_kernel": partial(_pairs, sigma=ms.length_scales),
    "laplacian_kernel": partial(_pairs, sigma=ms.length_scales),
    "tanh_kernel": partial(_pairs, a=ms.tanh_slopes, c=ms.tanh_offsets),
    "box_kernel": _box,
    "poly2_features": partial(_pairs, c=ms.poly_offsets),
    "rbf_taylor_features_1d": _taylor,
    "gram_min_eig": lambda draw, sizes: {"K": ms.draw_square(draw, sizes.rows)},
    "kernel_lms": _descent,
    "fit_kernel_ridge": partial(_ridge, has_targets=True),
    "effective_dof": partial(_ridge, has_targets=False),
    "pca_fit": _pca,
    "pca_encode": _projection,
    "pca_decode": lambda draw, sizes: as_codes(_projection(draw, sizes)),
}


def rough(*shape: int) -> Array:
    """Numbers in (−1, 1) that use the whole mantissa, with no pattern that a method could meet."""
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def point_cases(settings: Settings, length_scale: str | None = None) -> Iterator[Case]:
    """Cases of X, Z and the parameters. Distances follow the parameter named by `length_scale`."""
    plain = {name: values[0] for name, values in settings.items()}
    varied = [{**plain, name: value} for name, values in settings.items() for value in values[1:]]
    for X, Z in _plain_pairs():
        yield {"X": X, "Z": Z, **plain}
    for setting in varied:
        scale = setting[length_scale] if length_scale else 1
        X, Z = np.split(scale * rough(7, 3) * [[1], [0.3], [0.1], [1], [0.6], [0.1], [0.02]], [3])
        yield {"X": X, "Z": Z, **setting}
        yield {"X": (line := min(scale, 25) * np.array([[0.0], [1], [-3]])), "Z": line, **setting}
    extremes = [{name: pick(values) for name, values in settings.items()} for pick in (min, max)] if settings else []
    for setting in (plain, *extremes):
        for X, Z in _far_pairs():
            yield {"X": X, "Z": Z, **setting}


def _plain_pairs() -> Iterator[tuple[Array, Array]]:
    yield np.array([[1.0, 0], [0.5, -1]]), np.array([[0.0, 1], [1, 0.5], [-1, -2]])
    yield (X := np.array([[0.0], [1], [-0.5]])), X
    yield rough(3, 2), rough(2, 3).T.copy()
    yield np.array([[1.0]]), np.array([[-2.0]])
    yield np.array([[1.0, 2]]), np.array([[0.0, 1]])
    yield np.array([[0.1]]), np.array([[0.7]])
    yield np.zeros((2, 2)), np.zeros((1, 2))
    for n, m, d in _SHAPES:
        X, Z = np.split(rough(n + m, d) * (1.5 / np.sqrt(d)), [n])
        yield X, Z
    yield rough(128, 16)[:64] / 2, rough(128, 16)[64:] / 2
    yield (X := rough(35, 2)), X
    yield (X := rough(20, 9) / 2), X  # on its diagonal, an expanded square rounds below zero
    X = rough(5, 3)[[0, 1, 2, 0, 3, 4]] * [[1], [1], [0], [1], [1], [1]]  # a repeated and a zero row
    yield from ((X, X), (X, X.copy()), (X, X[::-1].copy()), (X, X[:3].copy()), (X, -X), (X, X * [1, 0, 1]))
    yield from ((X, X + gap) for gap in (1e-3, 5e-9))
    yield X, X + np.eye(6)[:, [3]] * [0, 0.5, 0]  # equal but for one inner entry
    for scale in (*_SCALES, 1e-160):
        X, Z = np.split(scale * rough(5, 2), [2])
        yield X, Z
    steps = np.array([[0.0], [2], [4], [6], [9], [13], [18], [27], [45], [70], [-100]])  # ever deeper into the tails
    yield steps, np.array([[0.0], [1]])


def _far_pairs() -> Iterator[tuple[Array, Array]]:
    """Coincident and close points at the edge of the box, where expansions cancel and exponentials overflow."""
    yield (X := np.array([[MAX_COORDINATE], [-MAX_COORDINATE]])), X
    yield (X := MAX_COORDINATE * np.sign(rough(2, 16))), X.copy()
    yield (X := np.array([[0.1, 0.2, 0.3], [0.7, 0.6, 0.9], [1.1, 2.2, 3.3], [10.1, 0.3, 7.7]])), X
    yield (X := MAX_COORDINATE * rough(6, 11)), X
    yield (X := 99 + rough(6, 2) / 100), X + 1e-9
    yield (X := 99 * rough(3) + 1e-9 * rough(8, 3)), X  # 28 nearly coincident pairs: some will round below zero


def taylor_cases() -> Iterator[Case]:
    readable = np.array([1.0, -2, 0])
    yield from ({"x": readable[:n], "sigma": 2.0, "n_terms": terms} for n, terms in ((2, 3), (3, 4), (1, 2), (3, 1)))
    for n, terms in ((1, 1), (1, 22), (3, 3), (2, 14), (5, 9), (4, 20), (2, 36), (33, 5), (64, 2), (64, 64), (7, 63)):
        yield {"x": 3 * rough(n), "sigma": 0.7, "n_terms": terms}
    for sigma in (0.01, 0.3, 1.0, 100.0):
        x = sigma * np.array([0, 1e-160, 1e-9, 1e-3, 0.5, 0.5, -1, 3, -8, 12, 20, -28, 40, 1e4, -1e4])
        yield {"x": np.clip(x, -MAX_COORDINATE, MAX_COORDINATE), "sigma": sigma, "n_terms": 64 if sigma <= 1 else 6}


def _grams() -> Iterator[Array]:
    yield np.array([[2.0, 1], [1, 3]])
    yield np.array([[1.0, 1], [1, 1]])
    yield (F := rough(3, 4)) @ F.T
    yield from (np.array([[value]]) for value in (2.0, 0.1, 0.0, MAX_ENTRY))
    yield from (np.zeros((2, 2)), np.eye(3), np.diag([1.0, 0]), np.array([[1.0, -1], [-1, 2]]))
    yield from (np.diag([1.0, small]) for small in (1e-3, 1e-7, 1e-11))
    yield from (np.diag([MAX_ENTRY, 1e-6]), np.full((16, 16), MAX_ENTRY), np.full((64, 64), MAX_ENTRY))
    for n, rank in ((4, 2), (5, 9), (9, 3), (17, 40), (33, 5), (63, 9), (64, 99)):
        yield (F := rough(n, rank)) @ F.T / rank
    yield from (scale * ((F := rough(3, 5)) @ F.T) for scale in (1e-13, 1e-9, 1e-6, 1e-3, 300, MAX_ENTRY / 5))
    yield from (_with_eigenvalues(np.geomspace(0.1, 5, n)) for n in (4, 57))
    yield np.exp(-(np.subtract.outer(x := rough(12), x) ** 2))


def _with_eigenvalues(values: Array) -> Array:
    turn = np.linalg.qr(rough(len(values), len(values)))[0]
    K: Array = (turn * values) @ turn.T
    return (K + K.T) / 2


def _targets(n: int) -> Array:
    return np.array([1.0, -2, 4])[:n] if n < 3 else rough(n) + np.eye(n)[0]


def _target_edges() -> Iterator[Array]:
    y = rough(3)
    yield from (scale * y for scale in (0, 1e-5, 1e-9, 1e-15, 1e-100, MAX_COORDINATE))
    yield from (np.ones(3), np.array([0.0, 1, 0]), np.array([1.0, -1, 1]), -np.abs(y))


def square_cases() -> Iterator[Case]:
    general = [np.array([[1.0, 4], [0, 2]]), np.array([[1.0, 2], [2, -1]]), rough(3, 3), np.array([[-2.0]])]
    general += [-np.eye(2), np.array([[0.0, 1], [-1, 0]]), np.diag([2.0, -1, 0.5]), np.diag([1, -1e-11])]
    general += [rough(n, n) for n in (5, 17, 33, 64)]
    general += [scale * rough(3, 3) for scale in (1e-40, 1e-15, 1e-11, 1e-7, 1e-3, MAX_ENTRY)]
    general += [rough(3, 3) + rough(3, 3).T + gap * np.tri(3) for gap in (1e-5, 1e-9, 1e-11)]
    yield from ({"K": K} for K in (*general, *_grams()))


def penalty_cases() -> Iterator[Case]:
    yield from ({"K": K, "lam": lam} for lam in (0.5, 1e-6) for K in _grams())
    K = (F := rough(3, 2)) @ F.T
    yield from ({"K": K, "lam": lam} for lam in (1e-5, 1e-3, 1.0, 2.0, 30.0, 100.0))


def ridge_cases() -> Iterator[Case]:
    yield from ({"K": case["K"], "y": _targets(len(case["K"])), "lam": case["lam"]} for case in penalty_cases())
    yield from ({"K": np.eye(3) + 0.5, "y": y, "lam": 0.5} for y in _target_edges())


def lms_cases() -> Iterator[Case]:
    for K, n_steps, step in zip(_grams(), cycle((2, 3, 5, 1, 12)), cycle((0.5, 1.5, MAX_STEP))):
        yield {"K": K, "y": _targets(len(K)), "lr": learning_rate(K, step), "n_steps": n_steps}
    for n, n_steps in ((3, 7), (6, 25), (40, 4), (2, 100)):  # away from every edge; the last one converges
        K = _with_eigenvalues(np.geomspace(1, 3, n))
        yield {"K": K, "y": _targets(n), "lr": learning_rate(K, 0.7), "n_steps": n_steps}
    K = np.array([[1.0, 1], [1, 1]])  # β grows along the null space for ever, so every step counts
    for n_steps, lr in ((0, 0.25), (1, 0.25), (33, 0.94), (101, 1e-3), (500, 0.25), (4, 1e-9)):
        yield {"K": K, "y": np.array([1.0, -2]), "lr": lr, "n_steps": n_steps}
    yield {"K": np.eye(2), "y": np.array([1.0, -2]), "lr": 0.5, "n_steps": 60}  # converges, so early stops show
    yield {"K": np.diag([1, 1e-3]), "y": np.array([1.0, -2]), "lr": 1.9, "n_steps": 500}  # invertible, yet far from it
    yield {"K": np.zeros((1, 1)), "y": np.array([MAX_COORDINATE]), "lr": 1e6, "n_steps": 20}
    yield from ({"K": np.eye(3) + 0.5, "y": y, "lr": 0.25, "n_steps": 3} for y in _target_edges())


def pca_cases() -> Iterator[Case]:
    X = np.array([[3.0, 1], [2, 2], [2, -1]])
    yield from ({"X": X, "n_components": count} for count in (1, 2))
    yield {"X": 3 * rough(6, 4), "n_components": 3}
    for n, d in ((4, 3), (1, 1), (1, 3), (3, 1), (2, 5), (3, 3), (5, 16), (17, 9), (33, 4), (63, 15), (64, 16)):
        counts = dict.fromkeys((max(min(n, d) // 2, 1), 1, min(n, d)))
        yield from ({"X": rough(n, d) + 0.25, "n_components": count} for count in counts)
    for n, d in ((2, 3), (3, 3), (4, 7), (9, 6), (20, 16)):  # more components than the rank
        for low_rank in (np.zeros((n, d)), np.ones((n, d)), rough(n, 1) @ rough(1, d), rough(n, 2) @ rough(2, d)):
            yield {"X": low_rank, "n_components": min(n, d, 5)}
    turn = np.linalg.qr(rough(3, 3))[0]
    for gap in (0, 0.3, 0.03, 3e-3, 3e-4, 3e-5, 1e-6):  # iterations that stop early fail at a gap of 1/steps
        yield {"X": np.diag([1, 1 - gap, 0.5]) @ turn, "n_components": 1}
    yield from ({"X": np.diag([1, weak, weak / 9]) @ turn, "n_components": 2} for weak in (1e-2, 1e-4, 1e-5))
    yield from ({"X": scale * rough(5, 3), "n_components": 2} for scale in (*_SCALES, 1e-40))
    for rows in ([[2, 0], [2, 0], [2, 0], [0, 3]], [[1, 0], [0, 2]], [[0, 1, -1], [0, -2, 2]], [[9, 1], [9, -1]]):
        yield {"X": np.array(rows, dtype=np.float64), "n_components": 1}


def projection_cases() -> Iterator[Case]:
    return ({"X": X, "D": D} for X, D in _projections())


def _projections() -> Iterator[tuple[Array, Array]]:
    """Points, and an orthonormal basis to project them on."""
    X, turn = np.array([[1.0, 2], [3, -1], [0, 0]]), np.array([[0.6, -0.8], [0.8, 0.6]])
    yield from ((X, turn), (X[:2], turn[:, :1].copy()), (X[:2], -turn), (X, np.eye(2)), (X, np.eye(2)[:, 1:].copy()))
    for n, count, d in (*_SHAPES, (64, 16, 16), (12, 11, 12)):
        yield rough(n, d), np.linalg.qr(rough(d, min(count, n, d)))[0]
    yield from ((scale * rough(4, 3), np.linalg.qr(rough(3, 2))[0]) for scale in (*_SCALES, 1e-100, 0))
    yield MAX_COORDINATE * np.array([[1.0, 1], [-1, 1]]), turn  # the results leave the box
    yield rough(2, 2)[[0, 1, 0]], turn
    yield from ((rough(n, d), np.linalg.qr(rough(d, 1))[0]) for n, d in ((4, 3), (6, 5)))  # one component
