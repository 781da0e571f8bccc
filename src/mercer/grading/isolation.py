"""Open the sandboxes for a run, refuse to go on unless they really isolate, and mark submissions in them."""

import contextlib
import hashlib
import json
import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, is_installed
from mercer.grading.intake.contents import Contents, code_in
from mercer.grading.intake.roster import Roster
from mercer.grading.judging import Findings, Judge, shared_findings
from mercer.grading.marking import Marker
from mercer.grading.remarks import messages
from mercer.grading.results import Marking
from mercer.grading.sandbox import denials
from mercer.grading.sandbox.client import Sandbox
from mercer.grading.sandbox.confinement import PROTECTIONS, Policy
from mercer.grading.sandbox.wire import CannotGrade
from mercer.grading.store import Marked, Store
from mercer.grading.suite import Suite
from mercer.installation import package_folders

_BY_DESIGN = ("environment", "cpu time", "output")  # these rest on no feature of the system
_RENAMING_FILE = "_as_handed_in.py"
_SHOWN = 5


class Grader:
    """Marks submissions in one sandbox, or recalls an earlier run's marks."""

    def __init__(
        self, suite: Suite, judge: Judge, sandbox: Sandbox, log: Path, store: Store, protections: dict[str, bool]
    ) -> None:
        """`log` is where the sandbox notes what it denies."""
        self.assignment, self.protections = suite.assignment, protections
        self._suite = suite
        self._sandbox = sandbox
        self._log = log
        self._store = store
        self._judge = judge

    def mark(self, contents: Contents) -> tuple[Marked, bool]:
        """The result, and whether it is an earlier run's."""
        key = self._key(contents)
        if earlier := self._store.recall(key):
            return earlier, True
        denials.take(self._log)
        marking = Marker(self._suite, self._judge, self._sandbox, contents).mark()
        denied = denials.summary(denials.take(self._log), messages(marking))
        self._store.remember(marked := Marked(key, marking, denied))
        return marked, False

    def _key(self, contents: Contents) -> str:
        files = {name: hashlib.sha256(data).hexdigest() for name, data in contents.files.items()}
        installed = sorted(filter(is_installed, contents.imports))  # so that installing a package regrades its users
        facts = [self._suite.fingerprint, self.protections, contents.entries, files, installed]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Isolation:
    required: tuple[str, ...] = PROTECTIONS  # empty for trusted code, which still gets what the system offers
    user: int | None = None
    private: tuple[Path, ...] = ()  # more of the instructor's files


@dataclass(frozen=True)
class Pool:
    logs: dict[Sandbox, Path]  # each sandbox, and where it notes what it denies
    store: Store
    secrets: Sequence[Path]
    required: Sequence[str]
    findings: Findings

    def graders(self, suite: Suite) -> list[Grader]:
        """Send the inputs and try the protections. There is a grader for each sandbox."""
        inputs = pickle.dumps(suite.inputs, pickle.HIGHEST_PROTOCOL)
        for sandbox in self.logs:
            sandbox.prepare(inputs)
        probes = [sandbox.probe(self.secrets) for sandbox in self.logs]
        held = {name: all(probe[name] for probe in probes) for name in PROTECTIONS}
        if lacking := [name for name in self.required if not held[name]]:
            raise InputError(
                f"this system cannot isolate students' code (no protection for: {', '.join(lacking)}). Isolation "
                "needs Linux 5.13 or newer with Landlock, and libseccomp. If you trust the code, pass --trusted"
            )
        held |= dict.fromkeys(_BY_DESIGN, True)
        judge = Judge(suite, self.findings)
        if len(self.logs) > 1:  # once, and not in each worker
            for item in suite.assignment.functions:
                suite.edges(item)
                judge.manner(item.name)
        return [Grader(suite, judge, sandbox, log, self.store, held) for sandbox, log in self.logs.items()]


@contextlib.contextmanager
def open_sandboxes(
    count: int, assignment: Assignment, store: Store, isolation: Isolation, roster: Roster | None = None
) -> Iterator[Pool]:
    """They warm up in the background, while the cases are drawn."""
    reference = list(package_folders().values())
    own_files = [*assignment.files, *isolation.private]
    # Whole folders, since a solution's compiled form and its helpers lie beside it.
    folders = [*reference, store.folder, *(path.resolve().parent for path in own_files)]
    private = tuple(path.resolve() for path in (*folders, *own_files, *([roster.source] if roster else [])))
    handed_in = (
        upload.member for submission in (roster.submissions if roster else ()) for upload in submission.uploads
    )
    sample = next(([each.source] for each in handed_in if not (each.is_folder or each.is_special)), [])
    secrets = [*(folder / "__init__.py" for folder in reference), store.lock_file, *own_files, *sample]
    with contextlib.ExitStack() as stack:
        logs = {}
        for number in range(count):
            (log := store.state.resolve() / f"denials-{number}").touch()
            policy = Policy(assignment.memory_mb, assignment.seconds, private, isolation.user, log)
            logs[stack.enter_context(contextlib.closing(Sandbox(policy)))] = log
        files = [path.resolve() for path in secrets if isinstance(path, Path)]
        yield Pool(logs, store, files, isolation.required, stack.enter_context(shared_findings()))


def has_solution(assignment: Assignment) -> bool:
    return bool(_solution_files(assignment))


def require_full_marks(grader: Grader) -> None:
    """What the solution cannot earn as a submission, no student can be asked to. Raises `InputError`."""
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
