"""Set up the process for thousands of matrices of a few hundred rows."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import Any

_LARGEST_REUSED = 31 << 20  # bytes; glibc does not raise its threshold beyond 32 MiB
_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")


def ask_for_one_thread() -> None:
    """Before NumPy loads, so that no thread is started and no library need be found later."""
    for name in _THREADS:
        os.environ.setdefault(name, "1")


@contextmanager
def tuned_for_many_matrices() -> Iterator[None]:
    """One BLAS thread: more cost more than they save at this size, and far more on a busy machine."""
    import numpy as np

    # glibc gives each large block fresh pages, which cost more than the arithmetic done in them. Once it has seen a
    # block freed, it reuses the memory of any smaller one (see M_MMAP_THRESHOLD in mallopt(3)).
    np.empty(_LARGEST_REUSED, dtype=np.uint8)
    has_one = all(os.environ.get(name) == "1" for name in _THREADS)
    with nullcontext() if has_one else _blas_libraries(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _blas_libraries(modules_loaded: int) -> Any:
    """Finding them takes milliseconds, so it is done again only after an import, which may have brought another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
