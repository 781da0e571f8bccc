"""The same numbers in another dtype give the same answer."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from mercer.checks import points
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.contract import varied
from mercer.checks.faults import TAMPERING, Example, Fault, Unsuited
from mercer.checks.model import Check
from mercer.checks.rounding import WORST_DOUBLE, WORST_SINGLE, Equation, mismatch, require
from mercer.checks.subject import Subject
from mercer.domains import Array, Box

_NARROW = ("int8", "uint16", "int16")
_SMALL = 7
_SINGLE_RANGE = (1e-30, 1e37)  # where float32 keeps all its digits, with room for the steps on the way


def chosen(subject: Subject) -> list[str]:
    """The dtypes asked for, or else those that data on this box might come in.

    Nearly all NumPy code wraps around on a narrow integer type, so one is tried only if the box suggests it:
    by being its range, or for uint8, the type of images and counts, by filling most of it.
    """
    box = subject.box
    if subject.settings.dtypes:
        return [np.dtype(dtype).name for dtype in subject.settings.dtypes]
    low, high = box.low.min(), box.high.max()
    narrow = [name for name in _NARROW if max(abs(low - np.iinfo(name).min), abs(high - np.iinfo(name).max)) <= 1]
    narrow += ["uint8"] * bool(0 <= low < high - 128 and high <= 256)
    resolved = points.share_for(box, points.EPS_SINGLE, 1) < 1e-3 and 1e-15 < points.magnitude(box).max() < 1e15
    return [name for name in ["int64", *narrow] if _whole_range(box, name)] + ["float32"] * bool(resolved)


def _whole_range(box: Box, dtype: str) -> tuple[Array, Array] | None:
    """The bounds of the box's whole numbers that both the dtype and float64 hold exactly."""
    least, most = (0, 1) if dtype == "bool" else (max(np.iinfo(dtype).min, -(2**53)), min(np.iinfo(dtype).max, 2**53))
    low, high = np.maximum(np.ceil(box.low), least), np.minimum(np.floor(box.high), most)
    return (low, high) if (low <= high).all() else None


def _judge(subject: Subject, X: Array, Z: Array, dtype: str) -> None:
    if dtype == "float32":
        _single(subject, points.generic(subject.box, X), points.generic(subject.box, Z))
    elif bounds := _whole_range(subject.box, dtype):
        X, Z = (np.clip(np.rint(rows), *bounds) for rows in (X, Z))
        if dtype == "int64" and not subject.settings.dtypes:  # small numbers show truncation, and do not overflow
            least = np.clip(0, *bounds)
            X, Z = (least + np.fmod(rows - least, _SMALL) for rows in (X, Z))
        _whole(subject, X.astype(dtype), Z.astype(dtype))
    else:
        raise Unsuited(f"the box holds no {dtype} points")


def _both(subject: Subject, X: Array, Z: Array) -> tuple[Array, Array]:
    """The answers in the points' own dtype and in float64."""
    expected = subject(X.astype(np.float64), Z.astype(np.float64))
    size = max(float(np.abs(expected).max()), subject.typical)
    if not subject.settings.dtypes and size:
        smallest, largest = _SINGLE_RANGE if X.dtype == np.float32 else (0, 2.0**63 if X.dtype == np.int64 else np.inf)
        if not smallest < size < largest:
            raise Unsuited(f"its values do not fit in {X.dtype}")
    try:
        return subject(X, Z), expected
    except Fault as fault:
        if fault.kind == "raised" and not subject.settings.dtypes:
            raise Unsuited("it accepts float64 only") from None
        if fault.kind in TAMPERING:
            raise
        if X.dtype == np.float32 and not subject.settings.dtypes and _overflows(subject, X, Z):
            raise Unsuited("it overflows float32 on this box") from None
        raise dataclasses.replace(fault, kind="dtype", message=f"with {X.dtype} inputs only, {fault.message}") from None


def _overflows(subject: Subject, X: Array, Z: Array) -> bool:
    with np.errstate(over="raise"):
        try:
            subject(X, Z)
        except Fault as fault:
            return fault.kind == "raised"
    return False


_AS_FLOAT64 = "k(X.astype(float), Z.astype(float))"


def _whole(subject: Subject, X: Array, Z: Array) -> None:
    actual, expected = _both(subject, X, Z)
    # NumPy takes narrow integers to float16 or float32. Wrapping and truncation cost far more than that.
    tolerance = WORST_SINGLE if X.itemsize < 8 or subject.coarse else WORST_DOUBLE
    if np.abs(actual - expected).max() > tolerance * max(float(np.abs(expected).max()), subject.typical):
        fault = mismatch("dtype", {"X": X, "Z": Z}, {"k(X, Z)": actual, _AS_FLOAT64: expected})
        raise dataclasses.replace(fault, message=f"with {X.dtype} inputs, {fault.message}")


def _single(subject: Subject, X: Array, Z: Array) -> None:
    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        both = np.array(_both(subject, X.astype(np.float32), Z.astype(np.float32)))
        actual, expected = np.where(np.abs(both).max(axis=0) < _SINGLE_RANGE[0], 0, both)  # underflow is no fault
        return actual, expected

    # Unless float32 was asked for, its rounding passes at any size: the user may never mean to use it on this box.
    equation = Equation(
        "dtype", "k(X, Z)", _AS_FLOAT64, sides, WORST_DOUBLE, rough=not subject.settings.dtypes, single=True
    )
    try:
        require(subject, equation, X=X, Z=Z)
    except Fault as fault:
        if fault.kind != "dtype" or fault.inputs["X"].dtype == np.float32:
            raise
        inputs = {"X": X.astype(np.float32), "Z": Z.astype(np.float32)}
        raise dataclasses.replace(fault, message=f"with float32 inputs, {fault.message}", inputs=inputs) from None


def _in_each_dtype(subject: Subject, X: Array, Z: Array) -> Iterator[Example]:
    return ({"X": X, "Z": Z, "dtype": dtype} for dtype in chosen(subject))


DTYPES = Check(
    "dtypes",
    "integer and float32 inputs agree with float64, where they are accepted",
    _judge,
    lambda subject: (typed for example in varied(subject) for typed in _in_each_dtype(subject, **example)),
    _in_each_dtype,
    needs=(*ENTRYWISE, "finite"),
    obstacle=lambda subject: "" if chosen(subject) else "no other dtype suits this box",
    scope=lambda subject: ", ".join(chosen(subject)),
)
