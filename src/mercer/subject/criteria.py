"""What validity means. Both criteria are put as vᵀKv ≥ 0, so that one search serves them."""

from typing import Literal, Protocol

import numpy as np

from mercer.errors import InputError
from mercer.subject.domains import Array

Kind = Literal["kernel", "variogram"]

_TINY = 1e-300  # in place of a size of 0
_LEAST_DIAGONAL = 1e-4  # of the largest entry; scales within 100 of each other keep a violation visible unscaled
_GRID = 2.0**40  # sums of up to 4,096 multiples of its inverse, each at most 1, are exact


class Criterion(Protocol):
    """`scales` and `restricted` also take a stack of matrices."""

    sign: int  # K is the user's function times this

    def scales(self, gram: Array, size: float) -> Array:
        """What to divide each row and column by, so that all count alike."""

    def restricted(self, symmetric: Array) -> Array:
        """A matrix whose negative eigenvalues are those of this one on the weights that are allowed."""

    def allowed(self, weights: Array) -> Array:
        """Nearly the same weights, exactly among those that are allowed. Whole numbers stay whole."""


class _Kernel:
    """vᵀKv ≥ 0 for every v."""

    sign = 1

    def scales(self, gram: Array, size: float) -> Array:
        return np.sqrt(np.maximum(np.abs(gram.diagonal(axis1=-2, axis2=-1)), max(_LEAST_DIAGONAL * size, _TINY)))

    def restricted(self, symmetric: Array) -> Array:
        return symmetric

    def allowed(self, weights: Array) -> Array:
        return weights


class _Variogram:
    """vᵀΓv ≤ 0 for every v with Σv = 0. So K = −Γ, and its diagonal, which is 0, gives no scale."""

    sign = -1

    def scales(self, gram: Array, size: float) -> Array:
        return np.full(gram.shape[:-1], max(size, _TINY) ** 0.5)

    def restricted(self, symmetric: Array) -> Array:
        """PKP + 2·11ᵀ with P = I − 11ᵀ/n. The second term lifts the constant vector above every other."""
        means = symmetric.mean(axis=-1, keepdims=True)
        return np.asarray(symmetric - means.swapaxes(-1, -2) - (means - means.mean(axis=-2, keepdims=True) - 2))

    def allowed(self, weights: Array) -> Array:
        weights = np.rint(weights * _GRID) / _GRID
        weights[np.abs(weights).argmax()] -= weights.sum()
        return weights


CRITERIA: dict[Kind, Criterion] = {"kernel": _Kernel(), "variogram": _Variogram()}


def checked_kind(kind: object) -> Kind:
    for known in CRITERIA:
        if kind == known:
            return known
    raise InputError(f"kind must be 'kernel' or 'variogram', not {kind!r}")
