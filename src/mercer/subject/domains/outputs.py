"""The domain of a kernel with several outputs, on which it becomes an ordinary kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mercer.subject.domains import Array, Box, Domain


@dataclass(frozen=True, eq=False)
class WithOutputs:
    """Pairs (x, a) of a point and a weight for each output, with the kernel k((x, a), (z, b)) = aᵀ K(x, z) b.

    That is a kernel exactly when K is. The search picks one output at a time, with a single 1 in `a`. Mixtures exist
    so that noise can be measured along smooth paths.
    """

    space: Domain
    outputs: int

    @property
    def dim(self) -> int:
        return self.space.dim + self.outputs

    @property
    def discrete(self) -> bool:
        return self.space.discrete

    @cached_property
    def hull(self) -> Box:
        box = self.space.hull
        return Box(np.append(box.low, np.zeros(self.outputs)), np.append(box.high, np.ones(self.outputs)))

    @property
    def widths(self) -> Array:
        return self.hull.widths

    def joined(self, points: Array, outputs: Any) -> Array:
        """Each point with the output of that number."""
        return np.hstack([points, np.eye(self.outputs)[outputs]])

    def split(self, points: Array) -> tuple[Array, Array]:
        return points[..., : self.space.dim], points[..., self.space.dim :]

    def each_output(self, points: Array) -> Array:
        return self.joined(points.repeat(self.outputs, axis=0), np.tile(np.arange(self.outputs), len(points)))

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        points = self.space.sample(rng, count)
        return self.joined(points, rng.integers(self.outputs, size=len(points)))

    def project(self, points: Array) -> Array:
        x, a = self.split(points)
        return np.concatenate([self.space.project(x), a.clip(0, 1)], axis=-1)

    def encode(self) -> dict[str, Any]:
        return self.space.encode()


def space_of(domain: Domain) -> Domain:
    """Where the points lie, whatever their outputs."""
    return domain.space if isinstance(domain, WithOutputs) else domain
