"""The one rule for users' code outside the sandbox: it reads their files, and whatever it changes is a private copy.

The code works in a mirror, so relative paths and those from `__file__` lead there, even in compiled code. Absolute
paths are redirected there, and an audit hook refuses any other change. This guards against accidents, not attacks.
"""

import contextlib
import functools
import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from mercer.runtime.mirror import Mirror, fill, let_go, original, source_of
from mercer.runtime.path_calls import WRITING, PathCalls, Use

# Compiled code opens files unseen. So those that the code names or looks at are copied in advance, up to this much,
# which is what a course may hand out.
SPARE_BYTES = 64 << 20

# For each audit event that changes something: the position of each path, and of the descriptor that it starts from.
_CHANGES: dict[str, dict[int, int | None]] = {
    **{event: {0: 1} for event in ("os.remove", "os.rmdir", "shutil.rmtree")},
    **{event: {0: 2} for event in ("os.mkdir", "os.chmod")},
    **{event: {0: 3} for event in ("os.chown", "os.utime")},
    **{event: {0: None} for event in ("os.truncate", "os.setxattr", "os.removexattr")},
    **{event: {0: 2, 1: 3} for event in ("os.rename", "os.link")},
    "os.symlink": {1: 2},
}
_REMOVALS = ("os.remove", "os.rmdir", "shutil.rmtree", "os.rename")
_EVENTS = frozenset({*_CHANGES, "open", "os.listdir", "os.scandir", "os.chdir", "import", "exec"})


class _Thread(threading.local):
    is_outside = False
    depth = 0  # of the shelters that this thread has entered


_thread = _Thread()
_entered: list["Shelter"] = []
_home = contextlib.ExitStack()


class Shelter:
    """What the code saves stays there for its later calls, and goes when the shelter does."""

    def __init__(self) -> None:
        self.read: set[Path] = set()  # the user's files that the code has read
        self._written: set[Path] = set()
        self._imports_from: list[str] = []
        self._homes: dict[Path, Path] = {}
        self._spare = SPARE_BYTES
        self._process = os.getpid()
        with outside():
            self._folder = Path(tempfile.mkdtemp(prefix="mercer-")).resolve()
            self._mirror = Mirror(self._folder)
        weakref.finalize(self, _remove, self._folder, self._process)

    def twin(self, path: Path) -> Path:
        """The path by which sheltered code should know a file."""
        with outside():
            twin = self._mirror.twin(path.absolute())
            self._mirror.reach(twin)
        return twin

    @contextlib.contextmanager
    def at(self, folder: Path) -> Iterator[None]:
        """Run the block in this shelter, with the twin of `folder` as the working folder."""
        _listen()
        before = Path.cwd(), tempfile.tempdir, sys.dont_write_bytecode
        with outside():
            self._leave_parent()
            if folder not in self._homes or not self._homes[folder].is_dir():  # the code may have removed it
                self._homes[folder] = self.twin(folder)
                self._homes[folder].mkdir(parents=True, exist_ok=True)
            os.chdir(self._homes[folder])
            tempfile.tempdir, sys.dont_write_bytecode = str(self._temporary), True
        sys.path += self._imports_from
        _entered.append(self)
        _thread.depth += 1
        try:
            with _calls.redirected():
                yield
        finally:
            _entered.pop()
            _thread.depth -= 1
            self._imports_from = [entry for entry in sys.path if self._folder.name in str(entry)]
            for entry in self._imports_from:
                sys.path.remove(entry)
            with outside():
                os.chdir(before[0])
            tempfile.tempdir, sys.dont_write_bytecode = before[1:]

    @functools.cached_property
    def _temporary(self) -> Path:
        folder = self.twin(Path(self._folder.anchor, self._folder.name))
        folder.mkdir(exist_ok=True)
        return folder

    def _leave_parent(self) -> None:
        """Forked workers go on with copies, or they would overwrite each other's files."""
        if self._process != os.getpid():
            shared, self._mirror, self._process = self._mirror, Mirror(self._folder), os.getpid()
            shutil.copytree(shared.root, self._mirror.root, symlinks=True, dirs_exist_ok=True)
            self._imports_from = [str(self.twin(Path(entry))) for entry in self._imports_from]
            self._homes.clear()
            vars(self).pop("_temporary", None)

    def redirect(self, given: Any, use: Use) -> Any:
        """What a call gets in place of the path that the code gave it."""
        path = _absolute(given)
        twin = self._mirror.twin(path)
        if twin != path:
            # Through a folder's descriptor, things could be changed unseen.
            only_reads = use in ("look", "list") or (use == "read" and not path.is_dir())
            if _is_device(path) or (only_reads and self._mirror.is_untouched(twin)):
                return given if original(path) == path else _like(given, original(path))
        self._mirror.reach(twin)
        if use == "list" and source_of(twin):
            fill(twin)
            for each in twin.iterdir():
                self._copy_in_advance(each)
        elif use == "look":
            self._copy_in_advance(twin)
        elif use in ("load", "save"):
            self._open(twin, os.O_RDWR if use == "load" else os.O_TRUNC)
        if use in ("look", "read") and twin.is_file() and (source := source_of(twin)):
            return _like(given, source)
        return given if twin == path else _like(given, twin)

    def notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Get the mirror ready for what is about to happen, or refuse it."""
        if event == "import":
            self._reach_import_folders()
        elif event == "exec":
            is_imported = "importlib" in sys._getframe(2).f_code.co_filename
            if not is_imported or self._reached(arguments[0].co_filename):  # so, not a library
                self._copy_named(arguments[0])
        elif event == "open":
            if _is_path(arguments[0]):
                self._open(_absolute(arguments[0]), arguments[2])
        elif event in _CHANGES:
            for path in _changed_paths(event, arguments):
                self._change(event, path)
        elif (twin := self._reached(arguments[0] or os.curdir)) and event != "os.chdir":
            fill(twin)

    def _reach_import_folders(self) -> None:
        for entry in map(str, sys.path):
            if entry.startswith(str(self._folder)) or not os.path.isabs(entry):  # noqa: PTH117, as it is quicker
                self._reached(entry)

    def _reached(self, given: object) -> Path | None:
        """The path, if it lies in the mirror."""
        if not _is_path(given) or not self._mirror.holds(path := _absolute(given)):
            return None
        self._mirror.reach(path)
        return path

    def _open(self, path: Path, flags: int) -> None:
        if flags & WRITING and not _is_device(path):
            self._require_own(path.resolve())
        if self._reached(path) and path.is_file() and not flags & os.O_TRUNC:
            fill(path)
        name = original(Path(os.path.normpath(path)))
        if flags & (os.O_WRONLY | os.O_TRUNC):
            self._written.add(name)
        elif name not in self._written:
            self.read.add(name)

    def _change(self, event: str, path: Path) -> None:
        self._require_own(path.parent.resolve() / path.name)
        self._mirror.reach(path)
        if event in ("os.rmdir", "os.truncate"):
            fill(path)
        if event in _REMOVALS:
            let_go(path)

    def _require_own(self, path: Path) -> None:
        if not self._mirror.holds(path):
            raise PermissionError(f"Mercer does not let the code that it checks change {original(path)}")

    def _copy_named(self, code: CodeType) -> None:
        for name in _file_names(code):
            with contextlib.suppress(OSError, ValueError):  # most strings name no file
                if twin := self._reached(name):
                    self._copy_in_advance(twin)

    def _copy_in_advance(self, twin: Path) -> None:
        with contextlib.suppress(OSError):  # the code may never open it
            if twin.is_file() and (source := source_of(twin)) and (size := source.stat().st_size) <= self._spare:
                self._spare -= size
                fill(twin)


def settle_in(folder: Path) -> Shelter:
    """Go on in a new shelter, until the next call or the end of the process. For a worker."""
    _home.close()  # which goes back to the real working folder
    _home.enter_context((shelter := Shelter()).at(folder.absolute()))
    return shelter


def is_sheltered() -> bool:
    return _thread.depth > 0


def sheltered(path: Path) -> Path:
    """The path by which code in the present shelter should know a file."""
    return _entered[-1].twin(path) if _entered else path.resolve()


@contextlib.contextmanager
def outside() -> Iterator[None]:
    """For Mercer's own files."""
    before, _thread.is_outside = _thread.is_outside, True
    try:
        yield
    finally:
        _thread.is_outside = before


def _redirect(given: Any, use: Use) -> Any:
    if not _entered or _thread.is_outside or not _is_path(given):
        return given
    with outside():
        return _entered[-1].redirect(given, use)


_calls = PathCalls(_redirect)


@functools.cache
def _listen() -> None:
    """Once, since an audit hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and _entered and not _thread.is_outside:
            with outside():
                _entered[-1].notice(event, arguments)

    sys.addaudithook(hook)


def _file_names(code: CodeType) -> Iterator[str]:
    """The strings in it that could be one."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _file_names(constant)
            continue
        for each in constant if isinstance(constant, tuple) else [constant]:
            if isinstance(each, str) and "." in each and len(each) < 100 and each.isprintable():
                yield each


def _changed_paths(event: str, arguments: tuple[Any, ...]) -> Iterator[Path]:
    """Without those that start from a folder's descriptor, which was opened in the mirror."""
    for position, start in _CHANGES[event].items():
        descriptor = arguments[start] if start and start < len(arguments) else None
        if _is_path(arguments[position]) and descriptor in (None, -1):
            yield _absolute(arguments[position])


def _absolute(given: Any) -> Path:
    return Path(os.fsdecode(given)).absolute()


def _is_path(given: object) -> bool:
    return isinstance(given, str | bytes | os.PathLike)


def _is_device(path: Path) -> bool:
    return path == Path(os.devnull).absolute() or (path.exists() and not (path.is_file() or path.is_dir()))


def _like(given: object, path: Path) -> str | bytes:
    return os.fsencode(path) if isinstance(given, bytes) else str(path)


def _remove(folder: Path, process: int) -> None:
    if process == os.getpid():  # a forked worker leaves it to its parent
        with outside():
            shutil.rmtree(folder, ignore_errors=True)
