"""The lecture's data."""

import numpy as np

from mercer.errors import InputError

from . import arguments
from .arguments import Array


def make_sine(n: int, rng: np.random.Generator, noise_std: float) -> tuple[Array, Array]:
    """x uniform on [0, 1], unsorted, and y = sin(2πx) plus normal noise."""
    n = arguments.integer("n", n, 1)
    noise_std = arguments.real("noise_std", noise_std, 0)
    if not isinstance(rng, np.random.Generator | np.random.RandomState):
        raise InputError(f"rng must be a generator such as numpy.random.default_rng(0), not {rng!r}")
    x = rng.uniform(0, 1, n)
    return x, np.sin(2 * np.pi * x) + rng.normal(0, noise_std, n)
