"""Make calls on an implementation and turn what happens into plain data.

The grader's sandbox runs this module, so it imports nothing else of Mercer's.
"""

import contextlib
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Functions = Mapping[str, Callable[..., object]]
Fault = Literal["raised", "not_numbers", "changed_argument", "overwritten"]

MAX_ENTRIES = 1 << 22  # far above the largest right answer; stops a runaway result from being copied


@dataclass(frozen=True, slots=True)
class Call:
    """`function(*args)`. An array that stands twice in `args` is passed as one object."""

    function: str
    args: tuple[Any, ...]
    refill: bool = False  # reuse the previous call's array objects, overwritten with these values
    pairwise: bool = False  # call on each pair of rows of the first two arguments
    names: tuple[str, ...] = ()  # of the arguments, for reports


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a call returned, as float64, or the fault that it showed."""

    value: NDArray[np.float64] | None = None
    fault: Fault | None = None
    detail: str = ""


def perform(functions: Functions, calls: Sequence[Call]) -> list[Outcome]:
    """Make the calls in order, on copies of their arguments."""
    outcomes: list[Outcome] = []
    results: list[object] = []
    passed: list[Any] = []
    for call in calls:
        passed = _refilled(passed, call.args) if call.refill else _copied(call.args)
        result, outcome = _attempt(functions[call.function], call, passed)
        outcomes.append(outcome)
        results.append(result)
    for index, result in enumerate(results[:-1]):
        kept = outcomes[index].value
        if kept is not None and _has_changed(result, kept) and not _views_any(result, passed):
            outcomes[index] = Outcome(fault="overwritten", detail="returned an array that a later call overwrote")
    return outcomes


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Drop the prints and warnings of the code under test: neither is a fault."""
    # Never closed: code may keep `sys.stdout` when it is imported, and write to it later.
    sink = os.fdopen(_null_device(), "w", encoding="utf-8", errors="ignore", closefd=False)
    with (
        contextlib.redirect_stdout(sink),
        contextlib.redirect_stderr(sink),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("ignore")
        yield


@cache
def _null_device() -> int:
    return os.open(os.devnull, os.O_WRONLY)


def describe(error: BaseException) -> str:
    """The error, with the deepest line of the user's own code that led to it."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({Path(error.filename).name}, line {error.lineno})"
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        package, file = str(frame.f_globals.get("__name__")).partition(".")[0], frame.f_code.co_filename
        is_library = package == "mercer" or file.startswith(("<frozen", _STANDARD_LIBRARY)) or "-packages" in file
        if not is_library:
            where = f" ({Path(file).name}, line {line})"
    return re.sub(r"^[\w.<>]+\.", "", traceback.format_exception_only(error)[0].strip()[:500]) + where


_FLOAT = np.dtype(np.float64)
_STANDARD_LIBRARY = str(Path(traceback.__file__ or sys.base_prefix).parent)


def _attempt(function: Callable[..., object], call: Call, passed: list[Any]) -> tuple[object, Outcome]:
    try:
        if call.pairwise:
            X, Z, *rest = passed
            result: object = [[function(x, z, *rest) for z in Z] for x in X]
        else:
            result = function(*passed)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return None, Outcome(fault="raised", detail=f"raised {describe(error)}")
    for position, (now, before) in enumerate(zip(passed, call.args, strict=True), start=1):
        if isinstance(before, np.ndarray) and (now.shape != before.shape or now.tobytes() != before.tobytes()):
            name = call.names[position - 1] if call.names else position
            return None, Outcome(fault="changed_argument", detail=f"changed its argument {name} in place")
    return result, _as_numbers(result, call)


def _as_numbers(result: object, call: Call) -> Outcome:
    if type(result) is np.ndarray and result.dtype == _FLOAT and result.size <= MAX_ENTRIES:  # nearly always
        return Outcome(result.copy())
    try:
        array = np.asarray(result)
        if array.size > MAX_ENTRIES:
            return Outcome(fault="not_numbers", detail=f"returned an array of shape {array.shape}, far too large")
        if array.dtype.kind == "c":
            # The general eigenvalue routine leaves imaginary rounding noise on a symmetric matrix.
            scale = max(np.abs(array).max(), *(np.abs(arg).max() for arg in call.args))
            if not np.abs(array.imag).max() <= 1e-12 * scale:
                return Outcome(fault="not_numbers", detail="returned complex numbers")
            array = array.real
        if result is not None and array.dtype.kind in "biufO":
            return Outcome(np.array(array, dtype=np.float64, order="C"))
    except Exception:  # a ragged list, or any object's own conversion
        pass
    name = "None" if result is None else f"a {type(result).__name__}"
    return Outcome(fault="not_numbers", detail=f"returned {name}, not an array of numbers")


def _copied(args: tuple[Any, ...]) -> list[Any]:
    copies = {id(arg): arg.copy() for arg in args if isinstance(arg, np.ndarray)}
    return [copies.get(id(arg), arg) for arg in args]


def _refilled(previous: list[Any], args: tuple[Any, ...]) -> list[Any]:
    passed = _copied(args)
    for position, (old, new) in enumerate(zip(previous, args, strict=True)):
        if isinstance(new, np.ndarray) and old.shape == new.shape and old.flags.writeable:
            old[...] = new
            passed[position] = old
    return passed


def _has_changed(result: object, kept: NDArray[np.float64]) -> bool:
    return isinstance(result, np.ndarray) and result.dtype == kept.dtype and result.tobytes() != kept.tobytes()


def _views_any(result: Any, arguments: list[Any]) -> bool:
    """A result that is a view of an argument changes when that argument is refilled, through no fault."""
    return any(isinstance(arg, np.ndarray) and np.may_share_memory(result, arg) for arg in arguments)
