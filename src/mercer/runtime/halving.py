"""Shrink by halving: drop runs of a sequence, long ones first, for as long as something still fails."""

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
    kept, before = list(items), len(items) + 1
    while len(kept) < before:
        before, standing = len(kept), dict(enumerate(kept))
        for cut in cuts(before):
            rest = {at: item for at, item in standing.items() if not cut.start <= at < cut.stop}
            if least <= len(rest) < len(standing) and fails(list(rest.values())):
                standing = rest
        kept = list(standing.values())
    return kept


def least_failing(failing: int, fails: Callable[[int], bool], least: int = 1) -> int:
    """The lowest number from `least` that fails, by bisection. `failing` is known to."""
    passing = least - 1
    while failing - passing > 1:
        middle = least if passing < least else (passing + failing) // 2  # the least often fails already
        passing, failing = (passing, middle) if fails(middle) else (middle, failing)
    return failing
