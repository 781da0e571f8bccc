"""What a solution file defines."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

from mercer.errors import InputError
from mercer.grading.salvage.statements import Broken, Statement, compile_cells
from mercer.grading.unconfined import cells_of

EMPTY = inspect.Parameter.empty
Node = ast.FunctionDef | ast.ClassDef


def read_statements(path: Path) -> list[Statement]:
    compiled = compile_cells(cells_of(path))
    for each in compiled:
        if isinstance(each, Broken) and each.names:
            raise InputError(f"{each.cell.label}, line {each.line}: {each.message}")
    return [each for each in compiled if isinstance(each, Statement)]


def definitions(statements: list[Statement]) -> dict[str, Node]:
    """The top-level functions and classes, by name. The last of a name counts."""
    found: dict[str, Node] = {}
    for statement in statements:
        match statement.node:
            case ast.FunctionDef() | ast.ClassDef() as node:
                found[node.name] = node
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda(args=parameters, body=result)):
                text = f"def {name}({ast.unparse(parameters)}): return {ast.unparse(result)}"
                found[name] = cast(ast.FunctionDef, ast.parse(text).body[0])
    return found


def methods(name: str, nodes: Mapping[str, Node]) -> dict[str, ast.FunctionDef]:
    """Those that the class has from this file: its own, and its bases'."""
    node, found = nodes[name], dict[str, ast.FunctionDef]()
    for base in map(ast.unparse, getattr(node, "bases", [])[::-1]):
        found |= methods(base, nodes) if base in nodes and base != name else {}
    return found | {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}


def summary(node: Node) -> str:
    """The docstring's first paragraph. What follows may give the method away."""
    first = re.split(
        r"\n\s*\n|\n\s*(?:>>>|:param|\w+:?\n\s*---|(?:Args|Inputs?|Parameters):)", ast.get_docstring(node) or ""
    )
    return " ".join(first[0].split())


def header(function: Callable[..., object], statements: list[Statement]) -> str:
    """The parameters, with no annotations and with only such defaults as need nothing else of the file.

    Any but a number must be spelt out in `statements`, or it could show what a private file holds.
    """

    def is_shown(value: object) -> bool:
        if value is EMPTY or isinstance(value, int | float):
            return is_literal(value)
        return is_literal(value) and any(repr(value) in ast.unparse(each.node) for each in statements)

    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=EMPTY, default=each.default if is_shown(each.default) else None)
        for each in signature.parameters.values()
    ]
    return str(signature.replace(parameters=plain, return_annotation=EMPTY))[1:-1]


def is_literal(value: object) -> bool:
    try:
        return value is EMPTY or bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False


def returns_something(node: ast.FunctionDef) -> bool:
    results = [each.value for each in ast.walk(node) if isinstance(each, ast.Return) and each.value]
    return any(ast.unparse(result) not in ("None", "self") for result in results)
