"""The ways in which courses write a kernel's width, each as a function of the lecture's σ."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

Bandwidth = Literal["sigma", "gamma", "sigma_squared", "two_sigma_squared", "sqrt_two_sigma", "inverse_sigma_squared"]


@dataclass(frozen=True)
class Width:
    """The argument is factor·σ^power."""

    factor: float
    power: int
    parameter: str  # its name, unless the course has another
    symbol: str
    exponent: str  # what follows the distance in the kernel's formula
    scaled: str = ""  # x/σ, for the Taylor map

    def from_sigma(self, sigma: float) -> float:
        return self.factor * sigma**self.power if self.power > 0 else self.factor / sigma**-self.power

    def to_sigma(self, value: float) -> float:
        return float((value / self.factor) ** (1 / self.power))

    def mistaken_for(self, other: "Width") -> Callable[[float], float]:
        """The σ that results when this argument is used in the other's formula."""
        return lambda sigma: other.to_sigma(self.from_sigma(sigma))


GAUSSIAN: Mapping[Bandwidth, Width] = {
    "sigma": Width(1, 1, "sigma", "σ", "/ (2σ²)", "x/σ"),
    "gamma": Width(0.5, -2, "gamma", "γ", "· γ", "x·√(2γ)"),
    "sigma_squared": Width(1, 2, "variance", "v", "/ (2v)", "x/√v"),
    "two_sigma_squared": Width(2, 2, "width", "h", "/ h", "x·√(2/h)"),
    "sqrt_two_sigma": Width(math.sqrt(2), 1, "length", "ℓ", "/ ℓ²", "x·√2/ℓ"),
    "inverse_sigma_squared": Width(1, -2, "precision", "β", "· β/2", "x·√β"),
}
LAPLACE: Mapping[Bandwidth, Width] = {
    "sigma": Width(1, 1, "sigma", "σ", "/ σ"),
    "gamma": Width(1, -1, "gamma", "γ", "· γ"),
}


def widths_of(function: str) -> Mapping[Bandwidth, Width]:
    """For a function of the lecture that takes σ."""
    return LAPLACE if function == "laplacian_kernel" else GAUSSIAN
