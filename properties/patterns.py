"""Hints that describe when and how a function fails, for mistakes that no model matches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mercer.properties.bounds import Expected
from mercer.properties.calls import Outcome
from mercer.properties.domain import axis_lengths

Arguments = Mapping[str, Any]


@dataclass(frozen=True)
class Seen:
    """One call, in the lecture's conventions."""

    arguments: Arguments
    outcome: Outcome
    value: Any
    expected: Expected | None
    is_right: bool


def observed_pattern(calls: Sequence[Seen]) -> str | None:
    wrong = [call for call in calls if not call.is_right]
    right = [call for call in calls if call.is_right]
    return _same_fault(wrong) or _left_over(calls) or _distortion(wrong, right) or _condition(wrong, right)


def _same_fault(wrong: Sequence[Seen]) -> str | None:
    faults = {call.outcome.fault for call in wrong}
    if faults == {"changed_argument"}:
        return "You write into an argument, which changes the caller's array. Operators such as += and /= do that."
    if faults == {"overwritten"}:
        return "You return the same array each time, so a later call overwrites an earlier result."
    if all(call.outcome.detail.startswith("returned None") for call in wrong):
        return "The function ends without returning its result."
    if all(call.value is not None and np.isnan(call.value).any() for call in wrong):
        return _cause_of_nan(wrong)
    return None


def _cause_of_nan(wrong: Sequence[Seen]) -> str | None:
    if "Z" not in wrong[0].arguments or any(
        call.value.shape != np.shape(call.expected and call.expected.value) for call in wrong
    ):
        return None
    pairs = [
        (call.arguments["X"][i], call.arguments["Z"][j]) for call in wrong for i, j in np.argwhere(np.isnan(call.value))
    ]
    if all(np.abs(x - z).max() <= 1e-6 * np.abs(x).max() for x, z in pairs):
        return "NaN appears only where two points coincide, or nearly. There a squared distance can round below zero."
    if "a" in wrong[0].arguments and all(
        (np.abs(call.expected.value[np.isnan(call.value)]) == 1).all() for call in wrong if call.expected
    ):
        return "NaN appears only where the answer is ±1. An exponential of so large an argument overflows."
    return None


def _left_over(calls: Sequence[Seen]) -> str | None:
    """Every failure came after a call of the same shapes, and the same arguments or results turn up twice."""
    shapes: set[object] = set()
    verdicts: dict[object, set[bool]] = {}
    right_results: set[bytes] = set()
    all_stale = True
    for call in calls:
        shape = tuple(np.shape(value) for value in call.arguments.values())
        if not call.is_right and (shape not in shapes or call.value is None):
            return None
        shapes.add(shape)
        key = (shape, *(np.asarray(value).tobytes() for value in call.arguments.values()), _is_one_set(call.arguments))
        verdicts.setdefault(key, set()).add(call.is_right)
        if call.is_right:
            right_results.add(call.value.tobytes())
        else:
            all_stale &= call.value.any() and call.value.tobytes() in right_results
    if any(len(seen) == 2 for seen in verdicts.values()):
        return "The same arguments gave different results: something is kept from one call to the next, or is random."
    if all_stale and sum(not call.is_right for call in calls) >= 10:
        return (
            "Each wrong result is the answer to an earlier call. Look for a cache, or a default that is a list or dict."
        )
    return None


def _distortion(wrong: Sequence[Seen], right: Sequence[Seen]) -> str | None:
    """The result is the right one, passed through something simple."""
    pairs = [(call.value, call.expected) for call in (*wrong, *right) if call.expected is not None]
    if not pairs or any(value is None or value.shape != np.shape(expected.value) for value, expected in pairs):
        return None
    got = np.concatenate([value.ravel() for value, _ in pairs])
    true, low, high = (
        np.concatenate([np.ravel(getattr(it, part)) for _, it in pairs]) for part in ("value", "low", "high")
    )
    if not np.isfinite(got).all():
        return None
    off = np.flatnonzero((got < low) | (got > high))
    if off.size < 3:
        return None
    plainest = off[np.argmin(np.abs(np.log(np.abs(true[off]) + 1e-300)))]
    factor, shift = (float(f"{number:.9g}") for number in (got[plainest] / true[plainest], (got - true)[plainest]))
    cap, floor = np.abs(got).max(), np.abs(true[off]).max()
    changes: dict[str, Callable[[Any], Any]] = {
        f"Every value is {factor:g} times the right one.": lambda x: x * factor,
        f"Every value is {abs(shift):g} too {'high' if shift > 0 else 'low'}.": lambda x: x + shift,
        f"Your values are cut off at {cap:g} in size. The right ones go beyond it.": lambda x: np.clip(x, -cap, cap),
        "Small values come back as 0. They are part of the answer.": lambda x: x * (np.abs(x) > floor),
    }
    for decimals in range(16):
        changes[f"You round the result to {decimals} decimals."] = lambda x, digits=decimals: np.round(x, digits)  # type: ignore[misc]
    for hint, change in changes.items():
        ends = change(low), change(high)
        exact = 1e-8 * np.abs(got) * hint.startswith("Every") * (abs(factor - 1) > 1e-4)
        if ((np.minimum(*ends) - exact <= got) & (got <= np.maximum(*ends) + exact)).all() and got.any():
            return hint
    if (got == got.astype(np.float32)).all() and np.median(np.abs(got / true - 1)[off]) < 1e-6:
        return "Your results have only float32's seven digits. Keep the computation in float64."
    return None


def _is_one_set(arguments: Arguments) -> bool:
    return "Z" in arguments and arguments["X"] is arguments["Z"]


def _has_close_pair(arguments: Arguments) -> bool:
    X, Z = arguments["X"], arguments["Z"]
    return bool((np.abs(X[:, None] - Z[None]).max(axis=2) <= 1e-6 * np.abs(X).max()).any())


def _is_singular(K: Any) -> bool:
    return bool(np.linalg.cond(K) > 1e11 or not K.any())


def _length(axis: str) -> Callable[[Arguments], int]:
    return lambda arguments: axis_lengths(arguments)[axis]


_n, _m, _d = map(_length, "nmd")

# The narrowest first. A condition that names an argument which the function lacks does not apply.
_CONDITIONS: Mapping[str, Callable[[Arguments], Any]] = {
    "X and Z are the same object": _is_one_set,
    "c is 0": lambda it: it["c"] == 0,
    "n_steps is 0": lambda it: it["n_steps"] == 0,
    "some x is 0": lambda it: (it["x"] == 0).any(),
    "n_terms is above 21, where k! no longer fits a 64-bit integer": lambda it: it["n_terms"] > 21,
    "there is only one point": lambda it: _n(it) == 1,
    "the points have one coordinate": lambda it: _d(it) == 1,
    "one component is asked for": lambda it: it["n_components"] == 1,
    "more components are asked for than the rank of X": lambda it: it["n_components"] > np.linalg.matrix_rank(it["X"], 1e-7 * np.abs(it["X"]).max()),
    "X has more than 32 rows": lambda it: _n(it) > 32 and "X" in it,
    "X and Z have equally many rows": lambda it: _n(it) == _m(it),
    "a point of X and a point of Z coincide, or nearly": _has_close_pair,
    "K is singular, or nearly": lambda it: _is_singular(it["K"]) and len(it) > 1,
    "K is not symmetric": lambda it: (it["K"] != it["K"].T).any(),
    "X and Z have different numbers of rows": lambda it: _n(it) != _m(it),
    "X and Z differ": lambda it: not np.array_equal(it["X"], it["Z"]),
    "the points have more than two coordinates": lambda it: _d(it) > 2,
    "the points have more than one coordinate": lambda it: _d(it) > 1,
}  # fmt: skip


def _condition(wrong: Sequence[Seen], right: Sequence[Seen]) -> str | None:
    for wording, holds in _CONDITIONS.items():
        try:
            if not all(holds(call.arguments) for call in wrong):
                continue
            innocent = sum(bool(holds(call.arguments)) for call in right)
        except KeyError:
            continue
        # Most calls that meet the condition fail, and enough others pass, or it would be a coincidence.
        if len(wrong) >= max(3, 2 * innocent) and len(right) - innocent >= 5:
            return f"It went wrong only when {wording}."
    return None
