"""Judge given points and weights from scratch: evaluate the kernel, measure its noise, and try for a proof."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mercer.counterexamples.confirm.confirmation import Confirmation, confirm
from mercer.counterexamples.items.confirming import confirm_items
from mercer.counterexamples.problems import Problem
from mercer.counterexamples.reporting import result_at, result_of, result_of_fault
from mercer.runtime.budget import Budget, Exhausted
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.pairs import ItemProbe
from mercer.subject.result import Outcome, Result
from mercer.subject.witness import Candidate


def recheck(problem: Problem, points: Array, weights: Sequence[float], budget: Budget) -> Result:
    probe, surveyor = problem.probes(budget)
    try:
        candidate = Candidate(points, probe(points), np.array(weights, float) / probe.units(points), problem.kind)
        judged = confirm_items(surveyor, candidate) if isinstance(surveyor, ItemProbe) else None
        if not (candidate.value < 0 or (judged and judged.confirmed)):
            return replace(result_of(Confirmation(candidate, confirmed=False), probe), outcome=Outcome.NONE_FOUND)
        return result_of(judged or confirm(probe, candidate), probe)
    except KernelFault as fault:
        return result_of_fault(fault, probe)
    except Exhausted:
        detail = f"the budget is too short to verify {len(points):,} points"
        return replace(result_at(Outcome.INCONCLUSIVE, probe), detail=detail)
