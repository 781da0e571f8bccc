"""The one place where the search and the prover meet. Neither calls the other.

`decide` weighs what each has found, and every verdict of `find`, `check` and `prove` passes through it. The commands
differ only in who goes first. Both sides are slow to load, so each is imported when its turn comes.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import Formula, as_written
from mercer.runtime.calls import quiet
from mercer.runtime.limits import GRACE, Budget, Exhausted, TimedOut, seconds_left, time_limit
from mercer.subject.domains import Domain, Sphere
from mercer.subject.domains.items import Items
from mercer.subject.domains.outputs import WithOutputs
from mercer.subject.result import Outcome, Result

if TYPE_CHECKING:
    from mercer.counterexamples.problems import GivenKernel, Problem
    from mercer.formulas.tree import Node
    from mercer.subject.guards import Guarded
    from mercer.subject.libraries.model import Kernel
    from mercer.validity.answers import Inquiry, Proved, Split
    from mercer.validity.asking import Request
    from mercer.validity.trusted.question import Question, Scope

_GLANCE = 0.03  # work; most invalid kernels fail by then, and so never wait for the prover to load
_BEFORE, _AFTER = 0.25, 0.2  # the prover's shares of a search's time
_LONGEST = 30.0  # seconds of which it gets those shares, if there is no nearer deadline
_MANY = 100  # points; a lower dimension may then fail on more than the search can try
_WORK_ON_CODE = 0.6  # as much as a default check
_ON_OTHER_VALUES = 2.0  # seconds, for a search at values that nobody has asked about
_SHRINKING = 0.1  # work
_READING = 5.0  # seconds by the clock for each call of the code, while its formula is read
_BAND = 256  # rows of a formula's matrix that are evaluated between two looks at the prover's clock
_GUARDED = "as it stands the formula is not valid, but a rounded or tiny constant in the code could explain that"
_DEPARTS = "on some points the code does not follow that formula"


@dataclass(frozen=True, eq=False)
class Decision:
    result: Result | None  # the search's, or the prover's in the same terms
    answer: "Proved | None" = None  # the prover's, as far as it stands
    by_prover: bool = False  # then `result` only restates `answer`
    kernel: "Kernel | None" = None  # as it was searched, where the caller has not adapted it
    parameters: Mapping[str, Any] = field(default_factory=dict)  # with which it was


def decide(answer: "Proved", searched: Result | None) -> "Proved":
    """What stands of the prover's answer, in view of a search on the user's own kernel.

    A confirmed counterexample always wins. Without one, a refutation of code counts only if the formula that was read
    is surely the one that was meant.
    """
    if searched is not None and searched.found:
        return answer if answer.refutation else _with_witness(answer, searched)
    if answer.refutation and answer.inexact:
        valid = tuple(proof for proof in answer.proofs if proof.valid)
        return replace(answer, proofs=valid, fails_above=False, obstacle=_GUARDED)
    return answer


def _with_witness(answer: "Proved", searched: Result) -> "Proved":
    from mercer.validity.answers import Counterexample

    witness = Counterexample(
        searched.points,
        searched.weights,
        tuple(tuple(map(as_written, row)) for row in searched.points),
        tuple(map(as_written, searched.weights)),
        searched.enclosure or f"{searched.value:.6g}",
        proved=searched.proved,
        outputs=searched.outputs,
    )
    if any(low <= searched.dim <= (high or searched.dim) for low, high in answer.valid_dims):
        return replace(answer, witness=witness, proofs=(), obstacle=_DEPARTS)
    return replace(answer, witness=witness)


def with_guards_read(problem: "Problem", given: "GivenKernel") -> "Problem":
    """The search then judges a violation without the code's guards. They are read when it meets the first.

    A formula that was typed means just what it says, so it has none.
    """

    @cache
    def guarded() -> "Guarded | None":
        from mercer.formulas.tracing.symbols import Untraceable
        from mercer.subject.guards import read_guards
        from mercer.validity.recovery import Code

        code = Code(given.kernel, given.parameters, given.style, kind=given.kind, seconds=_READING)
        with suppress(Untraceable, InputError, RecursionError):
            return read_guards(code.as_traced(_scope([problem])), problem.domain)
        return None

    @cache
    def graph() -> "Node | None":
        from mercer.formulas.tracing.symbols import Untraceable
        from mercer.validity.recovery import Code

        code = Code(given.kernel, given.parameters, given.style, kind=given.kind, seconds=_READING)
        with suppress(Untraceable, InputError):
            return code.graph(_scope([problem]))
        return None

    if isinstance(given.kernel, str | Formula):
        return replace(problem, code=[given.kernel])
    problem = replace(problem, code=[given.kernel, given.parameters])
    if problem.outputs > 1 or isinstance(problem.domain, Items):
        return problem
    return replace(problem, guarded=guarded, graph=graph)


def search_first(
    given: "GivenKernel",
    problems: "Sequence[Problem]",
    limits: Budget,
    search: Callable[..., Result],
    seconds: float = _LONGEST,
) -> Decision:
    """For `find` and `check`. `search` is `search_in_turn`, bound to these problems and `limits`.

    The prover may show a formula valid, or a kernel invalid where no set that fits in memory can.
    """
    if problems[0].domain.discrete or problems[0].outputs > 1:
        return Decision(search())
    prover = _Prover(given, problems, limits, min(limits.seconds_left, seconds))
    searched = search(is_settled=prover.settles_it)
    if searched.effort.interrupted:
        return Decision(searched)
    try:
        return prover.after(searched)
    except KeyboardInterrupt:
        return Decision(replace(searched, effort=replace(searched.effort, interrupted=True)))


class _Prover:
    """The prover's turns in a search: one soon after it starts, and one at its end."""

    def __init__(self, given: "GivenKernel", problems: "Sequence[Problem]", limits: Budget, seconds: float) -> None:
        self._given, self._problems, self._limits, self._seconds = given, problems, limits, seconds
        self._is_formula = isinstance(given.kernel, str | Formula)
        self._has_looked = self._may_help = False
        self._validity: Proved | None = None

    def settles_it(self) -> bool:
        """Asked between sets, and so within the search's time limit, since this may call the user's code."""
        if not self._has_looked and self._limits.work > _GLANCE:
            self._look()
        return self._validity is not None

    def _look(self) -> None:
        from mercer.counterexamples.forecasts import has_compact_support

        self._has_looked = True
        # Other code that passes the search may differ from a valid formula by less than floats can show.
        self._may_help = self._is_formula or has_compact_support(self._problems[-1].subjects(Budget())[0])
        if self._may_help:
            self._limits.end_within(self._limits.seconds_left - _AFTER * self._seconds)
        if self._is_formula:
            from mercer.validity.asking import quick_validity

            self._validity = self._ask(quick_validity, self._problems, _BEFORE * self._seconds)

    def after(self, searched: Result) -> Decision:
        is_open = searched.outcome is Outcome.NONE_FOUND or (searched.outcome is Outcome.NOISE and self._is_formula)
        is_large = searched.found and len(searched.points) > _MANY and searched.dim > self._problems[0].domain.dim
        if self._is_formula and not self._has_looked and (is_open or is_large):
            self._look()
        if is_open and self._validity is not None:
            valid = Result(Outcome.VALID, self._problems[-1].domain, kind=searched.kind, effort=searched.effort)
            return Decision(valid, self._validity, by_prover=True)
        if is_open and self._may_help:
            return self._refutation(searched) or Decision(searched)
        if is_large and self._may_help:
            argument = self._argument(_AFTER * self._seconds)
            if argument is not None and argument.invalid_dims[0][0] <= searched.dim:
                return Decision(searched, argument)
        return Decision(searched)

    def _refutation(self, searched: Result) -> Decision | None:
        """Points that floats cannot show are preferred to an argument. Only a formula is tried for them."""
        from mercer.validity.asking import beyond_floats

        seconds = _AFTER * self._seconds
        if self._is_formula:
            seconds /= 2
            ends = [self._problems[0], *self._problems[1:][-1:]]  # the lowest dimension and the highest
            for problem in ends:
                answer = self._ask(beyond_floats, [problem], seconds / len(ends))
                if answer is not None and answer.counterexample is not None and len(answer.counterexample.weights):
                    return Decision(_on_its_points(answer, problem, searched), answer, by_prover=True)
        if (argument := self._argument(seconds)) is None:
            return None
        domain = next(each.domain for each in self._problems if each.domain.dim == argument.invalid_dims[0][0])
        return Decision(_restated(domain, searched), argument, by_prover=True)

    def _argument(self, seconds: float) -> "Proved | None":
        """A refutation in the lowest of the searched dimensions that has one."""
        from mercer.validity.asking import by_argument

        answer = self._ask(by_argument, self._problems, seconds)
        if answer is None or not (answer := decide(answer, None)).refutation:
            return None
        is_searched = any(each.domain.dim == answer.invalid_dims[0][0] for each in self._problems)
        return answer if is_searched else None

    def _ask(
        self, method: "Callable[[Request], Proved | None]", problems: "Sequence[Problem]", seconds: float
    ) -> "Proved | None":
        from mercer.counterexamples.search import quiet_numerics
        from mercer.validity.asking import Request

        given, by_the_clock = self._given, max(self._limits.seconds_left, seconds) + GRACE
        # The prover takes fewer domains than the search does.
        with suppress(InputError, TimedOut), quiet_numerics(), time_limit(by_the_clock):
            return method(Request(given.kernel, _scope(problems), given.parameters, given.kind, given.style, seconds))
        return None


def _restated(domain: Domain, searched: Result) -> Result:
    return Result(Outcome.INVALID, domain, proved=True, seed=searched.seed, effort=searched.effort, kind=searched.kind)


def _on_its_points(answer: "Proved", problem: "Problem", searched: Result) -> Result:
    from flint import arb

    found, question = answer.counterexample, answer.question
    assert found is not None
    assert question is not None
    return replace(
        _restated(problem.domain, searched),
        points=found.points,
        weights=found.weights,
        gram=Formula("", question.parameters, question.tree)(found.points, found.points),
        value=float(arb(found.enclosure)),
        enclosure=found.enclosure,
    )


def prover_first(request: "Request") -> Decision:
    """For `prove`. A formula is searched whenever the prover asks for points, and code once the prover has finished."""
    from mercer.validity import asking

    answer = asking.answer(request, search_formula)
    decision = Decision(None, answer)
    if answer.is_code and not answer.hung and (values := asking.values_to_run_at(request, answer)) is not None:
        try:
            with quiet():
                fixed = asking.at_values(request, answer, values)
                decision = replace(_on_the_code(fixed, replace(answer, run_at=values)), parameters=fixed.parameters)
        except TimedOut:
            decision = Decision(
                None, replace(answer, proofs=(), obstacle="the code did not return in the time allowed")
            )
    assert decision.answer is not None
    answer = asking.with_other_values(request, decide(decision.answer, decision.result))
    if (searched := decision.result) is not None and searched.faulty and answer.verdict == "unknown":
        fault = f"mercer find reports the code as {searched.outcome.value.upper()}"
        answer = replace(answer, obstacle="; ".join(filter(None, [answer.obstacle, fault])))
    if (others := answer.other_values) is not None and others.inexact and (refutation := others.refutation):
        briefly = replace(request, seconds=min(request.seconds, _ON_OTHER_VALUES))
        if not _fails_at(briefly, others, refutation.values, refutation.scope):
            answer = replace(answer, other_values=decide(others, None))
    return replace(decision, answer=asking.with_suggestion(answer, request.seconds))


def range_of(request: "Request", parameter: str, span: Any) -> "Split":
    """Where a constant in the code could explain an invalid stretch, the code itself must fail in the middle of it."""
    from mercer.validity import asking

    found = asking.split(request, parameter, span, search_formula)
    refuted = [stretch for stretch in found.stretches if stretch.verdict == "invalid" and found.inexact]
    briefly, doubtful = replace(request, seconds=request.seconds / (len(refuted) or 1)), list[Any]()
    for stretch in refuted:
        middle = sum(stretch.ends, Fraction(0)) / 2
        if not _fails_at(briefly, found, {found.parameter: middle}, found.scope):
            doubtful += stretch.parts
    parts = tuple(replace(part, proof=None) if part in doubtful else part for part in found.parts)
    return replace(found, parts=parts, obstacle=_GUARDED if doubtful else found.obstacle)


def _fails_at(request: "Request", inquiry: "Inquiry", values: Mapping[str, Fraction], scope: "Scope") -> bool:
    """Does the search confirm a violation on the code, with these values of its hyperparameters?"""
    from mercer.validity import asking
    from mercer.validity.answers import Proved

    with suppress(InputError, TimedOut), quiet():
        unproved = Proved(inquiry.name, inquiry.kind, scope, is_code=True)
        searched = _on_the_code(asking.at_values(request, inquiry, values), unproved).result
        return searched is not None and searched.found
    return False


def _given(request: "Request") -> "GivenKernel":
    from mercer.counterexamples.problems import GivenKernel

    return GivenKernel(request.kernel, request.parameters, request.style, request.kind, request.outputs)


def _on_the_code(request: "Request", answer: "Proved") -> Decision:
    """The sets that could tell against the prover's answer come first. The search proper is for what stays open."""
    from mercer.counterexamples.search import quiet_numerics, search_in_turn

    if answer.refutation and not answer.inexact:
        return Decision(None, answer)
    given, limits = _given(request), Budget(request.seconds)
    with quiet_numerics(), limits.enforced():
        if answer.verdict == "valid":
            dim = max(answer.scope.fewest, min(answer.scope.most or 2, 2))
            return _refereed(given, answer, answer.scope.in_dimension(dim), limits)
        if (found := answer.counterexample) is not None and len(found.weights):
            offered = _offered(given, answer.scope, found.points, found.weights, found.outputs, limits)
            if offered.found:
                return Decision(offered, answer)
        prepared = given.on_each(_domains(answer), limits)
    limits.work_limit = limits.work + _WORK_ON_CODE
    problems = [with_guards_read(problem, given) for problem, _ in prepared]
    searched = search_in_turn(problems, limits, shrink_work=_SHRINKING)
    if searched.effort.interrupted:
        raise KeyboardInterrupt
    kernel = next(kernel for problem, kernel in prepared if problem.domain is searched.domain)
    return Decision(searched, answer, kernel=kernel)


def _refereed(given: "GivenKernel", answer: "Proved", scope: "Scope", limits: Budget) -> Decision:
    """Tracing may have missed a branch, so the code itself must pass on the referee's sets."""
    from mercer.subject.calling import KernelFault
    from mercer.subject.thresholds import MARGIN
    from mercer.validity.guarded import domain_of
    from mercer.validity.referee import point_sets, suspects

    problem, kernel = given.on(domain_of(scope))
    if kernel.recorded:  # JAX code, in float64 and with no compiling; a suspect is still offered to the code itself
        problem = replace(problem, kernel=kernel.recorded.matrix)
    subject, sets = problem.subjects(Budget())[0], point_sets(scope)
    sets = sets.repeat(problem.outputs, axis=1)  # each point once for each output
    outputs = np.arange(sets.shape[1]) % problem.outputs
    grams = np.full((len(sets), sets.shape[1], sets.shape[1]), np.nan)
    for index, points in enumerate(_with_outputs(problem, each, outputs) for each in sets):
        with suppress(KernelFault):  # so far out, or so close together, it may overflow or refuse
            grams[index] = subject.as_given(points, subject(points, points.copy(), finite=False))
    for index, weights in suspects(grams, answer.kind):
        if weights is None:
            continue
        used = weights != 0
        offered = _offered(given, scope, sets[index][used], weights[used], outputs[used], limits)
        if offered.found:
            return Decision(offered, answer, kernel=kernel)
        # On balls the code follows its formula, yet its floats are further off than their noise can explain.
        if offered.refuted and not offered.guard:
            depth = abs(offered.value) / np.abs(offered.weights).sum() ** 2
            if depth > MARGIN * offered.noise:
                return Decision(None, replace(answer, proofs=(), obstacle=_DEPARTS))
    return Decision(None, answer)


def _offered(given: "GivenKernel", scope: "Scope", points: Any, weights: Any, outputs: Any, limits: Budget) -> Result:
    """The search's judgement of points that the prover's side has chosen."""
    from mercer.counterexamples.reporting import recheck
    from mercer.subject.criteria import CRITERIA
    from mercer.validity.guarded import REACH, domain_of

    domain = domain_of(scope.in_dimension(points.shape[1]), max(REACH, np.abs(points).max()))
    weights = CRITERIA[given.kind].allowed(weights / np.abs(weights).max())
    problem = with_guards_read(given.on(domain)[0], given)
    return recheck(problem, _with_outputs(problem, points, outputs), weights.tolist(), limits)


def _with_outputs(problem: "Problem", points: Any, outputs: Any) -> Any:
    """As the search takes the points of a kernel with several outputs."""
    if problem.outputs == 1:
        return points
    return WithOutputs(problem.domain, problem.outputs).joined(points, list(outputs))


def search_formula(question: "Question", scope: "Scope", work: float, reach: float) -> tuple[Any, Any, tuple[int, ...]]:
    """Points, weights and outputs for the prover to verify, found in half of the processor time that it has left."""
    from mercer.counterexamples.search import search
    from mercer.validity.guarded import domain_of
    from mercer.validity.trusted.question import entries_of

    formulas = [[Formula("", question.parameters, entry) for entry in row] for row in entries_of(question.tree)]
    reserve = seconds_left() / 2

    def formula(X: Any, Z: Any) -> Any:
        if question.outputs == 1:
            return formulas[0][0](X, Z)
        blocks = np.array([[entry(X, Z) for entry in row] for row in formulas])
        return blocks.transpose(2, 0, 3, 1).reshape(len(X) * question.outputs, -1)

    def on_the_provers_clock(X: Any, Z: Any) -> Any:
        bands = []
        for at in range(0, len(X), _BAND):
            if seconds_left() < reserve and X.dtype != object:  # a proof on balls has its own limit
                raise Exhausted
            bands.append(formula(X[at : at + _BAND], Z))
        return np.concatenate(bands)

    domain, shrinking = domain_of(scope, reach), min(work, _SHRINKING)
    searched = search(
        on_the_provers_clock, domain, kind=question.kind, outputs=question.outputs, work=work, shrink_work=shrinking
    )
    return searched.points, searched.weights, searched.outputs


def _scope(problems: "Sequence[Problem]") -> "Scope":
    """Several dimensions stand for every dimension."""
    from mercer.validity.asking import scope_of

    domain = problems[0].domain
    dim = domain.dim if len(problems) == 1 else None
    if isinstance(domain, Sphere):
        return scope_of(dim, None, None, domain.radius)
    box = domain.hull
    highs = (
        np.where(box.high > box.low, box.high, box.low + 1) if domain.discrete else box.high
    )  # for a constant column
    low, high = (ends[:1] if np.ptp(ends) == 0 else ends for ends in (box.low, highs))
    return scope_of(dim, low.tolist(), high.tolist(), None)


def _domains(answer: "Proved") -> list[Domain]:
    """Where to search what the prover has left open: in the dimension of its refutation, or as `find` would."""
    from mercer.subject.domains.choosing import RISING_DIMS
    from mercer.validity.guarded import domain_of

    scope = answer.refutation.scope if answer.refutation else answer.scope
    dims = [dim for dim in RISING_DIMS if scope.fewest <= dim <= (scope.most or dim)] or [scope.fewest]
    return [domain_of(scope.in_dimension(dim)) for dim in dims]
