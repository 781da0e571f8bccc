"""The semidefinite matrix nearest to a given one, in the Frobenius norm.

With a free diagonal it is K₊, which is K with its negative eigenvalues set to 0. With the diagonal fixed at b it is
(K + diag y)₊, for the y that minimises ½‖(K + diag y)₊‖² − bᵀy. Newton's method finds that y in a few steps (Qi and
Sun, 2006), where alternating projections take hundreds.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh

from mercer.diagnosis.matrices import Floats
from mercer.errors import InputError
from mercer.subject.domains import Array
from mercer.subject.thresholds import EPS

_MOST_STEPS = 200
_MOST_HALVINGS = 40  # of one step
_MOST_INNER_STEPS = 200  # of conjugate gradients
_ACCURACY = 1e-9  # of each diagonal entry, before the rows are scaled to make it exact
_EIGENSOLVER_ULPS = 32  # of the largest eigenvalue: no diagonal entry is known better than this
_INNER_ACCURACY = 0.02  # of the gradient: a step that is solved for more exactly gains less than it costs
_DECREASE = 1e-4  # of what the slope promises: Armijo's usual share
_DAMPING = 1e-12  # the Hessian's eigenvalues lie in [0, 1], and may be 0 far from the solution


def nearest_semidefinite(matrix: Floats, keep_diagonal: bool) -> Array:
    if not np.isfinite(matrix).all():
        raise InputError("a matrix with a NaN or an infinity has no nearest semidefinite matrix")
    unit = 2.0 ** (int(np.frexp(np.abs(matrix).max())[1]) - 1)  # dividing by it is exact, and no square then overflows
    scaled = matrix.astype(float) / unit
    symmetric = (scaled + scaled.T) / 2
    if keep_diagonal:
        return unit * _with_same_diagonal(symmetric)
    return unit * _Projection(symmetric, np.zeros(len(matrix))).matrix()


class _Projection:
    """(K + diag y)₊, with the dual objective and its derivatives at y."""

    def __init__(self, K: Array, y: Array) -> None:
        self.K, self.y = K, y
        self.values, self.vectors = eigh(K + np.diag(y), driver="evd", overwrite_a=True, check_finite=False)
        self.kept = self.values.clip(min=0)
        self.gradient: Array = self.vectors**2 @ self.kept - K.diagonal()
        self.objective = float(self.kept @ self.kept / 2 - K.diagonal() @ y)
        self.rounding = _EIGENSOLVER_ULPS * EPS * float(np.abs(self.values).max())

    def matrix(self) -> Array:
        if self.values[0] >= 0:
            return self.K + np.diag(self.y)
        is_kept = self.kept > 0
        factor = self.vectors[:, is_kept] * np.sqrt(self.kept[is_kept])
        return np.asarray(factor @ factor.T)

    def is_solution(self) -> bool:
        return bool((np.abs(self.gradient) <= _ACCURACY * self.K.diagonal() + self.rounding).all())

    def newton_step(self) -> Array:
        """The Hessian takes h to diag(P (Ω ∘ Pᵀ diag(h) P) Pᵀ), where Ω holds the divided differences of max(λ, 0).

        Ω is 1 between positive eigenvalues and 0 between the others. So only the rows of the smaller group are
        computed: of Ω if that is the positive one, and of 1 − Ω otherwise.
        """
        P, is_positive = self.vectors, self.values > 0
        is_complement = 2 * np.count_nonzero(is_positive) > len(P)
        is_few = ~is_positive if is_complement else is_positive
        few, own = P[:, is_few], self.values[is_few, None]
        weights = np.ones((len(own), len(P)))
        weights[:, ~is_few] = 2 * own / (own - self.values[~is_few])  # twice, for the block across the diagonal

        def times(h: Array) -> Array:
            part = np.einsum("ij,ij->i", few @ (weights * ((few.T * h) @ P)), P)
            return np.asarray((h - part if is_complement else part) + _DAMPING * h)

        part = np.einsum("ij,ij->i", few**2 @ weights, P**2)
        diagonal = np.maximum(1 - part if is_complement else part, 0) + _DAMPING
        return _solved(times, diagonal, -self.gradient)

    def after(self, step: Array) -> "_Projection":
        """The step is halved until it lowers the objective, as far as rounding lets that be seen."""
        unseen = self.rounding * float(self.kept.sum())
        for _ in range(_MOST_HALVINGS):
            moved = _Projection(self.K, self.y + step)
            if moved.objective <= self.objective + _DECREASE * float(self.gradient @ step) + unseen:
                break
            step = step / 2
        return moved


def _solved(times: Callable[[Array], Array], diagonal: Array, target: Array) -> Array:
    """By conjugate gradients, with the diagonal as preconditioner."""
    solution, residual = np.zeros(len(target)), target.copy()
    direction = residual / diagonal
    first = size = float(residual @ direction)
    for _ in range(_MOST_INNER_STEPS):
        image = times(direction)
        length = size / float(direction @ image)
        solution += length * direction
        residual -= length * image
        previous, size = size, float(residual @ (residual / diagonal))
        if size <= _INNER_ACCURACY**2 * first:
            break
        direction = residual / diagonal + size / previous * direction
    return solution


def _with_same_diagonal(K: Array) -> Array:
    variances = K.diagonal()
    if variances.min() < 0:
        raise InputError(f"the diagonal is negative at row {variances.argmin()} (from 0), so it cannot be kept")
    result = np.zeros_like(K)
    if not variances.any():
        return result
    varying = np.ix_(variances > 0, variances > 0)  # a variance of 0 leaves its row no choice
    near = _solution(K[varying]).matrix()
    # Scaling rows and columns alike keeps the matrix semidefinite.
    scales = np.sqrt(variances[variances > 0] / np.where(near.diagonal() > 0, near.diagonal(), np.inf))
    result[varying] = near * np.outer(scales, scales)
    np.fill_diagonal(result, variances)
    return result


def _solution(K: Array) -> _Projection:
    projection = _Projection(K, np.zeros(len(K)))
    for _ in range(_MOST_STEPS):
        if projection.is_solution():
            return projection
        projection = projection.after(projection.newton_step())
    raise InputError(
        f"the nearest matrix with this diagonal was not found in {_MOST_STEPS} steps; "
        "if the variances differ widely, scale it to correlations first"
    )
