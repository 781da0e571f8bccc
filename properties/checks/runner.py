"""Run checks on one kernel, so that each fault is reported once, under the check that states it."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from mercer.properties.checks.model import HOMES, Check, Example, Failure, Fault, Unsuited, Verdict
from mercer.properties.checks.scripts import script
from mercer.properties.checks.simplify import simplest
from mercer.properties.checks.subject import Subject
from mercer.properties.engine import falsify

_HYPOTHESIS_SHRINKS = 60  # `simplest` finishes the job in far fewer calls
_SHRINK_WORK = 0.4  # nominal seconds in the kernel


@dataclasses.dataclass(frozen=True)
class Finding:
    """A fault as first seen. Shrinking waits until it is known to be the one to report."""

    check: Check  # the one that was running
    subject: Subject
    fault: Fault
    example: Example | None = None  # None if the search found it

    @property
    def home(self) -> str:
        return HOMES.get(self.fault.kind, self.check.name)

    def shrunk(self) -> Failure:
        subject, fault = self.subject, self.fault
        limit = subject.work + _SHRINK_WORK

        def fails(example: Example) -> bool:
            nonlocal fault
            found = _attempt(self.check, subject, example) if subject.work < limit else None
            if same := isinstance(found, Fault) and found.kind == fault.kind:
                fault = found  # type: ignore[assignment]
            return same

        if self.example is not None:
            subject.proven_gap = 0.0
            if fails(self.example):
                limit = subject.work + _SHRINK_WORK
                simplest(self.example, fails, subject.box)
        body = script(subject, fault)
        parts = (fault.inputs, fault.values, body, subject.parameters, fault.counterexample)
        return Failure(self.home, fault.kind, fault.message, *parts)


@dataclasses.dataclass
class Run:
    """The verdicts on one subject. A failed one has its entry in `findings`, and no `failure` yet."""

    verdicts: dict[str, Verdict] = dataclasses.field(default_factory=dict)
    findings: dict[str, Finding] = dataclasses.field(default_factory=dict)


def run(subject: Subject, checks: Sequence[Check], *, generate: bool = True) -> Run:
    """Without `generate`, only the fixed examples are tried, so that this can run inside another property."""
    done = Run()
    for check in checks:
        causes = [name for name in check.needs if name in done.findings]
        if check.name in done.findings:
            continue
        if obstacle := check.obstacle(subject):
            done.verdicts[check.name] = Verdict(check.name, check.statement, "not applicable", obstacle)
        elif causes:
            done.verdicts[check.name] = Verdict(check.name, check.statement, "blocked", f"needs {causes[0]}")
        else:
            trial = _Trial(check, subject)
            trial.run(generate)
            done.verdicts[check.name] = trial.verdict()
            done.findings = trial.findings | done.findings
    return done


def _attempt(check: Check, subject: Subject, example: Example) -> Fault | Unsuited | None:
    try:
        check.judge(subject, **example)
    except (Fault, Unsuited) as outcome:
        return outcome.with_traceback(None)
    return None


class _Trial:
    """One check on one subject. Another check's fault is noted, and the search for this check's own goes on."""

    def __init__(self, check: Check, subject: Subject) -> None:
        self.check, self.subject = check, subject
        self.findings: dict[str, Finding] = {}
        self.unsuited: Counter[str] = Counter()
        self.passes = 0
        self.note = ""

    def run(self, generate: bool) -> None:
        check, subject, settings = self.check, self.subject, self.subject.settings
        subject.proven_gap = 0.0
        if check.search:
            try:
                self.note = check.search(subject, settings.seed)
            except Fault as fault:
                if self._record(Finding(check, subject, fault)):
                    return
        if generate:
            strategy = check.strategy(subject)
            falsify(
                strategy, self._try, examples=settings.examples, seed=settings.seed, shrink_attempts=_HYPOTHESIS_SHRINKS
            )
        if check.name not in self.findings:
            any(map(self._try, check.corners(subject)))

    def verdict(self) -> Verdict:
        name, statement = self.check.name, self.check.statement
        if name in self.findings:
            return Verdict(name, statement, "failed")
        if self.findings:
            return Verdict(name, statement, "blocked", f"some inputs fail {next(iter(self.findings))}")
        if not self.passes:
            reason = self.unsuited.most_common(1)[0][0]
            return Verdict(name, statement, "blocked" if self.check.request else "not applicable", reason)
        return Verdict(name, statement, "passed", self.note or self.check.scope(self.subject))

    def _try(self, example: Example) -> Finding | None:
        outcome = _attempt(self.check, self.subject, example)
        if isinstance(outcome, Fault):
            finding = Finding(self.check, self.subject, outcome, example)
            if finding.home not in self.findings and finding.home != "repeatable":
                finding = self._replayed(finding, example)
            return self._record(finding)
        if outcome is None:
            self.passes += 1
        else:
            self.unsuited[str(outcome)] += 1
        return None

    def _replayed(self, finding: Finding, example: Example) -> Finding:
        """Judges are deterministic, so a fault that does not come back means that the kernel is not."""
        if isinstance(_attempt(self.check, self.subject, example), Fault):
            return finding
        message = f"this happened once, but not when the calls were repeated: {finding.fault.message}"
        return Finding(
            self.check, self.subject, dataclasses.replace(finding.fault, kind="not_repeatable", message=message)
        )

    def _record(self, finding: Finding) -> Finding | None:
        """Returns the finding if it is this check's own. The last of those is Hypothesis's smallest."""
        if finding.home == self.check.name:
            self.findings[finding.home] = finding
            return finding
        self.findings.setdefault(finding.home, finding)
        return None
