"""The data sets on which estimators are tried. Most real bugs need an unusual one more than a clever identity."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer.kernels.arguments import Array
from mercer.runtime.halving import halved, least_failing, to_digits

LAYOUTS = ("spread", "repeated rows", "constant column", "equal columns", "ties", "sorted")
TARGETS = ("noisy", "smooth", "whole", "large", "small", "constant")
SCALES = (1.0, 0.3, 0.03)  # of the box, since the kernel's own length is not known
ORDINARY_ROWS = 8
LARGE_SIZES = (65, 130, 260, 520)  # each just past a usual size of a block, or a switch between solvers
MANY_COLUMNS = 60  # with 520 rows, scikit-learn's PCA takes its randomised solver

_SIZES = (ORDINARY_ROWS, 5, 3, 2, 1, 14, 32)  # few, since JAX compiles for each shape
_NEW_ROWS = 4
_SPARE_RANK = 3  # beyond the components, so that any usual sketch covers the rank
_DECAY = 0.6  # of the spread from one direction to the next, so that eigenvalues are tied only on purpose
_RESOLUTION = 1e-3  # of a data set's width; coordinates are rounded to this, to be readable
_FEW_ROWS = 40  # among which any may be dropped in shrinking


@dataclass(frozen=True, eq=False)
class DataSet:
    X: Array
    y: Array
    Z: Array  # new rows; the first is a training row
    is_ordinary: bool = False  # spread out with no pattern, and of a size that any estimator should take


@dataclass(frozen=True, eq=False)
class Plan:
    """The data that suits an estimator."""

    low: Array  # one number, or one for each axis
    high: Array
    dims: tuple[int, ...]  # the usual one comes first
    usual_rows: int = ORDINARY_ROWS
    least_rows: int = 1  # for which the method is defined
    components: int = 0
    has_labels: bool = False
    rows: Array | None = None  # the user's own, in place of the box

    @property
    def sizes(self) -> list[int]:
        """Small ones as they are, and the others on both sides of what the estimator needs."""
        extra = self.usual_rows - ORDINARY_ROWS
        sizes = [size + extra if size >= ORDINARY_ROWS else size for size in _SIZES]
        return [size for size in sizes if size >= self.least_rows]


def built(
    plan: Plan, size: int, dim: int, layout: str = "spread", targets: str = "noisy", scale: float = 1.0, seed: int = 0
) -> DataSet:
    rng = np.random.default_rng([seed, size, dim])
    X, Z = _in_box(plan, size, dim, layout, scale, rng) if plan.rows is None else _from_rows(plan.rows, size, rng)
    size = len(X)
    if layout == "repeated rows":
        X[size // 2 :] = X[rng.integers(max(size // 2, 1), size=size - size // 2)]
    elif layout == "sorted":
        X = X[X[:, 0].argsort()]
    y = _targets(X, targets, rng)
    if plan.has_labels:
        y = _labels(y, targets, rng)
    is_ordinary = (layout, targets, scale) == ("spread", "noisy", 1.0) and size >= min(plan.usual_rows, ORDINARY_ROWS)
    return DataSet(X, y, np.vstack([X[:1], Z]), is_ordinary)


def _from_rows(rows: Array, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    order = rng.permutation(len(rows))
    return rows[order[:size]], rows[np.resize(order[::-1], _NEW_ROWS)]


def _in_box(
    plan: Plan, size: int, dim: int, layout: str, scale: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    rank = min(dim, max(plan.components, 2) + _SPARE_RANK)
    spreads = np.maximum(_DECAY ** np.arange(rank), np.linspace(0.5, 0.1, rank))
    hidden = rng.uniform(-1, 1, (size + _NEW_ROWS, rank)) * spreads
    if layout == "ties":  # pairs of opposite points on the axes
        rows = np.arange(size)
        hidden[:size] = np.eye(rank)[rows // 2 % rank] * (-1) ** rows[:, None]
    directions = np.eye(rank, dim) if layout == "ties" else np.linalg.qr(rng.normal(size=(dim, rank)))[0].T
    unit = hidden @ directions  # each row's length is below 1.4, and so is each coordinate
    unit[size:] += rng.uniform(-0.1, 0.1, (_NEW_ROWS, dim))  # off the training rows' subspace
    centre = rng.uniform(0.05, 0.2, dim) * rng.choice([-1, 1], dim)  # so that the mean matters
    unit = np.clip(centre + scale * 0.7 * unit, -1, 1)
    if layout == "constant column":
        unit[:size, -1] = centre[-1]
    elif layout == "equal columns":
        unit[:size, -1] = unit[:size, 0]
    width = plan.high - plan.low
    places = -int(np.floor(np.log10(_RESOLUTION * scale * width[width > 0].min())))
    points = np.clip(np.round(plan.low + width * (unit + 1) / 2, places), plan.low, plan.high)
    return points[:size], points[size:]


def _targets(X: Array, kind: str, rng: np.random.Generator) -> Array:
    """None has mean 0 or variance 1, which would hide a fault in standardising."""
    along = (X - X.mean(axis=0)) @ rng.normal(size=X.shape[1])
    smooth: Array = 2 * np.sin(2 * along / (np.abs(along).max() or 1.0)) + 1.5
    if kind == "smooth":
        return np.round(smooth, 6)
    if kind == "constant":
        return np.full(len(X), 2.0)
    noisy: Array = np.round(smooth + rng.normal(size=len(X)), 2)
    if kind == "whole":
        return np.round(noisy)
    return noisy * {"noisy": 1.0, "large": 1000.0, "small": 0.001}[kind]


def _labels(y: Array, kind: str, rng: np.random.Generator) -> Array:
    """−1 and 1. The kinds of target become classes that overlap, that do not, or that are of unequal size."""
    ranks = (y + 1e-9 * rng.random(len(y))).argsort().argsort()
    below = len(y) // 4 if kind in ("large", "small") else len(y) // 2
    return np.where(ranks < max(below, 1), -1.0, 1.0)


def data_sets(plan: Plan) -> SearchStrategy[DataSet]:
    return st.builds(
        built,
        st.just(plan),
        size=st.sampled_from(plan.sizes),
        dim=st.sampled_from(plan.dims),
        layout=st.sampled_from(LAYOUTS),
        targets=st.sampled_from(TARGETS),
        scale=st.sampled_from(SCALES),
        seed=st.integers(0, 2**16),
    )


def corners(plan: Plan) -> Iterator[DataSet]:
    """Tried on every seed. The first is ordinary, so that it tells the conventions apart."""
    usual, dim = plan.usual_rows, plan.dims[0]
    yield from (built(plan, size, dim) for size in plan.sizes)
    yield from (built(plan, usual, other) for other in plan.dims[1:])
    yield from (built(plan, size, max(plan.dims)) for size in plan.sizes[1:3])  # fewer rows than columns
    yield built(plan, max(dim, plan.least_rows), dim, seed=1)  # as many
    yield from (built(plan, usual, dim, layout) for layout in LAYOUTS[1:])
    yield from (built(plan, usual, dim, targets=targets) for targets in TARGETS[1:])
    yield from (built(plan, usual, dim, scale=scale) for scale in SCALES[1:])
    yield built(plan, max(4, plan.least_rows), dim, "repeated rows")  # a rank below the components
    yield built(plan, max(plan.sizes), dim, targets="smooth")


def large_sets(plan: Plan) -> Iterator[DataSet]:
    """In rising order of cost."""
    sizes = [size for size in LARGE_SIZES if size > max(plan.sizes)]
    if plan.rows is not None:
        sizes = sorted({min(size, len(plan.rows)) for size in sizes if len(plan.rows) > max(plan.sizes)})
    yield from (built(plan, size, plan.dims[0]) for size in sizes)
    if sizes and len(plan.dims) > 1 and plan.components:
        yield built(plan, sizes[-1], max(MANY_COLUMNS, *plan.dims))


def nudged(data: DataSet, moves: Array | float, rng: np.random.Generator) -> DataSet:
    """Each coordinate moved by up to `moves`. Equal values move alike, so repeated rows stay repeated."""
    points = np.vstack([data.X, data.Z])
    _, places = np.unique(points, return_inverse=True)
    points = points + moves * rng.uniform(-1, 1, points.size)[places.reshape(points.shape)]
    return replace(data, X=points[: len(data.X)], Z=points[len(data.X) :])


def shrunk(data: DataSet, plan: Plan, fails: Callable[[DataSet], bool]) -> DataSet:
    """With fewer rows and columns and rounder numbers, as far as it still fails."""

    def with_rows(rows: Sequence[int]) -> DataSet:
        return replace(data, X=data.X[list(rows)], y=data.y[list(rows)])

    rows: Sequence[int] = range(least_failing(len(data.X), lambda n: fails(with_rows(range(n))), plan.least_rows))
    if len(rows) <= _FEW_ROWS:
        rows = halved(rows, lambda kept: fails(with_rows(kept)), plan.least_rows)
    data = with_rows(rows)
    data = replace(data, Z=np.array(halved(list(data.Z), lambda kept: fails(replace(data, Z=np.array(kept))))))
    if len(plan.dims) > 1:
        dim = least_failing(data.X.shape[1], lambda dim: fails(_with_columns(data, dim)), min(plan.dims))
        data = _with_columns(data, dim)
    if plan.rows is None:
        data = next(filter(fails, _rounded_points(data, plan)), data)
    targets = (np.array([to_digits(value, digits) for value in data.y]) for digits in (1, 2))
    return next(filter(fails, (replace(data, y=y) for y in targets)), data)


def _with_columns(data: DataSet, dim: int) -> DataSet:
    return replace(data, X=data.X[:, :dim], Z=data.Z[:, :dim])


def _rounded_points(data: DataSet, plan: Plan) -> Iterator[DataSet]:
    coarsest = -int(np.floor(np.log10((plan.high - plan.low).max())))
    for places in range(coarsest, coarsest + 3):
        X, Z = (np.clip(np.round(points, places) + 0.0, plan.low, plan.high) for points in (data.X, data.Z))
        yield replace(data, X=X, Z=Z)
