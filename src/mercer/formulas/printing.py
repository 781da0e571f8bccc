"""A tree as text that reads back as the same formula, and as LaTeX."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from mercer.formulas.function_table import COMPARISONS
from mercer.formulas.tree import Node

ATOM = 5
_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 0), "+": 1, "-": 1, "*": 2, "/": 2, "negative": 3, "^": 4}

_SYMBOLS = {
    "*": r"\,",
    "<=": r"\le",
    ">=": r"\ge",
    "==": "=",
    "!=": r"\ne",
    "+": "+",
    "-": "-",
    "<": r"\lt",
    ">": r"\gt",
}
_FORMS = {
    "/": r"\frac{%s}{%s}",
    "sqrt": r"\sqrt{%s}",
    "abs": r"\left|%s\right|",
    "dot": r"\langle %s, %s\rangle",
    "spread": "%s",
    "besselj": r"J_{%s}\left(%s\right)",
    "besselk": r"K_{%s}\left(%s\right)",
    "gamma": r"\Gamma\left(%s\right)",
    "sum": r"\textstyle\sum_i\left(%s\right)_i",
    "prod": r"\textstyle\prod_i\left(%s\right)_i",
}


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
            first, second = operand_levels(op)
            gap = " " * (_PRECEDENCE[op] < 2)
            return f"{_bracketed(left, first)}{gap}{op}{gap}{_bracketed(right, second)}"
    return f"{node.op}({', '.join(map(as_text, node.args))})"


def span_text(node: Node) -> str:
    start, stop = node.span
    return str(start) if stop == start + 1 else f"{start}:{'' if stop is None else stop}"


def _bracketed(node: Node, least: int) -> str:
    return as_text(node) if precedence(node) >= least else f"({as_text(node)})"


def as_latex(node: Node) -> str:
    args = [as_latex(arg) for arg in node.args]
    if not args:
        return _leaf(node)
    if node.op in _FORMS:
        return _FORMS[node.op] % tuple(args)
    if node.op in _SYMBOLS:
        left, right = (
            _latex_bracketed(arg, level) for arg, level in zip(node.args, operand_levels(node.op), strict=True)
        )
        return " ".join([left, r"\cdot" if node.op == "*" and right[0].isdigit() else _SYMBOLS[node.op], right])
    match node.op:
        case "^":
            return f"{{{_latex_bracketed(node.args[0], ATOM)}}}^{{{args[1]}}}"
        case "negative":
            return f"-{_latex_bracketed(node.args[0], 2)}"
        case "slice":
            return f"{{{_latex_bracketed(node.args[0], ATOM)}}}_{{{span_text(node)}}}"
        case "norm":
            return rf"\lVert {args[0]}\rVert" + "".join(f"_{{{order}}}" for order in args[1:])
        case "where":
            return rf"\begin{{cases}}{args[1]} & {args[0]} \cr {args[2]} & \text{{otherwise}}\end{{cases}}"
    name = "" if node.op == "vector" else rf"\operatorname{{{node.op}}}"
    return rf"{name}\left({', '.join(args)}\right)"


def _leaf(node: Node) -> str:
    if node.op == "number":
        return re.sub(r"e(-?\d+)", r"\\cdot 10^{\1}", number_text(node.number))
    name = (node.name or node.op).replace("_", r"\_")
    return r"\pi" if node.op == "pi" else name if len(name) == 1 else rf"\mathit{{{name}}}"


def _latex_bracketed(node: Node, least: int) -> str:
    return (
        as_latex(node)
        if precedence(node) >= least or (node.op == "/" and least < ATOM)
        else rf"\left({as_latex(node)}\right)"
    )
