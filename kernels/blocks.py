"""Work through a large matrix in runs of rows that stay in cache, on several cores."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

BLOCK_ENTRIES = 1 << 16  # 512 KiB
THREADED_BLOCKS = 4  # fewer do not repay starting a thread
MAX_THREADS = 8  # more would only wait for the interpreter's lock


def runs(count: int, length: int) -> list[slice]:
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def for_each_block(work: Callable[[slice], object], rows: int, columns: int) -> None:
    """Call `work` on each block of rows, in any order. NumPy frees the interpreter's lock while it computes."""
    blocks = runs(rows, BLOCK_ENTRIES // columns + 1)
    threads = _thread_count() if len(blocks) >= THREADED_BLOCKS else 1
    if threads == 1:
        for block in blocks:
            work(block)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, blocks))


def _thread_count() -> int:
    """As many as NumPy's matrix products use, so that one setting limits both."""
    counts = (library["num_threads"] for library in blas().info())
    return min(max(counts, default=os.cpu_count() or 1), MAX_THREADS)


@cache
def blas() -> Any:
    """The controller of NumPy's BLAS threads. Finding the libraries takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
