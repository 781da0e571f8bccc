"""Functions that do not take arrays of floats: those that index with whole numbers, and those written for PyTorch."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.subject.libraries import items, styles


@dataclass(frozen=True)
class Conversion:
    of_points: Callable[[Any], Any]
    source: str  # the converted function, as an expression in `kernel`
    of_result: Callable[[Any], Any] = lambda result: result
    context: Callable[[], Any] = nullcontext

    def around(self, function: Any) -> Any:
        @functools.wraps(function, updated=())
        def call(*sets: Any, **parameters: Any) -> Any:
            given = {id(each): self.of_points(each) for each in sets}  # k(X, X) still gets one object twice
            with self.context():
                return self.of_result(function(*(given[id(each)] for each in sets), **parameters))

        return call


def needed_by(function: Any, points: Any) -> Conversion | None:
    """The first with which the function answers, if it does not answer on these points as they are."""

    def answers(function: Any) -> bool:
        return any(styles.array_from(function, each, each) is not None for each in (points, points[0]))

    possible = [] if items.are_items(points) else list(_possible(points))
    if not possible or answers(function):
        return None
    return next((conversion for conversion in possible if answers(conversion.around(function))), None)


def _possible(points: Any) -> Iterator[Conversion]:
    template = "(lambda *sets, **named: kernel(*({} for each in sets), **named){})"
    if points.dtype.kind == "f" and (points == np.rint(points)).all():
        yield Conversion(lambda each: each.astype(int), template.format("each.astype(int)", ""))
    if torch := sys.modules.get("torch"):
        from mercer.subject.libraries.with_torch import one_thread

        for dtype in (torch.float64, torch.float32):
            source = template.format(f"torch.tensor(each, dtype={dtype})", ".detach().numpy()")
            as_tensor = functools.partial(torch.as_tensor, dtype=dtype)
            yield Conversion(as_tensor, source, lambda result: result.detach().numpy(), one_thread)
