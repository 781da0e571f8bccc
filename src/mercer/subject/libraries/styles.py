"""Tell from a few trial calls whether a function takes two sets of points or two single points."""

import contextlib
import copy
import functools
import inspect
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.libraries.model import Points


def each_pair(function: Callable[..., Any], X: Points, Z: Points) -> Any:
    rows = list(Z)
    entries = [function(x, z) for x in X for z in rows]
    try:
        values = np.array(entries)
    except ValueError:  # on a line, max(0, 1 - abs(x - z)) is now a number and now an array of one
        values = np.array([np.squeeze(entry) for entry in entries])
    return values.reshape(len(X), len(Z), *(size for size in values.shape[1:] if size != 1))


def style_of(function: Callable[..., Any], name: str, points: Points, outputs: int = 1) -> str:
    """Tell the style from behaviour. What is not plainly pairwise goes on as a matrix function, faults and all."""
    n, m = (4, 5) if points.shape[1] in (2, 3, 6) else (2, 3)  # so that no shape fits by coincidence
    rows = np.resize(points, (n + m, points.shape[1]))
    X, Z = rows[:n], rows[n:]
    if outputs > 1:
        gives_block = getattr(array_from(function, X[0], Z[0]), "size", 0) == outputs**2
        gives_matrix = getattr(array_from(function, X, Z), "size", 0) == n * m * outputs**2
        return "pairwise" if gives_block and not gives_matrix else "matrix"
    capitals = [argument.name[0].isupper() for argument in arguments_of(function)[:2]] == [True, True]
    on_sets = array_from(function, X, Z)
    if capitals and on_sets is not None and on_sets.shape == (n, m):
        return "matrix"
    on_pairs = [array_from(function, X[0], Z[0]), array_from(function, X[0], X[0])]
    on_pair = next((value for value in on_pairs if value is not None), None)
    if on_pair is None or on_pair.size != 1 or on_pair.dtype.kind not in "biufc":
        return "matrix"
    on_square = array_from(function, X, X)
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
    evidence = f"on two single points it returns one number, and on sets of {n} and {m} points it {on_sets_it}"
    raise ambiguous(name, f"{evidence}, {conflict}")


def ambiguous(name: str, evidence: str) -> InputError:
    return InputError(
        f'the calling style of {name} is ambiguous: {evidence}. Pass style="pairwise" for k(x, z) or style="matrix" '
        "for k(X, Z); on the command line, --style"
    )


def same_values(first: Any, second: Any) -> bool:
    """Loose enough for float32: reading a function in the wrong style changes its leading digits."""
    try:
        first, second = np.asarray(first, complex), np.asarray(second, complex)
    except (TypeError, ValueError):
        return False
    return np.allclose(first, second, rtol=1e-3, atol=1e-3 * np.nanmax(np.abs(first), initial=0), equal_nan=True)


def _same_either_way(function: Callable[..., Any], X: Points, Z: Points, on_sets: Any) -> bool:
    if np.shape(on_sets) != (len(X), len(Z)):
        return False
    for A, B in ((X, Z), (X, X)):  # the second has entries that no short length scale sends to zero
        whole, by_pairs = array_from(function, A, B), array_from(functools.partial(each_pair, function), A, B)
        if whole is None or by_pairs is None or whole.shape != by_pairs.shape or not same_values(whole, by_pairs):
            return False
    return True


def array_from(function: Callable[..., Any], first: Any, second: Any) -> Points | None:
    result = result_of(lambda A, B: np.asarray(function(A, B)), first, second)
    return result if isinstance(result, np.ndarray) else None


def result_of(function: Callable[..., Any], first: Any, second: Any) -> object:
    """What the function returns, or None if it raises or exits. The call that matters will report that."""
    with (
        contextlib.suppress(Exception, SystemExit),
        warnings.catch_warnings(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        warnings.simplefilter("ignore")
        return function(copy.deepcopy(first), copy.deepcopy(second))
    return None


def arguments_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # compiled functions need not have a signature
        return []
