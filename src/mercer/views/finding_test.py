"""A finding as a regression test that needs only NumPy and the kernel."""

import ast
from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING

from mercer.counterexamples.confirm.confirmation import MARGIN, NUMERICAL_FLOOR
from mercer.counterexamples.formula import Formula
from mercer.counterexamples.result import Outcome
from mercer.errors import InputError

if TYPE_CHECKING:
    from mercer.api.finding import Finding


def regression_test(finding: "Finding") -> str:
    if not finding.faulty:
        raise InputError(f"there is nothing to test: the outcome is {finding.outcome.value!r}")
    subject = finding.subject
    if subject.formula is not None:
        head, gram = f"\n\n{_as_function(subject.formula, finding.dim)}", "[[kernel(x, z) for z in Z] for x in X]"
    else:
        head, gram = subject.setup or "# Import or define your kernel here, under the name `kernel`.", subject.source
    rows = "".join(f"        {point},\n" for point in finding.points.tolist())
    points = f"{finding.points.tolist()}" if finding.points.size <= 8 else f"[\n{rows}    ]"
    body = [f"X = Z = np.array({points})", f"K = np.asarray({gram}, dtype=float)"]
    if finding.found:
        weights = [int(weight) if weight.is_integer() else weight for weight in finding.weights.tolist()]
        # Half-way between zero and the violation, so that a mended kernel passes despite its rounding.
        body += [f"v = np.array({weights})", f"assert v @ K @ v > {finding.value / 2:.2g}  # was {finding.value:.6g}"]
    else:
        body += ["assert K.shape == (len(X), len(Z))", "assert np.isfinite(K).all()"]
    if finding.outcome is Outcome.ASYMMETRIC:
        body.append(f"assert np.abs(K - K.T).max() <= {MARGIN * NUMERICAL_FLOOR:.2g} * np.abs(K).max()")
    name = "test_kernel_is_positive_semidefinite" if finding.found else "test_kernel_gives_a_gram_matrix"
    return f"import numpy as np\n{head}\n\n\ndef {name}():\n" + "".join(f"    {line}\n" for line in body)


def _as_function(formula: Formula, dim: int) -> str:
    """The source is written from the formula's checked tree, so no text of the user's gets into it."""
    tree = ast.parse(formula.text.replace("^", "**"), mode="eval")
    uses_r = any(isinstance(node, ast.Name) and node.id == "r" for node in ast.walk(tree))
    value = ast.unparse(_ToNumpy(formula.parameters).visit(tree))
    distance = "    r = np.linalg.norm(x - z)\n" * uses_r
    return f"def kernel(x, z):\n{distance}    return {f'np.squeeze({value})' if dim == 1 else value}"


def _expression(source: str, *arguments: ast.expr) -> ast.expr:
    """`source`, called with the arguments if there are any."""
    node = ast.parse(source, mode="eval").body
    return ast.Call(node, list(arguments), []) if arguments else node


class _ToNumpy(ast.NodeTransformer):
    def __init__(self, parameters: Mapping[str, float]) -> None:
        self.values = {"pi": "np.pi"} | {name: repr(float(value)) for name, value in parameters.items()}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _expression(self.values.get(node.id, node.id))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return ast.BinOp(ast.Constant(1.0), ast.Mult(), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = ast.unparse(node.func)
        arguments: list[ast.expr] = [self.visit(argument) for argument in node.args]
        if name in ("max", "min") and len(arguments) > 1:
            return reduce(lambda a, b: _expression(f"np.{name}imum", a, b), arguments)
        if name in ("arccos", "arcsin"):
            arguments = [_expression("np.clip", *arguments, _expression("-1"), _expression("1"))]
        if name == "norm":
            return _expression("np.linalg.norm", *arguments)
        return _expression(f"np.{name}", *arguments)
