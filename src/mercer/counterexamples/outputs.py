"""A kernel with p outputs as two ordinary ones. Its matrix is laid out point by point, with shape (n·p, m·p)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.counterexamples.probe import real_matrix
from mercer.domains import Array, Kernel
from mercer.domains.outputs import WithOutputs
from mercer.runtime.budget import Budget

_ENTRY_WORK = 5e-9  # nominal seconds


@dataclass(frozen=True)
class Blocks:
    matrix: Kernel
    domain: WithOutputs
    budget: Budget

    def trace(self, X: Array, Z: Array) -> Any:
        """Σₐ Kₐₐ(x, z), whose lengths say where to put points."""
        return np.einsum("iaja->ij", self._blocks(X, Z))

    def mixed(self, X: Any, Z: Any) -> Any:
        """aᵀ K(x, z) b, for rows (x, a) and (z, b) of the domain."""
        (x, a), (z, b) = self.domain.split(X), self.domain.split(Z)
        if X.dtype == object:
            return self._picked_on_balls(x, a)
        (new_x, rows), (new_z, columns) = _runs(x), _runs(z)
        blocks = self._blocks(left := x[new_x], left if Z is X else z[new_z], X)
        if _picks_one(a) and _picks_one(b):
            return blocks[rows, a.argmax(axis=1)][:, columns, b.argmax(axis=1)]
        return np.einsum("ia,iajb,jb->ij", a, blocks[rows][:, :, columns], b)

    def _blocks(self, X: Array, Z: Array, asked: Array | None = None) -> Any:
        """With shape (n, p, m, p), and in the kernel's own precision."""
        p = self.domain.outputs
        self.budget.spend(len(X) * len(Z) * p * p * _ENTRY_WORK)  # a probe counts only the entries that it asks for
        answer = self.matrix(X, Z)
        matrix = real_matrix(answer, (len(X) * p, len(Z) * p), X if asked is None else asked)
        is_single = isinstance(answer, np.ndarray) and answer.dtype == np.float32
        return (answer if is_single else matrix).reshape(len(X), p, len(Z), p)

    def _picked_on_balls(self, x: Any, a: Any) -> Any:
        """A proof asks for one Gram matrix, with one output at each point."""
        from mercer.formulas.balls import enclose

        # The middles at the proof's precision, which tell different floats apart even after scaling to a sphere.
        middles = np.array([[str(enclose(each).mid().man_exp()) for each in point] for point in x])
        is_new, rows = _runs(middles)
        matrix = np.asarray(self.matrix(x[is_new], x[is_new]))
        if matrix.shape != (is_new.sum() * self.domain.outputs,) * 2:
            raise TypeError("the kernel gives another shape on balls")
        chosen = rows * self.domain.outputs + [[enclose(each) == 1 for each in row].index(True) for row in a]
        return matrix[np.ix_(chosen, chosen)]


def _runs(points: Any) -> tuple[Any, Any]:
    """Which points differ from the one before, and where each point is among those."""
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    return is_new, is_new.cumsum() - 1


def _picks_one(mixtures: Array) -> bool:
    return bool(np.count_nonzero(mixtures) == len(mixtures) and (mixtures.max(axis=1) == 1).all())
