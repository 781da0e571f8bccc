"""Plain functions: k(X, Z) on two sets, or k(x, z) on two single points or items."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from types import MethodType
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.libraries import calling_styles
from mercer.subject.libraries.mathematics import of_sklearn
from mercer.subject.libraries.mathematics.text import formula_of
from mercer.subject.libraries.model import Kernel, Parameters, as_keywords


def bypassed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each call gets new views of its arrays, through which a change is still seen, and returns a copy."""

    @functools.wraps(function)
    def call(*sets: Any, **keywords: Any) -> Any:
        result = function(*(X.view() if isinstance(X, np.ndarray) else X for X in sets), **keywords)
        return np.array(result) if isinstance(result, np.ndarray) else result

    return call


def calls_gpy(function: Any) -> bool:
    """Whether this is a method of a GPy object, or a function that names one."""
    named = [getattr(function, "__self__", None)]
    with suppress(TypeError, ValueError):  # it is not written in Python, or its closure is not yet filled
        variables = inspect.getclosurevars(function)
        named += [*variables.nonlocals.values(), *variables.globals.values(), *(function.__defaults__ or ())]
    return any(str(base.__module__).startswith("GPy.") for value in named for base in type(value).__mro__)


def wrap(function: Any, points: Any, style: str, parameters: Parameters, outputs: int = 1) -> Kernel:
    """Neither arguments nor results are cast, so arrays of any number type pass through."""
    name, keywords = name_of(function), as_keywords(parameters)
    if not callable(function):
        raise InputError(
            f"a kernel must be a function or a library's kernel object, not {type(function).__name__}. "
            "mercer.register_adapter adds a library"
        )
    if problem := _refusal(function, None, None, **parameters):
        advice = "Parameters are given as parameters={'NAME': VALUE}, or --param NAME=VALUE on the command line"
        if not _refusal(function, None, **parameters):
            advice = "For a function f of the distance alone, give lambda X, Z: f(scipy.spatial.distance.cdist(X, Z))"
        raise InputError(f"{name} cannot be called as k({', '.join(['X', 'Z', *keywords])}): {problem}. {advice}")
    if conversion := calling_styles.needed_by(functools.partial(function, **parameters), points):
        converted = conversion.around(function)
        converted.__name__ = name
        inner = wrap(converted, points, style, parameters, outputs)
        return dataclasses.replace(inner, source=inner.source.replace("kernel", conversion.source, 1))
    function = bypassed(function) if calls_gpy(function) else function
    bound = functools.partial(function, **parameters) if parameters else function
    shown = f"{name}({', '.join(keywords)})" if keywords else name
    on_sets = _on_sets(function, shown, parameters)
    kernel: Kernel | None
    if style != "pairwise" and _is_sparse(bound, points):  # as with compact support, or counts of words
        on_sets = Kernel(shown, on_sets.style, lambda X, Z: bound(X, Z).toarray(), f"{on_sets.source}.toarray()")
        kernel = calling_styles.on_lists(on_sets) if calling_styles.are_items(points) else on_sets
    elif calling_styles.are_items(points):
        kernel = (
            None if style == "pairwise" else calling_styles.on_collections(on_sets, points, outputs, style == "matrix")
        )
    elif (calling_styles.style_of(bound, name, points, outputs) if style == "auto" else style) == "pairwise":
        kernel = None
    else:
        kernel = dataclasses.replace(on_sets, formula=formula_of(of_sklearn.function_text, bound, points.shape[1]))
    if kernel is None:
        source = f"np.array([[kernel({', '.join(['x', 'z', *keywords])}) for z in Z] for x in X])"
        kernel = Kernel(
            shown, "pairwise function", functools.partial(calling_styles.each_pair, bound), source, pair=bound
        )
    return (
        calling_styles.point_by_point(dataclasses.replace(kernel, outputs=outputs), points) if outputs > 1 else kernel
    )


def spared(function: Any) -> Any:
    """A PyTorch module, or a method of one, on a copy: a call may move its statistics or fill its caches."""
    owner = function.__self__ if inspect.ismethod(function) else function
    if (torch := sys.modules.get("torch")) and isinstance(owner, torch.nn.Module):
        from mercer.subject.libraries.with_torch import copied

        with suppress(Exception):  # it holds a lock or a file, and can only be called as it is
            return copied(owner) if owner is function else MethodType(function.__func__, copied(owner))
    return function


def _is_sparse(function: Any, points: Any) -> bool:
    return hasattr(
        calling_styles.result_of(function, calling_styles.repeated(points, 2), calling_styles.repeated(points, 3)),
        "toarray",
    )


def _on_sets(function: Any, name: str, parameters: Parameters) -> Kernel:
    bound = functools.partial(function, **parameters) if parameters else function
    diag = getattr(function, "diag", None)
    return Kernel(
        name,
        "matrix function",
        bound,
        f"kernel({', '.join(['X', 'Z', *as_keywords(parameters)])})",
        gram=bound if [argument.default for argument in calling_styles.arguments_of(bound)[1:2]] == [None] else None,
        diag=functools.partial(diag, **parameters) if callable(diag) else None,
    )


def is_factory(function: Any, parameters: Parameters) -> bool:
    """Whether the function takes the parameters and no points, and so must return the kernel."""
    return (
        callable(function)
        and bool(_refusal(function, None, None, **parameters))
        and not _refusal(function, **parameters)
    )


def accepted(function: Any, parameters: Parameters) -> Parameters:
    """The parameters that the function has a place for. A library's object has its own."""
    arguments = calling_styles.arguments_of(function)
    if inspect.isfunction(function) and any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
        return parameters
    return {name: value for name, value in parameters.items() if name in [argument.name for argument in arguments]}


def name_of(function: Any) -> str:
    if isinstance(function, functools.partial):
        return f"{name_of(function.func)}({', '.join(as_keywords(function.keywords))})"
    return str(getattr(function, "__name__", type(function).__name__))


def _refusal(function: Callable[..., Any], /, *args: object, **keywords: object) -> str:
    """Why the function's signature does not admit this call, or nothing."""
    try:
        inspect.signature(function).bind(*args, **keywords)
    except TypeError as error:
        return str(error)
    except ValueError:
        pass
    return ""
