"""Formulas recovered from code."""

import cProfile
import math
from functools import partial

import numpy as np
import pytest
import scipy.spatial.distance
from scipy import special
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Matern, PairwiseKernel, WhiteKernel
from sklearn.metrics.pairwise import (
    check_pairwise_arrays,
    euclidean_distances,
    haversine_distances,
    linear_kernel,
    rbf_kernel,
)
from sklearn.utils import check_array

import mercer
from benchmarks.practice.corpus import CANCELLING, PLAIN
from benchmarks.validity.functions import FUNCTIONS
from mercer.formulas.parser import parse
from mercer.formulas.tracing.identities import Fingerprints

AMPLE = 300
UNDECIDED = (
    *("rff500", "icm", "ntk2", "correlation", "corr_dist", "circle_mod", "paciorek", "quantum_complex", "polyfeat"),
    *("kumar", "posterior", "imq_stein", "rounded", "batch"),
)
LENGTH = 0.7310585786300049


def matern52(X, Z, length=LENGTH):
    d = cdist(X, Z)
    return (1 + np.sqrt(5) * d / length + 5 * d**2 / (3 * length**2)) * np.exp(-np.sqrt(5) * d / length)


def by_loops(X, Z):
    K = np.zeros((len(X), len(Z)))
    for i, x in enumerate(X):
        for j, z in enumerate(Z):
            r = math.dist(x, z)
            K[i, j] = float((1 - r) ** 2) if r < 1 else 0.0
    return K


def by_mask(X, Z):
    r = cdist(np.asarray(X, dtype=float), np.asarray(Z, dtype=np.float64))
    K = np.ones_like(r)
    K[r > 0] = r[r > 0] * special.kv(1, r[r > 0])
    return K


def clipped_angle(x, z):
    return math.pi - math.acos(max(-1.0, min(1.0, x @ z / np.linalg.norm(x) / np.linalg.norm(z))))


def test_a_clip_that_turns_nan_into_a_wrong_value_is_refuted():
    """At the origin min(1.0, nan) is 1, so the origin is as like every point as that point itself."""
    assert mercer.prove(clipped_angle, dim=3, low=0.1, budget=AMPLE).verdict == "valid"
    answer = mercer.prove(clipped_angle, dim=3, budget=AMPLE)
    assert answer.verdict == "invalid"
    assert not answer.counterexample.points.any(axis=1).all()


@pytest.mark.parametrize(
    "kernel",
    [
        *(matern52, by_loops, by_mask, rbf_kernel, partial(mercer.kernels.laplacian_kernel, sigma=0.3)),
        *(RBF([1, 2, 3]) * DotProduct() + Matern(nu=0.8), lambda X, Z: rbf_kernel(X, Z, gamma=0.1) ** 2),
    ],
)
def test_valid_code_is_proved(kernel):
    before = dict(globals())
    answer = mercer.prove(kernel, dim=3, budget=AMPLE)
    assert answer.verdict == "valid", answer
    assert "proof is about that formula" in " ".join(str(answer).split())
    assert globals() == before


@pytest.mark.parametrize("case", PLAIN, ids=lambda case: case.name)
def test_the_plain_corpus_is_proved(case):
    assert mercer.prove(case.kernel, case.dim, case.low, case.high, budget=AMPLE).verdict == "valid"


@pytest.mark.parametrize("case", [case for case in FUNCTIONS if case.name not in UNDECIDED], ids=lambda case: case.name)
def test_code_in_many_styles_is_decided(case):
    answer = mercer.prove(case.kernel, case.dim, case.low, case.high, budget=AMPLE)
    assert answer.verdict == ("valid" if case.valid else "invalid")


class Cauchy(RBF):
    def __call__(self, X, Y=None, eval_gradient=False):
        return 1 / (1 + cdist(X, X if Y is None else Y, "sqeuclidean") / self.length_scale)


def validating(X, Z):
    if (X < 0).any() or (Z < 0).any():
        raise ValueError("histograms have no negative count")
    return np.minimum(X[:, None], Z).sum(axis=2)


@pytest.mark.parametrize("kernel", [Cauchy(2) + RBF(), lambda X, Z: Matern(nu=2.5)(X, Z) ** 2, validating])
def test_subclasses_and_checks_of_the_input_are_traced(kernel):
    answer = mercer.prove(kernel, dim=2, low=0, high=1, budget=AMPLE)
    assert (answer.verdict, answer.valid_dims) == ("valid", [(2, 2)])


def test_a_computed_projector_is_read_as_semidefinite_but_an_indefinite_matrix_is_not():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    singular, indefinite = (basis * [1, 1, last] @ basis.T for last in (0, -1e-9))
    assert "a 3 × 3 matrix" in mercer.prove(lambda X, Z: X @ singular @ Z.T, dim=3, budget=AMPLE).float_readings
    assert mercer.prove(lambda X, Z: X @ singular @ Z.T, dim=3, budget=AMPLE).verdict == "valid"
    assert mercer.prove(lambda X, Z: X @ indefinite @ Z.T, dim=3, budget=3).verdict != "valid"


def imports_late(X, Z):
    from scipy.spatial.distance import cdist as distances

    return np.exp(-distances(check_array(X), check_array(Z)))


@pytest.mark.parametrize(
    ("kernel", "dim"),
    [
        (imports_late, 2),
        (lambda X, Z: np.maximum(1 - 50 * cdist(X, Z), 0) ** (2 if X.shape[1] < 10 else 8), 12),
        (lambda x, z: np.float64(np.exp(-abs(x - z).sum())), 2),
        (lambda X, Z: np.exp(-haversine_distances(X, Z)), 2),
        (lambda X, Z: (X @ Z.T / 784 + 1) ** 3, 784),
        (lambda X, Z: (X @ Z.T / X.shape[1] + 1) ** 3, 20),
    ],
)
def test_conversions_late_imports_and_many_dimensions(kernel, dim):
    assert mercer.prove(kernel, dim, budget=AMPLE).verdict == "valid"
    assert scipy.spatial.distance.cdist is cdist


def test_it_runs_under_a_profiler():
    assert cProfile.Profile().runcall(mercer.prove, matern52, dim=1, budget=AMPLE).verdict == "valid"


def test_it_says_how_floats_are_read_and_how_far_the_formula_holds():
    answer = mercer.prove(matern52, budget=AMPLE)
    assert answer.float_readings["2.23606797749979"] == "sqrt(5)"
    assert answer.valid_dims == [(1, None)]
    assert mercer.prove(lambda X, Z: np.exp(-(cdist(X, Z) ** 2)), budget=AMPLE).formula == "exp(-r^2)"


@pytest.mark.parametrize(
    ("kernel", "dim"),
    [
        (by_loops, 4),
        (ExpSineSquared(), 2),
        (lambda X, Z: (1 + cdist(X, Z) + 0.34 * cdist(X, Z) ** 2) * np.exp(-cdist(X, Z)), 1),
        (lambda X, Z: np.exp(-(cdist(X, Z) ** (1 if X.dtype == object else 3))), 2),  # only the search can see it
        (
            lambda x, z: (
                -1.0 if x[0] == z[0] == 0.5 else float(np.exp(-abs(x - z).sum())) * (1 - 2 * (x[0] > 2 < z[0]))
            ),
            1,
        ),
    ],
)
def test_invalid_code_is_refuted(kernel, dim):
    assert mercer.prove(kernel, dim=dim, budget=AMPLE).verdict == "invalid"


def overflows(x, z):
    try:
        return 1 / math.cosh(math.dist(x, z))
    except OverflowError:
        return -1.0


def swallows(X, Z):
    try:
        return np.exp(-cdist(X, Z)) - float.__mul__(X[0, 0], 0.0) - np.asarray(X).astype(int)[:, :1] * 0
    except Exception:
        return np.ones((len(X), len(Z)))


@pytest.mark.parametrize(
    "kernel",
    [
        lambda X, Z: np.exp(-cdist(X, Z) / np.median(cdist(X, Z) + 1)),
        lambda X, Z: (X - X.mean(0)) @ (Z - X.mean(0)).T,
        lambda X, Z: np.exp(-cdist(X, Z)) - 1e-9 * np.eye(len(X), len(Z))[::-1],
        lambda X, Z: np.exp(-(cdist(X, Z) ** (1 if len(X) < 100 else 3))),
        lambda X, Z: (X / (2 if X.max() > 1e3 else 1)) @ (Z / (2 if Z.max() > 1e3 else 1)).T,
        lambda X, Z: np.exp(-cdist(X, Z)) - 1e-9 * np.array_equal(X, Z) * np.eye(len(X), len(Z)),
        lambda X, Z: np.exp(-cdist(X[np.arange(len(X)) % 1024], Z)),
        lambda X, Z: np.exp(-(cdist(X, Z) ** (1 if len(X) * len(Z) < 50_000 else 3))),
        lambda X, Z=None: np.exp(-(cdist(X, X) ** 3)) if Z is None else np.exp(-cdist(X, Z)),
        lambda x, z: -1.0 if str(x[0]) == "7.5" else np.exp(-abs(x - z).sum()),
        overflows,
        swallows,
    ],
)
def test_what_tracing_cannot_see_is_unknown(kernel):
    answer = mercer.prove(kernel, dim=2, budget=AMPLE)
    assert answer.verdict == "unknown"
    assert "could not be recovered" in answer.obstacle


@pytest.mark.parametrize(
    ("kernel", "dim"),
    [
        (lambda X, Z: (1 + cdist(X, Z) * 0.7310585786300151) * np.exp(-cdist(X, Z) * LENGTH), 1),
        (lambda X, Z: np.round(np.exp(-(cdist(X, Z) ** 2)), 9), 2),
        (next(case.kernel for case in CANCELLING if case.name == "projector_of_years"), 4),
    ],
)
def test_rounding_does_not_make_code_invalid(kernel, dim):
    assert mercer.prove(kernel, dim=dim, budget=3).verdict == "unknown"


def test_a_change_of_formula_in_many_dimensions_is_seen():
    answer = mercer.prove(lambda X, Z: np.exp(-(cdist(X, Z) ** (2 if X.shape[1] < 20 else 3))), budget=AMPLE)
    assert answer.verdict == "unknown"


def test_a_parameter_of_code_can_be_varied():
    found = mercer.valid_range(lambda X, Z, p: np.exp(-(cdist(X, Z) ** p)), "p", (0.5, 3), dim=2, budget=AMPLE)
    assert (found.valid, found.invalid) == ([(0.5, 2)], [(2, 3)])


def by_condensed_distances(X, Y=None):
    if Y is not None:
        return np.exp(-cdist(X, Y))
    K = squareform(np.exp(-pdist(X)))
    np.fill_diagonal(K, 1 + 1e-6)
    return K


def checks_its_result(X, Y=None):
    X, Y = check_pairwise_arrays(X, Y, dtype=[np.float64, np.float32], accept_sparse="csr")
    K = 1 / (1 + euclidean_distances(X, Y, squared=True))
    assert np.isfinite(X).all()
    assert not np.isnan(K).any()
    return K


def spherical(X, Z=None):
    h = cdist(X, X if Z is None else Z)
    K = np.empty_like(h)
    K[h <= 1] = 1 - 1.5 * h[h <= 1] + 0.5 * h[h <= 1] ** 3
    K[h > 1] = 0
    return K


def mended_at_zero(X, Z=None):
    r = cdist(X, X if Z is None else Z)
    return np.nan_to_num(r * special.kv(1, r), nan=1.0)


@pytest.mark.parametrize(
    "kernel",
    [
        *(by_condensed_distances, checks_its_result, spherical, mended_at_zero),
        lambda X, Z=None: rbf_kernel(X, Z) * (1 + linear_kernel(X, Z)),
        lambda X, Z: np.sum(X[:, None] * Z, axis=-1, dtype=np.float64, initial=1.0) ** 2,
        lambda X, Z: np.divide(np.sin(r := cdist(X, Z)), r, out=np.ones_like(r), where=r > 0),
        lambda x, z: sum(a == b for a, b in zip(x, z, strict=True)),
        lambda X, Z: np.exp(-np.sqrt(np.maximum((X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T, 0)) / 0.05),
        lambda X, Z: np.exp(-cdist(X, Z)) + 1e-9 * np.array_equal(X, Z) * np.eye(len(X), len(Z)),
        2.0 * (RBF() + WhiteKernel(0.1)) ** 2,
        WhiteKernel() * DotProduct() + RBF(),
        0.3 * Cauchy(2) * Matern(nu=1.5) + WhiteKernel(1e-5),
        PairwiseKernel(0.5, metric=lambda x, z, gamma: np.exp(-gamma * np.abs(x - z).sum())) + WhiteKernel(),
    ],
)
def test_options_checks_and_noise_that_are_understood_do_not_stop_a_proof(kernel):
    answer = mercer.prove(kernel, dim=2, budget=AMPLE)
    assert answer.verdict == "valid", answer


def test_a_pairwise_kernel_with_an_invalid_function_is_refuted():
    kernel = PairwiseKernel(1.0, metric=lambda x, z, gamma: np.exp(-gamma * np.linalg.norm(x - z) ** 3))
    assert mercer.prove(kernel, dim=2, budget=AMPLE).verdict == "invalid"


def test_a_refutation_says_when_it_left_white_noise_out():
    noisy, plain = (
        mercer.prove(each, 2, budget=AMPLE) for each in (ExpSineSquared() + WhiteKernel(9), ExpSineSquared())
    )
    assert "with its white noise left out, is not a kernel" in str(noisy).splitlines()[0]
    assert (noisy.as_dict()["white_noise_left_out"], plain.as_dict()["white_noise_left_out"]) == (True, False)
    assert "noise" not in str(plain)


def test_a_witness_must_fail_on_the_code_itself():
    class Misdescribed:
        pass

    def matrix(_, X, Z):
        return np.exp(-cdist(X, Z))

    mercer.register_adapter(
        Misdescribed, matrix, dim=1, formula=lambda _: "where(x == 0.5, where(z == 0.5, -1, exp(-r)), exp(-r))"
    )
    answer = mercer.prove(Misdescribed(), budget=AMPLE)
    assert answer.verdict == "unknown"
    assert "the code was not seen to compute it" in answer.obstacle


def test_a_mean_that_cancels_is_no_look_at_the_batch():
    def centred(X, Z):
        return np.exp(-cdist(X - X.mean(0), Z - X.mean(0)))

    assert mercer.prove(centred, dim=2, budget=AMPLE).verdict == "valid"


@pytest.mark.parametrize(("profile", "verdict"), [(lambda r: np.exp(-r), "valid"), (np.cos, "invalid")])
def test_a_wide_network_stays_opaque(profile, verdict):
    first, second = (np.random.default_rng(0).normal(size=shape) for shape in ((2, 64), (64, 20)))

    def kernel(X, Z):
        return profile(cdist(np.tanh(X @ first) @ second, np.tanh(Z @ first) @ second))

    answer = mercer.prove(kernel, dim=2, budget=3)
    assert (answer.verdict, answer.features.space.fewest, answer.scope.fewest) == (verdict, 20, 2)
    assert verdict == "valid" or (answer.counterexample.proved and answer.counterexample.points.shape[1] == 2)


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        ("((x - z)/3 + z/3)^2", "x*x/9", True),
        ("sqrt(max(max(x, 0), 1e-30))", "max(sqrt(x), 1e-15)", True),
        ("where(x >= z, cos(x - z), sin(x - z))", "where(z > x, -sin(z - x), cos(z - x))", True),
        ("sqrt(max(x, 1e-15))", "max(sqrt(x), 1e-15)", False),
        ("max(sqrt(x), -1)", "sqrt(max(x, 1))", False),
        ("x < z", "x <= z", False),
        ("min(x, 1)", "max(x, 1)", False),
        ("sqrt(x^2)", "x", False),
        ("sin(x)", "sin(-x)", False),
        ("x + 1e-290*z + 1e-299", "x + 1e-290*z", False),
    ],
)
def test_fingerprints_agree_only_for_equal_functions(first, second, are_equal):
    fingerprints = Fingerprints()
    assert (fingerprints.of(parse(first)) == fingerprints.of(parse(second))) == are_equal


def test_a_fault_that_the_search_meets_in_unread_code_is_named():
    def lopsided(X, Z):
        X, Z = (np.frombuffer(each.tobytes()).reshape(each.shape) for each in (X, Z))
        return np.exp(-((X - Z.T) ** 2)) * (2 + np.tanh(X))

    answer = mercer.prove(lopsided, dim=1, budget=AMPLE)
    assert answer.verdict == "unknown"
    assert "mercer find reports the code as ASYMMETRIC" in " ".join(str(answer).split())
