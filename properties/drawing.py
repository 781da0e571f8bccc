"""The draws that the strategies are made of: choices, and arrays of numbers.

Each takes one draw from Hypothesis, whose cost is by the draw. They shrink as the plain strategies would.
"""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from mercer.kernels.arguments import Array

T = TypeVar("T")
Size = int | SearchStrategy[int]

LARGEST_MULTIPLE = 10
DRAWN_ENTRIES = 48  # further entries follow from these; a failing array shrinks to fewer

_BYTE = 256
# Hypothesis copies a draw onto others of its type, and takes the simplest value where the copy does not fit. So all
# choices are bytes of one length, and numbers are characters.
_CHOICES = st.binary(min_size=7, max_size=7)
_MULTIPLES = np.array(sorted(np.arange(LARGEST_MULTIPLE, -LARGEST_MULTIPLE - 1, -1.0), key=abs))  # 0, 1, −1, 2, …
_SIMPLEST = ord("0")  # the character that Hypothesis shrinks to


def weighted(weights: Mapping[T, int]) -> tuple[T, ...]:
    """Options to choose from, each as often as its weight. Put the simplest first."""
    return tuple(option for option, weight in weights.items() for _ in range(weight))


def by_chance(options: Sequence[T], weights: Sequence[float]) -> SearchStrategy[T]:
    """Like `sampled_from`, which has no weights and seldom reaches far into a long sequence."""
    ends = list(accumulate(weights))
    return _CHOICES.map(lambda drawn: options[bisect(ends, int.from_bytes(drawn[:3], "big") / _BYTE**3 * ends[-1])])


def draw_choices(draw: DrawFn, *options: Sequence[Any]) -> list[Any]:
    """One item of each of up to seven sequences, which hold 256 at most. Each shrinks towards the first."""
    drawn = draw(_CHOICES)[: len(options)]
    return [items[byte * len(items) // _BYTE] for byte, items in zip(drawn, options, strict=True)]


def draw_multiples(draw: DrawFn, shape: tuple[int, ...], is_rough: bool) -> Array:
    """Whole numbers from −10 to 10; if rough, numbers near them that use the whole mantissa."""
    size = math.prod(shape)
    # One draw that stays valid when the shape shrinks. Read backwards, since shrinking moves what matters to the end.
    codes = np.frombuffer(draw(_digits(min(size, DRAWN_ENTRIES)))[::-1].encode(), np.uint8)[:size] - _SIMPLEST
    if size > DRAWN_ENTRIES:
        rest = np.random.default_rng(codes).integers(len(_MULTIPLES), size=size - DRAWN_ENTRIES)
        codes = np.append(codes, rest)
    values: Array = _MULTIPLES[codes]
    if is_rough:  # zeros stay zeros, or shrinking would settle on rough ones
        values *= 0.95 + np.sin(values + np.arange(1, size + 1) ** 2) / 20
    return values.reshape(shape)


def draw_size(draw: DrawFn, size: Size) -> int:
    return size if isinstance(size, int) else draw(size)


@cache
def _digits(fewest: int) -> SearchStrategy[str]:
    alphabet = st.characters(min_codepoint=_SIMPLEST, max_codepoint=_SIMPLEST + len(_MULTIPLES) - 1)
    return st.text(alphabet, min_size=fewest, max_size=DRAWN_ENTRIES)
