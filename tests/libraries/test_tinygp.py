"""The tinygp adapter, against the real library."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tinygp import kernels

from mercer import check_kernel, find_counterexample

QUICK = {"budget": 0.05, "examples": 10}


@pytest.mark.parametrize(
    "kernel",
    [
        2.0 * kernels.ExpSquared(0.5) + kernels.Exp(3.0),
        kernels.Matern32(distance=kernels.L2Distance()),
        kernels.Polynomial(order=2.0, sigma=1.0),  # it has no derivative in its order
        kernels.quasisep.Matern32(1.0),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_valid_kernels_pass(kernel):
    report = check_kernel(kernel, **QUICK)
    assert report.passed, report
    assert [report[name].status for name in ("diag", "gradient")] == ["passed"] * 2
    assert not jax.config.jax_enable_x64


def test_the_default_matern_is_valid_on_a_line_and_not_in_the_plane():
    kernel = kernels.Matern32()
    assert check_kernel(kernel, dim=1, **QUICK).passed
    (failure,) = check_kernel(kernel, dim=2).failures
    X, v = failure.points, failure.inputs["v"]
    assert failure.check == "semidefinite"
    assert v @ np.asarray(kernel(X, X)) @ v < 0
    assert find_counterexample(kernel, dim=2, work=0.2, shrink=False).found


def test_parameters_go_to_a_class_or_a_copy():
    options = {"parameters": {"scale": 2.0}, "reference": "exp(-r^2 / 8)", "checks": ["reference"]}
    assert check_kernel(kernels.ExpSquared, **options).passed
    assert check_kernel(kernels.ExpSquared(), **options).passed


def test_a_wrong_diagonal_and_a_root_at_zero_fail():
    class Faulty(kernels.Kernel):
        scale: float

        def evaluate(self, X1, X2):
            return jnp.exp(-jnp.sqrt(jnp.sum(((X1 - X2) / self.scale) ** 2)))

        def evaluate_diag(self, X):
            return jnp.array(2.0)

    assert [failure.check for failure in check_kernel(Faulty(1.0), **QUICK).failures] == ["diag", "gradient"]
