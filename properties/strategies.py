"""Hypothesis strategies for points, matrices and parameters. Use them in your own properties too.

Hypothesis's cost is by the draw, so each of these takes just one. They shrink as the plain strategies would.

By default they cover the lecture's domain. Entries are drawn as small whole multiples of a step, so they shrink to
numbers that a person can read; repeats, zero rows, far offsets and full mantissas are drawn on purpose.
"""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Context
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from numpy.typing import ArrayLike, NDArray

from mercer.kernels.arguments import Array

from .domain import MAX_COORDINATE, MAX_DIM, MAX_ENTRY, MAX_ROWS, MAX_STEP, RANGES, TANH_OFFSETS

T = TypeVar("T")
Size = int | SearchStrategy[int]

LARGEST_MULTIPLE = 10

_BYTE = 256
_LENGTH = 12
# Of one length, since Hypothesis copies one draw onto another, and falls back on zeros where the copy does not fit.
_BYTES = st.binary(min_size=_LENGTH, max_size=_LENGTH)
_MULTIPLES = np.resize(sorted(np.arange(LARGEST_MULTIPLE, -LARGEST_MULTIPLE - 1, -1.0), key=abs), _BYTE)  # 0, 1, −1, …

SELDOM = 0.015

_ROUGH = (False, True)
_ROW = range(256)  # taken modulo the number of rows


def weighted(weights: Mapping[T, int]) -> tuple[T, ...]:
    """Options to choose from, each as often as its weight. Put the simplest first."""
    return tuple(option for option, weight in weights.items() for _ in range(weight))


def by_chance(options: Sequence[T], weights: Sequence[float]) -> SearchStrategy[T]:
    """Like `sampled_from`, which has no weights and seldom reaches far into a long sequence."""
    ends = list(accumulate(weights))
    return _BYTES.map(lambda drawn: options[bisect(ends, int.from_bytes(drawn[:3], "big") / _BYTE**3 * ends[-1])])


def draw_choices(draw: DrawFn, *options: Sequence[Any]) -> list[Any]:
    """One item of each sequence, which holds 256 at most. Each shrinks towards the first."""
    drawn = draw(_BYTES)[: len(options)]
    return [items[byte * len(items) // _BYTE] for byte, items in zip(drawn, options, strict=True)]


def draw_multiples(draw: DrawFn, shape: tuple[int, ...], is_rough: bool) -> Array:
    """Whole numbers from −10 to 10; if rough, numbers near them that use the whole mantissa."""
    size = math.prod(shape)
    drawn = np.frombuffer(draw(_BYTES), np.uint8)[::-1]  # backwards, since shrinking moves what matters to the end
    values: Array = _MULTIPLES[_mixing(size) @ drawn]
    if is_rough:  # zeros stay zeros, or shrinking would settle on rough ones
        values *= 0.95 + np.sin(values + np.arange(1, size + 1) ** 2) / 20
    return values.reshape(shape)


@lru_cache
def _mixing(size: int) -> NDArray[np.uint8]:
    """The first entries are the drawn bytes. Any others are sums of those, modulo 256, and so shrink to 0 with them."""
    matrix = np.random.default_rng(0).integers(_BYTE, size=(size, _LENGTH), dtype=np.uint8)
    matrix[:_LENGTH] = np.eye(min(size, _LENGTH), _LENGTH)
    return matrix


def draw_size(draw: DrawFn, size: Size) -> int:
    return size if isinstance(size, int) else draw(size)


# The step between coordinates is the length scale over one of these. With None the points fill the box.
_DIVISORS = weighted({1: 3, 8: 4, 10: 3, 4: 3, 32: 2, 100: 1, 1e4: 1, 1e9: 1, 1e14: 1, None: 4})
_ANCHORS = weighted({"origin": 9, "high": 1, "low": 1, "inside": 1})
_REPEATS = weighted({0: 4, 1: 2, 3: 1})
_GAPS = (0.0, 0.0, None, 1e-4, 1e-8, 1e-15)  # between a row and its repeat, relative; None puts it at the origin
_APART = ("apart",)
_RELATIONS = weighted({"apart": 7, "square": 3, "same": 3, "equal": 1, "close": 1, "one row moved": 1})
_BASES = weighted({"axes": 1, "turned": 1, "any": 3})
_RATIOS = (0.5, 1.0, 1.0, 0.9, 0.99, 0.999, 0.99999, 0.1, 1e-3, 1e-6, 1e-11)  # of each eigenvalue to the one before
_RANKS = weighted({1.0: 5, 0.75: 1, 0.5: 1, 0.25: 1, 0.0: 1})  # of the full rank
_SCALES = weighted({1: 4, 1 / 8: 3, 0.01: 2, 100: 1, math.inf: 2, 1e-4: 1, 1e-7: 1, 1e-13: 1})  # inf: up to the limit


@cache
def sizes(largest: int, smallest: int = 1, large: float = SELDOM) -> SearchStrategy[int]:
    """Mostly small, since small cases are quick and readable. `large` is the chance of a large one."""
    spread = largest - smallest
    small = np.pad([10, 16, 16, 16, 6, 6, 6, 6, 6], (0, spread))[: spread + 1]  # the weights of the first nine
    chances = (1 - large) * small / small.sum() + 0.6 * large / (spread + 1)
    chances[-1] += 0.4 * large
    return by_chance(range(smallest, largest + 1), chances.tolist())


@cache
def magnitudes(low: float, high: float) -> SearchStrategy[float]:
    """Positive numbers across every decade from `low` to `high`, both included. They favour, and shrink to, 1."""
    decades = sorted(
        range(math.floor(math.log10(low)), math.ceil(math.log10(high))), key=lambda power: abs(power + 0.4)
    )
    leading = (1, 2, 5, 3, 1.5, 7, math.e, math.pi)
    numbers = [float(f"{digits}e{power}") for power in sorted(decades[:2] * 2, reverse=True) for digits in leading]
    numbers += [float(f"{digits}e{power}") for power in decades[2:] for digits in leading]
    inside = [number for number in numbers if low < number < high or low <= number == 1 <= high]
    return by_chance([*inside, float(low), float(high)], [1] * len(inside) + [1 + len(inside) / 10] * 2)


ROWS = sizes(MAX_ROWS)
DIMS = sizes(MAX_DIM)
length_scales = magnitudes(*RANGES["sigma"])
degrees = st.integers(*map(int, RANGES["degree"]))
poly_offsets = magnitudes(1e-3, RANGES["c"][1]).map(lambda c: c if c > 1e-3 else 0.0)
tanh_slopes = magnitudes(1e-5, RANGES["a"][1])
tanh_offsets = st.sampled_from((0.0, 1.0, -1.0, 2.0, -2.0, 0.0, 0.3, -math.e, math.pi, -7.0, 1e-9, *TANH_OFFSETS))
term_counts = sizes(int(RANGES["n_terms"][1]))
step_counts = sizes(int(RANGES["n_steps"][1]), 0)
step_sizes = st.sampled_from((1.0, 0.5, 0.25, MAX_STEP, MAX_STEP, 1.5, 0.1, 1e-2, 1e-4, 1e-8))  # lr·λmax
penalties = magnitudes(*RANGES["lam"])


@st.composite
def multiples(draw: DrawFn, *shape: int) -> Array:
    """An array of whole numbers from −10 to 10, or of numbers near them that use the whole mantissa."""
    return draw_multiples(draw, shape, *draw_choices(draw, _ROUGH))


def draw_points(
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
    rows, columns = draw_size(draw, n), draw_size(draw, dim)
    divisor, anchor, is_rough, repeats, gap, source, offset = draw_choices(
        draw, _DIVISORS, _ANCHORS, _ROUGH, _REPEATS, _GAPS, _ROW, _ROW
    )
    lows, highs = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    widest = (highs - lows) / (2 * LARGEST_MULTIPLE)
    origin = np.minimum(np.maximum(0.0, lows), highs)
    X = draw_multiples(draw, (rows, columns), is_rough)
    if divisor is None:
        X = (lows + highs) / 2 + X * widest
    else:
        centre = {"origin": origin, "high": highs, "low": lows, "inside": lows + (highs - lows) / math.e}[anchor]
        X = centre + X / (1 / np.minimum(length_scale / divisor, np.maximum(widest, 1e-300)))  # 3/10, not 3·0.1
        X = np.where(highs < X, 2 * highs - X, np.where(lows > X, 2 * lows - X, X))
    for turn in range(repeats):
        target = (source + turn + 1 + offset % max(rows - 1, 1)) % rows
        X[target] = origin if gap is None else X[source % rows] * (1 - gap * (turn + 1))
    return np.asarray(np.minimum(np.maximum(X, lows), highs) + 0.0)


def draw_pair(
    draw: DrawFn,
    n: Size = ROWS,
    m: Size = ROWS,
    dim: Size = DIMS,
    low: ArrayLike = -MAX_COORDINATE,
    high: ArrayLike = MAX_COORDINATE,
    length_scale: float = 1.0,
) -> tuple[Array, Array]:
    """X and Z in one box. Some pairs share rows; if `m` is free, some are one object, or equal or nearly so."""
    (relation,) = _APART if isinstance(m, int) else draw_choices(draw, _RELATIONS)
    rows = draw_size(draw, n)
    more = draw_size(draw, m) if relation == "apart" else {"square": rows, "one row moved": 1}.get(relation, 0)
    both = draw_points(draw, rows + more, dim, low, high, length_scale)
    X = both[:rows].copy()
    if relation == "close":  # by less than `allclose` notices
        return X, np.clip(X * (1 - 1e-6), low, high)
    if relation == "one row moved":
        return X, np.delete(both, rows - 1, axis=0)
    if relation == "same":
        return X, X
    if relation == "equal":
        return X, X.copy()
    return X, both[rows:].copy()


def draw_basis(draw: DrawFn, dim: int, columns: int) -> Array:
    """A (dim, columns) matrix with orthonormal columns. It shrinks to the axes."""
    kind, first, is_rough = draw_choices(draw, _BASES, range(dim), _ROUGH)
    if kind == "any":
        return np.asarray(np.linalg.qr(draw_multiples(draw, (dim, columns), is_rough))[0], dtype=np.float64)
    basis = np.roll(np.eye(dim), first, axis=0)
    if kind == "turned" and dim > 1:
        basis[:2] = np.array([[0.6, -0.8], [0.8, 0.6]]) @ basis[:2]
    return basis[:, :columns].copy()


def draw_spectrum(draw: DrawFn, count: int) -> Array:
    """Falling values from 1 down: spread over decades, nearly tied or tied, and perhaps ending in zeros."""
    ratio, part = draw_choices(draw, _RATIOS, _RANKS)
    values: Array = ratio ** np.arange(count, dtype=np.float64)
    values[max(1, round(part * count)) :] = 0
    return values


def draw_gram(draw: DrawFn, n: Size = ROWS) -> Array:
    """A symmetric matrix, semidefinite up to rounding, of any rank and with entries up to 1e5."""
    rows = draw_size(draw, n)
    kind, part, is_rough, width, scale = draw_choices(
        draw, ("factors", "spectrum", "gaussian"), _RANKS, _ROUGH, (64, 4, 1024), _SCALES
    )
    rank = max(1, round(part * rows))
    if kind == "spectrum":
        F = draw_basis(draw, rows, rows)
        K = (F * draw_spectrum(draw, rows)) @ F.T
    elif kind == "gaussian":
        F = draw_multiples(draw, (rows, min(rank, MAX_DIM)), is_rough)
        K = np.exp(-((F[:, None] - F[None]) ** 2).mean(axis=2) / width)
    else:
        F = draw_multiples(draw, (rows, rank), is_rough)
        K = F @ F.T
    return _rescaled((K + K.T) / 2, scale)


def draw_square(draw: DrawFn, n: Size = ROWS) -> Array:
    """Any square matrix with entries up to 1e5: general, symmetric or nearly so, semidefinite or nearly so."""
    rows = draw_size(draw, n)
    kinds = weighted({"general": 3, "symmetric": 3, "semidefinite": 1, "barely indefinite": 1})
    kind, asymmetry, is_rough, scale = draw_choices(draw, kinds, (0.0, 0.0, 1e-7, 1e-11), _ROUGH, _SCALES)
    if kind in ("general", "symmetric"):
        K = draw_multiples(draw, (rows, rows), is_rough)
        return _rescaled(K if kind == "general" else K + K.T + asymmetry * K, scale)
    K = draw_gram(draw, rows)
    values = np.linalg.eigvalsh(K)
    return K if kind == "semidefinite" else _rescaled(K - (values[0] + 1e-11 * values[-1]) * np.eye(rows), 1)


def draw_data(draw: DrawFn, n: Size = ROWS, dim: Size = DIMS) -> Array:
    """Points for PCA: any set, or one whose singular values are tied, close, or spread over decades."""
    rows, columns = draw_size(draw, n), draw_size(draw, dim)
    (scale,) = draw_choices(draw, weighted({None: 5, 1.0: 2, 99.0: 1, 1e-4: 1, 1e-9: 1}))
    if scale is None:
        return draw_points(draw, rows, columns)
    rank = min(rows, columns)
    left, right = draw_basis(draw, rows, rank), draw_basis(draw, columns, rank)
    X: Array = (left * draw_spectrum(draw, rank)) @ right.T * scale
    return X


# A strategy that is built on one of these calls its `draw_` function, which saves building a strategy for each case.
point_sets = st.composite(draw_points)
point_pairs = st.composite(draw_pair)
orthonormal_matrices = st.composite(draw_basis)
spectra = st.composite(draw_spectrum)
gram_matrices = st.composite(draw_gram)
square_matrices = st.composite(draw_square)
data_matrices = st.composite(draw_data)


def vectors(n: Size = ROWS, length_scale: float = 1.0) -> SearchStrategy[Array]:
    """An array of shape (n,)."""
    return point_sets(n, 1, length_scale=length_scale).map(np.ravel)


def learning_rates(K: Array) -> SearchStrategy[float]:
    """Rates up to 1.9/λmax, with three digits."""
    return step_sizes.map(lambda step: learning_rate(K, step))


def learning_rate(K: Array, step: float) -> float:
    """step/λmax, cut to three digits."""
    top = float(np.linalg.eigvalsh(K)[-1])
    rate = step / top if top > 0 else step
    rate *= 1 - 1e-9 if step >= MAX_STEP else 1 + 1e-9  # rounding must neither pass the limit nor turn 1 into 0.999
    return float(Context(prec=3, rounding=ROUND_FLOOR).create_decimal(rate))


def _rescaled(K: Array, scale: float) -> Array:
    top = max(float(np.abs(K).max()), 1e-30)
    return np.asarray(np.clip(K * min(scale, MAX_ENTRY / top), -MAX_ENTRY, MAX_ENTRY) + 0.0)
