"""GPJax's kernels with one output, once their parameters are plain arrays."""

from collections.abc import Callable
from typing import Any

from mercer.subject.libraries.mathematics.text import (
    Pair,
    Rule,
    UnknownMathematics,
    by_class,
    gaussian,
    is_from,
    matern,
    number,
    power,
    product,
    rational_quadratic,
    scaled,
    total,
)

_EXACT_ENGINES = ("DenseKernelComputation", "ConstantDiagonalKernelComputation")


def text(kernel: Any, pair: Pair) -> str:
    engine = type(kernel.compute_engine)
    if not is_from("gpjax.", engine) or engine.__name__ not in _EXACT_ENGINES:
        raise UnknownMathematics
    return by_class(_RULES, "gpjax.", kernel, pair)


def _active(kernel: Any, pair: Pair) -> Pair:
    return pair if kernel.active_dims in (None, slice(None)) else pair.columns(kernel.active_dims)


def _stationary(profile: Callable[[Any, str], str]) -> Rule:
    return lambda k, pair: scaled(k.variance, profile(k, _active(k, pair).distance(k.lengthscale)))


_RULES: dict[str, Rule] = {
    "SumKernel": lambda k, pair: total(text(part, pair) for part in k.kernels),
    "ProductKernel": lambda k, pair: product(*(text(part, pair) for part in k.kernels)),
    "Constant": lambda k, pair: number(k.constant),
    "White": lambda k, pair: scaled(k.variance, f"({pair.distance()} == 0)"),
    "RBF": _stationary(lambda k, t: gaussian(t)),
    "Matern12": _stationary(lambda k, t: matern(0.5, t)),
    "Matern32": _stationary(lambda k, t: matern(1.5, t)),
    "Matern52": _stationary(lambda k, t: matern(2.5, t)),
    "RationalQuadratic": _stationary(lambda k, t: rational_quadratic(k.alpha, t)),
    "PoweredExponential": _stationary(lambda k, t: f"exp(-{power(t, k.power)})"),
    "Periodic": lambda k, pair: scaled(k.variance, _active(k, pair).periodic(k.period, k.lengthscale)),
    "Linear": lambda k, pair: _active(k, pair).dot(k.variance),
    "Polynomial": lambda k, pair: power(f"{number(k.shift)} + {_active(k, pair).dot(k.variance)}", k.degree),
}
