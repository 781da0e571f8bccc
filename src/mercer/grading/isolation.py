"""Open the sandboxes for a run, refuse to go on unless they really isolate, and mark submissions in them."""

import contextlib
import hashlib
import json
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, is_installed
from mercer.grading.intake.contents import Contents
from mercer.grading.intake.roster import Roster
from mercer.grading.judging import Findings, Judge, shared_findings
from mercer.grading.marking import Marker
from mercer.grading.remarks import messages
from mercer.grading.sandbox import denials
from mercer.grading.sandbox.client import Sandbox
from mercer.grading.sandbox.confinement import PROTECTIONS, Policy
from mercer.grading.store import Marked, Store
from mercer.grading.suite import Suite
from mercer.installation import package_folders

_BY_DESIGN = ("environment", "cpu time", "output")  # these rest on no feature of the system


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
