"""Every limit on time and work.

A timer breaks into code that knows nothing of it, and raises `TimedOut`:
- `time_limit` goes by the wall clock, so it also ends a kernel that waits;
- `call_within` goes by processor time, so that a busy machine gives a submission the same mark.

A deadline is looked at by Mercer's own code, between steps:
- a search spends a `Budget` of wall time and of counted work, and ends with `Exhausted`;
- an `attempt` at a proof goes by its thread's processor time, and ends with `OutOfTime`.

Code must stay where it was called, since libraries keep settings for each thread, as `torch.no_grad` does. A signal
breaks into Python code and into compiled calls that wait or poll: sleeping, locks, input, regular expressions. Other
compiled calls are stopped as they return, unless the process is `supervised`.
"""

import inspect
import math
import mmap
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Real
from types import FrameType
from typing import TypeVar

from mercer.errors import InputError

_T = TypeVar("_T")
Cost = tuple[float, float]  # work, seconds

GRACE = 0.5  # seconds past the deadline after which a step that is under way is broken off
PATIENCE = 60.0  # seconds for one step, where there is no deadline

_AGAIN = 0.25  # seconds until the next try, if the code catches everything
_FINEST = 1e-3  # of a limit: renewing it by less is not worth the time
_LONGEST_IMPORT = 60.0  # seconds for which a timer waits, since half an import would leave a library unusable
_SOONEST = 1e-3  # seconds; a timer that is set to 0 is switched off
_FURTHEST = 3600.0  # seconds; a timer refuses huge times, so it is set again when it goes off early
_LIBRARY = 50  # this many new modules mean that a library was loaded
_LEAST_WORK = 1e-3  # stands for no work at all, when the pace is worked out
_SLOWEST_PACE = 4  # seconds for a unit of work; a worse pace so far is the kernel's, which has a forecast of its own


def positive_seconds(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a positive number of seconds, not {value!r}")
    return float(value)


def checked_seconds(name: str, value: float | None) -> float:
    """The same, where None means no limit."""
    return math.inf if value is None else positive_seconds(name, value)


# Timers


class TimedOut(BaseException):
    """A time limit has passed. Not an `Exception`, so that the code's own handlers let it through."""


class Limit:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.started = time.monotonic()
        self.due = self.started + seconds
        self.imports = _imports_under_way(inspect.currentframe())

    def renew(self) -> None:
        """Start the time again. This is cheap enough to do before every call."""
        due = time.monotonic() + self.seconds
        if due > self.due + _FINEST * self.seconds:
            self.due = due
            _publish()


_main_limits: list[Limit] = []
_next_due = memoryview(bytearray(8)).cast("d")  # when the first of them is due, or 0


def share_next_due() -> "memoryview[float]":
    """Memory in which this process can read, after a fork, when its child's next `time_limit` is due, or 0.

    It is shared only on request, since the sandbox's children must have no memory in common.
    """
    global _next_due
    _next_due = memoryview(mmap.mmap(-1, 8)).cast("d")
    return _next_due


def can_interrupt() -> bool:
    """Windows has no timer signals, and only the main thread gets any."""
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


@contextmanager
def time_limit(seconds: float) -> Iterator[Limit]:
    """Raise `TimedOut` inside the block once `seconds` have passed since it began or was renewed. Limits nest."""
    limit = Limit(seconds)
    enforcing = _by_signal if can_interrupt() else _by_thread
    with enforcing(limit):
        yield limit


def call_within(seconds: float, function: Callable[[], _T]) -> _T:
    """Raise `TimedOut` inside the call after this much processor time, if `can_interrupt`.

    A limit of this kind around it stands still meanwhile.
    """
    if not can_interrupt():
        return function()
    started = time.monotonic()

    def run() -> _T:
        """A frame of its own, so that a late tick cannot interrupt the timer's removal."""
        return function()

    def on_tick(_: int, frame: FrameType | None) -> None:
        for caller, _line in traceback.walk_stack(frame):
            if caller.f_code is run.__code__:
                raise TimedOut
            if caller.f_code is call_within.__code__:
                return
            if _is_importing(caller) and time.monotonic() < started + _LONGEST_IMPORT:
                return

    handler = signal.signal(signal.SIGPROF, on_tick)
    outer = signal.setitimer(signal.ITIMER_PROF, seconds, _AGAIN)
    try:
        return run()
    finally:
        signal.setitimer(signal.ITIMER_PROF, *outer)
        signal.signal(signal.SIGPROF, handler)


def _publish() -> None:
    _next_due[0] = min([limit.due for limit in _main_limits], default=0.0)


def _wait_for(due: float) -> float:
    return min(max(due - time.monotonic(), _SOONEST), _FURTHEST)


def _is_importing(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<frozen importlib")


def _imports_under_way(frame: FrameType | None) -> int:
    frames = traceback.walk_stack(frame) if frame else ()
    return sum(_is_importing(each) for each, _ in frames)


def _on_alarm(_: int, frame: FrameType | None) -> None:
    for limit in _main_limits:
        may_wait = limit.due <= time.monotonic() < limit.started + _LONGEST_IMPORT
        if may_wait and _imports_under_way(frame) > limit.imports:
            limit.renew()
    due = min((limit.due for limit in _main_limits), default=math.inf)
    if due <= time.monotonic():
        raise TimedOut
    signal.setitimer(signal.ITIMER_REAL, _wait_for(due), _AGAIN)


@contextmanager
def _by_signal(limit: Limit) -> Iterator[None]:
    """Any other alarm, such as pytest-timeout's or an outer limit's, is put back afterwards."""
    started = time.monotonic()
    handler = signal.signal(signal.SIGALRM, _on_alarm)
    _main_limits.append(limit)
    _publish()
    delay, interval = signal.setitimer(signal.ITIMER_REAL, _wait_for(_next_due[0]), _AGAIN)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        _main_limits.remove(limit)
        _publish()
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if delay:
            signal.setitimer(signal.ITIMER_REAL, max(started + delay - time.monotonic(), _SOONEST), interval)


@contextmanager
def _by_thread(limit: Limit) -> Iterator[None]:
    """This needs no signal, but breaks into Python code only."""
    import ctypes

    target = ctypes.c_ulong(threading.get_ident())
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(max(_wait_for(limit.due), _AGAIN)):
            if limit.due <= time.monotonic():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(TimedOut))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


# The budget of a search


class Exhausted(BaseException):
    """The budget ran out. Not an `Exception`, so that a kernel's own handlers let it through."""


class WorkDone(Exhausted):
    """It was the counted work that ran out, so all that was asked for has been done."""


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
        if not seconds:
            pace = (now - self.started) / max(self.work, _LEAST_WORK)
            seconds = work * min(pace, _SLOWEST_PACE)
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
        seconds = max(self.seconds_left, 0) + GRACE if self.has_deadline else PATIENCE
        with time_limit(seconds) as limit:
            self._each_step = None if self.has_deadline else limit
            yield

    @contextmanager
    def excusing_imports(self) -> Iterator[None]:
        """Give back the block's time if it loads a library, as a kernel may on its first call."""
        started = time.perf_counter()
        modules = len(sys.modules)
        yield
        if len(sys.modules) > modules + _LIBRARY:
            self.deadline += time.perf_counter() - started

    def end_within(self, seconds: float) -> None:
        self.deadline = min(self.deadline, time.perf_counter() + seconds)

    @contextmanager
    def portion(self, share: float, *, work: float = math.inf, spare: Cost = (0.0, 0.0)) -> Iterator[None]:
        """Give a block this share of what is left after `spare`, and at most `work`. Running out ends only it."""
        before = self.deadline, self.work_limit
        spare_work, spare_seconds = spare
        now = time.perf_counter()
        self.deadline = now + share * (self.deadline - now - spare_seconds)
        self.work_limit = self.work + min(work, share * (self.work_limit - self.work - spare_work))
        try:
            yield
        except Exhausted:
            pass
        finally:
            self.deadline, self.work_limit = before


# The deadline of a proof


class OutOfTime(Exception):
    """An attempt has met its deadline."""


@dataclass
class Attempt:
    deadline: float = math.inf  # in this thread's processor time, so that a busy machine gives the same verdict
    out_of_time: bool = False  # some part of it was broken off
    too_deep: bool = False  # some part of it met Python's limit on recursion


_current: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


@contextmanager
def attempt(seconds: float) -> Iterator[Attempt]:
    """A deadline for `check_time` in the block, within any deadline around it."""
    outer = _current.get() or Attempt()
    inner = Attempt(min(outer.deadline, time.thread_time() + seconds))
    token = _current.set(inner)
    try:
        yield inner
    finally:
        outer.out_of_time |= inner.out_of_time
        outer.too_deep |= inner.too_deep
        _current.reset(token)


def seconds_left() -> float:
    """Of the current attempt."""
    current = _current.get() or Attempt()
    return current.deadline - time.thread_time()


def check_time() -> None:
    current = _current.get()
    if current and time.thread_time() > current.deadline:
        raise OutOfTime
