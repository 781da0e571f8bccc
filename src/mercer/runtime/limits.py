"""Every limit on time and work.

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
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from types import FrameType

from mercer.errors import InputError

_AGAIN = 0.25  # seconds until the next try, if the code catches everything
_FINEST = 1e-3  # of a limit: renewing it by less is not worth the time
_LONGEST_IMPORT = 60.0  # seconds
_FURTHEST = 3600.0  # seconds; a timer refuses huge times, so it is set again when it goes off early

# When the main thread's next limit is due, or 0. The memory is shared, so that a supervisor can read it.
next_due = memoryview(mmap.mmap(-1, 8)).cast("d")
_main_limits: list["Limit"] = []

Cost = tuple[float, float]  # work, seconds

GRACE = 0.5  # seconds past the deadline after which a step that is under way is broken off
PATIENCE = 60.0  # seconds for one step, where there is no deadline
_LIBRARY = 50  # modules
_SLOWEST_PACE = 4  # seconds for a unit of work; a worse pace so far is the kernel's, which has a forecast of its own


class TimedOut(BaseException):
    """A time limit has passed. Not an `Exception`, so that the code's own handlers let it through."""


class Limit:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.started = seconds, time.monotonic()
        self.due = self.started + seconds
        self.imports = _imports_under_way(inspect.currentframe())

    def renew(self) -> None:
        """Start the time again. This is cheap enough to do before every call."""
        if (due := time.monotonic() + self.seconds) > self.due + _FINEST * self.seconds:
            self.due = due
            _publish()


@contextmanager
def time_limit(seconds: float) -> Iterator[Limit]:
    """Raise `TimedOut` inside the block once `seconds` have passed since it began or was renewed. Limits nest."""
    limit = Limit(seconds)
    has_signals = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    with (_by_signal if has_signals else _by_thread)(limit):
        yield limit


def _publish() -> None:
    next_due[0] = min([limit.due for limit in _main_limits], default=0.0)


def _wait_for(due: float) -> float:
    return min(max(due - time.monotonic(), 1e-3), _FURTHEST)


def _imports_under_way(frame: FrameType | None) -> int:
    frames = traceback.walk_stack(frame) if frame else ()
    return sum(each.f_code.co_filename.startswith("<frozen importlib") for each, _ in frames)


def _on_alarm(_: int, frame: FrameType | None) -> None:
    for limit in _main_limits:  # an import that is broken off can leave a library unusable
        if (
            limit.due <= time.monotonic() < limit.started + _LONGEST_IMPORT
            and _imports_under_way(frame) > limit.imports
        ):
            limit.renew()
    due = min((limit.due for limit in _main_limits), default=math.inf)
    if due <= time.monotonic():
        raise TimedOut
    signal.setitimer(signal.ITIMER_REAL, _wait_for(due), _AGAIN)


@contextmanager
def _by_signal(limit: Limit) -> Iterator[None]:
    """Any other alarm, such as pytest-timeout's or an outer limit's, is put back afterwards."""
    started, handler = time.monotonic(), signal.signal(signal.SIGALRM, _on_alarm)
    _main_limits.append(limit)
    _publish()
    delay, interval = signal.setitimer(signal.ITIMER_REAL, _wait_for(next_due[0]), _AGAIN)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        _main_limits.remove(limit)
        _publish()
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if delay:
            signal.setitimer(signal.ITIMER_REAL, max(started + delay - time.monotonic(), 1e-3), interval)


@contextmanager
def _by_thread(limit: Limit) -> Iterator[None]:
    """Windows has no alarm, and only the main thread gets signals. This breaks into Python code only."""
    import ctypes

    target, ended = ctypes.c_ulong(threading.get_ident()), threading.Event()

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
