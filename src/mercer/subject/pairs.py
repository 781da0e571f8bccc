"""A kernel on items as a matrix function on their numbers, which evaluates no pair twice."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.runtime.limits import Budget
from mercer.subject.calling import KernelFault, Subject, real_matrix
from mercer.subject.criteria import Kind
from mercer.subject.domains import Array
from mercer.subject.domains.items import ItemOutputs, Items, numbers_of, points_of
from mercer.subject.libraries.calling_styles import array_from, same_values
from mercer.subject.libraries.model import Kernel
from mercer.subject.result import Outcome

PAIR_WORK = 1e-5  # nominal seconds for a small function in plain Python
_PAIRS_AT_ONCE = 16  # between looks at the budget
_ENTRIES_AT_ONCE = 4096  # in one call of a kernel on lists
_LARGEST = 10**300


class PairTable:
    """Values are kept as the kernel gave them, so that integers and fractions stay exact.

    With several outputs, `on_lists` gives its matrix item by item, and `items` becomes their `ItemOutputs`.
    """

    def __init__(
        self, items: Items, on_lists: Callable[..., Any], pair: Callable[..., Any] | None = None, outputs: int = 1
    ) -> None:
        self.items = items if outputs == 1 else ItemOutputs(items, outputs)
        self.on_lists = on_lists
        self._pair = pair if outputs == 1 else None
        self._outputs = outputs
        self.is_single = False  # has a value come as float32, or coarser?
        self._rows: defaultdict[int, dict[int, Any]] = defaultdict(dict)

    def __call__(self, X: Array, Z: Array, budget: Budget | None = None) -> Any:
        return np.array(self.values(numbers_of(X), numbers_of(Z), budget))

    def diagonal(self) -> Array:
        """The values k(a, a) so far."""
        return np.array([row[number] for number, row in self._rows.items() if number in row], dtype=float)

    def afresh(self, X: Array, Z: Array) -> Any:
        """With several outputs, each item must come with all of them, in order."""
        return self.on_lists(self.items.at(X[:: self._outputs]), self.items.at(Z[:: self._outputs]))

    def has_changed(self, X: Array) -> bool:
        """Does a pairwise function no longer give the values that it gave for these items?"""
        if self._pair is None:
            return False
        known, again = self(X, X), array_from(self.afresh, X, X)
        return again is None or not same_values(known, again)

    def values(self, rows: Sequence[int], columns: Sequence[int], budget: Budget | None = None) -> list[list[Any]]:
        whole = self.items.whole if isinstance(self.items, ItemOutputs) else list
        self._fill(dict.fromkeys(whole(rows), whole(columns)), budget or Budget())
        return [list(map(self._rows[row].__getitem__, columns)) for row in rows]

    def symmetric(self, X: Array, Z: Array, budget: Budget) -> Any:
        """The same if the kernel is symmetric, from half of the pairs: those with the higher number first."""
        if self._pair is None:
            return self(X, Z, budget)
        if Z is not X:
            return self._either_way(numbers_of(X), numbers_of(Z), budget)
        order, places = np.unique(X, return_inverse=True)
        numbers = numbers_of(order)
        wanted = {row: numbers[: at + 1] for at, row in enumerate(numbers)}
        self._fill(wanted, budget)
        lower, matrix = np.tril_indices(len(numbers)), np.empty((len(numbers),) * 2)
        known = [value for row, columns in wanted.items() for value in map(self._rows[row].__getitem__, columns)]
        matrix[lower] = matrix.T[lower] = real_matrix([known], (1, len(known)), X)[0]
        return matrix[places.ravel()][:, places.ravel()]

    def _either_way(self, rows: list[int], columns: list[int], budget: Budget) -> list[list[Any]]:
        wanted = defaultdict(list)
        for row in rows:
            for column in columns:
                wanted[max(row, column)].append(min(row, column))
        self._fill(wanted, budget)
        return [[self._rows[max(row, column)][min(row, column)] for column in columns] for row in rows]

    def _fill(self, wanted: dict[int, Any], budget: Budget) -> None:
        lacking = defaultdict(list)  # rows, by the columns that they lack
        for row, columns in wanted.items():
            if missing := set(columns).difference(self._rows[row]):
                lacking[tuple(sorted(missing))].append(row)
        for columns, rows in lacking.items():
            if self._pair is None:
                self._fill_block(rows, columns, budget)
            else:
                self._fill_pairs(self._pair, rows, columns, budget)

    def _fill_pairs(self, pair: Callable[..., Any], rows: list[int], columns: Sequence[int], budget: Budget) -> None:
        objects = self.items.objects
        for row in rows:
            item, known = objects[row], self._rows[row]
            for at in range(0, len(columns), _PAIRS_AT_ONCE):
                budget.spend(PAIR_WORK * len(some := columns[at : at + _PAIRS_AT_ONCE]))
                for column in some:
                    value = pair(item, objects[column])
                    known[column] = value if type(value) is float else self._number(value, row, column)

    def _fill_block(self, rows: list[int], columns: Sequence[int], budget: Budget) -> None:
        step = max(_ENTRIES_AT_ONCE // len(columns), 1) * self._outputs
        for some in (rows[at : at + step] for at in range(0, len(rows), step)):
            budget.spend(PAIR_WORK * len(some) * len(columns) / self._outputs)
            answer = self.afresh(points_of(some), points_of(columns))
            if np.shape(answer) != (shape := (len(some), len(columns))):
                real_matrix(answer, shape, points_of(dict.fromkeys([*some, *columns])))  # which says what is wrong
            if (array := self._array(answer)).dtype == object:
                for value in array.flat:
                    _within_range(value)
            for row, values in zip(some, array.tolist(), strict=True):
                self._rows[row].update(zip(columns, values, strict=True))

    def _number(self, value: Any, row: int, column: int) -> Any:
        if isinstance(value, float | Fraction) or type(value) is int:
            return value if isinstance(value, float) else _within_range(value)
        if (array := self._array(value)).size != 1 or value is None or array.dtype.kind in "SU":
            detail = f"the kernel returned a {type(value).__name__} that is not one number"
            raise KernelFault("not_numbers", detail, {"X": points_of(dict.fromkeys([row, column]))})
        return array.item()

    def _array(self, answer: Any) -> Any:
        array = np.asarray(answer)
        self.is_single |= array.dtype in (np.float32, np.float16)
        return array


def _within_range(value: Any) -> Any:
    if isinstance(value, int | Fraction) and not -_LARGEST <= value <= _LARGEST:
        raise InputError("the kernel gave a number above 1e300, the limit for the search; choose smaller items")
    return value


class ItemSubject(Subject):
    """With `both_ways`, k(a, b) and k(b, a) are each evaluated. Otherwise one stands for both."""

    domain: Items

    def __init__(self, table: PairTable, budget: Budget, kind: Kind, *, both_ways: bool = False) -> None:
        function = table if both_ways else table.symmetric
        super().__init__(lambda X, Z: function(X, Z, budget), table.items, budget, kind)
        self.table = table

    def seconds_for(self, entries: int) -> float:
        """A set's size says nothing of how many of its pairs are new. The table minds the budget as it goes."""
        return 0.0


class Numbered:
    """The matrix function that the checks use, with one row of X for each item, whatever the outputs.

    A pairwise function sees one pair at a time, so it is asked about no pair twice. One on lists is asked each time.
    """

    def __init__(self, table: PairTable, kernel: Kernel) -> None:
        self.table = table
        self._kernel = kernel

    def __call__(self, X: Array, Z: Array) -> Any:
        if not self._kernel.pair:
            return self.afresh(X, Z)
        try:
            return self.table(self._each_output(X), self._each_output(Z))
        except KernelFault as fault:
            if fault.outcome is not Outcome.WRONG_SHAPE:
                raise
            raise KernelFault("not_numbers", fault.message, {"X": X, "Z": Z}, {"k(X, Z)": None}) from None

    def afresh(self, X: Array, Z: Array) -> Any:
        return self.table.afresh(self._each_output(X), self._each_output(Z))

    def _each_output(self, X: Array) -> Array:
        """The table's number for output a of item i is i·p + a."""
        p = self._kernel.outputs
        return X if p == 1 else (X * p + np.arange(p)).reshape(-1, 1)


def on_numbers(kernel: Kernel, table: PairTable, items: Items) -> Kernel:
    """So that the checks can treat items like the rows of an array."""

    def numbered(function: Callable[[Any], Any]) -> Callable[[Array], Any]:
        return lambda X: function(items.at(X))

    return replace(
        kernel,
        matrix=Numbered(table, kernel),
        gram=numbered(kernel.gram) if kernel.gram else None,
        diag=numbered(kernel.diag) if kernel.diag else None,
    )
