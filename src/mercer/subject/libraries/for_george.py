"""george's kernels, which are not callable and have their dimension fixed at construction."""

import copy
from typing import Any

from mercer.subject.libraries.mathematics import of_george
from mercer.subject.libraries.mathematics.text import formula_of
from mercer.subject.libraries.model import Adapter, Dimensions, Gradient, Kernel, Parameters, Points, labelled


def configured(kernel: Any, parameters: Parameters) -> Any:
    kernel = copy.deepcopy(kernel)
    for name, value in parameters.items():
        kernel.set_parameter(name, value)
    return kernel


def label(kernel: Any) -> str:
    return labelled(kernel, () if kernel.is_kernel else map(label, (kernel.k1, kernel.k2)))


def wrap(kernel: Any, dim: int) -> Kernel:
    def moved(theta: Points) -> Any:
        other = copy.deepcopy(kernel)
        other.set_parameter_vector(theta)
        return other

    names, theta = tuple(kernel.get_parameter_names()), tuple(kernel.get_parameter_vector())
    gradient = Gradient(names, theta, lambda theta: moved(theta).get_value, lambda theta: moved(theta).get_gradient)
    return Kernel(
        label(kernel),
        "george",
        kernel.get_value,
        "kernel.get_value(X, Z)",
        gram=kernel.get_value,
        diag=lambda X: kernel.get_value(X, diag=True),
        gradient=gradient if names else None,
        formula=formula_of(of_george.text, kernel, dim),
    )


ADAPTER = Adapter(wrap, lambda kernel: Dimensions(int(kernel.ndim)), configured, label)
