"""Run one's own work for the marker, on any system: a file in worker processes, and a namespace in this one.

The workers mean that a loop, a crash or `os._exit` ends in a mark. They are no sandbox.
"""

import contextlib
import json
import multiprocessing
import os
import pickle
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

from mercer.errors import InputError
from mercer.grading.intake.contents import Contents
from mercer.grading.salvage.cells import Cell, Unreadable, read_cells
from mercer.grading.salvage.loader import MAX_TEXT, Loaded, Problem, Request, load
from mercer.grading.sandbox import answering
from mercer.grading.sandbox.channel import Child, Watchdog, explained
from mercer.grading.sandbox.wire import Batch, Callback, Inputs, Serve, Stopped
from mercer.runtime.calls import Call, Functions, Outcome, perform
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.loading import load_file, require_file
from mercer.runtime.shelter import settle_in, sheltered
from mercer.runtime.workers import settle_worker, start_process

_EXIT_SECONDS = 1  # for a worker that has closed its channel

Note = Callable[[int], None]  # is told the statement that is about to run
Load = Callable[[Request, Note], Loaded]


def load_submission(
    path: Path, request: Request, course_folder: Path | None = None, note: Note = lambda key: None
) -> Loaded:
    """Run the script or notebook afresh, in the present shelter. It may import its neighbours and the course's."""
    file = sheltered(path)
    try:
        return load(
            file.parent, [file], request, note, course_folder=sheltered(course_folder) if course_folder else None
        )
    except Unreadable as error:
        raise InputError(str(error)) from None


def as_submission(path: Path, course_folder: Path | None, request: Request, note: Note) -> Loaded:
    """As the grader loads it. For a worker."""
    settle_in(path.parent)
    loaded = load_submission(path, request, course_folder, note)
    os.chdir(loaded.home)
    return loaded


def as_module(path: Path, request: Request, note: Note) -> Loaded:
    """Whole, as Python would import it, so that its only problem is that it could not be. For a worker."""
    settle_in(Path())
    try:
        for ending in request.fatal.values():
            raise InputError(f"{path} could not be imported: it {ending}")
        return from_namespace(vars(load_file(path)), request)
    except InputError as error:
        return Loaded({}, {}, (Problem(str(path), str(error)[:MAX_TEXT], ""),), (_module_over({}),), Path.cwd())


def cells_of(path: Path) -> list[Cell]:
    require_file(path, "a script or a notebook")
    try:
        return read_cells(path.name, path.read_bytes())
    except Unreadable as error:
        raise InputError(str(error)) from None


def source_of(path: Path) -> str:
    return "\n".join(code for cell in cells_of(path) for code in cell.code())


def from_namespace(namespace: Mapping[str, Any], request: Request) -> Loaded:
    """For `globals()`, or `vars(module)`."""
    functions = {name: namespace[name] for name in request.wanted if callable(namespace.get(name))}
    homes = {id(each.__globals__): each.__globals__ for each in functions.values() if isinstance(each, FunctionType)}
    own = [each for each in homes.values() if each is not namespace and not _is_library(each)]
    first = namespace if isinstance(namespace, dict) else dict(namespace)
    origins = dict.fromkeys(functions, Path(namespace.get("__file__") or "notebook.ipynb"))
    return Loaded(functions, origins, (), tuple(map(_module_over, (first, *own))), Path.cwd())


def _is_library(namespace: Mapping[str, Any]) -> bool:
    name = str(namespace.get("__name__"))
    return name.partition(".")[0] == "mercer" or "-packages" in str(namespace.get("__file__"))


class _Namespace:
    """Stands for a module whose `vars` is a given dict."""


def _module_over(namespace: dict[str, Any]) -> Any:
    module = _Namespace()
    module.__dict__ = namespace
    return module


@dataclass(frozen=True)
class Workers:
    """A host that loads the work in a new process each time, and talks to it as to the sandbox."""

    load: Load
    inputs: Inputs
    grace_seconds = 30.0  # the sandbox imports the slow libraries at its own cost, and a worker cannot

    @contextlib.contextmanager
    def start(self, contents: Contents, request: Request) -> Iterator[Child]:
        ours, theirs = socket.socketpair()
        position = multiprocessing.RawValue("Q")  # shared, so that it outlives a crash
        with ours, tempfile.TemporaryDirectory(prefix="mercer-", ignore_cleanup_errors=True) as scratch:
            with theirs:
                process = start_process(self._work, request, theirs, position, Path(scratch))
            try:
                yield Child(ours, Watchdog(process.pid, None), None)
            except Stopped as stop:
                if stop.status == "crashed":
                    process.join(_EXIT_SECONDS)
                raise explained(stop, process.exitcode or 0, position.value) from None
            finally:
                process.kill()
                process.join()

    def _work(self, request: Request, channel: socket.socket, position: Any, scratch: Path) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
        settle_worker(scratch)
        answering.seed_new_generators()
        note = partial(setattr, position, "value")
        with contextlib.suppress(EOFError, ConnectionError), channel.makefile("rb") as requests:
            pickle.load(requests)
            answering.send(channel.send, json.dumps({"held": {}}).encode())
            answering.converse(self.load(request, note), self.inputs, requests, channel.send, note)


@dataclass(frozen=True)
class ThisProcess:
    """A host for functions that exist only here, as a notebook's do. They cannot be loaded afresh."""

    namespace: Mapping[str, Any]
    inputs: Inputs
    grace_seconds = 0.0

    @contextlib.contextmanager
    def start(self, contents: Contents, request: Request) -> Iterator["_Session"]:
        yield _Session(from_namespace(self.namespace, request), self.inputs)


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
