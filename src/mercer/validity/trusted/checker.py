"""Replay a proof from its text. This imports no tactic, and every verdict passes through it."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from flint import arb, ctx

from mercer.errors import InputError
from mercer.formulas.parser import parse
from mercer.validity.trusted.algebra.bounds import BITS, bounds
from mercer.validity.trusted.algebra.building import multiply, negate
from mercer.validity.trusted.algebra.display import text
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE, Interval
from mercer.validity.trusted.algebra.rewriting import equal
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import Expr, T, variable
from mercer.validity.trusted.claims import RULES, VARIABLE_RANGES, Claim, Kind, applied, claim
from mercer.validity.trusted.derivation import Proof, Step
from mercer.validity.trusted.point_sets import gram, refuting_value
from mercer.validity.trusted.question import Question, Scope, entries_of
from mercer.validity.trusted.reading import Reading, Requirement, is_whole_vector, read
from mercer.validity.trusted.rules import (
    closure,
    line,
    monotone_and_series,
    norms,
    outputs,
    profiles,
    refuting,
    sphere,
    symmetry,
    variograms,
)

DEEPEST = 250  # of a step's formula, in which a long sum counts as nested
# Importing them declares the rules.
RULE_MODULES = (
    closure,
    monotone_and_series,
    line,
    norms,
    outputs,
    profiles,
    sphere,
    symmetry,
    variograms,
    refuting,
)
_SHOWN_DIGITS = 8  # of the enclosure of vᵀKv


class Undischarged(Stuck):
    """An expression is used where it has not been shown to be defined."""

    def __init__(self, requirement: Requirement) -> None:
        super().__init__(f"it has not been shown that {text(requirement.expr)} {requirement.relation} 0")
        self.requirement = requirement


def checked(question: Question, proof: Proof) -> Proof:
    """The proof with its reasons filled in, or `Stuck` with the first thing that is wrong."""
    if not (proof.steps or proof.points) or (proof.valid and proof.points):
        raise Stuck("it has no steps")
    if proof.scope.by_axis and proof.scope.fewest != proof.scope.most:
        raise Stuck("it names no one dimension")
    if proof.values and (proof.valid or question.varied):
        raise Stuck("it is about single values of the parameters, and not about all")
    if not all(name in question.spans and question.spans[name].holds(value) for name, value in proof.values.items()):
        raise Stuck("its values of the parameters do not lie in their intervals")
    question = question.at(proof.values)
    if proof.points:
        proof = replace(proof, enclosure=refuting_value(question, proof.scope, proof.points).str(_SHOWN_DIGITS))
    return replace(proof, steps=_replayed(question, proof)) if proof.steps else proof


def _replayed(question: Question, proof: Proof) -> tuple[Step, ...]:
    scope = proof.scope
    claims: list[Claim] = []
    steps = []
    if not proof.valid and (not question.is_exact or scope.fewest != scope.most):
        raise Stuck("a refutation must be in one dimension, and cannot rest on a rounded number")
    entries = (entry for row in entries_of(question.tree) for entry in row)
    if scope.most != 1 and any(map(is_whole_vector, entries)):  # its coordinates may cancel in the normal form
        raise Stuck("it is a vector, not a number")
    if scope.omitted and not is_undefined_where_omitted(question, scope):
        raise Stuck("it leaves out points at which the formula is defined")
    for number, step in enumerate(proof.steps, start=1):
        try:
            conclusion, reason = _step(question, scope, step, claims)
        except Undischarged:
            raise
        except (Stuck, InputError) as error:
            raise Stuck(f"step {number} does not follow: {error}") from None
        claims.append(conclusion)
        steps.append(replace(step, reason=reason))
    whole = read(question.tree, scope, question.values)
    _require_discharged(whole.unsettled, claims)
    if claims[-1].kind != question.claimed(proof.valid) or not equal(claims[-1].expr, whole.expr).shown:
        raise Stuck("its last step is not about the formula")
    return tuple(steps)


def _step(question: Question, scope: Scope, step: Step, earlier: Sequence[Claim]) -> tuple[Claim, str]:
    def expression(source: str, span: Interval = NONNEGATIVE) -> Expr:
        values = {"t": variable(span), **question.free}
        reading: Reading = read(parse(source, values, DEEPEST), scope, values, each=True)
        _require_discharged((each for each in reading.unsettled if not each.expr.uses & T), earlier)
        return reading.expr

    if step.rule not in RULES or not all(0 < number <= len(earlier) for number in step.premises):
        raise Stuck("it cites an unknown rule, or a step that does not come before it")
    rule = RULES[step.rule]
    premises = [earlier[number - 1] for number in step.premises]
    limit = None if step.limit is None else expression(step.limit)
    conclusion = claim(step.kind, expression(step.expression, VARIABLE_RANGES.get(step.kind, NONNEGATIVE)), limit)
    given = {name: expression(source) for name, source in step.given.items()}
    try:
        inspect.signature(rule.check).bind(conclusion, *premises, **given)
    except TypeError as error:
        raise Stuck(str(error)) from None
    remarks = {**given, **(applied(rule, conclusion, premises, given) or {})}
    words = {name: value if isinstance(value, str) else text(value) for name, value in remarks.items()}
    return conclusion, rule.reason.format(**words)


def _require_discharged(requirements: Iterable[Requirement], claims: Sequence[Claim]) -> None:
    for requirement in requirements:
        if not any(
            each.kind == kind and equal(each.expr, expr).shown
            for kind, expr in ways_to_meet(requirement)
            for each in claims
        ):
            raise Undischarged(requirement)


def ways_to_meet(requirement: Requirement) -> list[tuple[Kind, Expr]]:
    """Any one of these claims will do. Positive factors may be left out, and a positive base has positive powers."""
    expr, relation = requirement.expr, requirement.relation
    rest = multiply(*(factor for factor in expr.factors if not bounds(factor).positive.shown))
    ways: list[tuple[Kind, Expr]] = []
    for form in dict.fromkeys([expr, rest]):
        if relation == ">=":
            ways.append(("nonnegative", form))
        ways.append(("positive", form))
        if relation == "!=":
            ways.append(("positive", negate(form)))
    return [*ways, ("positive", rest.args[0])] if rest.op == "power" else ways


def is_undefined_where_omitted(question: Question, scope: Scope) -> bool:
    """At the origin, or with each of the first few coordinates zero in turn."""
    dim = max(scope.fewest, min(scope.most or 2, 2))
    inside = [min(max(Fraction(1), span.low), span.high) for span in map(scope.interval, range(dim))]
    zeroed = [range(dim)] if scope.omitted == "origin" else [[axis] for axis in range(min(dim, 4))]
    points = [tuple(Fraction(0) if axis in axes else value for axis, value in enumerate(inside)) for axes in zeroed]
    question = question.at(*question.trials(1))
    with ctx.workprec(BITS):
        return not any(all(arb(each).is_finite() for each in gram(question, scope, (point,)).flat) for point in points)
