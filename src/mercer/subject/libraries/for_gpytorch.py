"""GPyTorch's kernels, run on copies: `.double()` on the user's own object would change it.

A batch of kernels is taken as one kernel with independent outputs, which is valid exactly when each member is.
"""

import dataclasses
import functools
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from mercer.subject.libraries import with_torch
from mercer.subject.libraries.model import (
    THROUGH_ADAPT,
    Adapter,
    Chooser,
    Dimensions,
    Gradient,
    Kernel,
    Parameters,
    Points,
    labelled,
)

torch, kernels = import_module("torch"), import_module("gpytorch.kernels")
settings = import_module("gpytorch.settings")
_WITH_DERIVATIVES = ("RBFKernelGrad", "RBFKernelGradGrad", "Matern52KernelGrad", "PolynomialKernelGrad")


def constructor_names(cls: type) -> set[str]:
    """`RBFKernel(lengthscale=2)` ignores its argument, so only these go to the constructor."""
    return {name for base in cls.__mro__ for name in inspect.signature(base.__init__).parameters}  # type: ignore[misc]


@with_torch.usual_modes()
def configured(kernel: Any, parameters: Parameters) -> Any:
    """A float64 copy, which remembers the dtype that it came in."""
    values = {name: torch.as_tensor(value, dtype=torch.float64) for name, value in parameters.items()}
    dtype = next((tensor.dtype for tensor in kernel.parameters()), torch.get_default_dtype())
    other = _copied(kernel).cpu().double().initialize(**values)
    other.own_dtype = dtype
    return other


def _copied(kernel: Any) -> Any:
    """Without the matrices that it has cached, which would keep their dtype and their parameters."""
    other = with_torch.copied(kernel)
    for part in other.modules():
        if isinstance(part, kernels.Kernel):
            part._clear_cache()
    return other


def dimensions(kernel: Any, picks: bool = True) -> Dimensions:
    """Only a call picks `active_dims`. A scale or a multitask kernel runs its part's `forward`, which does not."""
    if picks and kernel.active_dims is not None:
        return Dimensions.picking(kernel.active_dims.reshape(-1).tolist())
    if fixed := kernel.ard_num_dims or _built_for(kernel):
        return Dimensions(fixed)
    if hasattr(kernel, "fidelity_dims"):  # BoTorch's; it needs one column besides
        return Dimensions(least=max(*kernel.fidelity_dims, len(kernel.fidelity_dims)) + 1)
    if isinstance(kernel, kernels.MultitaskKernel):
        return dimensions(kernel.data_covar_module, picks=False)
    if isinstance(kernel, kernels.ScaleKernel):
        return dimensions(kernel.base_kernel, picks=False)
    parts = [dimensions(part) for part in _parts(kernel)]
    if isinstance(kernel, kernels.AdditiveKernel | kernels.ProductKernel | kernels.LCMKernel):
        return Dimensions.shared_by(parts)
    return Dimensions.shared_by(Dimensions(least=part.least) for part in parts)  # it may hand its parts any columns


def _built_for(kernel: Any) -> int | None:
    """The dimension of a kernel that holds points, a grid or frequencies."""
    if isinstance(kernel, kernels.IndexKernel):
        return 1
    if isinstance(kernel, kernels.GridKernel):
        return int(kernel.num_dims)
    for name, axis in (("inducing_points", -1), ("raw_Z", -1), ("randn_weights", -2)):
        if torch.is_tensor(getattr(kernel, name, None)):
            return int(getattr(kernel, name).shape[axis])
    return None


def indices(kernel: Any) -> dict[int, int]:
    columns = None if kernel.active_dims is None else kernel.active_dims.reshape(-1).tolist()
    if isinstance(kernel, kernels.ScaleKernel):  # whose `active_dims` are its part's
        return indices(kernel.base_kernel)
    if isinstance(kernel, kernels.IndexKernel):
        return {columns[0] if columns else 0: kernel.covar_matrix.shape[-1]}
    parts = _parts(kernel) if isinstance(kernel, kernels.AdditiveKernel | kernels.ProductKernel) else ()
    return {columns[at] if columns else at: count for part in parts for at, count in indices(part).items()}


def label(kernel: Any) -> str:
    return labelled(kernel, [f"nu={kernel.nu}"] if hasattr(kernel, "nu") else map(label, _parts(kernel)))


@with_torch.usual_modes()
def wrap(kernel: Any, dim: int) -> Kernel:
    if any(isinstance(part, kernels.RFFKernel) for part in kernel.modules()):
        with torch.random.fork_rng(devices=[]):  # it draws its features at its first call, and all copies must agree
            torch.default_generator.manual_seed(0)
            _dense(kernel, np.zeros((1, dim)))
    return dataclasses.replace(
        _wrapped(kernel, dim, "float64"),
        gradient=_gradient(kernel),
        varying=functools.partial(_varying, kernel, dim),
        input_gradient=with_torch.input_gradient(functools.partial(_across, _copied(kernel)), torch.from_numpy),
        precision="float64" if kernel.own_dtype == torch.float64 else "float32",
        single=_wrapped(_copied(kernel).float(), dim, "float32"),
    )


def _wrapped(kernel: Any, dim: int, precision: str) -> Kernel:
    point = torch.zeros(1, dim if kernel.active_dims is None else kernel.active_dims.numel())
    each, members = int(kernel.num_outputs_per_input(point, point)), kernel.batch_shape.numel()
    cast = np.float32 if precision == "float32" else None
    call = functools.partial(_dense, kernel, cast=cast)
    tensor = "torch.tensor({})" + ".float()" * bool(cast)
    tensor += f".expand({', '.join(map(str, kernel.batch_shape))}, -1, -1)" * bool(kernel.batch_shape)
    arguments = ", ".join(map(tensor.format, "XZ"))
    source = f"kernel.{'float' if cast else 'double'}()({arguments}).to_dense().detach().numpy()"
    if kernel.batch_shape:
        blocks = f"{source}.reshape({members}, len(X), {each}, len(Z), {each})"
        source = f'np.einsum("siajb,st->isajtb", {blocks}, np.eye({members})).reshape({members * each} * len(X), -1)'
    derivatives = members == 1 and _has_derivatives(kernel)
    return Kernel(
        label(kernel),
        "GPyTorch",
        call,
        THROUGH_ADAPT if _inducing(kernel) else source,
        gram=call,
        diag=functools.partial(_diagonal, kernel, cast=cast),
        outputs=members * each,
        output_names=_output_names(kernel.batch_shape, each, dim if derivatives else 0),
        derivatives=derivatives,
        precision=precision,
    )


@with_torch.usual_modes()
def _varying(kernel: Any, dim: int, choose: Chooser) -> Kernel:
    """A constraint gives the symbols in place of its transform. The raw numbers become NaN, and so cannot be used."""
    moved, free = _copied(kernel), {}
    for path, raw, constraint in moved.named_parameters_and_constraints():
        is_transformed = constraint is not None and constraint.enforced
        values = (constraint.transform(raw) if is_transformed else raw).detach().numpy()
        low, high = (-np.inf, np.inf) if constraint is None else (constraint.lower_bound, constraint.upper_bound)
        name = re.sub(r"\braw_", "", path) if constraint is not None else path
        symbols = (
            choose(name, values, np.asarray(low), np.asarray(high), closed=not is_transformed)
            if raw.requires_grad
            else None
        )
        if symbols is None:
            continue
        raw.data.fill_(np.nan)
        if is_transformed:
            constraint.transform = functools.partial(_transformed, constraint.transform, raw, symbols)
        else:
            free[id(raw)] = symbols
    places = [
        (part._parameters, name, free[id(raw)])
        for part in moved.modules()
        for name, raw in part._parameters.items()
        if id(raw) in free
    ]

    def call(*sets: Points) -> Any:
        for parameters, name, symbols in places:
            parameters[name] = torch.tensor(symbols)
        for part in (each for each in moved.modules() if isinstance(each, kernels.Kernel)):
            part._clear_cache()
        return _dense(moved, *sets)

    return dataclasses.replace(_wrapped(moved, dim, "float64"), matrix=call, gram=call)


def _transformed(transform: Any, raw: Any, symbols: Any, tensor: Any) -> Any:
    return torch.tensor(symbols) if tensor is raw else transform(tensor)


def _parts(module: Any) -> list[Any]:
    """The kernels that this one is made of, without their own parts."""
    return [
        part
        for child in module.children()
        for part in ([child] if isinstance(child, kernels.Kernel) else _parts(child))
    ]


def _has_derivatives(kernel: Any) -> bool:
    if kernel.active_dims is not None:
        return False
    if isinstance(kernel, kernels.ScaleKernel | kernels.AdditiveKernel):
        return all(map(_has_derivatives, _parts(kernel)))
    return any(base.__name__ in _WITH_DERIVATIVES for base in type(kernel).__mro__)


def _output_names(batch: tuple[int, ...], each: int, axes: int) -> tuple[str, ...]:
    """`axes` is the number of first derivatives among the outputs."""
    if axes:
        return ("f", *(f"∂f/∂x[{axis}]" for axis in range(axes)), *(f"∂²f/∂x[{axis}]²" for axis in range(axes)))[:each]
    outputs = [f", output {output}" for output in range(each)] if each > 1 else [""]
    return tuple(f"kernel{list(member)}{output}" for member in np.ndindex(*batch) for output in outputs if batch)


def _gradient(kernel: Any) -> Gradient | None:
    def slope(moved: Any, X: Points) -> Any:
        by_parameter = with_torch.slopes(moved, lambda: moved(_tensor(moved, X)).to_dense())
        return np.stack([_as_outputs(each, len(X), len(X)) for each in by_parameter], axis=-1)

    return with_torch.gradient(_copied(kernel), _dense, slope)


def _inducing(kernel: Any) -> list[Any]:
    return [part for part in kernel.modules() if isinstance(part, kernels.InducingPointKernel)]


@contextmanager
def _across_sets(kernel: Any) -> Iterator[None]:
    """With inducing points, a kernel refuses two sets in training, and otherwise adds noise if they are equal."""
    training = [part for part in _inducing(kernel) if part.training]
    for part in training:
        part.training = False
    try:
        with settings.sgpr_diagonal_correction(False):
            yield
    finally:
        for part in training:
            part.training = True


def _across(kernel: Any, X: Any, Z: Any) -> Any:
    with _across_sets(kernel):
        return kernel(X, Z).to_dense()


def _dense(kernel: Any, *sets: Points, cast: type | None = None) -> Any:
    with with_torch.usual_modes(), torch.no_grad(), _across_sets(kernel) if len(sets) == 2 else nullcontext():
        values = kernel(*(_tensor(kernel, X, cast) for X in sets)).to_dense().detach().numpy()
    return _as_outputs(values, len(sets[0]), len(sets[-1])) if kernel.batch_shape else values


def _diagonal(kernel: Any, X: Points, cast: type | None) -> Any:
    with with_torch.usual_modes(), torch.no_grad():
        values = kernel(_tensor(kernel, X, cast), diag=True).to_dense().detach().numpy()
    if values.shape[:-1] != kernel.batch_shape or not kernel.batch_shape:
        return values
    return values.reshape(kernel.batch_shape.numel(), len(X), -1).swapaxes(0, 1).flatten()


def _as_outputs(batch: Points, n: int, m: int) -> Points:
    """A batch of matrices as one, point by point, with zeros between different members."""
    each = batch.shape[-1] // m
    blocks = batch.reshape(-1, n, each, m, each)
    whole = np.zeros((n, len(blocks), each, m, len(blocks), each), batch.dtype)
    for member, block in enumerate(blocks):
        whole[:, member, :, :, member] = block
    return whole.reshape(n * len(blocks) * each, -1)


def _tensor(kernel: Any, X: Points, cast: type | None = None) -> Any:
    tensor = torch.from_numpy(np.ascontiguousarray(X, cast))  # shares memory, so a change to an argument is seen
    return tensor.expand(*kernel.batch_shape, -1, -1)  # not every kernel broadcasts points over its batch


ADAPTER = Adapter(wrap, dimensions, configured, label, constructor_names, indices=indices)
