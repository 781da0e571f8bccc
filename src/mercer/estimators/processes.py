"""Exact Gaussian processes of GPyTorch, BoTorch, GPy and tinygp, in scikit-learn's style.

A failure's script holds a copy of this file, so it imports nothing of Mercer's.
"""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np


class Unreadable(Exception):
    """The model is not an exact Gaussian process of these libraries, on the data that it was given."""


class Reading:
    """One library's model, with NumPy arrays in and out."""

    library: str
    X: Any  # the training rows
    y: Any  # the targets, or None if the model does not hold them as they were given
    noise: Any  # its variance: one number, or one for each row

    def prior(self, rows: Any) -> tuple[Any, Any]:
        """The mean and the covariance."""
        raise NotImplementedError

    def posterior(self, rows: Any, with_covariance: bool) -> tuple[Any, Any]:
        raise NotImplementedError

    def log_likelihood(self) -> float:
        raise NotImplementedError


class OfGPyTorch(Reading):
    library = "GPyTorch"

    def __init__(self, model: Any) -> None:
        self.torch, kernels = sys.modules["torch"], sys.modules["gpytorch"].kernels
        if any(isinstance(part, kernels.InducingPointKernel | kernels.GridKernel) for part in model.modules()):
            raise Unreadable("a model with inducing points or a grid is not exact")
        self.model = model.train()  # in this mode BoTorch holds the rows as they were given
        self.X = self.array(model.train_inputs[0])
        self.y = None if hasattr(model, "outcome_transform") else self.array(model.train_targets)
        model.eval()

    @cached_property
    def noise(self) -> Any:
        return self.array(self.model.likelihood.noise)

    def array(self, tensor: Any) -> Any:
        return tensor.detach().cpu().numpy()

    def tensor(self, rows: Any) -> Any:
        return self.torch.as_tensor(rows).to(self.model.train_inputs[0])

    def normal(self, inputs: Any, *more: Any) -> Any:
        """The prior. In training, BoTorch's `forward` transforms its inputs itself."""
        if hasattr(self.model, "transform_inputs") and not self.model.training:
            inputs = self.model.transform_inputs(inputs)
        return self.model.forward(inputs, *more)

    def prior(self, rows: Any) -> tuple[Any, Any]:
        normal = self.normal(self.tensor(rows))
        return self.array(normal.mean), self.array(normal.covariance_matrix)

    def posterior(self, rows: Any, with_covariance: bool) -> tuple[Any, Any]:
        if hasattr(self.model, "posterior"):
            normal = self.model.posterior(self.tensor(rows)).distribution
        else:
            normal = self.model(self.tensor(rows))
        return self.array(normal.mean), self.array(normal.covariance_matrix) if with_covariance else None

    def log_likelihood(self) -> float:
        model = self.model.train()
        value = model.likelihood(model(*model.train_inputs)).log_prob(model.train_targets)
        model.eval()
        return float(value.detach())


class OfGPy(Reading):
    library = "GPy"

    def __init__(self, model: Any) -> None:
        if "ExactGaussianInference" not in [base.__name__ for base in type(model.inference_method).__mro__]:
            raise Unreadable(f"its inference, {type(model.inference_method).__name__}, is not exact")
        if not hasattr(model.likelihood, "gaussian_variance"):
            raise Unreadable(f"its likelihood, {type(model.likelihood).__name__}, is not Gaussian")
        self.model = model
        self.X, self.y = np.asarray(model.X), np.asarray(model.Y)
        self.noise = np.ravel(np.asarray(model.likelihood.gaussian_variance(model.Y_metadata)))

    def prior(self, rows: Any) -> tuple[Any, Any]:
        function = self.model.mean_function
        mean = np.zeros(len(rows)) if function is None else np.ravel(function.f(rows))
        return mean, self.model.kern.K(rows)

    def posterior(self, rows: Any, with_covariance: bool) -> tuple[Any, Any]:
        mean, covariance = self.model.predict(rows, full_cov=with_covariance, include_likelihood=False)
        return mean, covariance.reshape(len(rows), -1)

    def log_likelihood(self) -> float:
        return float(np.sum(self.model.log_likelihood()))


class OfTinygp(Reading):
    library = "tinygp"

    def __init__(self, model: Any, y: Any) -> None:
        self.model, self.X, self.y = model, np.asarray(model.X), y
        self.noise = np.asarray(model.noise.diagonal())

    def padded(self, rows: Any) -> Any:
        """JAX compiles anew for each shape, so the rows are repeated up to one of a few sizes."""
        size = max(128, 1 << (len(rows) - 1).bit_length())
        rows = np.resize(rows, (size, rows.shape[1]))
        return rows[:, 0] if self.X.ndim == 1 else rows

    def prior(self, rows: Any) -> tuple[Any, Any]:
        count, rows = len(rows), self.padded(rows)
        mean = sys.modules["jax"].vmap(self.model.mean_function)(rows)
        return np.asarray(mean)[:count], np.asarray(self.model.kernel(rows, rows))[:count, :count]

    def posterior(self, rows: Any, with_covariance: bool) -> tuple[Any, Any]:
        count = len(rows)
        conditioned = self.model.condition(self.y, self.padded(rows), diag=0.0).gp
        covariance = np.asarray(conditioned.covariance)[:count, :count] if with_covariance else None
        return np.asarray(conditioned.mean)[:count], covariance

    def log_likelihood(self) -> float:
        return float(self.model.log_probability(self.y))


def library_of(model: Any) -> str | None:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__}
    models = {("gpytorch", "ExactGP"), ("GPy", "GP"), ("tinygp", "GaussianProcess")}
    return next((library for library, _ in bases & models), None)


def read(model: Any, y: Any = None) -> Reading | None:
    """None if it is no model of these libraries. tinygp's do not hold their targets."""
    match library_of(model):
        case "gpytorch":
            return OfGPyTorch(model)
        case "GPy":
            return OfGPy(model)
        case "tinygp":
            return OfTinygp(model, y)
    return None


class Process:
    """`build(X, y)` gives the library's model."""

    def __init__(self, build: Callable[..., Any], **parameters: Any) -> None:
        self.build, self.parameters = build, parameters

    def fit(self, X: Any, y: Any) -> "Process":
        model = self.build(X, y, **self.parameters)
        reading = read(model, np.ravel(np.asarray(y)))
        if reading is None:
            raise Unreadable(f"it returned {type(model).__name__}, which is no exact model of GPyTorch, GPy or tinygp")
        for held, given in ((reading.X, X), (reading.y, y)):
            given = np.ravel(np.asarray(given))
            if held is not None and (held.size != given.size or not np.allclose(held.ravel(), given, rtol=1e-6)):
                raise Unreadable("the model does not hold X and y as they were given, so its predictions are not of y")
        if np.ptp(reading.noise):
            raise Unreadable("the noise must be the same for every row")
        self.reading = reading
        return self

    def predict(self, Z: Any, return_cov: bool = False) -> Any:
        mean, covariance = self.reading.posterior(np.asarray(Z), return_cov)
        return (mean, covariance) if return_cov else mean

    def log_marginal_likelihood(self) -> float:
        return self.reading.log_likelihood()

    def k(self, X: Any, Z: Any = None) -> Any:
        if Z is None:
            return self.reading.prior(X)[1]
        return self.reading.prior(np.vstack([X, Z]))[1][: len(X), len(X) :]

    def prior_mean(self, rows: Any) -> Any:
        return self.reading.prior(rows)[0]
