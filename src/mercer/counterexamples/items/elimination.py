"""Decide a small matrix of integers and fractions exactly, where a violation may be too faint for floats to show."""

from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from mercer.counterexamples.confirm.confirmation import Confirmation
from mercer.counterexamples.items.confirming import confirm_items, exact_values
from mercer.runtime.halving import halved
from mercer.subject.criteria import CRITERIA
from mercer.subject.pairs import ItemProbe
from mercer.subject.witness import Candidate

_MOST_DIGITS = 14  # of a whole weight, so that it and any sum of weights is a float exactly
_STEP_WORK = 3e-7  # nominal seconds for one operation on fractions


def faint_violation(probe: ItemProbe, candidate: Candidate) -> Confirmation | None:
    """A proof on as few of these items as will do, if their values are exact and their matrix is not semidefinite."""
    if (values := exact_values(probe, candidate)) is None:
        return None
    matrix = np.array([[fmpq(each.numerator, each.denominator) for each in row] for row in values], dtype=object)
    matrix *= CRITERIA[probe.kind].sign

    def witness(chosen: list[int]) -> Any:
        probe.budget.spend(_STEP_WORK * len(chosen) ** 3)
        part, basis = matrix[np.ix_(chosen, chosen)], np.eye(len(chosen), dtype=int).astype(object)
        if probe.kind == "variogram":  # eᵢ − e₀ span the weights that sum to zero
            part, basis = (part - part[:1] - part[:, :1] + part[0, 0])[1:, 1:], (basis - basis[:1])[1:]
        return _negative_direction(part, basis)

    if witness(everything := list(range(len(candidate)))) is None:
        return None
    chosen = halved(everything, lambda fewer: witness(fewer) is not None)
    direction = witness(chosen)
    direction = (direction / fmpq(max(map(abs, direction)))).astype(float)
    for digits in range(_MOST_DIGITS):
        weights = CRITERIA[probe.kind].allowed(np.rint(direction * 10.0**digits))
        judged = confirm_items(probe, replace(candidate.subset(np.array(chosen)), chosen_weights=weights))
        if judged.confirmed:
            return judged
    return None


def _negative_direction(matrix: Any, basis: Any) -> Any:
    """A combination v of the basis's rows with vᵀKv < 0, or None. This is Cholesky's method without the roots."""
    while len(matrix):
        pivot, row = matrix[0, 0], matrix[0, 1:]
        if pivot < 0:
            return basis[0]
        if pivot > 0:
            ratios = (row / pivot)[:, None]
            matrix, basis = matrix[1:, 1:] - ratios * row, basis[1:] - ratios * basis[0]
        elif (others := np.flatnonzero(row != 0) + 1).size:
            # With a zero pivot, t·b₀ + bⱼ gives 2t·K₀ⱼ + Kⱼⱼ, which is negative for this t.
            j = others[0]
            return basis[j] - basis[0] * (abs(matrix[j, j]) / matrix[0, j] + matrix[0, j] / abs(matrix[0, j]))
        else:
            matrix, basis = matrix[1:, 1:], basis[1:]
    return None
