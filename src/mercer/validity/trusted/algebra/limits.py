"""The ways in which an attempt at a proof can stop, and the clock that it runs against.

The clock is this thread's processor time, so that a busy machine gives the same verdict.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction


class Stuck(Exception):
    """This line of reasoning does not go through. The message says what is missing."""


class Undefined(Stuck):
    """A value such as 1/0 or √−1."""


class OutOfTime(Exception):
    """The budget has ended."""


@dataclass
class Attempt:
    deadline: float = math.inf
    out_of_time: bool = False  # some part of it was broken off
    too_deep: bool = False  # some part of it met Python's limit on recursion
    turning_points: set[Fraction] = field(default_factory=set)  # where a sign changes as the parameter varies


_current: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


@contextmanager
def attempt(seconds: float) -> Iterator[Attempt]:
    """A limit on the block, within any limit around it."""
    outer = _current.get() or Attempt()
    token = _current.set(inner := Attempt(min(outer.deadline, time.thread_time() + seconds)))
    try:
        yield inner
    finally:
        outer.out_of_time |= inner.out_of_time
        outer.too_deep |= inner.too_deep
        outer.turning_points |= inner.turning_points
        _current.reset(token)


@contextmanager
def trying(seconds: float) -> Iterator[Attempt]:
    """An attempt that may come to nothing. What broke it off is noted on it, and on those around it."""
    with attempt(seconds) as current:
        try:
            yield current
        except Stuck:
            pass
        except OutOfTime:
            current.out_of_time = True
        except RecursionError:
            current.too_deep = True


def seconds_left() -> float:
    return (_current.get() or Attempt()).deadline - time.thread_time()


def check_time() -> None:
    if (current := _current.get()) and time.thread_time() > current.deadline:
        raise OutOfTime


def note_turning_point(value: Fraction) -> None:
    if current := _current.get():
        current.turning_points.add(value)
