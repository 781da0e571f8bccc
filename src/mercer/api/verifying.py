"""What `mercer verify` runs, for each way of calling it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

from mercer.errors import InputError
from mercer.properties.catalogue import EXTRAS, everything
from mercer.properties.model import Property
from mercer.properties.runners.cases import Profile
from mercer.properties.runners.verifying import Job
from mercer.properties.signatures import OPTIONAL
from mercer.runtime.calls import Functions
from mercer.runtime.loading import load_functions


class BrokenDefinition(Exception):
    """Raised in place of a function that the file failed to define."""


def plan(file: Path | None, assignment: Path | None, profile: Profile, seed: int | None, optional: bool) -> Job:
    if assignment is None and (file is None or file.suffix.lower() != ".ipynb"):
        properties = partial(everything, EXTRAS if file is None else tuple(OPTIONAL) if optional else ())
        return Job(properties, partial(load_functions, file), str(file or "mercer.kernels"), profile, seed or 0)
    if file is None:
        raise InputError("--assignment needs the FILE to check")
    if optional:
        raise InputError("--optional is for a .py file alone; list the optional functions in the assignment file")
    from mercer.grading.assignment import load_assignment

    course = load_assignment(assignment)
    notes = tuple(f"{name}: the grade also compares it with the course's solution." for name in course.withheld)
    seed = course.seed if seed is None else seed
    load = partial(_load_as_graded, file, assignment)
    return Job(
        partial(_properties_of, assignment), load, str(file), profile, seed, notes=notes, conventions=course.conventions
    )


def _properties_of(assignment: Path | None) -> Sequence[Property]:
    from mercer.grading.assignment import load_assignment

    return load_assignment(assignment).properties


def _load_as_graded(file: Path, assignment: Path | None) -> Functions:
    from mercer.grading.assignment import load_assignment
    from mercer.grading.local import load_submission

    loaded = load_submission(file, load_assignment(assignment).request)
    broken = {name: partial(_fail, f"{it.where}: {it.message}") for it in loaded.problems for name in it.names}
    return {**broken, **loaded.functions}


def _fail(reason: str, *arguments: object) -> NoReturn:
    raise BrokenDefinition(reason)
