"""Run many properties on an implementation, in worker processes.

The workers use every core, and they mean that a loop, a crash or `os._exit` in the code under test ends in a
verdict. They are no sandbox: that is the grader's job.
"""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from mercer.errors import InputError
from mercer.runtime.calls import Call, Functions
from mercer.runtime.workers import CutShort, core_count, run_tasks

from ..conventions import Conventions
from ..hints.in_process import diagnose
from ..model import Failure, Property
from ..running import Implementation, PropertyResult, run_property
from .cases import Profile

# For one property. Right code written with plain loops needs under a hundredth of this.
SECONDS: dict[Profile, float] = {"quick": 30, "thorough": 3000}
MAX_WORKERS = 8


@dataclass(frozen=True)
class Job:
    """What to verify. Both functions must be picklable, since each worker calls them for itself."""

    properties: Callable[[], Sequence[Property]]
    load: Callable[[], Functions]
    target: str
    profile: Profile = "quick"
    seed: int = 0
    seconds: float | None = None  # for one property, in place of the profile's limit
    notes: tuple[str, ...] = ()  # what this run cannot check
    conventions: Conventions = field(default_factory=Conventions)  # those that the properties are written in


@dataclass(frozen=True)
class Report:
    target: str
    profile: Profile
    seed: int
    verdicts: tuple[PropertyResult, ...]
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return bool(self.verdicts) and all(verdict.status == "passed" for verdict in self.verdicts)

    @property
    def groups(self) -> dict[str, list[PropertyResult]]:
        names = dict.fromkeys(verdict.group for verdict in self.verdicts)
        return {name: [verdict for verdict in self.verdicts if verdict.group == name] for name in names}


def verify(job: Job) -> Report:
    properties = list(job.properties())
    seconds = job.seconds or SECONDS[job.profile]
    verdicts: dict[int, PropertyResult] = {}
    stuck: set[str] = set()  # a function that hangs costs one time limit, not one for each of its claims
    order = sorted(range(len(properties)), key=lambda index: not properties[index].checks_values)
    tasks = (index for index in order if stuck.isdisjoint(properties[index].needs))
    with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
        start = partial(_start_worker, job, Path(scratch))
        with closing(run_tasks(start, tasks, min(core_count(), MAX_WORKERS), seconds)) as results:
            for index, result in results:
                if isinstance(result, CutShort):
                    result = _cut_short(properties[index], result, Path(scratch, str(index)), job.target, seconds)
                    stuck.update(properties[index].needs if len(properties[index].needs) == 1 else ())
                verdicts[index] = result
    for index, prop in enumerate(properties):
        blocked = replace(PropertyResult.of(prop, "blocked"), missing=tuple(sorted(stuck.intersection(prop.needs))))
        verdicts.setdefault(index, blocked)
    return Report(job.target, job.profile, job.seed, tuple(verdicts[index] for index in sorted(verdicts)), job.notes)


def _cut_short(prop: Property, end: CutShort, note: Path, target: str, seconds: float) -> PropertyResult:
    """The verdict on a worker that never answered, from the calls that it last noted."""
    if end.status is None:
        kind, message = "timeout", f"did not finish within {seconds:g} s"
    else:
        kind, message = "crashed", f"ended the Python process, with status {end.status}"
    if not note.exists() or not note.stat().st_size:
        raise InputError(f"{target} could not be imported: it {message}")
    calls: tuple[Call, ...] = pickle.loads(note.read_bytes())
    functions = " or ".join(dict.fromkeys(call.function for call in calls)) or "the reference"
    return replace(PropertyResult.of(prop, "failed"), failure=Failure(prop.name, kind, message, functions, calls))


def _start_worker(job: Job, notes: Path) -> Callable[[int], PropertyResult]:
    threadpool_limits(1)
    os.environ |= {"MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"}  # plt.show() must not wait for a window
    sys.dont_write_bytecode = True
    tempfile.tempdir = str(notes)  # so that a worker which is killed leaves nothing behind
    with Path(os.devnull).open("wb") as sink:
        os.dup2(sink.fileno(), 1)  # compiled code prints past sys.stdout, and would spoil --json
    properties, implementation = job.properties(), Implementation(job.load)

    def run(index: int) -> PropertyResult:
        with (notes / str(index)).open("wb", buffering=0) as note:
            implementation.watch = lambda calls: (note.seek(0), note.write(pickle.dumps(calls)))
            verdict = run_property(properties[index], implementation, job.profile, job.seed)
            if not (verdict.failure and properties[index].checks_values):
                return verdict
            contract = [prop for prop in properties if prop.group == verdict.group]
            return replace(verdict, hint=diagnose(contract, implementation, job.conventions, job.seed))

    return run
