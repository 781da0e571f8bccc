"""A limit on the CPU time of Python code in this process, where the system has a timer for it."""

import contextlib
import signal
from collections.abc import Iterator
from typing import NoReturn

from mercer.grading.salvage.surroundings import can_interrupt

_RETRY_SECONDS = 0.1  # for code that catches everything


class OutOfTime(KeyboardInterrupt):
    """Of this kind, so that it is not taken for an error of the code under test."""


@contextlib.contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    if not can_interrupt():
        yield
        return
    handler = signal.signal(signal.SIGPROF, _interrupt)
    outer = signal.setitimer(signal.ITIMER_PROF, seconds, _RETRY_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, *outer)
        signal.signal(signal.SIGPROF, handler)


def _interrupt(*_: object) -> NoReturn:
    raise OutOfTime
