"""Prove vᵀKv < 0 for the kernel's formula, by running its own code on balls."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.counterexamples.budget import Cost
from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.domains import Array, Sphere
from mercer.counterexamples.probe import Probe

OUT_OF_TIME = "the budget left no time for ball arithmetic"
_PRECISIONS = (128, 512)  # bits
_TRIAL = 12  # points on which to learn whether the code takes balls, and how slowly


@dataclass(frozen=True)
class Proof:
    holds: bool = False
    refutes: bool = False  # the exact vᵀKv is not negative, so the floats were misleading
    enclosure: str = ""
    obstacle: str = ""
    cost: Cost = (0.0, 0.0)  # of a proof on this many points, where the code allows one


NO_PROOF = Proof()


def prove(probe: Probe, candidate: Candidate, share: float = 1.0) -> Proof:
    """Try for a proof, if it fits in this share of the budget that is left."""
    from flint import ctx

    from mercer.counterexamples.balls import Unprovable

    count, seconds = len(candidate), 0.0
    work = 5e-4 + count**2 * (probe.domain.dim + 4) * 1.5e-6
    try:
        for bits in _PRECISIONS:
            with ctx.workprec(bits):
                if count > 2 * _TRIAL:
                    started = time.perf_counter()
                    _gram(probe, candidate.points[:_TRIAL])
                    seconds = (time.perf_counter() - started) * (count / _TRIAL) ** 2
                if count > _TRIAL and not probe.budget.affords(work, seconds, share=share):
                    return Proof(obstacle=OUT_OF_TIME, cost=(work, seconds))
                probe.budget.work += work
                if (proof := _attempt(probe, candidate)) is not None:
                    return replace(proof, cost=(work, seconds))
    except Unprovable as error:
        return Proof(obstacle=str(error))
    return Proof(obstacle="ball arithmetic could not settle the sign of vᵀKv")


def _attempt(probe: Probe, candidate: Candidate) -> Proof | None:
    from flint import arb

    weights = np.array([arb(float(weight)) for weight in candidate.weights], dtype=object)
    value = weights @ _gram(probe, candidate.points) @ weights
    if value >= 0:
        return Proof(refutes=True, obstacle="in exact arithmetic vᵀKv is not negative")
    if not value < 0:
        return None
    if not math.isclose(float(value), candidate.value, rel_tol=0.5):
        return Proof(obstacle="the kernel gives other values on balls than on floats")
    return Proof(holds=True, enclosure=value.str(12))


def _gram(probe: Probe, points: Array) -> NDArray[np.object_]:
    """The Gram matrix as `arb`s, or `Unprovable`."""
    from mercer.counterexamples.balls import Ball, Unprovable, enclose, exact_balls, watched

    # A few points are worth finishing, however late it is.
    with watched(probe.budget.deadline if len(points) > _TRIAL else math.inf, OUT_OF_TIME):
        balls: Any = exact_balls(points)
        if isinstance(probe.domain, Sphere):  # the floats are only next to the sphere, where a valid kernel may fail
            radius = exact_balls(np.array([probe.domain.radius]))
            balls = balls / np.sqrt((balls * balls).sum(axis=1, keepdims=True)) * radius
        gram = np.asarray(probe.kernel(balls, balls))
    # Plain numbers come from branches, as in 1.0 * (r < 1). Long ones were computed, and so computed in floats.
    if gram.shape != (len(points),) * 2 or not all(type(entry) is Ball or _is_literal(entry) for entry in gram.flat):
        raise Unprovable("the kernel computes its values in floats")
    return np.array([enclose(entry) for entry in gram.flat], dtype=object).reshape(gram.shape)


def _is_literal(value: object) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating | np.bool_)
    return is_number and float(f"{value:.6g}") == value
