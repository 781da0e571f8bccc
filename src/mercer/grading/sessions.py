"""The processes in which one submission runs: a new one whenever the last is lost, or may have been spoilt."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from pydantic import TypeAdapter, ValidationError

from mercer.grading.intake.contents import Contents
from mercer.grading.items import Item
from mercer.grading.salvage.loader import MAX_PROBLEMS, MAX_TEXT, Problem, Request
from mercer.grading.sandbox.stops import CannotGrade, Garbled, Stopped
from mercer.grading.sandbox.wire import Question, Serve

MAX_LOST_LOADS = 12
MAX_REPORT_BYTES = 1 << 20
LOAD_GRACE_SECONDS = 2  # so that the loader's own timer comes first


class Session(Protocol):
    """A submission that has been loaded afresh. Either method may raise `Stopped`."""

    def listen(self, seconds: float) -> bytearray:
        """The report on its loading."""

    def ask(self, request: Question, seconds: float, serve: Serve | None = None) -> bytearray:
        """The outcomes of the calls."""


class Host(Protocol):
    """Where submissions run: the sandbox, or a student's own process."""

    def start(self, contents: Contents, request: Request) -> contextlib.AbstractContextManager[Session]: ...


@dataclass(frozen=True)
class LoadReport:
    origins: dict[str, str]  # for each function that was found, its file
    problems: tuple[Problem, ...]


_LOAD_REPORT = TypeAdapter(LoadReport)


class Sessions:
    def __init__(self, host: Host, contents: Contents, request: Request) -> None:
        self._host, self._contents, self._request = host, contents, request
        self._report: LoadReport | None = None

    @property
    def report(self) -> LoadReport:
        return self._report or LoadReport({}, ())

    def each(
        self,
        items: Iterable[Item],
        work: Callable[[Session, Item], bool],
        on_stop: Callable[[Item, Stopped], None] = lambda item, stop: None,
    ) -> None:
        """Do `work` on each item, in a new session after each stop and whenever it returns False."""
        pending = deque(items)
        while pending:
            item = None
            try:
                with self._loaded() as session:
                    while pending and work(session, item := pending.popleft()):
                        pass
            except Stopped as stop:
                if item is None:
                    self._leave_out_statement(stop)
                else:
                    on_stop(item, stop)

    def leave_out_demos(self) -> None:
        self._request = replace(self._request, run_demos=False)

    @contextlib.contextmanager
    def _loaded(self) -> Iterator[Session]:
        with self._host.start(self._contents, self._request) as session:
            report = _read_report(session.listen(self._request.seconds + LOAD_GRACE_SECONDS))
            self._report = self._report or report
            yield session

    def _leave_out_statement(self, stop: Stopped) -> None:
        fatal = self._request.fatal
        if stop.position in fatal or len(fatal) >= MAX_LOST_LOADS:
            raise CannotGrade(f"its top-level code {stop}, however often it was tried")
        self._request = replace(self._request, fatal={**fatal, stop.position: str(stop)}, run_demos=not fatal)


def _read_report(message: bytearray) -> LoadReport:
    """The student's code has already run in the process that sent this."""
    try:
        report = _LOAD_REPORT.validate_json(message[:MAX_REPORT_BYTES])
    except ValidationError:
        raise Garbled from None
    texts = [*report.origins.values(), *(text for each in report.problems for text in (each.message, each.source))]
    if len(report.problems) > MAX_PROBLEMS or any(len(text) > MAX_TEXT for text in texts):
        raise Garbled
    return report
