"""Keep a user's items from a kernel that writes to its arguments, as `a &= b` and `a.sort()` do."""

import copy
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mercer.subject.libraries.model import Kernel


def on_copies(kernel: Kernel) -> Kernel:
    lender, pair = _Lender(), kernel.pair
    return replace(
        kernel,
        matrix=lambda X, Z: lender.call(kernel.matrix, X, Z),
        pair=pair and (lambda x, z: lender.call_on_pair(pair, x, z)),
    )


class _Lender:
    """Each item has one copy, so that `a is b` and caches work, until the kernel is seen to change one."""

    def __init__(self) -> None:
        self._loans: dict[int, tuple[Any, Any, bytes | None]] = {}  # by id: the item, its copy, and the copy's state
        self._writes = False

    def call_on_pair(self, function: Callable[..., Any], x: Any, z: Any) -> Any:
        if self._loan(x)[2] is None and self._loan(z)[2] is None:
            return function(x, z)
        return self.call(lambda X, Z: function(X[0], Z[0]), [x], [z])

    def call(self, function: Callable[..., Any], X: Any, Z: Any) -> Any:
        if self._writes:
            return function(list(map(self._fresh, X)), list(map(self._fresh, Z)))
        left, right = list(map(self._loan, X)), list(map(self._loan, Z))
        try:
            result = function([lent for _, lent, _ in left], [lent for _, lent, _ in right])
        except Exception:  # perhaps only because k(a, a) emptied both of its arguments at once
            if not self._sees_change(left + right):
                raise
        else:
            if not self._sees_change(left + right):
                return result
        self._writes = True
        return self.call(function, X, Z)

    @staticmethod
    def _sees_change(loans: list[tuple[Any, Any, bytes | None]]) -> bool:
        return any(state is not None and pickle.dumps(lent) != state for _, lent, state in loans)

    def _fresh(self, item: Any) -> Any:
        return item if self._loan(item)[2] is None else copy.deepcopy(item)

    def _loan(self, item: Any) -> tuple[Any, Any, bytes | None]:
        if id(item) not in self._loans:
            self._loans[id(item)] = item, *_copy_of(item)
        return self._loans[id(item)]


def _copy_of(item: Any) -> tuple[Any, bytes | None]:
    """An item that can be hashed is either fixed or known by its identity. Any other needs a copy that equals it."""
    with suppress(TypeError):
        hash(item)
        return item, None
    with suppress(Exception):  # any object's own refusal
        if np.all((other := copy.deepcopy(item)) == item):
            return other, pickle.dumps(other)
    return item, None
