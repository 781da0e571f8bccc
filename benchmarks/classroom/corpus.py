"""Right and wrong student functions: synthetic and model-labelled.

In right.py and wrong.py each function is named `lecture_name__label`, and its docstring says what it does.
"""

import ast
from collections import defaultdict
from pathlib import Path
from typing import Any

HEADER = "import math\nimport numpy as np"


def variants(kind: str) -> dict[str, list[tuple[str, str]]]:
    """For each lecture function, its (label, source) pairs, renamed and without the telltale docstring."""
    found = defaultdict(list)
    for node in ast.parse(Path(__file__).with_name(f"{kind}.py").read_bytes()).body:
        if isinstance(node, ast.FunctionDef):
            label, node.name, node.body = node.name, node.name.split("__")[0], node.body[1:]
            found[node.name].append((label, ast.unparse(node)))
    return dict(found)


def sources(*kinds: str) -> dict[str, str]:
    """Each label's source."""
    return {label: source for kind in kinds for pairs in variants(kind).values() for label, source in pairs}


def define(*functions: str) -> dict[str, Any]:
    """Fresh functions from their sources."""
    namespace: dict[str, Any] = {}
    exec("\n".join([HEADER, *functions]), namespace)
    return namespace
