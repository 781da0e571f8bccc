"""From a user's arguments to an answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mercer.counterexamples.formula import parse_formula
from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, OnFloats, as_written
from mercer.runtime.calls import quiet
from mercer.runtime.limits import OutOfTime, TimedOut, attempt, seconds_left
from mercer.subject.domains import MAX_COORDINATE, MAX_DIM
from mercer.validity.answers import Counterexample, Inquiry, Proved, Split
from mercer.validity.deriving import Deriver, least_dimension
from mercer.validity.dimensions import Survey, fails_in_more_dimensions, widened
from mercer.validity.intended import suggestion
from mercer.validity.methods import QUICK_EFFORT, Decision
from mercer.validity.ranges import split_span
from mercer.validity.referee import refereed, refereed_range
from mercer.validity.trusted.algebra.stuck import trying
from mercer.validity.trusted.derivation import Part, Proof
from mercer.validity.trusted.question import Question, Scope

if TYPE_CHECKING:
    from mercer.validity.recovery import Code

_GUARDED = "as it stands the formula is not valid, but a guard or a rounded constant in the code could explain that"
TOO_DEEP = "the formula is nested too deeply for the prover"
_SUGGESTING = 0.1  # of the budget


@dataclass(frozen=True)
class Request:
    kernel: object
    scope: Scope
    parameters: Mapping[str, Any]
    kind: str = "kernel"
    style: str = "auto"
    seconds: float = 5.0  # by the clock, that a call of code may take


def scope_of(dim: object, low: Any, high: Any, sphere: Any) -> Scope:
    if dim is not None and (isinstance(dim, bool) or not isinstance(dim, Integral) or not 1 <= int(dim) <= MAX_DIM):
        raise InputError(f"dim must be a whole number from 1 to {MAX_DIM:,}, not {dim!r}")
    lows, highs = _exact("low", low, -math.inf), _exact("high", high, math.inf)
    [radius, *others] = _exact("the radius", sphere) or [None]
    if others:
        raise InputError("the radius must be one number")
    listed = max(len(lows or "1"), len(highs or "1"))
    count = int(dim) if isinstance(dim, Integral) else listed if listed > 1 else None
    return Scope(count or (2 if radius else 1), count, lows, highs, radius).validated()


def _exact(name: str, values: Any, unbounded: float | None = None) -> tuple[Fraction, ...] | None:
    entries = [] if values is None else list(np.ravel(np.array(values, dtype=object)))
    if values is None or (entries and all(isinstance(each, Real) and each == unbounded for each in entries)):
        return None
    if not entries or not all(isinstance(each, Real) and abs(float(each)) <= MAX_COORDINATE for each in entries):
        raise InputError(f"{name} must be finite real numbers, at most {MAX_COORDINATE:g} in size, not {values!r}")
    return tuple(map(as_written, entries))


def _checked_budget(budget: object) -> float:
    if not isinstance(budget, Real) or not 0 < float(budget) < math.inf:
        raise InputError(f"budget must be a positive number of seconds, not {budget!r}")
    return float(budget)


def _kind(request: Request) -> Literal["kernel", "variogram"]:
    if request.kind not in ("kernel", "variogram"):
        raise InputError(f'kind must be "kernel" or "variogram", not {request.kind!r}')
    return "kernel" if request.kind == "kernel" else "variogram"


def _about_formula(request: Request, varied: str) -> Inquiry:
    kernel = request.kernel
    source, known = (kernel.text, kernel.parameters) if isinstance(kernel, Formula) else (str(kernel), {})
    formula = parse_formula(source, {**known, **request.parameters})
    if varied and not any(node.name == varied for node in formula.tree.walk()):
        raise InputError(f"the formula has no parameter {varied!r} to vary")
    fixed = {name: value for name, value in formula.exact_parameters.items() if name != varied}
    question = Question(formula.tree, _kind(request), fixed, varied)
    return Inquiry(formula.text, question.kind, _fitted(formula, question, request.scope), question, formula.text)


def _fitted(formula: Formula, question: Question, scope: Scope) -> Scope:
    """With only the dimensions in which the formula is a number, such as 1 for min(x, z)."""

    def problem(dim: int) -> InputError | None:
        try:
            OnFloats(np.ones((1, dim)), np.ones((1, dim)), formula.exact_parameters).number(formula.tree)
        except InputError as error:
            return error
        return None

    first = max(scope.fewest, least_dimension(question))
    widths = [len(node.args) for node in formula.tree.walk() if node.op == "vector"]
    tried = (
        [scope.fewest]
        if scope.most
        else sorted({first, first + 1, first + 2, *(each for each in widths if each >= first)})
    )
    if not (dims := [dim for dim in tried if not problem(dim)]):
        raise problem(tried[0]) or InputError
    return replace(scope, fewest=first) if len(dims) == len(tried) > 1 else scope.in_dimension(dims[-1])


def _code(request: Request, varied: str = "") -> "Code":
    # Tracing and the adapters are of no use to a formula, and take time to load.
    from mercer.validity.recovery import Code

    return Code(request.kernel, request.parameters, request.style, varied, _kind(request), request.seconds)


def _about_code(request: Request, varied: str) -> Inquiry:
    return _code(request, varied).inquiry(request.scope)


def _inquiry(request: Request, varied: str = "") -> Inquiry:
    return (_about_formula if isinstance(request.kernel, str | Formula) else _about_code)(request, varied)


def answer(request: Request, budget: object) -> Proved:
    seconds = _checked_budget(budget)
    request = replace(request, seconds=seconds)
    inquiry = _inquiry(request)
    if (question := inquiry.question) is None:
        return Proved(**vars(inquiry))
    with attempt(seconds * (1 - _SUGGESTING)) as whole:
        survey = Survey(question, inquiry.scope, widens=not inquiry.is_for_one_dimension).run()
        proofs, last = survey.proofs, survey.decisions[-1]
        obstacle = next(filter(None, (each.obstacle for each in survey.decisions if not each.proof)), "")
        obstacle = "the budget ran out" + f"; {obstacle}" * bool(obstacle) if last.out_of_time else obstacle
        if whole.too_deep:
            obstacle = TOO_DEEP
        refutation = next((proof for proof in proofs if not proof.valid), None)
        if refutation and inquiry.inexact and not _fails_as_code(request, question, refutation):
            proofs, obstacle = [proof for proof in proofs if proof.valid], _GUARDED
    tried = tuple({name: None for each in survey.decisions for name in each.tried})
    found = Proved(**vars(replace(inquiry, obstacle=obstacle)), proofs=tuple(proofs), tried=tried)
    found = refereed(found)
    if inquiry.is_code:
        found = _refereed_on_code(request, _code(request).confirmed(found))
    if found.verdict != "unknown":
        return _with_reach(found)
    with attempt(seconds * _SUGGESTING):
        return replace(found, suggestion=suggestion(question, inquiry.scope, is_code=inquiry.is_code))


def _refereed_on_code(request: Request, found: Proved) -> Proved:
    """Tracing may have missed a branch, so the code itself must pass where its formula is valid."""
    from mercer.counterexamples.search import quiet_numerics
    from mercer.validity.large_sets import on_code

    proof = next((proof for proof in found.proofs if proof.valid), None)
    if proof is None or found.refutation:
        return found
    scope = found.scope.in_dimension(max(found.scope.fewest, min(found.scope.most or 2, proof.scope.most or 2)))
    try:
        with quiet(), quiet_numerics():
            result = on_code(_code(request).adapted(scope).matrix, found.kind, scope)
    except TimedOut:
        return replace(found, proofs=(), obstacle="the code did not return in the time allowed")
    if result is None:
        return found
    doubted = replace(found, proofs=(), obstacle="on some points the code does not follow that formula")
    if not result.found:
        return doubted
    exact = tuple(tuple(map(as_written, row)) for row in result.points), tuple(map(as_written, result.weights))
    enclosure = result.enclosure or f"{result.value:.6g}"
    return replace(
        doubted, witness=Counterexample(result.points, result.weights, *exact, enclosure, proved=result.proved)
    )


def _fails_as_code(request: Request, question: Question, refutation: Proof) -> bool:
    """The search tells a guard from a fault by how the code behaves."""
    from mercer.validity.large_sets import search_of_code

    try:
        return search_of_code(_code(request).adapted(refutation.scope).matrix, question, refutation.scope)
    except TimedOut:
        return False


def _with_reach(found: Proved) -> Proved:
    refuted = [proof.scope for proof in found.proofs if not proof.valid]
    if found.question and refuted and not found.is_for_one_dimension:
        with trying(1.0):
            highest = max(refuted, key=lambda scope: scope.fewest)
            return replace(found, fails_above=fails_in_more_dimensions(found.question, highest))
    return found


def before_search(request: Request, seconds: float) -> Proved | None:
    """For a formula: a proof that it is valid on the whole domain, if the rules give one at once."""
    inquiry = _inquiry(request)
    with trying(seconds):
        if inquiry.question and (proof := Deriver(inquiry.question).validity(inquiry.scope, QUICK_EFFORT)):
            found = refereed(Proved(**vars(inquiry), proofs=(widened(inquiry.question, proof),)))
            return found if found and not proof.scope.omitted else None
    return None


def after_search(request: Request, seconds: float) -> Proved | None:
    """For a formula in one dimension: points that floats cannot show, or that its spectrum proposes."""
    inquiry = _inquiry(request)
    with attempt(seconds):
        proof = inquiry.question and Decision(inquiry.question, inquiry.scope).beyond_floats()
    return Proved(**vars(inquiry), proofs=(proof,)) if proof else None


def by_argument(request: Request, seconds: float) -> Proved | None:
    """A refutation in the lowest dimension that has one, with no search for points. None for code with a guard."""
    inquiry = _inquiry(request)
    if inquiry.question is None or inquiry.inexact:
        return None
    with attempt(seconds):
        proofs = Survey(inquiry.question, inquiry.scope, by_argument=True).run().proofs
    found = Proved(**vars(inquiry), proofs=tuple(proofs))
    return _with_reach(found) if found.refutation else None


def split(request: Request, parameter: str, span: Any, budget: object) -> Split:
    ends, seconds = _exact("the span", span) or (), _checked_budget(budget)
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"the span must be two numbers, the lower first, not {span!r}")
    request = replace(request, seconds=seconds)
    if parameter in request.parameters:
        raise InputError(f"{parameter} is varied, so it cannot also be given a value")
    inquiry = _inquiry(
        replace(request, parameters={**request.parameters, parameter: float(ends[0] + 0.618 * (ends[1] - ends[0]))}),
        parameter,
    )
    if inquiry.scope.fewest != inquiry.scope.most:
        raise InputError("a range depends on the dimension: give dim, or --dim")
    if inquiry.question is None:
        return Split(
            **vars(inquiry), parameter=parameter, parts=(Part(ends[0], ends[0]), Part(*ends), Part(ends[1], ends[1]))
        )
    with attempt(seconds):
        parts = split_span(inquiry.question, inquiry.scope, *ends)
        obstacle = "the budget ran out" if seconds_left() < seconds / 20 else ""
    if inquiry.inexact:
        parts = [replace(part, proof=None) if part.verdict == "invalid" else part for part in parts]
    return refereed_range(Split(**vars(replace(inquiry, obstacle=obstacle)), parameter=parameter, parts=tuple(parts)))


def replay(path: Path, budget: object) -> Proved | Split:
    from mercer.validity.stored import replayed  # pydantic is slow to load

    try:
        with attempt(_checked_budget(budget)):
            found = replayed(path)
    except OutOfTime:
        raise InputError(f"the budget is too short to replay {path}; raise --budget") from None
    return _with_reach(refereed(found)) if isinstance(found, Proved) else refereed_range(found)
