"""GPJax's kernels. A call on the object takes two points, and its methods take sets."""

import dataclasses
import functools
from importlib import import_module
from typing import Any

import numpy as np

from mercer.formulas.tracing.from_jax import through_jaxpr
from mercer.subject.libraries import calling_styles, with_jax
from mercer.subject.libraries.model import Adapter, Chooser, Dimensions, Kernel, labelled

kernels, paramax, lineax = import_module("gpjax.kernels"), import_module("paramax"), import_module("lineax")


def dimensions(kernel: Any) -> Dimensions:
    """JAX reads a column that is not there as the last one, so too few columns would pass unnoticed."""
    columns = kernel.active_dims
    if isinstance(columns, list):
        return Dimensions.picking(columns)
    if columns not in (None, slice(None)):
        return Dimensions(least=max(columns.stop or 0, (columns.start or 0) + 1))
    return Dimensions(kernel.n_dims) if kernel.n_dims else Dimensions.shared_by(map(dimensions, _parts(kernel)))


def label(kernel: Any) -> str:
    return labelled(kernel, map(label, _parts(kernel)))


def wrap(kernel: Any, dim: int) -> Kernel:
    outputs = getattr(kernel, "num_outputs", 1)
    pads = type(kernel.compute_engine).__module__.startswith("gpjax.")  # its own engines take each pair alone
    source = "np.asarray(kernel.cross_covariance(X, Z))"
    if outputs > 1:
        source += f".reshape({outputs}, len(X), {outputs}, len(Z)).transpose(1, 3, 0, 2)"

    def blocks(matrix: Any) -> Any:
        """Several outputs come output by output. With the points' axes first, padding can be cut off."""
        return (
            matrix.reshape(outputs, len(matrix) // outputs, outputs, -1).transpose(1, 3, 0, 2)
            if outputs > 1
            else matrix
        )

    def gram(kernel: Any, X: Any) -> Any:
        return blocks(kernel.gram(X).as_matrix())

    def wrapped(kernel: Any, precision: str) -> Kernel:
        def diag(X: Any) -> Any:
            values = lineax.diagonal(kernel.diagonal(X))
            return values.reshape(outputs, -1).T if outputs > 1 else values

        return Kernel(
            label(kernel),
            "GPJax",
            with_jax.compiled(lambda X, Z: blocks(kernel.cross_covariance(X, Z)), 2, pads, precision),
            source,
            gram=with_jax.compiled(lambda X: gram(kernel, X), 2, pads, precision),
            diag=with_jax.compiled(diag, 1, pads, precision),
            outputs=outputs,
            precision=precision,
        )

    def recorded(kernel: Any) -> Kernel:
        functions = (lambda X, Z, kernel: blocks(kernel.cross_covariance(X, Z)), lambda X, kernel: gram(kernel, X))
        matrix, of_one_set = (functools.partial(through_jaxpr(each, double=True), kernel=kernel) for each in functions)
        # A diagonal engine's matrix on one set is only its variances, and so is valid whenever the kernel is.
        is_diagonal = pads and type(kernel.compute_engine).__name__.endswith("DiagonalKernelComputation")
        own_gram = None if is_diagonal else of_one_set
        adapted = Kernel(label(kernel), "GPJax", matrix, "", gram=own_gram, outputs=outputs)
        return calling_styles.from_blocks(adapted) if outputs > 1 else adapted

    def varying(choose: Chooser) -> Kernel:
        with_symbols = with_jax.with_leaves(kernel, functools.partial(_symbols, choose), _is_parameter)
        return recorded(with_jax.cast(with_symbols, "float64"))

    plain = paramax.unwrap(kernel)  # each parameter as its value, not as the unconstrained number behind it
    double = with_jax.cast(plain, "float64")
    adapted = dataclasses.replace(
        wrapped(double, "float64"),
        gradient=with_jax.gradient(double, gram, pads),
        recorded=recorded(double),
        varying=varying,
        input_gradient=with_jax.input_gradient(double.cross_covariance),
        precision=with_jax.own_precision(),
        single=wrapped(with_jax.cast(plain, "float32"), "float32"),
    )
    return calling_styles.from_blocks(adapted) if outputs > 1 else adapted


def _is_parameter(part: Any) -> bool:
    return isinstance(part, paramax.AbstractUnwrappable)


def _symbols(choose: Chooser, path: str, part: Any) -> Any:
    """Only a parameter is trained. A plain number, or one marked as not trainable, stays as it is."""
    if not _is_parameter(part):
        return None
    values, kind = paramax.unwrap(part), type(part).__name__
    if kind == "NonTrainable":
        return values
    ends = {"PositiveReal": (0, np.inf), "NonNegativeReal": (0, np.inf)}.get(kind, (-np.inf, np.inf))
    symbols = choose(path, values, *((part.low, part.high) if kind == "SigmoidBounded" else ends))
    return values if symbols is None else symbols


def _parts(kernel: Any) -> list[Any]:
    members = (
        part for value in vars(kernel).values() for part in (value if isinstance(value, tuple | list) else [value])
    )
    return [part for part in members if isinstance(part, kernels.AbstractKernel)]


ADAPTER = Adapter(wrap, dimensions, with_jax.configured, label)
