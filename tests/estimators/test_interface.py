"""The options, the errors, pytest and the command."""

import json
import pickle
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVR

import mercer
from benchmarks.estimators import right, wrong
from mercer.checks import settings
from mercer.kernels import random_fourier_features
from mercer.properties.estimators.running import claim_names

RIDGE = {**right.TWINS[right.Ridge], "examples": 3}


class NoFit:
    def predict(self, X): ...


class NeedsArguments(right.Ridge):
    def __init__(self, alpha):
        super().__init__(alpha)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (right.Ridge, {"method": "ridge"}, "there is no method 'ridge'; the methods are kernel_ridge, "),
        (right.Ridge, {}, "say what Ridge does, with method="),
        (NoFit, {"method": "kernel_ridge"}, "NoFit has no method fit"),
        (right.Ridge, {"method": "pca"}, "has no method transform"),
        (RBF(), {"method": "pca"}, "this is a kernel, not an estimator"),
        ("exp(-r)", {"method": "pca"}, "this is a kernel, not an estimator"),
        (lambda X, Z: np.ones((len(X), len(Z))), {}, "If it is a kernel, use check_kernel"),
        (right.rbf, {}, "If it is a kernel, use check_kernel"),
        (right.Ridge, RIDGE | {"kernel": PCA()}, "kernel must be a kernel, but PCA() is an estimator"),
        (right.Ridge, RIDGE | {"penalty": -1}, "penalty must be a number, 0 or more"),
        (right.Ridge, RIDGE | {"penalty": lambda model: model.lam}, "penalty(estimator) raised AttributeError"),
        (right.Ridge, RIDGE | {"equivalent": {"alpha": 1}}, "equivalent must map parameters to lists"),
        (right.Ridge, RIDGE | {"equivalent": {"solver": ["a"]}}, "unexpected keyword argument 'solver'"),
        (right.Ridge, RIDGE | {"checks": ["duel"]}, "did you mean 'dual'?"),
        (right.Ridge, RIDGE | {"checks": ["low_rank"]}, "Ridge has no check 'low_rank'"),
        (right.Ridge, RIDGE | {"sphere": 1}, "an estimator has no option 'sphere'"),
        (NeedsArguments, RIDGE, "Its arguments are given as parameters="),
        (PCA(), {"kernel": right.rbf}, "pca takes no kernel"),
        (PCA(), {"penalty": 1}, "pca has no penalty"),
        (SVR(), {}, "support vector regression"),
    ],
)
def test_bad_input_is_named(estimator, options, message):
    with pytest.raises(mercer.InputError, match=re.escape(message)):
        mercer.assert_valid_estimator(estimator, **options)


@pytest.mark.parametrize("ask", [mercer.check_kernel, mercer.assert_valid_kernel])
@pytest.mark.parametrize("estimator", [PCA(), right.Ridge])
def test_an_estimator_is_no_kernel(ask, estimator):
    with pytest.raises(mercer.InputError, match="is an estimator, not a kernel"):
        ask(estimator)


@pytest.mark.parametrize("estimator", [KernelRidge(kernel="rbf"), wrong.KeepsFirstGamma(kernel="rbf")])
def test_the_object_and_the_global_generator_stay_as_they_were(estimator):
    before, state = pickle.dumps(estimator), np.random.get_state()[1].copy()  # noqa: NPY002
    mercer.check_estimator(estimator, examples=1, checks=["finite", "refit"])
    assert pickle.dumps(estimator) == before
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_parameters_may_be_drawn():
    options = {"method": "pca", "examples": 3, "checks": ["inverse"]}
    assert mercer.check_estimator(wrong.NoUnwhitening, **options).passed
    (failure,) = mercer.check_estimator(wrong.NoUnwhitening, parameters={"whiten": st.booleans()}, **options).failures
    assert failure.parameters == {"whiten": True}
    drawn = {"parameters": {"alpha": st.floats(0.01, 10)}, "penalty": lambda model: model.alpha, "checks": ["dual"]}
    assert mercer.check_estimator(NeedsArguments, **RIDGE | drawn).passed


def test_declared_settings_must_agree():
    (failure,) = mercer.check_estimator(right.Ridge, **RIDGE, equivalent={"alpha": [0.4, 0.5]}).failures
    assert (failure.check, failure.message[:15]) == ("equivalent", "with alpha=0.5,")


def test_the_users_rows_are_used_in_their_own_dtype():
    data = np.random.default_rng(0).normal(1e4, 1, (60, 3)).astype(np.float32)
    (failure,) = mercer.check_estimator(wrong.RawMoments, "pca", data=data, examples=3).failures
    assert failure.check == "stable"
    assert all((row == data).all(axis=1).any() for row in failure.points)
    assert mercer.check_estimator(right.Components, "pca", data=data, examples=3).passed


def failing_with(step):
    class Failing(right.Ridge):
        def fit(self, X, y):
            if len(X) == 5:
                step(X)
            return super().fit(X, y)

    return mercer.check_estimator(Failing, **RIDGE)


def refuse(X):
    raise ValueError("five rows will not do")


def test_a_refusal_is_no_fault_but_a_slip_that_numpy_notices_is():
    report = failing_with(refuse)
    assert report.passed
    assert "five rows will not do" in report.remarks[-1]
    assert "ValueError: matmul" in failing_with(lambda X: X @ X)["finite"].failure.message
    assert "SystemExit" in failing_with(lambda X: sys.exit())["finite"].failure.message


def test_an_estimator_that_refuses_everything_has_not_passed():
    class Refusing(right.Ridge):
        def fit(self, X, y):
            refuse(X)

    assert {each.status for each in mercer.check_estimator(Refusing, **RIDGE).verdicts} == {"inconclusive"}


def test_a_hang_ends_in_a_verdict(monkeypatch):
    monkeypatch.setattr(settings, "_PATIENCE", 1.0)
    report = failing_with(lambda X: time.sleep(60))
    assert report["dual"].status == "inconclusive"
    assert "had not returned" in report["dual"].note


def test_expected_failures():
    mercer.assert_valid_estimator(wrong.PenaltyTimesRows, **RIDGE, expected_failures={"dual": "it uses nλ"})
    with pytest.raises(AssertionError, match="Likely mistake: It matches with nλ"):
        mercer.assert_valid_estimator(wrong.PenaltyTimesRows, **RIDGE)
    with pytest.raises(AssertionError, match="expected to fail, but did not"):
        mercer.assert_valid_estimator(right.Ridge, **RIDGE, expected_failures={"dual": "it uses nλ"})


@mercer.parametrize_with_checks([PCA(2), right.Components()], method="pca", examples=1, checks=["code", "order"])
def test_one_test_for_each_estimator_and_claim(estimator, check):
    check(estimator)


@mercer.parametrize_with_checks(
    [wrong.PenaltyNotPassed(alpha=3)], examples=1, checks=["dual"], expected_failures={"dual": "alpha is lost"}
)
def test_a_known_failure_is_a_strict_xfail(estimator, check):
    check(estimator)


SOURCE = """
import os
import numpy as np
def rbf(X, Z): return np.exp(-((X[:, None] - Z) ** 2).sum(-1))
class Ridge:
    def __init__(self, lam=1.0, route="solve"): self.lam = lam
    def fit(self, X, y):
        self.X, self.a = X, np.linalg.solve(rbf(X, X) + self.lam * np.eye(len(X)), y)
    def predict(self, Z): return rbf(Z, self.X) @ self.a
class Crashes(Ridge):
    def fit(self, X, y): os.abort()
"""


def test_the_command(mercer, tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    words = ["check", "mine.py:Ridge", "--method", "kernel_ridge", "--examples", "1", "--penalty", "2"]
    assert mercer(*words, "--kernel", "exp(-r^2)", "-p", "lam=2", "--equivalent", "route=solve,inverse")[0] == 0
    status, printed = mercer(*words, "--kernel", "mine.py:rbf", "--json")
    report = json.loads(printed)
    (failure,) = (each["failure"] for each in report["checks"] if each["failure"])
    assert (status, report["method"], failure["hint"]) == (1, "kernel_ridge", "It matches with λ/2 in place of λ.")
    shown = subprocess.run([sys.executable, "-c", failure["script"]], capture_output=True, text=True, check=True).stdout
    assert len(set(shown.splitlines())) == 2
    assert mercer(*words, "--stationary") == (2, "mercer: --stationary is for a kernel, not an estimator\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the command supervised")
def test_a_crash_ends_in_a_verdict(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    words = [sys.executable, "-m", "mercer", "check", "mine.py:Crashes", "--method", "kernel_ridge"]
    run = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout[:7]) == (1, "FAILED:")


@pytest.mark.parametrize(
    ("sigma", "count", "status", "words"),
    [
        (1, 2000, "passed", "as 2000 random features"),
        (0.7, 2000, "failed", "chance explains"),
        (1, 30, "inconclusive", "too few"),
    ],
)
def test_a_kernels_random_features_are_judged_by_a_statistical_bound(sigma, count, status, words):
    def features(X):
        return random_fourier_features(X, sigma, count, 0)

    result = mercer.check_kernel("exp(-r^2 / 2)", features=features, checks=["features"], examples=3)["features"]
    assert result.status == status
    assert words in result.note + str(result.failure)


def test_a_wide_exact_map_gets_no_allowance_for_chance():
    report = mercer.check_kernel("dot(x, z)", dim=200, features=lambda X: 1.01 * X, checks=["features"], examples=3)
    assert report["features"].status == "failed"


def test_the_manual_lists_every_claim():
    page = (Path(__file__).parents[2] / "docs/estimators.md").read_text(encoding="utf-8")
    assert [name for name in claim_names() if f"`{name}`" not in page] == []
