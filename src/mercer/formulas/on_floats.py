"""The formula functions that NumPy lacks, on arrays whose last axis is the coordinate. Nothing is cast."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

_MULTIPLIED = frozenset(range(2, 9))
_SERIES_TERMS = 12  # for Matérn where K_ν overflows; there t² ≪ ν, and each term gains about two digits


def special(name: str) -> Callable[..., Any]:
    """SciPy is imported on first use, since it takes longer than most searches."""
    return lambda *values: getattr(import_module("scipy.special"), name)(*values)


def of_cosine(inverse: np.ufunc) -> Callable[[Any], Any]:
    """The dot product of two unit vectors can round to just over 1, which is no fault of the formula."""
    return lambda t: inverse(t if t.dtype == object else np.where(abs(t) < 1 + 1e-12, np.clip(t, -1, 1), t))


def power(base: Any, exponent: Any) -> Any:
    """A small whole power is multiplied out, which takes a tenth of the time and costs a few roundings."""
    if type(exponent) is not np.float64 or exponent not in _MULTIPLIED or np.result_type(base) != np.float64:
        return base**exponent
    half = power(base, exponent // 2) if exponent > 3 else base
    return half * half * base if exponent % 2 else half * half


def sinc(t: Any) -> Any:
    return np.where(t == 0, 1.0, np.sin(t) / t)


def matern(nu: Any, t: Any) -> Any:
    """2^(1−ν)/Γ(ν) · t^ν K_ν(t), in logarithms so that a large ν does not overflow."""
    t = np.abs(t)
    scaled = special("kve")(nu, t)
    value = np.exp((1 - nu) * np.log(2) - special("gammaln")(nu) + nu * np.log(t) - t + np.log(scaled))
    term = near_zero = np.ones_like(value)
    for k in range(1, _SERIES_TERMS):
        term = np.where(nu > k, -term * t * t / (4 * k * (nu - k)), 0.0)
        near_zero = near_zero + term
    # Beyond about 1e9 SciPy gives NaN, where the value has long since underflowed.
    return np.where(nu > 0, np.where(t > 1e8, 0.0, np.where(np.isfinite(scaled), value, near_zero)), np.nan)


def wave(nu: Any, t: Any) -> Any:
    """Γ(ν + 1) (2/t)^ν J_ν(t), which is ₀F₁(ν + 1; −t²/4)."""
    return np.where(nu > -1, special("hyp0f1")(nu + 1, -t * t / 4), np.nan)
