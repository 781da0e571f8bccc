"""A scenario: its source, cut out of the instructor's file, and what it uses of the code that it is given."""

import __future__

import ast
import builtins
import copy
import dis
import inspect
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from mercer.errors import InputError
from mercer.grading.salvage.statements import names_bound
from mercer.runtime.calls import Call, perform
from mercer.runtime.scenarios import Scenario, is_scenario

_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NOT_IN_SANDBOX = ("mercer", "hypothesis")


def cut_out(path: Path, name: str, modules: Collection[str], graded: Collection[str]) -> Scenario:
    """The function `name`, with the statements that it depends on. It may import the course's `modules`.

    `graded` are the names that this file defines as the solution, if it is that too.
    """
    text = decode_source(path.read_bytes())
    kept = _needed([each for node in ast.parse(text).body for each in _single_imports(node)], name)
    if not any(name in names_bound(node) and not isinstance(node, _IMPORTS) for node in kept):
        raise InputError(f"the scenario {name} must be defined in {path.name} itself")
    if leaked := sorted(set(graded) & {bound for node in kept for bound in names_bound(node)} - {name}):
        raise InputError(
            f"the scenario {name} uses the solution's {leaked[0]}: write code.{leaked[0]} for the student's"
        )
    shared = {Path(module).parts[0].removesuffix(".py") for module in modules}
    for package in (package for node in kept for package in _imported(node)):
        is_neighbour = (path.parent / f"{package}.py").exists() or (path.parent / package / "__init__.py").exists()
        if package in _NOT_IN_SANDBOX or (is_neighbour and package not in shared):
            advice = ". If students may read it, list it under `modules`" if is_neighbour else ""
            raise InputError(f"the scenario {name} runs beside students' code, so it cannot use {package}{advice}")
    constants = (each.value for node in kept for each in ast.walk(node) if isinstance(each, ast.Constant))
    return Scenario(name, path.name, _source(text, kept), frozenset(it for it in constants if isinstance(it, str)))


def _single_imports(node: ast.stmt) -> Iterator[ast.stmt]:
    if isinstance(node, _IMPORTS):
        for alias in node.names:
            yield (single := copy.copy(node))
            single.names = [alias]
    else:
        yield node


def _needed(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    changes = list(map(_changed, statements))
    names = {name}
    kept = set[int]()
    while reached := {index for index, changed in enumerate(changes) if changed & names} - kept:
        kept |= reached
        names.update(*(_globals_read(_compiled(statements[index])) for index in reached))
        if names.difference(vars(builtins), *changes) - {"__file__"}:
            names.add("*")
    return [statements[index] for index in sorted(kept)]


def _changed(node: ast.stmt) -> set[str]:
    """The names that a statement binds, or modifies as `TABLE["a"] = 1` and `rows.append(1)` do."""
    if isinstance(node, _DEFINITIONS + _IMPORTS):
        return names_bound(node)
    if isinstance(node, ast.If) and "__name__" in ast.dump(node.test):
        return set()
    stored = [
        each.value
        for each in ast.walk(node)
        if isinstance(getattr(each, "ctx", None), ast.Store) and isinstance(each, ast.Subscript | ast.Attribute)
    ]
    calls = [each.value for each in ast.walk(node) if isinstance(each, ast.Expr)]
    stored += [each.func.value for each in calls if isinstance(each, ast.Call) and isinstance(each.func, ast.Attribute)]
    return names_bound(node) | {each.id for each in stored if isinstance(each, ast.Name)}


def _compiled(node: ast.stmt) -> CodeType:
    code: CodeType = compile(ast.Module([node], []), "", "exec", __future__.annotations.compiler_flag, True)
    return code


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant)


def _imported(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


def _source(text: str, statements: list[ast.stmt]) -> str:
    """Each statement on its own line number, so that an error points into the instructor's file."""
    lines = text.split("\n")
    source = ""
    for node in statements:
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
        whole = "\n".join(lines[first - 1 : node.end_lineno]) if isinstance(node, _DEFINITIONS) else ast.unparse(node)
        source += "\n" * (first - 1 - source.count("\n")) + whole + "\n"
    return source


@dataclass(frozen=True)
class Usage:
    needs: tuple[str, ...]  # the functions and classes that students must define
    methods: Mapping[str, bool]  # such as "GP.fit", and whether it answers with more than None or the object itself


def usage_of(calls: Sequence[Call], definitions: Mapping[str, Any]) -> Usage:
    watched = _Watched(definitions)
    methods = dict[str, bool]()

    def note(frame: FrameType, event: str, result: object) -> None:
        if event == "return" and frame.f_back and is_scenario(frame.f_back):
            for name in _names(frame.f_code, {key: definitions.get(key) for key in watched.read}):
                methods[name] = result is not None and not isinstance(result, definitions[name.partition(".")[0]])

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        perform(watched, calls[:1])  # it slows the code several times over
    finally:
        sys.setprofile(before if callable(before) else None)
    outcomes = [perform(watched, [call])[0] for call in calls]
    if not (needs := tuple(name for name in watched.read if callable(definitions.get(name)))):
        raise InputError(f"the scenario {outcomes[-1].detail or 'uses nothing of the code that it is given'}")
    return Usage(needs, methods)


def _names(code: CodeType, definitions: Mapping[str, Any]) -> list[str]:
    """Of the method with this code, in each class that has it."""
    methods = {name: getattr(each, code.co_name, None) for name, each in definitions.items() if inspect.isclass(each)}
    return [f"{name}.{code.co_name}" for name, each in methods.items() if getattr(each, "__code__", None) is code]


class _Watched(dict[str, Any]):
    """Notes which names are looked up."""

    def __init__(self, definitions: Mapping[str, Any]) -> None:
        super().__init__(definitions)
        self.read: dict[str, None] = {}

    def __getitem__(self, name: str) -> Any:
        self.read[name] = None
        return super().__getitem__(name)
