"""The george adapter, against the real library."""

import numpy as np
import pytest
from george import kernels

from mercer import InputError, check_kernel, find_counterexample

QUICK = {"budget": 0.05, "examples": 10}


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.Matern32Kernel([1.0, 2.0, 3.0], ndim=3),
        2 * kernels.ExpSquaredKernel(1.0) + kernels.ExpSine2Kernel(1.0, 0.0),
        kernels.PolynomialKernel(0.0, order=2, ndim=2),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_valid_kernels_pass_in_their_own_dimension(kernel):
    before = kernel.get_parameter_vector()
    report = check_kernel(kernel, **QUICK)
    assert {verdict.status for verdict in report.verdicts} == {"passed"}, report
    assert report.box.dim == kernel.ndim
    assert np.array_equal(kernel.get_parameter_vector(), before)


def test_an_invalid_kernel_fails():
    kernel, printed = kernels.ExpSine2Kernel(-1.0, 0.0), []  # largest away from the diagonal
    (failure,) = check_kernel(kernel).failures
    exec(failure.script, {"kernel": kernel, "print": printed.append})
    assert failure.check == "semidefinite"
    assert printed[-1] < 0
    assert find_counterexample(kernel, work=0.2, shrink=False).found


def test_a_wrong_gradient_fails():
    class Doubled(kernels.ExpSquaredKernel):
        def get_gradient(self, *args):
            return 2 * super().get_gradient(*args)

    assert check_kernel(Doubled(1.0), checks=["gradient"])["gradient"].status == "failed"


def test_parameters_go_to_a_class_or_a_copy():
    options = {"reference": "exp(-r^2 / 8)", "checks": ["reference"]}
    assert check_kernel(kernels.ExpSquaredKernel, parameters={"metric": 4.0, "ndim": 2}, **options).passed
    options["reference"] = lambda x, z: np.exp(-np.sum((x - z) ** 2) / 8)
    assert check_kernel(kernels.ExpSquaredKernel(1.0), parameters={"metric:log_M_0_0": np.log(4)}, **options).passed


def test_another_dimension_is_refused():
    with pytest.raises(InputError, match="built for dimension 1, not 2"):
        check_kernel(kernels.ExpSquaredKernel(1.0), dim=2)
