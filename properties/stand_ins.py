"""The reference in a course's own form, to stand in for a student's faulty helper."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from mercer import kernels

from .forms import Form, parse_header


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
        given[role] = array[None] if form.layout == "pairs" else array.T if form.turns(role) else array
    if "sigma" in form.function.parameters:
        given["sigma"] = form.width.to_sigma(given["sigma"])
    if form.penalty == "n_lambda":
        given["lam"] = given["lam"] * len(given["K"])
    if form.centred:
        given["X"] = given["X"] - given["X"].mean(axis=0)
    if form.lecture == "pca_fit" and not form.is_whole:
        return form.in_course(np.linalg.svd(given["X"])[2].T)
    result = form.in_course(getattr(kernels, form.lecture)(*map(given.get, form.function.parameters)))
    return result[0, 0] if form.layout == "pairs" else result
