"""What a solution file defines, and what its source says about each parameter."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from mercer.errors import InputError
from mercer.grading.local import cells_of
from mercer.grading.salvage.statements import Broken, Statement, compile_cells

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


def header(function: Callable[..., object]) -> str:
    """The parameters, with no annotations and with only such defaults as need nothing else of the file."""
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=EMPTY, default=each.default if is_literal(each.default) else None)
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


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    annotation: str
    is_keyword: bool  # it can only be passed by name
    bodies: tuple[ast.AST, ...]  # the code that may use it
    docstring: str

    @cached_property
    def uses(self) -> list[ast.AST]:
        """Each expression that has it as a direct part, under its own name or as `self.name`."""
        nodes = (node for body in self.bodies for node in ast.walk(body))
        return [node for node in nodes if any(map(self.is_meant_by, ast.iter_child_nodes(node)))]

    def is_meant_by(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="self"), attr=name):
                return name == self.name
            case ast.Call(func=ast.Attribute(value=inner, attr="lower" | "upper" | "strip")):
                return self.is_meant_by(inner)
        return False

    @property
    def is_called(self) -> bool:
        return any(isinstance(use, ast.Call) and self.is_meant_by(use.func) for use in self.uses)

    @property
    def is_used_as_array(self) -> bool:
        return any(
            isinstance(getattr(use, "op", None), ast.MatMult)
            or (isinstance(use, ast.Attribute | ast.Subscript) and self.is_meant_by(use.value))
            or (isinstance(use, ast.For | ast.comprehension) and self.is_meant_by(use.iter))
            or (isinstance(use, ast.Call) and ast.unparse(use.func) in ("len", "zip", "enumerate"))
            for use in self.uses
        )

    @property
    def is_used_as_count(self) -> bool:
        return any(
            isinstance(use, ast.Slice) or (isinstance(use, ast.Call) and ast.unparse(use.func) == "range")
            for use in self.uses
        )

    @property
    def coordinates_named(self) -> int | None:
        """Code that reads x[0] and x[1], or X[:, 0] and X[:, 1], is written for the plane."""
        indices = (use.slice for use in self.uses if isinstance(use, ast.Subscript) and self.is_meant_by(use.value))
        last = (re.fullmatch(r"\(?(?::, )?([1-9])\)?", ast.unparse(index)) for index in indices)
        return max((int(found[1]) + 1 for found in last if found), default=None)

    @cached_property
    def documented_shape(self) -> tuple[str, ...]:
        """From a line such as "X: array of shape (n, d)" or "X : dxn matrix"; empty if there is none."""
        shapes = r"[(\[]\s*(\w+)\s*,\s*(\w*)\s*[)\]]|\b([a-zA-Z])x([a-zA-Z1])\b|\b(\w+) [x×] (\w+)\b"
        line = re.search(rf"(?:^\s*|param ){self.name}\b\s*(?:[-:(=]|is\b)[^\n]*?(?:{shapes})", self.docstring, re.M)
        lengths = tuple(filter(None, line.groups())) if line else ()
        return () if {"float", "int", "optional", "default"}.intersection(lengths) or lengths == ("0", "1") else lengths

    def words(self, namespace: Mapping[str, Any]) -> list[str]:
        """The strings that it is compared with, or looked up among."""
        found = re.findall(r"'([^']*)'", self.annotation) if "Literal" in self.annotation else []
        for use in self.uses:
            if isinstance(use, ast.Compare):
                found += [word for part in (use.left, *use.comparators) for word in self._strings(part, namespace)]
            elif isinstance(use, ast.Subscript) and self.is_meant_by(use.slice):
                found += self._strings(use.value, namespace)
            elif isinstance(use, ast.Match):
                patterns = (node for case in use.cases for node in ast.walk(case.pattern))
                found += [word for node in patterns for word in self._strings(node, namespace)]
        return list(dict.fromkeys([*found, *([self.default] if isinstance(self.default, str) else [])]))

    def _strings(self, node: ast.AST, namespace: Mapping[str, Any]) -> Iterator[str]:
        match node:
            case ast.Constant(value=str(word)):
                yield word
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                yield from (word for part in parts for word in self._strings(part, namespace))
            case ast.Dict(keys=keys):
                yield from (word for key in filter(None, keys) for word in self._strings(key, namespace))
            case ast.Name(id=name) if isinstance(namespace.get(name), dict | list | tuple):
                yield from (word for word in namespace[name] if isinstance(word, str))
            case ast.Name(id=name):
                for each in (each for body in self.bodies for each in ast.walk(body)):
                    is_table = isinstance(each, ast.Assign) and isinstance(each.value, ast.Dict)
                    if isinstance(each, ast.Assign) and is_table and ast.unparse(each.targets[0]) == name:
                        yield from self._strings(each.value, namespace)


def parameters_of(function: Callable[..., object], node: Node, bodies: tuple[ast.AST, ...] = ()) -> list[Parameter]:
    """Less `self`, *args and **kwargs."""
    docstring = ast.get_docstring(node) or ""
    return [
        Parameter(
            each.name,
            each.default,
            "" if each.annotation is EMPTY else str(each.annotation).removeprefix("<class '").removesuffix("'>"),
            each.kind is each.KEYWORD_ONLY,
            bodies or (node,),
            docstring,
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
