"""Turn a kernel as it comes (a function, a formula, a class or a library's object) into a matrix function k(X, Z).

A library is recognised by the modules of the object's classes, so none is imported unless the user already has.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from typing import Any

from mercer.adapters import functions
from mercer.adapters.model import Gradient, Kernel, Parameters, Points, as_keywords
from mercer.counterexamples.formula import Formula, parse_formula
from mercer.errors import InputError

__all__ = ["Gradient", "Kernel", "adapt", "fixed_dim", "label", "parameters_named_by"]

STYLES = ("auto", "matrix", "pairwise")

# The package of a base class -> the module here that has `wrap`, `configured` and `fixed_dim` for it.
_LIBRARIES = {
    "sklearn.gaussian_process.": "for_sklearn",
    "gpytorch.kernels.": "for_gpytorch",
    "tinygp.kernels.": "for_tinygp",
    "george.kernels.": "for_george",
}


def adapt(kernel: object, points: Points, *, style: str = "auto", parameters: Parameters | None = None) -> Kernel:
    """Adapt `kernel`, which is left unchanged. `points` are a few rows of its domain, used to tell its style."""
    if style not in STYLES:
        raise InputError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
    if isinstance(kernel, Kernel):
        return kernel
    built, parameters, subject = _build(kernel, dict(parameters or {}))
    if (library := _library(type(built))) is None:
        adapted = functions.wrap(built, points, style, parameters)
    else:
        built = _configured(library, built, parameters)
        if (dim := library.fixed_dim(built)) not in (None, points.shape[1]):
            raise InputError(f"this kernel was built for dimension {dim}, not {points.shape[1]}")
        adapted = library.wrap(built)
    return dataclasses.replace(adapted, source=adapted.source.replace("kernel", subject, 1))


def fixed_dim(kernel: object, parameters: Parameters | None = None) -> int | None:
    """The only dimension that a library's kernel accepts, if it has one."""
    built, parameters, _ = _build(kernel, dict(parameters or {}))
    library = _library(type(built))
    return library.fixed_dim(_configured(library, built, parameters)) if library else None


def parameters_named_by(companion: object, parameters: Parameters) -> Parameters:
    """Those of a kernel's parameters that a companion, such as its reference, takes by name."""
    return parameters if isinstance(companion, str | Formula) else functions.accepted(companion, parameters)


def label(kernel: object) -> str:
    """A name that is the same in every process, as pytest-xdist needs. The kernel is not called."""
    if isinstance(kernel, str):
        return kernel
    is_sklearn = hasattr(kernel, "clone_with_theta") and not inspect.isclass(kernel)
    return re.sub(r" at 0x\w+", "", repr(kernel) if is_sklearn else functions.name_of(kernel))


def _library(cls: type) -> Any:
    for base in cls.__mro__:
        for package, module in _LIBRARIES.items():
            if f"{base.__module__}.".startswith(package):
                return import_module(f"mercer.adapters.{module}")
    return None


def _build(kernel: Any, parameters: Parameters) -> tuple[Any, Parameters, str]:
    """Read a formula, or call a class or a factory.

    Returns the kernel, the parameters still to apply, and the call as source.
    """
    if isinstance(kernel, Formula) and {**kernel.parameters, **parameters} == kernel.parameters:
        return kernel, {}, "kernel"
    if isinstance(kernel, str | Formula):
        text, known = (kernel, {}) if isinstance(kernel, str) else (kernel.text, kernel.parameters)
        formula = parse_formula(text, {**known, **parameters})
        return formula, {}, f"parse_formula({text!r}, {dict(formula.parameters)!r})"
    if _library(type(kernel)) or not (inspect.isclass(kernel) or functions.is_factory(kernel, parameters)):
        return kernel, parameters, "kernel"
    library: Any = _library(kernel) if inspect.isclass(kernel) else None
    # Some constructors swallow unknown keywords, so what they do not name is set afterwards.
    named = library.constructor_names(kernel) if hasattr(library, "constructor_names") else parameters
    given = {name: value for name, value in parameters.items() if name in named}
    call = f"({', '.join(as_keywords(given))})"
    try:
        built = kernel(**given)
    except Exception as error:
        raise InputError(f"{functions.name_of(kernel)}{call} raised {type(error).__name__}: {error}") from error
    return built, {name: value for name, value in parameters.items() if name not in named}, f"kernel{call}"


def _configured(library: Any, kernel: Any, parameters: Parameters) -> Any:
    try:
        return library.configured(kernel, parameters)
    except Exception as error:
        what = f"set {', '.join(as_keywords(parameters))} on a copy of" if parameters else "copy"
        raise InputError(f"could not {what} {type(kernel).__name__}: {error}") from error
