"""The ends of a spectrum and the rank, for far less than the cost of every eigenvalue."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack

from mercer.diagnosis.matrices import Gram
from mercer.subject.domains import Array

_WHOLE = 800  # rows, up to which every eigenvalue is computed
_STEPS = 80
_SETTLED = 1e-2  # an eigenvalue whose residual is below this share of it has its two printed digits
_RANK_ROWS = 1500
_REVEALED = 0.8  # a rank above this share of the sampled rows may be larger on all of them


class Ends(NamedTuple):
    lowest: float
    highest: float
    vector: Array  # of the lowest
    distance: float | None = None  # from the semidefinite matrices, in the Frobenius norm


def ends(gram: Gram, negative: Array) -> Ends:
    """Of a matrix with this negative direction. On a large one, the true lowest may be lower still."""
    if gram.size > _WHOLE:
        return lanczos(gram.times, negative / np.linalg.norm(negative) + _random(gram.size), end=0)
    values, vectors = eigh(gram.on(np.arange(gram.size)))
    distance = gram.largest * float(np.linalg.norm(values.clip(max=0) / gram.largest))
    return Ends(float(values[0]), float(values[-1]), vectors[:, 0], distance)


def highest_eigenvalue(times: Callable[[Array], Array], size: int) -> float:
    return lanczos(times, _random(size), end=-1).highest


def _random(size: int) -> Array:
    return np.asarray(np.random.default_rng(0).standard_normal(size) / size**0.5)


def lanczos(times: Callable[[Array], Array], start: Array, end: int) -> Ends:
    """Until the eigenvalue at this `end` has settled. ARPACK would give no answer at all if it has not."""
    steps = min(_STEPS, len(start))
    basis, projected = np.zeros((steps + 1, len(start))), np.zeros((steps, steps))
    basis[0], unit = start / np.linalg.norm(start), 0.0
    for step in range(steps):
        known, image = basis[: step + 1], times(basis[step])
        image /= (unit := unit or float(np.abs(image).max()) or 1.0)  # so that no square overflows
        projected[step, : step + 1] = known @ image
        for _ in range(2):  # once leaves too much of a large component
            image -= known @ image @ known
        values, vectors = np.linalg.eigh(projected[: step + 1, : step + 1])
        length = float(np.linalg.norm(image))
        has_settled = length * abs(vectors[-1, end]) <= _SETTLED * abs(values[end]) and (end or values[0] < 0)
        if (has_settled and step > 2) or length <= np.finfo(float).eps * np.abs(values).max():
            break
        basis[step + 1] = image / length
    return Ends(float(values[0] * unit), float(values[-1] * unit), vectors[:, 0] @ known)


def rank(gram: Gram) -> int | None:
    """By pivoted Cholesky. On a large matrix it takes a sample of the rows, which may not settle it."""
    rows = np.unique(np.linspace(0, gram.size - 1, _RANK_ROWS).astype(int))
    inverse = gram.scales[rows] ** -0.5
    scaled = gram.on(rows) * inverse * inverse[:, None]
    tolerance = float(np.median(gram.slack / gram.scales))
    found = int(lapack.dpstrf(scaled.T, tol=tolerance, overwrite_a=True)[2])
    return found if len(rows) == gram.size or found < _REVEALED * len(rows) else None
