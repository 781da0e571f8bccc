"""What a scenario uses of the code that it is given, found by running it on the solution."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

from mercer.errors import InputError
from mercer.runtime.calls import Call, perform
from mercer.runtime.scenarios import is_scenario


@dataclass(frozen=True)
class Usage:
    needs: tuple[str, ...]  # the functions and classes that students must define
    methods: Mapping[str, bool]  # such as "GP.fit", and whether it answers with more than None or the object itself


def usage_of(calls: Sequence[Call], definitions: Mapping[str, Any]) -> Usage:
    watched, methods = _Watched(definitions), dict[str, bool]()

    def note(frame: FrameType, event: str, result: object) -> None:
        if event == "return" and frame.f_back and is_scenario(frame.f_back):
            for name in _names(frame.f_code, {key: definitions.get(key) for key in watched.read}):
                methods[name] = result is not None and not isinstance(result, definitions[name.partition(".")[0]])

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        perform(watched, calls[:1])  # it slows the code several times over
    finally:
        sys.setprofile(before if callable(before) else None)
    outcomes = [perform(watched, [call])[0] for call in calls]
    if not (needs := tuple(name for name in watched.read if callable(definitions.get(name)))):
        raise InputError(f"the scenario {outcomes[-1].detail or 'uses nothing of the code that it is given'}")
    return Usage(needs, methods)


def _names(code: CodeType, definitions: Mapping[str, Any]) -> list[str]:
    """Of the method with this code, in each class that has it."""
    methods = {name: getattr(each, code.co_name, None) for name, each in definitions.items() if inspect.isclass(each)}
    return [f"{name}.{code.co_name}" for name, each in methods.items() if getattr(each, "__code__", None) is code]


class _Watched(dict[str, Any]):
    """Notes which names are looked up."""

    def __init__(self, definitions: Mapping[str, Any]) -> None:
        super().__init__(definitions)
        self.read: dict[str, None] = {}

    def __getitem__(self, name: str) -> Any:
        self.read[name] = None
        return super().__getitem__(name)
