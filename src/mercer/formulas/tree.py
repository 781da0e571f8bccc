"""A formula as an immutable graph. Equal nodes are one object, so a value that code uses twice is stored once."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any
from weakref import WeakValueDictionary

_ZERO = Fraction(0)
_known: WeakValueDictionary[object, "Node"] = WeakValueDictionary()


@dataclass(frozen=True, eq=False, init=False)
class Node:
    """`op` is a key of `function_table.FUNCTIONS`, or one of these:

    - "x", "z", "r", "pi";
    - "number", with the exact `number`, and "parameter", with its `name`;
    - "slice": the coordinates `span` of its argument, as in x[0:2];
    - "vector": its arguments side by side, as in [1.5, 0.2];
    - "spread": a constant taken on every coordinate, as the 1 in sum(1);
    - only while code is traced, "layer": its arguments times the matrix `weights`, whose digest is its `name`,
      and "unit": the entry `span` of a layer.
    """

    op: str
    args: tuple["Node", ...]
    number: Fraction
    name: str
    rounded: bool  # a float from code, which only approximates the number that was meant
    span: tuple[int, int | None]
    weights: Any

    def __new__(
        cls,
        op: str,
        args: tuple["Node", ...] = (),
        number: Fraction = _ZERO,
        name: str = "",
        rounded: bool = False,
        span: tuple[int, int | None] = (0, None),
        weights: Any = None,
    ) -> "Node":
        identity = (op, args, number.numerator, number.denominator, name, rounded, span)
        if (node := _known.get(identity)) is None:
            node = _known[identity] = super().__new__(cls)
            vars(node).update(op=op, args=args, number=number, name=name, rounded=rounded, span=span, weights=weights)
            vars(node)["_size"] = 1 + sum(arg.size for arg in args)
            vars(node)["_ops"] = frozenset([op]).union(*(arg.ops for arg in args))
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        return Node, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def size(self) -> int:
        """The number of its nodes, if it were written out as a tree."""
        size: int = vars(self)["_size"]
        return size

    @property
    def ops(self) -> frozenset[str]:
        ops: frozenset[str] = vars(self)["_ops"]
        return ops

    def uses(self, *ops: str) -> bool:
        return not self.ops.isdisjoint(ops)

    def walk(self) -> Iterator["Node"]:
        """Each distinct node once, from the top and from the left."""
        seen, pending = set(), [self]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                pending += node.args[::-1]
                yield node

    def upwards(self, done: Container["Node"] = ()) -> list["Node"]:
        """Each distinct node once, after its arguments. It leaves out those that are `done`, with all below them."""
        order: dict[Node, None] = {}
        pending = [self]
        while pending:
            node = pending[-1]
            if node in order or node in done:
                pending.pop()
            elif missing := [arg for arg in node.args if arg not in order and arg not in done]:
                pending += missing[::-1]
            else:
                order[pending.pop()] = None
        return list(order)

    def with_args(self, args: tuple["Node", ...]) -> "Node":
        if args == self.args:
            return self
        return Node(self.op, args, self.number, self.name, self.rounded, self.span, self.weights)


def number(value: Fraction | int) -> Node:
    return Node("number", number=Fraction(value))


def call(op: str, *args: Node) -> Node:
    return Node(op, args)


def rewritten(tree: Node, change: Callable[[Node], Node], done: dict[Node, Node] | None = None) -> Node:
    """`change` gets each distinct node once, with its arguments already changed. `done` holds what is settled."""
    done = {} if done is None else done
    for node in tree.upwards(done):
        done[node] = change(node.with_args(tuple(done[arg] for arg in node.args)))
    return done[tree]
