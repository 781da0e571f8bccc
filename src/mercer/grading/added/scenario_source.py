"""Cut a scenario out of the instructor's file, so that nothing else of that file enters the sandbox."""

import __future__

import ast
import builtins
import copy
import dis
from collections.abc import Collection, Iterator
from importlib.util import decode_source
from pathlib import Path
from types import CodeType

from mercer.errors import InputError
from mercer.grading.salvage.demos import names_bound
from mercer.runtime.scenarios import Scenario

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
    names, kept = {name}, set[int]()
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
    lines, source = text.split("\n"), ""
    for node in statements:
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
        whole = "\n".join(lines[first - 1 : node.end_lineno]) if isinstance(node, _DEFINITIONS) else ast.unparse(node)
        source += "\n" * (first - 1 - source.count("\n")) + whole + "\n"
    return source
