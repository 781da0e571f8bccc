"""Kernels on items: strings, sets, graphs or any other objects, in place of the rows of an array."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from mercer.adapters import styles
from mercer.adapters.model import Kernel, Points
from mercer.errors import InputError


def are_items(points: Any) -> bool:
    """Vectors come as the rows of an array. Items come as a list, or as a flat array of objects."""
    return not (isinstance(points, np.ndarray) and points.ndim == 2)


def repeated(points: Any, count: int) -> Any:
    """The first few points or items, starting again if there are too few."""
    if are_items(points):
        return [points[index % len(points)] for index in range(count)]
    return np.resize(points, (count, points.shape[1]))


def as_rows(items: Any) -> Points:
    """Items that are numbers, or arrays of one shape, for a formula or a library that takes only vectors."""
    try:
        if np.array(list(items)).dtype.kind in "SU":  # NumPy would read "01" as a number
            raise TypeError
        return np.array(list(items), dtype=float).reshape(len(items), -1)
    except (TypeError, ValueError):
        raise InputError("this kernel takes vectors, so the items must be numbers, or arrays of one shape") from None


def on_rows(kernel: Kernel) -> Kernel:
    return _converting(kernel, as_rows, "np.array({0}, float).reshape(len({0}), -1)")


def on_lists(kernel: Kernel) -> Kernel:
    return _converting(kernel, list, "{0}")


def on_collections(kernel: Kernel, items: Any, outputs: int, stated: bool) -> Kernel | None:
    """The function on two lists or, if it needs that, on two arrays of items. None if it takes two single items.

    An item may itself be a sequence, so a call on two items tells little. A pairwise function is not tried on any.
    """
    X, Z = repeated(items, 2), repeated(items, 5)[2:]
    for candidate in (on_lists(kernel), _converting(kernel, lambda items: np.array(list(items)), "np.array({0})")):
        if styles.gives_matrix(candidate.matrix, X, Z, outputs):
            return candidate
    # A function on lists that fails on unequal lengths must not be taken for a pairwise one.
    is_square = np.shape(styles.array_from(kernel.matrix, Z, Z)) == (len(Z) * outputs,) * 2  # type: ignore[arg-type]
    return on_lists(kernel) if stated or is_square else None


def _converting(kernel: Kernel, convert: Callable[[Any], Any], template: str) -> Kernel:
    def converted(function: Any) -> Any:
        def call(*sets: Any) -> Any:
            given = {id(items): convert(items) for items in sets}  # k(X, X) still gets one object twice
            return function(*(given[id(items)] for items in sets))

        return function and call

    return dataclasses.replace(
        kernel,
        matrix=converted(kernel.matrix),
        source=re.sub(r"\b[XZ]\b", lambda name: template.format(name[0]), kernel.source),
        gram=converted(kernel.gram),
        diag=converted(kernel.diag),
        gradient=None,
        single=None,
    )
