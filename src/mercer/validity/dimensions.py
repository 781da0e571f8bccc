"""In which dimensions a formula is valid, invalid or undecided."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from mercer.runtime.limits import attempt, seconds_left
from mercer.subject.domains import MAX_DIM
from mercer.validity.deriving import Deriver
from mercer.validity.methods import Methods, PointSearch
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.stuck import Stuck, trying
from mercer.validity.trusted.algebra.substitution import rebuilt
from mercer.validity.trusted.algebra.terms import DIMENSION, EACH, ONE, OVER_COORDINATES, ZERO, Expr
from mercer.validity.trusted.claims import RULES
from mercer.validity.trusted.derivation import Proof
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.reading import read
from mercer.validity.trusted.rules import outputs, profiles

_REACHING_EFFORT = 60  # moves, to carry a derivation to more dimensions
_FURTHER = (0, 1, 3, 8)  # dimensions beyond the first undecided one in which a refutation is looked for
_MOST_PROOFS = 6  # where each dimension needs its own


def widened(question: Question, proof: Proof) -> Proof:
    """The same kind of proof, for as many dimensions as it reaches."""
    scope, deriver = proof.scope, Deriver(question)
    if scope.most is None or scope.by_axis or scope.has_axes:
        return proof
    rules = {RULES[step.rule] for step in proof.steps}
    if outputs.cramer in rules:  # each dimension would take as long as this one did
        return proof
    if profiles.turning_bands in rules:
        rules.add(profiles.fewer_dimensions)

    def reaching(most: int | None, effort: float = _REACHING_EFFORT) -> Proof | None:
        only = rules if most else ()
        found = deriver.validity(replace(scope, most=most), effort * (1 + len(proof.steps) // 8), only, as_given=True)
        return found if found and found.scope.covers(scope) and found.scope.omitted == scope.omitted else None

    with trying(seconds_left() / 3):
        if everywhere := reaching(None):
            return everywhere
        reached, step = scope.most, 1
        while step and reached < MAX_DIM:  # double the step until it fails, and then halve it
            is_doubling = step == reached - scope.most + 1
            better = reaching(min(reached + step, MAX_DIM))
            if better:
                proof, reached = better, reached + step
            step = step * 2 if better and is_doubling else step // 2
    return proof


def fails_in_more_dimensions(question: Question, scope: Scope) -> bool:
    """Does a counterexample stay one when each point gets a further, constant coordinate?"""
    if scope.has_axes:
        return False
    if question.in_distance is not None:
        return True
    with suppress(Stuck):
        expr = read(question.tree, replace(scope, most=None, by_axis=False), question.values).expr
        folds = (part for part in expr.walk() if part.op in OVER_COORDINATES)
        return not expr.uses & DIMENSION and all(_ignores_zeros(fold, scope) for fold in folds)
    return False


def _ignores_zeros(fold: Expr, scope: Scope) -> bool:
    each = fold.args[0]
    value = _at_a_zero_coordinate(each)
    neutrals = {"sum": ZERO, "prod": ONE}
    if bounds(each).low >= 0:
        neutrals["largest"] = ZERO
    return value == neutrals.get(fold.op) and scope.interval(None).holds(Fraction(0))


def _at_a_zero_coordinate(expr: Expr) -> Expr:
    """An inner sum runs over coordinates of its own, and stays as it is."""
    if not expr.uses & EACH:
        return expr
    return rebuilt(expr, _at_a_zero_coordinate) if expr.args else ZERO


@dataclass
class Survey:
    """`proofs` is in order of rising dimension."""

    question: Question
    scope: Scope
    search: PointSearch | None  # without one, only arguments and small sets are tried
    widens: bool = True  # carry each proof of validity to more dimensions
    proofs: list[Proof] = field(default_factory=list)
    attempts: list[Methods] = field(default_factory=list)

    def run(self) -> "Survey":
        """Upwards from the lowest dimension, for as long as each is quickly decided, and then in a few beyond."""
        dim, last = self.scope.fewest, self.scope.most or MAX_DIM
        if dim == last:
            self._decide(dim)
            return self
        while proof := self._decide(dim, quickly=True, share=0.3):
            if proof.scope.most is None or proof.scope.most >= last or len(self.proofs) >= _MOST_PROOFS:
                return self
            is_enough = self.search is None or self.question.spans  # another dimension may fail at other values
            if not proof.valid and (is_enough or fails_in_more_dimensions(self.question, proof.scope)):
                return self
            dim = proof.scope.most + 1
        for at, further in enumerate(_FURTHER):
            if dim + further > last or not all(proof.valid for proof in self.proofs):
                break
            self._decide(dim + further, share=(len(_FURTHER) - at) ** -0.5)
        return self

    def _decide(self, dim: int, *, quickly: bool = False, share: float = 1.0) -> Proof | None:
        methods = Methods(self.question, self.scope.in_dimension(dim), self.search)
        self.attempts.append(methods)
        with attempt(seconds_left() * share):
            proof = (methods.run(quickly=quickly) if self.search else methods.argued()).proof
        if proof and proof.valid:
            proof = widened(self.question, proof) if self.widens else proof
            self.proofs = [each for each in self.proofs if not (each.valid and proof.scope.covers(each.scope))]
        if proof:
            self.proofs.append(proof)
        return proof
