"""A user's object, and the settings and random generators around it, are the same after any call."""

import os
import random
import types
import warnings
from contextlib import suppress
from importlib import import_module

import numpy as np
import pytest

import mercer

POINTS = np.random.default_rng(0).uniform(-1, 1, (12, 2))
QUICK = {"budget": 0.02, "examples": 2}
torch, gpytorch = pytest.importorskip("torch"), pytest.importorskip("gpytorch")
jax = pytest.importorskip("jax")


def state(value, seen):
    """All that can be reached from a value, as plain data."""
    if isinstance(value, str | bytes | int | float | type | types.ModuleType | types.FunctionType | None):
        return repr(value)
    if id(value) in seen:
        return "seen"
    seen[id(value)] = value
    if torch.is_tensor(value):
        gradient = state(value.grad, seen) if value.is_leaf else None
        return value.tolist(), value.dtype, value.requires_grad, gradient
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(value, "get_value") and hasattr(value, "container"):  # a shared variable of PyTensor's
        return state(value.get_value(borrow=True), seen)
    if hasattr(value, "owner") and hasattr(value, "eval"):  # any other
        return [state(each, seen) for each in (value.owner.inputs if value.owner else ())]
    if isinstance(value, dict):
        return [(str(key), state(each, seen)) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return [state(each, seen) for each in value]
    numbers = repr(np.asarray(value).tolist()) if hasattr(value, "dtype") else None
    return type(value), numbers, state(getattr(value, "__dict__", None), seen)


def surroundings():
    generators = random.getstate(), repr(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002
    modes = torch.get_default_dtype(), torch.get_num_threads(), torch.is_grad_enabled()
    libraries = gpytorch.settings.sgpr_diagonal_correction.on(), jax.config.jax_enable_x64
    return generators, modes, libraries, np.geterr(), os.getcwd()  # noqa: PTH109


def used(kernel):
    kernel(torch.tensor(POINTS)).to_dense().sum().backward()
    return kernel


def inducing():
    likelihood = gpytorch.likelihoods.GaussianLikelihood()
    return gpytorch.kernels.InducingPointKernel(
        gpytorch.kernels.RBFKernel(), torch.tensor(3 * POINTS[:4]), likelihood
    ).double()


def on_a_grid():
    bounds = [(-4.0, 4.0)] * 2
    return gpytorch.kernels.GridInterpolationKernel(gpytorch.kernels.RBFKernel(), 12, grid_bounds=bounds).double()


class Deep(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3), torch.nn.Dropout(0.1))

    def forward(self, X, Z):
        self.last = self.layers(X)
        return self.last @ self.layers(Z).T


def deep():
    module = Deep().double()
    module(torch.tensor(POINTS), torch.tensor(POINTS)).sum().backward()
    return module


def of_sklearn():
    kernels = import_module("sklearn.gaussian_process.kernels")
    return 2.0 * kernels.RBF([1.0, 2.0]) + kernels.WhiteKernel()


def of_gpy():
    GPy = import_module("GPy")
    model = GPy.models.GPRegression(POINTS, POINTS[:, :1], GPy.kern.RBF(2) + GPy.kern.Bias(2))
    assert model.kern.optimizer_array.size  # GPy stores this form of the parameters whenever it reads or copies them
    return model


def of_pymc():
    pymc = import_module("pymc")
    with pymc.Model():
        B = pymc.Normal("W", shape=(2, 2))
        tasks = pymc.gp.cov.Coregion(2, B=B @ B.T, active_dims=[1])
        return pymc.gp.cov.ExpQuad(2, ls=pymc.Gamma("ls", 2, 1), active_dims=[0]) * tasks


OWNERS = {
    "scikit-learn": of_sklearn,
    "GPyTorch": lambda: used(gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel()).double()),
    "inducing points": lambda: used(inducing()),
    "inducing points, predicting": lambda: used(inducing().eval()),
    "grid": lambda: used(on_a_grid().eval()),
    "random features": lambda: gpytorch.kernels.RFFKernel(8),
    "module": deep,
    "method": deep,
    "GPy": of_gpy,
    "GPJax": lambda: import_module("gpjax").kernels.RBF(n_dims=2),
    "GSTools": lambda: import_module("gstools").Exponential(dim=2, nugget=0.1),
    "PyMC": of_pymc,
    "tinygp": lambda: import_module("tinygp").kernels.ExpSquared(1.5),
    "george": lambda: 2.0 * import_module("george").kernels.ExpSquaredKernel(1.0, ndim=2),
}
PARTS = {"GPy": "kern", "method": "forward"}
CALLS = {
    "prove": lambda kernel, **more: mercer.prove(kernel, 2, **more),
    "find": lambda kernel, **more: mercer.find_counterexample(kernel, 2, work=0.01, **more),
    "check": lambda kernel, **more: mercer.check_kernel(kernel, 2, **QUICK, **more),
    "diagnose": lambda kernel, **more: mercer.diagnose(kernel, POINTS, **more),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", OWNERS)
def test_nothing_is_changed_by_an_answer_or_an_error(name, call):
    owner = OWNERS[name]()
    kernel = getattr(owner, PARTS[name]) if name in PARTS else owner
    before, around = state(owner, {}), surroundings()
    CALLS[call](kernel)
    assert state(owner, {}) == before
    with suppress(mercer.InputError):
        CALLS[call](kernel, parameters={"no_such_thing": 1.0})
    assert state(owner, {}) == before
    assert surroundings() == around


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("call", CALLS)
def test_nothing_is_changed_by_a_kernel_that_raises(call, error):
    class Breaking(gpytorch.kernels.RBFKernel):
        def forward(self, *sets, **options):
            self.raw_lengthscale.data += torch.rand(1) + random.random() + np.random.rand()  # noqa: NPY002
            raise error

    kernel = inducing()
    kernel.base_kernel = Breaking().double()
    before, around = state(kernel, {}), surroundings()
    with suppress(mercer.InputError, KeyboardInterrupt):
        CALLS[call](kernel)
    assert (state(kernel, {}), surroundings()) == (before, around)


def test_a_method_is_spared_when_the_data_is_a_tensor():
    module = deep()
    before = state(module, {})
    mercer.diagnose(module.forward, torch.tensor(POINTS))
    assert state(module, {}) == before


def test_a_plain_call_does_change_the_state():
    module = deep()
    before, around = state(module, {}), surroundings()
    module(torch.tensor(POINTS), torch.tensor(POINTS))
    assert state(module, {}) != before
    assert surroundings() != around


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("make", [inducing, on_a_grid])
def test_an_approximation_that_has_been_used_passes(make, training):
    mercer.assert_valid_kernel(used(make().train(training)), **QUICK)


MODES = {
    "inference": torch.inference_mode,
    "no_grad": torch.no_grad,
    "autocast": lambda: torch.autocast("cpu"),
    "strict NumPy": lambda: np.errstate(all="raise"),
    "eager kernels": lambda: gpytorch.settings.lazily_evaluate_kernels(False),
}


@pytest.mark.parametrize("mode", MODES)
def test_the_callers_mode_changes_no_verdict(mode):
    class Detached(gpytorch.kernels.RBFKernel):
        def forward(self, *sets, **options):
            return super().forward(*sets, **options).detach()

    with MODES[mode](), warnings.catch_warnings():
        warnings.simplefilter("error")
        right = mercer.check_kernel(gpytorch.kernels.RBFKernel(), **QUICK)
        wrong = mercer.check_kernel(Detached(), checks=["gradient"], **QUICK)
    assert (right.passed, right["gradient"].status, wrong["gradient"].status) == (True, "passed", "failed")
