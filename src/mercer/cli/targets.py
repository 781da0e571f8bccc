"""From the command line's TARGET and `--param` texts to a kernel and its parameters."""

import ast
import functools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mercer.errors import InputError


@dataclass(frozen=True)
class Target:
    kernel: object
    setup: str  # Python source that binds the kernel to a variable, to head a snippet
    parameters: Mapping[str, Any]  # still to be applied: a formula has already taken its own


def load_target(text: str, parameters: Mapping[str, Any] | None = None, variable: str = "kernel") -> Target:
    """Load `file.py:name`, `module:name` or a formula."""
    place, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise InputError(f"name the kernel in the file, as {text}:NAME{_choices(_file(text))}")
    if not place:
        from mercer.counterexamples.formula import parse_formula

        arguments = f"{text!r}, {dict(parameters)!r}" if parameters else repr(text)
        setup = f"from mercer.counterexamples.formula import parse_formula\n{variable} = parse_formula({arguments})"
        return Target(parse_formula(text, parameters), setup, {})
    first, dot, rest = name.partition(".")
    if place.endswith(".py"):
        module, setup = _file(place), f"import runpy\n{variable} = runpy.run_path({place!r})[{first!r}]{dot}{rest}"
    else:
        module = _module(place)
        setup = f"from {place} import {first}" + (f"\n{variable} = {name}" if rest else f" as {variable}")
    try:
        return Target(functools.reduce(getattr, name.split("."), module), setup, parameters or {})
    except AttributeError:
        raise InputError(f"{place} has no {name!r}{_choices(module)}") from None


def parse_parameters(texts: Sequence[str] | None) -> dict[str, Any]:
    """Read each NAME=VALUE. A value is a Python literal, `inf`, or else plain text."""
    parameters: dict[str, Any] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"--param takes NAME=VALUE, such as sigma=0.5, not {text!r}")
        if name in parameters:
            raise InputError(f"--param {name} is given twice")
        try:
            parameters[name] = float(value) if value.lstrip("+-") == "inf" else ast.literal_eval(value)
        except (ValueError, SyntaxError):
            if not value.isidentifier():
                raise InputError(f"--param {name}: {value!r} is not a number, a list or a word") from None
            parameters[name] = value
        if isinstance(parameters[name], tuple) and not value.startswith("("):  # a decimal comma, or a list?
            raise InputError(f"--param {name}: write {name}={value.replace(',', '.', 1)} or {name}=[{value}]")
    return parameters


def _file(path: str) -> ModuleType:
    from mercer.runtime.loading import load_file

    return load_file(Path(path))


def _module(name: str) -> ModuleType:
    from mercer.runtime.calls import describe, quiet

    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(
            f"{name!r} is neither a .py file nor a module; TARGET is file.py:name, module:name or a formula"
        )
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)  # as `python -m` would find it, but never shadowing an installed package
    try:
        with quiet():
            return import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} could not be imported: {describe(error)}") from None


def _choices(module: ModuleType) -> str:
    names = [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and (callable(value) or hasattr(value, "get_value"))
    ]
    return f"; it has {', '.join(names[:30])}{', …' * (len(names) > 30)}" if names else ""
