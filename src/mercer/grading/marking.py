"""Mark one submission: run each item's cases, make sure of each failure, then apply the rules of fairness."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from mercer.grading.definitions import Definitions
from mercer.grading.examining import READABLE, Examiner, Host, Session, Sessions
from mercer.grading.flaws import Flaw, claim_status, merit
from mercer.grading.helper_calls import HelperService
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Judge
from mercer.grading.mistakes import MISTAKES
from mercer.grading.results import BLEMISHES, Blemish, Item, Mark, Marking, listed
from mercer.grading.salvage.imports import FORBIDDEN_IMPORT
from mercer.grading.sandbox.wire import PATIENCE, Stopped
from mercer.grading.suite import Suite
from mercer.status import Status

Helpers = Mapping[str, Sequence[str]]  # for each item, some functions and methods

_UNDEFINED = re.compile(r"NameError: name '(\w+)'")


@dataclass(frozen=True)
class Retrial:
    """An item that was judged again with right versions of faulty helpers."""

    flaw: Flaw | None
    helpers: tuple[str, ...]  # those that it called
    was_helped: bool  # not if the grader could answer none of those calls

    @property
    def status(self) -> Status:
        return self.flaw.status if self.flaw else "passed"


class Marker:
    """It marks the items that the suite has cases for, and takes any others to be right.

    `verify`, `grade` and Gradescope differ only in the `host` that runs the code. If `is_itemised`, each property
    is to be reported on.
    """

    def __init__(self, suite: Suite, judge: Judge, host: Host, contents: Contents, is_itemised: bool = False) -> None:
        self._is_itemised = is_itemised
        self._suite = suite
        self._judge = judge
        self._contents = contents
        self._assignment = suite.assignment
        self._items = [item for item in suite.assignment.items if item.name in suite.steps]
        self._functions = [item for item in self._items if not item.is_claim]
        self._sessions = Sessions(host, contents, suite.assignment.request)
        self._definitions = Definitions(contents.source)
        self.flaws: dict[str, Flaw] = {}
        self.unaided: dict[str, Flaw] = {}  # the flaws before any helper was replaced
        self._forgiven: dict[str, tuple[Blemish, ...]] = {}
        self._unrun: dict[str, Mark] = {}
        self._unconfirmed: set[str] = set()
        self._helped: dict[str, tuple[str, ...]] = {}  # items that were judged with these helpers replaced
        self._waiting: dict[str, tuple[str, ...]] = {}  # those whose helpers it takes the solution to replace
        self._leaning: dict[str, tuple[str, ...]] = {}  # and those whose helpers may not be

    def mark(self) -> Marking:
        self._sessions.each(self._items, self._run, self._record_stop)
        # One process served them all, so a failure may be the doing of an earlier function. Last first, then,
        # each must fail again in a new process; any that does not is run from the start with one to itself.
        seen = {name: same for name, flaw in self.flaws.items() if (same := self._judge.confirmed(flaw))}
        self.flaws |= seen
        doubted = [item for item in self._functions[::-1] if item.name not in seen and self._needs_confirming(item)]
        self._sessions.each(doubted, self._confirm)
        for item in [item for item in self._items if self._is_doubtful(item)]:
            self._sessions.each([item], lambda session, item: self._run(session, item, True), self._record_stop)
        for item in (item for item in self._items if item.name in self.flaws):
            self.flaws[item.name] = self._examiner(item).excused(self._sessions, self.flaws[item.name])
        self.unaided = dict(self.flaws)
        self._follow_through()
        marks = {item.name: self._claim_mark(item) if item.is_claim else self._mark(item) for item in self._items}
        return Marking(marks, self._sessions.report.problems, self._contents.entries)

    def was_run(self, item: Item) -> bool:
        """On all of its cases."""
        flaw = self.unaided.get(item.name)
        return item.name not in self._unrun and not (flaw and flaw.is_stop)

    def _examiner(self, item: Item) -> Examiner:
        return Examiner(self._suite, self._judge, item)

    def _status(self, name: str) -> Status:
        found = self.flaws.get(name) or self._unrun.get(name)
        return found.status if found else "passed"

    def _record(self, item: Item, flaw: Flaw | None) -> None:
        for earlier in (self.flaws, self._unrun, self._forgiven):
            earlier.pop(item.name, None)
        if flaw and flaw.finding.is_forgiven:
            self._forgiven[item.name] = flaw.finding.blemishes
        elif flaw:
            self.flaws[item.name] = flaw

    def _run(self, session: Session, item: Item, stateful: bool = False) -> bool:
        if obstacle := self._claim_obstacle(item.tests) if item.is_claim else self._obstacle(item):
            self._record(item, None)
            self._unrun[item.name] = obstacle
            return True
        examiner = self._examiner(item)
        flaw = examiner.sampled(session) if self._is_lost(item) else None
        self._record(item, flaw := flaw or examiner.run(session, stateful=stateful))
        if flaw and flaw.cause == "over_limit":  # what filled the memory may be a demo's, and may still be there
            self._sessions.leave_out_demos()
            return False
        return True

    def _is_lost(self, claim: Item) -> bool:
        """Whether it earns nothing, however many of its properties hold, and nobody is told which do."""
        is_excluded = self._assignment.marking.claims_need_right_functions and not self._is_itemised
        return is_excluded and not all(merit(self._status(name)) for name in claim.subjects)

    def _claim_obstacle(self, functions: Collection[str]) -> Mark | None:
        stuck = {name for name, flaw in self.flaws.items() if flaw.cause not in ("failed", "over_limit")}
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
        self._record(item, self._examiner(item).stopped(stop))

    def _needs_confirming(self, function: Item) -> bool:
        """A known mistake that accounts for every call leaves no room for another function's doing."""
        flaw = self.flaws.get(function.name)
        if flaw is None or flaw.cause in ("missing", "timed_out"):
            return False
        known = MISTAKES.get(function.form.lecture, ()) if function.form else ()
        return flaw.step.size > READABLE or flaw.finding.hint not in known

    def _confirm(self, session: Session, item: Item) -> bool:
        flaw = self.flaws[item.name]
        if confirmed := self._examiner(item).confirmed(session, flaw):
            self.flaws[item.name] = confirmed
        else:
            self._unconfirmed.add(item.name)
        return flaw.cause != "over_limit"

    def _is_doubtful(self, item: Item) -> bool:
        """A claim's failure is beyond doubt only if a function that it needs has failed beyond doubt."""
        if not item.is_claim:
            return item.name in self._unconfirmed
        if item.name in self._unrun:
            return not self._unconfirmed.isdisjoint(item.tests)
        explained = self.flaws.keys() - self._unconfirmed | self._forgiven.keys()
        return item.name in self.flaws and explained.isdisjoint(item.tests)

    def _faulty(self) -> list[str]:
        """The functions and methods, by the names under which they are defined."""
        failing = (item for item in self._functions if self._status(item.name) not in ("passed", "inconclusive"))
        return list(dict.fromkeys(name for item in failing for name in item.parts))

    def _follow_through(self) -> None:
        """One mistake costs once, if the work is divided as the assignment divides it."""
        faulty = self._faulty()
        callers = [item for item in self._functions if item.name in self.flaws]
        suspected = {item.name: suspects(item, faulty, self._definitions) for item in callers}
        allowed = {it.name: [name for name in suspected[it.name] if self._may_replace(it, name)] for it in callers}
        for item, retrial in self._retry([item for item in callers if allowed[item.name]], allowed):
            if retrial.helpers and not retrial.was_helped:
                self._waiting[item.name] = retrial.helpers
            elif retrial.helpers and merit(retrial.status) >= merit(self._status(item.name)):  # or it makes up for them
                self._accept(item, retrial)
        others = [item for item in callers if item.name in self.flaws and suspected[item.name] != allowed[item.name]]
        for item, retrial in self._retry(others, suspected):
            helpers = tuple(name for name in retrial.helpers if name not in allowed[item.name])
            if helpers and (not retrial.was_helped or merit(retrial.status) > merit(self._status(item.name))):
                is_settled = not self._assignment.marking.follow_through or self._judge.manner(item.name) is not None
                (self._leaning if is_settled else self._waiting)[item.name] = helpers
        for name, helpers in self._helped.items():
            self._helped[name] = self._to_mend(helpers)
        self._retry_claims(faulty, allowed)

    def _may_replace(self, item: Item, helper: str) -> bool:
        """Only a helper that the solution calls there, or a tool. Any other could do all of the function's work."""
        if not self._assignment.marking.follow_through:
            return False
        owner = next(each for each in self._functions if helper in each.parts)
        if (theirs := self._judge.manner(owner.name)) and not set(item.parts).isdisjoint(theirs.helpers):
            return False  # each could be written in terms of the other
        manner = self._judge.manner(item.name)
        return helper in self._assignment.tools or (manner is not None and helper in manner.helpers)

    def _to_mend(self, helpers: Sequence[str]) -> tuple[str, ...]:
        """A helper may be faulty only through a helper of its own."""
        behind = list(helpers)
        for helper in behind:
            owners = (item.name for item in self._functions if helper in item.parts)
            behind += [name for owner in owners for name in self._helped.get(owner, ()) if name not in behind]
        faulty = self._faulty()
        return tuple(name for name in behind if name in faulty) or (behind[0],)

    def _retry(self, items: Sequence[Item], helpers: Helpers) -> list[tuple[Item, Retrial]]:
        """Each function has a process to itself, so that it cannot keep for another what a helper returned."""
        seconds = self._assignment.seconds * PATIENCE
        services = {it.name: HelperService(self._judge.references, it, helpers[it.name], seconds) for it in items}
        examiners = {item.name: Examiner(self._suite, self._judge, item, services[item.name]) for item in items}
        flaws: dict[str, Flaw | None] = {}

        def run(session: Session, item: Item) -> bool:
            flaws[item.name] = flaw = examiners[item.name].run(session)
            if flaw and flaw.status != "passed" and not item.is_claim and services[item.name].has_answered:
                flaws[item.name] = self._judge.confirmed(flaw) or examiners[item.name].confirmed(session, flaw) or flaw
            return item.is_claim

        def record_stop(item: Item, stop: Stopped) -> None:
            flaws.setdefault(item.name, examiners[item.name].stopped(stop))

        self._sessions.each(items, run, record_stop)
        retrials = []
        for item in items:
            service = services[item.name]
            if (flaw := flaws[item.name]) and service.has_answered:
                flaw = examiners[item.name].excused(self._sessions, flaw)
            retrials.append((item, Retrial(flaw, tuple(service.called), service.has_answered)))
        return retrials

    def _accept(self, item: Item, retrial: Retrial) -> None:
        self._helped[item.name] = retrial.helpers
        self._record(item, retrial.flaw)

    def _retry_claims(self, faulty: Collection[str], allowed: Helpers) -> None:
        """The functions that a claim is about stay the student's own. Only their helpers and its tools are replaced."""
        claims = []
        mended = {}
        helpers = {}
        for claim in (item for item in self._items if item.is_claim and self._status(item.name) != "passed"):
            own = {name for item in self._functions if item.name in claim.subjects for name in item.defines}
            tools = [name for name in faulty if claim.tools and name in claim.needs and name not in own]
            helped = [name for name in claim.tests if name in self._helped]
            mended[claim.name] = tuple(dict.fromkeys([*tools, *(it for name in helped for it in self._helped[name])]))
            helpers[claim.name] = [*tools, *{it for name in helped for it in allowed[name]}.difference(own, tools)]
            if obstacle := self._claim_obstacle(claim.subjects):
                if claim.name in self._unrun:
                    self._unrun[claim.name] = obstacle
            elif mended[claim.name] and all(merit(self._status(name)) for name in claim.subjects):
                claims.append(claim)
        for claim, retrial in self._retry(claims, helpers):
            if merit(retrial.status) >= merit(self._status(claim.name)):
                self._accept(claim, replace(retrial, helpers=mended[claim.name]))

    def _mark(self, item: Item) -> Mark:
        helpers = self._helped.get(item.name, ())
        passed = Mark("passed", cases=len(self._suite.steps[item.name]), blemishes=self._forgiven.get(item.name, ()))
        if flaw := self.flaws.get(item.name):
            mark = self._flawed_mark(item, flaw)
        elif item.name in self._unrun:
            mark = self._unrun[item.name]
        elif helpers:
            message = f"It is right once {listed(helpers)} is, so it earns its points. Mend {listed(helpers)}."
            mark = replace(passed, message=message)
        elif passed.blemishes:
            return replace(passed, message=f"At no cost here, {listed(BLEMISHES[it] for it in passed.blemishes)}.")
        else:
            return passed
        shown = () if mark.status == "missing" else item.defines
        return replace(mark, helpers=helpers, source="\n\n\n".join(filter(None, map(self._definitions.text, shown))))

    def _flawed_mark(self, item: Item, flaw: Flaw) -> Mark:
        flaw = flaw.blaming(self._faulty()) if item.is_claim else flaw
        report = self._sessions.report
        files = map(report.origins.get, (flaw.failure.function, *item.needs))
        mark = flaw.mark(next(filter(None, files), self._assignment.file))
        if mark.message.startswith(f"{item.name} "):
            mark = replace(mark, message=item.heading + mark.message.removeprefix(item.name))
        undefined = _UNDEFINED.findall(mark.message)
        if cause := next((it for it in report.problems if not set(undefined).isdisjoint(it.names)), None):
            mark = replace(mark, message=f"{mark.message}. That name was lost at {cause.where}: {cause.message}")
        if FORBIDDEN_IMPORT in mark.message:
            return replace(mark, hint="It needs an import that this assignment forbids.")
        mark = replace(mark, waits_for=self._waiting.get(item.name, ()), leans_on=self._leaning.get(item.name, ()))
        if not (helpers := mark.waits_for + mark.leans_on):
            return mark
        status = "blocked" if mark.status == "missing" else mark.status  # it is written, and its helper is not
        return replace(
            mark, status=status, hint=f"It calls {listed(helpers)}, which is not right yet: mend that first."
        )

    def _claim_mark(self, claim: Item) -> Mark:
        statuses = {name: self._status(name) for name in claim.subjects}
        is_forgiven = not self._forgiven.keys().isdisjoint(claim.tests) and set(statuses.values()) == {"passed"}
        if is_forgiven and self._status(claim.name) in ("failed", "edge_only"):  # it is stated for exact results
            self._record(claim, None)
            self.unaided.pop(claim.name, None)
        mark = self._mark(claim)
        status = claim_status(mark.status, statuses.values(), self._assignment.marking.claims_need_right_functions)
        if status == mark.status:
            return mark
        if status == "blocked":
            wrong = listed(name for name, each in statuses.items() if not merit(each))
            return Mark(status, f"It rests on {wrong}, which is not right yet. Mend that, and this claim will count.")
        flaws = [self.flaws[name] for name in claim.subjects if name in self.flaws and status == "edge_only"]
        edges = dict.fromkeys(edge for flaw in flaws for edge in flaw.edge_words)
        blemishes = dict.fromkeys(blemish for flaw in flaws for blemish in flaw.finding.blemishes)
        return replace(mark, status=status, edges=tuple(edges), blemishes=tuple(blemishes))


def suspects(item: Item, faulty: Collection[str], source: Definitions) -> list[str]:
    """The faulty functions and methods that it may call, beyond its own. A method stands for its class."""
    owners = {name.partition(".")[0] for name in faulty if "." in name}
    own = {*item.defines, *item.parts, *owners}
    reachable = {
        name: name in item.needs or any(source.may_call(caller, name) for caller in item.needs)
        for name in {*owners, *faulty}
    }
    return [name for name in faulty if item.defines and name not in own and reachable[name.partition(".")[0]]]


def _near_miss(name: str, defined: set[str], wanted: Collection[str]) -> str:
    if name in defined:
        return "It is defined, but not at the top level of the file that was graded."
    spellings = {each.lower(): each for each in sorted(defined.difference(wanted))}
    close = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.9)
    return f"You define {spellings[close[0]]}. The name must match exactly." if close else ""
