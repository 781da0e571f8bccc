"""A point set with its Gram matrix, and how badly that fails to be semidefinite."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from mercer.counterexamples.probe import Probe
from mercer.domains import Array

FAINT = 1e-11  # a scaled eigenvalue above −FAINT is the eigensolver's own rounding, or as good as
_T = TypeVar("_T")


class _cached(Generic[_T]):
    """Before Python 3.12, `functools.cached_property` has one lock for all instances, which would stall a thread."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


@dataclass(frozen=True, eq=False)
class Candidate:
    points: Array
    gram: Array
    chosen_weights: Array | None = None  # in place of the lowest eigenvector

    def __len__(self) -> int:
        return len(self.points)

    @_cached
    def size(self) -> float:
        return float(np.abs(self.gram).max())

    @_cached
    def scales(self) -> Array:
        """√k(x, x), kept within 100 of each other so that a scaled violation also shows in the plain matrix."""
        return np.sqrt(np.maximum(np.abs(np.diagonal(self.gram)), max(1e-4 * self.size, 1e-300)))

    @_cached
    def scaled(self) -> Array:
        """The symmetric part with a unit diagonal, so that points with small values count as much as the rest."""
        half = self.gram / (2 * self.scales) / self.scales[:, None]
        return np.asarray(half + half.T)

    @_cached
    def lowest(self) -> float:
        return float(np.linalg.eigvalsh(self.scaled)[0])

    @_cached
    def negative(self) -> bool:
        return self.falls_below(-FAINT * (1 if len(self) < 20 else len(self)))

    def falls_below(self, level: float) -> bool:
        """Is the lowest eigenvalue below this? A factorisation tells several times sooner than the eigenvalue."""
        shifted = self.scaled.copy()
        shifted.flat[:: len(self) + 1] -= level
        try:
            np.linalg.cholesky(shifted)
        except np.linalg.LinAlgError:
            return True
        return False

    def screen(self) -> None:
        """Work out what the search asks of every candidate."""
        with np.errstate(all="ignore"):
            _ = self.asymmetry, self.negative

    @_cached
    def spectrum(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.scaled)
        return values, vectors

    @_cached
    def weights(self) -> Array:
        """v, with its largest entry 1 unless chosen."""
        if self.chosen_weights is not None:
            return self.chosen_weights
        weights = self.spectrum[1][:, 0] / self.scales
        return np.asarray(weights / weights[np.abs(weights).argmax()])

    @_cached
    def value(self) -> float:
        """vᵀKv."""
        return float(self.weights @ self.gram @ self.weights)

    @property
    def depth(self) -> float:
        """If the kernel is valid, some entry of the matrix is wrong by at least this: |vᵀEv| ≤ max|E| (Σ|vᵢ|)²."""
        return -self.value / float(np.abs(self.weights).sum()) ** 2

    @property
    def strength(self) -> float:
        """The same as a share of the entries' size, between 0 and 1 for a violation."""
        return -self.value / float(np.abs(self.weights) @ np.maximum(self.scales, self._row_sizes)) ** 2

    @_cached
    def _row_sizes(self) -> Array:
        return np.asarray(np.abs(self.gram).max(axis=1) / max(self.size, 1e-300) ** 0.5)

    @_cached
    def asymmetry(self) -> float:
        return float(np.abs(self.gram - self.gram.T).max())

    @property
    def most_asymmetric(self) -> tuple[int, int]:
        return divmod(int(np.abs(self.gram - self.gram.T).argmax()), len(self))

    def subset(self, chosen: NDArray[np.intp]) -> "Candidate":
        """Without asking the kernel again, so only a forecast if entries depend on the other rows."""
        return Candidate(self.points[chosen], self.gram[chosen][:, chosen])


def examine(probe: Probe, points: Array) -> Candidate:
    probe.budget.spend(algebra_work(len(points)))
    return Candidate(points, probe(points))


def algebra_work(size: int) -> float:
    """Nominal seconds for the eigenvalues of a matrix."""
    return 1e-4 + 2e-8 * size**2 + 5e-11 * size**3
