"""The properties of an added function: it agrees with the solution, and has those that the instructor states."""

import contextlib
import copy
import inspect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from mercer.errors import InputError
from mercer.grading.added.answers import Answer
from mercer.grading.added.comparing import WORDS, Compare, conformed
from mercer.grading.added.sensitivity import JUMP, NEGLIGIBLE, Habits, symmetries
from mercer.grading.drafting.freedoms import CLOSE
from mercer.properties.model import Case, Experiment, Mismatch, Property
from mercer.properties.runners.wording import arguments
from mercer.runtime.calls import Call, Functions, Outcome, describe, perform
from mercer.runtime.plain_data import Nested, mapped, parts

EXAMPLES = 100  # it has no corners, as the lecture's functions have
MAX_SHOWN = 600  # characters of a case in an error message

Setting = Callable[[], contextlib.AbstractContextManager[None]]  # where the instructor's code runs: see `Shelter.at`


def call_on(pattern: Call, case: Case) -> Call:
    """The arguments go in the pattern's order, whatever the order of the case."""
    if case.keys() != set(pattern.names):
        raise InputError(
            f"the inputs of {pattern.function} must always have the keys {', '.join(pattern.names)}, "
            f"and one case has {', '.join(case)}"
        )
    return replace(pattern, args=tuple(case[name] for name in pattern.names))


def _as_text(call: Call) -> str:
    return ", ".join(f"{name} = {' '.join(text.split())}" for name, text in arguments(call))[:MAX_SHOWN]


@dataclass(frozen=True)
class Solution:
    """The instructor's own code, which runs outside the sandbox."""

    pattern: Call  # without its arguments
    definitions: Functions
    compare: Compare | Sequence[Compare] = "values"
    tolerance: Callable[..., Any] | None = None  # of the arguments: the absolute error allowed
    home: Setting = contextlib.nullcontext
    course: Setting = contextlib.nullcontext  # for the tolerance, which is not part of the solution
    samples: Sequence[Case] = ()
    problems: Sequence[str] = ()  # met while its file was loaded
    rounding: Setting | None = None  # in which it rounds otherwise, to leave out the cases that this would change

    @cached_property
    def _habits(self) -> Habits:
        ordered = ({name: case[name] for name in self.pattern.names if name in case} for case in self.samples)
        values = [(case, value) for case in ordered if (value := self._solve(case)) is not None]
        answers = [Answer(case, value, self.compare, self._solve) for case, value in values]
        if sum(not self._repeats(each) for each in answers) > len(answers) / 2:  # its tolerance would admit anything
            raise InputError(
                f"the solution of {self.pattern.function} gives other results each time. "
                'Pass it a seed among the inputs, give a tolerance, or use compare = "properties"'
            )
        solved = [(each.case, each.arrays, each.hows) for each in answers]
        found = tuple(symmetries(solved, answers[0].solved)) if answers else ()
        return replace(Habits.of(self.samples, [each.arrays for each in answers]), symmetries=found)

    def _repeats(self, answer: Answer, share: float = JUMP) -> bool:
        limits = [share * np.abs(array).max(initial=0) for array in answer.arrays]
        again = answer.solved(answer.case) or []
        loose = replace(answer, tolerances=limits)
        return len(again) == len(limits) and all(itertools.starmap(loose.admits, enumerate(again)))

    def answer(self, case: Case) -> Answer:
        call = call_on(self.pattern, case)
        outcome = self._outcome(call)
        if outcome.value is None or not np.isfinite(outcome.value).all():
            advice = "Mend it, or leave such cases out of the inputs"
            if outcome.error == "NameError" and self.problems:
                advice = f"While its file was loaded: {self.problems[0]}"
            fault = outcome.detail if outcome.value is None else "is not finite"
            raise InputError(f"the solution of {call.function} {fault} on {_as_text(call)}. {advice}")
        ordered = dict(zip(call.names, call.args, strict=True))
        tolerances = self._tolerances(call, outcome.result)
        habits = Habits if self.tolerance else lambda: self._habits
        return Answer(ordered, outcome.result, self.compare, self._solve, tolerances, habits, self.home)

    def _outcome(self, call: Call) -> Outcome:
        with self.home():
            return perform(self.definitions, [call])[0]

    def solves(self, case: Case) -> bool:
        return self._solve(case) is not None

    def can_judge(self, case: Case) -> bool:
        """False on the odd case where the solution fails, or has not converged from a random start.

        A solution that fails on most cases needs mending, and `answer` then says so.
        """
        return self._usual_standard(case)

    @cached_property
    def _usual_standard(self) -> Callable[[Case], bool]:
        steady = [self._is_steady(case) for case in self.samples]
        is_compared_closely = self.tolerance is None and self.compare != "properties"
        if is_compared_closely and sum(steady) > len(steady) / 2:
            return self._is_steady
        return self.solves if sum(map(self.solves, self.samples)) > len(steady) / 2 else lambda case: True

    def _is_steady(self, case: Case) -> bool:
        if (value := self._solve(case)) is None:
            return False
        answer = Answer(case, value, self.compare, self._solve)
        if self.rounding:
            with self.rounding():
                if not self._repeats(answer, CLOSE):
                    return False
        return self._repeats(answer, NEGLIGIBLE)

    def _solve(self, case: Case) -> Nested | None:
        outcome = self._outcome(call_on(self.pattern, case))
        return outcome.result if outcome.value is not None and np.isfinite(outcome.value).all() else None

    def _tolerances(self, call: Call, value: Nested) -> list[Any] | None:
        """The instructor gives one for everything, or one for each part."""
        if self.tolerance is None:
            return None
        try:
            with self.course():
                given = _applied(self.tolerance, call)
            if not (isinstance(given, tuple | dict) and isinstance(value, tuple | dict)):
                given = mapped(lambda _: given, value) if isinstance(value, tuple | dict) else np.asarray(given)
            pairs = zip(parts(conformed(given, value)), parts(value), strict=True)
            return [np.broadcast_to(each, array.shape).astype(np.float64) for (_, each), (_, array) in pairs]
        except Exception as error:  # the instructor's own code
            raise InputError(f"the tolerance of {call.function} raised {describe(error)}") from None


def _applied(function: Callable[..., Any], call: Call, *first: Any) -> Any:
    """With copies of the call's arguments: by name if the function uses their names, and otherwise in order."""
    given = copy.deepcopy(dict(zip(call.names, call.args, strict=True)))
    if set(list(inspect.signature(function).parameters)[len(first) :]) >= given.keys():
        return function(*first, **given)
    return function(*first, *given.values())


def solution_contract(
    pattern: Call, given: SearchStrategy[Case], answer: Callable[[Case], Answer], compare: Compare | Sequence[Compare]
) -> Property:
    """The function agrees with the solution."""

    def design(**case: Any) -> Experiment:
        return Experiment((call_on(pattern, case),), answer(case))

    freedoms = [
        WORDS[word] for word in dict.fromkeys([compare] if isinstance(compare, str) else compare) if word in WORDS
    ]
    freedom = f" up to {' and '.join(freedoms)}" if freedoms else ""
    statement = f"It agrees with the course's solution{freedom}, and leaves its arguments unchanged."
    name = pattern.function
    return Property(f"{name}.values", name, statement, (name,), given, design, examples=EXAMPLES, checks_values=True)


def stated_property(
    pattern: Call, given: SearchStrategy[Case], holds: Callable[..., Any], solution: Solution | None, course: Setting
) -> Property:
    """`holds(result, *arguments)` is true, or returns None and raises nothing. Its docstring is the statement."""
    statement = " ".join((holds.__doc__ or holds.__name__.replace("_", " ")).split())
    name = pattern.function

    def objection(result: Nested, call: Call) -> str | None:
        try:
            with course():
                verdict = _applied(holds, call, mapped(np.array, result))
            return None if verdict is None or np.all(verdict) else "is false"
        except Exception as error:  # a result of the wrong shape can raise anything
            return f"raised {describe(error)}"

    def design(**case: Any) -> Experiment:
        call = call_on(pattern, case)
        right = None if solution is None else solution.answer(case).value
        # A faulty property would cost every student the points.
        if right is not None and (reason := objection(right, call)):
            raise InputError(f"the property {holds.__name__} {reason} for the solution of {name}, on {_as_text(call)}")

        def judge(result: Nested) -> None:
            with contextlib.suppress(Mismatch):  # a list in place of the solution's tuple is no fault
                result = result if right is None else conformed(result, right)
            if objection(result, call):
                raise Mismatch(f"breaks the property: {statement}", actual=result)

        return Experiment((call,), judge)

    return Property(f"{name}.{holds.__name__}", name, statement, (name,), given, design, examples=EXAMPLES)
