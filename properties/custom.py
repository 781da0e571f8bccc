"""Contracts for a function that a course adds, from the instructor's solution."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from mercer.kernels.arguments import Array
from mercer.kernels.errors import InputError
from mercer.properties.bounds import Expected
from mercer.properties.calls import perform
from mercer.properties.model import Case, Experiment, Mismatch, Property, call

# The solution's own sensitivity sets the tolerance: a right method is exact for inputs this near the given ones.
# It is far above float64's rounding, so as to admit less stable methods, and below float32's.
NUDGE = 1e-10


def solution_contract(
    function: str,
    solution: Callable[..., object],
    given: SearchStrategy[Case],
    tolerance: Callable[..., Any] | None = None,
) -> Property:
    """The function agrees with `solution`. `given` draws its arguments by name, in order.

    `tolerance` takes the same arguments and returns the absolute error allowed.
    """

    def solve(case: Case) -> Array:
        outcome = perform({function: solution}, [call(function, **case)])[0]
        if outcome.value is None or not np.isfinite(outcome.value).all():
            raise InputError(f"the solution of {function} {outcome.detail or 'is not finite'} on {dict(case)}")
        return outcome.value

    def design(**case: Any) -> Experiment:
        value = solve(case)
        if tolerance is not None:
            allowed = tolerance(*case.values())
        else:
            nearby = perform({function: solution}, [call(function, **other) for other in _nudged(case)])
            moves = [
                abs(near.value - value) for near in nearby if np.shape(near.value) == value.shape and not near.fault
            ]
            allowed = NUDGE * np.abs(value).max(initial=0) + 4 * np.nanmax([np.zeros_like(value), *moves], initial=0)
        return Experiment((call(function, **case),), Expected.within(value, allowed).require)

    statement = "It agrees with the course's solution, and leaves its arguments unchanged."
    return Property(f"{function}.values", function, statement, (function,), given, design)


def stated_property(contract: Property, holds: Callable[..., object]) -> Property:
    """`holds(result, *arguments)` is true, or raises no AssertionError. Its docstring is the statement."""
    statement = " ".join((holds.__doc__ or holds.__name__.replace("_", " ")).split())

    def design(**case: Any) -> Experiment:
        def judge(result: Array) -> None:
            try:
                verdict = holds(result.copy(), *(np.copy(v) if isinstance(v, np.ndarray) else v for v in case.values()))
            except (AssertionError, ValueError, IndexError, TypeError):  # a result of the wrong shape raises these
                verdict = False
            if verdict is not None and not np.all(verdict):  # type: ignore[call-overload]
                raise Mismatch(f"breaks the property: {statement}", actual=result)

        return Experiment((call(contract.group, **case),), judge)

    return replace(contract, name=f"{contract.group}.{holds.__name__}", statement=statement, design=design)


def _nudged(case: Mapping[str, Any]) -> Iterator[Case]:
    """Each float argument moved alone, up and down, by a share of its own largest entry."""
    rng = np.random.default_rng(0)
    for name, value in case.items():
        if np.asarray(value).dtype.kind == "f":
            step = NUDGE * np.abs(value).max(initial=0) * rng.uniform(0.5, 1, np.shape(value))
            signs = rng.choice([-1, 1], np.shape(value))
            yield from ({**case, name: value + move} for move in (step, -step, signs * step))
