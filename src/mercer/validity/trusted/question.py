"""What is to be decided, and on which points."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from math import inf
from typing import Literal

from mercer.errors import InputError
from mercer.formulas.on_balls import Real, exact
from mercer.formulas.tree import Node, call
from mercer.validity.trusted.algebra.intervals import Interval, between, trial_values
from mercer.validity.trusted.algebra.terms import EACH, PARAMETER, Expr, Space, X, Z, number, symbol
from mercer.validity.trusted.claims import Kind

Omitted = Literal["", "origin", "zeros"]

_DIFFERENCES = (call("-", Node("x"), Node("z")), call("-", Node("z"), Node("x")))


@dataclass(frozen=True)
class Scope:
    """All of space, a box or a sphere, in every dimension from `fewest` to `most`.

    `low` and `high` have one entry for all axes, or one for each. Where `by_axis` is set, the dimension is fixed
    and a vector is read as its coordinates; otherwise a sum over them stays one term.
    """

    fewest: int = 1
    most: int | None = None
    low: tuple[Fraction, ...] | None = None
    high: tuple[Fraction, ...] | None = None
    radius: Fraction | None = None
    omitted: Omitted = ""  # the origin, or every point with a zero coordinate
    by_axis: bool = False

    @property
    def space(self) -> Space:
        return Space(self.fewest, self.most or inf, self.radius, self.omitted == "origin", self.is_uniform)

    @property
    def is_uniform(self) -> bool:
        return all(len(set(ends or "1")) == 1 for ends in (self.low, self.high))

    @property
    def has_axes(self) -> bool:
        """Are its ends given axis by axis, so that it exists in one dimension only?"""
        return any(len(ends) > 1 for ends in (self.low, self.high) if ends)

    @property
    def unbounded(self) -> bool:
        return self.low is None and self.high is None and self.radius is None

    def interval(self, axis: int | None) -> Interval:
        """Of one coordinate or, with None, of any."""
        if self.radius is not None:
            return Interval(-self.radius, self.radius)
        low, high = (
            ends if ends is None or axis is None or len(ends) == 1 else ends[axis : axis + 1]
            for ends in (self.low, self.high)
        )
        interval = Interval(min(low) if low else -inf, max(high) if high else inf)
        return replace(interval, skips_zero=self.omitted == "zeros" or (self.omitted == "origin" and self.most == 1))

    def coordinate(self, name: str, axis: int | None) -> Expr:
        uses = (X if name == "x" else Z) | (EACH if axis is None else 0)
        return symbol(name, uses, self.interval(axis), axis, self.space)

    def validated(self) -> "Scope":
        sizes = {len(ends) for ends in (self.low, self.high) if ends is not None} - {1}
        if sizes and (sizes != {self.fewest} or self.fewest != self.most):
            raise InputError(f"low and high must each be one number, or one for each of {self.fewest} axes")
        if self.radius is not None and (self.low or self.high):
            raise InputError("give one domain: a box (low and high), or a sphere")
        if self.radius is not None and (self.radius <= 0 or self.fewest < 2):
            raise InputError("a sphere needs a positive radius, and at least 2 dimensions")
        spans = [self.interval(axis) for axis in range(max(sizes, default=1))]
        if any(span.low >= span.high for span in spans) or self.fewest > (self.most or inf):
            raise InputError("low must be below high on every axis")
        return self

    def in_dimension(self, dim: int, *, by_axis: bool = False) -> "Scope":
        return replace(self, fewest=dim, most=dim, by_axis=by_axis)

    def covers(self, other: "Scope") -> bool:
        """Apart from the points that it omits."""
        if self.fewest > other.fewest or (self.most or inf) < (other.most or inf):
            return False
        if self.radius is not None or other.radius is not None:
            return self.radius == other.radius or self.unbounded
        count = max(len(ends or "1") for ends in (self.low, self.high, other.low, other.high))
        pairs = ((self.interval(axis), other.interval(axis)) for axis in range(count))
        return all(mine.low <= theirs.low and theirs.high <= mine.high for mine, theirs in pairs)


@dataclass(frozen=True)
class Question:
    """Is this a kernel, or a variogram, for all values of the parameters in `spans`?

    With several outputs the tree is a square matrix, as in [[a, b], [c, d]]. Its entry (i, j) is the covariance of
    output i at x with output j at z.
    """

    tree: Node
    kind: Literal["kernel", "variogram"] = "kernel"
    parameters: Mapping[str, Fraction] = field(default_factory=dict)
    varied: str = ""  # the parameter of a range; a refutation must then hold for every value in its span
    spans: Mapping[str, Interval] = field(default_factory=dict)

    @cached_property
    def free(self) -> dict[str, Expr]:
        """The parameters in `spans`, by their names in a derivation, where t is taken."""
        spare = "a"
        while spare in self.spans:
            spare += "_"
        names = [spare if name == "t" else name for name in self.spans]
        return {name: symbol(name, PARAMETER, span) for name, span in zip(names, self.spans.values(), strict=True)}

    @property
    def values(self) -> dict[str, Expr]:
        fixed = {name: number(value) for name, value in self.parameters.items()}
        return fixed | dict(zip(self.spans, self.free.values(), strict=True))

    @property
    def balls(self) -> dict[str, Real]:
        fixed = {name: exact(value) for name, value in self.parameters.items()}
        return fixed | {name: span.ball() for name, span in self.spans.items()}

    @property
    def outputs(self) -> int:
        return len(entries_of(self.tree))

    def claimed(self, valid: bool) -> Kind:
        """The kind of claim that a proof must end with."""
        if is_matrix(self.tree):
            return "block" if valid else "no block"
        if valid:
            return self.kind
        return "no kernel" if self.kind == "kernel" else "no variogram"

    @cached_property
    def in_distance(self) -> Node | None:
        """The tree, if it meets the points only through their distance."""
        tree = _with_r(self.tree)
        return None if tree.uses("x", "z", "spread", "vector") else tree

    def about(self, low: Fraction, high: Fraction) -> "Question":
        """For the one value of the varied parameter, or for those strictly between two."""
        if low == high:
            return self.at({self.varied: low})
        return replace(self, spans={self.varied: between(low, high)})

    def at(self, values: Mapping[str, Fraction]) -> "Question":
        """With these parameters fixed."""
        spans = {name: span for name, span in self.spans.items() if name not in values}
        return replace(self, parameters={**self.parameters, **values}, spans=spans) if values else self

    def trials(self, count: int) -> list[dict[str, Fraction]]:
        """At most this many settings of the parameters in `spans`, with plain values first."""
        return list(islice(trial_values(self.spans), count))

    @property
    def is_exact(self) -> bool:
        return not any(node.rounded for node in self.tree.walk())


def is_matrix(tree: Node) -> bool:
    return tree.op == "vector" and all(row.op == "vector" and len(row.args) == len(tree.args) for row in tree.args)


def entries_of(tree: Node) -> list[tuple[Node, ...]]:
    """Row by row. A formula with one output is its own only entry."""
    return [row.args for row in tree.args] if is_matrix(tree) else [(tree,)]


def _with_r(node: Node) -> Node:
    if node.op == "norm" and len(node.args) == 1 and node.args[0] in _DIFFERENCES:
        return Node("r")
    return replace(node, args=tuple(map(_with_r, node.args)))
