"""The likely mistake in an added function, from how its results differ from the solution's.

A hint is offered only if undoing that mistake makes every result right.
"""

import contextlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from mercer.grading.added.answers import Answer
from mercer.grading.added.comparing import WORDS, aligned
from mercer.kernels.arguments import Array
from mercer.properties.hints.inference import Trial
from mercer.properties.model import Case
from mercer.runtime.plain_data import Nested, parts

FEWEST_RESULTS = 3  # that are wrong: any two numbers differ by a factor
CLOSE = 1e-7  # of the largest entry: undoing a mistake adds rounding of its own
MAX_REORDERED = 4  # parts of a tuple, whose orders are all tried

Undo = Callable[[Array, Answer], Array]


@dataclass(frozen=True)
class _Result:
    answer: Answer
    actual: Nested | None  # None if there were no finite numbers
    is_right: bool


def likely_mistake(trials: Sequence[Trial]) -> str:
    results = [
        _Result(
            answer, None if trial.failure and not _is_numbers(trial) else trial.outcomes[0].result, not trial.failure
        )
        for trial in trials
        if isinstance(answer := trial.experiment.judge, Answer)
    ]
    results.sort(key=lambda each: each.is_right)  # the wrong ones rule most mistakes out at once
    wrong = [each for each in results if not each.is_right]
    if any(trial.failure and trial.failure.kind == "changed_argument" for trial in trials):
        return "You change an argument in place. Work on a copy: the caller still needs the original."
    if sum(each.actual is not None for each in wrong) < FEWEST_RESULTS:
        return ""
    with np.errstate(all="ignore"):
        numbers = [each for each in results if each.actual is not None]
        return next(_reordered(numbers), "") or next(_in_each_part(numbers), "") or next(_misread(results), "")


def _is_numbers(trial: Trial) -> bool:
    return (value := trial.outcomes[0].value) is not None and bool(np.isfinite(value).all())


def _accepts(answer: Answer, actual: Nested) -> bool:
    arrays = answer.arrays_of(actual)
    return arrays is not None and all(_fits(answer, position, array) for position, array in enumerate(arrays))


def _fits(answer: Answer, position: int, actual: Array) -> bool:
    expected = answer.arrays[position]
    if actual.shape != expected.shape or not np.isfinite(actual).all():
        return False
    errors = np.abs(aligned(answer.hows[position], actual, expected) - expected)
    return bool((errors <= CLOSE * np.abs(expected).max(initial=0)).all()) or answer.admits(position, actual)


def _reordered(results: Sequence[_Result]) -> Iterator[str]:
    counts = {len(each.actual) if isinstance(each.actual, tuple) else 0 for each in results}
    if len(counts) == 1 and 1 < (count := counts.pop()) <= MAX_REORDERED:
        for order in list(permutations(range(count)))[1:]:
            if all(_accepts(each.answer, tuple(each.actual[i] for i in order)) for each in results if each.actual):
                yield "The parts of your result are right, but you return them in the wrong order."


def _misread(results: Sequence[_Result]) -> Iterator[str]:
    """Its results are the solution's on other arguments."""

    def fits(result: _Result, change: Callable[[Case], Case]) -> bool:
        answer = result.answer
        try:
            case = {**answer.case, **change(answer.case)}
        except (ArithmeticError, TypeError, ValueError):  # not a number in every case, or none that has a root
            return False
        if (value := answer.solve(case)) is None or result.actual is None:
            return value is None and result.actual is None
        return _accepts(Answer(case, value, answer.compare, answer.solve), result.actual)

    for hint, change in _misreadings(results[0].answer.case):
        if all(fits(each, change) for each in results):
            yield hint


def _misreadings(case: Case) -> Iterator[tuple[str, Callable[[Case], Case]]]:
    def swapped(first: str, second: str, case: Case) -> Case:
        return {first: case[second], second: case[first]}

    def changed(name: str, change: Callable[[Any], Any], case: Case) -> Case:
        return {name: change(case[name])}

    for first, second in combinations(case, 2):
        hint = f"You use {first} in place of {second}, and {second} in place of {first}: check their order."
        yield hint, partial(swapped, first, second)
    for name, value in case.items():
        for text, change in _MISREADINGS.get(type(value), {}).items():
            yield f"Your result is the right one for {text.format(name)}.", partial(changed, name, change)


_MISREADINGS: dict[type, dict[str, Callable[[Any], Any]]] = {
    float: {
        "{0} = 0: you do not use {0}": lambda x: 0.0,
        "{0} = 1: you do not use {0}": lambda x: 1.0,
        "−{0} in place of {0}": operator.neg,
        "{0}² in place of {0}": lambda x: x * x,
        "the root of {0} in place of {0}: look for a missing square": math.sqrt,
        "1/{0} in place of {0}": lambda x: 1 / x,
        "twice {0}": lambda x: 2 * x,
        "half of {0}": lambda x: x / 2,
        "√2 times {0}: look for a factor 2 beside {0}²": lambda x: x * math.sqrt(2),
        "{0}/√2: look for a factor 2 beside {0}²": lambda x: x / math.sqrt(2),
    },
    int: {"{0} + 1 in place of {0}": lambda n: n + 1, "{0} − 1 in place of {0}": lambda n: n - 1},
}


def _in_each_part(results: Sequence[_Result]) -> Iterator[str]:
    split = [(each.answer, arrays) for each in results if (arrays := each.answer.arrays_of(each.actual)) is not None]
    if len(split) < len(results):
        return
    places = {tuple(place for place, _ in parts(answer.value)) for answer, _ in split}
    # Where the number of parts varies with the case, as in a ragged list, they are all of one kind.
    named = dict(enumerate(places.pop())) if len(places) == 1 else {}
    groups: dict[str, list[tuple[Answer, int, Array]]] = {}
    for answer, arrays in split:
        for position, array in enumerate(arrays):
            groups.setdefault(named.get(position, ""), []).append((answer, position, array))
    hints = [
        _undone(group, f"part {place} of your result" if place else "your result")
        for place, group in groups.items()
        if not all(answer.admits(position, array) for answer, position, array in group)
    ]
    if all(hints):
        yield " ".join(hints)


def _undone(group: Sequence[tuple[Answer, int, Array]], subject: str) -> str:
    def fits(undo: Undo, answer: Answer, position: int, actual: Array) -> bool:
        with contextlib.suppress(ValueError, IndexError):  # a shape that this mistake does not give
            return _fits(answer, position, np.asarray(undo(actual, answer)))
        return False

    if all(_fits(*each) for each in group):  # so near that any harmless change would seem to mend it
        return ""
    if all(actual.size == answer.arrays[position].size for answer, position, actual in group):
        for hint, undo in _mistakes(group):
            if all(fits(undo, *each) for each in group):
                return (text := hint.format(subject))[0].upper() + text[1:]
        if all(_fits(answer, at, actual.reshape(answer.arrays[at].shape)) for answer, at, actual in group):
            got, wanted = next((a.shape, s) for answer, at, a in group if a.shape != (s := answer.arrays[at].shape))
            return f"The values in {subject} are right, but not its shape: {got} should be {wanted}."
    elif all(
        actual.shape[::-1] != answer.arrays[at].shape != actual.shape for answer, at, actual in group[:FEWEST_RESULTS]
    ):
        return f"The shape of {subject} is wrong. Check which axis holds the points, and which one you sum over."
    return ""


def _mistakes(group: Sequence[tuple[Answer, int, Array]]) -> Iterator[tuple[str, Undo]]:
    yield "{} is transposed.", lambda A, _: A.T
    yield "{} has the wrong sign.", lambda A, _: -A
    alike = [(answer.arrays[at], A, answer.hows[at]) for answer, at, A in group if A.shape == answer.arrays[at].shape]
    if len(alike) < len(group):
        return
    ratios = [
        np.linalg.norm(A) / np.linalg.norm(right) * (np.sign(np.vdot(A, right)) if how == "values" else 1)
        for right, A, how in alike
        if np.linalg.norm(right) and np.linalg.norm(A)
    ]
    if ratios and (factor := float(np.median(ratios))):
        yield f"{{}} is {factor:.6g} times the right one: look for a constant factor.", lambda A, _: A / factor
    if offsets := [np.mean(A - right) for right, A, _ in alike if A.size]:
        offset = float(np.median(offsets))
        yield f"{{}} is off by {offset:.6g} everywhere: look for a constant term.", lambda A, _: A - offset
    for text, ratio in _BY_COUNT.items():
        for axis, word in enumerate(("rows", "columns")):
            hint = f"{{}} is {text} times the right one, where n counts the {word} of the data."
            yield hint, partial(_divided, ratio, axis)
    yield "{} is the square of the right one: take the root.", lambda A, answer: np.sqrt(A)
    yield "{} is the square root of the right one.", lambda A, _: A * A
    in_reverse = "{} is in reverse order."
    if any(word in WORDS for answer, _, _ in group for word in answer.hows):
        in_reverse += " np.linalg.eigh returns the smallest first."
    yield in_reverse, lambda A, _: A[..., ::-1]
    yield "the rows of {} are in reverse order.", lambda A, _: A[::-1]


_BY_COUNT: dict[str, Callable[[np.float64], np.float64]] = {
    "n/(n − 1)": lambda n: n / (n - 1),
    "(n − 1)/n": lambda n: (n - 1) / n,
    "√(n/(n − 1))": lambda n: np.sqrt(n / (n - 1)),
    "√((n − 1)/n)": lambda n: np.sqrt((n - 1) / n),
    "n": lambda n: n,
    "1/n": lambda n: 1 / n,
}


def _divided(ratio: Callable[[np.float64], np.float64], axis: int, actual: Array, answer: Answer) -> Array:
    data = next((each for each in answer.case.values() if isinstance(each, np.ndarray | list)), ())
    factor = ratio(np.float64(np.shape(data)[axis]))
    return actual / factor if 0 < factor < np.inf else actual
