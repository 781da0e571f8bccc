"""The extras that a kernel may offer: a call on one set, and its diagonal."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE, by_construction, largest_square
from mercer.checks.equations import Equation, require
from mercer.checks.faults import TAMPERING, Example, NotApplicable
from mercer.checks.model import Check, as_one_set
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.thresholds import OTHER_CODE


def call_extra(
    subject: CheckedKernel,
    kind: str,
    function: Callable[..., Any],
    source: str,
    X: Array,
    *shapes: tuple[int, ...],
    finite: bool = True,
) -> Array:
    """Call an extra. Its faults belong to its own check, unless it tampers with its argument."""
    try:
        return subject.call(function, source, {"X": X}, *shapes, finite=finite)
    except KernelFault as fault:
        if "raised NotImplementedError" in fault.message:
            raise NotApplicable("not implemented") from None
        if fault.kind in TAMPERING:
            raise
        raise dataclasses.replace(fault, kind=kind) from None


def _one_set(k: CheckedKernel) -> tuple[Callable[[Array], Any], str]:
    """Without a k(X), code may still take a short cut when Z is the very same array."""
    if k.kernel.gram:
        return k.kernel.gram, "gram(X)"
    return lambda X: k.quickest(X, X), k.flat_source("X", "X")


def _gram(k: CheckedKernel, X: Array, n: int = 0) -> None:
    function, source = _one_set(k)
    i = np.arange(max(n, len(X))) % len(X)

    def sides(X: Array) -> tuple[Array, Array]:
        expected = k.flat(k(X, X).take(i, axis=1).take(i, axis=0))
        shapes = [expected.shape, expected.shape[:1]] if k.kernel.gram else [expected.shape]
        actual = call_extra(k, "gram", function, source, X[i], *shapes)
        if actual.ndim == 1:  # in some libraries k(X) is the diagonal
            return actual, np.maximum(np.diag(expected), actual)
        np.fill_diagonal(expected, np.maximum(np.diag(expected), np.diag(actual)))  # white noise
        return actual, expected

    prelude = (f"X = X[np.arange({n}) % len(X)]",) if n > len(X) else ()
    require(k, Equation("gram", source, k.flat_source("X", "X.copy()"), sides, OTHER_CODE, prelude=prelude), X=X)


def _diag(k: CheckedKernel, X: Array) -> None:
    function, source = _one_set(k)

    def sides(X: Array) -> tuple[Array, Array]:
        assert k.kernel.diag
        plain, whole = np.diag(k.flat(k(X, X))), call_extra(k, "gram", function, source, X)
        actual = call_extra(k, "diag", k.kernel.diag, "diag(X)", X, plain.shape)
        return actual, np.diag(whole) if whole.ndim == 2 else plain

    require(k, Equation("diag", "diag(X)", f"np.diag({source})", sides, OTHER_CODE), X=X)


def _varied_sets(subject: CheckedKernel) -> Iterator[Example]:
    return points.varied_sets(subject.space, subject.block)


def _gram_corners(subject: CheckedKernel) -> Iterator[Example]:
    yield from _varied_sets(subject)
    if (subject.kernel.gram and not subject.space.has_items) or not subject.slow:
        yield {"X": points.spread(subject.space, 31, 14), "n": largest_square(subject)}


GRAM = Check(
    "gram",
    "k(X), or k(X, X) on one array, is the usual matrix plus any white noise",
    _gram,
    _gram_corners,
    as_one_set,
    needs=(*ENTRYWISE, "finite", "size"),
    obstacle=by_construction,
)
DIAG = Check(
    "diag",
    "diag(X) is the diagonal of the Gram matrix",
    _diag,
    _varied_sets,
    as_one_set,
    needs=(*ENTRYWISE, "finite", "gram"),
    obstacle=lambda subject: "" if subject.kernel.diag else "the kernel has no diag",
)
