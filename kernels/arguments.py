"""Turn arguments into float64 arrays and numbers, or say which one is unusable."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mercer.errors import InputError

Array = NDArray[np.float64]

# Inside these limits no square, and no ratio of squares that matters, leaves float64's range.
LARGEST = 1e100
SMALLEST = 1e-100
MAX_FEATURE_ENTRIES = 1 << 28  # 2 GiB


def numbers(name: str, value: ArrayLike) -> Array:
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype}")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    flat = array.ravel(order="K")
    is_plainly_small = np.einsum("i,i", flat, flat) < LARGEST**2 / 2  # one pass, where the least and largest take two
    if not (is_plainly_small or -LARGEST <= array.min() <= array.max() <= LARGEST):
        if not np.isfinite(array).all():
            raise InputError(f"{name} must be finite, but holds NaN or infinity")
        raise InputError(f"{name} holds a value above {LARGEST:g} in size")
    return array


def points(name: str, value: ArrayLike) -> Array:
    array = numbers(name, value)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must have shape (n, d) or (n,), not {array.shape}")
    return array.reshape(len(array), -1)


def point_pair(X: ArrayLike, Z: ArrayLike) -> tuple[Array, Array]:
    """Both point sets; one object if they were one, which halves the work."""
    left = points("X", X)
    right = left if Z is X else points("Z", Z)
    same_length("X", left.shape[1], "Z", right.shape[1], "columns")
    return left, right


def matrix(name: str, value: ArrayLike) -> Array:
    array = numbers(name, value)
    if array.ndim != 2:
        raise InputError(f"{name} must be a matrix, but has shape {array.shape}")
    return array


def square(name: str, value: ArrayLike) -> Array:
    array = matrix(name, value)
    if array.shape[0] != array.shape[1]:
        raise InputError(f"{name} must be square, but has shape {array.shape}")
    return array


def targets(y: ArrayLike, K: Array) -> Array:
    array = numbers("y", y)
    if array.shape != (len(K),):
        raise InputError(f"y must have shape ({len(K)},) to match K, not {array.shape}")
    return array


def same_length(left: str, left_length: int, right: str, right_length: int, what: str) -> None:
    if left_length != right_length:
        raise InputError(f"{left} and {right} must have equally many {what}, not {left_length} and {right_length}")


def real(name: str, value: object, low: float = -LARGEST) -> float:
    number = _scalar(value)
    if not low <= number <= LARGEST:
        raise InputError(f"{name} must be a number from {low:g} to {LARGEST:g}, not {value!r}")
    return number


def positive(name: str, value: object) -> float:
    number = _scalar(value)
    if not 0 < number < math.inf:
        raise InputError(f"{name} must be a positive, finite number, not {value!r}")
    return number


def length_scale(name: str, value: object) -> float:
    return real(name, positive(name, value), SMALLEST)


def integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    number = _scalar(value)
    if not (number.is_integer() and low <= number <= high):
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be an integer {allowed}, not {value!r}")
    return int(number)


def fits_in_memory(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_FEATURE_ENTRIES:
        raise InputError(f"{name} asks for {rows:,} × {columns:,} features; the limit is {MAX_FEATURE_ENTRIES:,}")


def _scalar(value: object) -> float:
    """NaN, which fails every range, for anything but one real number."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    is_number = isinstance(value, float | Real) and not isinstance(value, bool)
    try:
        return float(value) if is_number else math.nan  # type: ignore[arg-type]
    except OverflowError:  # a huge int
        return math.nan
