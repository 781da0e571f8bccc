"""A claimed derivative against finite differences, and a kernel's own parameter gradients in particular."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.equations import Equation, require
from mercer.checks.faults import Example, Unsuited
from mercer.checks.gram_and_diag import call_extra
from mercer.checks.model import Check
from mercer.counterexamples.adapters import Gradient
from mercer.errors import InputError
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.thresholds import OTHER_CODE

# Relative to the variable's size. The long steps outlast float32 rounding, and the short ones a fast wave.
STEPS = (1e-4, -1e-4, 1e-6, -1e-6)
SHOWN = 2  # the step that a failure's script takes
_TOLERANCE = 1e-5  # a gradient may itself be a finite difference, as scikit-learn's is with a step of 1e-10
_TOLERANCE_ON_DATA = 1e-3  # where rounding cannot be redrawn: a root errs by 1e-8 at zero, over a step of 1e-4
_PROPORTIONAL = 1e-3  # of the slope: what may remain once the best multiple of the differences is taken away
_NARROW = 0.05  # of a slope: steps that disagree by more are too long for the kernel's length
_KINK = 0.1  # of the largest difference: the least gap between the two sides' slopes at a kink

_MOST_PARAMETERS = 64


@dataclass(frozen=True)
class Derivative:
    """`slope` and `differences` take the point sets as keywords. The second gives one array for each of `STEPS`."""

    kind: str
    subject: str  # what is differentiated by, to head a message
    slope: Callable[..., Array]
    differences: Callable[..., Array]
    prelude: tuple[str, ...]  # defines `slope` and `difference`
    unit: float = 1.0  # 1 over the variable's size


def on_either_side(difference: Callable[[float], Array]) -> Array:
    """The difference for each step. At the end of a variable's range, the other side stands in."""
    found = {}
    for step in STEPS:
        with suppress(KernelFault, InputError):
            found[step] = difference(step)
    if not all(step in found or -step in found for step in STEPS):
        raise Unsuited("the kernel cannot be evaluated a small step away")
    return np.array([found[step if step in found else -step] for step in STEPS])


def require_derivative(k: CheckedKernel, derivative: Derivative, **sets: Array) -> None:
    """The slope must lie among the forward and backward differences, which bracket it at a kink too."""

    def sides(**sets: Array) -> tuple[Array, Array]:
        differences = derivative.differences(**sets)
        slope = _defined(derivative, derivative.slope(**sets), differences, sets)
        if np.abs(differences[SHOWN] - slope).max() <= _TOLERANCE * np.abs(differences[SHOWN]).max():  # nearly always
            return slope, slope
        if not (k.coarse or k.space.discrete):
            differences = _without_long_steps(differences)
        # At a point of inflection both sides err the same way, the short steps by a hundredth of the long ones at most.
        slack = 2 * STEPS[SHOWN] / STEPS[0] * np.abs(differences[:SHOWN] - differences[SHOWN:]).max(axis=0)
        inside = (differences.min(axis=0) - slack <= slope) & (slope <= differences.max(axis=0) + slack)
        nearest = np.take_along_axis(differences, np.abs(differences - slope).argmin(axis=0)[None], axis=0)[0]
        return slope, np.where(inside, slope, nearest)

    tolerance = _TOLERANCE_ON_DATA if k.space.discrete else _TOLERANCE
    equation = Equation(derivative.kind, "slope", "difference", sides, tolerance, rough=True)
    try:
        require(k, replace(equation, prelude=derivative.prelude, unit=derivative.unit), **sets)
    except KernelFault as fault:
        if fault.prelude != derivative.prelude:
            raise
        raise replace(fault, message=f"for {derivative.subject}, {fault.message}") from None


def multiple_of(slope: Array, differences: Array) -> float | None:
    """c, if slope = c · (central difference) in every entry, and neither is zero."""
    central = differences[:2].mean(axis=0)
    factor = float(np.vdot(slope, central) / np.vdot(central, central)) if central.any() else 0.0
    fits = np.abs(slope - factor * central).max() <= _PROPORTIONAL * np.abs(slope).max()
    return factor if factor and fits else None


def is_about(factor: float | None, value: float) -> bool:
    return factor is not None and abs(factor - value) <= 2 * _PROPORTIONAL * abs(value)


def _without_long_steps(differences: Array) -> Array:
    """Where the short steps agree and the long ones do not, the kernel is narrow, and those would admit anything."""
    long, short = differences[:SHOWN], differences[SHOWN:]
    agreement = _NARROW * np.abs(short).min(axis=0)
    is_narrow = (np.ptp(short, axis=0) < agreement) & (np.ptp(long, axis=0) > agreement)
    return np.concatenate([np.where(is_narrow, short, long), short])


def _defined(derivative: Derivative, slope: Array, differences: Array, sets: Mapping[str, Array]) -> Array:
    """The slope, which need not be finite at a kink, since there is no derivative there."""
    if np.isfinite(slope).all():
        return slope
    forward, backward = differences[SHOWN:]
    at_kink = np.abs(forward - backward) > _KINK * np.abs(differences).max(axis=0)
    at_kink &= np.abs(forward - backward) > np.abs(differences[0] - differences[1]) / 2  # a smooth peak's gap shrinks
    if (np.isfinite(slope) | at_kink).all():
        return np.where(np.isfinite(slope), slope, forward)
    values = {"slope": slope, "difference": forward}
    raise KernelFault(
        derivative.kind, "the gradient is not finite, though the kernel is", sets, values, derivative.prelude
    )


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
        f"before, after = ({where}.moved({index}, step)(X) for step in (0, {STEPS[SHOWN] * size}))",
        f"difference = (after - before) / {STEPS[SHOWN] * size}",
    )

    def differences(X: Array) -> Array:
        here = _value(k, gradient, X)
        return on_either_side(lambda step: (_moved(k, gradient, X, index, step * size) - here) / (step * size))

    name = gradient.names[index] + f" = {gradient.theta[index]:.3g}" * (where != "gradient")
    require_derivative(k, Derivative("gradient", name, lambda X: slopes(X)[..., index], differences, prelude), X=X)


def _moved(k: CheckedKernel, gradient: Gradient, X: Array, index: int, step: float) -> Array:
    return k.call(lambda X: gradient.moved(index, step)(X), "k(X)", {"X": X}, k.flat_shape(len(X), len(X)))


def _value(k: CheckedKernel, gradient: Gradient, X: Array) -> Array:
    try:
        return _moved(k, gradient, X, 0, 0.0)
    except KernelFault:
        k(X, X)
        raise Unsuited("it cannot be evaluated at nearby parameters") from None


def _free(subject: CheckedKernel) -> list[int]:
    """The parameters to differentiate by. The logarithm of a zero parameter has no neighbours."""
    theta = subject.kernel.gradient.theta if subject.kernel.gradient else ()
    return [int(index) for index in np.flatnonzero(np.isfinite(theta))]


def _examples(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    """Gradients are costly, so each example gets few points and one parameter."""
    free = _free(subject)
    yield {
        "X": np.vstack([X[: 2 if subject.outputs == 1 else 1], Z[:1]]),
        "which": (free[(5 * len(X) + len(Z)) % len(free)],),
        "where": "gradient",
    }


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    free, rows = _free(subject), points.near_and_far(subject.space)
    apart, close = rows[:5], np.delete(rows, np.s_[1:5], axis=0)
    if subject.outputs > 1:  # a library differentiates each entry on its own
        apart, close = apart[[0, 1, 3]], close[[0, 2, 4]]
    for where in ("gradient", "gradient.shifted")[: 1 if subject.brief else 2]:
        for X in (apart, close):
            yield {"X": X, "which": tuple(free[:: -(-len(free) // _MOST_PARAMETERS)]), "where": where}


GRADIENT = Check(
    "gradient",
    "parameter gradients agree with finite differences",
    _judge,
    _corners,
    _examples,
    needs=(*ENTRYWISE, "finite", "gram"),
    obstacle=lambda subject: "" if _free(subject) else "the kernel offers no gradient",
)
