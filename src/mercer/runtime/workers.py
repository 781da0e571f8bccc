"""Worker processes that may hang or die without taking the run along.

The standard pools cannot end one task, and they take a worker's `os._exit(0)` for the end of the whole pool.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # only Linux forks safely

T = TypeVar("T")

_NO_DEADLINE = 1e6  # seconds; the sandbox keeps its own limits, in CPU time
_NEW_OBJECTS = 300_000  # between collections: some tens of megabytes of garbage at most


@dataclass(frozen=True)
class CutShort:
    """In place of a task's result. With no exit status, its time ran out."""

    status: int | None


def core_count() -> int:
    """The cores that this process may use, which in a container or a batch job are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def settle_worker(scratch: Path) -> None:
    """Prepare a worker to run users' code: one thread, no window, no output, and temporary files under `scratch`."""
    threadpool_limits(1)
    os.environ |= {"MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"}  # plt.show() must not wait for a window
    sys.dont_write_bytecode = True
    tempfile.tempdir = str(scratch)  # so that a worker which is killed leaves nothing behind
    with Path(os.devnull).open("wb") as sink:
        os.dup2(sink.fileno(), 1)  # compiled code prints past sys.stdout, and would spoil --json


@contextmanager
def _without_main() -> Iterator[None]:
    """A spawned process would first run the user's script again, with its call of Mercer. It needs nothing from it."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def start_process(target: Callable[..., object], *arguments: Any) -> Any:
    """It ends if this one does. Where processes are not forked, the arguments are pickled."""
    context: Any = multiprocessing.get_context(START_METHOD)
    process = context.Process(target=_run_with_parent, args=(target, *arguments))
    with nullcontext() if START_METHOD == "fork" else _without_main():
        process.start()
    return process


class _Worker:
    def __init__(self, start: Callable[[], Callable[[int], object]]) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = start_process(_serve, start, theirs)

    def assign(self, task: int, seconds: float) -> None:
        self.task = task
        self.deadline = time.monotonic() + seconds
        self.pipe.send(task)

    def answer(self) -> object:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(1)
            return CutShort(self.process.exitcode or 0)

    def end(self) -> None:
        self.process.kill()
        self.process.join()


def run_tasks(
    start: Callable[[], Callable[[int], object]],
    tasks: Iterable[int],
    workers: int,
    seconds: float,
    eager: bool = False,
) -> Generator[tuple[int, Any], None, None]:
    """Each task with its result, as they finish. A worker calls `start` once, for the function that runs tasks.

    `tasks` is read only when a worker is free, so it can depend on the results so far. If `eager`, a worker gets
    its next task before the caller sees its last result.
    """
    pending = iter(tasks)
    everyone = []
    idle: list[_Worker] = []
    busy: list[_Worker] = []
    try:
        while True:
            while len(busy) < workers and (task := next(pending, None)) is not None:
                if not idle:
                    everyone.append(fresh := _Worker(start))
                    idle.append(fresh)
                busy.append(idle.pop())
                busy[-1].assign(task, seconds)
            if not busy:
                return
            worker = min(busy, key=lambda worker: worker.deadline)
            ready = wait([worker.pipe for worker in busy], max(worker.deadline - time.monotonic(), 0))
            worker = next((other for other in busy if other.pipe in ready), worker)
            done = worker.task
            result = worker.answer() if ready else CutShort(None)
            busy.remove(worker)
            if isinstance(result, BaseException):
                raise result
            if isinstance(result, CutShort):
                worker.end()
            elif eager and (task := next(pending, None)) is not None:
                worker.assign(task, seconds)
                busy.append(worker)
            else:
                idle.append(worker)
            yield done, result
    finally:
        for worker in everyone:
            worker.end()


def _serve(start: Callable[[], Callable[[int], object]], pipe: Any) -> None:
    try:
        run = start()
        while True:
            pipe.send(run(pipe.recv()))
    except (EOFError, KeyboardInterrupt):
        pass
    except Exception as error:
        pipe.send(error)


def _run_with_parent(target: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if torch := sys.modules.get("torch"):  # it would wait for ever for threads that were not forked
        torch.set_num_threads(1)
    target(*arguments)


def _end_with_parent() -> None:
    """A parent that is killed cannot end its workers, and one of them may be in an endless loop."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def worker_count(wanted: int | None = None) -> int:
    """One for each core by default. Only Linux forks safely."""
    return (wanted or core_count()) if sys.platform == "linux" else 1


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """The cases are many small objects that live to the end, and each collection would visit them again."""
    before = gc.get_threshold()
    gc.freeze()  # the modules: a collection in a worker would also copy each page that it visits
    gc.set_threshold(_NEW_OBJECTS, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.unfreeze()


def spread(
    start: Callable[[int], Callable[[int], T]], count: int, workers: int
) -> Generator[tuple[int, T], None, None]:
    """Yield (index, task(index)) for each index below `count`, as they finish. Worker w's task is `start(w)`."""
    if workers == 1:
        yield from enumerate(map(start(0), range(count)))
        return
    numbers = multiprocessing.get_context("fork").SimpleQueue()
    for number in range(workers):
        numbers.put(number)

    results = run_tasks(lambda: start(numbers.get()), range(count), workers, _NO_DEADLINE, eager=True)
    with closing(results):
        for index, result in results:
            if isinstance(result, CutShort):
                raise OSError(f"a worker process ended with status {result.status}: run the command again to resume")
            yield index, result
