"""The one place where a kernel is called on floats: counted against the budget, with its answer checked."""

import math
import time

import numpy as np

from mercer.counterexamples.result import Outcome
from mercer.domains import Array, Domain, Kernel
from mercer.errors import InputError
from mercer.runtime.budget import Budget

MOST_NUMBERS = 1 << 26  # n·m·d of one call: a kernel that broadcasts then makes arrays of at most 512 MiB


class KernelFault(Exception):
    """The kernel gave no usable matrix for these points."""

    def __init__(self, outcome: Outcome, detail: str, points: Array) -> None:
        super().__init__(detail)
        self.outcome, self.detail, self.points = outcome, detail, points


def call_work(entries: int, dim: int) -> float:
    """Nominal seconds for one kernel call, with the bookkeeping around it."""
    return 5e-5 + entries * (dim + 6) * 3e-9


class Probe:
    def __init__(self, kernel: Kernel, domain: Domain, budget: Budget | None = None) -> None:
        self.kernel, self.domain, self.budget = kernel, domain, budget or Budget()
        self.resolution = float(np.finfo(float).eps)  # of the coarsest type that the kernel has answered in
        self._quickest: dict[int, tuple[float, int]] = {}  # by order of size: (seconds, entries) of the quickest call

    def seconds_for(self, entries: int) -> float:
        """A forecast from the calls so far, so that a slow kernel is not given a set that outlasts the budget."""
        if not self._quickest:
            return 0.0
        (overhead, few), (took, many) = self._quickest[min(self._quickest)], self._quickest[max(self._quickest)]
        if many < 4 * few:
            return took * max(1, entries / many)
        # A call's fixed cost does not grow, and the slowest size may have met a pause or a compilation.
        slopes = [(took - overhead) / size for took, size in self._quickest.values() if size >= max(many / 16, 4 * few)]
        return overhead + entries * max(min(slopes), 0.0)

    def affords(self, size: int, calls: int = 1) -> bool:
        """Is there room for this many Gram matrices of `size` points?"""
        return self.budget.affords(calls * call_work(size**2, self.domain.dim), calls * self.seconds_for(size**2))

    def __call__(self, X: Array, Z: Array | None = None, *, finite: bool = True) -> Array:
        """k(X, Z), or k(X, X). The kernel gets copies, in case it writes to them."""
        shape = len(X), len(X if Z is None else Z)
        entries = shape[0] * shape[1]
        self.budget.spend(call_work(entries, X.shape[1]), self.seconds_for(entries) if entries > 2000 else 0.0)
        started, left = time.perf_counter(), X.copy()
        try:
            answer = self.kernel(left, left if Z is None else Z.copy())
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise KernelFault(Outcome.RAISED, f"the kernel raised {type(error).__name__}: {error}", X) from error
        took, order = time.perf_counter() - started, entries.bit_length() // 2
        if took < self._quickest.get(order, (math.inf,))[0]:
            self._quickest[order] = took, entries
        matrix = _matrix(answer, shape, X)
        if isinstance(answer, np.ndarray) and answer.dtype.kind == "f":
            self.resolution = max(self.resolution, float(np.finfo(answer.dtype).eps))
        if finite and not np.isfinite(matrix).all():
            i, j = np.argwhere(~np.isfinite(matrix))[0]
            raise KernelFault(Outcome.NOT_FINITE, f"the kernel returned {matrix[i, j]} at K[{i}, {j}]", X)
        return matrix


def _matrix(answer: object, shape: tuple[int, int], points: Array) -> Array:
    try:
        matrix = np.asarray(answer)
        if answer is None or matrix.dtype.kind in "SU" or (matrix.dtype.kind == "c" and matrix.imag.any()):
            raise TypeError
        matrix = np.array(matrix.real, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        detail = f"the kernel returned a {type(answer).__name__} that is not a matrix of real numbers"
        raise KernelFault(Outcome.WRONG_SHAPE, detail, points) from None
    if matrix.shape != shape:
        raise KernelFault(Outcome.WRONG_SHAPE, f"the kernel returned shape {matrix.shape}, not {shape}", points)
    return matrix
