"""PyMC's covariance functions, which build PyTensor graphs. These run without a compiler, on a float64 copy.

A parameter that is a random variable gets one seeded draw from its prior.
"""

import copy
import functools
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from mercer.formulas.tracing.from_pytensor import evaluated
from mercer.formulas.tracing.symbols import is_symbolic, refuse
from mercer.subject.libraries.model import (
    THROUGH_ADAPT,
    Adapter,
    Chooser,
    Dimensions,
    Gradient,
    Kernel,
    entry_names,
    keeping_sign,
    labelled,
    slopes_by_entry,
)

pymc, pytensor, tensor = import_module("pymc"), import_module("pytensor"), import_module("pytensor.tensor")
_MODE = pytensor.compile.Mode(linker="py", optimizer=None)
_SHAPES = ("input_dim", "input_dims", "active_dims", "output_dim")
_EXPONENTS = ("d", "power")  # a negative number has no derivative in its exponent


def dimensions(kernel: Any) -> Dimensions:
    if not hasattr(kernel, "input_dim"):  # a constant, or white noise
        return Dimensions()
    columns = max(kernel.input_dim, Dimensions.picking(kernel.active_dims).least)
    return Dimensions(columns, columns, ignores_rest=True)


def indices(kernel: Any) -> dict[int, int]:
    if isinstance(kernel, pymc.gp.cov.Coregion):
        return {int(kernel.active_dims[0]): len(_drawn([tensor.as_tensor_variable(kernel.B)])[0])}
    parts = () if isinstance(kernel, pymc.gp.cov.Kron) else getattr(kernel, "_factor_list", ())
    return {column: count for part in parts for column, count in indices(part).items()}


def label(kernel: Any) -> str:
    members = [*getattr(kernel, "_factor_list", ()), *vars(kernel).values()]
    return labelled(kernel, (label(part) for part in members if isinstance(part, pymc.gp.cov.BaseCovariance)))


def wrap(kernel: Any, dim: int) -> Kernel:
    parameters: dict[str, Any] = {}
    _replaced(kernel, parameters.setdefault)
    graphs = [
        tensor.as_tensor_variable(np.asarray(value) if np.isscalar(value) else value) for value in parameters.values()
    ]
    is_random = bool(pymc.pytensorf.find_rng_nodes(graphs))
    values = {name: np.array(value, float) for name, value in zip(parameters, _drawn(graphs), strict=True)}
    fixed = _replaced(  # an array could not be indexed by a tensor
        kernel, lambda name, old: tensor.constant(values[name]) if isinstance(old, tensor.Variable) else values[name]
    )
    on_floats = {sets: _function(fixed, dim, sets) for sets in (1, 2)}

    def call(symbols: dict[str, Any], *sets: Any) -> Any:
        if not is_symbolic(sets[0]):
            return on_floats[len(sets)](*sets)
        if is_random:
            refuse("a parameter is a random variable")
        return _on_symbols(fixed, symbols, sets)

    def varying(choose: Chooser) -> Kernel:
        chosen = {name: keeping_sign(choose, name, value) for name, value in values.items() if not _is_exponent(name)}
        matrix = functools.partial(call, {name: each for name, each in chosen.items() if each is not None})
        return Kernel(label(kernel), "PyMC", matrix, "", gram=matrix)

    return Kernel(
        label(kernel),
        "PyMC",
        functools.partial(call, {}),
        THROUGH_ADAPT if is_random else "kernel(X, Z).eval()",
        gram=functools.partial(call, {}),
        diag=_function(lambda X: fixed(X, diag=True), dim, 1),
        gradient=_gradient(kernel, values, dim),
        varying=varying,
    )


def _is_exponent(name: str) -> bool:
    return name.rpartition(".")[2] in _EXPONENTS


def _on_symbols(kernel: Any, symbols: dict[str, Any], sets: Any) -> Any:
    inputs = {name: tensor.tensor(dtype="float64", shape=each.shape) for name, each in symbols.items()}
    points = [tensor.tensor(dtype="float64", shape=X.shape) for X in sets]
    graph = tensor.as_tensor_variable(_replaced(kernel, inputs.get)(*points))
    return evaluated(graph, dict(zip([*points, *inputs.values()], [*sets, *symbols.values()], strict=True)))


def _split(kernel: Any, X: Any, Z: Any) -> Any:
    """As `Kron` hands each part its columns, which it does only for arrays."""
    spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(kernel.input_dims).tolist()])]
    return [X[:, span] for span in spans], [None if Z is None else Z[:, span] for span in spans]


def _drawn(graphs: list[Any]) -> Any:
    """With generators of their own, since a draw seeds those that it finds."""
    if not graphs:
        return []
    own = {rng: pytensor.shared(np.random.default_rng(0)) for rng in pymc.pytensorf.find_rng_nodes(graphs)}
    return pymc.draw(pytensor.clone_replace(graphs, own), random_seed=0, mode=_MODE)


def _replaced(value: Any, replace: Callable[[str, Any], Any], name: str = "") -> Any:
    """A copy of a covariance function, with `replace(name, parameter)` for each parameter in it."""
    if isinstance(value, pymc.gp.cov.BaseCovariance):
        other = copy.copy(value)
        if getattr(type(value), "_split", None) is pymc.gp.cov.Kron._split:
            other._split = functools.partial(_split, other)
        for key, member in vars(value).items():
            if key not in (*_SHAPES, "_split"):
                setattr(other, key, _replaced(member, replace, f"{name}.{key}".lstrip(".")))
        return other
    if name.endswith("_factor_list"):
        return [_replaced(part, replace, f"{name[: -len('_factor_list')]}part[{at}]") for at, part in enumerate(value)]
    if name.rpartition(".")[2] == "args":  # of the user's own function, which may need them as they are
        return value
    return (
        replace(name, value)
        if isinstance(value, int | float | list | tuple | np.number | np.ndarray | tensor.Variable)
        else value
    )


def _function(build: Callable[..., Any], dim: int, sets: int, *others: Any) -> Callable[..., Any]:
    """`build`, which makes a graph from sets of points, as a function of arrays for them and for `others`."""

    @functools.cache
    def from_symbols() -> Any:
        symbols = [tensor.tensor(dtype="float64", shape=(None, dim)) for _ in range(sets)]
        try:
            return pytensor.function([*symbols, *others], build(*symbols), mode=_MODE, on_unused_input="ignore")
        except (TypeError, ValueError):  # code that uses NumPy takes only arrays
            return None

    def call(*arrays: Any) -> Any:
        arrays = tuple(np.asarray(array, float) for array in arrays)
        if function := from_symbols():
            return np.array(function(*arrays))
        graph = tensor.as_tensor_variable(build(*arrays[:sets]))
        return np.array(pytensor.function(others, graph, mode=_MODE, on_unused_input="ignore")(*arrays[sets:]))

    return call


def _gradient(kernel: Any, values: dict[str, Any], dim: int) -> Gradient | None:
    """θ is the logarithm of a factor on each parameter. A sampler follows these gradients, so a NaN matters."""
    free = {name: value for name, value in values.items() if not _is_exponent(name)}
    names = tuple(entry for name, value in free.items() for entry in entry_names(f"log factor on {name}", value.size))
    theta, weights = tensor.dvector(), tensor.dmatrix()
    ends = dict(zip(free, np.cumsum([value.size for value in free.values()]).tolist(), strict=True))

    def moved(name: str, _: Any) -> Any:
        value = values[name]
        return (
            tensor.exp(theta[ends[name] - value.size : ends[name]]).reshape(value.shape) * value
            if name in free
            else value
        )

    def weighted_slope(X: Any) -> Any:
        return pytensor.grad((_replaced(kernel, moved)(X) * weights).sum(), theta, disconnected_inputs="ignore")

    gram = _function(lambda X: _replaced(kernel, moved)(X), dim, 1, theta)
    slope = _function(weighted_slope, dim, 1, theta, weights)
    gradient = Gradient(
        names,
        (0.0,) * len(names),
        lambda at: lambda X: gram(X, at),
        lambda at: lambda X: slopes_by_entry(functools.partial(slope, X, at), len(X)),
    )
    return gradient if names else None


ADAPTER = Adapter(wrap, dimensions, label=label, indices=indices)
