"""Load and mark one's own work as the grader would, but in this process and on any system."""

import contextlib
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

from mercer.errors import InputError
from mercer.grading.assignment import Assignment
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Judge
from mercer.grading.marking import Marker
from mercer.grading.results import Marking
from mercer.grading.salvage.cells import Cell, Unreadable, read_cells
from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.grading.sandbox import answering
from mercer.grading.sandbox.wire import Batch, Callback, Inputs, Serve, Stopped
from mercer.grading.suite import draw_suite
from mercer.properties.runners.cases import Drawn
from mercer.runtime.calls import Call, Functions, Outcome, perform
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.loading import require_file
from mercer.runtime.random_states import random_states_kept
from mercer.runtime.shelter import sheltered


def load_submission(path: Path, request: Request, course_folder: Path | None = None) -> Loaded:
    """Run the script or notebook afresh, in the present shelter. It may import its neighbours and the course's."""
    file = sheltered(path)
    try:
        return load(file.parent, [file], request, course_folder=sheltered(course_folder) if course_folder else None)
    except Unreadable as error:
        raise InputError(str(error)) from None


def cells_of(path: Path) -> list[Cell]:
    require_file(path, "a script or a notebook")
    try:
        return read_cells(path.name, path.read_bytes())
    except Unreadable as error:
        raise InputError(str(error)) from None


def source_of(path: Path) -> str:
    return "\n".join(code for cell in cells_of(path) for code in cell.code())


def mark_loaded(
    assignment: Assignment,
    load: Callable[[], Loaded],
    seed: int,
    only: Collection[str] = (),
    source: str = "",
    drawn: Drawn | None = None,
) -> Marking:
    """`load` runs the work afresh where it can, and leaves this process in its working folder. `source` is its text.

    With `only`, the other items are left out, and count as right where these depend on them.
    """
    suite = draw_suite(assignment, seed, [item for item in assignment.items if not only or item.name in only], drawn)
    first = load()
    entries = tuple(dict.fromkeys(path.name for path in first.origins.values())) or (assignment.file,)
    host = _ThisProcess(load, suite.inputs, [first])
    with random_states_kept():  # marking seeds the global generators, and a notebook's later cells should not notice
        return Marker(suite, Judge(suite), host, Contents({}, entries, source, ())).mark()


def mark_namespace(
    assignment: Assignment,
    namespace: Mapping[str, Any],
    seed: int,
    only: Collection[str] = (),
    drawn: Drawn | None = None,
) -> Marking:
    """For `globals()`, or `vars(module)`."""
    functions = {name: namespace[name] for name in assignment.request.wanted if callable(namespace.get(name))}
    homes = {id(each.__globals__): each.__globals__ for each in functions.values() if isinstance(each, FunctionType)}
    own = [each for each in homes.values() if each is not namespace and not _is_library(each)]
    modules = tuple(
        _module_over(each) for each in (namespace if isinstance(namespace, dict) else dict(namespace), *own)
    )
    origins = dict.fromkeys(functions, Path(namespace.get("__file__") or "notebook.ipynb"))
    loaded = Loaded(functions, origins, (), modules, Path.cwd())
    return mark_loaded(assignment, lambda: loaded, seed, only, drawn=drawn)


def _is_library(namespace: Mapping[str, Any]) -> bool:
    name = str(namespace.get("__name__"))
    return name.partition(".")[0] == "mercer" or "-packages" in str(namespace.get("__file__"))


class _Namespace:
    """Stands for a module whose `vars` is a given dict."""


def _module_over(namespace: dict[str, Any]) -> Any:
    module = _Namespace()
    module.__dict__ = namespace
    return module


@dataclass
class _ThisProcess:
    load: Callable[[], Loaded]
    inputs: Inputs
    unused: list[Loaded]

    @contextlib.contextmanager
    def start(self, contents: Contents, request: Request) -> Iterator["_Session"]:
        loaded = self.unused.pop() if self.unused else self.load()
        yield _Session(loaded, self.inputs)


@dataclass
class _Session:
    loaded: Loaded
    inputs: Inputs
    position: int = 0

    def listen(self, seconds: float) -> bytearray:
        return bytearray(answering.report(self.loaded))

    def ask(self, batch: Batch, seconds: float, serve: Serve | None = None) -> bytearray:
        def call_out(message: bytes, call_back: Callable[[Callback], bytes]) -> Any:
            return pickle.loads(serve(message, lambda sent: call_back(pickle.loads(sent)))) if serve else ()

        def answer() -> bytes:
            return answering.answer(self.loaded, self.inputs, batch, self._run, call_out)

        try:
            return bytearray(call_within(seconds, answer))
        except TimedOut:
            stop = Stopped("timed_out", f"did not finish within its {seconds:g} s")
            stop.position = self.position
            raise stop from None

    def _run(self, position: int, functions: Functions, calls: Sequence[Call]) -> list[Outcome]:
        self.position = position
        return perform(functions, calls)
