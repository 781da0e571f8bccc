"""The cases that every student gets, drawn once and saved, and the experiments that hold the expected values."""

import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.grading.assignment import Assignment
from mercer.grading.parallel import spread
from mercer.grading.sandbox.wire import Inputs
from mercer.installation import own_files
from mercer.properties.model import Case, Experiment, Property
from mercer.properties.runners.cases import cases_for, decode, encode, size
from mercer.runtime.calls import describe, quiet
from mercer.writing import writing

CASES_VERSION = 1


@dataclass(frozen=True)
class Step:
    """One case of one property."""

    prop: Property
    case: Case
    experiment: Experiment

    @cached_property
    def size(self) -> tuple[int, int]:
        return size(self.case)

    @property
    def is_stateful(self) -> bool:
        """Whether it tests a run of calls for something kept from one to the next."""
        return self.experiment.calls[-1].refill


@dataclass(frozen=True)
class Suite:
    assignment: Assignment
    steps: Mapping[str, tuple[Step, ...]]  # for each item: property by property, the smallest cases first
    fingerprint: str  # changes with anything but the submission that could change a marking

    @property
    def inputs(self) -> Inputs:
        """All that the sandbox is told."""
        return {name: [step.experiment.calls for step in steps] for name, steps in self.steps.items()}


def prepare_suite(assignment: Assignment, seed: int, path: Path, workers: int = 1) -> Suite:
    """Use the cases saved in `path` where they still apply, and draw and save the rest."""
    properties = assignment.properties
    sources = _digest(*(source.read_bytes() for source in assignment.sources))
    heading = {"version": CASES_VERSION, "seed": seed, "instructor's files": sources}
    cases = _saved(path, heading)
    if absent := [prop for prop in properties if prop.name not in cases]:
        drawn = dict(spread(lambda _: lambda i: _draw(absent[i], seed), len(absent), min(workers, len(absent))))
        cases |= {prop.name: json.loads(drawn[index]) for index, prop in enumerate(absent)}
        with writing(path) as file:
            file.write(json.dumps({**heading, "cases": cases}, separators=(",", ":")))
    try:
        with quiet():
            steps = {item.name: tuple(_steps(item.properties, cases)) for item in assignment.items}
    except (TypeError, KeyError) as error:
        raise InputError(f"the cases in {path} do not fit ({describe(error)}): delete it to draw new ones") from None
    rules = (assignment.conventions, assignment.request, assignment.memory_mb, [prop.name for prop in properties])
    libraries = (sys.version, version("numpy"), version("scipy"))
    return Suite(assignment, steps, _digest(path.read_bytes(), repr((rules, libraries)).encode(), *_own_source()))


def _saved(path: Path, heading: Mapping[str, object]) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] != CASES_VERSION:
            raise InputError(f"it has format {saved['version']}, not {CASES_VERSION}")
        return dict(saved["cases"]) if all(saved[key] == value for key, value in heading.items()) else {}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read ({error}): delete it to draw new cases") from None


def _draw(prop: Property, seed: int) -> str:
    """As JSON, the smallest first. Hypothesis draws some cases twice."""
    try:
        texts = (json.dumps(encode(case), default=_plain_number) for case in sorted(cases_for(prop, seed), key=size))
        return f"[{','.join(dict.fromkeys(texts))}]"
    except Exception as error:  # an instructor's strategy
        raise InputError(f"the cases of {prop.name} could not be drawn: {describe(error)}") from None


def _plain_number(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"an argument must be an array, a number, a string or a list, not a {type(value).__name__}")


def _steps(properties: tuple[Property, ...], cases: Mapping[str, Any]) -> Iterator[Step]:
    for prop in properties:
        for case in map(decode, cases[prop.name]):
            yield Step(prop, case, prop.design(**case))


def _own_source() -> Iterator[bytes]:
    return (file.read_bytes() for _, file in own_files() if file.suffix == ".py")


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
