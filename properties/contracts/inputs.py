"""Strategies for the arguments of those functions whose arguments depend on one another."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn

from .. import strategies as ms
from ..domain import MAX_COORDINATE
from ..drawing import draw_choices, draw_multiples, weighted
from ..model import Case

_MISSES = weighted({None: 6, 0.1: 1, -0.1: 1, 1e-4: 1, -1e-4: 1, 1e-9: 1, -1e-9: 1})  # a distance over r, less 1


@st.composite
def scaled_pairs(draw: DrawFn, parameter: str) -> Case:
    scale = draw(ms.length_scales)
    X, Z = ms.draw_pair(draw, length_scale=scale)
    return {"X": X, "Z": Z, parameter: scale}


@st.composite
def box_inputs(draw: DrawFn) -> Case:
    """The box kernel changes only at distance r, so half of the cases put each z about that far from an x."""
    case, (miss,) = draw(_BOX_PAIRS), draw_choices(draw, _MISSES)
    if miss is None:
        return case
    directions = draw_multiples(draw, case["Z"].shape, is_rough=True) + 0.5  # never zero
    steps = directions * (case["r"] * (1 + miss) / np.linalg.norm(directions, axis=1, keepdims=True))
    return {**case, "Z": np.clip(np.resize(case["X"], steps.shape) + steps, -MAX_COORDINATE, MAX_COORDINATE)}


_BOX_PAIRS = scaled_pairs("r")


@st.composite
def taylor_inputs(draw: DrawFn) -> Case:
    sigma, n_terms = draw(ms.length_scales), draw(ms.term_counts)
    return {"x": ms.draw_points(draw, dim=1, length_scale=sigma).ravel(), "sigma": sigma, "n_terms": n_terms}


@st.composite
def learning_inputs(draw: DrawFn, iterative: bool) -> Case:
    K = ms.draw_gram(draw)
    rest = {"lr": ms.learning_rates(K), "n_steps": ms.step_counts} if iterative else {"lam": ms.penalties}
    parameters = {name: draw(strategy) for name, strategy in rest.items()}
    return {"K": K, "y": ms.draw_points(draw, len(K), 1).ravel(), **parameters}


@st.composite
def pca_inputs(draw: DrawFn) -> Case:
    X = ms.draw_data(draw)
    return {"X": X, "n_components": draw_count(draw, min(X.shape))}


@st.composite
def projection_inputs(draw: DrawFn) -> Case:
    X = ms.draw_points(draw)
    return {"X": X, "D": ms.draw_basis(draw, X.shape[1], draw_count(draw, min(X.shape)))}


def draw_count(draw: DrawFn, most: int) -> int:
    """From 1 to `most`, often at either end."""
    count: int = draw_choices(draw, [1, *range(1, most + 1), *range(2, most + 1), *[most] * (1 + most // 3)])[0]
    return count
