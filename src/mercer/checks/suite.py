"""Run the chosen checks on a kernel, over its parameters if they are drawn, and gather the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from operator import itemgetter
from typing import Any

from hypothesis.errors import HypothesisException

from mercer.checks import dtypes
from mercer.checks.catalogue import every, is_listed, selected
from mercer.checks.checked_kernel import CheckedKernel, space_for
from mercer.checks.input_derivatives import has_automatic_gradient
from mercer.checks.model import Check
from mercer.checks.report import CheckResult, Report
from mercer.checks.runner import Run, Sighting, run
from mercer.checks.settings import Settings
from mercer.counterexamples.adapters import label
from mercer.errors import InputError
from mercer.estimators.facts import is_estimator
from mercer.runtime.calls import quiet
from mercer.runtime.hypothesis_driver import falsify, sample
from mercer.runtime.limits import Limit, TimedOut, time_limit
from mercer.runtime.tuning import tuned_for_many_matrices
from mercer.status import worst
from mercer.subject.libraries.registry import adapter_for

_POOL = 10  # draws for each one that is run, from which the extremes are taken
_SHRINKS = 25

Values = Mapping[str, Any]


def parameter_pool(settings: Settings) -> list[Values]:
    assert settings.drawn_parameters is not None
    try:
        pool = sample(settings.drawn_parameters, examples=_POOL * settings.examples, seed=settings.seed)
    except HypothesisException as error:
        raise InputError(f"the strategy for the parameters drew no values: {error}") from None
    if not all(isinstance(values, Mapping) for values in pool):
        raise InputError("a strategy for the parameters must draw dictionaries from names to values")
    return pool


def run_over_parameters(
    kernel: object, settings: Settings, checks: Sequence[Check], limit: Limit
) -> tuple[CheckedKernel, Run]:
    """The simplest draw gets the whole run. The extremes and the other draws get a brief one."""
    strategy, draws = settings.drawn_parameters, _POOL * settings.examples
    assert strategy is not None
    pool = parameter_pool(settings)
    first = CheckedKernel(kernel, settings, pool[0], limit)
    runs = {repr(pool[0]): run(first, checks)}

    def run_with(values: Values) -> Run:
        if repr(values) not in runs:
            runs[repr(values)] = run(CheckedKernel(kernel, settings, values, limit, brief=True), checks)
        return runs[repr(values)]

    def smallest(name: str) -> Sighting:
        """Hypothesis goes through the pool again, as far as a draw that is known to fail, and shrinks that."""
        shrinking = False

        def sighting(values: Values) -> Sighting | None:
            nonlocal shrinking
            failed = run_with(values).sightings.get(name) if shrinking or repr(values) in runs else None
            shrinking |= failed is not None
            return failed

        return falsify(strategy, sighting, examples=draws, seed=settings.seed, shrink_attempts=_SHRINKS) or found[name]

    found: dict[str, Sighting] = {}
    for values in [*pool[: settings.examples], *extremes(pool)]:
        found = run_with(values).sightings | found
        if run_with(values).hung:
            break
    results = {check.name: _weakest(check.name, list(runs.values())) for check in checks if check.name not in found}
    remarks = {name: remark for done in reversed(runs.values()) for name, remark in done.remarks.items()}
    return first, Run(results, {name: smallest(name) for name in found}, remarks)


def extremes(pool: Sequence[Values]) -> Iterator[Values]:
    """The draws with the least and the greatest value of each number. Faults gather at the ends of a range."""
    for name in pool[0]:
        if numeric := [values for values in pool if isinstance(values.get(name), Real)]:
            yield from (pick(numeric, key=itemgetter(name)) for pick in (min, max))


def _weakest(name: str, runs: Sequence[Run]) -> CheckResult:
    """A check has passed only if no draw blocked it."""
    status = worst(done.results[name].status for done in runs)
    result = next(done.results[name] for done in runs if done.results[name].status == status)
    return replace(result, note=f"{len(runs)} sets of parameters") if status == "passed" else result


def check(kernel: object, settings: Settings) -> Report:
    if is_estimator(kernel) and not adapter_for(type(kernel)):
        raise InputError(f"{label(kernel)} is an estimator, not a kernel: use check_estimator, or --method")
    checks = selected(settings)
    try:
        with quiet(), tuned_for_many_matrices(), time_limit(settings.patience) as limit:
            if settings.drawn_parameters is None:
                subject = CheckedKernel(kernel, settings, settings.fixed_parameters, limit)
                done = run(subject, checks)
            else:
                subject, done = run_over_parameters(kernel, settings, checks, limit)
            return _report(subject, done, checks)
    except TimedOut:  # on a trial call, before any check began
        note = f"the kernel had not returned from a first call after {settings.patience:.0f} s"
        results = [
            CheckResult(check.name, check.statement, "inconclusive", note)
            for check in checks
            if is_listed(check, settings, settings.outputs or 1)
        ]
        return Report(label(kernel), "hung", space_for(None, settings, {}).domain, settings.seed, tuple(results))


def _report(subject: CheckedKernel, done: Run, checks: Sequence[Check]) -> Report:
    kernel, settings = subject.kernel, subject.settings
    shown = [
        check
        for check in every(settings)
        if (
            check in checks and is_listed(check, settings, kernel.outputs, has_gradient=has_automatic_gradient(subject))
        )
        or check.name in done.sightings
    ]
    return Report(
        kernel.name if settings.drawn_parameters is None else kernel.name.partition("(")[0],
        kernel.style,
        subject.space.domain,
        settings.seed,
        tuple(_result(check, done) for check in shown),
        outputs=kernel.outputs,
        kind=settings.kind,
        precision="float32" if subject.gave_single else kernel.precision,
        remarks=(*_precisions(subject, done), *done.remarks.values()),
    )


def _precisions(subject: CheckedKernel, done: Run) -> list[str]:
    """Which checks saw which precision, where a library's kernel was run in two."""
    if subject.kernel.single is None or "float32" not in dtypes.required(subject):
        return []
    if "dtypes" in done.results and done.results["dtypes"].status != "blocked":
        return ["`dtypes` judged the code in float32. The other checks judged the mathematics, on a float64 copy."]
    return ["These checks judged the mathematics, on a float64 copy. Only `dtypes` judges the code in float32."]


def _result(check: Check, done: Run) -> CheckResult:
    if sighting := done.sightings.get(check.name):
        return CheckResult(check.name, check.statement, "failed", failure=sighting.shrunk())
    return done.results[check.name]
