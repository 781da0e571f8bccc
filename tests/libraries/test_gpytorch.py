"""The GPyTorch adapter, against the real library."""

import copy

import numpy as np
import pytest
import torch
from botorch.models.kernels import LinearTruncatedFidelityKernel
from gpytorch import kernels

from mercer import InputError, check_kernel, find_counterexample
from mercer.counterexamples.adapters import adapt, fixed_dim, label, least_dim

QUICK = {"budget": 0.05, "examples": 10}
X = np.random.default_rng(0).normal(size=(4, 2))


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


SEVERAL = {
    "multitask": (kernels.MultitaskKernel(kernels.RBFKernel(), num_tasks=3), 3),
    "LCM": (kernels.LCMKernel([kernels.RBFKernel(), kernels.MaternKernel()], num_tasks=2), 2),
    "derivatives": (kernels.ScaleKernel(kernels.RBFKernelGrad()), 3),
    "batch": (kernels.RBFKernel(batch_shape=torch.Size([2])).initialize(lengthscale=torch.tensor([1.0, 2.0])), 2),
    "batch of derivatives": (kernels.RBFKernelGrad(batch_shape=torch.Size([2])), 6),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_several_outputs_come_point_by_point(name):
    kernel, p = SEVERAL[name]
    adapted = adapt(kernel, X)
    K = adapted.matrix(X, X)
    assert (adapted.outputs, adapted.derivatives) == (p, name == "derivatives")
    assert np.allclose(K[p : 2 * p, 2 * p :], adapted.matrix(X[1:2], X[2:]))
    assert np.allclose(adapted.diag(X), np.diag(K))
    assert np.allclose(eval(adapted.source, {**globals(), "kernel": copy.deepcopy(kernel), "Z": X}), K)
    difference = (adapted.gradient.moved(0, 1e-6)(X) - adapted.gradient.moved(0, -1e-6)(X)) / 2e-6
    assert np.allclose(adapted.gradient.slope(X)[..., 0], difference, atol=1e-7)


def test_the_users_own_precision_is_kept_beside_float64():
    far = np.r_[np.linspace(0, 5, 50), np.linspace(995, 1000, 50)].astype(np.float32)[:, None]
    kernel = kernels.RBFKernel()
    adapted = adapt(kernel, far)
    with torch.no_grad():
        assert np.array_equal(adapted.single.gram(far), kernel(torch.tensor(far)).to_dense())
    assert np.linalg.eigvalsh(adapted.single.gram(far))[0] < -1e-3
    assert np.linalg.eigvalsh(adapted.gram(far.astype(float)))[0] > -1e-9
    assert (adapted.precision, adapt(kernel.double(), far).precision) == ("float32", "float64")


def test_active_dims_set_the_least_dimension():
    picking = kernels.RBFKernel(ard_num_dims=2, active_dims=[0, 3])
    for kernel in (picking, kernels.ScaleKernel(picking) + kernels.LinearKernel()):
        assert (fixed_dim(kernel), least_dim(kernel)) == (None, 4)
        with pytest.raises(InputError, match="needs dimension 4 or more, not 2"):
            check_kernel(kernel, dim=2)


def test_a_label_names_the_parts():
    assert label(kernels.ScaleKernel(kernels.RBFKernel())) == "ScaleKernel(RBFKernel)"
    assert label(kernels.ScaleKernel(kernels.MaternKernel())) == "ScaleKernel(MaternKernel(nu=2.5))"


def test_a_function_may_return_a_tensor():
    def kernel(X, Z):
        return torch.exp(-torch.cdist(torch.tensor(X, dtype=torch.float32), torch.tensor(Z, dtype=torch.float32)))

    assert check_kernel(kernel, reference=lambda x, z: np.exp(-np.linalg.norm(x - z)), **QUICK).passed


def test_random_features_are_the_same_in_both_precisions():
    kernel, state = kernels.RFFKernel(10), torch.get_rng_state()
    adapted = adapt(kernel, X)
    assert np.allclose(adapted.single.matrix(X, X), adapted.matrix(X, X), atol=1e-5)
    assert torch.equal(torch.get_rng_state(), state)
    assert fixed_dim(kernel) is None
    assert fixed_dim(kernels.RFFKernel(10, num_dims=3)) == fixed_dim(kernels.SpectralDeltaKernel(3)) == 3


def test_a_backward_pass_in_numpy_is_checked_as_it_is():
    def kernel_with(factor):
        class Exp(torch.autograd.Function):
            @staticmethod
            def forward(context, t):
                context.value = np.exp(t.detach().numpy())
                return torch.tensor(context.value)

            @staticmethod
            def backward(context, weights):
                return torch.tensor(factor * context.value * weights.detach().numpy())

        class ByHand(kernels.Kernel):
            has_lengthscale = True

            def forward(self, x1, x2, **params):
                return Exp.apply(-(x1[:, None] - x2).square().sum(-1) / self.lengthscale)

        return ByHand()

    assert [check_kernel(kernel_with(factor), checks=["gradient"], **QUICK).passed for factor in (1, 2)] == [
        True,
        False,
    ]


def test_a_batch_fails_on_its_invalid_member():
    class Powered(kernels.Kernel):
        def forward(self, x1, x2, **params):
            return torch.exp(-(torch.cdist(x1, x2) ** torch.tensor([1.0, 3.0]).view(2, 1, 1)))

    (failure,) = check_kernel(Powered(batch_shape=torch.Size([2])), checks=["semidefinite"]).failures
    assert "kernel[1]" in failure.message
    assert "kernel[0]" not in failure.message


def test_botorchs_truncated_fidelity_kernel_is_indefinite():
    kernel = LinearTruncatedFidelityKernel(fidelity_dims=[2], dimension=3)
    report = check_kernel(kernel, low=0, high=1, checks=["semidefinite"])
    assert (report.box.dim, report["semidefinite"].status) == (3, "failed")


def test_the_piecewise_polynomial_differs_from_its_documentation():
    """In the plane j = 4, so r² should have (j² + 4j + 3)/3 = 35/3. It has (5j + 3)/3."""
    kernel, options = kernels.PiecewisePolynomialKernel(2), {"checks": ["reference"], "examples": 2}
    kernel.double().lengthscale = 1.0
    assert not check_kernel(kernel, reference="max(0, 1 - r)^6 * (1 + 6*r + 35/3*r^2)", **options).passed
    assert check_kernel(kernel, reference="max(0, 1 - r)^6 * (1 + 6*r + 23/3*r^2)", **options).passed


@pytest.mark.parametrize("name", ["NewtonGirardAdditiveKernel", "AdditiveStructureKernel", "ProductStructureKernel"])
def test_a_structured_kernel_has_no_diagonal_on_a_small_set(name):
    kernel = getattr(kernels, name)(kernels.RBFKernel(), 2)
    [failure] = check_kernel(kernel, checks=["diag"], examples=2).failures
    assert "diag(X) raised" in failure.message
