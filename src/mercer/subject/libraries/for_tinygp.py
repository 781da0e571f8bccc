"""tinygp's kernels. There, k(X) is the diagonal."""

import dataclasses
import functools
from importlib import import_module
from typing import Any

import numpy as np

from mercer.formulas.tracing.from_jax import through_jaxpr
from mercer.subject.libraries import with_jax
from mercer.subject.libraries.model import Adapter, Chooser, Dimensions, Kernel, keeping_sign, labelled

kernels, transforms = import_module("tinygp.kernels"), import_module("tinygp.transforms")


def dimensions(kernel: Any) -> Dimensions:
    if isinstance(kernel, kernels.quasisep.Quasisep):
        return Dimensions(1)
    if isinstance(kernel, transforms.Subspace):
        return Dimensions.picking(np.ravel(kernel.axis))
    if isinstance(kernel, transforms.Linear | transforms.Cholesky):
        shape = np.shape(kernel.scale if isinstance(kernel, transforms.Linear) else kernel.factor)
        return Dimensions(shape[-1]) if shape else dimensions(kernel.kernel)
    if isinstance(kernel, kernels.Sum | kernels.Product):
        return Dimensions.shared_by(map(dimensions, _parts(kernel)))
    return Dimensions()


def label(kernel: Any) -> str:
    return labelled(kernel, map(label, _parts(kernel)))


def wrap(kernel: Any, dim: int) -> Kernel:
    pads = type(kernel).__call__.__module__.startswith("tinygp.")  # its own `__call__` maps `evaluate` over the rows
    columns = "X[:, 0], Z[:, 0]" if isinstance(kernel, kernels.quasisep.Quasisep) else "X, Z"

    def wrapped(kernel: Any, precision: str) -> Kernel:
        evaluate = functools.partial(_evaluate, kernel)
        matrix, diag = (with_jax.compiled(evaluate, axes, pads, precision) for axes in (2, 1))
        return Kernel(label(kernel), "tinygp", matrix, f"np.asarray(kernel({columns}))", diag=diag, precision=precision)

    def recorded(kernel: Any) -> Kernel:
        matrix = through_jaxpr(lambda X, Z, kernel: _evaluate(kernel, X, Z), double=True)
        return Kernel(label(kernel), "tinygp", functools.partial(matrix, kernel=kernel), "", is_mapped=pads)

    def varying(choose: Chooser) -> Kernel:
        def symbols(path: str, leaf: Any) -> Any:
            return keeping_sign(choose, path, leaf) if np.asarray(leaf).dtype.kind == "f" else None

        return recorded(with_jax.with_leaves(double, symbols))

    double = with_jax.cast(kernel, "float64")
    return dataclasses.replace(
        wrapped(double, "float64"),
        gradient=with_jax.gradient(double, lambda moved, X: _evaluate(moved, X, X), pads),
        recorded=recorded(double),
        varying=varying,
        input_gradient=with_jax.input_gradient(functools.partial(_evaluate, double)),
        precision=with_jax.own_precision(),
        single=wrapped(with_jax.cast(kernel, "float32"), "float32"),
    )


def _parts(kernel: Any) -> list[Any]:
    return [part for part in vars(kernel).values() if isinstance(part, kernels.Kernel)]


def _evaluate(kernel: Any, *sets: Any) -> Any:
    """Points on a line are scalars in tinygp, but a kernel may index them as vectors of length one."""
    if sets[0].shape[1] == 1:
        try:
            return kernel(*(X[:, 0] for X in sets))
        except (IndexError, TypeError, ValueError):
            pass
    return kernel(*sets)


ADAPTER = Adapter(wrap, dimensions, with_jax.configured, label)
