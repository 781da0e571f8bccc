"""What `mercer init` does to a folder. Nothing is written until it is known that nothing would be lost."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.grading.course_files import read_course_files
from mercer.grading.drafting import files
from mercer.grading.drafting.files import ASSIGNMENT
from mercer.grading.drafting.plans import Examples
from mercer.grading.drafting.solution import read_source
from mercer.grading.drafting.strength import Strength
from mercer.grading.drafting.survey import Survey, strengths, survey
from mercer.grading.public import write_public_cases
from mercer.grading.schema import STARTER_NAME
from mercer.grading.starter import assignment_text, starter_text
from mercer.writing import is_replaceable, write_output


def write_lecture(folder: Path) -> Path | None:
    """The lecture's assignment file, unless the folder has one."""
    if (path := folder / ASSIGNMENT).exists():
        return None
    _make(folder)
    write_output(path, assignment_text())
    return path


def write_draft(
    folder: Path,
    solution: Path,
    force: bool,
    modules: Sequence[str] = (),
    examples: Sequence[Path] = (),
    template: Path | None = None,
) -> tuple[Survey, list[Path]]:
    """The assignment file and checks.py, with a copy of the `modules` and the template. Nothing else is copied."""
    _require_free(folder / ASSIGNMENT, force)
    for path in (solution, *examples, *([template] if template else [])):
        read_source(path)
    handed_out = read_course_files(solution.resolve().parent, modules, private=[solution])
    if template:
        handed_out |= read_course_files(template.resolve().parent, [template.resolve().name], private=())
        template = template.resolve()
        if handed_out[template.name] == solution.read_bytes():
            raise InputError(f"--template gives {template.name}, which is the solution: students would get it")
    recorded = list(dict.fromkeys(path.resolve() for path in (solution, *examples)))
    found = survey(Examples.among(recorded[0], recorded, template, folder.resolve(), handed_out.values()))
    if not any(each.matches or each.added for each in found.entries.values()):
        raise InputError(f"{solution} has nothing to grade: {'; '.join(_reasons(found))}")
    private = [Path(os.path.relpath(path, folder.resolve())).as_posix() for path in recorded if path != template]
    top = {
        "file": _starter_name(template, {solution.name, *found.needs, *modules}),
        "template": template and template.name,
        "solution": private[0],
        "examples": private,
        "modules": list(modules),
    }
    entries = found.entries.values()
    texts = {ASSIGNMENT: files.assignment_text(entries, top), files.CHECKS: files.checks_text(entries)}
    texts = {name: text for name, text in texts.items() if text}
    for name in texts if template else (*texts, str(top["file"])):
        _require_free(folder / name, force)
    copies = dict(_copies(handed_out, folder))
    for path in (folder / ASSIGNMENT, *copies):
        _make(path.parent)
    for path, data in copies.items():
        path.write_bytes(data)
    for name, text in texts.items():
        write_output(folder / name, text)
    return found, [*(folder / name for name in texts), *copies]


def _reasons(found: Survey) -> Iterator[str]:
    yield from found.problems
    for entry in found.entries.values():
        yield from (*entry.left, *entry.spared)
        yield from (f"{name} has no example, so add a call such as {call}" for name, call in entry.unexampled.items())


def _starter_name(template: Path | None, taken: set[str]) -> str:
    if template and re.match(STARTER_NAME, f"{template.stem}.py"):
        return f"{template.stem}.py"
    return next((name for name in ("kernels.py", "homework.py") if name not in taken), "answers.py")


def module_names(solution: Path, given: Sequence[Path]) -> list[str]:
    """Each by its path from the solution's folder. It may be given so, or from the working folder."""
    beside = solution.resolve().parent
    names = []
    for path in given:
        places = (place.parent.resolve() / place.name for place in (beside / path, path))
        found = [place for place in places if place.exists() and beside in place.parents and place.name != ".."]
        if not found:
            raise InputError(f"--module takes a file or folder beside {solution} or beneath it, and {path} is none")
        names.append(found[0].relative_to(beside).as_posix())
    return list(dict.fromkeys(names))


def measure_again(folder: Path) -> tuple[dict[tuple[str, ...], Strength], Mapping[str, str]]:
    """The strength of the folder's assignment as it now stands, and the items that its file marks as weak."""
    assignment = load_assignment(folder / ASSIGNMENT)
    return strengths(assignment), assignment.weak


def write_starter(folder: Path, force: bool) -> tuple[Path | None, int, Path | None]:
    """The starter file unless the course has its own, the count of what students write, and any public cases."""
    assignment = load_assignment(folder / ASSIGNMENT)
    if assignment.template:
        return None, len(assignment.request.wanted), write_public_cases(assignment)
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


def _copies(handed_out: Mapping[str, bytes], folder: Path) -> Iterator[tuple[Path, bytes]]:
    for name, data in handed_out.items():
        copy = folder / name
        if name in (ASSIGNMENT, files.CHECKS):
            raise InputError(f"students would get {name}, a name that the assignment needs: rename it")
        if not copy.exists():
            yield copy, data
        elif not copy.is_file() or copy.read_bytes() != data:
            raise InputError(f"{copy} differs from the one to hand out, and is never replaced: move it away")


def _make(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
