"""From the keywords that say where points lie to the domains that they name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.subject.domains import Box, Domain, Sphere
from mercer.subject.domains.items import Items

LOW, HIGH = -3, 3
RISING_DIMS = range(1, 11)


def domains_for(
    dim: int | None,
    low: Any = None,
    high: Any = None,
    *,
    sphere: float | None = None,
    data: Any = None,
    columns: Sequence[str | int] = (),
    items: Any = None,
    open_ends: str | None = None,
    least_dim: int = 1,
) -> list[Domain]:
    """One domain or, where nothing fixes the dimension, one for each of several in rising order."""
    is_box = not (low is None and high is None and open_ends is None)
    if is_box + (sphere is not None) + (data is not None) + (items is not None) > 1:
        raise InputError("give one domain: a box (low and high), a sphere, data, or items")
    if len(columns) and data is None:
        raise InputError("columns are chosen from data, but no data is given")
    if items is not None:
        return [Items.of(items)]
    if data is not None:
        return [_rows(dim, data, list(columns))]
    least = max(least_dim, 1 if sphere is None else 2)
    dims = [dim] if dim is not None else [each for each in RISING_DIMS if each >= least] or [least]
    if sphere is not None:
        return [Sphere(each, sphere) for each in dims]
    low, high = LOW if low is None else low, HIGH if high is None else high
    box = Box.of(dim, low, high, open_ends)
    return [box] if np.ndim(low) or np.ndim(high) else [Box.of(each, low, high, open_ends) for each in dims]


def _rows(dim: int | None, data: Any, columns: Sequence[str | int]) -> Domain:
    from mercer.subject.domains.tables import read_points

    rows = read_points(data, columns)
    if dim not in (None, rows.dim):
        raise InputError(f"the dimension is {dim}, but the data has {rows.dim} columns")
    return rows
