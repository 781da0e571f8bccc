"""The extras that a kernel may offer: its diagonal, a call on one set, and parameter gradients."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mercer.counterexamples.domains import Array
from mercer.properties.checks import points
from mercer.properties.checks.consistency import ENTRYWISE, by_construction, largest_square
from mercer.properties.checks.model import Check, Example, Fault, Unsuited, as_one_set
from mercer.properties.checks.rounding import OTHER_CODE, Equation, require
from mercer.properties.checks.subject import Subject

_STEPS = (1e-4, -1e-4, 1e-6, -1e-6)  # the long ones outlast float32 rounding, and the short ones a fast wave
_MOST_PARAMETERS = 64


def _extra(
    subject: Subject, kind: str, function: Callable[..., Any], source: str, X: Array, *shapes: tuple[int, ...]
) -> Array:
    """Call an extra. Its faults belong to its own check, unless it tampers with its argument."""
    try:
        return subject.call(function, source, {"X": X}, *shapes)
    except Fault as fault:
        if "raised NotImplementedError" in fault.message:
            raise Unsuited("not implemented") from None
        raise (
            fault if fault.kind in ("changed_argument", "aliased") else dataclasses.replace(fault, kind=kind)
        ) from None


def _one_set(k: Subject) -> tuple[Callable[[Array], Any], str]:
    """Without a k(X), code may still take a short cut when Z is the very same array."""
    return (k.kernel.gram, "adapted.gram(X)") if k.kernel.gram else (lambda X: k.kernel.matrix(X, X), "k(X, X)")


def _gram(k: Subject, X: Array, n: int = 0) -> None:
    function, source = _one_set(k)
    i = np.arange(max(n, len(X))) % len(X)

    def sides(X: Array) -> tuple[Array, Array]:
        expected = k(X, X)[i][:, i]
        actual = _extra(k, "gram", function, source, X[i], expected.shape, *[(len(i),)] * bool(k.kernel.gram))
        if actual.ndim == 1:  # in some libraries k(X) is the diagonal
            return actual, np.maximum(np.diag(expected), actual)
        np.fill_diagonal(expected, np.maximum(np.diag(expected), np.diag(actual)))  # white noise
        return actual, expected

    prelude = (f"X = X[np.arange({n}) % len(X)]",) * (n > len(X))
    require(k, Equation("gram", source, "k(X, X.copy())", sides, OTHER_CODE, prelude=prelude), X=X)


def _diag(k: Subject, X: Array) -> None:
    function, source = _one_set(k)

    def sides(X: Array) -> tuple[Array, Array]:
        assert k.kernel.diag
        plain, whole = np.diag(k(X, X)), _extra(k, "gram", function, source, X)
        actual = _extra(k, "diag", k.kernel.diag, "adapted.diag(X)", X, (len(X),))
        return actual, np.diag(whole) if whole.ndim == 2 else plain

    require(k, Equation("diag", "adapted.diag(X)", f"np.diag({source})", sides, OTHER_CODE), X=X)


def _gradient(k: Subject, X: Array, which: tuple[int, ...]) -> None:
    """The slope must lie among the forward and backward differences, which bracket it at a kink too."""
    gradient = k.kernel.gradient
    assert gradient
    slopes: dict[bytes, Array] = {}

    def value(X: Array, index: int, step: float) -> Array:
        try:
            return k.call(gradient.moved(index, step), "k(X)", {"X": X}, (len(X), len(X)))
        except Fault:
            k(X, X)
            raise Unsuited("it cannot be evaluated at nearby parameters") from None

    for index in which:
        scale = max(abs(gradient.theta[index]), 1.0)

        def sides(X: Array, index: int = index, scale: float = scale) -> tuple[Array, Array]:
            here = value(X, 0, 0.0)
            if (key := X.tobytes()) not in slopes:
                shape = (len(X), len(X), len(gradient.theta))
                slopes[key] = _extra(k, "gradient", gradient.slope, "adapted.gradient.slope(X)", X, shape)
            differences = np.array([(value(X, index, step * scale) - here) / (step * scale) for step in _STEPS])
            slope = slopes[key][..., index]
            inside = (differences.min(axis=0) <= slope) & (slope <= differences.max(axis=0))
            nearest = np.take_along_axis(differences, np.abs(differences - slope).argmin(axis=0)[None], axis=0)[0]
            return slope, np.where(inside, slope, nearest)

        step = _STEPS[2] * scale
        prelude = (
            f"gradient = adapted.gradient.slope(X)[..., {index}]",
            f"before, after = (adapted.gradient.moved({index}, step)(X) for step in (0, {step}))",
            f"difference = (after - before) / {step}",
        )
        try:
            require(k, Equation("gradient", "gradient", "difference", sides, 1e-5, rough=True, prelude=prelude), X=X)
        except Fault as fault:
            about = f"for {gradient.names[index]}, " * (fault.prelude == prelude)
            raise dataclasses.replace(fault, message=about + fault.message) from None


def _free(subject: Subject) -> list[int]:
    """The parameters to differentiate by. The logarithm of a zero parameter has no neighbours."""
    theta = subject.kernel.gradient.theta if subject.kernel.gradient else ()
    return [int(index) for index in np.flatnonzero(np.isfinite(theta))]


def _varied_sets(subject: Subject) -> Iterator[Example]:
    return points.varied_sets(subject.box, subject.block)


def _gram_corners(subject: Subject) -> Iterator[Example]:
    yield from _varied_sets(subject)
    yield {"X": points.spread(subject.box, 31, 14), "n": largest_square(subject)}


def _gradient_examples(subject: Subject, X: Array, Z: Array) -> Iterator[Example]:
    """Gradients are costly, so each example gets few points and one parameter."""
    free = _free(subject)
    yield {"X": np.vstack([X[:2], Z[:1]]), "which": (free[(5 * len(X) + len(Z)) % len(free)],)}


def _gradient_corners(subject: Subject) -> Iterator[Example]:
    free, X = _free(subject), points.spread(subject.box, 3, 15)
    which = tuple(free[:: -(-len(free) // _MOST_PARAMETERS)])
    yield {"X": np.vstack([X, X[:1], points.landmarks(subject.box)[:1]]), "which": which}
    yield {"X": np.vstack([X[:1], points.ladder(subject.box, X[0], 1e-5, 5.3)[:7]]), "which": which}


GRAM = Check(
    "gram",
    "k(X), or k(X, X) on one array, is the usual matrix plus any white noise",
    _gram,
    _gram_corners,
    as_one_set,
    needs=(*ENTRYWISE, "size"),
    obstacle=by_construction,
)
DIAG = Check(
    "diag",
    "diag(X) is the diagonal of the Gram matrix",
    _diag,
    _varied_sets,
    as_one_set,
    needs=(*ENTRYWISE, "gram"),
    obstacle=lambda subject: "" if subject.kernel.diag else "the kernel has no diag",
)
GRADIENT = Check(
    "gradient",
    "parameter gradients agree with finite differences",
    _gradient,
    _gradient_corners,
    _gradient_examples,
    needs=(*ENTRYWISE, "gram"),
    obstacle=lambda subject: "" if _free(subject) else "the kernel offers no gradient",
)
