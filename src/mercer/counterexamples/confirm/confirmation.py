"""Decide whether a negative eigenvalue is the mathematics or only the arithmetic."""

from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.guards import guard_error, normalising_error
from mercer.counterexamples.confirm.noise import EPS, noise_near
from mercer.counterexamples.confirm.proof import NO_PROOF, Proof, prove_negative
from mercer.counterexamples.probe import Probe

MARGIN = 8  # times the measured noise, which is itself about two standard deviations

# Smooth error, as from a series cut short or a quadrature rule, looks like mathematics and cannot be measured.
# So a violation must also exceed what such methods are usually asked for: about √eps, SciPy's default.
NUMERICAL_FLOOR = 1.5e-8
PROVED_FLOOR = 1e-9
# A kernel with many true steps or ripples reads as noisy. A proof settles that, for a violation too gross to be meant.
_GROSS = 1e-3
_GARBLED = 1e-2  # noise above this share of the values is too wild to be measured


@dataclass(frozen=True)
class Confirmation:
    candidate: Candidate
    confirmed: bool
    noise: float = 0.0
    proof: Proof = NO_PROOF
    guard: str = ""  # if a guard in the code explains the violation, where it acts
    imprecise: bool = False  # noise explains the violation, but is far beyond float32's


Verdict = Confirmation


def shows_in_floats(candidate: Candidate) -> bool:
    """Is the violation above the floor, and large enough for any eigensolver to see in the plain matrix?"""
    rounding = 4 * EPS * float(np.abs(candidate.gram).sum(axis=1).max())
    return candidate.strength > PROVED_FLOOR and candidate.value < -rounding * float(
        candidate.weights @ candidate.weights
    )


def confirm(probe: Probe, candidate: Candidate, proof_share: float = 1.0, margin: float = MARGIN) -> Confirmation:
    """A proof is tried if it fits in `proof_share` of the budget that is left."""
    if not shows_in_floats(candidate):
        return Confirmation(candidate, confirmed=False)
    tolerable = min(candidate.depth / margin, _GARBLED * candidate.size)
    # Ball arithmetic would take a random draw or a guard for part of the formula, so no proof outweighs these two.
    if (drift := _drift(probe, candidate)) > candidate.depth / margin:
        return Confirmation(candidate, confirmed=False, noise=drift)
    if (guard := guard_error(probe, candidate)) > candidate.depth / 2:  # a bound, so it needs less margin
        return Confirmation(candidate, confirmed=False, noise=guard)
    noise = max(drift, noise_near(probe, candidate.points, candidate.gram, candidate.weights, enough=tolerable / 2))
    if noise >= tolerable and candidate.strength < _GROSS:
        return Confirmation(candidate, confirmed=False, noise=noise)
    proof = prove_negative(probe, candidate, proof_share)
    numerical = noise < tolerable and candidate.strength > NUMERICAL_FLOOR and not proof.refutes
    if numerical and not proof.holds and (guard := normalising_error(probe, candidate)) > candidate.depth / 2:
        return Confirmation(candidate, confirmed=False, noise=guard)
    return Confirmation(candidate, proof.holds or numerical, noise, proof)


def _drift(probe: Probe, candidate: Candidate) -> float:
    """How far the matrix moves when it is computed again, with the points in reverse order."""
    again = probe(candidate.points[::-1])[::-1, ::-1]
    return float(np.abs((again + again.T) - (candidate.gram + candidate.gram.T)).max() / 2)


def is_asymmetric(probe: Probe, pair: Candidate) -> bool:
    """Do k(x, z) and k(z, x) differ by more than their noise?"""
    tolerable = pair.asymmetry / (2 * MARGIN)
    if pair.asymmetry <= MARGIN * NUMERICAL_FLOOR * pair.size:
        return False
    return noise_near(probe, pair.points, pair.gram, enough=tolerable / 2) < tolerable
