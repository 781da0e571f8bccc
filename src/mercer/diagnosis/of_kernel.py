"""Diagnose a kernel on the user's data. With the code at hand, arithmetic can be told from mathematics."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.counterexamples.problems import GivenKernel, Problem
from mercer.deciding import with_guards_read
from mercer.diagnosis.matrices import Floats, as_square
from mercer.diagnosis.model import Evidence, Remedy
from mercer.diagnosis.of_matrix import clearest_rows, diagnose_matrix, soundness, with_jitter
from mercer.errors import InputError
from mercer.runtime.limits import Budget, Exhausted
from mercer.subject.calling import THE_KERNEL, Caller, KernelFault, Subject
from mercer.subject.confirming import confirm, is_asymmetric, less_guards
from mercer.subject.criteria import Kind
from mercer.subject.domains import Rows
from mercer.subject.error import noise_near
from mercer.subject.libraries.model import Kernel
from mercer.subject.result import UNSEEN
from mercer.subject.surroundings import Surroundings
from mercer.subject.thresholds import MARGIN
from mercer.subject.witness import Witness, examine

Points = NDArray[Any]
AddNoise = Callable[[Floats], Floats]
TRIAL = 9  # points on which a kernel's calling style is told
_MOST_RETRIED = 5000  # rows on which a remedy is tried, since each needs matrices of its own
_MOST_JUDGED = 800  # rows among which the clearest violation is sought
_CLEAR = 0.1  # of the lowest eigenvalue: the fewest rows may show a violation too faint to tell from noise
_FEW = 12  # rows on which to see whether a shift changes the kernel
_UNCHANGED = 1e-3  # of the values, which leaves room for code that rounds to float32
_PACING = (2, 16, 128)  # rows of the calls that tell how long the whole matrix may take
_JUDGING_WORK = 2.0  # nominal seconds


def diagnose_kernel(kernel: Kernel, points: Points, kind: Kind, add_noise: AddNoise | None = None) -> Evidence:
    """With `add_noise` it is a model's kernel, and the matrix that counts is the one that the model factorises."""

    def matrix(running: Kernel, X: Points) -> Floats:
        return add_noise(_gram(running, X)) if add_noise else _gram(running, X)

    for size in _PACING:
        if 2 * size <= len(points):
            with suppress(InputError):  # only the user's own call counts
                _gram(kernel, points[:size])
    found = replace(diagnose_matrix(matrix(kernel, points), kind, alone=False), kernel=kernel.name)
    if found.cause == "none":
        return found
    if found.cause == "not finite" and (missing := np.flatnonzero(np.isnan(points).any(axis=1))).size:
        return replace(found, rows=missing.tolist(), missing=True)
    blamed = np.array(found.rows, int) // kernel.outputs
    tried = points if add_noise else _including(points, blamed, _MOST_RETRIED // kernel.outputs)
    found = replace(found, remedies=list(_remedies(matrix, kernel, tried, found)))
    if found.cause in ("singular", "not finite"):  # where nobody expects a remedy, only a success is news
        return replace(found, remedies=[remedy for remedy in found.remedies if remedy.mends])
    if any(remedy.mends for remedy in found.remedies):
        found = replace(found, cause="precision", ambiguous=False)
    elif kernel.outputs == 1 and (found.weights or found.cause == "asymmetric"):
        with suppress(InputError, KernelFault, Exhausted):
            found = _judged(kernel, points, found)
    if (found.cause, kind, found.jitter) == ("precision", "kernel", None):
        return with_jitter(found)
    return found if found.ambiguous else replace(found, masking_jitter=None)


def _gram(kernel: Kernel, points: Points) -> Floats:
    """As the user's own call would give it: in the points' dtype, with any white noise."""
    # PyTorch follows the points' dtype, where JAX keeps to its own.
    is_single = points.dtype == np.float32 or (kernel.precision == "float32" and kernel.style != "GPyTorch")
    running = kernel.single if kernel.single and is_single else kernel
    X = points.copy()
    try:
        if running.gram:
            answer = Caller().answer(running.gram, (X,), {"X": points}, THE_KERNEL)
        else:
            answer = Caller().answer(running.matrix, (X, X), {"X": points}, THE_KERNEL)
    except KernelFault as fault:
        raise InputError(fault.message) from fault.__cause__
    gram = as_square(answer, "the kernel's result")
    if len(gram) != len(points) * kernel.outputs:
        raise InputError(f"the kernel returned shape {gram.shape} for {len(points):,} points")
    return gram


def _including(points: Points, rows: NDArray[np.intp], most: int) -> Points:
    """All the points or, if they are too many, those rows and an even sample."""
    if len(points) <= most:
        return points
    return np.asarray(points[np.union1d(rows[:most], np.linspace(0, len(points) - 1, most).astype(int))])


def _remedies(
    matrix: Callable[[Kernel, Points], Floats], kernel: Kernel, points: Points, found: Evidence
) -> Iterator[Remedy]:
    def remedy(name: Any, running: Kernel, X: Points) -> Remedy:
        mends, jitter = False, None
        with suppress(InputError):
            mends, jitter = soundness(matrix(running, X), found)
        return Remedy(name, mends, jitter == 0, len(X) * kernel.outputs, jitter)

    double, exact = replace(kernel, single=None), points.astype(float)
    centred, is_coarse, mended = exact - exact.mean(axis=0), points.dtype != float or found.dtype != "float64", False
    if is_coarse:
        yield (tried := remedy("float64", double, exact))
        mended = tried.mends
    if found.cause != "singular" and _is_stationary(double, exact):
        yield (tried := remedy("centring", kernel, centred.astype(points.dtype if points.dtype.kind == "f" else float)))
        if is_coarse and not (mended or tried.mends):
            yield remedy("float64 and centring", double, centred)


def _is_stationary(kernel: Kernel, points: Points) -> bool:
    """Centring would change any other kernel into a different one."""
    X = points[np.argsort(np.abs(points - points[0]).sum(axis=1))[:_FEW]]
    steps = np.outer((0, 0.7, -1.9), np.ptp(X, axis=0))  # any few will do
    with suppress(InputError):
        here, centred = (np.nan_to_num([_gram(kernel, each + step) for step in steps]) for each in (X, X - X[0]))
        tolerance, noise = _UNCHANGED * np.abs(centred).max(), np.ptp(here, axis=0).max()
        return bool(np.ptp(centred, axis=0).max() <= tolerance >= np.abs(here - centred).max() - MARGIN * noise)
    return False


def _judged(kernel: Kernel, points: Points, found: Evidence) -> Evidence:
    """Nothing mends it, so measure the code's noise, as the search would."""
    data = Rows.of(points)
    problem = with_guards_read(Problem(kernel.matrix, data, found.kind), GivenKernel(kernel, {}, kind=found.kind))
    subject, _ = problem.subjects(Budget(work=_JUDGING_WORK))
    if found.cause == "asymmetric":
        pair = examine(subject, data.data[found.rows])
        if _is_noise(subject, pair, found.gap / 2):
            return replace(found, cause="precision")
        is_faint = pair.asymmetry > found.gap / 2 and not is_asymmetric(subject, pair)
        return replace(found, cause="precision", ambiguous=True) if is_faint else found
    sample = _including(data.data, np.array(found.rows), _MOST_JUDGED)
    gram = _gram(replace(kernel, single=None), sample)
    sets = [sample[clearest_rows(gram, found.kind, _CLEAR)], data.data[found.rows]]
    judged = [confirm(subject, examine(subject, X)) for X in sets if len(X)]
    if judged[0].guards and not any(each.confirmed for each in judged):  # a fainter fault may lie behind the guard
        with np.errstate(all="ignore"):
            bare = less_guards(subject, sample, subject.factor * gram) / subject.factor
        if len(rows := clearest_rows(bare, found.kind, _CLEAR)):
            weights = Witness(sample[rows], subject.factor * bare[np.ix_(rows, rows)], kind=found.kind).weights
            judged.append(confirm(subject, examine(subject, sample[rows]).weighted(weights)))
    if any(each.confirmed for each in judged):
        return replace(found, cause="indefinite", ambiguous=False, rounded_to="", jitter=None)
    best, depth = judged[0], abs(found.value or 0) / np.abs(found.weights).sum() ** 2
    if (
        best.guard
        or best.proof.refutes
        or MARGIN * best.noise > best.candidate.depth > 0
        or _is_noise(subject, best.candidate, depth)
    ):
        guards = list(best.guards) if best.guard else []
        return replace(found, cause="precision", ambiguous=best.guard == UNSEEN, guard=best.guard, guards=guards)
    # Either it is too faint to count as mathematics, or it is gone when the other rows are.
    return replace(found, cause="precision" if best.candidate.value < 0 else found.cause, ambiguous=True)


def _is_noise(subject: Subject, candidate: Witness, error: float) -> bool:
    return MARGIN * noise_near(Surroundings(subject, candidate.points), candidate.points, candidate.gram) > error
