"""Faulty estimators fail with a script that shows it, and right ones pass."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from benchmarks.estimators import right, wrong
from mercer import check_estimator
from mercer.estimators.specimen import label
from mercer.properties.estimators.running import claim_names

QUICK = {"examples": 3}  # benchmarks/estimators/measure.py runs the defaults
FAULTS = {cls.__name__: (cls(**parameters), options) for cls, _, parameters, options in wrong.FAULTS}
MISSED = {
    "ScoresAgainstVotes": pytest.mark.xfail(reason="only tied votes show it, where predict may differ", strict=True)
}
FAR = {"dim": 3, "low": 1e4, "high": 1e4 + 6, "dtypes": ["float32"]}


def replayed(failure, estimator, kernel=None):
    """The script prints the reported values, or raises the reported error, and needs no Mercer."""
    assert "mercer" not in failure.script
    printed = []
    names = {"estimator": estimator, "kernel": kernel, "print": lambda value: printed.append(np.array(value))}
    with np.errstate(all="ignore"):
        if failure.kind == "raised":
            with pytest.raises(Exception) as error:  # noqa: PT011 (the message is compared below)
                exec(failure.script, names)
            assert error.typename in failure.message
            return
        exec(failure.script, names)
    assert len(printed) >= len(failure.values) > 0
    size = max(
        np.abs(np.nan_to_num(np.array(value, float), posinf=0, neginf=0)).max() for value in failure.values.values()
    )
    for shown, (source, reported) in zip(printed, failure.values.items(), strict=False):
        assert np.allclose(
            shown.astype(float), np.array(reported, float), rtol=1e-5, atol=1e-5 * size, equal_nan=True
        ), source


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [pytest.param(name, marks=MISSED.get(name, ())) for name in FAULTS])
def test_a_fault_is_caught_and_shown(name):
    estimator, options = FAULTS[name]
    failures = check_estimator(estimator, **options, **QUICK).failures
    assert failures
    for failure in failures:
        assert failure.hint
        if name != "DrawsInTransform" and "label" not in failure.message:  # unseeded numbers, and words
            replayed(failure, estimator, options.get("kernel"))


@pytest.mark.parametrize(
    ("estimator", "options"), right.OWN, ids=lambda each: "" if type(each) is dict else label(each)
)
def test_a_right_estimator_passes(estimator, options):
    report = check_estimator(estimator, **options, **QUICK)
    assert report.passed, report


@pytest.mark.parametrize("estimator", right.TWINS, ids=label)
def test_the_method_is_enough_to_start(estimator):
    report = check_estimator(estimator, right.TWINS[estimator]["method"], **QUICK)
    assert report.passed, report
    if right.TWINS[estimator]["kernel"]:
        assert any(each.note.startswith("pass kernel=") for each in report.verdicts)


@pytest.mark.parametrize("estimator", right.OF_SKLEARN[::3], ids=label)
def test_scikit_learn_needs_no_declaration(estimator):
    report = check_estimator(estimator, **QUICK)
    assert report.passed, report


class Shrinks(right.Ridge):
    def predict(self, Z):
        return super().predict(Z).clip(-2, 2)


class MovesWhenAsked(right.Ridge):
    def predict(self, Z):
        self.weights_ = 0.99 * self.weights_
        return super().predict(Z)


class WeighsEarlyRows(right.Ridge):
    def system(self, X):
        return super().system(X) + np.diag(np.arange(len(X)) / 4)


class OtherKernelForNewRows(right.Ridge):
    def predict(self, Z):
        return right.laplace(Z, self.X_) @ self.weights_ + self.b_


class AddsWhatItExplains(right.MeanAndVariance):
    def predict(self, Z):
        mean, variance = super().predict(Z)
        return mean, 2.2 - variance


class Standardises(right.Components):
    def scatter(self, X):
        return np.corrcoef(X.T).reshape(X.shape[1], -1) if np.ptp(X, axis=0).all() else super().scatter(X)


class TooLarge(right.Landmarks):
    def transform(self, Z):
        return 1.1 * super().transform(Z)


class WeightsLikeTargets(right.Ridge):
    def fit(self, X, y):
        weights = np.empty_like(y)
        weights[:] = super().fit(X, y).weights_
        self.weights_ = weights
        return self


LINEAR = {"kernel": right.linear}
FAILS = {
    "finite": "DividesByZeroEigenvalue",
    "arguments": "CentresInPlace",
    "repeatable": (MovesWhenAsked(), right.TWINS[right.Ridge]),
    "stable": "RawMoments",
    "rows": "MeanOfNewRows",
    "fit_transform": "CentresTwice",
    "refit": "CachesByShape",
    "order": (WeighsEarlyRows(), right.TWINS[right.Ridge]),
    "equivalent": "DefaultGammaFromCodes",
    "dual": "PenaltyTimesRows",
    "primal": (right.Ridge(0.8, right.linear), right.TWINS[right.Ridge] | LINEAR),
    "representer": (OtherKernelForNewRows(), right.TWINS[right.Ridge]),
    "linear": (Shrinks(), {"method": "kernel_ridge"}),
    "smoother": (wrong.PenaltyEverywhere(), {"method": "kernel_ridge"}),
    "locality": (wrong.SquaredSystem(), {"method": "kernel_ridge"}),
    "targets": "PooledIntercept",
    "integers": (WeightsLikeTargets(), right.TWINS[right.Ridge]),
    "mean": "NoiseSquared",
    "covariance": "WrongTriangle",
    "likelihood": "HalfTheDeterminant",
    "deviation": "VarianceAsDeviation",
    "scaling": (wrong.TargetsNotStandardised(), {"method": "gaussian_process"}),
    "more_data": (AddsWhatItExplains(), {"method": "gaussian_process"}),
    "optimal": "BoundOverRows",
    "coefficients": "CoefficientsNegated",
    "decision": "PredictForgetsIntercept",
    "labels": "LabelsTakenForSigns",
    "margin": (wrong.InterceptFromAllRows(), {"method": "svm"}),
    "directions": "WideRouteNotNormalised",
    "code": "MeanOfNewRows",
    "reconstruction": "RowsForColumns",
    "variances": "RatioOfKeptVariance",
    "inverse": "NoUnwhitening",
    "invariance": (Standardises(), {"method": "pca"}),
    "low_rank": "NoRootOfEigenvalue",
    "new_rows": "NewRowsCentredAmongThemselves",
    "linear_kernel": (wrong.NoRootOfEigenvalue(kernel=right.linear), {"method": "kernel_pca"} | LINEAR),
    "codes": (wrong.RowMeansAfterColumns(), {"method": "kernel_pca"}),
    "landmarks": "InverseForItsRoot",
    "remainder": (TooLarge(), right.TWINS[right.Landmarks]),
    "concentration": "NormalisedTwice",
    "unbiased": "HalfTheVariance",
}


@pytest.mark.parametrize("name", claim_names())
def test_each_claim_can_fail(name):
    estimator, options = FAULTS[FAILS[name]] if isinstance(FAILS[name], str) else FAILS[name]
    result = check_estimator(estimator, **options, **QUICK, checks=[name])[name]
    assert result.status == "failed"


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("PenaltyTimesRows", "It matches with nλ in place of λ."),
        ("NoiseSquared", "It matches with λ² in place of λ."),
        ("BoundOverRows", "It matches with C/n in place of C."),
        ("HalfTheVariance", "It matches a kernel whose length is √2 times the declared one."),
        ("FitForgetsToCentre", "Here it does not centre the data, but elsewhere it centres the data."),
    ],
)
def test_the_hint_names_the_slip(name, hint):
    estimator, options = FAULTS[name]
    assert check_estimator(estimator, **options, **QUICK).failures[0].hint == hint


def test_a_failure_is_shrunk():
    estimator, options = FAULTS["PenaltyTimesRows"]
    (failure,) = check_estimator(estimator, **options, **QUICK).failures
    assert failure.inputs["X"].shape == (2, 1)


@pytest.mark.parametrize(
    ("estimator", "options", "words"),
    [
        (
            right.LeastSquaresSVM,
            {"kernel": right.rbf, "penalty": 0.2, "method": "kernel_ridge"},
            "intercept with no penalty",
        ),
        (right.BySVD, {"method": "pca"}, "does not centre the data"),
        (right.WhitensWithEpsilon, {"method": "pca"}, "it whitens; it divides variances by n."),
    ],
)
def test_the_convention_is_named(estimator, options, words):
    assert words in " ".join(check_estimator(estimator, **options, **QUICK).remarks)


def test_scikit_learns_default_pca_loses_its_digits_in_float32_and_its_full_solver_does_not():
    assert check_estimator(PCA(svd_solver="full"), **FAR, **QUICK).passed
    assert check_estimator(right.Components, "pca", **FAR, **QUICK).passed
    assert [
        failure.check for failure in check_estimator(PCA(svd_solver="covariance_eigh"), **FAR, **QUICK).failures
    ] == ["stable"]


def test_cancellation_shows_in_float64_too():
    far = {"method": "pca", "low": 1e8, "high": 1e8 + 6, **QUICK}
    assert check_estimator(right.Components, **far).passed
    assert check_estimator(wrong.RawMoments, **far)["stable"].status == "failed"
