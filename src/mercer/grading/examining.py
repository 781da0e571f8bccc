"""Put one item's cases to a submission, and find the simplest that shows a flaw."""

import operator
from dataclasses import replace

from mercer.errors import InputError
from mercer.grading.flaws import Flaw
from mercer.grading.helper_calls import HelperService
from mercer.grading.items import Item
from mercer.grading.judging import Judge, are_right, split
from mercer.grading.sandbox.stops import Stopped
from mercer.grading.sandbox.wire import PATIENCE, Question
from mercer.grading.sessions import Session, Sessions
from mercer.grading.suite import Step, Suite
from mercer.properties.model import Case, Failure, Property, evaluate
from mercer.properties.runners.cases import size
from mercer.properties.running import reduce_failure
from mercer.runtime.calls import Call, quiet
from mercer.runtime.hypothesis_driver import falsify

READABLE = (8, 160)  # the size of a case that needs no shrinking: its numbers, and its length as text
SHRINK_ATTEMPTS = 60
HYPOTHESIS_SHRINK_ATTEMPTS = 200  # it knows nothing of rows and columns, so it needs more
SHRINK_SECONDS = 1.0


class Examiner:
    """With a `service`, the item's faulty helpers are replaced."""

    def __init__(self, suite: Suite, judge: Judge, item: Item, service: HelperService | None = None) -> None:
        self._suite, self._judge, self._item, self._service = suite, judge, item, service
        self._steps = suite.steps[item.name]
        self._seconds = suite.assignment.seconds

    def run(self, session: Session, *, stateful: bool = False) -> Flaw | None:
        return self._judge.flaw(self._item, self._ask(session, self._item.name, self._seconds), stateful=stateful)

    def stopped(self, stop: Stopped) -> Flaw:
        step = self._steps[min(stop.position, len(self._steps) - 1)]
        calls = step.experiment.calls
        failure = Failure(step.prop.name, stop.status, str(stop), calls[0].function, calls)
        return Flaw(step, failure)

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
            if are_right(ordinary, message):
                outcome.append(replace(flaw, edges=tuple(sorted(at_stop))))
            return False

        sessions.each([self._item] if at_stop and ordinary else [], run)
        return outcome[-1]

    def confirmed(self, session: Session, flaw: Flaw) -> Flaw | None:
        """The flaw on the simplest case found, if its own case fails again."""
        prop, case = flaw.step.prop, flaw.step.case
        if (failure := self._attempt(session, prop, case, self._seconds)) is None:
            return None
        if flaw.cause != "failed" or flaw.step.is_stateful:
            return flaw
        if self._item.added and any(map(operator.gt, flaw.step.size, READABLE)):  # it has no round corners to fail on
            case, failure = self._shrink_by_hypothesis(session, flaw, failure)
        elif flaw.step.size > READABLE:
            case, failure = self._shrink(session, flaw, failure)
        self._judge.confirm(flaw := replace(flaw, step=Step.of(prop, case), failure=failure))
        return flaw

    def _shrink(self, session: Session, flaw: Flaw, failure: Failure) -> tuple[Case, Failure]:
        prop = flaw.step.prop
        return reduce_failure(
            prop, flaw.step.case, failure, lambda case: self._attempt(session, prop, case), SHRINK_ATTEMPTS
        )

    def _shrink_by_hypothesis(self, session: Session, flaw: Flaw, failure: Failure) -> tuple[Case, Failure]:
        """Only the instructor's strategy knows which smaller inputs are still allowed."""
        prop = flaw.step.prop

        def fails_alike(case: Case) -> tuple[Case, Failure] | None:
            try:
                found = self._attempt(session, prop, case) if prop.admits is None or prop.admits(case) else None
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

    def _attempt(self, session: Session, prop: Property, case: Case, seconds: float = SHRINK_SECONDS) -> Failure | None:
        step = Step.of(prop, case)
        outcomes = split(self._ask(session, _calls(step), seconds), [step])[0]
        with quiet():
            return evaluate(prop, step.experiment, outcomes)

    def _ask(self, session: Session, cases: str | list[tuple[Call, ...]], seconds: float) -> bytearray:
        if self._service is None:
            return session.ask(Question(cases), seconds)
        return session.ask(Question(cases, self._service.helpers), seconds * PATIENCE, self._service)


def _calls(*steps: Step) -> list[tuple[Call, ...]]:
    return [step.experiment.calls for step in steps]
