"""Confine a freshly forked process, and find out by trying which protections hold."""

import contextlib
import itertools
import mmap
import os
import resource
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from mercer.grading.sandbox import denials
from mercer.grading.sandbox.files import prepare_rules
from mercer.grading.sandbox.syscalls import prepare_filter

MAX_FILE_BYTES = 64 << 20
MAX_OPEN_FILES = 64
MAX_MAPPED_BYTES = (
    32 << 30
)  # of libraries and reserved addresses, which take no memory; torch with CUDA maps several GB
PROTECTIONS = ("private files", "other files", "writes", "network", "processes", "memory")


@dataclass(frozen=True)
class Policy:
    memory_mb: int  # on top of what Python and the preloaded libraries take
    seconds: float  # of CPU, for each function
    private: tuple[Path, ...] = ()  # unreadable even when under a folder that Python needs
    user: int | None = None  # an unprivileged user to become, for a grader that runs as root
    denials: Path | None = None  # a file in which the child notes what it was refused


class Confinement:
    """Prepared once in the warm process, since building rules costs far more than applying them."""

    def __init__(self, policy: Policy, scratch: Path) -> None:
        self._policy, self._scratch = policy, scratch
        self._restrict_files = prepare_rules(scratch, policy.private)
        self._restrict_calls = prepare_filter()
        self._denials = os.open(policy.denials or os.devnull, os.O_WRONLY | os.O_APPEND)

    def enter(self, channel: int, lifetime_seconds: float) -> None:
        """Give up everything but the scratch folder and the `channel` descriptor."""
        os.setsid()
        os.chdir(self._scratch)
        os.environ.update(HOME=str(self._scratch), TMPDIR=str(self._scratch))
        tempfile.tempdir, sys.dont_write_bytecode, sys.argv = None, True, [""]
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.dup2(1, 2)  # the null device
        used, allowance = psutil.Process().memory_info(), self._policy.memory_mb << 20
        _limit(resource.RLIMIT_DATA, getattr(used, "data", used.vms) + allowance)  # what is private and writable
        _limit(resource.RLIMIT_AS, used.vms + allowance + MAX_MAPPED_BYTES)
        _limit(resource.RLIMIT_CPU, int(lifetime_seconds) + 1)  # only matters if the watchdog is gone
        _limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        _limit(resource.RLIMIT_CORE, 0)
        if self._policy.user is not None:
            os.setgroups([])
            os.setgid(self._policy.user)
            os.setuid(self._policy.user)
        kept = sorted([channel, self._denials, *self._restrict_files()])
        for before, after in itertools.pairwise([2, *kept, _HIGHEST_DESCRIPTOR]):
            os.closerange(before + 1, after)
        _limit(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
        if not self._restrict_calls():  # second choices
            _limit(resource.RLIMIT_NPROC, 0)  # it forbids threads too, and does not bind root
            _limit(resource.RLIMIT_AS, used.vms + allowance)  # it counts shared memory, but libraries too
        elif self._policy.denials is not None:
            denials.watch(self._denials, self._scratch)


_HIGHEST_DESCRIPTOR = 1024  # the warm process starts with four open, and opens a handful


def _limit(kind: int, value: int) -> None:
    with contextlib.suppress(ValueError, OSError):  # already lower, or a limit that this system lacks
        resource.setrlimit(kind, (value, value))


def probe(policy: Policy, secrets: list[Path], outside: Path) -> dict[str, bool]:
    """From inside the confinement, try each forbidden thing on the grader's own files. True: it was refused."""
    if not all(os.access(file, os.R_OK) for file in (np.__file__, os.__file__)):
        raise PermissionError(f"user {policy.user} cannot read Python's own library under {sys.base_prefix}")
    return {
        "private files": all(_is_refused(secret.read_bytes) for secret in secrets),
        "other files": _is_refused((outside / "public").read_bytes),
        "writes": _is_refused((outside / "written").touch),
        "network": _is_refused(lambda: socket.socket(type=socket.SOCK_DGRAM).close()),
        "processes": _is_refused(lambda: os.waitpid(os.fork() or os._exit(0), 0)),
        "memory": all(_is_refused(partial(_reserve, policy, kind)) for kind in (mmap.MAP_PRIVATE, mmap.MAP_SHARED)),
    }


def _reserve(policy: Policy, kind: int) -> None:
    mmap.mmap(-1, (policy.memory_mb + 64) << 20, kind).close()  # never touched


def _is_refused(action: Callable[[], object]) -> bool:
    try:
        action()
    except OSError:
        return True
    return False
