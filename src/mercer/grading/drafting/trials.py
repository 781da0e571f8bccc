"""Vary the recorded arguments as far as the solution gives well-defined results, and find how to compare those."""

import ast
import contextlib
import copy
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, islice, pairwise, product
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng  # by this name it keeps its seeds under `other_seeds`

from mercer.grading import inputs
from mercer.grading.drafting.freedoms import (
    DECOMPOSITIONS,
    DUST,
    SIGNS,
    agree,
    agree_somehow,
    are_eigenvectors,
    other_rounding,
    other_seeds,
    other_signs,
)
from mercer.grading.drafting.plans import Plan
from mercer.grading.drafting.recipes import SMALL, Count, Describer, Inputs, Recipe, Slots, kind_of
from mercer.grading.drafting.recording import Data
from mercer.grading.drafting.solution import EMPTY, Solution
from mercer.grading.drafting.structures import COINCIDENCE
from mercer.properties.model import Case
from mercer.runtime import plain_data
from mercer.runtime.calls import describe
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.scenarios import Code

CASES = 16  # on which each way to draw is tried
MAY_FAIL = 2  # of those. The grade leaves out any case on which the solution fails.
STUDIED = 6  # of those, for whether a length matters
MAX_KINDS = 6  # of examples that are varied for one function
MAX_STARTS = 30  # combinations of ways to draw the arrays
MAX_MOVED = 3  # axes that are given another length together
CALL_SECONDS = 0.5  # of CPU, for one call on a few points
MAX_SLOW_CALLS = 4

_ESTIMATORS = {"PCA", "KernelPCA", "TruncatedSVD", "randomized_svd"}  # these choose signs by a rule of their own
_FITS = {"lstsq", "pinv", "polyfit"}  # with too few rows these choose one fit among many, where other methods fail
_VOTES = ({"argsort", "argpartition", "sorted", "sort"}, {"bincount", "Counter", "mode", "count", "unique"})
_STATE_PROPERTIES = 'State what must hold, with compare = "properties"'

Example = Mapping[str, Data]


class Unsuitable(Exception):
    """These inputs will not do. The message follows the function's name."""


@dataclass(frozen=True)
class Varied:
    variables: list[str]  # of the scenario
    kinds: list[Inputs]  # one for each kind of example
    compare: str | list[str] = "values"
    obstacle: str = ""  # why results cannot be compared


@dataclass
class Trials:
    plan: Plan
    solution: Solution
    strings: Collection[str]  # those that the instructor's code spells out
    offered: Callable[[str], bool]  # whether students' code has this parameter
    _slow_calls: int = 0

    def varied(self) -> Varied:
        """Raises `Unsuitable` if no example can be varied."""
        kinds, reasons = [], []
        for examples, pinned in self._kinds():
            try:
                kinds.append(self._vary(examples, pinned))
            except Unsuitable as reason:
                reasons.append(reason)
        if not kinds:
            raise Unsuitable(f"{reasons[0]}, on inputs like those of its examples. Write its table yourself")
        try:
            return Varied(self._variables, kinds, self._comparison(kinds))
        except Unsuitable as reason:
            return Varied(self._variables, kinds, obstacle=str(reason))

    @cached_property
    def _variables(self) -> list[str]:
        """Those that an example gives, and those with a default that can be varied."""

        def is_used(name: str, data: Data) -> bool:
            can_vary = isinstance(data.value, int | float) or (isinstance(data.value, str) and self._options(name))
            return not data.is_default or bool(can_vary and self.offered(self.plan.parameters[name]))

        return [
            name for name in self.plan.parameters if any(is_used(name, use.arguments[name]) for use in self.plan.uses)
        ]

    def _options(self, variable: str) -> list[Any]:
        return self.solution.options(self.plan.needs, self.plan.parameters[variable])

    @cached_property
    def _library_names(self) -> set[str]:
        return self.solution.library_names(self.plan.needs)

    def _kinds(self) -> Iterator[tuple[list[Example], set[str]]]:
        """The examples by kind, and the first again with each option that the solution tests for and none has."""
        uses = [use for use in self.plan.uses if not use.is_nested] or self.plan.uses
        examples = [{name: use.arguments[name] for name in self._variables} for use in uses]
        examples = [each for each in examples if all(data.value is not EMPTY for data in each.values())]
        for name in self._variables:
            seen = [each[name].value for each in examples if isinstance(each[name].value, int | float | str | None)]
            unseen = [option for option in self._options(name) if option not in seen and (seen or option is None)]
            examples += [{**examples[0], name: Data(option)} for option in unseen]
        kinds: dict[tuple[frozenset[str], object], list[Example]] = defaultdict(list)
        for each in examples:
            numbers = (name for name, data in each.items() if type(data.value) in (int, float))
            pinned = frozenset(name for name in numbers if each[name].value in self._options(name))
            kinds[pinned, tuple(map(kind_of, each.values()))].append(each)
        for (pinned, _), members in islice(kinds.items(), MAX_KINDS):
            yield sorted(members, key=_variety, reverse=True), set(pinned)

    def _vary(self, examples: Sequence[Example], pinned: set[str]) -> Inputs:
        first = examples[0]
        words = [name for name, data in first.items() if isinstance(data.value, str) and self._is_word(name, data)]
        strings = {*self.strings, *(each[name].value for each in examples for name in words if each[name].is_default)}
        cases = [{name: data.value for name, data in each.items()} for each in examples]
        case = cases[0]
        whole = [name for name, value in case.items() if type(value) is int]
        pinned |= {name for name in whole if case[name] > SMALL and self._has_converged(case, name)}
        amounts = [name for name in whole if self._takes_fractions(case, name)]
        has_vote = all(self._library_names & names for names in _VOTES)
        numbers = {name for name, value in case.items() if isinstance(value, float)}.union(amounts) - pinned
        alike = [(a, b) for a, b in pairwise(case) if {a, b} <= numbers and type(case[a]) is type(case[b])]
        ends = [pair for pair in alike if self._may_be_ends(cases, *pair)]
        recipes = [
            Describer({*strings, *self.solution.nodes}, words, pinned, amounts, ends, has_vote, it).describe(examples)
            for it in (True, False)
        ]
        if not any(data.maker for data in first.values()):
            del recipes[0]
        reason = Unsuitable()
        # A result that never changes shows little, so it is the last resort.
        for must_differ, recipe in product((True, False), recipes):
            try:
                return self._widened(self._parted(self._loosened(recipe, must_differ)))
            except Unsuitable as found:
                reason = found
        raise reason

    def _is_word(self, name: str, data: Data) -> bool:
        """Whether a string chooses between behaviours, and is not a text to work on."""
        tests = (each for node in self.solution.reached_from(self.plan.needs) for each in ast.walk(node))
        tables = (each for each in tests if isinstance(each, ast.Compare | ast.Dict | ast.MatchValue | ast.arguments))
        constants = (each.value for table in tables for each in ast.walk(table) if isinstance(each, ast.Constant))
        return data.form == "function" or any(isinstance(each, str) and len(each) > 1 for each in constants)

    def _may_be_ends(self, cases: Sequence[Case], low: str, high: str) -> bool:
        """Of an interval. On one that runs backwards right answers differ, as two ways to clip do."""
        return all(case[low] < case[high] for case in cases) and not self._can_swap(cases[:STUDIED], low, high)

    def _can_swap(self, cases: Iterable[Case], first: str, second: str) -> bool:
        try:
            for case in cases:
                swapped = {**case, first: case[second], second: case[first]}
                if not agree(self._result(case), self._result(swapped)):
                    return False
        except Unsuitable:
            return False
        return True

    def _has_converged(self, case: Case, name: str) -> bool:
        """A number of steps is kept if it is enough. With fewer, right methods would differ."""
        try:
            return agree_somehow(self._result(case), self._result({**case, name: 2 * case[name]}))
        except Unsuitable:
            return False

    def _takes_fractions(self, case: Case, name: str) -> bool:
        try:
            low, middle, high = (self._result({**case, name: case[name] + step}) for step in (0, 0.5, 1))
        except Unsuitable as reason:
            return "NaN" in str(reason)  # a fractional power of a negative number
        return not (agree_somehow(low, middle) or agree_somehow(middle, high))

    def _loosened(self, recipe: Recipe, must_differ: bool) -> Inputs:
        """All at once if that works. Otherwise from the example's own sizes and settings, one thing at a time."""
        groups = recipe.equal_slots
        exact = {group: recipe.lengths[min(group)] for group in groups}
        short = {group: length for group, length in exact.items() if length <= 1}
        loose = Inputs(recipe, {}, groups, short)
        if not self._objection(loose, must_differ):
            return loose
        settings = [each for each in recipe.variables if each.is_setting]
        others = [each for each in recipe.variables if not each.is_setting]
        own = {each.name: len(each.ways) - 1 for each in settings}
        objection = ""
        every = islice(product(*(range(len(each.ways)) for each in others)), MAX_STARTS**2)
        for ranks in sorted(every, key=sum)[:MAX_STARTS]:
            picks = {each.name: rank for each, rank in zip(others, ranks, strict=True)}
            if any(ranks) and not self._objection(bold := replace(loose, picks=picks), must_differ):
                return bold
            found = Inputs(recipe, picks | own, groups, exact)
            if not (latest := self._objection(found, must_differ)):
                break
            objection = objection or latest
        else:
            raise Unsuitable(objection)

        def first_that_works(*tried: Inputs) -> Inputs:
            return next((each for each in tried if not self._objection(each, must_differ)), found)

        for each in settings:
            bolder = [{**found.picks, each.name: rank} for rank in range(len(each.ways) - 1)]
            found = first_that_works(*(replace(found, picks=picks) for picks in bolder))
        found = first_that_works(replace(found, fixed=short))
        for group in sorted(found.fixed.keys() - short.keys(), key=exact.__getitem__, reverse=True):
            found = first_that_works(replace(found, fixed={it: n for it, n in found.fixed.items() if it != group}))
        return found

    def _parted(self, found: Inputs) -> Inputs:
        """Lengths that were equal by chance go their own ways, and one that the solution takes for granted is kept."""
        pending = [group for group in found.groups if group not in found.fixed]
        while pending:
            group = pending.pop()
            for part in self._parts(found.recipe, group):
                groups = sorted([*(each for each in found.groups if each != group), part, group - part], key=min)
                parted = replace(found, groups=groups)
                are_used = self._matters(parted, part) and self._matters(parted, group - part)
                if (
                    are_used
                    and not self._objection(parted)
                    and self._stays_symmetric(found, parted, part, group - part)
                ):
                    found = parted
                    pending += [part, group - part]
                    break
            else:
                length = found.recipe.lengths[min(group)]
                kept = replace(found, fixed={**found.fixed, group: length})
                if length < COINCIDENCE and self._matters(found, group, length) is False and not self._objection(kept):
                    found = kept
        return found

    def _parts(self, recipe: Recipe, group: Slots) -> Iterator[Slots]:
        """Lengths are equal by chance if they are tiny, or those of two samples. Otherwise they are meant to be.

        That the solution runs on others shows little: it may read a length from one array, and a student from another.
        """
        is_tiny = recipe.lengths[min(group)] < COINCIDENCE
        squares = [set(each.slots) for each in recipe.variables if len(each.slots) > 1 and set(each.slots) <= group]
        for size in range(1, min(len(group) // 2, MAX_MOVED) + 1):
            for part in map(frozenset, combinations(sorted(group), size)):
                keeps_squares = all(it <= part or not it & part for it in squares)
                if is_tiny or (keeps_squares and recipe.samples_across(part, group - part)):
                    yield part

    def _stays_symmetric(self, found: Inputs, parted: Inputs, part: Slots, rest: Slots) -> bool:
        """A solution that treats two samples alike only while they are equally long takes that for granted."""

        def is_symmetric(tried: Inputs, first: str, second: str) -> bool:
            return self._can_swap(islice(self._cases(tried), STUDIED), first, second)

        keys = {name: key for key, name in found.recipe.arguments.items()}
        samples = found.recipe.samples_across(part, rest)
        given = [(keys[first], keys[second]) for first, second in samples if first in keys and second in keys]
        return all(is_symmetric(parted, *pair) for pair in given if is_symmetric(found, *pair))

    def _matters(self, found: Inputs, group: Slots, cut_to: int = SMALL // 2) -> bool | None:
        """Whether the solution uses what this length gains over the others. `zip` does not. None if it fails."""
        longer = SMALL + 1  # than any other
        tiers = found.tiers()
        others = {each: COINCIDENCE if tiers.get(each) == 0 else SMALL // 2 for each in found.groups}
        stretched = replace(found, fixed={**others, **found.fixed, group: longer})

        def cut(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return value[tuple(slice(cut_to if length == longer else None) for length in value.shape)]
            if isinstance(value, list | str) and len(value) == longer:
                value = value[:cut_to]
            return list(map(cut, value)) if isinstance(value, list) else value

        try:
            solved = [(case, self._result(case)) for case in islice(self._cases(stretched), STUDIED)]
        except Unsuitable:
            return None
        for case, result in solved:
            shorter = {name: cut(value) for name, value in case.items()}
            try:
                if plain_data.is_unchanged(shorter, case) or not agree(result, self._result(shorter)):
                    return True
            except Unsuitable:
                return True
        return False

    def _widened(self, found: Inputs) -> Inputs:
        """Both tall and wide, unless right methods may then differ: on a null space, or in the values they list."""
        recipe = found.recipe
        is_oriented = any("orthonormal" in str(found.way(each)) for each in recipe.variables)
        if max(found.tiers().values(), default=0) != 1 or is_oriented or self._library_names & _FITS:
            return found
        wide = replace(found, is_wide=True)
        if self._objection(wide, may_fail=0):
            return found
        if self._library_names & {*DECOMPOSITIONS, *_ESTIMATORS, "eigvals", "eigvalsh", "svdvals"}:
            sizes = [np.abs(part) for case in self._cases(wide) for _, part in plain_data.parts(self._result(case))]
            has_dust = any((each <= DUST * each.max()).any() for each in sizes if each.size)
            if has_dust or not any(isinstance(way := found.way(it), Count) and way.below for it in recipe.variables):
                return found
        return wide

    def _objection(self, found: Inputs, must_differ: bool = False, may_fail: int = MAY_FAIL) -> str:
        """Empty if the solution's results on these inputs can be what students are held to."""
        results: list[Any] = []
        reasons = []
        draw = self._drawer(found)
        has_count = any(isinstance(found.way(each), Count) for each in found.recipe.variables)
        for number in range(CASES):
            try:
                result = self._result(case := draw(number))
                if number == 0 and not plain_data.is_unchanged(draw(number), case):
                    return "is given the result of a function that draws random numbers"
                with other_rounding(self.solution.namespace):
                    again = self._result(case)
                if not (agree_somehow(result, again) or self._is_random(case)):
                    raise Unsuitable("gives a result that rounding alone would change")
                if has_count and self._meets_empty(case) and not self._example_meets_empty:
                    return "works on an empty array"
                results.append(result)
            except Unsuitable as reason:
                reasons.append(str(reason))
                if len(reasons) > may_fail:
                    return reasons[0]
        if must_differ and all(agree(results[0], other) for other in results):
            return "gives the same result on every input"
        return ""

    def _meets_empty(self, case: Case) -> bool:
        """With one fold there is nothing to train on. The solution may give numbers all the same."""
        sizes: list[int] = []

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "return" and frame.f_globals is self.solution.namespace:
                sizes.extend(each.size for each in frame.f_locals.values() if isinstance(each, np.ndarray))

        sys.setprofile(note)
        try:
            self._result(case)
        finally:
            sys.setprofile(None)
        return 0 in sizes

    @cached_property
    def _example_meets_empty(self) -> bool:
        return any(map(self._meets_empty, self.plan.cases(self._variables)[:1]))

    def _is_random(self, case: Case) -> bool:
        return not agree_somehow(self._result(case), self._result(case))

    def _comparison(self, kinds: Sequence[Inputs]) -> str | list[str]:
        """The `compare` that admits every choice of signs, and of random starting points."""
        solved = []
        for found in kinds:
            draw = self._drawer(found)
            for number in range(CASES):
                with contextlib.suppress(Unsuitable):
                    plain = self._result(case := draw(number))
                    with other_seeds():
                        reseeded = self._result(case)
                        with other_signs(self.solution.namespace):
                            solved.append((case, plain, reseeded, self._result(case)))
        if sum(not agree_somehow(plain, reseeded) for _, plain, reseeded, _ in solved) > len(solved) / 4:
            raise Unsuitable(
                "draws random numbers, and a right answer may draw others. Grade it as it is only if your handout "
                f"fixes each draw. {_STATE_PROPERTIES} otherwise"
            )
        if self._library_names & _ESTIMATORS or (
            "torch" in self._library_names and self._library_names & DECOMPOSITIONS
        ):
            return "columns_up_to_sign"
        steady = [(case, plain, turned) for case, plain, other, turned in solved if agree_somehow(plain, other)]
        # A second array, such as a starting vector or a basis, would settle the signs.
        arrays = max(sum(isinstance(each, np.ndarray) for each in case.values()) for case, _, _ in steady)
        is_iterated = arrays == 1 and not self._library_names & DECOMPOSITIONS
        lengths = {len(plain) if isinstance(plain, tuple) else 0 for _, plain, _ in steady}
        if len(lengths) != 1 or lengths == {0}:
            return _word(steady, is_iterated)
        words = [_word([(case, a[i], b[i]) for case, a, b in steady], is_iterated) for i in range(lengths.pop())]
        return "values" if set(words) == {"values"} else words

    def _cases(self, found: Inputs) -> Iterator[Case]:
        return map(self._drawer(found), range(CASES))

    def _drawer(self, found: Inputs) -> Callable[[int], Case]:
        """Runs the very source that checks.py will hold, without the cost of Hypothesis."""
        namespace: dict[str, Any] = {"np": np, "st": _QUICK_ST, "inputs": _QUICK_INPUTS}
        exec(compile(found.source("drawn"), "<frozen inputs>", "exec"), namespace)
        drawn = namespace["drawn"]
        if "solution" in inspect.signature(drawn).parameters:
            drawn = partial(drawn, solution=Code(self.solution.namespace))

        def case(number: int) -> Case:
            rng = default_rng(number)
            made: Case = self._run(lambda: drawn(lambda strategy: strategy(rng)))
            return made

        return case

    @cached_property
    def _scenario(self) -> Callable[..., Any]:
        namespace: dict[str, Any] = {}
        exec(compile(self.plan.scenario(self._variables), "<frozen scenario>", "exec"), namespace)
        return partial(namespace[f"{self.plan.label}_scenario"], Code(self.solution.namespace))

    def _result(self, case: Case) -> Any:
        result = self._run(lambda: plain_data.as_nested(self._scenario(**copy.deepcopy(case)), lambda: 1.0))
        values = plain_data.flatten(result)[0]
        if not values.size or not np.isfinite(values).all():
            raise Unsuitable("returns NaN or infinity" if values.size else "returns nothing")
        return result

    def _run(self, function: Callable[[], Any]) -> Any:
        """Varied arguments can send a right function into an endless loop."""
        if self._slow_calls < MAX_SLOW_CALLS:
            try:
                return call_within(CALL_SECONDS, function)
            except plain_data.NotNumbers as found:
                raise Unsuitable(f"returns {found}") from None
            except TimedOut:
                self._slow_calls += 1
            except (Exception, SystemExit) as error:
                raise Unsuitable(f"raised {describe(error)}") from None
        raise Unsuitable(f"runs for more than {CALL_SECONDS:g} s")


def _quick(make: Callable[..., Any]) -> Callable[..., Callable[[Generator], Any]]:
    return lambda *arguments: lambda rng: make(rng, *arguments)


_QUICK_INPUTS = SimpleNamespace(
    **{name: _quick(it.make) for name, it in vars(inputs).items() if isinstance(it, inputs.Seeded)}
)
_QUICK_ST = SimpleNamespace(
    composite=lambda function: function,
    integers=_quick(lambda rng, low, high: int(rng.integers(low, high + 1))),
    sampled_from=_quick(lambda rng, values: values[rng.integers(len(values))]),
)


def _variety(example: Example) -> int:
    """The example with most distinct lengths shows best which of them belong together."""
    return len({length for data in example.values() for length in getattr(data.value, "shape", ()) if length > 1})


def _word(solved: Sequence[tuple[Case, Any, Any]], is_iterated: bool) -> str:
    """For results before and after a change of signs. An iteration's signs depend on where it starts."""
    if is_iterated:
        if all(are_eigenvectors(plain, case) for case, plain, _ in solved):
            return "columns_up_to_sign"
        if all(are_eigenvectors(getattr(plain, "T", None), case) for case, plain, _ in solved):
            return "rows_up_to_sign"
    for word in SIGNS:
        if all(agree(plain, turned, word) for _, plain, turned in solved):
            return str(word)
    raise Unsuitable(f"depends on the signs of eigenvectors. {_STATE_PROPERTIES}")
