"""Diagnose a matrix on its own."""

import math
from dataclasses import replace

import numpy as np

from mercer.diagnosis import factoring, matrices, witness
from mercer.diagnosis.factoring import Cholesky, working_jitter
from mercer.diagnosis.matrices import Floats, Gram, InnerProducts, Merged, Symmetrised
from mercer.diagnosis.model import Cause, Evidence
from mercer.subject.criteria import Kind
from mercer.subject.domains import Array
from mercer.subject.thresholds import NUMERICAL_FLOOR

_PLAIN = 1e-6  # of the lowest eigenvalue: the few rows must keep this much, so that any eigensolver agrees
_TYPED_DIGITS = 3  # entries with more than these were computed and then rounded, and those with fewer may be meant
# By the size of a float: cancellation seldom costs an entry more than this share of the largest.
_CANCELLATION = {4: 0.25, 8: 1e-3}
_MOST_SOLVED = 2 * witness.MOST_THINNED  # rows for which an eigenvector is computed
# A remedy leaves the same cancellation in smaller digits. It has worked if the rest is within both these shares.
_MENDED, _REMAINDER = 1e-3, 1e-6  # of the fault, and of the largest entry
_UNEVEN = 1e3  # variances that differ by more may be all that makes the condition number large
_ORIGINS = 64  # rows among which a central one is chosen


def diagnose_matrix(array: Floats, kind: Kind, *, alone: bool = True) -> Evidence:
    """If it is not `alone`, the code that made it can be asked about an asymmetry."""
    gram, blank = Gram(array), Evidence("none", len(array), array.dtype.name, kind, matrix=array)
    fault = _in_the_entries(gram, blank)
    if fault is None:
        return _of_distances(_inner_products(gram), blank) if kind == "variogram" else _of_symmetric(gram, blank)
    if kind == "kernel" and fault.cause == "asymmetric":
        return _of_asymmetric(gram, fault, blank, is_faint=alone and matrices.is_faint(gram, fault.gap))
    return fault


def _of_asymmetric(gram: Gram, asymmetry: Evidence, blank: Evidence, is_faint: bool) -> Evidence:
    """An error that makes a matrix asymmetric mostly makes it indefinite too, and averaging does not undo that."""
    mean = Symmetrised(gram.array)
    if Cholesky(mean).first_failure() is None:
        return replace(asymmetry, ambiguous=is_faint, symmetrised=0.0)
    found = _of_symmetric(mean, blank)
    depth = -(found.lowest or 0)
    if found.cause == "indefinite" and depth > asymmetry.gap * gram.size:  # more than errors of that size can do
        if not is_faint:
            return replace(asymmetry, lowest=found.lowest)
        return replace(found, masking_jitter=found.masking_jitter and _for_either_triangle(gram, found.masking_jitter))
    jitter = found.jitter or found.masking_jitter or working_jitter(mean, too_little=depth)
    asymmetry = replace(asymmetry, symmetrised=jitter, lowest=found.lowest)
    return with_jitter(replace(asymmetry, cause="precision", ambiguous=True)) if is_faint else asymmetry


def with_jitter(found: Evidence) -> Evidence:
    """For a fault of precision. If Cholesky needs none, a little asymmetry does no harm, and the cause is "none"."""
    assert found.matrix is not None
    gram = Gram(found.matrix)
    if found.masking_jitter:
        jitter: float | None = found.masking_jitter
    elif found.entries:
        jitter = _for_either_triangle(gram, found.symmetrised or 0.0)
    else:
        jitter = working_jitter(gram, too_little=-(found.lowest or 0))
    if jitter == 0:
        blank = Evidence("none", found.size, found.dtype, kernel=found.kernel, matrix=found.matrix)
        return _of_symmetric(gram, blank)
    return replace(found, jitter=jitter, masking_jitter=None)


def _for_either_triangle(gram: Gram, least: float) -> float | None:
    """Libraries differ in which they read."""
    lower = working_jitter(gram, least)
    return None if lower is None else working_jitter(Gram(gram.array.T), lower)


def _of_symmetric(gram: Gram, blank: Evidence) -> Evidence:
    cholesky = Cholesky(gram)
    failed_at = cholesky.first_failure()
    if failed_at is None:
        failed_at = cholesky.lucky_failure()
    if failed_at is None:
        return _of_success(cholesky, blank)
    if fault := _shown_by_failure(cholesky, failed_at, blank):
        return fault
    pivots = np.abs(gram.diagonal[gram.diagonal != 0])
    unfelt = gram.eps / 4 * float(abs(gram.diagonal[failed_at]) or pivots.min(initial=gram.largest))  # as a jitter
    jitter = cholesky.jitter(unfelt, most=float(gram.slack.max()))
    if (jitter is None or jitter > gram.slack.min()) and (fault := _beyond_rounding(cholesky, blank)):
        return fault
    jitter, repeats = jitter or cholesky.jitter(unfelt), matrices.repeated_rows(gram)
    rows = sorted(row for group in repeats for row in group)
    found = replace(blank, cause="singular", jitter=jitter, repeats=repeats, rows=rows, rank=factoring.rank(gram))
    if repeats:
        cholesky.gram = Merged(gram.array, [row for group in repeats for row in group[1:]])  # in the same memory
        found = replace(found, merging_cures=cholesky.first_failure() is None)
    return replace(found, zero_rows=np.flatnonzero(matrices.is_vanishing(gram)).tolist())


def _of_success(cholesky: Cholesky, blank: Evidence) -> Evidence:
    def ends(scales: Array) -> tuple[float, float]:
        """Of the spectrum, with each row and column divided by its scale."""
        unit = float((np.sqrt(gram.diagonal) / scales).min())  # without it, the inverse of a tiny matrix overflows
        inverse = factoring.highest_eigenvalue(lambda v: cholesky.solve(v * scales * unit) * scales * unit, gram.size)
        return unit / inverse * unit, factoring.highest_eigenvalue(lambda v: gram.times(v / scales) / scales, gram.size)

    gram = cholesky.gram
    lowest, highest = ends(np.ones(gram.size))
    found = replace(blank, jitter=0.0, lowest=lowest, highest=highest)
    if gram.diagonal.max() < _UNEVEN * gram.diagonal.min():
        return found
    lowest, highest = ends(np.sqrt(gram.diagonal))
    return replace(found, scaled_condition=highest / lowest)


def soundness(array: Floats, before: Evidence) -> tuple[bool, float | None]:
    """Has the fault found `before` given way to rounding, and with what jitter does Cholesky then succeed?"""
    gram, kind = Gram(array), before.kind
    fault = before.gap if before.cause == "asymmetric" else -(before.lowest or 0)
    allowed = max(min(_MENDED * fault, _REMAINDER * gram.largest), matrices.last_digits(gram, 0.0, array.itemsize))
    if _in_the_entries(gram, before, allowed):
        return False, None
    judged = _inner_products(gram) if kind == "variogram" else gram
    if Cholesky(judged).first_failure(np.maximum(judged.slack, allowed)) is not None:
        return False, None
    return True, working_jitter(gram) if kind == "kernel" else None


def clearest_rows(array: Floats, kind: Kind, share: float) -> list[int]:
    """Rows that keep this share of the lowest eigenvalue, or none."""
    gram = _inner_products(Gram(array)) if kind == "variogram" else Gram(array)
    found = _beyond_rounding(Cholesky(gram), Evidence("none", gram.size, array.dtype.name, kind), share)
    return found.rows if found else []


def _in_the_entries(gram: Gram, blank: Evidence, asymmetry: float = 0.0) -> Evidence | None:
    if not np.isfinite(gram.largest):
        shown, count, rows = matrices.not_finite(gram.array)
        return replace(blank, cause="not finite", entries=shown, count=count, rows=rows)
    shown, count = matrices.asymmetric(gram, asymmetry)
    if count:
        return replace(blank, cause="asymmetric", entries=shown, count=count, rows=[row for row, _, _ in shown])
    if blank.kind == "variogram" and (off := np.flatnonzero(np.abs(gram.diagonal) > gram.eps**0.5 * gram.largest)).size:
        row = int(off[0])
        return replace(blank, cause="indefinite", entries=[(row, row, gram.diagonal[row])], count=len(off), rows=[row])
    return None


def _inner_products(distances: Gram) -> InnerProducts:
    step = math.ceil(distances.size / _ORIGINS)
    return InnerProducts(distances.array, step * int(distances.array[::step].sum(axis=1).argmin()))


def _of_distances(gram: InnerProducts, blank: Evidence) -> Evidence:
    return _beyond_rounding(Cholesky(gram), blank) or replace(blank, rank=factoring.rank(gram))


def _shown_by_failure(cholesky: Cholesky, failed_at: int, blank: Evidence) -> Evidence | None:
    """A gross fault shows in the factorisation that has just failed, so that it needs no other."""
    gram, direction = cholesky.gram, cholesky.failing_direction(failed_at)
    is_gross = direction @ gram.times(direction) < -(gram.slack @ direction**2)
    return _explained(cholesky, direction, blank, _PLAIN) if is_gross else None


def _beyond_rounding(cholesky: Cholesky, blank: Evidence, share: float = _PLAIN) -> Evidence | None:
    """The proof that the matrix is indefinite by more than its own rounding, if it is."""
    failed_at = cholesky.first_failure(cholesky.gram.slack)
    return None if failed_at is None else _explained(cholesky, cholesky.failing_direction(failed_at), blank, share)


def _explained(cholesky: Cholesky, direction: Array, blank: Evidence, share: float) -> Evidence | None:
    gram, ends = cholesky.gram, factoring.ends(cholesky.gram, direction)
    shift = np.maximum(gram.slack, -share * ends.lowest * (gram.scales / gram.scales.max()))
    leading = np.arange(np.flatnonzero(direction).max(initial=0) + 1)
    failed_at = cholesky.failure(shift, min(gram.size, _MOST_SOLVED))
    rows = witness.few_rows(gram, shift, ends.vector, int(leading[-1]) if failed_at is None else failed_at)
    found = None
    if len(rows) <= _MOST_SOLVED:
        found = _proved(gram, rows, witness.lowest_direction(gram, rows), blank)
    if found is None:
        found = _proved(gram, leading, direction[leading], blank)
    if found is None:
        return None
    weights, value = np.array(found.weights), abs(found.value or 0)
    depth = max(-ends.lowest, value / float(weights @ weights) / (2 if blank.kind == "variogram" else 1))
    # If the formula is valid, some entry is wrong by this much: |vᵀEv| ≤ max|E| (Σ|vᵢ|)².
    error = max(value / np.abs(weights).sum() ** 2, -ends.lowest / np.abs(ends.vector).sum() ** 2)
    found = replace(found, lowest=-depth, highest=ends.highest, distance=ends.distance)
    found = _with_doubts(found, gram, depth, float(error))
    if found.cause == "precision" and found.kind == "kernel":
        return replace(found, jitter=cholesky.jitter(depth))
    if found.ambiguous and found.kind == "kernel":
        return replace(found, masking_jitter=cholesky.jitter(depth))
    return found


def _proved(gram: Gram, rows: witness.Rows, direction: Array, blank: Evidence) -> Evidence | None:
    if isinstance(gram, InnerProducts):  # the origin takes the weight that makes the sum zero
        spread = np.zeros(gram.size)
        spread[rows] = direction
        spread[gram.origin] -= direction.sum()
        rows, direction = np.flatnonzero(spread), spread[spread != 0]
    if not len(rows) or not (proof := witness.proving_weights(gram.array, rows, direction, blank.kind)):
        return None
    weights, value = proof
    used, is_hollow = weights != 0, not gram.array.diagonal().any()
    shown = {"rows": rows[used].tolist(), "weights": weights[used].tolist()}
    return replace(blank, cause="indefinite", value=value, zero_diagonal=is_hollow, **shown)


def _with_doubts(found: Evidence, gram: Gram, depth: float, error: float) -> Evidence:
    """Could the arithmetic that made the matrix be to blame?"""
    name, rounding, digits = matrices.earlier_rounding(gram)
    # Independent errors of at most e make a matrix whose norm is about 1.2 e √n; repeated values make it more.
    if error <= rounding and depth <= 4 * rounding * gram.size**0.5:
        cause: Cause = "precision" if digits > _TYPED_DIGITS else "indefinite"
        return replace(found, cause=cause, rounded_to=name, ambiguous=True)
    width = 4 if name == "float32" else gram.array.itemsize
    variance = min(float(gram.scales[found.rows].max()), gram.largest)
    is_in_last_digits = error <= matrices.last_digits(gram, max(variance, matrices.subtracted_size(gram)), width)
    # Once a difference has been rescaled, nothing shows how large its terms were. So, as in the search, a fault below
    # the floor is never taken for mathematics.
    floor = max(NUMERICAL_FLOOR * variance, min(NUMERICAL_FLOOR, _CANCELLATION[8] * gram.largest))
    if is_in_last_digits or depth <= floor:
        return replace(found, cause="precision", ambiguous=True)
    return replace(found, ambiguous=error <= _CANCELLATION[width] * gram.largest)
