"""The solution's results on some cases, for students to check against. They are not the cases that are graded."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.grading.added.answers import Answer
from mercer.grading.added.comparing import Compare
from mercer.grading.added.inputs import Inputs
from mercer.grading.added.scenarios import Usage
from mercer.grading.added.sensitivity import Habits
from mercer.properties.model import Case, Property
from mercer.properties.runners.cases import drawn_cases
from mercer.runtime.calls import Call
from mercer.runtime.plain_data import decode, decode_case, encode, encode_case
from mercer.runtime.scenarios import Scenario

PUBLIC_CASES = 30  # beside the ordinary ones

FILE = "public-cases.json"
VERSION = 1


@dataclass(frozen=True)
class Split:
    prop: Property  # on its whole domain
    inputs: Inputs
    seed: int  # the assignment's
    folder: Path

    @cached_property
    def public_cases(self) -> list[Case]:
        """Those that `mercer init` writes."""
        drawn = drawn_cases(self.prop, self.seed + 1)
        if len(drawn) < self.prop.examples:  # there are hardly any others, so half are kept for the grade
            return drawn[1::2][:PUBLIC_CASES]
        return [*drawn[:PUBLIC_CASES], *self.inputs.ordinary_cases(self.prop, self.seed + 1)]

    @cached_property
    def _published(self) -> frozenset[str] | None:
        return published(self.folder, self.prop.group)

    @cached_property
    def _public(self) -> frozenset[str]:
        """Without the file, what it would hold: it may have been moved to where students get it."""
        return frozenset(map(key_of, self.public_cases)) if self._published is None else self._published

    def is_published(self, case: Case) -> bool:
        return bool(self._published and key_of(case) in self._published)

    def may_grade(self, case: Case) -> bool:
        return (self.prop.admits is None or self.prop.admits(case)) and key_of(case) not in self._public


@dataclass(frozen=True)
class PublicCases:
    """Of one added function."""

    parameters: tuple[str, ...]
    keywords: int
    usage: Usage
    scenario: str  # the digest of the one that gave these results
    checks: str  # see `Added`
    answers: dict[str, Answer]

    @property
    def cases(self) -> list[Case]:
        return [answer.case for answer in self.answers.values()]

    def answer(self, case: Case) -> Answer | None:
        return self.answers.get(key_of(case))


@dataclass(frozen=True)
class Manner:
    """How the solution goes about one item, beyond what it returns."""

    helpers: tuple[str, ...] = ()  # the other graded functions and methods that it calls
    is_in_place: bool = False


def key_of(case: Case) -> str:
    return json.dumps({name: encode(value) for name, value in case.items()}, sort_keys=True)


def code_digest(*sources: str) -> str:
    """Blank lines, whole-line comments and line endings make no difference."""
    lines = (line.rstrip() for source in sources for line in source.splitlines())
    return hashlib.sha256("\n".join(line for line in lines if line.lstrip()[:1] not in "#").encode()).hexdigest()[:16]


def published(folder: Path, name: str) -> frozenset[str] | None:
    """The key of each case that the file holds for this function. None if it has no entry that can be read."""
    try:
        saved = read_public(folder, name, "values")
    except InputError:
        return None
    return frozenset(saved.answers) if saved else None


def scenario_digest(scenario: Scenario | None) -> str:
    return code_digest(scenario.source) if scenario else ""


def record(pattern: Call, usage: Usage, checks: str, answers: Sequence[Answer]) -> dict[str, Any]:
    cases = [
        {
            "arguments": encode_case(answer.case),
            "result": encode(answer.value),
            "tolerances": [encode(_rounded_up(each)) for each in answer.allowed],
        }
        for answer in answers
    ]
    made_by = {"scenario": scenario_digest(pattern.scenario), "checks": checks}
    return {"parameters": pattern.names, "keywords": pattern.keywords, **vars(usage), **made_by, "cases": cases}


def _rounded_up(tolerance: Any) -> Any:
    """To two digits, which keeps the file small, and never stricter than the grade."""
    rounded = np.array([float(f"{1.05 * each:.2g}") for each in np.ravel(tolerance)]).reshape(np.shape(tolerance))
    return rounded.flat[0] if len(np.unique(rounded)) == 1 else rounded


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[Any]:
    """With no file, one that holds nothing."""
    try:
        path = folder / FILE
        saved = json.loads(path.read_bytes()) if path.exists() else {"version": VERSION, "functions": {}}
        if saved["version"] != VERSION:
            raise ValueError(f"it has format {saved['version']}, not {VERSION}")
        yield saved
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{FILE} cannot be read ({error}): ask for a new copy") from None


def read_public(folder: Path, name: str, compare: Compare | Sequence[Compare]) -> PublicCases | None:
    with _opened(folder) as saved:
        if (entry := saved["functions"].get(name)) is None:
            return None
        habits = cache(lambda: Habits.of([], [answer.arrays for answer in answers.values()]))
        answers: dict[str, Answer] = {}
        for each in entry["cases"]:
            case, result = decode_case(each["arguments"]), decode(each["result"])
            answers[key_of(case)] = Answer(case, result, compare, lambda _: None, decode(each["tolerances"]), habits)
        usage = Usage(tuple(entry["needs"]), dict(entry["methods"]))
        made_by = (entry["scenario"], entry["checks"])
        return PublicCases(tuple(entry["parameters"]), entry["keywords"], usage, *made_by, answers)


def read_manner(folder: Path, name: str) -> Manner | None:
    """A file from before 0.3.0 has none."""
    with _opened(folder) as saved:
        entry = saved.get("solution", {}).get(name)
        return Manner(tuple(entry["helpers"]), entry["is_in_place"]) if entry else None
