"""Study a solution file in worker processes, so that a loop or a crash costs one function's entry and no more."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.drafting.entries import Entries, entries_for
from mercer.grading.drafting.examples import Calls, record_calls
from mercer.grading.drafting.outline import definitions, read_statements
from mercer.grading.drafting.solution import load_solution
from mercer.runtime.calls import describe, quiet
from mercer.runtime.shelter import settle_in
from mercer.runtime.workers import CutShort, core_count, run_tasks, settle_worker

SECONDS = 120  # on the clock, for one function. Plain loops over the lecture's cases take a twentieth of this.


@dataclass(frozen=True)
class Survey:
    entries: Mapping[str, Entries]  # by the name of each public function or class
    needs: tuple[str, ...]  # the modules and data beside the solution that it uses, by their paths from its folder

    @property
    def has_gradable(self) -> bool:
        return any(each.matches or any(not added.obstacle for added in each.added) for each in self.entries.values())


def survey(path: Path) -> Survey:
    names = [name for name in definitions(read_statements(path)) if not name.startswith(("_", "test_", "Test"))]
    if not names:
        raise InputError(f"{path} defines no function or class")
    with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
        place = (path.resolve(), Path(scratch))
        ((_, recorded),) = run_tasks(partial(_start_recording, *place), [0], 1, SECONDS)
        calls = {} if isinstance(recorded, CutShort) else recorded
        start = partial(_start_drafting, *place, names, calls)
        found = dict(run_tasks(start, range(len(names)), core_count(), SECONDS))
    entries, files = {}, set()
    for index, name in enumerate(names):
        if isinstance(end := found[index], CutShort):
            reason = "did not finish" if end.status is None else "ended the Python process"
            entries[name] = _left_to_instructor(name, reason)
        else:
            entries[name] = end[0]
            files |= end[1]
    return Survey(entries, tuple(sorted(file.relative_to(place[0].parent).as_posix() for file in files)))


def _left_to_instructor(name: str, reason: str) -> Entries:
    return Entries(skipped=reason, notes=[f"{name}: It {reason} when tried. Write its table yourself."])


def _start_recording(path: Path, scratch: Path) -> Callable[[int], Mapping[str, Calls]]:
    settle_worker(scratch)
    settle_in(path.parent)
    return lambda _: record_calls(load_solution(path))


def _start_drafting(
    path: Path, scratch: Path, names: list[str], calls: Mapping[str, Calls]
) -> Callable[[int], tuple[Entries, set[Path]]]:
    settle_worker(scratch)
    shelter = settle_in(path.parent)
    solution = load_solution(path)

    def draft(index: int) -> tuple[Entries, set[Path]]:
        name, entries = names[index], Entries(skipped="could not be defined")
        try:
            with quiet():
                entries = entries_for(name, solution, calls) if name in solution.nodes else entries
        except Exception as error:  # code of a kind that the guesses do not foresee must not cost the other drafts
            entries = _left_to_instructor(name, f"raised {describe(error)}")
        data = [file for file in list(shelter.read) if _is_data(file, path)]
        return entries, {*solution.neighbours, *data}

    return draft


def _is_data(file: Path, solution: Path) -> bool:
    """A virtual environment may lie beside the solution too."""
    is_beside = file.is_relative_to(solution.parent) and ".." not in file.parts and not file.is_relative_to(sys.prefix)
    return is_beside and file != solution and file.suffix not in (".py", ".pyc") and file.is_file()
