"""Decide whether a violation is the mathematics or only the arithmetic, on vectors, data and items alike.

A false accusation is mended here. `error.py` measures what this weighs, and `thresholds.py` holds the numbers.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from mercer.subject import error, thresholds
from mercer.subject.ball_proofs import NO_PROOF, Proof, is_typed_formula, may_have_guards, prove_negative
from mercer.subject.calling import Subject
from mercer.subject.domains.items import numbers_of
from mercer.subject.guards import guard_at, suspects
from mercer.subject.item_guards import guard_among_items
from mercer.subject.pairs import ItemSubject
from mercer.subject.surroundings import Surroundings
from mercer.subject.thresholds import EPS_SINGLE, MARGIN, NUMERICAL_FLOOR
from mercer.subject.witness import Witness


@dataclass(frozen=True)
class Confirmation:
    candidate: Witness
    confirmed: bool
    noise: float = 0.0
    proof: Proof = NO_PROOF
    guard: str = ""  # if a guard in the code explains the violation, where it acts
    imprecise: bool = False  # noise explains the violation, but is far beyond float32's


def confirm(
    subject: Subject, witness: Witness, proof_share: float = 1.0, margin: float = MARGIN, *, typical: float = 0.0
) -> Confirmation:
    """Is vᵀKv < 0 real? A proof is tried if it fits in `proof_share` of the budget that is left.

    On items, `typical` is the size of the kernel's values, and `subject` must evaluate both k(a, b) and k(b, a).
    """
    if isinstance(subject, ItemSubject):
        return _on_items(subject, witness, typical)
    if not shows_in_floats(witness):
        return Confirmation(witness, confirmed=False)
    around = Surroundings(subject, witness.points[error.weightiest_first(witness.weights)])
    with np.errstate(all="ignore"):
        judged = _on_points(around, witness, proof_share, margin)
        if not judged.confirmed and _is_imprecise(around, witness):
            return replace(judged, guard="", imprecise=True)
    return judged


def is_asymmetric(subject: Subject, pair: Witness, *, typical: float = 0.0) -> bool:
    """Do k(x, z) and k(z, x) differ by more than their error?"""
    if isinstance(subject, ItemSubject):
        if exact_values(subject, pair):
            return pair.asymmetry > 0
        return pair.asymmetry > thresholds.ITEM_ASYMMETRY * error.size_of(pair.gram, typical)
    around = Surroundings(subject, pair.points)
    if pair.asymmetry <= MARGIN * NUMERICAL_FLOOR * max(pair.size, error.subtracted_size(around, pair)):
        return False
    tolerable = pair.asymmetry / (2 * MARGIN)  # each of the two entries may account for half
    return error.noise_near(around, pair.points, pair.gram, enough=tolerable / 2) < tolerable


def shows_in_floats(witness: Witness) -> bool:
    """Is the violation above the floor, and large enough for any eigensolver to see in the plain matrix?"""
    rounding = thresholds.EIGENSOLVER_ROUNDING * float(np.abs(witness.gram).sum(axis=1).max())
    squared_length = float(witness.weights @ witness.weights)
    return witness.strength > thresholds.PROVED_FLOOR and witness.value < -rounding * squared_length


def exact_values(subject: ItemSubject, witness: Witness) -> list[list[Any]] | None:
    """The matrix, if all its entries are integers or fractions."""
    numbers = numbers_of(witness.points)
    values = subject.table.values(numbers, numbers, subject.budget)
    return values if all(isinstance(value, Rational) for row in values for value in row) else None


def _on_points(around: Surroundings, witness: Witness, proof_share: float, margin: float) -> Confirmation:
    """The excuses in turn: randomness, rounding, a guard, and then, unless a proof settles it, cancellation."""
    subject, depth = around.subject, witness.depth
    # Ball arithmetic would take a random draw or a guard for part of the formula, so no proof outweighs these two.
    noise = error.drift(subject, witness)
    if noise > depth / margin:
        return Confirmation(witness, confirmed=False, noise=noise)

    tolerable = min(depth / margin, thresholds.WILDEST_NOISE * witness.size)
    noise = max(noise, error.noise_near(around, witness.points, witness.gram, witness.weights, enough=tolerable / 2))
    if noise >= tolerable and witness.strength < thresholds.GROSS_VIOLATION and not is_typed_formula(subject, witness):
        return Confirmation(witness, confirmed=False, noise=noise)

    sizes = np.abs(witness.points * around.free).max(axis=1)
    points = witness.points[suspects(witness, sizes)]
    if may_have_guards(subject, points) and (guard := guard_at(around, points, witness)):
        noise = max(noise, error.garbling(around, witness))  # noise can start as suddenly as a guard
        place = guard.place if noise < depth / 2 else ""
        return Confirmation(witness, confirmed=False, noise=max(noise, guard.error), guard=place)

    # A computed constant, such as an inverse, may have only half its digits right.
    smooth_error = 0.0
    if depth <= NUMERICAL_FLOOR * around.ordinary_size:
        smooth_error = NUMERICAL_FLOOR * error.subtracted_size(around, witness)
    proof = prove_negative(subject, witness, proof_share, doubt=NUMERICAL_FLOOR if depth <= smooth_error else 0.0)
    if proof.holds or proof.refutes or noise >= tolerable or witness.strength <= NUMERICAL_FLOOR:
        return Confirmation(witness, proof.holds, noise, proof, guard=proof.guard)

    lost_digits = error.noise_of_lost_digits(around, witness)
    noise = max(noise, smooth_error / margin, lost_digits, error.garbling(around, witness))
    return Confirmation(witness, noise < tolerable, noise, proof)


def _is_imprecise(around: Surroundings, witness: Witness) -> bool:
    """The violation shows that there is error, and the noise that it is everywhere, not only at nearly equal points.

    A kernel that is tiny throughout, as a posterior can be, keeps the rounding of terms of about 1.
    """
    coarsest = thresholds.COARSEST_NOISE * around.ordinary_size
    return witness.depth > max(coarsest / MARGIN, EPS_SINGLE) and error.ordinary_noise(around, coarsest) > coarsest


def _on_items(subject: ItemSubject, witness: Witness, typical: float) -> Confirmation:
    """Exactly for integers and fractions, and by its size for floats."""
    whole = Witness(witness.points, subject(witness.points), witness.weights, witness.kind)
    if (values := exact_values(subject, whole)) is not None:
        proof = _exact_proof(values, whole.weights.tolist(), subject.factor)
        return Confirmation(whole, proof.holds, proof=proof)
    noise = max(error.error_on_items(subject, whole, typical), MARGIN * whole.asymmetry)
    if whole.depth > noise and (guard := guard_among_items(subject, whole)):
        return Confirmation(whole, confirmed=False, noise=guard.error, guard=guard.place)
    proof = Proof(obstacle="the values are floats; integers or Fractions would give an exact proof")
    return Confirmation(whole, whole.depth > noise, noise, proof)


def _exact_proof(values: list[list[Any]], weights: list[float], factor: float) -> Proof:
    exact = [int(weight) if weight.is_integer() else Fraction(weight) for weight in weights]
    products = (sum(value * weight for value, weight in zip(row, exact, strict=True)) for row in values)
    form = Fraction(factor) * sum(total * weight for total, weight in zip(products, exact, strict=True))
    return Proof(holds=True, enclosure=str(form)) if form < 0 else Proof(refutes=True)
