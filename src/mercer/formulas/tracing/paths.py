"""Trace a kernel down every path through its code, and join the results into one graph."""

import random
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.identities import Fingerprints
from mercer.formulas.tracing.symbols import (
    UNDEFINED,
    Run,
    Traced,
    Untraceable,
    is_total,
    marked,
    points_of,
    set_run,
    simplified,
    traced,
)
from mercer.formulas.tree import Node, call, rewritten

Answers = dict[Node, bool]
Block = tuple[Node, ...]  # what one pair of points gives: with p outputs, p × p entries, row by row
_MOST_PATHS = 200
_RANDOM_BATCHES = 4
_LONGEST_LINE = 80  # characters
_PACKAGE = Path(__file__).parents[2]
NOT_PAIRWISE = "an entry depends on the other points of its sets, or on its place among them"


class _Raised(Untraceable):
    """On this path. It may be the code's own check of its input."""


@dataclass(frozen=True)
class Trace:
    """It holds for sets as it does for a pair, once each of `gaps` is shown to be zero."""

    block: Block
    gaps: list[Node]  # by which an entry off the diagonal of a matrix exceeds what its own pair gives
    noise: list[Node]  # the same on the diagonal of a Gram matrix, in x alone
    taken_as_finite: list[Node]  # the computed values in which the code looks for NaN or infinity
    has_them_all: bool  # each of those is defined wherever the block is


def trace(
    matrix: Callable[[Any, Any], Any],
    gram: Callable[[Any], Any] | None,
    dim: int,
    outputs: int,
    floats: FloatReader,
    settled: Callable[[Node], bool | None],
) -> Trace:
    """`settled` gives the outcome of a comparison that is the same throughout the domain."""
    tracer = _Tracer(matrix, dim, outputs, floats, settled)
    block = tracer.below({})
    if block[0] == UNDEFINED and tracer.errors:
        raise tracer.errors[0]
    few = ("x0", "x1")
    tracer.compare_on_sets(matrix, few, ("z0", "z1", "z2"))
    tracer.compare_on_sets(matrix, few, few)
    tracer.compare_on_sets(lambda X, _: matrix(X, X), few, few)
    if gram is not None:
        tracer.compare_on_sets(lambda X, _: gram(X), few, few)
    computed = [node for node in dict.fromkeys(tracer.taken_as_finite) if node.op != "slice" and node.uses("x", "z")]
    parts = set(call("vector", *block).walk()) if computed else set()
    has_them_all = all(node in parts or is_total(node) for node in computed)
    return Trace(block, list(tracer.gaps), list(tracer.noise), computed, has_them_all)


def with_points(graph: Node, name_for: Callable[[str], str]) -> Node:
    """With x or z in place of each point."""

    def renamed(node: Node) -> Node:
        return Node(name_for(node.name or node.op)) if node.op in ("x", "z") else simplified(node)

    return rewritten(graph, renamed)


@dataclass
class _Tracer:
    matrix: Callable[[Any, Any], Any]
    dim: int
    outputs: int
    floats: FloatReader
    settled: Callable[[Node], bool | None]
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    outcomes: dict[Node, bool | None] = field(default_factory=dict)
    paths: list[tuple[Answers, Block]] = field(default_factory=list)
    errors: list[Untraceable] = field(default_factory=list)
    taken_as_finite: list[Node] = field(default_factory=list)
    gaps: dict[Node, None] = field(default_factory=dict)
    noise: dict[Node, None] = field(default_factory=dict)

    def below(self, given: Answers) -> Block:
        """The block for one pair of points, where these comparisons come out so.

        The second set has its point twice, so that code which asks whether its sets are equal sees that they are not.
        """
        if len(self.paths) >= _MOST_PATHS:
            raise Untraceable("it has too many branches")
        run = Run(self.floats, lambda test: given.get(test, bool(self._outcome(test))))
        try:
            block = self._blocks(self.matrix, ("x",), ("z", "z"), run)[0, 0]
        except _Raised as error:
            block = (UNDEFINED,) * self.outputs**2
            self.errors.append(error)
        self.taken_as_finite += run.taken_as_finite
        taken = [(test, outcome) for test, outcome in run.asked.items() if self._outcome(test) is None]
        self.paths.append((dict(taken), block))
        for at in reversed(range(len(given), len(taken))):
            test = taken[at][0]
            other = self.below(dict([*taken[:at], (test, True)]))
            block = tuple(simplified(call("where", test, *pair)) for pair in zip(other, block, strict=True))
        return block

    def _outcome(self, test: Node) -> bool | None:
        if test not in self.outcomes:
            self.outcomes[test] = self.settled(test)
        return self.outcomes[test]

    def _outcome_at_one_point(self, test: Node) -> bool | None:
        return self._outcome(with_points(test, lambda _: "x"))

    def compare_on_sets(self, matrix: Callable[..., Any], rows: tuple[str, ...], columns: tuple[str, ...]) -> None:
        """Each entry must be what its own pair gives, whichever paths the other pairs take."""
        pairs = [{"x": row, "z": column} for row, column in product(rows, columns)]
        for answer in self._ways(pairs):
            run = Run(self.floats, answer)
            try:
                blocks = self._blocks(matrix, rows, columns, run)
            except _Raised:
                if self.errors:
                    continue
                raise
            asked = {self.fingerprints.of(test): outcome for test, outcome in run.asked.items()}
            held = [test.args for test, outcome in run.asked.items() if test.op == "==" and outcome]
            equal = {self.fingerprints.of(b): self.fingerprints.of(a) for a, b in held}
            for pair, block in zip(pairs, blocks.values(), strict=True):
                for expected in self._possible(pair, asked):
                    for at, entry in enumerate(block):
                        if self.fingerprints.of(entry, {}, equal) != self.fingerprints.of(expected[at], pair, equal):
                            self._compare(entry, expected[at], pair, is_variance=at % (self.outputs + 1) == 0)
            # What only k(X) looks at: the pair's own values were noted on its paths.
            self.taken_as_finite += self._new_values(run.taken_as_finite, pairs)
            if not run.asked:
                return

    def _new_values(self, values: list[Node], pairs: list[dict[str, str]]) -> list[Node]:
        known = {self.fingerprints.of(node, pair) for node in set(self.taken_as_finite) for pair in pairs}
        new = [node for node in dict.fromkeys(values) if self.fingerprints.of(node) not in known]
        points = [sorted(points_of(node)) for node in new]
        return [
            with_points(node, dict(zip(names, "xz", strict=True)).__getitem__)
            for node, names in zip(new, points, strict=True)
            if len(names) == 2
        ]

    def _possible(self, pair: dict[str, str], asked: dict[int, bool]) -> Iterator[Block]:
        """What this pair gives on each path that it may have taken."""

        def may_be(test: Node, outcome: bool) -> bool:
            actual = asked.get(self.fingerprints.of(test, pair))
            if actual is None and pair["x"] == pair["z"]:
                actual = self._outcome_at_one_point(test)
            return actual in (None, outcome)

        return (block for taken, block in self.paths if all(may_be(*each) for each in taken.items()))

    def _compare(self, entry: Node, expected: Node, pair: dict[str, str], *, is_variance: bool) -> None:
        fingerprint = self.fingerprints.of
        if fingerprint(entry) == fingerprint(expected, pair):
            return
        others = dict.fromkeys(sorted(points_of(entry) - set(pair.values())), pair["x"])
        if fingerprint(entry) != fingerprint(entry, others):
            raise Untraceable(NOT_PAIRWISE)
        if pair["x"] != pair["z"]:
            own = with_points(entry, lambda name: "z" if name == pair["z"] else "x")
            self.gaps[call("-", own, expected)] = None
            return
        excess = call("-", entry, expected)
        if entry.op == "+" and fingerprint(entry.args[0]) == fingerprint(expected, pair):  # however long the rest is
            excess = entry.args[1]
        (self.noise if is_variance else self.gaps)[with_points(excess, lambda _: "x")] = None

    def _ways(self, pairs: list[dict[str, str]]) -> Iterator[Callable[[Node], bool]]:
        """For comparisons to come out: one pair on each path in turn, then all true, and then at random."""
        fingerprint = self.fingerprints.of
        known = {
            fingerprint(test, pair): outcome
            for test, outcome in list(self.outcomes.items())
            for pair in pairs
            if outcome is not None
        }

        def way(answers: dict[int, bool], otherwise: Callable[[], bool]) -> Callable[[Node], bool]:
            def answer(test: Node) -> bool:
                if len(points_of(test)) < 2 and (outcome := self._outcome_at_one_point(test)) is not None:
                    return outcome
                if (key := fingerprint(test)) not in answers:
                    answers[key] = otherwise()
                return answers[key]

            return answer

        for taken, _ in self.paths:
            yield way({fingerprint(test, pairs[1]): outcome for test, outcome in taken.items()} | known, lambda: False)
        yield way(dict(known), lambda: True)
        rng = random.Random(0)
        for _ in range(_RANDOM_BATCHES):
            yield way(dict(known), lambda: rng.random() < 0.5)

    def _blocks(
        self, matrix: Callable[..., Any], rows: tuple[str, ...], columns: tuple[str, ...], run: Run
    ) -> dict[tuple[int, int], Block]:
        set_run(run)
        try:
            result = np.asarray(matrix(_points(rows, self.dim), _points(columns, self.dim)), dtype=object)
            result = result.reshape(len(rows), self.outputs, len(columns), self.outputs)
            places = product(range(len(rows)), range(len(columns)))
            blocks = {(i, j): tuple(traced(each).node for each in result[i, :, j].flat) for i, j in places}
        except (Exception, SystemExit) as error:
            if not run.refusal:
                raise _Raised(_cause(error)) from None
        finally:
            set_run(None)
        if run.refusal:
            raise Untraceable(run.refusal)
        return blocks


def _cause(error: BaseException) -> str:
    """It names the last of the code's own lines that ran."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if _PACKAGE not in Path(frame.filename).parents
    ]
    if not frames:
        return "it does not return one value for each pair of points"
    line = frames[-1].line or frames[-1].name
    return f"`{line[:_LONGEST_LINE]}` works only on floats, and raises {type(error).__name__} on symbols"


def _points(names: tuple[str, ...], dim: int) -> Any:
    rows = (Node(name[0], name=name if len(name) > 1 else "") for name in names)
    return marked(np.array([[Traced(Node("slice", (row,), span=(k, k + 1))) for k in range(dim)] for row in rows]))
