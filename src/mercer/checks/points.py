"""Inputs: Hypothesis strategies on a box, and fixed sets for the faults that random draws meet too seldom."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import currently_in_test_context
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer.checks.faults import Example
from mercer.domains import Array, Box
from mercer.properties.strategies import point_pairs
from mercer.runtime.hypothesis_driver import sample

EPS = float(np.finfo(np.float64).eps)
EPS_SINGLE = float(np.finfo(np.float32).eps)
_ROWS = st.integers(1, 5)
_DRAWN_AXES = 32  # further axes repeat these, since Hypothesis limits the size of an example


def pairs(box: Box) -> SearchStrategy[tuple[Array, Array]]:
    """The lecture's strategy for X and Z, on this box."""
    low, high = box.low[:_DRAWN_AXES], box.high[:_DRAWN_AXES]
    drawn = point_pairs(_ROWS, _ROWS, len(low), low, high)
    return drawn.map(lambda pair: (_widened(box, pair[0]), _widened(box, pair[1])))


@functools.lru_cache(maxsize=8)
def drawn_pairs(low: tuple[float, ...], high: tuple[float, ...], count: int, seed: int) -> list[tuple[Array, Array]]:
    """Kept, since a project's kernels and their parameters mostly share one box."""
    draw = functools.partial(sample, pairs(Box.of(None, low, high)), examples=count, seed=seed)
    if not currently_in_test_context():
        return draw()
    with ThreadPoolExecutor(1) as thread:  # inside a user's own property, Hypothesis refuses to start another
        return thread.submit(draw).result()


def spread(box: Box, count: int, draw: int = 0) -> Array:
    """Points from all over the box. They depend on `draw` and not on the run's seed, so neither does a verdict."""
    return box.sample(np.random.default_rng(draw), count)


def magnitude(box: Box) -> Array:
    """The largest size of each coordinate, which sets its rounding."""
    return np.maximum(np.abs(box.low), np.abs(box.high))


def share_for(box: Box, relative: float, most: float) -> float:
    """The share of the box's width that moves the coordinates by this much of their size."""
    wide = box.widths > 0
    return min(relative * float((magnitude(box)[wide] / box.widths[wide]).max()), most)


def toward(box: Box, X: Array, target: Array, share: float | Array) -> Array:
    """Move and contract a set. It stays in the box, and repeated rows stay repeated."""
    return box.project(X + share * (target - X))


def nudged(box: Box, X: Array, relative: float, rng: np.random.Generator) -> Array:
    """Each coordinate moved on its own, by up to this share of the box's largest."""
    return box.project(X + relative * magnitude(box) * rng.uniform(-1, 1, X.shape))


def generic(box: Box, X: Array, draw: int = 0) -> Array:
    """Nearly the same set, but off the round numbers, where a kernel's jumps and singularities lie."""
    return toward(box, X, spread(box, 1, 100 + draw), 1e-3 * np.pi / (3 + draw))


def ladder(box: Box, point: Array, finest: float = EPS / 4, ratio: float = 2.3) -> Array:
    """Points that close in on `point` from across the box, so that some lie at the kernel's own length scale."""
    last = share_for(box, finest, 1e-3)
    shares = ratio ** -np.arange(np.log(last) / -np.log(ratio))
    target = max(spread(box, 4, 1), key=lambda other: float(np.abs(other - point).sum()))
    return toward(box, point, target, shares[:, None])


def landmarks(box: Box) -> Array:
    """The origin, the longest vector, corners, faces, axes, whole numbers, and parallel and opposite vectors."""
    rng = np.random.default_rng(2)
    origin, longest = box.project(np.zeros(box.dim)), np.where(-box.low > box.high, box.low, box.high)
    some = spread(box, 16, 2)
    corners = np.where(rng.random(some.shape) < 0.5, box.low, box.high)
    on_axis = np.arange(box.dim) == np.arange(16)[:, None] % box.dim
    groups = [
        np.array([origin, box.low, box.high, longest, -longest, (box.low + box.high) / 2]),
        *(origin + step * on_axis[:4] for step in (1, -1, 2, 0.5)),
        corners,
        np.where(on_axis, corners, some),
        np.where(on_axis, origin, some),
        np.where(on_axis, corners, origin),
        np.rint(some),
        (some[:, None] * np.array([1, -1, 0.3, -0.7])[:, None]).reshape(-1, box.dim),
    ]
    points = box.project(np.vstack(groups)) + 0.0
    return np.asarray(points[np.sort(np.unique(points, axis=0, return_index=True)[1])])


def varied_pairs(box: Box, block: int) -> Iterator[Example]:
    """A few sets with something of everything: square and not, near and far, special and ordinary."""
    count = min(block, 61)
    X, Z = spread(box, count, 3), spread(box, count, 4)
    rungs = ladder(box, X[0], 1e-9)
    rungs = rungs[:: -(-len(rungs) // count)]
    special = landmarks(box)[:count]
    yield {"X": X, "Z": Z[: count - count // 7]}
    yield {"X": X[:7], "Z": Z}
    yield {"X": X[:8], "Z": Z[:8]}
    yield {"X": X[:8], "Z": X[:8]}
    yield {"X": rungs, "Z": toward(box, rungs[::-1], rungs[-1], 0.4)}
    yield {"X": special, "Z": np.vstack([special[1:], special[:3]])}
    if 1 < box.dim <= count:  # code that tells rows from columns by the shape is lost here
        yield {"X": X[: box.dim], "Z": Z[: box.dim]}
    yield {"X": X[[0, 1, 0, 2, 1]], "Z": X[[1, 1, 3, 0]]}


def varied_sets(box: Box, block: int) -> Iterator[Example]:
    yield from ({"X": example["X"]} for example in varied_pairs(box, block))
    yield {"X": spread(box, 1)}


def _widened(box: Box, X: Array) -> Array:
    return X if X.shape[1] == box.dim else box.project(X[:, np.arange(box.dim) % X.shape[1]])
