"""Set up the process for thousands of matrices of a few hundred rows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

_LARGEST_REUSED = 31 << 20  # bytes; glibc does not raise its threshold beyond 32 MiB


@contextmanager
def tuned_for_many_matrices() -> Iterator[None]:
    """One BLAS thread: more cost more than they save at this size, and far more on a busy machine."""
    # glibc gives each large block fresh pages, which cost more than the arithmetic done in them. Once it has seen a
    # block freed, it reuses the memory of any smaller one (see M_MMAP_THRESHOLD in mallopt(3)).
    np.empty(_LARGEST_REUSED, dtype=np.uint8)
    with _blas_libraries(len(sys.modules)).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _blas_libraries(modules_loaded: int) -> Any:
    """Finding them takes milliseconds, so it is done again only after an import, which may have brought another."""
    return ThreadpoolController().select(user_api="blas")
