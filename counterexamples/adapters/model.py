"""A kernel in the one form that the search and the checks use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]
Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class Gradient:
    """∂K/∂θ, in whichever coordinates θ the library differentiates."""

    names: tuple[str, ...]
    theta: tuple[float, ...]
    at: Callable[[NDArray[Any]], Callable[[Points], Any]]  # θ -> the function X -> K(X)
    slope: Callable[[Points], Any]  # the kernel's own gradient at `theta`: (n, n, len(theta))
    _moved: dict[tuple[int, float], Callable[[Points], Any]] = field(default_factory=dict, repr=False, compare=False)

    def moved(self, index: int, step: float) -> Callable[[Points], Any]:
        """X -> K(X), with one parameter moved by `step`. Libraries are slow to build a kernel, so it is kept."""
        if (index, step) not in self._moved:
            self._moved[index, step] = self.at(np.array(self.theta) + step * (np.arange(len(self.theta)) == index))
        return self._moved[index, step]


@dataclass(frozen=True)
class Kernel:
    """`matrix(X, Z)`, and whatever else the kernel offers. Nothing here validates a result."""

    name: str
    style: str  # "matrix function", "pairwise function" or a library's name
    matrix: Callable[[Points, Points], Any]
    source: str  # `matrix(X, Z)` as a Python expression in `kernel`, `X`, `Z` and `np`
    gram: Callable[[Points], Any] | None = None  # k(X), which may add white noise to k(X, X)
    diag: Callable[[Points], Any] | None = None
    gradient: Gradient | None = None


def as_keywords(parameters: Parameters) -> list[str]:
    return [f"{name}={value!r}" for name, value in parameters.items()]
