"""Guards and failed factorisations in PyTorch and JAX."""

import numpy as np
import pytest

import mercer

torch, gpytorch = pytest.importorskip("torch"), pytest.importorskip("gpytorch")

LINE = np.linspace(0, 5, 50)
FAR_APART = torch.tensor(np.r_[LINE, 995 + LINE], dtype=torch.float32)[:, None]


@pytest.mark.parametrize(("depth", "dim"), [(1, 1), (3, 2)])
def test_a_clamped_cosine_is_a_guard(depth, dim):
    kernel = pytest.importorskip("botorch.models.kernels").InfiniteWidthBNNKernel(depth)
    result = mercer.find_counterexample(kernel, dim, work=0.2)
    assert (result.faulty, result.guard) == (False, "between nearly equal points")


def in_torch(X, Z):
    return torch.exp(-((X * X).sum(1, keepdim=True) + (Z * Z).sum(1) - 2 * X @ Z.T).clamp(min=0) / 2)


@pytest.mark.parametrize("kernel", [gpytorch.kernels.RBFKernel(), in_torch], ids=["GPyTorch", "function"])
def test_float32_tensors_are_diagnosed_in_float32(kernel):
    found = mercer.diagnose(kernel, FAR_APART)
    assert (found.cause, found.dtype, found.remedies[0].mends) == ("precision", "float32", True)
    assert mercer.diagnose(kernel, FAR_APART.double()).dtype == "float64"


@pytest.mark.parametrize("form", [lambda K: K, lambda K: K.to_dense()], ids=["lazy", "with gradients"])
def test_the_jitter_works_in_torch(form):
    K = gpytorch.kernels.RBFKernel()(FAR_APART[:50] / 5)
    found = mercer.diagnose(form(K))
    assert (found.cause, found.dtype) == ("singular", "float32")
    assert torch.linalg.cholesky_ex(K.to_dense() + found.jitter * torch.eye(50)).info == 0


def test_half_precision_is_named():
    assert mercer.diagnose(in_torch(FAR_APART[:50], FAR_APART[:50]).bfloat16()).rounded_to == "bfloat16"


def test_jax_runs_in_float32_whatever_the_data():
    kernel = pytest.importorskip("tinygp").kernels.ExpSquared()
    assert mercer.diagnose(kernel, LINE).dtype == mercer.diagnose(kernel(LINE, LINE)).dtype


def test_a_clamp_in_pytorch_is_read_and_hides_no_fault():
    def clamped(profile):
        return lambda X, Z: profile(((X[:, None] - Z) ** 2).sum(-1).clamp(min=1e-6).sqrt())

    answer = mercer.prove(clamped(lambda r: torch.exp(-r)), 2, budget=300)
    assert (answer.verdict, [guard.code for guard in answer.guards]) == ("valid", ["max(…, 1e-6)"])
    tent = mercer.find_counterexample(clamped(lambda r: torch.relu(1 - r)), 2, work=1)
    assert (tent.found, [guard.code for guard in tent.guards]) == (True, ["max(…, 1e-6)"])
