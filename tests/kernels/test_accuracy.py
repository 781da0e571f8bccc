"""The reference against higher precision, where the usual formulas fail."""

import math
import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from mercer import kernels
from mercer.kernels import distances

EPS = np.finfo(float).eps
exact = np.vectorize(Fraction, otypes=[object])


@pytest.fixture(autouse=True)
def fifty_digits():
    with mpmath.workdps(50):
        yield


def layouts(rng, n, d):
    plain = rng.normal(size=(n, d))
    centres = rng.normal(size=(4, d))
    yield "plain", plain
    yield "offset", plain + 1e9
    yield "near duplicates", np.repeat(plain[: n // 2], 2, axis=0) * (1 + 1e-13 * rng.normal(size=(n, d)))
    yield "repeats", centres[rng.integers(0, 4, n)]
    yield "far clusters", 1e9 * centres[rng.integers(0, 4, n)] + plain
    yield "nested clusters", sum(1e-4**level * rng.normal(size=(2, d))[rng.integers(0, 2, n)] for level in range(4))
    yield "outlier", np.vstack([1e-8 * plain[1:] + 1, np.full((1, d), 1e12)])
    yield "tiny", 1e-90 * plain


@pytest.mark.parametrize("same", [False, True])
@pytest.mark.parametrize(("n", "d"), [(6, 1), (12, 3), (700, 2), (700, 12), (600, 40), (300, 300)])
def test_every_squared_distance_keeps_its_digits(n, d, same):
    rng = np.random.default_rng(n + d)
    for name, points in layouts(rng, 2 * n, d):
        X = points[::2].copy()
        Z = X if same else points[1::2][3:].copy()
        result = kernels.sq_dists(X, Z)
        # Direct differences are within d·ε; the product may lose nine bits more before a pair is computed again.
        direct = np.array([((x - Z) ** 2).sum(axis=1) for x in X])
        np.testing.assert_allclose(result, direct, rtol=2**9 * (4 + math.sqrt(d)) * EPS, atol=0, err_msg=name)
        row = np.array([float(value) for value in ((exact(X[1]) - exact(Z[:3])) ** 2).sum(axis=1)])
        np.testing.assert_allclose(direct[1, :3], row, rtol=(d + 2) * EPS, atol=0)
        assert not same or (result == result.T).all(), name


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("gap", [1, 1e-5])
def test_radial_kernels_match_fifty_digits(offset, gap):
    X, Z = offset + 1 + gap * np.random.default_rng(0).normal(size=(2, 5, 3))
    squares = [sum((mpmath.mpf(a) - b) ** 2 for a, b in zip(x, z, strict=True)) for x in X for z in Z]
    rbf = [float(mpmath.exp(-square / (2 * mpmath.mpf(gap) ** 2))) for square in squares]
    laplacian = [float(mpmath.exp(-mpmath.sqrt(square) / gap)) for square in squares]
    # The exponents stay below 20, and each has a few roundings.
    np.testing.assert_allclose(kernels.rbf_kernel(X, Z, gap).ravel(), rbf, rtol=100 * EPS)
    np.testing.assert_allclose(kernels.laplacian_kernel(X, Z, gap).ravel(), laplacian, rtol=100 * EPS)


@pytest.mark.parametrize("u", [0.0, 1e-30, -0.3, 7.0, -25.0, 40.0])
def test_taylor_map_is_accurate_with_thousands_of_terms(u):
    features = kernels.rbf_taylor_features_1d([2 * u], 2.0, 2000)[0]
    v = mpmath.mpf(u)
    wanted = [float(mpmath.exp(-v * v / 2) * v**k / mpmath.sqrt(mpmath.factorial(k))) for k in range(0, 2000, 7)]
    # Column k is a product of k rounded ratios, and the envelope's exponent is u²/2.
    np.testing.assert_allclose(features[::7], wanted, rtol=(2000 + u * u) * EPS, atol=1e-320)


def test_taylor_map_is_zero_far_out():
    assert not kernels.rbf_taylor_features_1d([1e90, -1e6], 1e-90, 300).any()


@pytest.mark.parametrize("degree", [1, 2, 7, 40])
def test_monomials_give_the_exact_polynomial(degree):
    X, Z = np.random.default_rng(degree).uniform(0, 1, (2, 3, 2))  # positive, so that nothing cancels
    wanted = ((exact(X) @ exact(Z).T + Fraction(3, 4)) ** degree).astype(float)
    phi_x, phi_z = (kernels.monomial_features(points, degree, 0.75) for points in (X, Z))
    assert phi_x.shape == (3, math.comb(2 + degree, degree))
    np.testing.assert_allclose(phi_x @ phi_z.T, wanted, rtol=8 * (degree + 1) * EPS)
    np.testing.assert_allclose(kernels.poly_kernel(X, Z, degree, 0.75), wanted, rtol=4 * degree * EPS)


def test_ridge_and_degrees_of_freedom_match_fifty_digits():
    x = np.linspace(0, 1, 8)
    K, y, lam = kernels.rbf_kernel(x, x, 0.5), np.sin(6 * x), 1e-6
    inverse = (mpmath.matrix(K.tolist()) + lam * mpmath.eye(8)) ** -1
    alpha = np.array([float(value) for value in inverse * mpmath.matrix(y.tolist())])
    allowed = 8 * EPS * np.linalg.cond(K + lam * np.eye(8))
    assert np.linalg.norm(kernels.fit_kernel_ridge(K, y, lam) - alpha) <= allowed * np.linalg.norm(alpha)
    assert kernels.effective_dof(K, lam) == pytest.approx(
        float(8 - lam * sum(inverse[i, i] for i in range(8))), allowed
    )


def test_ridge_solves_an_indefinite_system():
    np.testing.assert_allclose(kernels.fit_kernel_ridge([[0, 2], [2, 0]], [3, 0], 1), [-1, 2], rtol=8 * EPS)


@pytest.mark.parametrize("shape", [(40, 3), (3, 40)])
def test_pca_finds_a_direction_that_squaring_would_lose(shape):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(size, 3)))[0] for size in shape)
    D = kernels.pca_fit(left * [1, 1e-9, 1e-12] @ right.T, 2)
    assert abs(D[:, 1] @ right[:, 1]) == pytest.approx(1, abs=1e-10)  # it turns by about ε/1e-9


def test_pca_of_a_large_matrix_equals_the_svd():
    X = np.random.default_rng(0).normal(size=(400, 200)) * 0.9 ** np.arange(200)
    D, V = kernels.pca_fit(X, 5), np.linalg.svd(X)[2][:5].T
    np.testing.assert_allclose(np.abs(D.T @ V), np.eye(5), atol=1e-11)  # ε over gaps of a few percent


def test_box_is_strict_in_large_sets():
    X = np.random.default_rng(0).integers(0, 2, (300, 20)) + 1e6
    np.testing.assert_array_equal(kernels.box_kernel(X, X, 3), np.abs(X[:, None] - X[None]).sum(axis=2) < 9)


@pytest.mark.parametrize(
    ("kernel", "parameters"), [("rbf_kernel", (3,)), ("poly_kernel", (3, 1)), ("tanh_kernel", (0.1, -1))]
)
def test_threads_do_not_change_a_result(kernel, parameters):
    X = np.random.default_rng(0).integers(-3, 4, (1500, 12))  # whole numbers, so that any product is exact
    results = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            results.append(getattr(kernels, kernel)(X, X, *parameters))
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(results[0][-5:, :7], getattr(kernels, kernel)(X[-5:], X[:7], *parameters))


@pytest.mark.parametrize("d", [2, 30, 400])
def test_peak_memory_stays_under_twice_the_result(d):
    kernels.rbf_kernel(*np.ones((2, 600, 1)), 1.0)  # so that imports are not counted
    for name, points in layouts(np.random.default_rng(0), 2000, d):
        with threadpool_limits(2):
            tracemalloc.start()
            K = kernels.rbf_kernel(points[:1000], points[1000:], 1.0)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < 2 * K.nbytes, name


@pytest.mark.parametrize("scale", [1, 1e-30])
@pytest.mark.parametrize(
    "top", [[9, 5, 3, 2], [9, 9, 9, 9, 1], [9, 5, 5, 5, 5, 5], [9, 5], [], [9, 5, 3, 2, -50], np.linspace(2, 1, 400)]
)
@pytest.mark.parametrize("turned", [False, True])
def test_kernel_pca_of_a_large_matrix_keeps_repeated_eigenvalues(top, scale, turned):
    V = np.linalg.qr(np.random.default_rng(0).normal(size=(400, len(top))))[0] if turned else np.eye(400, len(top))
    K = scale * (V * top) @ V.T
    Y, wanted = kernels.kernel_pca(K, 4), scale * np.pad(top, (0, 4))[:4]
    # A symmetric eigensolver errs by about n·ε·‖K‖.
    np.testing.assert_allclose(Y.T @ Y, np.diag(wanted), atol=400 * EPS * 50 * scale)
    np.testing.assert_allclose(Y.T @ K @ Y, np.diag(wanted**2), atol=400 * EPS * (50 * scale) ** 2)


@pytest.mark.parametrize("same", [False, True])
def test_panels_and_blocks_meet_without_a_seam(same, monkeypatch):
    monkeypatch.setattr(distances, "PANEL", 301)
    X = np.random.default_rng(0).integers(0, 2, (700, 8)) + 1e6  # whole numbers, with many repeated rows
    Z = X if same else X[::-1][:650]
    np.testing.assert_array_equal(kernels.sq_dists(X, Z), ((X[:, None] - Z) ** 2).sum(axis=2))


def test_kernel_pca_takes_the_symmetric_part_of_a_large_matrix():
    X, skew = np.random.default_rng(0).normal(size=(400, 3)), np.tri(400) - np.tri(400).T
    Y = kernels.kernel_pca(X @ X.T + skew, 3)
    np.testing.assert_allclose(Y @ Y.T, X @ X.T, atol=400 * EPS * 400)  # n·ε·‖K‖
