"""What `mercer init` writes: an assignment file to edit, and the file that students start from."""

import ast

from mercer.grading.assignment import Assignment
from mercer.grading.export.pages import templates
from mercer.properties.catalogue import TITLES
from mercer.properties.signatures import OPTIONAL, REQUIRED


def assignment_text() -> str:
    """The lecture as it stands, with every key shown."""
    return templates().get_template("assignment.toml").render(required=REQUIRED, optional=OPTIONAL, claims=TITLES)


def starter_text(assignment: Assignment) -> str:
    """A stub for each function, under the assignment's names and conventions."""
    return templates().get_template("starter.py.txt").render(assignment=assignment)


def holds_work(source: bytes) -> bool:
    """Whether a file has anything but imports, docstrings and stubs."""
    try:
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError):
        return True
    stubs = (ast.Import, ast.FunctionDef, ast.Raise)
    return not all(isinstance(node, stubs) or _is_docstring(node) for node in statements)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
