"""The file that lets students check the course's added functions without its solution."""

import json
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.added import public
from mercer.grading.added.reading import Added
from mercer.grading.assignment import Assignment
from mercer.grading.flaws import listed
from mercer.properties.model import Mismatch
from mercer.runtime.calls import quiet
from mercer.writing import write_output


def write_public_cases(assignment: Assignment) -> Path | None:
    """Beside the assignment file. There is none unless an added function's solution is at hand."""
    with quiet():
        functions = {
            name: public.record(each.solution.pattern, each.usage, each.checks, each.public_answers())
            for name, each in assignment.added.items()
            if each.solution
        }
    if assignment.path is None or not functions:
        return None
    path = assignment.path.with_name(public.FILE)
    write_output(path, json.dumps({"version": public.VERSION, "functions": functions}, separators=(",", ":")) + "\n")
    return path


def staleness(assignment: Assignment) -> list[str]:
    """What to tell the instructor if students check their work against something other than what is graded."""
    if assignment.path is None or not (path := assignment.path.with_name(public.FILE)).exists():
        return []
    with quiet():
        stale = [name for name, each in assignment.added.items() if not _is_current(name, each, path.parent)]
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
