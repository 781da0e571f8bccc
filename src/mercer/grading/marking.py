"""Mark one submission: run each item's cases, make sure of each failure, then apply the rules of fairness."""

import difflib
from collections.abc import Collection
from dataclasses import replace

from mercer.grading.definitions import Definitions
from mercer.grading.examining import READABLE, Examiner, Host, Session, Sessions
from mercer.grading.flaws import Flaw, claim_status, is_in_circle, listed, merit, reached
from mercer.grading.follow_through import Retrial, retry, suspects
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Judge
from mercer.grading.results import Item, Mark, Marking
from mercer.grading.sandbox.wire import Stopped
from mercer.grading.suite import Suite
from mercer.properties.hints.mistakes import MISTAKES
from mercer.status import Status


class Marker:
    """It marks the items that the suite has cases for, and takes any others to be right."""

    def __init__(self, suite: Suite, judge: Judge, host: Host, contents: Contents) -> None:
        self._suite = suite
        self._judge = judge
        self._contents = contents
        self._assignment = suite.assignment
        self._items = [item for item in suite.assignment.items if item.name in suite.steps]
        self._functions = [item for item in self._items if not item.is_claim]
        self._sessions = Sessions(host, contents, suite.assignment.request)
        self._definitions = Definitions(contents.source)
        self._flaws: dict[str, Flaw] = {}
        self._unrun: dict[str, Mark] = {}
        self._unconfirmed: set[str] = set()
        self._helped: dict[str, tuple[str, ...]] = {}  # items that were judged with these helpers replaced
        self._waiting: dict[str, tuple[str, ...]] = {}  # and those whose helpers could not be

    def mark(self) -> Marking:
        self._sessions.each(self._items, self._run, self._record_stop)
        # One process served them all, so a failure may be the doing of an earlier function. Last first, then,
        # each must fail again in a new process; any that does not is run from the start with one to itself.
        seen = {name: same for name, flaw in self._flaws.items() if (same := self._judge.confirmed(flaw))}
        self._flaws |= seen
        doubted = [item for item in self._functions[::-1] if item.name not in seen and self._needs_confirming(item)]
        self._sessions.each(doubted, self._confirm)
        for item in [item for item in self._items if self._is_doubtful(item)]:
            self._sessions.each([item], lambda session, item: self._run(session, item, True), self._record_stop)
        for item in (item for item in self._items if item.name in self._flaws):
            self._flaws[item.name] = self._examiner(item).excused(self._sessions, self._flaws[item.name])
        self._follow_through()
        marks = {item.name: self._claim_mark(item) if item.is_claim else self._mark(item) for item in self._items}
        return Marking(marks, self._sessions.report.problems, self._contents.entries)

    def _examiner(self, item: Item) -> Examiner:
        return Examiner(self._suite, self._judge, item)

    def _status(self, name: str) -> Status:
        found = self._flaws.get(name) or self._unrun.get(name)
        return found.status if found else "passed"

    def _run(self, session: Session, item: Item, stateful: bool = False) -> bool:
        self._flaws.pop(item.name, None)
        self._unrun.pop(item.name, None)
        if obstacle := self._claim_obstacle(item.tests) if item.is_claim else self._obstacle(item):
            self._unrun[item.name] = obstacle
        elif flaw := self._examiner(item).run(session, stateful=stateful):
            self._flaws[item.name] = flaw
            if flaw.cause == "over_limit":  # what filled the memory may be a demo's, and may still be there
                self._sessions.leave_out_demos()
                return False
        return True

    def _claim_obstacle(self, functions: Collection[str]) -> Mark | None:
        stuck = {name for name, flaw in self._flaws.items() if flaw.cause not in ("failed", "over_limit")}
        lacking = [name for name in functions if name in stuck or name in self._unrun]
        return Mark("blocked", f"It needs {', '.join(lacking)}, which could not be run.") if lacking else None

    def _obstacle(self, item: Item) -> Mark | None:
        """Why a function cannot be run at all."""
        report = self._sessions.report
        if (name := next((each for each in item.defines or item.needs if each not in report.origins), None)) is None:
            return None if item.properties else Mark("inconclusive", "Only the grader has what it takes to check this.")
        if causes := [problem for problem in report.problems if name in problem.names]:
            return Mark("broken", f"{name} could not be defined. {causes[-1].message} ({causes[-1].where})")
        kind = "function or class" if item.added and item.added.scenario else "function"
        message = f"There is no {kind} named {name} in {', '.join(self._contents.entries)}."
        return Mark("missing", message, _near_miss(name, self._contents.functions, self._assignment.request.wanted))

    def _record_stop(self, item: Item, stop: Stopped) -> None:
        if stop.had_threads:  # an earlier function's may have used the time
            self._unconfirmed.add(item.name)
        self._flaws[item.name] = self._examiner(item).stopped(stop)

    def _needs_confirming(self, function: Item) -> bool:
        """A known mistake that accounts for every call leaves no room for another function's doing."""
        flaw = self._flaws.get(function.name)
        if flaw is None or flaw.cause in ("missing", "timed_out"):
            return False
        return flaw.step.size > READABLE or flaw.hint not in MISTAKES.get(
            function.form.lecture if function.form else "", ()
        )

    def _confirm(self, session: Session, item: Item) -> bool:
        flaw = self._flaws[item.name]
        if confirmed := self._examiner(item).confirmed(session, flaw):
            self._flaws[item.name] = confirmed
        else:
            self._unconfirmed.add(item.name)
        return flaw.cause != "over_limit"

    def _is_doubtful(self, item: Item) -> bool:
        """A claim's failure is beyond doubt only if a function that it needs has failed beyond doubt."""
        if not item.is_claim:
            return item.name in self._unconfirmed
        if item.name in self._unrun:
            return not self._unconfirmed.isdisjoint(item.tests)
        return item.name in self._flaws and (self._flaws.keys() - self._unconfirmed).isdisjoint(item.tests)

    def _faulty(self) -> list[str]:
        """The functions and methods, by the names under which they are defined."""
        failing = (item for item in self._functions if self._status(item.name) not in ("passed", "inconclusive"))
        return list(dict.fromkeys(name for item in failing for name in item.parts))

    def _follow_through(self) -> None:
        faulty = self._faulty()
        failing = (item for item in self._functions if item.name in self._flaws)
        helpers = {item.name: suspects(item, faulty, self._definitions) for item in failing}
        callers = [item for item in self._functions if helpers.get(item.name)]
        retrials = retry(self._suite, self._judge, self._sessions, callers, helpers)
        calls: dict[str, set[str]] = {}
        for item in callers:
            for name in item.parts:
                calls.setdefault(name, set()).update(retrials[item.name].helpers)
        for item in (item for item in callers if retrials[item.name].helpers):
            self._weigh(item, retrials[item.name], is_in_circle(calls, item.parts))
        remaining = self._faulty()
        for item in (item for item in callers if item.name in self._helped):  # name those that need mending
            behind = [*self._helped[item.name], *sorted(reached(calls, self._helped[item.name]))]
            self._helped[item.name] = tuple(dict.fromkeys(filter(remaining.__contains__, behind))) or (behind[0],)
        self._retry_claims(faulty)

    def _weigh(self, item: Item, retrial: Retrial, is_circular: bool) -> None:
        flaw = self._flaws[item.name]
        helpers = listed(retrial.helpers)
        if merit(retrial.status) < merit(flaw.status):  # it makes up for its helper's mistake
            return
        if is_circular:
            hint = f"It relies on {helpers}, which in turn relies on it. One of them has to do the work itself."
            self._flaws[item.name] = replace(flaw, hint=hint)
        elif not (retrial.was_helped and self._assignment.marking.follow_through):
            self._flaws[item.name] = replace(flaw, hint=f"It calls {helpers}, which is not right yet: mend that first.")
            self._waiting[item.name] = retrial.helpers
        else:
            self._accept(item, retrial)

    def _accept(self, item: Item, retrial: Retrial) -> None:
        self._helped[item.name] = retrial.helpers
        self._unrun.pop(item.name, None)
        self._flaws.pop(item.name, None)
        if retrial.flaw:
            self._flaws[item.name] = retrial.flaw

    def _retry_claims(self, faulty: Collection[str]) -> None:
        """The functions that a claim is about stay the student's own. Only their helpers and its tools are replaced."""
        claims = []
        mended = {}
        helpers = {}
        for claim in (item for item in self._items if item.is_claim and self._status(item.name) != "passed"):
            own = {name for item in self._functions if item.name in claim.subjects for name in item.defines}
            helpers[claim.name] = [name for name in faulty if name not in own]
            tools = (name for name in helpers[claim.name] if name in claim.needs and claim.tools)
            mended[claim.name] = [*tools, *(name for each in claim.tests for name in self._helped.get(each, ()))]
            if obstacle := self._claim_obstacle(claim.subjects):
                if claim.name in self._unrun:
                    self._unrun[claim.name] = obstacle
            elif mended[claim.name] and all(merit(self._status(name)) for name in claim.subjects):
                claims.append(claim)
        retrials = retry(self._suite, self._judge, self._sessions, claims, helpers)
        for claim in claims:
            if merit(retrials[claim.name].status) >= merit(self._status(claim.name)):
                self._accept(claim, replace(retrials[claim.name], helpers=tuple(dict.fromkeys(mended[claim.name]))))

    def _mark(self, item: Item) -> Mark:
        helpers = self._helped.get(item.name, ())
        cases = len(self._suite.steps[item.name])
        if flaw := self._flaws.get(item.name):
            flaw = flaw.blaming(self._faulty()) if item.is_claim else flaw
            origins = self._sessions.report.origins
            names = (flaw.failure.function, *item.needs)
            mark = flaw.mark(next(filter(None, map(origins.get, names)), self._assignment.file))
        elif item.name in self._unrun:
            mark = self._unrun[item.name]
        elif helpers:
            message = f"It is right once {listed(helpers)} is, so it earns its points. Mend {listed(helpers)}."
            mark = Mark("passed", message, cases=cases)
        else:
            return Mark("passed", cases=cases)
        shown = () if mark.status == "missing" else item.defines
        source = "\n\n\n".join(filter(None, map(self._definitions.text, shown)))
        return replace(mark, helpers=helpers, source=source, waits_for=self._waiting.get(item.name, ()))

    def _claim_mark(self, claim: Item) -> Mark:
        mark = self._mark(claim)
        statuses = {name: self._status(name) for name in claim.subjects}
        status = claim_status(mark.status, statuses.values(), self._assignment.marking.claims_need_right_functions)
        if status == mark.status:
            return mark
        if status == "blocked":
            wrong = listed(name for name, each in statuses.items() if not merit(each))
            return Mark(status, f"It rests on {wrong}, which is not right yet. Mend that, and this claim will count.")
        edges = (edge for name in claim.subjects if name in self._flaws for edge in self._flaws[name].edge_words)
        return replace(mark, status=status, edges=tuple(dict.fromkeys(edges)) if status == "edge_only" else ())


def _near_miss(name: str, defined: set[str], wanted: Collection[str]) -> str:
    if name in defined:
        return "It is defined, but not at the top level of the file that was graded."
    spellings = {each.lower(): each for each in sorted(defined.difference(wanted))}
    close = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.9)
    return f"You define {spellings[close[0]]}. The name must match exactly." if close else ""
