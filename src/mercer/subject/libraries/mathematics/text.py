"""The pieces that a formula's text is made of, and the choice of a rule for an object's class."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

ON_THE_DIAGONAL = "r < 0"
_COMPUTING = ("__call__", "__getattr__", "__getattribute__")  # the special methods that a call of a kernel may reach


class UnknownMathematics(Exception):
    """Some part of the kernel has no formula here."""


def number(value: Any) -> str:
    """One number or, if there are several, a vector of them, with every digit."""
    values = np.asarray(value, dtype=float).ravel().tolist()
    if not values or not all(each == 0 or 1e-300 < abs(each) < 1e300 for each in values):  # as formulas demand
        raise UnknownMathematics
    texts = [repr(each).removesuffix(".0") for each in values]
    return f"[{', '.join(texts)}]" if len(texts) > 1 else f"({texts[0]})" if texts[0][0] == "-" else texts[0]


def grouped(text: str, operators: str = "+-*/^=") -> str:
    """In brackets, if it has one of the operators outside any."""
    outer, count = re.sub(r"\de[+-]", "", text), 1
    while count:
        outer, count = re.subn(r"[(\[][^()\[\]]*[)\]]", "", outer)
    return f"({text})" if set(outer) & set(operators) else text


def total(terms: Iterable[str]) -> str:
    return " + ".join(term for term in terms if term != "0") or "0"


def product(*factors: str) -> str:
    kept = [factor for factor in factors if factor != "1"] or ["1"]
    return kept[0] if len(kept) == 1 else "*".join(grouped(factor, "+-=") for factor in kept)


def scaled(factor: Any, text: str) -> str:
    return product(number(factor), text)


def over(text: str, divisor: Any) -> str:
    return text if number(divisor) == "1" else f"{grouped(text, '+-')}/{number(divisor)}"


def power(text: str, exponent: Any) -> str:
    return text if number(exponent) == "1" else f"{grouped(text)}^{number(exponent)}"


def white_noise(variance: Any) -> str:
    """It is 0 in k(x, z). The test, which never holds, marks what the diagonal of k(X) has in its place."""
    if np.min(variance) < 0:
        raise UnknownMathematics
    return f"where({ON_THE_DIAGONAL}, {number(variance)}, 0)" if np.any(variance) else "0"


def gaussian(distance: str) -> str:
    return f"exp(-{power(distance, 2)}/2)"


def matern(nu: float, distance: str) -> str:
    """With the distance scaled by √(2ν), as is usual in machine learning."""
    if nu == np.inf:
        return gaussian(distance)
    return f"exp(-{distance})" if nu == 0.5 else f"matern({number(nu)}, sqrt({number(2 * nu)})*{distance})"


def rational_quadratic(alpha: Any, distance: str) -> str:
    return f"(1 + {power(distance, 2)}/(2*{number(alpha)}))^(-{number(alpha)})"


@dataclass(frozen=True)
class Pair:
    """The two points as a part of a kernel sees them, after any choice of columns or change of coordinates."""

    dim: int
    x: str = "x"
    z: str = "z"
    difference: str = "x - z"

    def columns(self, chosen: Any) -> "Pair":
        axes = np.arange(self.dim)[chosen].ravel().tolist()

        def picked(vector: str) -> str:
            if self.dim == 1 and axes == [0]:
                return vector
            if len(axes) > 1 and axes == list(range(axes[0], axes[-1] + 1)):
                return f"{grouped(vector)}[{axes[0]}:{axes[-1] + 1}]"
            entries = [f"{grouped(vector)}[{axis}]" for axis in axes]
            return entries[0] if len(entries) == 1 else f"[{', '.join(entries)}]"

        return Pair(len(axes), picked(self.x), picked(self.z), f"{picked(self.x)} - {grouped(picked(self.z), '+-')}")

    def using(self, columns: Any) -> "Pair":
        """As `columns`, for a kernel that is built for one dimension, where all of them need no mention."""
        return self if np.arange(self.dim)[columns].ravel().tolist() == list(range(self.dim)) else self.columns(columns)

    def mapped(self, linear: Callable[[str], str], dim: int | None = None) -> "Pair":
        return Pair(dim or self.dim, *map(linear, (self.x, self.z, self.difference)))

    def times(self, matrix: Any) -> "Pair":
        def multiplied(vector: str) -> str:
            return f"[{', '.join(f'dot({number(row)}, {vector})' for row in np.asarray(matrix))}]"

        return self.mapped(multiplied, len(matrix))

    def distance(self, length: Any = 1) -> str:
        if np.size(length) > 1:
            return f"norm({over(self.difference, length)})"
        return over("r" if self.difference == "x - z" else f"norm({self.difference})", length)

    def dot(self, weights: Any = 1) -> str:
        if np.size(weights) > 1:
            return f"dot({scaled(weights, self.x)}, {self.z})"
        return scaled(weights, f"dot({self.x}, {self.z})")

    def sines(self, period: Any) -> str:
        """sin(π(x − z)/period), a vector."""
        return f"sin({over(product('pi', self.difference), period)})"

    def periodic(self, period: Any, length: Any) -> str:
        return f"exp(-sum({power(over(self.sines(period), length), 2)})/2)"


Rule = Callable[[Any, Pair], str]


def by_class(rules: Mapping[str, Rule], package: str | tuple[str, ...], kernel: Any, pair: Pair) -> str:
    """Apply the rule for the object's class, or for a base class, if every method is still the library's."""
    for base in type(kernel).__mro__:
        if base.__name__ in rules and is_from(package, base):
            if any(_is_replaced(name, kernel, base, package) for name in {*dir(base), *_COMPUTING}):
                break
            return rules[base.__name__](kernel, pair)
    raise UnknownMathematics


def _is_replaced(name: str, kernel: Any, base: type, package: str | tuple[str, ...]) -> bool:
    """By a class anywhere in the object's ancestry, on the object itself, or by a patch to the library's class."""
    if name.startswith("__") and name not in _COMPUTING:
        return False
    owner = next((each for each in base.__mro__ if name in vars(each)), None)
    original = None if owner is None else vars(owner)[name]
    if owner is not None and not callable(original) and not hasattr(original, "__get__"):
        return False  # a value, which a rule reads from the object
    if inspect.getattr_static(kernel, name, None) is not original:
        return True
    return inspect.isfunction(original) and is_from(package, owner) and not original.__module__.startswith(package)


def is_from(package: str | tuple[str, ...], thing: Any) -> bool:
    """A user's class or wrapper can bear the name and the module of a library's."""
    module, name = getattr(thing, "__module__", None) or "", getattr(thing, "__name__", "")
    return module.startswith(package) and getattr(sys.modules.get(module), name, None) is thing


def formula_of(rule: Rule, kernel: Any, dim: int) -> Callable[[], str | None]:
    def formula() -> str | None:
        try:
            return rule(kernel, Pair(dim))
        except UnknownMathematics:
            return None

    return formula
