"""Limits that are enforced from outside the child, where its code cannot lift them."""

import contextlib
import itertools
import re
import time
from pathlib import Path

import psutil

from mercer.grading.sandbox.stops import CannotGrade, Stopped

TICK_SECONDS = 0.05
MAX_THREADS = 64
MAX_SCRATCH_BYTES = 256 << 20
MAX_SCRATCH_FILES = 5000
STARVED = 200  # times the CPU limit on the wall clock: the machine is at fault, not the student


class Watchdog:
    """Counts CPU time and time spent asleep, never time spent waiting for a core, so load changes no mark."""

    def __init__(self, pid: int, scratch: Path) -> None:
        self._pid, self._scratch = pid, scratch
        self._last_look = time.monotonic()
        self._start(0)

    def allow(self, seconds: float) -> None:
        """Start a new allowance. It counts from the first look, which most functions never last long enough for."""
        self._start(seconds)
        self.check()  # or a child that always answers quickly would never be looked at

    def _start(self, seconds: float) -> None:
        self._seconds, self._started = seconds, time.monotonic()
        self._used = 0.0
        self._cpu: float | None = None

    def check(self) -> None:
        now = time.monotonic()
        if now - self._last_look < TICK_SECONDS:
            return
        self._last_look = now
        with contextlib.suppress(psutil.NoSuchProcess):  # its channel is about to say so
            self._check_process(psutil.Process(self._pid))
        if not self._scratch_is_small():
            raise Stopped("over_limit", "wrote too many files, or too much to them")
        if now - self._started > STARVED * max(self._seconds, 1):
            raise CannotGrade("the machine was too busy to run the submission")

    def _check_process(self, process: psutil.Process) -> None:
        with process.oneshot():
            cpu, status, threads = sum(process.cpu_times()[:2]), process.status(), process.num_threads()
        if self._cpu is not None:
            is_idle = status not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
            self._used += max(cpu - self._cpu, TICK_SECONDS if is_idle else 0.0)
        self._cpu = cpu
        if self._used > self._seconds:
            raise Stopped("timed_out", f"did not finish within its {self._seconds:g} s", had_threads=threads > 1)
        if threads > MAX_THREADS:
            raise Stopped("over_limit", f"started more than {MAX_THREADS} threads", had_threads=True)
        if self._holds_too_much():
            raise Stopped("over_limit", "took more memory than it is allowed", had_threads=threads > 1)

    def _holds_too_much(self) -> bool:
        """The kernel's limit stops counting memory that has been filled and then made read-only."""
        try:
            facts = "".join(Path(f"/proc/{self._pid}/{name}").read_text() for name in ("limits", "status"))
        except OSError:  # it has ended, or this is not Linux
            return False
        limit = re.search(r"^Max data size +(\d+)", facts, re.MULTILINE)
        kilobytes = re.findall(r"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", facts, re.MULTILINE)
        return limit is not None and sum(map(int, kilobytes)) << 10 > int(limit[1])

    def _scratch_is_small(self) -> bool:
        try:
            paths = list(itertools.islice(self._scratch.rglob("*"), MAX_SCRATCH_FILES + 1))
            return len(paths) <= MAX_SCRATCH_FILES and sum(path.lstat().st_size for path in paths) <= MAX_SCRATCH_BYTES
        except FileNotFoundError:  # removed while we looked
            return True
        except (OSError, RecursionError):  # nested too deep to measure
            return False
