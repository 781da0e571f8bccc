"""A kernel with p outputs as two ordinary ones. Its matrix is laid out point by point, with shape (n·p, m·p)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.counterexamples.probe import real_matrix
from mercer.domains import Array, Kernel, Sphere
from mercer.domains.outputs import WithOutputs


@dataclass(frozen=True)
class Blocks:
    matrix: Kernel
    domain: WithOutputs

    def trace(self, X: Array, Z: Array) -> Any:
        """Σₐ Kₐₐ(x, z), whose lengths say where to put points."""
        return np.einsum("iaja->ij", self._blocks(X, Z))

    def mixed(self, X: Any, Z: Any) -> Any:
        """aᵀ K(x, z) b, for rows (x, a) and (z, b) of the domain."""
        (x, a), (z, b) = self.domain.split(X), self.domain.split(Z)
        if X.dtype == object:
            return self._mixed_on_balls(x, a, z, b)
        (left, rows), (right, columns) = _distinct(x), _distinct(z)
        blocks = self._blocks(left, left if Z is X else right, X)
        if _picks_one(a) and _picks_one(b):
            return blocks[rows, a.argmax(axis=1)][:, columns, b.argmax(axis=1)]
        return np.einsum("ia,iajb,jb->ij", a, blocks[rows][:, :, columns], b)

    def _blocks(self, X: Array, Z: Array, asked: Array | None = None) -> Any:
        """With shape (n, p, m, p), and in the kernel's own precision."""
        p, answer = self.domain.outputs, self.matrix(X, Z)
        matrix = real_matrix(answer, (len(X) * p, len(Z) * p), X if asked is None else asked)
        is_single = isinstance(answer, np.ndarray) and answer.dtype == np.float32
        return (answer if is_single else matrix).reshape(len(X), p, len(Z), p)

    def _mixed_on_balls(self, x: Any, a: Any, z: Any, b: Any) -> Any:
        if isinstance(sphere := self.domain.space, Sphere):  # floats are only next to it
            x, z = (each / np.sqrt((each * each).sum(axis=1, keepdims=True)) * sphere.radius for each in (x, z))
        blocks = np.asarray(self.matrix(x, z))
        if blocks.dtype != object:
            raise TypeError("the kernel computes its values in floats")
        return (a[:, :, None, None] * blocks.reshape(*a.shape, *b.shape) * b).sum(axis=(1, 3))


def _distinct(points: Array) -> tuple[Array, Any]:
    """One of each run of equal points, and where each point is among those."""
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    return points[is_new], is_new.cumsum() - 1


def _picks_one(mixtures: Array) -> bool:
    return bool(np.count_nonzero(mixtures) == len(mixtures) and (mixtures.max(axis=1) == 1).all())
