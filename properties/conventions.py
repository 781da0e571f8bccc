"""Conventions that hold for all of a course's functions at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .forms import Form
from .model import Property
from .signatures import SIGNATURES, Signature
from .translation import translate
from .variants import choices


@dataclass(frozen=True)
class Conventions:
    names: Mapping[str, str] = field(default_factory=dict)
    bandwidth: str = "sigma"
    kernels: str = "matrix"
    points: str = "rows"
    penalty: str = "lambda"
    pca_centred: bool = False

    def name(self, function: str) -> str:
        return self.names.get(function, function)

    def form(self, function: str) -> Form:
        layout = "pairs" if self.kernels == "pairwise" and SIGNATURES[function].is_kernel else self.points
        shared = {"layout": layout, "bandwidth": self.bandwidth, "penalty": self.penalty, "centred": self.pca_centred}
        settings: dict[str, Any] = {key: value for key, value in shared.items() if key in choices(function)}
        return Form(function, self.name(function), self.name(function), SIGNATURES[function].parameters, **settings)

    def signature(self, function: str) -> Signature:
        return self.form(function).signature

    def translate(self, prop: Property) -> Property:
        return translate(prop, {function: self.form(function) for function in prop.needs})
