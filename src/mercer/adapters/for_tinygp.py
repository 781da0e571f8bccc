"""tinygp's kernels, run in float64 without touching JAX's global setting. There, k(X) is the diagonal."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from mercer.adapters.model import Gradient, Kernel, Parameters, Points

jax, equinox, kernels = import_module("jax"), import_module("equinox"), import_module("tinygp.kernels")
_float64 = (jax if hasattr(jax, "enable_x64") else import_module("jax.experimental")).enable_x64


def configured(kernel: Any, parameters: Parameters) -> Any:
    for name, value in parameters.items():  # kernels are immutable; each step makes a new one
        kernel = equinox.tree_at(lambda k, name=name: functools.reduce(getattr, name.split("."), k), kernel, value)
    return kernel


def fixed_dim(kernel: Any) -> int | None:
    return 1 if isinstance(kernel, kernels.quasisep.Quasisep) else None


def wrap(kernel: Any) -> Kernel:
    columns = "X[:, 0], Z[:, 0]" if fixed_dim(kernel) else "X, Z"
    return Kernel(
        type(kernel).__name__,
        "tinygp",
        _compiled(kernel, functools.partial(_evaluate, kernel), axes=2),
        f"np.asarray(kernel({columns}))",
        diag=_compiled(kernel, functools.partial(_evaluate, kernel), axes=1),
        gradient=_gradient(kernel),
    )


def _compiled(kernel: Any, function: Callable[..., Any], axes: int) -> Callable[..., Any]:
    """JAX compiles anew for each shape, so sets are padded to a few sizes.

    That cannot change an entry, since the library's own `__call__` maps `evaluate` over the rows. A class that
    overrides it gets the sets as they are.
    """
    pad = _padded if type(kernel).__call__.__module__.startswith("tinygp.") else np.asarray
    function = jax.jit(function)

    def call(*sets: Points, **others: Any) -> Any:
        corner = tuple(slice(len(X)) for X in (sets * axes)[:axes])
        with _float64(True):
            return np.array(function(*map(pad, sets), **others))[corner]

    return call


def _gradient(kernel: Any) -> Gradient | None:
    """θ is the logarithm of a factor on each parameter, so that a step suits a parameter of any size."""
    paths, tree = jax.tree_util.tree_flatten_with_path(kernel)
    leaves = [leaf for _, leaf in paths]
    free = [index for index, leaf in enumerate(leaves) if np.asarray(leaf).dtype.kind == "f"]
    if not free:
        return None
    sizes = [np.size(leaves[index]) for index in free]

    def split(theta: Any) -> Any:
        return jax.numpy.split(theta, np.cumsum(sizes)[:-1])

    def gram(X: Any, *parts: Any) -> Any:
        moved = list(leaves)
        for index, part in zip(free, parts, strict=True):
            moved[index] = leaves[index] * jax.numpy.exp(part).reshape(np.shape(leaves[index]))
        return _evaluate(tree.unflatten(moved), X, X)

    def slopes(X: Any, theta: Any) -> Any:
        """One parameter at a time: one with no derivative, such as a polynomial's order, would spoil the rest."""
        return jax.numpy.concatenate([jax.jacfwd(gram, 1 + at)(X, *split(theta)) for at in range(len(free))], axis=-1)

    names = tuple(
        f"log factor on {jax.tree_util.keystr(paths[index][0]).lstrip('.')}" + f"[{entry}]" * (size > 1)
        for index, size in zip(free, sizes, strict=True)
        for entry in range(size)
    )
    value, slope = _compiled(kernel, lambda X, theta: gram(X, *split(theta)), 2), _compiled(kernel, slopes, 2)
    return Gradient(
        names,
        (0.0,) * len(names),
        lambda theta: functools.partial(value, theta=theta),
        lambda theta: functools.partial(slope, theta=theta),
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
