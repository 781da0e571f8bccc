"""The calls that test one function or method, and the scenario that makes them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mercer.grading.drafting.parameters import Parameter

# For a solution that takes a kernel and defines none that fits.
KERNELS = {
    "gaussian_of_sets": "def gaussian_of_sets(X, Z):\n    return np.exp(-((X[:, None, :] - Z) ** 2).sum(axis=2) / 2)",
    "gaussian_of_points": "def gaussian_of_points(x, z):\n    return np.exp(-np.sum((x - z) ** 2) / 2)",
    "cubic": "def cubic(X, Z):\n    return (X @ Z.T / 4 + 1) ** 3",
}
_TENSORS = """def tensors(*values):
    import torch

    torch.set_default_dtype(torch.float64)  # results are compared to more digits than float32 has
    return [torch.tensor(each) if isinstance(each, np.ndarray) else each for each in values]"""


def helpers_of(scenario: str) -> list[str]:
    """The source of those that it uses."""
    return [text for name, text in {**KERNELS, "tensors": _TENSORS}.items() if re.search(rf"[=:] {name}\b", scenario)]


@dataclass(frozen=True)
class Slot:
    """A parameter, and the scenario's variable that fills it."""

    parameter: Parameter
    variable: str
    owner: str  # the key of its function among the recorded calls
    is_looped: bool = False  # the variable holds one value for each of several calls


@dataclass(frozen=True)
class Step:
    callee: str  # an expression
    slots: tuple[Slot, ...] = ()
    keeps: str = ""  # the variable that takes its result
    is_call: bool = True
    is_cubed: bool = False

    def lines(self, is_last: bool) -> list[str]:
        looped = [slot for slot in self.slots if slot.is_looped]
        values = [slot.parameter.name if slot.is_looped else slot.variable for slot in self.slots]
        named = (f"{slot.parameter.name}=" * slot.parameter.is_keyword for slot in self.slots)
        call = self.callee + f"({', '.join(map(str.__add__, named, values))})" * self.is_call
        sources = ", ".join(slot.variable for slot in looped)
        loop = (
            f"for {', '.join(slot.parameter.name for slot in looped)} in {f'zip({sources})' if looped[1:] else sources}"
        )
        if is_last:
            return [f"return [{call} {loop}]" if looped else f"return {call}"]
        call = f"np.asarray({call}) ** 3" if self.is_cubed else call
        line = f"{self.keeps} = {call}" if self.keeps else call
        return [f"{loop}:", f"    {line}"] if looped else [line]


@dataclass(frozen=True)
class Plan:
    label: str
    name: str  # of the definition that it tests
    steps: tuple[Step, ...]
    description: str
    shared_steps: int = 0  # the first so many are those of its class's other plans too
    left_out: int | None = None  # the part of a tuple that is judged elsewhere
    takes_tensors: bool = False

    @property
    def slots(self) -> list[Slot]:
        """One for each variable that is drawn."""
        kept = {step.keeps for step in self.steps}
        everything = [slot for step in self.steps for slot in step.slots if slot.variable not in kept]
        return [
            slot for i, slot in enumerate(everything) if slot.variable not in [it.variable for it in everything[:i]]
        ]

    @property
    def is_plain_call(self) -> bool:
        return len(self.steps) == 1 and self.label == self.name and not self.takes_tensors

    def scenario(self, functions: Mapping[str, Sequence[str]]) -> str:
        """`functions` has the expressions for each variable that holds a function. One of several is drawn."""
        drawn = [slot.variable for slot in self.slots if len(functions.get(slot.variable, "several")) > 1]
        lines = [f"{variable} = {_chosen(variable, options)}" for variable, options in functions.items()]
        lines += [f"[{', '.join(drawn)}] = tensors({', '.join(drawn)})"] * self.takes_tensors
        lines += [line for step in self.steps for line in step.lines(step is self.steps[-1])]
        if self.left_out == 0:
            lines[-1] += "[1:]"
        elif self.left_out is not None:
            lines[-1:] = [
                lines[-1].replace("return", "parts =", 1),
                f"return (*parts[:{self.left_out}], *parts[{self.left_out + 1}:])",
            ]
        return "\n    ".join([f"def {self.label}_scenario({', '.join(['code', *drawn])}):", *lines])


def _chosen(variable: str, options: Sequence[str]) -> str:
    entries = ", ".join(f'"{each.removeprefix("code.")}": {each}' for each in options)
    return f"{{{entries}}}[{variable}]" if options[1:] else options[0]
