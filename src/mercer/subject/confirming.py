"""Decide whether a negative eigenvalue is the mathematics or only the arithmetic."""

from dataclasses import dataclass, replace

import numpy as np

from mercer.subject.ball_proofs import NO_PROOF, Proof, is_typed_formula, may_have_guards, prove_negative
from mercer.subject.calling import Subject
from mercer.subject.cancellation import garbling, noise_of_lost_digits, subtracted_size
from mercer.subject.error import Surroundings, noise_near, ordinary_noise
from mercer.subject.guards import guard_at, suspects
from mercer.subject.thresholds import EPS, EPS_SINGLE, MARGIN, NUMERICAL_FLOOR, PROVED_FLOOR
from mercer.subject.witness import Witness

# A kernel with many true steps or ripples reads as noisy. A proof settles that, for a violation too gross to be meant.
_GROSS = 1e-3
_GARBLED = 1e-2  # noise above this share of the values is too wild to be measured
_COARSEST = 1e-4  # noise as a share of the values, about a thousand times float32's


@dataclass(frozen=True)
class Confirmation:
    candidate: Witness
    confirmed: bool
    noise: float = 0.0
    proof: Proof = NO_PROOF
    guard: str = ""  # if a guard in the code explains the violation, where it acts
    imprecise: bool = False  # noise explains the violation, but is far beyond float32's


def shows_in_floats(candidate: Witness) -> bool:
    """Is the violation above the floor, and large enough for any eigensolver to see in the plain matrix?"""
    rounding = 4 * EPS * float(np.abs(candidate.gram).sum(axis=1).max())
    squared_length = float(candidate.weights @ candidate.weights)
    return candidate.strength > PROVED_FLOOR and candidate.value < -rounding * squared_length


def confirm(subject: Subject, candidate: Witness, proof_share: float = 1.0, margin: float = MARGIN) -> Confirmation:
    """A proof is tried if it fits in `proof_share` of the budget that is left."""
    if not shows_in_floats(candidate):
        return Confirmation(candidate, confirmed=False)
    around = Surroundings(subject, candidate.points[np.argsort(-np.abs(candidate.weights), kind="stable")])
    with np.errstate(all="ignore"):
        judged = _judged(around, candidate, proof_share, margin)
        if not judged.confirmed and _is_imprecise(around, candidate):
            return replace(judged, guard="", imprecise=True)
    return judged


def _judged(around: Surroundings, candidate: Witness, proof_share: float, margin: float) -> Confirmation:
    subject, depth = around.subject, candidate.depth
    # Ball arithmetic would take a random draw or a guard for part of the formula, so no proof outweighs these two.
    if (drift := _drift(subject, candidate)) > depth / margin:
        return Confirmation(candidate, confirmed=False, noise=drift)
    tolerable = min(depth / margin, _GARBLED * candidate.size)
    noise = max(drift, noise_near(around, candidate.points, candidate.gram, candidate.weights, enough=tolerable / 2))
    if noise >= tolerable and candidate.strength < _GROSS and not is_typed_formula(subject, candidate):
        return Confirmation(candidate, confirmed=False, noise=noise)
    points = candidate.points[suspects(candidate, np.abs(candidate.points * around.free).max(axis=1))]
    if may_have_guards(subject, points) and (guard := guard_at(around, points, candidate)):
        noise = max(noise, garbling(around, candidate))  # noise can start as suddenly as a guard
        place = guard.place if noise < depth / 2 else ""
        return Confirmation(candidate, confirmed=False, noise=max(noise, guard.error), guard=place)
    # A computed constant, such as an inverse, may have only half its digits right.
    is_faint = depth <= NUMERICAL_FLOOR * around.ordinary_size
    smooth_error = NUMERICAL_FLOOR * subtracted_size(around, candidate) if is_faint else 0.0
    proof = prove_negative(subject, candidate, proof_share, doubt=NUMERICAL_FLOOR * (depth <= smooth_error))
    if proof.holds or proof.refutes or noise >= tolerable or candidate.strength <= NUMERICAL_FLOOR:
        return Confirmation(candidate, proof.holds, noise, proof, guard=proof.guard)
    noise = max(noise, smooth_error / margin, noise_of_lost_digits(around, candidate), garbling(around, candidate))
    return Confirmation(candidate, noise < tolerable, noise, proof)


def _drift(subject: Subject, candidate: Witness) -> float:
    """How far the matrix moves when it is computed again, with the points in reverse order."""
    again = subject(candidate.points[::-1])[::-1, ::-1]
    return float(np.abs((again + again.T) - (candidate.gram + candidate.gram.T)).max() / 2)


def _is_imprecise(around: Surroundings, candidate: Witness) -> bool:
    """The violation shows that there is error, and the noise that it is everywhere, not only at nearly equal points.

    A kernel that is tiny throughout, as a posterior can be, keeps the rounding of terms of about 1.
    """
    coarsest = _COARSEST * around.ordinary_size
    return candidate.depth > max(coarsest / MARGIN, EPS_SINGLE) and ordinary_noise(around, coarsest) > coarsest


def is_asymmetric(subject: Subject, pair: Witness) -> bool:
    """Do k(x, z) and k(z, x) differ by more than their noise?"""
    around, tolerable = Surroundings(subject, pair.points), pair.asymmetry / (2 * MARGIN)
    if pair.asymmetry <= MARGIN * NUMERICAL_FLOOR * max(pair.size, subtracted_size(around, pair)):
        return False
    return noise_near(around, pair.points, pair.gram, enough=tolerable / 2) < tolerable
