"""`mercer.diagnose`, and the result that it returns."""

import functools
import inspect
import io
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.diagnosis.matrices import MAX_ROWS, as_array, as_square, covariance_of
from mercer.diagnosis.model import Evidence
from mercer.diagnosis.nearest import nearest_semidefinite
from mercer.diagnosis.of_matrix import diagnose_matrix, with_jitter
from mercer.errors import InputError
from mercer.estimators.facts import is_estimator
from mercer.estimators.processes import library_of
from mercer.runtime.limits import TimedOut, checked_seconds, time_limit
from mercer.runtime.random_states import random_states_kept
from mercer.subject.criteria import Kind, checked_kind
from mercer.subject.domains import Array, Rows
from mercer.subject.domains.tables import coordinates, read_array
from mercer.subject.libraries.functions import name_of, spared
from mercer.views import diagnosis
from mercer.views.showing import Shown
from mercer.writing import write_output


@dataclass(frozen=True, repr=False)
class Diagnosis(Shown, Evidence):
    """The cause, the evidence and the cure. Printing it gives them in words."""

    _view = diagnosis

    def nearest(self, keep_diagonal: bool = False) -> Array:
        """The semidefinite matrix nearest in the Frobenius norm, in float64. It is mostly singular.

        With `keep_diagonal` it is the nearest that has the same diagonal, as correlations must.
        """
        if self.kind == "variogram":
            raise InputError("the nearest semidefinite matrix is for covariances, not for squared distances")
        if self.matrix is None:
            raise InputError("the kernel gave no matrix, so there is no nearest one")
        return nearest_semidefinite(self.matrix, keep_diagonal)

    def save(self, path: str | PathLike[str], keep_diagonal: bool = False) -> None:
        """Write `nearest(keep_diagonal)` as .npy or .csv, with every digit."""
        path, content = Path(path), io.BytesIO()
        if path.suffix.lower() == ".npy":
            np.save(content, self.nearest(keep_diagonal))
        elif path.suffix.lower() == ".csv":
            content.writelines(f"{','.join(map(repr, row.tolist()))}\n".encode() for row in self.nearest(keep_diagonal))
        else:
            raise InputError(f"a matrix is saved as .npy or .csv, not as {path}")
        write_output(path, content.getvalue())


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

    `target` is one of three things:

    - A model of scikit-learn, GPyTorch or GPy, with its own noise, data and dtype. `data` takes the place of its own.
    - A matrix: an array, a tensor, a multivariate normal, or the path of a table, `.npy`, `.npz` or `.mat` file.
    - A kernel, as for `find_counterexample`. Then `data` has a row for each point.

    The work is done in their own dtype, unless `dtype` is "float32" or "float64". With `kind="variogram"` it tells
    whether squared distances are Euclidean. If a call of the kernel is `budget` seconds overdue, the cause is
    "inconclusive".
    """
    kind, seconds = checked_kind(kind), checked_seconds("budget", budget)
    if dtype not in (None, "float32", "float64"):
        raise InputError(f"dtype must be 'float32' or 'float64', not {dtype!r}")
    if len(columns) and data is None:
        raise InputError("columns are chosen from data, but no data is given")
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        points, names = (None, []) if data is None else _points(data, list(columns), dtype)
        if _is_model(target):
            if parameters or outputs or kind != "kernel":
                raise InputError("a model brings its own parameters and outputs, and is no variogram")
            found = _of_model(target, points, dtype or _tensor_dtype(data), seconds)
        elif points is not None:
            if hasattr(data, "new_tensor") and _is_function(target):
                target = _on_tensors(spared(target), data)
            found = _of_kernel(target, points, seconds, kind, style=style, parameters=parameters, outputs=outputs)
        elif parameters or outputs or (callable(target) and not hasattr(target, "shape")):
            raise InputError("a kernel is diagnosed on data: add --data FILE, or give diagnose(kernel, X)")
        else:
            found = _of_matrix(target, dtype, kind)
    return Diagnosis(**vars(replace(found, columns=names)))


def _is_model(target: object) -> bool:
    gpytorch = sys.modules.get("gpytorch")
    if gpytorch and isinstance(target, gpytorch.models.GP):
        return True
    if inspect.isclass(target) or hasattr(target, "shape"):  # a data frame may have a column called fit
        return False
    return library_of(target) is not None or is_estimator(target)


def _tensor_dtype(data: Any) -> str | None:
    """PyTorch computes in float64 if the data is, whatever the model's parameters are."""
    return "float64" if str(getattr(data, "dtype", "")) == "torch.float64" else None


def _of_model(target: object, points: NDArray[Any] | None, dtype: str | None, seconds: float) -> Evidence:
    from mercer.diagnosis.of_model import diagnose_model, read_model

    try:
        with time_limit(seconds):
            members = read_model(target, points, dtype)
        found = _worst(diagnose_model(member, _points(member.points, [], dtype)[0], seconds) for member in members)
    except TimedOut:
        return Evidence("inconclusive", 0, dtype or "", kernel=type(target).__name__)
    return replace(found, kernel=type(target).__name__)


def _of_kernel(target: object, points: NDArray[Any], seconds: float, kind: Kind, **options: Any) -> Evidence:
    from mercer.counterexamples.adapters import adapt_within, label
    from mercer.diagnosis.of_kernel import TRIAL, diagnose_kernel

    if covariance_of(target) is not None:
        raise InputError("a multivariate normal holds its own matrix, so it takes no data")
    try:
        return diagnose_kernel(adapt_within(seconds, target, points[:TRIAL], kind=kind, **options), points, kind)
    except TimedOut:
        return Evidence("inconclusive", len(points), points.dtype.name, kind, kernel=label(target))


def _of_matrix(target: object, dtype: str | None, kind: Kind) -> Evidence:
    def of_one(given: object) -> Evidence:
        matrix = as_square(given)
        return diagnose_matrix(matrix.astype(dtype or matrix.dtype, copy=False), kind)

    if isinstance(target, str | PathLike):
        return of_one(read_array(Path(target)))
    batch = covariance_of(target)
    if batch is None:
        if not any(hasattr(target, mark) for mark in ("shape", "__len__", "__array__")):
            raise InputError(
                f"{type(target).__name__} is no matrix, and no model that is read; give its kernel with data"
            )
        return of_one(target)

    def of_member(member: tuple[int, ...]) -> Evidence:
        found = of_one(batch[member])
        if found.cause == "asymmetric" and found.ambiguous:  # a normal reads one triangle, and may not mind
            found = with_jitter(replace(found, cause="precision"))
        return replace(found, member=list(member))

    return _worst(map(of_member, np.ndindex(*batch.shape[:-2])))


def _worst(members: Iterable[Evidence]) -> Evidence:
    """Of a batch: the first that fails, or else the one that is nearest to failing."""
    worst = None
    for found in members:
        if found.cause != "none":
            return found
        if worst is None or (found.condition or 0) > (worst.condition or 0):
            worst = found
    if worst is None:
        raise InputError("the batch is empty")
    return worst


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
