"""What libraries built on JAX share: float64 without touching the global setting, few compilations, gradients."""

import functools
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from mercer.formulas.tracing.from_jax import enable_x64, through_jaxpr
from mercer.subject.libraries.calling_styles import each_pair
from mercer.subject.libraries.model import Gradient, Parameters, Points, entry_names

jax = import_module("jax")
_PADDED_SIZES = (8, 64, 256, 1024)


def own_precision() -> str:
    return "float64" if jax.config.jax_enable_x64 else "float32"


def configured(kernel: Any, parameters: Parameters) -> Any:
    for name, value in parameters.items():  # kernels are immutable; each step makes a new one
        leaf = np.array(value, float) if isinstance(value, list | tuple) else value
        kernel = import_module("equinox").tree_at(functools.partial(_part_at, name), kernel, leaf)
    return kernel


def _part_at(path: str, part: Any) -> Any:
    """The path is written as JAX writes it, such as `kernels[1].variance`."""
    for step in re.findall(r"\w+", path):
        part = part[int(step)] if step.isdigit() else getattr(part, step)
    return part


def on_all_pairs(function: Any, parameters: Parameters, *, double: bool | None) -> Callable[[Points, Points], Any]:
    """A pairwise function on two sets through one jaxpr, where it can be recorded."""

    def matrix(X: Any, Z: Any, **parameters: Any) -> Any:
        pair = functools.partial(function, **parameters)
        return jax.vmap(jax.vmap(lambda x, z: jax.numpy.squeeze(pair(x, z)), (None, 0)), (0, None))(X, Z)

    def by_pairs(X: Any, Z: Any, **parameters: Any) -> Any:
        return each_pair(functools.partial(function, **parameters), X, Z)

    recorded = functools.partial(through_jaxpr(matrix, double=double, otherwise=by_pairs), **parameters)

    def on_few_shapes(X: Points, Z: Points) -> Any:
        """Recording takes longer than a few more pairs do."""
        if X.dtype == object or max(len(X), len(Z)) > _PADDED_SIZES[1]:
            return recorded(X, Z)
        return recorded(_padded(X), _padded(Z))[: len(X), : len(Z)].copy()

    return on_few_shapes


def input_gradient(matrix: Callable[[Any, Any], Any]) -> Callable[[Points, Points], Any]:
    """By `jax.grad` on each pair alone, so that a NaN stays in its own entry."""
    slope = jax.grad(lambda x, z: jax.numpy.reshape(matrix(x[None], z[None]), ()))
    return through_jaxpr(jax.vmap(jax.vmap(slope, (None, 0)), (0, None)), double=True)


def with_leaves(kernel: Any, replaced: Callable[[str, Any], Any], is_leaf: Callable[[Any], bool] | None = None) -> Any:
    """With `replaced(path, leaf)` for each of its parameters, unless that is None."""

    def new_leaf(path: Any, leaf: Any) -> Any:
        other = replaced(jax.tree_util.keystr(path).lstrip("."), leaf)
        return leaf if other is None else other

    return jax.tree_util.tree_map_with_path(new_leaf, kernel, is_leaf=is_leaf)


def cast(kernel: Any, precision: str) -> Any:
    """With every array of floats in this precision. An array made in float32 stays so under any later setting."""

    def leaf_cast(leaf: Any) -> Any:
        is_float = isinstance(leaf, jax.Array | np.ndarray) and np.issubdtype(leaf.dtype, np.floating)
        return jax.numpy.asarray(np.asarray(leaf, precision)) if is_float else leaf

    with enable_x64(precision == "float64"):
        return jax.tree_util.tree_map(leaf_cast, kernel)


def compiled(function: Callable[..., Any], axes: int, pads: bool, precision: str = "float64") -> Callable[..., Any]:
    """JAX compiles anew for each shape, so sets are padded to a few sizes. The result has `axes` axes of points.

    `pads` says that this cannot change an entry, as when the library itself maps a function over the rows.
    """
    pad = _padded if pads else np.asarray
    function = jax.jit(function)

    def call(*sets: Points, **others: Any) -> Any:
        corner = tuple(slice(len(X) if pads else None) for X in (sets * axes)[:axes])
        with enable_x64(precision == "float64"):
            return np.array(np.asarray(function(*map(pad, sets), **others))[corner])

    return call


def gradient(kernel: Any, gram_of: Callable[[Any, Any], Any], pads: bool) -> Gradient | None:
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
        return gram_of(tree.unflatten(moved), X)

    def slopes(X: Any, theta: Any) -> Any:
        """One parameter at a time: one with no derivative, such as a polynomial's order, would spoil the rest."""
        return jax.numpy.concatenate([jax.jacfwd(gram, 1 + at)(X, *split(theta)) for at in range(len(free))], axis=-1)

    names = tuple(
        name
        for index, size in zip(free, sizes, strict=True)
        for name in entry_names(f"log factor on {jax.tree_util.keystr(paths[index][0]).lstrip('.')}", size)
    )
    value, slope = compiled(lambda X, theta: gram(X, *split(theta)), 2, pads), compiled(slopes, 2, pads)
    return Gradient(
        names,
        (0.0,) * len(names),
        lambda theta: functools.partial(value, theta=theta),
        lambda theta: functools.partial(slope, theta=theta),
    )


def _padded(X: Points) -> Points:
    size = next(size for size in (*_PADDED_SIZES, len(X)) if size >= len(X))
    return np.resize(X, (size, X.shape[1]))
