"""Trace a kernel down every path through its code, and join the results into one tree."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.symbols import UNDEFINED, Run, Traced, Untraceable, marked, set_run, traced
from mercer.formulas.tree import Node, call

_FOLDS = {"+": "sum", "*": "prod", "max": "max", "min": "min"}

Matrix = Callable[[Any, Any], Any]
Answers = dict[Node, bool]
_MOST_PATHS = 200
_RANDOM_BATCHES = 4


def folded(node: Node, dim: int) -> Node:
    if node.op == "slice":
        return node
    if node.op not in _FOLDS or dim == 1:
        return replace(node, args=tuple(folded(arg, dim) for arg in node.args))
    operands = [folded(each, dim) for each in _operands(node, node.op)]
    shapes = [(_on_any_axis(each), _axes(each)) for each in operands]
    for shape in dict.fromkeys(shape for shape, axes in shapes if len(axes) == 1):
        places = [next((at for at, each in enumerate(shapes) if each == (shape, {axis})), None) for axis in range(dim)]
        if None not in places:
            for at in places:
                operands[at or 0] = call(_FOLDS[node.op], shape) if at == places[0] else _GONE
    return reduce(lambda a, b: call(node.op, a, b), (each for each in operands if each is not _GONE))


_GONE = Node("x")


def _operands(node: Node, op: str) -> list[Node]:
    found = []
    pending = [node]
    while pending:
        if (each := pending.pop()).op == op and len(each.args) == 2:
            pending += each.args[::-1]
        else:
            found.append(each)
    return found


def _axes(node: Node) -> set[int]:
    return {part.span[0] for part in node.walk() if part.op == "slice"}


def _on_any_axis(node: Node) -> Node:
    return node.args[0] if node.op == "slice" else replace(node, args=tuple(map(_on_any_axis, node.args)))


class _Raised(Untraceable):
    """On this path. It may be the code's own check of its input."""


@dataclass(frozen=True)
class Trace:
    tree: Node  # k(x, z)
    taken_as_finite: list[Node]  # the computed values in which the code looks for NaN or infinity
    has_them_all: bool  # each of those is a part of the tree, and so is defined wherever the tree is


def trace(matrix: Matrix, dim: int, floats: FloatReader, settled: Callable[[Node], bool | None]) -> Trace:
    """`settled` gives the outcome of a comparison that is the same throughout the domain."""
    tracer = _Tracer(matrix, dim, floats, settled)
    tree = tracer.below({})
    if tree == UNDEFINED and tracer.errors:
        raise tracer.errors[0]
    for X, Z in [(_points("x", 2, dim), _points("z", 3, dim)), (same := _points("x", 2, dim), same)]:
        tracer.require_same_on_sets(X, Z)
    computed = [node for node in dict.fromkeys(tracer.taken_as_finite) if node.op != "slice" and node.uses("x", "z")]
    return Trace(folded(tree, dim), computed, all(node in tree.walk() for node in computed))


@dataclass
class _Tracer:
    matrix: Matrix
    dim: int
    floats: FloatReader
    settled: Callable[[Node], bool | None]
    outcomes: dict[Node, bool | None] = field(default_factory=dict)
    paths: list[tuple[Answers, Node]] = field(default_factory=list)
    errors: list[Untraceable] = field(default_factory=list)
    taken_as_finite: list[Node] = field(default_factory=list)

    def below(self, given: Answers) -> Node:
        """The tree for one pair of points, where these comparisons come out so."""
        if len(self.paths) >= _MOST_PATHS:
            raise Untraceable("it has too many branches")

        def answer(test: Node) -> bool:
            if test not in self.outcomes:
                self.outcomes[test] = self.settled(test)
            return given.get(test, bool(self.outcomes[test]))

        run = Run(self.floats, answer)
        try:
            tree = self._entries(_points("x", 1, self.dim), _points("z", 1, self.dim), run)[0][0]
        except _Raised as error:
            tree = UNDEFINED
            self.errors.append(error)
        self.taken_as_finite += run.taken_as_finite
        taken = [(test, outcome) for test, outcome in run.asked.items() if self.outcomes[test] is None]
        self.paths.append((dict(taken), tree))
        for at in reversed(range(len(given), len(taken))):
            other = self.below(dict([*taken[:at], (taken[at][0], True)]))
            tree = tree if other == tree else call("where", taken[at][0], other, tree)
        return tree

    def require_same_on_sets(self, X: Any, Z: Any) -> None:
        """Each entry must be what its own pair gives, whichever paths the other pairs take."""
        pairs = {
            (i, j): partial(_renamed, {"x": X[i, 0].node.args[0], "z": Z[j, 0].node.args[0]}, {})
            for i, j in np.ndindex(len(X), len(Z))
        }
        known = {
            of_pair(test): outcome
            for test, outcome in self.outcomes.items()
            for of_pair in pairs.values()
            if outcome is not None
        }
        for answer in self._ways(known, pairs[0, 1]):
            run = Run(self.floats, answer)
            try:
                rows = self._entries(X, Z, run)
            except _Raised:
                if self.errors:
                    continue
                raise
            for (i, j), of_pair in pairs.items():
                possible = (
                    of_pair(tree)
                    for taken, tree in self.paths
                    if all(run.asked.get(of_pair(test), outcome) == outcome for test, outcome in taken.items())
                )
                if any(tree != rows[i][j] for tree in possible):
                    raise Untraceable("an entry depends on the other points of its sets, or on its place among them")
            if not run.asked:
                return

    def _ways(self, known: Answers, of_pair: Callable[[Node], Node]) -> Iterator[Callable[[Node], bool]]:
        """For comparisons to come out: one pair on each path in turn, and then at random."""
        for taken, _ in self.paths:
            answers = {of_pair(test): outcome for test, outcome in taken.items()} | known
            yield lambda test, answers=answers: answers.get(test, False)  # type: ignore[misc]
        rng = random.Random(0)
        yield from [lambda test: known.get(test, rng.random() < 0.5)] * _RANDOM_BATCHES

    def _entries(self, X: Any, Z: Any, run: Run) -> list[list[Node]]:
        set_run(run)
        try:
            left = X.copy()
            result = np.asarray(self.matrix(left, left if Z is X else Z.copy()), dtype=object).reshape(len(X), len(Z))
            entries = [[traced(each).node for each in row] for row in result]
        except (Exception, SystemExit) as error:
            if not run.refusal:
                cause = f"it calls code that works only on floats ({type(error).__name__}: {error})"
                raise _Raised(cause[:200]) from None
        finally:
            set_run(None)
        if run.refusal:
            raise Untraceable(run.refusal)
        return entries


def _points(name: str, count: int, dim: int) -> Any:
    rows = (Node(name, name=f"{name}{row}" if count > 1 else "") for row in range(count))
    return marked(np.array([[Traced(Node("slice", (row,), span=(k, k + 1))) for k in range(dim)] for row in rows]))


def _renamed(points: dict[str, Node], done: dict[int, Node], node: Node) -> Node:
    """`done` is by identity, since a traced tree shares most of its parts."""
    if id(node) not in done:
        done[id(node)] = points.get(node.op) or replace(node, args=tuple(_renamed(points, done, a) for a in node.args))
    return done[id(node)]
