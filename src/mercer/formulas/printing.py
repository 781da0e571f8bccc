"""A tree as text that reads back as the same formula, and as LaTeX."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from mercer.formulas.function_table import COMPARISONS
from mercer.formulas.tree import Node

_COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(6)  # from the loosest binding to the tightest
_PRECEDENCE = {
    **dict.fromkeys(COMPARISONS, _COMPARISON),
    "+": _SUM,
    "-": _SUM,
    "*": _PRODUCT,
    "/": _PRODUCT,
    "negative": _SIGN,
    "^": _POWER,
}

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


def _precedence(node: Node) -> int:
    if node.op != "number":
        return _PRECEDENCE.get(node.op, _ATOM)
    if "/" in number_text(node.number):
        return _PRODUCT
    return _SIGN if node.number < 0 else _ATOM


def _operand_levels(op: str) -> tuple[int, int]:
    """The least precedence that an operator's left and right operands need, to go without brackets."""
    level = _PRECEDENCE[op]
    if op == "^":
        return _ATOM, _SIGN
    if op in COMPARISONS:  # they do not chain
        return level + 1, level + 1
    return level, level + 1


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
            return f"{_bracketed(vector, _ATOM)}[{span_text(node)}]"
        case "vector", entries:
            return f"[{', '.join(map(as_text, entries))}]"
        case "negative", (value,):
            return f"-{_bracketed(value, _SIGN)}"
        case op, (left, right) if op in _PRECEDENCE:
            first, second = _operand_levels(op)
            gap = " " if _PRECEDENCE[op] < _PRODUCT else ""
            return f"{_bracketed(left, first)}{gap}{op}{gap}{_bracketed(right, second)}"
    return f"{node.op}({', '.join(map(as_text, node.args))})"


def span_text(node: Node) -> str:
    start, stop = node.span
    if stop is None:
        return f"{start}:"
    return str(start) if stop == start + 1 else f"{start}:{stop}"


def _bracketed(node: Node, least: int) -> str:
    return as_text(node) if _precedence(node) >= least else f"({as_text(node)})"


def as_latex(node: Node) -> str:
    args = [as_latex(arg) for arg in node.args]
    if not args:
        return _leaf(node)
    if node.op in _FORMS:
        return _FORMS[node.op] % tuple(args)
    if node.op in _SYMBOLS:
        left, right = (
            _latex_bracketed(arg, level) for arg, level in zip(node.args, _operand_levels(node.op), strict=True)
        )
        return " ".join([left, r"\cdot" if node.op == "*" and right[0].isdigit() else _SYMBOLS[node.op], right])
    match node.op:
        case "^":
            return f"{{{_latex_bracketed(node.args[0], _ATOM)}}}^{{{args[1]}}}"
        case "negative":
            return f"-{_latex_bracketed(node.args[0], _PRODUCT)}"
        case "slice":
            return f"{{{_latex_bracketed(node.args[0], _ATOM)}}}_{{{span_text(node)}}}"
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
    if node.op == "pi":
        return r"\pi"
    return name if len(name) == 1 else rf"\mathit{{{name}}}"


def _latex_bracketed(node: Node, least: int) -> str:
    if _precedence(node) >= least or (node.op == "/" and least < _ATOM):
        return as_latex(node)
    return rf"\left({as_latex(node)}\right)"
