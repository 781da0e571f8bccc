"""Search the guesses at a plan's arguments for a set on which the solution gives a well-defined result."""

import ast
import copy
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from mercer.grading.drafting import signs
from mercer.grading.drafting.examples import Calls, Example
from mercer.grading.drafting.outline import returns_something, summary
from mercer.grading.drafting.plans import Plan, Slot
from mercer.grading.drafting.recipes import (
    DISTINCT_LENGTHS,
    LENGTHS,
    Context,
    Recipe,
    as_in_example,
    counts_components,
    recipes,
)
from mercer.grading.drafting.solution import Patience, Solution
from mercer.runtime import nested
from mercer.runtime.calls import describe
from mercer.runtime.scenarios import Code

MAX_GUESSES = 2000
CASES = 16  # on which a guess must work
NUDGE = 1e-10

# For a solution that takes a kernel and defines none that fits.
KERNELS = {
    "gaussian_of_sets": "def gaussian_of_sets(X, Z):\n    return np.exp(-((X[:, None, :] - Z) ** 2).sum(axis=2) / 2)",
    "gaussian_of_points": "def gaussian_of_points(x, z):\n    return np.exp(-np.sum((x - z) ** 2) / 2)",
}

# Words, and tests of a label's sign, that mean that the targets are −1 and 1.
_LABEL = r"\by\w*(\[\w+\])?"
_CLASSIFYING = rf"(?i)perceptron|svm|classif|hinge|\bsign\(|[!=]= {_LABEL}|{_LABEL} ([!=]=|\* .* <=? [01])|else -1"

Guess = Mapping[str, Recipe]  # by variable


class Unsuitable(Exception):
    """The message follows "it"."""


@dataclass(frozen=True)
class Draft:
    plan: Plan
    guess: Guess
    compare: str | list[str] = "values"
    obstacle: str = ""  # why the solution gave no usable result on any guess
    cost: int = 0  # how far the guess is from the likeliest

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
        options: list[list[Recipe]] = []
        for slot in self.plan.slots:
            options.append(self._options(slot, follows_array=any(each[0].shape for each in options)))
        variables = [slot.variable for slot in self.plan.slots]
        # It is worth some unlikely numbers to pass every function that the solution may be given.
        with_all = [each[:1] if each[0].kind == "function" else each for each in options]
        ranked = chain(islice(_ranked(with_all), MAX_GUESSES // 10 * (with_all != options)), _ranked(options))
        exact = [self._exact(slot) or choices[0] for slot, choices in zip(self.plan.slots, options, strict=True)]
        first = None
        for cost, chosen in chain(islice(ranked, MAX_GUESSES), [(MAX_GUESSES, exact)]):
            draft = Draft(self.plan, dict(zip(variables, chosen, strict=True)), cost=cost)
            try:
                return replace(draft, compare=self._comparison(draft))
            except Unsuitable as reason:
                first = first or replace(draft, obstacle=str(reason))
            if self._patience.has_run_out:
                break
        assert first is not None
        return first

    def _comparison(self, draft: Draft) -> str | list[str]:
        """Raises `Unsuitable` unless the solution's results can be what students are held to."""
        scenario = _compiled(self.plan.scenario(draft.functions))

        def run(number: int, nudge: float = 0) -> Any:
            return self._result(scenario, _case(draft.drawn, number, nudge))

        results = [run(number) for number in range(CASES)]
        if draft.drawn and all(signs.agree(results[0], other, "values") for other in results):
            raise Unsuitable("gives the same result on every input that was tried, so a constant would pass")
        if not all(signs.agree(results[number], run(number), "values") for number in range(CASES // 2)):
            raise Unsuitable('gives another result each time. State what must hold, with compare = "properties"')
        compare = signs.comparison(run, CASES // 2, self.solution, self.plan.name)
        if compare == "properties" or "properties" in compare:
            raise Unsuitable('depends on the signs of eigenvectors. State what must hold, with compare = "properties"')
        for number, result in enumerate(results):
            words = ("values", "columns_up_to_sign", "rows_up_to_sign")
            nudged = run(number, NUDGE)
            parts = zip(result, nudged, strict=False) if isinstance(result, tuple) else [(result, nudged)]
            if not all(any(signs.agree(*pair, word) for word in words) for pair in parts):
                raise Unsuitable("gives a result that rounding alone would change")
        return compare

    def _result(self, scenario: Callable[..., Any], case: Mapping[str, Any]) -> Any:
        try:
            returned = self._patience.call(scenario, Code(self.solution.namespace), **copy.deepcopy(case))
            result = nested.as_nested(returned, lambda: 1.0)
        except nested.NotNumbers as found:
            raise Unsuitable(f"returns {found}. Write a scenario that uses the result and returns numbers") from None
        except (Exception, SystemExit) as error:
            raise Unsuitable(f"raised {describe(error)}") from None
        values = nested.flatten(result)[0]
        if not values.size or not np.isfinite(values).all():
            raise Unsuitable("returns NaN or infinity" if values.size else "returns nothing")
        return result

    def _examples(self, slot: Slot) -> list[Example]:
        return [call[slot.parameter.name] for call in self.calls.get(slot.owner, []) if slot.parameter.name in call]

    def _exact(self, slot: Slot) -> Recipe | None:
        examples = [] if slot.is_looped or slot.variable in self.settled else self._examples(slot)
        return as_in_example(examples[0]) if examples else None

    def _options(self, slot: Slot, follows_array: bool) -> list[Recipe]:
        if slot.variable in self.settled:
            return [self.settled[slot.variable]]
        parameter, examples = slot.parameter, self._examples(slot)
        words = choices_of(parameter.words(self.solution.namespace), examples)
        is_passed_on = re.fullmatch(r"(?i)kern(el)?(_?f\w*)?|k_?f(n|un\w*)", parameter.name) and not (words or examples)
        if parameter.is_called or "Callable" in parameter.annotation or any(it.kind == "function" for it in examples):
            return self._functions(slot, examples)
        earlier = self.plan.slots[: self.plan.slots.index(slot)]
        if slot.is_looped:
            return self._rows(slot, is_first=not any(each.is_looped and each.owner != slot.owner for each in earlier))
        has_count = any(counts_components(each.parameter) for each in self.plan.slots if each is not slot)
        is_on_a_line = re.search(
            r"(?i)\b(1-?d|one-dimensional)\b(?! (array|vector|n))", summary(self.solution.nodes[self.plan.name])
        )
        found = recipes(
            parameter, Context(examples, words, follows_array, has_count, self._classifies, bool(is_on_a_line))
        )
        return [*self._functions(slot, examples), *found] if is_passed_on else found

    def _rows(self, slot: Slot, is_first: bool) -> list[Recipe]:
        """For a parameter that takes one example at a time."""
        count = "n" if is_first else "m"
        if slot.parameter.name.startswith("x"):
            is_number = any(it.kind == "constant" for it in self._examples(slot))
            return [Recipe("normal", shape) for shape in ((count, "d"), (count,), (count, 2))[is_number:]]
        seen = {it.value for it in self._examples(slot)}
        if seen == {0, 1}:
            return [Recipe("classes", (2, count))]
        return [Recipe("signs" if (seen <= {-1, 1} if seen else self._classifies) else "normal", (count,))]

    def _functions(self, slot: Slot, examples: Sequence[Example]) -> list[Recipe]:
        """Students' code may tell their own functions apart with `is`, so those come first."""
        tested = {step.callee for step in self.plan.steps}
        own = [
            name
            for name, node in self.solution.nodes.items()
            if isinstance(node, ast.FunctionDef) and returns_something(node) and f"code.{name}" not in tested
        ]
        reached = (node for each in self.solution.reached_from(self.plan.name) for node in ast.walk(each))
        compared = [ast.unparse(part) for node in reached if isinstance(node, ast.Compare) for part in node.comparators]
        used = [name for name in own if name in compared or any(it.value == name for it in examples)]
        kernels = [name for name in own if re.search(r"(?i)kern|rbf|gauss|poly|linear", name)]
        groups = [list(dict.fromkeys([*used, *kernels])), used, *([name] for name in (*used, *kernels))]
        expressions = [tuple(f"code.{name}" for name in group if not name.startswith("_")) for group in groups]
        others = [(f"code.{name}",) for name in own if name not in (*used, *kernels) and not name.startswith("_")]
        return [Recipe("function", each) for each in dict.fromkeys([*expressions, *zip(KERNELS), *others]) if each]

    @cached_property
    def _classifies(self) -> bool:
        names = {self.plan.name, *(slot.owner.partition(".")[0] for slot in self.plan.slots)}
        return any(re.search(_CLASSIFYING, ast.unparse(self.solution.nodes[name])) for name in names)


def choices_of(words: Sequence[str], examples: Sequence[Example]) -> list[str]:
    """A string in a call is one of a few words only if the code compares it with some."""
    return list(
        dict.fromkeys(
            [*words, *(it.value for it in examples if words and it.kind == "constant" and isinstance(it.value, str))]
        )
    )


@cache
def _compiled(scenario: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {"np": np}
    exec(compile("\n".join([*KERNELS.values(), scenario]), "<frozen scenario>", "exec"), namespace)
    function: Callable[..., Any] = namespace[scenario.removeprefix("def ").partition("(")[0]]
    return function


def _case(guess: Guess, number: int, nudge: float) -> dict[str, Any]:
    """The first has distinct lengths, which rules most guesses out at once. The next two have the extremes."""
    rng, lengths = np.random.default_rng(number), dict(DISTINCT_LENGTHS)
    for axis, (least, limit) in LENGTHS.items() if number else ():
        most = lengths[limit] if isinstance(limit, str) else limit
        lengths[axis] = (least, most)[number - 1] if number <= 2 else int(rng.integers(least, most + 1))
    case = {variable: recipe.sample(rng, lengths) for variable, recipe in guess.items()}
    for variable in (variable for variable, recipe in guess.items() if nudge and recipe.kind == "normal"):
        moved = case[variable] + nudge * rng.normal(size=np.shape(case[variable]))
        case[variable] = moved.tolist() if guess[variable].is_list else moved
    return case


def _ranked(options: Sequence[Sequence[Recipe]]) -> Iterator[tuple[int, list[Recipe]]]:
    """Every way to choose one of each, with the sum of their ranks, by rising sum."""
    counts = list(map(len, options))

    def with_sum(total: int, counts: Sequence[int]) -> Iterator[tuple[int, ...]]:
        if not counts:
            yield from [()] * (total == 0)
            return
        least = max(0, total - sum(counts[1:]) + len(counts[1:]))
        for first in range(least, min(total + 1, counts[0])):
            yield from ((first, *rest) for rest in with_sum(total - first, counts[1:]))

    for total in range(sum(counts) - len(counts) + 1):
        for ranks in with_sum(total, counts):
            yield total, [each[rank] for each, rank in zip(options, ranks, strict=True)]
