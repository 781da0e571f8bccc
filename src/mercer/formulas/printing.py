"""A tree as text that reads back as the same formula."""

from decimal import Context, Decimal
from fractions import Fraction

from mercer.formulas.functions import COMPARISONS
from mercer.formulas.tree import Node

ATOM = 5
_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 0), "+": 1, "-": 1, "*": 2, "/": 2, "negative": 3, "^": 4}


def precedence(node: Node) -> int:
    if node.op == "number":
        return 2 if "/" in number_text(node.number) else 3 if node.number < 0 else ATOM
    return _PRECEDENCE.get(node.op, ATOM)


def operand_levels(op: str) -> tuple[int, int]:
    """The least precedence that an operator's left and right operands need, to go without brackets."""
    level = _PRECEDENCE[op]
    return (ATOM, 3) if op == "^" else (level + (op in COMPARISONS), level + 1)


def number_text(value: Fraction) -> str:
    """Exact: a decimal where there is one, and else a fraction."""
    places = value.denominator.bit_length()
    if 10**places % value.denominator:
        return str(value)
    decimal = Decimal(value.numerator * 10**places // value.denominator)
    wide = Context(prec=len(decimal.as_tuple().digits))
    decimal = decimal.scaleb(-places, wide).normalize(wide)
    return format(decimal, "f" if -6 < decimal.adjusted() < 12 else "e").replace("e+", "e")


def as_text(node: Node) -> str:
    match node.op, node.args:
        case "number", _:
            return number_text(node.number)
        case _, ():
            return node.name or node.op
        case "spread", (value,):
            return as_text(value)
        case "slice", (vector,):
            return f"{_bracketed(vector, ATOM)}[{span_text(node)}]"
        case "vector", entries:
            return f"[{', '.join(map(as_text, entries))}]"
        case "negative", (value,):
            return f"-{_bracketed(value, 3)}"
        case op, (left, right) if op in _PRECEDENCE:
            (first, second), gap = operand_levels(op), " " * (_PRECEDENCE[op] < 2)
            return f"{_bracketed(left, first)}{gap}{op}{gap}{_bracketed(right, second)}"
    return f"{node.op}({', '.join(map(as_text, node.args))})"


def span_text(node: Node) -> str:
    start, stop = node.span
    return str(start) if stop == start + 1 else f"{start}:{'' if stop is None else stop}"


def _bracketed(node: Node, least: int) -> str:
    return as_text(node) if precedence(node) >= least else f"({as_text(node)})"
