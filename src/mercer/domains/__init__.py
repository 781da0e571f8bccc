"""Where points may lie: a box, a sphere, or the rows of a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mercer.errors import InputError

Array: TypeAlias = NDArray[np.float64]
Kernel: TypeAlias = Callable[[Any, Any], Any]

MAX_DIM = 10_000
MAX_COORDINATE = 1e100  # squared distances stay finite


def _checked_dim(dim: int, least: int = 1) -> int:
    if isinstance(dim, bool) or not isinstance(dim, Integral) or not least <= dim <= MAX_DIM:
        raise InputError(f"dim must be a whole number from {least} to {MAX_DIM}, not {dim!r}")
    return int(dim)


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must hold real numbers only") from None
    if not (np.abs(array) <= MAX_COORDINATE).all():
        raise InputError(f"{name} must be finite, and at most {MAX_COORDINATE:g} in size")
    return array


@dataclass(frozen=True, eq=False)
class Box:
    """low ≤ x ≤ high on each axis. Make one with `Box.of`, which checks the bounds."""

    low: Array
    high: Array

    @classmethod
    def of(cls, dim: int | None, low: ArrayLike, high: ArrayLike) -> "Box":
        """Each bound is one number, or one for each axis; in the second case `dim` may be None."""
        bounds = {"low": _numbers("low", low), "high": _numbers("high", high)}
        dim = _checked_dim(max(bound.size for bound in bounds.values()) if dim is None else dim)
        for name, bound in bounds.items():
            if bound.ndim > 1 or bound.size not in (1, dim):
                raise InputError(f"{name} must be one number or one for each of {dim} axes, not shape {bound.shape}")
        box = cls(np.full(dim, bounds["low"]), np.full(dim, bounds["high"]))
        if (box.widths < 0).any() or not box.widths.any():
            axis = int(box.widths.argmin())
            raise InputError(f"low must be below high, but axis {axis} has {box.low[axis]:g} and {box.high[axis]:g}")
        return box

    @property
    def dim(self) -> int:
        return len(self.low)

    @cached_property
    def widths(self) -> Array:
        return self.high - self.low

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.project(self.low + self.widths * rng.random((count, self.dim)))

    def project(self, points: Array) -> Array:
        """The nearest points of the domain."""
        return np.minimum(np.maximum(points, self.low), self.high)

    def shifted_inside(self, points: Array) -> Array:
        """The whole set moved, so that it lies in the box if it fits there."""
        below, above = self.low - points.min(axis=0), points.max(axis=0) - self.high
        return np.asarray(points + np.maximum(below, 0) - np.maximum(above, 0))

    def __str__(self) -> str:
        sides = [f"[{low:.12g}, {high:.12g}]" for low, high in zip(self.low, self.high, strict=True)]
        if len(set(sides)) == 1:
            return sides[0] if self.dim == 1 else f"{sides[0]}^{self.dim}"
        return " × ".join(sides) if self.dim <= 4 else f"a box in {self.dim} dimensions"


@dataclass(frozen=True, eq=False)
class Sphere:
    """‖x‖ = radius, for x with `dim` coordinates."""

    dim: int
    radius: float = 1.0

    def __post_init__(self) -> None:
        _checked_dim(self.dim, least=2)
        if _numbers("radius", self.radius).ndim or not self.radius >= 1 / MAX_COORDINATE:
            raise InputError(f"radius must be a positive number, not {self.radius!r}")

    @cached_property
    def widths(self) -> Array:
        return np.full(self.dim, 2.0 * self.radius)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.project(rng.standard_normal((count, self.dim)))

    def project(self, points: Array) -> Array:
        points = np.where(points.any(axis=-1, keepdims=True), points, np.eye(1, self.dim)[0])
        return np.asarray(points / np.linalg.norm(points, axis=-1, keepdims=True) * self.radius)

    def __str__(self) -> str:
        return f"the sphere of radius {self.radius:.12g} in {self.dim} dimensions"


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a data set. Make one with `Rows.of`, which checks them."""

    data: Array

    @classmethod
    def of(cls, data: ArrayLike) -> "Rows":
        """`data` has a row for each point; a flat list is read as points on a line."""
        array = _numbers("data", data)
        if array.ndim not in (1, 2) or not array.size:
            raise InputError(f"data must have a row for each point, not shape {array.shape}")
        rows = cls(array.reshape(len(array), -1))
        _checked_dim(rows.dim)
        return rows

    @property
    def dim(self) -> int:
        return int(self.data.shape[1])

    @cached_property
    def hull(self) -> Box:
        return Box(self.data.min(axis=0), self.data.max(axis=0))

    @property
    def widths(self) -> Array:
        return self.hull.widths

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Different rows, so fewer than `count` if the data has fewer."""
        return self.data[rng.choice(len(self.data), min(count, len(self.data)), replace=False)]

    def project(self, points: Array) -> Array:
        """Into the data's bounding box. Only the measurement of noise steps off the rows themselves."""
        return self.hull.project(points)

    def positions(self, points: Array) -> tuple[int, ...]:
        """The index of each point in the data."""
        suspects = (np.flatnonzero(self.data[:, 0] == point[0]) for point in points)
        return tuple(
            int(rows[(self.data[rows] == point).all(axis=1).argmax()])
            for rows, point in zip(suspects, points, strict=True)
        )

    def __str__(self) -> str:
        return f"the data ({len(self.data):,} × {self.dim})"


Domain: TypeAlias = Box | Sphere | Rows
