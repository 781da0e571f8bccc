"""Run the checks over parameters drawn from a Hypothesis strategy, and shrink the values that fail."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mercer.kernels.errors import InputError
from mercer.properties.checks.model import Check, Verdict
from mercer.properties.checks.runner import Finding, Run, run
from mercer.properties.checks.settings import Settings
from mercer.properties.checks.subject import Subject
from mercer.properties.engine import falsify, sample

_SHRINKS = 30
_SEVERITY = ("not applicable", "passed", "blocked")


def run_over_parameters(kernel: object, settings: Settings, checks: Sequence[Check]) -> tuple[Subject, Run]:
    """The simplest draw gets the whole run, and every other draw a brief one."""
    strategy, draws = settings.drawn_parameters, settings.examples
    assert strategy is not None
    drawn = sample(strategy, examples=draws, seed=settings.seed)
    if not all(isinstance(values, Mapping) for values in drawn):
        raise InputError("a strategy for the parameters must draw dictionaries from names to values")
    first = Subject(kernel, settings, drawn[0])
    runs = {repr(drawn[0]): run(first, checks)}

    def run_with(values: Mapping[str, Any]) -> Run:
        if repr(values) not in runs:
            runs[repr(values)] = run(Subject(kernel, settings, values, brief=True), checks)
        return runs[repr(values)]

    found = {name: finding for values in reversed(drawn) for name, finding in run_with(values).findings.items()}
    verdicts = {check.name: _weakest(check.name, list(runs.values())) for check in checks if check.name not in found}

    def smallest(name: str) -> Finding:
        def finding(values: Mapping[str, Any]) -> Finding | None:
            return run_with(values).findings.get(name)

        return falsify(strategy, finding, examples=draws, seed=settings.seed, shrink_attempts=_SHRINKS) or found[name]

    return first, Run(verdicts, {name: smallest(name) for name in found})


def _weakest(name: str, runs: Sequence[Run]) -> Verdict:
    """A check has passed only if no draw blocked it."""
    verdict = max((done.verdicts[name] for done in runs), key=lambda verdict: _SEVERITY.index(verdict.status))
    return replace(verdict, note=f"{len(runs)} sets of parameters") if verdict.status == "passed" else verdict
