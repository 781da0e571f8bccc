"""What the user asks of a run."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy
from numpy.typing import DTypeLike

from mercer.errors import InputError
from mercer.subject.criteria import Kind, checked_kind
from mercer.subject.domains.items import Items

# Seconds. A first call may import a library and compile the kernel, whatever the budget.
_PATIENCE, _LEAST_PATIENCE = 30.0, 10.0


@dataclass(frozen=True, eq=False)
class Settings:
    """The keywords of `mercer.check_kernel`, which describes them."""

    dim: int | None = None
    low: Any = None
    high: Any = None
    reference: object = None
    features: Callable[..., Any] | None = None
    stationary: bool = False
    parameters: Mapping[str, Any] | SearchStrategy[Mapping[str, Any]] | None = None
    style: str = "auto"
    dtypes: Sequence[DTypeLike] | None = None
    tolerance: float | None = None
    checks: Sequence[str] | None = None
    examples: int = 25
    budget: float | None = None
    seed: int = 0
    open_ends: str | None = None
    sphere: float | None = None
    data: Any = None
    columns: Sequence[str | int] = ()
    items: Sequence[Any] | SearchStrategy[Any] | None = None
    outputs: int | None = None
    derivatives: bool | None = None
    kind: Kind = "kernel"
    gradient: Callable[..., Any] | None = None
    log_parameters: Sequence[str] | bool = False
    input_gradient: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("examples", 1)):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
        for name in ("tolerance", "budget"):
            if (value := getattr(self, name)) is not None and not (
                isinstance(value, Real) and 0 < float(value) < math.inf
            ):
                raise InputError(f"{name} must be a positive number, not {value!r}")
        if isinstance(self.items, Iterator):  # it is read again for each kernel, and each draw of the parameters
            object.__setattr__(self, "items", Items.of(self.items).objects)
        self._check_types()
        self._check_combinations()

    def _check_types(self) -> None:
        for name in ("checks", "dtypes"):
            if (value := getattr(self, name)) is not None and (not isinstance(value, list | tuple | set) or not value):
                raise InputError(f"{name} must be a list with at least one entry, not {value!r}")
        for name in ("features", "gradient", "input_gradient"):
            if (value := getattr(self, name)) is not None and not callable(value):
                raise InputError(f"{name} must be a function, not {type(value).__name__}")
        if not isinstance(self.parameters, Mapping | SearchStrategy | None):
            raise InputError("parameters must map names to values or to Hypothesis strategies")
        for dtype in self.dtypes or ():
            _check_dtype(dtype)

    def _check_combinations(self) -> None:
        checked_kind(self.kind)
        if not isinstance(self.log_parameters, bool | list | tuple | set):
            raise InputError(f"log_parameters must be True or a list of names, not {self.log_parameters!r}")
        if self.log_parameters and self.gradient is None:
            raise InputError("log_parameters describes a hand-written gradient, so it needs the option gradient")
        if self.stationary and not (self.items is None and self.data is None and self.sphere is None):
            raise InputError("stationary shifts the points, so it needs a box, not a sphere, data or items")
        for name in ("dtypes", "input_gradient", "derivatives") if self.items is not None else ():
            if getattr(self, name):
                raise InputError(f"{name} needs points with coordinates, not items")

    @property
    def patience(self) -> float:
        """Seconds after which a small call is taken to hang."""
        return _PATIENCE if self.budget is None else max(self.budget, _LEAST_PATIENCE)

    @property
    def named_logarithms(self) -> set[str]:
        return set() if isinstance(self.log_parameters, bool) else set(self.log_parameters)

    @property
    def fixed_parameters(self) -> Mapping[str, Any]:
        return self.parameters if isinstance(self.parameters, Mapping) else {}

    @property
    def drawn_parameters(self) -> SearchStrategy[Mapping[str, Any]] | None:
        """The parameters as one strategy, unless they are all fixed."""
        if not isinstance(self.parameters, Mapping):
            return self.parameters
        drawn = {name: value for name, value in self.parameters.items() if isinstance(value, SearchStrategy)}
        fixed = {name: st.just(value) for name, value in self.parameters.items()}
        order = list(self.parameters)  # a gradient's, which `fixed_dictionaries` does not keep
        ordered = st.fixed_dictionaries(fixed | drawn).map(lambda values: {name: values[name] for name in order})
        return ordered if drawn else None


def _check_dtype(dtype: DTypeLike) -> None:
    try:
        if np.dtype(dtype).kind in "biu" or np.dtype(dtype) == np.float32:
            return
    except TypeError:
        pass
    raise InputError(f"dtypes may hold float32, bool and integer types, not {dtype!r}")
