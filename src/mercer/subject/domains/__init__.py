"""Where points may lie: the protocol, and a box, a sphere and the rows of a data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mercer.errors import InputError

Array: TypeAlias = NDArray[np.float64]
Kernel: TypeAlias = Callable[[Any, Any], Any]

MAX_DIM = 10_000
MAX_COORDINATE = 1e100  # squared distances stay finite
_INSET = 1e-6  # of the width: how near to an open end points come, so that 1 / x and log x stay moderate
_MOST_NAMED = 20  # columns
_OPEN_ENDS = (None, "low", "high", "both")


class Domain(Protocol):
    """Points are always rows of floats. Where they stand for something else, the domain knows what."""

    @property
    def dim(self) -> int: ...

    @property
    def discrete(self) -> bool:
        """Do only its own points exist, so that none can be moved a little?"""

    @property
    def hull(self) -> "Box":
        """The least box around it."""

    @property
    def widths(self) -> Array:
        """The hull's."""

    def sample(self, rng: np.random.Generator, count: int) -> Array: ...

    def project(self, points: Array) -> Array:
        """The nearest points of the domain or, if it is discrete, of its hull."""

    def encode(self) -> dict[str, Any]:
        """What JSON and certificates say about it."""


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
    closure: "Box | None" = None  # if an end is open, the bounds as stated; `low` and `high` lie just inside them
    discrete = False

    @classmethod
    def of(cls, dim: int | None, low: ArrayLike, high: ArrayLike, open_ends: str | None = None) -> "Box":
        """Each bound is one number, or one for each axis; in the second case `dim` may be None."""
        if open_ends not in _OPEN_ENDS:
            raise InputError(f"open_ends must be 'low', 'high' or 'both', not {open_ends!r}")
        bounds = {"low": _numbers("low", low), "high": _numbers("high", high)}
        dim = _checked_dim(max(bound.size for bound in bounds.values()) if dim is None else dim)
        for name, bound in bounds.items():
            if bound.ndim > 1 or bound.size not in (1, dim):
                raise InputError(f"{name} must be one number or one for each of {dim} axes, not shape {bound.shape}")
        box = cls(np.full(dim, bounds["low"]), np.full(dim, bounds["high"]))
        if (box.widths < 0).any() or not box.widths.any():
            axis = int(box.widths.argmin())
            raise InputError(f"low must be below high, but axis {axis} has {box.low[axis]:g} and {box.high[axis]:g}")
        return box if open_ends is None else box._opened(open_ends)

    def _opened(self, ends: str) -> "Box":
        inset = np.maximum(_INSET * self.widths, np.spacing(np.maximum(-self.low, self.high))) * (self.widths > 0)
        low, high = self.low + inset * (ends != "high"), self.high - inset * (ends != "low")
        if (low > high).any():
            raise InputError(f"the box {self} is too narrow to have open ends")
        return Box(low, high, self)

    @property
    def hull(self) -> "Box":
        return self

    @cached_property
    def dim(self) -> int:
        return len(self.low)

    @cached_property
    def widths(self) -> Array:
        return self.high - self.low

    @cached_property
    def middle(self) -> Array:
        return self.project((self.low + self.high) / 2)

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """For a cube, one number each: NumPy is slow to broadcast along a short last axis."""
        is_cube = np.ptp(self.low) == np.ptp(self.high) == 0
        return (np.array(self.low[0]), np.array(self.high[0])) if is_cube else (self.low, self.high)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.project(self.low + self.widths * rng.random((count, self.dim)))

    def project(self, points: Array) -> Array:
        low, high = self._ends
        raised: Array = np.maximum(points, low)
        return np.minimum(raised, high, out=raised)

    def encode(self) -> dict[str, Any]:
        return {"kind": "box", "dim": self.dim, "low": self.low.tolist(), "high": self.high.tolist()}

    def shifted_inside(self, points: Array) -> Array:
        """The whole set moved, so that it lies in the box if it fits there."""
        axes = points.T.copy()  # NumPy is slow along short rows
        below, above = self.low - axes.min(axis=1), axes.max(axis=1) - self.high
        return np.asarray(points + np.maximum(below, 0) - np.maximum(above, 0))

    def __str__(self) -> str:
        stated = self.closure or self
        sides = [
            f"{'[' if low == least else '('}{low:.12g}, {high:.12g}{']' if high == most else ')'}"
            for low, high, least, most in zip(stated.low, stated.high, self.low, self.high, strict=True)
        ]
        if len(set(sides)) == 1:
            return sides[0] if self.dim == 1 else f"{sides[0]}^{self.dim}"
        return " × ".join(sides) if self.dim <= 4 else f"a box in {self.dim} dimensions"


@dataclass(frozen=True, eq=False)
class Sphere:
    """‖x‖ = radius, for x with `dim` coordinates."""

    dim: int
    radius: float = 1.0
    discrete = False

    def __post_init__(self) -> None:
        _checked_dim(self.dim, least=2)
        if _numbers("radius", self.radius).ndim or not self.radius >= 1 / MAX_COORDINATE:
            raise InputError(f"radius must be a positive number, not {self.radius!r}")

    @cached_property
    def hull(self) -> Box:
        return Box(np.full(self.dim, -1.0 * self.radius), np.full(self.dim, 1.0 * self.radius))

    @property
    def widths(self) -> Array:
        return self.hull.widths

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.project(rng.standard_normal((count, self.dim)))

    def project(self, points: Array) -> Array:
        points = np.where(points.any(axis=-1, keepdims=True), points, np.eye(1, self.dim)[0])
        return np.asarray(points / np.linalg.norm(points, axis=-1, keepdims=True) * self.radius)

    def encode(self) -> dict[str, Any]:
        return {"kind": "sphere", "dim": self.dim, "radius": float(self.radius)}

    def __str__(self) -> str:
        return f"the sphere of radius {self.radius:.12g} in {self.dim} dimensions"


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a data set. Make one with `Rows.of`, which checks them."""

    data: Array
    columns: tuple[str, ...] = ()  # if it comes from a table, the names or positions of those that it holds
    discrete = True

    @classmethod
    def of(cls, data: ArrayLike, columns: Sequence[str] = ()) -> "Rows":
        """`data` has a row for each point; a flat list is read as points on a line."""
        array = _numbers("data", data)
        if array.ndim not in (1, 2) or not array.size:
            raise InputError(f"data must have a row for each point, not shape {array.shape}")
        rows = cls(array.reshape(len(array), -1), tuple(columns))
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
        return self.hull.project(points)

    def encode(self) -> dict[str, Any]:
        return self.hull.encode() | {"kind": "rows", "columns": list(self.columns)}

    def positions(self, points: Array) -> tuple[int, ...]:
        """The index of each point in the data."""
        suspects = (np.flatnonzero(self.data[:, 0] == point[0]) for point in points)
        return tuple(
            int(rows[(self.data[rows] == point).all(axis=1).argmax()])
            for rows, point in zip(suspects, points, strict=True)
        )

    def __str__(self) -> str:
        return f"the data ({len(self.data):,} × {self.dim})"


def columns_used(names: Sequence[str]) -> list[str]:
    """A sentence for a report, if the points come from a table."""
    if not names:
        return []
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return [f"Columns used as coordinates: {', '.join(names[:_MOST_NAMED])}{more}."]
