"""Diagnose a model by the matrix that it factorises: its kernel on its data, plus its noise, in its dtype."""

import copy
import sys
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.counterexamples.adapters import adapt_within
from mercer.diagnosis.factoring import Cholesky
from mercer.diagnosis.matrices import Floats, Gram, as_array, as_square
from mercer.diagnosis.model import Evidence, Noise
from mercer.diagnosis.of_kernel import TRIAL, diagnose_kernel
from mercer.diagnosis.of_matrix import diagnose_matrix
from mercer.errors import InputError
from mercer.estimators import for_sklearn, processes
from mercer.estimators.facts import is_estimator
from mercer.runtime.calls import describe
from mercer.subject.libraries.model import Kernel

Points = NDArray[Any]
_GPY_JITTER = 1e-8  # its exact inference always adds this much
_ROUNDED_UP = 1.05  # rounding to two digits takes off less than this adds
_MOST_DOUBLINGS = 40


@dataclass(frozen=True)
class Model:
    """A model, or one member of a batch of them."""

    kernel: object | None  # anything that can be adapted; None if the points are the kernel's matrix
    points: Any
    noise: NDArray[Any]  # a variance for all rows or for each, or a matrix if a point's outputs share their noise
    setting: str  # the library's name for the noise
    jitter: float = 0.0  # that the library always adds besides
    member: tuple[int, ...] = ()


def diagnose_model(model: Model, points: Points, seconds: float) -> Evidence:
    """`points` are the model's, once they have been checked."""
    variances = model.noise.diagonal() if model.noise.ndim == 2 else model.noise
    if variances.min() < 0:
        raise InputError(f"the model's {model.setting} is {variances.min():g}, but a variance cannot be negative")
    bare: list[Floats] = []

    def add_noise(gram: Floats, floor: float = 0.0) -> Floats:
        if variances.size not in (1, len(gram)):
            raise _mismatch(variances.size, len(gram))
        if not bare:
            bare.append(gram)
        noisy = gram + model.noise.astype(gram.dtype) if model.noise.ndim == 2 else gram.copy()
        np.fill_diagonal(noisy, gram.diagonal() + (np.maximum(variances, floor) + model.jitter).astype(gram.dtype))
        return noisy

    if model.kernel is None:
        found = diagnose_matrix(add_noise(as_square(points, "a precomputed kernel's data")), "kernel")
    else:
        found = diagnose_kernel(adapt_within(seconds, model.kernel, points[:TRIAL]), points, "kernel", add_noise)
    noise = Noise(model.setting, float(variances.min()), float(variances.max()))
    for enough in _round_numbers(found.jitter + noise.least) if found.jitter else ():
        if Cholesky(Gram(add_noise(bare[0], enough))).first_failure() is None:
            noise = replace(noise, enough=enough)
            break
    return replace(found, noise=noise, member=list(model.member))


def _mismatch(variances: int, rows: int) -> InputError:
    return InputError(f"the model has {variances:,} noise variances, but the data gives {rows:,} rows")


def _round_numbers(start: float) -> list[float]:
    """Rising from `start`, each with two digits at most. The first will do, unless the noise is uneven."""
    return [float(f"{start * _ROUNDED_UP * 2**step:.2g}") for step in range(_MOST_DOUBLINGS)]


def read_model(model: Any, points: Points | None, dtype: str | None) -> list[Model]:
    """`points` take the place of the model's own data."""
    name = type(model).__name__
    try:
        if processes.library_of(model) == "gpytorch":
            return _of_gpytorch(model, points, dtype)
        if reading := processes.read(model):
            return [_of_process(reading, points)]
        if is_estimator(model):
            return [_of_sklearn(model, points)]
        raise processes.Unreadable("it is not one exact Gaussian process")
    except InputError:
        raise
    except processes.Unreadable as error:
        advice = "Give its kernel, with the points on which that is factorised"
        raise InputError(f"{name} cannot be diagnosed as a model: {error}. {advice}") from None
    except Exception as error:  # the user's own class is run
        raise InputError(f"could not read {name}: {describe(error)}") from error


def _given_or_own(points: Points | None, own: Any) -> Any:
    if points is None and own is None:
        raise InputError("the model holds no data: add --data FILE, or give diagnose(model, X)")
    return own if points is None else points


def _of_sklearn(model: Any, points: Points | None) -> Model:
    if hasattr(model, "steps"):  # a pipeline, whose last step holds the data as the others have left it
        if points is not None and len(model.steps) > 1:
            points = as_array(copy.deepcopy(model[:-1]).fit_transform(points.copy()), "the transformed data")
        return _of_sklearn(model[-1], points)
    system = for_sklearn.linear_system(model)
    if system is None:
        raise processes.Unreadable("of such estimators, only GaussianProcessRegressor and KernelRidge are read")
    kernel, noise, own = system
    return Model(kernel, _given_or_own(points, own), np.asarray(noise, float), "alpha")


def _of_process(reading: processes.Reading, points: Points | None) -> Model:
    if not isinstance(reading, processes.OfGPy):
        raise processes.Unreadable(f"models of {reading.library} are not read")
    jitter = float(getattr(reading.model.inference_method, "jitter", _GPY_JITTER))
    return Model(reading.model.kern, _given_or_own(points, reading.X), reading.noise, "likelihood.variance", jitter)


def _of_gpytorch(model: Any, points: Points | None, dtype: str | None) -> list[Model]:
    from mercer.subject.libraries.with_torch import torch, usual_modes

    _given_or_own(points, model.train_inputs)
    is_double = any(tensor.dtype == torch.float64 for tensor in (*model.parameters(), *(model.train_inputs or ())))
    dtype = dtype or ("float64" if is_double else "float32")
    with usual_modes(), torch.no_grad():
        copies = {name: _TorchCopy(model, points, getattr(torch, name)) for name in {dtype, "float64"}}
        own = copies[dtype]
        noises = own.noises()
    batch, size = noises.shape[:-2], own.points.shape[-2]
    every = np.broadcast_to(own.points, (*batch, *own.points.shape[-2:]))
    outputs = noises.shape[-2] // size

    def kernel(precision: str, member: tuple[int, ...]) -> Kernel:
        gram = partial(copies[precision].gram, member)
        between = partial(_between, gram, outputs)
        return Kernel(type(model).__name__, "GPyTorch", between, "", gram, outputs=outputs, precision=precision)

    members = []
    for member in np.ndindex(*batch):
        both = replace(kernel("float64", member), single=kernel(dtype, member) if dtype == "float32" else None)
        members.append(Model(both, every[member], noises[member].squeeze(), "likelihood.noise", member=member))
    return members


def _between(gram: Any, outputs: int, X: Points, Z: Points) -> Any:
    if X is Z:
        return gram(X)
    return gram(np.vstack([X, Z]))[: len(X) * outputs, len(X) * outputs :]


class _TorchCopy:
    """A GPyTorch model in one dtype. Where it takes several inputs, such as points and tasks, they are side by side."""

    def __init__(self, model: Any, points: Points | None, dtype: Any) -> None:
        from mercer.subject.libraries.with_torch import copied, torch

        other = copied(model).train()  # in this mode BoTorch holds the rows as they were given
        inputs = other.train_inputs or (torch.tensor(points),)
        other.train_inputs = other.train_targets = None
        other.cpu().to(dtype)
        self.dtypes = [dtype if each.is_floating_point() else each.dtype for each in inputs]
        self.widths = [each.shape[-1] for each in inputs]
        if points is None:
            points = torch.cat([each.detach().cpu().to(dtype) for each in inputs], dim=-1).numpy()
        elif len(inputs) == 1:
            self.dtypes, self.widths = [dtype], [points.shape[1]]
        self.points = torch.tensor(points).to(dtype).numpy()
        self.batch = inputs[0].shape[:-2]
        other.train_inputs, other.train_targets = self._inputs(self.points), torch.zeros(0)
        self.reading = processes.OfGPyTorch(other)
        other.train(model.training)

    def _inputs(self, points: Points) -> tuple[Any, ...]:
        parts = sys.modules["torch"].tensor(points).expand(*self.batch, -1, -1).split(self.widths, dim=-1)
        return tuple(part.to(dtype) for part, dtype in zip(parts, self.dtypes, strict=True))

    def gram(self, member: tuple[int, ...], points: Points) -> Any:
        from mercer.subject.libraries.with_torch import torch, usual_modes

        with usual_modes(), torch.no_grad():
            covariances = self.reading.array(self.reading.normal(*self._inputs(points)).covariance_matrix)
        # A batch may come from the noise alone, so the member is picked as broadcasting would pick it.
        places = zip(member[len(member) + 2 - covariances.ndim :], covariances.shape, strict=False)
        return covariances[tuple(place % count for place, count in places)]

    def noises(self) -> NDArray[Any]:
        """What the likelihood adds, for each member: a column of variances or, with several tasks, a matrix."""
        operators, inputs = sys.modules["linear_operator"].operators, self._inputs(self.points)
        prior = self.reading.normal(*inputs)
        if not getattr(prior, "_interleaved", True):
            raise processes.Unreadable("its tasks are not interleaved")
        held = getattr(getattr(self.reading.model.likelihood, "noise_covar", None), "noise", prior.loc)
        if held.shape[-1] not in (1, prior.loc.shape[-1]) and len(prior.event_shape) == 1:  # GPyTorch would add none
            raise _mismatch(held.shape[-1], prior.loc.shape[-1])
        zeros = prior.loc.new_zeros(prior.lazy_covariance_matrix.shape[:-1])
        added = self.reading.model.likelihood(type(prior)(prior.mean, operators.DiagLinearOperator(zeros)), inputs)
        if len(prior.event_shape) > 1:
            return np.asarray(self.reading.array(added.covariance_matrix))
        return np.asarray(self.reading.array(added.lazy_covariance_matrix.diagonal())[..., None])
