"""Compare code with the formula that was traced from it, to catch what tracing cannot see."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, OnFloats
from mercer.formulas.tracing.symbols import Untraceable
from mercer.formulas.tree import Node
from mercer.subject.calling import Caller, KernelFault
from mercer.subject.libraries.functions import TRIAL_ROWS
from mercer.subject.libraries.model import Kernel
from mercer.validity.trusted.question import Scope

_SMALL = ((1, 1), (2, 5), (7, 0), (33, 20))  # 0: the same set twice
_LARGE = ((130, 0), (5000, 3), (3, 5000), (300, 0), (1100, 0))  # where code may switch to blocks, or approximate
_PATIENCE = 1.0  # processor seconds that one large set may be expected to take
_ON_THE_FORMULA = 0.02  # the same, for the formula
_FEW_PAIRS = 3  # points in each set, where each pair is a slow call
_FEWEST_DISTINCT = 40  # points in a large set
_FAR = (30.0, 1000.0)  # times the usual scale
_EXTREMES = np.geomspace(1e-30, 1e30, 61)  # the scales, and the nearness, at which a value must not overflow
# A root of an expanded square errs by √eps at coinciding points, and no reading should fail over that.
_AGREEMENT = {"float64": 1e-6, "float32": 3e-3}
_MOST_AT_A_CUSP = 1e-4  # of k(x, x); with a short length that error is larger, but a jump is no rounding
_LONGEST_REASON = 200  # characters


@dataclass(frozen=True)
class Reading:
    """What code is taken to compute. With p outputs it has p × p trees, row by row."""

    trees: tuple[Node, ...]
    parameters: Mapping[str, float | Fraction]
    has_noise: bool  # on one set, it may add something nonnegative to its diagonal

    @property
    def outputs(self) -> int:
        return math.isqrt(len(self.trees))

    def __call__(self, X: Any, Z: Any) -> Any:
        """Point by point, as the code's matrix is."""
        p = self.outputs
        blocks = np.array([Formula("", self.parameters, tree)(X, Z) for tree in self.trees])
        return blocks.reshape(p, p, len(X), len(Z)).transpose(2, 0, 3, 1).reshape(len(X) * p, len(Z) * p)

    def variances(self, X: Any, moved: Any = None) -> Any:
        """The diagonal, or that between each point and the same point moved."""
        pairs = OnFloats(X, X if moved is None else moved, self.parameters)
        return np.column_stack([pairs.number(tree) for tree in self.trees[:: self.outputs + 1]]).ravel()


def require_agreement(reading: Reading, code: Kernel, scope: Scope, *, briefly: bool = False) -> None:
    """`Untraceable` names the sets on which they differ."""
    if code.recorded is not None:  # JAX compiles for each shape, so the other sets go through what it records for them
        count = _FEW_PAIRS if code.pair else TRIAL_ROWS
        X, Z = _ever_closer(scope, np.geomspace(1e-2, 1, count))
        compare_on(reading, code, np.vstack([X[:1], sample(scope, count - 1)]), Z)
        code = code.recorded
    compare_on(reading, code, *_ever_closer(scope, np.geomspace(1e-4, 0.4, 16)))
    for shape in _SMALL:
        code_cost, formula_cost = compare_on(reading, code, *_sets(scope, *shape))
    if briefly:
        return
    for n, m in () if code.pair or code.is_mapped else _LARGE:
        if code_cost * n * (m or n) < _PATIENCE:
            # Where the formula is too slow for so many points, some are repeated. Every entry is still compared.
            share = min(1.0, _ON_THE_FORMULA / (formula_cost * n * (m or n) + 1e-9)) ** (1 if m else 0.5)
            code_cost, formula_cost = compare_on(reading, code, *_sets(scope, n, m, share))
    for scale in () if scope.radius or (scope.low and scope.high) else _FAR:
        X, Z = (_within(scope, scale * sample(scope, count)) for count in (6, 7))
        if _differs_far_out(reading, code, X, Z):
            raise Untraceable("far from the origin it does not compute the formula that tracing gives")


def _differs_far_out(reading: Reading, code: Kernel, X: Any, Z: Any) -> bool:
    with suppress(Untraceable):  # so far out, it may overflow
        actual, expected = called(code.matrix, X, Z), reading(X, Z)
        if actual.dtype == np.float32:  # which has no digits left there
            return False
        if _differ(actual, expected, reading, X, Z) or (np.isinf(expected) & (actual == 0)).any():
            return True
        if code.gram is not None:
            # At coinciding points the code's own k(X, X) may lose digits, and k(X) may or may not lose the same.
            actual, plain = called(code.gram, X), (reading(X, X), called(code.matrix, X, X))
            return all(_differ(actual, each, reading, X, X) for each in plain)
    return False


def compare_on(reading: Reading, code: Kernel, X: Any, Z: Any) -> tuple[float, float]:
    """Returns the processor time for each pair, of the code and of the formula."""
    start = time.process_time()
    actual = called(code.matrix, X, Z)
    middle = time.process_time()
    (rows, row_of), (columns, column_of) = (_distinct(each, reading.outputs) for each in (X, Z))
    on_distinct = reading(rows, columns)
    costs = (middle - start) / (len(X) * len(Z)), (time.process_time() - middle) / (len(rows) * len(columns))
    expected = on_distinct.take(row_of, axis=0).take(column_of, axis=1)
    sets = f"sets of {len(X)} and {len(Z)} points"
    if actual.shape != expected.shape:
        raise Untraceable(f"it returns shape {actual.shape} for {sets}")
    finite = np.isfinite(actual), np.isfinite(expected)
    both, either = (np.count_nonzero(join(*finite)) for join in (np.logical_and, np.logical_or))
    if _differ(actual, expected, reading, X, Z) or 2 * both < either > 4:
        raise Untraceable(f"on {sets} it does not compute the formula that one pair gives")
    if Z is X and code.gram is not None and _differ(called(code.gram, rows), on_distinct, reading, rows, rows):
        raise Untraceable("k(X) is not k(X, X) with white noise")
    return costs


def _distinct(X: Any, outputs: int) -> tuple[Any, Any]:
    """The distinct points, and for each row of a matrix on X, its row in the matrix on those."""
    points, place = np.unique(X, axis=0, return_inverse=True)
    return points, (place.reshape(-1, 1) * outputs + np.arange(outputs)).ravel()


def _differ(actual: Any, expected: Any, reading: Reading, X: Any, Z: Any) -> bool:
    """Each entry is judged at a unit diagonal, or against the largest where the diagonal is 0, as a variogram's is."""
    if actual.shape != expected.shape:
        return True
    share = _AGREEMENT["float32" if actual.dtype == np.float32 else "float64"]
    gaps = np.abs(actual - expected)
    if reading.has_noise and Z is X:
        np.fill_diagonal(gaps, expected.diagonal() - actual.diagonal())
    rows, columns = np.nonzero(gaps > share * np.abs(expected))  # few are left, so the rest is quick
    if not len(rows):
        return False
    gaps, values, p = gaps[rows, columns], np.abs(expected[rows, columns]), reading.outputs
    sizes = np.sqrt(np.abs(reading.variances(X)))[rows] * np.sqrt(np.abs(reading.variances(Z)))[columns]
    if not (sizes > 0).all():
        values = np.where(sizes > 0, values, np.abs(expected[np.isfinite(expected)]).max(initial=1e-6))
    sizes = np.fmax(sizes, values)
    differs = np.isfinite(gaps) & (gaps > share * sizes)
    if not differs.any() or (X[rows[differs] // p] != Z[columns[differs] // p]).any():
        return bool(differs.any())
    # An expanded square errs by a few eps·‖x‖², so its root takes a point to be a few √eps·‖x‖ from itself.
    at_a_cusp = np.abs(reading.variances(X, X * (1 + 4 * np.sqrt(np.finfo(float).eps))) - reading.variances(X))
    return not (gaps <= np.minimum(at_a_cusp[rows], _MOST_AT_A_CUSP * sizes))[differs].all()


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
