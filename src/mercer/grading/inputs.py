"""Strategies for the inputs of a course's own functions: short numbers in general position, with no ties or repeats.

On such inputs a result is well defined, so that every right method agrees with the solution.
"""

from collections.abc import Callable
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
    return "".join(rng.choice(list("abc"), length))
