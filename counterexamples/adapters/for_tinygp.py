"""tinygp's kernels, run in float64 without touching JAX's global setting. There, k(X) is the diagonal."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from mercer.counterexamples.adapters.model import Gradient, Kernel, Parameters, Points

jax, equinox, kernels = import_module("jax"), import_module("equinox"), import_module("tinygp.kernels")
_float64 = getattr(jax, "enable_x64", None) or import_module("jax.experimental").enable_x64


def configured(kernel: Any, parameters: Parameters) -> Any:
    for name, value in parameters.items():  # kernels are immutable; each step makes a new one
        kernel = equinox.tree_at(lambda k, name=name: functools.reduce(getattr, name.split("."), k), kernel, value)
    return kernel


def fixed_dim(kernel: Any) -> int | None:
    return 1 if isinstance(kernel, kernels.quasisep.Quasisep) else None


def wrap(kernel: Any) -> Kernel:
    # JAX compiles anew for each shape. The library's own `__call__` maps `evaluate` over the rows, so that
    # padding the sets to a few sizes cannot change an entry. A class that overrides it gets the sets as they are.
    pad = _padded if type(kernel).__call__ is kernels.Kernel.__call__ else np.asarray

    def compiled(function: Callable[..., Any], axes: int) -> Callable[..., Any]:
        function = jax.jit(function)

        def call(*sets: Points, **others: Any) -> Any:
            corner = tuple(slice(len(X)) for X in (sets * axes)[:axes])
            with _float64(True):
                return np.array(function(*map(pad, sets), **others))[corner]

        return call

    def at(theta: Any, X: Any) -> Any:
        """θ is the logarithm of a factor on each parameter, so that a step suits a parameter of any size."""
        moved = list(leaves)
        for index, part in zip(free, jax.numpy.split(theta, np.cumsum(sizes)[:-1]), strict=True):
            moved[index] = leaves[index] * jax.numpy.exp(part).reshape(np.shape(leaves[index]))
        return _evaluate(tree.unflatten(moved), X, X)

    paths, tree = jax.tree_util.tree_flatten_with_path(kernel)
    leaves = [leaf for _, leaf in paths]
    free = [index for index, leaf in enumerate(leaves) if np.asarray(leaf).dtype.kind == "f"]
    sizes = [np.size(leaves[index]) for index in free]
    names = tuple(
        "log " + jax.tree_util.keystr(paths[index][0]).lstrip(".") + (f"[{entry}]" if size > 1 else "")
        for index, size in zip(free, sizes, strict=True)
        for entry in range(size)
    )
    value = compiled(lambda X, theta: at(theta, X), 2)
    slope = compiled(lambda X, theta: jax.jacfwd(at)(theta, X), 2)
    gradient = Gradient(
        names,
        (0.0,) * len(names),
        lambda theta: functools.partial(value, theta=theta),
        lambda theta: functools.partial(slope, theta=theta),
    )
    return Kernel(
        type(kernel).__name__,
        "tinygp",
        compiled(functools.partial(_evaluate, kernel), 2),
        "np.asarray(kernel(X, Z))",
        diag=compiled(functools.partial(_evaluate, kernel), 1),
        gradient=gradient if names else None,
    )


def _evaluate(kernel: Any, *sets: Any) -> Any:
    """Points on a line are scalars in tinygp, but a kernel may index them as vectors of length one."""
    if sets[0].shape[1] == 1:
        try:
            return kernel(*(X[:, 0] for X in sets))
        except (IndexError, TypeError, ValueError):
            pass
    return kernel(*sets)


def _padded(X: Points) -> Points:
    size = next(size for size in (8, 64, 256, 1024, len(X)) if size >= len(X))
    return np.resize(X, (size, X.shape[1]))
