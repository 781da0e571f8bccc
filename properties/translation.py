"""A course's conventions. A property is stated once, for the lecture's functions, and its calls are translated."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from . import oracles
from .domain import SIGNATURES
from .forms import Form, parse_header
from .model import Experiment, Mismatch, Property


def stand_in(forms: Sequence[Form], /, *arguments: Any, **keywords: Any) -> Any:
    """What the function that has these forms should return. Raises ValueError for a call that none of them covers."""
    for form in forms:
        named = _defaults(form.header) | dict(zip(form.parameters, arguments, strict=False)) | keywords
        if named.keys() != set(form.parameters) or len(arguments) > len(form.parameters):
            raise TypeError(f"{form.name} takes the arguments {', '.join(form.parameters)}")
        given = {role: named[name] for role, name in zip(form.arguments, form.parameters, strict=True)}
        # A word or a flag chooses among the forms. A fixed number fills a place that the form does not read.
        is_chosen = all(given[role] == value for role, value in form.fixed.items() if isinstance(value, str | bool))
        # The lecture does not say what the rest of a tuple holds.
        if is_chosen and form.result is None:
            return _result(form, {**form.fixed, **given})
    raise ValueError("the reference has no answer to this call")


def _defaults(text: str) -> dict[str, Any]:
    header = parse_header(text)
    positional = zip([*header.posonlyargs, *header.args][::-1], header.defaults[::-1], strict=False)
    pairs = (*positional, *zip(header.kwonlyargs, header.kw_defaults, strict=True))
    return {parameter.arg: ast.literal_eval(default) for parameter, default in pairs if default}


def _result(form: Form, given: dict[str, Any]) -> Any:
    if form.function.is_kernel and given.get("Z") is None:
        given["Z"] = given["X"]
    for role in form.function.arrays:
        array = np.asarray(given[role], dtype=float)
        if array.ndim != len(form.shape(role)):  # or the stand-in would forgive a caller's own mistake
            raise ValueError(f"{form.name} takes {form.signature.shapes}")
        if form.layout == "pairs":
            given[role] = array[None]
        else:
            given[role] = array.T if form.turns(role) else array
    if "sigma" in form.function.parameters:
        given["sigma"] = form.width.to_sigma(given["sigma"])
    if form.penalty == "n_lambda":
        given["lam"] = given["lam"] * len(given["K"])
    if form.centred:
        given["X"] = given["X"] - given["X"].mean(axis=0)
    if form.lecture == "pca_fit" and not form.is_whole:
        return form.in_course(np.linalg.svd(given["X"])[2].T)
    if form.lecture == "sq_dists" and given["X"].shape[1] == given["Z"].shape[1]:  # this spares importing SciPy
        result = form.in_course(oracles.sq_dists(given["X"], given["Z"]).value)
    else:
        result = form.in_course(getattr(kernels, form.lecture)(*map(given.get, form.function.parameters)))
    return result[0, 0] if form.layout == "pairs" else result


@dataclass(frozen=True)
class Translated(Experiment):
    originals: tuple[Call, ...] = ()  # for each of `calls`, the lecture's own


def lecture_calls(experiment: Experiment) -> tuple[Call, ...]:
    return experiment.originals if isinstance(experiment, Translated) else experiment.calls


@dataclass(frozen=True)
class Conventions:
    """The lecture's functions that a course sets, each in its own form. One function may be set in several."""

    forms: tuple[Form, ...] = tuple(map(Form.plain, SIGNATURES))

    @cached_property
    def in_claims(self) -> Mapping[str, Form]:
        """For each of the lecture's names, the form that the claims are tried on: the first that is whole."""
        return {form.lecture: form for form in reversed(self.forms) if form.is_whole}

    def reference(self, name: str) -> Callable[..., Any]:
        """The reference, to stand in for the function that students define under this name."""
        return partial(stand_in, [form for form in self.forms if form.name == name])

    def translate_all(self, properties: Iterable[Property]) -> tuple[Property, ...]:
        """Each contract once for each form of its function, and each claim that the forms can make the calls of."""
        return tuple(each for prop in properties for each in self._versions(prop))

    def _versions(self, prop: Property) -> Iterator[Property]:
        if prop.group in SIGNATURES:
            yield from (translate(prop, {prop.group: form}) for form in self.forms if form.lecture == prop.group)
            return
        if prop.needs and self.in_claims.keys() >= set(prop.needs):
            yield translate(prop, {function: self.in_claims[function] for function in prop.needs})


def translate(prop: Property, forms: Mapping[str, Form]) -> Property:
    """The same property, for functions written in these forms. Its cases stay the lecture's."""
    if all(form == Form.plain(function) for function, form in forms.items()):
        return prop
    needs = tuple(dict.fromkeys(forms[function].name for function in prop.needs))
    translated = replace(prop, needs=needs, design=partial(_experiment, prop, forms))
    if (form := forms.get(prop.group)) is None:
        return translated
    statement = prop.statement.replace(form.function.returns, form.signature.returns)
    return replace(translated, name=prop.name.replace(prop.group, form.label, 1), group=form.label, statement=statement)


def _experiment(prop: Property, forms: Mapping[str, Form], /, **case: Any) -> Experiment:
    if prop.group in forms:
        case = forms[prop.group].restricted(case)
    if any(form.centred for form in forms.values()):
        case = {**case, "centred": True}
        if len(case["X"]) == 1:  # a covariance needs two points
            case["X"] = np.repeat(case["X"], 2, axis=0)
    plain = prop.design(**case)
    # A run of calls varies every parameter. Where the course has fixed one, the reference answers in its place.
    made = [position for position, call in enumerate(plain.calls) if forms[call.function].can_make(call)]

    def judge(*results: Array) -> None:
        answers = dict(zip(made, results, strict=True))
        values = [
            forms[call.function].in_lecture(answers[position], call)
            if position in answers
            else getattr(kernels, call.function)(*call.args)
            for position, call in enumerate(plain.calls)
        ]
        try:
            plain.judge(*values)
        except Mismatch as found:
            _reword(found, forms[plain.calls[found.call].function], values[found.call], answers[found.call])
            found.call = made.index(found.call)
            raise

    originals = tuple(plain.calls[position] for position in made)
    return Translated(tuple(forms[call.function].translated(call) for call in originals), judge, originals)


def _reword(found: Mismatch, form: Form, judged: Array, returned: Array) -> None:
    """Show what the student's function returned, where the judge saw it changed."""
    if judged is returned:
        return
    if found.kind == "wrong_shape":
        found.args = (f"returned shape {returned.shape}, where the shapes are {form.signature.shapes}",)
    elif form.root:
        found.args = (f"{found}, after squaring",)
    elif form.lecture != "pca_fit":
        found.args = (f"{found}, counting points as rows",)
    if np.shape(found.actual) == judged.shape:
        found.actual = returned
        if found.expected is not None:
            found.expected = form.in_course(found.expected)
