"""Shrink a failing example. Hypothesis shrinks only what it generated, and the fixed sets are large."""

from collections.abc import Callable, Sequence

import numpy as np

from mercer.checks.faults import Example
from mercer.checks.points import Space
from mercer.runtime.halving import halved, least_failing
from mercer.subject.domains import Array
from mercer.subject.simplifying import decimal_places

_ROUNDED_SINGLY = 12  # rows


class Simplifier:
    """Fewer rows, smaller sizes, then rounder coordinates. `fails` ends the search by always saying no."""

    def __init__(self, example: Example, fails: Callable[[Example], bool], space: Space) -> None:
        self.example, self._fails, self._space = example, fails, space
        self._sets = [name for name, value in example.items() if isinstance(value, np.ndarray)]
        self._sizes = [name for name, value in example.items() if type(value) is int]

    def run(self, entry: tuple[int, ...]) -> None:
        """`entry` is where the fault shows. Its two points alone are often enough, and large calls are dear."""
        rows = zip(self._sets, entry, strict=False)
        self._accept({name: self.example[name][[row % self._rows(name)]] for name, row in rows})
        for _ in range(2):  # what one set has lost may let another lose more
            if len(self._sets) > 1 and self._rows(self._sets[0]) == self._rows(self._sets[1]):
                self._drop_rows(*self._sets[:2])  # some faults need the sets square, or equal
            for name in self._sets:
                self._drop_rows(name)
            for name in self._sizes:
                self._lower(name)
        if self._space.discrete:
            return
        for places in decimal_places(self._space.widths):  # a finer rounding leaves alone what a coarser one has done
            self._round(places)

    def _rows(self, name: str) -> int:
        return len(self.example[name])

    def _accept(self, changes: Example) -> bool:
        is_new = any(not np.array_equal(value, self.example[name]) for name, value in changes.items())
        if not is_new or not self._fails({**self.example, **changes}):
            return False
        self.example = {**self.example, **changes}
        return True

    def _drop_rows(self, *names: str) -> None:
        sets = {name: self.example[name] for name in names}

        def fails(kept: Sequence[int]) -> bool:
            return self._accept({name: X[list(kept)] for name, X in sets.items()})

        # The first rows alone are often enough, and bisection finds how many in far fewer calls than halving.
        leading = least_failing(self._rows(names[0]), lambda count: fails(range(count)))
        halved(range(leading), fails)

    def _lower(self, name: str) -> None:
        least_failing(self.example[name], lambda size: self._accept({name: size}))

    def _round(self, places: int) -> None:
        def rounded(X: Array) -> Array:
            return self._space.project(np.round(X, places)) + 0.0

        if self._accept({name: rounded(self.example[name]) for name in self._sets}):
            return
        rows = [(name, row) for name in self._sets for row in range(self._rows(name))]
        for name, row in rows[:_ROUNDED_SINGLY]:
            X = self.example[name].copy()
            X[row] = rounded(X[row])
            self._accept({name: X})
