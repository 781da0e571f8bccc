"""Talk to one child without trusting it, under limits that its code cannot lift."""

import contextlib
import itertools
import json
import pickle
import re
import signal
import socket
import time
from pathlib import Path

import psutil

from mercer.grading.sandbox import wire
from mercer.grading.sandbox.wire import CannotGrade, Garbled, SandboxError, Stopped

TICK_SECONDS = 0.05
MAX_THREADS = 64
MAX_SCRATCH_BYTES = 256 << 20
MAX_SCRATCH_FILES = 5000
STARVED = 200  # times the CPU limit on the wall clock: the machine is at fault, not the student

_START_SECONDS = 60.0  # a process that is not forked imports NumPy first
_SEND_SECONDS = 60.0  # only a request that overfills the socket's buffer waits at all
# The watchdog takes a child that waits for the grader to be asleep. Rare looks keep a busy machine from costing marks.
_SERVING_SECONDS = 5 * TICK_SECONDS


class Watchdog:
    """Counts CPU time and time spent asleep, never time spent waiting for a core, so load changes no mark.

    A process with no `scratch` folder is a student's own check, and only its time is limited.
    """

    def __init__(self, pid: int, scratch: Path | None) -> None:
        self._pid, self._scratch = pid, scratch
        self._last_look = time.monotonic()
        self._start(0)

    def allow(self, seconds: float) -> None:
        """Start a new allowance. It counts from the first look, which most functions never last long enough for."""
        self._start(seconds)
        self.check()  # or a child that always answers quickly would never be looked at

    def _start(self, seconds: float) -> None:
        self._seconds = seconds
        self._started = time.monotonic()
        self._used = 0.0
        self._cpu: float | None = None

    def check(self) -> None:
        now = time.monotonic()
        if now - self._last_look < TICK_SECONDS:
            return
        self._last_look = now
        with contextlib.suppress(psutil.NoSuchProcess):  # its channel is about to say so
            self._check_process(psutil.Process(self._pid))
        if self._scratch and not _is_small(self._scratch):
            raise Stopped("over_limit", "wrote too many files, or too much to them")
        if now - self._started > STARVED * max(self._seconds, 1):
            raise CannotGrade("the machine was too busy to run the submission")

    def _check_process(self, process: psutil.Process) -> None:
        with process.oneshot():
            cpu = sum(process.cpu_times()[:2])
            status = process.status()
            threads = process.num_threads() if self._scratch else 1
        if self._cpu is not None:
            # Elsewhere a process that sleeps is listed as running.
            is_idle = not psutil.LINUX or status not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
            self._used += max(cpu - self._cpu, TICK_SECONDS if is_idle else 0.0)
        self._cpu = cpu
        if self._used > self._seconds:
            raise Stopped("timed_out", f"did not finish within its {self._seconds:g} s", had_threads=threads > 1)
        if threads > MAX_THREADS:
            raise Stopped("over_limit", f"started more than {MAX_THREADS} threads", had_threads=True)
        if self._scratch and self._holds_too_much():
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


def _is_small(scratch: Path) -> bool:
    try:
        paths = list(itertools.islice(scratch.rglob("*"), MAX_SCRATCH_FILES + 1))
        return len(paths) <= MAX_SCRATCH_FILES and sum(path.lstat().st_size for path in paths) <= MAX_SCRATCH_BYTES
    except FileNotFoundError:  # removed while we looked
        return True
    except (OSError, RecursionError):  # nested too deep to measure
        return False


class Gone(Stopped):
    """The child closed its channel."""


def explained(stop: Stopped, status: int, position: int) -> Stopped:
    """With what is known once the child has ended: its exit status, and the statement or case that it was at."""
    if isinstance(stop, Gone) and status >= 0:
        stop = Stopped("crashed", f"ended the Python process, with exit status {status}")
    elif isinstance(stop, Gone):
        stop = Stopped("crashed", f"crashed the Python process ({signal.strsignal(-status)})")
    stop.position = position
    return stop


class Child:
    def __init__(self, channel: socket.socket, watchdog: Watchdog, job: object) -> None:
        self._channel, self._watchdog = channel, watchdog
        self._next_look = 0.0
        try:
            greeting = json.loads(self.ask(job, _START_SECONDS))
        except Stopped:
            raise SandboxError("the sandbox failed to start a process") from None
        if "error" in greeting:
            raise SandboxError(f"the sandbox could not be set up: {greeting['error']}")
        self.held: dict[str, bool] = greeting["held"]

    def ask(self, request: object, seconds: float, serve: wire.Serve | None = None) -> bytearray:
        """`serve` replies to the calls that the child makes to helpers before it answers."""

        def exchange(sent: bytes) -> bytearray:
            self._serve(sent)
            return after_serving(self._next_message())

        def after_serving(message: bytearray) -> bytearray:
            while serve and message.startswith(wire.HELPER_CALL):
                self._serve(serve(bytes(message), lambda callback: bytes(exchange(callback))))
                message = self._next_message()
            return message

        self._send(pickle.dumps(request))
        return after_serving(self.listen(seconds))

    def listen(self, seconds: float) -> bytearray:
        """The next message, provided that it takes the child at most `seconds`."""
        self._watchdog.allow(seconds)
        return self._next_message()

    def _serve(self, message: bytes) -> None:
        self._send(message)
        if (now := time.monotonic()) > self._next_look:
            self._next_look = now + _SERVING_SECONDS
            self._watchdog.check()

    def _send(self, message: bytes) -> None:
        self._channel.settimeout(_SEND_SECONDS)
        try:
            self._channel.sendall(message)
        except TimeoutError:  # it answers without reading
            raise Garbled from None
        except ConnectionError:
            pass  # listening finds out how it ended

    def _next_message(self) -> bytearray:
        self._channel.settimeout(TICK_SECONDS)
        (length,) = wire.LENGTH.unpack(self._read(wire.LENGTH.size))
        if length > wire.MAX_MESSAGE_BYTES:
            raise Garbled
        return self._read(length)

    def _read(self, length: int) -> bytearray:
        message = bytearray(length)
        remaining = memoryview(message)
        while remaining:
            try:
                count = self._channel.recv_into(remaining)
            except TimeoutError:
                self._watchdog.check()
                continue
            except ConnectionError:
                count = 0
            if not count:
                raise Gone("crashed", "")
            if remaining := remaining[count:]:
                self._watchdog.check()
        return message
