"""Search the guesses at a plan's arguments for a set on which the solution gives a well-defined result."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.random import default_rng  # by this name it keeps its seeds under `other_seeds`

from mercer.grading.drafting import signs
from mercer.grading.drafting.examples import Calls
from mercer.grading.drafting.guesses import are_laid_out_alike, is_column_of_targets
from mercer.grading.drafting.options import Options
from mercer.grading.drafting.plans import Plan, helpers_of
from mercer.grading.drafting.recipes import DISTINCT_LENGTHS, LENGTHS, Recipe
from mercer.grading.drafting.solution import Patience, Solution
from mercer.runtime import plain_data
from mercer.runtime.calls import describe
from mercer.runtime.plain_data import is_unchanged
from mercer.runtime.scenarios import Code

MAX_GUESSES = 2000
CASES = 64  # on which a guess must work
STUDIED = 12  # of those, run again with other signs and with a nudge
NUDGE = 1e-10

Guess = Mapping[str, Recipe]  # by variable

# For when no arrays will do.
_ITEMS = (Recipe("word", ("n",)), Recipe("subset", ("n",)), Recipe("words", ("m", "n")), Recipe("examples", ("n", "d")))


class Unsuitable(Exception):
    """These inputs will not do. The message follows "it"."""


class Hopeless(Unsuitable):
    """Nor will any others."""


@dataclass(frozen=True)
class Draft:
    plan: Plan
    guess: Guess
    compare: str | list[str] = "values"
    obstacle: str = ""  # why the solution gave no usable result on any guess
    cost: int = 0  # how far the guess is from the likeliest
    idle: tuple[str, ...] = ()  # the variables that make no difference to the result

    @property
    def functions(self) -> dict[str, tuple[str, ...]]:
        return {variable: it.arguments for variable, it in self.guess.items() if it.kind == "function"}

    @property
    def drawn(self) -> dict[str, Recipe]:
        """One function alone is written into the scenario, and one of several is drawn by its name."""
        return {
            variable: Recipe("choice", tuple(each.removeprefix("code.") for each in it.arguments))
            if variable in self.functions
            else it
            for variable, it in self.guess.items()
            if variable not in self.functions or it.arguments[1:]
        }


@dataclass
class Search:
    plan: Plan
    solution: Solution
    calls: Mapping[str, Calls]
    settled: Guess = field(default_factory=dict)
    _patience: Patience = field(default_factory=Patience)

    def draft(self) -> Draft:
        first, plan = None, replace(self.plan, takes_tensors=self.solution.is_in_torch(self.plan.name))
        for cost, guess in self._guesses():
            draft = Draft(plan, guess, cost=cost)
            try:
                return replace(draft, compare=self._comparison(draft), idle=tuple(self._idle(draft)))
            except Hopeless as reason:
                return replace(draft, obstacle=str(reason))
            except Unsuitable as reason:
                first = first or replace(draft, obstacle=str(reason))
            if self._patience.has_run_out:
                break
        assert first is not None
        return first

    def _guesses(self) -> Iterator[tuple[int, Guess]]:
        guesser, slots = Options(self.plan, self.solution, self.calls, self.settled), self.plan.slots
        options = dict(zip((slot.variable for slot in slots), guesser.for_each_slot(), strict=True))
        # It is worth some unlikely numbers to pass every function that the solution may be given, and no column.
        preferred = {
            name: [first, *(it for it in others if first.kind != "function" and not is_column_of_targets(name, it))]
            for name, (first, *others) in options.items()
        }
        ranked = chain(islice(_ranked(preferred), MAX_GUESSES // 5 * (preferred != options)), _ranked(options))
        yield from (each for each in islice(ranked, MAX_GUESSES) if are_laid_out_alike(each[1]))
        likeliest = {name: each[0] for name, each in options.items()}
        yield MAX_GUESSES, {slot.variable: guesser.exact(slot) or likeliest[slot.variable] for slot in slots}
        for item in _ITEMS:
            yield MAX_GUESSES, {name: item if each.shape else each for name, each in likeliest.items()}

    def _comparison(self, draft: Draft) -> str | list[str]:
        """Raises `Unsuitable` unless the solution's results can be what students are held to."""
        scenario = _compiled(draft.plan.scenario(draft.functions))

        def run(number: int, nudge: float = 0) -> Any:
            return self._result(scenario, _case(draft.drawn, number, nudge))

        results = [run(number) for number in range(CASES)]
        if draft.drawn and all(signs.agree(results[0], other, "values") for other in results):
            raise Unsuitable("gives the same result on every input that was tried, so a constant would pass")
        if not all(signs.agree(results[number], run(number), "values") for number in range(STUDIED)):
            raise Hopeless('gives another result each time. State what must hold, with compare = "properties"')
        with signs.other_seeds():
            if not all(signs.agree(results[number], run(number), "values") for number in range(STUDIED)):
                raise Hopeless(
                    "draws random numbers, and a right answer may draw others. Grade it as it is only if your handout "
                    'fixes each draw; otherwise state what must hold, with compare = "properties"'
                )
        compare = signs.comparison(run, STUDIED, self.solution, self.plan.name)
        if compare == "properties" or "properties" in compare:
            raise Hopeless('depends on the signs of eigenvectors. State what must hold, with compare = "properties"')
        for number, result in enumerate(results[:STUDIED]):
            words = ("values", "columns_up_to_sign", "rows_up_to_sign")
            nudged = run(number, NUDGE)
            parts = zip(result, nudged, strict=False) if isinstance(result, tuple) else [(result, nudged)]
            if not all(any(signs.agree(*pair, word) for word in words) for pair in parts):
                raise Unsuitable("gives a result that rounding alone would change")
        return compare

    def _idle(self, draft: Draft) -> Iterator[str]:
        scenario = _compiled(draft.plan.scenario(draft.functions))

        def matters(variable: str, number: int) -> bool:
            case, other = _case(draft.drawn, number, 0), _case(draft.drawn, number, 0, redrawn=variable)
            try:
                return not signs.agree(self._result(scenario, case), self._result(scenario, other), "values")
            except Unsuitable:
                return True

        varied = (name for name, it in draft.drawn.items() if it.shape or it.kind in ("number", "integers"))
        return (name for name in varied if not any(matters(name, number) for number in range(CASES)))

    def _result(self, scenario: Callable[..., Any], case: Mapping[str, Any]) -> Any:
        try:
            returned = self._patience.call(scenario, Code(self.solution.namespace), **(given := copy.deepcopy(case)))
            result = plain_data.as_nested(returned, lambda: 1.0)
        except plain_data.NotNumbers as found:
            raise Unsuitable(f"returns {found}. Write a scenario that uses the result and returns numbers") from None
        except (Exception, SystemExit) as error:
            raise Unsuitable(f"raised {describe(error)}") from None
        if changed := [name for name in case if not is_unchanged(given[name], case[name])]:
            raise Hopeless(f"changes its argument {changed[0]} in place, which no student may do. Mend the solution")
        values = plain_data.flatten(result)[0]
        if not values.size or not np.isfinite(values).all():
            raise Unsuitable("returns NaN or infinity" if values.size else "returns nothing")
        return result


@cache
def _compiled(scenario: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {"np": np}
    exec(compile("\n".join([*helpers_of(scenario), scenario]), "<frozen scenario>", "exec"), namespace)
    function: Callable[..., Any] = namespace[scenario.removeprefix("def ").partition("(")[0]]
    return function


def _case(guess: Guess, number: int, nudge: float, redrawn: str = "") -> dict[str, Any]:
    """The first has distinct lengths, which rules most guesses out at once. The next two have the extremes."""
    rng, lengths = default_rng(number), dict(DISTINCT_LENGTHS)
    for axis, (least, limit) in LENGTHS.items() if number else ():
        most = lengths[limit] if isinstance(limit, str) else limit
        lengths[axis] = (least, most)[number - 1] if number <= 2 else int(rng.integers(least, most + 1))
    case = {variable: recipe.sample(rng, lengths) for variable, recipe in guess.items()}
    if redrawn:
        case[redrawn] = guess[redrawn].sample(rng, lengths)
    for variable in (variable for variable, recipe in guess.items() if nudge and recipe.kind == "normal"):
        moved = case[variable] + nudge * rng.normal(size=np.shape(case[variable]))
        case[variable] = moved.tolist() if guess[variable].is_list else moved
    return case


def _ranked(options: Mapping[str, Sequence[Recipe]]) -> Iterator[tuple[int, Guess]]:
    """Every way to choose one of each, with the sum of their ranks, by rising sum."""
    counts = list(map(len, options.values()))

    def with_sum(total: int, counts: Sequence[int]) -> Iterator[tuple[int, ...]]:
        if not counts:
            yield from [()] * (total == 0)
            return
        least = max(0, total - sum(counts[1:]) + len(counts[1:]))
        for first in range(least, min(total + 1, counts[0])):
            yield from ((first, *rest) for rest in with_sum(total - first, counts[1:]))

    for total in range(sum(counts) - len(counts) + 1):
        for ranks in with_sum(total, counts):
            yield total, {name: options[name][rank] for name, rank in zip(options, ranks, strict=True)}
