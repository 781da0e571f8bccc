"""A diagnosis in a few lines: the cause, the evidence and the cure. Only what was tried is called a cure."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mercer.diagnosis.model import Evidence, Remedy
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
    if found.member:
        matrix += f" at {found.member} in the batch"
    first, *rest = _EXPLANATIONS[found.cause](found, matrix)
    headline = Headline(f"{found.cause.upper()}: {first}", status(found))
    return [[headline, *paragraphs([*_noise(found), *rest]), *paragraphs(columns_used(found.columns))]]


def data(found: Evidence) -> dict[str, Any]:
    fields = asdict(replace(found, matrix=None))
    del fields["matrix"]
    guards = [guard.as_dict() for guard in found.guards]
    return {"version": 1, **fields, "guards": guards, "condition": found.condition}


def _noise(found: Evidence) -> Iterator[str]:
    if noise := found.noise:
        span = f" to {noise.most:.3g}" if noise.most > noise.least else ""
        yield f"It includes the model's noise: {noise.setting} is {noise.least:.3g}{span}."


def _cures(found: Evidence) -> Iterator[str]:
    """Every change after which Cholesky has succeeded, or after which distances were Euclidean."""
    cures = [_remedy_as_cure(found, remedy) for remedy in found.remedies if _is_cure(found, remedy)]
    if found.noise and found.noise.enough:
        cures.append(f"raise {found.noise.setting} to at least {found.noise.enough:g}")
    elif found.jitter:
        cures.append(f"add a jitter of {found.jitter:g} to the diagonal")
    if found.symmetrised == 0:
        cures.append("use (K + K.T) / 2")
    elif found.symmetrised and found.cause == "asymmetric":
        cures.append(f"average it with its transpose and then add a jitter of {found.symmetrised:g}")
    if found.merging_cures:
        cures.append("keep one row of each repeated group")
    if cures:
        each = "Each" if len(cures) > 1 else "This"
        yield f"Cure: {', or '.join(cures)}. {each} was tried, and works."


def _is_cure(found: Evidence, remedy: Remedy) -> bool:
    return remedy.factorises if found.cause == "singular" else remedy.mends


def _remedy_as_cure(found: Evidence, remedy: Remedy) -> str:
    cure = _CURES[remedy.name]
    if remedy.jitter and found.noise:
        cure += f" with {remedy.jitter:g} more noise"
    elif remedy.jitter:
        cure += f" with a jitter of {remedy.jitter:g}"
    return cure + (f" (as tried on {remedy.size:,} of the rows)" if remedy.size < found.size else "")


def _failed_remedies(found: Evidence) -> Iterator[str]:
    for remedy in found.remedies:
        if not remedy.mends:
            rows = f" on {remedy.size:,} of the rows" if remedy.size < found.size else ""
            yield f"Tried {remedy.name.replace('centring', 'centring the data')}{rows}: that does not mend it."
    if found.kind == "kernel" and found.entries and found.cause != "not finite" and found.symmetrised != 0:
        if found.symmetrised is None:
            yield f"Averaging with the transpose does not help: that leaves an eigenvalue of {found.lowest:.2g}."
        else:
            yield "Tried averaging it with its transpose: Cholesky still fails."


def _listed(numbers: Sequence[float]) -> str:
    shown = ", ".join(f"{number:.0f}" for number in numbers[:_MOST_SHOWN])
    more = len(numbers) - _MOST_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def _rows(rows: Sequence[int]) -> str:
    noun = "rows" if len(rows) > 1 else "row"
    return f"{noun} {_listed(rows)} (from 0)"


def _entries(found: Evidence) -> list[str]:
    letter = "D" if found.kind == "variogram" else "K"
    return [f"{letter}[{i}, {j}] = {np.dtype(found.dtype).type(value)!s}" for i, j, value in found.entries]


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
        yield "Solving with it may leave few right digits, and it may fail with more points."


def _singular(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{matrix} is valid within rounding, but too near singular for Cholesky."
    if found.repeats:
        groups = "; ".join(map(_listed, found.repeats[:_MOST_GROUPS]))
        more = len(found.repeats) - _MOST_GROUPS
        if more > 0:
            groups += f"; and {more:,} more groups"
        yield f"These rows (from 0) are repeated, or nearly: {groups}."
    if found.zero_rows:
        yield f"The variance is 0, or as good as 0, at {_rows(found.zero_rows)}."
    if found.rank is not None:
        yield f"Its numerical rank is about {found.rank:,}."
    elif not found.repeats and not found.zero_rows:
        yield "No row is repeated, but some are combinations of the others."
    if any(remedy.factorises for remedy in found.remedies):
        yield "Computed in float64, it needs no jitter."
    yield from _cures(found)
    if found.kernel and not found.noise:
        yield "A model that adds so much noise needs no cure. To be sure, diagnose the model itself."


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
    if not any(remedy.mends for remedy in found.remedies):
        yield _source_in_code(found) if found.kernel else _source_in_matrix(found)
    yield from _failed_remedies(found)
    yield from _cures(found)
    if not found.kernel:
        yield "A matrix alone cannot rule out a faint fault in the formula; to tell, diagnose the kernel with its data."


def _source_in_matrix(found: Evidence) -> str:
    if found.entries:
        return (
            "So small a difference, in many rows, is what an expanded square or an explicit inverse leaves. "
            "A posterior loses less as K − VᵀV, with V = L⁻¹K* from a Cholesky factor L."
        )
    if found.rounded_to:
        return f"Its entries have been rounded to {found.rounded_to}, which is enough to explain that."
    return "That is beyond the matrix's own rounding, but is what subtracting larger terms leaves, as in a posterior."


def _source_in_code(found: Evidence) -> str:
    if found.guards:
        return " ".join(["A guard in the code explains it.", *(f"{guard}." for guard in found.guards)])
    if found.guard:
        return "The code's formula could not be read. A guard in it could explain this, and so could a slight fault."
    if found.ambiguous:
        return "It is so faint that Mercer cannot tell the error of a constant or a series from a fault in the formula."
    return "The code's own noise explains it, as when large terms cancel or values are rounded."


def _indefinite(found: Evidence, matrix: str) -> Iterator[str]:
    if found.kind == "variogram":
        yield from _not_euclidean(found, matrix)
    else:
        yield from _negative_eigenvalue(found, matrix)
    yield from _failed_remedies(found)
    if found.ambiguous:
        error = (
            f"rounding to {found.rounded_to}" if found.rounded_to else "lost precision, as in float32 or cancellation,"
        )
        advice = "" if found.kernel else " To tell, diagnose the kernel with its data."
        who = "Mercer" if found.kernel else "A matrix alone"
        yield f"{who} cannot tell whether the formula or {error} is to blame.{advice}"
    elif found.kernel:
        yield "The formula is at fault on this data, and must be changed. More precision will not help."
    else:
        yield "Only a wrong formula, entries from different sources, or the loss of most digits can do this."
    if found.kind == "kernel" and not found.kernel:
        yield "--save FILE, or nearest() in Python, gives the nearest semidefinite matrix."


def _negative_eigenvalue(found: Evidence, matrix: str) -> Iterator[str]:
    yield f"{matrix} has a negative eigenvalue, beyond its own rounding."
    weights = _listed(found.weights)
    yield f"On {_rows(found.rows)}, the weights v = ({weights}) give vᵀKv = {found.value:.3g} < 0, exactly as stored."
    depth, is_exact = -(found.lowest or 0), found.distance is not None
    frobenius = f", and {found.distance:.2g} in the Frobenius norm" if is_exact else " or more"
    yield f"The nearest semidefinite matrix is {depth:.2g} away in the spectral norm{frobenius}."
    if found.masking_jitter:
        tried = f"one of {found.masking_jitter:g} makes up for them; this was tried"
        yield f"Jitter is no cure for a wrong formula. If digits were lost, {tried}."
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
    yield from _failed_remedies(found)
    if found.ambiguous:
        yield "So small a difference may be a solver's error; a matrix alone cannot tell."
    else:
        yield "Find why the order of the two points matters. An explicit inverse, or float32, can do this too."
    yield from _cures(found)


def _not_finite(found: Evidence, matrix: str) -> Iterator[str]:
    entries = "entry that is" if found.count == 1 else "entries that are"
    yield f"{matrix} has {found.count:,} {entries} NaN or infinite."
    examples = ", ".join(_entries(found))
    yield f"{examples}, …" if found.count > len(found.entries) else examples
    yield from _failed_remedies(found)
    if any(remedy.mends for remedy in found.remedies):
        yield from _cures(found)
    elif found.missing:
        yield f"The data itself has a NaN or an infinity at {_rows(found.rows)}, so drop or fill that."
    elif found.count == found.size**2 > 1:
        yield "Every entry is at fault, so look for a parameter that is NaN, 0 or infinite."
    elif all(i == j for i, j, _ in found.entries) and found.count == found.size > 1:
        yield "The whole diagonal is at fault, so look at the noise, and at the formula's limit at distance 0."
    else:
        yield f"At {_rows(found.rows)}, look for a missing value, 0 / 0, an overflow or √(−1e-16)."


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
