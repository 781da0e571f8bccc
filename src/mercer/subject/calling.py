"""The one place where a kernel is called on floats: counted against the budget, with its answer checked."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.runtime.fixed_shapes import FixedShapes
from mercer.runtime.limits import Budget, Exhausted, TimedOut
from mercer.subject.criteria import CRITERIA, Kind
from mercer.subject.domains import Array, Domain, Kernel
from mercer.subject.libraries.model import has_imaginary_part, is_complex_hermitian
from mercer.subject.result import Outcome, Result

MOST_NUMBERS = 1 << 26  # n·m·d of one call: a kernel that broadcasts then makes arrays of at most 512 MiB

_DOUBLE = np.dtype(np.float64)
_EXTREME = 1e240  # values beyond this or its inverse leave no room for sums and differences...
_RESCALING = 2.0**200  # ...so they are divided or multiplied by this, which is exact
_FORECAST_FROM = 2000  # entries; a smaller call is made whatever it may cost
_OVERDUE = 20  # times its forecast, after which a call that was broken off counts as stuck


_OUTCOMES = {
    "not_numbers": Outcome.WRONG_SHAPE,
    "wrong_shape": Outcome.WRONG_SHAPE,
    "not_finite": Outcome.NOT_FINITE,
    "asymmetric": Outcome.ASYMMETRIC,
    "not_repeatable": Outcome.NOT_REPEATABLE,
    "hung": Outcome.INCONCLUSIVE,
}


@dataclass(eq=False)
class KernelFault(Exception):
    """What the kernel did wrong on `inputs`. The keys of `values` are Python expressions in those and in `k`."""

    kind: str
    message: str
    inputs: Mapping[str, Any]
    values: Mapping[str, Any] = field(default_factory=dict)  # None where the expression gave no value
    prelude: tuple[str, ...] = ()  # statements that the expressions need
    counterexample: Result | None = None
    entry: tuple[int, ...] = ()  # where in the matrix it shows most

    def __str__(self) -> str:
        return self.message

    @property
    def points(self) -> Any:
        return self.inputs["X"]

    @property
    def outcome(self) -> Outcome:
        """As a search reports it."""
        return _OUTCOMES.get(self.kind, Outcome.RAISED)


def call_work(entries: int, dim: int) -> float:
    """Nominal seconds for one kernel call: 50 µs of bookkeeping, and 3 ns for each coordinate and six passes more."""
    return 5e-5 + entries * (dim + 6) * 3e-9


class Subject:
    """Gives K, which is the user's function times `factor`: negated for a variogram, and rescaled if extreme."""

    def __init__(self, kernel: Kernel, domain: Domain, budget: Budget | None = None, kind: Kind = "kernel") -> None:
        self.domain, self.budget, self.kind = domain, budget or Budget(), kind
        self.function, self.factor = kernel, float(CRITERIA[kind].sign)
        self.resolution = float(np.finfo(float).eps)  # of the coarsest type that the kernel has answered in
        self.stuck: KernelFault | None = None  # a call that had to be broken off
        self.lengths: dict[bytes, tuple[Array, float]] = {}  # the kernel's own at a site, and the work that they took
        self._has_answered = False
        self._quickest: dict[int, tuple[float, int]] = {}  # by order of size: (seconds, entries) of the quickest call

    @property
    def kernel(self) -> Kernel:
        """K with no checks and no counting, for points of any number type."""
        return self.function if self.factor == 1 else lambda X, Z: np.asarray(self.function(X, Z)) * self.factor

    @property
    def precision(self) -> type[np.floating[Any]]:
        return np.float64 if self.resolution == np.finfo(float).eps else np.float32

    def units(self, points: Array) -> Array:
        """Beyond `factor`, what each point's row and column of the user's matrix are multiplied by."""
        return np.ones(len(points))

    def as_given(self, points: Array, gram: Array) -> Array:
        """The user's own matrix, from K."""
        units = self.units(points)
        return gram / self.factor / units / units[:, None] + 0.0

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
        seconds = self.seconds_for(size**2) if self.budget.has_deadline else 0.0
        return self.budget.affords(calls * call_work(size**2, self.domain.dim), calls * seconds)

    def __call__(self, X: Array, Z: Array | None = None, *, finite: bool = True) -> Array:
        """K(X, Z), or K(X, X). The kernel gets copies, in case it writes to them."""
        shape = len(X), len(X if Z is None else Z)
        entries = shape[0] * shape[1]
        forecast = self.seconds_for(entries) if entries > _FORECAST_FROM and self.budget.has_deadline else 0.0
        self.budget.spend(call_work(entries, X.shape[1]), forecast)
        answer = self._timed(X, Z, entries)
        matrix = real_matrix(answer, shape, X)
        if isinstance(answer, np.ndarray) and answer.itemsize < 8 and answer.dtype.kind == "f":
            self.resolution = max(self.resolution, float(np.finfo(answer.dtype).eps))
        if finite and not is_finite(matrix):
            require_finite(matrix, X)
        if not self._has_answered and 0 < (size := np.abs(matrix).max()) < math.inf:
            self.factor *= 1 / _RESCALING if size > _EXTREME else _RESCALING if size < 1 / _EXTREME else 1
            self._has_answered = True
        return matrix if self.factor == 1 else matrix * self.factor

    @property
    def _compiling(self) -> float:
        return self.function.compiling if isinstance(self.function, FixedShapes) and self.function.compiles else 0.0

    def _timed(self, X: Array, Z: Array | None, entries: int) -> Any:
        started, left = time.perf_counter() - self._compiling, X.copy()
        try:
            answer = self.function(left, left if Z is None else Z.copy())
        except TimedOut:
            if (took := time.perf_counter() - self._compiling - started) > _OVERDUE * self.seconds_for(entries):
                self.stuck = KernelFault("hung", f"the kernel had not returned after {took:.1f} s", {"X": X})
            raise
        except (InputError, KernelFault, KeyboardInterrupt, Exhausted):
            raise
        except BaseException as error:
            raise KernelFault("raised", what_it_did(error), {"X": X}) from error
        took, order = max(time.perf_counter() - self._compiling - started, 0), entries.bit_length() // 2
        if took < self._quickest.get(order, (math.inf,))[0]:
            self._quickest[order] = took, entries
        return answer


def what_it_did(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the kernel raised SystemExit: it called sys.exit({'' if error.code is None else repr(error.code)})"
    return f"the kernel raised {type(error).__name__}: {error}"


def is_finite(values: Array) -> bool:
    """The sum of squares is the quickest way to tell, unless it overflows."""
    return math.isfinite(np.vdot(values, values)) or bool(np.isfinite(values).all())


def require_finite(matrix: Array, points: Array) -> None:
    if not is_finite(matrix):
        i, j = np.argwhere(~np.isfinite(matrix))[0]
        raise KernelFault("not_finite", f"the kernel returned {matrix[i, j]} at K[{i}, {j}]", {"X": points})


def real_matrix(answer: object, shape: tuple[int, int], points: Array) -> Array:
    """The answer as a new array of floats."""
    if type(answer) is np.ndarray and answer.dtype == _DOUBLE and answer.shape == shape:  # nearly always
        return answer.copy()
    try:
        matrix = np.asarray(answer)
        is_real = answer is not None and matrix.dtype.kind not in "SU" and not has_imaginary_part(matrix)
        if is_real:
            matrix = np.array(matrix.real, dtype=float)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        matrix, is_real = np.empty(0), False
    if not is_real:
        if is_complex_hermitian(matrix):  # it may well be right, so it must not be reported as a fault
            raise InputError(
                "the kernel is real on most points but complex on some. Search where it is complex, or return "
                "np.block([[K.real, -K.imag], [K.imag, K.real]]) with outputs=2 or --outputs 2"
            )
        detail = f"the kernel returned a {type(answer).__name__} that is not a matrix of real numbers"
        raise KernelFault("wrong_shape", detail + ", and not Hermitian" * (matrix.dtype.kind == "c"), {"X": points})
    if matrix.shape != shape:
        p = math.isqrt(matrix.size // max(shape[0] * shape[1], 1))
        is_blocks = p > 1 and matrix.shape in ((shape[0] * p, shape[1] * p), (*shape, p, p))
        advice = f"; if it has {p} outputs, give outputs={p} or --outputs {p}" * is_blocks
        raise KernelFault(
            "wrong_shape", f"the kernel returned shape {matrix.shape}, not {shape}{advice}", {"X": points}
        )
    return matrix
