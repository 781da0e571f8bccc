"""Check any kernel or estimator from Python or a test. The estimators' claims are loaded only when one comes."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from hypothesis.strategies import SearchStrategy
from numpy.typing import ArrayLike, DTypeLike

from mercer.checks import catalogue, suite
from mercer.checks.catalogue import is_listed, selected
from mercer.checks.checked_kernel import space_for
from mercer.checks.points import spread
from mercer.checks.report import Report
from mercer.checks.settings import Settings
from mercer.counterexamples.adapters import adapt, label
from mercer.errors import InputError
from mercer.estimators.facts import is_estimator
from mercer.runtime.random_states import random_states_kept
from mercer.subject.criteria import Kind
from mercer.views import check as check_view
from mercer.views.showing import Shown

if TYPE_CHECKING:
    import pytest

    from mercer.estimators.specimen import Declared

AssertionT = TypeVar("AssertionT", bound=Callable[..., object])
Reasons = Mapping[str, str]  # a check's name -> why it is known to fail

_DECLARED = ("method", "kernel", "penalty", "equivalent")
_FOR_BOTH = ("parameters", "dim", "low", "high", "data", "columns", "dtypes", "checks", "examples", "seed", "budget")
ESTIMATOR_OPTIONS = (*_DECLARED, *_FOR_BOTH)


@random_states_kept()
def run_checks(kernel: object, settings: Settings) -> Report:
    return suite.check(kernel, settings)


@random_states_kept()
def run_claims(estimator: object, declared: "Declared", settings: Settings) -> Report:
    from mercer.checks import estimators

    return estimators.check(estimator, declared, settings)


def cases_for(
    title: str, kernel: object, settings: Settings, expected: Reasons, declared: "Declared | None"
) -> list[Any]:
    """`expected` gives the reason for each check that is known to fail. With `declared`, it is an estimator."""
    import pytest

    try:
        names = _names(kernel, settings) if declared is None else _claim_names(kernel, declared, settings)
        run = _Run(kernel, replace(settings, checks=names), declared)
    except InputError as error:
        return [pytest.param(kernel, _Unsupported(_noun(declared), str(error)), id=f"{title}-unsupported")]
    marks = {name: pytest.mark.xfail(reason=why, raises=AssertionError, strict=True) for name, why in expected.items()}
    return [
        pytest.param(kernel, _OneCheck(name, run), id=f"{title}-{name}", marks=marks.get(name, ()))
        for name in run.names
    ]


def _noun(declared: "Declared | None") -> str:
    return "kernel" if declared is None else "estimator"


def _claim_names(estimator: object, declared: "Declared", settings: Settings) -> list[str]:
    from mercer.checks import estimators
    from mercer.estimators.specimen import Specimen

    specimen = Specimen(estimator, declared, estimators.parameter_sets(settings)[0])
    return [claim.name for claim in estimators.selected(specimen, settings)]


def _names(kernel: object, settings: Settings) -> list[str]:
    """The kernel's checks, or `InputError` if it is plain without calling it that it cannot be checked."""
    outputs, has_gradient = settings.outputs or 1, False
    if settings.drawn_parameters is None:
        space = space_for(kernel, settings, settings.fixed_parameters)
        points = space.decoded(spread(space, 2))
        adapted = adapt(kernel, points, style="pairwise", parameters=settings.fixed_parameters)
        outputs, has_gradient = max(outputs, adapted.outputs), adapted.input_gradient is not None
    listed = (check for check in selected(settings) if is_listed(check, settings, outputs, has_gradient=has_gradient))
    return [check.name for check in listed]


@dataclass
class _Run:
    """One run serves all of a kernel's tests, since a fault met by one check may belong to another."""

    kernel: object
    settings: Settings
    declared: "Declared | None"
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
            pytest.skip(f"this {_noun(self.declared)} cannot be checked, as an earlier test has reported")
        try:
            if self._report is None and self.declared is None:
                self._report = run_checks(self.kernel, self.settings)
            elif self._report is None and self.declared is not None:
                self._report = run_claims(self.kernel, self.declared, self.settings)
            assert self._report is not None
            return self._report
        except InputError as error:
            self._has_refused, refusal = True, _Unsupported(_noun(self.declared), str(error))
        return refusal(self.kernel)


@dataclass(frozen=True)
class _Unsupported:
    noun: str
    reason: str

    def __call__(self, kernel: object) -> NoReturn:
        import pytest

        pytest.fail(f"Mercer cannot check this {self.noun}: {self.reason}", pytrace=False)


@dataclass(frozen=True, repr=False)
class _OneCheck:
    name: str
    run: _Run

    def __call__(self, kernel: object) -> None:
        import pytest

        __tracebackhide__ = True
        report = (
            self.run if kernel is self.run.kernel else _Run(kernel, self.run.settings, self.run.declared)
        ).report()
        result = report[self.name]
        # A failure with no test of its own to show it must not hide behind a skip.
        orphans = [failure for failure in report.failures if failure.check not in self.run.names]
        if failure := result.failure or (orphans[0] if orphans and result.status == "blocked" else None):
            raise AssertionError(check_view.failure_in(report, failure))
        if result.status == "inconclusive":
            raise AssertionError(f"{self.name} is inconclusive, so it has not passed: {result.note}")
        if result.status != "passed":
            pytest.skip(f"{result.status}: {result.note}")

    def __repr__(self) -> str:
        return f"<check {self.name}>"


@dataclass(frozen=True, eq=False, repr=False)
class CheckReport(Shown, check_view.Checked):
    """A report that prints as `mercer check` does."""

    _view = check_view


def check_kernel(
    kernel: object,
    dim: int | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    reference: object = None,
    seed: int = 0,
    *,
    open_ends: str | None = None,
    sphere: float | None = None,
    data: Any = None,
    columns: Sequence[str | int] = (),
    items: Sequence[Any] | SearchStrategy[Any] | None = None,
    outputs: int | None = None,
    derivatives: bool | None = None,
    kind: Kind = "kernel",
    gradient: Callable[..., Any] | None = None,
    log_parameters: Sequence[str] | bool = False,
    input_gradient: Callable[..., Any] | None = None,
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
    """Run every check that applies to `kernel` on a box, a sphere, data or items. The kernel is left unchanged.

    Args:
        kernel: k(X, Z) on sets of rows, k(x, z) on single points, a formula, a library's kernel object, or a
            class or function that makes one from `parameters`.
        dim: Defaults to the length of the bounds, or else to the kernel's own dimension, or else to 2.
        low, high: The box: one number, or one for each axis. By default −3 and 3.
        reference: Another kernel, which this one must equal.
        seed: The same seed tries the same inputs.
        open_ends: "low", "high" or "both", to leave those ends out of the box, as in x > 0.
        sphere: A radius, to use that sphere in place of a box.
        data: An array, a data frame or a file, to use its rows alone. `columns` picks from a table.
        items: A list of any objects, or a Hypothesis strategy, in place of points.
        outputs: p, if the kernel gives a p × p block for each pair. A library's kernel knows its own.
        derivatives: Whether the outputs are f and its gradient. By default, they are if some block looks so.
        kind: "variogram" for a variogram or a squared distance.
        gradient: A function of X, Z and the parameters that gives ∂k/∂θ for the numeric ones, as (n, m, P).
        log_parameters: The names for which that is ∂k/∂log θ, or True for all. Often this is recognised.
        input_gradient: A function of X and Z that gives ∂k/∂x, as (n, m, dim).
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
    _require_passed(_report(kernel, _settings(options)), expected)


def check_estimator(
    estimator: object,
    method: str | None = None,
    kernel: object = None,
    penalty: float | Callable[[Any], float] | None = None,
    parameters: Mapping[str, Any] | SearchStrategy[Mapping[str, Any]] | None = None,
    equivalent: Mapping[str, Sequence[Any]] | None = None,
    *,
    dim: int | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    data: Any = None,
    columns: Sequence[str | int] = (),
    dtypes: Sequence[DTypeLike] | None = None,
    checks: Sequence[str] | None = None,
    examples: int = Settings.examples,
    seed: int = 0,
    budget: float | None = None,
) -> CheckReport:
    """Check the mathematics of an estimator on many small data sets. The estimator is never fitted or changed.

    Args:
        estimator: A class or an object with `fit`, and `predict`, `decision_function` or `transform`. Or a function
            from (X, y) to an exact Gaussian process of GPyTorch, GPy or tinygp.
        method: "kernel_ridge", "gaussian_process", "svm", "pca", "kernel_pca", "nystroem" or "random_features".
            This and the next three are read from scikit-learn's estimators.
        kernel: The kernel that it should use, as for `check_kernel`, or a function from the fitted estimator to that.
        penalty: λ, the noise variance, or an SVM's C. Or a function from the fitted estimator to that.
        parameters: Arguments of its constructor, as values or Hypothesis strategies.
        equivalent: Settings that must give the same results, as in {"svd_solver": ["full", "arpack"]}.
        dim: The number of columns. By default several are tried.
        low, high: The box that the rows lie in. By default −3 and 3.
        data: An array, a data frame or a file, to use its rows in place of the box. `columns` picks from a table.
        dtypes: The input types in which it must be stable. By default float64, or float32 if `data` has that type.
        checks: Run only these.
        examples: Generated data sets, besides the fixed ones.
        seed: The same seed tries the same inputs.
        budget: Seconds after which one call is taken to hang: 30 by default, and at least 10.

    Raises:
        InputError: If it is no estimator, its method is not known, or an option is unusable.
    """
    given = locals()
    options = {name: given[name] for name in ESTIMATOR_OPTIONS}
    return CheckReport(**vars(run_claims(estimator, *_for_estimator(options))))


def assert_valid_estimator(estimator: object, *, expected_failures: Reasons | None = None, **options: Any) -> None:
    """Raise `AssertionError`, with the smallest failing data, unless `check_estimator(estimator, **options)` passes.

    `expected_failures` is as for `assert_valid_kernel`.
    """
    __tracebackhide__ = True
    expected = _reasons(expected_failures, of_estimator=True)
    _require_passed(CheckReport(**vars(run_claims(estimator, *_for_estimator(options)))), expected)


def _for_estimator(options: Mapping[str, Any]) -> tuple["Declared", Settings]:
    from mercer.estimators.specimen import Declared

    for name in options.keys() - set(ESTIMATOR_OPTIONS):
        raise InputError(f"an estimator has no option {name!r}; its options are {', '.join(ESTIMATOR_OPTIONS)}")
    declared = Declared(**{name: options[name] for name in _DECLARED if name in options})
    return declared, Settings(**{name: options[name] for name in _FOR_BOTH if name in options})


def _require_passed(report: CheckReport, expected: Reasons) -> None:
    __tracebackhide__ = True
    failed = {failure.check for failure in report.failures}
    if failed - expected.keys() or any(result.status == "inconclusive" for result in report.verdicts):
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

    For a list of estimators, or with `method`, the test takes `estimator` and `check`, and the options are those of
    `check_estimator`.

        @mercer.parametrize_with_checks([RBF(), Matern()], dim=2, low=-3, high=3)
        def test_kernel(kernel, check):
            check(kernel)

    `kernels` may map test names to kernels. `expected_failures` maps checks to reasons, or is a function from a
    kernel to such a mapping; those tests are strict xfails. A check that does not apply, or that another
    failure blocks, is skipped. A kernel that Mercer cannot call gets one failing test.
    """
    import pytest

    if not isinstance(kernels, Iterable) or isinstance(kernels, str) or callable(kernels):
        raise InputError("kernels must be a list of kernels, or a mapping from names to kernels")
    named = list(kernels.items()) if isinstance(kernels, Mapping) else [(_label(each), each) for each in kernels]
    if not named:
        raise InputError("kernels is empty, so nothing would be checked")
    declared, cases = None, []
    if "method" in options or any(is_estimator(each) for _, each in named):
        declared, settings = _for_estimator(options)
    else:
        settings = _settings(options)
        catalogue.selected(settings)  # a mistake in the options shows at collection
    for title, kernel in named:
        reasons = expected_failures(kernel) if callable(expected_failures) else expected_failures
        cases += cases_for(title, kernel, settings, _reasons(reasons, of_estimator=declared is not None), declared)
    return pytest.mark.parametrize((_noun(declared), "check"), cases)


def _label(thing: object) -> str:
    if not is_estimator(thing):
        return label(thing)
    from mercer.estimators import specimen

    return specimen.label(thing)


@overload
def register_check(function: AssertionT, *, default: bool = True) -> AssertionT: ...
@overload
def register_check(*, default: bool = True) -> Callable[[AssertionT], AssertionT]: ...
def register_check(function: Any = None, *, default: bool = True) -> Any:
    """Add a check of your own to every later run in this process. Use it as a decorator.

        @mercer.register_check
        def unit_diagonal(k, X, Z):
            '''k(x, x) is 1'''
            assert np.allclose(np.diag(k(X, X)), 1)

    It gets the kernel as a matrix function, and the sets that the other checks get. Failing sets are shrunk.
    With `default=False` it runs only where `checks=` names it.
    """
    if function is None:
        return functools.partial(register_check, default=default)
    catalogue.register(function, default)
    return function


def _report(kernel: object, settings: Settings) -> CheckReport:
    return CheckReport(**vars(run_checks(kernel, settings)))


def _settings(options: Mapping[str, Any]) -> Settings:
    known = [option.name for option in fields(Settings)]
    for name in options.keys() - known:
        raise InputError(f"there is no option {name!r}; the options are {', '.join(known)}")
    return Settings(**options)


def _reasons(expected: Reasons | None, of_estimator: bool = False) -> Reasons:
    if expected is None:
        return {}
    if not isinstance(expected, Mapping) or not all(isinstance(why, str) and why.strip() for why in expected.values()):
        raise InputError('expected_failures must give a reason for each check, as in {"finite": "0/0 at the origin"}')
    if of_estimator:
        from mercer.properties.estimators.running import claim_names

        catalogue.known(expected, claim_names())
    else:
        catalogue.known(expected)
    return expected
