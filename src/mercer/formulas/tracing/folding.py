"""Write a traced tree with vectors again: x[0]·z[0] + x[1]·z[1] as sum(x*z)."""

from dataclasses import replace
from functools import reduce

from mercer.formulas.tree import Node, call

_FOLDS = {"+": "sum", "*": "prod", "max": "max", "min": "min"}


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
    found, pending = [], [node]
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
