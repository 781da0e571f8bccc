"""Call a kernel that compiles again for each new shape, as JAX does, on a few fixed shapes only."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SLOW = 0.01  # seconds; the quickest compilation takes longer, and NumPy on a small set takes a tenth of it
_SMALL = 128**2  # entries
_STREAK = 3  # new shapes in a row that were slow; fewer could be pauses of a busy machine
_ENOUGH_SHAPES = 40  # with no such streak, after which the kernel is no longer timed
_SPEEDUP = 8  # of a second call, if the first was mostly compilation
_SIDES = (32, 256)  # of a tile


class FixedShapes:
    """The same matrix function. Once it is seen to compile, sets are padded and cut into tiles."""

    def __init__(self, matrix: Callable[[Any, Any], Any]) -> None:
        self.matrix = matrix
        self.compiles: bool | None = None  # None until it has shown either way
        self.compiling = 0.0  # seconds in slow first calls, which are no guide to the cost of later ones
        self._seen: set[object] = set()
        self._streak = 0

    def __call__(self, X: NDArray[Any], Z: NDArray[Any]) -> Any:
        if self.compiles is False or X.dtype.hasobject:
            return self.matrix(X, Z)
        return self._tiled(X, Z) if self.compiles else self._timed(X, Z)

    def _timed(self, X: NDArray[Any], Z: NDArray[Any]) -> Any:
        shape = X.shape, Z.shape, X.dtype
        if shape in self._seen or (not self.compiles and len(X) * len(Z) > _SMALL):
            return self.matrix(X, Z)
        self._seen.add(shape)
        spare = (X.copy(), Z.copy()) if self._streak == _STREAK - 1 else ()  # the kernel may write to its arguments
        started = time.perf_counter()
        answer = self.matrix(X, Z)
        took = time.perf_counter() - started
        self._streak = self._streak + 1 if took > _SLOW else 0
        self.compiling += took * (took > _SLOW)
        if self._streak == _STREAK and not self.compiles:
            started = time.perf_counter()
            self.matrix(*spare)
            self.compiles = _SPEEDUP * (time.perf_counter() - started) < took
        elif self.compiles is None and len(self._seen) > _ENOUGH_SHAPES and not self._streak:
            self.compiles = False
        return answer

    def _tiled(self, X: NDArray[Any], Z: NDArray[Any]) -> Any:
        lefts, rights = _tiles(X), _tiles(Z)
        blocks = [[np.asarray(self._timed(left.copy(), right.copy())) for right in rights] for left in lefts]
        outputs = len(np.atleast_1d(blocks[0][0])) // len(lefts[0])
        if blocks[0][0].shape != (outputs * len(lefts[0]), outputs * len(rights[0])):
            return self.matrix(X, Z)  # so that the fault is reported for the set that was asked about
        return np.block(blocks)[: outputs * len(X), : outputs * len(Z)]


def _tiles(points: NDArray[Any]) -> list[NDArray[Any]]:
    """Runs of equal length. The last is filled up with copies of the last point."""
    side = _SIDES[len(points) > 3 * _SIDES[0]]
    return [points.take(range(at, at + side), axis=0, mode="clip") for at in range(0, len(points), side)]
