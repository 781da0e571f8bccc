"""Shrink a failing example. Hypothesis shrinks only what it generated, and the fixed sets are large."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mercer.counterexamples.domains import Array, Box
from mercer.properties.checks.model import Example


def simplest(example: Example, fails: Callable[[Example], bool], box: Box) -> Example:
    """Fewer rows, smaller sizes, then rounder coordinates. `fails` ends the search by always saying no."""
    sets = [name for name, value in example.items() if isinstance(value, np.ndarray)]

    def accept(changes: Example) -> bool:
        nonlocal example
        is_new = any(not np.array_equal(value, example[name]) for name, value in changes.items())
        if better := is_new and fails({**example, **changes}):
            example = {**example, **changes}
        return better

    def drop_rows(names: list[str]) -> None:
        chunk = len(example[names[0]])
        while chunk > 1:
            chunk, start = math.ceil(chunk / 2), 0
            while start < len(example[names[0]]) > chunk:
                if not accept({name: np.delete(example[name], slice(start, start + chunk), axis=0) for name in names}):
                    start += chunk

    def lower(name: str) -> None:
        passing = 0
        while example[name] - passing > 1:
            size = (passing + example[name]) // 2 if passing else 1
            passing = passing if accept({name: size}) else size

    for _ in range(2):
        if len(sets) > 1 and len(example[sets[0]]) == len(example[sets[1]]):
            drop_rows(sets[:2])  # some faults need the sets square, or equal
        for name in sets:
            drop_rows([name])
        for name in [name for name, value in example.items() if isinstance(value, int)]:
            lower(name)
    for rounded in _roundings(box):
        if accept({name: rounded(example[name]) for name in sets}):
            continue
        for name, row in [(name, row) for name in sets for row in range(len(example[name]))][:12]:
            X = example[name].copy()
            X[row] = rounded(X[row])
            accept({name: X})
    return example


def _roundings(box: Box) -> Iterator[Callable[[Array], Array]]:
    """Coarsest first. A later one leaves alone what an earlier one has rounded."""
    first = -math.floor(math.log10(box.widths.max()))
    for digits in (first - 1, first, first + 1, first + 2, first + 3, first + 5, first + 8):
        yield lambda X, digits=digits: box.project(np.round(X, digits)) + 0.0  # type: ignore[misc]
