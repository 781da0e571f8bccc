"""Keep a user's items from a kernel that writes to its arguments, as `a &= b` and `a.sort()` do.

A search goes on with such a kernel, `on_copies`. The checks report it, so theirs is `watched`.
"""

import copy
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mercer.subject.calling import KernelFault
from mercer.subject.domains.items import NotPlain, literal_of
from mercer.subject.libraries.model import Kernel

_WATCHED_CALLS = 500  # code that changes its items does so at once, and copying them for every pair is slow


def on_copies(kernel: Kernel) -> Kernel:
    lender = _Lender()
    pair = partial(lender.call_on_pair, kernel.pair) if kernel.pair else None
    return replace(kernel, matrix=partial(lender.call, kernel.matrix), pair=pair)


def watched(kernel: Kernel, before_each: Callable[[], None]) -> Kernel:
    """`before_each` is called before each call on the user's code."""
    watcher = _Watcher(before_each)
    return replace(
        kernel,
        matrix=partial(watcher.call, kernel.matrix),
        pair=partial(watcher.call_on_pair, kernel.pair) if kernel.pair else None,
        gram=partial(watcher.call, kernel.gram) if kernel.gram else None,
        diag=partial(watcher.call, kernel.diag) if kernel.diag else None,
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


class _Watcher:
    """Lists, sets, dictionaries and arrays are copied, and compared afterwards. Other objects may keep caches."""

    def __init__(self, before_each: Callable[[], None]) -> None:
        self._before_each = before_each
        self._calls = 0

    def call_on_pair(self, function: Callable[..., Any], x: Any, z: Any) -> Any:
        return self.call(lambda X, Z: function(X[0], Z[0]), [x], [z])

    def call(self, function: Callable[..., Any], *sets: list[Any]) -> Any:
        self._before_each()
        self._calls += 1
        if self._calls > _WATCHED_CALLS:
            return function(*sets)
        given = [[copy.deepcopy(item) if _may_change(item) else item for item in items] for items in sets]
        result = function(*given)
        for name, before, after in zip("XZ", sets, given, strict=False):
            if len(before) != len(after) or any(map(_has_changed, before, after)):
                self._calls = 0
                inputs = dict(zip("XZ", sets, strict=False))
                shown = {"k(X, Z)": None, name: None}
                raise KernelFault("changed_argument", f"k(X, Z) changed the items in {name} in place", inputs, shown)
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
