"""The GPyTorch adapter, against the real library."""

import numpy as np
import pytest
import torch
from gpytorch import kernels

from mercer import InputError, check_kernel, find_counterexample

QUICK = {"budget": 0.05, "examples": 10}


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.RBFKernel(),
        kernels.MaternKernel(nu=0.5),  # the root of a centred expansion, whose rounding is easy to take for a fault
        kernels.PolynomialKernel(3),
        kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=3)) + kernels.LinearKernel(),
        kernels.RBFKernel(active_dims=[0]) * kernels.PeriodicKernel(active_dims=[1]),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_valid_kernels_pass(kernel):
    report = check_kernel(kernel, **QUICK)
    assert report.passed, report
    assert [report[name].status for name in ("gram", "diag", "gradient")] == ["passed"] * 3


def test_the_cosine_of_a_norm_is_invalid_in_the_plane():
    kernel, printed = kernels.CosineKernel(), []
    (failure,) = check_kernel(kernel, dim=2).failures
    exec(failure.script, {"kernel": kernel, "print": printed.append})
    assert failure.check == "semidefinite"
    assert printed[-1] < 0
    assert find_counterexample(kernel, dim=2, work=0.2, shrink=False).found


def test_the_users_object_is_left_as_it_was():
    kernel = kernels.RBFKernel()
    options = {"reference": "exp(-r^2 / (2 * lengthscale^2))", "checks": ["reference", "gradient"]}
    assert check_kernel(kernel, parameters={"lengthscale": 0.3}, **options).passed
    assert (kernel.raw_lengthscale.dtype, kernel.raw_lengthscale.item()) == (torch.float32, 0)
    assert kernel.raw_lengthscale.grad is None


def test_a_parameter_that_the_constructor_would_swallow_is_set():
    options = {"reference": "exp(-r / 2)", "checks": ["reference"]}
    assert check_kernel(kernels.MaternKernel, parameters={"nu": 0.5, "lengthscale": 2}, **options).passed


def test_a_wrong_diag_and_a_detached_parameter_fail():
    class Faulty(kernels.Kernel):
        has_lengthscale = True

        def forward(self, x1, x2, diag=False, **params):
            squares = (x1[:, None] - x2).square().sum(-1) / self.lengthscale / self.lengthscale.detach()
            return torch.zeros(len(x1)) if diag else torch.exp(-squares)

    assert [failure.check for failure in check_kernel(Faulty(), **QUICK).failures] == ["diag", "gradient"]


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(kernels.RBFKernel(batch_shape=torch.Size([2])), "is a batch"), (kernels.RBFKernelGrad(), "several outputs")],
)
def test_batches_and_several_outputs_are_refused(kernel, message):
    with pytest.raises(InputError, match=message):
        check_kernel(kernel)


def test_a_function_may_return_a_tensor():
    def kernel(X, Z):
        return torch.exp(-torch.cdist(torch.tensor(X, dtype=torch.float32), torch.tensor(Z, dtype=torch.float32)))

    assert check_kernel(kernel, reference=lambda x, z: np.exp(-np.linalg.norm(x - z)), **QUICK).passed
