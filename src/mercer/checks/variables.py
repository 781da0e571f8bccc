"""The numbers among a kernel's parameters, in the order in which a hand-written gradient lists them."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.checks.points import GOLDEN
from mercer.checks.subject import Subject
from mercer.counterexamples.adapters import parameters_named_by
from mercer.errors import InputError

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Variable:
    """A parameter that is one number, or one entry of a parameter that is an array."""

    parameter: str
    entry: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return self.parameter + (str(list(self.entry)) if self.entry else "")

    def value(self, values: Values) -> float:
        return float(np.asarray(values[self.parameter])[self.entry])

    def size(self, values: Values) -> float:
        return abs(self.value(values)) or 1.0

    def stepped(self, values: Values, step: float) -> Values:
        return self.set_to(values, self.value(values) + step * self.size(values))

    def set_to(self, values: Values, value: float) -> Values:
        given = values[self.parameter]
        array = np.array(given, dtype=float)
        array[self.entry] = value
        return {**values, self.parameter: array if isinstance(given, np.ndarray) else array.tolist()}


def numeric_parameters(subject: Subject) -> Values:
    """The parameters as given or, if none is a number, with the numeric defaults of the kernel's signature."""
    values = dict(subject.parameters)
    if not any(map(_is_numeric, values.values())):
        values |= {name: default for name, default in _defaults(subject.original).items() if _is_numeric(default)}
    if not any(map(_is_numeric, values.values())):
        raise InputError("gradient needs numeric parameters to differentiate by, as in parameters={'length': 2.0}")
    if unknown := subject.settings.named_logarithms - values.keys():
        raise InputError(f"log_parameters holds {min(unknown)!r}, which is not among the parameters")
    return values


def orderings(subject: Subject, values: Values, count: int) -> list[list[Variable]]:
    """The ways to read `count` derivatives: in the order of `parameters`, or of the kernel's signature.

    A gradient may leave out whole numbers, such as a degree, or the parameters that it does not take.
    """
    numeric = [name for name, value in values.items() if _is_numeric(value)]
    real = [name for name in numeric if np.asarray(values[name]).dtype.kind == "f"]
    taken = parameters_named_by(subject.settings.gradient, values)
    signature = [*_defaults(subject.original), *values]
    for names in (numeric, real, *([name for name in names if name in taken] for names in (numeric, real))):
        if len(_variables(names, values)) == count:
            orders = dict.fromkeys([tuple(names), tuple(sorted(names, key=signature.index))])
            return [_variables(order, values) for order in orders]
    return []


def shifted(values: Values, variables: Sequence[Variable]) -> Values:
    """Each made 10% to 30% smaller, all by different shares: a default of 1 hides a missing factor, or a swap."""
    for index, variable in enumerate(variables, start=1):
        values = variable.set_to(values, variable.value(values) * (0.9 - 0.2 * (GOLDEN * index % 1)))
    return values


def _variables(names: Iterable[str], values: Values) -> list[Variable]:
    return [Variable(name, entry) for name in names for entry in np.ndindex(np.shape(values[name]))]


def _is_numeric(value: object) -> bool:
    with suppress(ValueError, TypeError):
        return np.asarray(value).dtype.kind in "iuf"
    return False


def _defaults(function: Any) -> Values:
    with suppress(ValueError, TypeError):
        return {name: argument.default for name, argument in inspect.signature(function).parameters.items()}
    return {}
