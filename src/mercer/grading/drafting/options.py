"""The guesses at each of a plan's arguments, in view of the others."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mercer.grading.drafting.array_guesses import Context, is_plainly_an_array
from mercer.grading.drafting.examples import Calls, Example
from mercer.grading.drafting.guesses import as_in_example, counts_components, recipes
from mercer.grading.drafting.outline import EMPTY, methods, returns_something, summary
from mercer.grading.drafting.parameters import parameters_of
from mercer.grading.drafting.plans import KERNELS, Plan, Slot
from mercer.grading.drafting.recipes import Recipe
from mercer.grading.drafting.solution import Solution

# Words, and tests of a label's sign, that mean that the targets are −1 and 1.
_LABEL = r"\by\w*(\[\w+\])?"
_CLASSIFYING = (
    rf"(?i)perceptron|svm|classif|hinge|\bsign\(|[!=]= {_LABEL}|{_LABEL} ([!=]=|\* .* <=? [01])|else -1|alpha\w* \* y"
)

_GENERATORS = r"rng|random_state|generator|rs"
_FOLDS = r"(\w+_)?(k_?)?(folds?|splits)"
_DIVISIBLE = 12  # points, which 2, 3 or 4 folds share evenly: what to do with a remainder is a matter of taste


@dataclass
class Options:
    plan: Plan
    solution: Solution
    calls: Mapping[str, Calls]
    settled: Mapping[str, Recipe]

    def for_each_slot(self) -> list[list[Recipe]]:
        options: list[list[Recipe]] = []
        for slot in self.plan.slots:
            names = (each.parameter.name for each in self.plan.slots)
            options.append(self._options(slot, dict(zip(names, options, strict=False))))
        if not any(re.fullmatch(_FOLDS, slot.variable) for slot in self.plan.slots):
            return options
        return [
            [Recipe("integers", (2, 4))] if re.fullmatch(_FOLDS, slot.variable) else list(map(_divisible, each))
            for slot, each in zip(self.plan.slots, options, strict=True)
        ]

    def _examples(self, slot: Slot) -> list[Example]:
        return [call[slot.parameter.name] for call in self.calls.get(slot.owner, []) if slot.parameter.name in call]

    def exact(self, slot: Slot) -> Recipe | None:
        examples = [] if slot.is_looped or slot.variable in self.settled else self._examples(slot)
        return as_in_example(examples[0]) if examples else None

    def _options(self, slot: Slot, before: Mapping[str, list[Recipe]]) -> list[Recipe]:
        if slot.variable in self.settled:
            return [self.settled[slot.variable]]
        parameter, examples = slot.parameter, self._examples(slot)
        words = choices_of(parameter.words(self.solution.namespace), examples)
        is_passed_on = re.fullmatch(r"(?i)kern(el)?(_?f\w*)?|k_?f(n|un\w*)", parameter.name) and not (words or examples)
        if parameter.is_called or "Callable" in parameter.annotation or any(it.kind == "function" for it in examples):
            # A second function must differ from the first, or an answer could use one for both.
            is_second = any(each[0].kind == "function" for each in before.values())
            return sorted(self._functions(slot, examples), key=lambda it: is_second and it.arguments != ("cubic",))
        if re.fullmatch(_GENERATORS, parameter.name) and parameter.is_used_as_array:
            return [Recipe("function", ("np.random.default_rng(0)",))]
        earlier = self.plan.slots[: self.plan.slots.index(slot)]
        if slot.is_looped:
            return self._rows(slot, is_first=not any(each.is_looped and each.owner != slot.owner for each in earlier))
        has_array = any(is_plainly_an_array(each.parameter) for each in self.plan.slots)
        has_count = any(counts_components(each.parameter) for each in self.plan.slots if each is not slot)
        has_matrix = any(re.match("[A-Z]|x_?tr", each.variable) for each in self.plan.slots)
        text = f"{self.plan.name} {summary(self.solution.nodes[self.plan.name])}".lower()
        context = Context(
            examples, words, before, has_array, has_count, self._classifies, has_matrix, text, self._pairs_rows
        )
        if entries := parameter.entries:
            inner = (replace(context, examples=(), words=it.words(self.solution.namespace)) for it in entries)
            firsts = (each[0] for each in map(recipes, entries, inner))
            return [Recipe("dict", tuple(zip((each.name for each in entries), firsts, strict=True)))]
        found = recipes(parameter, context)
        return [*self._functions(slot, examples), *found] if is_passed_on else found

    def _rows(self, slot: Slot, is_first: bool) -> list[Recipe]:
        """For a parameter that takes one example at a time."""
        count = "n" if is_first else "m"
        if re.match("x|u|point|sample", slot.parameter.name):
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
        named = [*compared, *re.findall(r"\w+", slot.parameter.annotation), *(it.value for it in examples)]
        used = [name for name in own if name in named]
        kernels = [name for name in own if re.search(r"(?i)kern|rbf|gauss|poly|linear", name)]
        alike = [name for name in kernels if self._takes(name) == self._takes((used or kernels)[0])]
        groups = [list(dict.fromkeys([*used, *alike])), used, *([name] for name in (*used, *kernels))]
        expressions = [tuple(f"code.{name}" for name in group if not name.startswith("_")) for group in groups]
        others = [(f"code.{name}",) for name in own if name not in (*used, *kernels) and not name.startswith("_")]
        found = dict.fromkeys([*expressions, *zip(self._objects()), *zip(KERNELS), *others])
        return [Recipe("function", each) for each in found if each]

    def _objects(self) -> Iterator[str]:
        """One of each of the file's classes whose objects can be called, as kernels can."""
        for name, node in self.solution.nodes.items():
            if isinstance(node, ast.ClassDef) and "__call__" in methods(name, self.solution.nodes):
                required = [it for it in parameters_of(self.solution.namespace[name], node) if it.default is EMPTY]
                yield from [f"code.{name}({', '.join(['1.5'] * len(required))})"] * (name != self.plan.name)

    def _takes(self, function: str) -> list[str]:
        """Kernels that are meant to stand for one another name their points alike."""
        return list(inspect.signature(self.solution.namespace[function]).parameters)[:2]

    @cached_property
    def _pairs_rows(self) -> bool:
        text = "\n".join(map(ast.unparse, self.solution.reached_from(self.plan.name)))
        return (
            re.search(r"(None\]|None, |newaxis|unsqueeze).*((sum\(|axis=|dim=)(-1|2)\)|ijk)", text, re.DOTALL)
            is not None
        )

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


def _divisible(recipe: Recipe) -> Recipe:
    arguments = tuple(_DIVISIBLE if each == "n" else each for each in recipe.arguments)
    return replace(recipe, arguments=arguments) if recipe.shape else recipe
