"""Prove vᵀKv < 0 for the kernel's formula, by running its own code on balls."""

import math
import time
from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.domains import Array, Sphere
from mercer.counterexamples.probe import Probe

_PRECISIONS = (128, 512)  # bits
_TRIAL = 6  # points on which to learn whether the code takes balls, and how slowly


@dataclass(frozen=True)
class Proof:
    holds: bool = False
    refutes: bool = False  # the exact vᵀKv is not negative, so the floats were misleading
    enclosure: str = ""
    obstacle: str = ""


def prove(probe: Probe, candidate: Candidate) -> Proof:
    from flint import arb, ctx

    from mercer.counterexamples.balls import Unprovable

    count, expected = len(candidate), 0.0
    try:
        for bits in _PRECISIONS:
            with ctx.workprec(bits):
                if count > 4 * _TRIAL:
                    started = time.thread_time()
                    _gram(probe, candidate.points[:_TRIAL])
                    expected = (time.thread_time() - started) * (count / _TRIAL) ** 2 / 2
                work = 5e-4 + count**2 * (probe.domain.dim + 4) * 3e-6
                if count > _TRIAL and not probe.budget.affords(work, expected):
                    return Proof(obstacle=f"the budget left no time to evaluate {count} points in ball arithmetic")
                probe.budget.work += work
                gram = _gram(probe, candidate.points)
                weights = np.array([arb(float(weight)) for weight in candidate.weights], dtype=object)
                value = weights @ gram @ weights
                if value >= 0:
                    return Proof(refutes=True, obstacle="in exact arithmetic vᵀKv is not negative")
                if value < 0:
                    if not math.isclose(float(value), candidate.value, rel_tol=0.5):
                        return Proof(obstacle="the kernel gives other values on balls than on floats")
                    return Proof(holds=True, enclosure=value.str(12))
    except Unprovable as error:
        return Proof(obstacle=f"the kernel cannot be evaluated in ball arithmetic: {error}")
    return Proof(obstacle="ball arithmetic could not settle the sign of vᵀKv")


def _gram(probe: Probe, points: Array) -> "np.ndarray":
    """The Gram matrix as `arb`s, or `Unprovable`."""
    from mercer.counterexamples.balls import Ball, Unprovable, enclose, exact_balls, refusals

    balls = exact_balls(points)
    if isinstance(probe.domain, Sphere):  # the floats are only next to the sphere, where a valid kernel may fail
        radius = exact_balls(np.array([probe.domain.radius]))
        balls = balls / np.sqrt((balls * balls).sum(axis=1, keepdims=True)) * radius
    refusals.reason = ""
    try:
        gram = np.asarray(probe.kernel(balls, balls))
    except (Exception, SystemExit):
        raise Unprovable(refusals.reason or "it calls code that works only on floats") from None
    if refusals.reason:
        raise Unprovable(refusals.reason)
    if gram.shape != (len(points), len(points)):
        raise Unprovable("it returns another shape")
    # Plain numbers come from branches, as in 1.0 * (r < 1). Long ones were computed, and so computed in floats.
    if not all(type(entry) is Ball or _is_literal(entry) for entry in gram.flat):
        raise Unprovable("it computes its values in floats")
    return np.array([enclose(entry) for entry in gram.flat], dtype=object).reshape(gram.shape)


def _is_literal(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | np.bool_) and float(f"{float(value):.6g}") == value
