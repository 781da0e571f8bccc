"""The checks on any kernel: the one list behind `check_kernel`, `mercer check` and the pytest helpers."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from mercer.checks import (
    consistency,
    contract,
    dtypes,
    gradients,
    gram_and_diag,
    semidefinite,
    specification,
    stability,
)
from mercer.checks.model import Check
from mercer.checks.parameters import run_over_parameters
from mercer.checks.report import CheckResult, Failure, Report
from mercer.checks.runner import Run, run
from mercer.checks.settings import Settings
from mercer.checks.subject import Subject
from mercer.errors import InputError
from mercer.runtime.calls import quiet

__all__ = ["CHECKS", "Check", "CheckResult", "Failure", "Report", "Settings", "check", "known", "selected"]

# Causes come before their effects, so that a fault is reported under the first check that explains it.
CHECKS = (
    contract.SHAPE,
    contract.ARGUMENTS,
    contract.REPEATABLE,
    contract.FINITE,
    stability.STABLE,
    consistency.ORDER,
    consistency.BATCH,
    consistency.SYMMETRIC,
    consistency.SIZE,
    semidefinite.SEMIDEFINITE,
    dtypes.DTYPES,
    gram_and_diag.GRAM,
    gram_and_diag.DIAG,
    gradients.GRADIENT,
    specification.REFERENCE,
    specification.FEATURES,
    specification.STATIONARY,
)


def check(kernel: object, settings: Settings) -> Report:
    checks = selected(settings)
    # The matrices are small, and on a busy machine BLAS threads spend their time waiting for one another.
    with quiet(), threadpool_limits(1, user_api="blas"):
        if settings.drawn_parameters is None:
            fixed: Mapping[str, Any] = settings.parameters if isinstance(settings.parameters, Mapping) else {}
            subject = Subject(kernel, settings, fixed)
            done = run(subject, checks)
        else:
            subject, done = run_over_parameters(kernel, settings, checks)
        results = tuple(_result(check, done) for check in CHECKS if check in checks or check.name in done.sightings)
    name = subject.kernel.name if settings.drawn_parameters is None else subject.kernel.name.partition("(")[0]
    return Report(name, subject.kernel.style, subject.box, settings.seed, results)


def selected(settings: Settings) -> Sequence[Check]:
    """The checks that these settings ask for, in order."""
    available = [
        check for check in CHECKS if not check.request or getattr(settings, check.request) not in (None, False)
    ]
    if settings.checks is None:
        return available
    names = known(settings.checks)
    for check in CHECKS:
        if check.name in names and check not in available:
            raise InputError(f"the check {check.name!r} needs the option {check.request}")
    return [check for check in available if check.name in names]


def known(names: Iterable[str]) -> set[str]:
    """The names, once it is sure that each is a check's."""
    choices = [check.name for check in CHECKS]
    for name in names:
        if name not in choices:
            close = difflib.get_close_matches(str(name), choices, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the checks are {', '.join(choices)}"
            raise InputError(f"there is no check {name!r}; {hint}")
    return set(names)


def _result(check: Check, done: Run) -> CheckResult:
    if sighting := done.sightings.get(check.name):
        return CheckResult(check.name, check.statement, "failed", failure=sighting.shrunk())
    return done.results[check.name]
