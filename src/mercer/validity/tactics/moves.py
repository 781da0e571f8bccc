"""What a tactic proposes, and the search that tries each proposal unless it is plainly false."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import OnFloats
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.display import tree
from mercer.validity.trusted.algebra.intervals import members
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import (
    EACH,
    PARAMETER,
    PIECEWISE,
    TURNING_POINTS,
    ZERO,
    Expr,
    T,
    number,
    parameters_in,
)
from mercer.validity.trusted.claims import Claim, Inference, Rule, applied
from mercer.validity.trusted.question import Scope

_PLAINLY = 1e-6  # of the largest value: far above rounding, even where the formula cancels
_GRID = np.array([0.0031, 0.031, 0.31, 2.1, 31.0])[:, None] * np.arange(1, 11)
_LAGS = np.abs(np.arange(11)[:, None] - np.arange(11))

_PLAIN_VALUES = 3  # of a parameter, which are taken in turn so that no two cancel
_DEPTH = 32
_IN_ONE_VARIABLE = ("monotone", "series")
_MOST_ASIDE = 300
_PLAINLY_FALSE = _DEPTH + 1
DEAR = 6  # the depth that a move uses up if it can go on for ever, as taking derivatives can
_TINY = 1e-12  # rounding among values that should all be zero
_MOST_SAMPLED_AXES = 64  # beyond which a sample costs more than it saves


def is_plausible(claim: Claim, scope: Scope) -> bool:
    expr, kind = claim.expr, claim.kind
    if kind in ("monotone", "series") and any(part.op in PIECEWISE for part in expr.walk() if part.uses & T):
        return False
    if kind in ("block", "no block"):
        return True
    # In a range, the rules that fail tell where to split it.
    if expr.uses & PARAMETER and TURNING_POINTS.get() is None:
        return _is_plausible_at_a_value(claim, scope)
    if expr.uses & PARAMETER or scope.fewest > _MOST_SAMPLED_AXES:
        return not bounds(expr).negative.shown or kind not in ("monotone", "kernel", "profile")
    with suppress(InputError, OverflowError), np.errstate(all="ignore"):
        if kind == "monotone":
            return _alternates(function_values(claim, _GRID))
        if kind == "profile":
            values = function_values(claim, _GRID)
            values = np.column_stack([np.full(len(values), _top(claim)), values])
            return all(_is_semidefinite(row[_LAGS], conditionally=False) for row in values)
        if kind in ("kernel", "variogram", "nonnegative", "positive"):
            points = _sample(scope)
            values = OnFloats(points[:, None], points[None], {}).value(tree(expr))
            width = points.shape[1] if expr.uses & EACH else 1
            gram = np.broadcast_to(values, (len(points), len(points), width))[..., 0]
            if kind in ("kernel", "variogram"):
                return _is_semidefinite(gram if kind == "kernel" else -gram, kind == "variogram")
            return not gram.min() < -_PLAINLY * np.abs(gram).max() - _TINY
    return True


def _is_plausible_at_a_value(claim: Claim, scope: Scope) -> bool:
    expr = claim.expr
    with suppress(Stuck):
        for at, parameter in enumerate(parameters_in(expr)):
            values = members(bounds(parameter))
            expr = replaced(expr, parameter, number(values[at % min(len(values), _PLAIN_VALUES)]))
        return is_plausible(claim.about(expr), scope)
    return True


def _top(profile: Claim) -> float:
    """Its limit at 0. One that has none is given a value that fails."""
    try:
        return float(bounds(limit(profile.expr, ZERO)).high)
    except Stuck:
        return -1.0


def function_values(claim: Claim, t: Any) -> Any:
    return OnFloats(t[..., None], t[..., None], {"t": t[..., None]}).number(tree(claim.expr))


def _alternates(values: Any) -> bool:
    floor = -_PLAINLY * np.abs(values).max(axis=1, keepdims=True) - _TINY
    return not any(((-1) ** order * np.diff(values, order) < floor).any() for order in range(_GRID.shape[1]))


def _is_semidefinite(gram: Any, conditionally: bool) -> bool:
    if not np.isfinite(gram).all():
        return True
    tolerance = _PLAINLY * np.abs(gram).max() + _TINY
    if np.abs(gram - gram.T).max() > tolerance:
        return False
    centred = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean() if conditionally else gram
    return bool(np.linalg.eigvalsh(centred)[0] >= -tolerance)


@lru_cache(maxsize=64)
def _sample(scope: Scope) -> Any:
    """A cloud, and a cluster within it."""
    rng = np.random.default_rng(0)
    dim = max(scope.fewest, min(scope.most or 4, 4))
    unit = np.vstack([rng.random((10, dim)), 0.4 + 0.15 * rng.random((8, dim))])
    if scope.radius is not None:
        return (unit - 0.5) / np.linalg.norm(unit - 0.5, axis=1, keepdims=True) * float(scope.radius)
    spans = [scope.interval(axis) for axis in range(dim)]
    low = np.array([max(float(span.low), min(float(span.high), 2.0) - 4) for span in spans])
    return low + unit * np.minimum([float(span.high) for span in spans] - low, 4)


@dataclass(frozen=True)
class Move:
    rule: Rule
    premises: tuple[Claim, ...] = ()
    given: Mapping[str, Expr] = field(default_factory=dict)
    cost: int = 1


def by(rule: Rule, *premises: Claim, **given: Expr) -> Move:
    return Move(rule, premises, given)


def costly(move: Move, cost: int = DEAR) -> Move:
    return Move(move.rule, move.premises, move.given, cost)


Proves = Callable[[Claim], bool]
Tactic = Callable[[Claim, Proves], Iterable[Move]]
Tactics = Mapping[str, tuple[Tactic, ...]]


class OutOfEffort(Exception):
    """The search has tried as many moves as it was allowed."""


class Prover:
    """Depth first, remembering each claim's fate."""

    def __init__(self, tactics: Tactics, scope: Scope, effort: float, only: Collection[Rule] = ()) -> None:
        self.tactics = tactics
        self.scope = scope
        self.effort = effort
        self.only = only
        self.cut_short = False
        self.proved: dict[Claim, Inference] = {}
        self.failed: dict[Claim, int] = {}  # with the depth up to which another try is not worth while

    def prove(self, claim: Claim, depth: int = _DEPTH) -> Inference | None:
        if claim in self.proved or self._is_hopeless(claim, depth):
            return self.proved.get(claim)
        self.failed[claim] = _DEPTH  # for now, which stops circles
        for move in self._moves(claim, depth):
            if inference := self._tried(claim, move, depth - move.cost):
                del self.failed[claim]
                self.proved[claim] = inference
                return inference
        self.failed[claim] = min(depth + DEAR - 1, _DEPTH)
        return None

    def is_plainly_false(self, claim: Claim) -> bool:
        return self._is_hopeless(claim, _PLAINLY_FALSE)

    def _is_hopeless(self, claim: Claim, depth: int) -> bool:
        if claim not in self.failed and claim not in self.proved:
            self.failed[claim] = 0 if is_plausible(claim, self.scope) else _PLAINLY_FALSE
        return self.failed.get(claim, -1) >= depth

    def _aside(self, claim: Claim, depth: int) -> Inference | None:
        """With only part of the effort, since derivatives never run out."""
        kept = self.effort - min(self.effort / 3, _MOST_ASIDE)
        self.effort -= kept
        try:
            return self.prove(claim, depth)
        except OutOfEffort:
            self.cut_short = True
            return None
        finally:
            self.effort += kept

    def _moves(self, claim: Claim, depth: int) -> Iterator[Move]:
        for tactic in self.tactics[claim.kind]:
            with suppress(Stuck):
                moves = tactic(claim, lambda part: part != claim and self.prove(part, depth - 1) is not None)
                yield from (move for move in moves if not self.only or move.rule in self.only)

    def _tried(self, claim: Claim, move: Move, depth: int) -> Inference | None:
        check_time()
        if move.premises and (depth <= 0 or any(self._is_hopeless(each, depth) for each in move.premises)):
            return None
        self.effort -= 1
        if self.effort < 0:
            raise OutOfEffort
        try:
            applied(move.rule, claim, move.premises, move.given)
        except Stuck:
            return None
        proofs = []
        for premise in move.premises:
            is_aside = premise.kind in _IN_ONE_VARIABLE and claim.kind not in _IN_ONE_VARIABLE
            if (proof := (self._aside if is_aside else self.prove)(premise, depth)) is None:
                return None
            proofs.append(proof)
        return Inference(claim, move.rule, tuple(proofs), move.given)
