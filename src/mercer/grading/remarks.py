"""Why a student is worth a look: signs that their score may be down to something other than their mathematics."""

from collections.abc import Collection, Iterator

from mercer.grading.assignment import Assignment
from mercer.grading.copying import copied_functions
from mercer.grading.intake.contents import Contents
from mercer.grading.results import Marking


def remarks(
    assignment: Assignment, marking: Marking, denied: Collection[str], contents: Contents, classmates: Collection[str]
) -> Iterator[str]:
    """Those that the student sees too."""
    if denied:
        yield f"the sandbox denied it {' and '.join(denied)}, which may work on the student's own machine"
    marks = marking.marks
    if all(mark.status == "passed" for mark in marks.values()):
        return
    if all(mark.status in ("missing", "blocked") for mark in marks.values()):
        yield "none of the assignment's functions is written: is it the right file?"
    elif misnamed := [name for name, mark in marks.items() if mark.status == "missing" and mark.hint]:
        yield f"{', '.join(misnamed)} may be written under another name or in another place"
    for name, data in assignment.course_files.items():
        if name in contents.files and name not in contents.entries and contents.files[name].split() != data.split():
            yield f"hands in a changed {name}, and the course's own came first"
    for module in sorted(contents.imports):
        if any(f"No module named '{module}'" in message for message in messages(marking)):
            yield f"imports {module}, {_why_absent(module, assignment, classmates)}"


def suspicions(assignment: Assignment, contents: Contents) -> Iterator[str]:
    """Those for the instructor alone, who must judge them first."""
    if copied := copied_functions(contents.source):
        given = (data for name, data in assignment.course_files.items() if name.endswith(".py"))
        handed_out = copied_functions(b"\n".join(given).decode(errors="replace"))
        if names := [name for name in copied if name not in handed_out]:
            yield f"{', '.join(names)} may be copied from mercer.kernels"
    if "mercer.kernels" in contents.source and "mercer" in contents.imports:
        yield "imports mercer.kernels, the reference"


def messages(marking: Marking) -> list[str]:
    return [each.message for each in marking.problems] + [mark.message for mark in marking.marks.values()]


def _why_absent(module: str, assignment: Assignment, classmates: Collection[str]) -> str:
    if assignment.path and assignment.path.with_name(f"{module}.py").is_file():
        return "which lies beside the assignment file but is not in its `modules`"
    if module in classmates:
        return "which was taken for another student; for one student's files use --layout one"
    return "which is neither handed in nor installed"
