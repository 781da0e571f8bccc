"""Strategies for the inputs of a course's own functions: short numbers in general position, with no ties or repeats.

On such inputs a result is well defined, so that every right method agrees with the solution.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.random import Generator

DECIMALS = 3  # short enough to read in a report, and long enough that two values seldom tie

# One for each case. Hypothesis likes to draw a number twice, so a seed for each array would make arrays equal.
_GENERATOR = st.shared(st.integers(0, 2**32 - 1).map(np.random.default_rng), key=__name__)


@dataclass(frozen=True)
class Seeded:
    """Called with the arguments of `make`, less the generator, it gives a strategy."""

    make: Callable[..., Any]

    def __call__(self, *arguments: Any) -> st.SearchStrategy[Any]:
        return _GENERATOR.map(lambda rng: self.make(rng, *arguments))


@Seeded
def normal(rng: Generator, *shape: int) -> Any:
    """Off centre, so that a mean which is forgotten shows."""
    return np.round(rng.normal(0.5, 1, shape), DECIMALS)


@Seeded
def positive(rng: Generator, *shape: int) -> Any:
    return np.round(rng.uniform(0.1, 2, shape), DECIMALS)


@Seeded
def spread(rng: Generator, low: float, high: float, *shape: int) -> Any:
    """Numbers between the two, no two of them close: each has a slice of the range to itself."""
    size = int(np.prod(shape))
    step = (high - low) / size
    values = low + step * (rng.permutation(size) + rng.uniform(0.2, 0.8, size))
    return np.round(values, DECIMALS - 1 - int(np.floor(np.log10(step)))).reshape(shape)


@Seeded
def labels(rng: Generator, values: Sequence[Any], *shape: int) -> Any:
    """These values, each about as often as the others."""
    return np.array(values)[classes.make(rng, len(values), *shape)]


@Seeded
def text(rng: Generator, letters: str, length: int) -> str:
    """The first letters may be much the commonest, so that texts hold runs and have parts in common."""
    weights = np.arange(1.0, len(letters) + 1) ** -rng.uniform(0, 4)
    return "".join(rng.choice(list(letters), length, p=weights / weights.sum()))


@Seeded
def falling(rng: Generator, size: int) -> Any:
    """Positive and distinct, the largest first, as eigenvalues are listed."""
    return np.round(np.cumsum(rng.uniform(0.1, 1, size))[::-1], DECIMALS)


@Seeded
def indices(rng: Generator, size: int, limit: int) -> Any:
    """Distinct positions below the limit."""
    return rng.permutation(limit)[:size]


@Seeded
def signs(rng: Generator, *shape: int) -> Any:
    """The labels −1 and 1."""
    return 2.0 * classes.make(rng, 2, *shape) - 1


@Seeded
def classes(rng: Generator, count: int, *shape: int) -> Any:
    """The labels 0 to count − 1, each about as often as the others."""
    return ((rng.permutation(int(np.prod(shape))) + rng.integers(count)) % count).reshape(shape)


@Seeded
def gram(rng: Generator, size: int) -> Any:
    """A positive definite matrix, with its eigenvalues well above rounding."""
    features = np.round(rng.normal(0, 1, (size, size + 2)), 1)
    return np.round(features @ features.T, 2) / 4 + np.eye(size) / 4


@Seeded
def symmetric(rng: Generator, size: int) -> Any:
    """Half of these are positive definite, and half have a clearly negative eigenvalue."""
    K = gram.make(rng, size)
    return K - rng.integers(2) * np.ceil(np.linalg.eigvalsh(K)[0] + 0.5) * np.eye(size)


@Seeded
def distances(rng: Generator, size: int) -> Any:
    """Between each pair of some points."""
    points = normal.make(rng, size, size)
    return np.linalg.norm(points[:, None] - points, axis=2)


@Seeded
def graph(rng: Generator, size: int) -> Any:
    """The weights of an undirected, connected graph with no loops."""
    is_edge = (rng.random((size, size)) < 0.5) | np.eye(size, k=1, dtype=bool)
    weights = np.triu(positive.make(rng, size, size) * is_edge, 1)
    return weights + weights.T


@Seeded
def examples(rng: Generator, count: int, size: int) -> list[tuple[list[float], int]]:
    """Points as lists, each with its label −1 or 1."""
    return list(zip(normal.make(rng, count, size).tolist(), map(int, signs.make(rng, count)), strict=True))


@Seeded
def orthonormal(rng: Generator, rows: int, columns: int) -> Any:
    """Its columns are orthonormal, or its rows if they are fewer."""
    size = max(rows, columns)
    return np.linalg.qr(rng.normal(0, 1, (size, size)))[0][:rows, :columns].copy()


@Seeded
def number(rng: Generator, low: float, high: float) -> float:
    return float(f"{rng.uniform(low, high):.{DECIMALS}g}")


@Seeded
def word(rng: Generator, length: int) -> str:
    """Over few letters, so that two words have parts in common."""
    return str(text.make(rng, "abc", length))


@Seeded
def words(rng: Generator, count: int, length: int) -> list[str]:
    return [word.make(rng, length) for _ in range(count)]


@Seeded
def subset(rng: Generator, limit: int) -> set[int]:
    """Of the whole numbers below the limit, and never empty."""
    return set(indices.make(rng, rng.integers(1, limit), limit).tolist())
