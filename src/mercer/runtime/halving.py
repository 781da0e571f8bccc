"""Shrink an input of which nothing is known but that it fails: by dropping runs of it, long ones first, and digits."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def cuts(count: int) -> Iterator[slice]:
    """Runs that could be dropped from `count` things: halves, quarters, and so on down to single ones.

    Later runs come first, so that what survives is from the front.
    """
    width = count // 2
    while width:
        yield from (slice(start, min(start + width, count)) for start in reversed(range(0, count, width)))
        width //= 2


def halved(items: Sequence[T], fails: Callable[[list[T]], bool], least: int = 1) -> list[T]:
    """At least `least` of the items, in order, that still fail, and from which no single one can be dropped."""
    kept = list(items)
    while True:
        standing = dict(enumerate(kept))
        for cut in cuts(len(kept)):
            rest = {at: item for at, item in standing.items() if not cut.start <= at < cut.stop}
            if least <= len(rest) < len(standing) and fails(list(rest.values())):
                standing = rest
        if len(standing) == len(kept):
            return kept
        kept = list(standing.values())


def least_failing(failing: int, fails: Callable[[int], bool], least: int = 1) -> int:
    """The lowest number from `least` that fails, by bisection. `failing` is known to."""
    passing = least - 1
    while failing - passing > 1:
        middle = least if passing < least else (passing + failing) // 2  # the least often fails already
        if fails(middle):
            failing = middle
        else:
            passing = middle
    return failing


def to_digits(value: float, digits: int) -> float:
    """Rounded to this many significant digits."""
    return float(f"{value:.{digits}g}")
