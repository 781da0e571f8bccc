"""george's kernels, which are not callable and have their dimension fixed at construction."""

import copy
from typing import Any

from mercer.adapters.model import Gradient, Kernel, Parameters, Points


def configured(kernel: Any, parameters: Parameters) -> Any:
    kernel = copy.deepcopy(kernel)
    for name, value in parameters.items():
        kernel.set_parameter(name, value)
    return kernel


def fixed_dim(kernel: Any) -> int | None:
    return int(kernel.ndim)


def wrap(kernel: Any) -> Kernel:
    def moved(theta: Points) -> Any:
        other = copy.deepcopy(kernel)
        other.set_parameter_vector(theta)
        return other

    names, theta = tuple(kernel.get_parameter_names()), tuple(kernel.get_parameter_vector())
    gradient = Gradient(names, theta, lambda theta: moved(theta).get_value, lambda theta: moved(theta).get_gradient)
    return Kernel(
        type(kernel).__name__,
        "george",
        kernel.get_value,
        "kernel.get_value(X, Z)",
        gram=kernel.get_value,
        diag=lambda X: kernel.get_value(X, diag=True),
        gradient=gradient if names else None,
    )
