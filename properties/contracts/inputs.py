"""Strategies for the arguments of the lecture's functions."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from .. import strategies as ms
from ..domain import MAX_COORDINATE, MAX_DIM, MAX_ROWS, RANGES
from ..drawing import draw_choices, draw_multiples, weighted
from ..model import Case

OFTEN = (
    0.12  # the chance of a large size where values are checked; a loop over 64 × 64 pairs costs as much as 200 cases
)

_MISSES = weighted({None: 4, 0.01: 1, -0.01: 1, 1e-4: 1, -1e-4: 1, 1e-9: 1, -1e-9: 1})  # a distance over r, less 1


class Sizes:
    """Strategies for the sizes of a case, each of which is large with this chance."""

    def __init__(self, large: float) -> None:
        self.rows = ms.sizes(MAX_ROWS, large=large)
        # These cost far less than rows do.
        self.dims = ms.sizes(MAX_DIM, large=3 * large)
        self.terms = ms.sizes(int(RANGES["n_terms"][1]), large=3 * large)
        self.steps = ms.sizes(int(RANGES["n_steps"][1]), 0, large=2 * large)


@st.composite
def inputs(draw: DrawFn, function: str, large: float = ms.SELDOM) -> Case:
    """Arguments for the function with this name; for poly2_features, also a second set of points."""
    return _DRAWS[function](draw, Sizes(large))


def _pairs(draw: DrawFn, sizes: Sizes, **parameters: SearchStrategy[float]) -> Case:
    drawn = {name: draw(strategy) for name, strategy in parameters.items()}
    X, Z = ms.draw_pair(draw, sizes.rows, sizes.rows, sizes.dims, length_scale=drawn.get("sigma", drawn.get("r", 1.0)))
    return {"X": X, "Z": Z, **drawn}


def _box(draw: DrawFn, sizes: Sizes) -> Case:
    """The box kernel changes only at distance r, so most cases put each z about that far from an x."""
    case, (miss,) = _pairs(draw, sizes, r=ms.length_scales), draw_choices(draw, _MISSES)
    if miss is None:
        return case
    directions = draw_multiples(draw, case["Z"].shape, is_rough=False) + 0.5  # never zero
    steps = directions * (case["r"] * (1 + miss) / np.linalg.norm(directions, axis=1, keepdims=True))
    return {**case, "Z": np.clip(np.resize(case["X"], steps.shape) + steps, -MAX_COORDINATE, MAX_COORDINATE)}


def _taylor(draw: DrawFn, sizes: Sizes) -> Case:
    sigma, n_terms = draw(ms.length_scales), draw(sizes.terms)
    return {"x": ms.draw_points(draw, sizes.rows, 1, length_scale=sigma).ravel(), "sigma": sigma, "n_terms": n_terms}


def _descent(draw: DrawFn, sizes: Sizes) -> Case:
    step, n_steps, K = draw(ms.step_sizes), draw(sizes.steps), ms.draw_gram(draw, sizes.rows)
    return {"K": K, "y": ms.draw_points(draw, len(K), 1).ravel(), "lr": ms.learning_rate(K, step), "n_steps": n_steps}


def _ridge(draw: DrawFn, sizes: Sizes, has_targets: bool) -> Case:
    lam, K = draw(ms.penalties), ms.draw_gram(draw, sizes.rows)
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
