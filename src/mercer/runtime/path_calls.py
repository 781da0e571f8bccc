"""The calls that take a path, and how to change the path on its way in."""

import builtins
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType
from typing import Any, Literal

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
