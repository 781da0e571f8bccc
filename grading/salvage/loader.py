"""Run a submission's top-level statements one by one, keeping whatever they manage to define."""

import builtins
import contextlib
import os
import signal
import sys
import threading
import time
import traceback
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, ModuleType
from typing import NoReturn

from mercer.grading.salvage.cells import Cell, is_notebook, read_cells
from mercer.grading.salvage.demos import find_demos, names_bound
from mercer.grading.salvage.imports import Importer
from mercer.grading.salvage.inert import Inert
from mercer.grading.salvage.statements import INTERRUPTION, Broken, Statement, compile_cells
from mercer.properties.calls import quiet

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


@dataclass(frozen=True)
class Loaded:
    functions: dict[str, Callable[..., object]]
    origins: dict[str, Path]  # the file in which each function was found
    problems: tuple[Problem, ...]


class _Interruption(BaseException):
    """A statement has used up its time."""


def load(
    folder: Path, files: Sequence[Path], request: Request, announce: Callable[[int], None] = lambda key: None
) -> Loaded:
    """Take each wanted function from the first of `files` that has it. `announce` gets each statement's key."""
    loader = _Loader(folder, files, request, announce)
    functions: dict[str, Callable[..., object]] = {}
    origins: dict[str, Path] = {}
    with quiet(), _contained(files[0].parent):
        for path in files:
            if missing := [name for name in request.wanted if name not in functions]:
                namespace = vars(loader.importer.module(path))
                found = {name: namespace[name] for name in missing if callable(namespace.get(name))}
                functions |= found
                origins |= dict.fromkeys(found, path)
    # Where there are too many to show, those that cost a function come first.
    problems = sorted(loader.problems, key=lambda problem: set(problem.names).isdisjoint(request.wanted))
    return Loaded(functions, origins, tuple(problems[:MAX_PROBLEMS]))


class _Loader:
    def __init__(self, folder: Path, files: Sequence[Path], request: Request, announce: Callable[[int], None]) -> None:
        self._files, self._request, self._announce = files, request, announce
        self._demo_seconds = ALL_DEMOS_SECONDS if request.run_demos and _can_interrupt() else 0.0
        self._needed_seconds = request.seconds
        self._cells: dict[str, Cell] = {}
        self.problems: list[Problem] = []
        self.importer = Importer([files[0].parent, folder], request.allowed_imports, self._run_file)
        self._builtins = vars(builtins) | {
            "__import__": self.importer,
            INTERRUPTION: _Interruption,
            "input": _no_keyboard,
            **dict.fromkeys(["exit", "quit"], sys.exit),
            **dict.fromkeys(["breakpoint", "display", "get_ipython", "help"], Inert()),
        }

    def _run_file(self, path: Path, module: ModuleType) -> None:
        data = path.read_bytes()
        cells = read_cells(path.name, data)
        self._cells |= {cell.label: cell for cell in cells}
        name = "__main__" if is_notebook(data) else module.__name__
        vars(module).update(__name__=name, __file__=str(path), __builtins__=self._builtins)
        compiled = compile_cells(cells)
        statements = [each for each in compiled if isinstance(each, Statement)]
        demos = set(map(id, find_demos(statements, self._request.wanted if path in self._files else None)))
        with _registered(module):
            for position, each in enumerate(compiled):
                key = zlib.crc32(f"{position} {path}".encode(errors="replace"))
                if isinstance(each, Broken):
                    self._record(each.cell, each.line, each.message, each.names)
                elif key in self._request.fatal:
                    self._record(each.cell, each.line, f"This statement {self._request.fatal[key]}", _names(each))
                else:
                    self._announce(key)
                    self._run_timed(each, module, is_demo=id(each) in demos)

    def _run_timed(self, statement: Statement, module: ModuleType, *, is_demo: bool) -> None:
        started = time.process_time()
        if not is_demo:
            self._run(statement, module, max(self._needed_seconds, DEMO_SECONDS), "Stopped: it ran out of time")
            self._needed_seconds -= time.process_time() - started
        elif self._demo_seconds > 0:
            message = "Stopped early, at no cost: no graded function seems to depend on it"
            if not self._run(statement, module, DEMO_SECONDS, message):
                self._demo_seconds = 0.0  # later demos would only fail for want of its results
            self._demo_seconds -= time.process_time() - started

    def _run(self, statement: Statement, module: ModuleType, seconds: float, if_stopped: str) -> bool:
        """Whether the statement ended within its time."""
        try:
            with _time_limit(seconds):
                exec(statement.code, vars(module))
        except _Interruption:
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


@contextlib.contextmanager
def _registered(module: ModuleType) -> Iterator[None]:
    """A dataclass looks its module up as it is defined. Left there, the module's literals would reach Hypothesis."""
    name, is_new = module.__name__, module.__name__ not in sys.modules
    sys.modules.setdefault(name, module)
    try:
        yield
    finally:
        if is_new:
            sys.modules.pop(name, None)


def _no_keyboard(prompt: object = "") -> NoReturn:
    raise EOFError("input() has no keyboard to read while the code is being checked")


def _can_interrupt() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    if not _can_interrupt():
        yield
        return
    handler = signal.signal(signal.SIGPROF, _interrupt)
    outer = signal.setitimer(signal.ITIMER_PROF, seconds, DEMO_SECONDS)  # an import's, when this is a sibling module
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, *outer)
        signal.signal(signal.SIGPROF, handler)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Wait for the next tick while a library is being imported: half an import would break its later users."""
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_code is _Loader._run.__code__:
            raise _Interruption
        if caller.f_code.co_filename.startswith("<frozen importlib"):
            return


@contextlib.contextmanager
def _contained(folder: Path) -> Iterator[None]:
    """Run in the file's own folder, where top-level code can neither sleep nor end the process."""
    saved = Path.cwd(), time.sleep, os._exit, sys.dont_write_bytecode
    os.chdir(folder)
    time.sleep, os._exit, sys.dont_write_bytecode = Inert(), sys.exit, True  # type: ignore[assignment]
    try:
        yield
    finally:
        before, time.sleep, os._exit, sys.dont_write_bytecode = saved
        os.chdir(before)
