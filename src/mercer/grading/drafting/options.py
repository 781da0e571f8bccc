"""The guesses at each of a plan's arguments, in view of the others."""

import ast
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mercer.grading.drafting.examples import Calls, Example
from mercer.grading.drafting.guesses import Context, as_in_example, counts_components, is_plainly_an_array, recipes
from mercer.grading.drafting.outline import returns_something, summary
from mercer.grading.drafting.plans import Plan, Slot
from mercer.grading.drafting.recipes import Recipe
from mercer.grading.drafting.solution import Solution

# For a solution that takes a kernel and defines none that fits.
KERNELS = {
    "gaussian_of_sets": "def gaussian_of_sets(X, Z):\n    return np.exp(-((X[:, None, :] - Z) ** 2).sum(axis=2) / 2)",
    "gaussian_of_points": "def gaussian_of_points(x, z):\n    return np.exp(-np.sum((x - z) ** 2) / 2)",
}

# Words, and tests of a label's sign, that mean that the targets are −1 and 1.
_LABEL = r"\by\w*(\[\w+\])?"
_CLASSIFYING = rf"(?i)perceptron|svm|classif|hinge|\bsign\(|[!=]= {_LABEL}|{_LABEL} ([!=]=|\* .* <=? [01])|else -1"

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
            options.append(self._options(slot, max((len(each[0].shape) for each in options), default=0)))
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

    def _options(self, slot: Slot, earlier_axes: int) -> list[Recipe]:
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
        has_array = any(is_plainly_an_array(each.parameter) for each in self.plan.slots)
        has_count = any(counts_components(each.parameter) for each in self.plan.slots if each is not slot)
        is_on_a_line = re.search(
            r"(?i)\b(1-?d|one-dimensional)\b(?! (array|vector|n))", summary(self.solution.nodes[self.plan.name])
        )
        found = recipes(
            parameter,
            Context(examples, words, earlier_axes, has_array, has_count, self._classifies, bool(is_on_a_line)),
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
        named = [*compared, *re.findall(r"\w+", slot.parameter.annotation), *(it.value for it in examples)]
        used = [name for name in own if name in named]
        kernels = [name for name in own if re.search(r"(?i)kern|rbf|gauss|poly|linear", name)]
        alike = [name for name in kernels if self._takes(name) == self._takes((used or kernels)[0])]
        groups = [list(dict.fromkeys([*used, *alike])), used, *([name] for name in (*used, *kernels))]
        expressions = [tuple(f"code.{name}" for name in group if not name.startswith("_")) for group in groups]
        others = [(f"code.{name}",) for name in own if name not in (*used, *kernels) and not name.startswith("_")]
        return [Recipe("function", each) for each in dict.fromkeys([*expressions, *zip(KERNELS), *others]) if each]

    def _takes(self, function: str) -> list[str]:
        """Kernels that are meant to stand for one another name their points alike."""
        return list(inspect.signature(self.solution.namespace[function]).parameters)[:2]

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
