"""Compare code with the formula that was traced from it, to catch the branches that tracing cannot see."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from mercer.adapters.model import Kernel
from mercer.formulas.formula import Formula
from mercer.formulas.tracing.symbols import Untraceable
from mercer.validity.scope import Scope

_SMALL = ((1, 1), (2, 5), (7, 0), (33, 20))  # 0: the same set twice
_LARGE = ((130, 0), (5000, 3), (3, 5000), (300, 0), (1100, 0))  # where code may switch to blocks, or approximate
_PATIENCE = 1.0  # processor seconds that one large set may be expected to take
_COMPARED = 40  # rows, and columns, of a large set
_FAR = (30.0, 1000.0)  # times the usual scale
# A root of an expanded square errs by √eps at coinciding points, and no reading should fail over that.
_AGREEMENT = {"float64": 1e-6, "float32": 3e-3}


def require_agreement(formula: Formula, code: Kernel, scope: Scope, *, briefly: bool = False) -> None:
    """`Untraceable` names the sets on which they differ."""
    _compare_on(formula, code, *_ever_closer(scope))
    for shape in _SMALL:
        cost = _compare_on(formula, code, *_sets(scope, *shape))
    if briefly:
        return
    for n, m in () if code.pair else _LARGE:
        if cost * n * (m or n) < _PATIENCE:
            cost = _compare_on(formula, code, *_sets(scope, n, m))
    for scale in _FAR if scope.unbounded else ():
        X, Z, actual = scale * sample(scope, 6), scale * sample(scope, 7), None
        with suppress(Untraceable):  # so far out, it may overflow
            actual = called(code.matrix, X, Z)
        expected = formula(X, Z)
        if actual is not None and (_differ(actual, expected) or (np.isinf(expected) & (actual == 0)).any()):
            raise Untraceable("far from the origin it does not compute the formula that tracing gives")
    if code.gram is not None:
        X = sample(scope, 7)
        actual, expected = called(code.gram, X), formula(X, X)
        if actual.shape == expected.shape:  # it may add noise to the diagonal
            np.fill_diagonal(actual, np.fmin(actual.diagonal(), expected.diagonal()))
        if actual.shape != expected.shape or _differ(actual, expected):
            raise Untraceable("k(X) is not k(X, X)")


def _compare_on(formula: Formula, code: Kernel, X: Any, Z: Any) -> float:
    """Returns the code's processor time for each entry."""
    start = time.process_time()
    actual = called(code.matrix, X, Z)
    cost, sets = (time.process_time() - start) / (len(X) * len(Z)), f"sets of {len(X)} and {len(Z)} points"
    if actual.shape != (len(X), len(Z)):
        raise Untraceable(f"it returns shape {actual.shape} for {sets}")
    rows, columns = (np.unique(np.linspace(0, len(each) - 1, _COMPARED).astype(int)) for each in (X, Z))
    actual, expected = actual[np.ix_(rows, columns)], formula(X[rows], Z[columns])
    finite = np.isfinite(actual), np.isfinite(expected)
    if _differ(actual, expected) or 2 * np.logical_and(*finite).sum() < np.logical_or(*finite).sum() > 4:
        raise Untraceable(f"on {sets} it does not compute the formula that one pair gives")
    return cost


def _differ(actual: Any, expected: Any) -> bool:
    finite = np.isfinite(actual) & np.isfinite(expected)
    share = _AGREEMENT["float32" if actual.dtype == np.float32 else "float64"]
    gap, size = (np.abs(each[finite]).max(initial=0) for each in (actual - expected, expected))
    return bool(gap > share * size + 1e-12)


def called(function: Callable[..., Any], *sets: Any) -> Any:
    """On copies, of which a set that is given twice has one."""
    copies = {id(each): each.copy() for each in sets}
    try:
        return np.asarray(function(*(copies[id(each)] for each in sets))) * 1.0
    except (Exception, SystemExit) as error:
        raise Untraceable(f"it raised {type(error).__name__}: {error}"[:200]) from None


def _ever_closer(scope: Scope) -> tuple[Any, Any]:
    """Between random points, a kernel with a short length or in many dimensions is 0 whatever its formula."""
    X = sample(scope, 2)
    Z = X[0] + np.geomspace(1e-4, 0.4, 16)[:, None] * (X[1] - X[0])
    return X, Z if scope.radius is None else Z * float(scope.radius) / np.linalg.norm(Z, axis=1, keepdims=True)


def _sets(scope: Scope, n: int, m: int) -> tuple[Any, Any]:
    """Two sets share a point, unless the second has only one."""
    X = sample(scope, n)
    return X, np.vstack([X[: int(m > 1)], sample(scope, m, seed=1)]) if m else X


def sample(scope: Scope, count: int, seed: int = 0) -> Any:
    """Points of the domain, at three scales where it has none of its own."""
    rng, shape = np.random.default_rng([seed, count]), (count, scope.fewest)
    normal = rng.normal(size=shape) * rng.choice([0.1, 1, 1, 4], (count, 1))
    if scope.radius is not None:
        return normal / np.linalg.norm(normal, axis=1, keepdims=True) * float(scope.radius)
    spans = [scope.interval(axis) for axis in range(scope.fewest)]
    low, high = (np.array([float(getattr(span, end)) for span in spans]) for end in ("low", "high"))
    if scope.low and scope.high:
        return rng.uniform(low, high, shape)
    return low + np.abs(normal) if scope.low else high - np.abs(normal) if scope.high else normal
