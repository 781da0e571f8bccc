"""Judge a function again with right versions of the faulty helpers that it calls, so that one mistake costs once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mercer.grading.definitions import Definitions
from mercer.grading.examining import Examiner, Session, Sessions
from mercer.grading.flaws import Flaw
from mercer.grading.helper_calls import HelperService
from mercer.grading.judging import Judge
from mercer.grading.results import Item
from mercer.grading.sandbox.wire import PATIENCE, Stopped
from mercer.grading.suite import Suite
from mercer.status import Status


@dataclass(frozen=True)
class Retrial:
    flaw: Flaw | None
    helpers: tuple[str, ...]  # the faulty ones that it called
    was_helped: bool  # not if the grader could answer none of those calls

    @property
    def status(self) -> Status:
        return self.flaw.status if self.flaw else "passed"


def suspects(item: Item, faulty: Collection[str], source: Definitions) -> list[str]:
    """The faulty functions and methods that it may call, beyond its own. A method stands for its class."""
    owners = {name.partition(".")[0] for name in faulty if "." in name}
    own = {*item.defines, *item.parts, *owners}
    reachable = {
        name: name in item.needs or any(source.may_call(caller, name) for caller in item.needs)
        for name in {*owners, *faulty}
    }
    return [name for name in faulty if item.defines and name not in own and reachable[name.partition(".")[0]]]


def retry(
    suite: Suite, judge: Judge, sessions: Sessions, items: Sequence[Item], helpers: Mapping[str, Sequence[str]]
) -> dict[str, Retrial]:
    """Each function has a process to itself, so that it cannot keep for another what a helper returned."""
    seconds = suite.assignment.seconds * PATIENCE
    services = {item.name: HelperService(judge.references, item, helpers[item.name], seconds) for item in items}
    examiners = {item.name: Examiner(suite, judge, item, services[item.name]) for item in items}
    flaws: dict[str, Flaw | None] = {}

    def run(session: Session, item: Item) -> bool:
        flaws[item.name] = flaw = examiners[item.name].run(session)
        if flaw and not item.is_claim and services[item.name].has_answered:
            flaws[item.name] = judge.confirmed(flaw) or examiners[item.name].confirmed(session, flaw) or flaw
        return item.is_claim

    def record_stop(item: Item, stop: Stopped) -> None:
        flaws.setdefault(item.name, examiners[item.name].stopped(stop))

    sessions.each(items, run, record_stop)
    for item in items:
        if (flaw := flaws[item.name]) and services[item.name].has_answered:
            flaws[item.name] = examiners[item.name].excused(sessions, flaw)
    return {name: Retrial(flaws[name], tuple(each.called), each.has_answered) for name, each in services.items()}
