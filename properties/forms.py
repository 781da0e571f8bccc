"""How a course may write one of the lecture's functions, and how arguments and results pass between the two."""

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mercer.runtime.calls import Call
from mercer.runtime.plain_data import fit_shape

from .domain import SIGNATURES, LectureFunction, Shape, Signature

Bandwidth = Literal["sigma", "gamma", "sigma_squared", "two_sigma_squared", "sqrt_two_sigma", "inverse_sigma_squared"]

Layout = Literal["rows", "columns", "pairs", "flat"]
Penalty = Literal["lambda", "n_lambda"]
Directions = Literal["columns", "rows"]
Constant = bool | int | float | str

_RETURNS_POINTS = ("poly2_features", "rbf_taylor_features_1d", "pca_encode", "pca_decode", "random_fourier_features")
_SYMBOLS = {"lam": "λ"}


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


@dataclass(frozen=True)
class Form:
    """The defaults are the lecture's."""

    lecture: str  # the function's name in the lecture
    name: str  # what students define
    label: str  # what earns the points: the name, unless one function serves for several of the lecture's
    arguments: tuple[str, ...]  # in the course's order, each a parameter of the lecture's or a key of `fixed`
    header: str = ""  # the parameters as students see them, such as "A, B, width=1.0"
    fixed: Mapping[str, Constant] = field(default_factory=dict)  # parameters that always have one value
    layout: Layout = "rows"
    bandwidth: Bandwidth = "sigma"
    penalty: Penalty = "lambda"
    centred: bool = False  # pca_fit subtracts the mean first
    directions: Directions = "columns"  # of D
    root: bool = False  # sq_dists returns the distances themselves
    result: int | None = None  # its position in a tuple

    @classmethod
    def plain(cls, lecture: str) -> "Form":
        return cls(lecture, lecture, lecture, SIGNATURES[lecture].parameters)

    @property
    def function(self) -> LectureFunction:
        return SIGNATURES[self.lecture]

    @property
    def width(self) -> Width:
        return widths_of(self.lecture)[self.bandwidth]

    @cached_property
    def is_whole(self) -> bool:
        """Whether it can make every call that the lecture's function can, as a claim needs."""
        free = set(self.arguments) - self.fixed.keys()
        return self.layout != "flat" and free >= set(self.function.parameters)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The course's name for each argument."""
        if self.header:
            return tuple(each.arg for each in parameters_in(parse_header(self.header)))
        own = {"sigma": self.width.parameter}
        if self.layout in ("pairs", "flat"):
            own |= {"X": "x", "Z": "z"}
        return tuple(own.get(role, role) for role in self.arguments)

    @cached_property
    def signature(self) -> Signature:
        named = zip(self.parameters, self.arguments, strict=True)
        given = [f"{name} {_written(self.shape(role))}" for name, role in named if role in self.function.arrays]
        result = _written(self._result_shape())
        if self.result is not None:
            result = f"a tuple, with {result} at [{self.result}]"
        return Signature(self.parameters, self._formula() + self._legend(), f"{', '.join(given)} -> {result}")

    def shape(self, role: str) -> Shape:
        """Of an argument, as the course passes it."""
        axes = self.function.arrays.get(role, ())
        if self._is_points(role) and self.layout in ("pairs", "flat"):
            return axes[1:] if self.layout == "pairs" else axes[:1]
        return axes[::-1] if self.turns(role) else axes

    def restricted(self, case: Mapping[str, Any]) -> dict[str, Any]:
        """A case of the function's own contract, changed into the nearest that this form can be given."""
        case = {**case, **{role: value for role, value in self.fixed.items() if role in self.function.parameters}}
        if self.layout == "flat":
            cut = {id(value): value[:, :1].copy() for role, value in case.items() if role in ("X", "Z")}
            case = {role: cut.get(id(value), value) for role, value in case.items()}
        return {**case, "Z": case["X"]} if self.function.is_kernel and "Z" not in self.arguments else case

    def can_make(self, call: Call) -> bool:
        return all(value == self.fixed.get(role) for role, value in self.given(call).items() if role in self.fixed)

    def given(self, call: Call) -> dict[str, Any]:
        """The arguments of one of the lecture's calls, by name."""
        return dict(zip(self.function.parameters, call.args, strict=True))

    def translated(self, call: Call) -> Call:
        """One of the lecture's calls, as the course makes it."""
        given = self.given(call)
        laid_out = dict[int, Any]()
        for role, value in given.items():
            if self.turns(role) or (self._is_points(role) and self.layout == "flat"):
                given[role] = laid_out.setdefault(id(value), (value.T if self.turns(role) else value[:, 0]).copy())
        if "sigma" in given:
            given["sigma"] = self.width.from_sigma(given["sigma"])
        if self.penalty == "n_lambda":
            given["lam"] = given["lam"] / len(given["K"])
        paired = tuple(map(self.arguments.index, "XZ")) if self.layout == "pairs" else ()
        return Call(
            self.name,
            tuple({**given, **self.fixed}[role] for role in self.arguments),
            refill=call.refill,
            pairwise=paired,
            # The function is given one row of X, and a report shows all of X.
            names=tuple(self.arguments[i] if i in paired else name for i, name in enumerate(self.parameters)),
            part=self.result,
            keywords=self._keywords,
        )

    def in_lecture(self, result: Any, call: Call) -> Any:
        """The course's result for one of the lecture's calls, as the lecture would have it."""
        if result is None:
            return None
        if self.root:
            return result * np.abs(result)  # a negative distance must not pass
        result = np.transpose(result) if self._turns_result else result
        if self.lecture == "pca_fit" and "n_components" not in self.arguments and np.ndim(result) == 2:
            return result[:, : self.given(call)["n_components"]]
        return result

    def in_course(self, result: Any) -> Any:
        """The lecture's result, as the course would have it."""
        if self.root:
            return np.sqrt(np.maximum(result, 0))
        return np.transpose(result) if self._turns_result else result

    def reshaped(self, result: Any, call: Call) -> Any:
        """The course's result for one of the lecture's calls, with any axes of length 1 added or dropped to fit."""
        lengths = self.function.result_shape(call.args)
        if self.lecture == "pca_fit" and not self.is_whole:
            lengths = (lengths[0], None)
        rest = result.size // math.prod(filter(None, lengths))
        shape = [length or rest for length in lengths]
        return fit_shape(result, shape[::-1] if self._turns_result else shape)

    @cached_property
    def _keywords(self) -> int:
        return len(parse_header(self.header).kwonlyargs)

    def _is_points(self, role: str) -> bool:
        return role in ("X", "Z") or (role == "C" and self.lecture == "pca_decode")

    def turns(self, role: str) -> bool:
        """Whether this argument is the transpose of the lecture's."""
        return (self.layout == "columns" and self._is_points(role)) or (self.directions == "rows" and role == "D")

    @property
    def _turns_result(self) -> bool:
        if self.lecture == "pca_fit":
            return self.directions == "rows"
        return self.layout == "columns" and self.lecture in _RETURNS_POINTS

    def _result_shape(self) -> Shape:
        if self.layout == "pairs":
            return ()
        lengths = {"n_components": "d"} | dict(zip(self.arguments, self.parameters, strict=True))
        if "Z" not in self.arguments:
            lengths |= {"m": "n"}
        shape = tuple(lengths.get(axis, axis) for axis in self.function.result)
        return shape[::-1] if self._turns_result else shape

    def _formula(self) -> str:
        plain = widths_of(self.lecture)["sigma"]
        changes = {plain.exponent: self.width.exponent, plain.scaled: self.width.scaled}
        if self.penalty == "n_lambda":
            changes["K + λI"] = "K + nλI"
        if self.centred:
            changes["X, uncentred"] = "X less its mean"
        if self.root:
            changes["‖²"] = "‖"
        if self.lecture == "pca_fit" and not self.is_whole:
            changes["an orthonormal D that best reconstructs"] = "all the principal directions, strongest first, of"
        text = self.function.returns
        for old, new in changes.items():
            text = text.replace(old, new)
        return text

    def _legend(self) -> str:
        """Which parameter each of the formula's symbols stands for, where the names do not say."""
        symbols = _SYMBOLS | {"sigma": self.width.symbol}
        names = dict(zip(self.arguments, self.parameters, strict=True))
        notes = [f"{role} = {value!r}" for role, value in self.fixed.items() if role in self.function.parameters]
        for role, name in names.items():
            symbol = symbols.get(role, role)
            is_plain = name in (symbol, {"σ": "sigma", "γ": "gamma", "λ": "lam"}.get(symbol))
            if role in self.function.parameters and role not in (*self.fixed, "X", "Z", "x", "C") and not is_plain:
                notes.append(f"{symbol} is {name}")
        if self.directions == "rows":
            notes = [note.replace("D is", "Dᵀ is") for note in notes]
        return f", where {' and '.join(notes)}" if notes else ""


def parse_header(header: str) -> ast.arguments:
    """What stands between the brackets of a `def`. Raises SyntaxError."""
    match ast.parse(f"def f({header}): pass").body:
        case [ast.FunctionDef(args=parameters, body=[ast.Pass()])]:
            return parameters
    raise SyntaxError("more than a list of parameters")


def parameters_in(header: ast.arguments) -> list[ast.arg]:
    return [*header.posonlyargs, *header.args, *header.kwonlyargs]


def _written(shape: Shape) -> str:
    if not shape:
        return "a number"
    return f"({shape[0]},)" if len(shape) == 1 else f"({', '.join(shape)})"


@dataclass(frozen=True)
class Fixable:
    """A parameter that a course may leave out of its function, by giving it one value for good."""

    usual: tuple[float, ...]
    least: float
    kinds: tuple[type, ...] = (int, float)

    def admits(self, value: Any) -> bool:
        return type(value) in self.kinds and self.least <= value <= 10  # the top of the lecture's ranges


FIXABLE: Mapping[str, Fixable] = {
    "c": Fixable((1, 0), 0),
    "a": Fixable((1,), 1e-6),
    "degree": Fixable((2, 3), 1, (int,)),
}

# Its boundary is tested on two sets of points in several dimensions.
_NEEDS_EVERY_CALL = "box_kernel"


def choices(lecture: str) -> dict[str, tuple[Any, ...]]:
    """The settings of a form that apply to this function, each with its values. The lecture's comes first."""
    function = SIGNATURES[lecture]
    found: dict[str, tuple[Any, ...]] = {}
    if function.parameters[0] in ("X", "x") or lecture == "pca_decode":
        found["layout"] = ("rows", "columns")
        if function.is_kernel:
            found["layout"] += ("pairs",) if lecture == _NEEDS_EVERY_CALL else ("pairs", "flat")
    if "sigma" in function.parameters:
        found["bandwidth"] = tuple(widths_of(lecture))
    if "lam" in function.parameters:
        found["penalty"] = ("lambda", "n_lambda")
    if lecture == "pca_fit":
        found["centred"] = (False, True)
    if lecture == "pca_fit" or "D" in function.parameters:
        found["directions"] = ("columns", "rows")
    if lecture == "sq_dists":
        found["root"] = (False, True)
    return found


def omissible(lecture: str) -> tuple[str, ...]:
    """Without Z a kernel pairs X with itself, and without n_components PCA returns every direction."""
    if lecture == "pca_fit":
        return ("n_components",)
    return ("Z",) if SIGNATURES[lecture].is_kernel and lecture != _NEEDS_EVERY_CALL else ()
