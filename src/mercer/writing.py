"""Write a file whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO


@contextlib.contextmanager
def writing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Write beside `path`, then take its place. Text that cannot be encoded is spelled out."""
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
