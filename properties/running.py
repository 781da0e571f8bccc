"""Run one property on one implementation, in this process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from mercer.runtime.calls import Call, Functions, perform, quiet
from mercer.runtime.hypothesis_driver import falsify

from .model import Case, Failure, Property, evaluate
from .runners.cases import Profile, example_count

Status = Literal["passed", "failed", "not_implemented", "not_run"]

REDUCE_ATTEMPTS = 1500
RELOAD_ATTEMPTS = 60  # each of these imports the file again


@dataclass(frozen=True)
class Verdict:
    property: str
    group: str
    statement: str
    status: Status
    cases: int = 0
    failure: Failure | None = None
    witness: Case | None = None
    missing: tuple[str, ...] = ()  # the functions for want of which it did not run
    hint: str = ""  # the likely mistake

    @classmethod
    def of(cls, prop: Property, status: Status) -> "Verdict":
        return cls(prop.name, prop.group, prop.statement, status)


class Implementation:
    """Functions that can be loaded afresh, which tells a wrong value from one left over from earlier calls."""

    def __init__(self, load: Callable[[], Functions]) -> None:
        self._load = load
        self.watch: Callable[[tuple[Call, ...]], object] = lambda calls: None  # told of calls before they are made
        self.reload()

    def reload(self) -> None:
        self.functions = self._load()

    def attempt(self, prop: Property, case: Case, *, afresh: bool = False) -> Failure | None:
        if afresh:
            self.reload()
        experiment = prop.design(**case)
        self.watch(experiment.calls)
        return evaluate(prop, experiment, perform(self.functions, experiment.calls))


def run_property(prop: Property, implementation: Implementation, profile: Profile = "quick", seed: int = 0) -> Verdict:
    if missing := tuple(name for name in prop.needs if not callable(implementation.functions.get(name))):
        return replace(Verdict.of(prop, "not_implemented"), missing=missing)
    tried = 0

    def check(case: Case) -> tuple[Case, Failure] | None:
        nonlocal tried
        tried += 1
        failure = implementation.attempt(prop, case)
        return None if failure is None else (case, failure)

    with quiet():
        witness = prop.witness(seed) if prop.witness else None
        if prop.witness is None:
            found = next(filter(None, map(check, prop.corners())), None)
            found = found or falsify(prop.strategy, check, examples=example_count(prop, profile), seed=seed)
        elif witness is None:
            nothing = Failure(prop.name, "no_witness", "has no such case that Hypothesis could find", "the reference")
            return replace(Verdict.of(prop, "failed"), failure=nothing)
        else:
            found = check(witness)
        if found is None:
            return replace(Verdict.of(prop, "passed"), cases=tried, witness=witness)
        return replace(Verdict.of(prop, "failed"), cases=tried, failure=_smallest(prop, implementation, *found))


def _smallest(prop: Property, implementation: Implementation, case: Case, failure: Failure) -> Failure:
    """The simplest failure that a fresh process would see too."""
    reduced, _ = reduce_failure(prop, case, failure, lambda case: implementation.attempt(prop, case), REDUCE_ATTEMPTS)

    def afresh(case: Case) -> Failure | None:
        return implementation.attempt(prop, case, afresh=True)

    if confirmed := afresh(reduced):
        return confirmed
    if confirmed := afresh(case):
        return reduce_failure(prop, case, confirmed, afresh, RELOAD_ATTEMPTS)[1]
    message = f"{failure.message}, though only after earlier calls: made first, this one is right"
    return replace(failure, kind="history", message=message)


def reduce_failure(
    prop: Property, case: Case, failure: Failure, attempt: Callable[[Case], Failure | None], attempts: int
) -> tuple[Case, Failure]:
    candidates = iter(prop.simpler(case))
    for _ in range(attempts):
        if (candidate := next(candidates, None)) is None:
            break
        # The same kind, or a wrong value would shrink into whatever else is wrong with one point.
        if (found := attempt(candidate)) and found.kind == failure.kind:
            case, failure, candidates = candidate, found, iter(prop.simpler(candidate))
    return case, failure
