"""Each library's kernels equal the formulas that are traced from them."""

import functools
import warnings

import botorch.models.kernels as botorch
import george.kernels as george
import gpjax.kernels as gpjax
import GPy.kern as gpy
import gpytorch.kernels as gpytorch
import gstools
import jax.numpy as jnp
import numpy as np
import pymc
import pytest
import sklearn.gaussian_process.kernels as sklearn
import tinygp.kernels as tinygp
import torch
from gpjax.parameters import PositiveReal
from gpytorch.constraints import Interval
from sklearn.metrics import pairwise
from tinygp import transforms

from mercer import prove
from mercer.counterexamples.adapters import adapt, fixed_dim, label, least_dim
from mercer.counterexamples.formula import Formula
from mercer.formulas.tracing.symbols import Untraceable
from mercer.validity.recovery import Code
from mercer.validity.trusted.question import Scope

ARD, FULL = [0.7, 1.9, 1.3], np.array([[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 1.5]])
cov, quasisep = pymc.gp.cov, tinygp.quasisep


def fitted(kernel):
    """With every parameter different, so that none can stand in for another."""
    generator = torch.Generator().manual_seed(0)
    for parameter in kernel.parameters():
        parameter.data = torch.rand(parameter.shape, generator=generator) * 2
    return kernel


with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    KERNELS = [
        2.5 * sklearn.RBF(ARD) + sklearn.WhiteKernel(),
        *(sklearn.Matern(0.7, nu=nu) for nu in (0.5, 0.8, 1.5, 2.5, np.inf)),
        (sklearn.RationalQuadratic(0.7, 1.3) + sklearn.DotProduct(0.4)) ** 2 * sklearn.ExpSineSquared(0.7, 1.9),
        sklearn.PairwiseKernel(0.3, metric="poly", pairwise_kernels_kwargs={"degree": 2}),
        *(getattr(pairwise, f"{name}_kernel") for name in ("linear", "polynomial", "rbf", "laplacian", "sigmoid")),
        pairwise.cosine_similarity,
        functools.partial(pairwise.sigmoid_kernel, gamma=0.2, coef0=-1),
        *map(
            fitted,
            [
                gpytorch.ScaleKernel(gpytorch.RBFKernel(ard_num_dims=2, active_dims=[0, 3]))
                + gpytorch.ConstantKernel(),
                gpytorch.ScaleKernel(gpytorch.RQKernel(active_dims=[1]) + gpytorch.CosineKernel(active_dims=[1, 2])),
                gpytorch.AdditiveKernel(*(gpytorch.MaternKernel(nu) for nu in (0.5, 1.5, 2.5))),
                gpytorch.PeriodicKernel() * gpytorch.PeriodicKernel(ard_num_dims=3),
                gpytorch.LinearKernel(ard_num_dims=3) + gpytorch.LinearKernel() * gpytorch.PolynomialKernel(3),
                *(gpytorch.PiecewisePolynomialKernel(q) for q in range(4)),
                gpytorch.SpectralMixtureKernel(2, ard_num_dims=3),
                botorch.CategoricalKernel(ard_num_dims=3) + botorch.ExponentialDecayKernel(),
                botorch.DownsamplingKernel(active_dims=[1, 2]),
            ],
        ),
        2.5 * tinygp.Exp(0.7)
        + tinygp.ExpSquared(1.3) * tinygp.Matern32(1.9, tinygp.L2Distance())
        + tinygp.Matern52(0.6),
        tinygp.Cosine(0.7) + tinygp.ExpSineSquared(1.3, gamma=0.4) + tinygp.RationalQuadratic(1.9, alpha=0.3),
        tinygp.DotProduct() + tinygp.Polynomial(order=2, scale=jnp.array(1.3), sigma=0.4),
        transforms.Linear(jnp.array(ARD), transforms.Subspace(1, tinygp.Exp()) + tinygp.DotProduct()),
        transforms.Linear(FULL[:2], tinygp.ExpSquared()) + transforms.Subspace(np.array([2, 0]), tinygp.Matern32()),
        transforms.Cholesky(np.tril(FULL), tinygp.ExpSquared()) * transforms.Cholesky(1.3, tinygp.Exp()),
        *(quasisep.SHO(1.3, quality, 0.7) for quality in (0.3, 0.5, 2.0)),
        2.5 * quasisep.Exp(0.7, 1.3) + quasisep.Matern32(1.9) * quasisep.Cosine(0.6) + quasisep.Matern52(0.4),
        quasisep.Celerite(1.1, 0.1, 0.9, 0.7),
        2.5 * george.ExpKernel(0.7, ndim=3) + george.ExpSquaredKernel(ARD, ndim=3) * george.DotProductKernel(ndim=3),
        george.Matern32Kernel(FULL, ndim=3) + george.Matern52Kernel(0.7, ndim=3, axes=[0, 2]),
        george.RationalQuadraticKernel(0.3, 0.7) + george.CosineKernel(0.4),
        george.ExpSine2Kernel(0.7, 0.3, ndim=2) + george.LocalGaussianKernel(-0.3, 0.4, ndim=2),
        george.LinearKernel(0.3, order=2, ndim=2) + george.PolynomialKernel(0.3, order=3, ndim=2),
        gpy.RBF(3, 2.5, ARD, ARD=True) + gpy.White(3) + gpy.Bias(3, 0.3) * gpy.Linear(3, ARD, ARD=True),
        gpy.Matern32(2, 2.5, 0.7, active_dims=[0, 3]) * gpy.Brownian(1, 0.3, active_dims=[1]),
        *(
            getattr(gpy, name)(2, 2.5, 0.7)
            for name in ("ExpQuad", "Exponential", "OU", "Matern52", "RatQuad", "Cosine", "Sinc", "ExpQuadCosine")
        ),
        gpy.StdPeriodic(2, 2.5, 0.7, 1.3) + gpy.Poly(2, 2.5, 0.7, 1.3) + gpy.MLP(2, 2.5, 0.7, 1.3),
        gpjax.RBF(lengthscale=jnp.array(ARD), variance=2.5) + gpjax.Constant(constant=0.3) * gpjax.Linear(variance=0.7),
        gpjax.Matern12([0, 3], 0.7)
        + gpjax.Matern32(slice(1, 3), 1.3) * gpjax.Matern52(lengthscale=1.9)
        + gpjax.White(),
        gpjax.RationalQuadratic(None, 0.7, alpha=0.3) + gpjax.PoweredExponential(None, 1.3, power=0.6),
        gpjax.Periodic(None, 0.7, 2.5, 1.3) + gpjax.Polynomial(degree=3, shift=0.3, variance=0.7),
        *(
            getattr(gstools, name)(dim=2, var=2.5, len_scale=1.9)
            for name in ("Gaussian", "Exponential", "Stable", "Matern", "Rational", "Cubic", "Linear", "Circular")
        ),
        *(gstools.HyperSpherical(dim=dim, len_scale=4) for dim in (3, 5)),
        gstools.Spherical(len_scale=ARD) + gstools.Nugget(nugget=0.3),
        gstools.JBessel(nu=1.3, anis=[0.5, 0.8], angles=0.3) + gstools.TPLSimple(anis=[0.5, 0.8], angles=0.3),
        gstools.SuperSpherical(nu=3, len_scale=4) + gstools.Matern(nu=25),
        gstools.Exponential(latlon=True, geo_scale=57.3),
        2.5 * cov.ExpQuad(3, ARD) + cov.WhiteNoise(0.3) + cov.RatQuad(3, 0.3, ls_inv=0.7, active_dims=[0, 2]) + 0.4,
        *(getattr(cov, name)(2, 3) for name in ("Matern12", "Exponential", "Matern32", "Matern52", "Cosine")),
        cov.Periodic(2, 1.3, 0.7) ** 2 * cov.Linear(2, [0.3, -0.4]) + cov.Polynomial(2, 0, 3, 0.7),
        cov.Kron([cov.ExpQuad(1, 0.7), cov.Matern32(2, 1.3)]),
    ]


@pytest.mark.parametrize("kernel", KERNELS, ids=label)
def test_the_formula_equals_the_matrix(kernel):
    rng = np.random.default_rng(0)
    dim = fixed_dim(kernel) or max(3, least_dim(kernel))
    X = rng.uniform(-2, 1, (8, dim)) * rng.choice([0.1, 1], (8, 1))
    formula, Z = Formula("", {}, traced(kernel, dim)), X[3:].copy()
    # The root of an expanded square keeps half its digits at coinciding points, and so no more is asked there.
    tolerance = np.where(np.eye(8, 5, -3), 1e-7, 1e-9)
    assert (np.abs(formula(X, Z) - adapt(kernel, X).matrix(X, Z)) <= tolerance).all()


def traced(kernel, dim=1):
    return Code(kernel, {}, seconds=60).as_traced(Scope(dim, dim))


@pytest.mark.parametrize(
    ("base", "arguments", "method"),
    [
        (sklearn.RBF, (), "__call__"),
        (gpytorch.RBFKernel, (), "forward"),
        (tinygp.Exp, (), "evaluate"),
        (gpy.RBF, (1,), "K_of_r"),
        (gpjax.RBF, (), "__call__"),
        (gstools.Matern, (1,), "cor"),
        (cov.ExpQuad, (1, 1.0), "full"),
    ],
)
def test_a_subclass_is_read_as_it_runs(base, arguments, method):
    def lowered(self, *args, **options):
        return getattr(base, method)(self, *args, **options) - 0.5

    assert prove(type(base)("Renamed", (base,), {})(*arguments), dim=1, budget=60).verdict == "valid"
    assert prove(type(base)("Lowered", (base,), {method: lowered})(*arguments), dim=1, budget=60).verdict == "invalid"


def test_what_cannot_be_traced_has_no_formula():
    replaced = type("ExpKernel", (george.ExpKernel,), {"get_value": lambda self, X, Z=None: X @ X.T})
    for kernel in (cov.ExpQuad(1, pymc.Gamma.dist(2, 1)), george.ExpKernel(1.0, block=(0, 1)), replaced(1.0)):
        with pytest.raises(Untraceable):
            traced(kernel)


@pytest.mark.parametrize(
    ("kernel", "intervals"),
    [
        (2.0 * sklearn.RBF(ARD[:2], (0.1, 9)), [(1e-5, 1e5), (0.1, 9), (0.1, 9)]),
        (gpytorch.ScaleKernel(gpytorch.MaternKernel(lengthscale_constraint=Interval(1, 2))), [(0, np.inf), (1, 2)]),
        (gpytorch.MultitaskKernel(gpytorch.RBFKernel(), 2), [(-np.inf, np.inf)] * 2 + [(0, np.inf)] * 3),
        (2.0 * tinygp.Matern32(0.7), [(0, np.inf)] * 2),
        (gpjax.RBF(lengthscale=PositiveReal(0.7), variance=PositiveReal(2.0)), [(0, np.inf)] * 2),
        (gpy.Matern32(2, 2.5, 0.7) + gpy.White(2), [(0, np.inf)] * 3),
        (george.Matern32Kernel(0.7, ndim=2), [(-np.inf, np.inf)]),
        (gstools.Stable(dim=2, var=2.5), [(0, np.inf)] * 4 + [(0, 2)]),
        (2.5 * cov.ExpQuad(2, 0.7), [(0, np.inf)] * 2),
    ],
    ids=label,
)
def test_hyperparameters_stay_symbols_with_the_librarys_constraints(kernel, intervals):
    found = Code(kernel, {}, varied=True, seconds=60).recovered(Scope(2, 2))
    assert [(float(each.low), float(each.high)) for each in found.hyperparameters] == intervals
    assert all(tree.uses("parameter") for row in found.blocks for tree in row)


@pytest.mark.parametrize(
    ("kernel", "verdict"),
    [
        (gpytorch.ScaleKernel(gpytorch.MaternKernel()) + gpytorch.LinearKernel(active_dims=[1]), "valid"),
        (gstools.Circular(dim=2, anis=0.5, angles=0.3), "valid"),
        (cov.Matern12(2, 0.7), "valid"),
        (gpjax.White(), "valid"),
        (gpy.Cosine(2), "invalid"),
        (tinygp.Matern32(), "invalid"),
    ],
)
def test_the_formula_reaches_a_proof(kernel, verdict):
    assert prove(kernel, dim=2, budget=60).verdict == verdict


def test_a_method_that_is_replaced_in_any_way_is_seen(monkeypatch):
    class Warping(gpytorch.Kernel):
        def covar_dist(self, *sets, **options):
            return super().covar_dist(*sets, **options) ** 2

    class MixedInLater(gpytorch.RQKernel, Warping):
        pass

    wrapper = functools.wraps(pairwise.rbf_kernel)(lambda X, Z: pairwise.rbf_kernel(X, Z) - 1e-9)
    plain = sklearn.Matern.__call__
    monkeypatch.setattr(sklearn.Matern, "__call__", functools.wraps(plain)(lambda *args: plain(*args) - 1e-9))
    for kernel in (MixedInLater(), wrapper, sklearn.Matern(nu=0.8)):
        assert prove(kernel, dim=1, budget=2).verdict != "valid"


@pytest.mark.parametrize(
    ("kernel", "verdict"),
    [
        (gpy.RBF(1) * (gpy.White(1) + gpy.Linear(1)), "valid"),
        (cov.ExpQuad(1, 1.0) + cov.WhiteNoise(0.3), "valid"),
        (cov.ExpQuad(1, 1.0) + cov.WhiteNoise(0.3) * cov.Polynomial(1, 0, 1, -1e-7), "unknown"),
    ],
)
def test_white_noise_is_left_out_only_if_it_is_not_negative(kernel, verdict):
    assert prove(kernel, dim=1, budget=60).verdict == verdict


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        (gstools.Exponential(dim=2, var=0.7, nugget=0.3), "valid"),
        (gstools.Spherical(dim=3, len_scale=[4, 2, 1], nugget=0.1), "valid"),
        (gstools.Gaussian(dim=2, var=0.1) + gstools.Matern(dim=2, var=0.2, nugget=0.5), "valid"),
        (gstools.Nugget(dim=2, nugget=0.5), "valid"),
        (gstools.Linear(dim=2, nugget=0.01), "invalid"),
    ],
)
def test_a_variogram_with_a_nugget_is_decided(model, verdict):
    assert prove(model, kind="variogram", budget=60).verdict == verdict
