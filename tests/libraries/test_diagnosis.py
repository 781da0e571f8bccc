"""Guards and failed factorisations in PyTorch and JAX, and the models of GPyTorch, BoTorch and GPy."""

import pickle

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


class Exact(gpytorch.models.ExactGP):
    def __init__(self, X, kernel=None, likelihood=None, tasks=0):
        likelihood = likelihood or gpytorch.likelihoods.GaussianLikelihood()
        size = 0 if X is None else len(X[0] if isinstance(X, tuple) else X)
        super().__init__(X, None if X is None else torch.zeros((size, tasks) if tasks else size), likelihood)
        self.kernel, self.tasks = kernel or gpytorch.kernels.RBFKernel(), tasks

    def forward(self, x):
        if self.tasks:
            return gpytorch.distributions.MultitaskMultivariateNormal(x.new_zeros(len(x), self.tasks), self.kernel(x))
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(x.shape[:-1]), self.kernel(x))


class WithTasks(Exact):
    def __init__(self, x, task):
        super().__init__((x, task))
        self.between = gpytorch.kernels.IndexKernel(2)

    def forward(self, x, task):
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x).mul(self.between(task)))


def factorised_by(model):
    model.train()
    return model.likelihood(model(*model.train_inputs), model.train_inputs).covariance_matrix.detach()


NEAR, likelihoods = FAR_APART[:50], gpytorch.likelihoods


def single_task(outputs):
    models, transforms = pytest.importorskip("botorch.models"), pytest.importorskip("botorch.models.transforms")
    targets = torch.sin(NEAR.double() * torch.arange(1, outputs + 1))
    return models.SingleTaskGP(100 * NEAR.double(), targets, input_transform=transforms.Normalize(1))


HEALTHY = {
    "float32": lambda: Exact(NEAR),
    "float64": lambda: Exact(NEAR.double()).double(),
    "float64 data": lambda: Exact(NEAR.double()),
    "flat data": lambda: Exact(NEAR[:, 0]),
    "fixed noise": lambda: Exact(NEAR, likelihood=likelihoods.FixedNoiseGaussianLikelihood(1 + NEAR[:, 0], True)),
    "two inputs": lambda: WithTasks(NEAR, torch.arange(50)[:, None] % 2),
    "tasks": lambda: Exact(
        NEAR,
        gpytorch.kernels.MultitaskKernel(gpytorch.kernels.RBFKernel(), 2),
        likelihoods.MultitaskGaussianLikelihood(2, rank=1, has_global_noise=True),
        tasks=2,
    ),
    "batch": lambda: Exact(NEAR, gpytorch.kernels.RBFKernel(batch_shape=torch.Size([2]))),
    "BoTorch": lambda: single_task(1),
    "BoTorch, two outputs": lambda: single_task(2),
}


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", HEALTHY)
def test_a_model_is_judged_by_its_own_matrix_and_left_unchanged(name, training):
    model = HEALTHY[name]().train(training)
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}, model.train_inputs
    found = mercer.diagnose(model)
    assert all(part.training == training for part in (model, model.likelihood))
    torch.testing.assert_close(dict(model.state_dict()), before[0], rtol=0, atol=0)
    assert model.train_inputs is before[1]
    own = factorised_by(model)[tuple(found.member)].numpy()
    assert (found.cause, found.dtype) == ("none", own.dtype.name)
    np.testing.assert_allclose(found.matrix, own, atol=1e-6)  # a few ulps of parameters that are held in float32


def test_a_model_that_has_predicted_or_holds_no_data():
    model = Exact(NEAR).eval()
    model(NEAR + 0.01)
    strategy = model.prediction_strategy
    np.testing.assert_array_equal(mercer.diagnose(model).matrix, mercer.diagnose(Exact(None), LINE).matrix)
    assert model.prediction_strategy is strategy
    with pytest.raises(mercer.InputError, match="holds no data"):
        mercer.diagnose(Exact(None))
    with pytest.raises(mercer.InputError, match="50 noise variances, but the data gives 7 rows"):
        mercer.diagnose(HEALTHY["fixed noise"](), NEAR[:7])


def test_the_cures_for_not_psd_error_work():
    model = Exact(torch.linspace(0, 1000, 1000))
    model.kernel.lengthscale = 3.0
    model.likelihood.noise = 2e-4
    K = factorised_by(model)
    assert torch.linalg.cholesky_ex((K + K.T) / 2 + 1e-4 * torch.eye(1000)).info  # the most that GPyTorch adds
    alone, found = mercer.diagnose(K), mercer.diagnose(model)
    assert (alone.cause, found.cause, found.remedies[0].factorises) == ("precision", "precision", True)
    assert "K.T" not in repr(alone)
    torch.linalg.cholesky(K + alone.jitter * torch.eye(1000))
    model.likelihood.noise = found.noise.enough
    torch.linalg.cholesky(factorised_by(model))


def test_rounding_that_does_no_harm_is_no_fault():
    model = Exact(100 * torch.rand(600, 2, generator=torch.Generator().manual_seed(0)))
    assert mercer.diagnose(factorised_by(model)).cause == "asymmetric"
    assert mercer.diagnose(model).cause == "none"
    assert mercer.diagnose(model.likelihood(model(*model.train_inputs))).cause == "none"


def test_a_wrong_kernel_in_a_model():
    points = torch.tensor(np.random.default_rng(0).uniform(0, 3, (60, 2)), dtype=torch.float32)
    found = mercer.diagnose(Exact(points, gpytorch.kernels.CosineKernel()))
    assert (found.cause, found.ambiguous, found.noise.enough) == ("indefinite", False, None)


def test_a_model_with_inducing_points_is_refused_with_advice():
    likelihood = likelihoods.GaussianLikelihood()
    kernel = gpytorch.kernels.InducingPointKernel(gpytorch.kernels.RBFKernel(), NEAR[:5], likelihood)
    with pytest.raises(mercer.InputError, match=r"not exact\. Give its kernel"):
        mercer.diagnose(Exact(NEAR, kernel, likelihood))


def test_normals():
    lazy = Exact(NEAR)(NEAR)
    held = set(vars(lazy)), set(vars(lazy._covar))
    assert (mercer.diagnose(lazy).cause, mercer.diagnose(lazy).dtype) in [
        ("singular", "float32"),
        ("precision", "float32"),
    ]
    assert (set(vars(lazy)), set(vars(lazy._covar))) == held
    batch = torch.distributions.MultivariateNormal(torch.zeros(2), torch.diag_embed(torch.tensor([[1.0, 2], [1, 9]])))
    found = mercer.diagnose(batch)
    assert (found.cause, found.member, round(found.condition)) == ("none", [1], 9)
    assert mercer.diagnose(single_task(1).posterior(100 * NEAR[::10].double())).size == 5


def test_gpy():
    GPy = pytest.importorskip("GPy")
    X, Y = LINE[:, None], np.sin(LINE)[:, None]
    models = [
        GPy.models.GPRegression(X, Y, noise_var=0.0),
        GPy.models.GPHeteroscedasticRegression(X, Y),
        GPy.models.GPCoregionalizedRegression([X, X[:9]], [Y, Y[:9]]),
    ]
    for model in models:
        before, factor = pickle.dumps(model.param_array), model.posterior.woodbury_chol
        found = mercer.diagnose(model)
        assert (found.cause, pickle.dumps(model.param_array)) == ("none", before)
        np.testing.assert_allclose(found.matrix, factor @ factor.T, rtol=0, atol=1e-13)  # n·eps
    with pytest.raises(mercer.InputError, match="Bernoulli, is not Gaussian"):
        mercer.diagnose(GPy.models.GPClassification(X[::10], 1.0 * (Y[::10] > 0)))
    found = mercer.diagnose(GPy.models.GPRegression(X, Y, GPy.kern.RBF(1, variance=1e10), noise_var=1e-9))
    assert found.cause == "singular"
    np.linalg.cholesky(GPy.kern.RBF(1, variance=1e10).K(X) + found.noise.enough * np.eye(50))
