"""Hypothesis strategies for points, matrices and parameters. Use them in your own properties too.

By default they cover the lecture's domain. Entries are drawn as small whole multiples of a step, so they shrink to
numbers that a person can read; repeats, zero rows, far offsets and full mantissas are drawn on purpose.
"""

import math
from decimal import ROUND_FLOOR, Context

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from numpy.typing import ArrayLike

from mercer.kernels.arguments import Array

from .domain import MAX_COORDINATE, MAX_DIM, MAX_ENTRY, MAX_ROWS, MAX_STEP, RANGES, TANH_OFFSETS

Size = int | SearchStrategy[int]

_MULTIPLES = np.resize(sorted(np.arange(10.0, -11, -1), key=abs), 256)  # for each byte: 0, 1, −1, 2, −2, …
_FLAG = st.booleans()


def sizes(largest: int, smallest: int = 1) -> SearchStrategy[int]:
    """Mostly small, since small cases are quick and readable, but reaching `largest`."""
    spread = largest - smallest

    def size(kind: str, step: int) -> int:
        return smallest + {"any": step, "small": step % 4, "medium": step % 9, "large": min(2 * step, spread)}[kind]

    # Every kind shrinks to "any", which keeps the step. Draws by `integers` would be copied onto each other.
    kinds = st.sampled_from(["any"] * 2 + ["small"] * 16 + ["medium"] * 13 + ["large"])
    return st.builds(size, kinds, st.sampled_from(range(spread + 1)))


def magnitudes(low: float, high: float) -> SearchStrategy[float]:
    """Positive numbers across every decade from `low` to `high`, both included. They shrink towards 1."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    powers = st.sampled_from(sorted(decades, key=abs))
    leading = st.sampled_from([1, 2, 5, 3, 1.5, 7, math.e, math.pi])
    return st.builds(lambda power, digits: min(max(float(f"{digits}e{power}"), low), high), powers, leading).map(float)


ROWS = sizes(MAX_ROWS)
DIMS = sizes(MAX_DIM)
length_scales = magnitudes(*RANGES["sigma"])
degrees = st.integers(*map(int, RANGES["degree"]))
poly_offsets = st.just(0.0) | magnitudes(1e-3, RANGES["c"][1]) | magnitudes(0.1, RANGES["c"][1])
tanh_slopes = magnitudes(1e-5, RANGES["a"][1])
tanh_offsets = st.integers(*map(int, TANH_OFFSETS)).map(float) | st.floats(*TANH_OFFSETS)
term_counts = sizes(int(RANGES["n_terms"][1]))
step_counts = sizes(int(RANGES["n_steps"][1]), 0)
penalties = magnitudes(*RANGES["lam"])


@st.composite
def multiples(draw: DrawFn, *shape: int) -> Array:
    """An array of whole numbers from −10 to 10, or of numbers near them that use the whole mantissa."""
    size = math.prod(shape)
    is_rough = draw(_FLAG)
    # One draw that stays valid when the shape shrinks. Read backwards, since shrinking moves what matters to the end.
    drawn = draw(st.binary(min_size=size, max_size=max(size, MAX_ROWS**2)))
    values: Array = _MULTIPLES[np.frombuffer(drawn[::-1], np.uint8, size)]
    if is_rough:  # zeros stay zeros, or shrinking would settle on rough ones
        values *= 0.95 + np.sin(values + np.arange(1, size + 1) ** 2) / 20
    return values.reshape(shape)


@st.composite
def point_sets(
    draw: DrawFn,
    n: Size = ROWS,
    dim: Size = DIMS,
    low: ArrayLike = -MAX_COORDINATE,
    high: ArrayLike = MAX_COORDINATE,
    length_scale: float = 1.0,
) -> Array:
    """An (n, dim) array inside the box; bounds are scalars or one for each axis.

    Spacings near `length_scale` are favoured, since a kernel says most there.
    """
    rows, columns = _size(draw, n), _size(draw, dim)
    lows, highs = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    widest = (highs - lows) / 20
    steps = [length_scale / divisor for divisor in (1, 8, 10, 4, 32, 100, 1e4, 1e9)]
    choice = draw(st.sampled_from(range(len(steps) + 2)))
    origin = np.clip(0.0, lows, highs)
    if choice >= len(steps):
        X = (lows + highs) / 2 + draw(multiples(rows, columns)) * widest
    else:
        anchor = draw(st.sampled_from((origin, origin, origin, origin, highs, lows, lows + (highs - lows) / math.e)))
        X = anchor + draw(multiples(rows, columns)) / (1 / np.minimum(steps[choice], np.maximum(widest, 1e-300)))
        X = np.where(highs < X, 2 * highs - X, np.where(lows > X, 2 * lows - X, X))
    for _ in range(draw(st.sampled_from((0, 0, 1, 3)))):
        target, source = divmod(draw(st.sampled_from(range(rows * rows))), rows)
        gap = draw(st.sampled_from((0.0, None, 1e-4, 1e-8, 1e-15)))
        X[target] = origin if gap is None else X[source] * (1 - gap)
    return np.asarray(np.clip(X, lows, highs) + 0.0)


@st.composite
def point_pairs(
    draw: DrawFn,
    n: Size = ROWS,
    m: Size = ROWS,
    dim: Size = DIMS,
    low: ArrayLike = -MAX_COORDINATE,
    high: ArrayLike = MAX_COORDINATE,
    length_scale: float = 1.0,
) -> tuple[Array, Array]:
    """X and Z in one box. Some pairs share rows; if `m` is free, some are one object or equal copies."""
    relations = ("apart", "apart", "apart") if isinstance(m, int) else ("apart", "apart", "square", "same", "equal")
    relation = draw(st.sampled_from(relations))
    rows = _size(draw, n)
    more = {"apart": m, "square": rows}.get(relation, 0)
    both = draw(point_sets(rows + _size(draw, more), dim, low, high, length_scale))
    X = both[:rows].copy()
    return X, {"same": X, "equal": X.copy()}.get(relation, both[rows:].copy())


def vectors(n: Size = ROWS, length_scale: float = 1.0) -> SearchStrategy[Array]:
    """An array of shape (n,)."""
    return point_sets(n, 1, length_scale=length_scale).map(np.ravel)


@st.composite
def orthonormal_matrices(draw: DrawFn, dim: int, columns: int) -> Array:
    """A (dim, columns) matrix with orthonormal columns. It shrinks to the axes."""
    kind = draw(st.sampled_from(("axes", "turned", "any", "any")))
    if kind == "any":
        return np.asarray(np.linalg.qr(draw(multiples(dim, columns)))[0], dtype=np.float64)
    basis = np.roll(np.eye(dim), draw(st.integers(0, dim - 1)), axis=0)
    if kind == "turned" and dim > 1:
        basis[:2] = np.array([[0.6, -0.8], [0.8, 0.6]]) @ basis[:2]
    return basis[:, :columns].copy()


@st.composite
def spectra(draw: DrawFn, count: int) -> Array:
    """Falling values from 1 down: spread over decades, nearly tied or tied, and perhaps ending in zeros."""
    ratio = draw(st.sampled_from((0.5, 1.0, 0.9, 0.99, 0.999, 0.99999, 0.1, 1e-3, 1e-6)))
    values: Array = ratio ** np.arange(count, dtype=np.float64)
    values[count - draw(st.integers(0, count - 1)) * draw(_FLAG) :] = 0
    return values


@st.composite
def gram_matrices(draw: DrawFn, n: Size = ROWS) -> Array:
    """A symmetric matrix, semidefinite up to rounding, of any rank and with entries up to 1e5."""
    rows = _size(draw, n)
    kind = draw(st.sampled_from(("factors", "spectrum", "gaussian")))
    rank = draw(st.integers(1, min(rows, MAX_DIM)))
    F = draw(orthonormal_matrices(rows, rank) if kind == "spectrum" else multiples(rows, rank))
    if kind == "gaussian":
        K = np.exp(-((F[:, None] - F[None]) ** 2).sum(axis=2) / (rank * draw(st.sampled_from((64, 4, 1024)))))
    else:
        K = (F * draw(spectra(rank)) if kind == "spectrum" else F) @ F.T
    return draw(_rescaled((K + K.T) / 2))


@st.composite
def square_matrices(draw: DrawFn, n: Size = ROWS) -> Array:
    """Any square matrix with entries up to 1e5: general, symmetric, nearly symmetric or semidefinite."""
    rows = _size(draw, n)
    asymmetry = draw(st.sampled_from((1.0, 0.0, 1e-7, None)))
    if asymmetry is None:
        return draw(gram_matrices(rows))
    K = draw(multiples(rows, rows))
    return draw(_rescaled(K if asymmetry == 1 else K + K.T + asymmetry * K))


def learning_rates(K: Array) -> SearchStrategy[float]:
    """Rates up to 1.9/λmax, with three digits."""
    shares = st.sampled_from((1.0, 0.5, MAX_STEP, 1.5, 0.1, 1e-2, 1e-4, 1e-8))
    return shares.map(lambda share: learning_rate(K, share))


def learning_rate(K: Array, share: float) -> float:
    """share/λmax, cut to three digits."""
    top = float(np.linalg.eigvalsh(K)[-1])
    rate = share / top if top > 0 else share
    rate *= 1 - 1e-9 if share >= MAX_STEP else 1 + 1e-9  # rounding must neither pass the limit nor turn 1 into 0.999
    return float(Context(prec=3, rounding=ROUND_FLOOR).create_decimal(rate))


@st.composite
def data_matrices(draw: DrawFn, n: Size = ROWS, dim: Size = DIMS) -> Array:
    """Points for PCA: any set, or one whose singular values are tied, close, or spread over decades."""
    rows, columns = _size(draw, n), _size(draw, dim)
    if not draw(_FLAG):
        return draw(point_sets(rows, columns))
    rank = min(rows, columns)
    left, right = draw(orthonormal_matrices(rows, rank)), draw(orthonormal_matrices(columns, rank))
    X: Array = (left * draw(spectra(rank))) @ right.T
    return X * draw(st.sampled_from((1.0, 99.0, 1e-4, 1e-9)))


def _rescaled(K: Array) -> SearchStrategy[Array]:
    top = max(float(np.abs(K).max()), 1e-30)
    factors = st.sampled_from((1, 1 / 8, 0.01, 100, math.inf, 1e-4, 1e-7, 1e-12))
    return factors.map(lambda factor: np.clip(K * min(factor, MAX_ENTRY / top), -MAX_ENTRY, MAX_ENTRY) + 0.0)


def _size(draw: DrawFn, size: Size) -> int:
    return size if isinstance(size, int) else draw(size)
