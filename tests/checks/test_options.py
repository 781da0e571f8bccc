"""`check_kernel`: its options, its report, and what it leaves untouched."""

import random
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks.check_corpus import fast_rbf, quadratic_features, rbf, squares
from mercer import InputError, check_kernel


def power_exponential(X, Z, power):
    return np.exp(-(cdist(X, Z) ** power))


def test_a_report_is_false_unless_it_passed():
    good, bad = (check_kernel(kernel, checks=["symmetric"]) for kernel in (rbf, lambda X, Z: rbf(X, Z + 1)))
    assert (bool(good), good.passed, good.failures) == (True, True, [])
    assert (bool(bad), bad.passed, len(bad.failures)) == (False, False, 1)
    assert "not a proof" in str(good)
    assert "Reproduce with" in str(bad)


def test_a_check_that_could_not_run_is_not_a_pass():
    report = check_kernel(rbf, reference=lambda X, Z: rbf(X, Z) * np.nan, checks=["reference"])
    assert (report.passed, report.failures, report["reference"].status) == (False, [], "inconclusive")


def test_a_fault_met_on_the_way_is_reported_though_its_check_was_not_chosen():
    report = check_kernel(lambda X, Z: rbf(X, Z) * np.nan, checks=["symmetric"])
    assert [failure.check for failure in report.failures] == ["finite"]


def test_a_failure_is_shrunk_to_round_numbers():
    (failure,) = check_kernel(lambda X, Z: rbf(X, Z + 1), checks=["symmetric"]).failures
    assert failure.inputs["X"].shape == failure.inputs["Z"].shape == (1, 2)
    assert all((points == points.round(1)).all() for points in failure.inputs.values())


def test_a_seed_gives_the_same_report():
    first, second = (str(check_kernel("tanh(dot(x, z) + 1)", seed=3, budget=0.05)) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("seed", range(20))
def test_every_seed_gives_the_same_verdict(seed):
    options = {"checks": ["finite", "batch"], "examples": 5, "seed": seed}
    assert check_kernel(rbf, **options).passed
    faulty = check_kernel(lambda X, Z: rbf(X, Z, np.median(cdist(X, Z)) or 1), **options)
    assert [failure.check for failure in faulty.failures] == ["batch"]


def test_the_kernel_is_called_inside_the_box_only():
    low, high = np.array([0.1, -7.0, 5.0]), np.array([0.3, 1e3, 5.0])

    def kernel(X, Z):
        if X.dtype == np.float64:
            assert all(((low <= A) & (high >= A)).all() for A in (X, Z))
        return rbf(X, Z)

    assert check_kernel(kernel, low=low, high=high, stationary=True, reference=rbf, budget=0.05).passed


def test_tolerance_admits_an_approximation():
    options = {"reference": rbf, "checks": ["reference"]}
    assert check_kernel(lambda X, Z: rbf(X, Z, 1.001), tolerance=0.01, **options).passed
    assert not check_kernel(lambda X, Z: rbf(X, Z, 1.1), tolerance=0.01, **options).passed


def test_a_named_dtype_must_work():
    def kernel(X, Z):
        return np.exp(-squares(X, Z) / 100)

    assert check_kernel(kernel, low=0, high=100, checks=["dtypes"]).passed
    (failure,) = check_kernel(kernel, low=0, high=100, dtypes=["uint8"], checks=["dtypes"]).failures
    assert failure.points.dtype == np.uint8


def test_a_kernel_may_refuse_other_dtypes():
    def kernel(X, Z):
        if X.dtype != np.float64:
            raise TypeError("float64 only")
        return rbf(X, Z)

    assert check_kernel(kernel, checks=["dtypes"])["dtypes"].status == "not applicable"
    assert not check_kernel(kernel, checks=["dtypes"], dtypes=["float32"]).passed


@pytest.mark.parametrize("seed", range(2))
def test_drawn_parameters_report_the_failing_values(seed):
    parameters = {"power": st.floats(0.5, 2.2)}
    report = check_kernel(
        power_exponential, parameters=parameters, checks=["semidefinite"], examples=5, seed=seed, budget=0.2
    )
    (failure,) = report.failures
    X, v = failure.points, failure.inputs["v"]
    assert failure.parameters["power"] > 2
    assert f"power={failure.parameters['power']}" in str(failure)
    assert v @ power_exponential(X, X, **failure.parameters) @ v < 0


def test_valid_parameters_pass():
    parameters = st.fixed_dictionaries({"power": st.floats(0.5, 2)})
    assert check_kernel(power_exponential, parameters=parameters, examples=3, budget=0.1).passed


def test_drawn_parameters_reach_the_reference_and_shrink():
    report = check_kernel(
        lambda X, Z, width: rbf(X, Z, min(width, 6)),
        reference=rbf,
        parameters={"width": st.integers(1, 9)},
        checks=["reference"],
    )
    assert report.failures[0].parameters == {"width": 7}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 0}, "dim must be"),
        ({"low": 3, "high": 1}, "low must be below high"),
        ({"dim": 3, "low": [0, 1]}, "low must be one number or one for each of 3"),
        ({"seed": -1}, "seed must be"),
        ({"examples": 0}, "examples must be"),
        ({"budget": float("nan")}, "budget must be"),
        ({"style": "rows"}, "style must be"),
        ({"checks": ["symetric"]}, "did you mean 'symmetric'"),
        ({"checks": "shape"}, "must be a list"),
        ({"checks": ["reference"]}, "needs the option reference"),
        ({"dtypes": ["str"]}, "dtypes may hold"),
        ({"parameters": [1]}, "parameters must map"),
        ({"parameters": st.integers()}, "must draw dictionaries"),
        ({"parameters": st.nothing()}, "drew no"),
        ({"parameters": {"height": 1}}, "height"),
        ({"features": 1}, "features must be a function"),
        ({"features": lambda X: quadratic_features(X).T, "checks": ["features"]}, "one row for each point"),
        ({"reference": lambda X, Z: 1 / 0, "checks": ["reference"]}, r"reference\(X, Z\) raised ZeroDivisionError"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        check_kernel(rbf, **options)


def test_nothing_is_printed_warned_written_or_reseeded(tmp_path, monkeypatch, capsys):
    def kernel(X, Z):
        print("debugging")
        warnings.warn("deprecated", stacklevel=1)
        return rbf(X, Z)

    monkeypatch.chdir(tmp_path)
    before = random.getstate(), repr(np.random.get_state())  # noqa: NPY002 - the global generator is the point
    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        assert check_kernel(kernel, seed=77, budget=0.02).passed
    assert (random.getstate(), repr(np.random.get_state())) == before  # noqa: NPY002
    assert capsys.readouterr() == ("", "")
    assert list(tmp_path.iterdir()) == []


@settings(max_examples=2, deadline=None, database=None, derandomize=True)
@given(st.integers(100, 200))
def test_it_runs_inside_a_users_own_property(seed):
    assert not check_kernel(lambda X, Z: rbf(X, Z + 1), checks=["symmetric"], seed=seed).passed


def test_ctrl_c_is_not_a_verdict():
    def kernel(X, Z):
        if len(X) > 12:
            raise KeyboardInterrupt
        return rbf(X, Z)

    with pytest.raises(KeyboardInterrupt):
        check_kernel(kernel)


def test_a_reference_too_noisy_to_compare_with_is_not_a_pass():
    report = check_kernel(rbf, reference=fast_rbf, low=1e8, high=1e8 + 10, checks=["reference"])
    assert (report.failures, report["reference"].status) == ([], "inconclusive")
