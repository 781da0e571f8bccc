"""Tell the statements that the graded functions may depend on from the demonstrations around them."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from types import CodeType

from mercer.grading.salvage.magics import RUN
from mercer.grading.salvage.statements import Statement

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_FILE_NAME = re.compile(r"\S*\.[A-Za-z]\w*")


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
