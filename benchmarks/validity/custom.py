"""Custom kernels in PyTorch and JAX, in the styles of public projects. Synthetic and model-labelled.

    python -m benchmarks.validity.custom [tuning | held-out | NAME ...]

Every third case was kept aside while the recorders were written.
"""

import math
import statistics
import sys
import time
import warnings
from collections import Counter
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import gpjax
import gpytorch
import jax
import jax.numpy as jnp
import numpy as np
import tinygp
import torch
import torch.nn.functional as F
from gpytorch import kernels as gk
from linear_operator.operators import MatmulLinearOperator, RootLinearOperator
from torch import nn

import mercer


class Case(NamedTuple):
    name: str
    kernel: object
    valid: bool
    dim: int
    low: float | None
    high: float | None


CASES = []


def add(name, kernel, valid=True, dim=2, low=None, high=None):
    CASES.append(Case(name, kernel, valid, dim, low, high))


def case(valid=True, dim=2, low=None, high=None):
    def listed(kernel):
        add(kernel.__name__, kernel() if isinstance(kernel, type) else kernel, valid, dim, low, high)
        return kernel

    return listed


def mlp(*widths, activation=nn.ReLU):
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


torch.manual_seed(0)
rng = np.random.default_rng(0)

# PyTorch functions and modules


@case()
def cdist_rbf(X, Z):
    return torch.exp(-(torch.cdist(X, Z) ** 2))


@case(dim=3)
def mmd_bandwidths(x, y):
    xx, yy = x.pow(2).sum(1, keepdim=True).expand(len(x), len(y)), y.pow(2).sum(1, keepdim=True).expand(len(y), len(x))
    d = torch.addmm(xx + yy.t(), x, y.t(), beta=1, alpha=-2)
    return sum(torch.exp(-d / (2 * s**2)) for s in (0.5, 1, 2, 5))


@case(dim=4)
def tiled_gaussian(x, y):
    n, m, dim = x.size(0), y.size(0), x.size(1)
    tiled_x, tiled_y = x.unsqueeze(1).expand(n, m, dim), y.unsqueeze(0).expand(n, m, dim)
    return torch.exp(-(tiled_x - tiled_y).pow(2).mean(2) / float(dim))


@case(dim=3)
def inverse_multiquadrics(z1, z2):
    distances = (z1.unsqueeze(1).repeat(1, z2.size(0), 1) - z2.unsqueeze(0)).pow(2).sum(dim=-1)
    total = 0
    for scale in (0.1, 0.5, 1.0, 10.0):
        C = 2 * z1.size(1) * scale
        total += C / (C + distances)
    return total


@case(valid=False)
def multiquadric(X, Z):
    return torch.sqrt(torch.cdist(X, Z).square() + 1.0)


@case(dim=3)
def einsum_polynomial(X, Y, degree=3, coef=1.0):
    return (torch.einsum("id,jd->ij", X, Y) / X.shape[-1] + coef).pow(degree)


@case(valid=False)
def sigmoid(X, Y):
    return torch.tanh(0.5 * X.mm(Y.T) + 1)


@case(dim=3)
def manhattan(X, Z):
    K = torch.cdist(X, Z, p=1)
    K.mul_(-0.7)
    K.exp_()
    return K


@case()
def numpy_in_and_out(X, Z):
    X, Z = torch.from_numpy(X).double(), torch.from_numpy(Z).double()
    d = torch.norm(X[:, None] - Z[None], dim=2) * math.sqrt(3) / 0.8
    return ((1 + d) * torch.exp(-d)).cpu().numpy()


@case(dim=3)
def pair_rational(x, y):
    return (1 + torch.sum((x - y) ** 2) / (2 * 1.5 * 0.7**2)) ** -1.5


@case(valid=False)
def tent_in_the_plane(X, Z):
    return F.relu(1 - torch.cdist(X, Z))


@case(dim=3)
def wendland_by_mask(X, Z):
    r = torch.cdist(X, Z) / 2
    K = (1 - r) ** 4 * (4 * r + 1)
    K[r > 1] = 0
    return K


@case(dim=3, low=0, high=1)
def histogram_intersection(A, B):
    return torch.min(A.unsqueeze(1), B.unsqueeze(0)).sum(-1)


@case(dim=3)
def cosine_similarity(a, b):
    return F.normalize(a, p=2, dim=1) @ F.normalize(b, p=2, dim=1).transpose(0, 1)


@case(valid=False)
def periodic_of_distance(X, Z):
    return torch.exp(-2 * torch.sin(math.pi * torch.cdist(X, Z) / 1.3) ** 2 / 0.5**2)


@case(dim=1, low=0, high=5)
def fractional_brownian(s, t):
    H = 0.7
    return 0.5 * (s.abs() ** (2 * H) + t.T.abs() ** (2 * H) - (s - t.T).abs() ** (2 * H))


@case()
def filled_by_loops(X, Z):
    K = torch.zeros(X.shape[0], Z.shape[0], dtype=X.dtype)
    for i in range(X.shape[0]):
        for j in range(Z.shape[0]):
            K[i, j] = torch.exp(-torch.dist(X[i], Z[j]))
    return K


@case(valid=False, dim=3)
def cubed_distance(X, Z):
    return torch.exp(-torch.linalg.vector_norm(X[:, None] - Z, dim=-1).pow(3))


@case(dim=3)
class PyroStyleMatern(nn.Module):
    def __init__(self):
        super().__init__()
        self.log_lengthscale = nn.Parameter(torch.tensor([0.1, -0.4, 0.3], dtype=torch.float64))
        self.log_variance = nn.Parameter(torch.tensor(0.2, dtype=torch.float64))

    def forward(self, X, Z=None):
        Z = X if Z is None else Z
        X, Z = X / self.log_lengthscale.exp(), Z / self.log_lengthscale.exp()
        r2 = ((X**2).sum(1, keepdim=True) - 2 * X.matmul(Z.t()) + (Z**2).sum(1, keepdim=True).t()).clamp(min=0)
        r = (r2 + 1e-12).sqrt()
        return self.log_variance.exp() * (1 + 5**0.5 * r + (5 / 3) * r2) * torch.exp(-(5**0.5) * r)


@case()
class RandomFeatures(nn.Module):
    def __init__(self, count=512):
        super().__init__()
        self.register_buffer("W", torch.randn(2, count))
        self.register_buffer("b", 2 * math.pi * torch.rand(count))

    def features(self, x):
        return math.sqrt(2 / len(self.b)) * torch.cos(x @ self.W + self.b)

    def forward(self, x, y):
        return self.features(x) @ self.features(y).T


@case(dim=3)
class LearnedMetric(nn.Module):
    def __init__(self):
        super().__init__()
        self.L = nn.Parameter(torch.randn(3, 3, dtype=torch.float64))

    def forward(self, x, y):
        diff = x[:, None, :] - y[None, :, :]
        return torch.exp(-0.5 * torch.einsum("ijk,kl,ijl->ij", diff, self.L @ self.L.T, diff))


@case(dim=4)
class DeepMMD(nn.Module):
    def __init__(self):
        super().__init__()
        self.phi = mlp(4, 50, 50, 20, activation=nn.Softplus).double()
        self.epsilon = nn.Parameter(torch.tensor(-2.0, dtype=torch.float64))

    def forward(self, x, y):
        eps = torch.sigmoid(self.epsilon)
        deep = torch.exp(-(torch.cdist(self.phi(x), self.phi(y)) ** 2) / 0.1)
        return ((1 - eps) * deep + eps) * torch.exp(-(torch.cdist(x, y) ** 2) / 8)


@case()
class Attentive(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(mlp(2, 10, 10, 4, activation=nn.Tanh), nn.Softmax(dim=1))
        self.lengths = torch.linspace(0.2, 1.0, 4)

    def forward(self, x1, x2):
        dist = torch.cdist(x1, x2, p=2)
        w1, w2 = (w / w.norm(dim=1, keepdim=True) for w in (self.net(x1), self.net(x2)))
        K = 0.0
        for i in range(4):
            K += torch.outer(w1[:, i], w2[:, i]) * torch.exp(-0.5 * torch.square(dist / self.lengths[i]))
        return K * (w1 @ w2.t())


@case(dim=1)
def sinc(X, Z):
    return torch.sinc(2.5 * (X - Z.T)) * torch.cos(2 * torch.pi * 0.3 * (X - Z.T))


@case(valid=False, dim=1)
def matern_with_a_slip(X, Z):
    d = (X - Z.T).abs()
    return (1 + torch.sqrt(torch.tensor(5.0)) * d + 5 * d**2) * torch.exp(-torch.sqrt(torch.tensor(5.0)) * d)


@case(dim=3, low=0.1, high=2)
def chi_squared(X, Y):
    X, Y = X.unsqueeze(1), Y.unsqueeze(0)
    return (2 * X * Y / (X + Y)).sum(dim=2)


@case(dim=3)
def anova(X, Y):
    each = torch.stack([torch.exp(-((X[:, [d]] - Y[:, d]) ** 2)) for d in range(X.shape[1])])
    return torch.prod(1 + each, dim=0)


@case(valid=False)
def epanechnikov(X, Z):
    u = torch.cdist(X, Z)
    return torch.where(u <= 1, 0.75 * (1 - u**2), torch.zeros_like(u))


@case(dim=3)
def erf_network(x, y):
    def dot(a, b):
        return 0.5 + a @ b.T

    norms = torch.outer(1 + 2 * dot(x, x).diag(), 1 + 2 * dot(y, y).diag()).sqrt()
    return 2 / math.pi * torch.arcsin(2 * dot(x, y) / norms)


@case()
def energy(x, y):
    return 0.5 * (x.norm(dim=1)[:, None] + y.norm(dim=1)[None] - torch.cdist(x, y))


# GPyTorch and BoTorch subclasses


@case(dim=1)
class FirstSinc(gk.Kernel):
    has_lengthscale = True

    def forward(self, x1, x2, **params):
        diff = self.covar_dist(x1.div(self.lengthscale), x2.div(self.lengthscale), **params)
        diff.where(diff == 0, torch.as_tensor(1e-20))
        return torch.sin(diff).div(diff)


@case(dim=3)
class Cauchy(gk.Kernel):
    has_lengthscale = True

    def forward(self, x1, x2, diag=False, **params):
        squares = self.covar_dist(x1 / self.lengthscale, x2 / self.lengthscale, square_dist=True, diag=diag, **params)
        return squares.add(1).reciprocal()


@case(dim=3)
class GammaExponential(gk.Kernel):
    has_lengthscale = True

    def __init__(self):
        super().__init__(ard_num_dims=3)
        self.register_parameter("raw_gamma", nn.Parameter(torch.tensor(0.4)))
        self.register_constraint("raw_gamma", gpytorch.constraints.Interval(0.0, 2.0))
        self.lengthscale = torch.tensor([0.5, 1.2, 2.0])

    def forward(self, x1, x2, diag=False, **params):
        gamma = self.raw_gamma_constraint.transform(self.raw_gamma)
        return self.covar_dist(x1 / self.lengthscale, x2 / self.lengthscale, diag=diag).pow(gamma).neg().exp()


class OnFeatures(gk.Kernel):
    def __init__(self, net, kernel):
        super().__init__()
        self.net, self.kernel = net, kernel

    def forward(self, x1, x2, **params):
        return self.kernel(self.net(x1), self.net(x2), **params)


add("deep_rbf", OnFeatures(mlp(3, 100, 50, 2), gk.ScaleKernel(gk.RBFKernel(ard_num_dims=2))), dim=3)
add("deep_matern", OnFeatures(mlp(2, 32, 32, 8, activation=nn.GELU), gk.MaternKernel(1.5)))
add("deep_linear", OnFeatures(nn.Sequential(mlp(2, 64, 256), nn.Tanh()), gk.LinearKernel()))
add("deep_cosine", OnFeatures(mlp(2, 32, 3, activation=nn.Tanh), gk.CosineKernel()), valid=False)
add("normed_features", OnFeatures(nn.Sequential(mlp(2, 16, 6, activation=nn.SiLU), nn.LayerNorm(6)), gk.RQKernel()))


@case(dim=1)
class Gibbs(gk.Kernel):
    def __init__(self):
        super().__init__()
        self.length = nn.Sequential(mlp(1, 32, 32, 1, activation=nn.Tanh), nn.Softplus())

    def forward(self, x1, x2, **params):
        l1, l2 = self.length(x1), self.length(x2).transpose(-1, -2)
        total = l1**2 + l2**2
        return torch.sqrt(2 * l1 * l2 / total) * torch.exp(-((x1 - x2.transpose(-1, -2)) ** 2) / total)


@case(valid=False, dim=1)
class GibbsWithoutItsFactor(gk.Kernel):
    def forward(self, x1, x2, **params):
        l1, l2 = 0.1 + x1**2, 0.1 + x2.mT**2
        return torch.exp(-((x1 - x2.mT) ** 2) / (l1**2 + l2**2))


class Changepoint(gk.Kernel):
    def __init__(self, slip):
        super().__init__()
        self.before, self.after, self.slip = gk.RBFKernel(), gk.RBFKernel(), slip
        self.before.lengthscale, self.after.lengthscale = 2.0, 0.2
        self.location = nn.Parameter(torch.tensor(0.3))

    def forward(self, x1, x2, **params):
        s1, s2 = torch.sigmoid(4 * (x1 - self.location)), torch.sigmoid(4 * (x2 - self.location)).transpose(-2, -1)
        other = 1 - s1 * s2 if self.slip else (1 - s1) * (1 - s2)
        return self.after(x1, x2).to_dense() * s1 * s2 + self.before(x1, x2).to_dense() * other


add("changepoint", Changepoint(False), dim=1)
add("changepoint_slip", Changepoint(True), valid=False, dim=1)


@case(dim=4, low=0.1, high=1)
class Tanimoto(gk.Kernel):
    def forward(self, x1, x2, **params):
        dot = torch.matmul(x1, torch.transpose(x2, -1, -2))
        n1, n2 = torch.sum(x1**2, dim=-1, keepdims=True), torch.sum(x2**2, dim=-1, keepdims=True)
        return (dot / (n1 + torch.transpose(n2, -1, -2) - dot)).clamp_min_(0)


@case(dim=1, low=0, high=10)
class Wiener(gk.Kernel):
    def forward(self, x1, x2, **params):
        a, b = torch.meshgrid(x1[:, 0], x2[:, 0], indexing="ij")
        return torch.minimum(a, b)


@case(dim=1, low=0, high=10)
class IntegratedWiener(gk.Kernel):
    def forward(self, x1, x2, **params):
        least = torch.min(x1, x2.mT)
        return least**3 / 3 + (x1 - x2.mT).abs() * least**2 / 2


@case(dim=3)
class Overlap(gk.Kernel):
    has_lengthscale = True

    def forward(self, x1, x2, **params):
        same = (x1.unsqueeze(-2) == x2.unsqueeze(-3)).to(x1.dtype)
        return torch.exp((same * self.lengthscale).sum(-1) / x1.shape[-1])


@case()
class LowRank(gk.Kernel):
    def forward(self, x1, x2, **params):
        def basis(x):
            return torch.cat([torch.ones_like(x[..., :1]), x, x**2, torch.sin(x)], dim=-1)

        if x1.size() == x2.size() and torch.equal(x1, x2):
            return RootLinearOperator(basis(x1))
        return MatmulLinearOperator(basis(x1), basis(x2).transpose(-2, -1))


@case()
class WithJitter(gk.RBFKernel):
    def forward(self, x1, x2, **params):
        K = super().forward(x1, x2, **params)
        return K + 1e-4 * torch.eye(x1.size(-2), dtype=x1.dtype) if torch.equal(x1, x2) else K


@case(low=0.01, high=0.99)
class Kumaraswamy(gk.MaternKernel):
    def forward(self, x1, x2, **params):
        return super().forward(1 - (1 - x1.pow(1.7)).pow(0.6), 1 - (1 - x2.pow(1.7)).pow(0.6), **params)


@case(valid=False)
class DampedCosine(gk.Kernel):
    def forward(self, x1, x2, **params):
        d = self.covar_dist(x1, x2, **params)
        return torch.exp(-d / 3) * torch.cos(4 * d)


@case(dim=3)
class Spherical(gk.Kernel):
    has_lengthscale = True

    def forward(self, x1, x2, **params):
        h = self.covar_dist(x1, x2, **params) / self.lengthscale
        return (1 - 1.5 * h + 0.5 * h**3) * (h < 1).float()


@case(dim=1, low=0, high=20)
class FreezeThaw(gk.Kernel):
    def forward(self, x1, x2, **params):
        alpha, beta = torch.tensor(1.3), torch.tensor(0.5)
        return beta**alpha / (x1 + x2.transpose(-1, -2) + beta) ** alpha


@case(dim=1)
class LocallyPeriodic(gk.Kernel):
    def forward(self, x1, x2, **params):
        tau = x1.unsqueeze(-2) - x2.unsqueeze(-3)
        return torch.exp(-2 * torch.sin(torch.pi * tau.abs() / 0.9).pow(2) - tau.pow(2) / 18).squeeze(-1)


@case(valid=False)
class Difference(gk.Kernel):
    def __init__(self):
        super().__init__()
        self.wide, self.narrow = gk.RBFKernel(), gk.MaternKernel(0.5)

    def forward(self, x1, x2, **params):
        return self.wide(x1, x2).to_dense() - 0.3 * self.narrow(x1, x2).to_dense()


@case(dim=3, low=0.1, high=2)
class ArcCosine(gk.Kernel):
    def forward(self, x1, x2, **params):
        norms = x1.norm(dim=-1).unsqueeze(-1) * x2.norm(dim=-1).unsqueeze(-2)
        theta = torch.acos(torch.clamp(x1 @ x2.mT / norms, -1.0, 1.0))
        return norms / math.pi * (torch.sin(theta) + (math.pi - theta) * torch.cos(theta))


# JAX functions


def gram(k):
    return jax.jit(jax.vmap(jax.vmap(k, (None, 0)), (0, None)))


@jax.jit
def with_parameter_vector(x1, x2, params):
    diffs = jnp.expand_dims(x1 / params[1:], 1) - jnp.expand_dims(x2 / params[1:], 0)
    r2 = jnp.sum(diffs**2, axis=2)
    return params[0] * (1.0 + jnp.sqrt(5.0 * r2) + 5.0 * r2 / 3.0) * jnp.exp(-jnp.sqrt(5.0 * r2))


add("jax_parameter_vector", partial(with_parameter_vector, params=jnp.array([1.5, 0.7, 2.0])))
add("jax_vmapped_rbf", gram(lambda x, y: jnp.exp(-(x - y).dot(x - y) / 2.0)), dim=3)


@case(dim=3)
def jax_pair_matern(x, y):
    sr = jnp.sqrt(3.0) * jnp.linalg.norm(x - y, axis=-1) / 0.6
    return 2.0 * (1.0 + sr) * jnp.exp(-sr)


@case(valid=False)
def jax_periodic_of_distance(x, y):
    return jnp.exp(-(jnp.sin(jnp.pi * jnp.sqrt(jnp.dot(x - y, x - y))) ** 2))


@case(dim=1)
def jax_with_noise(X, Z, var=1.3, length=0.4, noise=0.1):
    k = var * jnp.exp(-0.5 * jnp.power((X - Z.T) / length, 2.0))
    if X.shape == Z.shape and X is Z:
        k += (noise + 1e-6) * jnp.eye(X.shape[0])
    return k


@case()
def jax_expanded(X, Z):
    r2 = jnp.sum(X**2, 1)[:, None] + jnp.sum(Z**2, 1) - 2 * jnp.matmul(X, Z.T)
    return (1 + r2.clip(0) / (2 * 0.8)) ** -0.8


@case(dim=3)
def jax_periodic(X, Z):
    sines = jnp.sin(jnp.pi * jnp.abs(X[:, None] - Z[None]) / 1.7) ** 2
    return jnp.exp(jnp.sum(sines, axis=-1) / (-2 * 0.9**2))


@case(dim=3)
def jax_sparse_interactions(X, Z):
    dot = jnp.dot(X, Z.T)
    return 0.5 * jnp.square(1.0 + dot) - 0.5 * jnp.dot(jnp.square(X), jnp.square(Z).T) + 0.3 * dot + 0.5


@case(valid=False, dim=3)
def jax_max_norm(X, Z):
    return jnp.exp(-jnp.max(jnp.abs(X[:, None] - Z), axis=-1))


WEIGHTS = [(rng.normal(size=(m, n)) / m**0.5, rng.normal(size=n)) for m, n in ((2, 40), (40, 40), (40, 3))]


def network(x):
    for W, b in WEIGHTS[:-1]:
        x = jax.nn.relu(x @ W + b)
    return x @ WEIGHTS[-1][0] + WEIGHTS[-1][1]


add("jax_deep", gram(lambda x, y: jnp.exp(-jnp.sum((network(x) - network(y)) ** 2))))


@case(dim=1)
def jax_gibbs(x, y):
    lx, ly = (jax.nn.softplus(network(jnp.concatenate([t, t]))[0]) for t in (x, y))
    return jnp.sqrt(2 * lx * ly / (lx**2 + ly**2)) * jnp.exp(-jnp.sum((x - y) ** 2) / (lx**2 + ly**2))


@case(dim=1)
def jax_second_derivative(x, y):
    def base(s, t):
        return jnp.exp(-0.5 * (s - t) ** 2)

    return jax.grad(jax.grad(base, 0), 1)(x[0], y[0])


@case()
def jax_safe_root(x, y):
    square = jnp.sum(jnp.square(x - y))
    return jnp.exp(-jnp.where(square > 0, jnp.sqrt(jnp.where(square > 0, square, 1.0)), 0.0))


@case(dim=3)
def jax_by_cond(x, y):
    r = jnp.linalg.norm(x - y)
    return jax.lax.cond(r < 1, lambda r: (1 - r) ** 2, lambda r: 0.0 * r, r)


@case(valid=False, dim=1)
def jax_box(X, Z):
    return jnp.where(jnp.abs(X - Z.T) < 1, 1.0, 0.0)


@case()
def jax_wrapped_for_numpy(X, Z):
    X, Z = jnp.asarray(X), jnp.asarray(Z)
    return np.asarray(jnp.einsum("ik,jk->ij", X, Z) ** 2 + jnp.exp(-jnp.abs(X[:, None] - Z).sum(-1)))


@case()
def jax_full_covariance(x, y):
    return jnp.exp(-0.5 * (x - y) @ jnp.linalg.solve(jnp.array([[2.0, 0.5], [0.5, 1.0]]), x - y))


@case(dim=1)
def jax_series_by_scan(x, y):
    def term(total, n):
        return total + jnp.cos(n * (x[0] - y[0])) / n**2, None

    return jax.lax.scan(term, 0.0 * x[0], jnp.arange(1.0, 6.0))[0]


# tinygp and GPJax subclasses


@case(dim=1)
class SpectralMixture(tinygp.kernels.Kernel):
    def evaluate(self, X1, X2):
        weight, scale, freq = jnp.array([1.0, 0.4]), jnp.array([10.0, 3.0]), jnp.array([1.0, 0.5])
        tau = jnp.atleast_1d(jnp.abs(X1 - X2))[..., None]
        waves = jnp.exp(-2 * jnp.pi**2 * tau**2 / scale**2) * jnp.cos(2 * jnp.pi * freq * tau)
        return jnp.sum(weight * jnp.prod(waves, axis=0))


class Askey(tinygp.kernels.stationary.Stationary):
    def evaluate(self, X1, X2):
        return jnp.maximum(1 - self.distance.distance(X1, X2) / self.scale, 0) ** 2


add("tinygp_askey", Askey(1.5, tinygp.kernels.L2Distance()), dim=3)
add("tinygp_askey_in_5", Askey(1.5, tinygp.kernels.L2Distance()), valid=False, dim=5)
add("tinygp_transform", tinygp.transforms.Transform(network, 1.5 * tinygp.kernels.ExpSquared(0.7)))


@case(dim=2)
class Multiband(tinygp.kernels.Kernel):
    def evaluate(self, X1, X2):
        amplitudes = jnp.exp(-0.3 * X1[1]) * jnp.exp(-0.3 * X2[1])
        return amplitudes * tinygp.kernels.Matern32(2.0).evaluate(X1[0], X2[0])


class GreatCircle(tinygp.kernels.Distance):
    def distance(self, X1, X2):
        return jnp.abs(jnp.arctan2(jnp.sin(X1 - X2), jnp.cos(X1 - X2))).sum()


add("tinygp_gaussian_on_a_circle", tinygp.kernels.ExpSquared(2.0, GreatCircle()), valid=False, dim=1)


class Polar(gpjax.kernels.AbstractKernel):
    def __call__(self, x, y):
        t = jnp.abs((x - y + jnp.pi) % (2 * jnp.pi) - jnp.pi)
        return ((1 + 4 * t / jnp.pi) * jnp.clip(1 - t / jnp.pi, 0, jnp.inf) ** 4).squeeze()


add("gpjax_polar", Polar(), dim=1)


class Logistic(gpjax.kernels.RBF):
    def __call__(self, x, y):
        x, y = self.slice_input(x), self.slice_input(y)
        return (1 / jnp.cosh(jnp.sum(x - y))).squeeze()


add("gpjax_sech", Logistic(), dim=1)


class Bridge(gpjax.kernels.AbstractKernel):
    def __call__(self, x, y):
        return jnp.prod(jnp.minimum(x, y) - x * y)


add("gpjax_bridge", Bridge(), low=0, high=1)
add("gpjax_bridge_too_long", Bridge(), valid=False, dim=1, low=0, high=2)

HELD_OUT = CASES[2::3]
TUNING = [each for each in CASES if each not in HELD_OUT]


def main(*names):
    warnings.simplefilter("ignore")
    sets = {"tuning": TUNING, "held-out": HELD_OUT}
    chosen = [each for name in names for each in sets.get(name) or CASES if name in (*sets, each.name)] or CASES
    tally, seconds = Counter(), []
    for each in chosen:
        start = time.process_time()
        answer = mercer.prove(each.kernel, each.dim, each.low, each.high)
        seconds.append(time.process_time() - start)
        is_right = answer.verdict == ("valid" if each.valid else "invalid")
        result = "unknown" if answer.verdict == "unknown" else "proved" if is_right else "WRONG"
        if result == "proved" and answer.witness is not None and not answer.witness.proved:
            result = "numerical"
        tally[result] += 1
        print(
            f"{each.name:28} {result:9} {seconds[-1]:5.2f} s", answer.obstacle[:170] * (result != "proved"), flush=True
        )
    print(dict(tally), f"of {len(chosen)}; median {statistics.median(seconds):.2f} s, longest {max(seconds):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
