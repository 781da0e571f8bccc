"""Draw values from a Hypothesis strategy, and vary them without leaving it.

A strategy turns a sequence of choices (numbers, flags and strings) into a value. So to vary a value, change its
choices and draw again. Hypothesis has no public call for that, and this is the one module that uses its internals.
"""

import itertools
import math
import operator
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from hypothesis.control import BuildContext
from hypothesis.errors import InvalidArgument, StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture.choice import choice_from_index, choice_to_index
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.strategies import SearchStrategy

from mercer.errors import InputError
from mercer.runtime.halving import cuts, to_digits

Choices = tuple[Any, ...]

_SPECIAL = 0.1  # the share of floats left to Hypothesis, which favours ends, zeros and extreme sizes
_TINY = 1e-3  # of the interval; a float that small would mostly test the code's guards against dividing by zero
_WIDE = 1e30  # an interval wider than this has no meaningful uniform distribution
_USUAL = 3.0  # there, floats are drawn within this of 0 or of the bound
_FIRST_LETTERS = 3  # half of the new letters are from the start of the alphabet, so that strings have some in common
_MOST_DIGITS = 4  # of a rounded float
# Of mutations, in turn: those that drop a run of choices, that double one, and that move every float at once.
_DROPPING, _DOUBLING, _MOVING = 0.2, 0.2, 0.3
_RUNS = (2, 2, 3, 4)  # choices in a member of a collection: a flag, and mostly one value


@dataclass(frozen=True, eq=False)
class Drawn:
    value: Any
    steps: tuple[Any, ...]  # Hypothesis's record of each choice: its `type`, `value` and `constraints`

    @cached_property
    def choices(self) -> Choices:
        return tuple(step.value for step in self.steps)

    @cached_property
    def complexity(self) -> tuple[int, list[int]]:
        """Hypothesis's own order: fewer choices first, and then simpler ones."""
        return len(self.steps), [choice_to_index(step.value, step.constraints) for step in self.steps]


class _Provider(HypothesisProvider):
    """Mostly uniform floats, and nothing taken from the literals in imported modules, so that a seed is enough."""

    def _maybe_draw_constant(self, *args: Any, **keywords: Any) -> None:
        return None

    def draw_float(self, **constraints: Any) -> float:
        assert self._random is not None
        low, high = _span(constraints)
        value = self._random.uniform(low, high)
        is_allowed = abs(value) >= constraints["smallest_nonzero_magnitude"]
        if is_allowed and self._random.random() > _SPECIAL:
            return value
        special = super().draw_float(**constraints)
        return value if is_allowed and 0 < abs(special) < _TINY * (high - low) else special


def _span(constraints: Any) -> tuple[float, float]:
    low, high = constraints["min_value"], constraints["max_value"]
    if high - low < _WIDE:
        return low, high
    nearest = min(max(0.0, low), high)
    return max(low, nearest - _USUAL), min(high, nearest + _USUAL)


def draw(strategy: SearchStrategy[Any], rng: random.Random, choices: Sequence[Any] = ()) -> Drawn | None:
    """The value that starts with these choices and goes on at random. None if the strategy rejects it."""
    data = ConjectureData(random=rng, prefix=tuple(choices), provider=_Provider)
    try:
        with BuildContext(data, wrapped_test=draw):
            return Drawn(data.draw(strategy), tuple(data.nodes))
    except (StopTest, UnsatisfiedAssumption):
        return None
    except Exception as error:
        cause = str(error) if isinstance(error, InvalidArgument) else f"{type(error).__name__}: {error}"
        raise InputError(f"the strategy for the items failed: {cause}") from error


class _Unrecorded(ConjectureData):
    """For a value that is never varied or shrunk. The record of its choices would cost twice as much as the value."""

    def draw(self, strategy: SearchStrategy[Any], *args: Any, **keywords: Any) -> Any:
        strategy.validate()
        return strategy.do_draw(self)

    def draw_bytes(self, min_size: int = 0, max_size: int = 1 << 32, **keywords: Any) -> bytes:
        if min_size == max_size and self._random is not None:
            return self._random.randbytes(min_size)
        return super().draw_bytes(min_size, max_size, **keywords)


def fresh_values(strategy: SearchStrategy[Any], rng: random.Random, count: int) -> Iterator[Any]:
    """At random, each apart from the others. There are fewer if the strategy rejects one."""
    data = _Unrecorded(random=rng, provider=_Provider)
    for _ in range(count):
        try:
            with BuildContext(data, wrapped_test=draw):
                value = data.draw(strategy)
        except (StopTest, UnsatisfiedAssumption):
            return
        yield value


def mutated(drawn: Drawn, rng: random.Random) -> Choices:
    """The choices with one small change: a new value for one, or a short run dropped, doubled or drawn afresh."""
    choices, steps = list(drawn.choices), drawn.steps
    if not (free := [at for at, step in enumerate(steps) if not step.was_forced]):
        return ()
    at, luck = rng.choice(free), rng.random()
    if any(step.type == "boolean" for step in steps) and luck < _DROPPING + _DOUBLING:
        run = slice(at, at + rng.choice(_RUNS))
        choices[run] = () if luck < _DROPPING else choices[run] * 2
    elif steps[at].type == "float" and luck < _DROPPING + _DOUBLING + _MOVING:  # along no axis in particular
        reach = 10 ** rng.uniform(-2, -0.3)  # from a hundredth to half of the range
        choices = [_near(step, rng, reach) if step.type == "float" else step.value for step in steps]
    else:
        choices[at] = _changed(steps[at], rng)
    return tuple(choices)


def _near(step: Any, rng: random.Random, reach: float) -> float:
    low, high = _span(step.constraints)
    moved = step.value + rng.gauss(0, reach * (high - low))
    return float(min(max(moved, step.constraints["min_value"]), step.constraints["max_value"]))


def _changed(step: Any, rng: random.Random) -> Any:
    value = step.value
    if step.type == "boolean":
        return not value
    if step.type == "float":
        return _near(step, rng, 10 ** rng.uniform(-2, 0))
    if step.type == "integer":
        return _other_integer(value, step.constraints["min_value"], step.constraints["max_value"], rng)
    at, edit = rng.randint(0, len(value)), rng.choice(("swap", "insert", "replace", "delete"))
    if edit == "swap":
        return value[:at] + value[at : at + 2][::-1] + value[at + 2 :]
    if edit == "insert":
        return value[:at] + _letter(step, rng) + value[at:]
    if edit == "replace":
        return value[:at] + _letter(step, rng) + value[at + 1 :]
    return value[:at] + value[at + 1 :]


def _other_integer(value: int, low: int | None, high: int | None, rng: random.Random) -> int:
    """A neighbour half of the time, and else any."""
    reach = 2 * abs(value) + 2  # with no bound: far enough to change the sign
    low = value - reach if low is None else low
    high = value + reach if high is None else high
    neighbours = [other for other in (value - 1, value + 1) if low <= other <= high]
    if neighbours and (high - low == 1 or rng.random() < 0.5):
        return rng.choice(neighbours)
    return rng.randint(low, high)


def _letter(step: Any, rng: random.Random) -> Any:
    if step.type == "bytes":
        return bytes([rng.randrange(rng.choice((_FIRST_LETTERS, 256)))])
    alphabet = step.constraints["intervals"]
    count = min(len(alphabet), rng.choice((_FIRST_LETTERS, len(alphabet))))
    return alphabet.char_in_shrink_order(rng.randrange(count)) if count else ""


def simpler(drawn: Drawn) -> Iterator[Choices]:
    """Choices that may give a simpler value, the boldest first."""
    choices = drawn.choices
    if any(step.type == "boolean" for step in drawn.steps):
        for width in (8, 4, 3, 2):  # the choices of one member of a collection, or of a few
            yield from (choices[:at] + choices[at + width :] for at in range(len(choices) - width + 1))
    for at, step in enumerate(drawn.steps):
        yield from ((*choices[:at], value, *choices[at + 1 :]) for value in simpler_values(step))


def simpler_values(step: Any) -> Iterator[Any]:
    value = step.value
    simplest: Any = choice_from_index(0, step.type, step.constraints)
    if step.was_forced or value == simplest:
        return
    yield simplest
    if step.type == "integer":
        yield from (simplest + int((value - simplest) / 2), value + (1 if value < simplest else -1))
    elif step.type == "float" and math.isfinite(value):
        yield from (to_digits(value, digits) for digits in range(1, _MOST_DIGITS + 1))
    elif step.type in ("string", "bytes"):
        yield from (value[: cut.start] + value[cut.stop :] for cut in cuts(len(value)))
        if step.type == "string":
            yield from (edit(value) for edit in _string_edits(step))


def simpler_together(several: Sequence[Drawn]) -> Iterator[list[Choices]]:
    """The same change in each. What several values have in common can often go from all, though not from one."""
    every = [drawn.choices for drawn in several]

    def edited(edit: Callable[[Any], Any], kind: type) -> list[Choices]:
        return [tuple(edit(value) if type(value) is kind else value for value in choices) for choices in every]

    if any(type(value) is bool for choices in every for value in choices):
        for at in range(max(map(len, every)) - 2):
            yield [choices[:at] + choices[at + 2 :] for choices in every]
    for at, step in enumerate(several[0].steps):
        for new in itertools.islice(simpler_values(step), 1):
            yield [(*choices[:at], new, *choices[at + 1 :]) for choices in every]
    for step in {(step.type, step.value): step for drawn in several for step in drawn.steps}.values():
        if step.type == "string":
            yield from (edited(edit, str) for edit in _string_edits(step))
        elif step.type != "boolean":
            yield from (edited(partial(_swapped, step.value, new), type(new)) for new in simpler_values(step))


def _swapped(old: Any, new: Any, value: Any) -> Any:
    return new if value == old else value


def _string_edits(step: Any) -> Iterator[Callable[[str], str]]:
    alphabet = step.constraints["intervals"]
    firsts = [alphabet.char_in_shrink_order(at) for at in range(min(len(alphabet), _FIRST_LETTERS))]
    yield from (operator.itemgetter(slice(1, None)), operator.itemgetter(slice(-1)))
    for letter in dict.fromkeys(step.value):
        yield from (operator.methodcaller("replace", letter, new) for new in ("", *firsts) if new != letter)
