"""The draws that the strategies are made of: choices, and arrays of numbers.

Hypothesis's cost is by the draw, so each of these takes just one. They shrink as the plain strategies would.
"""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from numpy.typing import NDArray

from mercer.kernels.arguments import Array

T = TypeVar("T")
Size = int | SearchStrategy[int]

LARGEST_MULTIPLE = 10

_BYTE = 256
_LENGTH = 12
# Of one length, since Hypothesis copies one draw onto another, and falls back on zeros where the copy does not fit.
_BYTES = st.binary(min_size=_LENGTH, max_size=_LENGTH)
_MULTIPLES = np.resize(sorted(np.arange(LARGEST_MULTIPLE, -LARGEST_MULTIPLE - 1, -1.0), key=abs), _BYTE)  # 0, 1, −1, …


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
