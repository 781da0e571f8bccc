"""A formula as a kernel that can be called."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mercer.formulas.evaluation import OnBallArrays, OnFloats
from mercer.formulas.tree import Node

_BLOCK = 1 << 17  # numbers in one intermediate array: it stays in the cache, and memory does not grow with n²d


@dataclass(frozen=True)
class Formula:
    """A matrix kernel k(X, Z), on floats or on balls. `text` and `parameters` are all that it takes to make it."""

    text: str
    parameters: Mapping[str, float | Fraction]
    tree: Node = field(repr=False, compare=False)

    def __call__(self, X: Any, Z: Any) -> Any:
        X, Z = (A if A.dtype == object else A.astype(float, copy=False) for A in map(np.asanyarray, (X, Z)))
        rows, arithmetic = max(1, _BLOCK // max(Z.size, 1)), OnBallArrays if X.dtype == object else OnFloats
        blocks = (X[at : at + rows, None, :] for at in range(0, max(len(X), 1), rows))
        return np.concatenate([arithmetic(x, Z[None], self.exact_parameters).number(self.tree) for x in blocks])

    @cached_property
    def exact_parameters(self) -> dict[str, Fraction]:
        return {name: as_written(value) for name, value in self.parameters.items()}

    @property
    def __name__(self) -> str:
        return self.text


def as_written(value: Any) -> Fraction:
    """The number that was typed: one tenth for the float 0.1."""
    return Fraction(value if isinstance(value, Fraction) else str(float(value)))
