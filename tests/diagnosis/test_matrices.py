"""`diagnose` on a matrix. The oracles are NumPy's eigenvalues, SciPy's Cholesky and exact fractions."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

from mercer import InputError, diagnose


def rng(seed=0):
    return np.random.default_rng(seed)


def gauss(X, length=1.0):
    X = np.reshape(X, (len(X), -1))
    return np.exp(-cdist(X, X, "sqeuclidean") / (2 * length**2))


def factorises(K, jitter=0.0):
    try:
        linalg.cholesky(K + np.diag(np.full(len(K), jitter, K.dtype)), lower=True)
    except linalg.LinAlgError:
        return False
    return True


def exact_form(K, found):
    terms = list(zip(found.rows, map(Fraction, found.weights), strict=True))
    return sum(v * w * Fraction(float(K[i, j])) for i, v in terms for j, w in terms)


def with_spectrum(values, seed=0):
    basis = np.linalg.qr(rng(seed).normal(size=(len(values),) * 2))[0]
    return (basis * values) @ basis.T


@pytest.mark.parametrize("size", [1, 2, 30, 1000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_success_gives_the_condition_number(size, dtype):
    K = (gauss(rng().normal(size=(size, 3))) + 0.1 * np.eye(size)).astype(dtype)
    found = diagnose(K)
    assert (found.cause, found.rows, found.dtype) == ("none", [], np.dtype(dtype).name)
    assert found.condition == pytest.approx(np.linalg.cond(K), rel=0.05)


def posterior():
    K = gauss(np.r_[np.linspace(0, 5, 6), np.linspace(0, 5, 51)])
    return K[6:, 6:] - K[6:, :6] @ np.linalg.solve(K[:6, :6], K[:6, 6:])


SINGULAR = {
    "dense grid": lambda: 3.19 * gauss(np.linspace(0, 4 * np.pi, 100), 1.47),
    "large dense grid": lambda: gauss(rng().uniform(0, 5, (1500, 2))),
    "low rank": lambda: (A := rng().normal(size=(200, 7))) @ A.T,
    "mixed units": lambda: np.cov(rng().normal(size=(40, 12)) * np.geomspace(1e-2, 1e2, 40)[:, None]),
    "ones": lambda: np.ones((5, 5)),
    "huge": lambda: 1e30 * gauss(np.linspace(0, 1, 40)),
    "tiny": lambda: 1e-25 * gauss(np.linspace(0, 1, 40)),
    "posterior": posterior,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SINGULAR)
def test_the_jitter_works_and_a_tenth_of_it_does_not(name, dtype):
    K = SINGULAR[name]().astype(dtype)
    found = diagnose(K)
    assert found.cause == "singular"
    assert factorises(K, found.jitter)
    assert not factorises(K, found.jitter / 10)


def test_repeated_rows_and_the_rank():
    X = rng().normal(size=(300, 8))
    X[[40, 299]], X[120] = X[3], X[77] + 1e-9
    found = diagnose(gauss(X))
    assert (found.cause, found.repeats, found.rank) == ("singular", [[3, 40, 299], [77, 120]], 297)
    assert "3, 40, 299; 77, 120" in repr(found)
    found = diagnose(X @ X.T)
    assert found.rank == 8


def test_a_zero_matrix_is_singular():
    found = diagnose(np.zeros((3, 3)))
    assert (found.cause, found.rank) == ("singular", 0)
    assert found.jitter > 0


def corrupted(size):
    K = gauss(rng().normal(size=(size, 10)))
    K[17, size - 5] = K[size - 5, 17] = 1.2
    return K


def not_euclidean():
    upper = np.triu(rng().uniform(3, 20, (10, 10)), 1)
    return 9 * np.exp(-0.01 * (upper + upper.T) ** 2)


def cone(X):
    return np.maximum(1 - cdist(X, X), 0)


INDEFINITE = {  # with the most rows that it may take
    "negative number": (lambda: np.array([[-2.0]]), 1),
    "correlations": (lambda: np.array([[1, 0.9, 0.7], [0.9, 1, 0.3], [0.7, 0.3, 1]]), 3),
    "whole numbers": (lambda: np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]]), 3),
    "one bad entry": (lambda: corrupted(100), 2),
    "one bad entry of a million": (lambda: corrupted(1000), 2),
    "not Euclidean": (not_euclidean, 3),
    "box": (lambda: 1.0 * (cdist(X := rng().uniform(0, 9, (900, 2)), X) < 1), 3),
    "sigmoid": (lambda: np.tanh((X := rng().normal(size=(300, 3))) @ X.T + 1), 2),
    "cone": (lambda: cone(rng().uniform(0, 4, (1000, 2))), 60),
    "small block beside huge": (lambda: linalg.block_diag(1e12 * np.eye(3), [[1, 2], [2, 1]]), 2),
    "spread over all rows": (lambda: with_spectrum(np.r_[-1e-6, np.ones(199)]), 200),
    "huge": (lambda: 1e300 * not_euclidean(), 3),
    "tiny": (lambda: 1e-280 * not_euclidean(), 3),
}


@pytest.mark.parametrize("name", INDEFINITE)
def test_a_few_rows_prove_it_indefinite(name):
    make, most = INDEFINITE[name]
    found = diagnose(K := make())
    values = np.linalg.eigvalsh(K)
    assert (found.cause, found.jitter) == ("indefinite", None)
    assert len(found.rows) <= most
    assert exact_form(K, found) < 0
    assert found.lowest == pytest.approx(values[0], rel=0.05)
    assert found.distance is None or found.distance == pytest.approx(linalg.norm(values.clip(max=0)), rel=1e-3)
    assert "Jitter is no cure" in repr(found)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([-1, -1e-3, 0, 1e-4, 0.5, 1, 30]), min_size=1, max_size=25), st.integers(0, 99))
def test_the_cause_follows_the_spectrum(values, seed):
    found = diagnose(K := with_spectrum(values, seed))
    if min(values) < 0:
        assert found.cause == "indefinite"
        assert exact_form(K, found) < 0
    else:
        assert found.cause in (["none"] if min(values) > 0 else ["none", "singular"])
        assert factorises(K, found.jitter)


def test_a_matrix_alone_says_when_it_cannot_tell():
    X = np.r_[np.linspace(0, 5, 50), np.linspace(995, 1000, 50)].astype(np.float32)[:, None]
    found = diagnose(np.exp(-np.maximum(X * X + (X * X).T - 2 * X @ X.T, 0) / 2))
    assert (found.cause, found.ambiguous) == ("indefinite", True)
    assert "cannot tell" in repr(found)
    assert not diagnose(not_euclidean()).ambiguous


@pytest.mark.parametrize(
    ("rounded", "words"),
    [
        (lambda K: K.astype(np.float32).astype(float), "float32"),
        (lambda K: K.astype(np.float16), "float16"),
        (lambda K: K.round(6), "6 decimals"),
        (np.vectorize(lambda entry: float(f"{entry:.5g}")), "5 significant digits"),
    ],
)
def test_earlier_rounding_is_named(rounded, words):
    found = diagnose(rounded(gauss(rng().uniform(0, 6, 80))))
    assert (found.cause, found.rounded_to) == ("precision", words)
    assert diagnose(rounded(not_euclidean())).cause == "indefinite"


@pytest.mark.parametrize("sites", [8, 11, 14])
def test_a_posterior_that_nearly_vanishes_needs_only_a_jitter(sites):
    K = gauss(np.r_[np.linspace(0, 5, sites), np.linspace(0, 5, 60)])
    half = linalg.solve_triangular(np.linalg.cholesky(K[:sites, :sites]), K[:sites, sites:], lower=True)
    found = diagnose(K := K[sites:, sites:] - half.T @ half)
    assert found.cause in ("singular", "precision")
    assert found.jitter < 1e-13
    assert factorises(K, found.jitter)


@pytest.mark.parametrize(("noise", "variance"), [(1e-6, 1), (1e-7, 1), (1e-2, 1e3)])
def test_a_solver_s_asymmetry_is_precision(noise, variance):
    K = variance * gauss(np.r_[rng().uniform(-5, 5, 40), np.linspace(-5, 5, 200)][:, None])
    K = K[40:, 40:] - K[40:, :40] @ np.linalg.inv(K[:40, :40] + noise * np.eye(40)) @ K[:40, 40:]
    found = diagnose(K)
    assert (found.cause, found.ambiguous, len(found.entries)) == ("precision", True, 2)
    assert factorises(K, found.jitter)


def test_a_faint_asymmetry_hides_no_other_cause():
    noise = 1e-8 * rng().normal(size=(30, 30))
    assert diagnose(with_spectrum(np.linspace(-1, 5, 30)) + noise).cause == "indefinite"
    assert diagnose(np.eye(30) + noise).cause == "asymmetric"
    assert diagnose(np.ones((30, 30)) + 1e-8 * (np.arange(900).reshape(30, 30) == 7)).cause == "asymmetric"


def test_units_alone_are_no_reason_for_a_jitter():
    X = rng().normal(size=(500, 4))
    found = diagnose(np.cov((X * [1e-6, 1, 1e3, 1e9]).T))
    assert found.scaled_condition == pytest.approx(np.linalg.cond(np.corrcoef(X.T)), rel=0.05)
    assert "jitter" not in repr(found)


def test_a_row_with_no_variance_is_named():
    assert diagnose(np.minimum.outer(*[np.arange(5.0)] * 2)).zero_rows == [0]


def test_asymmetry_names_the_entries_even_if_cholesky_succeeds():
    K = np.eye(600)
    K[5, 580] = 1e-6
    found = diagnose(K)
    assert (found.cause, found.rows, found.count) == ("asymmetric", [5, 580], 1)
    assert "K[5, 580] = 1e-06, but K[580, 5] = 0.0" in repr(found)
    K[5, 580] = 1e-15
    assert diagnose(K).cause == "none"


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_point_that_spoils_its_row_is_named(bad):
    K = np.eye(20)
    K[7] = K[:, 7] = bad
    found = diagnose(K)
    assert (found.cause, found.rows, found.count) == ("not finite", [7], 39)
    K = np.eye(20)
    K[2, 9] = bad
    assert diagnose(K).as_dict()["entries"] == [[2, 9, str(bad)]]


@pytest.mark.parametrize("size", [5, 60, 900])
def test_squared_distances(size):
    X = 100 + rng().normal(size=(size, 3))
    found = diagnose(cdist(X, X, "sqeuclidean"), kind="variogram")
    assert (found.cause, found.rank) == ("none", 3)
    found = diagnose(D := cdist(X, X, "cityblock") ** 2, kind="variogram")
    assert (found.cause, sum(found.weights)) == ("indefinite", 0)
    assert len(found.rows) <= 5
    assert exact_form(D, found) > 0


def test_distances_and_kernels_are_not_confused():
    assert "--variogram" in repr(diagnose(cdist(X := rng().normal(size=(9, 2)), X)))
    assert "distance 0 from itself" in repr(diagnose(np.eye(3), kind="variogram"))


@pytest.mark.parametrize("form", [np.asfortranarray, np.ndarray.tolist, sparse.csr_matrix, lambda K: K[::-1, ::-1]])
def test_any_form_of_matrix_and_it_is_left_unchanged(form):
    K = not_euclidean()
    K.flags.writeable = False
    assert diagnose(form(K)).lowest == pytest.approx(np.linalg.eigvalsh(K)[0])


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (np.ones((3, 2)), "give the kernel too"),
        (np.ones((2, 3, 3)), "batch"),
        (np.empty((0, 0)), "square"),
        (np.eye(2) * 1j, "real numbers"),
        ([[1, 2], [3]], "rectangular"),
        (np.broadcast_to(0.0, (60_000, 60_000)), "limit"),
        (lambda X, Z: X @ Z.T, "on data"),
    ],
)
def test_bad_input(matrix, words):
    with pytest.raises(InputError, match=words):
        diagnose(matrix)


@pytest.mark.parametrize("kind", ["kernel", "variogram"])
def test_it_needs_little_more_than_one_copy(kind):
    X = rng().normal(size=(2000, 2))
    K = cdist(X, X, "cityblock") ** 2
    tracemalloc.start()
    try:
        assert diagnose(K, kind=kind).cause == "indefinite"
        assert tracemalloc.get_traced_memory()[1] < 1.3 * K.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("unit", [1e-305, 1e-310, 1e-318, np.float32(1e-37), np.float32(1e-41)])
@pytest.mark.parametrize(
    ("rows", "cause"),
    [([[2, 1], [1, 2]], "none"), ([[1, 1], [1, 1]], "singular"), ([[1, 2], [2, 1]], "indefinite")],
)
def test_subnormal_entries(unit, rows, cause):
    found = diagnose(np.array(rows, type(unit)) * unit)
    assert (found.cause, "nan" in repr(found)) == (cause, False)
    assert found.condition is None or round(found.condition) == 3


def test_one_subnormal_variance():
    assert diagnose(np.diag([1, 1e-320, 1])).cause == "none"


@pytest.mark.parametrize("rescaled", [1, 1.7])
@pytest.mark.parametrize(("prior", "noise"), [(7e3, 1e-10), (7e3, 1e-2), (1e6, 1e-4), (50, 1e-8)])
def test_a_posterior_keeps_the_rounding_of_its_prior(prior, noise, rescaled):
    K = prior * gauss(np.r_[np.linspace(0, 5, 12), np.linspace(0, 5, 80)])
    half = linalg.solve_triangular(np.linalg.cholesky(K[:12, :12] + noise * np.eye(12)), K[:12, 12:], lower=True)
    found = diagnose(K := rescaled * (K[12:, 12:] - half.T @ half))
    assert found.cause in ("singular", "precision")
    assert factorises(K, found.jitter)
    assert not factorises(K, found.jitter / 10)


@pytest.mark.parametrize("noise", [1e-4, 1e-6, 1e-8, 1e-10])
def test_averaging_is_a_cure_only_if_it_works(noise):
    K = gauss(np.r_[rng().uniform(-5, 5, 40), np.linspace(-5, 5, 100)][:, None])
    K = K[40:, 40:] - K[40:, :40] @ np.linalg.inv(K[:40, :40] + noise * np.eye(40)) @ K[:40, 40:]
    found = diagnose(K)
    assert not factorises((K + K.T) / 2)
    assert "K.T" not in repr(found)
    assert factorises((K + K.T) / 2, found.symmetrised)
    assert found.jitter is None or (factorises(K, found.jitter) and factorises(K.T, found.jitter))
    assert "Cure: use (K + K.T) / 2" in repr(diagnose(K + np.eye(100)) if noise < 1e-6 else diagnose([[2, 1], [0, 2]]))


def test_merging_is_a_cure_only_if_it_works():
    assert diagnose(gauss(np.array([0.0, 3, 6, 3]))).merging_cures
    found = diagnose(gauss(np.r_[np.linspace(0, 1, 30), 0]))
    assert (found.repeats, found.merging_cures, "keep one row" in repr(found)) == ([[0, 30]], False, False)


def test_the_jitter_for_a_doubtful_matrix_was_tried():
    found = diagnose(K := with_spectrum(np.r_[-1e-5, np.ones(30)]))
    assert (found.cause, found.ambiguous) == ("indefinite", True)
    assert factorises(K, found.masking_jitter)


@pytest.mark.parametrize("envelope", [np.sin(np.pi * np.arange(9) / 4), np.array([0, 1, 2, 3, 0, 1, 2, 3, 0])])
def test_rows_where_the_kernel_vanishes_are_not_repeated(envelope):
    found = diagnose(gauss(np.arange(9.0)) * np.outer(envelope, envelope))
    assert (found.cause, found.repeats, found.zero_rows) == ("singular", [], [0, 4, 8])
