"""Give a command a verdict even if the user's code is stuck in a compiled call, or ends the process."""

import mmap
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from mercer.runtime.limits import share_next_due

_GRACE = 1.0  # seconds past a time limit, in which the process may still stop the code by itself
_POLL = 0.1  # seconds
_ECHO = 0.2  # seconds within which a second Ctrl-C is the supervisor's copy of the first
_PR_SET_PDEATHSIG = 1


def say(stuck: bool, detail: str) -> None:
    print(f"{'INCONCLUSIVE' if stuck else 'RAISED'}: {detail}.")


@contextmanager
def supervised(report: Callable[[bool, str], None] = say) -> Iterator[None]:
    """Go on in a child process, which this one watches. Enter it before any thread starts, so before NumPy loads.

    If the child outlasts a `time_limit`, it is killed, `report(True, detail)` is called and the exit status is 3.
    If it dies inside the block, `report(False, detail)` is called and the status is 1.
    What the block prints is dropped.
    """
    is_own = sys.stdout is sys.__stdout__  # if it is captured, what a child printed would be lost
    finished = mmap.mmap(-1, 1)
    sys.stdout.flush()
    if is_own and sys.platform == "linux":
        _go_on_as_child(finished, report)
    if is_own and not (sys.platform == "win32" and sys.stdout.isatty()):  # its console needs Python's own stream
        _keep_output_clean()
    # Never closed: code may keep `sys.stdout` when it is imported, and write to it later.
    sink = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8", errors="ignore", closefd=False)
    try:
        with redirect_stdout(sink):
            yield
    finally:
        finished[0] = 1


def _go_on_as_child(finished: mmap.mmap, report: Callable[[bool, str], None]) -> None:
    hangup, held_open = os.pipe()
    next_due = share_next_due()
    if child := os.fork():
        os.close(held_open)
        status = _watch(child, hangup, finished, next_due, report)
        sys.stdout.flush()
        os._exit(status)  # the child has done all the tidying up
    _follow_parent()


def _watch(
    child: int, hangup: int, finished: mmap.mmap, next_due: "memoryview[float]", report: Callable[[bool, str], None]
) -> int:
    signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
    while True:
        # The pipe closes as the child ends, unless a process that the child started keeps it open.
        has_closed = bool(select.select([hangup], [], [], _POLL)[0])
        ended, wait_status = os.waitpid(child, 0 if has_closed else os.WNOHANG)
        if ended:
            break
        if 0 < next_due[0] < time.monotonic() - _GRACE:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            report(True, "the kernel did not return in the time allowed, and would not be interrupted")
            return 3
    status = os.waitstatus_to_exitcode(wait_status)
    if finished[0]:
        return status if status >= 0 else 128 - status  # as a shell reports a signal
    if status == -signal.SIGKILL:
        report(True, "the process was killed while it ran the kernel, perhaps for lack of memory")
        return 3
    how = f"status {status}" if status >= 0 else f"a signal ({signal.strsignal(-status)})"
    report(False, f"the kernel ended the process with {how}")
    return 1


def _keep_output_clean() -> None:
    """Compiled code prints past `sys.stdout`, which would spoil --json. From here on that is dropped."""
    own = os.dup(sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.stdout = os.fdopen(own, "w", buffering=1, encoding=sys.stdout.encoding, errors=sys.stdout.errors)


def _follow_parent() -> None:
    """Die with the supervisor, and take a Ctrl-C once although both the terminal and the supervisor send it."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    last = 0.0

    def interrupt(*_: object) -> None:
        nonlocal last
        before = last
        last = time.monotonic()
        if last - before > _ECHO:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
