"""From a TARGET on the command line to the object that it names, and the source that would load it again."""

import functools
import inspect
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from mercer.errors import InputError
from mercer.views.wording import first_few

_MOST_CHOICES = 30


@dataclass(frozen=True)
class Target:
    kernel: object
    setup: str  # Python source that binds the kernel to a variable, to head a snippet
    parameters: Mapping[str, Any]  # still to be applied: a formula has already taken its own


def names_code(text: str) -> bool:
    """Is this no formula? There a colon stands only in a slice, as in x[0:2]."""
    return text.endswith(".py") or ("]" not in text.rpartition(":")[2] and ":" in text)


def load_code(text: str, variable: str, budget: float | None = None) -> Target:
    """Load the value of the option named like `variable`, which cannot be a formula."""
    if not names_code(text):
        raise InputError(f"--{variable.replace('_', '-')} takes file.py:name or module:name, not {text!r}")
    return load_target(text, variable=variable, budget=budget)


def joint_setup(targets: Iterable[Target]) -> str:
    lines = [line for target in targets for line in target.setup.splitlines()]
    return "\n".join(dict.fromkeys(lines))


def load_items(text: str, budget: float | None = None) -> Target:
    """Load the list or strategy of --items, or call a function that gives one. The setup binds it to `items`."""
    loaded = load_code(text, "items", budget)
    if not inspect.isroutine(loaded.kernel):
        return loaded
    try:  # such as a composite strategy, which a command line cannot call
        return Target(loaded.kernel(), f"{loaded.setup}\nitems = items()", {})
    except (Exception, SystemExit) as error:
        raise InputError(f"--items: calling {text} raised {type(error).__name__}: {error}") from error


def load_target(
    text: str, parameters: Mapping[str, Any] | None = None, variable: str = "kernel", budget: float | None = None
) -> Target:
    """Load `file.py:name`, `module:name` or a formula. A long `budget` also gives the code longer to load."""
    from mercer.runtime.limits import PATIENCE, TimedOut, time_limit

    seconds = max(PATIENCE, budget or 0)  # a library alone can take many seconds to import
    try:
        with time_limit(seconds):
            return _target(text, parameters, variable)
    except TimedOut:
        raise InputError(f"{text} had not loaded after {seconds:g} s; if it needs longer, raise --budget") from None


def _target(text: str, parameters: Mapping[str, Any] | None, variable: str) -> Target:
    if text.endswith(".py"):
        raise InputError(f"name the {variable} in the file, as {text}:NAME{_choices(_file(text), variable)}")
    if not names_code(text):
        from mercer.counterexamples.formula import parse_formula

        arguments = f"{text!r}, {dict(parameters)!r}" if parameters else repr(text)
        setup = f"from mercer.counterexamples.formula import parse_formula\n{variable} = parse_formula({arguments})"
        return Target(parse_formula(text, parameters), setup, {})
    place, _, name = text.rpartition(":")
    first, dot, rest = name.partition(".")
    if place.endswith(".py"):
        module = _file(place)
        setup = f"import runpy\n{variable} = runpy.run_path({place!r})[{first!r}]{dot}{rest}"
    else:
        module = _module(place)
        setup = f"from {place} import {first}"
        setup += f"\n{variable} = {name}" if rest else f" as {variable}"
    try:
        return Target(functools.reduce(getattr, name.split("."), module), setup, parameters or {})
    except AttributeError:
        raise InputError(f"{place} has no {name!r}{_choices(module, variable)}") from None


@functools.lru_cache(maxsize=1)
def _loaded(path: Path, source: bytes) -> ModuleType:
    """A file that holds both the kernel and its items runs once, so that they agree on its classes."""
    from mercer.runtime.loading import load_file

    return load_file(path)


def _file(path: str) -> ModuleType:
    file = Path(path)
    return _loaded(file, file.read_bytes() if file.is_file() else b"")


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


def _choices(module: ModuleType, variable: str) -> str:
    marks = ("__len__", "example") if variable == "items" else ("__call__", "get_value")
    names = [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and any(hasattr(value, mark) for mark in marks)
    ]
    return f"; it has {first_few(names, _MOST_CHOICES)}" if names else ""
