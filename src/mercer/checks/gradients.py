"""A kernel's own parameter gradients against finite differences."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mercer.checks import points
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.faults import Example, Fault, Unsuited
from mercer.checks.gram_and_diag import call_extra
from mercer.checks.model import Check
from mercer.checks.rounding import OTHER_CODE, Equation, require
from mercer.checks.subject import Subject
from mercer.counterexamples.adapters import Gradient
from mercer.domains import Array

_STEPS = (1e-4, -1e-4, 1e-6, -1e-6)  # the long ones outlast float32 rounding, and the short ones a fast wave
_TOLERANCE = 1e-5  # a gradient may itself be a finite difference, as scikit-learn's is with a step of 1e-10
_MOST_PARAMETERS = 64


def _judge(k: Subject, X: Array, which: tuple[int, ...], where: str) -> None:
    """`where` is "gradient" at the parameters given, or "gradient.shifted" at others."""
    assert k.kernel.gradient
    gradient = k.kernel.gradient if where == "gradient" else k.kernel.gradient.shifted

    @functools.cache
    def slopes(key: bytes) -> Array:
        A = np.frombuffer(key).reshape(X.shape)
        shape = (len(A), len(A), len(gradient.theta))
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
    k: Subject, gradient: Gradient, where: str, index: int, slopes: Callable[[Array], Array], X: Array
) -> None:
    """The slope must lie among the forward and backward differences, which bracket it at a kink too."""
    steps = [step * max(abs(float(gradient.theta[index])), 1.0) for step in _STEPS]
    prelude = (
        f"slope = {where}.slope(X)[..., {index}]",
        f"before, after = ({where}.moved({index}, step)(X) for step in (0, {steps[2]}))",
        f"difference = (after - before) / {steps[2]}",
    )

    def sides(X: Array) -> tuple[Array, Array]:
        here = _value(k, gradient, X)
        differences = np.array([(_value(k, gradient, X, index, step) - here) / step for step in steps])
        slope = slopes(X)[..., index]
        if not np.isfinite(slope).all():
            values = {"slope": slope, "difference": differences[2]}
            raise Fault("gradient", "the gradient is not finite, though the kernel is", {"X": X}, values, prelude)
        inside = (differences.min(axis=0) <= slope) & (slope <= differences.max(axis=0))
        nearest = np.take_along_axis(differences, np.abs(differences - slope).argmin(axis=0)[None], axis=0)[0]
        return slope, np.where(inside, slope, nearest)

    try:
        require(k, Equation("gradient", "slope", "difference", sides, _TOLERANCE, rough=True, prelude=prelude), X=X)
    except Fault as fault:
        if fault.prelude != prelude:
            raise
        at = f" = {gradient.theta[index]:.3g}" * (where != "gradient")
        raise replace(fault, message=f"for {gradient.names[index]}{at}, {fault.message}") from None


def _value(k: Subject, gradient: Gradient, X: Array, index: int = 0, step: float = 0.0) -> Array:
    try:
        return k.call(lambda X: gradient.moved(index, step)(X), "k(X)", {"X": X}, (len(X), len(X)))
    except Fault:
        k(X, X)
        raise Unsuited("it cannot be evaluated at nearby parameters") from None


def _free(subject: Subject) -> list[int]:
    """The parameters to differentiate by. The logarithm of a zero parameter has no neighbours."""
    theta = subject.kernel.gradient.theta if subject.kernel.gradient else ()
    return [int(index) for index in np.flatnonzero(np.isfinite(theta))]


def _examples(subject: Subject, X: Array, Z: Array) -> Iterator[Example]:
    """Gradients are costly, so each example gets few points and one parameter."""
    free = _free(subject)
    yield {"X": np.vstack([X[:2], Z[:1]]), "which": (free[(5 * len(X) + len(Z)) % len(free)],), "where": "gradient"}


def _corners(subject: Subject) -> Iterator[Example]:
    box, free, some = subject.box, _free(subject), points.spread(subject.box, 3, 15)
    apart = np.vstack([some, some[:1], points.landmarks(box)[:1]])
    close = np.vstack([some[:1], points.ladder(box, some[0], 1e-5, 5.3)[:7]])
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
