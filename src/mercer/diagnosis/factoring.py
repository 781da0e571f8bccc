"""What factorising a large matrix shows: whether it can be done, the least jitter, the rank and the spectrum's ends."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, lapack

from mercer.diagnosis.matrices import Floats, Gram, tiles
from mercer.subject.domains import Array

_FIRST_BLOCK = 128  # rows
_CHEAP = 1200  # rows, up to which a few more factorisations do not matter
# The jitter reported is this many times one that fails: within ten times the least, with room for another library's
# rounding. The larger factor is for one that fails on half the rows.
_ROOM, _ROOM_FROM_HALF = 4, 8
_LUCKY = 16  # ulps of its diagonal entry, below which the sign of a pivot is chance

_WHOLE = 800  # rows, up to which every eigenvalue is computed
_STEPS = 80
_SETTLED = 1e-2  # an eigenvalue whose residual is below this share of it has its two printed digits
_RANK_ROWS = 1500
_REVEALED = 0.8  # a rank above this share of the sampled rows may be larger on all of them


class Cholesky:
    def __init__(self, gram: Gram) -> None:
        self.gram = gram
        self._memory = np.empty(gram.size**2, gram.array.dtype)
        is_single = gram.array.dtype == np.float32
        self._factorise: Any = lapack.spotrf if is_single else lapack.dpotrf
        self._substitute: Any = blas.strsv if is_single else blas.dtrsv
        self.factor: Floats = self._memory[:0].reshape(0, 0)

    def failure(self, shift: float | Array = 0.0, size: int | None = None, *, lower: bool = True) -> int | None:
        """The row at which it fails on the first `size` rows, with `shift` added to the diagonal."""
        size = size or self.gram.size
        self.factor = block = self._memory[: size**2].reshape(size, size).T
        filled = block if lower else block.T
        for rows, columns in tiles(size):
            filled[rows, columns] = self.gram.piece(rows, columns)
        self._memory[: size**2 : size + 1] += np.broadcast_to(shift, self.gram.size)[:size].astype(block.dtype)
        _, info = self._factorise(block, lower=lower, clean=False, overwrite_a=True)
        if info:
            return int(info) - 1
        overflowed = np.flatnonzero(~np.isfinite(block.diagonal()))
        return int(overflowed[0]) if len(overflowed) else None

    @cached_property
    def _sizes(self) -> list[int]:
        """Leading blocks. If one fails so does the whole, and at a small part of the cost."""
        size = self.gram.size
        return [part for part in (size // 32, size // 8, size // 2) if part >= _FIRST_BLOCK] + [size]

    def first_failure(self, shift: float | Array = 0.0) -> int | None:
        sizes = self._sizes[:-2] + self._sizes[-1:]
        return next((row for size in sizes if (row := self.failure(shift, size)) is not None), None)

    def lucky_failure(self) -> int | None:
        """After a success with a pivot that is only rounding: where the other order, SciPy's default, fails."""
        if (self.factor.diagonal() ** 2 > _LUCKY * self.gram.eps * self.gram.diagonal).all():
            return None
        row = self.failure(lower=False)
        return self.failure() if row is None else row

    def solve(self, vector: Array) -> Array:
        """With the last factorisation, which must have succeeded."""
        half = self._substitute(self.factor, vector.astype(self.factor.dtype), lower=True)
        return np.asarray(self._substitute(self.factor, half, lower=True, trans=1), float)

    def failing_direction(self, row: int) -> Array:
        """v = (−A⁻¹b, 1, 0, …), whose vᵀKv is the pivot at which the last factorisation failed."""
        direction, column = np.zeros(self.gram.size), np.zeros(len(self.factor))
        column[:row] = self.gram.piece(row, slice(row))
        self.factor[row:] = 0
        np.fill_diagonal(self.factor[row:, row:], 1)
        direction[:row] = -self.solve(column)[:row]
        direction[row] = 1
        return np.asarray(np.nan_to_num(direction / np.abs(direction).max()))

    def jitter(self, too_little: float, most: float = np.inf) -> float | None:
        """One that works, given one that does not. None if even `most` is too little."""
        is_cheap = self.gram.size <= _CHEAP
        too_little = max(too_little, -float(self.gram.diagonal.min()), float(np.finfo(self._memory.dtype).tiny))
        for size in self._sizes if is_cheap else self._sizes[:-1]:
            while too_little < most and self.failure(2 * too_little, size) is not None:
                too_little *= 2
        room = _ROOM if is_cheap else _ROOM_FROM_HALF
        triangles = (True, False) if is_cheap else (True,)
        while too_little < most:
            jitter = _rounded_down(room * too_little)
            if all(self.failure(jitter, lower=lower) is None for lower in triangles):
                return jitter
            too_little = jitter / 2 if is_cheap else jitter
        return None


def working_jitter(gram: Gram, least: float = 0.0, too_little: float = 0.0) -> float | None:
    """`least` if that is enough. Any jitter up to `too_little` is known to fail."""
    cholesky = Cholesky(gram)
    if least >= too_little and cholesky.first_failure(least) is None:
        return least
    return cholesky.jitter(max(least, too_little, gram.eps * gram.largest / 4))


def _rounded_down(value: float) -> float:
    """To one digit, or to one and a half."""
    exponent = int(np.floor(np.log10(value)))
    leading = value / 10.0**exponent
    return float(f"{1.5 if 1.5 <= leading < 2 else max(int(leading), 1)}e{exponent}")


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
        if step == 0:
            unit = float(np.abs(image).max()) or 1.0
        image /= unit  # so that no square overflows
        projected[step, : step + 1] = known @ image
        for _ in range(2):  # once leaves too much of a large component
            image -= known @ image @ known
        values, vectors = np.linalg.eigh(projected[: step + 1, : step + 1])
        length = float(np.linalg.norm(image))
        residual = length * abs(vectors[-1, end])
        has_settled = residual <= _SETTLED * abs(values[end]) and (end != 0 or values[0] < 0)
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
