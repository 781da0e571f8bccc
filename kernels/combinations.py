"""New kernels from old. Each of these keeps a valid kernel valid."""

import operator
from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from mercer.errors import InputError

from . import arguments
from .arguments import Array

Kernel = Callable[[ArrayLike, ArrayLike], Array]


def kernel_sum(*kernels: Kernel) -> Kernel:
    """k₁ + k₂ + …"""
    return _combined(operator.add, kernels)


def kernel_product(*kernels: Kernel) -> Kernel:
    """k₁ · k₂ · …, entry by entry."""
    return _combined(operator.mul, kernels)


def scaled_kernel(kernel: Kernel, factor: float) -> Kernel:
    """factor · k, for a positive factor."""
    inner = kernel_sum(kernel)
    factor = arguments.positive("factor", factor)
    return lambda X, Z: factor * inner(X, Z)


def _combined(operation: Callable[[Array, Array], Array], kernels: tuple[Kernel, ...]) -> Kernel:
    if not kernels or not all(map(callable, kernels)):
        raise InputError("kernels must be one or more functions k(X, Z)")
    # As floats, because boolean matrices would add as "or".
    return lambda X, Z: reduce(operation, (np.asarray(kernel(X, Z), dtype=np.float64) for kernel in kernels))
