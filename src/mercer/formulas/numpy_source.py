"""A formula as the source of a function of two points, for a test that does not import Mercer."""

import ast
from functools import reduce

from mercer.formulas.evaluation import Formula
from mercer.formulas.function_table import COMPARISONS, FUNCTIONS
from mercer.formulas.printing import span_text
from mercer.formulas.tree import Node

_WRITTEN_OUT = {
    "arccos": "np.arccos(np.clip({0}, -1, 1))",
    "arcsin": "np.arcsin(np.clip({0}, -1, 1))",
    "dot": "np.sum({0} * {1})",
    "negative": "-{0}",
    "spread": "np.full(len(x), {0})",
    "sinc": "np.sinc({0} / np.pi)",
    "wave": "scipy.special.hyp0f1({0} + 1, -{1} ** 2 / 4)",
    "matern": "np.where({1} == 0, 1, 2 * (abs({1}) / 2) ** {0} * scipy.special.kv({0}, abs({1}))"
    " / scipy.special.gamma({0}))",
}


def as_function(formula: Formula, dim: int) -> str:
    """`def kernel(x, z)`, which needs `np`. It is written from the tree, so no text of the user's gets into it."""
    value = ast.unparse(ast.parse(_source(formula.tree, formula)))  # which drops the spare brackets
    lines = []
    if "scipy." in value:
        lines += ["import scipy.special", ""]
    if formula.tree.uses("r"):
        lines.append("r = np.linalg.norm(x - z)")
    if dim == 1 or formula.tree.uses("vector"):
        value = f"np.squeeze({value})"
    lines.append(f"return {value}")
    return "\n".join(["def kernel(x, z):", *(f"    {line}".rstrip() for line in lines)])


def _source(node: Node, formula: Formula) -> str:
    if node.op in ("number", "parameter"):
        value = float(node.number if node.op == "number" else formula.parameters[node.name])
        return f"({repr(value).removesuffix('.0')})"
    args = [f"({_source(arg, formula)})" for arg in node.args]
    if not args:
        return "np.pi" if node.op == "pi" else node.op
    if node.op in _WRITTEN_OUT:
        return _WRITTEN_OUT[node.op].format(*args)
    if node.op in ("slice", "vector"):
        return f"{args[0]}[{span_text(node)}]" if node.op == "slice" else f"np.hstack([{', '.join(args)}])"
    if node.op in ("max", "min") and len(args) > 1:
        return reduce(lambda a, b: f"np.{node.op}imum({a}, {b})", args)
    if node.op == "norm" and node.args[0].op not in ("x", "z"):
        args[0] = f"np.ravel({args[0]})"
    function = FUNCTIONS[node.op]
    if node.op in COMPARISONS:
        return f"1.0 * ({function.source.join(args)})"
    return function.source.join(args) if function.is_operator else f"{function.source}({', '.join(args)})"
