"""A scenario: the instructor's own function, which uses a student's module and returns numbers to judge."""

import __future__

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any


@dataclass(frozen=True)
class Scenario:
    name: str
    file: str  # as tracebacks show it
    source: str  # the function and what it uses, on their own line numbers, and nothing else of that file

    def on(self, definitions: Mapping[str, Any]) -> Callable[..., object]:
        """The scenario as a function of the drawn inputs alone."""
        return partial(_defined(self), Code(definitions))


class Code:
    """What a scenario gets as its first argument: a module that holds `definitions`."""

    def __init__(self, definitions: Mapping[str, Any]) -> None:
        self.__definitions = definitions

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__definitions[name]
        except KeyError:
            raise AttributeError(f"your code does not define {name}") from None


@cache
def _defined(scenario: Scenario) -> Any:
    namespace: dict[str, Any] = {"__name__": "builtins"}  # a dataclass looks its module up
    # Annotations stay unevaluated, since the source leaves out what only they need.
    exec(compile(scenario.source, scenario.file, "exec", __future__.annotations.compiler_flag, True), namespace)
    return namespace[scenario.name]
