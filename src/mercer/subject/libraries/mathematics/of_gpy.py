"""GPy's kernels."""

from collections.abc import Callable
from typing import Any

from mercer.subject.libraries.mathematics.text import (
    Pair,
    Rule,
    by_class,
    gaussian,
    matern,
    number,
    over,
    power,
    product,
    scaled,
    total,
    white_noise,
)


def text(kernel: Any, pair: Pair) -> str:
    """A sum or a product hands its parts all the columns, and each picks its own."""
    is_combination = any(base.__name__ == "CombinationKernel" for base in type(kernel).__mro__)
    return by_class(_RULES, "GPy.", kernel, pair if is_combination else pair.using(kernel.active_dims))


def _stationary(profile: Callable[[Any, str], str]) -> Rule:
    return lambda k, pair: scaled(k.variance, profile(k, pair.distance(k.lengthscale)))


def _brownian(kernel: Any, pair: Pair) -> str:
    """Two independent motions, one on each side of zero."""
    sides = (f"min(max({sign}{pair.x}, 0), max({sign}{pair.z}, 0))" for sign in ("", "-"))
    return scaled(kernel.variance, total(sides))


def _perceptron(kernel: Any, pair: Pair) -> str:
    def inner(a: str, b: str) -> str:
        return f"{Pair(pair.dim, a, b).dot(kernel.weight_variance)} + {number(kernel.bias_variance)}"

    norms = f"sqrt({inner(pair.x, pair.x)} + 1)*sqrt({inner(pair.z, pair.z)} + 1)"
    return scaled(kernel.variance, f"2/pi*arcsin(({inner(pair.x, pair.z)})/({norms}))")


_RULES: dict[str, Rule] = {
    "Add": lambda k, pair: total(text(part, pair) for part in k.parts),
    "Prod": lambda k, pair: product(*(text(part, pair) for part in k.parts)),
    "Bias": lambda k, pair: number(k.variance),
    "White": lambda k, pair: white_noise(k.variance),
    **dict.fromkeys(["RBF", "ExpQuad"], _stationary(lambda k, t: gaussian(t))),
    **dict.fromkeys(["Exponential", "OU"], _stationary(lambda k, t: matern(0.5, t))),
    "Matern32": _stationary(lambda k, t: matern(1.5, t)),
    "Matern52": _stationary(lambda k, t: matern(2.5, t)),
    "RatQuad": _stationary(lambda k, t: f"(1 + {power(t, 2)}/2)^(-{number(k.power)})"),
    "Cosine": _stationary(lambda k, t: f"cos({t})"),
    "Sinc": _stationary(lambda k, t: f"sinc(2*pi*{t})"),
    "ExpQuadCosine": _stationary(lambda k, t: f"exp(-2*pi^2*{power(t, 2)})*cos(2*pi*{over(t, k.period)})"),
    "StdPeriodic": lambda k, pair: scaled(k.variance, pair.periodic(k.period, k.lengthscale)),
    "Linear": lambda k, pair: pair.dot(k.variances),
    "Poly": lambda k, pair: scaled(k.variance, power(f"{pair.dot(k.scale)} + {number(k.bias)}", k.order)),
    "Brownian": _brownian,
    "MLP": _perceptron,
}
