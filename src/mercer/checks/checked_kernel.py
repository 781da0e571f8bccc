"""The kernel under test, with what the checks need to know about it: its size, its precision and its cost."""

import math
import timeit
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.checks.calling import Caller, Copy, by_columns, by_rows
from mercer.checks.points import drawn_pairs, ladder, share_for, spread, toward
from mercer.checks.preparing import kernel_on, space_for
from mercer.checks.settings import Settings
from mercer.checks.white_noise import is_white_noise
from mercer.checks.whole_compiling import compiled_whole, is_from_jax
from mercer.counterexamples.adapters import Kernel, parameters_named_by
from mercer.errors import InputError
from mercer.runtime.limits import Limit
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.thresholds import EPS, EPS_SINGLE, SMALL_MOVE
from mercer.subject.unlisted_items import refuse_item_kernel

_BRIEF_EXAMPLES = 3
_ALIKE = 16 * EPS_SINGLE  # of the kernel's size: compiled whole, it may round in another order
_SLOW = 1e-6  # seconds for one entry: vectorised code stays well under this, and a Python loop well over
_ROUTINE = 0.004  # seconds for a routine call
_TIMED_ROWS, _QUICKER = 64, 1.2  # a layout is worth using if it is this many times as quick on this many rows
_COMPARED_ROWS = 350  # in both layouts; a default search has no larger set
_FEW_AXES = 32  # with more, the inner loops are long as it is


class CheckedKernel(Caller):
    """A kernel with one choice of its parameters, on a domain. `brief` leaves out the costliest inputs."""

    def __init__(
        self, kernel: object, settings: Settings, parameters: Mapping[str, Any], limit: Limit, brief: bool = False
    ) -> None:
        limit.renew()
        space = space_for(kernel, settings, parameters)
        if not (space.discrete or brief):
            refuse_item_kernel(kernel, parameters)
        super().__init__(kernel_on(space, kernel, settings, parameters, limit), space, limit, settings.patience)
        self.original, self.settings, self.parameters, self.brief = kernel, settings, parameters, brief
        self.proven_gap = 0.0  # of a disagreement that the running check has already told from rounding
        self.memo: dict[str, Any] = {}  # what a check has measured once, by a name of its own
        self.remarks: dict[str, str] = {}  # what a check that passes wants the user to know
        self.compiles = False  # again for each shape
        self.adds_noise = self._adds_noise()
        if self.adds_noise:
            self.kernel = self._with(parameters)

    def _adds_noise(self) -> bool:
        """Does it add white noise when its sets are equal, and not only when they are one array?"""
        if not self.kernel.style.endswith("matrix function"):
            return False
        origin = self.space.project(np.zeros(self.space.dim))  # where a growing kernel's own values hide it least
        X = np.vstack([origin, spread(self.space, 7)])
        with suppress(KernelFault):
            return is_white_noise(self.flat(self(X, X)), self.flat(self(X, np.vstack([X, X[:1]]))[:, :-1]))
        return False

    def _with(self, parameters: Mapping[str, Any]) -> Kernel:
        return kernel_on(self.space, self.original, self.settings, parameters, self.limit, self.kernel, self.adds_noise)

    def compile_whole(self) -> None:
        """For a JAX function, once it is known to repeat its answers."""
        self.compiles = is_from_jax(self.last_result) and not self.space.has_items
        # Compiled whole, it takes any points as float32, which would hide what another dtype costs.
        if self.compiles and not (self.settings.dtypes or self.space.discrete):
            with suppress(KernelFault):
                K = self.matrix_of(compiled := compiled_whole(self.kernel.matrix), "k(X, Z)", *self._ordinary_sets())
                if K.shape == self.ordinary.shape and np.abs(K - self.ordinary).max() <= _ALIKE * self.typical:
                    self.stand_in = compiled

    def at(self, parameters: Mapping[str, Any]) -> Callable[[Array, Array], Array]:
        """k(X, Z) with other parameters."""
        if (key := f"at {parameters!r}") not in self.memo:
            self.memo[key] = self._with(parameters)
        return partial(self.matrix_of, self.memo[key].matrix, "k(X, Z)")

    def for_users(self, X: Any, Z: Any) -> Array:
        """k(X, Z) on points or items as the user knows them."""
        return self(self.space.encoded(X), self.space.encoded(Z))

    @cached_property
    def drawn(self) -> Sequence[tuple[Array, Array]]:
        """The pairs of sets that Hypothesis generated."""
        self.limit.renew()
        return drawn_pairs(self.space, self.settings.examples, self.settings.seed)[
            : _BRIEF_EXAMPLES if self.brief else None
        ]

    def _ordinary_sets(self, share: float = 0.0) -> tuple[Array, Array]:
        """Points in general position, some of them close together. `share` moves the first set a little."""
        X = spread(self.space, 12)
        return toward(self.space, X, X[::-1], share), np.vstack([X, ladder(self.space, X[0], 1e-9, 7.3)])

    def _ordinary(self, share: float = 0.0) -> Array:
        X, Z = self._ordinary_sets(share)
        try:
            K = self.call(
                self.kernel.matrix, "k(X, Z)", {"X": X, "Z": Z}, self.flat_shape(len(X), len(Z)), finite=False
            )
        except KernelFault:
            return np.zeros(self.shape(1, 1))
        return self.in_blocks(np.nan_to_num(K, posinf=0, neginf=0))

    @cached_property
    def ordinary(self) -> Array:
        return self._ordinary()

    @cached_property
    def typical(self) -> float:
        """The size of the kernel's larger values on the domain."""
        return float(np.abs(self.ordinary).max())

    @cached_property
    def _fits_single(self) -> bool:
        """Do the values use most of float32's 24 bits, and no more? Counts and halves use fewer."""
        mantissas = np.frexp(self.ordinary)[0]
        return bool((mantissas * 2**16 % 1).any() and not (mantissas * 2**24 % 1).any())

    @cached_property
    def _ignores_last_bits(self) -> bool:
        """Do most entries that answer to a move of the points stay the same, to the bit, under a far smaller one?"""
        share = share_for(self.space, SMALL_MOVE, 0.01)
        if self.space.discrete or share * 1e-7 < share_for(self.space, 16 * EPS, 1.0):
            return False  # so far from the origin, float64 ignores the smaller move too
        here, near, nearer = self.ordinary, self._ordinary(share), self._ordinary(share * 1e-7)
        answering = np.abs(near - here) > 1e-7 * np.abs(here) + 1e-280
        answering[np.diag_indices(len(here))] = False  # a smooth kernel is level where its points are equal
        return bool((answering & (nearer == here)).sum() > answering.sum() / 2)

    @property
    def single(self) -> bool:
        """Has the kernel shown that it works in float32?"""
        return self._fits_single or self.gave_single

    @property
    def coarse(self) -> bool:
        """May it? This is enough to excuse an error, but not to accuse: a kernel with many true steps looks alike."""
        return self.single or self._ignores_last_bits

    @cached_property
    def pair_cost(self) -> float:
        """Seconds for one pair. A nominal figure, the same everywhere, unless the kernel is plainly slower."""
        nominal, slow = self.work_for(2**20) / 2**20, _SLOW * self.outputs**2
        if self.space.has_items:
            return max(nominal, 64 * slow)  # they are seldom quicker, and timing would evaluate pairs again
        overhead = self._seconds(8)
        measured = (self._seconds(24) - overhead) / (24**2 - 8**2)
        if slow < measured < 16 * slow:  # jitter in a call's fixed cost could account for that much
            measured = (self._seconds(64) - overhead) / (64**2 - 8**2)
        self.expect(measured)
        return max(nominal, slow * 2.0 ** math.ceil(math.log2(measured / slow))) if measured > slow else nominal

    def _seconds(self, rows: int, copy: Copy = by_rows) -> float:
        """The least of several times for one call, since a busy machine only ever adds to them."""
        return min(timeit.repeat(partial(self._bits, spread(self.space, rows), copy), repeat=3, number=1))

    def _bits(self, X: Array, copy: Copy) -> bytes:
        with suppress(KernelFault):
            return self.call(self.kernel.matrix, "k(X, Z)", {"X": X, "Z": X}, finite=False, copy=copy).tobytes()
        return b""

    def layout_for(self, X: Array, Z: Array) -> Copy:
        """How the search should copy these sets for the kernel."""
        return by_columns if max(len(X), len(Z)) <= _COMPARED_ROWS and self.prefers_columns else by_rows

    @cached_property
    def prefers_columns(self) -> bool:
        """Do sets stored column by column get the same answer, to the bit, and sooner?

        Code that broadcasts, as X[:, None] - Z does, then runs its inner loops along the points and not along their
        few coordinates, which is several times as quick.
        """
        if (
            self.kernel.style != "matrix function"
            or not 1 < self.space.dim <= _FEW_AXES
            or self.slow
            or self.brief
            or self.compiles
        ):
            return False
        if self._seconds(_TIMED_ROWS) < _QUICKER * self._seconds(_TIMED_ROWS, by_columns):
            return False
        X = spread(self.space, _COMPARED_ROWS)
        return self._bits(X, by_columns) == self._bits(X, by_rows)

    @property
    def slow(self) -> bool:
        return self.pair_cost > _SLOW * self.outputs**2

    def rows_within(self, seconds: float) -> int:
        """The side of the square matrix that takes about this long."""
        return math.isqrt(int(seconds / self.pair_cost))

    @cached_property
    def block(self) -> int:
        """How many rows a routine call gets."""
        return min(max(self.rows_within(_ROUTINE), 16), 64 if self.brief else 200)

    @cached_property
    def reference(self) -> Kernel:
        """The reference, given those of the kernel's parameters that it names."""
        reference = self.settings.reference
        parameters = parameters_named_by(reference, self.parameters)
        try:
            return kernel_on(
                self.space, reference, replace(self.settings, style="auto"), parameters, self.limit, self.kernel
            )
        except InputError:
            return kernel_on(self.space, reference, self.settings, parameters, self.limit, self.kernel)
