"""Derivatives in the points: ∂k/∂x, written by hand or automatic, and the blocks of a derivative kernel."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.faults import Example
from mercer.checks.given_gradient import call_gradient, gradient_source
from mercer.checks.gradients import (
    Derivative,
    at_most,
    factor_hint,
    factor_of,
    is_about,
    multiple_of,
    on_either_side,
    one_of,
    require_derivative,
)
from mercer.checks.model import Check
from mercer.errors import InputError
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array, Box
from mercer.subject.error import Matrix
from mercer.subject.libraries.model import is_complex
from mercer.subject.thresholds import LEAST_STEP, LONG_STEP, SHORT_STEP

_MOST_AXES, _MOST_COLUMNS = 32, 8  # of more, this many are tried, evenly spaced
_AUTOMATIC_AXES, _AUTOMATIC_ROWS = 4, 3  # each pair takes a backward pass
_NEARBY = 0.05  # of the way to another point


def _differences(k: CheckedKernel, function: Matrix, axis: int, X: Array, Z: Array) -> Array:
    """(f(X + h e, Z) − f(X, Z)) / h for each step h along the axis, with h as it is after rounding."""
    here = function(X, Z)

    def difference(step: float) -> Array:
        moved = X.copy()
        moved[:, axis] += step * _length(k, axis)
        return np.asarray(((function(moved, Z) - here).T / (moved - X)[:, axis]).T)

    return on_either_side(difference)


def _length(k: CheckedKernel, axis: int) -> float:
    """The axis's width, unless the shortest step would then be lost in the rounding of a coordinate."""
    least = float(k.space.magnitude[axis]) * LEAST_STEP / SHORT_STEP
    return max(float(k.space.widths[axis]), least) or 1.0


def _compare(k: CheckedKernel, derivative: Derivative, X: Array, Z: Array) -> None:
    require_derivative(k, derivative, {"X": X, "Z": Z}, lambda: factor_hint(factor_of(derivative, _ordinary(k))))


def _ordinary(k: CheckedKernel) -> Array:
    """Points near and far, and off the edges, so that every step stays in the box."""
    return points.generic(k.space, points.near_and_far(k.space))


def _along(
    k: CheckedKernel, kind: str, axis: int, slope: Matrix, source: str, function: Matrix, index: str = ""
) -> Derivative:
    """The claim that `slope`, written as `source`, is the derivative of `function`, which is k(X, Z)`index`."""
    step = SHORT_STEP * _length(k, axis)
    prelude = (
        f"slope = {source}",
        f"difference = (k(X + {step!r} * np.eye({k.space.dim})[{axis}], Z) - k(X, Z)){index} / {step!r}",
    )
    differences = partial(_differences, k, function, axis)
    return Derivative(kind, f"x[{axis}]", slope, differences, prelude, 1 / _length(k, axis))


def _input_gradient(k: CheckedKernel, X: Array, Z: Array, axes: tuple[int, ...]) -> None:
    source = gradient_source(k, "input_gradient", k.parameters)

    def slope(axis: int, X: Array, Z: Array) -> Array:
        gradient = call_gradient(k, "input_gradient", k.parameters, X, Z)
        if gradient.shape[-1] != k.space.dim:
            message = f"input_gradient(X, Z) gives {gradient.shape[-1]} derivatives in {k.space.dim} dimensions"
            raise KernelFault("input_gradient", message, {"X": X, "Z": Z}, {source: gradient})
        return gradient[..., axis]

    for axis in axes:
        derivative = _along(k, "input_gradient", axis, partial(slope, axis), f"{source}[..., {axis}]", k)
        _compare(k, derivative, X, Z)


def _automatic_gradient(k: CheckedKernel, X: Array, Z: Array) -> None:
    automatic, source = k.kernel.input_gradient, "adapted.input_gradient(X, Z)"
    assert automatic is not None
    known: dict[tuple[bytes, bytes], Array] = {}

    def slope(axis: int, X: Array, Z: Array) -> Array:
        if (key := (X.tobytes(), Z.tobytes())) not in known:
            known[key] = k.call(automatic, source, {"X": X, "Z": Z}, (len(X), len(Z), k.space.dim), finite=False)
        return known[key][..., axis]

    for axis in at_most(_AUTOMATIC_AXES, range(k.space.dim)):
        derivative = _along(k, "input_gradient", axis, partial(slope, axis), f"{source}[..., {axis}]", k)
        require_derivative(k, replace(derivative, subject=f"x[{axis}], by automatic differentiation"), {"X": X, "Z": Z})


def _few_pairs(k: CheckedKernel) -> Iterator[Example]:
    """Equal points are where it fails: the root of a square has no derivative there, even if the kernel has."""
    X = points.generic(k.space, points.spread(k.space, _AUTOMATIC_ROWS))
    yield {"X": X, "Z": np.vstack([X, points.toward(k.space, X[:1], X[1], _NEARBY)])}


def has_automatic_gradient(k: CheckedKernel) -> bool:
    """Off a sphere or a table, a kernel need have no value."""
    return k.kernel.input_gradient is not None and k.outputs == 1 and isinstance(k.space.domain, Box)


def _not_differentiable(k: CheckedKernel) -> str:
    """Code may leave its library's record, as through NumPy, and a user who needs no gradient loses nothing by that."""
    if k.kernel.input_gradient is None or not has_automatic_gradient(k):
        if k.kernel.input_gradient is None and "input_gradient" in (k.settings.checks or ()):
            raise InputError("the check 'input_gradient' needs the option input_gradient, or code in PyTorch or JAX")
        return "the kernel has no gradient in x"
    X = points.generic(k.space, points.spread(k.space, 2))
    try:
        k.call(k.kernel.input_gradient, "it", {"X": X[:1], "Z": X[1:]}, finite=False)
    except KernelFault:
        return "its library cannot differentiate it in x"
    return ""


def _block(k: CheckedKernel, axis: int, column: int) -> Derivative:
    """Output 1 + axis is ∂f/∂x[axis], so its covariance with anything is the derivative of f's."""

    def block(row: int) -> Matrix:
        return lambda X, Z: k(X, Z)[:, :, row, column]

    source = f"k(X, Z)[:, :, {1 + axis}, {column}]"
    derivative = _along(k, "derivatives", axis, block(1 + axis), source, block(0), f"[:, :, 0, {column}]")
    name = f"block [{1 + axis}, {column}], which should be ∂/∂x[{axis}] of block [0, {column}]"
    return replace(derivative, subject=name, unit=derivative.unit * _share_of_size(k, column))


def _share_of_size(k: CheckedKernel, column: int) -> float:
    """|k₀c| ≤ √(k₀₀ k_cc), as a share of the largest entry: each derivative scales a block by 1/length."""
    variances = np.abs(k.ordinary).max(axis=(0, 1)).diagonal() if k.ordinary.ndim == 4 else np.ones(k.outputs)
    return float(np.sqrt(variances[0] * variances[column]) / variances.max()) if variances.any() else 1.0


def _blocks(k: CheckedKernel, X: Array, Z: Array, axes: tuple[int, ...], columns: tuple[int, ...] = (0,)) -> None:
    try:
        for axis, column in itertools.product(axes, columns):
            _compare(k, _block(k, axis, column), X, Z)
    except KernelFault as fault:
        if fault.kind != "derivatives" or k.settings.derivatives or k.kernel.derivatives:
            raise
        advice = ". If the outputs are not meant as f and its gradient, pass derivatives=False (--no-derivatives)"
        raise replace(fault, message=fault.message + advice) from None


def _block_corners(subject: CheckedKernel) -> Iterator[Example]:
    """First derivatives come first: the second ones are only compared with them."""
    yield from _corners(subject)
    others = tuple(range(1, subject.outputs, math.ceil(subject.outputs / _MOST_COLUMNS)))
    yield from ({**example, "columns": others} for example in _corners(subject))
    if len(others) < subject.outputs - 1:
        X = _ordinary(subject)
        yield from ({"X": X, "Z": X, "axes": (axis,), "columns": (1 + axis,)} for axis in _axes(subject))


def _not_derivatives(k: CheckedKernel) -> str:
    """Why the outputs are not taken for f and its gradient. Unless that is stated, some block must look the part."""
    stated, dim = k.settings.derivatives, k.space.dim
    if stated and k.outputs <= dim:
        raise InputError(f"a value and its derivatives in {dim} dimensions need outputs={dim + 1}, not {k.outputs}")
    if stated or (k.kernel.derivatives and stated is None):
        return ""
    may_be = stated is None and k.outputs in (1 + dim, 1 + 2 * dim) and not (k.space.has_items or is_complex(k.kernel))
    if may_be and any(_looks_the_part(k, axis) for axis in _axes(k)):
        return ""
    return "the outputs are not a value and its derivatives"


def _looks_the_part(k: CheckedKernel, axis: int) -> bool:
    """Any constant c gives the kernel of (f, c f′), which needs c on both blocks. A slip leaves one of them right."""
    cross, second = (factor_of(_block(k, axis, column), _ordinary(k)) for column in (0, 1 + axis))
    if cross is not None and (second is not None or is_about(abs(cross), 1)):
        return True
    return _second_is_right(k, axis)


def _second_is_right(k: CheckedKernel, axis: int) -> bool:
    """Is a block ∂²k₀₀/∂x∂z, though the covariance of f with f′ is wrong? Then it is no multiple of k₀₀ either."""
    X = _ordinary(k)
    step = LONG_STEP * _length(k, axis) * np.eye(k.space.dim)[axis]
    try:
        K = k(X, X)
        mixed = sum(a * b * k(X + a * step, X + b * step)[:, :, 0, 0] for a in (1, -1) for b in (1, -1))
    except KernelFault:
        return False
    block = K[:, :, 1 + axis, 1 + axis]
    is_separable = multiple_of(block, K[:, :, 0, 0]) is not None
    factor = multiple_of(block, np.asarray(mixed) / (4 * step[axis] ** 2))
    return is_about(factor, 1) and not is_separable and bool(K[:, :, 1 + axis, 0].any())


def _axes(subject: CheckedKernel) -> tuple[int, ...]:
    return at_most(_MOST_AXES, range(subject.space.dim))


def _examples(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    """Off the edges, so that every step stays in the box."""
    X, Z = (points.generic(subject.space, rows) for rows in (X, Z))
    yield {"X": X, "Z": Z, "axes": one_of(range(subject.space.dim), X, Z)}


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    X = _ordinary(subject)
    yield from ({"X": X, "Z": Z, "axes": _axes(subject)} for Z in (X, X[1::2]))


INPUT_GRADIENT = Check(
    "input_gradient",
    "the gradient in x agrees with finite differences",
    _input_gradient,
    _corners,
    _examples,
    needs=(*ENTRYWISE, "finite"),
    request="input_gradient",
)
AUTOMATIC_GRADIENT = Check(
    "input_gradient",
    "the automatic gradient in x agrees with finite differences",
    _automatic_gradient,
    _few_pairs,
    lambda subject, X, Z: (),
    needs=(*ENTRYWISE, "finite"),
    obstacle=_not_differentiable,
)
DERIVATIVES = Check(
    "derivatives",
    "the blocks for ∂f/∂x are the derivatives of those for f",
    _blocks,
    _block_corners,
    _examples,
    needs=(*ENTRYWISE, "finite"),
    obstacle=_not_derivatives,
)
