"""Run the solution's own demonstrations and tests, and note the arguments that they pass."""

import ast
import contextlib
import functools
import inspect
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from mercer.grading.drafting.outline import methods
from mercer.grading.drafting.solution import Solution
from mercer.grading.salvage.surroundings import contained, execute
from mercer.runtime.calls import quiet

STATEMENT_SECONDS = 0.5  # of CPU. The first calls of a long experiment show as much as the last.
ALL_SECONDS = 3.0
MAX_CALLS = 30  # noted for each function
MAX_CLASSES = 5  # with more distinct values than this, whole numbers are not labels
MAX_STUDIED = 250_000  # entries; the structure of a larger array would take too long to find


@dataclass(frozen=True)
class Example:
    """One argument of one call."""

    kind: str  # "constant", "function", "object", or the name of the strategy in `inputs` that draws such arrays
    value: Any = None  # a constant itself, a function's name, what returned an object, or the number of classes
    shape: tuple[int, ...] = ()
    is_list: bool = False


Calls = list[dict[str, Example]]


@dataclass
class _Recorder:
    calls: dict[str, Calls] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)  # of the wrapped functions
    results: dict[int, tuple[str, object]] = field(default_factory=dict)  # kept alive, so that no id is used again

    def wrapped(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        signature, calls = inspect.signature(function), self.calls.setdefault(name, [])

        @functools.wraps(function)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            if len(calls) >= MAX_CALLS:
                return function(*arguments, **keywords)
            given = signature.bind(*arguments, **keywords).arguments
            calls.append(call := {key: self._example(value) for key, value in given.items() if key != "self"})
            try:
                result = function(*arguments, **keywords)
            except Exception:  # a test that bad input is refused
                calls.remove(call)
                raise
            self.results.setdefault(id(result), (name, result))
            return result

        self.names[id(recording)] = name
        return recording

    def _example(self, value: Any) -> Example:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, bool | int | float | str):
            return Example("constant", value)
        if inspect.isroutine(value) or isinstance(value, functools.partial):
            return Example("function", self.names.get(id(value)))
        maker = self.results.get(id(value), (None,))[0]
        with contextlib.suppress(Exception):  # any object's own conversion
            array = np.asarray(value)
            if array.dtype.kind in "biuf" and array.ndim and array.size:
                kind, count = _structure(array)
                return Example(kind, count, array.shape, isinstance(value, list | tuple))
        return Example("object", maker)


def record_calls(solution: Solution) -> Mapping[str, Calls]:
    """By the function's name, or "Class.method". This spoils the solution's module for any other use."""
    recorder, namespace = _Recorder(), solution.namespace
    for name, node in solution.nodes.items():
        if isinstance(node, ast.FunctionDef):
            namespace[name] = recorder.wrapped(name, namespace[name])
            continue
        for method in {"__init__", *methods(name, solution.nodes)}:
            if inspect.isfunction(found := inspect.getattr_static(namespace[name], method, None)):
                setattr(namespace[name], method, recorder.wrapped(f"{name}.{method}", found))
    namespace["__name__"], started = "__main__", time.process_time()
    with quiet(), contained(Path.cwd(), solution.path.name):
        for code in _demonstrations(solution):
            if time.process_time() - started < ALL_SECONDS:
                with contextlib.suppress(BaseException):
                    execute(code, solution.module, STATEMENT_SECONDS)
    return recorder.calls


def _demonstrations(solution: Solution) -> Iterator[CodeType]:
    for statement in solution.statements:
        node = statement.node
        if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test):  # one failure must not end the rest
            yield from (compile(ast.Module([each], []), statement.cell.label, "exec") for each in node.body)
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef) and not isinstance(
            getattr(node, "value", 0), ast.Lambda
        ):
            yield statement.code
    yield from (compile(f"{name}()", name, "exec") for name in solution.nodes if name.startswith("test"))


def _structure(array: Any) -> tuple[str, int | None]:
    if array.size > MAX_STUDIED:
        return "normal", None
    values, is_vector = np.unique(array).tolist(), array.size == max(array.shape)
    if is_vector and values == [-1, 1]:
        return "signs", None
    if is_vector and 1 < len(values) <= MAX_CLASSES and len(values) < array.size and values == [*range(len(values))]:
        return "classes", len(values)
    if array.ndim == 2 and not is_vector:
        rows, columns = array.shape
        if rows == columns and np.allclose(array, array.T) and (array.diagonal() > 0).all():
            return "gram", None
        if np.allclose(array.T @ array if rows >= columns else array @ array.T, np.eye(min(rows, columns))):
            return "orthonormal", None
    return "positive" if values[0] > 0 else "normal", None
