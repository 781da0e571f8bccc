"""GSTools' covariance models."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.subject.libraries.mathematics.text import (
    Pair,
    Rule,
    UnknownMathematics,
    by_class,
    number,
    over,
    power,
    product,
    scaled,
    total,
    white_noise,
)


def text(model: Any, pair: Pair) -> str:
    """The nugget is white noise. Every part of a sum shares the sum's anisotropy and rotation."""
    return total([_covariance(model, _isotropic(model, pair)), white_noise(model.nugget)])


def variogram_text(model: Any, pair: Pair) -> str:
    """The nugget is a jump at distance 0."""
    pair = _isotropic(model, pair)
    sill = total(number(part.var) for part in getattr(model, "models", [model]))
    jump = scaled(model.nugget, f"({pair.distance()} > 0)") if model.nugget else "0"
    return total([f"{sill} - ({_covariance(model, pair)})", jump])


def _covariance(model: Any, pair: Pair) -> str:
    return by_class(_RULES, "gstools.", model, pair)


def _isotropic(model: Any, pair: Pair) -> Pair:
    if model.latlon and model.temporal:
        raise UnknownMathematics
    if model.latlon:  # latitude and longitude in degrees, as a point in space
        position = "[cos({0})*cos({1}), cos({0})*sin({1}), sin({0})]"
        x, z = (scaled(model.geo_scale, position.format(f"{p}[0]*pi/180", f"{p}[1]*pi/180")) for p in "xz")
        return Pair(3, x, z, f"{x} - {z}")
    if np.all(model.anis == 1):
        return pair
    if np.any(model.angles):
        return pair.times(model.isometrize(np.eye(model.dim)))
    return pair.mapped(lambda vector: over(vector, [1, *model.anis]))


def _model(correlation: Callable[[Any, str], str]) -> Rule:
    def rule(model: Any, pair: Pair) -> str:
        rescale = "sqrt(pi)/2" if model.rescale == np.sqrt(np.pi) / 2 else number(model.rescale)
        return scaled(model.var, correlation(model, product(rescale, pair.distance(model.len_scale))))

    return rule


def _overlap(nu: float, h: str) -> str:
    """Of two balls in 2ν + 1 dimensions: the integral of (1 − t²)^ν from h to 1, scaled to be 1 at 0."""
    if nu == 0:
        return f"max(0, 1 - {h})"
    if nu == 0.5:
        return f"2/pi*(arccos(min({h}, 1)) - min({h}, 1)*sqrt(1 - min({h}, 1)^2))"
    if nu % 1:
        raise UnknownMathematics
    terms = [Fraction((-1) ** i * math.comb(int(nu), i), 2 * i + 1) for i in range(int(nu) + 1)]
    polynomial = "".join(
        f" {'-+'[i % 2]} {abs(term / sum(terms))}*{power(h, 2 * i + 1)}" for i, term in enumerate(terms)
    )
    return f"where({h} < 1, 1{polynomial}, 0)"


def _cubic(model: Any, h: str) -> str:
    return f"where({h} < 1, 1 - 7*{power(h, 2)} + 8.75*{power(h, 3)} - 3.5*{power(h, 5)} + 0.75*{power(h, 7)}, 0)"


def _matern(model: Any, h: str) -> str:
    """Above ν = 20, GSTools takes the Gaussian limit."""
    nu = number(model.nu)
    return f"exp(-{power(h, 2)}/4)" if model.nu > 20 else f"matern({nu}, sqrt({nu})*{h})"


_RULES: dict[str, Rule] = {
    **dict.fromkeys(["SumModel", "Nugget"], lambda m, pair: total(_covariance(part, pair) for part in m.models)),
    "Gaussian": _model(lambda m, h: f"exp(-{power(h, 2)})"),
    "Exponential": _model(lambda m, h: f"exp(-{h})"),
    "Stable": _model(lambda m, h: f"exp(-{power(h, m.alpha)})"),
    "Matern": _model(_matern),
    "Rational": _model(lambda m, h: f"(1 + {over(power(h, 2), m.alpha)})^(-{number(m.alpha)})"),
    "Cubic": _model(_cubic),
    "Linear": _model(lambda m, h: _overlap(0, h)),
    "Circular": _model(lambda m, h: _overlap(0.5, h)),
    "Spherical": _model(lambda m, h: _overlap(1, h)),
    "HyperSpherical": _model(lambda m, h: _overlap((m.dim - 1) / 2, h)),
    "SuperSpherical": _model(lambda m, h: _overlap(m.nu, h)),
    "JBessel": _model(lambda m, h: f"wave({number(m.nu)}, {h})"),
    "TPLSimple": _model(lambda m, h: power(f"max(0, 1 - {h})", m.nu)),
}
