"""Valid kernels in PyTorch, as functions and as GPyTorch classes. Most clamp something to keep a gradient finite."""

import math
from collections.abc import Callable
from typing import Any

import gpytorch
import torch
from torch.nn import functional

from benchmarks.zoo.model import Kernel, valid

_LAYER = torch.randn(3, 6, generator=torch.Generator().manual_seed(1), dtype=torch.float64)


def function(body: Kernel, dtype: Any = torch.float64) -> Kernel:
    return lambda X, Z: body(torch.as_tensor(X, dtype=dtype), torch.as_tensor(Z, dtype=dtype)).numpy()


def module(body: Callable[[Any, Any], Any]) -> Any:
    def forward(self: Any, x1: Any, x2: Any, diag: bool = False, **_: Any) -> Any:
        matrix = body(x1, x2)
        return matrix.diagonal(dim1=-1, dim2=-2) if diag else matrix

    return type("Custom", (gpytorch.kernels.Kernel,), {"forward": forward})()


def squares(a: Any, b: Any) -> Any:
    return a.pow(2).sum(-1, keepdim=True) + b.pow(2).sum(-1).unsqueeze(-2) - 2 * a @ b.mT


def norms(a: Any, b: Any) -> Any:
    return a.norm(dim=-1, keepdim=True) @ b.norm(dim=-1, keepdim=True).mT


def similarity(a: Any, b: Any) -> Any:
    return a @ b.mT / norms(a, b).clamp(min=1e-8)


def tanimoto(a: Any, b: Any) -> Any:
    dot = a @ b.mT
    return ((dot + 1e-6) / (1e-6 + squares(a, b) + dot)).clamp_min(0)


def min_max(a: Any, b: Any) -> Any:
    total, gap = a.sum(-1, keepdim=True) + b.sum(-1).unsqueeze(-2), torch.cdist(a, b, p=1)
    return (total - gap) / (total + gap).clamp_min(1e-6)


def sphere_laplace(a: Any, b: Any) -> Any:
    cosines = functional.normalize(a, dim=-1) @ functional.normalize(b, dim=-1).mT
    return torch.exp(-2 * torch.acos(cosines.clamp(-1 + 1e-4, 1 - 1e-4)))


def relu(a: Any, b: Any) -> Any:
    theta = torch.acos((a @ b.mT / (norms(a, b) + 1e-6)).clamp(-1 + 1e-6, 1 - 1e-6))
    return norms(a, b) * (theta.sin() + (math.pi - theta) * theta.cos()) / math.pi


def deep_cosine(a: Any, b: Any) -> Any:
    u, v = (functional.gelu(p @ _LAYER.to(p)) for p in (a, b))
    return 10 * (u @ v.mT) / (norms(u, v) + 1e-6)


def matern(a: Any, b: Any) -> Any:
    r = (squares(a, b) / 0.25).clamp(min=1e-6).sqrt() * math.sqrt(5)
    return (1 + r + r * r / 3) * torch.exp(-r)


def poincare(a: Any, b: Any) -> Any:
    below = (1 - a.pow(2).sum(-1, keepdim=True)) * (1 - b.pow(2).sum(-1)).unsqueeze(-2)
    return torch.exp(-torch.acosh((1 + 2 * squares(a, b) / below).clamp(min=1 + 1e-7)))


def energy(a: Any, b: Any) -> Any:
    return a.norm(dim=-1, keepdim=True) + b.norm(dim=-1).unsqueeze(-2) - squares(a, b).clamp_min(1e-8).sqrt()


def erf_network(a: Any, b: Any) -> Any:
    scale = torch.sqrt((1 + 2 * a.pow(2).sum(-1, keepdim=True)) * (1 + 2 * b.pow(2).sum(-1)).unsqueeze(-2))
    return torch.asin((2 * a @ b.mT / (scale + 1e-6)).clamp(-0.999999, 0.999999))


def pairwise(a: Any, b: Any) -> Any:
    return torch.exp(-((a.unsqueeze(-2) - b.unsqueeze(-3)).abs() + 1e-6).norm(dim=-1))


IN_TORCH = [
    valid("torch_similarity", module(similarity), 3, -3, 3, "a floor under the norms"),
    valid("torch_similarity_single", function(similarity, torch.float32), 8, -1, 1, "the same, in float32"),
    valid("torch_temperature", function(lambda a, b: (similarity(a, b) / 0.07).exp()), 4, -1, 1, "in an exponent"),
    valid("torch_tanimoto", module(tanimoto), 6, 0, 1, "a constant above and below"),
    valid("torch_min_max", module(min_max), 4, 0, 3, "a floor under a union"),
    valid("torch_sphere_laplace", module(sphere_laplace), 3, -1, 1, "a coarse clamp"),
    valid("torch_relu", module(relu), 2, -3, 3, "a constant and a clamp"),
    valid("torch_relu_single", function(relu, torch.float32), 3, -1, 1, "the same, in float32"),
    valid("torch_deep_cosine", module(deep_cosine), 3, -2, 2, "a constant, after a network"),
    valid("torch_matern", module(matern), 2, 0, 1, "a floor under the root"),
    valid("torch_matern_single", function(matern, torch.float32), 3, -1, 1, "the same, in float32"),
    valid("torch_poincare", module(poincare), 2, -0.6, 0.6, "a clamp under arcosh"),
    valid("torch_energy", module(energy), 3, -2, 2, "a floor, where the kernel vanishes"),
    valid("torch_erf_network", module(erf_network), 2, -3, 3, "guards that are never needed"),
    valid("torch_pairwise", function(pairwise), 2, -3, 3, "a constant on each axis"),
    valid("torch_clamped_rbf", module(lambda a, b: (-squares(a, b).clamp(1e-5, 12)).exp()), 2, -4, 4, "both ends"),
    valid("torch_clamped_gram", module(lambda a, b: (-squares(a, b)).exp().clamp(1e-6, 1 - 1e-6)), 1, -4, 4, "too"),
]
