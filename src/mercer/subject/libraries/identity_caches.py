"""GPy caches results by the identity of its arguments, so an array that is filled again gets a stale answer."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np


def bypassed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Each call gets new views of its arrays, through which a change is still seen, and returns a copy."""

    @functools.wraps(function)
    def call(*sets: Any, **keywords: Any) -> Any:
        result = function(*(X.view() if isinstance(X, np.ndarray) else X for X in sets), **keywords)
        return np.array(result) if isinstance(result, np.ndarray) else result

    return call


def calls_gpy(function: Any) -> bool:
    """Whether this is a method of a GPy object, or a function that names one."""
    named = [getattr(function, "__self__", None)]
    with suppress(TypeError, ValueError):  # it is not written in Python, or its closure is not yet filled
        variables = inspect.getclosurevars(function)
        named += [*variables.nonlocals.values(), *variables.globals.values(), *(function.__defaults__ or ())]
    return any(str(base.__module__).startswith("GPy.") for value in named for base in type(value).__mro__)
