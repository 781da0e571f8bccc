"""What a call on a kernel costs: in counted work, in measured time, and in compilation."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.runtime.limits import time_limit
from mercer.subject.libraries.model import Kernel

Matrix = Callable[[Any, Any], Any]

BUSY = 20  # times its expected time, which a call may take on a busy machine before it counts as stuck

_APART = 4  # times the entries: calls that differ less say nothing of how the time grows
_LARGE_SHARE = 1 / 16  # of the largest call's entries, from which a call tells the time for one entry
_COMPILATION = 0.01  # seconds; the quickest takes longer, and NumPy on a small set takes a tenth of it
_SMALL = 128**2  # entries
_STREAK = 3  # new shapes in a row that were slow; fewer could be pauses of a busy machine
_ENOUGH_SHAPES = 40  # with no such streak, after which the kernel is no longer timed
_SPEEDUP = 8  # of a second call, if the first was mostly compilation
_SMALL_TILE, _LARGE_TILE = 32, 256  # rows
_MOST_SMALL_TILES = 3  # along one side; beyond that, their many calls cost more than a large tile's padding


def call_work(entries: int, dim: int) -> float:
    """Nominal seconds for one kernel call: 50 µs of bookkeeping, and 3 ns for each coordinate and six passes more."""
    return 5e-5 + entries * (dim + 6) * 3e-9


class CallTimes:
    """The times of a kernel's calls so far, and what they say of the next."""

    def __init__(self) -> None:
        # By order of size: (seconds, entries) of the quickest call, since a busy machine only ever adds to a time.
        self._quickest: dict[int, tuple[float, int]] = {}
        self._most_entries = 0
        self._pace = 0.0  # seconds for each entry, in the largest call

    def record(self, entries: int, seconds: float) -> None:
        seconds = max(seconds, 0.0)
        order = entries.bit_length() // 2
        known = self._quickest.get(order)
        if known is None or seconds < known[0]:
            self._quickest[order] = seconds, entries
        if entries > self._most_entries:
            self._most_entries = entries
            self._pace = seconds / entries
        elif entries == self._most_entries > 0:
            self._pace = min(self._pace, seconds / entries)

    def seconds_for(self, entries: int) -> float:
        """A low forecast, for planning."""
        if not self._quickest:
            return 0.0
        overhead, fewest = self._quickest[min(self._quickest)]
        longest, most = self._quickest[max(self._quickest)]
        if most < _APART * fewest:
            return longest * max(1, entries / most)
        # A call's fixed cost does not grow, and the largest call may have met a pause or a compilation.
        least = max(_LARGE_SHARE * most, _APART * fewest)
        slope = min((took - overhead) / size for took, size in self._quickest.values() if size >= least)
        return overhead + entries * max(slope, 0.0)

    def allowance(self, entries: int) -> float:
        """A high one, so that a large call on a slow kernel is not taken to hang."""
        return BUSY * self._pace * entries


def limited(kernel: Kernel, seconds: float) -> Kernel:
    """A call raises `TimedOut` once it is this many seconds overdue."""
    times = CallTimes()

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*sets: Any) -> Any:
            entries = len(sets[0]) * len(sets[-1])
            started = time.perf_counter()
            with time_limit(seconds + times.allowance(entries)):
                result = function(*sets)
            times.record(entries, time.perf_counter() - started)
            return result

        return call

    def each_call(kernel: Kernel) -> Kernel:
        return replace(
            kernel,
            matrix=timed(kernel.matrix),
            gram=timed(kernel.gram) if kernel.gram else None,
            single=each_call(kernel.single) if kernel.single else None,
        )

    return each_call(kernel)


class FixedShapes:
    """The same matrix function. Once it is seen to compile for each new shape, as JAX does, it gets padded tiles."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.compiles: bool | None = None  # None until it has shown either way
        self.compiling = 0.0  # seconds in slow first calls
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
        if took > _COMPILATION:
            self._streak += 1
            self.compiling += took
        else:
            self._streak = 0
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
    side = _LARGE_TILE if len(points) > _MOST_SMALL_TILES * _SMALL_TILE else _SMALL_TILE
    return [points.take(range(at, at + side), axis=0, mode="clip") for at in range(0, len(points), side)]
