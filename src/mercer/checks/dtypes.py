"""The same numbers in another dtype give the same answer."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.contract import varied
from mercer.checks.equations import Equation, require
from mercer.checks.faults import TAMPERING, Example, NotApplicable, Swamped, Unsuited, mismatch
from mercer.checks.model import Check
from mercer.checks.points import Space
from mercer.checks.stability import digits_lost
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array, Box
from mercer.subject.error import cancellation_in_float32, is_fair_anywhere, size_of, worst_rounding
from mercer.subject.thresholds import (
    EPS_SINGLE,
    SINGLE_COORDINATES,
    SINGLE_RANGE,
    SINGLE_RESOLUTION,
    WORST_DOUBLE,
    WORST_SINGLE,
)

_NARROW = ("int8", "uint16", "int16")
_SMALL = 7  # int64 is tried on whole numbers below this, whose powers do not overflow


def chosen(subject: CheckedKernel) -> list[str]:
    """The dtypes that are required, and unless some were asked for, those that the points might come in."""
    if subject.space.has_items:
        return []
    if "dtypes" not in subject.memo:
        likely = [] if subject.settings.dtypes else _likely(subject)
        subject.memo["dtypes"] = dict.fromkeys([*likely, *required(subject)])
    return list(subject.memo["dtypes"])


def required(subject: CheckedKernel) -> list[str]:
    """Those asked for, and float32 if the kernel will run in it: a library's may, and any does on float32 data."""
    asked = [np.dtype(dtype).name for dtype in subject.settings.dtypes or ()]
    if "float32" in (subject.kernel.precision, _dtype_of_data(subject)):
        return [*asked, "float32"]
    return asked


def _dtype_of_data(subject: CheckedKernel) -> str:
    dtype = getattr(subject.settings.data, "dtype", None)
    return dtype.name if isinstance(dtype, np.dtype) else ""


def _likely(subject: CheckedKernel) -> list[str]:
    """Nearly all NumPy code wraps around on a narrow integer type, so one is tried only if the domain suggests it.

    Data does by coming in it. A box does by being its range or, for uint8, the type of images, by filling most of it.
    """
    space = subject.space
    if space.discrete:
        return [own] if "int" in (own := _dtype_of_data(subject)) else []
    low, high = space.low.min(), space.high.max()
    narrow = [name for name in _NARROW if max(abs(low - np.iinfo(name).min), abs(high - np.iinfo(name).max)) <= 1]
    if 0 <= low < high - 128 and high <= 256:
        narrow.append("uint8")
    likely = [name for name in ["int64", *narrow] if isinstance(space.domain, Box) and _whole_range(space, name)]
    least, most = SINGLE_COORDINATES
    if points.share_for(space, EPS_SINGLE, 1) < SINGLE_RESOLUTION and least < space.magnitude.max() < most:
        likely.append("float32")
    return likely


def _whole_range(space: Space, dtype: str) -> tuple[Array, Array] | None:
    """The bounds of the box's whole numbers that both the dtype and float64 hold exactly."""
    least, most = (0, 1) if dtype == "bool" else (max(np.iinfo(dtype).min, -(2**53)), min(np.iinfo(dtype).max, 2**53))
    low, high = np.maximum(np.ceil(space.low), least), np.minimum(np.floor(space.high), most)
    return (low, high) if (low <= high).all() else None


def _judge(subject: CheckedKernel, X: Array, Z: Array, dtype: str) -> None:
    space = subject.space
    if dtype == "float32":
        return _single(subject, points.generic(space, X), points.generic(space, Z))
    if not (bounds := _whole_range(space, dtype)):
        raise Unsuited(f"the domain holds no {dtype} points")
    X, Z = (np.clip(np.rint(rows), *bounds) for rows in (X, Z))
    if dtype == "int64" and not (subject.settings.dtypes or space.discrete):
        least = np.clip(0, *bounds)
        X, Z = (least + np.fmod(rows - least, _SMALL) for rows in (X, Z))
    if not all(np.array_equal(space.project(rows), rows) for rows in (X, Z)):
        raise Unsuited(f"the domain holds no {dtype} points")
    return _whole(subject, X.astype(dtype), Z.astype(dtype))


def _both(subject: CheckedKernel, X: Array, Z: Array) -> tuple[Array, Array]:
    """The answers in the points' own dtype and in float64."""
    expected = subject(X.astype(np.float64), Z.astype(np.float64))
    size = size_of(expected, subject.typical)
    optional = X.dtype not in required(subject)
    if optional and size and not _fits(size, X.dtype.name):
        raise NotApplicable(f"its values do not fit in {X.dtype}")
    try:
        if X.dtype == np.float32 and subject.kernel.single:
            return subject.matrix_of(subject.kernel.single.matrix, _in_single(subject), X, Z), expected
        return subject(X, Z), expected
    except KernelFault as fault:
        if fault.kind == "raised" and optional:
            raise NotApplicable("it accepts float64 only") from None
        if fault.kind in TAMPERING:
            raise
        if X.dtype == np.float32 and optional and _overflows(subject, X, Z):
            raise NotApplicable("it overflows float32 on this box") from None
        raise dataclasses.replace(fault, kind="dtype", message=f"with {X.dtype} inputs only, {fault.message}") from None


def _fits(size: float, dtype: str) -> bool:
    if dtype == "float32":
        return SINGLE_RANGE[0] < size < SINGLE_RANGE[1]
    return dtype != "int64" or size < 2.0**63


def _in_single(subject: CheckedKernel) -> str:
    """A library's `k` is a float64 copy, whatever the points' dtype."""
    return "k32(X, Z)" if subject.kernel.single else "k(X, Z)"


def _overflows(subject: CheckedKernel, X: Array, Z: Array) -> bool:
    with np.errstate(over="raise"):
        try:
            subject(X, Z)
        except KernelFault as fault:
            return fault.kind == "raised"
    return False


_AS_FLOAT64 = "k(X.astype(float), Z.astype(float))"


def _whole(subject: CheckedKernel, X: Array, Z: Array) -> None:
    actual, expected = _both(subject, X, Z)
    # NumPy takes narrow integers to float16 or float32. Wrapping and truncation cost far more than that.
    tolerance = WORST_SINGLE if X.itemsize < 8 or subject.coarse else WORST_DOUBLE
    if np.abs(actual - expected).max() > tolerance * size_of(expected, subject.typical):
        fault = mismatch("dtype", {"X": X, "Z": Z}, {"k(X, Z)": actual, _AS_FLOAT64: expected})
        raise dataclasses.replace(fault, message=f"with {X.dtype} inputs, {fault.message}")


def _single(subject: CheckedKernel, X: Array, Z: Array) -> None:
    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        both = np.array(_both(subject, X.astype(np.float32), Z.astype(np.float32)))
        actual, expected = np.where(np.abs(both).max(axis=0) < SINGLE_RANGE[0], 0, both)  # underflow is no fault
        return actual, expected

    def hidden(subject: CheckedKernel) -> float:
        rows = _near_and_far_in_single(subject)
        return cancellation_in_float32(*map(subject.flat, sides(rows, rows)))

    # Unless float32 is required, its rounding passes at any size: the user may never mean to use it on this box.
    optional = "float32" not in required(subject)
    equation = Equation(
        "dtype", _in_single(subject), _AS_FLOAT64, sides, WORST_DOUBLE, rough=True, single=True, hidden=hidden
    )
    try:
        if not optional:
            _accurate(subject, equation, X, Z)
        require(subject, equation, X=X, Z=Z)
    except Swamped:
        if optional:
            raise NotApplicable("float32 is too coarse for this box") from None
    except KernelFault as fault:
        if fault.kind != "dtype" or fault.inputs["X"].dtype == np.float32:
            raise
        inputs = {"X": X.astype(np.float32), "Z": Z.astype(np.float32)}
        raise dataclasses.replace(fault, message=f"in float32, {fault.message}", inputs=inputs) from None


def _near_and_far_in_single(subject: CheckedKernel) -> Array:
    """Points from all over the box, and others that close in on two of them as far as float32 can tell."""
    some = points.spread(subject.space, subject.block, 19)
    step = 2 if subject.slow else 1
    return np.vstack([some, *(points.ladder(subject.space, point, EPS_SINGLE)[::step] for point in some[:2])])


def _accurate(subject: CheckedKernel, equation: Equation, X: Array, Z: Array) -> None:
    """Where float32 is what runs, its error is held to the limits that `stable` sets for any code."""
    actual, expected = equation.sides(X, Z)
    size = size_of(expected, subject.typical)
    error = np.abs(actual - expected)
    if is_fair_anywhere(error, EPS_SINGLE, size):
        return
    A, B = (rows.astype(np.float32).astype(np.float64) for rows in (X, Z))
    if (excess := error > worst_rounding(subject, A, B, expected, EPS_SINGLE, size)).any():
        values = {equation.actual: actual, equation.expected: expected}
        fault = mismatch("dtype", {"X": X, "Z": Z}, values, among=excess)
        cause = f"; {digits_lost(float(error[excess].max()) / size, EPS_SINGLE)} on this domain"
        raise dataclasses.replace(fault, message=fault.message + cause)


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    yield from (typed for example in varied(subject) for typed in _in_each_dtype(subject, **example))
    if "float32" in required(subject):  # close pairs at both ends, where centring the set is no help
        space = subject.space
        ends = [space.project(end) for end in (space.low, space.high)]
        X = np.vstack([points.ladder(space, end, EPS_SINGLE, 1.7)[: subject.block] for end in ends])
        yield {"X": X, "Z": X, "dtype": "float32"}


def _scope(subject: CheckedKernel) -> str:
    own = subject.kernel.precision
    return ", ".join(f"{name} (as it runs)" if name == own else name for name in chosen(subject))


def _in_each_dtype(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    return ({"X": X, "Z": Z, "dtype": dtype} for dtype in chosen(subject))


DTYPES = Check(
    "dtypes",
    "integer and float32 inputs agree with float64, where they are accepted",
    _judge,
    _corners,
    _in_each_dtype,
    needs=(*ENTRYWISE, "finite"),
    obstacle=lambda subject: "" if chosen(subject) else "no other dtype suits this domain",
    scope=_scope,
)
