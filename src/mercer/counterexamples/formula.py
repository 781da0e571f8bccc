"""Kernels written as text, such as `tanh(dot(x, z) - 1)`. The scripts that Mercer writes import this by name."""

from collections.abc import Mapping
from fractions import Fraction
from numbers import Real

import numpy as np

from mercer.errors import InputError
from mercer.formulas.evaluation import Formula
from mercer.formulas.parser import VARIABLES, parse

__all__ = ["Formula", "parse_formula"]

MAX_LENGTH = 1000


def parse_formula(text: str, parameters: Mapping[str, float | Fraction] | None = None) -> Formula:
    """Read a formula in the points x and z, their distance r, and any named `parameters`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Put it in a file.")
    parameters = dict(parameters or {})
    for name, value in parameters.items():
        if name in VARIABLES:
            raise InputError(f"a parameter cannot be called {name}, which has a meaning in formulas")
        if not isinstance(value, Real) or not abs(np.asarray(value).item()) < 1e308:
            raise InputError(f"parameter {name} must be a finite number, not {value!r}")
    text = " ".join(text.replace("−", "-").split())
    return Formula(text, parameters, parse(text, parameters))
