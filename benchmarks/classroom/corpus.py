"""Right and wrong student functions: synthetic and model-labelled.

Each function is named `lecture_name__label`, and its docstring says what it does. That of a wrong one starts with
"Edge only." if it is right on ordinary inputs, and with "Blemish only." if its values are right there to five digits.
Both deserve part of the points.
"""

import ast
from collections import defaultdict
from pathlib import Path
from typing import Any

HEADER = "import math\nimport numpy as np"
RIGHT = ("right", "more_right")
WRONG = ("wrong", "more_wrong", "usual_wrong")


def variants(kind: str) -> dict[str, list[tuple[str, str]]]:
    """For each lecture function, its (label, source) pairs, renamed and without the telltale docstring."""
    found = defaultdict(list)
    for node in _definitions(kind):
        label, node.name, node.body = node.name, node.name.split("__")[0], node.body[1:]
        found[node.name].append((label, ast.unparse(node)))
    return dict(found)


def labelled(*starts: str) -> set[str]:
    """The labels of the wrong functions whose docstrings start so."""
    nodes = (node for kind in WRONG for node in _definitions(kind))
    return {node.name for node in nodes if (ast.get_docstring(node) or "").startswith(starts)}


def sources(*kinds: str) -> dict[str, str]:
    """Each label's source."""
    return {label: source for kind in kinds for pairs in variants(kind).values() for label, source in pairs}


def define(*functions: str) -> dict[str, Any]:
    """Fresh functions from their sources."""
    namespace: dict[str, Any] = {}
    exec("\n".join([HEADER, *functions]), namespace)
    return namespace


def _definitions(kind: str) -> list[ast.FunctionDef]:
    module = ast.parse(Path(__file__).with_name(f"{kind}.py").read_bytes())
    return [node for node in module.body if isinstance(node, ast.FunctionDef)]
