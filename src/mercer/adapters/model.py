"""A kernel in the one form that the search and the checks use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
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
    slope_at: Callable[[NDArray[Any]], Callable[[Points], Any]]  # θ -> X -> its own gradient, (n, n, len(θ))
    beside: Callable[[Points], Any] | None = None  # K(X) as it is returned along with the gradient
    _moved: dict[tuple[int, float], Callable[[Points], Any]] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def slope(self) -> Callable[[Points], Any]:
        return self.slope_at(np.array(self.theta))

    @cached_property
    def shifted(self) -> "Gradient":
        """The same at other parameters, all unequal: defaults of 1 hide a missing factor or a swap."""
        shifts = 0.1 + 0.2 * (0.618 * np.arange(1, len(self.theta) + 1) % 1)
        return Gradient(self.names, tuple(self.theta - shifts), self.at, self.slope_at)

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
