"""The one place where a kernel is called on floats, and what can be wrong with its answer.

`Caller` makes the call: it catches errors, keeps the time, and notes the precision. `Subject` is the caller that a
search uses. The checks have theirs in checks/checked_kernel.py, which also watches for tampering.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.tree import Node
from mercer.runtime.calls import describe
from mercer.runtime.limits import Budget, Exhausted, TimedOut
from mercer.runtime.plain_data import NotNumbers, as_array
from mercer.subject.cost import BUSY, CallTimes, FixedShapes, call_work
from mercer.subject.criteria import CRITERIA, Kind
from mercer.subject.domains import Array, Domain, Kernel
from mercer.subject.guards import Guarded
from mercer.subject.libraries.model import is_complex_hermitian
from mercer.subject.result import Outcome, Result
from mercer.subject.thresholds import EPS

MOST_NUMBERS = 1 << 26  # n·m·d of one call: a kernel that broadcasts then makes arrays of at most 512 MiB
THE_KERNEL = "the kernel"  # names the call in a message that comes with no script

_DOUBLE = np.dtype(np.float64)
_READING_CALLS = 16  # about as many as tracing makes, with those that must follow it
_UNNOTICED = 0.1  # seconds past the deadline
_EXTREME = 1e240  # values beyond this or its inverse leave no room for sums and differences...
_RESCALING = 2.0**200  # ...so they are divided or multiplied by this, which is exact
_FORECAST_FROM = 2000  # entries; a smaller call is made whatever it may cost

Inputs = Mapping[str, Any]  # the sets of one call, by name
Shape = tuple[int, ...]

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
    inputs: Inputs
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


class Caller:
    """Calls the user's code, and remembers what the calls have shown of its speed and its precision."""

    def __init__(self) -> None:
        self.times = CallTimes()
        self.resolution = EPS  # of the coarsest type in which it has answered points in float64

    @property
    def gave_single(self) -> bool:
        return self.resolution > EPS

    @property
    def precision(self) -> type[np.floating[Any]]:
        return np.float32 if self.gave_single else np.float64

    def now(self) -> float:
        """The clock by which calls are timed."""
        return time.perf_counter()

    def answer(self, function: Callable[..., Any], given: Sequence[Any], inputs: Inputs, source: str) -> Any:
        """Whatever the function returns. `given` are copies of the inputs, in case it writes to them."""
        started = self.now()
        try:
            answer = function(*given)
        except (InputError, KernelFault, KeyboardInterrupt, Exhausted, TimedOut):  # not the kernel's own
            raise
        except BaseException as error:
            raise KernelFault("raised", f"{source} raised {_described(error)}", inputs, {source: None}) from error
        self.times.record(len(given[0]) * len(given[-1]), self.now() - started)
        is_narrow = isinstance(answer, np.ndarray) and answer.itemsize < 8 and answer.dtype.kind == "f"
        if is_narrow and given[0].dtype == _DOUBLE:
            self.resolution = max(self.resolution, float(np.finfo(answer.dtype).eps))
        return answer


class Subject(Caller):
    """Gives K, which is the user's function times `factor`: negated for a variogram, and rescaled if extreme."""

    def __init__(self, kernel: Kernel, domain: Domain, budget: Budget | None = None, kind: Kind = "kernel") -> None:
        super().__init__()
        self.function = kernel
        self.domain = domain
        self.budget = budget or Budget()
        self.kind = kind
        self.factor = float(CRITERIA[kind].sign)
        self.stuck: KernelFault | None = None  # a call that had to be broken off
        self.lengths: dict[bytes, tuple[Array, float]] = {}  # the kernel's own at a site, and the work that they took
        self.code: object = kernel  # as the user gave it, with its parameters
        self.guarded: Callable[[], Guarded | None] = lambda: None  # reads the code's formula, if that can be done
        self.graph: Callable[[], Node | None] = lambda: None  # the same with its guards, however long it is
        self._shapes = kernel if isinstance(kernel, FixedShapes) else None
        self._has_scale = False

    @property
    def kernel(self) -> Kernel:
        """K with no checks and no counting, for points of any number type."""
        if self.factor == 1:
            return self.function
        return lambda X, Z: np.asarray(self.function(X, Z)) * self.factor

    def units(self, points: Array) -> Array:
        """Beyond `factor`, what each point's row and column of the user's matrix are multiplied by."""
        return np.ones(len(points))

    def as_given(self, points: Array, gram: Array) -> Array:
        """The user's own matrix, from K."""
        units = self.units(points)
        return gram / self.factor / units / units[:, None] + 0.0

    def now(self) -> float:
        """It stands still while the kernel compiles, since that is no guide to the cost of later calls."""
        if self._shapes is not None and self._shapes.compiles:
            return time.perf_counter() - self._shapes.compiling
        return time.perf_counter()

    def seconds_for(self, entries: int) -> float:
        """A forecast, so that a slow kernel is not given a set that outlasts the budget."""
        return self.times.seconds_for(entries)

    def affords(self, size: int, calls: int = 1) -> bool:
        """Is there room for this many Gram matrices of `size` points?"""
        seconds = self.seconds_for(size**2) if self.budget.has_deadline else 0.0
        return self.budget.affords(calls * call_work(size**2, self.domain.dim), calls * seconds)

    def has_time_to_read(self) -> bool:
        """`guarded` and `graph` trace the code, in calls that the budget cannot stop."""
        return _READING_CALLS * self.seconds_for(1) <= max(self.budget.seconds_left, _UNNOTICED)

    def __call__(self, X: Array, Z: Array | None = None, *, finite: bool = True) -> Array:
        """K(X, Z), or K(X, X), counted against the budget."""
        shape = len(X), len(X if Z is None else Z)
        entries = shape[0] * shape[1]
        forecast = self.seconds_for(entries) if entries > _FORECAST_FROM and self.budget.has_deadline else 0.0
        self.budget.spend(call_work(entries, X.shape[1]), forecast)
        left = X.copy()
        right = left if Z is None else Z.copy()
        started = self.now()
        try:
            answer = self.answer(self.function, (left, right), {"X": X}, THE_KERNEL)
        except TimedOut:
            took = self.now() - started
            if took > BUSY * self.seconds_for(entries):
                self.stuck = KernelFault("hung", f"the kernel had not returned after {took:.1f} s", {"X": X})
            raise
        matrix = real_matrix(answer, shape, X)
        if finite and not is_finite(matrix):
            raise not_finite(matrix, {"X": X}, THE_KERNEL)
        if not self._has_scale:
            self._choose_scale(float(np.abs(matrix).max()))
        return matrix if self.factor == 1 else matrix * self.factor

    def _choose_scale(self, size: float) -> None:
        """Once, from the first answer that has a size."""
        if not 0 < size < math.inf:
            return
        self._has_scale = True
        if size > _EXTREME:
            self.factor /= _RESCALING
        elif size < 1 / _EXTREME:
            self.factor *= _RESCALING


def _described(error: BaseException) -> str:
    if not isinstance(error, SystemExit):
        return describe(error)
    code = "" if error.code is None else repr(error.code)
    return f"SystemExit: it called sys.exit({code})"


def as_floats(answer: object, inputs: Inputs, source: str) -> Array:
    """The answer as a new array of floats."""
    if type(answer) is np.ndarray and answer.dtype == _DOUBLE:  # nearly always
        return answer.copy()
    try:
        return as_array(answer, lambda: max(float(np.abs(X).max()) for X in inputs.values()), most=math.inf)
    except NotNumbers as found:
        raise KernelFault("not_numbers", f"{source} returned {found}", inputs, {source: None}) from None


def real_matrix(answer: object, shape: Shape, points: Array) -> Array:
    """The same, as a search needs it: of this shape, and with a word on complex values."""
    try:
        matrix = as_floats(answer, {"X": points}, THE_KERNEL)
    except KernelFault:
        raise _not_real(answer, points) from None
    if matrix.shape != shape:
        raise wrong_shape(matrix, shape, {"X": points}, THE_KERNEL)
    return matrix


def _not_real(answer: Any, points: Array) -> Exception:
    message = f"the kernel returned a {type(answer).__name__} that is not a matrix of real numbers"
    with suppress(TypeError, ValueError, RuntimeError):  # it is no array at all
        if is_complex_hermitian(np.asarray(answer)):  # it may well be right, so it must not be reported as a fault
            return InputError(
                "the kernel is real on most points but complex on some. Search where it is complex, or return "
                "np.block([[K.real, -K.imag], [K.imag, K.real]]) with outputs=2 or --outputs 2"
            )
        if np.iscomplexobj(answer):
            message += ", and not Hermitian"
    return KernelFault("not_numbers", message, {"X": points})


def wrong_shape(values: Array, expected: Shape, inputs: Inputs, source: str, *, advise: bool = True) -> KernelFault:
    """With `advise`, it says so if the shape is that of a kernel with several outputs."""
    message = f"the result of {source} has shape {values.shape}, not {expected}"
    if advise and len(expected) == 2:
        n, m = expected
        p = math.isqrt(values.size // max(n * m, 1))
        if p > 1 and values.shape in ((n * p, m * p), (n, m, p, p)):
            message += f"; if it has {p} outputs, pass outputs={p} (--outputs {p})"
    return KernelFault("wrong_shape", message, inputs, {source: values})


def is_finite(values: Array) -> bool:
    """The sum of squares is the quickest way to tell, unless it overflows."""
    return math.isfinite(np.vdot(values, values)) or bool(np.isfinite(values).all())


def not_finite(values: Array, inputs: Inputs, source: str) -> KernelFault:
    index = tuple(map(int, np.argwhere(~np.isfinite(values))[0]))
    message = f"{source} is not finite: entry {list(index)} is {values[index]}"
    if inputs.keys() == {"X", "Z"} and np.array_equal(inputs["X"][index[0]], inputs["Z"][index[1]]):
        message += " for two equal points, as on the diagonal of k(X, X)"
    return KernelFault("not_finite", message, inputs, {source: values}, entry=index)
