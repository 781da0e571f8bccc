"""A tree as LaTeX."""

import re

from mercer.formulas.printing import ATOM, number_text, operand_levels, precedence, span_text
from mercer.formulas.tree import Node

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


def as_latex(node: Node) -> str:
    args = [as_latex(arg) for arg in node.args]
    if not args:
        return _leaf(node)
    if node.op in _FORMS:
        return _FORMS[node.op] % tuple(args)
    if node.op in _SYMBOLS:
        left, right = (_bracketed(arg, level) for arg, level in zip(node.args, operand_levels(node.op), strict=True))
        return " ".join([left, r"\cdot" if node.op == "*" and right[0].isdigit() else _SYMBOLS[node.op], right])
    match node.op:
        case "^":
            return f"{{{_bracketed(node.args[0], ATOM)}}}^{{{args[1]}}}"
        case "negative":
            return f"-{_bracketed(node.args[0], 2)}"
        case "slice":
            return f"{{{_bracketed(node.args[0], ATOM)}}}_{{{span_text(node)}}}"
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


def _bracketed(node: Node, least: int) -> str:
    return (
        as_latex(node)
        if precedence(node) >= least or (node.op == "/" and least < ATOM)
        else rf"\left({as_latex(node)}\right)"
    )
