"""Hints that describe when and how a function fails, for mistakes that no model matches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.runtime.calls import Call, Outcome

from .. import oracles
from ..bounds import Expected
from ..contracts.lecture import Spectrum, quadratic_products
from ..domain import axis_lengths
from ..forms import Form
from ..model import Mismatch

# Every student's function gets the same calls. Each is kept beside its right answer, so that its id stays its own.
_TRUTHS: dict[tuple[int, bool], tuple[Call, Expected | Spectrum]] = {}
_MAX_TRUTHS = 4000  # above the number of calls in all of the lecture's contracts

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

Arguments = Mapping[str, Any]

ENOUGH = 3  # wrong calls: fewer fit too many explanations
_RARE = 1e-4  # with twenty conditions to try, one function in 500 would meet one by chance


@dataclass(frozen=True)
class Seen:
    form: Form
    call: Call  # the lecture's
    outcome: Outcome
    case_passed: bool

    @property
    def function(self) -> str:
        return self.form.lecture

    @cached_property
    def arguments(self) -> dict[str, Any]:
        return self.form.given(self.call)

    @cached_property
    def value(self) -> Any:
        """What is compared: the result, or for a feature map its inner products."""
        value = self.form.in_lecture(self.outcome.value, self.call)
        is_map = self.function == "poly2_features" and np.ndim(value) == 2 and len(value) == len(self.arguments["X"])
        return value @ value.T if is_map else value

    @cached_property
    def is_finite(self) -> bool:
        return self.value is not None and bool(np.isfinite(self.value).all())

    @cached_property
    def is_right(self) -> bool:
        return self.case_passed or (self.is_finite and self._fits(self.truth))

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
        """The right value, where there is only one."""
        return self.truth if isinstance(self.truth, Expected) else None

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
        return self.is_finite and self._fits(predicted)

    def _loosely(self, predicted: Any) -> Expected:
        """A plain model has no error bound of its own, so it borrows the right formula's."""
        largest = np.abs(predicted).max(initial=0)
        error, size = (np.max(self.expected.error), np.abs(self.expected.value).max()) if self.expected else (0, 1)
        growth = np.clip(largest / max(size, 1e-300), 1, 1e6)
        return Expected.within(predicted, growth * error + 1e-9 * largest)

    def _fits(self, expected: Expected | Spectrum) -> bool:
        if isinstance(expected, Expected):
            return expected.admits(self.value)
        try:
            expected.require_optimal(self.value)
        except Mismatch:
            return False
        return True

    def _is_dyadic(self) -> bool:
        return all((np.asarray(value) * 64 % 1 == 0).all() for value in self.arguments.values())


def general_eigenvalue_routine(calls: Sequence[Seen]) -> str | None:
    wrong = [call for call in calls if not call.is_right]
    real = [call for call in wrong if "complex" not in call.outcome.detail]
    if calls[0].function != "pca_fit" or not all(map(_holds_eigenvectors, real)):
        return None
    if not any(map(_takes_weaker_directions, real)):
        return _AT_TIES if any(map(_has_tie, wrong)) and not any(map(_is_orthonormal, real)) else None
    # Nothing but an unsorted list is sometimes right, where a choice among distinct eigenvalues had to be made.
    chose_well = any(call.is_right and call.is_finite and _had_a_choice(call) for call in calls)
    return _UNSORTED if chose_well else None


def _spectrum(call: Seen) -> Any:
    assert isinstance(call.truth, Spectrum)
    return call.truth


def _holds_eigenvectors(call: Seen) -> bool:
    spectrum = _spectrum(call)
    D = call.value
    if not call.is_finite or D.shape != (spectrum.X.shape[1], spectrum.count):
        return False
    lengths = np.linalg.norm(D, axis=0)
    images = spectrum.X.T @ (spectrum.X @ D)
    residuals = images - D * (D * images).sum(axis=0) / lengths**2
    is_unit = _LENGTHS[0] <= lengths.min() and lengths.max() <= _LENGTHS[1]
    return bool(is_unit and np.abs(residuals).max() <= _NEGLIGIBLE * spectrum.values[0])


def _takes_weaker_directions(call: Seen) -> bool:
    spectrum = _spectrum(call)
    strengths = ((spectrum.X @ call.value) ** 2).sum(axis=0) / (call.value**2).sum(axis=0)
    return bool(strengths.min() < spectrum.values[spectrum.count - 1] - _NEGLIGIBLE * spectrum.values[0])


def _is_orthonormal(call: Seen) -> bool:
    spectrum = _spectrum(call)
    return bool(np.abs(call.value.T @ call.value - np.eye(spectrum.count)).max() <= spectrum.skew)


def _has_tie(call: Seen) -> bool:
    values = _spectrum(call).values[:-1]
    return bool((-np.diff(values) <= _CLOSE * values[0]).any())


def _had_a_choice(call: Seen) -> bool:
    return _spectrum(call).count < call.arguments["X"].shape[1] and not _has_tie(call)


def observed_pattern(calls: Sequence[Seen], ordinary: Sequence[Seen]) -> str | None:
    """`ordinary` are those of the calls that lie on no edge."""
    wrong = [call for call in calls if not call.is_right]
    right = [call for call in calls if call.is_right]
    if hint := _same_fault(wrong) or _cause_of_nan(wrong, right):
        return hint
    if len(wrong) < ENOUGH:
        return None
    hint = _left_over(calls) or _distortion(wrong, right) or _single_precision(wrong)
    return hint or _partial_key(calls, ordinary) or _condition(wrong, right)


def _same_fault(wrong: Sequence[Seen]) -> str | None:
    faults = {call.outcome.fault for call in wrong}
    if faults == {"changed_argument"}:
        return "You write into an argument, which changes the caller's array. Operators such as += and /= do that."
    if faults == {"overwritten"}:
        return "You return the same array each time, so a later call overwrites an earlier result."
    if all(call.outcome.detail.startswith("returned None") for call in wrong):
        return "The function ends without returning its result."
    return None


def _cause_of_nan(wrong: Sequence[Seen], right: Sequence[Seen]) -> str | None:
    function = wrong[0].function
    places = []
    if function not in ("laplacian_kernel", "rbf_kernel", "tanh_kernel") and not wrong[0].form.root:
        return None
    for call in wrong:
        if not _has_right_shape(call) or call.expected is None or call.is_finite:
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


def _left_over(calls: Sequence[Seen]) -> str | None:
    """Every failure came after a call of the same shapes, and the same arguments or results turn up twice."""
    shapes: set[object] = set()
    firsts: dict[object, Seen] = {}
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


def _partial_key(calls: Sequence[Seen], ordinary: Sequence[Seen]) -> str | None:
    """The corners reuse arrays with ever harder parameters, so this says something only if ordinary calls fail."""
    if sum(not call.is_right for call in ordinary) < ENOUGH:
        return None
    for name in (name for name, value in calls[0].arguments.items() if isinstance(value, np.ndarray)):
        firsts = {call.arguments[name].tobytes(): call for call in reversed(calls)}
        if all(call.is_right for call in firsts.values()):
            return "It goes wrong only on an array that it has met in an earlier call. Does a cache ignore an argument?"
    return None


def _differ(one: Any, other: Any) -> bool:
    return bool(one.shape != other.shape or not np.allclose(one, other, atol=0, equal_nan=True))


def _has_right_shape(call: Seen) -> bool:
    return call.value is not None and call.expected is not None and call.value.shape == np.shape(call.expected.value)


def _distortion(wrong: Sequence[Seen], right: Sequence[Seen]) -> str | None:
    """The result is the right one, passed through something simple."""
    calls = (*wrong, *right)
    is_squared = calls[0].function == "poly2_features" or calls[0].form.root  # what is seen is not what was returned
    if is_squared or not all(call.is_finite and _has_right_shape(call) for call in calls):
        return None
    got = np.concatenate([call.value.ravel() for call in calls])
    true, low, high = (
        np.concatenate([np.ravel(getattr(call.expected, part)) for call in calls]) for part in ("value", "low", "high")
    )
    off = (got < low) | (got > high)
    if not got.any():
        return "Every value is 0."
    for hint, change, slack in _changes(got[off], true[off]):
        ends = (change(low), change(high))
        margin = slack * np.abs(got)
        if ((np.minimum(*ends) - margin <= got) & (got <= np.maximum(*ends) + margin)).all():
            return hint
    return None


def _changes(got: Any, true: Any) -> Iterator[tuple[str, Callable[[Any], Any], float]]:
    """Guesses from the wrong entries, each with the relative error of the constant that it estimates."""
    plainest = np.argmin(np.abs(np.log(np.abs(true) + 1e-300)))
    factor, shift = (float(f"{number:.9g}") for number in (got[plainest] / true[plainest], (got - true)[plainest]))
    if abs(factor - 1) > 1e-4:
        yield f"Every value is {factor:g} times the right one.", lambda x: x * factor, 1e-8
    if np.abs(true).max() > 10 * abs(shift):  # or else it could be a floor
        slack = 1e-8 if abs(factor - 1) > 1e-4 else 0.0
        yield f"Every value is {abs(shift):g} too {'high' if shift > 0 else 'low'}.", lambda x: x + shift, slack
    cap = np.abs(got).max()
    floor = got.min()
    small = np.abs(true).max()
    shown = f"{cap:g}" if float(f"{cap:g}") != 1 else f"{cap:.16g}"
    yield f"Your values are cut off at {shown} in size. The right ones go beyond it.", lambda x: x.clip(-cap, cap), 0
    yield f"Your values never fall below {floor:g}. The right ones do.", lambda x: x.clip(floor), 0
    yield "You drop the sign of every value.", np.abs, 0
    yield "Your values lose their fractions, as they do in an array of integers.", np.trunc, 0
    yield "Small values come back as 0. They are part of the answer.", lambda x: x * (np.abs(x) > small), 0
    for decimals in range(16):
        yield f"You round the result to {decimals} decimals.", partial(np.round, decimals=decimals), 0


def _single_precision(wrong: Sequence[Seen]) -> str | None:
    for call in wrong:
        if call.expected is None or not _has_right_shape(call) or (call.value != call.value.astype(np.float32)).any():
            return None
        allowed = 2**29 * call.expected.error + np.finfo(np.float32).tiny  # float32 has 29 bits fewer
        if not Expected.within(call.expected.value, allowed).admits(call.value):
            return None
    # Numbers that need more than 16 bits, and never more than float32's 24, do not arise by chance.
    if sum(bool((np.frexp(call.value)[0] * 2**16 % 1).any()) for call in wrong) < ENOUGH:
        return None
    return "Your results have only float32's seven digits. Keep the computation in float64."


def _is_one_set(arguments: Arguments) -> bool:
    return "Z" in arguments and arguments["X"] is arguments["Z"]


def _close_pairs(arguments: Arguments) -> Any:
    X, Z = arguments["X"], arguments["Z"]
    return np.abs(X[:, None] - Z[None]).max(axis=2) <= 1e-6 * np.abs(X).max()


def _exceeds_rank(arguments: Arguments) -> bool:
    X = arguments["X"]
    return bool(arguments["n_components"] > np.linalg.matrix_rank(X, 1e-7 * np.abs(X).max()))


def _is_singular(K: Any) -> bool:
    return bool(np.linalg.cond(K) > 1e11 or not K.any())


def _length(axis: str) -> Callable[[Arguments], int]:
    return lambda arguments: axis_lengths(arguments)[axis]


_n, _m, _d = map(_length, "nmd")

# The narrowest first. A condition that names an argument which the function lacks does not apply.
_CONDITIONS: Mapping[str, Callable[[Arguments], Any]] = {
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


def _condition(wrong: Sequence[Seen], right: Sequence[Seen]) -> str | None:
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
        if is_likely or (len(wrong) >= innocent and chance < _RARE):
            return f"It went wrong only when {wording}."
    return None
