"""Prove vᵀKv < 0 for the kernel's formula, by running its own code on balls."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.probe import Probe
from mercer.domains import Array, Sphere
from mercer.formulas.balls import OUT_OF_TIME, Ball, Unprovable, Watch, enclose, exact_balls, refuse, watched
from mercer.runtime.budget import Cost

_PRECISIONS = (128, 512)  # bits
_TRIAL = 8  # points on which to learn whether the code takes balls, and how slowly
_FEW = 12  # points that are worth finishing, however late it is
_VANISHING = 2.0**-100
_UNSETTLED = "the rounding of the constants in the code could explain vᵀKv"


@dataclass(frozen=True)
class Proof:
    holds: bool = False
    refutes: bool = False  # the formula itself does not fail here, so the floats were misleading
    enclosure: str = ""
    obstacle: str = ""
    cost: Cost = (0.0, 0.0)  # of a proof on this many points, where the code allows one


NO_PROOF = Proof()


def prove_negative(probe: Probe, candidate: Candidate, share: float = 1.0) -> Proof:
    """Try for a proof, if it fits in this share of the budget that is left."""
    count, seconds = len(candidate), 0.0
    work = 5e-4 + count**2 * (probe.domain.dim + 4) * 1.5e-6
    try:
        for bits in _PRECISIONS:
            if count > 3 * _TRIAL:
                started = time.perf_counter()
                _gram(probe, candidate.points[:_TRIAL], Watch(), bits)
                seconds = (time.perf_counter() - started) * (count / _TRIAL) ** 2 * 0.7  # less the fixed costs
            if count > _FEW and not probe.budget.affords(work, seconds, share=share):
                return Proof(obstacle=OUT_OF_TIME, cost=(work, seconds))
            probe.budget.work += work
            if (proof := _attempt(probe, candidate, bits)) is not None and proof.obstacle != _UNSETTLED:
                return replace(proof, cost=(work, seconds))
    except Unprovable as error:
        return Proof(obstacle=str(error))
    return proof or Proof(obstacle="a value has no finite bound in ball arithmetic")


def _attempt(probe: Probe, candidate: Candidate, bits: int) -> Proof | None:
    deadline = probe.budget.deadline if len(candidate) > _FEW else math.inf
    value = _form(_gram(probe, candidate.points, watch := Watch(deadline), bits), candidate.weights, bits)
    if not value.is_finite():
        return None
    if not value < 0:
        return Proof(refutes=True, obstacle="in exact arithmetic vᵀKv is not negative" if value >= 0 else _UNSETTLED)
    if not math.isclose(float(value), candidate.value, rel_tol=0.5):
        return Proof(obstacle="the kernel gives other values on balls than on floats")
    if watch.guard and _owed_to_guards(probe, candidate, deadline, bits):
        return Proof(refutes=True, obstacle=f"vᵀKv is negative only because of the guard {watch.guard:g} in the code")
    digits = value.str(12)
    return Proof(holds=True, enclosure=digits if "+/-" in digits else f"[{float(digits):.12g} +/- 0]")


def _owed_to_guards(probe: Probe, candidate: Candidate, deadline: float, bits: int) -> bool:
    """xᵀz / (‖x‖‖z‖ + 1e-8) really is indefinite, but the kernel that its author meant is not.

    If the values blow up as the guard vanishes, as in 1 / (r³ + 1e-9), it is no guard but the kernel's length scale.
    """
    gram = _gram(probe, candidate.points, Watch(deadline, _VANISHING), bits)
    bounded = all(abs(entry) < 1e9 * candidate.size for entry in gram.ravel().tolist())
    return bounded and not _form(gram, candidate.weights, bits) < candidate.value / 1000


def _form(gram: NDArray[np.object_], weights: Array, bits: int) -> arb:
    with watched(Watch(), bits):
        v = arb_mat([weights.tolist()])
        return (v * arb_mat(gram.tolist()) * v.transpose())[0, 0]


def _gram(probe: Probe, points: Array, watch: Watch, bits: int) -> NDArray[np.object_]:
    """The Gram matrix as `arb`s, or `Unprovable`."""
    with watched(watch, bits):
        balls: Any = exact_balls(points)
        if isinstance(probe.domain, Sphere):  # the floats are only next to the sphere, where a valid kernel may fail
            radius = exact_balls(np.array([probe.domain.radius]))
            balls = balls / np.sqrt((balls * balls).sum(axis=1, keepdims=True)) * radius
        gram = np.asarray(probe.kernel(balls, balls))
        # Plain numbers come from branches, as in 1.0 * (r < 1). Long ones were computed, and so computed in floats.
        if gram.shape != (len(points),) * 2 or not all(type(each) is Ball or _is_literal(each) for each in gram.flat):
            refuse("the kernel computes its values in floats")
        return np.array([enclose(entry) for entry in gram.flat], dtype=object).reshape(gram.shape)


def _is_literal(value: object) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating | np.bool_)
    return is_number and float(f"{value:.6g}") == value
