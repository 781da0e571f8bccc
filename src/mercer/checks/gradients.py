"""A kernel's own parameter gradients against finite differences."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from mercer.checks import points
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.differences import SHOWN, STEPS, Derivative, on_either_side, require_derivative
from mercer.checks.faults import Example, Fault, Unsuited
from mercer.checks.gram_and_diag import call_extra
from mercer.checks.model import Check
from mercer.checks.rounding import OTHER_CODE, Equation, require
from mercer.checks.subject import Subject
from mercer.counterexamples.adapters import Gradient
from mercer.subject.domains import Array

_MOST_PARAMETERS = 64


def _judge(k: Subject, X: Array, which: tuple[int, ...], where: str) -> None:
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
    k: Subject, gradient: Gradient, where: str, index: int, slopes: Callable[[Array], Array], X: Array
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


def _moved(k: Subject, gradient: Gradient, X: Array, index: int, step: float) -> Array:
    return k.call(lambda X: gradient.moved(index, step)(X), "k(X)", {"X": X}, k.flat_shape(len(X), len(X)))


def _value(k: Subject, gradient: Gradient, X: Array) -> Array:
    try:
        return _moved(k, gradient, X, 0, 0.0)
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
    yield {
        "X": np.vstack([X[: 2 if subject.outputs == 1 else 1], Z[:1]]),
        "which": (free[(5 * len(X) + len(Z)) % len(free)],),
        "where": "gradient",
    }


def _corners(subject: Subject) -> Iterator[Example]:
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
