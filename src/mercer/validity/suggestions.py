"""A formula near the one that was asked about, which is proved valid on the same domain.

The changes here are guesses. Each is put to the prover and the referee, so a wrong one only costs time.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from mercer.errors import InputError
from mercer.formulas.parser import parse
from mercer.formulas.printing import as_text, number_text
from mercer.formulas.tree import Node, call, number, rewritten
from mercer.runtime.limits import seconds_left
from mercer.validity.answers import Suggestion
from mercer.validity.deriving import Deriver, fitted
from mercer.validity.guarded import with_limit
from mercer.validity.methods import QUICK_EFFORT
from mercer.validity.ranges import plain_value
from mercer.validity.referee import objection
from mercer.validity.trusted.algebra.stuck import trying
from mercer.validity.trusted.question import Question, Scope

Change = tuple[str, Node]  # what was done, in words, and the result
_POWERS = [Fraction(k, 2) for k in range(1, 17)]
_FACTORS = [Fraction(each) for each in ("0.9", "1.1", "0.5", "2", "0.1", "10", "0.01", "100")]
_HALVINGS = 7  # of the gap between a valid number and an invalid one, which leaves about two digits
_MOST_NUMBERS = 8
_SIMPLE = 12  # the largest denominator of a fraction that reads better than a decimal
_LONGEST = 2.0  # seconds, since every printed refutation waits for this
_SHARE = 0.25  # of the time that is left, for one formula
_ORDERED = ("matern", "wave", "besselj", "besselk")


@dataclass(frozen=True)
class Nearby:
    """The work waits until someone reads the result, so that a verdict is no slower for it."""

    question: Question
    scope: Scope
    seconds: float
    is_refuted: bool  # otherwise it may lack no more than its limit

    @cached_property
    def suggestion(self) -> Suggestion | None:
        tree = _with_values(self.question)
        with trying(min(self.seconds, _LONGEST)):
            for change, other in self._changes(tree) if self.is_refuted else self._with_limit(tree):
                if other != tree and self._is_valid(other):
                    return Suggestion(as_text(other), change)
        return None

    def _is_valid(self, tree: Node) -> bool:
        """As its text reads. A constant would be valid, and of no use."""
        with suppress(InputError), trying(_SHARE * seconds_left()):
            question = Question(
                parse(as_text(tree), self.question.spans), self.question.kind, spans=self.question.spans
            )
            if not question.tree.uses("x", "z", "r") or fitted(question, self.scope) != self.scope:
                return False
            proof = Deriver(question).validity(self.scope, QUICK_EFFORT * question.outputs)
            return bool(proof and proof.scope.covers(self.scope) and not objection(question, self.scope, proof.scope))
        return False

    def _changes(self, tree: Node) -> Iterator[Change]:
        """The slightest first."""
        if self.scope.radius is not None:
            yield "with the chordal distance for the angle", rewritten(tree, self._chord)
        yield "with the Euclidean norm", rewritten(tree, _euclidean)
        powered = rewritten(tree, _with_first_powers)
        yield from self._with_other_numbers(powered, exponents=True)
        if (profile := Question(tree).in_distance) is not None:
            each = _swapped(profile, Node("r"), parse("abs(x - z)"))
            is_kernel = self.question.kind == "kernel"
            yield (
                f"as a {'product' if is_kernel else 'sum'} over the coordinates",
                call("prod" if is_kernel else "sum", each),
            )
        yield from self._with_other_numbers(tree, exponents=False)
        yield from _with_other_operations(tree)
        if self.question.kind == "kernel" and self.question.outputs == 1:
            yield from _in_another_role(tree)

    def _chord(self, node: Node) -> Node:
        if node.op != "arccos" or not node.uses("dot"):
            return node
        return Node("r") if self.scope.radius == 1 else call("/", Node("r"), number(self.scope.radius or 1))

    def _with_other_numbers(self, tree: Node, *, exponents: bool) -> Iterator[Change]:
        """A number changes wherever it stands in that role, as the three exponents of |x|³ + |z|³ − r³ do."""
        values = dict.fromkeys(node.args[at].number for node in tree.walk() for at in _places(node, exponents))
        found = []
        for old in list(values)[:_MOST_NUMBERS]:

            def changed(new: Fraction, old: Fraction = old) -> Node:
                return rewritten(tree, lambda node: _renumbered(node, exponents, old, new))

            if (new := self._nearest(old, changed, exponents)) is not None:
                found.append((abs(new - old) / max(abs(new), abs(old)), old, new, changed(new)))
        for _, old, new, other in sorted(found, key=lambda each: each[0]):
            words = f"with {'the exponent ' if exponents else ''}{number_text(new)} for {number_text(old)}"
            yield words, rewritten(other, _without_first_powers)

    def _nearest(self, old: Fraction, changed: Callable[[Fraction], Node], is_exponent: bool) -> Fraction | None:
        """The limits of exponents are whole numbers or halves. Other limits are closed in on."""
        trials = sorted(_POWERS, key=lambda each: abs(each - old)) if is_exponent else [old * each for each in _FACTORS]
        valid = next((each for each in trials if each != old and self._is_valid(changed(each))), None)
        if valid is None or is_exponent:
            return valid
        for _ in range(_HALVINGS):
            low, high = sorted((valid, old))
            middle = plain_value(low, high, _SIMPLE)
            if self._is_valid(changed(middle)):
                valid = middle
            else:
                old = middle
        return valid

    def _with_limit(self, tree: Node) -> Iterator[Change]:
        if self.question.outputs == 1:
            for other in with_limit(replace(self.question, tree=tree), self.scope):
                yield "with its limit where x = z", other


def _swapped(tree: Node, old: Node, new: Node) -> Node:
    return rewritten(tree, lambda node: new if node == old else node)


def _with_values(question: Question) -> Node:
    """So that the formula stands on its own."""
    values = question.parameters
    return rewritten(question.tree, lambda node: number(values[node.name]) if node.name in values else node)


def _euclidean(node: Node) -> Node:
    vector = None
    if node.op == "norm":
        vector = node.args[0]
    elif node.op in ("sum", "max") and len(node.args) == 1 and node.args[0].op == "abs":
        vector = node.args[0].args[0]
    if vector is None:
        return node
    return Node("r") if vector == parse("x - z") else call("norm", vector)


def _with_first_powers(node: Node) -> Node:
    """max(0, 1 − r) has an exponent too."""
    is_truncated = node.op == "max" and number(0) in node.args
    if node.op == "^" and node.args[0].op == "^" and node.args[0].args[1] == number(1):
        return call("^", node.args[0].args[0], node.args[1])
    return call("^", node, number(1)) if is_truncated else node


def _without_first_powers(node: Node) -> Node:
    return node.args[0] if node.op == "^" and node.args[1] == number(1) else node


def _places(node: Node, exponents: bool) -> list[int]:
    """Of its arguments that are exponents or orders, or else of those that are other numbers."""
    special = 1 if node.op == "^" else 0 if node.op in _ORDERED else None
    return [
        at for at, arg in enumerate(node.args) if arg.op == "number" and arg.number and (at == special) == exponents
    ]


def _renumbered(node: Node, exponents: bool, old: Fraction, new: Fraction) -> Node:
    args = list(node.args)
    for at in _places(node, exponents):
        if args[at].number == old:
            args[at] = number(new)
    return replace(node, args=tuple(args))


def _with_other_operations(tree: Node) -> Iterator[Change]:
    for node in dict.fromkeys(tree.walk()):
        if node.op in ("+", "-"):
            yield "with one sign changed", _swapped(tree, node, call("-" if node.op == "+" else "+", *node.args))
        elif node.op == "negative":
            yield "with one sign changed", _swapped(tree, node, node.args[0])
        elif node.op == "exp":
            yield "with one sign changed", _swapped(tree, node, call("exp", call("negative", *node.args)))
        elif node.op in ("max", "min") and len(node.args) == 2:
            other = call("min" if node.op == "max" else "max", *node.args)
            yield f"with {other.op} for {node.op}", _swapped(tree, node, other)
        elif node.op == "abs" and node.uses("dot"):
            yield "without the absolute value", _swapped(tree, node, node.args[0])


def _in_another_role(tree: Node) -> Iterator[Change]:
    """Textbook replacements, where no slight change will do."""
    if tree.uses("tanh") and tree.uses("dot"):
        network = "arcsin((1 + dot(x, z))/sqrt((2 + dot(x, x))*(2 + dot(z, z))))"
        yield "as a neural network's kernel, with a sigmoid on each point", parse(network)
    if tree == parse("min(x, z)"):
        yield "as Brownian motion on both sides of 0", parse("(abs(x) + abs(z) - abs(x - z))/2")
    yield "as a distance, turned into a kernel", call("exp", call("negative", tree))
    yield "as an exponent", call("exp", tree)
