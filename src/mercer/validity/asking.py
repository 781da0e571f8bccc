"""From a user's arguments to an answer."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mercer.counterexamples.formula import parse_formula
from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, as_written
from mercer.formulas.parser import parse
from mercer.runtime.limits import OutOfTime, attempt, seconds_left
from mercer.subject.criteria import Kind
from mercer.subject.domains import MAX_COORDINATE, MAX_DIM
from mercer.subject.libraries.registry import is_of_a_library
from mercer.validity.answers import Inquiry, Proved, Split
from mercer.validity.deriving import Deriver, fitted
from mercer.validity.dimensions import Survey, fails_in_more_dimensions, widened
from mercer.validity.guarded import apart_from_guards, survives_rounding
from mercer.validity.methods import QUICK_EFFORT, Methods, PointSearch
from mercer.validity.ranges import split_span
from mercer.validity.referee import refereed, refereed_range
from mercer.validity.suggestions import Nearby
from mercer.validity.trusted.algebra.intervals import Interval, between, trial_values
from mercer.validity.trusted.algebra.stuck import trying
from mercer.validity.trusted.derivation import Part
from mercer.validity.trusted.question import Question, Scope, is_matrix

if TYPE_CHECKING:
    from mercer.validity.recovery import Code

_SUGGESTING = 0.4  # of the budget, spent after it
_OTHER_VALUES = 0.5  # seconds, for a question that nobody has asked
_NEARLY_OUT = 0.05  # of the budget; each step takes a share of what is left, so some always remains
_GENERIC = 0.618  # of the way along a span: a value that is unlikely to be special


@dataclass(frozen=True)
class Request:
    kernel: object
    scope: Scope
    parameters: Mapping[str, Any]
    kind: Kind = "kernel"
    style: str = "auto"
    seconds: float = 5.0  # of processor time for the prover, and by the clock for each call of code
    for_all: Mapping[str, Interval] | Literal[True] = field(default_factory=dict)  # True for a library's constraints
    outputs: int | None = None


def scope_of(dim: object, low: Any, high: Any, sphere: Any) -> Scope:
    if dim is not None and (isinstance(dim, bool) or not isinstance(dim, Integral) or not 1 <= int(dim) <= MAX_DIM):
        raise InputError(f"dim must be a whole number from 1 to {MAX_DIM:,}, not {dim!r}")
    lows, highs = _exact("low", low, -math.inf), _exact("high", high, math.inf)
    [radius, *others] = _exact("the radius", sphere) or [None]
    if others:
        raise InputError("the radius must be one number")
    count = int(dim) if isinstance(dim, Integral) else None
    for ends in (lows, highs):
        if count is None and ends and len(ends) > 1:
            count = len(ends)
    return Scope(count or (2 if radius else 1), count, lows, highs, radius).validated()


def _exact(name: str, values: Any, unbounded: float | None = None) -> tuple[Fraction, ...] | None:
    entries = [] if values is None else list(np.ravel(np.array(values, dtype=object)))
    if values is None or (entries and all(isinstance(each, Real) and each == unbounded for each in entries)):
        return None
    if not entries or not all(isinstance(each, Real) and abs(float(each)) <= MAX_COORDINATE for each in entries):
        raise InputError(f"{name} must be finite real numbers, at most {MAX_COORDINATE:g} in size, not {values!r}")
    return tuple(map(as_written, entries))


def for_all_values(request: Request, for_all: object) -> Request:
    if for_all is None or isinstance(for_all, bool):
        return replace(request, for_all=True) if for_all else request
    if not isinstance(for_all, Mapping):
        raise InputError(f'for_all takes an interval for each parameter, as in {{"l": (0, math.inf)}}, not {for_all!r}')
    spans = {}
    for name, span in for_all.items():
        ends = list(np.ravel(np.array(span, dtype=object)))
        if (
            not isinstance(name, str)
            or len(ends) != 2
            or not all(isinstance(end, Real) for end in ends)
            or not ends[0] < ends[1]
        ):
            raise InputError(f"the interval of {name} must be two numbers, the lower first, not {span!r}")
        low, high = (
            (_exact(f"the ends of {name}", end, far) or [far])[0]
            for end, far in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if name in request.parameters:
            raise InputError(f"{name} is varied, so it cannot also be given a value")
        spans[name] = between(low, high)
    return replace(request, for_all=spans)


def _about_formula(request: Request, varied: str) -> Inquiry:
    if request.for_all is True:
        raise InputError("a formula has no constraints of its own; give an interval for each parameter, as in l=0:inf")
    kernel, spans = request.kernel, request.for_all
    source, known = (kernel.text, kernel.parameters) if isinstance(kernel, Formula) else (str(kernel), {})
    formula = parse_formula(source, {**known, **request.parameters, **next(trial_values(spans))})
    free = [varied] if varied else list(spans)
    for name in set(free) - {node.name for node in formula.tree.walk()}:
        raise InputError(f"the formula has no parameter {name!r} to vary")
    fixed = {name: value for name, value in formula.exact_parameters.items() if name not in free}
    question = Question(formula.tree, request.kind, fixed, varied, spans)
    _require_outputs(request, question)
    scope = fitted(replace(question, parameters=formula.exact_parameters), request.scope)
    return Inquiry(formula.text, question.kind, scope, question, formula.text)


def _require_outputs(request: Request, question: Question) -> None:
    count = request.outputs
    if count not in (None, question.outputs):
        raise InputError(
            f"with {count} outputs the formula must be a {count} × {count} matrix, written as [[a, b], [c, d]]"
        )
    if is_matrix(question.tree) and (question.kind != "kernel" or question.outputs == 1):
        raise InputError("a matrix of formulas must have two outputs or more, and be a kernel and not a variogram")


def _code(request: Request, varied: str = "", *, briefly: bool = False) -> "Code":
    # Tracing and the adapters are of no use to a formula, and take time to load.
    from mercer.validity.recovery import Code

    symbols: str | dict[str, tuple[Any, Any]] | Literal[True] = varied
    trial = {}
    if request.for_all is True:
        symbols = True
    elif request.for_all:
        symbols = {name: (span.low, span.high) for name, span in request.for_all.items()}
        trial = {} if is_of_a_library(request.kernel) else _as_floats(next(trial_values(request.for_all)))
    how = request.style, symbols, request.kind, request.seconds, request.outputs
    return Code(request.kernel, {**request.parameters, **trial}, *how, briefly=briefly)


def _as_floats(values: Mapping[str, Fraction]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items()}


def _inquiry(request: Request, varied: str = "", *, briefly: bool = False) -> Inquiry:
    if isinstance(request.kernel, str | Formula):
        return _about_formula(request, varied)
    inquiry = _code(request, varied, briefly=briefly).inquiry(request.scope)
    with attempt(request.seconds):
        return apart_from_guards(inquiry, {each.name: as_written(each.value) for each in inquiry.hyperparameters})


def at_values(request: Request, inquiry: Inquiry, values: Mapping[str, Fraction]) -> Request:
    """About the same code, with these values of the hyperparameters that the inquiry has left as symbols."""
    code = _code(request)
    return replace(request, parameters=code.parameters_at(inquiry, values), for_all={})


def values_to_run_at(request: Request, found: Proved) -> dict[str, Fraction] | None:
    """Those that refute the claim, or else any that it covers. None if the code cannot be given any."""
    if found.refutation:
        return dict(found.refutation.values)
    if found.question is not None:
        [plain] = found.question.trials(1)
        present = {each.name: as_written(each.value) for each in found.hyperparameters}
        return {
            name: value if found.question.spans[name].holds(value) else plain[name] for name, value in present.items()
        }
    if request.for_all is True or not request.for_all:
        return {}
    return None if is_of_a_library(request.kernel) else next(trial_values(request.for_all))


def with_other_values(request: Request, found: Proved) -> Proved:
    """A verdict on an object is about its present values. A valid one gets a quick look at the others."""
    if request.for_all or not found.is_code or not is_of_a_library(request.kernel):
        return found
    found = replace(found, is_about_present_values=True)
    if found.verdict != "valid" or found.features is not None:
        return found
    request = replace(request, for_all=True, scope=found.scope)
    with suppress(InputError):
        inquiry = _inquiry(request, briefly=True)
        if inquiry.question is not None and inquiry.hyperparameters:
            with attempt(min(request.seconds, _OTHER_VALUES)):
                survey = Survey(inquiry.question, inquiry.scope, None, widens=not inquiry.is_for_one_dimension).run()
            return replace(found, other_values=_finished(request, Proved(**vars(inquiry), proofs=tuple(survey.proofs))))
    return found


def answer(request: Request, search: PointSearch) -> Proved:
    """By every method, in every dimension that was asked about."""
    inquiry = _inquiry(request)
    if inquiry.question is None:
        return Proved(**vars(inquiry))
    with attempt(request.seconds) as whole:
        survey = Survey(inquiry.question, inquiry.scope, search, widens=not inquiry.is_for_one_dimension).run()
    obstacle = "the formula is nested too deeply for the prover" if whole.too_deep else _obstacle(survey)
    tried = tuple({name: None for each in survey.attempts for name in each.tried})
    found = Proved(**vars(replace(inquiry, obstacle=obstacle)), proofs=tuple(survey.proofs), tried=tried)
    return _finished(request, found)


def _obstacle(survey: Survey) -> str:
    reasons = [each.obstacle for each in survey.attempts if each.obstacle and not each.proof][:1]
    if survey.attempts[-1].out_of_time:
        reasons.insert(0, "the budget ran out")
    return "; ".join(reasons)


def with_suggestion(found: Proved, seconds: float) -> Proved:
    if (question := found.question) is None or found.verdict == "valid" or found.features is not None:
        return found
    if found.is_code:  # as it is printed, and not as it was traced
        with suppress(InputError):
            question = replace(question, tree=parse(found.formula, question.spans))
    nearby = Nearby(question, found.scope, seconds * _SUGGESTING, found.verdict == "invalid")
    return replace(found, suggest=lambda: nearby.suggestion)


def _finished(request: Request, found: Proved) -> Proved:
    found = refereed(found)
    if found.is_code:
        confirmed = _code(request).confirmed(replace(found, question=found.as_written or found.question))
        found = replace(confirmed, question=found.question)
        if found.refutation and not found.inexact:
            found = replace(found, inexact=not survives_rounding(found))
    return _with_reach(found)


def _with_reach(found: Proved) -> Proved:
    refuted = [proof.scope for proof in found.proofs if not proof.valid]
    if found.question and refuted and not found.is_for_one_dimension:
        with trying(1.0):
            highest = max(refuted, key=lambda scope: scope.fewest)
            return replace(found, fails_above=fails_in_more_dimensions(found.question, highest))
    return found


def quick_validity(request: Request) -> Proved | None:
    """For a formula: a proof that it is valid on the whole domain, if the rules give one at once."""
    inquiry = _inquiry(request)
    with trying(request.seconds):
        if inquiry.question and (proof := Deriver(inquiry.question).validity(inquiry.scope, QUICK_EFFORT)):
            found = refereed(Proved(**vars(inquiry), proofs=(widened(inquiry.question, proof),)))
            return found if found and not proof.scope.omitted else None
    return None


def beyond_floats(request: Request) -> Proved | None:
    """For a formula in one dimension: points that floats cannot show, or that its spectrum proposes."""
    inquiry = _inquiry(request)
    if inquiry.question is None:
        return None
    with attempt(request.seconds):
        proof = Methods(inquiry.question, inquiry.scope).beyond_floats()
    return Proved(**vars(inquiry), proofs=(proof,)) if proof else None


def by_argument(request: Request) -> Proved | None:
    """Up to the lowest dimension that has a refutation, with no search for points."""
    inquiry = _inquiry(request)
    if inquiry.question is None or inquiry.inexact:
        return None
    with attempt(request.seconds):
        is_one_dimension = inquiry.scope.fewest == inquiry.scope.most
        proofs = Survey(inquiry.question, inquiry.scope, None, widens=not is_one_dimension).run().proofs
    return _finished(request, Proved(**vars(inquiry), proofs=tuple(proofs)))


def split(request: Request, parameter: str, span: Any, search: PointSearch) -> Split:
    ends = _exact("the span", span) or ()
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"the span must be two numbers, the lower first, not {span!r}")
    if parameter in request.parameters:
        raise InputError(f"{parameter} is varied, so it cannot also be given a value")
    low, high = ends
    trial = {} if is_of_a_library(request.kernel) else {parameter: float(low + _GENERIC * (high - low))}
    inquiry = _inquiry(replace(request, parameters={**request.parameters, **trial}), parameter)
    if inquiry.scope.fewest != inquiry.scope.most:
        raise InputError("a range depends on the dimension: give dim, or --dim")
    if inquiry.question is None:
        return Split(**vars(inquiry), parameter=parameter, parts=(Part(low, low), Part(low, high), Part(high, high)))
    parameter = inquiry.question.varied  # as the formula spells it
    with attempt(request.seconds):
        parts = split_span(inquiry.question, inquiry.scope, low, high, search)
        obstacle = "the budget ran out" if seconds_left() < _NEARLY_OUT * request.seconds else ""
    return refereed_range(Split(**vars(replace(inquiry, obstacle=obstacle)), parameter=parameter, parts=tuple(parts)))


def replay(path: Path, seconds: float) -> Proved | Split:
    from mercer.validity.stored import replayed  # pydantic is slow to load

    try:
        with attempt(seconds):
            found = replayed(path)
    except OutOfTime:
        raise InputError(f"the budget is too short to replay {path}; raise --budget") from None
    return _with_reach(refereed(found)) if isinstance(found, Proved) else refereed_range(found)
