"""A claimed derivative against finite differences."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from mercer.checks.faults import Fault, Unsuited
from mercer.checks.rounding import Equation, require
from mercer.checks.subject import Subject
from mercer.errors import InputError
from mercer.subject.domains import Array

# Relative to the variable's size. The long steps outlast float32 rounding, and the short ones a fast wave.
STEPS = (1e-4, -1e-4, 1e-6, -1e-6)
SHOWN = 2  # the step that a failure's script takes
_TOLERANCE = 1e-5  # a gradient may itself be a finite difference, as scikit-learn's is with a step of 1e-10
_TOLERANCE_ON_DATA = 1e-3  # where rounding cannot be redrawn: a root errs by 1e-8 at zero, over a step of 1e-4
_PROPORTIONAL = 1e-3  # of the slope: what may remain once the best multiple of the differences is taken away
_NARROW = 0.05  # of a slope: steps that disagree by more are too long for the kernel's length
_KINK = 0.1  # of the largest difference: the least gap between the two sides' slopes at a kink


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
        with suppress(Fault, InputError):
            found[step] = difference(step)
    if not all(step in found or -step in found for step in STEPS):
        raise Unsuited("the kernel cannot be evaluated a small step away")
    return np.array([found[step if step in found else -step] for step in STEPS])


def require_derivative(k: Subject, derivative: Derivative, **sets: Array) -> None:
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
    except Fault as fault:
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
    raise Fault(derivative.kind, "the gradient is not finite, though the kernel is", sets, values, derivative.prelude)
