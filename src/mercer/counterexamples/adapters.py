"""Turn a kernel as it comes (a function, a formula, a class or a library's object) into a matrix function k(X, Z)."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from mercer.counterexamples.formula import Formula, parse_formula
from mercer.errors import InputError
from mercer.runtime.limits import time_limit
from mercer.subject.cost import limited
from mercer.subject.libraries import calling_styles, functions
from mercer.subject.libraries.model import Adapter, Dimensions, Gradient, Kernel, Parameters, as_keywords
from mercer.subject.libraries.registry import adapter_for

__all__ = ["Gradient", "Kernel", "adapt", "adapt_within", "fixed_dim", "label", "least_dim", "parameters_named_by"]

STYLES = ("auto", "matrix", "pairwise")
MAX_OUTPUTS = 1000  # a few points then make a matrix of a hundred million entries


def adapt(
    kernel: object,
    points: Any,
    *,
    style: str = "auto",
    parameters: Parameters | None = None,
    outputs: int | None = None,
    kind: str = "kernel",
) -> Kernel:
    """Adapt `kernel`, which is left unchanged.

    `points` are a few rows of its domain or a list of a few items, used to tell its style. `outputs` is how many
    values a function has at each point; a library's kernel knows its own. With `kind="variogram"`, a
    library's object that is both a covariance and a variogram gives the second.
    """
    if style not in STYLES:
        raise InputError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
    if outputs is not None and (isinstance(outputs, bool) or not isinstance(outputs, Integral) or outputs < 1):
        raise InputError(f"outputs must be a whole number from 1, not {outputs!r}")
    if outputs is not None and outputs > MAX_OUTPUTS:
        raise InputError(f"outputs is {outputs:,}, and the limit is {MAX_OUTPUTS:,}")
    if isinstance(kernel, Kernel):
        return kernel
    built, parameters, subject = _build(kernel, dict(parameters or {}))
    if adapter := adapter_for(type(built)):
        with _reading(built):
            adapted = _from_library(adapter, _configured(adapter, built, parameters), points)
        adapted = adapted.variogram if kind == "variogram" and adapted.variogram else adapted
        adapted = _through_adapt(adapted, parameters, kind) if parameters else adapted
    elif isinstance(built, Formula) and calling_styles.are_items(points):
        adapted = calling_styles.on_rows(functions.wrap(built, calling_styles.as_rows(points), "matrix", {}))
    else:
        count = 1 if isinstance(built, Formula) else int(outputs or 1)
        adapted = functions.wrap(functions.spared(built), points, style, parameters, count)
    if outputs not in (None, adapted.outputs):
        raise InputError(f"outputs is {outputs}, but {adapted.name} has {adapted.outputs} for each point")
    return _called(adapted, subject)


def adapt_within(seconds: float, kernel: object, points: Any, **options: Any) -> Kernel:
    """The same, with `TimedOut` from the trial calls, or from any later one, once it is this many seconds overdue."""
    with time_limit(seconds):
        return limited(adapt(kernel, points, **options), seconds)


def fixed_dim(kernel: object, parameters: Parameters | None = None) -> int | None:
    """The dimension that a library's kernel was built for, if it has one."""
    return _dimensions(kernel, parameters).fixed


def least_dim(kernel: object, parameters: Parameters | None = None) -> int:
    """The fewest coordinates that a library's kernel needs, as one that picks columns 0 and 3 needs four."""
    dimensions = _dimensions(kernel, parameters)
    return dimensions.fixed or dimensions.least


def parameters_named_by(companion: object, parameters: Parameters) -> Parameters:
    """Those of a kernel's parameters that a companion, such as its reference, takes by name."""
    return parameters if isinstance(companion, str | Formula) else functions.accepted(companion, parameters)


def label(kernel: object) -> str:
    """A name that is the same in every process, as pytest-xdist needs. The kernel is not called."""
    if isinstance(kernel, str):
        return kernel
    adapter = adapter_for(type(kernel))
    return re.sub(r" at 0x\w+", "", adapter.label(kernel) if adapter else functions.name_of(kernel))


def _from_library(adapter: Adapter, kernel: Any, points: Any) -> Kernel:
    if calling_styles.are_items(points):
        if adapter.takes_items(kernel):
            return calling_styles.on_lists(adapter.wrap(kernel, 1))
        return calling_styles.on_rows(_from_library(adapter, kernel, calling_styles.as_rows(points)))
    dim, accepted = points.shape[1], adapter.dimensions(kernel)
    if accepted.fixed not in (None, dim) and not (accepted.ignores_rest and dim > accepted.least):
        raise InputError(f"this kernel was built for dimension {accepted.fixed}, not {dim}")
    if dim < accepted.least:
        raise InputError(f"this kernel picks columns, and needs dimension {accepted.least} or more, not {dim}")
    adapted, counts = adapter.wrap(kernel, dim), adapter.indices(kernel)
    return calling_styles.with_indices(adapted, counts, points) if counts else adapted


def _through_adapt(adapted: Kernel, parameters: Parameters, kind: str) -> Kernel:
    """Each library has its own way to set a parameter, so the source leaves that to the adapter."""
    call = f"adapt(kernel, X, parameters={dict(parameters)!r}{f', kind={kind!r}' * (kind != 'kernel')})"
    single = adapted.single and dataclasses.replace(adapted.single, source=f"{call}.single.matrix(X, Z)")
    return dataclasses.replace(adapted, source=f"{call}.matrix(X, Z)", single=single)


def _called(adapted: Kernel, subject: str) -> Kernel:
    """With the source of whatever made the kernel in place of `kernel`."""
    single = adapted.single and _called(adapted.single, subject)
    return dataclasses.replace(adapted, source=adapted.source.replace("kernel", subject, 1), single=single)


def _dimensions(kernel: object, parameters: Parameters | None) -> Dimensions:
    built, parameters, _ = _build(kernel, dict(parameters or {}))
    adapter = adapter_for(type(built))
    with _reading(built):
        return adapter.dimensions(_configured(adapter, built, parameters)) if adapter else Dimensions()


@contextmanager
def _reading(kernel: Any) -> Iterator[None]:
    """A user's subclass may break its library's conventions, as by storing an argument under another name."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        what = f"{type(error).__name__}: {error}"
        raise InputError(f"could not read the parameters of {type(kernel).__name__}: {what}") from error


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
    if adapter_for(type(kernel)) or not (inspect.isclass(kernel) or functions.is_factory(kernel, parameters)):
        return kernel, parameters, "kernel"
    adapter = adapter_for(kernel) if inspect.isclass(kernel) else None
    # Some constructors swallow unknown keywords, so what they do not name is set afterwards.
    named = adapter.constructor_names(kernel) if adapter and adapter.constructor_names else parameters
    given = {name: value for name, value in parameters.items() if name in named}
    call = f"({', '.join(as_keywords(given))})"
    try:
        built = kernel(**given)
    except (Exception, SystemExit) as error:
        raise InputError(f"{functions.name_of(kernel)}{call} raised {type(error).__name__}: {error}") from error
    return built, {name: value for name, value in parameters.items() if name not in named}, f"kernel{call}"


def _configured(adapter: Adapter, kernel: Any, parameters: Parameters) -> Any:
    try:
        return adapter.configured(kernel, parameters)
    except Exception as error:
        what = f"set {', '.join(as_keywords(parameters))} on a copy of" if parameters else "copy"
        raise InputError(f"could not {what} {type(kernel).__name__}: {error}") from error
