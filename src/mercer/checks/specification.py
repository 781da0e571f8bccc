"""Checks made on request. A wrong formula is often still a valid kernel, and only these can tell."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.contract import varied
from mercer.checks.equations import Equation, require
from mercer.checks.faults import Example, Inconclusive, Unsuited, mismatch
from mercer.checks.model import Check
from mercer.counterexamples.adapters import parameters_named_by
from mercer.errors import InputError
from mercer.properties.bounds import carrying, chance_error
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.libraries.model import as_keywords
from mercer.subject.thresholds import KEPT_APART, OTHER_CODE, SHIFTED_CODE

_FEWEST_RANDOM = 16  # features
_EVEN_SHARE = 0.1  # of the features carry each row's weight: two thirds of Fourier features do, and a sixth of ReLUs
_WIDEST_BOUND = 0.75  # of k(x, x)


def _trusted(
    k: CheckedKernel, function: Callable[..., Any], source: str, inputs: dict[str, Array], *shapes: tuple[int, ...]
) -> Array:
    """Call the user's oracle. Its faults are not the kernel's."""
    try:
        return k.call(lambda *sets: np.array(function(*(X.copy() for X in sets))), source, inputs, *shapes)
    except KernelFault as fault:
        if fault.kind == "not_finite":
            raise Unsuited(f"{source} is not finite") from None
        raise InputError(fault.message) from None


def _require_agreement(k: CheckedKernel, equation: Equation, X: Array, Z: Array) -> None:
    """With the user's oracle, which is other code and may be the noisier of the two."""
    require(k, replace(equation, tolerance=k.settings.tolerance or OTHER_CODE, rough=True), X=X, Z=Z)


def _reference(k: CheckedKernel, X: Array, Z: Array) -> None:
    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        actual, shape = k(X, Z), k.flat_shape(len(X), len(Z))
        return actual, k.in_blocks(_trusted(k, k.reference.matrix, "reference(X, Z)", {"X": X, "Z": Z}, shape))

    source = k.blocks_source(k.reference.source.replace("kernel", "reference", 1))
    _require_agreement(k, Equation("reference", "k(X, Z)", source, sides), X, Z)


def _mapped(k: CheckedKernel, X: Array) -> Array:
    assert k.settings.features
    features = functools.partial(k.settings.features, **parameters_named_by(k.settings.features, k.parameters))
    return _trusted(k, lambda X: features(k.space.decoded(X)), "features(X)", {"X": X})


def _exact_features(k: CheckedKernel, X: Array, Z: Array) -> None:
    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        left, right = _mapped(k, X), _mapped(k, Z)
        if left.ndim != 2 or (len(left), *right.shape) != (*k.flat_shape(len(X), len(Z)), left.shape[1]):
            each = "point and output" if k.outputs > 1 else "point"
            raise InputError(
                f"features(X) must return one row for each {each}, always of one length, but it gave shapes "
                f"{left.shape} and {right.shape} for {len(X)} and {len(Z)} points"
            )
        return k.flat(k(X, Z)), left @ right.T

    _require_agreement(k, Equation("features", *_sources(k), sides), X, Z)


def _sources(k: CheckedKernel) -> tuple[str, str]:
    keywords = as_keywords(parameters_named_by(k.settings.features, k.parameters))
    left, right = (", ".join([name, *keywords]) for name in "XZ")
    return k.flat_source("X", "Z"), f"features({left}) @ features({right}).T"


def _about_chance(k: CheckedKernel) -> str:
    """Tell whether the features are random ones, which the kernel equals only on average.

    Those miss it at ordinary points, and share a row's weight evenly even on an axis, where an exact map has zeros.
    """
    if k.outputs > 1 or k.space.discrete or k.settings.tolerance:
        return ""
    X = np.vstack([k.space.project(np.eye(1, k.space.dim) * k.space.high), points.spread(k.space, 3, 19)])
    try:
        _exact_features(k, X, X[1:])
    except Unsuited:
        return ""
    except KernelFault as fault:
        if fault.kind != "features":
            return ""
    else:
        return ""
    features = _mapped(k, X)
    count = features.shape[1]
    if count <= max(_FEWEST_RANDOM, 2 * k.space.dim) or (carrying(features) < _EVEN_SHARE * count).any():
        return ""
    k.memo["has random features"] = True
    share = float((chance_error(features, features).diagonal() / (features**2).sum(axis=1)).min())
    if not share < _WIDEST_BOUND:
        raise Inconclusive(f"{count} random features are too few to tell; check_estimator pools many seeds")
    return f"as {count} random features: within a sampling error of about {share:.0%}, and not exactly"


def _features(k: CheckedKernel, X: Array, Z: Array) -> None:
    if not k.memo.get("has random features"):
        _exact_features(k, X, Z)
        return
    left, right = _mapped(k, X), _mapped(k, Z)
    actual, estimate, bound = k.flat(k(X, Z)), left @ right.T, chance_error(left, right)
    is_beyond = np.abs(estimate - actual) > bound
    if is_beyond.any():
        values = dict(zip(_sources(k), (actual, estimate), strict=True))
        fault = mismatch("features", {"X": X, "Z": Z}, values, among=is_beyond)
        fault.message += f"; with {left.shape[1]} random features, chance explains {bound[fault.entry]:.2g} at most"
        raise fault


def _stationary(k: CheckedKernel, X: Array, Z: Array, to: Array) -> None:
    """Shift both sets so that X[0] comes as near to `to` as the box allows."""
    # On a grid of the box's coarsest rounding the shift is exact, which matters to a kernel that is steep at zero.
    grid = np.spacing(2 * k.space.magnitude)
    X, Z = (k.space.project(np.rint(rows / grid) * grid) for rows in (X, Z))
    both = np.vstack([X, Z])
    shift = np.clip(to[0] - X[0], k.space.low - both.min(axis=0), k.space.high - both.max(axis=0))
    A, B = (k.space.project(rows + np.trunc(shift / grid) * grid) for rows in (X, Z))
    if np.array_equal(A, X) or not np.array_equal(A[:, None] - B, X[:, None] - Z):
        raise Unsuited("the points cannot be shifted within the box")
    equation = Equation(
        "not_stationary", "k(A, B)", "k(X, Z)", lambda X, Z, A, B: (k(A, B), k(X, Z)), SHIFTED_CODE, rough=True
    )
    require(k, equation, X=X, Z=Z, A=A, B=B)


def _everywhere(subject: CheckedKernel) -> Iterator[Example]:
    yield from varied(subject)
    space, count = subject.space, subject.block
    special = points.landmarks(space)
    yield {"X": points.spread(space, count, 16), "Z": points.spread(space, count, 17)}
    for point in special[:3]:  # a kernel that grows is wrong by least, relatively, where it is largest
        rungs = points.ladder(space, point, KEPT_APART)
        yield from ({"X": rungs[at : at + 4], "Z": rungs[at + 1 : at + 3]} for at in range(0, len(rungs) - 1, 3))


def _shifts(subject: CheckedKernel) -> Iterator[Example]:
    space = subject.space
    for example in varied(subject):
        for start, to in zip(points.landmarks(space)[:3], points.spread(space, 3, 18), strict=False):
            yield {**{name: points.toward(space, X, start, 0.7) for name, X in example.items()}, "to": to[None]}


REFERENCE = Check(
    "reference",
    "k(X, Z) agrees with the reference kernel",
    _reference,
    _everywhere,
    needs=ENTRYWISE,
    request="reference",
)
FEATURES = Check(
    "features",
    "k(X, Z) = φ(X) φ(Z)ᵀ for the given feature map",
    _features,
    _everywhere,
    needs=ENTRYWISE,
    search=_about_chance,
    request="features",
)
STATIONARY = Check(
    "stationary",
    "shifting both sets alike changes nothing",
    _stationary,
    _shifts,
    lambda subject, X, Z: [{"X": X, "Z": Z, "to": points.spread(subject.space, 1, 5 * len(X) + len(Z))}],
    needs=ENTRYWISE,
    request="stationary",
)
