"""Run an estimator's claims on many data sets, shrink each failure, and gather the report."""

import inspect
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mercer.checks.catalogue import known
from mercer.checks.report import CheckResult, Failure, Report
from mercer.checks.settings import Settings
from mercer.checks.suite import extremes, parameter_pool
from mercer.counterexamples.script_imports import imports_for
from mercer.errors import InputError
from mercer.estimators import processes
from mercer.estimators.specimen import Declared, Specimen
from mercer.properties.estimators import every_method
from mercer.properties.estimators.claim import Claim
from mercer.properties.estimators.data import DataSet, corners, data_sets, large_sets, shrunk
from mercer.properties.estimators.running import (
    Region,
    attempt,
    bench_for,
    claim_names,
    claims_for,
    confirmed,
    failure_of,
    likely_mistake,
    missing,
)
from mercer.properties.estimators.terms import term
from mercer.properties.estimators.trial import Bench, Broken, NotApplicable, Refused, Skipped, Trial
from mercer.runtime.calls import quiet
from mercer.runtime.hypothesis_driver import sample
from mercer.runtime.limits import Limit, TimedOut, time_limit
from mercer.runtime.tuning import tuned_for_many_matrices
from mercer.subject.domains import Box, Domain, Rows
from mercer.subject.domains.choosing import HIGH, LOW, domains_for

_OWNERS = {"changed_argument": every_method.arguments}  # any other fault of one call belongs to `finite`
_WHOLE_RUNS = 4  # draws of the parameters that get all the data; the others get a few sets each
_BRIEF = 4  # data sets
_QUICK_FIT = 0.05  # seconds of processor time; after a slower fit, no larger set is tried
_FEWEST_ACCEPTED = 5  # data sets; if it refuses all but fewer, too little is left
_PLAINLY_WRONG = 30  # times the bound; a smaller example must show the fault as plainly
_SHRINKING = 5.0  # seconds of processor time for one failure


@dataclass
class _Record:
    """What became of one claim."""

    judged: int = 0
    largest: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # for which data sets were skipped
    inapplicable: str = ""
    failure: Failure | None = None
    has_met: str = ""  # the claim whose fault it ran into


class _Run:
    def __init__(self, claims: Sequence[Claim], settings: Settings, limit: Limit) -> None:
        self.claims, self.settings, self.limit = claims, settings, limit
        self.records = {claim.name: _Record() for claim in claims}
        self.accepted = 0
        self.refusals: Counter[str] = Counter()
        self.benches: list[Bench] = []

    def on(self, specimen: Specimen, region: Region, is_whole: bool) -> None:
        bench = bench_for(specimen, region, self.settings.seed, self.limit.renew)
        bench.dtypes = _dtypes(self.settings)
        self.benches.append(bench)
        live = [claim for claim in self.claims if not missing(claim.needs, specimen.facts)]
        fixed = list(corners(bench.plan))
        examples = self.settings.examples if is_whole else _BRIEF
        drawn = sample(data_sets(bench.plan), examples=examples, seed=self.settings.seed + len(self.benches) - 1)
        for place, data in enumerate([*(fixed if is_whole else fixed[:1]), *drawn]):
            self._try(bench, data, [claim for claim in live if not claim.is_costly or place == 0])
        for data in large_sets(bench.plan) if is_whole else ():
            if self._try(bench, data, [claim for claim in live if not claim.is_costly]).fit_seconds > _QUICK_FIT:
                break

    def _try(self, bench: Bench, data: DataSet, claims: Sequence[Claim]) -> Trial:
        trial = Trial(bench, data)
        trial.is_learning = True
        for claim in claims:
            record = self.records[claim.name]
            if record.failure or self.blocker(claim):
                continue
            try:
                found = failure_of(claim, trial)
            except NotApplicable as reason:
                record.inapplicable = record.inapplicable or str(reason)
            except Skipped as reason:
                record.reasons[str(reason)] += 1
            else:
                self._note(claim, trial, found)
        self._count(trial)
        return trial

    def _note(self, claim: Claim, trial: Trial, found: Broken | None) -> None:
        record = self.records[claim.name]
        if found is None:
            record.judged += trial.has_judged
            record.largest = max(record.largest, len(trial.X) * trial.has_judged)
            return
        owner = claim if found.kind == "wrong_value" else _OWNERS.get(found.kind, every_method.finite)
        if owner is not claim:
            record.has_met = owner.name
        owners = self.records.setdefault(owner.name, _Record())
        owners.failure = owners.failure or _failure(claim, owner, trial, found)

    def _count(self, trial: Trial) -> None:
        if isinstance(trial.first, Refused):
            self.refusals[str(trial.first)] += 1
        elif trial.first is not None:
            self.accepted += 1

    def blocker(self, claim: Claim) -> str:
        """A failed claim that leaves this one nothing to say. Results that waver spoil every comparison."""
        causes = [*claim.after]
        if claim not in (every_method.finite, every_method.arguments, every_method.repeatable):
            causes.append("repeatable")
            if claim is not every_method.stable and self.benches[-1].dtypes == ("float64",):
                causes.append("stable")
        return next((name for name in causes if name in self.records and self.records[name].failure), "")

    def result(self, claim: Claim, interruption: str) -> CheckResult:
        record, name = self.records[claim.name], claim.name
        if record.failure:
            return CheckResult(name, claim.statement, "failed", failure=record.failure)
        if self.benches and (wanted := missing(claim.needs, self.benches[0].specimen.facts)):
            options = " and ".join(f"{option}=" for option in wanted)
            return CheckResult(name, claim.statement, "not applicable", f"pass {options}, to check: {claim.statement}")
        if blocker := (self.blocker(claim) if self.benches else "") or ("" if record.judged else record.has_met):
            return CheckResult(name, claim.statement, "blocked", f"by {blocker}")
        if interruption:
            return CheckResult(name, claim.statement, "inconclusive", interruption)
        if self.accepted < _FEWEST_ACCEPTED and self.refusals:
            note = f"it refuses nearly all the data: {self.refusals.most_common(1)[0][0]}"
            return CheckResult(name, claim.statement, "inconclusive", note)
        if record.judged:
            return CheckResult(name, claim.statement, "passed")
        if record.inapplicable:
            return CheckResult(name, claim.statement, "not applicable", record.inapplicable)
        reason = record.reasons.most_common(1)[0][0] if record.reasons else "no bound was tight enough to tell"
        is_decided = any(self.records[each.name].judged for each in self.claims if each.is_defining)
        if claim.is_defining and not is_decided:
            return CheckResult(name, claim.statement, "inconclusive", reason)
        return CheckResult(name, claim.statement, "not applicable", reason)

    def remarks(self) -> Iterator[str]:
        if not self.benches:
            return
        if not any(record.failure for record in self.records.values()):
            found = dict.fromkeys(_conventions(bench) for bench in self.benches)
            yield from (f"Conventions found: it {words}." for words in found if words)
        dims = self.benches[0].plan.dims
        if len(dims) == 1 and self.settings.dim is None and self.settings.data is None:
            yield f"It was tried on {dims[0]} columns only, since it takes no other number."
        if self.refusals:
            tried = self.accepted + self.refusals.total()
            commonest = self.refusals.most_common(1)[0][0]
            yield f"It refused {self.refusals.total()} of {tried} data sets, as with {commonest}"


def _conventions(bench: Bench) -> str:
    settled = bench.specimen.facts.settled
    shared = [topic for topic in bench.topics if len({each[topic] for each in bench.conventions}) == 1]
    words = (bench.topics[topic][bench.conventions[0][topic]] for topic in shared if topic not in settled)
    return "; it ".join(filter(None, words))


def _dtypes(settings: Settings) -> tuple[str, ...]:
    if settings.dtypes:
        return tuple(np.dtype(dtype).name for dtype in settings.dtypes)
    is_single = str(getattr(settings.data, "dtype", "")).endswith("float32")
    return ("float32",) if is_single else ("float64",)


def _failure(claim: Claim, owner: Claim, trial: Trial, found: Broken) -> Failure:
    """Shrunk, and made again from nothing, so that its script holds every call that it needs."""
    bench = trial.bench
    hint = likely_mistake(claim, bench, trial.data, found) if owner is claim else owner.hint
    deadline = time.process_time() + _SHRINKING

    def fails(data: DataSet) -> bool:
        with suppress(Skipped, InputError):
            again = attempt(claim, Trial(bench, data)) if time.process_time() < deadline else None
            is_same = again is not None and (again.kind, again.what) == (found.kind, found.what)
            return is_same and again is not None and again.excess >= min(found.excess, _PLAINLY_WRONG)
        return False

    for data in (trial.data if claim.is_costly else shrunk(trial.data, bench.plan, fails), trial.data):
        with suppress(Skipped):
            fresh, again = confirmed(claim, bench, data)
            if again is not None and again.kind == found.kind:
                trial, found = fresh, again
                break
    script = _script(trial, found, is_about_state=claim in (every_method.repeatable, every_method.refit))
    inputs = {name: value for name, value in trial.inputs.items() if f"\n{name} = " in script}
    values = {each.source: each.value for each in found.shown}
    parameters = bench.specimen.parameters
    return Failure(owner.name, found.kind, found.message, inputs, values, script, parameters, hint=hint)


def _script(trial: Trial, found: Broken, is_about_state: bool) -> str:
    steps = sorted(trial.steps.union(*(each.steps for each in found.shown)))
    statements = [statement for _, statement in steps]
    prints = [f"print({each.source})" for each in found.shown]
    if found.kind == "wrong_value" and not is_about_state:
        statements = _needed(statements, prints)
    body = "\n".join([*statements, *prints])
    used = _names_in(body)
    inputs = [f"{name} = {term(value).source}" for name, value in trial.inputs.items() if name in used or name == "X"]
    head = ["import copy"] if "copy." in body else []
    head += imports_for("\n".join([*inputs, body]))
    if trial.bench.specimen.is_process:
        head.append(inspect.getsource(processes).split('"""', 2)[2].strip())
    return "\n".join([*head, *inputs, body])


def _names_in(source: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", source))


def _needed(statements: Sequence[str], prints: Sequence[str]) -> list[str]:
    """Without the models that do not matter. Every call on one that does is kept, since any may have changed it."""
    used = _names_in("\n".join(prints))
    for _ in range(2):  # a model may turn out to matter only after its later calls have been passed over
        kept: list[str] = []
        for statement in reversed(statements):
            bound, models = re.match(r"(\w+) =", statement), re.findall(r"\b(model(?:_\d+)?)\.", statement)
            if (
                (bound and bound[1] in used)
                or used.intersection(models)
                or not (bound or models)
                or statement.startswith("def ")
            ):
                kept.append(statement)
                used |= _names_in(statement)
    return kept[::-1]


def selected(specimen: Specimen, settings: Settings) -> list[Claim]:
    claims = claims_for(specimen)
    if settings.checks is None:
        return claims
    names = known(settings.checks, claim_names())
    if absent := names - {claim.name for claim in claims}:
        choices = ", ".join(claim.name for claim in claims)
        raise InputError(f"{specimen.name} has no check {min(absent)!r}; its checks are {choices}")
    return [claim for claim in claims if claim.name in names]


def parameter_sets(settings: Settings) -> list[Mapping[str, Any]]:
    """Distinct ones, the simplest and the extremes first."""
    if settings.drawn_parameters is None:
        return [settings.fixed_parameters]
    pool = parameter_pool(settings)
    return list({repr(values): values for values in (pool[0], *extremes(pool), *pool[: settings.examples])}.values())


def _region(settings: Settings, specimen: Specimen) -> tuple[Region, Domain]:
    if settings.data is not None:
        (rows,) = domains_for(settings.dim, settings.low, settings.high, data=settings.data, columns=settings.columns)
        assert isinstance(rows, Rows)
        if not rows.widths.any():
            raise InputError("data must have at least two different rows")
        return Region(rows.hull.low, rows.hull.high, rows.dim, rows.data), rows
    low = settings.low
    if low is None:
        low = LOW if specimen.facts.low is None else specimen.facts.low
    box = Box.of(settings.dim, low, HIGH if settings.high is None else settings.high)
    return Region(box.low, box.high, box.dim if settings.dim or box.dim > 1 else None), box


def check(estimator: object, declared: Declared, settings: Settings) -> Report:
    with quiet():
        specimens = [Specimen(estimator, declared, values) for values in parameter_sets(settings)]
    claims = selected(specimens[0], settings)
    region, domain = _region(settings, specimens[0])
    interruption = ""
    try:
        with quiet(), tuned_for_many_matrices(), time_limit(settings.patience) as limit:
            run = _Run(claims, settings, limit)
            for place, specimen in enumerate(specimens):
                run.on(specimen, region, is_whole=place < _WHOLE_RUNS)
    except TimedOut:
        interruption = f"a call had not returned after {settings.patience:.0f} s"
    orphans = [claim for claim in every_method.FIRST if claim not in claims and claim.name in run.records]
    results = [run.result(claim, interruption) for claim in (*orphans, *claims)]
    return _report(specimens[0], run, domain, results)


def _report(specimen: Specimen, run: _Run, domain: Domain, results: list[CheckResult]) -> Report:
    report = Report(specimen.name, specimen.method, domain, run.settings.seed, tuple(results), method=specimen.method)
    if not run.benches:
        return report
    bench = run.benches[0]
    largest = max(record.largest for record in run.records.values())
    where = str(domain)
    if isinstance(domain, Box):
        domain = Box.of(bench.plan.dims[0], domain.low, domain.high)
        where = str(domain) if len(bench.plan.dims) == 1 else f"{where}^d"
    scope = f"{run.accepted} data sets of up to {largest} rows in {where}"
    if len(run.benches) > 1:
        scope += f", with {len(run.benches)} sets of parameters"
    precision = "float32" if bench.slack.eps > np.finfo(float).eps else "float64"
    return replace(report, domain=domain, precision=precision, remarks=tuple(run.remarks()), scope=scope)
