"""What has been judged already, so that no worker judges the same answer again."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mercer.properties.edges import Edge

REMEMBERED = 100_000  # digests of each kind, at about 200 bytes each


class Finding(NamedTuple):
    """What is wrong with the answers to one item's cases."""

    position: int  # of the case that shows it best
    failed_cases: int
    hint: str
    edges: Sequence[Edge]


class Findings:
    """With a `log`, each process that inherits that descriptor learns what the others have found."""

    def __init__(self, log: int | None = None) -> None:
        self._log, self._read = log, 0
        self._of_items: dict[str, Finding | None] = {}  # by the digest of all the answers; None if they are right
        self.accepted: set[str] = set()  # the digests of right answers to single cases

    def is_right(self, digest: str) -> bool:
        return digest in self._of_items and self._of_items[digest] is None

    def of(self, digest: str) -> Finding | None:
        return self._of_items.get(digest)

    def add(self, digest: str, finding: Finding | None, accepted: Sequence[str]) -> None:
        self._learn(digest, finding, accepted)
        if self._log is not None:
            os.write(self._log, f"{json.dumps([digest, finding, accepted])}\n".encode())

    def catch_up(self) -> None:
        if self._log is None:
            return
        *lines, _unfinished = os.pread(self._log, os.fstat(self._log).st_size - self._read, self._read).split(b"\n")
        for line in lines:
            self._read += len(line) + 1
            with contextlib.suppress(json.JSONDecodeError):  # cut short by a full disk: it is judged again
                self._learn(*json.loads(line))

    def _learn(self, digest: str, finding: Sequence[Any] | None, accepted: Sequence[str]) -> None:
        for memory in (self._of_items, self.accepted):
            if len(memory) >= REMEMBERED:
                memory.clear()
        self._of_items[digest] = None if finding is None else Finding(*finding)
        self.accepted.update(accepted)


@contextlib.contextmanager
def shared_findings() -> Iterator[Findings]:
    """For forked workers. The log has no name and the sandbox does not inherit it, so no submission can reach it."""
    with tempfile.TemporaryFile() as log:  # they share its offset, so each write lands whole at the end
        yield Findings(log.fileno())
