"""Find a derivation for a question, in whichever reading of its domain allows one."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import OnFloats
from mercer.validity.tactics.moves import OutOfEffort, Prover, Tactics
from mercer.validity.tactics.order import TACTICS
from mercer.validity.trusted.algebra.display import text
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import DIMENSION
from mercer.validity.trusted.checker import Undischarged, checked, is_undefined_where_omitted, ways_to_meet
from mercer.validity.trusted.claims import Claim, Inference, Rule, claim
from mercer.validity.trusted.derivation import Proof, steps_of
from mercer.validity.trusted.forms.features import summands
from mercer.validity.trusted.question import Omitted, Question, Scope, entries_of
from mercer.validity.trusted.reading import Requirement, read

_MOST_AXES = 100  # that are written out one by one
_FEW_AXES = 6  # that are written out even if the formula can be read without
_MOST_REQUIREMENTS = 12
_REFUTING_EFFORT = 10_000  # moves; never reached
_OMISSIONS: tuple[Omitted, ...] = ("origin", "zeros")


@dataclass
class Deriver:
    """`obstacles` says what stood in the way, by the ends of the box or the radius that was tried."""

    question: Question
    obstacles: dict[object, str] = field(default_factory=dict)
    _plainly_false: set[Scope] = field(default_factory=set)
    _dead_ends: set[Scope] = field(default_factory=set)

    def validity(
        self,
        scope: Scope,
        effort: float,
        only: Collection[Rule] = (),
        *,
        as_given: bool = False,
        tactics: Tactics = TACTICS,
    ) -> Proof | None:
        readings = [scope] if as_given else self._readings(scope, valid=True)
        for reading in readings:
            if reading in self._dead_ends or any(map(reading.covers, self._plainly_false)):
                continue
            prover = Prover(tactics, reading, effort, only)
            with suppress(OutOfEffort):
                if (proof := self._derived(reading, True, prover)) and not (scope.radius and proof.scope.omitted):
                    return proof
                if not (only or prover.cut_short):
                    self._dead_ends.add(reading)
        return None

    def refutation(self, scope: Scope, tactics: Tactics = TACTICS) -> Proof | None:
        if not self.question.is_exact:
            return None
        for reading in self._readings(scope, valid=False):
            if proof := self._derived(reading, False, Prover(tactics, reading, _REFUTING_EFFORT)):
                return proof
        return None

    def _readings(self, scope: Scope, *, valid: bool) -> Iterator[Scope]:
        """With whole vectors, and then axis by axis. A proof of validity may be about more points or dimensions."""
        domains = _wider(scope) if valid else [scope]
        for domain in domains:
            whole = domain
            if valid and not domain.has_axes:
                fewest = min(least_dimension(self.question), domain.fewest)
                whole = replace(domain, fewest=max(fewest, 2 if domain.radius else 1))
            try:
                expr = read(self.question.tree, whole, self.question.values).expr
            except Stuck:
                most_axes = _MOST_AXES
            else:
                yield domain if expr.uses & DIMENSION and domain.most else whole
                most_axes = _FEW_AXES if self._axes_matter(domain, valid) else 0
                if self.question.outputs > domain.fewest:  # they may be derivatives
                    most_axes = _MOST_AXES
            if domain.fewest == domain.most and domain.fewest <= most_axes:
                yield replace(domain, by_axis=True)

    def _axes_matter(self, domain: Scope, valid: bool) -> bool:
        if domain.radius:
            return False
        return self.question.in_distance is None or domain.most == 1 or not (valid or domain.is_uniform)

    def _derived(self, scope: Scope, valid: bool, prover: Prover) -> Proof | None:
        question = self.question
        kind = question.claimed(valid)
        try:
            reading = read(question.tree, scope, question.values)
            if prover.is_plainly_false(claim(kind, reading.expr)):
                self._plainly_false.add(scope)
                return None
            lemmas = [_lemma(prover, each) for each in reading.unsettled[:_MOST_REQUIREMENTS]]
            if (conclusion := prover.prove(goal := claim(kind, reading.expr))) is None:
                self._explain(scope, f"no rule covers {text(_uncovered(prover, goal).expr)}" if valid else "")
                return None
            for _ in range(_MOST_REQUIREMENTS):
                try:
                    return checked(question, Proof(valid, scope, steps_of([*lemmas, conclusion])))
                except Undischarged as missing:
                    lemmas.append(_lemma(prover, missing.requirement))
        except Undischarged as missing:
            if proof := self._without_some_points(scope, valid, prover):
                return proof
            self._explain(scope, f"it may not be defined everywhere: {missing}")
        except Stuck as error:
            self._explain(scope, str(error))
        return None

    def _explain(self, scope: Scope, obstacle: str) -> None:
        if obstacle:
            self.obstacles.setdefault((scope.low, scope.high, scope.radius), obstacle)

    def _without_some_points(self, scope: Scope, valid: bool, prover: Prover) -> Proof | None:
        if not valid or scope.omitted or scope.radius is not None:
            return None
        for omitted in _OMISSIONS:
            smaller = replace(scope, omitted=omitted)
            fresh = Prover(prover.tactics, smaller, prover.effort, prover.only)
            if is_undefined_where_omitted(self.question, smaller) and (proof := self._derived(smaller, valid, fresh)):
                return proof
        return None


def _wider(scope: Scope) -> list[Scope]:
    """The scope, the same with the origin in it, and all of space."""
    if scope.radius is not None or scope.unbounded:
        return list(dict.fromkeys([scope, replace(scope, radius=None)]))
    low = None if scope.low is None else tuple(min(Fraction(0), end) for end in scope.low)
    high = None if scope.high is None else tuple(max(Fraction(0), end) for end in scope.high)
    return list(dict.fromkeys([scope, replace(scope, low=low, high=high), replace(scope, low=None, high=None)]))


def least_dimension(question: Question) -> int:
    spans = [node.span for node in question.tree.walk() if node.op == "slice" and node.args[0].op != "vector"]
    return max((start + 1 if stop is None else stop for start, stop in spans), default=1)


def fitted(question: Question, scope: Scope) -> Scope:
    """With only the dimensions in which the formula is a number, such as 1 for min(x, z)."""
    values = question.at(*question.trials(1)).parameters
    entries = [entry for row in entries_of(question.tree) for entry in row]

    def problem(dim: int) -> InputError | None:
        try:
            list(map(OnFloats(np.ones((1, dim)), np.ones((1, dim)), values).number, entries))
        except InputError as error:
            return error
        return None

    first = max(scope.fewest, least_dimension(question))
    widths = [len(node.args) for entry in entries for node in entry.walk() if node.op == "vector"]
    tried = [scope.fewest]
    if scope.most is None:
        tried = sorted({first, first + 1, first + 2, *(each for each in widths if each >= first)})
    dims = [dim for dim in tried if not problem(dim)]
    if not dims:
        raise problem(tried[0]) or InputError
    if scope.most is None and dims == tried:
        return replace(scope, fewest=first)
    return scope.in_dimension(dims[-1])


def _lemma(prover: Prover, requirement: Requirement) -> Inference:
    for kind, expr in ways_to_meet(requirement):
        if found := prover.prove(claim(kind, expr)):
            return found
    raise Undischarged(requirement)


def _uncovered(prover: Prover, goal: Claim) -> Claim:
    """The one term or factor that failed, as far down as there is just one."""
    if goal.kind == "block":
        return goal
    parts = summands(goal.expr) if goal.expr.op == "add" else [each for each in goal.expr.factors if not each.constant]
    failed = [part for part in map(goal.about, parts) if part != goal and not prover.prove(part)]
    if len(failed) == 1 and len(parts) > 1 and not prover.is_plainly_false(failed[0]):
        return _uncovered(prover, failed[0])
    return goal
