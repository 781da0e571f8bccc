"""Decide whether a violation is the mathematics or only the arithmetic, on vectors, data and items alike.

A false accusation is mended here. `error.py` measures what this weighs, and `thresholds.py` holds the numbers.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from mercer.subject import error, thresholds
from mercer.subject.ball_proofs import NO_PROOF, Proof, is_typed_formula, prove_negative
from mercer.subject.calling import Subject
from mercer.subject.cost import call_work
from mercer.subject.domains import Array
from mercer.subject.domains.items import numbers_of
from mercer.subject.guards import Guarded
from mercer.subject.pairs import ItemSubject
from mercer.subject.result import UNSEEN, Guard
from mercer.subject.surroundings import Surroundings
from mercer.subject.thresholds import EPS_SINGLE, MARGIN, NUMERICAL_FLOOR
from mercer.subject.unseen_guards import could_be_a_guard
from mercer.subject.witness import Witness

_BALL_WORK = 3e-5  # nominal seconds for each point and each step of a formula: a few entries, in high precision


@dataclass(frozen=True)
class Confirmation:
    candidate: Witness
    confirmed: bool
    noise: float = 0.0
    proof: Proof = NO_PROOF
    guard: str = ""  # if a guard in the code explains the violation, where it acts
    guards: tuple[Guard, ...] = ()  # that were left out in judging it
    is_read: bool = False  # it was judged by the code's formula, so no unseen guard can be behind it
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
        is_explained = judged.is_read and bool(judged.guard)  # and then the noise is known to be far less
        if not judged.confirmed and not is_explained and _is_imprecise(around, witness):
            return replace(judged, guard="", imprecise=True)
    return judged


def is_asymmetric(subject: Subject, pair: Witness, *, typical: float = 0.0) -> bool:
    """Do k(x, z) and k(z, x) differ by more than their error, and than a guard makes them?"""
    if isinstance(subject, ItemSubject):
        if exact_values(subject, pair):
            return pair.asymmetry > 0
        return pair.asymmetry > thresholds.ITEM_ASYMMETRY * error.size_of(pair.gram, typical)
    around = Surroundings(subject, pair.points)
    if pair.asymmetry <= MARGIN * NUMERICAL_FLOOR * max(pair.size, error.subtracted_size(around, pair)):
        return False
    tolerable = pair.asymmetry / (2 * MARGIN)  # each of the two entries may account for half
    if error.noise_near(around, pair.points, pair.gram, enough=tolerable / 2) >= tolerable:
        return False
    is_gross = pair.asymmetry > thresholds.GUARD_CHANGE * pair.size
    guarded = None if is_gross else subject.guarded()
    return guarded is None or pair.asymmetry > MARGIN * abs(subject.factor) * guarded.asymmetry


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

    tolerable = _tolerable(witness, margin)
    noise = max(noise, error.noise_near(around, witness.points, witness.gram, witness.weights, enough=tolerable / 2))
    if noise >= tolerable and witness.strength < thresholds.GROSS_VIOLATION and not is_typed_formula(subject, witness):
        return Confirmation(witness, confirmed=False, noise=noise)

    excuse = guard_behind(subject, witness, noise)
    if excuse.guard and excuse.is_read:
        return excuse
    judged = _beyond_cancellation(around, replace(excuse, guard=""), proof_share, margin)
    return excuse if judged.confirmed and excuse.guard else judged  # an unseen guard is the last resort


def _beyond_cancellation(around: Surroundings, judged: Confirmation, proof_share: float, margin: float) -> Confirmation:
    witness, noise = judged.candidate, judged.noise
    tolerable = _tolerable(witness, margin)
    # A computed constant, such as an inverse, may have only half its digits right.
    smooth_error = 0.0
    if witness.depth <= NUMERICAL_FLOOR * around.ordinary_size:
        smooth_error = NUMERICAL_FLOOR * error.subtracted_size(around, witness)
    doubt = NUMERICAL_FLOOR if witness.depth <= smooth_error else 0.0
    proof = prove_negative(around.subject, witness, proof_share, doubt)
    if proof.holds or proof.refutes or noise >= tolerable or witness.strength <= NUMERICAL_FLOOR:
        return replace(judged, confirmed=proof.holds, proof=proof)

    lost_digits = error.noise_of_lost_digits(around, witness)
    noise = max(noise, smooth_error / margin, lost_digits, error.garbling(around, witness))
    return replace(judged, confirmed=noise < tolerable, noise=noise, proof=proof)


def _tolerable(witness: Witness, margin: float) -> float:
    """The noise below which the violation counts."""
    return min(witness.depth / margin, thresholds.WILDEST_NOISE * witness.size)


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
    if whole.depth > noise and (excuse := guard_behind(subject, whole, noise)).guard:
        return excuse
    proof = Proof(obstacle="the values are floats; integers or Fractions would give an exact proof")
    return Confirmation(whole, whole.depth > noise, noise, proof)


def _exact_proof(values: list[list[Any]], weights: list[float], factor: float) -> Proof:
    exact = [int(weight) if weight.is_integer() else Fraction(weight) for weight in weights]
    products = (sum(value * weight for value, weight in zip(row, exact, strict=True)) for row in values)
    form = Fraction(factor) * sum(total * weight for total, weight in zip(products, exact, strict=True))
    return Proof(holds=True, enclosure=str(form)) if form < 0 else Proof(refutes=True)


# ---- Guards


def guard_behind(subject: Subject, witness: Witness, noise: float = 0.0) -> Confirmation:
    """Judge the violation without the code's guards. The result has a `guard` only if it is then gone."""
    unexcused = Confirmation(witness, confirmed=False, noise=noise)
    guarded = subject.guarded() if _is_worth_reading(subject, witness) else None
    if guarded is not None:
        written, bare = (_on(witness, gram) for gram in _grams(subject, guarded, witness.points))
        if abs(written.value - witness.value) < abs(witness.value) / 2:  # the code follows its formula here
            read = replace(unexcused, guards=tuple(guarded.protecting), is_read=True)
            if abs(bare.value - written.value) < abs(witness.value) / 2:
                return read
            return _without_guards(subject, guarded, read)
    if could_be_a_guard(subject, witness):
        return replace(unexcused, guard=UNSEEN)
    return unexcused


def _is_worth_reading(subject: Subject, witness: Witness) -> bool:
    """Where reading a slow kernel would use up the budget, a gross violation is judged by the rule for unread code."""
    return subject.has_time_to_read() or witness.strength < thresholds.GROSS_VIOLATION


def less_guards(subject: Subject, points: Array, gram: Array) -> Array:
    """The code's own matrix, with its noise and its faults, less what its guards add."""
    guarded = subject.guarded()
    if guarded is None:
        return gram
    written, bare = _grams(subject, guarded, points)
    return gram + np.nan_to_num(bare - written, posinf=0, neginf=0)


def _grams(subject: Subject, guarded: Guarded, points: Array) -> tuple[Array, Array]:
    """Of the formula as it is written, and without its guards."""
    subject.budget.work += 2 * call_work(len(points) ** 2, points.shape[1])
    written, bare = guarded.without_any.grams(points)
    return subject.factor * written, subject.factor * bare


def _on(witness: Witness, gram: Array) -> Witness:
    return Witness(witness.points, gram, witness.weights, witness.kind)


def _without_guards(subject: Subject, guarded: Guarded, judged: Confirmation) -> Confirmation:
    witness = judged.candidate
    subject.budget.work += _BALL_WORK * len(witness) * len(list(guarded.written.walk()))
    bare = _on(witness, subject.factor * guarded.without_any.exact_gram(witness.points))
    if bare.strength > MARGIN * NUMERICAL_FLOOR and bare.depth > MARGIN * judged.noise:
        return judged
    removals = {**guarded.protecting, **guarded.roundings}
    changes = {guard: np.subtract(*removal.grams(witness.points)) for guard, removal in removals.items()}
    cause = max(changes, key=lambda guard: abs(_on(witness, np.nan_to_num(changes[guard])).value))
    return replace(judged, guard=cause.place, guards=tuple(dict.fromkeys([cause, *guarded.protecting])))
