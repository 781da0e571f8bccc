"""From a traced graph to a formula that the prover can read: short, and with sums over the coordinates as sums."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from mercer.formulas.tracing.floats import FloatReader
from mercer.formulas.tracing.symbols import ONE, TOO_LONG, ZERO, Untraceable, simplified
from mercer.formulas.tree import Node, call, number, rewritten

_FOLDS = {"+": "sum", "*": "prod", "max": "max", "min": "min"}
_MOST_NODES = 6000  # of a formula, written out
_MOST_UNFOLDED = 2_000_000  # the same, before its sums are folded
_MOST_WEIGHTS = 2000  # of a layer that is written out
_SOURCES = ("slice", "unit")  # one number that a point gives: a coordinate, or a unit of a layer


def shortened(graph: Node, dim: int, floats: FloatReader) -> Node:
    """The same function, with its layers written out. `Untraceable` if that is too long."""

    def written_out(node: Node) -> Node:
        if node.op != "unit":
            return node
        if (layer := node.args[0]).weights.size > _MOST_WEIGHTS:
            raise Untraceable(TOO_LONG)
        weights = map(floats.read, layer.weights[:, node.span[0]].tolist())
        terms = (simplified(call("*", *pair)) for pair in zip(layer.args, weights, strict=True))
        return reduce(lambda total, term: simplified(call("+", total, term)), terms)

    return _folded(rewritten(graph, written_out) if graph.uses("layer") else graph, dim)


def is_long(graph: Node, dim: int) -> bool:
    """Has it a layer, or too many nodes even with its sums folded?"""
    if graph.uses("layer") or graph.size > _MOST_UNFOLDED:
        return True
    return graph.size > _MOST_NODES and _Folder(dim).folded(graph).size > _MOST_NODES


def _folded(graph: Node, dim: int) -> Node:
    if graph.size > _MOST_UNFOLDED:
        raise Untraceable(TOO_LONG)
    graph = rewritten(graph, _without_idle_branch) if graph.uses("where") else graph
    tree = graph if dim == 1 else _Folder(dim).folded(graph)
    if tree.size > _MOST_NODES:
        raise Untraceable(TOO_LONG)
    return tree


def _without_idle_branch(node: Node) -> Node:
    """where(s == 0, 0, sqrt(where(s == 0, 1, s))) keeps a gradient finite, and has the very values of sqrt(s)."""
    if node.op != "where" or (test := node.args[0]).op not in ("==", ">") or test.args[1] != ZERO:
        return node
    total = test.args[0]
    roots = [_squared(term) for term in (_operands(total) if total.op == "+" else [total])]
    if None in roots:
        return node
    at_zero, elsewhere = node.args[1:] if test.op == "==" else node.args[:0:-1]
    elsewhere = rewritten(elsewhere, simplified, {test: ZERO if test.op == "==" else ONE})
    zeros = {root: ZERO for root in roots if root is not None}
    if elsewhere == call("sqrt", total) and _is_zero(rewritten(at_zero, simplified, zeros)):
        return elsewhere
    return node


def _squared(node: Node) -> Node | None:
    is_square = (node.op == "^" and node.args[1] == number(2)) or (node.op == "*" and node.args[0] == node.args[1])
    return node.args[0] if is_square else None


def _is_zero(node: Node) -> bool:
    return all(part == ZERO or part.op in ("+", "abs") for part in node.walk())


class _Folder:
    """The same term on each axis in turn becomes one sum, product, maximum or minimum over the coordinates."""

    def __init__(self, dim: int) -> None:
        self.dim = dim
        self.done: dict[Node, Node] = {}
        self.on_any_axis: dict[Node, Node] = {}

    def folded(self, node: Node) -> Node:
        if node not in self.done:
            if node.op in _FOLDS:
                self.done[node] = self._joined(node.op, [self.folded(each) for each in _operands(node)])
            else:
                self.done[node] = node.with_args(tuple(map(self.folded, node.args)))
        return self.done[node]

    def _joined(self, op: str, operands: list[Node]) -> Node:
        places: dict[Node, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))  # by shape, and by axis
        for at, operand in enumerate(operands):
            if len(axes := {part.span[0] for part in operand.walk() if part.op == "slice"}) == 1:
                shape = rewritten(operand, lambda part: part.args[0] if part.op == "slice" else part, self.on_any_axis)
                places[shape][axes.pop()].append(at)
        kept = dict(enumerate(operands))
        for shape, by_axis in places.items():
            for first, *others in zip(*by_axis.values(), strict=False) if len(by_axis) == self.dim else ():
                kept[first] = call(_FOLDS[op], shape)
                for at in others:
                    del kept[at]
        return reduce(lambda a, b: call(op, a, b), kept.values())


def _operands(node: Node) -> list[Node]:
    found, pending = [], [node]
    while pending:
        if (each := pending.pop()).op == node.op and len(each.args) == 2:
            pending += each.args[::-1]
        else:
            found.append(each)
    return found


@dataclass(frozen=True)
class Opaque:
    """A graph as k(g(x), g(z)). If k is a kernel, then so is the graph, whatever g is."""

    outer: Node  # k, in which x and z have a coordinate for each entry of g
    width: int


def with_opaque_features(graph: Node, ranges: Callable[[list[Node]], list[Callable[[Node], Node]]]) -> Opaque | None:
    """None if x and z do not go through the same g.

    `ranges` gives a function for each entry of g, which takes every value that the entry can have.
    """
    visible = _above_the_sources(graph)
    as_x: dict[Node, Node] = {}
    rewritten(graph, lambda node: Node("x") if node.op == "z" else node, as_x)
    features = _features(visible, as_x)
    sides = [{as_x[node] for node in visible if node.op in _SOURCES and node.uses(point)} for point in "xz"]
    if sides[0] != sides[1] or not features:
        return None
    forms = dict(zip(features, enumerate(ranges(features)), strict=True))
    done = {}
    for node in visible:
        if as_x[node] in forms and node.uses("x") != node.uses("z"):
            axis, form = forms[as_x[node]]
            done[node] = form(Node("slice", (Node("x" if node.uses("x") else "z"),), span=(axis, axis + 1)))
    return Opaque(_folded(rewritten(graph, simplified, done), len(features)), len(features))


def _above_the_sources(graph: Node) -> list[Node]:
    """Each node after its arguments, without what lies inside a layer."""
    return graph.upwards({node for node in graph.walk() if node.op in ("layer", "x", "z")})


def _features(visible: list[Node], as_x: dict[Node, Node]) -> list[Node]:
    """For each source, the highest function of it alone through which all its uses go.

    So a bias, an activation and a length scale are hidden with it, but l(x) stays in view beside l(x)².
    """
    source_of: dict[Node, Node | None] = {}  # of a node in one point, if it has only one
    uses: dict[Node, set[Node]] = defaultdict(set)
    for node in visible:
        if node.op in _SOURCES:
            source_of[node] = node
        elif node.uses("x", "z"):
            sources = {source_of[arg] for arg in node.args if arg in source_of}
            source_of[node] = sources.pop() if len(sources) == 1 else None
            for arg in node.args if source_of[node] is None else ():
                if source := source_of.get(arg):
                    uses[as_x[source]].add(as_x[arg])
    for outlets in uses.values():
        while len(outlets) > 1:
            outlets.remove(highest := max(outlets, key=lambda node: node.size))
            outlets.update(arg for arg in highest.args if arg.uses("x"))
    return [outlets.pop() for outlets in uses.values()]


def in_its_source(feature: Node, unknown: Node) -> tuple[Node, Node]:
    """A feature as a function of `unknown`, and the coordinate or unit that this stands for."""
    source = next(node for node in feature.walk() if node.op in _SOURCES)
    return rewritten(feature, simplified, {source: unknown}), source
