"""GPy's kernels."""

import functools
from typing import Any

import numpy as np

from mercer.subject.libraries.functions import bypassed
from mercer.subject.libraries.model import (
    Adapter,
    Chooser,
    Dimensions,
    Gradient,
    Kernel,
    Parameters,
    Points,
    entry_names,
    labelled,
    set_attributes,
    slopes_by_entry,
)

_SOME_TASKS = 3  # where a kernel takes any number of them
_TWO_TASKS = {"ODE_UY", "ODE_UYC", "ODE_st", "ODE_t", "DEtime"}


def configured(kernel: Any, parameters: Parameters) -> Any:
    return set_attributes(kernel.copy(), parameters)  # even a call writes to the object


def dimensions(kernel: Any) -> Dimensions:
    """Columns that are counted from the end come after the others."""
    columns = int(max(kernel.active_dims.max() + 1, 0) - min(kernel.active_dims.min(), 0))
    return Dimensions(columns, columns, ignores_rest=True)


def indices(kernel: Any) -> dict[int, int]:
    """Given a task that it lacks, a kernel may read past the end of a table, rather than raise."""
    classes = {base.__name__ for base in type(kernel).__mro__}
    if classes & {"Coregionalize", "EQ_ODE1", "EQ_ODE2", "LFM1"}:
        return {int(kernel.active_dims[-1]): kernel.output_dim}
    if classes & _TWO_TASKS:
        return {int(kernel.active_dims[-1]): 2}
    each_task = getattr(kernel, "kern", None)
    tasks = len(each_task) if isinstance(each_task, list) else _SOME_TASKS
    own = {int(column): tasks for column in getattr(kernel, "extra_dims", ())}
    return own | {column: count for part in getattr(kernel, "parts", ()) for column, count in indices(part).items()}


def label(kernel: Any) -> str:
    return labelled(kernel, map(label, getattr(kernel, "parts", ())))


def wrap(kernel: Any, dim: int) -> Kernel:
    return Kernel(
        label(kernel),
        "GPy",
        bypassed(kernel.K),
        "kernel.K(X.copy(), Z.copy())",
        gram=bypassed(kernel.K),
        diag=bypassed(kernel.Kdiag),
        gradient=_gradient(kernel),
        varying=functools.partial(_varying, kernel),
    )


def _varying(kernel: Any, choose: Chooser) -> Kernel:
    moved = kernel.copy()
    for parameter in (each for each in moved.flattened_parameters if not each.is_fixed):
        low, high = np.full(parameter.size, -np.inf), np.full(parameter.size, np.inf)
        for constraint, places in parameter.constraints.items():
            ends = {"positive": (0, np.inf), "negative": (-np.inf, 0)}.get(getattr(constraint, "domain", ""))
            low[places], high[places] = ends or (
                getattr(constraint, "lower", -np.inf),
                getattr(constraint, "upper", np.inf),
            )
        path = parameter.hierarchy_name().partition(".")[2]
        if (
            symbols := choose(path, parameter, low.reshape(parameter.shape), high.reshape(parameter.shape))
        ) is not None:
            owner = vars(parameter._parent_)
            owner.update({name: symbols for name, value in owner.items() if value is parameter})
            np.asarray(parameter)[...] = np.nan  # so that no other way to it passes for a constant
    return Kernel(label(kernel), "GPy", bypassed(moved.K), "", gram=bypassed(moved.K))


def _gradient(kernel: Any) -> Gradient | None:
    """GPy's gradients are written by hand. θ is the logarithm of a factor on each parameter that is not fixed."""
    entries = [
        (name, not parameter.is_fixed)
        for parameter in kernel.flattened_parameters
        for name in entry_names(f"log factor on {parameter.hierarchy_name().partition('.')[2]}", parameter.size)
    ]
    free = [index for index, (_, is_free) in enumerate(entries) if is_free]

    def moved(theta: Points) -> Any:
        other = kernel.copy()
        values = other.param_array.copy()
        values[free] *= np.exp(theta)
        other[:] = values
        return other

    def slope(other: Any, X: Points) -> Any:
        def weighted(weights: Points) -> Any:
            other.update_gradients_full((weights + weights.T) / 2, np.array(X), None)  # GPy assumes symmetric weights
            return (other.gradient * other.param_array)[free]

        return slopes_by_entry(weighted, len(X))

    names = tuple(entries[index][0] for index in free)
    at, slope_at = (lambda theta: bypassed(moved(theta).K)), (lambda theta: functools.partial(slope, moved(theta)))
    return Gradient(names, (0.0,) * len(names), at, slope_at) if names else None


ADAPTER = Adapter(wrap, dimensions, configured, label, indices=indices)
