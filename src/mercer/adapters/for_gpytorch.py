"""GPyTorch's kernels, run on a float64 copy: `.double()` on the user's own object would change it."""

import copy
import functools
import inspect
from importlib import import_module
from typing import Any

import numpy as np

from mercer.adapters.model import Gradient, Kernel, Parameters, Points
from mercer.errors import InputError

torch = import_module("torch")


def constructor_names(cls: type) -> set[str]:
    """`RBFKernel(lengthscale=2)` ignores its argument, so only these go to the constructor."""
    return {name for base in cls.__mro__ for name in inspect.signature(base.__init__).parameters}  # type: ignore[misc]


def configured(kernel: Any, parameters: Parameters) -> Any:
    values = {name: torch.as_tensor(value, dtype=torch.float64) for name, value in parameters.items()}
    return copy.deepcopy(kernel).cpu().double().initialize(**values)


def fixed_dim(kernel: Any) -> int | None:
    """One length scale for each axis fixes the dimension, unless the kernel picks its own columns."""
    if kernel.active_dims is not None:
        return None
    if type(kernel).__name__ == "ScaleKernel":
        return fixed_dim(kernel.base_kernel)
    parts = map(fixed_dim, getattr(kernel, "kernels", ()))  # of a sum or a product
    return kernel.ard_num_dims or next(filter(None, parts), None)


def wrap(kernel: Any) -> Kernel:
    name = type(kernel).__name__
    if len(kernel.batch_shape):
        raise InputError(f"{name} is a batch of shape {tuple(kernel.batch_shape)}; give one member, such as kernel[0]")
    if kernel.num_outputs_per_input(torch.zeros(1, 1), torch.zeros(1, 1)) != 1:
        raise InputError(f"{name} has several outputs for each point; Mercer takes kernels with one")
    call = functools.partial(_dense, kernel)
    return Kernel(
        name,
        "GPyTorch",
        call,
        "kernel.double()(torch.tensor(X), torch.tensor(Z)).to_dense().detach().numpy()",
        gram=call,
        diag=lambda X: call(X, diag=True),
        gradient=_gradient(kernel),
    )


def _gradient(kernel: Any) -> Gradient | None:
    """Autograd is worth checking: kernels may bring their own backward pass, and a root at zero gives NaN."""
    free = _free(kernel)
    if not free:
        return None

    def moved(theta: Points) -> Any:
        other = copy.deepcopy(kernel)
        torch.nn.utils.vector_to_parameters(torch.tensor(theta), _free(other).values())
        return other

    names = tuple(
        name + (f"[{index}]" if tensor.numel() > 1 else "")
        for name, tensor in free.items()
        for index in range(tensor.numel())
    )
    return Gradient(
        names,
        tuple(_flat(free.values())),
        lambda theta: functools.partial(_dense, moved(theta)),
        lambda theta: functools.partial(_slope, moved(theta)),
    )


def _free(kernel: Any) -> dict[str, Any]:
    return {name: tensor for name, tensor in kernel.named_parameters() if tensor.requires_grad}


def _dense(kernel: Any, *sets: Points, **options: bool) -> Any:
    with torch.no_grad():
        return kernel(*map(_tensor, sets), **options).to_dense().detach().numpy()


def _slope(kernel: Any, X: Points) -> Any:
    tensors = list(_free(kernel).values())
    with torch.enable_grad():
        entries = kernel(_tensor(X)).to_dense().flatten()
        slopes = [torch.autograd.grad(entry, tensors, retain_graph=True, materialize_grads=True) for entry in entries]
    return np.array([_flat(parts) for parts in slopes]).reshape(len(X), len(X), -1)


def _flat(tensors: Any) -> Any:
    return np.concatenate([tensor.detach().numpy().ravel() for tensor in tensors])


def _tensor(X: Points) -> Any:
    return torch.from_numpy(np.ascontiguousarray(X))  # shares memory, so a change to an argument is seen
