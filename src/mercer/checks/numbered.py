"""A kernel on items as a kernel on their numbers, so that the checks can treat items like the rows of an array."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mercer.counterexamples.adapters import Kernel
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.domains.items import Items, NotPlain, literal_of
from mercer.subject.pairs import PairTable

_WATCHED_CALLS = 500  # code that changes its items does so at once, and copying them for every pair is slow


class Numbered:
    """The matrix function. A pairwise function sees one pair at a time, so it is asked about no pair twice."""

    def __init__(self, kernel: Kernel, items: Items, before_each: Callable[[], None]) -> None:
        self._kernel, self._items, self._before_each, self._calls = kernel, items, before_each, 0
        self.table = PairTable(
            items, partial(self.on_lists, kernel.matrix), kernel.pair and self._on_pair, kernel.outputs
        )

    def __call__(self, X: Array, Z: Array) -> Any:
        if not self._kernel.pair:
            return self.afresh(X, Z)
        try:
            return self.table(self._each_output(X), self._each_output(Z))
        except KernelFault as fault:
            if fault.kind != "wrong_shape":
                raise
            raise KernelFault("not_numbers", fault.message, {"X": X, "Z": Z}, {"k(X, Z)": None}) from None

    def afresh(self, X: Array, Z: Array) -> Any:
        return self.table.afresh(self._each_output(X), self._each_output(Z))

    def _each_output(self, X: Array) -> Array:
        """The table's number for output a of item i is i·p + a."""
        return X if (p := self._kernel.outputs) == 1 else (X * p + np.arange(p)).reshape(-1, 1)

    def _on_pair(self, x: Any, z: Any) -> Any:
        pair = self._kernel.pair
        assert pair
        return self.on_lists(lambda X, Z: pair(X[0], Z[0]), [x], [z])

    def on_lists(self, function: Callable[..., Any], *sets: list[Any]) -> Any:
        """Lists, sets, dictionaries and arrays are copied, and compared afterwards. Other objects may keep caches."""
        self._before_each()
        self._calls += 1
        if self._calls > _WATCHED_CALLS:
            return function(*sets)
        given = [[copy.deepcopy(item) if _may_change(item) else item for item in items] for items in sets]
        result = function(*given)
        for name, before, after in zip("XZ", sets, given, strict=False):
            if len(before) != len(after) or any(map(_has_changed, before, after)):
                self._calls = 0
                inputs, shown = dict(zip("XZ", sets, strict=False)), {"k(X, Z)": None, name: None}
                raise KernelFault("changed_argument", f"k(X, Z) changed the items in {name} in place", inputs, shown)
        return result


def on_numbers(kernel: Kernel, items: Items, before_each: Callable[[], None]) -> Kernel:
    """`before_each` is called before each call on the user's code."""
    matrix = Numbered(kernel, items, before_each)

    def numbered(function: Any) -> Any:
        return function and (lambda X: matrix.on_lists(function, items.at(X)))

    return replace(kernel, matrix=matrix, gram=numbered(kernel.gram), diag=numbered(kernel.diag))


def _may_change(item: object) -> bool:
    return isinstance(item, list | set | dict | np.ndarray) and _text(item) is not None


def _has_changed(before: Any, after: Any) -> bool:
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        return before.tobytes() != after.tobytes()
    return before is not after and _text(before) != _text(after)


def _text(item: Any) -> str | None:
    try:
        return "array" if isinstance(item, np.ndarray) and item.dtype != object else literal_of(item)
    except NotPlain:
        return None
