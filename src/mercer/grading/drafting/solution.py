"""Load the solution in a worker, where trying it on guessed arguments cannot run for long."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from mercer.errors import InputError
from mercer.grading.drafting.outline import Node, definitions, read_statements
from mercer.grading.salvage.loader import Request
from mercer.grading.salvage.statements import Statement
from mercer.grading.unconfined import load_submission
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.shelter import original

GUESS_SECONDS = 0.5  # of CPU, for one call on a few points
MAX_SLOW_GUESSES = 4


@dataclass(frozen=True)
class Solution:
    path: Path
    statements: list[Statement]
    nodes: Mapping[str, Node]  # the functions and classes that were defined
    module: ModuleType
    neighbours: list[Path]  # the modules beside it that it imports

    @property
    def namespace(self) -> dict[str, Any]:
        return vars(self.module)

    def names_in(self, name: str) -> set[str]:
        """The variables and attributes that the definition mentions, however indirectly."""
        mentioned = (each for node in self.reached_from(name) for each in ast.walk(node))
        return {getattr(each, "id", getattr(each, "attr", "")) for each in mentioned}

    def is_in_torch(self, name: str) -> bool:
        """In a file that imports torch, code may use nothing but the methods of tensors."""
        names = self.names_in(name)
        return "torch" in names or ("torch" in self.namespace and names.isdisjoint(("np", "numpy")))

    def reached_from(self, name: str) -> list[Node]:
        """The definition, and each other one that it mentions, however indirectly."""
        names = [name]
        for current in names:
            mentioned = (each.id for each in ast.walk(self.nodes[current]) if isinstance(each, ast.Name))
            names += [each for each in dict.fromkeys(mentioned) if each in self.nodes and each not in names]
        return [self.nodes[each] for each in names]


def load_solution(path: Path) -> Solution:
    """Without its demonstrations."""
    statements = read_statements(path)
    nodes = definitions(statements)
    loaded = load_submission(path, Request(tuple(nodes), run_demos=False))
    read = {each.id for node in nodes.values() for each in ast.walk(node) if isinstance(each, ast.Name)}
    for problem in loaded.problems:
        if any(name not in vars(loaded.modules[0]) for name in (read | nodes.keys()).intersection(problem.names)):
            raise InputError(f"{problem.where}: {problem.message}")
    files = (original(Path(vars(module).get("__file__", path))) for module in loaded.modules[1:])
    defined = {name: node for name, node in nodes.items() if name in loaded.functions}
    return Solution(path, statements, defined, loaded.modules[0], [file for file in files if file != path])


@dataclass
class Patience:
    """A wrong guess at the arguments can send a right function into an endless loop."""

    slow_guesses: int = 0

    @property
    def has_run_out(self) -> bool:
        return self.slow_guesses >= MAX_SLOW_GUESSES

    def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return call_within(GUESS_SECONDS, lambda: function(*arguments, **keywords))
        except TimedOut:
            self.slow_guesses += 1
            raise TimeoutError(f"it ran for more than {GUESS_SECONDS:g} s") from None
