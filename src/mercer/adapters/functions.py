"""Plain functions: k(X, Z) on sets of rows, or k(x, z) on single vectors."""

import contextlib
import functools
import inspect
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.adapters.model import Kernel, Parameters, Points, as_keywords
from mercer.errors import InputError


def wrap(function: Any, points: Points, style: str, parameters: Parameters) -> Kernel:
    """Neither arguments nor results are cast, so arrays of any number type pass through."""
    name, keywords = name_of(function), as_keywords(parameters)
    if not callable(function):
        raise InputError(f"a kernel must be a function or a library's kernel object, not {type(function).__name__}")
    if problem := _refusal(function, None, None, **parameters):
        raise InputError(
            f"{name} cannot be called as k({', '.join(['X', 'Z', *keywords])}): {problem}. "
            "Parameters are given as parameters={'NAME': VALUE}, or --param NAME=VALUE on the command line"
        )
    bound = functools.partial(function, **parameters) if parameters else function
    shown = f"{name}({', '.join(keywords)})" if keywords else name
    if (_style(bound, name, points) if style == "auto" else style) == "pairwise":
        source = f"np.array([[kernel({', '.join(['x', 'z', *keywords])}) for z in Z] for x in X])"
        return Kernel(shown, "pairwise function", functools.partial(_each_pair, bound), source)
    if hasattr(_result(bound, points[:2], points[:3]), "toarray"):  # compact support is often kept sparse
        matrix, source = (lambda X, Z: bound(X, Z).toarray()), f"kernel({', '.join(['X', 'Z', *keywords])}).toarray()"
        return Kernel(shown, "matrix function", matrix, source)
    diag = getattr(function, "diag", None)
    return Kernel(
        shown,
        "matrix function",
        bound,
        f"kernel({', '.join(['X', 'Z', *keywords])})",
        gram=bound if [argument.default for argument in _arguments(bound)[1:2]] == [None] else None,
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
    arguments = _arguments(function)
    if inspect.isfunction(function) and any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
        return parameters
    return {name: value for name, value in parameters.items() if name in [argument.name for argument in arguments]}


def name_of(function: Any) -> str:
    if isinstance(function, functools.partial):
        return f"{name_of(function.func)}({', '.join(as_keywords(function.keywords))})"
    return str(getattr(function, "__name__", type(function).__name__))


def _each_pair(function: Callable[..., Any], X: Points, Z: Points) -> Any:
    rows = list(Z)
    entries = [function(x, z) for x in X for z in rows]
    try:
        values = np.array(entries)
    except ValueError:  # on a line, max(0, 1 - abs(x - z)) is now a number and now an array of one
        values = np.array([np.squeeze(entry) for entry in entries])
    return values.reshape(len(X), len(Z), *values.shape[1:] * (values.size != len(entries)))


def _style(function: Callable[..., Any], name: str, points: Points) -> str:
    """Tell the style from behaviour. What is not plainly pairwise goes on as a matrix function, faults and all."""
    n, m = (4, 5) if points.shape[1] in (2, 3, 6) else (2, 3)  # so that no shape fits by coincidence
    rows = np.resize(points, (n + m, points.shape[1]))
    X, Z = rows[:n], rows[n:]
    capitals = [argument.name[0].isupper() for argument in _arguments(function)[:2]] == [True, True]
    on_sets = _probe(function, X, Z)
    if capitals and on_sets is not None and on_sets.shape == (n, m):
        return "matrix"
    on_pairs = [_probe(function, X[0], Z[0]), _probe(function, X[0], X[0])]
    on_pair = next((value for value in on_pairs if value is not None), None)
    if on_pair is None or on_pair.size != 1 or on_pair.dtype.kind not in "biufc":
        return "matrix"
    on_square = _probe(function, X, X)
    gives_matrices = np.size(on_sets) == n * m or np.shape(on_square) == (n, n)  # type: ignore[arg-type]
    if not gives_matrices and not capitals:
        return "pairwise"
    if gives_matrices and (
        capitals
        or (on_pair.ndim == 2 and getattr(on_square, "ndim", 0) == 2)
        or _same_either_way(function, X, Z, on_sets)
    ):
        return "matrix"
    on_sets_it = "raises" if on_sets is None else f"returns shape {on_sets.shape}"
    conflict = "which disagrees" if gives_matrices else "though its arguments are named as matrices"
    raise InputError(
        f"the calling style of {name} is ambiguous: on two single points it returns one number, and on sets of "
        f'{n} and {m} points it {on_sets_it}, {conflict}. Pass style="pairwise" for k(x, z) or style="matrix" '
        "for k(X, Z); on the command line, --style"
    )


def _same_either_way(function: Callable[..., Any], X: Points, Z: Points, on_sets: Any) -> bool:
    if np.shape(on_sets) != (len(X), len(Z)):
        return False
    for A, B in ((X, Z), (X, X)):  # the second has entries that no short length scale sends to zero
        whole, by_pairs = _probe(function, A, B), _probe(functools.partial(_each_pair, function), A, B)
        if whole is None or by_pairs is None or whole.shape != by_pairs.shape:
            return False
        # Loose enough for float32: reading a function in the wrong style changes its leading digits.
        if not np.allclose(
            whole, by_pairs, rtol=1e-3, atol=1e-3 * np.nanmax(np.abs(whole * 1.0), initial=0), equal_nan=True
        ):
            return False
    return True


def _probe(function: Callable[..., Any], first: Points, second: Points) -> Points | None:
    result = _result(lambda A, B: np.asarray(function(A, B)), first, second)
    return result if isinstance(result, np.ndarray) else None


def _result(function: Callable[..., Any], first: Points, second: Points) -> object:
    """What the function returns, or None if it raises."""
    with contextlib.suppress(Exception), warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        return function(first.copy(), second.copy())
    return None


def _arguments(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # compiled functions need not have a signature
        return []


def _refusal(function: Callable[..., Any], /, *args: object, **keywords: object) -> str:
    """Why the function's signature does not admit this call, or nothing."""
    try:
        inspect.signature(function).bind(*args, **keywords)
    except TypeError as error:
        return str(error)
    except ValueError:
        pass
    return ""
