"""Gram matrices have no negative eigenvalue: the counterexample search, then generated sets."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel, diagonal
from mercer.checks.consistency import ENTRYWISE, SYMMETRIC, largest_square
from mercer.checks.faults import Unsuited
from mercer.checks.model import Check, as_one_set
from mercer.checks.pacing import Paced
from mercer.counterexamples.problems import Problem
from mercer.counterexamples.reporting import result_of
from mercer.counterexamples.search import MAX_POINTS, search_in_turn
from mercer.deciding import Decision, search_first
from mercer.errors import InputError
from mercer.formulas.evaluation import Formula
from mercer.runtime.limits import Budget
from mercer.subject.calling import KernelFault
from mercer.subject.confirming import confirm
from mercer.subject.criteria import CRITERIA
from mercer.subject.domains import Array, Kernel
from mercer.subject.domains.outputs import WithOutputs
from mercer.subject.result import Outcome, Result, about_guards
from mercer.subject.thresholds import OTHER_CODE, WORST_DOUBLE
from mercer.subject.witness import Witness, examine

WORK = 0.6  # in the search's nominal seconds, which are counted, so that a busy machine tries the same sets
_BRIEF = 0.05  # the share of that for each draw of the parameters
_SHRINKING = 0.4  # further work, once there is something to shrink and prove
_PROVING = 10.0  # seconds, of which the prover gets its usual shares
_LARGEST_CALL = 0.1  # of the work: what one Gram matrix may cost
_LEAST_POINTS = 100  # that even a slow kernel's sets may have: the tent kernel in the plane needs a lattice of dozens
_COMPARED_POINTS = 30
_MOST_NAMED = 8  # points whose outputs a message lists; `outputs` always has them all


_KINDS = {
    Outcome.NOT_FINITE: "not_finite",
    Outcome.ASYMMETRIC: "asymmetric",
    Outcome.RAISED: "raised",
    Outcome.NOT_REPEATABLE: "not_repeatable",
}


def _problem(subject: CheckedKernel, kernel: Kernel) -> Problem:
    return replace(subject.problem, kernel=kernel)


def _as_traced(subject: CheckedKernel) -> Kernel | None:
    """A pairwise function as its traced formula, which takes whole sets at once, if it is seen to give the same."""
    if subject.kernel.pair is None or subject.outputs > 1 or subject.space.discrete or subject.brief:
        return None
    tree = subject.problem.graph()
    if tree is None:
        return None
    formula = Formula("", {}, tree)
    X = np.vstack([points.landmarks(subject.space), points.spread(subject.space, _COMPARED_POINTS)])
    with suppress(KernelFault, InputError, ValueError):
        if np.allclose(formula(X, X), subject(X, X), rtol=OTHER_CODE, atol=0):
            return formula
    return None


def _search(subject: CheckedKernel) -> str:
    own = subject.stand_in
    subject.stand_in = own or _as_traced(subject)
    try:
        return _searched(subject)
    finally:
        subject.stand_in = own  # the other checks are about the code, and not about its formula


def _searched(subject: CheckedKernel) -> str:
    settings, share = subject.settings, _BRIEF if subject.brief else 1
    work = settings.budget or WORK
    largest = min(max(subject.rows_within(_LARGEST_CALL * work), _LEAST_POINTS), largest_square(subject))
    paced = Paced(subject, share, quick=True)
    kernel, seconds = paced.for_search(work)
    problems, limits = [_problem(subject, kernel)], Budget(seconds, share * work)
    if subject.stand_in is not None:
        problems = [replace(problems[0], kernel=Paced(subject, share), quick=kernel)]
    max_points = MAX_POINTS if subject.space.has_items else largest * subject.outputs

    def search(**options: Any) -> Result:
        result = search_in_turn(
            problems, limits, seed=settings.seed, shrink_work=_SHRINKING, max_points=max_points, **options
        )
        subject.limit.seconds += _PROVING
        subject.limit.renew()
        return result

    decision = search_first(subject.given, problems, limits, search, share * _PROVING)
    result = decision.result
    assert result is not None
    if decision.by_prover and result.faulty:
        raise _refuted_by_prover(subject, decision)
    if result.effort.interrupted:
        raise KeyboardInterrupt
    _require_sound(subject, result)
    if result.faulty:
        kind = _KINDS.get(result.outcome, "wrong_shape")
        raise KernelFault(kind, result.detail, {"X": result.points}, {"k(X, X.copy())": None})
    tried = f"{result.effort.candidates:,} sets of up to {result.effort.largest} {_noun(subject)}s"
    if not decision.by_prover:
        paced.require_enough(result, tried)
    if settings.kind == "variogram" and not _has_zero_diagonal(subject):
        subject.remarks["diagonal"] = "k(x, x) is not 0, as a variogram's must be. A nugget belongs to r > 0 alone."
    if decision.by_prover:
        return "proved; mercer prove gives the derivation"
    if result.outcome is Outcome.NOISE:
        return f"no counterexample in {tried}, beyond the kernel's own rounding"
    return f"no counterexample in {tried}"


def _refuted_by_prover(subject: CheckedKernel, decision: Decision) -> KernelFault:
    """It may fail only on more points than fit in memory, or more faintly than floats can show."""
    space, settings, answer, result = subject.space, subject.settings, decision.answer, decision.result
    assert answer is not None
    assert result is not None
    bounds = space.bounds.low.tolist(), space.bounds.high.tolist()
    place = f"sphere={settings.sphere!r}" if settings.sphere else "low={}, high={}".format(*bounds)
    call = f"prove(kernel, dim={space.dim}, {place}, parameters={dict(subject.parameters)!r}, kind={settings.kind!r})"
    if result.found:
        message = f"no set fails in floats, but in exact arithmetic vᵀKv lies in {result.enclosure} on these points"
        inputs = {"X": result.points, "v": result.weights}
    else:
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(answer.steps, start=1))
        message = f"no set that was tried fails, but an argument proves that a larger one does:\n{steps}"
        inputs = {"X": np.empty((0, space.dim)), "v": np.empty(0)}
    return KernelFault("invalid", message, inputs, {call: None}, ("from mercer import prove",), result)


def _judge(subject: CheckedKernel, X: Array) -> None:
    """Finds plain failures at special points, such as the origin. Faint ones are the search's job."""
    SYMMETRIC.judge(subject, X, X)
    if subject.space.has_items:
        return
    kind = subject.settings.kind
    gram = CRITERIA[kind].sign * subject.flat(subject(X, X))
    candidate = Witness(X.repeat(subject.outputs, axis=0), gram, kind=kind)
    if not candidate.negative or candidate.depth < WORST_DOUBLE * max(candidate.size, subject.typical):
        return
    searched, _ = _problem(subject, Paced(subject)).subjects(Budget())
    rows = searched.domain.each_output(X) if isinstance(searched.domain, WithOutputs) else X
    try:
        result = result_of(confirm(searched, examine(searched, rows)), searched)
    except KernelFault as fault:
        raise Unsuited(fault.message) from None
    _require_sound(subject, result)


def _require_sound(subject: CheckedKernel, result: Result) -> None:
    """Noise excuses a violation only while it is small. A guard excuses it too, and the report says at what cost."""
    if result.found:
        raise _fault(subject, result)
    if result.outcome is not Outcome.NOISE:
        return
    if result.guard:
        cost = result.value / float(result.weights @ result.weights)
        if abs(cost) > abs(subject.memo.setdefault("guard's cost", 0.0)):
            subject.memo["guard's cost"] = cost
            shown = f"vᵀKv = {cost:.2g} for a unit vector v on {len(result.points)} points"
            subject.remarks["semidefinite"] = about_guards(result.guards, shown)
    elif result.imprecise:
        # Were the formula valid, some entry would have to be off by |vᵀKv| / ‖v‖₁².
        error = abs(result.value) / np.abs(result.weights).sum() ** 2
        message = (
            f"unstable code: vᵀKv = {result.value:.4g}, so some entry is off by {error:.2g} or more, far beyond "
            "float32's rounding; the values are too coarse to tell whether the formula is at fault too"
        )
        raise replace(_fault(subject, result), kind="unstable", message=message, counterexample=None)


def _fault(subject: CheckedKernel, result: Result) -> KernelFault:
    count = len(result.points)
    proof = "numerical" if not result.proved else "exact" if subject.space.has_items else "proved in ball arithmetic"
    where = f"on {count} {_noun(subject)}{'s' * (count > 1)}"
    inputs, gram = {"X": result.points, "v": result.weights}, "k(X, X.copy())"
    if result.outputs:
        inputs["outputs"] = np.array(result.outputs)
        gram += "[np.arange(len(X))[:, None], np.arange(len(X)), outputs[:, None], outputs]"
        names = subject.kernel.output_names or [str(output) for output in range(subject.outputs)]
        if count <= _MOST_NAMED:
            where += f", with output{'s' * (count > 1)} {', '.join(names[output] for output in result.outputs)}"
    if result.kind == "variogram":
        message = f"not a variogram: vᵀKv = {result.value:.4g} > 0 with Σv = 0, {where} ({proof})"
    else:
        message = f"not positive semidefinite: vᵀKv = {result.value:.4g} {where} ({proof}){_variogram_hint(subject)}"
    values = {"K": result.gram, "v @ K @ v": np.array(result.value)}
    return KernelFault("invalid", message, inputs, values, (f"K = {gram}",), result)


def _noun(subject: CheckedKernel) -> str:
    return "item" if subject.space.has_items else "point"


def _has_zero_diagonal(subject: CheckedKernel) -> bool:
    return bool(np.abs(diagonal(subject.ordinary)).max() <= WORST_DOUBLE * subject.typical)


def _variogram_hint(subject: CheckedKernel) -> str:
    if subject.outputs > 1 or not _has_zero_diagonal(subject):
        return ""
    return '. Its diagonal is zero; for a variogram or a squared distance, pass kind="variogram" (--variogram)'


SEMIDEFINITE = Check(
    "semidefinite",
    "no Gram matrix has a negative eigenvalue",
    _judge,
    lambda subject: points.varied_sets(subject.space, min(subject.block, 24)),
    as_one_set,
    needs=(*ENTRYWISE, "size"),
    search=_search,
)
CONDITIONALLY_NEGATIVE = replace(SEMIDEFINITE, statement="vᵀKv ≤ 0 whenever the weights v sum to zero")
