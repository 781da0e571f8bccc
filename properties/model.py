"""How a property is declared, and how one case of it is judged.

A property turns a case into an experiment: the calls to make, and a judge of their results. The calls never
depend on earlier results, so they can run in another process while the expected values stay in this one.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from mercer.runtime.calls import Call, Functions, Outcome, perform

Case = Mapping[str, Any]  # plain data: arrays, numbers, strings, and lists of these

EXAMPLES = 25  # the fewest drawn cases that `verify` and `grade` try

# Gaps. Float32 keeps seven digits, and an ordinary input may cost it two of them, or now and then four.
FIVE_DIGITS = 1e-5
THREE_DIGITS = 1e-3


class Mismatch(Exception):
    """Raised by a judge, with the fields of a `Failure`."""

    def __init__(
        self,
        message: str,
        *,
        expected: Any = None,
        actual: Any = None,
        kind: str = "wrong_value",
        call: int = 0,
        wrong_entries: Any = None,
        error: str = "",
    ) -> None:
        super().__init__(message)
        self.expected = expected
        self.actual = actual
        self.kind = kind
        self.call = call
        self.wrong_entries, self.error = wrong_entries, error
        self.gap = math.inf
        if expected is not None and wrong_entries is not None and (size := np.abs(expected).max()):
            self.gap = float(np.where(wrong_entries, np.abs(actual - expected), 0).max() / size)


def require_all(checks: Iterable[Callable[[], object]]) -> None:
    """Raise the first plain mismatch, or else the widest, so that one in the last digits hides no other."""
    slight = []
    for check in checks:
        try:
            check()
        except Mismatch as found:
            if not found.gap <= THREE_DIGITS:
                raise
            slight.append(found)
    if slight:
        raise max(slight, key=lambda found: found.gap)


@dataclass(frozen=True)
class Experiment:
    calls: tuple[Call, ...]
    judge: Callable[..., None]  # takes one finite float64 array for each call; raises Mismatch


@dataclass(frozen=True)
class Property:
    name: str  # unique, such as "rbf_kernel.values" or "claim6.primal_equals_dual"
    group: str  # what earns points: a function's name for a contract, or "claim 6"
    statement: str
    needs: tuple[str, ...]
    strategy: SearchStrategy[Case]
    design: Callable[..., Experiment]  # takes a case as keywords
    corners: Callable[[], Sequence[Case]] = tuple  # cases that run before the generated ones, on every seed
    examples: int = EXAMPLES  # distinct cases to draw in `verify` and `grade`
    checks_values: bool = False  # it is a function's main property, which compares its results with the right ones
    is_witness: Callable[[Case], bool] | None = None  # for "there exists": whether a case shows it on the reference
    lecture_calls: Callable[[Case], Sequence[Call]] | None = None  # a case's calls before any course's conventions
    admits: Callable[[Case], bool] | None = None  # whether a case is in the course's narrower domain, if it has one
    simpler: Callable[[Case], Iterable[Case]] = lambda case: ()  # smaller cases to try after a failure


@dataclass(frozen=True)
class Failure:
    property: str
    kind: str  # a calls.Fault, "not_finite", "wrong_shape", "wrong_value", "history", or a runner's own word
    message: str  # follows the function's name: "returned NaN"
    function: str
    calls: tuple[Call, ...] = ()
    expected: Any = None
    actual: Any = None
    call: int = 0  # the position in `calls` of the one to blame
    wrong_entries: Any = None  # a mask over the values compared, where the judge knows it
    error: str = ""  # for the kind "raised", the exception's class
    gap: float = math.inf  # how far a wrong value is from the right one, as a share of the result's size


def call(function: str, **arguments: Any) -> Call:
    """A positional call, written with its arguments' names."""
    return Call(function, tuple(arguments.values()), names=tuple(arguments))


def evaluate(prop: Property, experiment: Experiment, outcomes: Sequence[Outcome]) -> Failure | None:
    """Judge the outcomes of an experiment's calls."""
    try:
        values = [_usable(outcome, position) for position, outcome in enumerate(outcomes)]
        with np.errstate(all="ignore"):  # a wrong answer may overflow the judge's own arithmetic
            experiment.judge(*values)
    except Mismatch as found:
        calls = experiment.calls
        function = calls[found.call].function if calls else "the reference"
        details = found.expected, found.actual, found.call, found.wrong_entries, found.error, found.gap
        return Failure(prop.name, found.kind, str(found), function, calls, *details)
    return None


def try_case(prop: Property, functions: Functions, case: Case) -> Failure | None:
    """Run and judge one case in this process."""
    experiment = prop.design(**case)
    return evaluate(prop, experiment, perform(functions, experiment.calls))


def _usable(outcome: Outcome, position: int) -> Any:
    if outcome.value is None or outcome.fault:
        raise Mismatch(outcome.detail, kind=outcome.fault or "not_numbers", call=position, error=outcome.error)
    if not np.isfinite(outcome.value).all():
        what = "NaN" if np.isnan(outcome.value).any() else "infinity"
        wrong = ~np.isfinite(outcome.value)
        raise Mismatch(f"returned {what}", actual=outcome.result, kind="not_finite", call=position, wrong_entries=wrong)
    return outcome.result
