"""Compile a cell one statement at a time, and tell what the graded functions may need from demonstrations."""

import __future__

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from types import CodeType

from mercer.grading.salvage.cells import RUN, Cell, rewrite_line

INTERRUPTION = "__mercer_interruption__"  # the builtin name of the exception that `except:` must let through

_OPENS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
_DEFINITION = re.compile(r"^\s*(?:def|class)\s+(\w+)|^(\w+)\s*=", re.MULTILINE)
_CATCHES_EVERYTHING = re.compile(r"except\s*:|BaseException")
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)  # the last two: absurd nesting

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_FILE_NAME = re.compile(r"\S*\.[A-Za-z]\w*")


@dataclass(frozen=True)
class Statement:
    cell: Cell
    line: int
    node: ast.stmt
    code: CodeType


@dataclass(frozen=True)
class Broken:
    """Text that does not compile."""

    cell: Cell
    line: int
    message: str
    names: tuple[str, ...]  # what it seems to define


def compile_cells(cells: Sequence[Cell]) -> list[Statement | Broken | Cell]:
    """In order. A cell that is to be written to a file stays as it is."""
    compiled: list[Statement | Broken | Cell] = []
    flags = 0
    for cell in cells:
        if cell.writes:
            compiled.append(cell)
            continue
        catches_everything = _CATCHES_EVERYTHING.search(cell.text)
        for node in _parse(cell):
            if isinstance(node, Broken):
                compiled.append(node)
                continue
            if node.lineno in cell.embedded:
                compiled += compile_cells([cell.embedded[node.lineno]])
                continue
            if catches_everything:
                _let_interruptions_through(node)
            try:
                code = compile(ast.Module([node], []), cell.label, "exec", flags, dont_inherit=True)
            except _PARSE_ERRORS as error:
                names = (node.name,) if isinstance(node, ast.FunctionDef | ast.ClassDef) else ()
                compiled.append(_broken(cell, error, node.lineno, names))
            else:
                flags |= code.co_flags & __future__.annotations.compiler_flag
                compiled.append(Statement(cell, node.lineno, node, code))
    return compiled


def _parse(cell: Cell) -> Iterator[ast.stmt | Broken]:
    try:
        nodes: Sequence[ast.stmt | Broken] = ast.parse(cell.text).body
    except _PARSE_ERRORS:
        nodes = list(_parse_in_pieces(cell))
    for node in nodes:
        if isinstance(node, ast.Import):  # one missing package must not take `import numpy` with it
            yield from (ast.copy_location(ast.Import([alias]), node) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.copy_location(ast.ImportFrom(node.module, [a], node.level), node) for a in node.names)
        else:
            yield node


def _parse_in_pieces(cell: Cell) -> Iterator[ast.stmt | Broken]:
    """Cut at the unindented lines, and join pieces again only where a string or a bracket runs across the cut."""
    lines = cell.text.split("\n")
    cuts = [*_cuts(lines), len(lines)]
    piece = 0
    while piece < len(cuts) - 1:
        start, first_error = cuts[piece], None
        for end in range(piece + 1, len(cuts)):
            parsed = _parse_lines(lines[start : cuts[end]], start)
            if isinstance(parsed, list):
                yield from parsed
                piece = end
                break
            first_error = first_error or parsed
            if end == len(cuts) - 1 or not _UNFINISHED.search(str(parsed)):
                piece += 1
                yield from _remains(cell, lines[start : cuts[piece]], start, first_error)
                break


def _cuts(lines: list[str]) -> Iterator[int]:
    yield 0
    decorated = False
    for number, line in enumerate(lines):
        if _OPENS_STATEMENT.match(line):
            if number and not decorated and not lines[number - 1].endswith("\\"):
                yield number
            decorated = line.startswith("@")


def _parse_lines(lines: list[str], start: int) -> list[ast.stmt] | BaseException:
    """IPython's syntax is rewritten only on a line that Python rejects: `% n` may well continue an expression."""
    while True:
        try:
            return ast.parse("\n" * start + "\n".join(lines) + "\n").body
        except _PARSE_ERRORS as error:
            index = (getattr(error, "lineno", None) or 0) - start - 1
            if not 0 <= index < len(lines) or not rewrite_line(lines, index):
                return error


def _remains(cell: Cell, lines: list[str], start: int, error: BaseException) -> Iterator[ast.stmt | Broken]:
    """A stray indented line spoils nothing above it, unless it is part of that statement's own block."""
    if isinstance(error, IndentationError) and error.lineno:
        above = _parse_lines(lines[: error.lineno - start - 1], start)
        if isinstance(above, list) and not any(hasattr(node, "body") for node in above):
            yield from above
            lines = lines[error.lineno - start - 1 :]
    names = tuple(function or variable for function, variable in _DEFINITION.findall("\n".join(lines)))
    yield _broken(cell, error, start + 1, names)


def _broken(cell: Cell, error: BaseException, line: int, names: tuple[str, ...]) -> Broken:
    if isinstance(error, SyntaxError):
        return Broken(cell, error.lineno or line, f"{type(error).__name__}: {error.msg}", names)
    return Broken(cell, line, f"{type(error).__name__}: {error}", names)


def _let_interruptions_through(statement: ast.stmt) -> None:
    """Otherwise `while True: try: input() except: ...` could never be stopped."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Try) and node.handlers:
            handler = ast.ExceptHandler(ast.Name(INTERRUPTION, ast.Load()), None, [ast.Raise()])
            node.handlers.insert(0, ast.fix_missing_locations(ast.copy_location(handler, node.handlers[0])))


def find_demos(statements: Sequence[Statement], wanted: Collection[str] | None) -> list[Statement]:
    """The statements that change no name or file which the `wanted` functions read (None: which anything reads).

    This errs towards "needed". A demo still runs, but gets less time.
    """
    if all(isinstance(each.node, _DEFINITIONS + _IMPORTS) for each in statements):
        return []
    reads = [set(_names_read(each.code)) for each in statements]
    changes = _changes(statements, reads)
    needed = set().union(*changes) if wanted is None else set(wanted)
    for each, read, changed in zip(statements, reads, changes, strict=True):
        read |= (files := set(_files_named(each.node)))
        if not isinstance(each.node, _DEFINITIONS):  # it may save what a function reads back
            changed |= files
    remaining = {index for index, read in enumerate(reads) if RUN not in read}  # %run may define anything
    while reached := {index for index in remaining if changes[index] & needed}:
        needed.update(*(reads[index] for index in reached))
        remaining -= reached
    return [statements[i] for i in sorted(remaining) if not isinstance(statements[i].node, _DEFINITIONS + _IMPORTS)]


def names_bound(node: ast.AST) -> set[str]:
    """The module-level names that a statement assigns."""
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    return set().union(*map(names_bound, ast.iter_child_nodes(node)))


def _changes(statements: Sequence[Statement], reads: Sequence[set[str]]) -> list[set[str]]:
    """For each statement, the names that it binds or modifies, itself or through a function that it calls."""
    nodes = [each.node for each in statements]
    modules = set().union(*(names_bound(node) for node in nodes if isinstance(node, _IMPORTS)))
    definitions = {
        node.name: (node, read) for node, read in zip(nodes, reads, strict=True) if isinstance(node, _DEFINITIONS)
    }
    effects = {name: set(_names_modified(node)) for name, (node, _) in definitions.items()}
    changes = [names_bound(node) for node in nodes]
    for node, read, changed in zip(nodes, reads, changes, strict=True):
        if not isinstance(node, _DEFINITIONS):
            called = read & definitions.keys()
            while further := {name for each in called for name in definitions[each][1] & definitions.keys()} - called:
                called |= further
            passed = set(_names_passed(node)) - definitions.keys()
            changed |= passed.union(_names_modified(node), *(effects[name] for name in called)) - modules
    return changes


def _files_named(tree: ast.AST) -> Iterator[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return (each for each in constants if isinstance(each, str) and _FILE_NAME.fullmatch(each))


def _names_passed(tree: ast.AST) -> Iterator[str]:
    """A function may fill the list or array that it is given."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            arguments = (*node.args, *(keyword.value for keyword in node.keywords))
            yield from (argument.id for argument in arguments if isinstance(argument, ast.Name))


def _names_modified(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            yield from node.names
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):  # any method may modify
            yield node.value.id
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield from (name.id for name in ast.walk(node.value) if isinstance(name, ast.Name))


def _names_read(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_read(constant)
