"""What a tactic proposes, and the search that tries each proposal."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from mercer.validity.tactics.plausibility import is_plausible
from mercer.validity.trusted.algebra.limits import Stuck, check_time
from mercer.validity.trusted.algebra.terms import Expr
from mercer.validity.trusted.claims import Claim, Inference, Rule, applied
from mercer.validity.trusted.scope import Scope

_DEPTH = 32
_IN_ONE_VARIABLE = ("monotone", "series")
_MOST_ASIDE = 300
_PLAINLY_FALSE = _DEPTH + 1
DEAR = 6  # the depth that a move uses up if it can go on for ever, as taking derivatives can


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
        self.tactics, self.scope, self.effort, self.only = tactics, scope, effort, only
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
        self.effort -= (kept := self.effort - min(self.effort / 3, _MOST_ASIDE))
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
