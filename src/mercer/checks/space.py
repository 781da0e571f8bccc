"""A domain as the checks use it: bounds to place points in, and a way back onto the domain from anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.domains import Array, Box, Domain, Rows
from mercer.subject.domains.items import Items, points_of

_POOL_OF_ROWS = 256  # every check but `finite` and `semidefinite` picks from this many rows of a larger data set
_POOL_OF_ITEMS = 48  # fewer, since a kernel on items is slow
_EXTREME_AXES = 16  # whose least and greatest rows always join the pool


@dataclass(frozen=True, eq=False)
class Space:
    """The checks make points by arithmetic. On data or items, `project` then picks the nearest that exists."""

    domain: Domain
    bounds: Box
    pool: Array | None = None  # of a discrete domain
    samples: dict[object, Any] = field(default_factory=dict, repr=False)  # kept, by name or by size and seed

    @classmethod
    def of(cls, domain: Domain, seed: int) -> "Space":
        if not domain.discrete:
            return cls(domain, domain.hull)
        rng = np.random.default_rng(seed)
        if isinstance(domain, Rows):
            pool = np.unique(np.vstack([domain.sample(rng, _POOL_OF_ROWS), _extremes(domain.data)]), axis=0)
        else:
            pool = np.unique(domain.sample(rng, _POOL_OF_ITEMS), axis=0)
        return cls(domain, Box(pool.min(axis=0), pool.max(axis=0)), pool)

    @property
    def discrete(self) -> bool:
        return self.pool is not None

    @property
    def has_items(self) -> bool:
        return isinstance(self.domain, Items)

    def decoded(self, points: Array) -> Any:
        """The points as the user knows them."""
        return self.domain.at(points) if isinstance(self.domain, Items) else points

    def with_items(self, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """A fault's inputs, with each set of points as the user knows it."""
        return {
            name: self.decoded(value) if isinstance(value, np.ndarray) and value.ndim == 2 else value
            for name, value in inputs.items()
        }

    def encoded(self, points: Any) -> Array:
        if not isinstance(self.domain, Items):
            return np.asarray(points, dtype=float)
        try:
            return points_of(self.domain.positions(points))
        except KeyError:
            raise InputError("a check may call k only on the items that it was given") from None

    @property
    def dim(self) -> int:
        return self.bounds.dim

    @property
    def low(self) -> Array:
        return self.bounds.low

    @property
    def high(self) -> Array:
        return self.bounds.high

    @property
    def widths(self) -> Array:
        return self.bounds.widths

    @cached_property
    def magnitude(self) -> Array:
        """The largest size of each coordinate, which sets its rounding."""
        return np.maximum(np.abs(self.low), np.abs(self.high))

    @cached_property
    def remoteness(self) -> float:
        """The largest ratio of a coordinate's size to its range: about 1 near the origin, and 1e7 for timestamps."""
        wide = self.widths > 0
        return float((self.magnitude[wide] / self.widths[wide]).max()) if wide.any() else 1.0

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        if self.pool is None:
            return self.domain.sample(rng, count)
        return self.pool[np.resize(rng.permutation(len(self.pool)), count)]

    def project(self, points: Array) -> Array:
        if self.pool is None:
            return self.domain.project(points)
        known = self._scaled(self.pool)
        # ‖x − p‖² = ‖x‖² + ‖p‖² − 2 x·p, and the first term is the same for every p.
        return np.asarray(self.pool[((known**2).sum(axis=1) - 2 * self._scaled(points) @ known.T).argmin(axis=-1)])

    def _scaled(self, points: Array) -> Array:
        return (points - self.low) / np.where(self.widths > 0, self.widths, 1.0)


def _extremes(data: Array) -> Array:
    measures = np.column_stack([data[:, :_EXTREME_AXES], np.abs(data).sum(axis=1)])
    return data.take([*measures.argmin(axis=0), *measures.argmax(axis=0)], axis=0)
