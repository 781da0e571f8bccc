"""The kernel under test, with every call on it examined."""

import math
import timeit
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.checks.faults import Fault
from mercer.checks.points import EPS, EPS_SINGLE, drawn_pairs, ladder, share_for, spread, toward
from mercer.checks.settings import Settings
from mercer.counterexamples.adapters import Kernel, adapt, fixed_dim, parameters_named_by
from mercer.counterexamples.probe import call_work
from mercer.domains import Array, Box
from mercer.errors import InputError
from mercer.runtime.calls import Call, Outcome, perform

DEFAULT_DIM = 2
_BRIEF_EXAMPLES = 3
_SLOW = 1e-6  # seconds for one entry: vectorised code stays well under this, and a Python loop well over


class Subject:
    """A kernel with one choice of its parameters, on a box. `brief` leaves out the costliest inputs."""

    def __init__(self, kernel: object, settings: Settings, parameters: Mapping[str, Any], brief: bool = False) -> None:
        self.settings, self.parameters, self.brief = settings, parameters, brief
        dim = settings.dim
        if dim is None and np.size(settings.low) == np.size(settings.high) == 1:
            dim = fixed_dim(kernel, parameters) or DEFAULT_DIM
        self.box = Box.of(dim, settings.low, settings.high)
        self.kernel = adapt(kernel, spread(self.box, 9), style=settings.style, parameters=parameters)
        self.work = 0.0  # nominal seconds spent in the kernel
        self._gave_single = False  # has a result come back as float32?
        self.proven_gap = 0.0  # of a disagreement that the running check has already told from rounding
        self._kept: list[object] = []

    def __call__(self, X: Array, Z: Array) -> Array:
        """k(X, Z), on two separate arrays."""
        return self.call(self.kernel.matrix, "k(X, Z)", {"X": X, "Z": Z.view()}, (len(X), len(Z)))

    def call(
        self,
        function: Callable[..., Any],
        source: str,
        inputs: Mapping[str, Array],
        *shapes: tuple[int, ...],
        finite: bool = True,
    ) -> Array:
        """The result, if it is finite, has one of the shapes and leaves the arguments alone. Else raises `Fault`."""
        (outcome,) = self.perform(function, [Call("k", tuple(inputs.values()), names=tuple(inputs))])
        value = outcome.value
        if value is None:
            shown = dict.fromkeys([source, *inputs] if outcome.fault == "changed_argument" else [source])
            raise Fault(outcome.fault or "not_numbers", f"{source} {outcome.detail}", inputs, shown)
        if shapes and value.shape not in shapes:
            raise Fault("wrong_shape", f"{source} has shape {value.shape}, not {shapes[0]}", inputs, {source: value})
        if finite and not np.isfinite(value).all():
            index = tuple(map(int, np.argwhere(~np.isfinite(value))[0]))
            what = "NaN" if np.isnan(value[index]) else "infinite"
            if inputs.keys() == {"X", "Z"} and np.array_equal(inputs["X"][index[0]], inputs["Z"][index[1]]):
                what += " for two equal points, as on the diagonal of k(X, X)"
            message = f"{source} is not finite: entry {list(index)} is {what}"
            raise Fault("not_finite", message, inputs, {source: value}, entry=index)
        return value

    def perform(self, function: Callable[..., Any], calls: list[Call]) -> list[Outcome]:
        refusals: list[InputError] = []
        aliased: list[bool] = []

        def watched(*sets: Array) -> Any:
            if sets[0].size + sets[-1].size < 1000:
                self._kept.append(sets)  # no id is then reused, so a cache keyed by id fails only where that is tested
            try:
                result = function(*sets)
            except InputError as error:
                refusals.append(error)
                raise
            if isinstance(result, np.ndarray):
                self._gave_single |= result.dtype == np.float32 and sets[0].dtype == np.float64
                aliased.extend(np.may_share_memory(result, X) for X in sets)
            return result

        self.work += sum(call_work(len(call.args[0]) * len(call.args[-1]), self.box.dim) for call in calls)
        outcomes = perform({"k": watched}, calls)
        if refusals:
            raise refusals[0]
        if any(aliased) and outcomes[0].value is not None:
            inputs = dict(zip("XZ", calls[0].args, strict=False))
            source = "k(X, Z)" if function is self.kernel.matrix else "the result"
            message = f"{source} shares memory with an argument, so a later change to one changes the other"
            shown = {"[np.shares_memory(k(X, Z), A) for A in (X, Z)]": None} if len(inputs) == 2 else {}
            raise Fault("aliased", message, inputs, shown)
        return outcomes

    @cached_property
    def drawn(self) -> list[tuple[Array, Array]]:
        """The pairs of sets that Hypothesis generated."""
        pairs = drawn_pairs(tuple(self.box.low), tuple(self.box.high), self.settings.examples, self.settings.seed)
        return [(X.copy(), Z.copy()) for X, Z in pairs[: _BRIEF_EXAMPLES if self.brief else None]]

    def _ordinary(self, share: float = 0.0) -> Array:
        """Entries for points in general position, some of them close together. `share` moves the first set a little."""
        X = spread(self.box, 12)
        Z = np.vstack([X, ladder(self.box, X[0], 1e-9, 7.3)])
        (outcome,) = self.perform(self.kernel.matrix, [Call("k", (toward(self.box, X, X[::-1], share), Z))])
        usable = outcome.value is not None and outcome.value.shape == (len(X), len(Z))
        return np.nan_to_num(np.asarray(outcome.value), posinf=0, neginf=0) if usable else np.zeros(1)

    @cached_property
    def typical(self) -> float:
        """The size of the kernel's larger values on the box."""
        return float(np.abs(self._ordinary()).max())

    @cached_property
    def _fits_single(self) -> bool:
        """Do the values use most of float32's 24 bits, and no more? Counts and halves use fewer."""
        mantissas = np.frexp(self._ordinary())[0]
        return bool((mantissas * 2**16 % 1).any() and not (mantissas * 2**24 % 1).any())

    @cached_property
    def _ignores_last_bits(self) -> bool:
        """Do most entries that answer to a move of the points stay the same, to the bit, under a far smaller one?"""
        share = share_for(self.box, 100 * EPS_SINGLE, 0.01)
        if share * 1e-7 < share_for(self.box, 16 * EPS, 1.0):
            return False  # so far from the origin, float64 ignores the smaller move too
        here, near, nearer = (self._ordinary(share * scale) for scale in (0, 1, 1e-7))
        answering = np.abs(near - here) > 1e-7 * np.abs(here) + 1e-280
        return bool((answering & (nearer == here)).sum() > answering.sum() / 2)

    @property
    def single(self) -> bool:
        """Has the kernel shown that it works in float32?"""
        return self._fits_single or self._gave_single

    @property
    def coarse(self) -> bool:
        """May it? This is enough to excuse an error, but not to accuse: a kernel with many true steps looks alike."""
        return self.single or self._ignores_last_bits

    @cached_property
    def entry_cost(self) -> float:
        """Seconds for one entry. A nominal figure, the same everywhere, unless the kernel is plainly slower."""
        nominal = call_work(2**20, self.box.dim) / 2**20
        overhead = self._seconds(8)
        measured = (self._seconds(24) - overhead) / (24**2 - 8**2)
        if _SLOW < measured < 16 * _SLOW:  # jitter in a call's fixed cost could account for that much
            measured = (self._seconds(64) - overhead) / (64**2 - 8**2)
        return max(nominal, _SLOW * 2.0 ** math.ceil(math.log2(measured / _SLOW))) if measured > _SLOW else nominal

    def _seconds(self, rows: int) -> float:
        """The least of several times for one call, since a busy machine only ever adds to them."""
        X = spread(self.box, rows)
        call = partial(self.perform, self.kernel.matrix, [Call("k", (X, X.copy()))])
        return min(timeit.repeat(call, repeat=3, number=1))

    @property
    def slow(self) -> bool:
        return self.entry_cost > _SLOW

    def rows_within(self, seconds: float) -> int:
        """The side of the square matrix that takes about this long."""
        return math.isqrt(int(seconds / self.entry_cost))

    @cached_property
    def block(self) -> int:
        """How many rows a routine call gets."""
        return min(max(self.rows_within(0.004), 16), 64 if self.brief else 200)

    @cached_property
    def reference(self) -> Kernel:
        """The reference, given those of the kernel's parameters that it names."""
        reference, points = self.settings.reference, spread(self.box, 9)
        parameters = parameters_named_by(reference, self.parameters)
        try:
            return adapt(reference, points, parameters=parameters)
        except InputError:
            return adapt(reference, points, style=self.settings.style, parameters=parameters)
