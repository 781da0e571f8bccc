"""Contracts for a function that a course adds, from the instructor's solution."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from mercer.errors import InputError
from mercer.kernels.arguments import Array
from mercer.properties.bounds import Expected
from mercer.properties.model import Case, Experiment, Mismatch, Property, call
from mercer.runtime.calls import Call, Outcome, describe, perform

# The solution's own sensitivity sets the tolerance: a right method is exact for inputs this near the given ones.
# It is far above float64's rounding, so as to admit less stable methods, and below float32's.
NUDGE = 1e-10
# Where the solution is flat or has a kink, as a distance has at 0, a method that expands a square errs by ε or √ε of
# the inputs' size. The second difference over this step is above both there, and only 1e-12 where all is smooth.
BEND = 1e-6


def solution_contract(
    function: str,
    solution: Callable[..., object],
    given: SearchStrategy[Case],
    tolerance: Callable[..., Any] | None = None,
) -> Property:
    """The function agrees with `solution`. `given` draws its arguments by name, in order.

    `tolerance` takes the same arguments and returns the absolute error allowed.
    """

    def design(**case: Any) -> Experiment:
        value = _solve(function, solution, case)
        try:
            allowed = tolerance(*case.values()) if tolerance else _sensitivity(solution, case, value)
            return Experiment((call(function, **case),), Expected.within(value, allowed).require)
        except Exception as error:  # the instructor's own code
            raise InputError(f"the tolerance of {function} raised {describe(error)}") from None

    statement = "It agrees with the course's solution, and leaves its arguments unchanged."
    return Property(f"{function}.values", function, statement, (function,), given, design, share=2)  # it has no corners


def stated_property(
    contract: Property, holds: Callable[..., Any], solution: Callable[..., object] | None = None
) -> Property:
    """`holds(result, *arguments)` is true, or returns None and raises nothing. Its docstring is the statement."""
    statement, function = " ".join((holds.__doc__ or holds.__name__.replace("_", " ")).split()), contract.group

    def objection(result: Array, case: Case) -> str | None:
        try:
            verdict = holds(result.copy(), *copy.deepcopy(tuple(case.values())))
            return None if verdict is None or np.all(verdict) else "is false"
        except Exception as error:  # a result of the wrong shape can raise anything
            return f"raised {describe(error)}"

    def design(**case: Any) -> Experiment:
        # A faulty property would cost every student the points.
        if solution is not None and (reason := objection(_solve(function, solution, case), case)):
            raise InputError(f"the property {holds.__name__} {reason} for the solution of {function}, on {case}")

        def judge(result: Array) -> None:
            if objection(result, case):
                raise Mismatch(f"breaks the property: {statement}", actual=result)

        return Experiment((call(function, **case),), judge)

    return replace(contract, name=f"{function}.{holds.__name__}", statement=statement, design=design)


def _outcome(solution: Callable[..., object], case: Case) -> Outcome:
    return perform({"solution": solution}, [Call("solution", tuple(case.values()), names=tuple(case))])[0]


def _solve(function: str, solution: Callable[..., object], case: Case) -> Array:
    outcome = _outcome(solution, case)
    if outcome.value is None or not np.isfinite(outcome.value).all():
        raise InputError(f"the solution of {function} {outcome.detail or 'is not finite'} on {dict(case)}")
    return outcome.value


def _sensitivity(solution: Callable[..., object], case: Case, value: Array) -> Any:
    """The error allowed to each entry. Each float argument moves alone, by a share of its own largest entry."""

    def change(name: str, step: Any) -> Any:
        moved = _outcome(solution, {**case, name: case[name] + step}).value
        return moved - value if moved is not None and moved.shape == value.shape else np.nan  # outside its domain

    rng, slope, bend = np.random.default_rng(0), 0.0, np.zeros_like(value)
    for name, given in case.items():
        if isinstance(given, float) or (isinstance(given, np.ndarray) and given.dtype.kind == "f"):
            sizes = np.abs(given).max(initial=0) * rng.uniform(0.5, 1, np.shape(given))
            for step in (sizes, sizes * rng.choice([-1, 1], np.shape(given))):
                slope = max(slope, *(_size(change(name, side * NUDGE * step)).max(initial=0) for side in (1, -1)))
                bend = np.maximum(bend, _size(change(name, BEND * step) + change(name, -BEND * step)))
    return NUDGE * np.abs(value).max(initial=0) + 4 * slope + np.minimum(bend, _bend_limit(case, value))


def _bend_limit(case: Case, value: Array) -> float:
    """A jump within the step is no kink: past this, the second difference would excuse a wrong answer."""
    sizes = [np.abs(each).max(initial=0) for each in (value, *case.values()) if isinstance(each, np.ndarray)]
    return float(1e-3 * max(sizes))


def _size(changes: Any) -> Any:
    return np.nan_to_num(np.abs(changes), nan=0, posinf=0)
