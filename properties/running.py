"""Run one property on one implementation, in this process."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from mercer.runtime.calls import Call, Functions, perform, quiet
from mercer.runtime.hypothesis_driver import falsify
from mercer.status import Status

from .edges import Edge, edges_of
from .model import Case, Experiment, Failure, Property, evaluate
from .runners.cases import Profile, batches, corner_cases, drawn_cases

REDUCE_ATTEMPTS = 1500
RELOAD_ATTEMPTS = 60  # each of these imports the file again


@dataclass(frozen=True)
class PropertyResult:
    property: str
    group: str
    statement: str
    status: Status
    cases: int = 0
    failure: Failure | None = None
    witness: Case | None = None
    missing: tuple[str, ...] = ()  # the functions for want of which it did not run
    edges: frozenset[Edge] = frozenset()  # if it failed at edges alone, which ones
    drawn: Sequence[Case] = field(default=(), repr=False, compare=False)  # in the quick profile, for marking to reuse

    @classmethod
    def of(cls, prop: Property, status: Status) -> "PropertyResult":
        return cls(prop.name, prop.group, prop.statement, status)


class Implementation:
    """Functions that can be loaded afresh, which tells a wrong value from one left over from earlier calls."""

    def __init__(self, load: Callable[[], Functions]) -> None:
        self._load = load
        self.watch: Callable[[tuple[Call, ...]], object] = lambda calls: None  # told of calls before they are made
        self.reload()

    def reload(self) -> None:
        self.functions = self._load()

    def lacks(self, prop: Property) -> tuple[str, ...]:
        return tuple(name for name in prop.needs if not callable(self.functions.get(name)))

    def attempt(self, prop: Property, case: Case, *, afresh: bool = False) -> Failure | None:
        if afresh:
            self.reload()
        return self.run(prop, prop.design(**case))

    def run(self, prop: Property, experiment: Experiment) -> Failure | None:
        self.watch(experiment.calls)
        return evaluate(prop, experiment, perform(self.functions, experiment.calls))


def run_property(
    prop: Property, implementation: Implementation, profile: Profile = "quick", seed: int = 0
) -> PropertyResult:
    """Try the corners and then drawn cases, until one fails that is not at an edge."""
    if missing := implementation.lacks(prop):
        return replace(PropertyResult.of(prop, "missing"), missing=missing)
    tried = 0
    found = None
    edges = frozenset[Edge]()
    with quiet():
        corners = corner_cases(prop)
        drawn = drawn_cases(prop, seed, profile)
        result = replace(PropertyResult.of(prop, "passed"), drawn=drawn if profile == "quick" else ())
        for case in (*corners, *drawn):
            tried += 1
            if failure := implementation.attempt(prop, case):
                at = edges_of(prop, case, failure)
                if found is None or not at:
                    found = (case, failure)
                if not at:
                    edges = at
                    break
                edges |= at
        if found is None:
            witness = drawn[0] if prop.is_witness and drawn else None
            return replace(result, cases=tried, witness=witness)
        if not prop.is_witness and all(found[0] is not corner for corner in corners):
            found = _shrunk(prop, implementation, batches(prop, profile, seed), at_edges=bool(edges)) or found
        failure = smallest_failure(prop, implementation, *found)
        return replace(result, status="failed", cases=tried, failure=failure, edges=edges)


def _shrunk(
    prop: Property, implementation: Implementation, batches: Iterable[tuple[int, int]], at_edges: bool
) -> tuple[Case, Failure] | None:
    """Draw the same cases again, so that Hypothesis can shrink the first that fails."""

    def check(case: Case) -> tuple[Case, Failure] | None:
        failure = implementation.attempt(prop, case) if prop.admits is None or prop.admits(case) else None
        return (case, failure) if failure and (at_edges or not edges_of(prop, case, failure)) else None

    return next(filter(None, (falsify(prop.strategy, check, examples=n, seed=seed) for n, seed in batches)), None)


def smallest_failure(prop: Property, implementation: Implementation, case: Case, failure: Failure) -> Failure:
    """The simplest failure that a fresh process would see too."""
    reduced, _ = reduce_failure(prop, case, failure, lambda case: implementation.attempt(prop, case), REDUCE_ATTEMPTS)

    def afresh(case: Case) -> Failure | None:
        return implementation.attempt(prop, case, afresh=True)

    if confirmed := afresh(reduced):
        return confirmed
    if confirmed := afresh(case):
        return reduce_failure(prop, case, confirmed, afresh, RELOAD_ATTEMPTS)[1]
    message = f"{failure.message}. It is right when this call comes first, so it keeps something from earlier calls"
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
            case = candidate
            failure = found
            candidates = iter(prop.simpler(candidate))
    return case, failure
