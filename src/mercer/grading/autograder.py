"""What runs on Gradescope: grade the one submission, and write the results in Gradescope's format."""

import json
import os
import pwd
import stat
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, load_assignment
from mercer.grading.export.pages import templates
from mercer.grading.export.tables import visible
from mercer.grading.intake.contents import read_contents
from mercer.grading.intake.roster import read_roster
from mercer.grading.isolation import Isolation, open_sandboxes
from mercer.grading.remarks import remarks, suspicions
from mercer.grading.results import Marking
from mercer.grading.sandbox.wire import CannotGrade
from mercer.grading.store import Store
from mercer.grading.suite import prepare_suite
from mercer.writing import writing

# Gradescope withholds the total while some test is still to be shown. Tests that are `hidden` do not count for that.
_HOLDS_TOTAL_BACK = {"name": "Graded", "score": 0, "max_score": 0, "status": "passed", "visibility": "after_published"}


def run(root: Path, visibility: str, assignment: str) -> None:
    """Grade the submission under `root`. `assignment` is the path of the assignment file in the zip."""
    started = time.monotonic()
    (root / "results").mkdir(exist_ok=True)
    _lock_up(root)
    try:
        results = _grade(root, load_assignment(root / "source" / assignment))
        results["visibility"] = visibility
        if visibility == "hidden":
            results["tests"].append(_HOLDS_TOTAL_BACK)
    except Exception as error:  # Gradescope needs a result even after a fault of Mercer's own
        traceback.print_exc()  # for the staff
        is_explained = isinstance(error, InputError | CannotGrade | OSError)
        results = _without_marks(visible(f"Could not grade: {error if is_explained else 'the autograder failed'}"))
    results |= {"output_format": "text", "execution_time": round(time.monotonic() - started)}
    with writing(root / "results" / "results.json") as file:
        json.dump(results, file, indent=2)


def _without_marks(reason: str) -> dict[str, Any]:
    """Gradescope needs a score or a test, so this is a test of no points, shown while the student can still act."""
    advice = "Your work has no mark yet. Upload it again, or tell your instructor."
    test = {"name": "Could not grade", "score": 0, "max_score": 0, "status": "failed", "output": f"{reason}\n{advice}"}
    return {"output": reason, "tests": [test], "visibility": "visible", "extra_data": {"graded": False}}


def _lock_up(root: Path) -> None:
    """With the students' code run as another user, file modes protect the results and the reference on any host."""
    for path in root.iterdir():
        if path.name != "venv" and not path.is_symlink():
            path.chmod(path.stat().st_mode & stat.S_IRWXU)


def _grade(root: Path, assignment: Assignment) -> dict[str, Any]:
    cases = root / "source" / "cases.json"
    roster = read_roster(root / "submission", assignment.request.wanted, "one")
    contents = read_contents(roster.submissions[0], assignment.request.wanted, assignment.file)
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    isolation = Isolation(required=("private files",), user=user, private=(cases,))
    with (
        tempfile.TemporaryDirectory(dir=root / "results") as scratch,
        Store(Path(scratch)).opened() as store,
        open_sandboxes(1, assignment, store, isolation, roster) as pool,
    ):
        suite = prepare_suite(assignment, json.loads(cases.read_bytes())["seed"], cases)
        (grader,) = pool.graders(suite)
        marked, _ = grader.mark(contents)
    notes = (*contents.notes, *remarks(assignment, marked.marking, marked.denied, contents, ()))
    doubts = list(suspicions(assignment, marked.marking, contents))
    for_staff = {"graded": True, "protections": grader.protections, "notes": doubts}
    print(*doubts, sep="\n")  # Gradescope shows this output to the staff alone
    return _as_results(assignment, marked.marking, notes) | {"extra_data": for_staff}


def _as_results(assignment: Assignment, marking: Marking, notes: tuple[str, ...]) -> dict[str, Any]:
    marks = [marking.marks[item.name] for item in assignment.items]
    tests = [
        {
            "name": f"{item.name.capitalize()}: {item.title}" if item.is_claim else item.heading,
            "score": item.earned(mark.status),
            "max_score": item.points,
            "status": "passed" if mark.status == "passed" else "failed",
            "output": templates().get_template("verdict.txt").render(mark=mark).strip(),
            "output_format": "text",
        }
        for item, mark in zip(assignment.items, marks, strict=True)
    ]
    problems = [f"{problem.where}: {problem.message}\n    {problem.source}" for problem in marking.problems]
    summary = "\n".join([f"Graded from {', '.join(marking.files)}.", *notes, *problems])
    score = assignment.score([mark.status for mark in marks])
    return {"score": score, "output": visible(summary), "stdout_visibility": "hidden", "tests": tests}


if __name__ == "__main__":
    run(Path(sys.argv[1]), *sys.argv[2:])
