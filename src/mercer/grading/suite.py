"""The cases that every student gets, drawn once and saved, and the experiments that hold the expected values."""

import contextlib
import hashlib
import json
import pickle
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.grading.assignment import Assignment
from mercer.grading.results import Item
from mercer.grading.sandbox.wire import Inputs
from mercer.installation import own_files
from mercer.properties.edges import FEWEST_IN_LECTURE, FEWEST_ORDINARY, Edge, edges_that_count, places_of_calls
from mercer.properties.model import Case, Experiment, Property
from mercer.properties.runners.cases import cases_for, size
from mercer.properties.translation import Translated
from mercer.runtime.calls import Call, describe, quiet
from mercer.runtime.plain_data import as_decoded, decode_case, encode_case
from mercer.runtime.workers import spread
from mercer.writing import writing

CASES_VERSION = 2  # it added dicts, tuples and the domain to version 1, which therefore reads the same


@dataclass(frozen=True)
class Step:
    """One case of one property."""

    prop: Property
    case: Case
    experiment: Experiment

    @classmethod
    def of(cls, prop: Property, case: Case) -> "Step":
        with quiet():
            return cls(prop, case, prop.design(**case))

    @cached_property
    def size(self) -> tuple[int, int]:
        return size(self.case)

    @cached_property
    def lecture_calls(self) -> Sequence[Call]:
        """Before any course's conventions. An added function has none."""
        if self.prop.lecture_calls is None:
            return ()
        return self.prop.lecture_calls(self.case) if isinstance(self.experiment, Translated) else self.experiment.calls

    @property
    def is_stateful(self) -> bool:
        """Whether it tests a run of calls for something kept from one to the next."""
        return any(call.refill for call in self.experiment.calls)


@dataclass(frozen=True)
class Suite:
    assignment: Assignment
    seed: int
    steps: Mapping[str, Sequence[Step]]  # for each item: property by property, the smallest cases first
    fingerprint: str = ""  # changes with anything but the submission that could change a marking
    _edges: dict[str, list[frozenset[Edge]]] = field(default_factory=dict)

    @property
    def inputs(self) -> Inputs:
        """All that the sandbox is told."""
        return {name: [step.experiment.calls for step in steps] for name, steps in self.steps.items()}

    def edges(self, item: Item) -> list[frozenset[Edge]]:
        """For each of the item's steps, the edges that it lies on."""
        if item.name not in self._edges:
            steps = self.steps[item.name]
            with quiet():
                places = [
                    item.added.places(it.case) if item.added else places_of_calls(it.lecture_calls) for it in steps
                ]
            fewest = FEWEST_ORDINARY if item.added else FEWEST_IN_LECTURE
            self._edges[item.name] = edges_that_count([step.case for step in steps], places, fewest)
        return self._edges[item.name]


def prepare_suite(assignment: Assignment, seed: int, path: Path, workers: int = 1) -> Suite:
    """Use the cases saved in `path` where they still apply, and draw and save the rest."""
    properties = assignment.properties
    sources = _digest(*(source.read_bytes() for source in assignment.sources))
    domains = {name: repr(domain) for name, domain in assignment.domains.items()}
    heading = {"seed": seed, "instructor's files": sources, "domains": domains}
    cases = _saved(path, heading)
    try:
        cases = {name: each for name, each in cases.items() if not _has_public(assignment, name, each)}
        designed = {
            prop.name: _steps(prop, map(decode_case, cases[prop.name])) for prop in properties if prop.name in cases
        }
    except (TypeError, KeyError) as error:
        raise InputError(f"the cases in {path} do not fit ({describe(error)}): delete it to draw new ones") from None
    if absent := [prop for prop in properties if prop.name not in cases]:
        texts = {name: _as_json(each) for name, each in cases.items()} | {prop.name: "" for prop in absent}
        drawn = spread(lambda _: lambda i: _draw_to_save(absent[i], seed), len(absent), min(workers, len(absent)))
        with contextlib.closing(drawn):
            for index, (new, text) in drawn:  # the expected values are worked out while the workers draw on
                designed[absent[index].name] = _steps(absent[index], new)
                texts[absent[index].name] = text
        with writing(path) as file:  # from the texts, since writing numbers out is slow
            listed = ",".join(f"{_as_json(name)}:{text}" for name, text in texts.items())
            file.write(f'{_as_json({"version": CASES_VERSION, **heading})[:-1]},"cases":{{{listed}}}}}')
    items = [
        (item.name, item.added.rules if item.added else item.forbidden, [prop.name for prop in item.properties])
        for item in assignment.items
    ]
    marking = assignment.marking.model_dump(exclude={"edge_share"})  # which changes points, but no status
    rules = (assignment.conventions, assignment.request, assignment.memory_mb, marking, items)
    libraries = (sys.version, version("numpy"), version("scipy"))
    fingerprint = _digest(path.read_bytes(), repr((rules, libraries)).encode(), *_own_source())
    return Suite(assignment, seed, _by_item(assignment.items, designed), fingerprint)


def draw_suite(assignment: Assignment, seed: int, items: Collection[Item]) -> Suite:
    """The same cases for some of the items, with nothing saved."""
    designed = {prop.name: _steps(prop, _draw(prop, seed)) for item in items for prop in item.properties}
    return Suite(assignment, seed, _by_item(items, designed))


def _saved(path: Path, heading: Mapping[str, object]) -> dict[str, Any]:
    try:
        saved = {"domains": {}} | json.loads(path.read_bytes())
        if saved["version"] not in (1, CASES_VERSION):
            raise InputError(f"it has format {saved['version']}, not {CASES_VERSION}")
        return dict(saved["cases"]) if all(saved[key] == value for key, value in heading.items()) else {}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read ({error}): delete it to draw new cases") from None


def _has_public(assignment: Assignment, name: str, encoded: Sequence[Any]) -> bool:
    """Whether any of a property's saved cases has been handed out with its answer."""
    splits = [each.split for each in assignment.added.values() if any(prop.name == name for prop in each.properties)]
    return any(split.is_published(decode_case(case)) for split in splits if split for case in encoded)


def _draw(prop: Property, seed: int) -> list[Case]:
    """The smallest first, none twice, and each just as it would be read from the file."""
    try:
        with quiet():
            cases = {pickle.dumps(case): case for case in map(_as_read, cases_for(prop, seed))}
        return sorted(cases.values(), key=size)
    except InputError:
        raise
    except Exception as error:  # an instructor's strategy
        raise InputError(f"the cases of {prop.name} could not be drawn: {describe(error)}") from None


def _as_read(case: Case) -> Case:
    """Arguments that are one array stay one."""
    arrays = {id(value): as_decoded(value) for value in case.values() if isinstance(value, np.ndarray)}
    return {name: arrays[id(it)] if isinstance(it, np.ndarray) else as_decoded(it) for name, it in case.items()}


def _draw_to_save(prop: Property, seed: int) -> tuple[list[Case], str]:
    cases = _draw(prop, seed)
    return cases, _as_json(list(map(encode_case, cases)))


def _as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _steps(prop: Property, cases: Iterable[Case]) -> list[Step]:
    with quiet():
        return [Step(prop, case, prop.design(**case)) for case in cases]


def _by_item(items: Collection[Item], designed: Mapping[str, Sequence[Step]]) -> dict[str, Sequence[Step]]:
    return {item.name: [step for prop in item.properties for step in designed[prop.name]] for item in items}


def _own_source() -> Iterator[bytes]:
    return (file.read_bytes() for _, file in own_files() if file.suffix == ".py")


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
