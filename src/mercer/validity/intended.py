"""The formula that was probably meant: without its guards, or with its limit where x = z.

It is only ever suggested. A verdict is about the formula as it stands.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from mercer.formulas.function_table import ROUNDINGS
from mercer.formulas.printing import as_text
from mercer.formulas.tree import Node, call, number
from mercer.runtime.limits import seconds_left
from mercer.validity.answers import Proved
from mercer.validity.deriving import Deriver
from mercer.validity.trusted.algebra import display
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.stuck import Stuck, trying
from mercer.validity.trusted.algebra.terms import PARAMETER, ZERO, symbol
from mercer.validity.trusted.forms.distances import candidate_squares, profile_of
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.reading import read

# A guard is a constant this near to a whole number, or a cap this far out. They decide no verdict of "valid".
_SLIGHT, _FAR = Fraction(1, 1000), 10
_GUARDING = ("+", "max", "min")
_INEQUALITIES = {"<": "<=", "<=": "<=", ">": ">", ">=": ">"}  # and what each becomes as its bound falls to 0
_PLAIN, _SHORT = 2, 4  # significant digits
_EFFORT = 600  # moves


def _is_nearly_whole(node: Node) -> bool:
    return 0 < abs(node.number - round(node.number)) <= _SLIGHT


def _is_tiny(node: Node) -> bool:
    return 0 < node.number <= _SLIGHT


def _is_far_cap(node: Node) -> bool:
    return not node.uses("x", "z", "r") and any(abs(part.number) >= _FAR for part in node.walk())


def may_be_inexact(tree: Node) -> bool:
    """Does it round, or have a computed float or what may be a guard?"""
    caps = (arg for node in tree.walk() if node.op in ("max", "min") for arg in node.args)
    return (
        tree.uses(*ROUNDINGS)
        or any(node.rounded or _is_nearly_whole(node) for node in tree.walk())
        or any(map(_is_far_cap, caps))
    )


def is_as_meant(refuted: Proved) -> bool:
    """Can no guard or rounded constant in the code be the cause of this refutation, however faint it is?

    A constant with a few digits, such as 11.67 for 35/3, leaves a flaw at distance 0 that floats do not show. But a
    kink that it leaves is plain to see, so an argument about a kink can hang only on a long one, such as 3.1415926.
    """
    if not refuted.is_code or refuted.question is None:
        return True
    digits = max(_significant_digits(node.number) for node in refuted.question.tree.walk())
    is_by_kink = any(step.rule == "kink" for step in refuted.steps)
    return not refuted.inexact and digits <= (_SHORT if is_by_kink else _PLAIN)


def _significant_digits(value: Fraction) -> int:
    """Of a decimal fraction. A whole number, or a ratio such as 1/3, is no rounding of anything."""
    if value.denominator == 1 or Fraction(repr(float(value))) != value:
        return 0
    return len(Decimal(repr(float(value))).as_tuple().digits)


def _without_guards(node: Node, keeps_branches: bool) -> Node:
    """A guard's branch is kept for the exact case, as r < 1e-9 becomes r <= 0, or else is dropped."""
    if _is_nearly_whole(node) and round(node.number):  # a tiny number that only multiplies is a scale, and stays
        return number(round(node.number))
    if node.op in _GUARDING and len(node.args) == 2:
        kept = [arg for arg in node.args if not _is_tiny(arg) and not (node.op != "+" and _is_far_cap(arg))]
        if len(kept) == 1:
            return _without_guards(kept[0], keeps_branches)
    test = node.args[0] if node.op == "where" and not keeps_branches else node
    if test is not node and test.op in _INEQUALITIES and _is_nearly_whole(bound := test.args[1]):
        holds_usually = test.op.startswith(">") == _is_tiny(bound)
        return _without_guards(node.args[1 if holds_usually else 2], keeps_branches)
    if node.op in _INEQUALITIES and _is_tiny(node.args[1]):
        return call(_INEQUALITIES[node.op], _without_guards(node.args[0], keeps_branches), number(0))
    return replace(node, args=tuple(_without_guards(arg, keeps_branches) for arg in node.args))


def _with_limit(question: Question, scope: Scope) -> Iterator[Node]:
    with suppress(Stuck):
        reading = read(question.tree, scope, question.values)
        for square in candidate_squares(reading.expr) if reading.unsettled else ():
            if (profile := profile_of(reading.expr, square)) is not None:
                distance = Node("r") if question.in_distance else display.tree(square)
                value = display.tree(limit(profile, ZERO))
                yield call("where", call(">", distance, number(0)), question.tree, value)


def suggestion(question: Question, scope: Scope, *, is_code: bool) -> str:
    """A sentence about a formula close to this one that is proved valid, or nothing."""
    bare = [_without_guards(question.tree, keeps) for keeps in (True, False)] if is_code else [question.tree]
    with trying(seconds_left()):
        for start in dict.fromkeys(bare):
            for tree in [start, *_with_limit(replace(question, tree=start), scope)]:
                meant = replace(question, tree=tree)
                if (
                    meant != question
                    and (proof := Deriver(meant).validity(scope, _EFFORT))
                    and proof.scope.covers(scope)
                ):
                    change = "without its guards" if start != question.tree else "with its limit where x = z"
                    text = tidied(meant, scope) if is_code else as_text(tree)
                    return f"{change} it is {text}, which is a {question.kind}"
    return ""


def tidied(question: Question, scope: Scope) -> str:
    """Its normal form on all of space, if that is shorter."""
    values = {question.varied: symbol(question.varied, PARAMETER)}
    by_axis = Scope(scope.fewest, scope.fewest, by_axis=True)
    for space in [by_axis] if scope.most == 1 else [Scope(scope.fewest, None), by_axis]:
        with trying(1.0):
            return min(display.text(read(question.tree, space, values).expr), as_text(question.tree), key=len)
    return as_text(question.tree)
