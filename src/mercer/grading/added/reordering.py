"""Ties that no argument shows, as in kernel PCA on points so far apart that the Gram matrix is the identity.

Eigenvectors do not depend on the order of the points or of the features. Where the solution's do, its choice among
them is arbitrary, and so a student's may be.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from mercer.grading.added.comparing import WORDS, Compare, aligned, vector_axis
from mercer.kernels.arguments import Array
from mercer.properties.model import Case

MARGIN = 1000  # two orders are a small sample of what rounding does to nearly tied vectors
SAME = 1e-8  # of the largest entry
FEWEST_SAMPLES = 3  # free of ties, to show that the function does not depend on the order
STEP = 1e-4  # of the largest entry. Free of ties, vectors follow it within a factor of a hundred.

Solve = Callable[[Case], Sequence[Array] | None]  # the arrays of the solution's result


@dataclass(frozen=True)
class Symmetry:
    """Reordering these axes of the first matrix leaves one array of the result alone, or reorders its vectors alike."""

    axes: tuple[int, ...]
    position: int
    is_followed: bool

    def departure(self, case: Case, expected: Array, how: Compare, solve: Solve) -> Any:
        """For each vector, how far the solution departs from this symmetry. None where it cannot be tried."""
        name, axis = _first_matrix(case), vector_axis(how, expected)
        lengths = {case[name].shape[each] for each in self.axes} if name else set()
        if name is None or len(lengths) != 1 or not expected.size:
            return None
        if self.is_followed and lengths != {expected.shape[axis or 0] if expected.ndim else 0}:
            return None
        departures, count = [], lengths.pop()
        for order in (np.arange(count)[::-1], np.roll(np.arange(count), 1)):
            arrays = solve({key: self._reordered(value, case[name], order) for key, value in case.items()})
            if arrays is None or len(arrays) <= self.position or arrays[self.position].shape != expected.shape:
                return None
            found = (
                np.take(arrays[self.position], np.argsort(order), axis) if self.is_followed else arrays[self.position]
            )
            departures.append(np.abs(aligned(how, found, expected) - expected).max(axis, keepdims=True))
        return np.maximum(*departures)

    def _reordered(self, value: Any, matrix: Array, order: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        if np.array_equal(value, matrix):
            for axis in self.axes:
                value = np.take(value, order, axis)
            return value
        return value[order] if 0 in self.axes and value.shape == order.shape else value  # the points' labels


def _first_matrix(case: Case) -> str | None:
    return next((name for name, value in case.items() if isinstance(value, np.ndarray) and value.ndim == 2), None)


def symmetries(solved: Sequence[tuple[Case, Sequence[Array], Sequence[Compare]]], solve: Solve) -> Iterator[Symmetry]:
    """Those that the solution shows on a sample of cases, each with its arrays and how they are compared."""
    for position in range(min((len(arrays) for _, arrays, _ in solved), default=0)):
        cases = [(case, arrays[position], hows[position]) for case, arrays, hows in solved if hows[position] in WORDS]
        cases = [each for each in cases if _is_free_of_ties(*each, position, solve)]
        for axes, is_followed in product(((0,), (1,), (0, 1)), (False, True)):
            symmetry = Symmetry(axes, position, is_followed)
            telling = [each for each in cases if _is_telling(each[0], axes)]
            found = [(symmetry.departure(*each, solve), np.abs(each[1]).max()) for each in telling]
            if len(found) >= FEWEST_SAMPLES and all(it is not None and it.max() < SAME * top for it, top in found):
                yield symmetry


def _is_free_of_ties(case: Case, expected: Array, how: Compare, position: int, solve: Solve) -> bool:
    """An arbitrary choice either ignores a small change of the matrix, or jumps."""
    if (name := _first_matrix(case)) is None or not (expected.size and case[name].size):
        return False
    noise = np.random.default_rng(0).uniform(-1, 1, case[name].shape)
    noise = noise + noise.T if np.array_equal(case[name], case[name].T) else noise
    arrays = solve({**case, name: case[name] + STEP * np.abs(case[name]).max() * noise})
    if arrays is None or len(arrays) <= position or arrays[position].shape != expected.shape:
        return False
    change = np.abs(aligned(how, arrays[position], expected) - expected).max()
    return bool(STEP / 100 * np.abs(expected).max() < change < STEP * 100 * np.abs(expected).max())


def _is_telling(case: Case, axes: Sequence[int]) -> bool:
    """With repeated points, or only two, a result may keep its form by chance."""
    matrix = case[_first_matrix(case) or ""]
    return all(np.unique(matrix, axis=axis).shape[axis] == matrix.shape[axis] > 2 for axis in axes)
