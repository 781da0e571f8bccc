"""Run the chosen checks on a kernel, and gather the report."""

from collections.abc import Sequence

from mercer.checks import dtypes
from mercer.checks.catalogue import every, is_listed, selected
from mercer.checks.model import Check
from mercer.checks.parameters import run_over_parameters
from mercer.checks.preparing import space_for
from mercer.checks.report import CheckResult, Report
from mercer.checks.runner import Run, Sighting, run
from mercer.checks.semidefinite import SEMIDEFINITE, Refutation, by_argument
from mercer.checks.settings import Settings
from mercer.checks.subject import Subject
from mercer.counterexamples.adapters import label
from mercer.runtime.calls import quiet
from mercer.runtime.time_limit import TimedOut, time_limit
from mercer.runtime.tuning import tuned_for_many_matrices


def check(kernel: object, settings: Settings, refute: Refutation) -> Report:
    checks = selected(settings)
    try:
        with quiet(), tuned_for_many_matrices(), time_limit(settings.patience) as limit:
            if settings.drawn_parameters is None:
                subject = Subject(kernel, settings, settings.fixed_parameters, limit)
                done = run(subject, checks)
            else:
                subject, done = run_over_parameters(kernel, settings, checks, limit)
            if done.has_passed(SEMIDEFINITE.name) and (fault := by_argument(subject, refute)):
                done.sightings[SEMIDEFINITE.name] = Sighting(SEMIDEFINITE, subject, fault)
            return _report(subject, done, checks)
    except TimedOut:  # on a trial call, before any check began
        note = f"the kernel had not returned from a first call after {settings.patience:.0f} s"
        results = [
            CheckResult(check.name, check.statement, "inconclusive", note)
            for check in checks
            if is_listed(check, settings, settings.outputs or 1)
        ]
        return Report(label(kernel), "hung", space_for(None, settings, {}).domain, settings.seed, tuple(results))


def _report(subject: Subject, done: Run, checks: Sequence[Check]) -> Report:
    kernel, settings = subject.kernel, subject.settings
    shown = [
        check
        for check in every(settings)
        if (check in checks and is_listed(check, settings, kernel.outputs)) or check.name in done.sightings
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


def _precisions(subject: Subject, done: Run) -> list[str]:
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
