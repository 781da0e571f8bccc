"""What the user asks of a run."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy
from numpy.typing import ArrayLike, DTypeLike

from mercer.errors import InputError


@dataclass(frozen=True, eq=False)
class Settings:
    """The keywords of `mercer.check_kernel`, which describes them."""

    dim: int | None = None
    low: ArrayLike = -3.0
    high: ArrayLike = 3.0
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

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("examples", 1)):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
        for name in ("tolerance", "budget"):
            if (value := getattr(self, name)) is not None and not (
                isinstance(value, Real) and 0 < float(value) < math.inf
            ):
                raise InputError(f"{name} must be a positive number, not {value!r}")
        for name in ("checks", "dtypes"):
            if (value := getattr(self, name)) is not None and (not isinstance(value, list | tuple | set) or not value):
                raise InputError(f"{name} must be a list with at least one entry, not {value!r}")
        if self.features is not None and not callable(self.features):
            raise InputError(f"features must be a function of X, not {type(self.features).__name__}")
        if not isinstance(self.parameters, Mapping | SearchStrategy | None):
            raise InputError("parameters must map names to values or to Hypothesis strategies")
        for dtype in self.dtypes or ():
            _check_dtype(dtype)

    @property
    def drawn_parameters(self) -> SearchStrategy[Mapping[str, Any]] | None:
        """The parameters as one strategy, unless they are all fixed."""
        if not isinstance(self.parameters, Mapping):
            return self.parameters
        drawn = {name: value for name, value in self.parameters.items() if isinstance(value, SearchStrategy)}
        fixed = {name: st.just(value) for name, value in self.parameters.items()}
        return st.fixed_dictionaries(fixed | drawn) if drawn else None


def _check_dtype(dtype: DTypeLike) -> None:
    try:
        if np.dtype(dtype).kind in "biu" or np.dtype(dtype) == np.float32:
            return
    except TypeError:
        pass
    raise InputError(f"dtypes may hold float32, bool and integer types, not {dtype!r}")
