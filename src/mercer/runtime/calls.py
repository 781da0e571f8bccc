"""Make calls on an implementation and turn what happens into plain data.

The grader's sandbox runs this module, so it imports neither the reference nor any property.
"""

import contextlib
import copy
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mercer.runtime import plain_data
from mercer.runtime.limits import TimedOut
from mercer.runtime.plain_data import CONTAINERS, is_unchanged, leaves
from mercer.runtime.scenarios import Scenario

Functions = Mapping[str, Callable[..., object]]
Fault = Literal["raised", "not_numbers", "changed_argument", "overwritten", "forbidden"]
# For each argument that a function could change: its position, and for an array the first at which it stands.
Changeable = tuple[tuple[int, int | None], ...]
_LONGEST_MESSAGE = 500  # characters; an error may quote a whole array


class Forbidden(BaseException):
    """Raised in place of a call that the course forbids. Not an `Exception`, so that handlers let it through."""


def is_stub(function: object) -> bool:
    """Whether it does nothing but raise NotImplementedError, as in a starter file."""
    return isinstance(function, FunctionType) and function.__code__.co_names == ("NotImplementedError",)


@dataclass(frozen=True, slots=True)
class Call:
    """`function(*args)`. An array that stands twice in `args` is passed as one object."""

    function: str
    args: tuple[Any, ...]
    refill: bool = False  # reuse the previous call's array objects, overwritten with these values
    pairwise: tuple[int, ...] = ()  # call on each pair of rows of the two arguments at these positions
    names: tuple[str, ...] = ()  # of the arguments
    keywords: int = 0  # this many last arguments are passed by name
    part: int | None = None  # the function returns a tuple, of which only this part counts
    is_nested: bool = False  # the result may be a tuple or a dict of arrays
    scenario: Scenario | None = None  # call this instead; `function` is then the name under which it is graded
    changeable: Changeable = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "changeable", _changeable(self.args))


class Outcome(NamedTuple):
    """What a call returned, as float64, or the fault that it showed. One that changed an argument has both."""

    value: NDArray[np.float64] | None = None
    fault: Fault | None = None
    detail: str = ""
    error: str = ""  # what was raised: the name of the nearest built-in class
    layout: plain_data.Layout = None  # of a nested result, whose arrays lie end to end in `value`

    @classmethod
    def of(cls, result: plain_data.Nested) -> "Outcome":
        if isinstance(result, np.ndarray):
            return cls(result)
        values, layout = plain_data.flatten(result)
        return cls(values, layout=layout)

    @property
    def result(self) -> plain_data.Nested:
        return (
            self.value if self.value is None or self.layout is None else plain_data.unflatten(self.value, self.layout)
        )


def perform(functions: Functions, calls: Sequence[Call]) -> list[Outcome]:
    """Make the calls in order, on copies of their arguments."""
    if len(calls) == 1:  # nearly always
        return [_attempt(functions, calls[0], _copied(calls[0]))[1]]
    outcomes: list[Outcome] = []
    results: list[object] = []
    passed: list[Any] = []
    for call in calls:
        passed = _refilled(passed, call) if call.refill else _copied(call)
        result, outcome = _attempt(functions, call, passed)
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
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = frame.f_code.co_filename
        is_library = package == "mercer" or file.startswith(("<frozen", _STANDARD_LIBRARY)) or "-packages" in file
        if not is_library:
            where = f" ({Path(file).name}, line {line})"
    return re.sub(r"^[\w.<>]+\.", "", traceback.format_exception_only(error)[0].strip()[:_LONGEST_MESSAGE]) + where


_MUTABLE = (np.ndarray, *CONTAINERS)
_PATTERNS: dict[Changeable, Changeable] = {}  # calls share these, since a forked process copies each page it uses
_FLOAT = np.dtype(np.float64)
_STANDARD_LIBRARY = str(Path(traceback.__file__ or sys.base_prefix).parent)


def _attempt(functions: Functions, call: Call, passed: list[Any]) -> tuple[object, Outcome]:
    try:
        function = functions[call.function] if call.scenario is None else call.scenario.on(functions)
        if call.keywords or call.part is not None:
            function = partial(_apply, function, call)
        result = _on_pairs(function, call, passed) if call.pairwise else function(*passed)
        if (changed := _changed_argument(call, passed)) is None:
            return result, _as_numbers(result, call)
        if call.pairwise:  # later pairs got rows that earlier ones had changed
            result = _on_pairs(lambda *arguments: function(*map(copy.copy, arguments)), call, list(call.args))
        detail = f"changed its argument {changed} in place"
        return result, _as_numbers(result, call)._replace(fault="changed_argument", detail=detail)
    except Forbidden as name:
        return None, Outcome(fault="forbidden", detail=f"calls {name}, which this assignment forbids here")
    except plain_data.NotNumbers as found:
        return None, Outcome(fault="not_numbers", detail=f"returned {found}")
    except (KeyboardInterrupt, TimedOut):
        raise
    except BaseException as error:
        built_in = next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")
        return None, Outcome(fault="raised", detail=f"raised {describe(error)}", error=built_in)


def _changed_argument(call: Call, passed: list[Any]) -> str | None:
    for position, first in call.changeable:
        now, before = passed[position], call.args[position]
        if first is None:
            is_same = is_unchanged(now, before)
        else:
            is_same = now.tobytes() == before.tobytes() and now.shape == before.shape
        if not is_same:
            return call.names[position] if call.names else str(position + 1)
    return None


def _apply(function: Callable[..., object], call: Call, *arguments: Any) -> object:
    count = len(arguments) - call.keywords
    result = function(*arguments[:count], **dict(zip(call.names[count:], arguments[count:], strict=False)))
    if call.part is None:
        return result
    if not isinstance(result, tuple | list) or len(result) <= call.part:
        raise plain_data.NotNumbers(
            f"{plain_data.kind_of(result)}, not a tuple with the result at position {call.part}"
        )
    return result[call.part]


def _on_pairs(function: Callable[..., object], call: Call, passed: list[Any]) -> list[list[object]]:
    first, second = call.pairwise
    arguments = list(passed)

    def on_pair(x: object, z: object) -> object:
        arguments[first], arguments[second] = x, z
        return function(*arguments)

    return [[on_pair(x, z) for z in passed[second]] for x in passed[first]]


def _as_numbers(result: object, call: Call) -> Outcome:
    if type(result) is np.ndarray and result.dtype is _FLOAT and result.size <= plain_data.MAX_ENTRIES:  # nearly always
        return Outcome(result.copy())
    if isinstance(result, float):
        return Outcome(np.array(result, np.float64))

    def scale() -> float:
        numbers = (leaf for leaf in map(np.asarray, leaves(call.args)) if leaf.dtype.kind in "iuf")
        return max((float(np.abs(each).max(initial=0)) for each in numbers), default=0.0)

    return Outcome.of((plain_data.as_nested if call.is_nested else plain_data.as_array)(result, scale))


def _changeable(args: tuple[Any, ...]) -> Changeable:
    first: dict[int, int] = {}
    found = tuple(
        (position, first.setdefault(id(arg), position) if type(arg) is np.ndarray else None)
        for position, arg in enumerate(args)
        if isinstance(arg, _MUTABLE)
    )
    return _PATTERNS.setdefault(found, found)


def _copied(call: Call) -> list[Any]:
    passed = list(call.args)
    for position, first in call.changeable:
        if first is None:
            passed[position] = copy.deepcopy(passed[position])
        else:
            passed[position] = passed[first].copy() if first == position else passed[first]
    return passed


def _refilled(previous: list[Any], call: Call) -> list[Any]:
    passed = _copied(call)
    for position, (old, new) in enumerate(zip(previous, call.args, strict=True)):
        if isinstance(new, np.ndarray) and old.shape == new.shape and old.flags.writeable:
            old[...] = new
            passed[position] = old
    return passed


def _has_changed(result: object, kept: NDArray[np.float64]) -> bool:
    return isinstance(result, np.ndarray) and result.dtype == kept.dtype and result.tobytes() != kept.tobytes()


def _views_any(result: Any, arguments: list[Any]) -> bool:
    """A result that is a view of an argument changes when that argument is refilled, through no fault."""
    return any(isinstance(arg, np.ndarray) and np.may_share_memory(result, arg) for arg in arguments)
