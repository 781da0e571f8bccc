"""scikit-learn's Gaussian process kernels. Its pairwise functions are plain matrix functions."""

import copy
import functools
from typing import Any

import numpy as np

from mercer.subject.libraries.model import (
    Adapter,
    Chooser,
    Dimensions,
    Gradient,
    Kernel,
    Parameters,
    Points,
    entry_names,
)


def configured(kernel: Any, parameters: Parameters) -> Any:
    return copy.deepcopy(kernel).set_params(**parameters)


def dimensions(kernel: Any) -> Dimensions:
    """One length scale for each axis fixes the dimension."""
    parts = [kernel, *kernel.get_params().values()]
    return Dimensions.shared_by(
        Dimensions(np.size(part.length_scale)) for part in parts if getattr(part, "anisotropic", False)
    )


def wrap(kernel: Any, dim: int) -> Kernel:
    def slope_at(theta: Points) -> Any:
        moved = kernel.clone_with_theta(theta)
        return lambda X: moved(X, eval_gradient=True)[1]

    names = tuple(
        name
        for parameter in kernel.hyperparameters
        if not parameter.fixed
        for name in entry_names(f"log {parameter.name}", parameter.n_elements)
    )
    with np.errstate(divide="ignore"):  # θ is the logarithm, and a parameter may be zero
        theta = tuple(kernel.theta)
    gradient = Gradient(
        names,
        theta,
        at=kernel.clone_with_theta,
        slope_at=slope_at,
        beside=lambda X: kernel(X, eval_gradient=True)[0],
    )
    return Kernel(
        repr(kernel),
        "scikit-learn",
        kernel,
        "kernel(X, Z)",
        kernel,
        kernel.diag,
        gradient if names else None,
        varying=functools.partial(_varying, kernel),
    )


def _varying(kernel: Any, choose: Chooser) -> Kernel:
    values, moved = kernel.get_params(), copy.deepcopy(kernel)
    for name, _, bounds, count, is_fixed in kernel.hyperparameters:
        if (
            not is_fixed
            and (symbols := choose(name, np.ravel(values[name]), bounds[:, 0], bounds[:, 1], closed=True)) is not None
        ):
            moved.set_params(**{name: symbols if count > 1 else symbols[0]})
    return Kernel(type(kernel).__name__, "scikit-learn", moved, "", moved)


ADAPTER = Adapter(wrap, dimensions, configured, repr, takes_items=lambda kernel: not kernel.requires_vector_input)
