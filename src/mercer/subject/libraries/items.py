"""Kernels on items: strings, sets, graphs or any other objects, in place of the rows of an array."""

import dataclasses
import re
from collections.abc import Callable
from itertools import count, islice
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.libraries import styles
from mercer.subject.libraries.model import Kernel, Points


def are_items(points: Any) -> bool:
    """Vectors come as the rows of an array. Items come as a list, or as a flat array of objects."""
    return not (isinstance(points, np.ndarray) and points.ndim == 2)


def repeated(points: Any, size: int) -> Any:
    """The first few points or items, starting again if there are too few."""
    if are_items(points):
        return [points[index % len(points)] for index in range(size)]
    return np.resize(points, (size, points.shape[1]))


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


def with_indices(kernel: Kernel, counts: dict[int, int], points: Points) -> Kernel:
    """In a box, a column that numbers tasks is rounded down to the nearest task. Whole numbers are left as they are."""
    given = points[:, list(counts)]
    if (given == np.rint(given)).all():
        return kernel
    lasts = {column % points.shape[1]: count - 1 for column, count in counts.items()}

    def convert(X: Points) -> Points:
        return np.column_stack([x.clip(0, lasts[at]) // 1 if at in lasts else x for at, x in enumerate(X.T)])

    columns = (
        f"{{0}}[:, {at}]" + (f".clip(0, {lasts[at]}) // 1" if at in lasts else "") for at in range(len(points.T))
    )
    return _converting(kernel, convert, f"np.column_stack([{', '.join(columns)}])")


def on_collections(kernel: Kernel, items: Any, outputs: int, stated: bool) -> Kernel | None:
    """The function on two lists or, if it needs that, on two arrays of items. None if it takes two single items.

    An item may itself be a sequence, so a call on two items tells little, and is made only after one on lists works.
    """
    axes = {size for item in items for size in _axes(item)}
    n, m = islice((size for size in count(2) if size not in axes), 2)  # so that no shape fits by coincidence
    X, Z = repeated(items, n), repeated(items, n + m)[n:]
    for candidate in (on_lists(kernel), _converting(kernel, lambda items: np.array(list(items)), "np.array({0})")):
        on_sets = styles.array_from(candidate.matrix, X, Z)
        if on_sets is not None and on_sets.size == n * m * outputs**2:
            on_pair = None if stated or outputs > 1 else styles.array_from(kernel.matrix, X[0], Z[0])
            if on_pair is not None and not on_pair.ndim and not styles.same_values(on_sets.flat[0], on_pair):
                raise styles.ambiguous(kernel.name, "on two items it returns one number, and on two lists another")
            return candidate
    # A function on lists that fails on unequal lengths must not be taken for a pairwise one.
    on_square = styles.array_from(kernel.matrix, Z, Z)
    return on_lists(kernel) if stated or getattr(on_square, "shape", ()) == (m * outputs,) * 2 else None


def _axes(item: Any) -> tuple[int, ...]:
    """The shape of an item that NumPy would take for an array."""
    if isinstance(item, list | tuple):
        return (len(item), *(_axes(item[0]) if item else ()))
    return tuple(item.shape) if isinstance(item, np.ndarray) else ()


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
        variogram=kernel.variogram and _converting(kernel.variogram, convert, template),
    )
