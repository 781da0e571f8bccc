"""What the source of a solution says about each parameter."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mercer.grading.drafting.outline import EMPTY, Node

_OF_ARRAYS = "len|zip|enumerate|dot|outer|sum|mean|cumsum|(arg)?sort|norm|diag|trace|[cp]dist|asarray|atleast_.d"


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    annotation: str
    is_keyword: bool  # it can only be passed by name
    bodies: tuple[ast.AST, ...]  # the code that may use it
    docstring: str
    is_key: bool = False  # it is an entry of a dict that is passed

    @cached_property
    def uses(self) -> list[ast.AST]:
        """Each expression that has it as a direct part, under its own name or as `self.name`."""
        nodes = (node for body in self.bodies for node in ast.walk(body))
        return [node for node in nodes if any(map(self.is_meant_by, ast.iter_child_nodes(node)))]

    def is_meant_by(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="self"), attr=name):
                return name == self.name and not self.is_key
            case ast.Subscript(slice=ast.Constant(value=key)) | ast.Call(args=[ast.Constant(value=key), *_]):
                return key == self.name and self.is_key
            case ast.Call(func=ast.Attribute(value=inner, attr="lower" | "upper" | "strip")):
                return self.is_meant_by(inner)
        return False

    @property
    def is_called(self) -> bool:
        return any(isinstance(use, ast.Call) and self.is_meant_by(use.func) for use in self.uses)

    def is_passed_to(self, functions: str) -> bool:
        """`functions` is a pattern for their names, less any module's."""
        calls = (use for use in self.uses if isinstance(use, ast.Call) and any(map(self.is_meant_by, use.args)))
        return any(re.fullmatch(functions, ast.unparse(call.func).rpartition(".")[2]) for call in calls)

    def operands_beside(self, *operators: type) -> list[str]:
        """What it is combined or compared with by these operators, as source."""
        found = []
        for use in self.uses:
            match use:
                case ast.BinOp(left=a, op=op, right=b) | ast.Compare(left=a, ops=[op], comparators=[b]):
                    found += [ast.unparse(b if self.is_meant_by(a) else a)] * isinstance(op, operators)
        return found

    @property
    def is_used_as_index(self) -> bool:
        slices = [node.slice for body in self.bodies for node in ast.walk(body) if isinstance(node, ast.Subscript)]
        parts = (part for each in slices for part in getattr(each, "elts", [each]))
        return any(map(self.is_meant_by, parts)) or self.is_passed_to("ix_|bincount")

    @property
    def depth_of_lists(self) -> int:
        """2 for the annotation `list[list[float]]`."""
        return len(re.findall(r"(?i)\blist\b", self.annotation)) * ("array" not in self.annotation.lower())

    @property
    def entries(self) -> list["Parameter"]:
        """Of a dict of settings, which the code reads as `params["gamma"]` or `params.get("gamma")`."""
        text = "\n".join(map(ast.unparse, self.bodies))
        keys = re.findall(rf"\b{self.name}(?:\[|\.get\()'(\w+)'", text) if not self.is_key else []
        return [replace(self, name=key, default=EMPTY, annotation="", is_key=True) for key in dict.fromkeys(keys)]

    @property
    def is_used_as_array(self) -> bool:
        return self.is_passed_to(_OF_ARRAYS) or any(
            isinstance(getattr(use, "op", None), ast.MatMult)
            or (isinstance(use, ast.Attribute | ast.Subscript) and self.is_meant_by(use.value))
            or (isinstance(use, ast.For | ast.comprehension) and self.is_meant_by(use.iter))
            for use in self.uses
        )

    @property
    def is_used_as_count(self) -> bool:
        nodes = (node for body in self.bodies for node in ast.walk(body))
        bounds = [
            it for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "range" for it in node.args
        ]
        is_bound = any(self.is_meant_by(it.left if isinstance(it, ast.BinOp) else it) for it in bounds)
        return is_bound or any(isinstance(use, ast.Slice) for use in self.uses)

    @property
    def zipped_with(self) -> list[str]:
        zips = (use for use in self.uses if isinstance(use, ast.Call) and ast.unparse(use.func) == "zip")
        return [ast.unparse(each) for use in zips for each in use.args]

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


def _unless_private(default: object, nodes: tuple[ast.AST, ...]) -> object:
    """Data that the definition does not spell out may come from a private file, and students read the draft."""
    is_data = isinstance(default, list | tuple | dict | set)
    return object() if is_data and not any(repr(default) in ast.unparse(node) for node in nodes) else default


def parameters_of(function: Callable[..., object], node: Node, bodies: tuple[ast.AST, ...] = ()) -> list[Parameter]:
    """Less `self`, *args and **kwargs."""
    docstring = ast.get_docstring(node) or ""
    return [
        Parameter(
            each.name,
            _unless_private(each.default, (node, *bodies)),
            "" if each.annotation is EMPTY else str(each.annotation).removeprefix("<class '").removesuffix("'>"),
            each.kind is each.KEYWORD_ONLY,
            bodies or (node,),
            docstring,
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
