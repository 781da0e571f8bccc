"""GPyTorch's and BoTorch's kernels with one output."""

from typing import Any

from mercer.subject.libraries.mathematics.text import (
    Pair,
    Rule,
    UnknownMathematics,
    by_class,
    gaussian,
    grouped,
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
    return _forward(kernel, pair if kernel.active_dims is None else pair.columns(kernel.active_dims.tolist()))


def _forward(kernel: Any, pair: Pair) -> str:
    if kernel.batch_shape:
        raise UnknownMathematics
    return by_class(_RULES, ("gpytorch.", "botorch."), kernel, pair)


def _distance(kernel: Any, pair: Pair) -> str:
    return pair.distance(kernel.lengthscale.tolist())


def _periodic(kernel: Any, pair: Pair) -> str:
    squares = power(pair.sines(kernel.period_length.tolist()), 2)
    return f"exp(-2*sum({over(squares, kernel.lengthscale.tolist())}))"


def _piecewise_polynomial(kernel: Any, pair: Pair) -> str:
    """Wendland's functions. For q = 2 GPyTorch has j + 4j + 3, where the textbook has j² + 4j + 3."""
    q, t = kernel.q, _distance(kernel, pair)
    j = pair.dim // 2 + q + 1
    coefficients = [
        [],
        [f"{j + 1}"],
        [f"{j + 2}", f"{j + 4 * j + 3}/3"],
        [f"{j + 3}", f"{6 * j**2 + 36 * j + 45}/15", f"{j**3 + 9 * j**2 + 23 * j + 15}/15"],
    ][q]
    terms = [product(coefficient, power(t, degree)) for degree, coefficient in enumerate(coefficients, 1)]
    return product(power(f"max(0, 1 - {t})", j + q), total(["1", *terms]))


def _spectral_mixture(kernel: Any, pair: Pair) -> str:
    """A mixture on each axis, and the product of those."""
    weights, means, scales = (
        each.tolist() for each in (kernel.mixture_weights, kernel.mixture_means, kernel.mixture_scales)
    )

    def mixture(axis: int) -> str:
        h = pair.using([axis]).difference
        return total(
            scaled(
                weight,
                f"exp(-2*pi^2*{power(scaled(scale[axis], h), 2)})*cos(2*pi*{product(number(mean[axis]), grouped(h))})",
            )
            for weight, (mean,), (scale,) in zip(weights, means, scales, strict=True)
        )

    return product(*map(mixture, range(pair.dim)))


def _categorical(kernel: Any, pair: Pair) -> str:
    return f"exp(-sum({over(f'({pair.x} != {pair.z})', kernel.lengthscale.tolist())})/{pair.dim})"


def _downsampling(kernel: Any, pair: Pair) -> str:
    x, z = (f"(1 - {point})^(1 + {number(kernel.power.item())})" for point in (pair.x, pair.z))
    return f"{number(kernel.offset.item())} + dot({x}, {z})"


def _exponential_decay(kernel: Any, pair: Pair) -> str:
    size = f"norm({over(f'{pair.x} + {pair.z}', kernel.lengthscale.tolist())})"
    return f"{number(kernel.offset.item())} + (1 + {size})^(-{number(kernel.power.item())})"


_RULES: dict[str, Rule] = {
    "AdditiveKernel": lambda k, pair: total(text(part, pair) for part in k.kernels),
    "ProductKernel": lambda k, pair: product(*(text(part, pair) for part in k.kernels)),
    "ScaleKernel": lambda k, pair: scaled(k.outputscale.item(), _forward(k.base_kernel, pair)),
    "ConstantKernel": lambda k, pair: number(k.constant.item()),
    "RBFKernel": lambda k, pair: gaussian(_distance(k, pair)),
    "MaternKernel": lambda k, pair: matern(k.nu, _distance(k, pair)),
    "RQKernel": lambda k, pair: rational_quadratic(k.alpha.item(), _distance(k, pair)),
    "PeriodicKernel": _periodic,
    "CosineKernel": lambda k, pair: f"cos(pi*{pair.distance(k.period_length.item())})",
    "LinearKernel": lambda k, pair: pair.dot(k.variance.tolist()),
    "PolynomialKernel": lambda k, pair: power(f"{pair.dot()} + {number(k.offset.item())}", k.power),
    "PiecewisePolynomialKernel": _piecewise_polynomial,
    "SpectralMixtureKernel": _spectral_mixture,
    "CategoricalKernel": _categorical,
    "DownsamplingKernel": _downsampling,
    "ExponentialDecayKernel": _exponential_decay,
}
