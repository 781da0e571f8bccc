"""Copies of a PyTorch module, and its gradients. Those are worth checking: it may bring its own backward pass."""

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np

from mercer.subject.libraries.model import Gradient, Points, entry_names

torch = import_module("torch")
_OnPoints = Callable[[Any, Points], Any]  # of a module and a set of points


@contextmanager
def one_thread() -> Iterator[None]:
    """On small matrices, PyTorch's threads spend their time waiting for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def usual_modes() -> Iterator[None]:
    """Whatever the caller is in the middle of. Inference mode would make every gradient 0, and autocast would round."""
    with torch.inference_mode(False), torch.autocast("cpu", enabled=False), one_thread():
        yield


class _Detaching(torch.overrides.TorchFunctionMode):  # type: ignore[misc, name-defined]
    """`deepcopy` refuses a tensor that was computed from parameters, and a module that has been used may hold one."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **(kwargs or {}))


@usual_modes()
def copied(module: Any) -> Any:
    """Attribute by attribute, since a module's own way to be copied may share a part, or reset a flag."""
    parts = [part for part in module.modules() if not isinstance(part, torch.jit.ScriptModule)]
    copies = {id(part): object.__new__(type(part)) for part in parts}
    with _Detaching():
        for part in parts:
            vars(copies[id(part)]).update(copy.deepcopy(vars(part), copies))
        return copy.deepcopy(module, copies)


def gradient(module: Any, gram: _OnPoints, slope: _OnPoints) -> Gradient | None:
    free = _free(module)
    if not free:
        return None

    @usual_modes()
    def moved(theta: Points) -> Any:
        other = copied(module)
        torch.nn.utils.vector_to_parameters(torch.tensor(theta), _free(other).values())
        return other

    return Gradient(
        tuple(entry for name, tensor in free.items() for entry in entry_names(name, tensor.numel())),
        tuple(_flat(free.values()).detach().numpy()),
        lambda theta: functools.partial(gram, moved(theta)),
        lambda theta: functools.partial(slope, moved(theta)),
    )


def input_gradient(matrix: Callable[[Any, Any], Any], as_tensor: Callable[[Any], Any]) -> _OnPoints:
    """By a backward pass for each pair alone, so that a NaN stays in its own entry."""

    def slope(x: Points, z: Points) -> Any:
        point = as_tensor(np.array([x])).requires_grad_()
        if np.array_equal(x, z):  # code may then use its first set twice, as in training; half of that slope is x's
            return torch.autograd.grad(matrix(point, point).sum(), point)[0][0].numpy() / 2
        return torch.autograd.grad(matrix(point, as_tensor(np.array([z]))).sum(), point)[0][0].numpy()

    def on_sets(X: Points, Z: Points) -> Any:
        with usual_modes(), torch.enable_grad():
            return np.array([[slope(x, z) for z in Z] for x in X])

    return on_sets


def slopes(module: Any, compute: Callable[[], Any]) -> Points:
    """The derivative of `compute()` in each of the module's parameters, which run along the first axis."""
    tensors = list(_free(module).values())
    with usual_modes(), torch.enable_grad():
        values = compute()

        # The backward pass is linear in its weights, so its own derivative gives a whole parameter at once.
        weights = torch.cos(torch.arange(values.numel(), dtype=values.dtype)).view(values.shape).requires_grad_()
        with suppress(RuntimeError):
            weighted = _flat(_derivatives(values, tensors, weights, create_graph=True))
            found = torch.stack([_derivatives(each, [weights])[0] for each in weighted])
            if torch.allclose(found.flatten(1) @ weights.flatten(), weighted, rtol=1e-9, atol=1e-12):
                return np.asarray(found.detach())
        # A backward pass written by hand need not have a derivative, and a NaN spreads. One entry at a time, then.
        by_entry = [_flat(_derivatives(entry, tensors)).detach() for entry in values.flatten()]
        return np.asarray(torch.stack(by_entry, dim=1).view(-1, *values.shape))


def _derivatives(values: Any, tensors: list[Any], weights: Any = None, **options: bool) -> Any:
    if not values.requires_grad:
        return [torch.zeros_like(tensor) for tensor in tensors]
    return torch.autograd.grad(values, tensors, weights, retain_graph=True, materialize_grads=True, **options)


def _free(module: Any) -> dict[str, Any]:
    return {name: tensor for name, tensor in module.named_parameters() if tensor.requires_grad}


def _flat(tensors: Any) -> Any:
    return torch.cat([tensor.flatten() for tensor in tensors])
