"""The formula that was probably meant: without its guards, or with its limit where x = z.

It is only ever suggested. A verdict is about the formula as it stands.
"""

from decimal import Decimal
from fractions import Fraction

from mercer.formulas.function_table import ROUNDINGS
from mercer.formulas.printing import as_text
from mercer.formulas.tree import Node
from mercer.validity.answers import Proved
from mercer.validity.trusted.algebra import display
from mercer.validity.trusted.algebra.stuck import trying
from mercer.validity.trusted.algebra.terms import PARAMETER, symbol
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.reading import read

# A guard is a constant this near to a whole number, or a cap this far out. They decide no verdict of "valid".
_SLIGHT, _FAR = Fraction(1, 1000), 10
_PLAIN, _SHORT = 2, 4  # significant digits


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


def tidied(question: Question, scope: Scope) -> str:
    """Its normal form on all of space, if that is shorter."""
    values = {question.varied: symbol(question.varied, PARAMETER)}
    by_axis = Scope(scope.fewest, scope.fewest, by_axis=True)
    for space in [by_axis] if scope.most == 1 else [Scope(scope.fewest, None), by_axis]:
        with trying(1.0):
            return min(display.text(read(question.tree, space, values).expr), as_text(question.tree), key=len)
    return as_text(question.tree)
