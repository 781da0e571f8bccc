"""Work through a large matrix in runs of rows that stay in cache, on several cores."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

BLOCK_ENTRIES = 1 << 16  # 512 KiB
THREADED_ENTRIES = 1 << 21  # fewer do not repay starting threads
MAX_THREADS = 8  # more would only wait for the interpreter's lock

_all_cores = threading.Lock()  # a nested or overlapping call starts no threads, and leaves BLAS's limit alone


def runs(count: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def for_each_block(work: Callable[[slice], object], rows: int, columns: int, at_least: int = 1) -> None:
    """Call `work` on each block of rows of a matrix, in any order."""
    for_each(work, runs(rows, max(BLOCK_ENTRIES // columns + 1, at_least)), rows * columns)


def for_each(work: Callable[[T], object], parts: Iterable[T], entries: int) -> None:
    """Threads serve, since NumPy frees the interpreter's lock."""
    threads = _thread_count() if entries >= THREADED_ENTRIES and not _all_cores.locked() else 1
    if threads == 1:
        for part in parts:
            work(part)
        return
    from concurrent.futures import ThreadPoolExecutor

    # BLAS's own threads spin for a while after a product, and would take the cores from these.
    with _all_cores, blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, parts))


def _thread_count() -> int:
    """As many as NumPy's matrix products use, so that one setting limits both."""
    counts = (library["num_threads"] for library in blas().info())
    return min(max(counts, default=os.cpu_count() or 1), MAX_THREADS)


@cache
def blas() -> Any:
    """The controller of NumPy's BLAS threads. Finding the libraries takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
