"""Mark one submission after another in one sandbox, reusing any marking that still stands."""

import hashlib
import json
from pathlib import Path

from mercer.grading.assignment import is_installed
from mercer.grading.intake.contents import Contents
from mercer.grading.judging import Judge
from mercer.grading.marking import Marker
from mercer.grading.remarks import messages
from mercer.grading.sandbox import denials
from mercer.grading.sandbox.client import Sandbox
from mercer.grading.store import Marked, Store
from mercer.grading.suite import Suite


class Desk:
    def __init__(
        self, suite: Suite, judge: Judge, sandbox: Sandbox, log: Path, store: Store, protections: dict[str, bool]
    ) -> None:
        """`log` is where the sandbox notes what it denies."""
        self.assignment, self.protections = suite.assignment, protections
        self._suite, self._sandbox, self._log, self._store = suite, sandbox, log, store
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
