"""Run many properties on an implementation, in worker processes.

The workers use every core, and they mean that a loop, a crash or `os._exit` in the code under test ends in a
result. They are no sandbox: that is the grader's job.
"""

import pickle
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mercer.errors import InputError
from mercer.runtime.calls import Call, Functions
from mercer.runtime.shelter import outside
from mercer.runtime.workers import CutShort, core_count, run_tasks, settle_worker
from mercer.status import Status

from ..model import Failure, Property
from ..running import Implementation, PropertyResult, run_property
from .cases import Profile

# For one property. Right code written with plain loops needs under a hundredth of this.
SECONDS: dict[Profile, float] = {"quick": 30, "thorough": 3000}
MAX_WORKERS = 8  # each imports the user's file for itself, which soon costs more than it saves

STOPS: dict[str, Status] = {"timeout": "timed_out", "crashed": "crashed"}  # by the kind of the failure


@dataclass(frozen=True)
class Job:
    """What to run. Both functions must be picklable, since each worker calls them for itself."""

    properties: Callable[[], Sequence[Property]]
    load: Callable[[], Functions]
    target: str
    profile: Profile
    seed: int
    seconds: float  # for one property


def run_in_this_process(job: Job, chosen: Sequence[int]) -> dict[int, PropertyResult]:
    """For functions that exist only here, as a notebook's do."""
    properties = job.properties()
    implementation = Implementation(job.load)
    return {index: run_property(properties[index], implementation, job.profile, job.seed) for index in chosen}


def run_in_workers(job: Job, chosen: Sequence[int]) -> dict[int, PropertyResult]:
    """The result of each property at these positions."""
    properties = job.properties()
    results: dict[int, PropertyResult] = {}
    stuck: set[str] = set()  # a function that hangs costs one time limit, not one for each of its claims
    order = sorted(chosen, key=lambda index: not properties[index].checks_values)
    tasks = (index for index in order if properties[index].checks_values or stuck.isdisjoint(properties[index].needs))
    with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
        start = partial(_start_worker, job, Path(scratch))
        with closing(run_tasks(start, tasks, min(core_count(), MAX_WORKERS), job.seconds)) as finished:
            for index, result in finished:
                if isinstance(result, CutShort):
                    result = _cut_short(properties[index], result, Path(scratch, str(index)), job)
                    stuck.update(properties[index].needs if len(properties[index].needs) == 1 else ())
                results[index] = result
    for index in set(chosen) - results.keys():
        lacking = tuple(sorted(stuck.intersection(properties[index].needs)))
        results[index] = replace(PropertyResult.of(properties[index], "blocked"), missing=lacking)
    return results


def _cut_short(prop: Property, end: CutShort, note: Path, job: Job) -> PropertyResult:
    """The result for a worker that never answered, from the calls that it last noted."""
    if end.status is None:
        kind = "timeout"
        message = f"did not finish within {job.seconds:g} s"
    else:
        kind = "crashed"
        message = f"ended the Python process, with status {end.status}"
    if not note.exists() or not note.stat().st_size:
        raise InputError(f"{job.target} could not be imported: it {message}")
    calls: tuple[Call, ...] = pickle.loads(note.read_bytes())
    functions = " or ".join(dict.fromkeys(call.function for call in calls)) or "the reference"
    return replace(PropertyResult.of(prop, "failed"), failure=Failure(prop.name, kind, message, functions, calls))


def _start_worker(job: Job, notes: Path) -> Callable[[int], PropertyResult]:
    settle_worker(notes)
    properties = job.properties()
    implementation = Implementation(job.load)

    def run(index: int) -> PropertyResult:
        with outside():
            note = (notes / str(index)).open("wb", buffering=0)
        with note:
            implementation.watch = lambda calls: (note.seek(0), note.write(pickle.dumps(calls)))
            return run_property(properties[index], implementation, job.profile, job.seed)

    return run
