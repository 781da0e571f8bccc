"""PyMC's covariance functions, once their parameters are plain arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.subject.libraries.mathematics.text import (
    Pair,
    Rule,
    UnknownMathematics,
    by_class,
    gaussian,
    matern,
    number,
    power,
    product,
    rational_quadratic,
    total,
    white_noise,
)


def text(kernel: Any, pair: Pair) -> str:
    if not callable(kernel):  # a number, as a factor or a term
        if np.size(kernel) != 1:
            raise UnknownMathematics
        return number(kernel)
    return by_class(_RULES, "pymc.", kernel, pair)


def _stationary(profile: Callable[[Any, str], str]) -> Rule:
    return lambda k, pair: profile(k, pair.using(k.active_dims).distance(k.ls))


def _rounded_off(distance: str) -> str:
    """PyMC adds 1e-12 under every root. That shows, at the sixth digit, only where the kernel has a cusp."""
    return f"sqrt({power(distance, 2)} + 1e-12)"


def _linear(kernel: Any, pair: Pair) -> str:
    pair = pair.using(kernel.active_dims)
    return f"dot({pair.x} - {number(kernel.c)}, {pair.z} - {number(kernel.c)})" if np.any(kernel.c) else pair.dot()


def _kronecker(kernel: Any, pair: Pair) -> str:
    ends = np.cumsum(kernel.input_dims)
    parts = zip(kernel._factor_list, ends, strict=True)
    return product(*(text(part, pair.columns(slice(end - part.input_dim, end))) for part, end in parts))


_RULES: dict[str, Rule] = {
    "Add": lambda k, pair: total(text(part, pair) for part in k._factor_list),
    "Prod": lambda k, pair: product(*(text(part, pair) for part in k._factor_list)),
    "Exponentiated": lambda k, pair: power(text(k.kernel, pair), k.power),
    "Kron": _kronecker,
    "Constant": lambda k, pair: number(k.c),
    "WhiteNoise": lambda k, pair: white_noise(np.square(k.sigma)),
    "ExpQuad": _stationary(lambda k, t: gaussian(t)),
    "RatQuad": _stationary(lambda k, t: rational_quadratic(k.alpha, t)),
    "Matern12": _stationary(lambda k, t: f"exp(-{_rounded_off(t)})"),
    "Exponential": _stationary(lambda k, t: f"exp(-{_rounded_off(t)}/2)"),
    "Matern32": _stationary(lambda k, t: matern(1.5, t)),
    "Matern52": _stationary(lambda k, t: matern(2.5, t)),
    "Cosine": _stationary(lambda k, t: f"cos(2*pi*{t})"),
    "Periodic": lambda k, pair: pair.using(k.active_dims).periodic(k.period, k.ls),
    "Linear": _linear,
    "Polynomial": lambda k, pair: power(f"{_linear(k, pair)} + {number(k.offset)}", k.d),
}
