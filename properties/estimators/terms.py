"""Arrays that remember how they were computed. A claim is written in these, so its script is the claim itself."""

import itertools
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

Step = tuple[int, str]  # a statement, after its place in the script
Steps = frozenset[Step]

_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly an expression binds
_places = itertools.count()


class Term:
    __array_ufunc__ = None  # so that NumPy's numbers leave arithmetic with a term to the term

    def __init__(self, source: str, value: Any, steps: Steps = frozenset(), binding: int = _ATOM) -> None:
        self.source, self.value, self.steps, self._binding = source, value, steps, binding

    def named(self, name: str) -> "Term":
        return Term(name, self.value, self.steps | {step(f"{name} = {self.source}")})

    def _within(self, binding: int) -> str:
        return self.source if self._binding >= binding else f"({self.source})"

    def __add__(self, other: Any) -> "Term":
        return _combined(self, "+", other, operator.add, _SUM)

    def __sub__(self, other: Any) -> "Term":
        return _combined(self, "-", other, operator.sub, _SUM)

    def __rsub__(self, other: Any) -> "Term":
        return _combined(other, "-", self, operator.sub, _SUM)

    def __mul__(self, other: Any) -> "Term":
        return _combined(self, "*", other, operator.mul, _PRODUCT)

    def __rmul__(self, other: Any) -> "Term":
        return _combined(other, "*", self, operator.mul, _PRODUCT)

    def __truediv__(self, other: Any) -> "Term":
        return _combined(self, "/", other, operator.truediv, _PRODUCT)

    def __matmul__(self, other: Any) -> "Term":
        return _combined(self, "@", other, operator.matmul, _PRODUCT)

    def __pow__(self, power: float) -> "Term":
        return Term(f"{self._within(_ATOM)} ** {power}", self.value**power, self.steps, _POWER)

    def __getitem__(self, index: Any) -> "Term":
        return Term(f"{self._within(_ATOM)}[{_index_source(index)}]", self.value[index], self.steps)

    def __len__(self) -> int:
        return len(self.value)

    @property
    def T(self) -> "Term":
        return Term(f"{self._within(_ATOM)}.T", self.value.T, self.steps)

    def mean(self, axis: int | None = None) -> "Term":
        return self._reduced("mean", axis)

    def sum(self, axis: int | None = None) -> "Term":
        return self._reduced("sum", axis)

    def _reduced(self, how: str, axis: int | None) -> "Term":
        argument = "" if axis is None else f"axis={axis}"
        return Term(f"{self._within(_ATOM)}.{how}({argument})", getattr(self.value, how)(axis=axis), self.steps)


def step(statement: str) -> Step:
    return next(_places), statement


def term(value: Any) -> Term:
    """A literal, with every digit."""
    if isinstance(value, Term):
        return value
    if isinstance(value, np.ndarray):
        dtype = f", dtype=np.{value.dtype.name}" if value.dtype.kind in "biuf" and value.dtype != np.float64 else ""
        return Term(f"np.array({value.tolist()!r}{dtype})", value)
    source = repr(value.item() if isinstance(value, np.generic) else value)
    return Term(source, value, binding=_SUM if source.startswith("-") else _ATOM)


def numpy(function: str, *arguments: Any, **keywords: Any) -> Term:
    """A call of NumPy's, such as numpy("linalg.solve", A, y)."""
    terms = [term(argument) for argument in arguments]
    value = reduce(getattr, function.split("."), np)(*(each.value for each in terms), **keywords)  # type: ignore[operator]
    shown = [*(each.source for each in terms), *(f"{name}={given!r}" for name, given in keywords.items())]
    return computed(f"np.{function}({', '.join(shown)})", value, *terms)


def stacked(*parts: Term) -> Term:
    """The rows of each part in turn."""
    source = f"np.concatenate([{', '.join(part.source for part in parts)}])"
    return computed(source, np.concatenate([part.value for part in parts]), *parts)


def computed(source: str, value: Any, *used: Term) -> Term:
    """A value from elsewhere, such as an oracle, with an expression in the `used` terms that gives it too."""
    return Term(source, value, frozenset().union(*(each.steps for each in used)))


def _combined(left: Any, sign: str, right: Any, operation: Callable[[Any, Any], Any], binding: int) -> Term:
    left, right = term(left), term(right)
    source = f"{left._within(binding)} {sign} {right._within(binding + 1)}"
    return Term(source, operation(left.value, right.value), left.steps | right.steps, binding)


def _index_source(index: Any) -> str:
    if isinstance(index, tuple):
        return ", ".join(map(_index_source, index))
    if isinstance(index, slice):
        ends = [index.start, index.stop] if index.step is None else [index.start, index.stop, index.step]
        return ":".join("" if end is None else str(end) for end in ends)
    return "None" if index is None else repr(np.asarray(index).tolist())
