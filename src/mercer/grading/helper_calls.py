"""Give a submission the right results of a helper that it got wrong. The reference runs here, outside the sandbox.

The arguments come from a student's code, so only plain data like that of the assignment's own cases is accepted.
"""

import contextlib
import json
import pickle
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.grading.results import Item
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.wire import CannotGrade, Stopped
from mercer.grading.suite import Suite
from mercer.runtime.calls import quiet
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.plain_data import decode, is_tensor, leaves

MAX_CALL_BYTES = 4 << 20
MAX_WORK = 1 << 25  # an array's entries times the longest axis: what a pairwise method would hold in memory
MAX_COUNT = 10_000  # of steps or terms, unless the cases hold larger whole numbers
MAX_REMEMBERED_BYTES = 64 << 20

_NO_RESULT = pickle.dumps(())


class References:
    """Students' callers mostly pass a helper the case's own arguments, so each distinct call is computed once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._replies: dict[bytes, tuple[tuple[str, ...], bytes]] = {}
        self._bytes = 0
        added = suite.assignment.added.values()
        self._homes = {name: each.solution.home for each in added if each.solution for name in each.references}

    @cached_property
    def _functions(self) -> Mapping[str, Callable[..., Any]]:
        assignment = self._suite.assignment
        added = {name: function for each in assignment.added.values() for name, function in each.references.items()}
        return {form.name: assignment.conventions.reference(form.name) for form in assignment.conventions.forms} | added

    @cached_property
    def _methods(self) -> set[str]:
        """A submission can have no others called than those that some scenario calls."""
        return {name for each in self._suite.assignment.added.values() for name in each.usage.methods}

    @cached_property
    def _known(self) -> tuple[set[str], int]:
        """The strings in the cases, and the largest whole number that a call may hold."""
        calls = [call for cases in self._suite.inputs.values() for calls in cases for call in calls]
        values = [leaf for call in calls for leaf in leaves(call.args) if isinstance(leaf, str | int)]
        words = {word for call in calls if call.scenario for word in call.scenario.strings}
        largest = max((abs(each) for each in values if isinstance(each, int)), default=0)
        return words.union(each for each in values if isinstance(each, str)), max(MAX_COUNT, 2 * largest)

    def reply(self, message: bytes, seconds: float, exchange: wire.Exchange) -> tuple[tuple[str, ...], bytes]:
        """The helper's name, then those of any graded functions passed to it; and the pickled reply."""
        if b'"callback"' in message:  # the result depends on more than the message
            return self._compute(message, seconds, exchange)
        if message not in self._replies:
            if self._bytes > MAX_REMEMBERED_BYTES:
                self._replies = {}
                self._bytes = 0
            self._replies[message] = self._compute(message, seconds, exchange)
            self._bytes += len(message) + len(self._replies[message][1])
        return self._replies[message]

    def _compute(self, message: bytes, seconds: float, exchange: wire.Exchange) -> tuple[tuple[str, ...], bytes]:
        names: list[str] = []

        def argument(encoded: Any) -> Any:
            if isinstance(encoded, dict) and "function" in encoded:
                names.append(str(encoded["function"]))
                return self._functions[names[-1]]
            if isinstance(encoded, dict) and "callback" in encoded:
                return partial(self._call_back, exchange, encoded["callback"])
            if isinstance(encoded, dict) and "tensor" in encoded:  # only a solution that uses torch has loaded it
                return sys.modules["torch"].tensor(decode(encoded["tensor"]))
            return decode(encoded)

        try:
            name, given = _read(message)
            names.append(str(name))
            calls = [(it[0], list(map(argument, it[1])), {k: argument(v) for k, v in it[2].items()}) for it in given]
            if all(self._is_modest(call[1:]) for call in calls):
                homes = filter(None, (self._homes.get(each.partition(".")[0]) for each in names))
                with quiet(), next(homes, contextlib.nullcontext)():
                    result = call_within(seconds, lambda: self._result(name, calls))
                return tuple(names), pickle.dumps((_plain(result),))
        except (Stopped, CannotGrade):  # in a callback
            raise
        except (Exception, TimedOut):  # not a call that the reference can answer
            pass
        return tuple(names), _NO_RESULT

    def _result(self, name: str, calls: Sequence[tuple[str, list[Any], dict[str, Any]]]) -> Any:
        """For a method, the solution's own object is first taken through the calls that the student's has had."""
        owner, _, method = name.partition(".")
        (_, arguments, keywords), *later = calls
        if not method:
            return self._functions[name](*arguments, **keywords)
        if not self._methods.issuperset([name, *(f"{owner}.{call[0]}" for call in later)]):
            raise ValueError("not a graded method")
        if not later:  # a static method
            return getattr(self._functions[owner], method)(*arguments, **keywords)
        twin = self._functions[owner](*arguments, **keywords)
        for each, arguments, keywords in later[:-1]:
            getattr(twin, each)(*arguments, **keywords)
        return getattr(twin, method)(*later[-1][1], **later[-1][2])

    def _call_back(self, exchange: wire.Exchange, position: int, /, *arguments: Any, **keywords: Any) -> Any:
        result = decode(_read(exchange(pickle.dumps(wire.Callback(position, _plain(arguments), _plain(keywords))))))
        if not self._is_modest(result):
            raise ValueError("not like the cases")
        return result

    def _is_modest(self, arguments: Any) -> bool:
        strings, largest = self._known
        values = [leaf.numpy() if is_tensor(leaf) else leaf for leaf in leaves(arguments)]
        arrays = [leaf for leaf in values if isinstance(leaf, np.ndarray)]
        singles = [leaf for leaf in values if not isinstance(leaf, np.ndarray)]
        longest = max([len(singles), *(length for array in arrays for length in array.shape)])
        return (
            longest * max([len(singles), *(array.size or longest for array in arrays)]) <= MAX_WORK
            and all(array.dtype.kind != "U" or strings.issuperset(array.flat) for array in arrays)
            and all(leaf in strings for leaf in singles if isinstance(leaf, str))
            and all(abs(leaf) <= largest for leaf in singles if isinstance(leaf, int))
        )


def _read(message: bytes) -> Any:
    """What follows the mark of its kind."""
    return json.loads(message[1:MAX_CALL_BYTES])


def _plain(value: Any) -> Any:
    """Only plain data enters the sandbox: a function or an object could carry the solution's code."""
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if is_tensor(value):
        return value.detach().clone()  # a view would be sent with all that it is a view of
    is_numbers = isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject
    if not (is_numbers or value is None or type(value) in (bool, int, float, str)):
        raise TypeError("not plain data")
    return value


class HelperService:
    """Serves one item's calls to its faulty helpers, and notes which it made."""

    def __init__(self, references: References, item: Item, helpers: Collection[str], seconds: float) -> None:
        self._references, self._item, self._seconds = references, item, seconds
        self.helpers = tuple(helpers)
        self.called: dict[str, None] = {}
        self.has_answered = False

    def __call__(self, message: bytes, exchange: wire.Exchange) -> bytes:
        if self._seconds <= 0:
            return _NO_RESULT
        started = time.process_time()
        names, reply = self._references.reply(message, self._seconds, exchange)
        self._seconds -= time.process_time() - started
        if not names or names[0] not in self.helpers:
            return _NO_RESULT
        self.called |= dict.fromkeys(name for name in names if name in self.helpers)
        if not set(names).isdisjoint(
            {*self._item.defines, *self._item.parts}
        ):  # it would get its own result by way of the helper
            return _NO_RESULT
        self.has_answered |= reply != _NO_RESULT
        return reply
