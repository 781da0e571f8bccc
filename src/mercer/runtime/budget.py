"""Limits on a search: the clock, and counted work, which is the same on every machine."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

Cost = tuple[float, float]  # work, seconds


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

    def affords(self, work: float, seconds: float = 0.0, *, share: float = 1.0) -> bool:
        """Does a step fit in this share of what is left? With no forecast in `seconds`, go by the pace so far."""
        now = time.perf_counter()
        seconds = seconds or work * min((now - self.started) / max(self.work, 1e-3), 4)
        return work <= share * (self.work_limit - self.work) and seconds <= share * (self.deadline - now)

    def spend(self, work: float, seconds: float = 0.0) -> None:
        """Call before a step, with its expected cost."""
        if not self.affords(work, seconds):
            raise Exhausted
        self.work += work

    def end_within(self, seconds: float) -> None:
        self.deadline = min(self.deadline, time.perf_counter() + seconds)

    @contextmanager
    def portion(self, share: float, *, work: float = math.inf, spare: Cost = (0.0, 0.0)) -> Iterator[None]:
        """Give a block this share of what is left after `spare`, and at most `work`. Running out ends only it."""
        before, now = (self.deadline, self.work_limit), time.perf_counter()
        self.deadline = now + share * (self.deadline - now - spare[1])
        self.work_limit = self.work + min(work, share * (self.work_limit - self.work - spare[0]))
        try:
            yield
        except Exhausted:
            pass
        finally:
            self.deadline, self.work_limit = before
