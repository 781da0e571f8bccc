"""Rounding leaves a fair share of the digits. Losing most of them is a fault of the code, whatever the formula."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import by_construction, rule_out_order
from mercer.checks.contract import CALLABLE
from mercer.checks.faults import Example, mismatch
from mercer.checks.model import Check
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.error import Scatter, excess_rounding, relapse, size_of
from mercer.subject.thresholds import EPS, EPS_SINGLE, KEPT_APART, LAST_BITS, SMALL_MOVE

_MOST_APART = 1e-3  # of the box's width: sets that were close together must stay so
_MOST_ROWS = 32  # in a fixed set, which as many others then join


def _judge(subject: CheckedKernel, X: Array, Z: Array) -> None:
    trials = [(LAST_BITS, EPS), (LAST_BITS, EPS_SINGLE)]
    if subject.single:  # if it scales its input before the cast, it ignores float64's last bits, so move its own
        trials.append((EPS_SINGLE, EPS_SINGLE))
    for move, eps in trials:
        scatter, excess = _excess(subject, X, Z, move, eps, place=0)
        if excess.max() > 1:
            # A true jump in the kernel can lie between two nudges, but not at a second place too.
            _, elsewhere = _excess(subject, X, Z, move, eps, place=1)
            excess = np.minimum(excess, elsewhere)
        if excess.max() > 1:
            rule_out_order(subject, X, Z)
            raise _fault(subject, scatter, np.unravel_index(excess.argmax(), excess.shape), eps)
    _approach(subject, points.generic(subject.space, X[:1]))


def _excess(subject: CheckedKernel, X: Array, Z: Array, move: float, eps: float, place: int) -> tuple[Scatter, Array]:
    """Measured near X and Z, where no two points are equal. Each place keeps them apart by another distance."""
    space = subject.space
    X, Z = points.generic(space, X, place), points.generic(space, Z, place)
    apart = points.share_for(space, SMALL_MOVE if eps == EPS_SINGLE else KEPT_APART, _MOST_APART) * np.e**place
    Z = points.toward(space, Z, points.spread(space, 1, 10), apart)
    return excess_rounding(subject, space, X, Z, move, eps, subject.typical)


def digits_lost(relative_error: float, eps: float) -> str:
    digits = round(-math.log10(eps))
    lost = min(round(math.log10(relative_error / eps)), digits)
    return f"rounding costs {lost} of {'float64' if eps == EPS else 'float32'}'s {digits} digits"


def _fault(subject: CheckedKernel, scatter: Scatter, entry: tuple[np.intp, ...], eps: float) -> KernelFault:
    values = np.array([K[entry] for K in scatter.values])
    low, high = int(values.argmin()), int(values.argmax())
    inputs = dict(zip(("X", "Z", "A", "B"), (*scatter.inputs[low], *scatter.inputs[high]), strict=True))
    fault = mismatch("unstable", inputs, {"k(X, Z)": scatter.values[low], "k(A, B)": scatter.values[high]})
    size = size_of(scatter.values, subject.typical)
    cause = f"though the inputs differ only in their last bits; {digits_lost(scatter.range.max() / size, eps)}"
    return replace(fault, message=f"{fault.message}, {cause}")


def _approach(subject: CheckedKernel, X: Array) -> None:
    """Once k(x, z) has settled on k(x, x), it must stay there as z closes in."""
    Z = np.concatenate([points.ladder(subject.space, X[0], KEPT_APART / 100), X])
    row = _traced(subject(X, Z))[0]
    if not (rungs := relapse(row[:-1], row[-1], subject.typical)):
        return
    Z = Z[[*rungs, -1]]
    values = subject(X, Z)
    near, far, own = _traced(values)[0]
    message = (
        f"unstable code: k(x, x) is {own:.4g}, and k(x, z) is {far:.4g} at distance "
        f"{np.linalg.norm(Z[1] - X):.0e} but {near:.4g} at {np.linalg.norm(Z[0] - X):.0e}; "
        "cancellation costs most of the digits as points close in"
    )
    raise KernelFault("unstable", message, {"X": X, "Z": Z}, {"k(X, Z)": values})


def _traced(K: Array) -> Array:
    """With several outputs, the sum of their own kernels."""
    return K if K.ndim == 2 else np.asarray(K.trace(axis1=2, axis2=3))


def _in_company(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    """Ordinary rows alongside, or a width taken from a tight batch would look like instability."""
    count = 0 if by_construction(subject) else max(len(X), len(Z)) + 2
    others = points.spread(subject.space, count, 11)
    yield {"X": np.concatenate([X, others]), "Z": np.concatenate([Z, others])}


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    space, count = subject.space, min(subject.block // 2, _MOST_ROWS)
    special, ordinary = points.landmarks(space)[:count], points.spread(space, count, 12)
    yield from _in_company(subject, ordinary, ordinary)
    yield from _in_company(subject, special, special)
    for point in [ordinary[1]] if subject.brief else [ordinary[1], *special[1:3]]:
        rungs = points.ladder(space, point, KEPT_APART)
        yield from _in_company(subject, np.vstack([point, rungs[-3:]]), rungs)


STABLE = Check(
    "stable",
    "rounding leaves a fair share of the digits on this box",
    _judge,
    _corners,
    _in_company,
    needs=CALLABLE,
    obstacle=lambda subject: "only the given points exist, so none can be moved" if subject.space.discrete else "",
)
