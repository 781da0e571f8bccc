"""`mercer.diagnose`, and the result that it returns."""

import functools
import inspect
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.diagnosis.matrices import MAX_ROWS, as_array, as_square
from mercer.diagnosis.model import Evidence
from mercer.diagnosis.of_matrix import diagnose_matrix
from mercer.errors import InputError
from mercer.runtime.limits import TimedOut, checked_seconds
from mercer.runtime.random_states import random_states_kept
from mercer.subject.criteria import Kind, checked_kind
from mercer.subject.domains import Rows
from mercer.subject.domains.tables import coordinates, read_array
from mercer.subject.libraries.functions import name_of, spared
from mercer.views import diagnosis
from mercer.views.showing import Shown

_TRIAL = 9  # points on which a kernel's calling style is told


@dataclass(frozen=True, repr=False)
class Diagnosis(Shown, Evidence):
    """The cause, the evidence and the cure. Printing it gives them in words."""

    _view = diagnosis


@random_states_kept()
def diagnose(
    target: object,
    data: object = None,
    *,
    kind: Kind = "kernel",
    columns: Sequence[str | int] = (),
    dtype: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    outputs: int | None = None,
    style: str = "auto",
    budget: float = 20.0,
) -> Diagnosis:
    """Say why a Cholesky factorisation fails, and what would cure it. Nothing given is changed.

    `target` is a matrix: an array, a tensor, or the path of a table or `.npy` file. Or it is a kernel, as for
    `find_counterexample`, and `data` has a row for each point. The work is done in their own dtype, unless `dtype` is
    "float32" or "float64". With `kind="variogram"` it tells whether squared distances are Euclidean. If a call of the
    kernel is `budget` seconds overdue, the cause is "inconclusive".
    """
    kind, seconds = checked_kind(kind), checked_seconds("budget", budget)
    if dtype not in (None, "float32", "float64"):
        raise InputError(f"dtype must be 'float32' or 'float64', not {dtype!r}")
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if data is not None:
            from mercer.counterexamples.adapters import adapt_within, label
            from mercer.diagnosis.of_kernel import diagnose_kernel

            points, names = _points(data, list(columns), dtype)
            if hasattr(data, "new_tensor") and _is_function(target):
                target = _on_tensors(spared(target), data)
            options = {"style": style, "parameters": parameters, "outputs": outputs, "kind": kind}
            try:
                found = diagnose_kernel(adapt_within(seconds, target, points[:_TRIAL], **options), points, kind)
            except TimedOut:
                found = Evidence("inconclusive", len(points), points.dtype.name, kind, kernel=label(target))
            return Diagnosis(**vars(replace(found, columns=names)))
        if parameters or outputs or (callable(target) and not hasattr(target, "shape")):
            raise InputError("a kernel is diagnosed on data: give diagnose(kernel, X), or --data FILE")
        if len(columns):
            raise InputError("columns are chosen from data, but no data is given")
        matrix = as_square(read_array(Path(target)) if isinstance(target, str | PathLike) else target)
        return Diagnosis(**vars(diagnose_matrix(matrix.astype(dtype or matrix.dtype, copy=False), kind)))


def _is_function(target: object) -> bool:
    return inspect.isroutine(target) or isinstance(target, functools.partial)


def _on_tensors(function: Any, like: Any) -> Any:
    """The user's own call gave it PyTorch tensors, so every call must."""

    @functools.wraps(function)
    def kernel(*sets: Any, **parameters: Any) -> Any:
        tensors = {id(X): sys.modules["torch"].as_tensor(X, device=like.device) for X in sets}  # keeps `X is Z`
        result = function(*(tensors[id(X)] for X in sets), **parameters)
        return as_array(result, "the kernel's result") if sets else result

    kernel.__name__ = name_of(function)
    return kernel


def _points(data: object, columns: list[str | int], dtype: str | None) -> tuple[NDArray[Any], list[str]]:
    data, names = coordinates(data, columns, finite=False)
    array = as_array(data, "data")
    if array.ndim and len(array) > MAX_ROWS:
        raise InputError(f"the data has {len(array):,} rows; the limit is {MAX_ROWS:,}")
    # A NaN in the data is a common cause, and shows in the matrix.
    is_finite = np.isfinite(array)
    points = Rows.of(np.where(is_finite, array, 0)).data
    return np.where(is_finite.reshape(points.shape), points, np.nan).astype(dtype or array.dtype), names
