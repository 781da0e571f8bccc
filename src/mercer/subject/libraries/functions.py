"""Plain functions: k(X, Z) on two sets, or k(x, z) on two single points or items."""

import dataclasses
import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from types import MethodType
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.libraries import calling_styles
from mercer.subject.libraries.model import Kernel, Parameters, as_keywords

TRIAL_ROWS = 15  # of a set on which JAX code is compiled; the referee's have as many, so they need no compiling
_UNUSED_ROWS = itertools.count(100_003)  # a cache by size has none of these yet, and no real call will ask for one


def bypassed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each call gets new views of its arrays, through which a change is still seen, and returns a copy."""

    @functools.wraps(function)
    def call(*sets: Any, **keywords: Any) -> Any:
        result = function(*(X.view() if isinstance(X, np.ndarray) else X for X in sets), **keywords)
        return np.array(result) if isinstance(result, np.ndarray) else result

    return call


def _names_library(function: Any, package: str) -> bool:
    """Whether this is a method of one of the library's objects, or a function that names one, or a module of it."""
    named = [function, getattr(function, "__self__", None)]
    with suppress(TypeError, ValueError):  # it is not written in Python, or its closure is not yet filled
        variables = inspect.getclosurevars(function)
        named += [*variables.nonlocals.values(), *variables.globals.values(), *(function.__defaults__ or ())]
    modules = [value.__name__ for value in named if inspect.ismodule(value)]
    modules += [str(base.__module__) for value in named for base in type(value).__mro__]
    return any(module.partition(".")[0] in (package, f"{package}lib") for module in modules)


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
    if _is_jax(function, parameters, points):
        return _of_jax(function, points, style, parameters, outputs)
    if conversion := calling_styles.needed_by(functools.partial(function, **parameters), points):
        converted = conversion.around(function)
        converted.__name__ = name
        inner = wrap(converted, points, style, parameters, outputs)
        if conversion.gives_tensors:
            from mercer.subject.libraries.with_torch import input_gradient

            slope = input_gradient(_on_one_pair(inner, function, parameters), conversion.of_points)
            inner = dataclasses.replace(inner, input_gradient=slope)
        return dataclasses.replace(inner, source=inner.source.replace("kernel", conversion.source, 1))
    function = bypassed(function) if _names_library(function, "GPy") else function
    return _caller(function, points, style, parameters, outputs)(function, parameters)


_Caller = Callable[[Any, Parameters], Kernel]


def _caller(function: Any, points: Any, style: str, parameters: Parameters, outputs: int) -> _Caller:
    """Learn from trial calls how to call it. The result calls any function, with any parameters, in that way."""
    bound, name = functools.partial(function, **parameters), name_of(function)
    shown = f"{name}({', '.join(as_keywords(parameters))})" if parameters else name
    is_sparse = style != "pairwise" and _is_sparse(bound, points)  # as with compact support, or counts of words
    if not (is_sparse or calling_styles.are_items(points)) and style == "auto":
        style = calling_styles.style_of(bound, name, points, outputs)
    pair_source = f"np.array([[kernel({', '.join(['x', 'z', *as_keywords(parameters)])}) for z in Z] for x in X])"
    source = f"kernel({', '.join(['X', 'Z', *as_keywords(parameters)])})"

    def unarranged(function: Any, parameters: Parameters) -> Kernel:
        bound = functools.partial(function, **parameters) if parameters else function
        on_pairs = Kernel(
            shown, "pairwise function", functools.partial(calling_styles.each_pair, bound), pair_source, pair=bound
        )
        on_sets = _on_sets(function, shown, source, parameters)
        if is_sparse:
            on_sets = Kernel(shown, on_sets.style, lambda X, Z: bound(X, Z).toarray(), f"{source}.toarray()")
            return calling_styles.on_lists(on_sets) if calling_styles.are_items(points) else on_sets
        if style == "pairwise":
            return on_pairs
        if calling_styles.are_items(points):
            return calling_styles.on_collections(on_sets, points, outputs, style == "matrix") or on_pairs
        return on_sets

    arrange = calling_styles.point_by_point(unarranged(function, parameters), points, outputs) if outputs > 1 else None

    def call(function: Any, parameters: Parameters) -> Kernel:
        kernel = unarranged(function, parameters)
        return dataclasses.replace(arrange(kernel) if arrange else kernel, given=functools.partial(call, function))

    return call


def _is_jax(function: Any, parameters: Parameters, points: Any) -> bool:
    """It must keep no state, such as a random key or a cache, which recording would spoil."""
    if "jax" not in sys.modules or calling_styles.are_items(points) or points.dtype != float:
        return False
    bound, X = functools.partial(function, **parameters), calling_styles.repeated(points, TRIAL_ROWS)
    takes_sets = [argument.name[0].isupper() for argument in calling_styles.arguments_of(function)[:1]] == [True]
    for each in (X, X[0]) if takes_sets else (X[0], X):
        if (result := calling_styles.result_of(bound, each, each)) is not None:
            break
    if result is None or not (isinstance(result, sys.modules["jax"].Array) or _names_library(function, "jax")):
        return False
    from mercer.formulas.tracing.from_jax import keeps_values

    again = calling_styles.array_from(bound, each, each)
    if again is None or again.dtype.kind != "f" or np.asarray(result).tobytes() != again.tobytes():
        return False
    return not keeps_values(bound, (next(_UNUSED_ROWS), *X.shape[1:]) if each is X else each.shape)


def _of_jax(function: Any, points: Any, style: str, parameters: Parameters, outputs: int) -> Kernel:
    """JAX would compile each step for the shape of each trial call, so those go through its jaxpr."""
    from mercer.formulas.tracing.from_jax import through_jaxpr
    from mercer.subject.libraries import with_jax

    call = _caller(through_jaxpr(function), points, style, parameters, outputs)

    def without_compiling(parameters: Parameters, double: bool | None) -> Kernel:
        kernel = call(through_jaxpr(function, double=double), parameters)
        if kernel.pair and outputs == 1:
            return dataclasses.replace(kernel, matrix=with_jax.on_all_pairs(function, parameters, double=double))
        return kernel

    def with_record(parameters: Parameters) -> Kernel:
        kernel = call(function, parameters)
        return dataclasses.replace(
            kernel,
            recorded=without_compiling(parameters, double=True),
            uncompiled=without_compiling(parameters, double=None).matrix,
            input_gradient=with_jax.input_gradient(_on_one_pair(kernel, function, parameters)),
            given=with_record,
        )

    return with_record(parameters)


def _on_one_pair(kernel: Kernel, function: Any, parameters: Parameters) -> Callable[[Any, Any], Any]:
    """The function as it is, on two sets of one point each."""
    bound = functools.partial(function, **parameters)
    return (lambda X, Z: bound(X[0], Z[0])) if kernel.pair else bound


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


def _on_sets(function: Any, name: str, source: str, parameters: Parameters) -> Kernel:
    bound = functools.partial(function, **parameters) if parameters else function
    diag = getattr(function, "diag", None)
    return Kernel(
        name,
        "matrix function",
        bound,
        source,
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
