"""A search on the terminal: its progress, and its result."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from mercer.views.finding_text import as_text
from mercer.views.terminal import console, plain

if TYPE_CHECKING:
    from mercer.api.finding import Finding

_PATIENCE = 0.7  # seconds before progress is shown
_MOST_PASTED = 40  # coordinates in a test that is printed unasked


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal's stderr once the search has gone on for a while. What the kernel prints is dropped."""
    started = next_update = time.perf_counter()
    screen, status = console(stderr=True), None

    def show(message: str) -> None:
        nonlocal next_update, status
        if (now := time.perf_counter()) < max(next_update, started + _PATIENCE) or not screen.is_terminal:
            return
        next_update = now + 0.1
        status = status or stack.enter_context(screen.status(""))
        status.update(f"{now - started:.0f} s, {message} (Ctrl-C to stop)")

    with ExitStack() as stack:
        sink = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
        stack.enter_context(redirect_stdout(sink))
        yield show


def show_finding(finding: "Finding", *, as_json: bool, with_test: bool) -> None:
    if as_json:
        print(json.dumps(finding.as_dict()))
        return
    screen = console()
    first, _, rest = as_text(finding).partition("\n")
    screen.print(first, style="bold red" if finding.faulty else "bold")
    screen.print(rest)
    if with_test and finding.faulty:
        if finding.points.size <= _MOST_PASTED:
            screen.print(f"\nA regression test:\n\n{plain(finding.regression_test().rstrip())}")
        else:
            screen.print("\nFor every point and weight, use --json, --save FILE.json or --test FILE.py.")
