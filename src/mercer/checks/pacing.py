"""How long the search may go on with a slow kernel, and whether it has then done enough to pass."""

import math
import time
import timeit
from functools import partial
from typing import Any

import numpy as np

from mercer.checks.checked_kernel import CheckedKernel, Copy, by_rows
from mercer.checks.faults import Inconclusive
from mercer.checks.points import spread
from mercer.counterexamples.search import ENOUGH_SETS
from mercer.runtime.limits import Exhausted, TimedOut
from mercer.subject.cost import FixedShapes
from mercer.subject.domains import Array, Kernel
from mercer.subject.pairs import Numbered
from mercer.subject.result import Outcome, Result

_SCANT = 0.01  # work; with less, the later families of sets have not begun
# The search meets nearly all the invalid kernels of the benchmarks by then, and a Python loop needs a second or two.
_ENOUGH_PAIRS, _ENOUGH_CALLS = 250_000, 200
_BOTH_WAYS = 150_000  # entries that show a pairwise function to be symmetric; then k(x, z) stands for k(z, x)
_LEEWAY = 3  # a cheap kernel on a slow machine takes up to this many times its nominal time
_OVERRUN = 0.25  # seconds of processor time beyond that, after which a search that has done enough ends
_FEW_PAIRS = 200  # on which the layout of the sets makes no difference to the time
_TIMED_ROWS, _QUICKER = 64, 1.2  # a layout is worth using if it is this many times as quick on this many rows
_COMPARED_ROWS = 350  # in both layouts; a default search has no larger set
_FEW_AXES = 32  # with more, the inner loops are long as it is
_CHEAP = 0.05  # seconds in the kernel, which any search may take
_LONGEST = 40.0  # seconds of processor time in the kernel, after which any search ends
_BUSY = 10  # a kernel that waits counts the clock over this, which a busy machine does not reach
_LONGEST_ON_ITEMS = 15.0  # their sets share pairs, so far fewer are needed


class Paced(FixedShapes):
    """The kernel, which ends a stage of the search when it has taken too long, unless the user has set a budget.

    `share` scales what is enough, for a brief run. With `quick`, it runs the kernel's stand-in.
    """

    def __init__(self, subject: CheckedKernel, share: float = 1.0, *, quick: bool = False) -> None:
        super().__init__(subject.quickest if quick else subject.kernel.matrix)
        if subject.compiles:
            self.compiles = self.matrix is not subject.stand_in
        self._subject = subject
        self._share = share
        self._pairs = 0
        self._calls = 0
        self._seconds = 0.0  # in the kernel
        self._overrun = 0.0  # of those, beyond what a cheap kernel would take
        self._stopped = False
        self._hung = False

    def for_search(self, work: float) -> tuple[Kernel, float]:
        """What to search, and for how many seconds. Items keep their pairs in a table, which paces itself."""
        subject = self._subject
        if not isinstance(matrix := subject.kernel.matrix, Numbered):
            return self, math.inf
        subject.limit.seconds = subject.settings.patience + _LEEWAY * work  # it may go on among pairs that it knows
        subject.limit.renew()
        return matrix.table, math.inf if subject.settings.budget else _LONGEST_ON_ITEMS

    def __call__(self, X: Any, Z: Any) -> Any:
        subject = self._subject
        subject.begin(X, Z)
        if X.dtype.hasobject:  # a proof in balls has its own limit
            return self.matrix(X, Z.copy())
        if (self._seconds > _LONGEST or self._overrun > _OVERRUN) and subject.settings.budget is None:
            self._stop_if_due()
        pairs = len(X) * len(Z)
        matrix = self.matrix if self.compiles is False else super().__call__
        is_by_pairs = subject.kernel.pair and not subject.compiles and self.matrix is not subject.stand_in
        if is_by_pairs and Z is X and self._pairs > _BOTH_WAYS and subject.outputs == 1:
            matrix = self._mirrored
        if pairs > _FEW_PAIRS and max(len(X), len(Z)) <= _COMPARED_ROWS and self._prefers_columns():
            X, Z = _by_columns(X), _by_columns(Z)
        elif Z is X:  # white noise would hide a counterexample
            Z = Z.copy()
        try:
            K = self._watched(matrix, X, Z) if self._seconds > _CHEAP else self._clocked(matrix, X, Z)
        except TimedOut:
            self._hung = True
            raise
        self._pairs += pairs
        self._calls += 1
        return K

    def _clocked(self, matrix: Kernel, X: Array, Z: Array) -> Any:
        """By the wall clock, since reading the processor's costs as much as a cheap call."""
        started = time.perf_counter()
        K = matrix(X, Z)
        self._seconds += time.perf_counter() - started
        return K

    def _watched(self, matrix: Kernel, X: Array, Z: Array) -> Any:
        started, processor, compiling = time.perf_counter(), time.thread_time(), self.compiling
        K = matrix(X, Z)
        used = time.thread_time() - processor
        self._seconds += max(used, (time.perf_counter() - started) / _BUSY)
        if not (self.compiles and self.compiling > compiling):
            self._overrun += used - _LEEWAY * self._subject.work_for(len(X) * len(Z))
        return K

    def _prefers_columns(self) -> bool:
        memo = self._subject.memo
        if "prefers columns" not in memo:
            memo["prefers columns"] = _is_quicker_by_columns(self._subject)
        return bool(memo["prefers columns"])

    def _mirrored(self, X: Any, Z: Any) -> Any:
        rows = [self.matrix(X[at : at + 1], Z[: at + 1]) for at in range(len(X))]
        if any(row.shape != (1, at + 1) for at, row in enumerate(rows)):
            return self.matrix(X, Z)  # so that the fault is reported for the set that was asked about
        values, lower = np.hstack(rows)[0], np.tril_indices(len(X))
        K = np.empty((len(X), len(X)), values.dtype)
        K[lower] = K.T[lower] = values
        return K

    @property
    def _has_done_enough(self) -> bool:
        return min(self._pairs * self._subject.outputs / _ENOUGH_PAIRS, self._calls / _ENOUGH_CALLS) >= self._share

    def _stop_if_due(self) -> None:
        if self._seconds > _LONGEST or self._has_done_enough:
            self._stopped = True
            self._overrun = self._seconds = 0.0
            raise Exhausted

    def require_enough(self, result: Result, tried: str) -> None:
        if self._hung:
            raise TimedOut
        if self._stopped and not self._has_done_enough:
            raise Inconclusive(
                f"the kernel is too slow: only {tried} in {_LONGEST:g} s. With budget=0.05 (--budget 0.05), "
                "the search takes as long as it needs"
            )
        if result.outcome is Outcome.INCONCLUSIVE and not self._stopped:
            raise Inconclusive(result.detail)
        # A few sets can settle a list or a table. Elsewhere, a pass on so few would mean next to nothing.
        subject = self._subject
        least = ENOUGH_SETS if 0 < (subject.settings.budget or 0) < _SCANT and not subject.space.discrete else 1
        if result.effort.candidates < least and not subject.brief:
            raise Inconclusive(f"the budget is too small: the search tried only {tried}")


def _by_columns(X: Array) -> Array:
    return X.copy("F")


def _is_quicker_by_columns(subject: CheckedKernel) -> bool:
    """Do sets stored column by column get the same answer, to the bit, and sooner?

    Code that broadcasts, as X[:, None] - Z does, then runs its inner loops along the points and not along their
    few coordinates, which is several times as quick.
    """
    if subject.kernel.style != "matrix function" or not 1 < subject.space.dim <= _FEW_AXES:
        return False
    if subject.slow or subject.brief or subject.compiles:
        return False

    def seconds(copy: Copy) -> float:
        call = partial(subject.bits, spread(subject.space, _TIMED_ROWS), copy)
        return min(timeit.repeat(call, repeat=3, number=1))

    if seconds(by_rows) < _QUICKER * seconds(_by_columns):
        return False
    X = spread(subject.space, _COMPARED_ROWS)
    return subject.bits(X, _by_columns) == subject.bits(X, by_rows)
