"""The ways in which an attempt at a proof can stop, and the clock that it runs against."""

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
    turning_points: set[Fraction] = field(default_factory=set)  # where a sign changes as the parameter varies


_current: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


@contextmanager
def attempt(seconds: float) -> Iterator[Attempt]:
    """A limit on the block, within any limit around it."""
    outer = _current.get() or Attempt()
    token = _current.set(inner := Attempt(min(outer.deadline, time.perf_counter() + seconds)))
    try:
        yield inner
    finally:
        outer.turning_points |= inner.turning_points
        _current.reset(token)


def seconds_left() -> float:
    return (_current.get() or Attempt()).deadline - time.perf_counter()


def check_time() -> None:
    if (current := _current.get()) and time.perf_counter() > current.deadline:
        raise OutOfTime


def note_turning_point(value: Fraction) -> None:
    if current := _current.get():
        current.turning_points.add(value)
