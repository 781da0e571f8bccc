"""What has been judged already, so that no worker judges the same answer again."""

import contextlib
import io
import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mercer.properties.edges import Edge
from mercer.properties.model import Case, Failure

REMEMBERED = 100_000  # digests of each kind, at about 200 bytes each
REMEMBERED_FAILURES = 2_000  # each holds one wrong result


@dataclass(frozen=True)
class Finding:
    """What is wrong with the answers to one item's cases."""

    position: int  # of the case that shows it best
    failed_cases: int
    hint: str
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Known:
    """By the digests of answers."""

    items: dict[str, Finding | None] = field(default_factory=dict)  # None if all its answers are right
    right_cases: dict[str, None] = field(default_factory=dict)
    confirmed: dict[str, tuple[Case, Failure]] = field(default_factory=dict)  # the simplest form of an item's failure


class Findings:
    """With a `log`, each process that inherits that descriptor learns what the others have found."""

    def __init__(self, log: int | None = None) -> None:
        self._log, self._read, self._known = log, 0, Known()

    def known(self) -> Known:
        if self._log is not None and (unread := os.fstat(self._log).st_size - self._read):
            start, records = self._read, io.BytesIO(os.pread(self._log, unread, self._read))
            with contextlib.suppress(EOFError, pickle.UnpicklingError):  # the last may be only half written
                while True:
                    self._learn(pickle.load(records))
                    self._read = start + records.tell()
        return self._known

    def add(self, new: Known) -> None:
        self._learn(new)
        if self._log is not None and os.write(self._log, record := pickle.dumps(new)) < len(record):
            raise OSError(f"there is no room left in {tempfile.gettempdir()}")

    def _learn(self, new: Known) -> None:
        remember(self._known.items, new.items, REMEMBERED)
        remember(self._known.right_cases, new.right_cases, REMEMBERED)
        remember(self._known.confirmed, new.confirmed, REMEMBERED_FAILURES)


def remember(memory: dict[str, Any], new: Mapping[str, Any], most: int) -> None:
    if new and len(memory) >= most:
        memory.clear()
    memory.update(new)


@contextlib.contextmanager
def shared_findings() -> Iterator[Findings]:
    """For forked workers. The log has no name and the sandbox does not inherit it, so no submission can reach it."""
    with tempfile.TemporaryFile() as log:  # they share its offset, so each write lands whole at the end
        yield Findings(log.fileno())
