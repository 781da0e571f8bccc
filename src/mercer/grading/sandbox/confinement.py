"""Confine a freshly forked process with Landlock and seccomp, and find out by trying which protections hold."""

import contextlib
import ctypes
import errno
import fcntl
import itertools
import mmap
import os
import resource
import signal
import site
import socket
import stat
import struct
import sys
import sysconfig
import tempfile
import termios
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from mercer.grading.sandbox import denials

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/etc/ld.so.cache"),
    *("/etc/localtime", "/dev/urandom", "/proc/cpuinfo", "/sys/devices/system/cpu"),
    *("/proc/meminfo", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),  # joblib counts cores by these
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
)
_ABOUT_ITSELF = ("maps", "stat", "statm", "status")  # in /proc/self: threadpoolctl finds BLAS there, psutil its memory

# Absent on purpose: sockets, new processes, signals to others, links, and changes to limits, owners or modes.
_ALLOWED = """
    access arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close dup dup2 dup3 epoll_create1
    epoll_ctl epoll_pwait epoll_wait exit exit_group faccessat faccessat2 fchdir fdatasync flock fstat fstatfs fsync
    ftruncate futex get_mempolicy getcpu getcwd getdents getdents64 getegid geteuid getgid getgroups getitimer
    getpgrp getpid getppid getrandom getrlimit getrusage gettid gettimeofday getuid lseek lstat mbind
    membarrier mprotect mremap msync munmap nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 pselect6
    pwrite64 read readlink readlinkat readv rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction
    rt_sigprocmask rt_sigreturn rt_sigtimedwait sched_getaffinity sched_yield select sendfile set_robust_list
    set_tid_address setitimer alarm sigaltstack stat statfs statx sysinfo time times uname unlink unlinkat write writev
"""
_FILE_CONTROLS = (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL)
_CLONE_THREAD = 0x10000
_MAP_GROWSDOWN = 0x100
_MADV_HWPOISON = 100  # from here up, the advice takes physical memory offline, which root may do
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 22, 2, 38
_INSTRUCTION_BYTES = 8

MAX_FILE_BYTES = 64 << 20
MAX_OPEN_FILES = 64
MAX_MAPPED_BYTES = (
    32 << 30
)  # of libraries and reserved addresses, which take no memory; torch with CUDA maps several GB
PROTECTIONS = ("private files", "other files", "writes", "network", "processes", "memory")


def import_folders() -> set[Path]:
    """Where Python and its packages are installed. Other entries of `sys.path` may be the instructor's projects."""
    folders = [
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *(entry for entry in sys.path if entry.endswith(("-packages", "lib-dynload"))),
    ]
    return {Path(folder).resolve() for folder in folders} | {Path(np.__file__).resolve().parents[1]}


def prepare_rules(scratch: Path, private: Collection[Path]) -> Callable[[], list[int]]:
    """Build the rules once. The result applies them to the calling process; without Landlock it does nothing.

    It returns descriptors to keep open: a rule on a file in /proc lasts only while the kernel remembers that file.
    """
    try:
        import py_landlock as landlock
        from py_landlock import abi, prctl
    except ImportError:
        return list
    try:
        version = landlock.get_abi_version()
        everything = abi.get_supported_fs(version)
        scopes = abi.get_supported_scope(version)
        ruleset = landlock.create_ruleset(landlock.RulesetAttr(everything, abi.get_supported_net(version), scopes))
    except (landlock.LandlockError, OSError):
        return list

    def hold(path: Path, access: int) -> int:
        descriptor = os.open(path, os.O_PATH)
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(access & everything, descriptor))
        return descriptor

    def allow(path: Path, access: int) -> None:
        os.close(hold(path, access))

    may = landlock.AccessFs
    importable = {folder for folder in import_folders() if folder.is_dir()}
    roots = importable | {Path(path).resolve() for path in (*_SYSTEM, f"{sys.base_prefix}/lib", f"{sys.prefix}/lib")}
    hidden = {path.resolve() for path in private} | {folder / "mercer" for folder in importable}
    hidden -= importable
    above = {folder for path in hidden for folder in path.parents}
    for root in roots:
        for path in _around(root, hidden, above):
            allow(path, may.READ_FILE | may.READ_DIR if path.is_dir() else may.READ_FILE)
    for folder in importable:
        allow(folder, may.READ_DIR)  # `import` lists the folder; this shows names beneath it, never contents
    allow(Path(os.devnull), may.READ_FILE | may.WRITE_FILE | may.TRUNCATE)
    reading = may.READ_FILE | may.READ_DIR
    writing = may.WRITE_FILE | may.TRUNCATE | may.REFER
    allow(scratch, reading | writing | may.MAKE_REG | may.MAKE_DIR | may.REMOVE_FILE | may.REMOVE_DIR)

    def apply() -> list[int]:
        # These rules stay in the shared set, but name files that end with this process.
        held = [hold(path, may.READ_FILE) for name in _ABOUT_ITSELF if (path := Path("/proc/self", name)).exists()]
        prctl.set_no_new_privs()
        landlock.restrict_self(ruleset, None)
        return held

    return apply


def _around(path: Path, hidden: Collection[Path], above: Collection[Path]) -> Iterator[Path]:
    """Cover all of `path` but the hidden parts. Landlock can only grant, so their neighbours are named one by one.

    `above` are the folders that hold a hidden part.
    """
    if path in hidden or path.is_symlink() or not os.access(path, os.R_OK):
        return
    if path in above:
        for child in path.iterdir():
            yield from _around(child, hidden, above)
    else:
        yield path


def prepare_filter() -> Callable[[], bool]:
    """Compile the filter once. The result applies it to the calling process, and says whether the kernel took it."""
    try:
        program = _compile()
    except (ImportError, OSError, RuntimeError):  # not Linux, or no libseccomp
        return lambda: False
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong]
    instructions = ctypes.create_string_buffer(program)

    def apply() -> bool:
        header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
        prctl(_PR_SET_NO_NEW_PRIVS, 1, None, 0, 0)
        return bool(prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0) == 0)

    return apply


def _compile() -> bytes:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: object, action: int = seccomp.ALLOW) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # not every processor has every call
            rules.add_rule(action, name, *conditions)

    for name in _ALLOWED.split():
        allow(name)
    allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    allow("clone3", action=seccomp.ERRNO(errno.ENOSYS))  # its flags cannot be inspected; libc falls back on clone
    # The limit on memory counts neither stacks nor shared memory, so only a file may be mapped as shared.
    for unset in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS):
        allow("mmap", seccomp.Arg(3, seccomp.MASKED_EQ, unset | _MAP_GROWSDOWN, 0))
    allow("madvise", seccomp.Arg(2, seccomp.LT, _MADV_HWPOISON))
    allow("prlimit64", seccomp.Arg(2, seccomp.EQ, 0))  # to read a limit
    for control in _FILE_CONTROLS:
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, control))
    for control in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        allow("ioctl", seccomp.Arg(1, seccomp.EQ, control))
    for name, position in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened only for reading be truncated.
        allow(name, seccomp.Arg(position, seccomp.MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, seccomp.Arg(position, seccomp.MASKED_EQ, os.O_ACCMODE, mode))
    for name, position in (("mkdir", 1), ("mkdirat", 2)):  # only folders that the grader can measure and remove
        allow(name, seccomp.Arg(position, seccomp.MASKED_EQ, stat.S_IRWXU, stat.S_IRWXU))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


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
        tempfile.tempdir = None
        sys.dont_write_bytecode = True
        sys.argv = [""]
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.dup2(1, 2)  # the null device
        used = psutil.Process().memory_info()
        allowance = self._policy.memory_mb << 20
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
