"""A set of points with its Gram matrix, and how badly that fails to be semidefinite.

Rows of data are points too, and an item is a point whose one coordinate is its number.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from mercer.subject.calling import KernelFault, Subject
from mercer.subject.criteria import CRITERIA, Kind
from mercer.subject.domains import Array
from mercer.subject.thresholds import FAINT, TINY

_FEW = 20  # points, from which that rounding is taken to grow with their number
_MANY = 700  # points from which finding one eigenvector alone repays loading SciPy
_IN_PLACE = 400  # points, below which a factorisation need not let another thread run
_T = TypeVar("_T")


class _cached(Generic[_T]):
    """Before Python 3.12, `functools.cached_property` has one lock for all instances, which would stall a thread."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


@dataclass(eq=False)  # not frozen, which would triple the time to make one
class Witness:
    points: Array
    gram: Array
    chosen_weights: Array | None = None  # in place of the lowest eigenvector
    kind: Kind = "kernel"

    def __len__(self) -> int:
        return len(self.points)

    @_cached
    def size(self) -> float:
        return float(np.abs(self.gram).max())

    @_cached
    def scales(self) -> Array:
        """For a kernel, about √k(x, x)."""
        return CRITERIA[self.kind].scales(self.gram, self.size)

    @_cached
    def scaled(self) -> Array:
        """The symmetric part with a unit diagonal, so that points with small values count as much as the rest."""
        half = self.gram / (2 * self.scales) / self.scales[:, None]
        return CRITERIA[self.kind].restricted(half + half.T)

    @_cached
    def lowest(self) -> float:
        return float(np.linalg.eigvalsh(self.scaled)[0])

    @_cached
    def negative(self) -> bool:
        count = len(self.points)
        return self.falls_below(-FAINT if count < _FEW else -FAINT * count)

    def falls_below(self, level: float) -> bool:
        """Is the lowest eigenvalue below this? A factorisation tells several times sooner than the eigenvalue."""
        if self.kind != "kernel" or self.asymmetry or self.gram[0, 0] < TINY**0.5:
            return not _has_cholesky_with(self.scaled, -level)
        # Scaling would not change the factorisation's fate. The diagonal is at most `scales` squared, so it adds no
        # more than they do, and it settles nearly every set without a pass over the matrix to find them.
        diagonal = self.gram.diagonal()
        if _has_cholesky_with(self.gram, -level * diagonal):
            return False
        squares = self.scales**2
        return np.allclose(squares, diagonal, atol=0) or not _has_cholesky_with(self.gram, -level * squares)

    def screen(self) -> None:
        """Work out what the search asks of every set."""
        with np.errstate(all="ignore"):
            _ = self.asymmetry, self.negative

    @_cached
    def spectrum(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.scaled)
        return values, vectors

    def _lowest_vector(self) -> Array:
        if len(self) < _MANY or "spectrum" in vars(self):
            return self.spectrum[1][:, 0]
        from scipy.linalg import eigh

        return np.asarray(eigh(self.scaled, subset_by_index=(0, 0), check_finite=False)[1][:, 0])

    @_cached
    def weights(self) -> Array:
        """v, with its largest entry 1 unless chosen."""
        if self.chosen_weights is not None:
            return self.chosen_weights
        weights = self._lowest_vector() / self.scales
        return CRITERIA[self.kind].allowed(weights / weights[np.abs(weights).argmax()])

    @_cached
    def value(self) -> float:
        """vᵀKv."""
        return float(self.weights @ self.gram @ self.weights)

    @property
    def depth(self) -> float:
        """If the kernel is valid, some entry of the matrix is wrong by at least this: |vᵀEv| ≤ max|E| (Σ|vᵢ|)²."""
        return -self.value / max(float(np.abs(self.weights).sum()) ** 2, TINY)

    @property
    def strength(self) -> float:
        """The same as a share of the entries' size, between 0 and 1 for a violation."""
        length = max(float(np.abs(self.weights) @ np.maximum(self.scales, self._row_sizes)), TINY)
        return -self.value / length / length  # its square may overflow

    @_cached
    def _row_sizes(self) -> Array:
        return np.asarray(np.abs(self.gram).max(axis=1) / max(self.size, TINY) ** 0.5)

    @_cached
    def asymmetry(self) -> float:
        if self.gram.tobytes() == self.gram.tobytes("F"):  # as nearly always, and twice as quick to tell
            return 0.0
        return float((self.gram - self.gram.T).max())  # each difference also stands there negated

    @property
    def most_asymmetric(self) -> tuple[int, int]:
        return divmod(int(np.abs(self.gram - self.gram.T).argmax()), len(self))

    def subset(self, chosen: NDArray[np.intp]) -> "Witness":
        """Without asking the kernel again, so only a forecast if entries depend on the other rows."""
        return Witness(self.points[chosen], self.gram[chosen][:, chosen], kind=self.kind)

    def weighted(self, weights: Array) -> "Witness":
        """With these weights, and without the points whose weight is 0."""
        used = np.flatnonzero(weights)
        return Witness(self.points[used], self.gram[used][:, used], weights[used], self.kind)


def has_no_cholesky(matrix: NDArray[Any]) -> bool:
    try:
        return math.isnan(np.linalg.cholesky(matrix)[-1, -1])  # OpenBLAS carries on after an overflow
    except np.linalg.LinAlgError:
        return True


def _has_cholesky_with(symmetric: Array, added_to_diagonal: Array | float) -> bool:
    shifted = symmetric.copy()
    shifted.ravel()[:: len(shifted) + 1] += added_to_diagonal
    # SciPy's works in place and is twice as quick on small sets, but that does not repay loading it.
    if len(shifted) < _IN_PLACE and (lapack := sys.modules.get("scipy.linalg.lapack")):
        factor, failed_at = lapack.dpotrf(shifted.T, True, False, True)  # lower, not cleaned, overwritten
        return not (failed_at or math.isnan(factor[-1, -1]))
    return not has_no_cholesky(shifted.T)  # in LAPACK's own order


def examine(subject: Subject, points: Array) -> Witness:
    subject.budget.spend(algebra_work(len(points)))
    return Witness(points, subject(points), kind=subject.kind)


def attempt(subject: Subject, points: Array) -> Witness | KernelFault:
    try:
        return examine(subject, points)
    except KernelFault as fault:
        return fault


def eigenvector_work(size: int) -> float:
    """For the lowest eigenvector. In a small matrix it comes with all the others, which doubles the cost."""
    return 2 * algebra_work(size) if size < _MANY else algebra_work(size)


def algebra_work(size: int) -> float:
    """Nominal seconds for the eigenvalues of a matrix: a fixed cost, some passes over it, and the factorisation."""
    return 1e-4 + 2e-8 * size**2 + 5e-11 * size**3
