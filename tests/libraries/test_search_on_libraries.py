"""The search on code that compiles for each shape, and on a library's kernel with several outputs."""

import gpytorch
import jax.numpy as jnp
import numpy as np
import pytest

from mercer import find_counterexample


def test_the_tent_in_jax_fails_like_its_numpy_twin():
    shapes = set()

    def tent(X, Z):
        if isinstance(X, np.ndarray):  # else it is only being recorded
            shapes.add((X.shape, Z.shape))
        return jnp.maximum(0, 1 - jnp.sqrt(((X[:, None] - Z[None]) ** 2).sum(-1)))

    assert find_counterexample(tent, 2, work=0.5).found
    assert len(shapes) < 20


def test_a_multitask_kernel_needs_no_outputs():
    bases = gpytorch.kernels.CosineKernel(), gpytorch.kernels.RBFKernel()
    invalid, valid = (find_counterexample(gpytorch.kernels.MultitaskKernel(base, 2), 2, work=0.1) for base in bases)
    assert (invalid.found, len(invalid.outputs), valid.faulty) == (True, len(invalid.points), False)


def test_the_regression_test_of_a_librarys_kernel_has_its_imports():
    kernel = gpytorch.kernels.CosineKernel()
    names = {"kernel": kernel}
    exec(find_counterexample(kernel, 2, work=0.1).regression_test(), names)
    with pytest.raises(AssertionError):
        names["test_kernel_is_positive_semidefinite"]()
