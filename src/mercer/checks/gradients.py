"""A claimed derivative against finite differences, and a kernel's own parameter gradients in particular."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.equations import Equation, Sets, require
from mercer.checks.faults import Example, Unsuited
from mercer.checks.gram_and_diag import call_extra
from mercer.checks.model import Check
from mercer.counterexamples.adapters import Gradient
from mercer.errors import InputError
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.thresholds import (
    KINK,
    LONG_STEP,
    OTHER_CODE,
    PROPORTIONAL,
    SHORT_STEP,
    SLOPE_ERROR,
    SLOPE_ERROR_ON_DATA,
    STEPS_DISAGREE,
)

_STEPS = (LONG_STEP, -LONG_STEP, SHORT_STEP, -SHORT_STEP)
_MOST_PARAMETERS = 64


@dataclass(frozen=True)
class Derivative:
    """`slope` and `differences` take the point sets as keywords. The second gives one array for each of `_STEPS`."""

    kind: str
    subject: str  # what is differentiated by, to head a message
    slope: Callable[..., Array]
    differences: Callable[..., Array]
    prelude: tuple[str, ...]  # defines `slope` and `difference`
    unit: float = 1.0  # 1 over the variable's size


def on_either_side(difference: Callable[[float], Array]) -> Array:
    """The difference for each step. At the end of a variable's range, the other side stands in."""
    found = {}
    for step in _STEPS:
        with suppress(KernelFault, InputError):
            found[step] = difference(step)
    if not all(step in found or -step in found for step in _STEPS):
        raise Unsuited("the kernel cannot be evaluated a small step away")
    return np.array([found[step if step in found else -step] for step in _STEPS])


def at_parameters(k: CheckedKernel, evaluate: Callable[[], Array], X: Array, Z: Array) -> Array:
    """The kernel's value at the parameters to step from. If only they make it fail, that is no fault of its own."""
    try:
        return evaluate()
    except (KernelFault, InputError):
        k(X, Z)
        raise Unsuited("it cannot be evaluated at nearby parameters") from None


def require_derivative(
    k: CheckedKernel, derivative: Derivative, sets: Sets, hint: Callable[[], str] = lambda: ""
) -> None:
    """Raise `KernelFault` if the slope is wrong, with the `hint` at the end of its message."""

    def sides(**sets: Array) -> tuple[Array, Array]:
        differences = derivative.differences(**sets)
        slope = _defined(derivative, derivative.slope(**sets), differences, sets)
        return slope, _nearest_allowed(k, slope, differences)

    tolerance = SLOPE_ERROR_ON_DATA if k.space.discrete else SLOPE_ERROR
    equation = Equation(derivative.kind, "slope", "difference", sides, tolerance, rough=True)
    try:
        require(k, replace(equation, prelude=derivative.prelude, unit=derivative.unit), **sets)
    except KernelFault as fault:
        if fault.prelude != derivative.prelude:
            raise
        raise replace(fault, message=f"for {derivative.subject}, {fault.message}{hint()}") from None


def _nearest_allowed(k: CheckedKernel, slope: Array, differences: Array) -> Array:
    """The slope must lie among the forward and backward differences, which bracket it at a kink too."""
    long, short = differences[:2], differences[2:]
    if np.abs(short[0] - slope).max() <= SLOPE_ERROR * np.abs(short[0]).max():  # nearly always
        return slope
    if not (k.coarse or k.space.discrete):
        # Where the short steps agree and the long ones do not, the kernel is narrow, and those would admit anything.
        agreement = STEPS_DISAGREE * np.abs(short).min(axis=0)
        is_narrow = (np.ptp(short, axis=0) < agreement) & (np.ptp(long, axis=0) > agreement)
        long = np.where(is_narrow, short, long)
        differences = np.concatenate([long, short])
    # At a point of inflection both sides err the same way, the short steps by a hundredth of the long ones at most.
    slack = 2 * SHORT_STEP / LONG_STEP * np.abs(long - short).max(axis=0)
    inside = (differences.min(axis=0) - slack <= slope) & (slope <= differences.max(axis=0) + slack)
    nearest = np.take_along_axis(differences, np.abs(differences - slope).argmin(axis=0)[None], axis=0)[0]
    return np.where(inside, slope, nearest)


def _defined(derivative: Derivative, slope: Array, differences: Array, sets: Sets) -> Array:
    """The slope, which need not be finite at a kink, since there is no derivative there."""
    if np.isfinite(slope).all():
        return slope
    long_forward, long_backward, forward, backward = differences
    gap = np.abs(forward - backward)
    at_kink = gap > KINK * np.abs(differences).max(axis=0)
    at_kink &= gap > np.abs(long_forward - long_backward) / 2  # a smooth peak's gap shrinks with the step
    if (np.isfinite(slope) | at_kink).all():
        return np.where(np.isfinite(slope), slope, forward)
    message = "the gradient is not finite, though the kernel is"
    raise KernelFault(derivative.kind, message, sets, {"slope": slope, "difference": forward}, derivative.prelude)


def factor_of(derivative: Derivative, X: Array) -> float | None:
    """How many times the true one the slope is. It takes a whole set: one entry is a multiple of anything."""
    try:
        slope, differences = derivative.slope(X=X, Z=X), derivative.differences(X=X, Z=X)
    except (KernelFault, Unsuited):
        return None
    return multiple_of(slope, differences[:2].mean(axis=0))


def multiple_of(values: Array, others: Array) -> float | None:
    """c, if values = c · others in every entry, and neither is zero."""
    if not others.any():
        return None
    factor = float(np.vdot(values, others) / np.vdot(others, others))
    fits = np.abs(values - factor * others).max() <= PROPORTIONAL * np.abs(values).max()
    return factor if factor and fits else None


def is_about(factor: float | None, value: float) -> bool:
    return factor is not None and abs(factor - value) <= 2 * PROPORTIONAL * abs(value)


def factor_hint(factor: float | None) -> str:
    if factor is None or is_about(factor, 1) or not math.isfinite(factor):
        return ""
    return ". Its sign is wrong" if is_about(factor, -1) else f". It is {factor:.3g} times the derivative throughout"


def at_most(count: int, indices: Sequence[int]) -> tuple[int, ...]:
    """Evenly spaced, if there are more."""
    return tuple(indices[:: math.ceil(len(indices) / count)])


def one_of(indices: Sequence[int], X: Array, Z: Array) -> tuple[int]:
    """Derivatives are costly, so a generated example tries only one, which its sizes pick."""
    return (indices[(5 * len(X) + len(Z)) % len(indices)],)


def _judge(k: CheckedKernel, X: Array, which: tuple[int, ...], where: str) -> None:
    """`where` is "gradient" at the parameters given, or "gradient.shifted" at others."""
    assert k.kernel.gradient
    gradient = k.kernel.gradient if where == "gradient" else k.kernel.gradient.shifted

    @functools.cache
    def slopes(key: bytes) -> Array:
        A = np.frombuffer(key).reshape(X.shape)
        shape = (*k.flat_shape(len(A), len(A)), len(gradient.theta))
        return call_extra(k, "gradient", lambda A: gradient.slope(A), f"{where}.slope(X)", A, shape, finite=False)

    excuses = []
    for index in which:
        try:
            _compare(k, gradient, where, index, lambda A: slopes(A.tobytes()), X)
        except Unsuited as excuse:
            excuses.append(excuse)
    if len(excuses) == len(which):
        raise excuses[0]
    if beside := gradient.beside:

        def sides(X: Array) -> tuple[Array, Array]:
            expected = _value(k, gradient, X)
            return call_extra(k, "gradient", beside, "gradient.beside(X)", X, expected.shape), expected

        require(k, Equation("beside", "gradient.beside(X)", "gram(X)", sides, OTHER_CODE), X=X)


def _compare(
    k: CheckedKernel, gradient: Gradient, where: str, index: int, slopes: Callable[[Array], Array], X: Array
) -> None:
    size = max(abs(float(gradient.theta[index])), 1.0)
    prelude = (
        f"slope = {where}.slope(X)[..., {index}]",
        f"before, after = ({where}.moved({index}, step)(X) for step in (0, {SHORT_STEP * size}))",
        f"difference = (after - before) / {SHORT_STEP * size}",
    )

    def differences(X: Array) -> Array:
        here = _value(k, gradient, X)
        return on_either_side(lambda step: (_moved(k, gradient, X, index, step * size) - here) / (step * size))

    name = gradient.names[index]
    if where != "gradient":
        name += f" = {gradient.theta[index]:.3g}"
    derivative = Derivative("gradient", name, lambda X: slopes(X)[..., index], differences, prelude)
    require_derivative(k, derivative, {"X": X})


def _moved(k: CheckedKernel, gradient: Gradient, X: Array, index: int, step: float) -> Array:
    return k.call(lambda X: gradient.moved(index, step)(X), "k(X)", {"X": X}, k.flat_shape(len(X), len(X)))


def _value(k: CheckedKernel, gradient: Gradient, X: Array) -> Array:
    return at_parameters(k, lambda: _moved(k, gradient, X, 0, 0.0), X, X)


def _free(subject: CheckedKernel) -> list[int]:
    """The parameters to differentiate by. The logarithm of a zero parameter has no neighbours."""
    theta = subject.kernel.gradient.theta if subject.kernel.gradient else ()
    return [int(index) for index in np.flatnonzero(np.isfinite(theta))]


def _examples(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    rows = 2 if subject.outputs == 1 else 1
    yield {"X": np.vstack([X[:rows], Z[:1]]), "which": one_of(_free(subject), X, Z), "where": "gradient"}


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    rows = points.near_and_far(subject.space)
    apart, close = rows[:5], np.delete(rows, np.s_[1:5], axis=0)
    if subject.outputs > 1:  # a library differentiates each entry on its own
        apart, close = apart[[0, 1, 3]], close[[0, 2, 4]]
    for where in ["gradient"] if subject.brief else ["gradient", "gradient.shifted"]:
        for X in (apart, close):
            yield {"X": X, "which": at_most(_MOST_PARAMETERS, _free(subject)), "where": where}


GRADIENT = Check(
    "gradient",
    "parameter gradients agree with finite differences",
    _judge,
    _corners,
    _examples,
    needs=(*ENTRYWISE, "finite", "gram"),
    obstacle=lambda subject: "" if _free(subject) else "the kernel offers no gradient",
)
