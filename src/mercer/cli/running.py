"""How a command runs users' code, and how it ends."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from mercer.status import Status
from mercer.views.text import say

if TYPE_CHECKING:
    from mercer.views.showing import Shown

_EXIT_STATUSES: dict[Status, int] = {"passed": 0, "failed": 1, "inconclusive": 3}

CutShort = Callable[[bool, str], dict[str, Any]]  # whether the kernel was stuck, and what happened -> the JSON's fields


def supervised_run(as_json: bool, cut_short: CutShort, died: str = "RAISED") -> AbstractContextManager[None]:
    """Give a verdict even if the kernel takes the process down, or cannot be interrupted."""
    from mercer.runtime.supervisor import supervised

    def report(stuck: bool, detail: str) -> None:
        if as_json:
            print(json.dumps({"version": 1, **cut_short(stuck, detail)}))
        else:
            print(f"{'INCONCLUSIVE' if stuck else died}: {detail}.")

    return supervised(report)


@contextmanager
def shown_after(result: "Shown", as_json: bool, postscript: str = "") -> Iterator[None]:
    """For writing a result's files: a closed pipe cannot lose them, and a failure to write cannot lose the result."""
    from mercer.views.showing import show_result

    try:
        yield
    finally:
        show_result(result, as_json)
        if postscript and not as_json:
            say("", postscript)


def exit_for(result: "Shown") -> NoReturn:
    from mercer.views.showing import status_of

    sys.exit(_EXIT_STATUSES[status_of(result)])


def finish(result: "Shown", as_json: bool) -> NoReturn:
    """Show the result, and exit with its status."""
    from mercer.views.showing import show_result

    show_result(result, as_json)
    exit_for(result)
