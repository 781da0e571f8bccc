"""Compare code with the formula that was traced from it, and with its white noise, to catch what tracing cannot see."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, OnFloats
from mercer.formulas.parser import parse
from mercer.formulas.tracing.symbols import Untraceable, marked, traced
from mercer.formulas.tree import Node, call, number
from mercer.subject.calling import Caller, KernelFault
from mercer.subject.libraries.mathematics.text import ON_THE_DIAGONAL
from mercer.subject.libraries.model import Kernel
from mercer.validity.trusted.algebra.signs import evident
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import PARAMETER, ZERO, Expr, symbol
from mercer.validity.trusted.question import Scope
from mercer.validity.trusted.reading import read

_SMALL = ((1, 1), (2, 5), (7, 0), (33, 20))  # 0: the same set twice
_LARGE = ((130, 0), (5000, 3), (3, 5000), (300, 0), (1100, 0))  # where code may switch to blocks, or approximate
_PATIENCE = 1.0  # processor seconds that one large set may be expected to take
_FEWEST_DISTINCT = 40  # points in a large set
_FAR = (30.0, 1000.0)  # times the usual scale
_EXTREMES = np.geomspace(1e-30, 1e30, 61)  # the scales, and the nearness, at which a value must not overflow
# A root of an expanded square errs by √eps at coinciding points, and no reading should fail over that.
_AGREEMENT = {"float64": 1e-6, "float32": 3e-3}
_MOST_AT_A_CUSP = 1e-4  # of k(x, x); with a short length that error is larger, but a jump is no rounding
_LONGEST_REASON = 200  # characters

NONE = number(0)
_MARK = parse(ON_THE_DIAGONAL)


@dataclass(frozen=True)
class Reading:
    """What code is taken to compute: k(x, z), and what k(X) adds to its diagonal, in x alone."""

    formula: Formula
    noise: Formula


def require_agreement(reading: Reading, code: Kernel, scope: Scope, *, briefly: bool = False) -> None:
    """`Untraceable` names the sets on which they differ."""
    compare_on(reading, code, *_ever_closer(scope, np.geomspace(1e-4, 0.4, 16)))
    for shape in _SMALL:
        code_cost, formula_cost = compare_on(reading, code, *_sets(scope, *shape))
    if briefly:
        return
    for n, m in () if code.pair else _LARGE:
        if code_cost * n * (m or n) < _PATIENCE:
            # Where the formula is too slow for so many points, some are repeated. Every entry is still compared.
            share = min(1.0, _PATIENCE / (4 * formula_cost * n * (m or n) + 1e-9)) ** (1 if m else 0.5)
            code_cost, formula_cost = compare_on(reading, code, *_sets(scope, n, m, share))
    for scale in () if scope.radius or (scope.low and scope.high) else _FAR:
        X, Z = (_within(scope, scale * sample(scope, count)) for count in (6, 7))
        if _differs_far_out(reading, code, X, Z):
            raise Untraceable("far from the origin it does not compute the formula that tracing gives")


def _differs_far_out(reading: Reading, code: Kernel, X: Any, Z: Any) -> bool:
    with suppress(Untraceable):  # so far out, it may overflow
        actual, expected = called(code.matrix, X, Z), reading.formula(X, Z)
        if _differ(actual, expected, reading, X, Z) or (np.isinf(expected) & (actual == 0)).any():
            return True
        if code.gram is not None:
            # At coinciding points the code's own k(X, X) may lose digits, and k(X) may or may not lose the same.
            actual, noise = called(code.gram, X), np.diag(on_diagonal(reading.noise, X))
            plain = reading.formula(X, X), called(code.matrix, X, X)
            return all(_differ(actual, each + noise, reading, X, X) for each in plain)
    return False


def compare_on(reading: Reading, code: Kernel, X: Any, Z: Any) -> tuple[float, float]:
    """Returns the processor time for each entry, of the code and of the formula."""
    start = time.process_time()
    actual = called(code.matrix, X, Z)
    middle = time.process_time()
    (rows, row_of), (columns, column_of) = (np.unique(each, axis=0, return_inverse=True) for each in (X, Z))
    expected = reading.formula(rows, columns)[np.ix_(row_of.ravel(), column_of.ravel())]
    costs = (middle - start) / expected.size, (time.process_time() - middle) / (len(rows) * len(columns))
    sets = f"sets of {len(X)} and {len(Z)} points"
    if actual.shape != expected.shape:
        raise Untraceable(f"it returns shape {actual.shape} for {sets}")
    finite = np.isfinite(actual), np.isfinite(expected)
    if _differ(actual, expected, reading, X, Z) or 2 * np.logical_and(*finite).sum() < np.logical_or(*finite).sum() > 4:
        raise Untraceable(f"on {sets} it does not compute the formula that one pair gives")
    if Z is X and code.gram is not None:
        actual, expected = called(code.gram, rows), expected[np.ix_(*[np.unique(row_of, return_index=True)[1]] * 2)]
        if _differ(actual, expected + np.diag(on_diagonal(reading.noise, rows)), reading, rows, rows):
            raise Untraceable("k(X) is not k(X, X) with white noise")
    return costs


def on_diagonal(formula: Formula, X: Any) -> Any:
    return OnFloats(X, X, formula.exact_parameters).number(formula.tree)


def _differ(actual: Any, expected: Any, reading: Reading, X: Any, Z: Any) -> bool:
    """Each entry is judged at a unit diagonal, or against the largest where the diagonal is 0, as a variogram's is."""
    if actual.shape != expected.shape:
        return True
    finite = np.isfinite(actual) & np.isfinite(expected)
    share = _AGREEMENT["float32" if actual.dtype == np.float32 else "float64"]
    sizes = np.outer(*(np.sqrt(np.abs(on_diagonal(reading.formula, each))) for each in (X, Z)))
    largest = np.abs(expected[finite]).max(initial=1e-6)
    sizes = np.where(sizes > 0, np.maximum(sizes, np.abs(expected)), largest)
    gaps = np.abs(actual - expected)
    rows, columns = np.nonzero(finite & (gaps > share * sizes))
    if (X[rows] != Z[columns]).any():
        return True
    excused = np.minimum(_cusp_error(reading.formula, X[rows]), _MOST_AT_A_CUSP * sizes[rows, columns])
    return not (gaps[rows, columns] <= excused).all()


def _cusp_error(formula: Formula, X: Any) -> Any:
    """An expanded square errs by a few eps·‖x‖², so its root takes a point to be a few √eps·‖x‖ from itself."""
    moved = X * (1 + 4 * np.sqrt(np.finfo(float).eps))
    return np.abs(OnFloats(X, moved, formula.exact_parameters).number(formula.tree) - on_diagonal(formula, X))


def require_finite(value: Formula, scope: Scope) -> None:
    """Code that replaces NaN or infinity in this value follows its formula only if, where x ≠ z, there is none."""
    X = sample(scope, 4)
    scaled = [_within(scope, scale * X) for scale in _EXTREMES]
    sets = [_ever_closer(scope, _EXTREMES[_EXTREMES < 1]), *((each, each) for each in scaled)]
    may_round_outside = value.tree.uses("arccos", "arcsin")  # a formula forgives a cosine of just over 1
    if may_round_outside or any(not np.isfinite(value(A, B))[(A[:, None] != B).any(axis=2)].all() for A, B in sets):
        raise Untraceable("it looks for NaN or infinity in a value that may overflow, or round to where it has none")


def _within(scope: Scope, X: Any) -> Any:
    if scope.radius is not None:
        return X * float(scope.radius) / np.linalg.norm(X, axis=1, keepdims=True)
    return np.clip(X, *_ends(scope))


def _ends(scope: Scope) -> list[Any]:
    spans = [scope.interval(axis) for axis in range(scope.fewest)]
    return [np.array([float(getattr(span, end)) for span in spans]) for end in ("low", "high")]


def called(function: Callable[..., Any], *sets: Any) -> Any:
    """On copies, of which a set that is given twice has one."""
    copies = {id(each): each.copy() for each in sets}
    given = [copies[id(each)] for each in sets]
    try:
        return Caller().answer(lambda *sets: np.asarray(function(*sets)) * 1.0, given, {"X": sets[0]}, "it")
    except (KernelFault, InputError) as error:
        raise Untraceable(str(error)[:_LONGEST_REASON]) from None


def _ever_closer(scope: Scope, shares: Any) -> tuple[Any, Any]:
    """Between random points, a kernel with a short length or in many dimensions is 0 whatever its formula."""
    X = sample(scope, 2)
    return X, _within(scope, X[0] + shares[:, None] * (X[1] - X[0]))


def _sets(scope: Scope, n: int, m: int, distinct: float = 1.0) -> tuple[Any, Any]:
    """Two sets share a point, unless the second has only one. `distinct` is the share of points that are no repeat."""

    def points(count: int, seed: int) -> Any:
        different = min(count, max(_FEWEST_DISTINCT, int(distinct * count)))
        return sample(scope, different, seed)[np.random.default_rng(seed).permutation(count) % different]

    X = points(n, 0)
    return X, np.vstack([X[: int(m > 1)], points(m, 1)]) if m else X


def sample(scope: Scope, count: int, seed: int = 0) -> Any:
    """Points of the domain, at three scales where it has none of its own."""
    rng, shape = np.random.default_rng([seed, count]), (count, scope.fewest)
    normal = rng.normal(size=shape) * rng.choice([0.1, 1, 1, 4], (count, 1))
    if scope.radius is not None:
        return normal / np.linalg.norm(normal, axis=1, keepdims=True) * float(scope.radius)
    low, high = _ends(scope)
    if scope.low and scope.high:
        return rng.uniform(low, high, shape)
    return low + np.abs(normal) if scope.low else high - np.abs(normal) if scope.high else normal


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
