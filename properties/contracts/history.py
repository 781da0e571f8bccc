"""The contract that no function depends on earlier calls."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer.kernels.arguments import Array

from ..declaring import extended
from ..domain import AXES, in_domain
from ..model import Case, Experiment, Mismatch, Property

_CHANGES = 24  # more than any case has


def repeated(values: Property, given: SearchStrategy[Case]) -> Property:
    """The property `values`, over a run of calls that a cache or a leftover total would get wrong.

    A cache goes wrong when something outside its key changes. So in a corner each argument changes in turn, slightly
    and then much, inside the same array objects, and the first call comes again at the end. A drawn case makes one of
    these changes, the one that `change` picks.
    """

    def design(change: int | None = None, **case: Any) -> Experiment:
        varied = list(_variations(case))
        if change is None:
            steps = [case, *filter(in_domain, varied), case]
        else:
            start = change % len(varied)
            steps = [case, next(filter(in_domain, varied[start:] + varied[:start]), case)]
        parts = [values.design(**step) for step in steps]
        calls = [call for part in parts for call in part.calls]
        width = len(parts[0].calls)

        def judge(*results: Array) -> None:
            for start, part in zip(range(0, len(calls), width), parts, strict=True):
                try:
                    part.judge(*results[start : start + width])
                except Mismatch as found:
                    found.call += start
                    if start and steps[start // width] is case:  # the same arguments got a right answer at first
                        found.kind = "history"
                    raise

        return Experiment((calls[0], *(replace(call, refill=True) for call in calls[1:])), judge)

    return replace(
        values,
        name=f"{values.group}.repeated_calls",
        statement="The result does not depend on earlier calls.",
        strategy=extended(given, change=st.sampled_from(range(_CHANGES))),
        design=design,
        corners=lambda: tuple(islice(values.corners(), 3)),
        checks_values=False,
    )


def _variations(case: Case) -> Iterator[Case]:
    arrays = {id(value): value for value in case.values() if isinstance(value, np.ndarray)}
    for value in {id(value): value for value in case.values() if not isinstance(value, int)}.values():
        nudged = value * (1 - 2.0**-20)  # by less than rounded keys and `allclose` notice
        yield {name: nudged if other is value else other for name, other in case.items()}
    for name, value in case.items():
        if isinstance(value, float):
            yield {**case, name: value / 2 if value > 0.02 or name == "lr" else value + 0.25}
        elif isinstance(value, int):
            yield {**case, name: value - 1 if value > 1 else value + 1}
        elif id(value) in arrays:
            # Reversed, an array keeps its shape, its sum and its norm.
            turned = np.flip(arrays.pop(id(value)), (0, 1) if AXES.get(name) == "nn" else 0).copy()
            if not np.array_equal(turned, value):
                yield {key: turned if other is value else other for key, other in case.items()}
    halves = {id(value): value / 2 for name, value in case.items() if isinstance(value, np.ndarray) and name != "D"}
    yield {name: halves.get(id(value), value) for name, value in case.items()}
