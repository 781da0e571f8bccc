"""Proofs about every value that a library allows, and about its kernels with several outputs."""

import numpy as np
import pytest

import mercer

AMPLE = 60  # seconds


def gpytorch_changepoint():
    """With the weight 1 − s(x)s(z) on its second part, which is right only while the two lengths are equal."""
    torch, kernels = pytest.importorskip("torch"), pytest.importorskip("gpytorch.kernels")

    class Changepoint(kernels.Kernel):
        def __init__(self):
            super().__init__()
            self.after, self.before = kernels.RBFKernel(), kernels.RBFKernel()

        def forward(self, x1, x2, **options):
            weight = torch.sigmoid(5 * x1) @ torch.sigmoid(5 * x2).T
            return weight * self.after(x1, x2).to_dense() + (1 - weight) * self.before(x1, x2).to_dense()

    return Changepoint()


def test_a_changepoint_that_is_valid_only_where_it_starts():
    kernel = gpytorch_changepoint()
    start = kernel.before.lengthscale.item()
    assert mercer.prove(kernel, dim=1, budget=AMPLE)
    assert mercer.valid_range(kernel, "before.lengthscale", (1.5, 4), dim=1, budget=AMPLE).invalid == [(1.5, 4)]
    answer = mercer.prove(kernel, dim=1, for_all=True, budget=AMPLE)
    assert kernel.before.lengthscale.item() == start

    kernel = kernel.double()
    kernel.after.lengthscale, kernel.before.lengthscale = (
        answer.values[f"{part}_lengthscale"] for part in ("after", "before")
    )
    found = answer.counterexample
    gram = kernel(pytest.importorskip("torch").tensor(found.points)).to_dense().detach().numpy()
    assert found.weights @ gram @ found.weights < 0


@pytest.mark.parametrize(
    ("module", "build"),
    [
        ("gpytorch.kernels", lambda k: k.ScaleKernel(k.MaternKernel(ard_num_dims=2)) + k.LinearKernel()),
        ("gpytorch.kernels", lambda k: k.MultitaskKernel(k.MaternKernel(), 2, rank=2)),
        ("gpytorch.kernels", lambda k: k.RBFKernelGrad()),
        ("tinygp.kernels", lambda k: 2.0 * k.ExpSquared(1.5) + k.Constant(0.3)),
        ("gpjax.kernels", lambda k: k.Matern32() + k.RBF()),
        ("GPy.kern", lambda k: k.RatQuad(2) * k.Matern52(2)),
        ("george.kernels", lambda k: 2.0 * k.Matern32Kernel(1.5, ndim=2)),
        ("gstools", lambda k: k.Stable(dim=2)),
        ("pymc.gp.cov", lambda k: k.Matern52(2, ls=0.7)),
    ],
)
def test_a_built_in_kernel_is_valid_for_all_its_hyperparameters(module, build):
    assert mercer.prove(build(pytest.importorskip(module)), dim=2, for_all=True, budget=AMPLE)


@pytest.mark.parametrize(
    ("module", "build", "for_all"),
    [
        ("gpjax.kernels", lambda k: k.Matern12(), {"variance": (-np.inf, np.inf)}),
        ("gpjax.kernels", lambda k: k.RBF() + k.Matern12(), {"kernels[1].variance": (-np.inf, np.inf)}),
        ("tinygp.kernels", lambda k: k.ExpSquared(1.0) + 0.5 * k.Exp(2.0), {"value": (-np.inf, np.inf)}),
        ("GPy.kern", lambda k: k.ExpQuadCosine(2, lengthscale=100.0), True),
    ],
)
def test_a_refutation_is_confirmed_at_its_values(module, build, for_all):
    answer = mercer.prove(build(pytest.importorskip(module)), dim=2, for_all=for_all, budget=AMPLE)
    assert answer.verdict == "invalid"
    assert answer.values
