"""What is recorded of PyTorch and JAX code is what those libraries compute, and what is not understood is unknown."""

import functools
import random

import gpytorch
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tinygp
import torch
import torch.nn.functional as F
from scipy import special

import mercer
from mercer.formulas.evaluation import Formula
from mercer.validity.recovery import Code
from mercer.validity.trusted.question import Scope

AMPLE = 120
RNG = np.random.default_rng(0)
SQUARE, WIDE = RNG.normal(size=(3, 3)) + 3 * np.eye(3), RNG.normal(size=(3, 8))
T_SQUARE, T_WIDE = torch.tensor(SQUARE), torch.tensor(WIDE)


def written_through_views(D):
    D = D.clone()
    D[..., 1:].mul_(2).transpose(0, 1).add_(1)
    D[..., 0] = D[..., 2].abs()
    D.detach().numpy()[..., 1] *= 3
    return D


def picked_by_a_mask(D):
    first = D[..., 0].clone()
    first[first > 0.5] = first[first > 0.5].log()
    return torch.stack([first, D[..., 1], D[..., 2]], -1)


# Each takes an array of shape (n, m, 3) to another, pair by pair.
IN_TORCH = [
    *(written_through_views, picked_by_a_mask, F.gelu, F.silu, F.elu, F.leaky_relu, F.softplus, F.hardtanh, F.mish),
    *(torch.erf, torch.sigmoid, torch.atan, torch.asinh, torch.sinc, torch.expm1, F.logsigmoid, F.softsign),
    lambda D: F.softplus(D, 2, threshold=1),
    lambda D: torch.add(D, D.flip(-1), alpha=0.3) - torch.sub(1, D.roll(1, -1), alpha=2),
    lambda D: torch.rsub(D, 2, alpha=3).div(0.7, rounding_mode="floor") + D % 0.3 + D.fmod(0.4) + D.round(decimals=1),
    lambda D: D.clamp(-0.3, 0.8) + D.clamp(max=D.mean(-1, keepdim=True)) + D.clamp_min(0.1),
    lambda D: torch.where((D > 0) & ~(D > 1) | (D < -1), D, 0.25) + D.masked_fill(D < 0.2, -2),
    lambda D: ((D > 0) + (D > 0.5)).double() + (D > 0).sum(-1, keepdim=True) + (D > 1).any(-1, keepdim=True) * D,
    lambda D: D.softmax(-1) + D.log_softmax(-1) + D.cumsum(-1) + D.cumprod(-1) + D.prod(-1, keepdim=True),
    lambda D: D.sort(-1, descending=True).values + D.max(-1, keepdim=True).values * D.amin(-1, keepdim=True),
    lambda D: torch.stack([D.norm(p, -1) for p in (1, 3, torch.inf)], -1),
    lambda D: D * D.var(-1, keepdim=True) + D.std(-1, correction=0, keepdim=True) + F.layer_norm(D, [3]),
    lambda D: F.pad(D[..., [2, 0]], (1, 0)) + D.index_select(-1, torch.tensor([1, 1, 0])),
    lambda D: (D[..., None] * D[..., None, :]).tril().sum(-1) + torch.diag_embed(D).sum(-2),
    lambda D: F.linear(D, T_SQUARE, T_SQUARE[0]) + (D @ T_WIDE).tanh() @ T_WIDE.T,
    lambda D: torch.linalg.solve_triangular(T_SQUARE, D.reshape(-1, 3).T, upper=False).T.reshape(D.shape),
    lambda D: torch.lerp(D, D**2, 0.3) + torch.addcmul(D, D, D, value=2) + torch.atan2(D, 1 + D**2),
    lambda D: torch.from_numpy(special.erf(D.numpy())) + torch.tensor(np.tanh(D.tolist())),
]
IN_JAX = [
    *(jax.nn.gelu, jax.nn.silu, jax.nn.elu, jax.nn.softplus, jax.nn.relu, jax.nn.softmax, jax.scipy.special.erf),
    *(jnp.sinc, jnp.sort, jnp.arcsinh, jax.jit(jnp.tanh), jax.checkpoint(jnp.sin)),
    lambda D: D % 0.3 + jnp.fmod(D, 0.4) + jnp.round(D, 1) + jnp.ceil(D) + jax.lax.round(D),
    lambda D: jnp.clip(D, -0.3, 0.8) + jax.lax.clamp(-0.2, D, 0.4) + jnp.where((D > 0) & ~(D > 1), D, 0.25),
    lambda D: (D > 0).sum(-1, keepdims=True) + (D > 1).any(-1, keepdims=True) * D + jnp.isclose(D, 0.5, atol=0.3),
    lambda D: (
        jnp.cumsum(D, -1) + jax.lax.cumprod(D, 2, reverse=True) + D.prod(-1, keepdims=True) + D.min(-1)[..., None]
    ),
    lambda D: (
        D[..., ::-1] + D[..., jnp.array([2, 0, 0])] + jnp.roll(D, 1, -1) + jnp.pad(D[..., :2], [(0, 0)] * 2 + [(1, 0)])
    ),
    lambda D: D.at[..., 0].set(D[..., 1] ** 2).at[..., jnp.array([1, 1])].add(D[..., :2]),
    lambda D: jnp.einsum("ijk,lk->ijl", D, SQUARE) + jnp.tanh(D @ WIDE) @ WIDE.T,
    lambda D: jnp.einsum("ijk,ijl,ijl->ijk", D, D, jnp.cos(D)) + jnp.var(D, -1, keepdims=True),
    lambda D: jnp.linalg.solve(SQUARE, D.reshape(-1, 3).T).T.reshape(D.shape),
    lambda D: jax.grad(lambda D: jnp.sin(D[..., 0] * D[..., 1] + D[..., 2] ** 3).sum())(D),
    lambda D: jax.lax.fori_loop(0, 3, lambda i, D: jnp.sin(D) + i, D),
    lambda D: jax.lax.scan(lambda total, d: (total * d + 1, total), D[..., 0], jnp.moveaxis(D, -1, 0), reverse=True)[
        1
    ].transpose(1, 2, 0),
    jax.vmap(jax.vmap(lambda d: jax.lax.cond(d[0] > 0, jnp.sin, jnp.cos, d))),
]


def assert_recorded_as_it_runs(steps, library):
    def kernel(X, Z):
        if library is torch:
            X, Z = torch.as_tensor(X), torch.as_tensor(Z)
        D = library.sin(X[:, None] * 1.3 - Z[None]) * 1.7
        D = functools.reduce(lambda D, step: step(D), steps, D)
        return D[..., 0] + 2 * D[..., 1] - 0.7 * D[..., 2]

    X, Z = (np.random.default_rng(seed).normal(size=(15, 3)) for seed in (1, 2))
    with jax.enable_x64(True):
        graph, actual = Code(kernel, {}, "matrix", seconds=AMPLE).graph(Scope(3, 3)), np.asarray(kernel(X, Z))
    # A few dozen roundings, of values that stay within some thousands.
    np.testing.assert_allclose(Formula("", {}, graph)(X, Z), actual, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("at", range(len(IN_TORCH)))
def test_each_step_in_torch(at):
    assert_recorded_as_it_runs([IN_TORCH[at]], torch)


@pytest.mark.parametrize("at", range(len(IN_JAX)))
def test_each_step_in_jax(at):
    assert_recorded_as_it_runs([IN_JAX[at]], jnp)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("library", "steps"), [(torch, IN_TORCH), (jnp, IN_JAX)], ids=["torch", "jax"])
def test_random_programs(library, steps, seed):
    assert_recorded_as_it_runs(random.Random(seed).sample(steps, 3), library)


def gaussian(X, Z, length=1e5):
    return torch.exp(-((torch.cdist(X, Z) / length) ** 2))


def cut_through_a_view(X, Z):
    K = gaussian(X, Z)
    K.view(-1).clamp_(min=0.3)
    return K


def cut_through_numpy(X, Z):
    K = gaussian(X, Z)
    np.maximum(K.numpy(), 0.3, out=K.numpy())
    return K


def cut_by_a_list(X, Z):
    return torch.tensor([[max(entry, 0.3) for entry in row] for row in gaussian(X, Z).tolist()], dtype=X.dtype)


def cut_in_the_gram_matrix_alone(X, Z):
    return gaussian(X, Z).clamp(min=0.3 * torch.equal(X, Z))


def cut_if_close(X, Z):
    return gaussian(X, Z).clamp(min=0.3 * (X.shape == Z.shape and torch.allclose(X, Z)))


def cut_behind_a_handler(X, Z):
    try:
        is_far = float(torch.cdist(X, Z).max()) > 1e5
    except Exception:
        is_far = False
    return gaussian(X, Z).clamp(min=0.3 * is_far)


class OwnForward(torch.autograd.Function):
    @staticmethod
    def forward(context, K):
        return K.clamp(min=0.3)


def jax_gaussian(X, Z):
    return jnp.exp(-(((X[:, None] - Z) / 1e5) ** 2).sum(-1))


TRAPS = [
    *(cut_through_a_view, cut_through_numpy, cut_by_a_list, cut_in_the_gram_matrix_alone, cut_if_close),
    cut_behind_a_handler,
    lambda X, Z: OwnForward.apply(gaussian(X, Z)),
    lambda X, Z: gaussian(X, Z).half().double(),
    lambda X, Z: (gaussian(X, Z) * 1000 + 0.5).long() / 1000,
    lambda X, Z: (
        gaussian(X, Z) * (1 + 0 * torch.stack([gaussian(X, Z), 0.3 + 0 * gaussian(X, Z)]).max(0).values)
        + torch.stack([gaussian(X, Z), 0.3 + 0 * gaussian(X, Z)]).max(0).indices
    ),
    lambda X, Z: gaussian(X, Z) * ((gaussian(X, Z) > 0.3).byte() - 1 + 1).clamp(max=1),
    lambda X, Z: F.softplus(gaussian(X, Z) * 30 - 9, threshold=0.0),
    lambda X, Z: jax_gaussian(X, Z).astype(jnp.bfloat16).astype(jnp.float32),
    lambda X, Z: (jax_gaussian(X, Z) * 100 + 0.5).astype(int) / 100,
    lambda X, Z: jax.lax.cond(jax_gaussian(X, Z).min() < 0.3, lambda K: K * (K > 0.3), lambda K: K, jax_gaussian(X, Z)),
    lambda X, Z: jax_gaussian(X, Z) * ((jax_gaussian(X, Z) > 0.3) | (jax_gaussian(X, Z).min() > 0.3).item()),
]


@pytest.mark.parametrize("at", range(len(TRAPS)))
def test_code_that_is_no_kernel_far_out_is_not_proved(at, monkeypatch):
    X = np.outer(np.arange(40) * 2e4, [1.0, 0.0])
    K = mercer.counterexamples.adapters.adapt(TRAPS[at], X, style="matrix").matrix(X, X.copy())
    assert np.linalg.eigvalsh(np.asarray(K, float))[0] < -1e-5  # far beyond float32's rounding of 40 entries
    monkeypatch.setattr("mercer.validity.asking.refereed", lambda answer: answer)
    monkeypatch.setattr("mercer.deciding._on_the_code", lambda request, answer: mercer.deciding.Decision(None, answer))
    assert mercer.prove(TRAPS[at], dim=2, style="matrix", budget=1).verdict != "valid"


def branches_in_python(x, z):
    return jnp.exp(-jnp.abs(x - z).sum()) if jnp.abs(x - z).sum() < 1e9 else jnp.zeros(())


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda X, Z: torch.special.i0(X @ Z.T), "it calls torch's i0, which formulas lack"),
        (lambda X, Z: gaussian(X, Z) * (float(X.abs().sum()) >= 0), "it turns a tensor into a Python number"),
        (lambda X, Z: gaussian(X - X.mean(0), Z - Z.mean(0)), "an entry depends on the other points"),
        (lambda X, Z: jax.scipy.special.i0e(jax_gaussian(X, Z)), "it calls JAX's bessel_i0e, which formulas lack"),
        (branches_in_python, "as an `if` or a boolean index does"),
    ],
)
def test_what_is_not_understood_is_named(kernel, words):
    assert words in Code(kernel, {}, seconds=AMPLE).inquiry(Scope(2, 2)).obstacle


def network(*widths):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(2, widths[0]), torch.nn.Tanh(), torch.nn.Linear(*widths)]
    return torch.nn.Sequential(*layers).double()


def test_a_deep_kernel_is_proved_for_any_network_and_its_proof_replays(tmp_path):
    net = network(64, 300)
    answer = mercer.prove(lambda X, Z: torch.exp(-torch.cdist(net(X), net(Z))), budget=AMPLE)
    assert (answer.verdict, answer.valid_dims, answer.formula) == ("valid", [(2, 2)], "exp(-r)")
    assert "the 300 values" in " ".join(str(answer).split())
    answer.save(tmp_path / "proof.json")
    assert mercer.validity.asking.replay(tmp_path / "proof.json", AMPLE).verdict == "valid"


@pytest.mark.parametrize(("last", "verdict"), [(F.softplus, "valid"), (torch.tanh, "invalid")])
def test_the_sign_of_a_feature_is_kept(last, verdict):
    net = network(32, 1)
    answer = mercer.prove(lambda X, Z: torch.minimum(last(9 * net(X)), last(9 * net(Z)).T), dim=2, budget=AMPLE)
    assert answer.verdict == verdict


def test_a_kernel_that_only_some_networks_spoil_is_not_accused():
    net = network(32, 1)
    answer = mercer.prove(lambda X, Z: torch.minimum(99 + net(X), 99 + net(Z).T), dim=2, budget=3)
    assert answer.verdict == "unknown"


@pytest.mark.parametrize("kernel", [lambda X, Z: torch.tanh(X @ Z.T - 1), lambda X, Z: jnp.tanh(X @ Z.T - 1)])
def test_a_counterexample_is_proved(kernel):
    found = mercer.find_counterexample(kernel, 2, work=0.5)
    assert (found.found, found.proved) == (True, True)


def test_a_counterexample_through_a_network_is_proved():
    net = network(32, 3)
    found = mercer.find_counterexample(lambda X, Z: torch.cos(9 * torch.cdist(net(X), net(Z))), 2, work=0.5)
    assert (found.found, found.proved) == (True, True)


@pytest.mark.parametrize("library", [torch, jnp])
def test_a_keyword_can_be_varied(library):
    def kernel(X, Z, p):
        return library.exp(-(library.abs(X - Z.T) ** p))

    found = mercer.valid_range(kernel, "p", (0.5, 3), dim=1, budget=AMPLE)
    assert (found.valid, found.invalid) == ([(0.5, 2)], [(2, 3)])


def test_recording_changes_nothing_of_the_users():
    largest = torch.zeros((), dtype=torch.float64)

    def keeps_a_statistic(X, Z):
        largest.copy_(torch.maximum(largest, X.max()))
        return gaussian(X, Z)

    @functools.cache
    def ones(count):
        return jnp.ones(count)

    def caches_by_size(X, Z):
        return ones(len(X))[:, None] * jax_gaussian(X, Z)

    assert "outlives the call" in Code(keeps_a_statistic, {}).inquiry(Scope(2, 2)).obstacle
    assert largest.isfinite()
    report = mercer.check_kernel(caches_by_size, checks=["symmetric"], examples=2)
    assert report.passed, report
    assert caches_by_size(np.zeros((2, 2)), np.zeros((3, 2))).shape == (2, 3)


def matern(library, square):
    d = library.sqrt(3 * square)
    return (1 + d) * library.exp(-d)


class BareRoot(tinygp.kernels.Kernel):
    def evaluate(self, X1, X2):
        return matern(jnp, jnp.sum((X1 - X2) ** 2))


class Detached(gpytorch.kernels.Kernel):
    def forward(self, x1, x2, **params):
        return (x1 + x1.detach()) @ x2.mT


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (BareRoot(), "not finite"),
        (lambda X, Z: matern(torch, (X[:, None] - Z).pow(2).sum(-1)), "not finite"),
        (lambda x, z: jnp.where((s := jnp.sum((x - z) ** 2)) > 0, matern(jnp, s), 1.0), "not finite"),
        (Detached(), "by automatic differentiation"),
    ],
)
def test_a_faulty_automatic_gradient_in_x_is_found_unasked(kernel, words):
    [failure] = [each for each in mercer.check_kernel(kernel, examples=2).failures if each.check == "input_gradient"]
    assert words in failure.message


@pytest.mark.parametrize(
    "kernel",
    [
        tinygp.kernels.Matern32(distance=tinygp.kernels.L2Distance()),
        gpytorch.kernels.MaternKernel(0.5),
        gpytorch.kernels.LinearKernel(),  # which uses its first set twice, if the two are equal
        lambda X, Z: jnp.exp(-jnp.linalg.norm(X[:, None] - Z, axis=-1)),  # which has no derivative there
        lambda X, Z: torch.from_numpy(np.exp(-torch.cdist(X, Z).numpy())),
    ],
)
def test_a_sound_or_absent_gradient_in_x_is_not_accused(kernel):
    assert not mercer.check_kernel(kernel, checks=["input_gradient"]).failures
