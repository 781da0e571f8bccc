"""Run checks on one kernel, so that each fault is reported once, under the check that states it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

from hypothesis import currently_in_test_context

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.contract import avoiding_holes, is_at_a_hole
from mercer.checks.faults import HOMES, Example, Inconclusive, NotApplicable, Swamped, Unsuited
from mercer.checks.model import Check
from mercer.checks.report import CheckResult, Failure
from mercer.checks.simplify import Simplifier
from mercer.counterexamples.script_imports import imports_for
from mercer.properties.runners.wording import literal
from mercer.runtime.hypothesis_driver import falsify
from mercer.runtime.limits import TimedOut
from mercer.status import Status
from mercer.subject.calling import KernelFault
from mercer.subject.domains.items import source_of

_WITHOUT_NOISE = "from mercer.checks.white_noise import without_noise"

_HYPOTHESIS_SHRINKS = 40  # the simplifier finishes the job in far fewer calls
_SHRINK_WORK = 0.4  # nominal seconds in the kernel
_MOST_SWAMPED = 0.25


def script(subject: CheckedKernel, fault: KernelFault) -> str:
    """It expects `kernel`, and any other function that was an option, to be defined as they were given."""
    statements = [*fault.prelude, *(f"print({expression})" for expression in fault.values)]
    inputs = [
        f"{name} = {source_of(value) if isinstance(value, list) else literal(value)}"
        for name, value in fault.inputs.items()
        if len(value)
    ]
    body = "\n".join([*inputs, *_definitions(subject, statements), *statements])
    return "\n".join([*imports_for(body), *[_WITHOUT_NOISE] * ("without_noise(" in body), body])


def source_at(subject: CheckedKernel, parameters: Mapping[str, Any]) -> str:
    """k(X, Z) with other parameters."""
    return subject.blocks_source(f"{_adapted(subject, parameters)}.matrix(X, Z)")


def _adapted(subject: CheckedKernel, parameters: Mapping[str, Any]) -> str:
    options = [f"parameters={dict(parameters)!r}"] * bool(parameters)
    if subject.kernel.style.endswith("function"):
        options.append(f'style="{"pairwise" if subject.kernel.pair else "matrix"}"')
    if subject.settings.outputs:
        options.append(f"outputs={subject.settings.outputs}")
    if subject.settings.kind != "kernel":
        options.append(f"kind={subject.settings.kind!r}")
    return f"adapt({', '.join(['kernel', 'X', *options])})"


def _definitions(subject: CheckedKernel, statements: Sequence[str]) -> list[str]:
    """The names that the statements use, each after those that it uses itself."""
    lines: list[str] = []
    for name, meaning in reversed(_meanings(subject).items()):
        if re.search(rf"(?<![\w.]){name}(?=[(.,)])", "\n".join([*lines, *statements])):
            lines.insert(0, f"{name} = {meaning}")
    return lines


def _meanings(subject: CheckedKernel) -> dict[str, str]:
    """In the user's own terms wherever those are simple."""
    kernel = subject.kernel
    matrix, gram, diag = "adapted.matrix", "adapted.gram", "adapted.diag"
    if kernel.style.endswith("function") or not subject.parameters:  # each library has its own way to set a parameter
        matrix = f"lambda X, Z: {kernel.source}"
    if kernel.source == "kernel(X, Z)" and matrix != "adapted.matrix":
        matrix, gram, diag = "kernel", "kernel", "kernel.diag"
    if subject.adds_noise:
        matrix, gram = f"without_noise({matrix}, {kernel.outputs})", f"lambda X: ({matrix})(X, X)"
    meanings = {"adapted": _adapted(subject, subject.parameters), "gram": gram, "diag": diag}
    if kernel.outputs == 1:
        meanings["k"] = matrix
    else:
        meanings |= {"matrix": matrix, "k": f"lambda X, Z: {subject.blocks_source('matrix(X, Z)')}"}
    meanings["k32"] = f"lambda X, Z: {subject.blocks_source('adapted.single.matrix(X, Z)')}"
    return meanings if subject.settings.gradient else {**meanings, "gradient": "adapted.gradient"}


@dataclass
class Sighting:
    """A fault as first seen. Shrinking waits until it is known to be the one to report."""

    check: Check  # the one that was running
    subject: CheckedKernel
    fault: KernelFault
    example: Example | None = None  # None if there is nothing to shrink
    generated: bool = False  # by Hypothesis, which can then shrink it

    @property
    def home(self) -> str:
        return HOMES.get(self.fault.kind, self.check.name)

    @cached_property
    def blocks(self) -> bool:
        """A fault at a few odd points, such as 0/0 at the origin, leaves other checks all the rest."""
        return not is_at_a_hole(self.subject, self.fault)

    def shrunk(self) -> Failure:
        subject = self.subject
        with suppress(TimedOut):  # the smallest example so far stands
            self._shrink()
        subject.limit.renew()
        fault = replace(self.fault, inputs=subject.space.with_items(self.fault.inputs))
        return Failure(
            check=self.home,
            kind=fault.kind,
            message=fault.message,
            inputs=fault.inputs,
            values=fault.values,
            script=script(subject, fault),
            parameters=subject.parameters,
            counterexample=fault.counterexample,
        )

    def _shrink(self) -> None:
        subject, settings = self.subject, self.subject.settings
        subject.proven_gap = 0.0
        if self.example is None or not self._fails(self.example):
            return
        if self.generated and not currently_in_test_context():
            fails = self._fails_within(_SHRINK_WORK / 10)
            falsify(
                points.pairs(subject.space),
                lambda pair: any(map(fails, self.check.examples(subject, *pair))) or None,
                examples=settings.examples,
                seed=settings.seed,
                shrink_attempts=_HYPOTHESIS_SHRINKS,
            )
        Simplifier(self.example, self._fails_within(_SHRINK_WORK), subject.space).run(self.fault.entry)

    def _fails_within(self, work: float) -> Callable[[Example], bool]:
        limit = self.subject.work + work
        return lambda example: self.subject.work < limit and self._fails(example)

    def _fails(self, example: Example) -> bool:
        """If the example shows the same kind of fault, it becomes the one to report."""
        outcome = _attempt(self.check, self.subject, example)
        if not isinstance(outcome, KernelFault) or outcome.kind != self.fault.kind:
            return False
        self.fault, self.example = outcome, example
        return True


@dataclass
class Run:
    """What the checks found on one subject. A check with an entry in `sightings` failed, whatever its result."""

    results: dict[str, CheckResult] = field(default_factory=dict)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    hung: str = ""  # the check in which a call did not return

    def has_passed(self, name: str) -> bool:
        return name in self.results and self.results[name].status == "passed" and name not in self.sightings


def run(subject: CheckedKernel, checks: Sequence[Check]) -> Run:
    done = Run(remarks=subject.remarks)
    for check in checks:
        if check.name not in done.sightings:
            done.results[check.name] = CheckResult(check.name, check.statement, *_status(check, subject, done))
    subject.stand_in = None
    return done


def _status(check: Check, subject: CheckedKernel, done: Run) -> tuple[Status, str]:
    """Run one check, unless it cannot apply, and add what it finds to `done`."""
    if done.hung:
        return "inconclusive", f"not run, since the kernel hung in {done.hung}"
    trial = _Trial(check, subject)
    try:
        if obstacle := check.obstacle(subject):
            return "not applicable", obstacle
        if causes := [name for name in check.needs if name in done.sightings and done.sightings[name].blocks]:
            return "blocked", f"needs {causes[0]}"
        trial.run()
    except TimedOut:
        done.hung, trial.doubt = check.name, subject.give_up()
    for name, sighting in trial.sightings.items():
        done.sightings.setdefault(name, sighting)
    return trial.status()


def _attempt(check: Check, subject: CheckedKernel, example: Example) -> KernelFault | Unsuited | None:
    try:
        check.judge(subject, **example)
    except Unsuited as excuse:
        return excuse.with_traceback(None)
    except KernelFault as fault:
        stand_in, subject.stand_in = subject.stand_in, None
        return _attempt(check, subject, example) if stand_in else fault.with_traceback(None)
    return None


class _Trial:
    """One check on one subject. Another check's fault is noted, and the search for this check's own goes on."""

    def __init__(self, check: Check, subject: CheckedKernel) -> None:
        self.check, self.subject = check, subject
        self.sightings: dict[str, Sighting] = {}
        self.unsuited: Counter[str] = Counter()
        self.passes = self.swamped = 0
        self.applies = False  # is some example unsuited for another reason than that the kernel lacks a feature?
        self.note = self.doubt = ""
        self.blocker = ""  # another check that some example fails
        self.met_a_hole = False

    def run(self) -> None:
        check, subject = self.check, self.subject
        subject.proven_gap = 0.0
        try:
            self.note = check.search(subject) if check.search else check.scope(subject)
        except Inconclusive as doubt:
            self.doubt = str(doubt)
        except KernelFault as fault:
            # The search shrinks its own findings. Any other fault that it meets is shrunk like a check's.
            is_final = fault.counterexample or subject.space.has_items
            self._record(Sighting(check, subject, fault, None if is_final else {"X": fault.inputs["X"]}))
        generated = ((example, True) for pair in subject.drawn for example in check.examples(subject, *pair))
        for example, is_generated in chain(generated, ((example, False) for example in check.corners(subject))):
            if check.name in self.sightings:
                return
            self._try(example, is_generated)

    def status(self) -> tuple[Status, str]:
        if self.check.name in self.sightings:
            return "failed", ""
        if self.blocker or (self.sightings and not self.passes):
            return "blocked", f"some inputs fail {self.blocker or next(iter(self.sightings))}"
        if self.doubt:
            return "inconclusive", self.doubt
        # The easy examples of a requested check, such as a point with itself, must not carry the rest.
        if not self.passes or (self.check.request and self.swamped > _MOST_SWAMPED * self.passes):
            return "inconclusive" if self.applies else "not applicable", self.unsuited.most_common(1)[0][0]
        if self.met_a_hole:
            return "passed", "apart from points at which k(x, x) has no value"
        return "passed", self.note

    def _try(self, example: Example, generated: bool) -> None:
        outcome = _attempt(self.check, self.subject, example)
        if outcome is None:
            self.passes += 1
        elif isinstance(outcome, Unsuited):
            self.unsuited[str(outcome)] += 1
            self.applies |= not isinstance(outcome, NotApplicable)
            self.swamped += isinstance(outcome, Swamped)
        elif not (sighting := Sighting(self.check, self.subject, outcome, example, generated)).blocks:
            self._record(sighting)
            if self.check.name not in self.sightings and (other := avoiding_holes(self.subject, example)):
                self._try(other, generated=False)
        elif sighting.home not in self.sightings or not self.blocker:
            # Judges are deterministic, so a fault that does not come back means that the kernel is not.
            if sighting.home != "repeatable" and not isinstance(
                _attempt(self.check, self.subject, example), KernelFault
            ):
                message = f"this happened once, but not when the calls were repeated: {outcome.message}"
                sighting = Sighting(self.check, self.subject, replace(outcome, kind="not_repeatable", message=message))
            self._record(sighting)

    def _record(self, sighting: Sighting) -> None:
        self.sightings.setdefault(sighting.home, sighting)
        if sighting.blocks:
            self.blocker = self.blocker or sighting.home
        else:
            self.met_a_hole = True
