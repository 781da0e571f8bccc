"""tinygp's kernels, transforms and quasiseparable kernels."""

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
    over,
    power,
    product,
    rational_quadratic,
    scaled,
    total,
)


def text(kernel: Any, pair: Pair) -> str:
    is_quasiseparable = any(base.__name__ == "Quasisep" for base in type(kernel).__mro__)
    return by_class(_QUASISEPARABLE if is_quasiseparable else _RULES, "tinygp.", kernel, pair)


def _distance(kernel: Any, pair: Pair) -> str:
    """Most of tinygp's kernels measure distance in the 1-norm, unless told otherwise."""
    if np.ndim(kernel.scale):
        raise UnknownMathematics
    return over(by_class(_DISTANCES, "tinygp.", kernel.distance, pair), kernel.scale)


def _linear(kernel: Any, pair: Pair) -> str:
    if np.ndim(kernel.scale) == 2:
        return text(kernel.kernel, pair.times(kernel.scale))
    return text(kernel.kernel, pair.mapped(lambda vector: scaled(kernel.scale, vector)))


def _cholesky(kernel: Any, pair: Pair) -> str:
    if np.ndim(kernel.factor) == 2:
        return text(kernel.kernel, pair.times(np.linalg.inv(np.tril(kernel.factor))))
    return text(kernel.kernel, pair.mapped(lambda vector: over(vector, kernel.factor)))


def _polynomial(kernel: Any, pair: Pair) -> str:
    dot = pair.mapped(lambda vector: over(vector, kernel.scale)).dot()
    return power(total([dot, power(number(kernel.sigma), 2) if kernel.sigma else "0"]), kernel.order)


def _oscillator(kernel: Any, pair: Pair) -> str:
    quality, t = float(kernel.quality), scaled(kernel.omega, pair.distance())
    if np.allclose(quality, 0.5):
        return f"(1 + {t})*exp(-{t})"
    q = number(quality)
    f, cos, sin = (f"sqrt(4*{q}^2 - 1)", "cos", "sin") if quality > 0.5 else (f"sqrt(1 - 4*{q}^2)", "cosh", "sinh")
    return f"exp(-{t}/(2*{q}))*({cos}({f}*{t}/(2*{q})) + {sin}({f}*{t}/(2*{q}))/{f})"


def _celerite(kernel: Any, pair: Pair) -> str:
    angle = scaled(kernel.d, pair.distance())
    waves = total([scaled(kernel.a, f"cos({angle})"), scaled(kernel.b, f"sin({angle})")])
    return product(f"exp(-{scaled(kernel.c, pair.distance())})", waves)


def _with_sigma(rule: Rule) -> Rule:
    return lambda k, pair: product(power(number(k.sigma), 2) if k.sigma != 1 else "1", rule(k, pair))


_DISTANCES: dict[str, Rule] = {
    "L1Distance": lambda k, pair: f"sum(abs({pair.difference}))",
    "L2Distance": lambda k, pair: pair.distance(),
}
_COMBINATIONS: dict[str, Rule] = {
    "Sum": lambda k, pair: total([text(k.kernel1, pair), text(k.kernel2, pair)]),
    "Product": lambda k, pair: product(text(k.kernel1, pair), text(k.kernel2, pair)),
}
_RULES: dict[str, Rule] = {
    **_COMBINATIONS,
    "Linear": _linear,
    "Cholesky": _cholesky,
    "Subspace": lambda k, pair: text(k.kernel, pair.columns(np.ravel(k.axis))),
    "Constant": lambda k, pair: number(k.value),
    "DotProduct": lambda k, pair: pair.dot(),
    "Polynomial": _polynomial,
    "Exp": lambda k, pair: matern(0.5, _distance(k, pair)),
    "ExpSquared": lambda k, pair: gaussian(_distance(k, pair)),
    "Matern32": lambda k, pair: matern(1.5, _distance(k, pair)),
    "Matern52": lambda k, pair: matern(2.5, _distance(k, pair)),
    "Cosine": lambda k, pair: f"cos(2*pi*{_distance(k, pair)})",
    "ExpSineSquared": lambda k, pair: f"exp(-{scaled(k.gamma, f'sin(pi*{_distance(k, pair)})^2')})",
    "RationalQuadratic": lambda k, pair: rational_quadratic(k.alpha, _distance(k, pair)),
}
_QUASISEPARABLE: dict[str, Rule] = {
    **_COMBINATIONS,
    "Scale": lambda k, pair: scaled(k.scale, text(k.kernel, pair)),
    "Celerite": _celerite,
    "SHO": _with_sigma(_oscillator),
    "Exp": _with_sigma(lambda k, pair: matern(0.5, pair.distance(k.scale))),
    "Matern32": _with_sigma(lambda k, pair: matern(1.5, pair.distance(k.scale))),
    "Matern52": _with_sigma(lambda k, pair: matern(2.5, pair.distance(k.scale))),
    "Cosine": _with_sigma(lambda k, pair: f"cos(2*pi*{pair.distance(k.scale)})"),
}
