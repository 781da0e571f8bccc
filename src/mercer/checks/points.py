"""Where the checks put their points: the domain as they use it, Hypothesis strategies on it, and fixed sets."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from hypothesis import currently_in_test_context
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer.checks.faults import Example
from mercer.errors import InputError
from mercer.properties.strategies import point_pairs
from mercer.runtime.hypothesis_driver import sample
from mercer.subject.domains import Array, Box, Domain, Rows
from mercer.subject.domains.items import Items, points_of
from mercer.subject.thresholds import EPS

_POOL_OF_ROWS = 256  # every check but `finite` and `semidefinite` picks from this many rows of a larger data set
_POOL_OF_ITEMS = 48  # fewer, since a kernel on items is slow
_EXTREME_AXES = 16  # whose least and greatest rows always join the pool

T = TypeVar("T")

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples, modulo 1, spread evenly and never repeat
_ROWS = st.integers(1, 5)
_DRAWN_AXES = 32  # further axes repeat these, since Hypothesis limits the size of an example

Pair = tuple[Array, Array]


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


def pairs(space: Space) -> SearchStrategy[Pair]:
    """The lecture's strategy for X and Z, on this domain."""
    return _pairs_within(*_bounds(space)).map(lambda pair: _onto(space, pair))


def drawn_pairs(space: Space, count: int, seed: int) -> list[Pair]:
    return [_onto(space, pair) for pair in drawn_within(*_bounds(space), count, seed)]


@functools.lru_cache(maxsize=8)
def drawn_within(low: tuple[float, ...], high: tuple[float, ...], count: int, seed: int) -> list[Pair]:
    """Kept, since a project's kernels and their parameters mostly share one box."""
    return outside_any_property(functools.partial(sample, _pairs_within(low, high), examples=count, seed=seed))


def outside_any_property(draw: Callable[[], T]) -> T:
    """Inside a user's own property, Hypothesis refuses to start another, unless it is on another thread."""
    if not currently_in_test_context():
        return draw()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(draw).result()


def _bounds(space: Space) -> tuple[tuple[float, ...], tuple[float, ...]]:
    return tuple(space.low[:_DRAWN_AXES]), tuple(space.high[:_DRAWN_AXES])


def _pairs_within(low: tuple[float, ...], high: tuple[float, ...]) -> SearchStrategy[Pair]:
    return point_pairs(_ROWS, _ROWS, len(low), np.array(low), np.array(high))


def _onto(space: Space, pair: Pair) -> Pair:
    X, Z = (space.project(rows[:, np.arange(space.dim) % rows.shape[1]]) for rows in pair)
    return X, Z


def spread(space: Space, count: int, draw: int = 0) -> Array:
    """Points from all over the box. They depend on `draw` and not on the run's seed, so neither does a verdict."""
    if (count, draw) not in space.samples:
        space.samples[count, draw] = space.sample(np.random.default_rng(draw), count)
    return np.array(space.samples[count, draw])


def share_for(space: Space, relative: float, most: float) -> float:
    """The share of the box's width that moves the coordinates by this much of their size."""
    return min(relative * space.remoteness, most)


def toward(space: Space, X: Array, target: Array, share: float | Array) -> Array:
    """Move and contract a set. It stays in the box, and repeated rows stay repeated."""
    return space.project(X + share * (target - X))


def generic(space: Space, X: Array, draw: int = 0) -> Array:
    """Nearly the same set, but off the round numbers, where a kernel's jumps and singularities lie."""
    return toward(space, X, spread(space, 1, 100 + draw), 1e-3 * np.pi / (3 + draw))


def ladder(space: Space, point: Array, finest: float = EPS / 4, ratio: float = 2.3) -> Array:
    """Points that close in on `point` from across the box, so that some lie at the kernel's own length scale."""
    last = share_for(space, finest, 1e-3)
    shares = ratio ** -np.arange(np.log(last) / -np.log(ratio))
    others = spread(space, 4, 1)
    target = others[np.abs(others - point).sum(axis=1).argmax()]
    return toward(space, point, target, shares[:, None])


def landmarks(space: Space) -> Array:
    """The origin, the longest vector, corners, faces, axes, whole numbers, and parallel and opposite vectors."""
    if "landmarks" not in space.samples:
        space.samples["landmarks"] = _landmarks(space)
    return np.array(space.samples["landmarks"])


def _landmarks(space: Space) -> Array:
    rng = np.random.default_rng(2)
    origin, longest = space.project(np.zeros(space.dim)), np.where(-space.low > space.high, space.low, space.high)
    some = spread(space, 16, 2)
    corners = np.where(rng.random(some.shape) < 0.5, space.low, space.high)
    on_axis = np.arange(space.dim) == np.arange(16)[:, None] % space.dim
    groups = [
        np.array([origin, space.low, space.high, longest, -longest, (space.low + space.high) / 2]),
        *(origin + step * on_axis[:4] for step in (1, -1, 2, 0.5)),
        corners,
        np.where(on_axis, corners, some),
        np.where(on_axis, origin, some),
        np.where(on_axis, corners, origin),
        np.rint(some),
        (some[:, None] * np.array([1, -1, 0.3, -0.7])[:, None]).reshape(-1, space.dim),
    ]
    points = space.project(np.vstack(groups)) + 0.0
    return np.array(list({point.tobytes(): point for point in points}.values()))


def varied_pairs(space: Space, block: int) -> Sequence[Example]:
    """A few sets with something of everything: square and not, near and far, special and ordinary."""
    if (key := ("varied", block)) not in space.samples:
        space.samples[key] = list(_varied_pairs(space, block))
    return tuple(space.samples[key])


def _varied_pairs(space: Space, block: int) -> Iterator[Example]:
    count = min(block, 61)
    X, Z = spread(space, count, 3), spread(space, count, 4)
    rungs = ladder(space, X[0], 1e-9)
    rungs = rungs[:: -(-len(rungs) // count)]
    special = landmarks(space)[:count]
    yield {"X": X, "Z": Z[: count - count // 7]}
    yield {"X": X[:7], "Z": Z}
    yield {"X": X[:8], "Z": Z[:8]}
    yield {"X": X[:8], "Z": X[:8]}
    yield {"X": rungs, "Z": toward(space, rungs[::-1], rungs[-1], 0.4)}
    yield {"X": special, "Z": np.vstack([special[1:], special[:3]])}
    if 1 < space.dim <= count:  # code that tells rows from columns by the shape is lost here
        yield {"X": X[: space.dim], "Z": Z[: space.dim]}
    yield {"X": X[[0, 1, 0, 2, 1]], "Z": X[[1, 1, 3, 0]]}


def varied_sets(space: Space, block: int) -> Iterator[Example]:
    yield from ({"X": example["X"]} for example in varied_pairs(space, block))
    yield {"X": spread(space, 1)}


def near_and_far(space: Space) -> Array:
    """A dozen points, with a repeated one, the origin, and pairs at every distance from far to very near."""
    some = spread(space, 3, 15)
    return np.vstack([some, some[:1], landmarks(space)[:1], ladder(space, some[0], 1e-5, 5.3)[:7]])
