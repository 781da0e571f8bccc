"""Shrink a failing example. Hypothesis shrinks only what it generated, and the fixed sets are large."""

import math
from collections.abc import Callable

import numpy as np

from mercer.checks.faults import Example
from mercer.domains import Array, Box

_EXTRA_DIGITS = (-1, 0, 1, 2, 3, 5, 8)  # beyond the leading digit of the box's width
_ROUNDED_SINGLY = 12  # rows


class Simplifier:
    """Fewer rows, smaller sizes, then rounder coordinates. `fails` ends the search by always saying no."""

    def __init__(self, example: Example, fails: Callable[[Example], bool], box: Box) -> None:
        self.example, self._fails, self._box = example, fails, box
        self._sets = [name for name, value in example.items() if isinstance(value, np.ndarray)]
        self._sizes = [name for name, value in example.items() if isinstance(value, int)]

    def run(self, entry: tuple[int, ...]) -> None:
        """`entry` is where the fault shows. Its two points alone are often enough, and large calls are dear."""
        rows = zip(self._sets, entry, strict=False)
        self._accept({name: self.example[name][[row % self._rows(name)]] for name, row in rows})
        for _ in range(2):
            if len(self._sets) > 1 and self._rows(self._sets[0]) == self._rows(self._sets[1]):
                self._drop_rows(*self._sets[:2])  # some faults need the sets square, or equal
            for name in self._sets:
                self._drop_rows(name)
            for name in self._sizes:
                self._lower(name)
        for extra in _EXTRA_DIGITS:  # a finer rounding leaves alone what a coarser one has done
            self._round(extra - math.floor(math.log10(self._box.widths.max())))

    def _rows(self, name: str) -> int:
        return len(self.example[name])

    def _accept(self, changes: Example) -> bool:
        is_new = any(not np.array_equal(value, self.example[name]) for name, value in changes.items())
        if better := is_new and self._fails({**self.example, **changes}):
            self.example = {**self.example, **changes}
        return better

    def _drop_rows(self, *names: str) -> None:
        chunk = self._rows(names[0])
        while chunk > 1:
            chunk, start = math.ceil(chunk / 2), 0
            while max(start, chunk) < self._rows(names[0]):
                dropped = slice(start, start + chunk)
                if not self._accept({name: np.delete(self.example[name], dropped, axis=0) for name in names}):
                    start += chunk

    def _lower(self, name: str) -> None:
        passing = 0
        while self.example[name] - passing > 1:
            size = (passing + self.example[name]) // 2 if passing else 1
            passing = passing if self._accept({name: size}) else size

    def _round(self, digits: int) -> None:
        def rounded(X: Array) -> Array:
            return self._box.project(np.round(X, digits)) + 0.0

        if self._accept({name: rounded(self.example[name]) for name in self._sets}):
            return
        rows = [(name, row) for name in self._sets for row in range(self._rows(name))]
        for name, row in rows[:_ROUNDED_SINGLY]:
            X = self.example[name].copy()
            X[row] = rounded(X[row])
            self._accept({name: X})
