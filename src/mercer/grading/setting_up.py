"""What `mercer init` does to a folder. Nothing is written until it is known that nothing would be lost."""

from collections.abc import Iterator
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.grading.drafting import files
from mercer.grading.drafting.survey import Survey, survey
from mercer.grading.public import write_public_cases
from mercer.grading.starter import assignment_text, starter_text
from mercer.writing import is_replaceable, write_output

ASSIGNMENT = "assignment.toml"


def write_lecture(folder: Path) -> Path | None:
    """The lecture's assignment file, unless the folder has one."""
    if (path := folder / ASSIGNMENT).exists():
        return None
    _make(folder)
    write_output(path, assignment_text())
    return path


def write_draft(folder: Path, solution: Path, force: bool) -> tuple[Survey, list[Path]]:
    """The assignment file and checks.py, with a copy of the course's modules, which must lie beside them."""
    _require_free(folder / ASSIGNMENT, force)
    found = survey(solution)
    if not any(each.matches or each.added for each in found.entries.values()):
        reasons = "; ".join(f"{name} {each.skipped}" for name, each in found.entries.items())
        raise InputError(f"{solution} has nothing to grade: {reasons}")
    texts = {ASSIGNMENT: files.assignment_text(found, solution, folder), files.CHECKS: files.checks_text(found)}
    texts = {name: text for name, text in texts.items() if text}
    for name in (*texts, files.starter_name(found, solution)):
        _require_free(folder / name, force)
    copies = dict(_copies(found, solution, folder))
    for path in (folder / ASSIGNMENT, *copies):
        _make(path.parent)
    for path, data in copies.items():
        path.write_bytes(data)
    for name, text in texts.items():
        write_output(folder / name, text)
    return found, [*(folder / name for name in texts), *copies]


def write_starter(folder: Path, force: bool) -> tuple[Path, int, Path | None]:
    """The starter file and the count of what it defines, and the public cases of any added function."""
    assignment = load_assignment(folder / ASSIGNMENT)
    starter = folder / assignment.file
    if starter.resolve() in (*assignment.sources, *assignment.solutions) or assignment.file in assignment.course_files:
        raise InputError(f"the starter file would replace {starter}, which {assignment.path} relies on: change `file`")
    try:
        _require_free(starter, force)
    except InputError as error:  # an instructor who has edited the starter still needs these renewed
        if force and (public := write_public_cases(assignment)):
            raise InputError(f"{error}. Only {public.name} was renewed") from None
        raise
    write_output(starter, starter_text(assignment))
    return starter, len(assignment.request.wanted), write_public_cases(assignment)


def _require_free(path: Path, force: bool) -> None:
    if not is_replaceable(path):
        raise InputError(f"{path} holds work of your own, so it is never replaced: move it away first")
    if path.exists() and not force:
        raise InputError(f"{path} already exists: pass --force to write it again")


def _copies(found: Survey, solution: Path, folder: Path) -> Iterator[tuple[Path, bytes]]:
    for file in found.course_files:
        copy, data = folder / file.relative_to(solution.resolve().parent), file.read_bytes()
        if copy.name in (ASSIGNMENT, files.CHECKS) and copy.parent == folder:
            raise InputError(f"the solution uses {file.name}, a name that the assignment needs: rename it")
        if not copy.exists():
            yield copy, data
        elif not copy.is_file() or copy.read_bytes() != data:
            raise InputError(f"{copy} differs from the one that the solution uses, and is never replaced: move it away")


def _make(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
