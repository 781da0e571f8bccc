"""Mark one submission: run each function's cases in the sandbox, and start afresh whenever the process is lost."""

import contextlib
import difflib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from pydantic import TypeAdapter, ValidationError

from mercer.grading.assignment import Item
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Finding, Judge, split
from mercer.grading.results import Marking, Verdict
from mercer.grading.salvage.loader import MAX_PROBLEMS, MAX_TEXT, Problem
from mercer.grading.sandbox.client import Child, Sandbox, worth_preloading
from mercer.grading.sandbox.stops import CannotGrade, Garbled, Stopped
from mercer.grading.suite import Step, Suite
from mercer.properties.hints.mistakes import MISTAKES
from mercer.properties.model import Case, Failure, evaluate
from mercer.properties.running import reduce_failure

MAX_LOST_LOADS = 12
MAX_REPORT_BYTES = 1 << 20
READABLE = (8, 160)  # the size of a case that needs no shrinking: its numbers, and its length as text
SHRINK_ATTEMPTS = 60
SHRINK_SECONDS = 1.0


@dataclass(frozen=True)
class _LoadReport:
    origins: dict[str, str]
    problems: tuple[Problem, ...]


_LOAD_REPORT = TypeAdapter(_LoadReport)


class Marker:
    def __init__(self, suite: Suite, judge: Judge, sandbox: Sandbox, contents: Contents) -> None:
        self._suite, self._judge, self._sandbox, self._contents = suite, judge, sandbox, contents
        self._request = suite.assignment.request
        self._preload = worth_preloading(contents.source)
        self._report: _LoadReport | None = None
        self._findings: dict[str, Finding] = {}
        self._unrun: dict[str, Verdict] = {}
        self._unconfirmed: set[str] = set()

    def mark(self) -> Marking:
        items = self._suite.assignment.items
        self._each(items, self._run, self._record_stop)
        # One process served them all, so a failure may be the doing of an earlier function. Last first, then,
        # each must fail again in a new process; any that does not is run from the start with one to itself.
        self._each(filter(self._needs_confirming, self._suite.assignment.functions[::-1]), self._confirm)
        for item in [item for item in items if self._is_doubtful(item)]:
            self._each([item], lambda child, item: self._run(child, item, stateful=True), self._record_stop)
        report = self._report or _LoadReport({}, ())
        return Marking(
            {item.name: self._verdict(item, report) for item in items}, report.problems, self._contents.entries
        )

    def _each(
        self,
        items: Iterable[Item],
        work: Callable[[Child, Item], bool],
        on_stop: Callable[[Item, Stopped], None] = lambda item, stop: None,
    ) -> None:
        """Do `work` on each item, in a new process after each stop and whenever it returns False."""
        pending = deque(items)
        while pending:
            item = None
            try:
                with self._loaded() as child:
                    while pending and work(child, item := pending.popleft()):
                        pass
            except Stopped as stop:
                if item is None:
                    self._leave_out_statement(stop)
                else:
                    on_stop(item, stop)

    @contextlib.contextmanager
    def _loaded(self) -> Iterator[Child]:
        job = ("load", self._contents.entries, self._request)
        with self._sandbox.child(self._contents.files, job, self._preload) as child:
            report = _read_report(child.listen(self._request.seconds + 2))  # the loader's own timer comes first
            self._report = self._report or report
            yield child

    def _leave_out_statement(self, stop: Stopped) -> None:
        fatal = self._request.fatal
        if stop.position in fatal or len(fatal) >= MAX_LOST_LOADS:
            raise CannotGrade(f"its top-level code {stop}, however often it was tried")
        self._request = replace(self._request, fatal={**fatal, stop.position: str(stop)}, run_demos=not fatal)

    def _run(self, child: Child, item: Item, *, stateful: bool = False) -> bool:
        self._findings.pop(item.name, None)
        self._unrun.pop(item.name, None)
        if obstacle := self._obstacle(item):
            self._unrun[item.name] = obstacle
        elif finding := self._judge.finding(item, child.ask(item.name, self._request.seconds), stateful=stateful):
            self._findings[item.name] = finding
            if finding.status == "over_limit":  # what filled the memory may be a demo's, and may still be there
                self._request = replace(self._request, run_demos=False)
                return False
        return True

    def _obstacle(self, item: Item) -> Verdict | None:
        """Why an item cannot be run at all."""
        if item.is_claim:
            stuck = {name for name, each in self._findings.items() if each.status not in ("failed", "over_limit")}
            lacking = [name for name in item.needs if name in stuck or name in self._unrun]
            return Verdict("blocked", f"It needs {', '.join(lacking)}, which could not be run.") if lacking else None
        if self._report is None or item.name in self._report.origins:
            return None
        if causes := [problem for problem in self._report.problems if item.name in problem.names]:
            return Verdict("broken", f"{item.name} could not be defined. {causes[-1].message} ({causes[-1].where})")
        message = f"There is no function named {item.name} in {', '.join(self._contents.entries)}."
        return Verdict("missing", message, self._near_miss(item.name))

    def _near_miss(self, name: str) -> str:
        defined = self._contents.functions
        if name in defined:
            return "It is defined, but not at the top level of the file that was graded."
        spellings = {each.lower(): each for each in sorted(defined.difference(self._request.wanted))}
        close = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.9)
        return f"You define {spellings[close[0]]}. The name must match exactly." if close else ""

    def _record_stop(self, item: Item, stop: Stopped) -> None:
        if stop.had_threads:  # an earlier function's may have used the time
            self._unconfirmed.add(item.name)
        steps = self._suite.steps[item.name]
        step = steps[min(stop.position, len(steps) - 1)]
        calls = step.experiment.calls
        self._findings[item.name] = Finding(
            step, Failure(step.prop.name, stop.status, str(stop), calls[0].function, calls)
        )

    def _needs_confirming(self, function: Item) -> bool:
        """A known mistake that accounts for every call leaves no room for another function's doing."""
        finding = self._findings.get(function.name)
        if finding is None or finding.status in ("missing", "timed_out"):
            return False
        return finding.step.size > READABLE or finding.hint not in MISTAKES.get(function.lecture_name or "", ())

    def _confirm(self, child: Child, item: Item) -> bool:
        finding = self._findings[item.name]
        prop, case = finding.step.prop, finding.step.case

        def attempt(case: Case, seconds: float = SHRINK_SECONDS) -> Failure | None:
            step = Step(prop, case, prop.design(**case))
            return evaluate(prop, step.experiment, split(child.ask([step.experiment.calls], seconds), [step])[0])

        if (failure := attempt(case, self._request.seconds)) is None:
            self._unconfirmed.add(item.name)
        elif finding.status == "failed" and not finding.step.is_stateful:
            if finding.step.size > READABLE:
                case, failure = reduce_failure(prop, case, failure, attempt, SHRINK_ATTEMPTS)
            self._findings[item.name] = replace(finding, failure=failure)
        return finding.status != "over_limit"

    def _is_doubtful(self, item: Item) -> bool:
        """A claim's failure is beyond doubt only if a function that it needs has failed beyond doubt."""
        if not item.is_claim:
            return item.name in self._unconfirmed
        if item.name in self._unrun:
            return not self._unconfirmed.isdisjoint(item.needs)
        return item.name in self._findings and (self._findings.keys() - self._unconfirmed).isdisjoint(item.needs)

    def _verdict(self, item: Item, report: _LoadReport) -> Verdict:
        if finding := self._findings.get(item.name):
            finding = finding.blaming(self._findings)
            return finding.verdict(report.origins.get(finding.failure.function, self._suite.assignment.file))
        return self._unrun.get(item.name, Verdict("passed"))


def _read_report(message: bytearray) -> _LoadReport:
    """The student's code has already run in the process that sent this."""
    try:
        report = _LOAD_REPORT.validate_json(message[:MAX_REPORT_BYTES])
    except ValidationError:
        raise Garbled from None
    texts = [*report.origins.values(), *(text for each in report.problems for text in (each.message, each.source))]
    if len(report.problems) > MAX_PROBLEMS or any(len(text) > MAX_TEXT for text in texts):
        raise Garbled
    return report
