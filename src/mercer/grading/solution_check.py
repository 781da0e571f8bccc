"""Grade the instructor's solution as a submission. What it cannot earn, no student can be asked to."""

import os
from collections.abc import Iterator
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.assignment import Assignment
from mercer.grading.intake.contents import Contents, code_in
from mercer.grading.isolation import Grader
from mercer.grading.remarks import messages
from mercer.grading.results import Marking
from mercer.grading.sandbox.wire import CannotGrade

_RENAMING_FILE = "_as_handed_in.py"
_SHOWN = 5


def has_solution(assignment: Assignment) -> bool:
    return bool(_solution_files(assignment))


def require_full_marks(grader: Grader) -> None:
    """Raises `InputError` with the reasons. Without a solution file there is nothing to check."""
    assignment = grader.assignment
    if not has_solution(assignment):
        return
    names = " and ".join(path.name for path in _solution_files(assignment))
    try:
        marked = grader.mark(contents := _as_submission(assignment))[0]
    except CannotGrade as error:
        raise InputError(f"the solution in {names} could not be graded as a submission: {error}") from None
    if "mercer" in contents.imports and any("may not import mercer" in each for each in messages(marked.marking)):
        return  # it builds on the reference, which the sandbox hides
    if reasons := list(_shortfalls(assignment, marked.marking)):
        problems = [f"{each.where}: {each.message}" for each in marked.marking.problems]
        denied = [f"The sandbox denied it {each}." for each in marked.denied]
        lines = "".join(f"\n  {line}" for line in [*reasons[:_SHOWN], *problems[:_SHOWN], *denied])
        if "FileNotFoundError" in lines:
            lines += "\nA submission can read only the data that the assignment lists under `modules`."
        raise InputError(
            f"the solution in {names} does not earn full marks, so right answers might not. "
            f"Mend it or {assignment.path}, and run this again.{lines}"
        )


def _solution_files(assignment: Assignment) -> list[Path]:
    named = [assignment.solution, *(path for path, _ in assignment.solution_of.values())]
    return list(dict.fromkeys(path.resolve() for path in named if path is not None))


def _as_submission(assignment: Assignment) -> Contents:
    """The solution files and their helpers, with each added function under the name that students give it."""
    solutions = _solution_files(assignment)
    shared = {folder / name for folder in {path.parent for path in solutions} for name in assignment.course_files}
    # The solution gets the course's modules as students do, and so finds the data that lies beside them.
    paths = [*solutions, *(source.resolve() for source in assignment.sources if source.resolve() not in shared)]
    root = Path(os.path.commonpath([path.resolve().parent for path in (*paths, *assignment.files)]))
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
    entries = [path.relative_to(root).as_posix() for path in solutions]
    source = "\n".join(code_in(entry, files[entry]) for entry in entries)
    renamings = [
        f"{name} = {_module(path.resolve().relative_to(root))}.{attribute}\n"
        for name, (path, attribute) in assignment.solution_of.items()
        if attribute is not None and (attribute != name or len(solutions) > 1)
    ]
    if renamings or solutions[0].parent != root:  # the course's files go beside the first file
        files[_RENAMING_FILE] = "".join(renamings).encode()
        entries = [_RENAMING_FILE, *entries]
    return Contents(files, tuple(entries), source, ())


def _module(path: Path) -> str:
    """An expression for it, though its name may be one that `import` would not take."""
    return f"__import__({'.'.join(path.with_suffix('').parts)!r}, globals(), None, ('__name__',))"


def _shortfalls(assignment: Assignment, marking: Marking) -> Iterator[str]:
    """Only a file given as the whole `solution` has to hold the lecture's functions too."""
    absent = {
        item.name
        for item in assignment.functions
        if assignment.solution is None and item.name not in assignment.solution_of
        if marking.marks[item.name].status == "missing"
    }
    for item in assignment.items:
        mark = marking.marks[item.name]
        if mark.status != "passed" and absent.isdisjoint((item.name, *item.tests)):
            yield f"{item.name}: {mark.message} {mark.hint}".strip()
