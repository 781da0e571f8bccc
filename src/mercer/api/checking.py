"""Check any kernel from Python or pytest. There is no pytest plugin, so other test runs are untouched."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from hypothesis.strategies import SearchStrategy
from numpy.typing import ArrayLike, DTypeLike

from mercer import checks as suite
from mercer.checks import Report, Settings
from mercer.counterexamples.adapters import label
from mercer.errors import InputError
from mercer.views import check_text

if TYPE_CHECKING:
    import pytest

Reasons = Mapping[str, str]  # a check's name -> why it is known to fail


class CheckReport(Report):
    """A report that prints as `mercer check` does."""

    def __str__(self) -> str:
        return check_text.report(self).plain

    __repr__ = __str__


def check_kernel(
    kernel: object,
    dim: int | None = None,
    low: ArrayLike = -3.0,
    high: ArrayLike = 3.0,
    reference: object = None,
    seed: int = 0,
    *,
    features: Callable[..., Any] | None = None,
    stationary: bool = False,
    parameters: Mapping[str, Any] | SearchStrategy[Mapping[str, Any]] | None = None,
    style: str = "auto",
    dtypes: Sequence[DTypeLike] | None = None,
    tolerance: float | None = None,
    checks: Sequence[str] | None = None,
    examples: int = Settings.examples,
    budget: float | None = None,
) -> CheckReport:
    """Run every check that applies to `kernel` on the box [low, high]^dim. The kernel is left unchanged.

    Args:
        kernel: k(X, Z) on sets of rows, k(x, z) on single points, a formula, a scikit-learn, GPyTorch, tinygp or
            george kernel, or a class or function that makes one from `parameters`.
        dim: Defaults to the length of the bounds, or else to the kernel's own dimension, or else to 2.
        low, high: One number, or one for each axis.
        reference: Another kernel, which this one must equal.
        seed: The same seed tries the same inputs.
        features: A map from (n, dim) to (n, D) whose inner products the kernel must equal.
        stationary: Require that the kernel depends on x − z alone.
        parameters: Values by name, any of which may be a Hypothesis strategy, or one strategy of dictionaries.
            `reference` and `features` get those that they name.
        style: "matrix" or "pairwise", for a function whose behaviour fits both.
        dtypes: Input types that must work. By default, those that suit the box are tried if they are accepted.
        tolerance: The difference allowed from `reference` and `features`, relative to the kernel's size.
        checks: Run only these.
        examples: Generated examples for each check, besides its fixed ones.
        budget: Work for the counterexample search, in seconds of a cheap kernel on an idle core.

    Raises:
        InputError: If the kernel cannot be called, its style is ambiguous, or an option is unusable.
    """
    given = locals()
    return _report(kernel, Settings(**{option.name: given[option.name] for option in fields(Settings)}))


def assert_valid_kernel(kernel: object, *, expected_failures: Reasons | None = None, **options: Any) -> None:
    """Raise `AssertionError`, with the smallest failing inputs, unless `check_kernel(kernel, **options)` passes.

    `expected_failures` maps checks to the reasons why they fail. One that passes after all is an error.
    """
    __tracebackhide__ = True
    expected = _reasons(expected_failures)
    report = _report(kernel, _settings(options))
    failed = {failure.check for failure in report.failures}
    if failed - expected.keys() or not (report.passed or failed):
        raise AssertionError(str(report))
    if mended := [f"{name} ({reason})" for name, reason in expected.items() if name not in failed]:
        raise AssertionError(f"expected to fail, but did not: {', '.join(mended)}\n\n{report}")


def parametrize_with_checks(
    kernels: Iterable[object] | Mapping[str, object],
    *,
    expected_failures: Reasons | Callable[[Any], Reasons | None] | None = None,
    **options: Any,
) -> "pytest.MarkDecorator":
    """Make one pytest test for each kernel and check. `options` are those of `check_kernel`.

        @mercer.parametrize_with_checks([RBF(), Matern()], dim=2, low=-3, high=3)
        def test_kernel(kernel, check):
            check(kernel)

    `kernels` may map test names to kernels. `expected_failures` maps checks to reasons, or is a function from a
    kernel to such a mapping; those tests are strict xfails. A check that does not apply or cannot run is skipped.
    """
    import pytest

    if not isinstance(kernels, Iterable) or isinstance(kernels, str) or callable(kernels):
        raise InputError("kernels must be a list of kernels, or a mapping from names to kernels")
    named = list(kernels.items()) if isinstance(kernels, Mapping) else [(label(kernel), kernel) for kernel in kernels]
    if not named:
        raise InputError("kernels is empty, so nothing would be checked")
    settings, cases = _settings(options), []
    names = [check.name for check in suite.selected(settings)]
    for title, kernel in named:
        expected = _reasons(expected_failures(kernel) if callable(expected_failures) else expected_failures)
        # One run serves all of a kernel's tests, since a fault met by one check may belong to another.
        report = functools.cache(functools.partial(_report, kernel, settings))
        for name in names:
            marks = (
                [pytest.mark.xfail(reason=expected[name], raises=AssertionError, strict=True)]
                if name in expected
                else []
            )
            check = _OneCheck(name, kernel, settings, report)
            cases.append(pytest.param(kernel, check, id=f"{title}-{name}", marks=marks))
    return pytest.mark.parametrize(("kernel", "check"), cases)


@dataclass(frozen=True, repr=False)
class _OneCheck:
    name: str
    kernel: object
    settings: Settings
    report: Callable[[], Report]

    def __call__(self, kernel: object) -> None:
        import pytest

        __tracebackhide__ = True
        report = self.report() if kernel is self.kernel else _report(kernel, self.settings)
        verdict = report[self.name]
        # A failure with no test of its own to show it must not hide behind a skip.
        tested = {check.name for check in suite.selected(self.settings)}
        orphans = [failure for failure in report.failures if failure.check not in tested]
        if failure := verdict.failure or (orphans[0] if orphans and verdict.status == "blocked" else None):
            raise AssertionError(check_text.failure_in(report, failure).plain)
        if verdict.status == "blocked" and not report.failures:
            raise AssertionError(f"{self.name} could not run: {verdict.note}")
        if verdict.status != "passed":
            pytest.skip(f"{verdict.status}: {verdict.note}")

    def __repr__(self) -> str:
        return f"<check {self.name}>"


def _report(kernel: object, settings: Settings) -> CheckReport:
    return CheckReport(**vars(suite.check(kernel, settings)))


def _settings(options: Mapping[str, Any]) -> Settings:
    known = [option.name for option in fields(Settings)]
    for name in options.keys() - known:
        raise InputError(f"there is no option {name!r}; the options are {', '.join(known)}")
    return Settings(**options)


def _reasons(expected: Reasons | None) -> Reasons:
    if expected is None:
        return {}
    if not isinstance(expected, Mapping) or not all(isinstance(why, str) and why.strip() for why in expected.values()):
        raise InputError('expected_failures must give a reason for each check, as in {"finite": "0/0 at the origin"}')
    suite.known(expected)
    return expected
