"""Drop the points that a violation or a fault does not need."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mercer.runtime.halving import halved
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.domains import Array
from mercer.subject.result import Outcome
from mercer.subject.witness import Witness, algebra_work, eigenvector_work, examine

Holds = Callable[[Witness], bool]
_COUNTS = (1, 2, 3, 4, 6, 9, 14, 24, 48, 96)  # of the heaviest points, to try on their own
_AMPLE = 1e-5  # a strength far above the noise of float64 code
_PRUNED = range(13, 201)  # sizes; a smaller set is cheap to prove, and a larger one dear to prune


def trim(subject: Subject, candidate: Witness) -> Witness:
    """A quick pass before a violation is confirmed: a proof costs n² evaluations in ball arithmetic."""
    subject.budget.spend(eigenvector_work(len(candidate)))
    order = np.argsort(-np.abs(candidate.weights * candidate.scales), kind="stable")
    parts = (candidate.subset(order[:count]) for count in _COUNTS if count < 0.7 * len(candidate))
    least = max(candidate.strength / 2, 0)
    smaller = next((part for part in parts if part.strength > least), candidate)
    if len(smaller) in _PRUNED and least > 0:
        least = min(least, max(least / 10, _AMPLE))
        smaller = pruned(subject, smaller, lambda part: part.strength > least, finest=len(smaller) // 8)
    with suppress(KernelFault):
        if smaller is not candidate and (smaller := examine(subject, smaller.points)).strength > least:
            return smaller
    return candidate


def pruned(subject: Subject, candidate: Witness, holds: Holds, finest: int = 1) -> Witness:
    """Drop points in ever smaller batches, down to `finest`, for as long as the set `holds`."""
    batch = max(len(candidate) // 4, 1)
    while batch >= finest and len(candidate) > 1:
        if holds(smaller := without(subject, candidate, batch)):
            candidate, batch = smaller, min(batch, max(len(smaller) // 4, 1))
        else:
            batch //= 2
    return candidate


def without(subject: Subject, candidate: Witness, count: int, skip: int = 0) -> Witness:
    """Less the `count` points that are worth least, after the `skip` that are worth even less."""
    subject.budget.spend(2 * algebra_work(len(candidate)))
    order = np.argsort(_worth(candidate), kind="stable")
    return candidate.subset(np.sort(np.delete(order, slice(skip, skip + count))))


def _worth(candidate: Witness) -> Array:
    """How far the lowest eigenvalue would rise without each point, to first order in the secular equation.

    For point i that is u₀ᵢ² / Σₖ (uₖᵢ² / (λₖ − λ₀)), over the other eigenpairs (λₖ, uₖ).
    """
    values, vectors = candidate.spectrum
    gaps = np.maximum(values[1:] - values[0], 1e-14)
    return np.asarray(vectors[:, 0] ** 2 / ((vectors[:, 1:] ** 2 / gaps).sum(axis=1) + 1e-300))


def simplify_fault(subject: Subject, fault: KernelFault, keep: Callable[[KernelFault], None]) -> None:
    """Give `keep` the same kind of failure on ever fewer points, and then on rounder ones."""

    def fails(points: Array | list[Array]) -> bool:
        try:
            examine(subject, np.array(points))
        except KernelFault as other:
            if other.outcome is fault.outcome:
                keep(other)
                return True
        return False

    least = 2 if fault.outcome is Outcome.WRONG_SHAPE else 1  # one point does not show which axis is which
    any(map(fails, subject.domain.roundings(np.array(halved(list(fault.points), fails, least)))))
