"""Decide whether a violation among items is real: exactly for integers and fractions, and by its size for floats.

Items cannot be moved a little, so the noise in floats cannot be measured. A floor stands in for it.
"""

from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from mercer.subject.ball_proofs import Proof
from mercer.subject.confirming import Confirmation
from mercer.subject.domains.items import numbers_of
from mercer.subject.item_guards import guard_among_items
from mercer.subject.pairs import ItemSubject
from mercer.subject.thresholds import MARGIN, NUMERICAL_FLOOR
from mercer.subject.witness import Witness

_FLOOR = 4 * NUMERICAL_FLOOR
# Between items that are alike, most distances are the root of a difference near 0: √eps times the size of its terms.
_FLOOR_IF_ALIKE = 128 * NUMERICAL_FLOOR
_FLOOR_SINGLE: float = 4 * float(np.finfo(np.float32).eps) ** 0.5
_ALIKE = 1e-3  # k(a, a) + k(b, b) − 2 k(a, b), as a share of the values
_LOPSIDED = 1e-3  # less asymmetry than this share of the values passes for an iterative method's error


def exact_values(subject: ItemSubject, candidate: Witness) -> list[list[Any]] | None:
    numbers = numbers_of(candidate.points)
    values = subject.table.values(numbers, numbers, subject.budget)
    return values if all(isinstance(value, Rational) for row in values for value in row) else None


def typical_size(candidate: Witness) -> float:
    """Of the kernel's values, going by a random set. Code's error follows this, even where its values vanish."""
    return float(max(np.median(np.abs(candidate.gram)), np.median(np.abs(candidate.gram.diagonal()))))


def allowed_error(subject: ItemSubject, candidate: Witness, typical: float = 0.0) -> float:
    """What entries may err by if they are floats, on average over this candidate's weights."""
    mantissas = np.frexp(candidate.gram)[0]
    # Counts and halves use fewer than 16 bits, and float32 turned into a Python float uses no more than 24.
    is_single = subject.table.is_single or ((mantissas * 2**16 % 1).any() and not (mantissas * 2**24 % 1).any())
    size, diagonal, weights = max(candidate.size, typical), candidate.gram.diagonal(), np.abs(candidate.weights)
    if is_single:
        return _FLOOR_SINGLE * size
    alike = np.abs(diagonal[:, None] + diagonal - 2 * candidate.gram) < _ALIKE * size
    share_alike = (weights @ alike @ weights) / max(weights.sum(), 1e-100) ** 2
    return float(size * (_FLOOR + _FLOOR_IF_ALIKE * share_alike))


def is_lopsided(subject: ItemSubject, pair: Witness, typical: float) -> bool:
    """Do k(a, b) and k(b, a) differ by more than any error? `pair` holds both."""
    return pair.asymmetry > (0 if exact_values(subject, pair) else _LOPSIDED * max(pair.size, typical))


def confirm_items(subject: ItemSubject, candidate: Witness, typical: float = 0.0) -> Confirmation:
    """`subject` evaluates both ways, so that the result rests on no assumption of symmetry."""
    whole = Witness(candidate.points, subject(candidate.points), candidate.weights, candidate.kind)
    if (values := exact_values(subject, whole)) is None:
        noise = max(allowed_error(subject, whole, typical), MARGIN * whole.asymmetry)
        proof = Proof(obstacle="the values are floats; integers or Fractions would give an exact proof")
        if whole.depth > noise and (guard := guard_among_items(subject, whole)):
            return Confirmation(whole, confirmed=False, noise=guard.error, guard=guard.place)
        return Confirmation(whole, whole.depth > noise, noise, proof)
    weights = [int(weight) if weight.is_integer() else Fraction(weight) for weight in whole.weights.tolist()]
    products = (sum(value * weight for value, weight in zip(row, weights, strict=True)) for row in values)
    form = Fraction(subject.factor) * sum(total * weight for total, weight in zip(products, weights, strict=True))
    return Confirmation(
        whole, form < 0, 0.0, Proof(holds=form < 0, refutes=form >= 0, enclosure=str(form) * (form < 0))
    )
