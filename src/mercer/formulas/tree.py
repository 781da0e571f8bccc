"""A formula as an immutable tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Node:
    """`op` is a key of `functions.FUNCTIONS`, or one of these:

    - "x", "z", "r", "pi";
    - "number", with the exact `number`, and "parameter", with its `name`;
    - "slice": the coordinates `span` of its argument, as in x[0:2];
    - "vector": its arguments side by side, as in [1.5, 0.2];
    - "spread": a constant taken on every coordinate, as the 1 in sum(1).
    """

    op: str
    args: tuple["Node", ...] = ()
    number: Fraction = Fraction(0)
    name: str = ""
    rounded: bool = False  # a float from code, which only approximates the number that was meant
    span: tuple[int, int | None] = (0, None)

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def uses(self, *ops: str) -> bool:
        return any(node.op in ops for node in self.walk())


def number(value: Fraction | int) -> Node:
    return Node("number", number=Fraction(value))


def call(op: str, *args: Node) -> Node:
    return Node(op, args)
