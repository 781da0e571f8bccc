"""Put one item's cases to a submission, in processes that may be lost, and find the simplest that shows a flaw."""

import contextlib
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from pydantic import TypeAdapter, ValidationError

from mercer.errors import InputError
from mercer.grading import hints
from mercer.grading.added.answers import Answer
from mercer.grading.added.contracts import call_on
from mercer.grading.flaws import Flaw, failure_in
from mercer.grading.helper_calls import HelperService
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Judge, are_right, split
from mercer.grading.results import Item
from mercer.grading.salvage.loader import MAX_PROBLEMS, MAX_TEXT, Problem, Request
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.wire import PATIENCE, Batch, CannotGrade, Garbled, Serve, Stopped
from mercer.grading.suite import Step, Suite
from mercer.properties.contracts.reducing import reduce_failure
from mercer.properties.model import Case, Failure
from mercer.properties.runners.cases import size
from mercer.runtime.calls import Call, quiet
from mercer.runtime.hypothesis_driver import falsify

MAX_LOST_LOADS = 12
MAX_REPORT_BYTES = 1 << 20

READABLE = (8, 160)  # the size of a case that needs no shrinking: its numbers, and its length as text
SHRINK_ATTEMPTS = 60
HYPOTHESIS_SHRINK_ATTEMPTS = 200  # it knows nothing of rows and columns, so it needs more
SHRINK_SECONDS = 1.0
SAMPLED = 12  # every twelfth case gives two or so for each property
CENTRED_CASES = 8  # on which a function is tried again with centred data


class Session(Protocol):
    """A submission that has been loaded afresh. Either method may raise `Stopped`."""

    def listen(self, seconds: float) -> bytearray:
        """The report on its loading."""

    def ask(self, batch: Batch, seconds: float, serve: Serve | None = None) -> bytearray:
        """The outcomes of the calls."""


class Host(Protocol):
    """Where submissions run: the sandbox, a worker on the student's machine, or the student's own process."""

    @property
    def grace_seconds(self) -> float:
        """For loading, beyond the limit."""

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
            report = _read_report(session.listen(self._request.seconds + self._host.grace_seconds))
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


class Examiner:
    """With a `service`, the item's faulty helpers are replaced."""

    def __init__(self, suite: Suite, judge: Judge, item: Item, service: HelperService | None = None) -> None:
        self._suite = suite
        self._judge = judge
        self._item = item
        self._service = service
        self._steps = suite.steps[item.name]
        self._seconds = suite.assignment.seconds

    def run(self, session: Session, *, stateful: bool = False) -> Flaw | None:
        return self._judge.flaw(self._item, self._ask(session, self._item.name, self._seconds), stateful=stateful)

    def sampled(self, session: Session) -> Flaw | None:
        """A failure on a few of its cases, for when one failure settles its mark."""
        steps = self._steps[::SAMPLED]
        with quiet():
            for step, outcomes in zip(
                steps, split(self._ask(session, _calls(*steps), self._seconds), steps), strict=True
            ):
                if failure := failure_in(self._item, step, outcomes, ()):
                    return Flaw(step, failure)
        return None

    def stopped(self, stop: Stopped) -> Flaw:
        step = self._steps[min(stop.position, len(self._steps) - 1)]
        calls = step.experiment.calls
        function = calls[0].function if calls else "the reference"
        return Flaw(step, Failure(step.prop.name, stop.status, str(stop), function, calls))

    def excused(self, sessions: Sessions, flaw: Flaw) -> Flaw:
        """After a stop at an edge, the ordinary cases run alone, in their share of the time."""
        if not flaw.is_stop:
            return flaw
        cases = list(zip(self._steps, self._suite.edges(self._item), strict=True))
        at_stop = next(edges for step, edges in cases if step is flaw.step)
        ordinary = [step for step, edges in cases if not edges]
        outcome = [flaw]

        def run(session: Session, item: Item) -> bool:
            message = self._ask(session, _calls(*ordinary), self._seconds * len(ordinary) / len(cases))
            if are_right(item, ordinary, message):
                outcome.append(flaw.found(edges=tuple(sorted(at_stop))))
            return False

        sessions.each([self._item] if at_stop and ordinary else [], run)
        return outcome[-1]

    def confirmed(self, session: Session, flaw: Flaw) -> Flaw | None:
        """The flaw on the simplest case found, if its own case fails again."""
        case = flaw.step.case
        if (failure := self._attempt(session, flaw, case, self._seconds)) is None:
            return None
        if flaw.cause != "failed" or flaw.step.is_stateful or "precision" in flaw.finding.blemishes:
            return flaw
        if self._item.added and any(map(operator.gt, flaw.step.size, READABLE)):  # it has no round corners to fail on
            case, failure = self._shrink_by_hypothesis(session, flaw, failure)
        elif flaw.step.size > READABLE:
            attempt = partial(self._attempt, session, flaw)
            case, failure = reduce_failure(flaw.step.prop, case, failure, attempt, SHRINK_ATTEMPTS)
        if not flaw.finding.hint and failure.kind == "wrong_value" and self._needs_centred_data(session):
            flaw = flaw.found(hint=hints.NOT_CENTRED)
        self._judge.confirm(flaw := replace(flaw, step=Step.of(flaw.step.prop, case), failure=failure))
        return flaw

    def _needs_centred_data(self, session: Session) -> bool:
        """Whether centring mends its failures on ordinary cases. The solution cannot show that: only the code can."""
        edges = self._suite.edges(self._item)
        ordinary = [step.experiment for step, at in zip(self._steps, edges, strict=True) if not at]
        tried = [(it.calls[0], it.judge) for it in ordinary if isinstance(it.judge, Answer)][-CENTRED_CASES:]

        def count_right(axes: Sequence[int]) -> int:
            """The result should not move with the data's mean; if points are rows, it may, as the mean itself does."""
            cases = [hints.centred(answer.case, axes) for _, answer in tried]
            calls = [(call_on(call, case),) for (call, _), case in zip(tried, cases, strict=True)]
            outcomes = wire.decode(self._ask(session, calls, self._seconds), len(calls))
            rights = [answer for _, answer in tried]
            if axes == (0,):
                rights = [hints.answer_on(answer, case) or answer for answer, case in zip(rights, cases, strict=True)]
            return sum(map(hints.accepts, rights, (outcome.result for outcome in outcomes)))

        with quiet(), contextlib.suppress(ValueError):  # its data have no such axis
            if tried and count_right(()) <= len(tried) - hints.ENOUGH:
                return any(count_right(axes) == len(tried) for axes in ((0,), (1,), (0, 1)))
        return False

    def _shrink_by_hypothesis(self, session: Session, flaw: Flaw, failure: Failure) -> tuple[Case, Failure]:
        """Only the instructor's strategy knows which smaller inputs are still allowed."""
        prop = flaw.step.prop

        def fails_alike(case: Case) -> tuple[Case, Failure] | None:
            try:
                found = self._attempt(session, flaw, case) if prop.admits is None or prop.admits(case) else None
            except InputError:  # the solution fails there too, on a case that nobody is graded by
                return None
            return (case, found) if found and found.kind == failure.kind else None

        with quiet():
            found = falsify(
                prop.strategy,
                fails_alike,
                examples=prop.examples,
                seed=self._suite.seed,
                shrink_attempts=HYPOTHESIS_SHRINK_ATTEMPTS,
            )
        return found if found and size(found[0]) <= flaw.step.size else (flaw.step.case, failure)

    def _attempt(self, session: Session, flaw: Flaw, case: Case, seconds: float = SHRINK_SECONDS) -> Failure | None:
        step = Step.of(flaw.step.prop, case)
        outcomes = split(self._ask(session, _calls(step), seconds), [step])[0]
        with quiet():
            return failure_in(self._item, step, outcomes, flaw.finding.overlooked)

    def _ask(self, session: Session, cases: str | Sequence[Sequence[Call]], seconds: float) -> bytearray:
        batch = Batch(cases, forbidden=self._item.forbidden)
        if self._service is None:
            return session.ask(batch, seconds)
        return session.ask(replace(batch, helpers=self._service.helpers), seconds * PATIENCE, self._service)


def _calls(*steps: Step) -> list[tuple[Call, ...]]:
    return [step.experiment.calls for step in steps]
