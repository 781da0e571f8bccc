"""Decide whether a violation among items is real: exactly for integers and fractions, and by its size for floats.

Items cannot be moved a little, so the noise in floats cannot be measured. A floor stands in for it.
"""

from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.confirmation import MARGIN, Confirmation
from mercer.counterexamples.confirm.proof import Proof
from mercer.counterexamples.items.pairs import ItemProbe
from mercer.domains.items import numbers_of

# The root of a difference that should be 0, as in most distances, errs by √eps times the size of the terms.
_FLOOR: float = 64 * float(np.finfo(np.float64).eps) ** 0.5  # about 1e-6
_FLOOR_SINGLE: float = 4 * float(np.finfo(np.float32).eps) ** 0.5  # about 1e-3
_LOPSIDED = 1e-3  # less asymmetry than this share of the values passes for an iterative method's error


def exact_values(probe: ItemProbe, candidate: Candidate) -> list[list[Any]] | None:
    numbers = numbers_of(candidate.points)
    values = probe.table.values(numbers, numbers, probe.budget)
    return values if all(isinstance(value, Rational) for row in values for value in row) else None


def typical_size(candidate: Candidate) -> float:
    """Of the kernel's values, going by a random set. Code's error follows this, even where its values vanish."""
    return float(max(np.median(np.abs(candidate.gram)), np.median(np.abs(candidate.gram.diagonal()))))


def allowed_error(probe: ItemProbe, candidate: Candidate, typical: float = 0.0) -> float:
    """What one entry may err by, if the values are floats."""
    mantissas = np.frexp(candidate.gram)[0]
    # Counts and halves use fewer than 16 bits, and float32 turned into a Python float uses no more than 24.
    is_single = probe.table.is_single or ((mantissas * 2**16 % 1).any() and not (mantissas * 2**24 % 1).any())
    return (_FLOOR_SINGLE if is_single else _FLOOR) * max(candidate.size, typical)


def is_lopsided(probe: ItemProbe, pair: Candidate, typical: float) -> bool:
    """Do k(a, b) and k(b, a) differ by more than any error? `pair` holds both."""
    return pair.asymmetry > (0 if exact_values(probe, pair) else _LOPSIDED * max(pair.size, typical))


def confirm_items(probe: ItemProbe, candidate: Candidate, typical: float = 0.0) -> Confirmation:
    """`probe` evaluates both ways, so that the result rests on no assumption of symmetry."""
    whole = Candidate(candidate.points, probe(candidate.points), candidate.weights, candidate.kind)
    if (values := exact_values(probe, whole)) is None:
        noise = max(allowed_error(probe, whole, typical), MARGIN * whole.asymmetry)
        proof = Proof(obstacle="the values are floats; integers or Fractions would give an exact proof")
        return Confirmation(whole, whole.depth > noise, noise, proof)
    weights = [int(weight) if weight.is_integer() else Fraction(weight) for weight in whole.weights.tolist()]
    products = (sum(value * weight for value, weight in zip(row, weights, strict=True)) for row in values)
    form = Fraction(probe.factor) * sum(total * weight for total, weight in zip(products, weights, strict=True))
    return Confirmation(
        whole, form < 0, 0.0, Proof(holds=form < 0, refutes=form >= 0, enclosure=str(form) * (form < 0))
    )
