"""A kernel with p outputs as two ordinary ones. Its matrix is laid out point by point, with shape (n·p, m·p)."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mercer.runtime.limits import Budget
from mercer.subject.calling import KernelFault, Subject, real_matrix
from mercer.subject.domains import Array, Kernel
from mercer.subject.domains.outputs import WithOutputs
from mercer.subject.witness import has_no_cholesky

_ENTRY_WORK = 5e-9  # nominal seconds
_SAMPLE = 8  # points on which the outputs' sizes are compared
_ALIKE = 10  # standard deviations within this factor are left as they are
_NUDGE, _STEADY = 1e-10, 1e-5  # moving the points by the first redraws the rounding, but changes less than the second


@dataclass(frozen=True)
class Blocks:
    matrix: Kernel
    domain: WithOutputs
    budget: Budget

    @cached_property
    def units(self) -> list[int] | None:
        """Powers of ten that bring all outputs to the size of the largest, so that a small one counts as much.

        That does not change validity. But an output that is only the rounding of a zero must not be magnified.
        """
        space, p = self.domain.space, self.domain.outputs
        X = space.sample(np.random.default_rng(0), _SAMPLE)
        with suppress(KernelFault), np.errstate(all="ignore"):
            blocks = self._as_given(X, X).astype(float)
            sizes = np.sqrt(np.abs(np.einsum("iaja->aij", blocks)).reshape(p, -1).max(axis=1))
            ratios = np.where(sizes > 0, sizes.max() / sizes, 1)
            if not np.isfinite(blocks).all() or ratios.max() <= _ALIKE**2:
                return None
            if space.discrete:  # noise would make an output's own matrix indefinite
                own = [blocks[:, a, :, a] / sizes[a] ** 2 for a in np.flatnonzero(sizes * (ratios > _ALIKE))]
                is_steady = not any(has_no_cholesky(each + _NUDGE * np.eye(len(X))) for each in own)
            else:
                moved = space.project(X + _NUDGE * (X[::-1] - X))
                change = (self._as_given(moved, moved) - blocks) * ratios[:, None, None] * ratios
                is_steady = np.abs(change).max() < _STEADY * sizes.max() ** 2
            return [10 ** int(np.log10(ratio)) for ratio in ratios] if is_steady else None
        return None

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
        blocks = self._as_given(X, Z, asked)
        if self.units is None:
            return blocks
        units = np.array(self.units, float)
        return (blocks * units[:, None, None] * units).astype(blocks.dtype, copy=False)

    def _as_given(self, X: Array, Z: Array, asked: Array | None = None) -> Any:
        """With shape (n, p, m, p), and in the kernel's own precision."""
        p = self.domain.outputs
        self.budget.spend(len(X) * len(Z) * p * p * _ENTRY_WORK)  # a subject counts only the entries that it asks for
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
        if self.units is None:
            return matrix[np.ix_(chosen, chosen)]
        units = np.array(self.units, object)[chosen % self.domain.outputs]
        return matrix[np.ix_(chosen, chosen)] * np.outer(units, units)


class OutputSubject(Subject):
    def __init__(self, blocks: Blocks) -> None:
        super().__init__(blocks.mixed, blocks.domain, blocks.budget)
        self._blocks = blocks

    def units(self, points: Array) -> Array:
        if (units := self._blocks.units) is None:
            return super().units(points)
        return np.array([units[at] for at in self._blocks.domain.split(points)[1].argmax(axis=1)], float)


def _runs(points: Any) -> tuple[Any, Any]:
    """Which points differ from the one before, and where each point is among those."""
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    return is_new, is_new.cumsum() - 1


def _picks_one(mixtures: Array) -> bool:
    return bool(np.count_nonzero(mixtures) == len(mixtures) and (mixtures.max(axis=1) == 1).all())
