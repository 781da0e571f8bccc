"""A diagnosis in a few lines: the cause, the evidence and the cure."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from mercer.diagnosis.model import Evidence
from mercer.status import Status
from mercer.subject.domains import columns_used
from mercer.views.report import Headline, Report
from mercer.views.wording import counted, paragraphs

_MOST_SHOWN = 12  # rows or weights
_MOST_GROUPS = 4
_FEW_DIGITS = 3  # left in a solution, below which a success deserves a warning
_CURES = {
    "float64": "compute in float64",
    "centring": "subtract the data's mean first",
    "float64 and centring": "subtract the data's mean, and compute in float64",
}


def status(found: Evidence) -> Status:
    if found.cause == "none":
        return "passed"
    return "inconclusive" if found.cause == "inconclusive" else "failed"


def report(found: Evidence) -> Report:
    matrix = f"the {found.size:,} × {found.size:,} {found.dtype} matrix"
    if found.kernel:
        matrix += f" of {found.kernel}"
    first, *rest = _EXPLANATIONS[found.cause](found, matrix)
    headline = Headline(f"{found.cause.upper()}: {first}", status(found))
    return [[headline, *paragraphs(rest), *paragraphs(columns_used(found.columns))]]


def data(found: Evidence) -> dict[str, Any]:
    guards = [guard.as_dict() for guard in found.guards]
    return {"version": 1, **asdict(found), "guards": guards, "condition": found.condition}


def _listed(numbers: Sequence[float]) -> str:
    shown = ", ".join(f"{number:.0f}" for number in numbers[:_MOST_SHOWN])
    more = len(numbers) - _MOST_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def _rows(rows: Sequence[int]) -> str:
    noun = "rows" if len(rows) > 1 else "row"
    return f"{noun} {_listed(rows)} (from 0)"


def _entries(found: Evidence) -> list[str]:
    letter = "D" if found.kind == "variogram" else "K"
    return [f"{letter}[{i}, {j}] = {np.dtype(found.dtype).type(value)}" for i, j, value in found.entries]


def _none(found: Evidence, matrix: str) -> Iterator[str]:
    if found.kind == "variogram":
        yield f"{matrix} holds Euclidean squared distances, within rounding."
        if found.rank is not None:
            yield f"The points fit in {counted(found.rank, 'dimension')}."
        return
    yield f"Cholesky succeeds on {matrix}."
    condition = found.condition or np.inf
    yield f"Eigenvalues run from {found.lowest:.2g} to {found.highest:.2g}; the condition number is {condition:.2g}."
    if found.scaled_condition:
        condition = found.scaled_condition
        yield f"The variances differ widely. With a unit diagonal it is {condition:.2g}, which is what matters."
    if -np.log10(condition * float(np.finfo(found.dtype).eps)) < _FEW_DIGITS:
        yield "Solving with it may leave few right digits, and it may fail with more points. Add noise or a jitter."


def _singular(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{matrix} is valid within rounding, but too near singular for Cholesky."
    if found.repeats:
        groups = "; ".join(map(_listed, found.repeats[:_MOST_GROUPS]))
        more = len(found.repeats) - _MOST_GROUPS
        if more > 0:
            groups += f"; and {more:,} more groups"
        yield f"These rows (from 0) are repeated, or nearly: {groups}."
    if found.zero_rows:
        yield f"The variance is 0 at {_rows(found.zero_rows)}."
    if found.rank is not None:
        yield f"Its numerical rank is about {found.rank:,}."
    elif not found.repeats:
        yield "No row is repeated, but some are combinations of the others."
    merge = " Or merge the repeated points." if found.repeats else ""
    yield f"Cure: add a jitter of {found.jitter:g} to the diagonal. Cholesky then succeeds; this was tried.{merge}"
    if any(remedy.factorises for remedy in found.remedies):
        yield "Computed in float64, it needs no jitter."


def _precision(found: Evidence, matrix: str) -> Iterator[str]:
    if len(found.entries) > 1:
        fault = "asymmetric"
    elif found.kind == "variogram":
        fault = "not Euclidean"
    else:
        fault = "indefinite"
    yield f"{matrix} is {fault} through the arithmetic that made it."
    if found.entries:
        yield f"It has {', but '.join(_entries(found))}."
    else:
        yield f"It has an eigenvalue of {found.lowest:.2g}, and the fault shows on {_rows(found.rows)}."
    jitter = f" Or add a jitter of {found.jitter:g}, which was tried." if found.jitter else ""
    if found.kernel:
        yield from _cure_for_code(found, jitter)
    else:
        yield from _cure_for_matrix(found, jitter)


def _cure_for_matrix(found: Evidence, jitter: str) -> Iterator[str]:
    if found.entries:
        yield "So small a difference, all over the matrix, is what inverting an ill-conditioned matrix leaves."
        yield f"Cure: solve with a Cholesky factor L, and form K − VᵀV with V = L⁻¹K*.{jitter}"
    elif found.rounded_to:
        yield f"Its entries have been rounded to {found.rounded_to}, which is enough to explain that."
        yield f"Cure: compute and save it in float64, with every digit.{jitter}"
    else:
        yield "That is beyond the matrix's own rounding, but is what cancellation leaves in the last digits."
        yield f"Cure: avoid subtracting nearly equal terms.{jitter}"
    yield "A matrix alone cannot rule out a faint fault in the formula; to tell, diagnose the kernel with its data."


def _cure_for_code(found: Evidence, jitter: str) -> Iterator[str]:
    yield from _remedies(found)
    if cure := _cure(found):
        yield cure + jitter
    elif found.guards:
        yield " ".join(["A guard in the code explains it.", *(f"{guard}." for guard in found.guards)])
        yield f"Cure: make the guard smaller.{jitter}"
    elif found.guard:
        yield "The code's formula could not be read. A guard in it could explain this, and so could a slight fault."
        yield f"Cure: make any guard smaller.{jitter}"
    elif found.ambiguous:
        yield "It is so faint that Mercer cannot tell the error of a constant or a series from a fault in the formula."
        size = f"of {found.jitter:g}, which was tried" if found.jitter else "above that size"
        yield "Cure: use (K + K.T) / 2." if found.entries else f"Cure: add a jitter {size}."
    else:
        yield "The code's own noise explains it, as when large terms cancel or values are rounded."
        averaging = ", or use (K + K.T) / 2" if found.entries else ""
        yield f"Cure: compute without that loss{averaging}.{jitter}"


def _cure(found: Evidence) -> str:
    cures = [_CURES[remedy.name] for remedy in found.remedies if remedy.mends]
    return f"Cure: {', or '.join(cures)}." if cures else ""


def _remedies(found: Evidence) -> Iterator[str]:
    for remedy in found.remedies:
        name = remedy.name.replace("centring", "centring the data")
        rows = f" on {remedy.size:,} of the rows" if remedy.size < found.size else ""
        if not remedy.mends:
            effect = "does not mend it"
        elif remedy.factorises or found.kind == "variogram":
            effect = "mends it"
        else:
            effect = "mends it, though Cholesky still needs a tiny jitter"
        yield f"Tried {name}{rows}: that {effect}."


def _indefinite(found: Evidence, matrix: str) -> Iterator[str]:
    if found.kind == "variogram":
        yield from _not_euclidean(found, matrix)
    else:
        yield from _negative_eigenvalue(found, matrix)
    yield from _remedies(found)
    if found.ambiguous:
        error = (
            f"rounding to {found.rounded_to}" if found.rounded_to else "lost precision, as in float32 or cancellation,"
        )
        advice = "" if found.kernel else " To tell, diagnose the kernel with its data."
        who = "Mercer" if found.kernel else "A matrix alone"
        yield f"{who} cannot tell whether the formula or {error} is to blame.{advice}"
    elif found.kernel:
        yield "Cure: change the formula, which is at fault on this data. More precision will not help."
    else:
        yield "Cure: change what made the matrix. Only a wrong formula, or the loss of most digits, can do this."


def _negative_eigenvalue(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{matrix} has a negative eigenvalue, beyond its own rounding."
    weights = _listed(found.weights)
    yield f"On {_rows(found.rows)}, the weights v = ({weights}) give vᵀKv = {found.value:.3g} < 0, exactly as stored."
    depth, is_exact = -(found.lowest or 0), found.distance is not None
    frobenius = f", and {found.distance:.2g} in the Frobenius norm" if is_exact else " or more"
    yield f"The nearest semidefinite matrix is {depth:.2g} away in the spectral norm{frobenius}."
    if found.ambiguous:
        yield f"Jitter is no cure for a wrong formula, but one above {depth:.2g} would make up for lost digits."
    else:
        yield (
            f"Jitter is no cure: it would have to exceed {depth:.2g}, far more than rounding needs. "
            "That changes the model, and more points may need more."
        )
    if found.zero_diagonal:
        yield "Its diagonal is zero. If it holds squared distances, use --variogram or kind='variogram'."


def _not_euclidean(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{matrix} does not hold Euclidean squared distances."
    if found.entries:
        yield f"It has {_entries(found)[0]}, but a point is at distance 0 from itself."
    else:
        yield (
            f"On {_rows(found.rows)}, the weights v = ({_listed(found.weights)}) sum to 0 and give "
            f"vᵀDv = {found.value:.3g} > 0, exactly as stored. For points in any dimension it is −2‖Σ vᵢxᵢ‖²."
        )


def _asymmetric(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{matrix} differs from its transpose in {counted(found.count, 'pair')} of entries."
    yield f"The worst has {', but '.join(_entries(found))}. Cholesky reads one triangle, and so may not notice."
    yield from _remedies(found)
    if found.ambiguous:
        yield "So small a difference may be a solver's error; a matrix alone cannot tell. Cure: use (K + K.T) / 2."
    else:
        yield "Cure: find why the order of the two points matters. If it is rounding, as from inv, use (K + K.T) / 2."


def _not_finite(found: Evidence, matrix: str) -> Iterator[str]:
    entries = "entry that is" if found.count == 1 else "entries that are"
    yield f"{matrix} has {found.count:,} {entries} NaN or infinite."
    examples = ", ".join(_entries(found))
    yield f"{examples}, …" if found.count > len(found.entries) else examples
    yield from _remedies(found)
    if found.missing:
        advice = f"the data itself has a NaN or an infinity at {_rows(found.rows)}, so drop or fill that"
    elif all(i == j for i, j, _ in found.entries) and found.count == found.size > 1:
        advice = "the whole diagonal is at fault, so give the formula its limit at distance 0"
    else:
        advice = f"at {_rows(found.rows)}, look for a missing value, 0 / 0, an overflow or √(−1e-16)"
    yield _cure(found) or f"Cure: {advice}."


def _inconclusive(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{found.kernel} did not return in the time allowed."
    yield "If it is only slow, raise the budget."


_EXPLANATIONS = {
    "inconclusive": _inconclusive,
    "none": _none,
    "singular": _singular,
    "precision": _precision,
    "indefinite": _indefinite,
    "asymmetric": _asymmetric,
    "not finite": _not_finite,
}
