"""The one rule for users' code outside the sandbox: it reads their files, and whatever it changes is a private copy.

Each path has a twin under the mirror's root. Until it is filled, a twin is a stand-in: a file that holds the path of
its source, or a folder with a note that does. So a stand-in can be moved, removed or overwritten like the real thing.

The code works in a mirror, so relative paths and those from `__file__` lead there, even in compiled code. Absolute
paths are redirected there, and an audit hook refuses any other change. This guards against accidents, not attacks.
"""

import builtins
import contextlib
import functools
import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType
from typing import Any, Literal

_ROOT = "mercer-mirror-"
_NOTE = ".mercer-stand-in"
_HEADER = b"\0Mercer has not yet copied "

# "open" reads or changes, as its mode says. Compiled code opens its files unseen: it may "load" and change, or "save".
Use = Literal["look", "list", "read", "change", "open", "load", "save"]
Parameter = tuple[int, str, Use]  # its position and its keyword
Redirect = Callable[[Any, Use], Any]

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_SYSTEM: dict[str, list[Parameter]] = {
    "stat lstat access": [(0, "path", "look")],
    "listdir scandir": [(0, "path", "list")],
    "chdir mkdir rmdir remove unlink truncate chmod chown utime setxattr removexattr": [(0, "path", "change")],
    "rename replace link symlink": [(0, "src", "change"), (1, "dst", "change")],
}
_CALLS: dict[str, dict[str, list[Parameter]]] = {
    "builtins": {"open": [(0, "file", "open")]},
    "io": {"open": [(0, "file", "open")]},
    "os": {**_SYSTEM, "open": [(0, "path", "open")]},
    "shutil": {"rmtree": [(0, "path", "change")]},
    # These keep the functions above under names of their own, or are compiled on Windows.
    "pathlib:_NormalAccessor": {**_SYSTEM, "open": [(0, "file", "open")]},  # Python 3.10
    "numpy.lib._datasource": {"open": [(0, "path", "open")]},
    "bz2": {"_builtin_open": [(0, "file", "open")]},
    "tarfile": {"bltn_open": [(0, "file", "open")]},
    "ntpath": {"exists lexists isfile isdir": [(0, "path", "look")]},
    "_winapi": {"CopyFile2": [(0, "existing_file_name", "load"), (1, "new_file_name", "save")]},
    # Compiled code is safe with a relative path or one from `__file__`. These are safe with an absolute one too.
    "torch": {"save": [(1, "f", "save")]},
    "sqlite3": {"connect": [(0, "database", "load")]},
    "h5py:File": {"__init__": [(1, "name", "load")]},
    "cv2": {"imread": [(0, "filename", "load")], "imwrite": [(0, "filename", "save")]},
}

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
_LONGEST_NAME = 100  # characters; a longer string is text, not a file's name


def original(path: Path) -> Path:
    """The path that this one is the twin of, in whichever mirror. Any other path is its own original."""
    for position, part in reversed(list(enumerate(path.parts[:-1]))):
        if part.startswith(_ROOT):
            anchor, *rest = path.parts[position + 1 :]
            return Path(bytes.fromhex(anchor).decode(), *rest)
    return path


class Mirror:
    def __init__(self, parent: Path) -> None:
        self.root = Path(tempfile.mkdtemp(prefix=_ROOT, dir=parent))

    def holds(self, path: Path) -> bool:
        return os.path.normpath(path).startswith(f"{self.root}{os.sep}")

    def twin(self, path: Path) -> Path:
        """Of an absolute path. The twins of neighbours are neighbours, so `../data` leads where it did."""
        if self.holds(path):
            return path
        real = original(path).resolve()
        return Path(self.root, real.anchor.encode().hex(), *real.parts[1:])

    def reach(self, twin: Path) -> None:
        """Make the stand-ins on the way to `twin`, and its own, wherever there is something to stand for."""
        if os.path.lexists(twin):
            return
        self.reach(twin.parent)
        if twin.parent == self.root:
            _stand_in(twin, original(twin))
        elif source := source_of(twin.parent):
            _stand_in(twin, source / twin.name)

    def is_untouched(self, twin: Path) -> bool:
        """Whether nothing has been made or removed at this path."""
        nearest = next(path for path in (twin, *twin.parents) if os.path.lexists(path))
        return nearest == self.root or (nearest != twin and source_of(nearest) == original(nearest))


def source_of(twin: Path) -> Path | None:
    """What it stands in for, unless it is filled."""
    note = twin / _NOTE if twin.is_dir() else twin
    if not note.is_file():
        return None
    with note.open("rb") as file:
        return Path(os.fsdecode(file.read())) if file.read(len(_HEADER)) == _HEADER else None


def fill(twin: Path) -> None:
    """Give a file its contents, or a folder a stand-in for each thing in it."""
    if (source := source_of(twin)) is None:
        return
    if twin.is_dir():
        for each in source.iterdir():
            _stand_in(twin / each.name, each)
        (twin / _NOTE).unlink()
    else:
        shutil.copyfile(source, twin)


def let_go(twin: Path) -> None:
    """Before it is removed or moved: while its folder is a stand-in, it would come back."""
    source = source_of(twin.parent)
    if source and (source / twin.name).exists():
        fill(twin.parent)


def _stand_in(twin: Path, source: Path) -> None:
    if os.path.lexists(twin):
        return
    if os.path.isdir(source):  # noqa: PTH112, which is false where pathlib raises for lack of permission
        twin.mkdir()
        (twin / _NOTE).write_bytes(_HEADER + os.fsencode(source))
    elif os.path.isfile(source):  # noqa: PTH113
        twin.write_bytes(_HEADER + os.fsencode(source))


class PathCalls:
    def __init__(self, redirect: Redirect) -> None:
        self._redirect = redirect
        self._wrappers: dict[int, Any] = {}  # by the identity of the function that each wraps, and by its own
        self._replaced: list[tuple[object, str, object]] = []
        self._importer = functools.cache(self._importing)
        self._is_on = False

    @contextlib.contextmanager
    def redirected(self) -> Iterator[None]:
        """Within the block, also for a library that is imported there."""
        if self._is_on:
            yield
            return
        self._is_on = True
        try:
            self._replace(builtins, "__import__", self._importer(builtins.__import__))
            self._wrap_all()
            yield
        finally:
            self._is_on = False
            while self._replaced:
                setattr(*self._replaced.pop())

    def _importing(self, plain_import: Callable[..., object]) -> Callable[..., object]:
        def importing(*arguments: Any, **keywords: Any) -> object:
            count = len(sys.modules)
            module = plain_import(*arguments, **keywords)
            if self._is_on and len(sys.modules) != count:
                self._wrap_all()
            return module

        return importing

    def _wrap_all(self) -> None:
        for place, calls in _CALLS.items():
            module, _, inner = place.partition(":")
            holder = sys.modules.get(module)
            if holder is None or (inner and (holder := vars(holder).get(inner)) is None):
                continue
            for names, parameters in calls.items():
                for name in names.split():
                    function = vars(holder).get(name)
                    if function is not None and (wrapper := self._wrapper(function, parameters)) is not function:
                        self._replace(holder, name, wrapper)

    def _replace(self, holder: object, name: str, new: object) -> None:
        self._replaced.append((holder, name, vars(holder)[name]))
        setattr(holder, name, new)

    def _wrapper(self, function: Any, parameters: list[Parameter]) -> Any:
        if id(function) in self._wrappers:
            return self._wrappers[id(function)]

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            given = list(arguments)
            if all(value is None for name, value in keywords.items() if name.endswith("dir_fd")):
                for position, name, use in parameters:
                    use = _use_of_open(arguments, keywords) if use == "open" else use
                    if position < len(given):
                        given[position] = self._redirect(given[position], use)
                    elif name in keywords:
                        keywords[name] = self._redirect(keywords[name], use)
            return function(*given, **keywords)

        # Like a built-in function, it must not become a method of a class that keeps it.
        wrapper = staticmethod(call) if isinstance(function, BuiltinFunctionType) else call
        self._wrappers[id(function)] = self._wrappers[id(wrapper)] = wrapper
        return wrapper


def _use_of_open(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Use:
    mode = arguments[1] if len(arguments) > 1 else keywords.get("flags", keywords.get("mode", "r"))
    writes = mode & WRITING if isinstance(mode, int) else set(str(mode)) & set("wax+")
    return "change" if writes else "read"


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
        if is_sheltered() and _entered[-1] is self and Path.cwd() == self._homes.get(folder):
            yield  # entering costs as much as ten small calls
            return
        _listen()
        before = Path.cwd(), tempfile.tempdir, sys.dont_write_bytecode
        with outside():
            self._leave_parent()
            if folder not in self._homes or not self._homes[folder].is_dir():  # the code may have removed it
                self._homes[folder] = self.twin(folder)
                self._homes[folder].mkdir(parents=True, exist_ok=True)
            os.chdir(self._homes[folder])
            tempfile.tempdir = str(self._temporary)
            sys.dont_write_bytecode = True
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
            shared = self._mirror
            self._mirror = Mirror(self._folder)
            self._process = os.getpid()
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
            if isinstance(each, str) and "." in each and len(each) < _LONGEST_NAME and each.isprintable():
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
