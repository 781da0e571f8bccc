"""Signs of life on a terminal's stderr, during long work."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from mercer.views.text import console

_PATIENCE = 0.7  # seconds before a search's progress is shown
_REFRESH = 0.1  # seconds between its updates


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A spinner, once the search has gone on for a while."""
    started = time.perf_counter()
    next_update = started + _PATIENCE
    screen = console(stderr=True)
    spinner = None

    def show(message: str) -> None:
        nonlocal next_update, spinner
        now = time.perf_counter()
        if now < next_update or not screen.is_terminal:
            return
        next_update = now + _REFRESH
        if spinner is None:
            spinner = stack.enter_context(screen.status(""))
        spinner.update(f"{now - started:.0f} s, {message} (Ctrl-C to stop)")

    with ExitStack() as stack:
        yield show


@contextmanager
def grading_bar(total: int) -> Iterator[Callable[[], None]]:
    """A bar with no thread of its own, since the workers are forked while it shows."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    screen = console(stderr=True)
    columns = ("Grading", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=screen, auto_refresh=False, transient=True, disable=not screen.is_terminal)
    try:
        with bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.update(task, advance=1, refresh=True)
    except KeyboardInterrupt:
        screen.print("Interrupted. Run the same command again to resume.")
        raise
