"""No property is vacuous: each fails on a wrong value of the right shape."""

import numpy as np
import pytest

from mercer import kernels
from mercer.properties.catalogue import EXTRAS, everything
from mercer.properties.model import try_case
from mercer.properties.runners.cases import cases_for

REAL = dict(vars(kernels))
PROPERTIES = everything(EXTRAS)


def ripple(value):
    return np.cos(np.arange(np.size(value)) ** 2 + np.sum(value)).reshape(np.shape(value))


def weakest_directions(X, n_components):
    return np.linalg.svd(X)[2][::-1][:n_components].T


DISTORTIONS = (lambda v: -v, lambda v: v + ripple(v), lambda v: 0 * v, lambda v: 0 * v - 1, lambda v: 0 * v + 1)
# These run on the reference alone, so the fault goes into the function that they use.
USES = {
    "claim3.diverges": "kernel_lms",
    "claim7.needs_orthonormality": "pca_encode",
    "reference.make_sine": "make_sine",
    "reference.conveniences": "poly2_features",
    "reference.accurate_distances": "sq_dists",
    "reference.weak_directions": "pca_fit",
}
SPECIAL = {
    "pca_fit": weakest_directions,
    "claim1.one_inner_product": lambda X, Z, degree, c: (X @ Z.T / X.shape[1] + c) ** degree,
    "claim7.needs_orthonormality": lambda X, D: X @ np.linalg.pinv(D).T,
    "reference.make_sine": lambda *arguments: np.sort(REAL["make_sine"](*arguments)),
    "reference.weak_directions": lambda X, count: np.linalg.eigh(X.T @ X)[1][:, -count:],
    "reference.conveniences": lambda X, c=2.0: REAL["poly2_features"](X, c),
    "reference.accurate_distances": lambda X, Z: (X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T,
}


def faults(prop, function):
    if special := SPECIAL.get(prop.name, SPECIAL.get(function)):
        return [special]
    return [lambda *args, distort=distort: distort(np.asarray(REAL[function](*args))) for distort in DISTORTIONS]


@pytest.mark.parametrize("prop", PROPERTIES, ids=lambda prop: prop.name)
def test_property_fails_on_a_wrong_implementation(prop, monkeypatch):
    function = prop.needs[0] if prop.needs else USES[prop.name]
    cases = cases_for(prop, seed=0)

    def is_caught(wrong):
        if not prop.needs:
            monkeypatch.setattr(kernels, function, wrong)
        failures = (try_case(prop, REAL | {function: wrong}, case) for case in cases)
        return any(failure and failure.kind == "wrong_value" for failure in failures)

    assert not is_caught(REAL[function])
    assert any(map(is_caught, faults(prop, function)))


def fourier(X, sigma, n_features, seed, *, width=1.0, distinct=None):
    rng = np.random.default_rng(seed)
    W, b = rng.normal(0, width / sigma, (X.shape[1], n_features)), rng.uniform(0, 2 * np.pi, n_features)
    return np.sqrt(2 / n_features) * np.cos(X @ W + b)[:, np.arange(n_features) % (distinct or n_features)]


def paired_fourier(X, sigma, n_features, seed):
    phases = X @ np.random.RandomState(seed).normal(size=(X.shape[1], n_features // 2)) / sigma
    return np.hstack([np.cos(phases), np.sin(phases)]) * np.sqrt(2 / n_features)


def centred_kernel_pca(K, n_components):
    H = np.eye(len(K)) - 1 / len(K)
    return kernels.kernel_pca(H @ K @ H, n_components)


def nystrom_by_svd(C, W, jitter=0.0):
    U, s, _ = np.linalg.svd(W + jitter * np.eye(len(W)))
    kept = s > 1e-13 * s[0]
    return C @ U[:, kept] / np.sqrt(s[kept])


@pytest.mark.parametrize(
    ("function", "implementation", "broken"),
    [
        ("random_fourier_features", fourier, None),
        ("random_fourier_features", paired_fourier, None),
        ("random_fourier_features", lambda *args: fourier(*args, width=2**0.5), "unbiased"),
        ("random_fourier_features", lambda *args: fourier(*args, distinct=32), "error_falls"),
        ("random_fourier_features", lambda X, sigma, n, seed: fourier(X, sigma, n, None), "fixed_by_seed"),
        ("nystrom_features", nystrom_by_svd, None),
        ("nystrom_features", lambda C, W: nystrom_by_svd(C, W, jitter=1e-8), "exact_on_landmarks"),
        ("nystrom_features", lambda C, W: 1.001 * nystrom_by_svd(C, W), "semidefinite_remainder"),
        ("kernel_pca", centred_kernel_pca, "equals_pca"),
    ],
)
def test_optional_functions_are_judged_by_their_mathematics(function, implementation, broken):
    own = [prop for prop in PROPERTIES if prop.group == function]
    failed = {p.name for p in own if any(try_case(p, {function: implementation}, case) for case in cases_for(p, 0))}
    assert f"{function}.{broken}" in failed if broken else not failed
