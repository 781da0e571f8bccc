"""Limits on a search: the clock, and counted work, which is the same on every machine."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Exhausted(BaseException):
    """The budget ran out. Not an `Exception`, so that a kernel's own handlers let it through."""


class Budget:
    """Work is counted in nominal seconds: about what a cheap NumPy kernel would take on an idle core."""

    def __init__(self, seconds: float = math.inf, work: float = math.inf) -> None:
        self.started = time.perf_counter()
        self.deadline = self.started + seconds
        self.work_limit = work
        self.work = 0.0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def affords(self, work: float, seconds: float = 0.0) -> bool:
        return self.work + work <= self.work_limit and time.perf_counter() + seconds <= self.deadline

    def spend(self, work: float, seconds: float = 0.0) -> None:
        """Call before a step, with its expected cost."""
        if not self.affords(work, seconds):
            raise Exhausted
        self.work += work

    @contextmanager
    def portion(self, share: float, *, work: float = math.inf) -> Iterator[None]:
        """Give a block this share of what is left, and at most `work`. If that runs out, go on after the block."""
        before, now = (self.deadline, self.work_limit), time.perf_counter()
        self.deadline = now + share * (self.deadline - now)
        self.work_limit = self.work + min(work, share * (self.work_limit - self.work))
        try:
            yield
        except Exhausted:
            pass
        finally:
            self.deadline, self.work_limit = before
