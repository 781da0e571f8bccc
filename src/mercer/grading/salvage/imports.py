"""The `import` statement as a submission sees it: its own modules first, then what the assignment allows."""

import builtins
import contextlib
import importlib
import itertools
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from mercer.grading.salvage.cells import Cell, is_notebook, read_cells
from mercer.grading.salvage.surroundings import stand_in

FORBIDDEN_IMPORT = "forbidden import"

_NEVER_SHADOWED = frozenset({"math", "numpy", "scipy", *sys.builtin_module_names})
_PLAIN_STANDARD_LIBRARY = sys.stdlib_module_names - {"importlib", "runpy", "pkgutil"}  # these import by name


@dataclass(frozen=True)
class Source:
    cells: list[Cell]
    location: Path  # its `__file__`
    is_notebook: bool = False
    is_course: bool = False


class Sources:
    def __init__(
        self, folder: Path, entries: Collection[Path], course: Mapping[str, bytes], course_folder: Path | None
    ) -> None:
        """`folder` holds the main file, and `course_folder` the course's files, unless `lay_out` puts them there."""
        self._folder = folder
        self._course = {folder / name: data for name, data in course.items() if folder / name not in entries}
        differing = [path for path, data in self._course.items() if not path.is_file() or path.read_bytes() != data]
        self._own_copies = {path: path.read_bytes() for path in differing if path.suffix == ".py" and path.is_file()}
        self._created: set[Path] = set()
        self.written: dict[Path, list[Cell]] = {}  # kept in memory, so that a student's own check changes no file
        self.home = course_folder if differing and course_folder else folder  # the working folder for the code

    def lay_out(self) -> None:
        """Put the course's files beside the main file, over any of the student's. Only for a scratch folder."""
        for path, data in self._course.items():
            with contextlib.suppress(OSError):  # a folder of the student's has that name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)

    def find(self, folder: Path, name: str) -> Path | None:
        """The module or package of this name."""
        if self.exists(file := folder / f"{name}.py"):
            return file
        package = folder / name
        in_memory = any(package in path.parents and path.suffix == ".py" for path in (*self.written, *self._course))
        return package if in_memory or (package.is_dir() and any(package.rglob("*.py"))) else None

    def exists(self, path: Path) -> bool:
        return path in self.written or path in self._course or path.is_file()

    def read(self, path: Path) -> list[Source]:
        """What to run, in order. The course's module goes over the student's copy, which keeps only what it adds."""
        if path in self.written:
            own = [Source(self.written[path], path)]
        elif path in self._course and path not in self._own_copies:
            own = []
        else:
            data = self._own_copies[path] if path in self._own_copies else path.read_bytes()
            own = [Source(read_cells(path.name, data), path, is_notebook(data))]
        if path not in self._course:
            return own
        location = self.home / path.relative_to(self._folder)
        return [*own, Source(read_cells(path.name, self._course[path]), location, is_course=True)]

    def write(self, cell: Cell) -> Path:
        """Do what %%writefile does, but never to a file that was there before."""
        path = self._folder / cell.writes
        if path.suffix == ".py":
            earlier = [each for source in self.read(path)[:1] for each in source.cells] if self._extends(cell) else []
            self.written[path] = [*earlier, Cell(cell.label, cell.text)]
        elif path in self._created or not self.exists(path):
            with contextlib.suppress(OSError), path.open("a" if cell.appends else "w", encoding="utf-8") as file:
                file.write(cell.text.lstrip("\n").removesuffix("\n") + "\n")
                self._created.add(path)
        return path

    def _extends(self, cell: Cell) -> bool:
        return cell.appends and self.exists(self._folder / cell.writes)


class Importer:
    """Stands in for `__import__` in the submission's own modules alone, so the rest of the process is unaffected."""

    def __init__(
        self,
        sources: Sources,
        folders: Sequence[Path],
        allowed: Collection[str] | None,
        module: Callable[[Path], ModuleType],
    ) -> None:
        """`module` loads one of the files or packages in `sources`."""
        self._sources = sources
        self._folders = folders
        self._allowed = allowed
        self._module = module
        self._own_folder = cache(self._find_own_folder)  # an import inside a function runs on every call
        self._library = cache(self._import_library)

    def look_again(self) -> None:
        """After a file has been written."""
        self._own_folder.cache_clear()

    def __call__(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = None,
        level: int = 0,
    ) -> object:
        if fromlist == []:  # a compiled library importing for itself; a statement passes None or a tuple
            return builtins.__import__(name)
        parts = name.split(".") if name else []
        importing = (globals or {}).get("__file__", "")
        if (
            folder := Path(importing).parents[level - 1]
            if level
            else self._own_folder(parts[0], importing, len(sys.path))
        ):
            return self._import_own(folder, parts, fromlist or ())
        return self._library(name, tuple(fromlist or ()))

    def _import_library(self, name: str, fromlist: tuple[str, ...]) -> object:
        if (inert := stand_in(name.partition(".")[0])) is not None:
            return inert
        for full_name in [f"{name}.{item}" for item in fromlist] if fromlist else [name]:
            self._check_allowed(full_name)
        found = builtins.__import__(name, None, None, fromlist)
        return self._importlib() if found is importlib else self._guarded(found)

    def _importlib(self) -> ModuleType:
        """One that knows the submission's own modules, which are not in `sys.modules`."""

        def import_module(name: str, package: str | None = None) -> object:
            return importlib.import_module(name, package) if package else self(name, fromlist=("__name__",))

        def reload(module: ModuleType) -> object:
            if (path := vars(module).get("__file__")) and sys.modules.get(module.__name__) is not module:
                vars(module).update(vars(self._module(Path(path))))  # it differs if the file has been written again
                return module
            return importlib.reload(module)

        view = ModuleType("importlib")
        vars(view).update(import_module=import_module, reload=reload, __getattr__=partial(getattr, importlib))
        return view

    def _find_own_folder(self, name: str, importing: str, path_length: int) -> Path | None:
        """The submission may add its subfolders to `sys.path`, so `path_length` keeps the cache current."""
        if name in _NEVER_SHADOWED:
            return None
        added = (self._folders[0].joinpath(entry).resolve() for entry in map(str, sys.path))
        inside = (each for each in added if each.is_relative_to(self._folders[-1]) and not _is_installation(each))
        for folder in itertools.chain(Path(importing).parents[:1], self._folders, inside):
            if (path := self._sources.find(folder, name)) and str(path) != importing:
                return None if path.suffix != ".py" and name in sys.stdlib_module_names else folder
        return None

    def _import_own(self, folder: Path, parts: Sequence[str], fromlist: Sequence[str]) -> ModuleType:
        chain: list[ModuleType] = []
        for part in parts:
            if (path := self._sources.find(folder, part)) is None:
                raise ModuleNotFoundError(f"No module named {'.'.join(parts)!r}")
            chain.append(self._module(path))
            if len(chain) > 1:
                vars(chain[-2]).setdefault(part, chain[-1])
            folder /= part
        if not fromlist:
            return chain[0]
        module = chain[-1] if chain else self._module(folder)
        for item in fromlist:
            if not hasattr(module, item) and (path := self._sources.find(folder, item)):
                setattr(module, item, self._module(path))
        return module

    def _check_allowed(self, name: str) -> None:
        if name.partition(".")[0] == "mercer":
            raise ImportError("a submission may not import mercer, which holds the reference")
        if not (self._is_allowed(name) or self._holds_allowed(name)):
            choices = ", ".join(sorted({"numpy", *(self._allowed or ())}))
            raise ImportError(
                f"{FORBIDDEN_IMPORT}: this assignment does not allow {name}, only the standard library and {choices}"
            )

    def _is_allowed(self, name: str) -> bool:
        package = name.partition(".")[0]
        if self._allowed is None or package == "numpy" or package in _PLAIN_STANDARD_LIBRARY:
            return True
        return any(f"{name}.".startswith(f"{allowed}.") for allowed in self._allowed)

    def _holds_allowed(self, name: str) -> bool:
        return any(allowed.startswith(f"{name}.") for allowed in self._allowed or ())

    def _guarded(self, found: object) -> object:
        """With only scipy.linalg allowed, `import scipy` gives a module that leads nowhere else."""
        if not isinstance(found, ModuleType) or self._is_allowed(found.__name__):
            return found
        package = found

        def attribute(name: str) -> object:
            if name.startswith("__"):
                return getattr(package, name)
            self._check_allowed(f"{package.__name__}.{name}")
            return self._guarded(getattr(package, name))

        view = ModuleType(package.__name__)
        vars(view)["__getattr__"] = attribute
        return view


def _is_installation(folder: Path) -> bool:
    """A student's virtual environment, or Python itself, may lie inside their folder."""
    return any(map(folder.is_relative_to, (sys.prefix, sys.base_prefix))) or folder.name.endswith("-packages")
