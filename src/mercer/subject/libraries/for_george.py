"""george's kernels, which are not callable and have their dimension fixed at construction.

They are compiled, and so cannot be traced. On symbols their mathematics, as it is written here, takes their place.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.formulas.tracing.symbols import entrywise, is_symbolic, refuse
from mercer.subject.libraries.model import Adapter, Chooser, Dimensions, Gradient, Kernel, Parameters, Points, labelled

# Of the squared distance in the kernel's metric, and then of its own parameters.
_PROFILES: dict[str, Callable[..., Any]] = {
    "ExpKernel": lambda square: np.exp(-np.sqrt(square)),
    "ExpSquaredKernel": lambda square: np.exp(-square / 2),
    "Matern32Kernel": lambda square: entrywise("matern(1.5, sqrt(3*a))", square),
    "Matern52Kernel": lambda square: entrywise("matern(2.5, sqrt(5*a))", square),
    "RationalQuadraticKernel": lambda square, log_alpha: entrywise("(1 + a/(2*b))^-b", square, np.exp(log_alpha)),
}
# Each of these is summed over the axes. It takes the kernel, one coordinate of each point, and its parameters.
_ON_A_LINE: dict[str, Callable[..., Any]] = {
    "ConstantKernel": lambda k, x, z, log_constant: 0 * x * z + np.exp(log_constant),
    "EmptyKernel": lambda k, x, z: 0 * x * z,
    "DotProductKernel": lambda k, x, z: x * z,
    "CosineKernel": lambda k, x, z, log_period: entrywise("cos(2*pi*a/b)", x - z, np.exp(log_period)),
    "ExpSine2Kernel": lambda k, x, z, gamma, log_period: entrywise(
        "exp(-c*sin(pi*a/b)^2)", x - z, np.exp(log_period), gamma
    ),
    "LinearKernel": lambda k, x, z, log_gamma2: (x * z) ** k.order / np.exp(log_gamma2) * bool(k.order),
    "PolynomialKernel": lambda k, x, z, log_sigma2: (x * z + np.exp(log_sigma2)) ** k.order * bool(k.order),
    "LocalGaussianKernel": lambda k, x, z, location, log_width: np.exp(
        -((x - location) ** 2 + (z - location) ** 2) / (2 * np.exp(log_width))
    ),
}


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
    matrix = functools.partial(_matrix, kernel, list(kernel.get_parameter_vector(include_frozen=True)))
    return Kernel(
        label(kernel),
        "george",
        matrix,
        "kernel.get_value(X, Z)",
        gram=matrix,
        diag=lambda X: kernel.get_value(X, diag=True),
        gradient=gradient if names else None,
        varying=functools.partial(_varying, kernel),
    )


def _varying(kernel: Any, choose: Chooser) -> Kernel:
    """Most are logarithms, which are free."""
    theta = []
    for name, value in kernel.get_parameter_dict(include_frozen=True).items():
        low = 0 if name.rpartition(":")[2] == "gamma" and value > 0 else -np.inf
        symbol = choose(name, value, low, np.inf) if name in kernel.get_parameter_names() else None
        theta.append(value if symbol is None else symbol[()])
    return Kernel(label(kernel), "george", functools.partial(_matrix, kernel, theta), "")


def _library_class(kernel: Any) -> Any:
    return next(base for base in type(kernel).__mro__ if base.__module__ == "george.kernels")


def _matrix(kernel: Any, theta: list[Any], *sets: Points) -> Any:
    if not is_symbolic(sets[0]):
        return kernel.get_value(*sets)
    library = _library_class(kernel)
    is_own = getattr(kernel.get_value, "__func__", None) is library.get_value and type(kernel).kernel is library.kernel
    if not is_own or not library.get_value.__code__.co_filename.endswith("kernels.py"):
        refuse("it replaces a method of george's, whose compiled code cannot be traced")
    return _mathematics(kernel, theta, sets[0][:, None], sets[-1][None])


def _mathematics(kernel: Any, theta: list[Any], x: Any, z: Any) -> Any:
    if not kernel.is_kernel:
        split = kernel.k1.full_size
        parts = _mathematics(kernel.k1, theta[:split], x, z), _mathematics(kernel.k2, theta[split:], x, z)
        return np.multiply(*parts) if kernel.operator_type else np.add(*parts)
    library = _library_class(kernel)
    name = library.__name__ if kernel.kernel_type == library.kernel_type else ""
    if name in _ON_A_LINE:
        return sum(_ON_A_LINE[name](kernel, x[..., axis], z[..., axis], *theta) for axis in kernel.axes)
    if name not in _PROFILES or kernel.block is not None:
        refuse(f"george's {type(kernel).__name__} is compiled, and its formula is not known")
    own = len(theta) - kernel.metric.full_size
    return _PROFILES[name](_square(kernel.metric, theta[own:], (x - z)[..., kernel.axes]), *theta[:own])


def _square(metric: Any, theta: list[Any], gaps: Any) -> Any:
    """A full metric is L Lᵀ, with the rows of L one after another, and logarithms on its diagonal."""
    if metric.metric_type < 2:
        return (gaps**2 / np.array([np.exp(each) for each in theta])).sum(axis=-1)
    entries, solved = iter(theta), list[Any]()
    for axis in range(gaps.shape[-1]):
        solved.append((gaps[..., axis] - sum(each * next(entries) for each in solved)) / np.exp(next(entries)))
    return sum(each**2 for each in solved)


ADAPTER = Adapter(wrap, lambda kernel: Dimensions(int(kernel.ndim)), configured, label)
