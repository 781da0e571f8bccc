"""Run a submission's top-level statements one by one, keeping whatever they manage to define."""

import ast
import builtins
import signal
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType

from mercer.grading.salvage.cells import RUN, Cell
from mercer.grading.salvage.imports import Importer, Source, Sources
from mercer.grading.salvage.statements import INTERRUPTION, Broken, Statement, compile_cells, find_demos, names_bound
from mercer.grading.salvage.surroundings import (
    Inert,
    contained,
    execute,
    no_keyboard,
    registered,
)
from mercer.runtime.calls import is_stub, quiet
from mercer.runtime.limits import TimedOut, can_interrupt

DEMO_SECONDS = 0.1  # of CPU, for a statement that no graded function depends on
ALL_DEMOS_SECONDS = 0.3  # for all such statements together; the rest are left out
MAX_PROBLEMS = 50
MAX_TEXT = 300


@dataclass(frozen=True)
class Problem:
    """A top-level statement that did not run to its end."""

    where: str  # "kernels.py, line 12"
    message: str
    source: str  # the text of that line
    names: tuple[str, ...] = ()  # what the statement would have defined


@dataclass(frozen=True)
class Request:
    """Which functions to look for, and under what rules."""

    wanted: tuple[str, ...]
    allowed_imports: tuple[str, ...] | None = None
    seconds: float = 10.0
    run_demos: bool = True
    fatal: Mapping[int, str] = field(default_factory=dict)  # statements that ended an earlier process, and how
    course_files: Mapping[str, bytes] = field(default_factory=dict)  # the assignment's `modules`, by relative path
    forbidden: tuple[str, ...] = ()  # the calls that some function may not make


@dataclass(frozen=True)
class Loaded:
    functions: dict[str, Callable[..., object]]
    origins: dict[str, Path]  # the file in which each function was found
    problems: tuple[Problem, ...]
    modules: tuple[ModuleType, ...]  # the submission's own: the files that were asked for, then what they import
    home: Path  # the working folder in which the functions find the course's data


def load(
    folder: Path,
    files: Sequence[Path],
    request: Request,
    announce: Callable[[int], None] = lambda key: None,
    *,
    course_folder: Path | None = None,
    is_scratch: bool = False,
) -> Loaded:
    """Take each wanted function from the first of `files` that has written it. `announce` gets each statement's key.

    The course's data is found in `course_folder`, or is copied beside the first file if `folder` `is_scratch`.
    """
    sources = Sources(files[0].parent, files, request.course_files, course_folder)
    if is_scratch:
        sources.lay_out()
    loader = _Loader(sources, folder, files, request, announce)
    functions: dict[str, Callable[..., object]] = {}
    origins: dict[str, Path] = {}
    searched = []
    with quiet(), contained(sources.home, files[0].name):
        for path, origin in _places(files, sources):
            if missing := [name for name in request.wanted if name not in functions or is_stub(functions[name])]:
                searched.append(module := loader.module(path))
                for name in missing:
                    if callable(found := vars(module).get(name)) and not (name in functions and is_stub(found)):
                        functions[name], origins[name] = found, origin
    # Where there are too many to show, those that cost a function come first.
    problems = sorted(loader.problems, key=lambda problem: set(problem.names).isdisjoint(request.wanted))
    modules = tuple(dict.fromkeys([*searched, *loader.modules.values()]))
    return Loaded(functions, origins, tuple(problems[:MAX_PROBLEMS]), modules, sources.home)


def _places(files: Sequence[Path], sources: Sources) -> Iterator[tuple[Path, Path]]:
    """Each file, then the modules that it has written, with the file that the student knows them by."""
    for file in files:
        earlier = set(sources.written)
        yield file, file
        yield from ((path, file) for path in list(sources.written)[::-1] if path not in earlier)


class _Loader:
    def __init__(
        self, sources: Sources, folder: Path, files: Sequence[Path], request: Request, announce: Callable[[int], None]
    ) -> None:
        self._sources = sources
        self._files = files
        self._request = request
        self._announce = announce
        self._demo_seconds = ALL_DEMOS_SECONDS if request.run_demos and can_interrupt() else 0.0
        self._needed_seconds = request.seconds
        self._cells: dict[str, Cell] = {}
        self.problems: list[Problem] = []
        self.modules: dict[Path, ModuleType] = {}
        folders = [files[0].parent, folder]
        self._importer = Importer(sources, folders, request.allowed_imports, self.module)
        self._builtins = vars(builtins) | {
            "__import__": self._importer,
            INTERRUPTION: TimedOut,
            RUN: self._run_into,
            "input": no_keyboard,
            **dict.fromkeys(["exit", "quit"], sys.exit),
            **dict.fromkeys(["breakpoint", "display", "get_ipython", "help"], Inert()),
        }
        # `allowed_imports` binds students, not the course's own code.
        self._course_builtins = self._builtins | {"__import__": Importer(sources, folders, None, self.module)}

    def module(self, path: Path) -> ModuleType:
        """Load one of the submission's files or packages, once."""
        if path not in self.modules:
            module = self.modules[path] = ModuleType(f"_mercer_submission_{path.stem}")
            is_package = path not in self._files and (path.is_dir() or not path.suffix)
            if self._sources.exists(file := path / "__init__.py" if is_package else path):
                for source in self._sources.read(file):
                    self._run_source(source, module)
        return self.modules[path]

    def _run_into(self, namespace: dict[str, object], name: str, shares_names: bool) -> None:
        """IPython's %run: the file's names become the notebook's. With -i, the file also sees the notebook's."""
        paths = [self._files[0].parent / f"{name}{ending}" for ending in (".py", "")]
        if (path := next(filter(self._sources.exists, paths), None)) is None:
            raise FileNotFoundError(f"%run finds no file named {name}")
        if shares_names and path not in self.modules:
            vars(self.modules.setdefault(path, ModuleType(f"_mercer_submission_{path.stem}"))).update(namespace)
            for source in self._sources.read(path):
                self._run_source(source, self.modules[path])
        namespace |= {key: value for key, value in vars(self.module(path)).items() if not key.startswith("__")}

    def _run_source(self, source: Source, module: ModuleType) -> None:
        path = source.location
        compiled = compile_cells(source.cells)
        statements = [each for each in compiled if isinstance(each, Statement)]
        self._cells |= {each.cell.label: each.cell for each in statements}
        name = "__main__" if source.is_notebook or self._hides_functions(statements) else module.__name__
        surroundings = self._course_builtins if source.is_course else self._builtins
        vars(module).update(__name__=name, __file__=str(path), __builtins__=surroundings)
        demos = set(map(id, find_demos(statements, self._request.wanted if path in self._files else None)))
        own: dict[str, object] = {}
        with registered(module):
            for position, each in enumerate(compiled):
                key = zlib.crc32(f"{position} {path}".encode(errors="replace"))
                if isinstance(each, Cell):
                    self._write(each)
                elif isinstance(each, Broken):
                    self._record(each.cell, each.line, each.message, each.names)
                elif key in self._request.fatal:
                    self._record(each.cell, each.line, f"This statement {self._request.fatal[key]}", _names(each))
                else:
                    self._announce(key)
                    if id(each) in demos and not source.is_course:
                        self._run_demo(each, module)
                    else:
                        self._run_needed(each, module)
                    self._keep_own_functions(each, vars(module), own)

    def _write(self, cell: Cell) -> None:
        self.modules.pop(self._sources.write(cell), None)
        self._importer.look_again()

    def _hides_functions(self, statements: Sequence[Statement]) -> bool:
        """Whether a graded function is defined only under an `if`, which may test for `__main__`."""
        guarded = [names_bound(each.node) for each in statements if isinstance(each.node, ast.If)]
        plain = (names_bound(each.node) for each in statements if guarded and not isinstance(each.node, ast.If))
        return not set().union(*guarded).difference(*plain).isdisjoint(self._request.wanted)

    def _keep_own_functions(self, statement: Statement, namespace: dict[str, object], own: dict[str, object]) -> None:
        """A demo may reuse a graded name for a result, or import a library's function of that name to compare."""
        for name in self._request.wanted:
            value = namespace.get(name)
            if isinstance(value, FunctionType) and value.__globals__.get("__builtins__") is self._builtins:
                own[name] = value
            elif name in own and (not callable(value) or isinstance(statement.node, ast.ImportFrom)):
                namespace[name] = own[name]
                self._record(statement.cell, statement.line, f"This replaces your {name}; your own was kept", ())
            else:
                own.pop(name, None)

    def _run_needed(self, statement: Statement, module: ModuleType) -> None:
        started = time.process_time()
        self._run(statement, module, max(self._needed_seconds, DEMO_SECONDS), "This statement ran out of time")
        self._needed_seconds -= time.process_time() - started

    def _run_demo(self, statement: Statement, module: ModuleType) -> None:
        started = time.process_time()
        if self._demo_seconds > 0:
            message = "Stopped early, at no cost: no graded function seems to depend on it"
            if not self._run(statement, module, DEMO_SECONDS, message):
                self._demo_seconds = 0.0  # later demos would only fail for want of its results
            self._demo_seconds -= time.process_time() - started

    def _run(self, statement: Statement, module: ModuleType, seconds: float, if_stopped: str) -> bool:
        """Whether the statement ended within its time."""
        try:
            execute(statement.code, module, seconds)
        except TimedOut:
            self._record(statement.cell, statement.line, if_stopped, _names(statement))
            return False
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
                raise
            cell, line = statement.cell, statement.line
            for frame, number in traceback.walk_tb(error.__traceback__):
                if frame.f_code.co_filename in self._cells:
                    cell, line = self._cells[frame.f_code.co_filename], number
            self._record(cell, line, traceback.format_exception_only(error)[0].strip(), _names(statement))
        return True

    def _record(self, cell: Cell, line: int, message: str, names: tuple[str, ...]) -> None:
        source = "".join(cell.text.split("\n", line)[line - 1 : line]).strip()
        where = f"{cell.label}, line {line}"
        self.problems.append(Problem(where, message[:MAX_TEXT], source[:MAX_TEXT], names[:MAX_PROBLEMS]))


def _names(statement: Statement) -> tuple[str, ...]:
    return tuple(sorted(names_bound(statement.node)))
