"""george's kernels. One that has no metric is a sum over its axes of a kernel on a line."""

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
    return by_class(_RULES, "george.", kernel, pair)


def _distance(kernel: Any, pair: Pair) -> str:
    if kernel.block is not None:
        raise UnknownMathematics
    pair, metric = pair.using(kernel.axes), kernel.metric.to_matrix()
    if kernel.metric.metric_type == 2:
        return pair.times(np.linalg.inv(np.linalg.cholesky(metric))).distance()
    lengths = np.sqrt(np.diag(metric))
    return pair.distance(lengths if kernel.metric.metric_type else lengths[0])


def _on_each_axis(rule: Rule) -> Rule:
    return lambda k, pair: total(rule(k, pair.using([axis])) for axis in k.axes)


def _local_gaussian(kernel: Any, line: Pair) -> str:
    centre, width = number(kernel.location), number(np.exp(kernel.log_width))
    return product(*(f"exp(-({point} - {centre})^2/(2*{width}))" for point in (line.x, line.z)))


_RULES: dict[str, Rule] = {
    "Sum": lambda k, pair: total([text(k.k1, pair), text(k.k2, pair)]),
    "Product": lambda k, pair: product(text(k.k1, pair), text(k.k2, pair)),
    "ConstantKernel": lambda k, pair: number(len(k.axes) * np.exp(k.log_constant)),
    "EmptyKernel": lambda k, pair: "0",
    "ExpKernel": lambda k, pair: matern(0.5, _distance(k, pair)),
    "ExpSquaredKernel": lambda k, pair: gaussian(_distance(k, pair)),
    "Matern32Kernel": lambda k, pair: matern(1.5, _distance(k, pair)),
    "Matern52Kernel": lambda k, pair: matern(2.5, _distance(k, pair)),
    "RationalQuadraticKernel": lambda k, pair: rational_quadratic(np.exp(k.log_alpha), _distance(k, pair)),
    "DotProductKernel": lambda k, pair: pair.using(k.axes).dot(),
    "CosineKernel": _on_each_axis(lambda k, line: f"cos(2*pi*{line.distance(np.exp(k.log_period))})"),
    "ExpSine2Kernel": _on_each_axis(
        lambda k, line: f"exp(-{scaled(k.gamma, power(line.sines(np.exp(k.log_period)), 2))})"
    ),
    "LinearKernel": _on_each_axis(lambda k, line: over(power(line.dot(), k.order), np.exp(k.log_gamma2))),
    "PolynomialKernel": _on_each_axis(lambda k, line: power(f"{line.dot()} + {number(np.exp(k.log_sigma2))}", k.order)),
    "LocalGaussianKernel": _on_each_axis(_local_gaussian),
}
