"""Trace a kernel down every path through its code, and join the results into one tree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.folding import folded
from mercer.formulas.tracing.symbols import Run, Traced, Untraceable, marked, set_run, traced
from mercer.formulas.tree import Node, call

Matrix = Callable[[Any, Any], Any]
_MOST_PATHS = 200


def trace(matrix: Matrix, dim: int, floats: FloatReader) -> Node:
    """k(x, z). Where it has no branch, it is also traced on larger sets, to see that no entry depends on the rest."""
    paths = 0

    def below(answers: list[bool]) -> Node:
        nonlocal paths
        if (paths := paths + 1) > _MOST_PATHS:
            raise Untraceable("it has too many branches")
        run = Run(floats, answers)
        tree = _entries(matrix, _points("x", 1, dim), _points("z", 1, dim), run)[0][0]
        tests = list(run.asked)
        for at in reversed(range(len(answers), len(tests))):
            other = below([*answers, *[False] * (at - len(answers)), True])
            tree = tree if other == tree else call("where", tests[at], other, tree)
        return tree

    tree = below([])
    for X, Z in (
        [(_points("x", 2, dim), _points("z", 3, dim)), (same := _points("x", 2, dim), same)] if paths == 1 else ()
    ):
        rows = _entries(matrix, X, Z, run := Run(floats))
        for i, j in np.ndindex(len(X), len(Z)) if not run.asked else ():
            if rows[i][j] != _renamed(tree, {"x": X[i, 0].node.args[0], "z": Z[j, 0].node.args[0]}):
                raise Untraceable("an entry depends on the other points of its sets, or on its place among them")
    return folded(tree, dim)


def _points(name: str, count: int, dim: int) -> Any:
    rows = (Node(name, name=f"{name}{row}" if count > 1 else "") for row in range(count))
    return marked(np.array([[Traced(Node("slice", (row,), span=(k, k + 1))) for k in range(dim)] for row in rows]))


def _entries(matrix: Matrix, X: Any, Z: Any, run: Run) -> list[list[Node]]:
    set_run(run)
    try:
        left = X.copy()
        result = np.asarray(matrix(left, left if Z is X else Z.copy()), dtype=object).reshape(len(X), len(Z))
        entries = [[traced(each).node for each in row] for row in result]
    except (Exception, SystemExit) as error:
        raise Untraceable(
            run.refusal or f"it calls code that works only on floats ({type(error).__name__}: {error})"[:200]
        ) from None
    finally:
        set_run(None)
    if run.refusal:
        raise Untraceable(run.refusal)
    return entries


def _renamed(node: Node, points: dict[str, Node]) -> Node:
    return points.get(node.op) or replace(node, args=tuple(_renamed(arg, points) for arg in node.args))
