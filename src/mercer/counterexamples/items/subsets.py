"""The smallest subset of a list that fails, by trying every one.

Subsets that start alike share the work of Cholesky's method, so each further one costs a few operations.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mercer.runtime.budget import Budget
from mercer.subject.criteria import Kind
from mercer.subject.domains import Array

MOST_SUBSETS = 40_000_000  # of all sizes together: all those of 25 items
_AT_ONCE = 1 << 18  # entries in one stack of matrices
_STEP_WORK, _ENTRY_WORK = 2e-5, 8e-9  # nominal seconds

_Batch = tuple[NDArray[np.intp], Array]  # subsets, and the Schur complement of each on the last few items


def count_below(items: int, size: int) -> int:
    return sum(math.comb(items, each) for each in range(1, size))


def smallest_failing(gram: Array, kind: Kind, below: int, budget: Budget) -> list[int] | None:
    """A smallest subset whose matrix is not positive definite, if one has fewer than `below` items."""
    search = _Search(len(gram), below, budget)
    if kind == "kernel":
        search.extend([(np.empty((1, 0), np.intp), gram[None])])
    for first in range(len(gram) - 1) if kind == "variogram" else ():
        part = gram[first:, first:]  # eᵢ − e₀ span the weights that sum to zero
        search.extend([(np.array([[first]]), (part - part[:1] - part[:, :1] + part[0, 0])[None, 1:, 1:])])
    return search.best


@dataclass
class _Search:
    items: int
    below: int
    budget: Budget
    best: list[int] | None = None

    def extend(self, batches: list[_Batch]) -> None:
        """The subsets here have one size, and none fails."""
        size, longer = batches[0][0].shape[1], list[_Batch]()
        for chosen, rest in batches:
            self._add_one_or_two(chosen, rest)
        for left in range(max(rest.shape[1] for _, rest in batches), 2, -1):  # the next item, counted from the end
            if size + 3 >= self.below:
                return
            usable = [(chosen, rest[:, -left:, -left:]) for chosen, rest in batches if rest.shape[1] >= left]
            chosen, rest = (np.concatenate(parts) for parts in zip(*usable, strict=True))
            rest = rest[:, 1:, 1:] - rest[:, 1:, :1] / rest[:, :1, :1] * rest[:, :1, 1:]
            longer.append((np.column_stack([chosen, np.full(len(chosen), self.items - left)]), rest))
            if left == 3 or sum(rest.size for _, rest in longer) > _AT_ONCE:
                self.extend(longer)
                longer = []

    def _add_one_or_two(self, chosen: NDArray[np.intp], rest: Array) -> None:
        self.budget.spend(_STEP_WORK + _ENTRY_WORK * rest.size)
        pivots = rest.diagonal(axis1=1, axis2=2)
        is_single = pivots.min() <= 0
        fails = pivots <= 0 if is_single else rest * rest > pivots[:, :, None] * pivots[:, None, :]
        if chosen.shape[1] + fails.ndim - 1 < self.below and fails.any():
            row, *added = np.argwhere(fails)[0].tolist()
            self.best = chosen[row].tolist() + [self.items - rest.shape[1] + at for at in added]
            self.below = chosen.shape[1] + len(added)
