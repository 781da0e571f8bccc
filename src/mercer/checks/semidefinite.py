"""Gram matrices have no negative eigenvalue: the counterexample search, then generated sets."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.checks import points
from mercer.checks.consistency import ENTRYWISE, SYMMETRIC, largest_square
from mercer.checks.faults import Fault, Unsuited
from mercer.checks.model import Check, as_one_set
from mercer.checks.rounding import WORST_DOUBLE, WORST_SINGLE
from mercer.checks.subject import Subject
from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.confirmation import confirm
from mercer.counterexamples.probe import KernelFault, Probe, call_work
from mercer.counterexamples.result import Outcome, Result
from mercer.counterexamples.search import result_of, search
from mercer.domains import Array, Kernel
from mercer.runtime.budget import Exhausted

WORK = 0.6  # in the search's nominal seconds, which are counted, so that a busy machine tries the same sets
_BRIEF = 0.05  # the share of that for each draw of the parameters
_SHRINKING = 0.4  # further work, once there is something to shrink and prove
_LEEWAY = 3  # a cheap kernel on a slow machine takes up to this many times its nominal time
_OVERRUN = 0.25  # seconds beyond that, after which a slow kernel's search ends, unless the user has set a budget

_KINDS = {Outcome.NOT_FINITE: "not_finite", Outcome.ASYMMETRIC: "asymmetric", Outcome.RAISED: "raised"}


def _limited(subject: Subject, seconds: float) -> Kernel:
    """The kernel, which ends a stage of the search each time that it has overrun its nominal cost by `seconds`."""
    overrun = 0.0

    def kernel(X: Any, Z: Any) -> Any:
        nonlocal overrun
        if X.dtype == object:  # a proof in balls has its own limit
            return subject.kernel.matrix(X, Z.copy())
        if overrun > seconds:
            overrun = 0.0
            raise Exhausted
        started = time.thread_time()
        K = subject.kernel.matrix(X, Z.copy() if Z is X else Z)  # white noise would hide a counterexample
        overrun += time.thread_time() - started - _LEEWAY * call_work(len(X) * len(Z), X.shape[1])
        return K

    return kernel


def _search(subject: Subject) -> str:
    budget, seed = subject.settings.budget, subject.settings.seed
    work = (budget or WORK) * (_BRIEF if subject.brief else 1)
    largest = min(max(subject.rows_within((budget or WORK) / 10), 24), largest_square(subject))
    kernel = _limited(subject, math.inf if budget else _OVERRUN)
    result = search(kernel, subject.box, work=work, shrink_work=_SHRINKING, seed=seed, max_points=largest)
    if result.effort.interrupted:
        raise KeyboardInterrupt
    if result.found:
        raise _fault(result)
    if result.faulty:
        kind = _KINDS.get(result.outcome, "wrong_shape")
        raise Fault(kind, result.detail, {"X": result.points}, {"k(X, X.copy())": None})
    if result.outcome is Outcome.NOISE:
        _bound_noise(subject, result)
    tried = f"no counterexample in {result.effort.candidates:,} sets of up to {result.effort.largest} points"
    return tried + ", beyond the kernel's own rounding" * (result.outcome is Outcome.NOISE)


def _judge(subject: Subject, X: Array) -> None:
    """Finds plain failures at special points, such as the origin. Faint ones are the search's job."""
    SYMMETRIC.judge(subject, X, X)
    candidate = Candidate(X, subject(X, X))
    if not candidate.negative or candidate.depth < WORST_DOUBLE * max(candidate.size, subject.typical):
        return
    try:
        verdict = confirm(Probe(_limited(subject, math.inf), subject.box), candidate)
    except KernelFault as fault:
        raise Unsuited(fault.detail) from None
    result = result_of(verdict, subject.box)
    if result.found:
        raise _fault(result)
    _bound_noise(subject, result)


def _bound_noise(subject: Subject, result: Result) -> None:
    """Noise is an excuse only while it is small. Were the formula valid, some entry must be off by −vᵀKv / ‖v‖₁²."""
    if (np.abs(result.points) <= 1e-3 * subject.box.widths).all(axis=1).any():
        return  # the usual guard against dividing by a zero norm, which harms no point but these
    error = -result.value / np.abs(result.weights).sum() ** 2
    if error > WORST_SINGLE * max(float(np.abs(result.gram).max()), subject.typical):
        message = (
            f"unstable code: vᵀKv = {result.value:.4g}, so some entry is off by {error:.2g} or more; "
            "the values are too noisy to tell whether the formula is at fault too"
        )
        raise replace(_fault(result), kind="unstable", message=message, counterexample=None)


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
