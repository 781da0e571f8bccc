"""The instructor's own files that an assignment names, each loaded once, in one shelter."""

import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from mercer.errors import InputError
from mercer.grading.added.contracts import Setting
from mercer.grading.course_files import read_course_files
from mercer.grading.definitions import Definitions
from mercer.grading.drafting.plans import Examples, Plan
from mercer.grading.salvage.cells import Unreadable, read_cells
from mercer.grading.salvage.imports import Sources
from mercer.grading.salvage.loader import Request, load
from mercer.grading.schema import AssignmentFile
from mercer.properties.model import Case
from mercer.runtime.loading import load_file
from mercer.runtime.shelter import Shelter, original, sheltered

_IMPORTS_MERCER = re.compile(r"^\s*(from|import)\s+mercer\b", re.MULTILINE)


def split(reference: str, default: str | None = None) -> tuple[str, str]:
    """The file and the name in "file.py:name". With a `default` name, the file may be a notebook, or stand alone."""
    suffixes = (".py",) if default is None else (".py", ".ipynb")
    if default is not None and reference.endswith(suffixes):
        return reference, default
    file, _, name = reference.rpartition(":")
    if not file.endswith(suffixes) or not name.isidentifier():
        raise InputError(f"{reference!r} should read file.py:name")
    return file, name


class InstructorFiles:
    def __init__(self, folder: Path, without: Path | None = None) -> None:
        self.folder = folder.resolve()
        self._without = without.resolve() if without else None
        self._modules: dict[str, ModuleType] = {}
        self._solutions: dict[Path, tuple[dict[str, Any], dict[str, str]]] = {}
        self._read: list[Path] = []
        self._plans: Sequence[Plan] | None = None

    @cached_property
    def _shelter(self) -> Shelter:
        return Shelter()

    def course(self) -> AbstractContextManager[None]:
        """The instructor's code opens the course's data by relative paths."""
        return self._shelter.at(self.folder)

    def home(self, file: str, modules: Sequence[str]) -> Setting:
        """The solution's own folder, with its private files, unless that lacks some of the course's `modules`."""
        beside = self.path(file).parent
        handed_out = read_course_files(self.folder, modules, private=())
        has_all = Sources(beside, (), handed_out, self.folder).home == beside
        return partial(self._shelter.at, beside if has_all else self.folder)

    def path(self, file: str) -> Path:
        return (self.folder / file).resolve()

    def has(self, file: str) -> bool:
        """A student's copy of the assignment lacks those that the instructor keeps."""
        return self.path(file).exists() and self.path(file) != self._without

    def find(self, reference: str) -> Any:
        file, name = split(reference)
        if not hasattr(self._module(file), name):
            raise InputError(f"{file} does not define {name}")
        return getattr(self._module(file), name)

    def solution(self, file: str, name: str | None = None) -> dict[str, Any]:
        """All that a solution's file defines, which must include `name`."""
        if (path := self.path(file)) not in self._solutions:
            self._solutions[path] = self._load_solution(file)
        definitions, problems = self._solutions[path]
        if name is not None and not callable(definitions.get(name)):
            raise InputError(f"{file} does not define {name}" + (f": {problems[name]}" if name in problems else ""))
        return definitions

    def recorded(self, spec: AssignmentFile, name: str, variables: Sequence[str]) -> list[Case]:
        """The cases that the assignment's `examples` give an item. They are recorded afresh, and so stay private."""
        if not (spec.examples and spec.solution and self.has(spec.solution)):
            return []
        if self._plans is None:
            files = [self.path(file) for file in spec.examples if self.has(file)]
            template = self.path(spec.template) if spec.template and self.has(spec.template) else None
            handed_out = read_course_files(self.folder, spec.modules, private=()).values()
            self._plans = (
                Examples.among(self.path(spec.solution), files, template, self.folder, handed_out).plans().plans
            )
        return [case for plan in self._plans if plan.label == name for case in plan.cases(variables)]

    def problems(self, file: str) -> list[str]:
        """With statements of a solution that would have defined something."""
        return list(self._solutions[self.path(file)][1].values())

    @property
    def sources(self) -> tuple[Path, ...]:
        """The files that have been read, and the modules that they have imported from beside themselves."""
        loaded = [
            (name, vars(each).get("__file__")) for name, each in sys.modules.items() if isinstance(each, ModuleType)
        ]
        homes = [(name.partition(".")[0], original(Path(file))) for name, file in loaded if isinstance(file, str)]
        neighbours = sorted(
            path
            for folder in {path.parent for path in self._read}
            for package, path in homes
            if path == folder / f"{package}.py" or path.is_relative_to(folder / package)
        )
        return tuple(dict.fromkeys([*self._read, *neighbours]))

    def _module(self, file: str) -> ModuleType:
        if file not in self._modules:
            path = self.path(file)
            with self.course():
                self._modules[file] = load_file(path)
            self._read.append(path)
        return self._modules[file]

    def _load_solution(self, file: str) -> tuple[dict[str, Any], dict[str, str]]:
        """As a submission is loaded, so that it may be a notebook, or a script with plots and demonstrations."""
        path = self.path(file)
        try:
            text = "\n".join(code for cell in read_cells(path.name, path.read_bytes()) for code in cell.code())
            if _IMPORTS_MERCER.search(text) and path.suffix == ".py":  # which a submission may not
                return vars(self._module(file)), {}
            request = Request(Definitions(text).functions or (path.stem,), run_demos=False)
            with self.course():
                loaded = load(sheltered(self.folder), [sheltered(path)], request)
        except (Unreadable, OSError) as error:
            raise InputError(f"{file} cannot be read: {error}") from None
        files = (original(Path(vars(module).get("__file__", path))) for module in loaded.modules)
        self._read += [path, *filter(Path.is_file, files)]
        problems = {name: f"{each.message} ({each.where})" for each in loaded.problems for name in each.names}
        vars(loaded.modules[0]).update(loaded.functions)
        return vars(loaded.modules[0]), problems
