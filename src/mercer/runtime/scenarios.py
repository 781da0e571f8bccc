"""A scenario: the instructor's own function, which uses a student's module and returns numbers to judge."""

import __future__

import builtins
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from types import FrameType
from typing import Any

_MODULE = "builtins"  # as which a scenario runs, since a dataclass needs a real one


@dataclass(frozen=True)
class Scenario:
    name: str
    file: str  # as tracebacks show it
    source: str  # the function and what it uses, on their own line numbers, and nothing else of that file
    strings: frozenset[str] = frozenset()  # those that it spells out, and so may pass to a function

    def on(self, definitions: Mapping[str, Any]) -> Callable[..., object]:
        """The scenario as a function of the drawn inputs alone."""
        return partial(_defined(self, _importer(definitions.get("__builtins__"))), Code(definitions))


class Code:
    """What a scenario gets as its first argument: a module that holds `definitions`."""

    def __init__(self, definitions: Mapping[str, Any]) -> None:
        self.__definitions = definitions

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__definitions[name]
        except KeyError:
            raise AttributeError(f"your code does not define {name}") from None


def is_scenario(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == _MODULE


def _importer(surroundings: Any) -> Any:
    return surroundings["__import__"] if isinstance(surroundings, dict) else builtins.__import__


@lru_cache(maxsize=64)
def _defined(scenario: Scenario, importer: Callable[..., object]) -> Any:
    def import_as_they_do(*arguments: Any) -> object:
        """So that a course's module is one object to the scenario and to the code that it runs."""
        try:
            return importer(*arguments)
        except ImportError:  # which may be a rule for students alone
            return builtins.__import__(*arguments)

    surroundings = vars(builtins) | {"__import__": import_as_they_do}
    namespace: dict[str, Any] = {"__name__": _MODULE, "__builtins__": surroundings}
    # Annotations stay unevaluated, since the source leaves out what only they need.
    exec(compile(scenario.source, scenario.file, "exec", __future__.annotations.compiler_flag, True), namespace)
    return namespace[scenario.name]
