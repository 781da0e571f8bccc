"""A function that a course adds: the instructor's solution, a strategy for its inputs, and its properties."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from hypothesis.strategies import SearchStrategy

from mercer.errors import InputError
from mercer.grading.custom_contracts import solution_contract, stated_property
from mercer.grading.schema import CustomTable
from mercer.properties.model import Property
from mercer.properties.signatures import Signature
from mercer.runtime.calls import describe
from mercer.runtime.hypothesis_driver import sample
from mercer.runtime.loading import load_file


@dataclass(frozen=True)
class Custom:
    name: str
    points: float
    signature: Signature
    properties: tuple[Property, ...]
    sources: tuple[Path, ...]
    is_withheld: bool  # the solution's file is absent, so only the stated properties can be checked


def read_custom(name: str, table: CustomTable, folder: Path) -> Custom:
    sources: list[Path] = []
    module = cache(load_file)

    def find(reference: str) -> Any:
        file, attribute = _split(reference)
        if not hasattr(module(folder / file), attribute):
            raise InputError(f"{file} does not define {attribute}")
        sources.append((folder / file).resolve())
        return getattr(module(folder / file), attribute)

    inputs, parameters = _strategy(find(table.inputs), table.inputs)
    is_withheld = not (folder / _split(table.solution)[0]).exists()
    solution = None if is_withheld else find(table.solution)
    tolerance = find(table.tolerance) if table.tolerance and solution else None
    contract = solution_contract(name, solution or (lambda *arguments: None), inputs, tolerance)
    stated = tuple(stated_property(contract, find(reference), solution) for reference in table.properties)
    properties = stated if is_withheld else (contract, *stated)
    if len({prop.name for prop in properties}) < len(properties):
        raise InputError(f"the properties of {name} need distinct names, and none may be called values")
    signature = Signature(parameters, table.description, "")
    sources += _imported_neighbours({source.parent for source in sources})
    return Custom(name, table.points, signature, properties, tuple(sources), is_withheld)


def _imported_neighbours(folders: set[Path]) -> list[Path]:
    """The helper modules that the instructor's files have imported from beside themselves."""
    modules = [
        (name, vars(module).get("__file__")) for name, module in sys.modules.items() if isinstance(module, ModuleType)
    ]
    homes = [(name.partition(".")[0], Path(file)) for name, file in modules if isinstance(file, str)]
    return sorted(
        path
        for package, path in homes
        for folder in folders
        if path == folder / f"{package}.py" or path.is_relative_to(folder / package)
    )


def _split(reference: str) -> tuple[str, str]:
    file, _, attribute = reference.rpartition(":")
    if not file.endswith(".py") or not attribute.isidentifier():
        raise InputError(f"{reference!r} should read file.py:name")
    return file, attribute


def _strategy(found: Any, reference: str) -> tuple[SearchStrategy[Any], tuple[str, ...]]:
    """The strategy, which may be given as a composite that takes no arguments, and the names that it draws."""
    try:
        strategy = found() if callable(found) else found
        cases = sample(strategy, examples=1, seed=0) if isinstance(strategy, SearchStrategy) else []
    except Exception as error:  # the instructor's own code
        raise InputError(f"{reference} raised {describe(error)}") from None
    if not cases or not isinstance(cases[0], Mapping):
        raise InputError(f"{reference} must be a Hypothesis strategy that draws a dict of the arguments, in order")
    return strategy, tuple(cases[0])
