"""The three kinds of work that can be checked, and how each is loaded and marked."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from mercer.grading.assignment import Assignment
from mercer.grading.local import load_submission, source_of
from mercer.grading.results import Marking
from mercer.grading.salvage.loader import Loaded
from mercer.grading.unconfined import mark_loaded, mark_namespace
from mercer.properties.runners.cases import Drawn
from mercer.runtime.calls import Functions
from mercer.runtime.loading import load_functions
from mercer.runtime.shelter import settle_in
from mercer.runtime.stubs import is_stub


class BrokenDefinition(Exception):
    """Raised in place of a function that the file failed to define."""


@dataclass(frozen=True)
class Namespace:
    """Functions that exist in this process alone."""

    names: Mapping[str, Any]

    def source(self) -> str:
        return ""

    def functions(self, assignment: Assignment) -> Functions:
        return _written(self.names)

    def mark(self, assignment: Assignment, seed: int, only: Collection[str], drawn: Drawn) -> Marking:
        return mark_namespace(assignment, self.names, seed, only, drawn)


@dataclass(frozen=True)
class Module:
    """A file that is imported whole, as Python would. With no file, the reference. For a worker."""

    path: Path | None

    def source(self) -> str:
        return source_of(self.path) if self.path else ""

    def functions(self, assignment: Assignment) -> Functions:
        return _written(self._load())

    def mark(self, assignment: Assignment, seed: int, only: Collection[str], drawn: Drawn) -> Marking:
        return mark_namespace(assignment, self._load(), seed, only, drawn)

    def _load(self) -> Functions:
        if self.path:
            settle_in(Path())
        return load_functions(self.path)


@dataclass(frozen=True)
class Submission:
    """A script or a notebook that is loaded as the grader loads it. For a worker."""

    path: Path  # absolute

    def source(self) -> str:
        return source_of(self.path)

    def functions(self, assignment: Assignment) -> Functions:
        loaded = self._load(assignment)
        broken = {name: partial(_fail, f"{it.where}: {it.message}") for it in loaded.problems for name in it.names}
        return _written({**broken, **vars(loaded.modules[0]), **loaded.functions})

    def mark(self, assignment: Assignment, seed: int, only: Collection[str], drawn: Drawn) -> Marking:
        return mark_loaded(assignment, partial(self._load, assignment), seed, only, self.source(), drawn)

    def _load(self, assignment: Assignment) -> Loaded:
        settle_in(self.path.parent)
        loaded = load_submission(self.path, assignment.request, assignment.path and assignment.path.parent)
        os.chdir(loaded.home)
        return loaded


Work = Namespace | Module | Submission


def _written(names: Mapping[str, Any]) -> Functions:
    return {name: value for name, value in names.items() if not is_stub(value)}


def _fail(reason: str, *arguments: object, **keywords: object) -> NoReturn:
    raise BrokenDefinition(reason)
