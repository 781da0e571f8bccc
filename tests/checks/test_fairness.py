"""Jitter, guards and cancellation are no faults. Error far beyond float32's is one."""

import numpy as np
import pytest

from benchmarks import check_graded
from benchmarks.check_corpus import rbf
from tests.checks.support import only_failure, quick

EQUAL = {
    "is": lambda X, Z: X is Z,
    "array_equal": np.array_equal,
    "allclose": lambda X, Z: X.shape == Z.shape and np.allclose(X, Z),
}


@pytest.mark.parametrize("test", EQUAL)
@pytest.mark.parametrize("jitter", [1e-10, 1e-6, 10])
def test_jitter_on_equal_sets_passes_and_hides_nothing(test, jitter):
    def with_jitter(kernel, amount):
        return lambda X, Z: kernel(X, Z) + (amount * np.eye(len(X)) if EQUAL[test](X, Z) else 0)

    assert quick(with_jitter(rbf, jitter), reference=rbf).passed
    assert only_failure(with_jitter(lambda X, Z: np.tanh(X @ Z.T + 1), jitter)).check == "semidefinite"
    assert not quick(with_jitter(rbf, -1e-3)).passed


def test_jitter_is_noticed_where_only_small_entries_show_it_and_on_lists_of_items():
    assert quick(lambda X, Z: X @ Z.T + 1e-8 * np.eye(len(X), len(Z)) * np.array_equal(X, Z), low=0, high=1000).passed
    assert quick(lambda A, B: np.minimum.outer(A, B) + np.eye(len(A), len(B)) * (A == B), items=range(20)).passed


@pytest.mark.parametrize(
    "name", ["inv at condition 1e8", "projector by inv, 5 from 2000", "posterior by inv, 20 sites, jitter 1e-08"]
)
def test_a_computed_inverse_need_not_be_quite_symmetric(name):
    kernel, options = dict(check_graded.with_inverses())[name]
    assert not check_graded.fails(kernel, "symmetric", **options)


@pytest.mark.parametrize("base", ["rbf", "linear", "cubic"])
def test_the_room_for_rounding_hides_no_faint_fault(base):
    assert check_graded.fails(check_graded.asymmetric(base, "row scale", 3e-10), "symmetric")
    assert check_graded.fails(check_graded.asymmetric(base, "drift", 1e-9), "symmetric")
    assert check_graded.fails(check_graded.wrong_in_float32(base, "offset", 3e-4), "dtypes")
    assert check_graded.fails(
        check_graded.wrong_in_float32(base, "cut-off", 0.1 if base == "cubic" else 3e-4), "dtypes"
    )


@pytest.mark.parametrize("seed", range(3))
def test_float32_may_lose_a_small_value_to_cancellation_but_not_take_another_formula(seed):
    options = {"dim": 1, "low": -12, "high": 1, "checks": ["dtypes"], "examples": 25, "seed": seed}
    assert quick(lambda X, Z: rbf(X, Z) * (1 + np.tanh(X + Z.T)) * np.cosh(X + Z.T), **options).passed
    assert quick(lambda X, Z: rbf(X, Z, 1.001 if X.dtype == np.float32 else 1), **options).failures


@pytest.mark.parametrize("sites", [7, 15])
def test_a_posterior_is_not_blamed_for_the_rounding_of_what_it_subtracts(sites):
    seen = np.linspace(-3, 3, sites)[:, None]

    def prior(A, B):
        return np.exp(-((A - B.T) ** 2) / 2)

    def posterior(X, Z):
        return prior(X, Z) - prior(X, seen) @ np.linalg.solve(prior(seen, seen) + 1e-8 * np.eye(sites), prior(seen, Z))

    assert quick(posterior, dim=1, examples=25).passed


@pytest.mark.parametrize(
    "coarsen", [lambda K: K.round(1), lambda K: K.round(2), lambda K: K.round(3), lambda K: K.astype(np.float16)]
)
def test_coarse_values_are_a_fault(coarsen):
    assert only_failure(lambda X, Z: coarsen(rbf(X, Z)), dim=3).check in ("stable", "semidefinite")


def test_the_report_says_what_a_guard_costs():
    report = quick(
        lambda X, Z: X @ Z.T / np.maximum(np.outer(*(np.linalg.norm(A, axis=1) for A in (X, Z))), 1e-8), budget=0.3
    )
    assert report.passed
    assert "costs definiteness: vᵀKv = -" in str(report)


KEYS = {
    "X": lambda X, Z: X.tobytes(),
    "Z": lambda X, Z: Z.tobytes(),
    "first rows": lambda X, Z: X[0].tobytes() + Z[0].tobytes(),
    "either order": lambda X, Z: frozenset([X.tobytes(), Z.tobytes()]),
}


@pytest.mark.parametrize("kept", [1, 4, 128])
@pytest.mark.parametrize("name", KEYS)
def test_a_cache_with_too_short_a_key_fails(name, kept):
    recent = {}

    def cached(X, Z):
        if (key := (KEYS[name](X, Z), len(X), len(Z))) not in recent:
            if len(recent) == kept:
                del recent[next(iter(recent))]
            recent[key] = rbf(X, Z)
        return recent[key].copy()

    assert quick(cached).failures


@pytest.mark.parametrize("rows", [0, 200, 400])
def test_code_that_needs_its_sets_stored_by_rows_is_not_accused(rows):
    def compiled(X, Z):
        if len(X) > rows and not (X.flags.c_contiguous and Z.flags.c_contiguous):
            raise ValueError("ndarray is not C-contiguous")
        return check_graded.rbf(X, Z)

    assert quick(compiled, dim=3).passed


def cosine(X, Z):
    return X @ Z.T / np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))


def statuses(report):
    return {each.check: each.status for each in report.verdicts if each.status not in ("passed", "not applicable")}


def test_a_point_with_no_value_blocks_no_other_check():
    report = quick(cosine, dim=2)
    assert statuses(report) == {"finite": "failed"}
    assert "apart from points" in report["symmetric"].note
    by_python = quick(lambda x, z: float(x @ z) / float(np.linalg.norm(x) * np.linalg.norm(z)), dim=2)
    assert statuses(by_python) == {"shape": "failed"}


@pytest.mark.parametrize(
    ("kernel", "check"),
    [
        (lambda X, Z: np.abs(cosine(X, Z)), "semidefinite"),
        (lambda X, Z: cosine(X, Z) * (2 + np.tanh(X[:, :1])), "symmetric"),
        (lambda X, Z: cosine(X, Z) * (1 + (len(X) > 1000)), "size"),
    ],
)
def test_another_fault_is_found_beside_such_a_point(kernel, check):
    assert {failure.check for failure in quick(kernel, dim=2).failures} == {"finite", check}


def test_a_kernel_with_no_value_at_ordinary_points_still_blocks_them():
    assert statuses(quick(lambda X, Z: np.sqrt(X) @ np.sqrt(Z).T, dim=2))["size"] == "blocked"
