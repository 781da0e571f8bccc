"""Put what was judged in the user's terms: their function's sign and scale, their points and their outputs."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.counterexamples.problems import Problem
from mercer.runtime.limits import Budget, Exhausted
from mercer.subject.ball_proofs import prove_on_graph
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.confirming import Confirmation, confirm
from mercer.subject.domains import Array
from mercer.subject.domains.items import ItemOutputs, Items
from mercer.subject.domains.outputs import WithOutputs, space_of
from mercer.subject.pairs import ItemSubject
from mercer.subject.result import Outcome, Result
from mercer.subject.witness import Witness


def result_of(confirmation: Confirmation, subject: Subject) -> Result:
    found, proof, factor = confirmation.candidate, confirmation.proof, subject.factor
    if confirmation.confirmed and not proof.holds and (on_graph := prove_on_graph(subject, found)).holds:
        proof = on_graph
    enclosure = _divided(proof.enclosure, factor)
    is_exact = proof.holds and isinstance(subject.domain, Items)
    units = subject.units(found.points)
    return replace(
        result_at(Outcome.INVALID if confirmation.confirmed else Outcome.NOISE, subject, found.points),
        weights=found.weights * units,
        gram=subject.as_given(found.points, found.gram),
        value=float(Fraction(enclosure)) if is_exact else found.value / factor,
        noise=confirmation.noise / abs(factor) / float(units.max()) ** 2,
        proved=proof.holds,
        refuted=proof.refutes,
        enclosure=enclosure,
        detail=proof.obstacle,
        guard=confirmation.guard,
        guards=confirmation.guards,
        imprecise=confirmation.imprecise,
    )


def result_of_fault(fault: KernelFault, subject: Subject) -> Result:
    return replace(result_at(fault.outcome, subject, fault.points), detail=fault.message)


def result_at(outcome: Outcome, subject: Subject, points: Array | None = None) -> Result:
    where: dict[str, Any] = {} if points is None else {"points": points}
    if points is not None and isinstance(subject.domain, WithOutputs):
        places, mixtures = subject.domain.split(points)
        where = {"points": places.copy(), "outputs": tuple(mixtures.argmax(axis=1).tolist()) if mixtures.size else ()}
    domain = space_of(subject.domain)
    if isinstance(domain, Items):
        where = {"points": [] if points is None else domain.at(points)}
    if isinstance(domain, ItemOutputs):
        where["outputs"], domain = () if points is None else domain.outputs_at(points), domain.items
    return Result(outcome, domain, kind=subject.kind, **where)


def _divided(enclosure: str, factor: float) -> str:
    if not enclosure or abs(factor) == 1:
        return enclosure.replace("-", "", factor < 0)
    if not enclosure.startswith("["):
        return str(Fraction(enclosure) / Fraction(factor))
    from flint import arb

    return str((arb(enclosure) / factor).str(12))


def recheck(problem: Problem, points: Array, weights: Sequence[float], budget: Budget) -> Result:
    subject, surveyor = problem.subjects(budget)
    try:
        candidate = Witness(points, subject(points), np.array(weights, float) / subject.units(points), problem.kind)
        judged = confirm(surveyor, candidate) if isinstance(surveyor, ItemSubject) else None
        if not (candidate.value < 0 or (judged and judged.confirmed)):
            return replace(result_of(Confirmation(candidate, confirmed=False), subject), outcome=Outcome.NONE_FOUND)
        return result_of(judged or confirm(subject, candidate), subject)
    except KernelFault as fault:
        return result_of_fault(fault, subject)
    except Exhausted:
        detail = f"the budget is too short to verify {len(points):,} points"
        return replace(result_at(Outcome.INCONCLUSIVE, subject), detail=detail)
