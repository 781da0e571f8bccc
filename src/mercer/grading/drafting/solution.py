"""What the instructor's solution defines, and the solution itself, loaded as a submission is."""

import ast
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from mercer.errors import InputError
from mercer.grading.salvage.cells import Cell, Unreadable, read_cells
from mercer.grading.salvage.loader import Request, load
from mercer.grading.salvage.statements import Broken, Statement, compile_cells
from mercer.runtime.loading import require_file
from mercer.runtime.shelter import original, sheltered

EMPTY = inspect.Parameter.empty
Node = ast.FunctionDef | ast.ClassDef


def read_source(path: Path) -> list[Cell]:
    require_file(path, "a script or a notebook")
    try:
        return read_cells(path.name, path.read_bytes())
    except Unreadable as error:
        raise InputError(str(error)) from None


def read_statements(path: Path, may_be_broken: bool = False) -> list[Statement]:
    compiled = compile_cells(read_source(path))
    for each in compiled:
        if isinstance(each, Broken) and each.names and not may_be_broken:
            raise InputError(f"{each.cell.label}, line {each.line}: {each.message}")
    return [each for each in compiled if isinstance(each, Statement)]


def definitions(statements: Iterable[Statement]) -> dict[str, Node]:
    """The top-level functions and classes, by name. The last of a name counts."""
    found: dict[str, Node] = {}
    for statement in statements:
        match statement.node:
            case ast.FunctionDef() | ast.ClassDef() as node:
                found[node.name] = node
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda(args=parameters, body=result)):
                text = f"def {name}({ast.unparse(parameters)}): return {ast.unparse(result)}"
                found[name] = cast(ast.FunctionDef, ast.increment_lineno(ast.parse(text).body[0], statement.line - 1))
    return found


def public_names(solution: Path, template: Path | None) -> list[str]:
    """The definitions that students know of. With a template, those that it defines or calls."""
    names = [name for name in definitions(read_statements(solution)) if not is_test(name)]
    if template is None:
        return [name for name in names if not name.startswith("_")]
    text = "\n".join(cell.text for cell in read_source(template))
    return [name for name in names if re.search(rf"(?m)^(?:[^#\n]*[^\w.#])?{name}\s*\(|^(class )?{name}\s*[:=]", text)]


def is_test(name: str) -> bool:
    """As pytest finds them."""
    return name.startswith(("test_", "Test"))


def methods(name: str, nodes: Mapping[str, Node]) -> dict[str, ast.FunctionDef]:
    """Those that the class has from this file: its own, and its bases'."""
    node = nodes[name]
    found: dict[str, ast.FunctionDef] = {}
    for base in map(ast.unparse, getattr(node, "bases", [])[::-1]):
        if base in nodes and base != name:
            found |= methods(base, nodes)
    return found | {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}


def summary(node: Node) -> str:
    """The docstring's first paragraph. What follows may give the method away."""
    first = re.split(
        r"\n\s*\n|(?:^|\n)\s*(?:>>>|:param|\w+:?\n\s*---|(?:Args|Inputs?|Parameters):)", ast.get_docstring(node) or ""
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


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables and attributes that they mention."""
    return {getattr(each, "id", getattr(each, "attr", "")) for node in nodes for each in ast.walk(node)}


@dataclass(frozen=True)
class Solution:
    path: Path
    statements: list[Statement]
    nodes: Mapping[str, Node]  # the functions and classes that were defined
    module: ModuleType
    neighbours: list[Path]  # the modules beside it that it imports

    @property
    def namespace(self) -> dict[str, Any]:
        return vars(self.module)

    def reached_from(self, roots: Iterable[str], without: Collection[str] = ()) -> list[Node]:
        """These definitions, and each other one that they mention, however indirectly."""
        names = [name for name in dict.fromkeys(roots) if name in self.nodes]
        for current in names:
            mentioned = dict.fromkeys(each.id for each in ast.walk(self.nodes[current]) if isinstance(each, ast.Name))
            names += [each for each in mentioned if each in self.nodes and each not in (*names, *without)]
        return [self.nodes[each] for each in names]

    def library_names(self, roots: Iterable[str]) -> set[str]:
        """What these definitions mention, however indirectly, and the file does not define."""
        return names_in(self.reached_from(roots)) - self.nodes.keys()

    def options(self, roots: Iterable[str], parameter: str) -> list[Any]:
        """The constants that the code tests this parameter for, as in `kind == "rbf"` or `self.kind in ("a", "b")`."""
        found = []
        for each in (each for node in self.reached_from(roots) for each in ast.walk(node)):
            match each:
                case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot() | ast.In()]):
                    is_tested = ast.unparse(left).removeprefix("self.").removesuffix(".lower()") == parameter
                    others = getattr(each.comparators[0], "elts", each.comparators) if is_tested else []
                    found += [other.value for other in others if isinstance(other, ast.Constant)]
        return list(dict.fromkeys(found))


def load_solution(path: Path) -> Solution:
    """In the present shelter, and without its demonstrations."""
    statements = read_statements(path)
    nodes = definitions(statements)
    file = sheltered(path)
    loaded = load(file.parent, [file], Request(tuple(name for name in nodes if not is_test(name)), run_demos=False))
    namespace = vars(loaded.modules[0])
    read = {each.id for node in nodes.values() for each in ast.walk(node) if isinstance(each, ast.Name)}
    for problem in loaded.problems:
        if any(name not in namespace for name in (read | nodes.keys()).intersection(problem.names)):
            raise InputError(f"{problem.where}: {problem.message}")
    files = (original(Path(vars(module).get("__file__", path))) for module in loaded.modules[1:])
    defined = {name: node for name, node in nodes.items() if name in loaded.functions}
    return Solution(path, statements, defined, loaded.modules[0], [file for file in files if file != path])
