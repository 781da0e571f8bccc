"""Tell the instructor what the sandbox refused, since that code may well have worked at home.

A submission may catch the error and carry on, so the child notes its attempts as they are made. These notes are
only advice: hostile code can avoid them, and gains nothing by it.
"""

import os
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from mercer.grading.salvage.cells import RUN

_PROCESS = "a new process"
_NETWORK = "the network"
_FILES = "a file outside its folder"
_MEMORY = "more memory"
_ANY_CALL = "a system call"
_EVENTS = {
    **dict.fromkeys(["os.exec", "os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"], _PROCESS),
    **dict.fromkeys(["socket.__new__", "socket.getaddrinfo", "socket.gethostbyname"], _NETWORK),
    "open": _FILES,
}
_ERRORS = {  # what is left of a refusal that reaches the marks, from a library too
    re.compile(r"MemoryError|took more memory|[Cc]an(not|'t) allocate memory|bad_alloc|failed to map segment"): _MEMORY,
    re.compile(r"can't start new thread|started more than \d+ threads"): "more threads",
    re.compile(r"File too large|Too many open files|wrote too many files"): "more or larger files",
    re.compile(r"Permission denied"): _FILES,
    re.compile(r"URLError|gaierror|ConnectionError"): _NETWORK,
    re.compile(r"Operation not permitted"): _ANY_CALL,
}
_MAX_LOG_BYTES = 4096


def watch(log: int, scratch: Path) -> None:
    """In the child. `log` is open for appending only, so that nothing in it passes from one student to the next."""
    noted: set[str] = set()

    def note(event: str, arguments: tuple[object, ...]) -> None:
        if (kind := _EVENTS.get(event)) is None or kind in noted:
            return
        noted.add(kind)  # first, since trying a file raises this event again
        if _is_asked_by_student() and (kind != _FILES or _is_forbidden(arguments, scratch)):
            os.write(log, f"{kind}\n".encode())
        else:
            noted.remove(kind)

    sys.addaudithook(note)


def _is_asked_by_student() -> bool:
    """Directly, or through the standard library or NumPy. Other packages probe the system for their own ends."""
    for frame, _ in traceback.walk_stack(sys._getframe(2)):
        if RUN in frame.f_builtins:  # which only a submission's code has
            return True
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package != "numpy" and package not in sys.stdlib_module_names:
            break
    return False


def _is_forbidden(arguments: tuple[object, ...], scratch: Path) -> bool:
    name, _, flags = arguments
    if not isinstance(name, str | bytes | os.PathLike) or not isinstance(flags, int):
        return False
    try:
        if (path := Path(os.fsdecode(name)).resolve()).is_relative_to(scratch):
            return False
        if flags & os.O_CREAT and not path.exists():
            return path.parent.is_dir()
        os.close(os.open(path, flags & os.O_ACCMODE | os.O_NONBLOCK))
    except (OSError, ValueError, RuntimeError) as error:
        return isinstance(error, PermissionError)
    return False


def take(log: Path) -> set[str]:
    """In the grader: what has been noted since the last call."""
    with log.open("r+b") as file:
        text = file.read(_MAX_LOG_BYTES).decode(errors="replace")
        file.truncate(0)
    return set(text.splitlines()).intersection(_EVENTS.values())


def summary(noted: set[str], messages: Iterable[str]) -> tuple[str, ...]:
    """What was noted, and what the messages in a marking show."""
    kinds = noted | {kind for message in messages for pattern, kind in _ERRORS.items() if pattern.search(message)}
    return tuple(sorted(kinds - {_ANY_CALL} or kinds))
