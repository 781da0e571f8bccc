"""scikit-learn's Gaussian process kernels and pairwise functions."""

import functools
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
    over,
    power,
    product,
    rational_quadratic,
    scaled,
    total,
    white_noise,
)


def text(kernel: Any, pair: Pair) -> str:
    return by_class(_RULES, "sklearn.", kernel, pair)


def function_text(function: Any, pair: Pair) -> str:
    """Of a function in sklearn.metrics.pairwise, with any keywords that `functools.partial` binds."""
    keywords = {}
    if type(function) is functools.partial and not function.args:
        function, keywords = function.func, function.keywords
    if not is_from("sklearn.metrics.pairwise", function):
        raise UnknownMathematics
    return _pairwise(function.__name__.removesuffix("_kernel").removesuffix("_similarity"), pair, **keywords)


def _pairwise(metric: Any, pair: Pair, /, gamma: Any = None, degree: Any = 3, coef0: Any = 1, **others: Any) -> str:
    if others or not isinstance(metric, str):
        raise UnknownMathematics
    factor = f"(1/{pair.dim})" if gamma is None and pair.dim > 1 else number(1 if gamma is None else gamma)
    affine = f"{product(factor, pair.dot())} + {number(coef0)}"
    chi_squared = "sum((x - z)^2/(x + z))"
    texts = {
        "linear": pair.dot(),
        "poly": power(affine, degree),
        "polynomial": power(affine, degree),
        "sigmoid": f"tanh({affine})",
        "rbf": f"exp(-{product(factor, 'r^2')})",
        "laplacian": f"exp(-{product(factor, 'sum(abs(x - z))')})",
        "cosine": "dot(x, z)/(norm(x)*norm(z))",
        "chi2": f"exp(-{scaled(1 if gamma is None else gamma, chi_squared)})",
        "additive_chi2": f"-{chi_squared}",
    }
    if metric not in texts:
        raise UnknownMathematics
    return texts[metric]


_RULES: dict[str, Rule] = {
    "Sum": lambda k, pair: total([text(k.k1, pair), text(k.k2, pair)]),
    "Product": lambda k, pair: product(text(k.k1, pair), text(k.k2, pair)),
    "Exponentiation": lambda k, pair: power(text(k.kernel, pair), k.exponent),
    "ConstantKernel": lambda k, pair: number(k.constant_value),
    "WhiteKernel": lambda k, pair: white_noise(k.noise_level),
    "RBF": lambda k, pair: gaussian(pair.distance(k.length_scale)),
    "Matern": lambda k, pair: matern(k.nu, pair.distance(k.length_scale)),
    "RationalQuadratic": lambda k, pair: rational_quadratic(k.alpha, pair.distance(k.length_scale)),
    "ExpSineSquared": lambda k, pair: (
        f"exp(-2*{power(over(f'sin(pi*{pair.distance(k.periodicity)})', k.length_scale), 2)})"
    ),
    "DotProduct": lambda k, pair: f"{power(number(k.sigma_0), 2)} + {pair.dot()}",
    "PairwiseKernel": lambda k, pair: _pairwise(k.metric, pair, gamma=k.gamma, **(k.pairwise_kernels_kwargs or {})),
}
