"""Prove vᵀKv < 0 for the kernel's formula, by running its own code on balls."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import NDArray

from mercer.formulas import balls
from mercer.formulas.balls import OUT_OF_TIME, Ball, Unprovable, Watch, enclose, exact_balls, refuse, watched
from mercer.formulas.evaluation import Exactly
from mercer.runtime.limits import Cost
from mercer.subject.calling import Subject
from mercer.subject.domains import Array, Sphere
from mercer.subject.domains.outputs import space_of
from mercer.subject.thresholds import LITERAL_DIGITS, SAME_ON_BALLS
from mercer.subject.witness import Witness

# Bits, and whether rationals stay exact. That decides ties, such as 0.5 − 0.4 < 0.1, but is slower.
_ARITHMETICS = ((128, False), (128, True), (512, True))
_TRIAL = 8  # points on which to learn whether the code takes balls, and how slowly
_VARIABLE_SHARE = 0.7  # of the trial's time; the rest is fixed costs
_FEW = 12  # points that are worth finishing, however late it is
_FIXED_WORK, _BALL_WORK = 5e-4, 1.5e-6  # nominal seconds for a proof, and for one operation on balls
_MOST_ON_A_GRAPH, _MOST_STEPS = 200, 500_000  # points, and operations on balls: about a second
_UNSETTLED = "the rounding of the constants in the code could explain vᵀKv"
_UNBOUNDED = "a value has no finite bound"


@dataclass(frozen=True)
class Proof:
    holds: bool = False
    refutes: bool = False  # the formula itself does not fail here, so the floats were misleading
    enclosure: str = ""
    obstacle: str = ""
    cost: Cost = (0.0, 0.0)  # of a proof on this many points, where the code allows one


NO_PROOF = Proof()


def prove_negative(subject: Subject, witness: Witness, share: float = 1.0, doubt: float = 0.0) -> Proof:
    """Try for a proof about the points and weights as they are printed, if it fits in this share of the budget.

    `doubt` is a further error to allow in the code's computed constants.
    """
    count, seconds, proof = len(witness), 0.0, NO_PROOF
    work = _FIXED_WORK + count**2 * (subject.domain.dim + 4) * _BALL_WORK  # one for each coordinate, and a few more
    deadline = subject.budget.deadline if count > _FEW else math.inf
    for bits, rational in _ARITHMETICS:
        try:
            if count > 3 * _TRIAL:
                started = time.perf_counter()
                _gram(subject, witness.points[:_TRIAL], Watch(rational=rational), bits)
                seconds = (time.perf_counter() - started) * (count / _TRIAL) ** 2 * _VARIABLE_SHARE
            if count > _FEW and not subject.budget.affords(work, seconds, share=share):
                return proof if proof.refutes else Proof(obstacle=OUT_OF_TIME, cost=(work, seconds))
            subject.budget.work += work
            proof = _attempt(subject, witness, Watch(deadline, rational, doubt), bits)
        except Unprovable as error:
            proof = Proof(obstacle=str(error))
        if proof.obstacle not in (_UNSETTLED, _UNBOUNDED, balls.UNDECIDED):
            break
    return replace(proof, cost=(work, seconds)) if proof.holds or proof.refutes else proof


def prove_on_graph(subject: Subject, witness: Witness) -> Proof:
    """For code that takes no balls, as PyTorch's and JAX's does not: the same proof, on the graph of what it runs.

    It is asked only about a violation that the code's own floats have confirmed, and so can accuse nothing.
    """
    graph = subject.graph() if len(witness) <= _MOST_ON_A_GRAPH and subject.has_time_to_read() else None
    if graph is None:
        return NO_PROOF
    steps = sum(len(witness) ** (node.uses("x") + node.uses("z")) for node in graph.walk())
    if steps > _MOST_STEPS:
        return NO_PROOF
    bits, points = _ARITHMETICS[0][0], np.array([list(map(balls.as_printed, row)) for row in witness.points])
    with ctx.workprec(bits):
        if isinstance(sphere := subject.domain, Sphere):
            points = np.array([row * (balls.as_printed(sphere.radius) / arb(row @ row).sqrt()) for row in points])
        gram = Exactly(points[:, None], points[None], {}).number(graph) * arb(subject.factor)
    value = _form(subject, gram, witness.weights, bits)
    holds = value < 0 and math.isclose(float(value), witness.value, rel_tol=SAME_ON_BALLS)
    return _holding(value) if holds else NO_PROOF


def is_typed_formula(subject: Subject, witness: Witness) -> bool:
    """Such a kernel means just what it says, so its steps are no noise. Adapters hide its type."""
    watch = Watch(rational=True)
    with suppress(Unprovable):
        _gram(subject, witness.points[:1], watch, _ARITHMETICS[0][0])
    return watch.met_fractions


def _attempt(subject: Subject, witness: Witness, watch: Watch, bits: int) -> Proof:
    value = _form(subject, _gram(subject, witness.points, watch, bits), witness.weights, bits)
    if not value.is_finite():
        return Proof(obstacle=_UNBOUNDED)
    if not value < 0:
        return Proof(refutes=True, obstacle="in exact arithmetic vᵀKv is not negative" if value >= 0 else _UNSETTLED)
    if not math.isclose(float(value), witness.value, rel_tol=SAME_ON_BALLS):
        return Proof(obstacle="the kernel gives other values on balls than on floats")
    return _holding(value)


def _holding(value: arb) -> Proof:
    digits = value.str(12)
    return Proof(holds=True, enclosure=digits if "+/-" in digits else f"[{float(digits):.12g} +/- 0]")


def _form(subject: Subject, gram: NDArray[np.object_], weights: Array, bits: int) -> arb:
    printed = [balls.as_printed(weight) for weight in weights]
    if subject.kind == "variogram":  # the argument needs a sum of exactly zero
        printed[int(np.abs(weights).argmax())] -= sum(printed)
    with watched(Watch(), bits):
        v = arb_mat([printed])
        return (v * arb_mat(gram.tolist()) * v.transpose())[0, 0]


def _gram(subject: Subject, points: Array, watch: Watch, bits: int) -> NDArray[np.object_]:
    """The Gram matrix as `arb`s, or `Unprovable`."""
    with watched(watch, bits):
        exact: Any = exact_balls(points)
        # The floats are only next to a sphere, where a valid kernel may fail.
        if isinstance(sphere := space_of(subject.domain), Sphere):
            x = exact[:, : sphere.dim]
            x[:] = x / np.sqrt((x * x).sum(axis=1, keepdims=True)) * exact_balls(np.array([sphere.radius]))
        gram = np.asarray(subject.kernel(exact, exact))
        # Plain numbers come from branches, as in 1.0 * (r < 1). Long ones were computed, and so computed in floats.
        if gram.shape != (len(points),) * 2 or not all(type(each) is Ball or _is_literal(each) for each in gram.flat):
            refuse("the kernel computes its values in floats")
        return np.array([enclose(entry) for entry in gram.flat], dtype=object).reshape(gram.shape)


def _is_literal(value: object) -> bool:
    is_number = isinstance(value, int | float | np.integer | np.floating | np.bool_)
    return is_number and float(f"{value:.{LITERAL_DIGITS}g}") == value
