"""Calls on the kernel under test. Each one is examined, and none may hang."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mercer.checks.points import Space
from mercer.counterexamples.adapters import Kernel
from mercer.errors import InputError
from mercer.runtime.calls import describe
from mercer.runtime.limits import Limit, TimedOut
from mercer.runtime.plain_data import NotNumbers, as_array
from mercer.subject.calling import KernelFault, call_work, is_finite
from mercer.subject.domains import Array

_KEPT_NUMBERS = 1000  # arguments smaller than this are kept alive for the whole run
_BUSY = 20  # times its expected time, which a call may take on a busy machine
_SHOWN_CHARACTERS = 400  # of the inputs on which a call hung

Copy = Callable[[Array], Array]
by_rows: Copy = np.ndarray.copy


def by_columns(X: Array) -> Array:
    return X.copy("F")


def diagonal(K: Array) -> Array:
    """k(x, x) for each point of a square matrix: a number, or a p × p block."""
    return K[np.arange(len(K)), np.arange(len(K))]


class Caller:
    """With p outputs a matrix has shape (n, m, p, p), so that its first two axes always go with the points."""

    def __init__(self, kernel: Kernel, space: Space, limit: Limit, patience: float) -> None:
        self.kernel, self.space, self.limit, self.outputs = kernel, space, limit, kernel.outputs
        self.work = 0.0  # nominal seconds spent in the kernel
        self.gave_single = False  # has a result come back as float32?
        self.last_sets: tuple[Array, ...] = ()  # to name the call that hung
        self.last_result: object = None  # as the code returned it
        self.stand_in: Callable[..., Any] | None = None  # a quicker form of the kernel, which may clear but not accuse
        self._patience, self._patience_per_pair = patience, 0.0  # seconds
        self._kept: list[object] = []
        self._dim = space.dim

    def __call__(self, X: Array, Z: Array) -> Array:
        """k(X, Z), on two separate arrays. No answer is reused: a faulty cache shows only in a series of calls."""
        return self.matrix_of(self.stand_in or self.kernel.matrix, "k(X, Z)", X, Z)

    def matrix_of(self, function: Callable[..., Any], source: str, X: Array, Z: Array, copy: Copy = by_rows) -> Array:
        shape = len(X) * self.outputs, len(Z) * self.outputs
        return self.in_blocks(self.call(function, source, {"X": X, "Z": Z}, shape, copy=copy))

    def shape(self, n: int, m: int) -> tuple[int, ...]:
        return (n, m) if self.outputs == 1 else (n, m, self.outputs, self.outputs)

    def flat_shape(self, *lengths: int) -> tuple[int, ...]:
        """As the kernel returns it, point by point."""
        return lengths if self.outputs == 1 else tuple(length * self.outputs for length in lengths)

    def in_blocks(self, flat: Array) -> Array:
        """(n p, m p, …) as (n, m, p, p, …)."""
        if (p := self.outputs) == 1:
            return flat
        return flat.reshape(-1, p, flat.shape[1] // p, p, *flat.shape[2:]).swapaxes(1, 2)

    def flat(self, K: Array) -> Array:
        return K if self.outputs == 1 else K.swapaxes(1, 2).reshape(self.flat_shape(*K.shape[:2]))

    def flat_source(self, X: str, Z: str) -> str:
        """In a script, `k` gives blocks and `matrix` the kernel's own layout."""
        return f"{'k' if self.outputs == 1 else 'matrix'}({X}, {Z})"

    def blocks_source(self, flat: str) -> str:
        p = self.outputs
        return flat if p == 1 else f"np.reshape({flat}, (len(X), {p}, len(Z), {p})).swapaxes(1, 2)"

    def call(
        self,
        function: Callable[..., Any],
        source: str,
        inputs: Mapping[str, Array],
        *shapes: tuple[int, ...],
        finite: bool = True,
        copy: Copy = by_rows,
    ) -> Array:
        """The result, if it is finite, has one of the shapes and leaves the arguments alone."""
        given = [*map(copy, inputs.values())]
        if given[0].size + given[-1].size < _KEPT_NUMBERS:
            self._kept.append(given)  # no id is then reused, so a cache keyed by id fails only where that is tested
        self.work += self.work_for(len(given[0]) * len(given[-1]))
        self.begin(*given)
        try:
            self.last_result = result = function(*given)
        except (KernelFault, InputError, TimedOut, KeyboardInterrupt):  # these were not raised by the kernel itself
            raise
        except BaseException as error:
            raise KernelFault("raised", f"{source} raised {describe(error)}", inputs, {source: None}) from None
        for (name, before), after in zip(inputs.items(), given, strict=True):
            if after.tobytes() != before.tobytes() or after.shape != before.shape:
                message = f"{source} changed its argument {name} in place"
                raise KernelFault("changed_argument", message, inputs, dict.fromkeys([source, *inputs]))
        value = self._as_numbers(result, source, inputs, given)
        if shapes and value.shape not in shapes:
            message = f"{source} has shape {value.shape}, not {shapes[0]}{self._outputs_hint(value.shape, shapes[0])}"
            raise KernelFault("wrong_shape", message, inputs, {source: value})
        if finite and not is_finite(value):
            raise self._not_finite(source, inputs, self.in_blocks(value) if shapes and value.ndim == 2 else value)
        return value

    def _as_numbers(self, result: object, source: str, inputs: Mapping[str, Array], given: list[Array]) -> Array:
        if isinstance(result, np.ndarray):
            self.gave_single |= result.dtype.char + given[0].dtype.char == "fd"  # float32 from float64
            is_own = result.base is None and result is not given[0] and result is not given[-1]
            if not is_own and any(np.may_share_memory(result, X) for X in given):
                message = f"{source} shares memory with an argument, so a later change to one changes the other"
                shown = {"[np.shares_memory(k(X, Z), A) for A in (X, Z)]": None} if source == "k(X, Z)" else {}
                raise KernelFault("aliased", message, inputs, shown)
            if type(result) is np.ndarray and result.dtype == float:  # nearly always
                return result.copy()
        try:
            return as_array(result, lambda: max(float(np.abs(X).max()) for X in given))
        except NotNumbers as found:
            raise KernelFault("not_numbers", f"{source} returned {found}", inputs, {source: None}) from None

    def _outputs_hint(self, shape: tuple[int, ...], expected: tuple[int, ...]) -> str:
        if self.outputs > 1 or len(expected) != 2 or len(shape) < 2:
            return ""
        p = shape[-1] if len(shape) == 4 else shape[0] // expected[0]
        fits = p > 1 and shape in ((expected[0] * p, expected[1] * p), (*expected, p, p))
        return f"; if it has {p} outputs, pass outputs={p} (--outputs {p})" * fits

    def _not_finite(self, source: str, inputs: Mapping[str, Array], value: Array) -> KernelFault:
        index = tuple(map(int, np.argwhere(~np.isfinite(value))[0]))
        what = "NaN" if np.isnan(value[index]) else "infinite"
        if inputs.keys() == {"X", "Z"} and np.array_equal(inputs["X"][index[0]], inputs["Z"][index[1]]):
            what += " for two equal points, as on the diagonal of k(X, X)"
        message = f"{source} is not finite: entry {list(index)} is {what}"
        return KernelFault("not_finite", message, inputs, {source: value}, entry=index)

    def begin(self, *sets: Array) -> None:
        """Call this before each call on the user's code."""
        self.last_sets = sets
        self.limit.seconds = self._patience + self._patience_per_pair * len(sets[0]) * len(sets[-1])
        self.limit.renew()

    def expect(self, seconds_per_pair: float) -> None:
        """So that a large call on a slow kernel is not taken to hang."""
        self._patience_per_pair = _BUSY * max(seconds_per_pair, 0.0)

    def give_up(self) -> str:
        """After `TimedOut`: which call it was."""
        seconds = self.limit.seconds
        self.limit.renew()
        if not self.last_sets:
            return f"the kernel had not returned after {seconds:.0f} s"
        sets = [self.space.decoded(X) for X in self.last_sets]
        shown = " and ".join(repr(X.tolist() if isinstance(X, np.ndarray) else X) for X in sets)
        where = (
            shown if len(shown) <= _SHOWN_CHARACTERS else f"sets of {' and '.join(str(len(X)) for X in sets)} points"
        )
        return f"the kernel had not returned after {seconds:.0f} s, on {where}"

    def work_for(self, pairs: int) -> float:
        return call_work(pairs * self.outputs**2, self._dim)
