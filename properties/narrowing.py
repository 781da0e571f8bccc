"""A course's narrower domain: edges that students need not handle, and tighter limits on sizes and parameters."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.runtime.calls import Call

from .domain import COUNTS, MAX_COORDINATE, MAX_DIM, MAX_ROWS, RANGES, REQUIRED, TANH_OFFSETS, axis_lengths, in_domain
from .edges import EDGES, edges_of_calls
from .model import Case, Property

WIDEST: Mapping[str, tuple[float, float]] = {
    "rows": (1, MAX_ROWS),
    "columns": (1, MAX_DIM),
    "coordinates": (-MAX_COORDINATE, MAX_COORDINATE),
    **{name: span for name, span in RANGES.items() if name != "lr"},  # lr follows the matrix
    "c": TANH_OFFSETS,
}
_POINTS = ("X", "Z", "x")


@dataclass(frozen=True)
class Narrowing:
    """`limits` gives the least and the most of anything in WIDEST, in the lecture's units."""

    without: Collection[str] = ()
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for names, known, what in ((self.without, EDGES, "edge"), (self.limits, WIDEST, "limit")):
            if unknown := [name for name in names if name not in known]:
                raise InputError(f"there is no {what} called {unknown[0]!r}: choose from {', '.join(known)}")
        for name, (low, high) in self.limits.items():
            least, most = WIDEST[name]
            if not max(low, least) <= min(high, most):
                raise InputError(f"{name} from {low:g} to {high:g} leaves nothing of {least:g} to {most:g}")

    def apply(self, prop: Property) -> Property:
        """The property, on the cases whose calls all stay inside the narrower domain."""
        calls_of = prop.lecture_calls
        if calls_of is None or not (self.without or self.limits):
            return prop

        def admits(case: Case) -> bool:
            calls = calls_of(case)
            return all(map(self._keeps_limits, calls)) and edges_of_calls(calls).isdisjoint(self.without)

        def simpler(case: Case) -> Iterator[Case]:
            return filter(admits, prop.simpler(case))

        if prop.is_witness:
            return replace(prop, admits=admits, simpler=simpler)
        return replace(
            prop,
            strategy=prop.strategy.map(self._fitted),
            corners=cache(lambda: tuple(map(self._fitted, prop.corners()))),
            admits=admits,
            simpler=simpler,
        )

    def _fitted(self, case: Case) -> Case:
        """Move each parameter to its nearest limit, or a narrow range would turn nearly every case away."""
        fitted = dict(case)
        for name in (self.limits.keys() & RANGES.keys() & case.keys()) - {"n_components"}:
            moved = min(max(case[name], self.limits[name][0]), self.limits[name][1])
            fitted[name] = round(moved) if name in COUNTS else float(moved)
            if name in ("sigma", "r") and moved != case[name]:  # a kernel says most at distances near its width
                fitted |= _points_scaled(case, moved / case[name])
        return fitted

    def _keeps_limits(self, call: Call) -> bool:
        arguments = dict(zip(call.names, call.args, strict=True))
        if call.function in REQUIRED and not in_domain(arguments):  # a moved parameter can carry a claim out of it
            return False
        lengths = axis_lengths(arguments)
        found: dict[str, Any] = {
            **arguments,
            "rows": [lengths[axis] for axis in "nm" if axis in lengths],
            "columns": [lengths[axis] for axis in "d" if axis in lengths],
            "coordinates": [end(arguments[name]) for name in _POINTS if name in arguments for end in (np.min, np.max)],
        }
        spans = ((found[name], *span) for name, span in self.limits.items() if name in found)
        return all(low <= value <= high for values, low, high in spans for value in np.ravel(values))


def _points_scaled(case: Case, factor: float) -> Case:
    """Arrays that were one object stay one. Points that would leave the domain stay as they are."""
    scaled = {id(case[name]): case[name] * factor for name in _POINTS if name in case}
    if any(np.abs(points).max() > MAX_COORDINATE for points in scaled.values()):
        return {}
    return {name: scaled[id(case[name])] for name in _POINTS if name in case}
