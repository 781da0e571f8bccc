"""A quick look in floats, so that no time goes on trying to prove what is plainly false. It never proves anything."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import OnFloats
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.display import tree
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.terms import EACH, PARAMETER, PIECEWISE, ZERO, T
from mercer.validity.trusted.claims import Claim
from mercer.validity.trusted.scope import Scope

_PLAINLY = 1e-6  # of the largest value: far above rounding, even where the formula cancels
_GRID = np.array([0.0031, 0.031, 0.31, 2.1, 31.0])[:, None] * np.arange(1, 11)
_LAGS = np.abs(np.arange(11)[:, None] - np.arange(11))


def is_plausible(claim: Claim, scope: Scope) -> bool:
    expr, kind = claim.expr, claim.kind
    if kind in ("monotone", "series") and any(part.op in PIECEWISE for part in expr.walk() if part.uses & T):
        return False
    if expr.uses & PARAMETER or scope.fewest > 64:
        return not bounds(expr).negative.shown or kind not in ("monotone", "kernel", "profile")
    with suppress(InputError, OverflowError), np.errstate(all="ignore"):
        if kind == "monotone":
            return _alternates(function_values(claim, _GRID))
        if kind == "profile":
            values = function_values(claim, _GRID)
            values = np.column_stack([np.full(len(values), _top(claim)), values])
            return all(_is_semidefinite(row[_LAGS], conditionally=False) for row in values)
        if kind in ("kernel", "variogram", "nonnegative", "positive"):
            points = _sample(scope)
            values = OnFloats(points[:, None], points[None], {}).value(tree(expr))
            gram = np.broadcast_to(values, (len(points), len(points), points.shape[1] if expr.uses & EACH else 1))[
                ..., 0
            ]
            if kind in ("kernel", "variogram"):
                return _is_semidefinite(gram if kind == "kernel" else -gram, kind == "variogram")
            return not gram.min() < -_PLAINLY * np.abs(gram).max() - 1e-12
    return True


def _top(profile: Claim) -> float:
    """Its limit at 0. One that has none is given a value that fails."""
    try:
        return float(bounds(limit(profile.expr, ZERO)).high)
    except Stuck:
        return -1.0


def function_values(claim: Claim, t: Any) -> Any:
    return OnFloats(t[..., None], t[..., None], {"t": t[..., None]}).number(tree(claim.expr))


def _alternates(values: Any) -> bool:
    floor = -_PLAINLY * np.abs(values).max(axis=1, keepdims=True) - 1e-12
    return not any(((-1) ** order * np.diff(values, order) < floor).any() for order in range(10))


def _is_semidefinite(gram: Any, conditionally: bool) -> bool:
    if not np.isfinite(gram).all():
        return True
    tolerance = _PLAINLY * np.abs(gram).max() + 1e-12
    if np.abs(gram - gram.T).max() > tolerance:
        return False
    centred = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean() if conditionally else gram
    return bool(np.linalg.eigvalsh(centred)[0] >= -tolerance)


@lru_cache(maxsize=64)
def _sample(scope: Scope) -> Any:
    """A cloud, and a cluster within it."""
    rng, dim = np.random.default_rng(0), max(scope.fewest, min(scope.most or 4, 4))
    unit = np.vstack([rng.random((10, dim)), 0.4 + 0.15 * rng.random((8, dim))])
    if scope.radius is not None:
        return (unit - 0.5) / np.linalg.norm(unit - 0.5, axis=1, keepdims=True) * float(scope.radius)
    spans = [scope.interval(axis) for axis in range(dim)]
    low = np.array([max(float(span.low), min(float(span.high), 2.0) - 4) for span in spans])
    return low + unit * np.minimum([float(span.high) for span in spans] - low, 4)
