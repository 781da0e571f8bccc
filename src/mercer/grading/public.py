"""What is recorded of the solution, and the file that lets students check their work without it."""

import contextlib
import inspect
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from mercer.errors import InputError
from mercer.grading.added import public
from mercer.grading.added.contracts import call_on
from mercer.grading.added.public import Manner
from mercer.grading.added.reading import Added
from mercer.grading.assignment import Assignment
from mercer.grading.results import listed
from mercer.properties.model import Mismatch
from mercer.properties.runners.cases import cases_for
from mercer.runtime.calls import Call, Functions, perform, quiet
from mercer.writing import write_output

WATCHED_CASES = 8  # of one of the lecture's functions; the first ones are small


def manner_of(assignment: Assignment, name: str) -> Manner | None:
    """From a run of the solution, or in a student's copy from the record of one. None if there is neither."""
    files = assignment.instructor
    if assignment.lacks_solution:
        return public.read_manner(files.folder, name)
    item = next(item for item in assignment.functions if item.name == name)
    solutions = {str(path): files.solution(str(path)) for path in assignment.solutions}
    definitions: dict[str, Any] = {}
    for each in (*reversed(solutions.values()), *(added.references for added in assignment.added.values())):
        definitions.update(each)
    others = [part for each in assignment.functions for part in each.parts if part not in item.parts]
    watched = {code: part for part in others if (code := _code_of(definitions, part))}
    with quiet():
        if item.added and (solution := item.added.solution):
            calls = [call_on(solution.pattern, case) for case in solution.samples]
            with solution.home():
                return _observed(solution.definitions, calls, watched)
        for file in (file for file, defined in solutions.items() if item.form and item.form.name in defined):
            prop = item.properties[0]
            calls = [call for case in cases_for(prop, 0)[:WATCHED_CASES] for call in prop.design(**case).calls]
            with files.home(file, assignment.modules)():
                return _observed(solutions[file], calls, watched)
    return Manner()


def _code_of(definitions: Mapping[str, Any], name: str) -> CodeType | None:
    """Of a function, or of a method such as "GP.kernel"."""
    owner, _, method = name.partition(".")
    function = getattr(definitions.get(owner), method, None) if method else definitions.get(owner)
    return getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None


def _observed(definitions: Functions, calls: Sequence[Call], watched: Mapping[CodeType, str]) -> Manner:
    entered = set()

    def note(frame: FrameType, event: str, argument: object) -> None:
        entered.add(watched.get(frame.f_code))

    before = sys.gettrace()
    sys.settrace(note)
    try:
        faults = {perform(definitions, [call])[0].fault for call in calls}
    finally:
        sys.settrace(before)
    return Manner(tuple(sorted(filter(None, entered))), "changed_argument" in faults)


def write_public_cases(assignment: Assignment) -> Path | None:
    """Beside the assignment file. There is none unless a solution is at hand."""
    with quiet():
        functions = {
            name: public.record(each.solution.pattern, each.usage, each.checks, each.public_answers())
            for name, each in assignment.added.items()
            if each.solution
        }
    if assignment.path is None or not (functions or (assignment.solutions and not assignment.lacks_solution)):
        return None
    manners = {item.name: asdict(it) for item in assignment.functions if (it := manner_of(assignment, item.name))}
    saved = {"version": public.VERSION, "functions": functions, "solution": manners}
    path = assignment.path.with_name(public.FILE)
    write_output(path, json.dumps(saved, separators=(",", ":")) + "\n")
    return path


def staleness(assignment: Assignment) -> list[str]:
    """What to tell the instructor if students check their work against something other than what is graded."""
    if assignment.path is None or not (path := assignment.path.with_name(public.FILE)).exists():
        return []
    with quiet():
        stale = [name for name, each in assignment.added.items() if not _is_current(name, each, path.parent)]
    for name in (item.name for item in assignment.functions if item.name not in stale):
        with contextlib.suppress(InputError):  # a file that cannot be read stops `verify`, and misleads nobody
            if (manner := public.read_manner(path.parent, name)) and manner != manner_of(assignment, name):
                stale.append(name)
    if not stale:
        return []
    return [
        f"{path} is out of date for {listed(stale)}, so `mercer verify` may mislead students. "
        f"Run `mercer init {path.parent} --force`, and hand it out again."
    ]


def _is_current(name: str, added: Added, folder: Path) -> bool:
    """The solution is judged by its results, so that it can be reworded freely."""
    if (solution := added.solution) is None:
        return True
    try:
        saved = public.read_public(folder, name, solution.compare)
        if saved is None or (saved.usage, saved.checks) != (added.usage, added.checks):
            return False
        for answer in saved.answers.values():
            answer(solution.answer(answer.case).value)
    except (InputError, Mismatch):
        return False
    return saved.scenario == public.scenario_digest(added.scenario) and saved.parameters == solution.pattern.names
