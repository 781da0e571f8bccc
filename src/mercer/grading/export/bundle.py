"""Build Gradescope's autograder zip. It carries Mercer itself, the assignment and the cases."""

import importlib.metadata
import io
import os
import shlex
import stat
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.added.files import split
from mercer.grading.assignment import Assignment
from mercer.grading.export.pages import templates
from mercer.grading.intake.contents import code_in, packages_imported
from mercer.grading.intake.layouts import CODE_SUFFIX
from mercer.grading.schema import read_file
from mercer.grading.starter import assignment_text
from mercer.grading.suite import Suite, prepare_suite
from mercer.installation import VERSION, own_files
from mercer.runtime.workers import seldom_collecting, worker_count

# Gradescope's defaults: ten minutes on half a core, and 768 MB, of which Mercer and its libraries take up to 200.
CPU_SECONDS = 300
MEMORY_MB = 568

_SCRIPTS = ("setup.sh", "run_autograder")
_ALWAYS_THERE = frozenset({"hypothesis", "matplotlib", "mercer", "numpy", "scipy"})


def build_zip(assignment: Assignment, seed: int, packages: Sequence[str] = (), visibility: str = "visible") -> bytes:
    """`packages` are further requirements for pip, for students to import."""
    assignment.require_gradable()
    course = _course_files(assignment)
    arguments = shlex.join([visibility, next(iter(course))])
    with tempfile.TemporaryDirectory(prefix="mercer-") as scratch, seldom_collecting():
        cases = Path(scratch, "cases.json")
        _check_solution(prepare_suite(assignment, seed, cases, worker_count()), Path(scratch, "results"))
        files = {
            **{name: templates().get_template(name).render(arguments=arguments).encode() for name in _SCRIPTS},
            "requirements.txt": "\n".join([*_requirements(assignment), *packages, ""]).encode(),
            "cases.json": cases.read_bytes(),
            **course,
            **dict(_own_files()),
        }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the mode counts
            entry.external_attr = (stat.S_IFREG | (0o755 if name in _SCRIPTS else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _check_solution(suite: Suite, folder: Path) -> None:
    """In the sandbox, with whatever protections this system has. Windows cannot run it at all."""
    if sys.platform == "win32":
        return
    from mercer.grading.isolation import Isolation, has_solution, open_sandboxes, require_full_marks
    from mercer.grading.store import Store

    if has_solution(suite.assignment):
        with Store(folder).opened() as store, open_sandboxes(1, suite.assignment, store, Isolation(())) as pool:
            require_full_marks(*pool.graders(suite))


def outgrown_defaults(assignment: Assignment) -> Iterator[str]:
    """The settings to raise on Gradescope, where a run that passes a limit scores zero."""
    if (worst := assignment.seconds * (len(assignment.items) + 2)) > CPU_SECONDS:
        yield f"A slow submission may take {worst:g} s of CPU: give the autograder more time or a whole core."
    if assignment.memory_mb > MEMORY_MB:
        yield f"A submission may take {assignment.memory_mb} MB: give the autograder 200 MB more than that."


def _requirements(assignment: Assignment) -> Iterator[str]:
    yield from (line for line in importlib.metadata.requires("mercer") or () if "extra ==" not in line)
    # By their files, since `packages_distributions` misses most wheels on Python 3.10.
    packages = {*assignment.packages, *_imported_by_course(assignment)}
    wanted = {*packages, *(f"{package}.py" for package in packages)}
    if not wanted:
        return
    for distribution in importlib.metadata.distributions():
        if any(file.parts[0] in wanted for file in distribution.files or ()):
            yield distribution.name


def _imported_by_course(assignment: Assignment) -> set[str]:
    """The packages that the instructor's own code needs, beyond those that come with Mercer."""
    code = {path.name: path.read_bytes() for path in assignment.sources} | dict(assignment.course_files)
    texts = (code_in(name, data) for name, data in code.items() if CODE_SUFFIX.search(name))
    own = {part for name in code for part in Path(name).with_suffix("").parts}
    return packages_imported("\n".join(texts)) - own - sys.stdlib_module_names - _ALWAYS_THERE


def _course_files(assignment: Assignment) -> dict[str, bytes]:
    """The assignment file first, then all that it needs, placed as here: a solution may lie outside its folder."""
    if assignment.path is None:
        return {"course/assignment.toml": assignment_text().encode()}
    folder = assignment.path.absolute().parent.resolve()
    files = {folder / "assignment.toml": assignment.path.read_bytes()}
    for place in (folder, *(solution.parent for solution in assignment.solutions)):
        files |= {place / name: data for name, data in assignment.course_files.items()}
    files |= {path: path.read_bytes() for path in (*assignment.sources, *_named(assignment.path, folder))}
    root = os.path.commonpath([path.parent for path in files])
    return {f"course/{path.relative_to(root).as_posix()}": data for path, data in files.items()}


def _named(path: Path, folder: Path) -> Iterator[Path]:
    """The files as the assignment file spells them, which may be through links."""
    spec = read_file(path)
    references = [spec.solution]
    for table in spec.custom.values():
        references += [table.solution, table.scenario, table.inputs, table.tolerance, *table.properties]
    for file in (split(reference, default="")[0] for reference in references if reference):
        if Path(file).is_absolute():
            raise InputError(f"{file} will not be there on Gradescope: give it relative to {path}")
        if (named := Path(os.path.normpath(folder / file))).is_file():
            yield named


def _own_files() -> Iterator[tuple[str, bytes]]:
    yield from ((f"lib/{path}", file.read_bytes()) for path, file in own_files())
    yield (
        f"lib/mercer-{VERSION}.dist-info/METADATA",
        f"Metadata-Version: 2.1\nName: mercer\nVersion: {VERSION}\n".encode(),
    )
