"""A search on the terminal: its progress, and its result."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from mercer.views.finding_json import as_dict
from mercer.views.finding_model import Described
from mercer.views.finding_test import has_test, regression_test
from mercer.views.finding_text import as_text
from mercer.views.terminal import console, plain

_PATIENCE = 0.7  # seconds before progress is shown
_MOST_PASTED = 16  # points in a test that is printed unasked
_WIDEST = 160  # characters in its lines


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal's stderr once the search has gone on for a while."""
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
        yield show


def show_finding(finding: Described, *, as_json: bool, with_test: bool) -> None:
    if as_json:
        print(json.dumps(as_dict(finding)))
        return
    screen = console()
    first, _, rest = as_text(finding).partition("\n")
    screen.print(first, style="bold red" if finding.faulty else "bold")
    screen.print(rest)
    if with_test and has_test(finding):
        test = regression_test(finding) if len(finding.points) <= _MOST_PASTED else None
        if test and max(map(len, test.splitlines())) <= _WIDEST:
            screen.print(f"\nA regression test:\n\n{plain(test.rstrip())}")
        else:
            screen.print("\nFor every point and weight, use --json, --save FILE.json or --test FILE.py.")
