"""Read a command's words without Typer, which loads pydantic for that and so takes a seventh of a `mercer check`."""

import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

_PLAIN = {str: r"(?s).+", Path: r".+", int: r"[0-9]{1,18}", float: r"[0-9]+(\.[0-9]+)?(e-?[0-9]{1,2})?"}


def arguments_in(words: Sequence[str], command: Callable[..., object]) -> dict[str, Any] | None:
    """The keywords for a command with one argument, or None if the words ask for help or hold anything unusual."""
    target, *options = inspect.signature(command).parameters.values()
    by_flag = {flag: option for option in options for flag in _flags(option) if "/" not in flag}
    given: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        if not word.startswith("-") and target.name not in given:
            given[target.name] = word
            continue
        if word not in by_flag:
            return None
        name, kind = by_flag[word].name, _kind(by_flag[word])
        if kind is bool:
            given[name] = True
        elif (value := _read(next(rest, ""), str if kind == list[str] else kind)) is None:
            return None
        else:
            given[name] = [*given.get(name, ()), value] if kind == list[str] else value
    return given if target.name in given else None


def _flags(option: inspect.Parameter) -> list[str]:
    """In an annotation, Typer keeps the first flag in the place of the default."""
    declared = get_args(option.annotation)[1]
    flags = [flag for flag in (declared.default, *declared.param_decls) if isinstance(flag, str)]
    return flags or [f"--{option.name.replace('_', '-')}"]


def _kind(option: inspect.Parameter) -> Any:
    kind = get_args(option.annotation)[0]
    return get_args(kind)[0] if type(None) in get_args(kind) else kind


def _read(text: str, kind: Any) -> object:
    if get_origin(kind) is Literal:
        return text if text in get_args(kind) else None
    return kind(text) if kind in _PLAIN and re.fullmatch(_PLAIN[kind], text) else None
