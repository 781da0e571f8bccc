"""A kernel in the one form that the search and the checks use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Points = NDArray[Any]
Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class Gradient:
    """∂K/∂θ, in whichever coordinates θ the library differentiates."""

    names: tuple[str, ...]
    theta: tuple[float, ...]
    value: Callable[[Points, NDArray[Any]], Any]  # K(X) at the given θ: (n, n)
    slope: Callable[[Points], Any]  # the kernel's own gradient at `theta`: (n, n, len(theta))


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
