"""One pytest test for each kernel and check. There is no pytest plugin, so other test runs are untouched."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from mercer.api.checked_run import run_checks
from mercer.checks.catalogue import is_listed, selected
from mercer.checks.points import spread
from mercer.checks.preparing import space_for
from mercer.checks.report import Report
from mercer.checks.settings import Settings
from mercer.counterexamples.adapters import adapt
from mercer.errors import InputError
from mercer.views import check_text


def cases_for(title: str, kernel: object, settings: Settings, expected: Mapping[str, str]) -> list[Any]:
    """`expected` gives the reason for each check that is known to fail."""
    import pytest

    try:
        run = _Run(kernel, replace(settings, checks=_names(kernel, settings)))
    except InputError as error:
        return [pytest.param(kernel, _Unsupported(str(error)), id=f"{title}-unsupported")]
    marks = {name: pytest.mark.xfail(reason=why, raises=AssertionError, strict=True) for name, why in expected.items()}
    return [
        pytest.param(kernel, _OneCheck(name, run), id=f"{title}-{name}", marks=marks.get(name, ()))
        for name in run.names
    ]


def _names(kernel: object, settings: Settings) -> list[str]:
    """The kernel's checks, or `InputError` if it is plain without calling it that it cannot be checked."""
    outputs = settings.outputs or 1
    if settings.drawn_parameters is None:
        space = space_for(kernel, settings, settings.fixed_parameters)
        points = space.decoded(spread(space, 2))
        outputs = max(outputs, adapt(kernel, points, style="pairwise", parameters=settings.fixed_parameters).outputs)
    return [check.name for check in selected(settings) if is_listed(check, settings, outputs)]


@dataclass
class _Run:
    """One run serves all of a kernel's tests, since a fault met by one check may belong to another."""

    kernel: object
    settings: Settings
    _report: Report | None = None
    _has_refused: bool = False

    @property
    def names(self) -> list[str]:
        return list(self.settings.checks or ())

    def report(self) -> Report:
        """Unusable input fails the first test to meet it, and the others are skipped."""
        import pytest

        __tracebackhide__ = True
        if self._has_refused:
            pytest.skip("this kernel cannot be checked, as an earlier test has reported")
        try:
            self._report = run_checks(self.kernel, self.settings) if self._report is None else self._report
            return self._report
        except InputError as error:
            self._has_refused, refusal = True, _Unsupported(str(error))
        return refusal(self.kernel)


@dataclass(frozen=True)
class _Unsupported:
    reason: str

    def __call__(self, kernel: object) -> NoReturn:
        import pytest

        pytest.fail(f"Mercer cannot check this kernel: {self.reason}", pytrace=False)


@dataclass(frozen=True, repr=False)
class _OneCheck:
    name: str
    run: _Run

    def __call__(self, kernel: object) -> None:
        import pytest

        __tracebackhide__ = True
        report = (self.run if kernel is self.run.kernel else _Run(kernel, self.run.settings)).report()
        result = report[self.name]
        # A failure with no test of its own to show it must not hide behind a skip.
        orphans = [failure for failure in report.failures if failure.check not in self.run.names]
        if failure := result.failure or (orphans[0] if orphans and result.status == "blocked" else None):
            raise AssertionError(check_text.failure_in(report, failure))
        if result.status == "inconclusive":
            raise AssertionError(f"{self.name} is inconclusive, so it has not passed: {result.note}")
        if result.status != "passed":
            pytest.skip(f"{result.status}: {result.note}")

    def __repr__(self) -> str:
        return f"<check {self.name}>"
