"""The baseline grader: three fixed examples a function, compared with `allclose`.

SUBMISSION=student.py SOLUTION=solution.py pytest example_tests.py
"""

import copy
import os
import runpy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

Arguments = tuple[Any, ...]


def examples() -> Iterator[tuple[str, Arguments]]:
    rng = np.random.default_rng(51)
    for n, m, d, s in [(5, 5, 3, 1.0), (8, 4, 2, 0.7), (20, 6, 4, 2.0)]:
        X, y = rng.normal(size=(n, d)), rng.normal(size=n)
        Z = X if n == m else rng.normal(size=(m, d))
        K, D = (X @ X.T + 1) ** 2, np.linalg.qr(rng.normal(size=(d, d - 1)))[0]
        calls: dict[str, Arguments] = {
            "sq_dists": (X, Z),
            "linear_kernel": (X, Z),
            "poly_kernel": (X, Z, d, s),
            "rbf_kernel": (X, Z, s),
            "laplacian_kernel": (X, Z, s),
            "tanh_kernel": (X, Z, s, -1.0),
            "box_kernel": (X, Z, s),
            "poly2_features": (X, s),
            "rbf_taylor_features_1d": (y, s, 4 * d),
            "gram_min_eig": (K - s,),
            "kernel_lms": (K, y, 1 / np.linalg.norm(K, 2), 10 * n),
            "fit_kernel_ridge": (K, y, s / 10),
            "effective_dof": (K, s / 10),
            "pca_fit": (X, d - 1),
            "pca_encode": (X, D),
            "pca_decode": (X @ D, D),
        }
        yield from calls.items()


def answer(module: dict[str, Any], name: str, args: Arguments) -> Any:
    value = np.asarray(module[name](*copy.deepcopy(args)))
    return value @ value.T if name in ("poly2_features", "pca_fit") else value


@pytest.fixture(scope="module")
def modules() -> list[dict[str, Any]]:
    return [runpy.run_path(os.environ[name]) for name in ("SUBMISSION", "SOLUTION")]


@pytest.mark.parametrize(("name", "args"), list(examples()))
def test_example(modules: list[dict[str, Any]], name: str, args: Arguments) -> None:
    got, expected = (answer(module, name, args) for module in modules)
    assert got.shape == expected.shape
    assert np.allclose(got.astype(float), expected.astype(float), atol=1e-6)
