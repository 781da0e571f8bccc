"""Gram matrices have no negative eigenvalue: the counterexample search, then generated sets."""

import math
import time
from typing import Any

import numpy as np

from mercer.counterexamples.budget import Exhausted
from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm import confirm
from mercer.counterexamples.domains import Array
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.result import Outcome, Result
from mercer.counterexamples.search import result_of, search
from mercer.properties.checks import points
from mercer.properties.checks.consistency import ENTRYWISE, SYMMETRIC, largest_square
from mercer.properties.checks.model import Check, Fault, Unsuited, as_one_set
from mercer.properties.checks.rounding import WORST_DOUBLE
from mercer.properties.checks.subject import Subject

WORK = 0.6  # in the search's nominal seconds, which are counted, so that a busy machine tries the same sets
_BRIEF = 0.05  # the share of that for each draw of the parameters
_SHRINKING = 0.5  # further work, once there is something to shrink and prove


def _hunt(subject: Subject, work: float, *, shrink: bool) -> Result:
    """By default, a slow kernel ends the search when it has used twice the work in seconds of its own."""
    allowance = math.inf if subject.settings.budget else (4 if shrink else 2) * work

    def kernel(X: Any, Z: Any) -> Any:
        nonlocal allowance
        if X.dtype == object:  # a proof in balls, which has its own limit
            return subject.kernel.matrix(X, Z.copy())
        if allowance < 0:
            raise Exhausted
        started = time.thread_time()
        K = subject.kernel.matrix(X, Z.copy() if Z is X else Z)  # white noise would hide a counterexample
        allowance -= time.thread_time() - started
        return K

    largest = min(max(subject.rows_within((subject.settings.budget or WORK) / 10), 24), largest_square(subject))
    result = search(kernel, subject.box, work=work, seed=subject.settings.seed, shrink=shrink, max_points=largest)
    if result.effort.interrupted:
        raise KeyboardInterrupt
    return result


def _search(subject: Subject) -> str:
    work = (subject.settings.budget or WORK) * (_BRIEF if subject.brief else 1)
    result = _hunt(subject, work, shrink=False)
    if result.faulty and (smaller := _hunt(subject, work + _SHRINKING, shrink=True)).outcome is result.outcome:
        result = smaller
    if result.found:
        raise _fault(result)
    if result.faulty:  # another check's fault, which those checks put in their own words
        SYMMETRIC.judge(subject, result.points, result.points)
        kinds = {Outcome.NOT_FINITE: "not_finite", Outcome.ASYMMETRIC: "asymmetric", Outcome.RAISED: "raised"}
        message = f"{result.detail} near these points"
        raise Fault(kinds.get(result.outcome, "wrong_shape"), message, {"X": result.points}, {"k(X, X.copy())": None})
    tried = f"no counterexample in {result.effort.candidates:,} sets of up to {result.effort.largest} points"
    return tried + ", beyond the kernel's own rounding" * (result.outcome is Outcome.NOISE)


def _judge(subject: Subject, X: Array) -> None:
    """Finds plain failures at special points, such as the origin. Faint ones are the search's job."""
    candidate = Candidate(X, subject(X, X))
    if not candidate.negative or candidate.depth < WORST_DOUBLE * max(candidate.size, subject.typical):
        return
    try:
        verdict = confirm(Probe(subject.kernel.matrix, subject.box), candidate)
    except KernelFault as fault:
        raise Unsuited(fault.detail) from None
    if verdict.confirmed:
        raise _fault(result_of(verdict, subject.box))


def _fault(result: Result) -> Fault:
    count, proof = len(result.points), "proved in ball arithmetic" if result.proved else "numerical"
    return Fault(
        "invalid",
        f"not positive semidefinite: vᵀKv = {result.value:.4g} on {count} point{'s' * (count > 1)} ({proof})",
        {"X": result.points, "v": result.weights},
        {"K": result.gram, "v @ K @ v": np.array(result.value)},
        ("K = k(X, X.copy())",),
        result,
    )


SEMIDEFINITE = Check(
    "semidefinite",
    "no Gram matrix has a negative eigenvalue",
    _judge,
    lambda subject: points.varied_sets(subject.box, min(subject.block, 24)),
    as_one_set,
    needs=(*ENTRYWISE, "size"),
    search=_search,
)
