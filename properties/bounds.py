"""Error bounds, and the comparisons that use them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mercer.kernels.arguments import Array

from .model import Mismatch

EPS = float(np.finfo(np.float64).eps)
UNDERFLOW = 1e-290  # results this small have passed through subnormal numbers, which keep no relative accuracy
FALSE_FAILURE = 1e-12  # for each entry compared; a quick run compares under 5,000, a thorough one under 250,000

# With fewer features that carry a row's weight, the few that were not drawn may matter most, as with exponential ones.
_LEAST_CARRYING = 50
_WRONG = "gives a wrong result"
_PLAINLY_WRONG = 1e-3  # nobody would put a larger error down to rounding


def rounding(terms: int) -> float:
    """The relative error allowed to a sum or a factorisation of this many terms.

    The textbook bound is terms·ε/2. Four more terms pay for the scalar operations around the sum, and the
    factor 32 for methods that centre first, square a root or factorise, and for the oracle's own rounding.
    """
    return 16 * (terms + 4) * EPS


def sampling_error(features: int, variance: Any = 1.0, largest: Any = 2.0) -> Any:
    """Bernstein's bound, which a mean of this many terms passes with a chance below FALSE_FAILURE.

    The defaults bound a term's variance and size for Fourier features, with random phases or in sine and cosine pairs.
    """
    log_odds = math.log(2 / FALSE_FAILURE)
    return np.sqrt(2 * variance * log_odds / features) + 4 * largest * log_odds / (3 * features)


def carrying(features: Array) -> Array:
    """For each row, the number of features that carry its weight: all of them if they are of one size."""
    scaled = features / np.maximum(np.abs(features).max(axis=1, keepdims=True), UNDERFLOW)
    scaled[~scaled.any(axis=1)] = 1
    counts: Array = (scaled**2).sum(axis=1) ** 2 / (scaled**4).sum(axis=1)
    return counts


def chance_error(left: Array, right: Array, variance: Array | float = 0.0) -> Array:
    """How far left @ right.T may be from its expectation, as a mean of one random term for each feature.

    The terms' own second moments and sizes stand in the bound, unless `variance` is larger.
    """
    count = left.shape[1]
    moments = count * left**2 @ (right**2).T
    largest = count * np.outer(np.abs(left).max(axis=1), np.abs(right).max(axis=1))
    is_known = np.minimum.outer(carrying(left), carrying(right)) >= _LEAST_CARRYING
    return np.where(is_known, sampling_error(count, np.maximum(moments, variance), largest), np.inf)


@dataclass(frozen=True)
class Expected:
    """A value, and the interval that a right float64 method's answer lies in."""

    value: Any
    low: Any
    high: Any

    @classmethod
    def within(cls, value: Any, tolerance: Any) -> "Expected":
        return cls(value, value - tolerance - UNDERFLOW, value + tolerance + UNDERFLOW)

    @cached_property
    def error(self) -> Any:
        """The largest error of each entry."""
        return np.maximum(self.high - self.value, self.value - self.low)

    @cached_property
    def error_norm(self) -> float:
        """The most that the errors can move an eigenvalue or singular value (Weyl), with the solver's own."""
        return norm(self.error) + rounding(len(self.value)) * norm(self.value) + math.sqrt(UNDERFLOW)

    def admits(self, actual: Array) -> bool:
        return actual.shape == np.shape(self.value) and bool(((self.low <= actual) & (actual <= self.high)).all())

    def require(self, actual: Array, call: int = 0, what: str = "returned") -> None:
        """`what` leads up to the wrong value, after the function's name."""
        if self.admits(actual):
            return
        require_shape(actual, np.shape(self.value), call, expected=self.value)
        excess = np.maximum(self.low - actual, actual - self.high)
        worst = _worst(excess)
        got, wanted = float(actual[worst]), float(np.asarray(self.value)[worst])
        allowed = float(np.broadcast_to(self.error, actual.shape)[worst])
        allowance = f"at most {allowed:.0e}" if allowed > 2 * UNDERFLOW else "none of it"
        digits = _digits_to_differ(got, wanted)
        message = f"{what} {got:.{digits}g}{_place(worst, actual)}, not {wanted:.{digits}g}"
        if abs(got - wanted) < _PLAINLY_WRONG * max(abs(wanted), 1):
            message += f" (off by {abs(got - wanted):.1e}; rounding explains {allowance})"
        raise Mismatch(message, expected=self.value, actual=actual, call=call, wrong_entries=~(excess <= 0))


def require_shape(actual: Array, shape: tuple[int | None, ...], call: int = 0, expected: Any = None) -> None:
    """None in `shape` stands for any length."""
    if actual.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, actual.shape, strict=True)):
        wanted = str(shape).replace("None", "any") if shape else "a single number"
        message = f"returned shape {actual.shape}, not {wanted}"
        raise Mismatch(message, expected=expected, actual=actual, kind="wrong_shape", call=call)


# A failure reads "FUNCTION PROBLEM: WHAT is 0.5, …", so `problem` starts with a verb and `what` is a quantity.


def require_close(
    what: str, actual: Any, expected: Any, tolerance: Any, call: int = 0, *, problem: str = _WRONG
) -> None:
    Expected.within(expected, tolerance).require(np.asarray(actual), call, f"{problem}: {what} is")


def require_at_most(what: str, actual: Any, limit: Any, call: int = 0, *, problem: str = _WRONG) -> None:
    _require_within(actual - limit, f"{problem}: {what}", actual, "at most", limit, call)


def require_at_least(what: str, actual: Any, limit: Any, call: int = 0, *, problem: str = _WRONG) -> None:
    _require_within(limit - actual, f"{problem}: {what}", actual, "at least", limit, call)


def require_semidefinite(what: str, K: Array, tolerance: float) -> None:
    if not (lowest := eigenvalues(K)[0]) >= -tolerance - UNDERFLOW:
        raise Mismatch(f"gives a negative eigenvalue, {lowest:.6g}, in {what}, which should have none")


def _require_within(excess: Any, what: str, actual: Any, side: str, limit: Any, call: int) -> None:
    holds = np.less_equal(excess, UNDERFLOW)
    if holds.all():
        return
    actual, limit = np.broadcast_arrays(actual, limit)
    worst = _worst(excess)
    digits = _digits_to_differ(actual[worst], limit[worst])
    message = (
        f"{what} is {actual[worst]:.{digits}g}{_place(worst, actual)}, but should be {side} {limit[worst]:.{digits}g}"
    )
    raise Mismatch(message, call=call, wrong_entries=~holds)


def _worst(excess: Any) -> tuple[Any, ...]:
    """The index of the largest entry, or of the first NaN."""
    return np.unravel_index(np.argmax(excess), np.shape(excess))


def _place(index: tuple[Any, ...], array: Array) -> str:
    return f" at [{', '.join(map(str, index))}]" if array.size > 1 else ""


def _digits_to_differ(one: float, other: float) -> int:
    return 6 if abs(one - other) > 1e-4 * abs(other) else 16


def norm(values: Any) -> float:
    """The Euclidean or Frobenius norm."""
    return float(np.sqrt(np.vdot(values, values)))


def row_norms(A: Array) -> Array:
    lengths: Array = np.sqrt((A * A).sum(axis=1))
    return lengths


def eigenvalues(K: Array) -> Array:
    """Of the symmetric part, rising."""
    return np.asarray(np.linalg.eigvalsh(K / 2 + K.T / 2), dtype=np.float64)
