"""Spread work over forked workers, which inherit properties and experiments that cannot be pickled."""

import contextlib
import gc
import multiprocessing
import sys
from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

from mercer.runtime.workers import CutShort, core_count, run_tasks

T = TypeVar("T")

_NO_DEADLINE = 1e6  # seconds; the sandbox keeps its own limits, in CPU time
_NEW_OBJECTS = 300_000  # between collections: some tens of megabytes of garbage at most


def worker_count(wanted: int | None = None) -> int:
    """One for each core by default. Only Linux forks safely."""
    return (wanted or core_count()) if sys.platform == "linux" else 1


@contextlib.contextmanager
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
    with contextlib.closing(results):
        for index, result in results:
            if isinstance(result, CutShort):
                raise OSError(f"a worker process ended with status {result.status}: run the command again to resume")
            yield index, result
