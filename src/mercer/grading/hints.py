"""The likely mistake behind a function's failures, inferred from its behaviour alone.

A hint is offered only if it accounts for every failing call and contradicts no passing one. For a function that is
wrong on ordinary inputs, those alone decide: at the edges rounding, or a second slip, may hide the mistake.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, permutations
from typing import Any, TypeVar

import numpy as np

from mercer.grading.added.answers import Answer
from mercer.grading.added.comparing import WORDS, Compare, aligned
from mercer.grading.mistakes import MISTAKES, mistakes_in
from mercer.kernels.arguments import Array
from mercer.properties import oracles
from mercer.properties.bounds import Expected
from mercer.properties.contracts.lecture import Spectrum, quadratic_products
from mercer.properties.domain import axis_lengths
from mercer.properties.forms import Form
from mercer.properties.model import THREE_DIGITS, Case, Experiment, Failure, Mismatch
from mercer.properties.translation import lecture_calls
from mercer.runtime.calls import Call, Outcome
from mercer.runtime.plain_data import Nested, parts

ENOUGH = 3  # wrong calls: fewer fit too many explanations
_RARE = 1e-4  # with twenty conditions to try, one function in 500 would meet one by chance
_ESTIMATED = 1e-8  # the relative error of a constant that is read off the results
_MAX_REORDERED = 4  # parts of a tuple, whose orders are all tried

IN_PLACE = "You write into an argument, which changes the caller's array. Operators such as += and /= do that."
NOT_CENTRED = "It is right when the data already have mean zero. Did you forget to centre, or use the wrong axis?"

# Every student's function gets the same calls. Each is kept beside its right answer, so that its id stays its own.
_TRUTHS: dict[tuple[int, bool], tuple[Call, Expected | Spectrum]] = {}
_MAX_TRUTHS = 4000  # above the number of calls in all of the lecture's contracts


@dataclass(frozen=True)
class Trial:
    experiment: Experiment
    outcomes: Sequence[Outcome]
    failure: Failure | None
    is_ordinary: bool = False  # its case lies on no edge


class Seen:
    """An array that a call returned, beside the right one."""

    trial: Trial
    outcome: Outcome
    arguments: Case
    value: Any  # None if there are no numbers
    place: str = ""  # in a result of several parts
    how: Compare = "values"

    @property
    def expected(self) -> Expected | None:
        """The right value, where it shows entry by entry what is wrong."""
        raise NotImplementedError

    def admits(self, value: Array) -> bool:
        raise NotImplementedError

    @cached_property
    def is_finite(self) -> bool:
        return self.value is not None and bool(np.isfinite(self.value).all())

    @cached_property
    def is_right(self) -> bool:
        return self.trial.failure is None or (self.is_finite and self.admits(self.value))

    @property
    def right_shape(self) -> tuple[int, ...] | None:
        return None if self.expected is None else np.shape(self.expected.value)

    @property
    def has_right_shape(self) -> bool:
        return self.value is not None and self.value.shape == self.right_shape


S = TypeVar("S", bound=Seen)


class Part(Seen):
    """Of a function that the course adds. The solution gives the right value."""

    def __init__(self, trial: Trial, answer: Answer, position: int, place: str, value: Any) -> None:
        self.trial = trial
        self.outcome = trial.outcomes[0]
        self.answer = answer
        self.arguments = answer.case
        self.position = position
        self.place = place
        self.value = value
        self.how = answer.hows[position]

    @cached_property
    def expected(self) -> Expected:
        return Expected.within(self.answer.arrays[self.position], self.answer.allowed[self.position])

    @property
    def right_shape(self) -> tuple[int, ...]:
        return self.answer.arrays[self.position].shape

    def admits(self, value: Array) -> bool:
        return self.answer.admits(self.position, value)


class LectureCall(Seen):
    """Of one of the lecture's functions, in the lecture's terms. An oracle gives the right value."""

    def __init__(self, trial: Trial, form: Form, call: Call, outcome: Outcome) -> None:
        self.trial = trial
        self.outcome = outcome
        self.form = form
        self.function = form.lecture
        self.call = call
        self.arguments = form.given(call)
        self.value = form.in_lecture(outcome.value, call)
        if self.function == "poly2_features" and np.ndim(self.value) == 2 and len(self.value) == len(call.args[0]):
            self.value = self.value @ self.value.T  # any map with the right inner products is right

    @cached_property
    def truth(self) -> Expected | Spectrum:
        if (key := (id(self.call), self.form.centred)) not in _TRUTHS:
            if len(_TRUTHS) >= _MAX_TRUTHS:
                _TRUTHS.clear()
            _TRUTHS[key] = self.call, self._work_out_truth()
        return _TRUTHS[key][1]

    def _work_out_truth(self) -> Expected | Spectrum:
        if self.function == "pca_fit":
            return Spectrum(self.arguments["X"], self.arguments["n_components"], self.form.centred)
        if self.function == "poly2_features":
            return quadratic_products(self.arguments["X"], self.arguments["X"], self.arguments["c"])
        expected: Expected = getattr(oracles, self.function)(*self.arguments.values())
        if self.function == "box_kernel" and expected.value.size == 1 and self._is_dyadic():  # a test of strictness
            return Expected.within(expected.value, 0)
        return expected

    @property
    def expected(self) -> Expected | None:
        return self.truth if isinstance(self.truth, Expected) else None

    def admits(self, value: Array) -> bool:
        return _fits(self.truth, value)

    def matches(self, model: Callable[..., Any]) -> bool:
        """Whether a function with this mistake would have done the same."""
        try:
            predicted = model(*self.arguments.values())
        except (ValueError, ArithmeticError):  # the mistake itself raises here
            return self.outcome.fault == "raised"
        if not isinstance(predicted, Expected | Spectrum):
            if not np.isfinite(predicted).all():
                return not self.is_finite
            predicted = self._loosely(np.asarray(predicted))
        if self.function == "box_kernel" and self.is_finite and (self.value % 1).any():  # inside [0, 1], yet neither
            return False
        return self.is_finite and _fits(predicted, self.value)

    def _loosely(self, predicted: Any) -> Expected:
        """A plain model has no error bound of its own, so it borrows the right formula's."""
        largest = np.abs(predicted).max(initial=0)
        error, size = (np.max(self.expected.error), np.abs(self.expected.value).max()) if self.expected else (0, 1)
        growth = np.clip(largest / max(size, 1e-300), 1, 1e6)
        return Expected.within(predicted, growth * error + 1e-9 * largest)

    def _is_dyadic(self) -> bool:
        return all((np.asarray(value) * 64 % 1 == 0).all() for value in self.arguments.values())


def _fits(expected: Expected | Spectrum, value: Array) -> bool:
    if isinstance(expected, Expected):
        return expected.admits(value)
    try:
        expected.require_optimal(value)
    except Mismatch:
        return False
    return True


def likely_mistake(form: Form | None, trials: Sequence[Trial]) -> str | None:
    """`trials` are all the cases of one function, in order. One that the course adds has no `form`."""
    if hint := _same_fault([trial.failure for trial in trials if trial.failure]):
        return hint
    with np.errstate(all="ignore"):
        if form is None:
            return _in_added([part for trial in trials for part in _parts_of(trial)])
        return _in_lecture(form, trials) if form.lecture in MISTAKES else None


def _same_fault(failures: Sequence[Failure]) -> str | None:
    kinds = {failure.kind for failure in failures}
    if kinds == {"changed_argument"}:
        return IN_PLACE
    if "forbidden" in kinds:
        return "It makes a call that this assignment forbids. Do that step yourself."
    if kinds == {"overwritten"}:
        return "You return the same array each time, so a later call overwrites an earlier result."
    if all(failure.message.startswith("returned None") for failure in failures):
        return "The function ends without returning its result."
    return None


def _parts_of(trial: Trial) -> Iterator[Part]:
    if isinstance(answer := trial.experiment.judge, Answer):
        result = trial.outcomes[0].result
        arrays = None if result is None else answer.arrays_of(result)
        for position, (place, _) in enumerate(parts(answer.value)):
            yield Part(trial, answer, position, place, arrays[position] if arrays else None)


def _in_added(seen: Sequence[Part]) -> str | None:
    deciding = _deciding(seen)
    results = [each for each in deciding if each.position == 0]
    if sum(each.trial.failure is not None and each.outcome.value is not None for each in results) < ENOUGH:
        return None
    return _reordered(results) or _in_each_part(deciding) or _misread(results) or _side_effect(seen) or _size(deciding)


def _in_lecture(form: Form, trials: Sequence[Trial]) -> str | None:
    calls: list[LectureCall] = []
    for trial in trials:
        made = zip(lecture_calls(trial.experiment), trial.outcomes, strict=True)
        case = [LectureCall(trial, form, call, outcome) for call, outcome in made]
        # A case can fail between its calls, as features do whose columns differ from one call to the next.
        if trial.failure and all(call.is_right for call in case):
            return _side_effect(case)
        calls += case
    deciding = _deciding(calls)
    wrong = [call for call in calls if not call.is_right]
    right = [call for call in calls if call.is_right]
    if hint := _modelled(form, deciding) or _general_eigenvalue_routine(calls) or _cause_of_nan(wrong, right):
        return hint
    if len(wrong) < ENOUGH:
        return None
    has_one_value = form.lecture not in ("pca_fit", "poly2_features") and not form.root  # or what is seen was squared
    hint = _left_over(calls) or (_in_each_part(deciding) if has_one_value else None) or _side_effect(calls)
    return hint or _partial_key(calls) or _condition(wrong, right)


def _deciding(seen: Sequence[S]) -> list[S]:
    """The wrong ones come first, since they rule most mistakes out at once."""
    ordinary = [each for each in seen if each.trial.is_ordinary]
    has_enough = sum(each.is_finite and not each.is_right for each in ordinary) >= ENOUGH
    return sorted(ordinary if has_enough else seen, key=lambda each: each.is_right)


def _side_effect(seen: Sequence[Seen]) -> str | None:
    """It goes wrong where one array is passed twice, or is used again."""
    return IN_PLACE if any(each.outcome.fault == "changed_argument" for each in seen) else None


# Mistakes that any function can make


def _in_each_part(seen: Sequence[Seen]) -> str | None:
    if not all(each.is_finite for each in seen):
        return None
    groups: dict[str, list[Seen]] = {}
    for each in seen:
        groups.setdefault(each.place, []).append(each)
    if len({len(group) for group in groups.values()}) > 1:  # the parts of a ragged list are all of one kind
        groups = {"": list(seen)}
    hints = []
    for place, group in groups.items():
        if all(each.is_right for each in group):
            continue
        if (hint := _rearranged(group) or _distorted(group) or _single_precision(group)) is None:
            return None
        hint = hint.replace("{}", f"part {place} of your result" if place else "your result")
        hints.append(hint[0].upper() + hint[1:])
    return " ".join(hints) or None


def _rearranged(group: Sequence[Seen]) -> str | None:
    """The right numbers, in other places."""
    shapes = [(each.value.shape, each.right_shape or ()) for each in group]
    if any(math.prod(got) != math.prod(wanted) for got, wanted in shapes):
        return None
    in_reverse = "{} is in reverse order."
    if any(each.how in WORDS for each in group):
        in_reverse += " np.linalg.eigh returns the smallest first."
    undoings: dict[str, Callable[[Array], Array]] = {"{} is transposed.": np.transpose}
    if all(got for got, _ in shapes):
        undoings |= {in_reverse: lambda A: A[..., ::-1], "the rows of {} are in reverse order.": lambda A: A[::-1]}
    for hint, undo in undoings.items():
        if all(each.admits(undo(each.value)) for each in group):
            return hint
    if not all(each.admits(each.value.reshape(each.right_shape)) for each in group):
        return None
    if all(got == tuple(length for length in wanted if length != 1) for got, wanted in shapes):
        return "{} loses an axis whenever that axis has length 1, as it does after np.squeeze."
    if all(got == (*wanted, 1) for got, wanted in shapes):
        return "The values in {} are right, but it has one axis too many, of length 1."
    got, wanted = next(pair for pair in shapes if pair[0] != pair[1])
    return f"The values in {{}} are right, but not its shape: {got} should be {wanted}."


def _distorted(group: Sequence[Seen]) -> str | None:
    """The right result, passed through something simple."""
    if not all(each.has_right_shape and each.how != "span" for each in group):
        return None
    rights = [each.expected for each in group if each.expected]
    true, low, high = (
        np.concatenate([np.ravel(getattr(right, end)) for right in rights]) for end in ("value", "low", "high")
    )
    moved = (aligned(each.how, each.value, np.asarray(right.value)) for each, right in zip(group, rights, strict=True))
    got = np.concatenate([np.ravel(each) for each in moved])
    if not got.any():
        return "Every value in {} is 0."
    if not (off := (got < low) | (got > high)).any():
        return None
    for hint, change, slack in (*_changes(got[off], true[off]), *_changes_by_count(group)):
        if np.array_equal(change(true), true):  # only the ends of the tolerance would move, as around an integer
            continue
        ends = (change(low), change(high))
        margin = slack * (np.abs(got) + np.abs(true))
        if ((np.minimum(*ends) - margin <= got) & (got <= np.maximum(*ends) + margin)).all():
            return hint
    return None


Change = tuple[str, Callable[[Any], Any], float]  # a hint, what it does to the right values, and its relative error


def _changes(got: Any, true: Any) -> Iterator[Change]:
    """Guesses from the wrong entries."""
    plainest = np.argmin(np.abs(np.log(np.abs(true) + 1e-300)))
    factor, shift = (float(f"{number:.9g}") for number in (got[plainest] / true[plainest], (got - true)[plainest]))
    slack = _ESTIMATED if abs(factor - 1) > 1e-4 else 0.0  # or the slack alone would explain so small a change
    yield "{} has the wrong sign.", np.negative, 0
    if slack:
        yield f"{{}} is {factor:g} times the right one: look for a constant factor.", lambda x: x * factor, slack
    if np.ptp(got) and np.ptp(true):  # or else it could be a floor
        yield f"{{}} is off by {shift:g} everywhere: look for a constant term.", lambda x: x + shift, slack
    yield "{} is the square of the right one: take the root.", np.square, slack
    yield "{} is the square root of the right one.", lambda x: np.sqrt(x.clip(0)), slack
    cap = np.abs(got).max()
    floor = got.min()
    small = np.abs(true).max()
    shown = f"{cap:g}" if float(f"{cap:g}") != 1 else f"{cap:.16g}"
    yield f"The values in {{}} are cut off at {shown} in size. The right ones go on.", lambda x: x.clip(-cap, cap), 0
    yield f"The values in {{}} never fall below {floor:g}. The right ones do.", lambda x: x.clip(floor), 0
    yield "You drop the sign of every value in {}.", np.abs, 0
    yield "The values in {} lose their fractions, as they do in an array of integers.", np.trunc, 0
    yield "Small values come back as 0 in {}. They are part of the answer.", lambda x: x * (np.abs(x) > small), 0
    for decimals in range(16):
        yield f"You round {{}} to {decimals} decimals.", partial(np.round, decimals=decimals), 0


_BY_COUNT: Mapping[str, Callable[[Any], Any]] = {
    "n/(n − 1)": lambda n: n / (n - 1),
    "(n − 1)/n": lambda n: (n - 1) / n,
    "√(n/(n − 1))": lambda n: np.sqrt(n / (n - 1)),
    "√((n − 1)/n)": lambda n: np.sqrt((n - 1) / n),
    "n": lambda n: n,
    "1/n": lambda n: 1 / n,
}


def _changes_by_count(group: Sequence[Seen]) -> Iterator[Change]:
    data = [next((it for it in each.arguments.values() if isinstance(it, np.ndarray | list)), []) for each in group]
    shapes = [each.shape if isinstance(each, np.ndarray) else (len(each),) for each in data]
    for axis, word in enumerate(("rows", "columns")[: min(map(len, shapes))]):
        counts = np.repeat([float(shape[axis]) for shape in shapes], [each.value.size for each in group])
        for text, ratio in _BY_COUNT.items():
            factors = np.where(counts > 1, ratio(counts), 1)
            hint = f"{{}} is {text} times the right one, where n counts the {word} of the data."
            yield hint, partial(np.multiply, factors), _ESTIMATED


def _single_precision(group: Sequence[Seen]) -> str | None:
    wrong = [each for each in group if not each.is_right]
    for each in wrong:
        if each.expected is None or not each.has_right_shape or (each.value != each.value.astype(np.float32)).any():
            return None
        allowed = 2**29 * each.expected.error + np.finfo(np.float32).tiny  # float32 has 29 bits fewer
        right = np.asarray(each.expected.value)
        is_near = Expected.within(right, allowed).admits(aligned(each.how, each.value, right))
        if not is_near or (each.trial.is_ordinary and each.trial.failure and each.trial.failure.gap > THREE_DIGITS):
            return None
    # Numbers that need more than 16 bits, and never more than float32's 24, do not arise by chance.
    if sum(bool((np.frexp(each.value)[0] * 2**16 % 1).any()) for each in wrong) < ENOUGH:
        return None
    return "{} has only float32's seven digits. Keep the computation in float64."


def _size(seen: Sequence[Seen]) -> str | None:
    wrong = [each for each in seen if not each.is_right][:ENOUGH]
    if wrong and all(each.is_finite and each.value.size != math.prod(each.right_shape or ()) for each in wrong):
        return "The shape of your result is wrong. Check which axis holds the points, and which one you sum over."
    return None


# Mistakes that the solution can show


def accepts(answer: Answer, actual: Nested) -> bool:
    arrays = None if actual is None else answer.arrays_of(actual)
    return arrays is not None and all(answer.admits(position, array) for position, array in enumerate(arrays))


def answer_on(answer: Answer, case: Case) -> Answer | None:
    """The solution's on other arguments, if it is at hand and has one that rounding does not decide."""
    value = answer.solve(case)
    if value is None:
        return None
    other = Answer(case, value, answer.compare, answer.solve, home=answer.home)
    admits_anything = accepts(other, answer.value) and not accepts(answer, value)
    return None if admits_anything else other


def centred(case: Case, axes: Sequence[int]) -> Case:
    """With the mean along these axes taken off its first array of floats. Raises ValueError if none fits."""
    for data in case.values():
        if isinstance(data, np.ndarray) and data.dtype.kind == "f":
            moved = data
            for axis in axes:
                moved = moved - moved.mean(axis=axis, keepdims=True)
            twins = (
                key for key, other in case.items() if isinstance(other, np.ndarray) and np.array_equal(other, data)
            )
            return {**case, **dict.fromkeys(twins, moved)}
    raise ValueError("there are no data")


def _reordered(results: Sequence[Part]) -> str | None:
    given = [each.outcome.result for each in results]
    counts = {len(result) if isinstance(result, tuple) else 0 for result in given}
    if len(counts) == 1 and (count := counts.pop()) <= _MAX_REORDERED:
        for order in list(permutations(range(count)))[1:]:
            moved = (tuple(result[i] for i in order) for result in given)
            if all(map(accepts, (each.answer for each in results), moved)):
                return "The parts of your result are right, but you return them in the wrong order."
    return None


def _misread(results: Sequence[Part]) -> str | None:
    """Its results are the solution's on other arguments."""

    def fits(seen: Part, change: Callable[[Case], Case]) -> bool:
        try:
            other = answer_on(seen.answer, {**seen.arguments, **change(seen.arguments)})
        except (ArithmeticError, TypeError, ValueError):  # not a number in every case, or none that has a root
            return False
        has_numbers = seen.outcome.value is not None and np.isfinite(seen.outcome.value).all()
        return accepts(other, seen.outcome.result) if other else not has_numbers

    results = sorted(results, key=lambda each: each.trial.failure is None)
    misreadings = _misreadings(results[0].arguments)
    return next((hint for hint, change in misreadings if all(fits(each, change) for each in results)), None)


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
    yield "You subtract the mean first. Here the data are used as given.", partial(centred, axes=[0])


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


# Mistakes that need the meaning of the lecture's functions

# Relative to the largest eigenvalue. Rounding leaves 1e-15, and a vector that is no eigenvector leaves about 1.
_NEGLIGIBLE = 1e-7
_CLOSE = 1e-3  # eig loses orthogonality by ε over the relative gap, which the contract notices from about here
# The real part of a complex unit vector is shorter than 1, but LAPACK makes its largest entry real.
_LENGTHS = (0.1, 1 + 1e-9)

_AT_TIES = (
    "It goes wrong only where eigenvalues are repeated or close, as the zeros of a singular matrix are. "
    "There np.linalg.eig can return vectors that are complex, or not orthogonal. Use np.linalg.eigh: "
    "the matrix is symmetric."
)
_UNSORTED = (
    "Your directions are eigenvectors, but not always those of the largest eigenvalues. np.linalg.eig does not sort "
    "them. np.linalg.eigh, which is made for a symmetric matrix, puts the largest last."
)


def _modelled(form: Form, calls: Sequence[LectureCall]) -> str | None:
    if not any(call.is_finite and not call.is_right for call in calls):  # that a model raises as well says nothing
        return None
    models = mistakes_in(form).items()
    return next((hint for hint, model in models if all(call.matches(model) for call in calls)), None)


def _general_eigenvalue_routine(calls: Sequence[LectureCall]) -> str | None:
    wrong = [call for call in calls if not call.is_right]
    real = [call for call in wrong if "complex" not in call.outcome.detail]
    if calls[0].function != "pca_fit" or not all(map(_holds_eigenvectors, real)):
        return None
    if not any(map(_takes_weaker_directions, real)):
        return _AT_TIES if any(map(_has_tie, wrong)) and not any(map(_is_orthonormal, real)) else None
    # Nothing but an unsorted list is sometimes right, where a choice among distinct eigenvalues had to be made.
    chose_well = any(call.is_right and call.is_finite and _had_a_choice(call) for call in calls)
    return _UNSORTED if chose_well else None


def _spectrum(call: LectureCall) -> Any:
    assert isinstance(call.truth, Spectrum)
    return call.truth


def _holds_eigenvectors(call: LectureCall) -> bool:
    spectrum = _spectrum(call)
    D = call.value
    if not call.is_finite or D.shape != (spectrum.X.shape[1], spectrum.count):
        return False
    lengths = np.linalg.norm(D, axis=0)
    images = spectrum.X.T @ (spectrum.X @ D)
    residuals = images - D * (D * images).sum(axis=0) / lengths**2
    is_unit = _LENGTHS[0] <= lengths.min() and lengths.max() <= _LENGTHS[1]
    return bool(is_unit and np.abs(residuals).max() <= _NEGLIGIBLE * spectrum.values[0])


def _takes_weaker_directions(call: LectureCall) -> bool:
    spectrum = _spectrum(call)
    strengths = ((spectrum.X @ call.value) ** 2).sum(axis=0) / (call.value**2).sum(axis=0)
    return bool(strengths.min() < spectrum.values[spectrum.count - 1] - _NEGLIGIBLE * spectrum.values[0])


def _is_orthonormal(call: LectureCall) -> bool:
    spectrum = _spectrum(call)
    return bool(np.abs(call.value.T @ call.value - np.eye(spectrum.count)).max() <= spectrum.skew)


def _has_tie(call: LectureCall) -> bool:
    values = _spectrum(call).values[:-1]
    return bool((-np.diff(values) <= _CLOSE * values[0]).any())


def _had_a_choice(call: LectureCall) -> bool:
    return _spectrum(call).count < call.arguments["X"].shape[1] and not _has_tie(call)


def _cause_of_nan(wrong: Sequence[LectureCall], right: Sequence[LectureCall]) -> str | None:
    function = wrong[0].function
    places = []
    if function not in ("laplacian_kernel", "rbf_kernel", "tanh_kernel") and not wrong[0].form.root:
        return None
    for call in wrong:
        if not call.has_right_shape or call.expected is None or call.is_finite:
            return None
        is_nan = np.isnan(call.value)
        expected = call.expected
        if not expected.admits(np.where(is_nan, expected.value, call.value)):
            return None
        is_suspect = np.abs(expected.value) == 1 if function == "tanh_kernel" else _close_pairs(call.arguments)
        places.append(is_suspect[is_nan].all())
    if not all(places):
        return None
    if function == "tanh_kernel":
        return "NaN appears only where the answer is ±1. An exponential of so large an argument overflows."
    where = "NaN appears only where two points coincide, or nearly."
    # A division by the distance would fail at every such pair; rounding spares some.
    is_rounding = any(_is_one_set(call.arguments) for call in right)
    return f"{where} There a squared distance can round below zero." if is_rounding else where


def _left_over(calls: Sequence[LectureCall]) -> str | None:
    """Every failure came after a call of the same shapes, and the same arguments or results turn up twice."""
    shapes: set[object] = set()
    firsts: dict[object, LectureCall] = {}
    right_results: set[bytes] = set()
    varies = False
    stale: list[Any] = []
    for call in calls:
        shape = tuple(np.shape(value) for value in call.arguments.values())
        if not call.is_right and (shape not in shapes or call.value is None):
            return None
        shapes.add(shape)
        key = (shape, *(np.asarray(value).tobytes() for value in call.arguments.values()), _is_one_set(call.arguments))
        first = firsts.setdefault(key, call)
        varies |= not (first.is_right and call.is_right) and _differ(first.value, call.value)
        if call.is_right:
            right_results.add(call.value.tobytes())
        else:
            stale.append(call.value if call.value.tobytes() in right_results else None)
    if varies:
        return "The same arguments gave different results: something is kept from one call to the next, or is random."
    # A few results recur by chance, and whole numbers often.
    if all(value is not None for value in stale) and sum(bool(np.any(value % 1)) for value in stale) >= 3 * ENOUGH:
        return "Each wrong result is the answer to an earlier call. Look for a cache, or a list or dict as a default."
    return None


def _partial_key(calls: Sequence[LectureCall]) -> str | None:
    """The corners reuse arrays with ever harder parameters, so this says something only if ordinary calls fail."""
    if sum(call.trial.is_ordinary and not call.is_right for call in calls) < ENOUGH:
        return None
    for name in (name for name, value in calls[0].arguments.items() if isinstance(value, np.ndarray)):
        firsts = {call.arguments[name].tobytes(): call for call in reversed(calls)}
        if all(call.is_right for call in firsts.values()):
            return "It goes wrong only on an array that it has met in an earlier call. Does a cache ignore an argument?"
    return None


def _differ(one: Any, other: Any) -> bool:
    return bool(one.shape != other.shape or not np.allclose(one, other, atol=0, equal_nan=True))


def _is_one_set(arguments: Case) -> bool:
    return "Z" in arguments and arguments["X"] is arguments["Z"]


def _close_pairs(arguments: Case) -> Any:
    X, Z = arguments["X"], arguments["Z"]
    return np.abs(X[:, None] - Z[None]).max(axis=2) <= 1e-6 * np.abs(X).max()


def _exceeds_rank(arguments: Case) -> bool:
    X = arguments["X"]
    return bool(arguments["n_components"] > np.linalg.matrix_rank(X, 1e-7 * np.abs(X).max()))


def _is_singular(K: Any) -> bool:
    return bool(np.linalg.cond(K) > 1e11 or not K.any())


def _length(axis: str) -> Callable[[Case], int]:
    return lambda arguments: axis_lengths(arguments)[axis]


_n, _m, _d = map(_length, "nmd")

# The narrowest first. A condition that names an argument which the function lacks does not apply.
_CONDITIONS: Mapping[str, Callable[[Case], Any]] = {
    "X and Z are the same object": _is_one_set,
    "X and Z hold the same points": lambda it: np.array_equal(it["X"], it["Z"]),
    "c is 0": lambda it: it["c"] == 0,
    "n_steps is 0": lambda it: it["n_steps"] == 0,
    "some x is 0": lambda it: (it["x"] == 0).any(),
    "n_terms is above 21": lambda it: it["n_terms"] > 21,
    "there is only one point": lambda it: _n(it) == 1,
    "the points have one coordinate": lambda it: _d(it) == 1,
    "one component is asked for": lambda it: it["n_components"] == 1,
    "more components are asked for than the rank of X": _exceeds_rank,
    "X has more than 32 points": lambda it: _n(it) > 32 and "X" in it,
    "X and Z have equally many points": lambda it: _n(it) == _m(it),
    "a point of X and a point of Z coincide, or nearly": lambda it: _close_pairs(it).any(),
    "K is singular, or nearly": lambda it: _is_singular(it["K"]) and len(it) > 1,
    "K is not symmetric": lambda it: (it["K"] != it["K"].T).any(),
    "X and Z have different numbers of points": lambda it: _n(it) != _m(it),
    "X and Z differ": lambda it: not np.array_equal(it["X"], it["Z"]),
    "the points have more than two coordinates": lambda it: _d(it) > 2,
    "the points have more than one coordinate": lambda it: _d(it) > 1 and "n_components" not in it,
}


def _condition(wrong: Sequence[LectureCall], right: Sequence[LectureCall]) -> str | None:
    for wording, holds in _CONDITIONS.items():
        try:
            if not all(holds(call.arguments) for call in wrong):
                continue
            innocent = sum(bool(holds(call.arguments)) for call in right)
        except KeyError:
            continue
        # Most calls that meet the condition fail, and enough others pass, or it would be a coincidence.
        is_likely = len(wrong) >= 2 * innocent and len(right) - innocent >= 5
        chance = ((len(wrong) + innocent) / (len(wrong) + len(right))) ** len(wrong)  # that all would meet it anyway
        if is_likely or (2 * len(wrong) >= innocent and chance < _RARE):
            return f"It went wrong only when {wording}."
    return None
