"""A kernel on items as a kernel on their numbers, so that the checks can treat items like the rows of an array."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.checks.faults import Fault
from mercer.counterexamples.adapters import Kernel
from mercer.domains import Array
from mercer.domains.item_text import NotPlain, literal_of
from mercer.domains.items import Items, numbers_of, points_of


class Remembering:
    """A pairwise function sees one pair at a time, so no pair need be evaluated twice. `afresh` does so anyway."""

    def __init__(self, afresh: Callable[[Array, Array], Any], outputs: int) -> None:
        self.afresh, self._outputs = afresh, outputs
        self._known: dict[tuple[int, int], Any] = {}

    def __call__(self, X: Array, Z: Array) -> Any:
        pairs, p = [(i, j) for i in numbers_of(X) for j in numbers_of(Z)], self._outputs
        for i, j in pairs:
            if (i, j) not in self._known:
                block = self.afresh(points_of([i]), points_of([j]))
                if np.shape(block) != (p, p):
                    return self.afresh(X, Z)  # so that the wrong shape is that of the call which was made
                self._known[i, j] = block
        blocks = np.array([self._known[pair] for pair in pairs])
        return blocks.reshape(len(X), len(Z), p, p).swapaxes(1, 2).reshape(len(X) * p, -1)


def on_numbers(kernel: Kernel, items: Items) -> Kernel:
    def numbered(function: Any) -> Any:
        return function and (lambda *sets: _on_copies(function, items, sets))

    matrix = Remembering(numbered(kernel.matrix), kernel.outputs) if kernel.pair else numbered(kernel.matrix)
    return replace(kernel, matrix=matrix, gram=numbered(kernel.gram), diag=numbered(kernel.diag))


def _on_copies(function: Callable[..., Any], items: Items, sets: tuple[Array, ...]) -> Any:
    """Lists, sets, dictionaries and arrays are copied, and compared afterwards. Other objects may keep caches."""
    originals = [items.at(X) for X in sets]
    given = [[copy.deepcopy(item) if _may_change(item) else item for item in group] for group in originals]
    result = function(*given)
    for name, before, after in zip("XZ", originals, given, strict=False):
        if len(before) != len(after) or any(map(_has_changed, before, after)):
            message = f"k(X, Z) changed the items in {name} in place"
            raise Fault("changed_argument", message, dict(zip("XZ", sets, strict=False)), {"k(X, Z)": None, name: None})
    return result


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
