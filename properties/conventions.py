"""The conventions that courses differ in. A property is stated once, and its calls are translated."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from .model import Experiment, Mismatch, Property
from .signatures import SIGNATURES, Signature

_POINT_ARGUMENTS = ("X", "Z", "C")
_RETURNS_POINTS = ("poly2_features", "rbf_taylor_features_1d", "pca_encode", "pca_decode", "random_fourier_features")
_IN_GAMMA = {"/ (2σ²))": "· γ)", "/ σ)": "· γ)", "x/σ": "x·√(2γ)"}


@dataclass(frozen=True)
class Conventions:
    """The defaults are the lecture's."""

    names: Mapping[str, str] = field(default_factory=dict)  # the lecture's name → the course's
    bandwidth: Literal["sigma", "gamma"] = "sigma"  # γ = 1/(2σ²) for the Gaussian, 1/σ for Laplace
    kernels: Literal["matrix", "pairwise"] = "matrix"  # k(X, Z), or k(x, z) on two vectors
    points: Literal["rows", "columns"] = "rows"
    penalty: Literal["lambda", "n_lambda"] = "lambda"  # K + λI, or K + nλI
    pca_centred: bool = False  # pca_fit subtracts the mean first

    def name(self, function: str) -> str:
        return self.names.get(function, function)

    def signature(self, function: str) -> Signature:
        """Of the function with this name in the lecture."""
        plain = SIGNATURES[function]
        shapes = plain.shapes
        if self._is_pairwise(function):
            shapes = "x (d,), z (d,) -> a number"
        elif self.points == "columns":
            given, result = shapes.split(" -> ")
            for rows, columns in (("X (n, d)", "X (d, n)"), ("Z (m, d)", "Z (d, m)"), ("C (n, l)", "C (l, n)")):
                given = given.replace(rows, columns)
            shapes = f"{given} -> " + (f"({result[4:-1]}, n)" if function in _RETURNS_POINTS else result)
        parameters = [self._parameter(name) for name in plain.parameters]
        if self._is_pairwise(function):
            parameters[:2] = "x", "z"
        return Signature(tuple(parameters), self._reworded(plain.returns, function), shapes)

    def translate(self, prop: Property) -> Property:
        """The same property, for functions written in these conventions."""
        if self == Conventions():
            return prop
        group = self.name(prop.group)
        return replace(
            prop,
            name=prop.name.replace(prop.group, group, 1),
            group=group,
            statement=self._reworded(prop.statement, prop.group),
            needs=tuple(map(self.name, prop.needs)),
            design=lambda **case: self._experiment(prop, case),
        )

    def as_in_lecture(self, function: str, result: Any) -> Any:
        """A result in the lecture's layout; and back again, since a transpose is its own inverse."""
        is_turned = self.points == "columns" and function in _RETURNS_POINTS
        return np.transpose(result) if is_turned and result is not None else result

    def arguments_in_lecture(self, function: str, call: Call) -> dict[str, Any]:
        """Undo the translation of a call."""
        arguments = dict(zip(SIGNATURES[function].parameters, call.args, strict=True))
        if self._turns(function):
            turned = {id(value): value.T for name, value in arguments.items() if name in _POINT_ARGUMENTS}
            arguments = {name: turned.get(id(value), value) for name, value in arguments.items()}
        if "sigma" in arguments and self.bandwidth == "gamma":
            gamma = arguments["sigma"]
            arguments["sigma"] = 1 / gamma if function == "laplacian_kernel" else (2 * gamma) ** -0.5
        if "lam" in arguments and self.penalty == "n_lambda":
            arguments["lam"] *= len(arguments["K"])
        return arguments

    def _experiment(self, prop: Property, case: dict[str, Any]) -> Experiment:
        if self.pca_centred and "pca_fit" in prop.needs:
            # A covariance needs two points.
            case = {**case, "X": np.repeat(case["X"], 1 + (len(case["X"]) == 1), axis=0), "centred": True}
        plain = prop.design(**case)
        functions = [call.function for call in plain.calls]

        def judge(*results: Array) -> None:
            try:
                plain.judge(*map(self.as_in_lecture, functions, results))
            except Mismatch as found:
                function, result = functions[found.call], results[found.call]
                if self.as_in_lecture(function, result) is not result:
                    found.args = (f"{found}, counting points as rows",)
                    if np.shape(found.actual) == result.T.shape:
                        found.actual, found.expected = result, self.as_in_lecture(function, found.expected)
                raise

        return Experiment(tuple(map(self._call, plain.calls)), judge)

    def _call(self, call: Call) -> Call:
        pairwise = self._is_pairwise(call.function)
        turned: dict[int, Array] = {}
        arguments = []
        for name, value in zip(call.names, call.args, strict=True):
            if name in _POINT_ARGUMENTS and self._turns(call.function):
                value = turned.setdefault(id(value), value.T.copy())
            elif name == "sigma" and self.bandwidth == "gamma":
                value = 1 / value if call.function == "laplacian_kernel" else 0.5 / value**2
            elif name == "lam" and self.penalty == "n_lambda":
                value = value / len(call.args[0])
            arguments.append(value)
        names = tuple(map(self._parameter, call.names))
        return replace(call, function=self.name(call.function), args=tuple(arguments), pairwise=pairwise, names=names)

    def _turns(self, function: str) -> bool:
        return self.points == "columns" and not self._is_pairwise(function) and function != "nystrom_features"

    def _is_pairwise(self, function: str) -> bool:
        return self.kernels == "pairwise" and SIGNATURES[function].parameters[:2] == ("X", "Z")

    def _parameter(self, name: str) -> str:
        return "gamma" if name == "sigma" and self.bandwidth == "gamma" else name

    def _reworded(self, text: str, function: str) -> str:
        changes = dict(_IN_GAMMA) if self.bandwidth == "gamma" else {}
        if self.penalty == "n_lambda" and function in SIGNATURES:
            changes["K + λI"] = "K + nλI"
        if self.pca_centred and function == "pca_fit":
            changes["X, uncentred"] = "X less its mean"
        for old, new in changes.items():
            text = text.replace(old, new)
        return text
