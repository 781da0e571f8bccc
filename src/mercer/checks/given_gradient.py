"""A hand-written gradient in the kernel's parameters, against finite differences."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.consistency import ENTRYWISE
from mercer.checks.faults import Example
from mercer.checks.gradients import (
    GRADIENT,
    Derivative,
    at_parameters,
    factor_hint,
    factor_of,
    is_about,
    on_either_side,
    require_derivative,
)
from mercer.checks.points import GOLDEN
from mercer.checks.runner import source_at
from mercer.counterexamples.adapters import parameters_named_by
from mercer.errors import InputError
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.libraries.calling_styles import array_from
from mercer.subject.libraries.functions import name_of
from mercer.subject.libraries.model import as_keywords
from mercer.subject.thresholds import SHORT_STEP

Values = Mapping[str, Any]

_LOGARITHM = re.compile(r"(?i)(?<!no_)(?<!non)log(?!i|_?(lik|marg|prob))")  # as in dK_dlogl, and not in grad_logistic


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


def numeric_parameters(subject: CheckedKernel) -> Values:
    """The parameters as given or, if none is a number, with the numeric defaults of the kernel's signature."""
    values = dict(subject.parameters)
    if not any(map(_is_numeric, values.values())):
        values |= {name: default for name, default in _defaults(subject.original).items() if _is_numeric(default)}
    if not any(map(_is_numeric, values.values())):
        raise InputError("gradient needs numeric parameters to differentiate by, as in parameters={'length': 2.0}")
    if unknown := subject.settings.named_logarithms - values.keys():
        raise InputError(f"log_parameters holds {min(unknown)!r}, which is not among the parameters")
    return values


def orderings(subject: CheckedKernel, values: Values, count: int) -> list[list[Variable]]:
    """The ways to read `count` derivatives: in the order of `parameters`, or of the kernel's signature.

    A gradient may leave out whole numbers, such as a degree, or the parameters that it does not take.
    """
    numeric = [name for name, value in values.items() if _is_numeric(value)]
    real = [name for name in numeric if np.asarray(values[name]).dtype.kind == "f"]
    taken = parameters_named_by(subject.settings.gradient, values)
    signature = [*_defaults(subject.original), *values]
    numeric_taken = [name for name in numeric if name in taken]
    real_taken = [name for name in real if name in taken]
    for names in (numeric, real, numeric_taken, real_taken):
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


def call_gradient(k: CheckedKernel, name: str, values: Values, X: Array, Z: Array) -> Array:
    """The user's `gradient` or `input_gradient`, as (n, m, …, count). It may take single points if the kernel does."""
    given = _bound(k, name, values)
    on_sets = partial(_each_pair, given) if _takes_pairs(k, name) else given

    def bound(X: Array, Z: Array) -> Any:
        return on_sets(k.space.decoded(X), k.space.decoded(Z))

    try:
        result = k.call(bound, f"{name}(X, Z)", {"X": X, "Z": Z}, finite=False)
    except KernelFault as fault:
        raise replace(fault, kind=name, values={_call_source(k, name, values): None}) from None
    shape = k.shape(len(X), len(Z))
    if result.shape not in (shape, (*shape, *result.shape[-1:])):
        message = f"{name}(X, Z) has shape {result.shape}; it must be {shape}, with one more axis for the variables"
        raise KernelFault(name, message, {"X": X, "Z": Z}, {_call_source(k, name, values): result})
    return result.reshape(*shape, -1)


def gradient_source(k: CheckedKernel, name: str, values: Values) -> str:
    return f"np.reshape({_call_source(k, name, values)}, (*np.shape(k(X, Z)), -1))"


def _call_source(k: CheckedKernel, name: str, values: Values) -> str:
    keywords = as_keywords(parameters_named_by(getattr(k.settings, name), values))
    if _takes_pairs(k, name):
        return f"[[{name}({', '.join(['x', 'z', *keywords])}) for z in Z] for x in X]"
    return f"{name}({', '.join(['X', 'Z', *keywords])})"


def _each_pair(function: Callable[..., Any], X: Any, Z: Any) -> Any:
    return [[function(x, z) for z in Z] for x in X]


def _takes_pairs(k: CheckedKernel, name: str) -> bool:
    if not k.kernel.pair:
        return False
    if (key := f"{name} takes pairs") not in k.memo:
        rows = k.space.decoded(points.spread(k.space, 12))
        on_sets = array_from(_bound(k, name, k.parameters), rows[:5], rows[5:])
        k.memo[key] = on_sets is None or on_sets.shape[:2] != (5, 7)
    return bool(k.memo[key])


def _bound(k: CheckedKernel, name: str, values: Values) -> Callable[..., Any]:
    function = getattr(k.settings, name)
    return partial(function, **parameters_named_by(function, values))


def _judge(k: CheckedKernel, X: Array, Z: Array, moved: bool) -> None:
    """`moved` asks for parameters near those given."""
    values = numeric_parameters(k)
    count = call_gradient(k, "gradient", values, X, Z).shape[-1]
    readings = orderings(k, values, count)
    if not readings:
        message = f"gradient(X, Z) gives {count} derivatives, but the parameters are {', '.join(as_keywords(values))}"
        raise KernelFault("gradient", message, {"X": X, "Z": Z}, {gradient_source(k, "gradient", values): None})
    if "logarithms" not in k.memo:
        k.memo["logarithms"] = _in_logarithms(k, values, readings)
    if moved:
        values = _nearby(k, values, readings[0])
        _value(k, values, X, Z)
    faults = []
    for variables in readings:
        try:
            for index, variable in enumerate(variables):
                _compare(k, values, index, variable, X, Z)
            return
        except KernelFault as fault:
            faults.append(fault)
    raise faults[0]


def _nearby(k: CheckedKernel, values: Values, variables: list[Variable]) -> Values:
    """A gradient that does not take a parameter has its own value for it, which cannot be moved."""
    taken = parameters_named_by(k.settings.gradient, values)
    return shifted(values, [variable for variable in variables if variable.parameter in taken])


def _in_logarithms(k: CheckedKernel, values: Values, readings: list[list[Variable]]) -> set[str]:
    """The parameters in whose logarithm the gradient is taken.

    θ ∂k/∂θ is also what a forgotten 1/θ gives. So unless it is stated, it passes only if the function's name
    speaks of a logarithm, or if each of several parameters is so, which is a convention and no slip.
    """
    if stated := k.settings.log_parameters:
        return set(values) if stated is True else set(stated)

    def is_in_log(values: Values, index: int, variable: Variable) -> bool:
        if (value := variable.value(values)) <= 0:
            return False
        derivative = _derivative(k, values, index, variable, in_log=False)
        return is_about(factor_of(derivative, points.near_and_far(k.space)), value)

    says_so = _LOGARITHM.search(name_of(k.settings.gradient).partition("(")[0])
    for variables in readings:
        names = {variable.parameter for variable in variables}
        if says_so or len(names) > 1:
            both = (values, _nearby(k, values, variables))
            found = names - {
                variable.parameter
                for index, variable in enumerate(variables)
                if not all(is_in_log(each, index, variable) for each in both)
            }
            if found and (says_so or found == names):
                listed = ", ".join(f"log {name}" for name in sorted(found))
                k.remarks["gradient"] = f"The gradient was judged as the one in {listed}."
                return found
    return set()


def _derivative(k: CheckedKernel, values: Values, index: int, variable: Variable, in_log: bool) -> Derivative:
    """The claim that the gradient's entry `index` is ∂k/∂θ, or ∂k/∂log θ = θ ∂k/∂θ."""
    unit = 1.0 if in_log else 1 / variable.size(values)

    def slope(X: Array, Z: Array) -> Array:
        return call_gradient(k, "gradient", values, X, Z)[..., index]

    def differences(X: Array, Z: Array) -> Array:
        here = _value(k, values, X, Z)
        return on_either_side(lambda step: (k.at(variable.stepped(values, step))(X, Z) - here) / step * unit)

    prelude = (
        f"slope = {gradient_source(k, 'gradient', values)}[..., {index}]",
        f"before = {source_at(k, values)}",
        f"after = {source_at(k, variable.stepped(values, SHORT_STEP))}",
        f"difference = (after - before) / {SHORT_STEP / unit!r}",
    )
    subject = f"{variable.name} = {variable.value(values):.4g}"
    if in_log:
        subject = f"log {variable.name} at {subject}"
    return Derivative("gradient", subject, slope, differences, prelude, unit)


def _compare(k: CheckedKernel, values: Values, index: int, variable: Variable, X: Array, Z: Array) -> None:
    value, in_log = variable.value(values), variable.parameter in k.memo["logarithms"]
    if in_log and value <= 0:
        raise InputError(f"log_parameters holds {variable.parameter}, but {value:g} has no logarithm")
    derivative = _derivative(k, values, index, variable, in_log)

    def hint() -> str:
        return _hint(variable, value, in_log, factor_of(derivative, points.near_and_far(k.space)))

    require_derivative(k, derivative, {"X": X, "Z": Z}, hint)


def _hint(variable: Variable, value: float, in_log: bool, factor: float | None) -> str:
    if not in_log and value > 0 and is_about(factor, value):
        return (
            f". It is right as the gradient in log {variable.name}. Divide it by {variable.name} or, if that is what "
            f"you mean, pass log_parameters=[{variable.parameter!r}] (--log-parameter {variable.parameter})"
        )
    if in_log and is_about(factor, 1 / value):
        return f". It is right as the gradient in {variable.name} itself, not in its logarithm"
    return factor_hint(factor)


def _value(k: CheckedKernel, values: Values, X: Array, Z: Array) -> Array:
    return at_parameters(k, lambda: k.at(values)(X, Z), X, Z)


def _examples(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    yield {"X": X, "Z": Z, "moved": False}


def _corners(subject: CheckedKernel) -> Iterator[Example]:
    X = points.near_and_far(subject.space)
    for moved in [False] if subject.brief else [False, True]:
        yield from ({"X": X, "Z": Z, "moved": moved} for Z in (X, X[::-1], X[1::2]))


GIVEN_GRADIENT = replace(
    GRADIENT,
    judge=_judge,
    corners=_corners,
    examples=_examples,
    needs=(*ENTRYWISE, "finite"),
    obstacle=lambda subject: "",
    request="gradient",
)
