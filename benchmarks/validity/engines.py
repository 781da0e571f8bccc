"""Fuzz the prover: `python -m benchmarks.validity.engines FIRST COUNT [families]`.

The prover runs with neither the referee nor the quick look in floats, so that the rules' own conditions are all that
stops a false proof. A proof of validity must then survive every search for points, and a refutation must not be of a
formula that is valid by construction, or by a proof.
"""

import logging
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from unittest import mock

import numpy as np

from benchmarks.validity.generated import Sample, generated, of_families
from mercer.deciding import search_formula
from mercer.errors import InputError
from mercer.formulas.evaluation import as_written
from mercer.formulas.parser import parse
from mercer.formulas.printing import as_text
from mercer.runtime.limits import attempt
from mercer.validity import referee
from mercer.validity.asking import scope_of
from mercer.validity.deriving import Deriver, fitted
from mercer.validity.dimensions import fails_in_more_dimensions, widened
from mercer.validity.ranges import split_span
from mercer.validity.small_sets import among_small_sets
from mercer.validity.suggestions import Nearby
from mercer.validity.tactics.moves import Tactics
from mercer.validity.tactics.order import ENDS_FIRST, SLOW_TACTICS, TACTICS
from mercer.validity.trusted.algebra.intervals import Interval, between
from mercer.validity.trusted.algebra.stuck import Stuck, trying
from mercer.validity.trusted.derivation import Proof
from mercer.validity.trusted.point_sets import PointSet, refuting_value
from mercer.validity.trusted.question import Question, Scope

_EFFORT = 60  # moves, which is enough for nine proofs in ten
_SECONDS = 0.5  # of processor time, for one step
_MEMBERS = 5  # of a family, that are challenged
_SUGGESTIONS = 4  # one refuted formula in this many has its suggestion challenged
_IN_A_PART = Fraction(1, 100), Fraction(1, 2), Fraction(99, 100)


class FalseVerdict(Exception):
    pass


def outcome(case: Sample) -> str:
    """One of "valid", "invalid", "range", "for all", "undecided" and "refused", or else `FalseVerdict`."""
    tree = parse(case.formula, ["a", *case.for_all])
    scope = scope_of(case.dim, case.domain.get("low"), case.domain.get("high"), case.domain.get("sphere"))
    spans = {
        name: between(*(end if np.isinf(end) else as_written(end) for end in ends))
        for name, ends in case.for_all.items()
    }
    question = Question(tree, "kernel" if case.kind == "kernel" else "variogram", {}, "a" if case.span else "", spans)
    try:
        fitted(replace(question, parameters={"a": Fraction(1)}), scope)
    except InputError:  # such as x[1] on the line
        return "refused"
    blind = mock.patch("mercer.validity.tactics.moves.is_plausible", return_value=True)
    with blind, np.errstate(all="ignore"), attempt(np.inf) as whole:
        if case.span:
            result = _of_range(question, scope, case.span)
        elif spans:
            result = _of_family(question, scope)
        else:
            result = _of_formula(question, scope, case.is_valid)
    if whole.too_deep:
        raise FalseVerdict("the prover recursed without end")
    return result


def _of_formula(question: Question, scope: Scope, is_valid: bool) -> str:
    if proof := _validity(question, scope):
        with attempt(_SECONDS):
            _challenge_validity(question, scope, widened(question, proof))
        return "valid"
    if refutation := _refutation(question, scope, with_points=is_valid):
        if is_valid:
            raise FalseVerdict(f"it is valid by construction, yet refuted by {_method(refutation)}")
        _challenge_reach(question, scope)
        if len(as_text(question.tree)) % _SUGGESTIONS == 0:
            _challenge_suggestion(question, scope)
        return "invalid"
    return "undecided"


def _of_family(question: Question, scope: Scope) -> str:
    """A refutation names its values, and so is that of an ordinary formula."""
    if (proof := _validity(question, scope, ENDS_FIRST if len(question.spans) == 1 else TACTICS)) is None:
        return "undecided"
    rng = random.Random(0)
    for _ in range(_MEMBERS):
        _challenge_validity(
            question.at({name: _member(rng, span) for name, span in question.spans.items()}), scope, proof
        )
    return "for all"


def _member(rng: random.Random, span: Interval) -> Fraction:
    """Often near an end, and drawn in another way than the prover's and the referee's."""
    share = Fraction(rng.choice([1, 30, 500, 970, 999, rng.randrange(1, 1000)]), 1000)
    if span.finite:
        return Fraction(span.low + share * (span.high - span.low))
    odds = as_written(f"{float(share / (1 - share)):.3g}")
    if span.low > -np.inf:
        return Fraction(span.low + odds)
    return Fraction(span.high - odds) if span.high < np.inf else rng.choice([-1, 0, 1]) * odds


def _of_range(question: Question, scope: Scope, span: tuple[float, float]) -> str:
    with attempt(2 * _SECONDS):
        parts = split_span(question, scope, as_written(span[0]), as_written(span[1]), search_formula)
    for part in parts:
        for value in {part.low + share * (part.high - part.low) for share in _IN_A_PART}:
            if part.proof and part.proof.valid:
                _challenge_validity(question.about(value, value), scope, part.proof)
            elif part.proof and _validity(question.about(value, value), scope):
                raise FalseVerdict(f"at a = {value} it is proved valid, yet refuted by {_method(part.proof)}")
            elif part.proof and part.proof.points:
                try:
                    refuting_value(question.about(value, value), scope, part.proof.points)
                except Stuck:
                    raise FalseVerdict(f"at a = {value} the points that refute its interval do not fail") from None
    return "range"


def _validity(question: Question, scope: Scope, tactics: Tactics = TACTICS) -> Proof | None:
    with trying(_SECONDS):
        return Deriver(question).validity(scope, _EFFORT * question.outputs, tactics=tactics)
    return None


def _refutation(question: Question, scope: Scope, *, with_points: bool) -> Proof | None:
    """Points are checked on the formula itself, so they matter only where it is thought valid."""
    with trying(_SECONDS):
        if proof := Deriver(question).refutation(scope):
            return proof
        if with_points and (points := among_small_sets(question, scope, thorough=False)):
            return Proof(False, scope, points=points)
        return Deriver(question).refutation(scope, SLOW_TACTICS)
    return None


def _challenge_validity(question: Question, scope: Scope, proof: Proof) -> None:
    about = f"with {dict(question.parameters)} it is proved by {_method(proof)}"
    with trying(np.inf):
        if found := referee.objection(question, scope, proof.scope):
            raise FalseVerdict(f"{about}, yet {found.reason}")
        if any(_fails_on(question, scope, points) for points in _large_clouds(scope)):
            raise FalseVerdict(f"{about}, yet fails on a large cloud")
    if refutation := _refutation(question, scope, with_points=True):
        raise FalseVerdict(f"{about}, yet refuted by {_method(refutation)}")


def _challenge_reach(question: Question, scope: Scope) -> None:
    with trying(_SECONDS):
        higher = scope.in_dimension(scope.fewest + 2)
        if question.in_distance is None and fails_in_more_dimensions(question, scope) and _validity(question, higher):
            raise FalseVerdict(f"it is said to fail in every higher dimension, yet is valid in {higher.fewest}")


def _challenge_suggestion(question: Question, scope: Scope) -> None:
    with mock.patch("mercer.validity.suggestions.objection", return_value=None):
        found = Nearby(question, scope, _SECONDS, is_refuted=True).suggestion
    if found is not None:
        other = Question(parse(found.formula), question.kind)
        if (proof := Deriver(other).validity(scope, np.inf)) is None:
            raise FalseVerdict(f"its suggestion {found.formula} has no proof")
        _challenge_validity(other, scope, proof)


def _method(proof: Proof) -> str:
    return ", ".join(dict.fromkeys(step.rule for step in proof.steps)) or "points"


def _large_clouds(scope: Scope) -> Iterator[np.ndarray]:
    """The referee's sets, four neighbours at a time, so that each mixes scales."""
    sets = referee.point_sets(scope)
    for start in range(0, len(sets), 4):
        yield sets[start : start + 4].reshape(-1, scope.fewest)


def _fails_on(question: Question, scope: Scope, points: np.ndarray) -> bool:
    """In floats, and then in exact arithmetic."""
    for _, direction in referee.suspects(referee.grams_on(question, points[None]), question.kind):
        if direction is not None:
            weights = list(map(as_written, direction))
            weights[0] -= sum(weights) if question.kind == "variogram" else 0
            with suppress(Stuck):
                exact = tuple(tuple(map(as_written, row)) for row in points)
                refuting_value(question, scope, PointSet.of_rows(question, exact, range(len(weights)), weights))
                return True
    return False


def main(first: int, count: int, draw: Callable[[int], Sample]) -> None:
    referee.LOG.setLevel(logging.CRITICAL)
    seen, tally = set[str](), Counter[str]()
    for seed in range(first, sys.maxsize):
        if str(case := draw(seed)) in seen:
            continue
        seen.add(str(case))
        try:
            tally[outcome(case)] += 1
        except Exception as error:
            tally[type(error).__name__] += 1
            print(f"{type(error).__name__} at seed {seed}: {error}\n    {case}", flush=True)
        judged = len(seen) - tally["refused"]
        if len(seen) % 1000 == 0 or judged == count:
            print(f"up to seed {seed}: {dict(tally)}", flush=True)
        if judged == count:
            return


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), of_families if sys.argv[3:] == ["families"] else generated)
