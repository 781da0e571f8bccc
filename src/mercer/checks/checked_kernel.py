"""The kernel as the checks call it, with what they need to know about it: its size, its precision and its cost."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.checks.points import Space, drawn_pairs, ladder, share_for, spread, toward
from mercer.checks.settings import Settings
from mercer.checks.white_noise import is_white_noise, with_noise_in_gram_alone
from mercer.counterexamples.adapters import Kernel, fixed_dim, least_dim, parameters_named_by
from mercer.counterexamples.problems import SAMPLE, GivenKernel, Problem
from mercer.deciding import with_guards_read
from mercer.errors import InputError
from mercer.runtime.limits import Limit
from mercer.subject.calling import Caller, Inputs, KernelFault, Shape, as_floats, is_finite, not_finite, wrong_shape
from mercer.subject.cost import CallTimes, call_work
from mercer.subject.domains import Array
from mercer.subject.domains.choosing import domains_for
from mercer.subject.domains.items import Items
from mercer.subject.lending import watched
from mercer.subject.libraries.model import is_complex
from mercer.subject.pairs import PairTable, on_numbers
from mercer.subject.thresholds import EPS, SMALL_MOVE
from mercer.subject.unlisted_items import refuse_item_kernel

DEFAULT_DIM = 2
_BRIEF_EXAMPLES = 3
_KEPT_NUMBERS = 1000  # arguments smaller than this are kept alive for the whole run
_SHOWN_CHARACTERS = 400  # of the inputs on which a call hung
_SLOW = 1e-6  # seconds for one entry: vectorised code stays well under this, and a Python loop well over
_JITTER = 16 * _SLOW  # what a varying fixed cost could add to each entry of a small call
_SLOW_ITEMS = 64 * _SLOW  # they are seldom quicker, and timing would evaluate pairs again
_MANY_PAIRS = 2**20  # so many that a call's fixed cost is nothing beside them
_ROUTINE = 0.004  # seconds for a routine call...
_FEWEST_ROWS, _MOST_ROWS, _MOST_BRIEF_ROWS = 16, 200, 64  # ...within these limits on its rows

Copy = Callable[[Array], Array]
by_rows: Copy = np.ndarray.copy


def diagonal(K: Array) -> Array:
    """k(x, x) for each point of a square matrix: a number, or a p × p block."""
    return K[np.arange(len(K)), np.arange(len(K))]


def space_for(kernel: object, settings: Settings, parameters: Mapping[str, Any]) -> Space:
    """Where nothing else fixes the dimension, it is the kernel's own, or else 2; a sphere's is 3."""
    dim = settings.dim
    has_points = settings.data is not None or settings.items is not None
    has_axes = np.ndim(settings.low) or np.ndim(settings.high)
    if dim is None and not has_points and not has_axes:
        usual = DEFAULT_DIM if settings.sphere is None else DEFAULT_DIM + 1
        dim = fixed_dim(kernel, parameters) or max(usual, least_dim(kernel, parameters))
    places = {name: getattr(settings, name) for name in ("sphere", "data", "columns", "items", "open_ends")}
    (domain,) = domains_for(dim, settings.low, settings.high, **places)
    return Space.of(domain, settings.seed)


class CheckedKernel(Caller):
    """A kernel with one choice of its parameters, on a domain. Each call is examined, and none may hang.

    With p outputs a matrix has shape (n, m, p, p), so that its first two axes always go with the points.
    """

    def __init__(
        self, kernel: object, settings: Settings, parameters: Mapping[str, Any], limit: Limit, brief: bool = False
    ) -> None:
        super().__init__()
        limit.renew()
        self.original = kernel
        self.settings = settings
        self.parameters = parameters
        self.limit = limit
        self.brief = brief  # it leaves out the costliest inputs
        self.space = space_for(kernel, settings, parameters)
        self.work = 0.0  # nominal seconds spent in the kernel
        self.last_sets: tuple[Array, ...] = ()  # to name the call that hung
        self.last_result: object = None  # as the code returned it
        self.stand_in: Callable[..., Any] | None = None  # a quicker form of the kernel, which may clear but not accuse
        self.proven_gap = 0.0  # of a disagreement that the running check has already told from rounding
        self.memo: dict[str, Any] = {}  # what a check has measured once, by a name of its own
        self.remarks: dict[str, str] = {}  # what a check that passes wants the user to know
        self._kept: list[Array] = []
        self._dim = self.space.dim
        self._patience = settings.patience
        if not (self.space.discrete or brief):
            refuse_item_kernel(kernel, parameters)
        given = GivenKernel(kernel, parameters, settings.style, settings.kind, settings.outputs, any_complex=True)
        self.kernel = self._prepared(given, adds_noise=False)
        self.outputs = self.kernel.outputs
        self._refuse_options_for_real_kernels()
        # Through its jaxpr it takes any points as float32, which would hide what another dtype costs.
        if not (settings.dtypes or self.space.discrete):
            self.stand_in = self.kernel.uncompiled
        self.adds_noise = self._adds_noise()
        if self.adds_noise:
            self.stand_in = None
            self.kernel = self._prepared(self._like_it(kernel, parameters, settings.style), adds_noise=True)

    @property
    def given(self) -> GivenKernel:
        return GivenKernel(self.original, self.parameters, self.settings.style, self.settings.kind)

    @cached_property
    def problem(self) -> Problem:
        """As the search takes it. The code's guards are read only once."""
        problem = Problem(self.kernel.matrix, self.space.domain, self.settings.kind, self.outputs)
        return with_guards_read(problem, self.given)

    # Preparing the kernel, and those that it is compared with

    def _prepared(self, given: GivenKernel, *, adds_noise: bool) -> Kernel:
        """It gives real matrices on the space's points."""
        domain = self.space.domain

        def wrap(kernel: Kernel) -> Kernel:
            if adds_noise:
                kernel = with_noise_in_gram_alone(kernel)
            return watched(kernel, self.limit.renew) if self.space.has_items else kernel

        problem, kernel = given.on(domain, spread(self.space, SAMPLE), wrap)
        if isinstance(domain, Items) and isinstance(problem.kernel, PairTable):
            return on_numbers(kernel, problem.kernel, domain)
        return kernel

    def _like_it(self, other: object, parameters: Mapping[str, Any], style: str) -> GivenKernel:
        """Another kernel, which must share this one's outputs."""
        has_two_parts = is_complex(self.kernel)
        outputs = self.outputs // 2 if has_two_parts else self.outputs
        return GivenKernel(other, parameters, style, self.settings.kind, outputs, has_two_parts)

    def _refuse_options_for_real_kernels(self) -> None:
        for name in ("features", "gradient", "input_gradient"):
            if is_complex(self.kernel) and getattr(self.settings, name) is not None:
                raise InputError(
                    f"{self.kernel.name} returns complex numbers, and the option {name} needs a real kernel"
                )

    def _adds_noise(self) -> bool:
        """Does it add white noise when its sets are equal, and not only when they are one array?"""
        if not self.kernel.style.endswith("matrix function"):
            return False
        origin = self.space.project(np.zeros(self.space.dim))  # where a growing kernel's own values hide it least
        X = np.vstack([origin, spread(self.space, 7)])
        with suppress(KernelFault):
            return is_white_noise(self.flat(self(X, X)), self.flat(self(X, np.vstack([X, X[:1]]))[:, :-1]))
        return False

    @property
    def compiles(self) -> bool:
        """Again for each shape."""
        return self.kernel.uncompiled is not None

    @property
    def quickest(self) -> Callable[..., Any]:
        return self.stand_in or self.kernel.matrix

    def at(self, parameters: Mapping[str, Any]) -> Callable[[Array, Array], Array]:
        """k(X, Z) with other parameters."""
        key = f"at {parameters!r}"
        if key not in self.memo:
            given = self._like_it(self.original, parameters, self.settings.style)
            self.memo[key] = self._prepared(given, adds_noise=self.adds_noise)
        return partial(self.matrix_of, self.memo[key].matrix, "k(X, Z)")

    @cached_property
    def reference(self) -> Kernel:
        """The reference, given those of the kernel's parameters that it names."""
        reference = self.settings.reference
        parameters = parameters_named_by(reference, self.parameters)
        try:
            return self._prepared(self._like_it(reference, parameters, "auto"), adds_noise=False)
        except InputError:
            return self._prepared(self._like_it(reference, parameters, self.settings.style), adds_noise=False)

    # Calling it

    def __call__(self, X: Array, Z: Array) -> Array:
        """k(X, Z), on two separate arrays. No answer is reused: a faulty cache shows only in a series of calls."""
        return self.matrix_of(self.quickest, "k(X, Z)", X, Z)

    def matrix_of(self, function: Callable[..., Any], source: str, X: Array, Z: Array, copy: Copy = by_rows) -> Array:
        shape = len(X) * self.outputs, len(Z) * self.outputs
        return self.in_blocks(self.call(function, source, {"X": X, "Z": Z}, shape, copy=copy))

    def for_users(self, X: Any, Z: Any) -> Array:
        """k(X, Z) on points or items as the user knows them."""
        return self(self.space.encoded(X), self.space.encoded(Z))

    def call(
        self,
        function: Callable[..., Any],
        source: str,
        inputs: Inputs,
        *shapes: Shape,
        finite: bool = True,
        copy: Copy = by_rows,
    ) -> Array:
        """The result, if it is finite, has one of the shapes and leaves the arguments alone."""
        given = [*map(copy, inputs.values())]
        if given[0].size + given[-1].size < _KEPT_NUMBERS:
            self._kept += given  # no id is then reused, so a cache keyed by id fails only where that is tested
        self.work += self.work_for(len(given[0]) * len(given[-1]))
        self.begin(*given)
        self.last_result = self.answer(function, given, inputs, source)
        _refuse_tampering(self.last_result, given, inputs, source)
        value = as_floats(self.last_result, inputs, source)
        if shapes and value.shape not in shapes:
            raise wrong_shape(value, shapes[0], inputs, source, advise=self.outputs == 1)
        if finite and not is_finite(value):
            raise not_finite(self.in_blocks(value) if shapes and value.ndim == 2 else value, inputs, source)
        return value

    def begin(self, *sets: Array) -> None:
        """Call this before each call on the user's code."""
        self.last_sets = sets
        self.limit.seconds = self._patience + self.times.allowance(len(sets[0]) * len(sets[-1]))
        self.limit.renew()

    def give_up(self) -> str:
        """After `TimedOut`: which call it was."""
        message = f"the kernel had not returned after {self.limit.seconds:.0f} s"
        self.limit.renew()
        if not self.last_sets:
            return message
        sets = [self.space.decoded(X) for X in self.last_sets]
        shown = " and ".join(repr(X.tolist() if isinstance(X, np.ndarray) else X) for X in sets)
        if len(shown) > _SHOWN_CHARACTERS:
            shown = f"sets of {' and '.join(str(len(X)) for X in sets)} points"
        return f"{message}, on {shown}"

    # The layout of its matrices

    def shape(self, n: int, m: int) -> Shape:
        return (n, m) if self.outputs == 1 else (n, m, self.outputs, self.outputs)

    def flat_shape(self, *lengths: int) -> Shape:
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

    # Its values and its precision

    @cached_property
    def drawn(self) -> Sequence[tuple[Array, Array]]:
        """The pairs of sets that Hypothesis generated."""
        self.limit.renew()
        pairs = drawn_pairs(self.space, self.settings.examples, self.settings.seed)
        return pairs[:_BRIEF_EXAMPLES] if self.brief else pairs

    def _ordinary_sets(self, share: float = 0.0) -> tuple[Array, Array]:
        """Points in general position, some of them close together. `share` moves the first set a little."""
        X = spread(self.space, 12)
        return toward(self.space, X, X[::-1], share), np.vstack([X, ladder(self.space, X[0], 1e-9, 7.3)])

    def _ordinary(self, share: float = 0.0) -> Array:
        X, Z = self._ordinary_sets(share)
        try:
            K = self.call(self.quickest, "k(X, Z)", {"X": X, "Z": Z}, self.flat_shape(len(X), len(Z)), finite=False)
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

    # Its cost

    def work_for(self, pairs: int) -> float:
        return call_work(pairs * self.outputs**2, self._dim)

    @cached_property
    def pair_cost(self) -> float:
        """Seconds for one pair. A nominal figure, the same everywhere, unless the kernel is plainly slower."""
        entries = self.outputs**2
        nominal = self.work_for(_MANY_PAIRS) / _MANY_PAIRS
        if self.space.has_items:
            return max(nominal, _SLOW_ITEMS * entries)
        self.times = CallTimes()  # earlier calls may have been on other functions, such as the reference
        measured = self._timed_on(8, 24) / entries
        if _SLOW < measured < _JITTER:
            measured = self._timed_on(64) / entries
        if measured <= _SLOW:
            return nominal
        doublings = math.ceil(math.log2(measured / _SLOW))  # so that most runs give one figure, and try the same sets
        return max(nominal, _SLOW * entries * 2.0**doublings)

    def _timed_on(self, *sizes: int) -> float:
        """The forecast for one pair, after three calls on sets of each size."""
        for size in sizes:
            for _ in range(3):
                self.bits(spread(self.space, size))
        return self.times.seconds_for(_MANY_PAIRS) / _MANY_PAIRS

    def bits(self, X: Array, copy: Copy = by_rows) -> bytes:
        """Of k(X, X), or none if the call fails."""
        with suppress(KernelFault):
            return self.call(self.quickest, "k(X, Z)", {"X": X, "Z": X}, finite=False, copy=copy).tobytes()
        return b""

    @property
    def slow(self) -> bool:
        return self.pair_cost > _SLOW * self.outputs**2

    def rows_within(self, seconds: float) -> int:
        """The side of the square matrix that takes about this long."""
        return math.isqrt(int(seconds / self.pair_cost))

    @cached_property
    def block(self) -> int:
        """How many rows a routine call gets."""
        return min(max(self.rows_within(_ROUTINE), _FEWEST_ROWS), _MOST_BRIEF_ROWS if self.brief else _MOST_ROWS)


def _refuse_tampering(result: object, given: Sequence[Array], inputs: Inputs, source: str) -> None:
    for (name, before), after in zip(inputs.items(), given, strict=True):
        if after.tobytes() != before.tobytes() or after.shape != before.shape:
            message = f"{source} changed its argument {name} in place"
            raise KernelFault("changed_argument", message, inputs, dict.fromkeys([source, *inputs]))
    if not isinstance(result, np.ndarray):
        return
    is_own = result.base is None and result is not given[0] and result is not given[-1]
    if not is_own and any(np.may_share_memory(result, X) for X in given):
        message = f"{source} shares memory with an argument, so a later change to one changes the other"
        shown = {"[np.shares_memory(k(X, Z), A) for A in (X, Z)]": None} if source == "k(X, Z)" else {}
        raise KernelFault("aliased", message, inputs, shown)
