"""Exact Gaussian processes of other libraries, and estimators that take tensors."""

import GPy
import gpytorch
import numpy as np
import pytest
import tinygp
import torch
from botorch.models import SingleTaskGP

import mercer

CLAIMS = ["mean", "covariance", "likelihood"]


class Exact(gpytorch.models.ExactGP):
    def __init__(self, X, y):
        super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
        self.mean_module = gpytorch.means.ConstantMean()
        self.mean_module.constant = 0.7
        self.covar_module = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(1.5))

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(self.mean_module(X), self.covar_module(X))


class Biased(GPy.models.GPRegression):
    def predict(self, Z, **options):
        mean, covariance = super().predict(Z, **options)
        return mean + 0.1, covariance


BUILDERS = {
    "GPyTorch": lambda X, y: Exact(X, y),
    "BoTorch": lambda X, y: SingleTaskGP(X, y),
    "GPy": lambda X, y: GPy.models.GPRegression(X, y[:, None], noise_var=0.1, normalizer=True),
    "tinygp": lambda X, y: tinygp.GaussianProcess(2 * tinygp.kernels.ExpSquared(1.5), X, diag=0.1, mean=0.5),
}


@pytest.mark.parametrize("library", BUILDERS)
def test_a_function_of_the_data_needs_no_declaration(library):
    report = mercer.check_estimator(BUILDERS[library], dim=2, examples=2, checks=CLAIMS)
    assert [each.status for each in report.verdicts] == ["passed"] * 3, report


def test_a_faulty_subclass_fails_with_a_script_that_needs_no_mercer():
    def build(X, y):
        return Biased(X, y)

    (failure,) = mercer.check_estimator(build, dim=2, examples=2, checks=["mean"]).failures
    printed = []
    exec(failure.script, {"estimator": build, "print": printed.append})
    assert "mercer" not in failure.script
    assert np.allclose(printed, list(failure.values.values()))
    assert not np.allclose(*printed)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lambda X, y: GPy.models.SparseGPRegression(X, y), "is not exact"),
        (lambda X, y: GPy.models.GPRegression(2 * X, y), "does not hold X and y as they were given"),
        (Exact(torch.zeros(2, 1), torch.zeros(2)), "give a function from"),
    ],
)
def test_what_is_not_covered_is_refused(estimator, message):
    with pytest.raises(mercer.InputError, match=message):
        mercer.check_estimator(estimator)


class InSingle(torch.nn.Module):
    penalty = 1.0

    def fit(self, X, y):
        self.X = X @ torch.eye(X.shape[1])
        self.weights = torch.linalg.solve(self.kernel(X) + self.penalty * torch.eye(len(X)), y)

    def kernel(self, Z):
        return torch.exp(-(torch.cdist(Z, self.X) ** 2))

    def predict(self, Z):
        return self.kernel(Z) @ self.weights


def test_an_estimator_on_tensors():
    model, options = InSingle(), {"method": "kernel_ridge", "kernel": "exp(-r^2)", "examples": 3}
    report = mercer.check_estimator(model, penalty=1, **options)
    assert (report.passed, report.precision, hasattr(model, "X")) == (True, "float32", False)
    (failure,) = mercer.check_estimator(model, penalty=2, **options).failures
    printed = []
    exec(failure.script, {"estimator": model, "print": printed.append})
    assert np.allclose(printed, list(failure.values.values()), atol=1e-5)
