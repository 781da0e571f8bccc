"""george's kernels, which are not callable and have their dimension fixed at construction."""

import copy
from typing import Any

from mercer.counterexamples.adapters.model import Gradient, Kernel, Parameters, Points


def configured(kernel: Any, parameters: Parameters) -> Any:
    kernel = copy.deepcopy(kernel)
    for name, value in parameters.items():
        kernel.set_parameter(name, value)
    return kernel


def fixed_dim(kernel: Any) -> int | None:
    return int(kernel.ndim)


def wrap(kernel: Any) -> Kernel:
    def at(theta: Points) -> Any:
        moved = copy.deepcopy(kernel)
        moved.set_parameter_vector(theta)
        return moved.get_value

    names = tuple(kernel.get_parameter_names())
    return Kernel(
        type(kernel).__name__,
        "george",
        kernel.get_value,
        "kernel.get_value(X, Z)",
        gram=kernel.get_value,
        diag=lambda X: kernel.get_value(X, diag=True),
        gradient=Gradient(names, tuple(kernel.get_parameter_vector()), at, kernel.get_gradient) if names else None,
    )
