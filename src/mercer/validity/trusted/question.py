"""What is to be decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

from mercer.formulas.on_balls import Real, exact
from mercer.formulas.tree import Node, call
from mercer.validity.trusted.algebra.intervals import Interval, between
from mercer.validity.trusted.algebra.terms import PARAMETER, Expr, number, symbol

_DIFFERENCES = (call("-", Node("x"), Node("z")), call("-", Node("z"), Node("x")))


@dataclass(frozen=True)
class Question:
    """Is this a kernel, or a variogram? With `varied`, for every value of that parameter in `span`."""

    tree: Node
    kind: Literal["kernel", "variogram"] = "kernel"
    parameters: Mapping[str, Fraction] = field(default_factory=dict)
    varied: str = ""
    span: Interval | None = None

    @cached_property
    def free(self) -> dict[str, Expr]:
        """The varied parameter, by its name in a derivation, where t is taken."""
        name = "a" if self.varied == "t" else self.varied
        return {name: symbol(name, PARAMETER, self.span)} if self.span else {}

    @property
    def values(self) -> dict[str, Expr]:
        fixed = {name: number(value) for name, value in self.parameters.items()}
        return fixed | dict(zip([self.varied], self.free.values(), strict=False))

    @property
    def balls(self) -> dict[str, Real]:
        return {name: exact(value) for name, value in self.parameters.items()} | (
            {self.varied: self.span.ball()} if self.span else {}
        )

    @cached_property
    def in_distance(self) -> Node | None:
        """The tree, if it meets the points only through their distance."""
        tree = _with_r(self.tree)
        return None if tree.uses("x", "z", "spread", "vector") else tree

    def about(self, low: Fraction, high: Fraction) -> "Question":
        """For the one value of the varied parameter, or for those strictly between two."""
        if low == high:
            return replace(self, parameters={**self.parameters, self.varied: low}, span=None)
        return replace(self, span=between(low, high))

    @property
    def is_exact(self) -> bool:
        return not any(node.rounded for node in self.tree.walk())


def _with_r(node: Node) -> Node:
    if node.op == "norm" and len(node.args) == 1 and node.args[0] in _DIFFERENCES:
        return Node("r")
    return replace(node, args=tuple(map(_with_r, node.args)))
