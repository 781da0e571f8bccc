"""What k(X) adds to the diagonal of k(X, X). A proof may leave it out only if it is shown not to be negative."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.formulas.parser import parse
from mercer.formulas.tracing.symbols import Untraceable, marked, traced
from mercer.formulas.tree import Node, call, number
from mercer.subject.libraries.mathematics.text import ON_THE_DIAGONAL
from mercer.subject.libraries.model import Kernel
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.signs import evident
from mercer.validity.trusted.algebra.terms import PARAMETER, ZERO, Expr, symbol
from mercer.validity.trusted.reading import read
from mercer.validity.trusted.scope import Scope

NONE = number(0)
_MARK = parse(ON_THE_DIAGONAL)


def split(tree: Node) -> tuple[Node, Node]:
    """A library's formula without its white noise, and what that noise comes to, through any products and powers."""
    plain, noisy = _chosen(tree, with_noise=False), _chosen(tree, with_noise=True)
    return plain, NONE if plain == noisy else _at_x(call("-", noisy, plain))


def _chosen(node: Node, with_noise: bool) -> Node:
    if node.op == "where" and node.args[0] == _MARK:
        return node.args[1 if with_noise else 2]
    args = tuple(_chosen(arg, with_noise) for arg in node.args)
    if node.op == "+" and NONE in args:
        return args[1] if args[0] == NONE else args[0]
    return replace(node, args=args)


def _at_x(node: Node) -> Node:
    if node.op in ("z", "r"):
        return Node("x") if node.op == "z" else NONE
    return replace(node, args=tuple(map(_at_x, node.args)))


def excesses(code: Kernel) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """Two matrix functions to trace: by how much k(X) exceeds k(X, X) off its diagonal, and on it."""
    gram = code.gram
    assert gram is not None
    minus = np.frompyfunc(lambda a, b: 0 if traced(a).node == traced(b).node else traced(a) - b, 2, 1)

    def off_diagonal(X: Any, Z: Any) -> Any:
        whole = np.asarray(gram(marked(np.vstack([X, Z]))))
        return minus(whole[: len(X), len(X) :], np.asarray(code.matrix(X.copy(), Z.copy())))

    def on_diagonal(X: Any, Z: Any) -> Any:
        noisy, plain = (np.asarray(each).diagonal() for each in (gram(X.copy()), code.matrix(X.copy(), X.copy())))
        return np.repeat(minus(noisy, plain)[:, None], len(Z), axis=1)

    return off_diagonal, on_diagonal


def require_zero(excess: Node, scope: Scope, varied: str) -> None:
    if _normal_form(excess, scope, varied) != ZERO:
        raise Untraceable("k(X) is not k(X, X) with white noise")


def harmless(noise: Node, scope: Scope, varied: str) -> Node:
    """The noise, or `NONE` if it cancels."""
    expr = _normal_form(noise, scope, varied)
    if expr is None or not evident(expr, ">=").shown:
        raise Untraceable("k(X) adds noise to its diagonal that is not shown to be nonnegative")
    return NONE if expr == ZERO else noise


def _normal_form(tree: Node, scope: Scope, varied: str) -> Expr | None:
    for by_axis in (False, True):
        with suppress(Stuck):
            return read(tree, replace(scope, by_axis=by_axis), {varied: symbol(varied, PARAMETER)}).expr
    return None
