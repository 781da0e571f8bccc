"""Unusable arguments are named; usable ones give the same result in any form."""

import re

import numpy as np
import pytest

from mercer import InputError, kernels

X = np.array([[250, 3], [7, 200], [0, 90]])
K = np.array([[200, 100], [100, 250]])
D = np.array([[0], [1]])
GOOD = {
    "sq_dists": {"X": X, "Z": X[:2]},
    "linear_kernel": {"X": X, "Z": X[:2]},
    "poly_kernel": {"X": X, "Z": X[:2], "degree": 3, "c": 1},
    "rbf_kernel": {"X": X, "Z": X[:2], "sigma": 100},
    "laplacian_kernel": {"X": X, "Z": X[:2], "sigma": 100},
    "tanh_kernel": {"X": X, "Z": X[:2], "a": 1e-5, "c": -1},
    "box_kernel": {"X": X, "Z": X[:2], "r": 150},
    "poly2_features": {"X": X, "c": 2},
    "monomial_features": {"X": X, "degree": 3, "c": 2},
    "rbf_taylor_features_1d": {"x": X[:, 0], "sigma": 100, "n_terms": 4},
    "gram_min_eig": {"K": K},
    "kernel_lms": {"K": K, "y": K[0], "lr": 1e-3, "n_steps": 3},
    "fit_kernel_ridge": {"K": K, "y": K[0], "lam": 100},
    "effective_dof": {"K": K, "lam": 100},
    "pca_fit": {"X": X, "n_components": 1},
    "pca_encode": {"X": X, "D": D},
    "pca_decode": {"C": X[:, :1], "D": D},
    "kernel_pca": {"K": K, "n_components": 1},
    "nystrom_features": {"C": X, "W": K},
    "random_fourier_features": {"X": X, "sigma": 100, "n_features": 4, "seed": 0},
}
ARRAYS = [(function, name) for function, given in GOOD.items() for name, value in given.items() if np.ndim(value)]
NUMBERS = [(function, name) for function, given in GOOD.items() for name, value in given.items() if not np.ndim(value)]


def refused(function, name, value):
    with pytest.raises(InputError, match=rf"\b{name}\b") as caught:
        getattr(kernels, function)(**GOOD[function] | {name: value})
    return str(caught.value)


@pytest.mark.parametrize("function", GOOD)
@pytest.mark.parametrize("form", [np.uint8, np.int64, np.float32, np.ndarray.tolist, np.asfortranarray])
def test_any_form_gives_the_float_result(function, form):
    def result(convert):
        given = {name: convert(value) if np.ndim(value) else value for name, value in GOOD[function].items()}
        return getattr(kernels, function)(**given)

    np.testing.assert_allclose(result(form), result(np.float64), rtol=1e-14)  # only the order of a sum may differ


@pytest.mark.parametrize(("function", "name"), ARRAYS)
def test_a_bad_array_is_named(function, name):
    good = GOOD[function][name]
    for value in (np.nan, np.inf):
        assert "finite" in refused(function, name, np.where(good == good.max(), value, good))
    assert "empty" in refused(function, name, good[:0])
    assert "shape" in refused(function, name, good[None, None])
    assert "masked" in refused(function, name, np.ma.masked_equal(good, good.max()))
    assert "above" in refused(function, name, good * 1e200)
    for value in (good + 1j, good.astype(str), [[1, 2], [3]], None):
        refused(function, name, value)


@pytest.mark.parametrize(("function", "name"), NUMBERS)
@pytest.mark.parametrize("value", [np.nan, np.inf, "1", None, 1j, [1, 2], -(10**400)])
def test_a_bad_number_is_named(function, name, value):
    refused(function, name, value)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        ("sq_dists", "Z", np.ones((2, 3))),
        ("poly_kernel", "degree", 0),
        ("poly_kernel", "degree", 2.5),
        ("poly_kernel", "c", -1),
        ("rbf_kernel", "sigma", 0),
        ("laplacian_kernel", "sigma", -1),
        ("tanh_kernel", "a", 0),
        ("box_kernel", "r", 0),
        ("poly2_features", "c", -1),
        ("monomial_features", "degree", 1001),
        ("rbf_taylor_features_1d", "x", X),
        ("rbf_taylor_features_1d", "n_terms", 0),
        ("rbf_taylor_features_1d", "n_terms", 10**12),
        ("gram_min_eig", "K", X),
        ("kernel_lms", "y", K[:, :1]),
        ("kernel_lms", "n_steps", -1),
        ("kernel_lms", "lr", 0),
        ("fit_kernel_ridge", "lam", 0),
        ("fit_kernel_ridge", "K", -100 * np.eye(2)),
        ("pca_fit", "n_components", 3),
        ("pca_encode", "D", np.ones((3, 1))),
        ("pca_decode", "C", X),
        ("nystrom_features", "W", -K),
    ],
)
def test_a_value_out_of_range_is_named(function, name, value):
    refused(function, name, value)


def test_a_huge_monomial_map_is_refused_with_its_size():
    with pytest.raises(InputError, match=re.escape("96,560,646")):
        kernels.monomial_features(np.ones((10, 100)), 5)


def test_combinations_refuse_what_would_not_be_a_kernel():
    with pytest.raises(InputError, match="factor"):
        kernels.scaled_kernel(kernels.linear_kernel, -1)
    with pytest.raises(InputError, match="kernels"):
        kernels.kernel_sum(kernels.linear_kernel, np.eye(2))


def test_boolean_kernels_add_as_numbers():
    assert kernels.kernel_sum(np.equal, np.equal)([[1]], [[1]]) == 2


@pytest.mark.filterwarnings("error")
def test_a_float32_parameter_gives_no_warning():
    assert kernels.poly_kernel([2], [3], 2, np.float32(1)) == 49
