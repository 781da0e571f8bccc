"""A seccomp filter that allows what numerical Python needs, and refuses every other system call."""

import ctypes
import errno
import fcntl
import mmap
import os
import stat
import struct
import tempfile
import termios
from collections.abc import Callable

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
