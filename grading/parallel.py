"""Spread work over forked processes, which inherit properties and experiments that cannot be pickled."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")

_task: Callable[[int], Any]  # set in each worker


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    start: Callable[[int], Callable[[int], T]], count: int, workers: int
) -> Generator[tuple[int, T], None, None]:
    """Yield (index, task(index)) for each index below `count`, as they finish. Worker w's task is `start(w)`."""
    if workers == 1:
        yield from enumerate(map(start(0), range(count)))
        return
    context = multiprocessing.get_context("fork")
    numbers = context.SimpleQueue()
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(start, numbers))
    for number in range(workers):
        numbers.put(number)
    indices = iter(range(count))
    try:
        running = {pool.submit(_run, index) for index in itertools.islice(indices, 2 * workers)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            running |= {pool.submit(_run, index) for index in itertools.islice(indices, len(done))}
            yield from (future.result() for future in done)
    except BaseException:  # do not wait out a student's endless loop: the workers end once their sandboxes close
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()


def _start_worker(start: Callable[[int], Callable[[int], Any]], numbers: "multiprocessing.SimpleQueue[int]") -> None:
    global _task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process decides
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _task = start(numbers.get())


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> tuple[int, Any]:
    return index, _task(index)
