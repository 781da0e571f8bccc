"""The checks where a library matters: its own precision, its outputs, and compilation for each new shape."""

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from gpytorch import kernels

from mercer import check_kernel, parametrize_with_checks
from tests.checks.support import quick

WIDE = {"dim": 1, "low": 0, "high": 1000}


@pytest.mark.parametrize("dtypes", [None, ["float32"]])
def test_float32_is_judged_as_it_runs_and_the_mathematics_in_float64(dtypes):
    kernel = kernels.RBFKernel()
    report = quick(kernel, dtypes=dtypes, checks=["semidefinite", "dtypes"], **WIDE)
    (failure,) = report.failures
    assert (failure.check, report["semidefinite"].status, report.precision) == ("dtypes", "passed", "float32")
    assert "judged the code in float32" in str(report)
    X, Z = (failure.inputs[name] for name in "XZ")
    own = kernel(torch.tensor(X), torch.tensor(Z)).to_dense().detach().numpy()
    exact = np.exp(-((X.astype(float) - Z.T) ** 2) / (2 * np.log(2) ** 2))
    assert np.abs(own - exact).max() > 4e-3


def test_float32_passes_where_it_is_accurate_and_float64_is_not_held_to_it():
    assert quick(kernels.MaternKernel(0.5), checks=["dtypes"]).passed
    assert quick(kernels.RBFKernel().double(), checks=["dtypes"], **WIDE).passed


def test_a_kernel_that_picks_columns_gets_enough_of_them():
    assert quick(kernels.RBFKernel(ard_num_dims=2, active_dims=[0, 3]), checks=["shape"]).passed


@pytest.mark.parametrize(
    ("kernel", "blocks"),
    [
        (kernels.MultitaskKernel(kernels.RBFKernel(), 3), "not applicable"),
        (kernels.RBFKernel(batch_shape=torch.Size([2])), "not applicable"),
        (kernels.RBFKernelGrad(), "passed"),
    ],
)
def test_several_outputs_come_as_they_are(kernel, blocks):
    report = quick(kernel, examples=3)
    assert (report.passed, report["derivatives"].status) == (True, blocks), report


def test_ids_name_the_parts():
    scaled = [kernels.ScaleKernel(part()) for part in (kernels.RBFKernel, kernels.MaternKernel)]
    first, second = (case.id for case in parametrize_with_checks(scaled, checks=["shape"]).args[1])
    assert ("RBF" in first, "Matern" in second) == (True, True)


def test_the_tent_in_jax_fails_like_its_numpy_twin():
    def tent(X, Z):
        return jnp.maximum(0, 1 - jnp.sqrt(((X[:, None] - Z[None]) ** 2).sum(-1)))

    assert check_kernel(tent, checks=["semidefinite"])["semidefinite"].status == "failed"


@pytest.mark.parametrize("can_be_traced", [True, False])
def test_compiling_a_jax_function_whole_hides_no_fault(can_be_traced):
    def kernel(X, Z):
        K = jnp.matmul(X, Z.T if can_be_traced else np.array(Z).T)
        return K + X[:, :1] * (len(X) == 7)

    report = check_kernel(kernel, checks=["repeatable", "symmetric"], examples=1)
    assert [failure.check for failure in report.failures] == ["symmetric"]
