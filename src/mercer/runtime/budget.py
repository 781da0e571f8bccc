"""Limits on a search: the clock, and counted work, which is the same on every machine."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

from mercer.errors import InputError
from mercer.runtime.time_limit import Limit, time_limit

Cost = tuple[float, float]  # work, seconds

GRACE = 0.5  # seconds past the deadline after which a step that is under way is broken off
PATIENCE = 60.0  # seconds for one step, where there is no deadline
_LIBRARY = 50  # modules
_SLOWEST_PACE = 4  # seconds for a unit of work; a worse pace so far is the kernel's, which has a forecast of its own


class Exhausted(BaseException):
    """The budget ran out. Not an `Exception`, so that a kernel's own handlers let it through."""


class WorkDone(Exhausted):
    """It was the counted work that ran out, so all that was asked for has been done."""


def checked_seconds(name: str, value: float | None) -> float:
    if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
        raise InputError(f"{name} must be a positive number of seconds, not {value!r}")
    return math.inf if value is None else float(value)


class Budget:
    """Work is counted in nominal seconds: about what a cheap NumPy kernel would take on an idle core."""

    def __init__(self, seconds: float = math.inf, work: float = math.inf) -> None:
        self.started = time.perf_counter()
        self.deadline = self.started + seconds
        self.work_limit = work
        self.work = 0.0
        self._each_step: Limit | None = None

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def has_deadline(self) -> bool:
        return self.deadline < math.inf

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.perf_counter()

    def affords(self, work: float, seconds: float = 0.0, *, share: float = 1.0) -> bool:
        """Does a step fit in this share of what is left? With no forecast in `seconds`, go by the pace so far."""
        now = time.perf_counter()
        seconds = seconds or work * min((now - self.started) / max(self.work, 1e-3), _SLOWEST_PACE)
        return work <= share * (self.work_limit - self.work) and seconds <= share * (self.deadline - now)

    def spend(self, work: float, seconds: float = 0.0) -> None:
        """Call before a step, with its expected cost."""
        if work > self.work_limit - self.work:
            raise WorkDone
        if self.deadline < math.inf and not self.affords(work, seconds):
            raise Exhausted
        self.work += work
        if self._each_step is not None:
            self._each_step.renew()

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise `TimedOut` in a step that does not end by itself."""
        left = self.seconds_left
        with time_limit(PATIENCE if left == math.inf else max(left, 0) + GRACE) as limit:
            self._each_step = limit if left == math.inf else None
            yield

    @contextmanager
    def excusing_imports(self) -> Iterator[None]:
        """Give back the block's time if it loads a library, as a kernel may on its first call."""
        started, modules = time.perf_counter(), len(sys.modules)
        yield
        if len(sys.modules) > modules + _LIBRARY:
            self.deadline += time.perf_counter() - started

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
