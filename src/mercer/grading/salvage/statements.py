"""Compile a cell one top-level statement at a time, so that a syntax error spoils only its own statement."""

import __future__

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType

from mercer.grading.salvage.cells import Cell
from mercer.grading.salvage.magics import rewrite_line

INTERRUPTION = "__mercer_interruption__"  # the builtin name of the exception that `except:` must let through

_OPENS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
_DEFINITION = re.compile(r"^\s*(?:def|class)\s+(\w+)|^(\w+)\s*=", re.MULTILINE)
_CATCHES_EVERYTHING = re.compile(r"except\s*:|BaseException")
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)  # the last two: absurd nesting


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
