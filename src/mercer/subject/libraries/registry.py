"""Which adapter serves an object, and how a user adds one.

A library is recognised by the modules of the object's classes, so none is imported unless the user already has.
"""

import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from mercer.errors import InputError
from mercer.subject.libraries.model import THROUGH_ADAPT, Adapter, Dimensions, Kernel, Points, labelled

# The package of a base class -> the module here that has its ADAPTER.
_BUILT_IN = {
    "sklearn.gaussian_process.": "for_sklearn",
    "gpytorch.kernels.": "for_gpytorch",
    "tinygp.kernels.": "for_tinygp",
    "george.kernels.": "for_george",
    "GPy.kern.": "for_gpy",
    "gpjax.kernels.": "for_gpjax",
    "gstools.covmodel.": "for_gstools",
    "pymc.gp.cov.": "for_pymc",
}
_registered: dict[type, Adapter] = {}


def adapter_for(cls: type) -> Adapter | None:
    if issubclass(cls, type):  # a library's metaclass, whose objects are classes and no kernels
        return None
    if registered := next((base for base in cls.__mro__ if base in _registered), None):
        return _registered[registered]
    for base in cls.__mro__:
        for package, module in _BUILT_IN.items():
            if f"{base.__module__}.".startswith(package):
                adapter: Adapter = import_module(f"mercer.subject.libraries.{module}").ADAPTER
                return adapter
    return None


def register_adapter(
    cls: type,
    matrix: Callable[[Any, Points, Points], Any],
    *,
    gram: Callable[[Any, Points], Any] | None = None,
    diag: Callable[[Any, Points], Any] | None = None,
    dim: int | Callable[[Any], int | None] | None = None,
    formula: Callable[[Any], str | None] | None = None,
) -> None:
    """Let every function and command take objects of `cls`, and of its subclasses, as kernels.

    Each function here gets the object first. A later call for the same class replaces an earlier one.

    Args:
        matrix: (kernel, X, Z) -> the (n, m) matrix, for arrays with a row for each point.
        gram: (kernel, X) -> the (n, n) matrix, where the library has other code for one set.
        diag: (kernel, X) -> its n diagonal entries.
        dim: The dimension that the kernels are built for, or a function from a kernel to it.
        formula: kernel -> its mathematics as the text of a formula, or None. `prove` checks it against `matrix`.
    """
    if not inspect.isclass(cls):
        raise InputError(f"an adapter is registered for a class, not for an object of {type(cls).__name__}")
    for name, function in {"matrix": matrix, "gram": gram, "diag": diag, "formula": formula}.items():
        if not callable(function) and (function is not None or name == "matrix"):
            raise InputError(f"{name} must be a function that takes the kernel first, not {function!r}")

    def wrap(kernel: Any, _: int) -> Kernel:
        return Kernel(
            labelled(kernel),
            cls.__module__.partition(".")[0],
            functools.partial(matrix, kernel),
            THROUGH_ADAPT,
            gram=gram and functools.partial(gram, kernel),
            diag=diag and functools.partial(diag, kernel),
            formula=lambda: formula(kernel) if formula else None,
        )

    _registered[cls] = Adapter(wrap, lambda kernel: Dimensions(dim(kernel) if callable(dim) else dim))


def is_of_a_library(kernel: object) -> bool:
    """An object or a class. Its hyperparameters have values already, where a function's keywords must be given some."""
    return adapter_for(kernel if isinstance(kernel, type) else type(kernel)) is not None
