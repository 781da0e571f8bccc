"""Cancellation that costs most of the digits. This is a fault of the code, whatever the formula.

The search's measure of noise errs on the high side, so as never to accuse a formula. Here a high figure would be the
accusation, so the error is shown outright: two inputs that differ in their last bits, with far-apart answers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from mercer.checks import points
from mercer.checks.calling import diagonal
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import by_construction, rule_out_order
from mercer.checks.contract import CALLABLE
from mercer.checks.faults import Example, mismatch
from mercer.checks.model import Check
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.thresholds import EPS, EPS_SINGLE, WORST_SINGLE

_NUDGES = 4
_ULPS = 8
_SINGLE_ULPS = EPS_SINGLE / EPS  # one of float32's
_APART = 1e-9  # of a coordinate: nudges then never make two points equal, which a kernel may rightly notice
_PLATEAU = 8  # rungs of a ladder, which span nearly three decades


@lru_cache(maxsize=32)
def _nudges(rows: int, dim: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (_NUDGES, rows, dim))


@dataclass(frozen=True)
class _Scatter:
    """The kernel's values on copies of X and Z that differ in their last bits."""

    inputs: list[tuple[Array, Array]]
    values: Array

    @classmethod
    def of(cls, subject: CheckedKernel, X: Array, Z: Array, ulps: float) -> "_Scatter":
        moves = ulps * EPS * subject.space.magnitude * _nudges(len(X) + len(Z), subject.space.dim)
        nudged = subject.space.project(np.concatenate([X, Z]) + moves)
        inputs = [(X, Z), *((both[: len(X)], both[len(X) :]) for both in nudged)]
        return cls(inputs, np.array([subject(*pair) for pair in inputs]))

    @cached_property
    def range(self) -> Array:
        return np.asarray(self.values.max(axis=0) - self.values.min(axis=0))


def _judge(subject: CheckedKernel, X: Array, Z: Array) -> None:
    # A float32 kernel that scales its input before the cast ignores float64's last bits, so its own are moved too.
    for eps, ulps in [(EPS, _ULPS), (EPS_SINGLE, _ULPS), *[(EPS_SINGLE, _SINGLE_ULPS)] * subject.single]:
        scatter, excess = _excess(subject, X, Z, eps, ulps, 0)
        if excess.max() > 1:
            # A true jump in the kernel can lie between two nudges, but not at a second place too.
            excess = np.minimum(excess, _excess(subject, X, Z, eps, ulps, 1)[1])
        if excess.max() > 1:
            rule_out_order(subject, X, Z)
            raise _fault(subject, scatter, np.unravel_index(excess.argmax(), excess.shape), eps)
    _approach(subject, points.generic(subject.space, X[:1]))


def _excess(subject: CheckedKernel, X: Array, Z: Array, eps: float, ulps: float, draw: int) -> tuple[_Scatter, Array]:
    """Each entry's error, over the most that code of this precision may have."""
    space = subject.space
    X, Z = points.generic(space, X, draw), points.generic(space, Z, draw)
    apart = points.share_for(space, max(_APART, 100 * eps), 1e-3) * np.e**draw
    Z = points.toward(space, Z, points.spread(space, 1, 10), apart)
    if eps == EPS_SINGLE:
        # Halfway between two float32 numbers, the last bits of a float64 decide which way a cast rounds.
        single = X.clip(-1e38, 1e38).astype(np.float32)
        X = space.project(
            single.astype(np.float64) + np.copysign(np.spacing(single).astype(np.float64) / 2, X - single)
        )
    scatter = _Scatter.of(subject, X, Z, ulps)
    size = max(float(np.abs(scatter.values).max()), subject.typical, 1e-300)
    if scatter.range.max() <= eps ** (1 / 3) * size:
        return scatter, np.zeros(scatter.range.shape)
    limit = allowed_error(subject, X, Z, scatter.values[0], eps, size)
    # A steep kernel moves in proportion to the nudge. Rounding grows no further, and ignores a much smaller one.
    if ulps == _ULPS:
        is_rounding = scatter.range > _Scatter.of(subject, X, Z, 1000 * ulps).range / 16
    else:
        is_rounding = _Scatter.of(subject, X, Z, ulps / 100).range == 0
    return scatter, is_rounding * scatter.range / limit


def allowed_error(subject: CheckedKernel, X: Array, Z: Array, K: Array, eps: float, size: float) -> Array:
    """Two thirds of the digits may go. Where points nearly coincide, a root doubles the loss, so three quarters may."""
    selves = (diagonal(subject(X, X))[:, None] + diagonal(subject(Z, Z))) / 2
    return np.asarray(size * eps ** np.where(np.abs(K - selves) < 0.01 * size, 1 / 4, 1 / 3))


def digits_lost(relative_error: float, eps: float) -> str:
    digits = round(-math.log10(eps))
    lost = min(round(math.log10(relative_error / eps)), digits)
    return f"rounding costs {lost} of {'float64' if eps == EPS else 'float32'}'s {digits} digits"


def _fault(subject: CheckedKernel, scatter: _Scatter, entry: tuple[np.intp, ...], eps: float) -> KernelFault:
    values = np.array([K[entry] for K in scatter.values])
    low, high = int(values.argmin()), int(values.argmax())
    inputs = dict(zip(("X", "Z", "A", "B"), (*scatter.inputs[low], *scatter.inputs[high]), strict=True))
    fault = mismatch("unstable", inputs, {"k(X, Z)": scatter.values[low], "k(A, B)": scatter.values[high]})
    size = max(float(np.abs(scatter.values).max()), subject.typical)
    cause = f"though the inputs differ only in their last bits; {digits_lost(scatter.range.max() / size, eps)}"
    return replace(fault, message=f"{fault.message}, {cause}")


def _approach(subject: CheckedKernel, X: Array) -> None:
    """Once k(x, z) has settled on k(x, x) it must stay there as z closes in. (1 − cos r)/r² falls to 0 instead."""
    Z = np.concatenate([points.ladder(subject.space, X[0], _APART / 100), X])
    traced = _traced(subject(X, Z))[0]
    row, own = traced[:-1], traced[-1]
    if len(row) <= _PLATEAU or abs(own) <= WORST_SINGLE * subject.typical:
        return
    away = np.abs(row / own - 1)
    if (away[1:] <= np.maximum(away[:-1], WORST_SINGLE)).all():  # as nearly always
        return
    settled = np.lib.stride_tricks.sliding_window_view(away[:-1], _PLATEAU).max(axis=1)
    excess = away[_PLATEAU:] * (away[_PLATEAU:] > 30 * np.minimum.accumulate(settled))
    if excess.max() > 2 * WORST_SINGLE:
        near, far = _PLATEAU + int(excess.argmax()), int(settled[: excess.argmax() + 1].argmin()) + _PLATEAU // 2
        Z = Z[[near, far, -1]]
        values = subject(X, Z)
        K = _traced(values)
        raise KernelFault(
            "unstable",
            f"unstable code: k(x, x) is {K[0, 2]:.4g}, and k(x, z) is {K[0, 1]:.4g} at distance "
            f"{np.linalg.norm(Z[1] - X):.0e} but {K[0, 0]:.4g} at {np.linalg.norm(Z[0] - X):.0e}; "
            "cancellation costs most of the digits as points close in",
            {"X": X, "Z": Z},
            {"k(X, Z)": values},
        )


def _traced(K: Array) -> Array:
    """With several outputs, the sum of their own kernels."""
    return K if K.ndim == 2 else np.asarray(K.trace(axis1=2, axis2=3))


def _in_company(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    """Ordinary rows alongside, or a width taken from a tight batch would look like instability."""
    count = 0 if by_construction(subject) else max(len(X), len(Z)) + 2
    others = points.spread(subject.space, count, 11)
    yield {"X": np.concatenate([X, others]), "Z": np.concatenate([Z, others])}


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    space, count = subject.space, min(subject.block, 64) // 2
    special, ordinary = points.landmarks(space)[:count], points.spread(space, count, 12)
    yield from _in_company(subject, ordinary, ordinary)
    yield from _in_company(subject, special, special)
    for point in (ordinary[1], *special[1:3])[: 1 if subject.brief else 3]:
        rungs = points.ladder(space, point, _APART)
        yield from _in_company(subject, np.vstack([point, rungs[-3:]]), rungs)


STABLE = Check(
    "stable",
    "rounding leaves a fair share of the digits on this box",
    _judge,
    _corners,
    _in_company,
    needs=CALLABLE,
    obstacle=lambda subject: "only the given points exist, so none can be moved" * subject.space.discrete,
)
