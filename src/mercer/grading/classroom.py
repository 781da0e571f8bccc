"""Grade a class: one set of cases, one sandbox for each core, and a results folder that can be resumed."""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, is_installed
from mercer.grading.export.pages import write_feedback, write_overview
from mercer.grading.export.tables import write_grades, write_results
from mercer.grading.intake.contents import Contents, read_contents
from mercer.grading.intake.layouts import Submission
from mercer.grading.intake.roster import Roster
from mercer.grading.isolation import Isolation, open_sandboxes
from mercer.grading.judging import Judge
from mercer.grading.marking import Marker
from mercer.grading.parallel import spread, worker_count
from mercer.grading.results import ClassReport, Marking, Mistake, Row, Verdict
from mercer.grading.sandbox.client import Sandbox
from mercer.grading.sandbox.stops import CannotGrade
from mercer.grading.store import Store, page_names
from mercer.grading.suite import Suite, prepare_suite
from mercer.runtime.calls import describe

_WITHOUT_HINT = {
    "failed": "A wrong result or an error, with no single likely cause",
    "missing": "Not written",
    "broken": "Its definition does not compile or run",
    "timed_out": "Ran out of time",
    "crashed": "Crashed or ended Python",
    "over_limit": "Passed the limit on memory, threads or files",
}


@dataclass(frozen=True)
class _Graded:
    row: Row
    key: str | None  # of its marking in the store; None if it could not be graded
    mistakes: tuple[tuple[str, str], ...] = ()
    was_reused: bool = False


def grade_class(
    roster: Roster,
    out: Path,
    assignment: Assignment,
    *,
    seed: int | None = None,
    isolation: Isolation | None = None,
    jobs: int | None = None,
    progress: Callable[[], object] = lambda: None,
) -> ClassReport:
    """Write the grades and the feedback into `out`. `progress` is called as each student is finished."""
    assignment.require_gradable()
    seed = assignment.seed if seed is None else seed
    cores = worker_count(jobs)
    workers = min(cores, len(roster.submissions))
    pages = page_names([submission.id for submission in roster.submissions])
    rows: dict[int, tuple[Row, str | None]] = {}
    mistakes: Counter[tuple[str, str]] = Counter()
    reused = 0
    with Store(out).opened() as store, threadpool_limits(1):
        with open_sandboxes(workers, assignment, roster, store, isolation or Isolation()) as pool:
            suite = prepare_suite(assignment, seed, out / "cases.json", cores)
            protections = pool.prepare(suite.inputs)

            def start(worker: int) -> Callable[[int], _Graded]:
                desk = _Desk(suite, pool.sandboxes[worker], store, protections, roster)
                return lambda index: desk.grade(roster.submissions[index], pages[index])

            with contextlib.closing(spread(start, len(pages), workers)) as finished:
                for index, graded in finished:
                    rows[index] = graded.row, graded.key
                    mistakes.update(graded.mistakes)
                    reused += graded.was_reused
                    progress()
        ordered = [rows[index] for index in range(len(pages))]
        commonest = sorted(mistakes.items(), key=_teaching_order)
        report = ClassReport(
            rows=tuple(row for row, _ in ordered),
            mistakes=tuple(Mistake(item, description, count) for (item, description), count in commonest),
            protections=protections,
            seed=seed,
            layout=roster.layout,
            ignored=roster.ignored,
            reused=reused,
            dropped=store.students_not_in(pages),
        )
        write_results(out / "results.json", assignment, report, _markings(store, assignment, ordered))
        write_grades(out / "grades.csv", assignment, report)
        write_overview(out / "index.html", assignment, report)
        store.replace_listing({row.page: row.id for row in report.rows})
    return report


def _teaching_order(counted: tuple[tuple[str, str], int]) -> tuple[object, ...]:
    """The commonest first, but failures with no known cause last: they are many mistakes under one heading."""
    (item, description), count = counted
    return description == _WITHOUT_HINT["failed"], -count, item, description


def _markings(store: Store, assignment: Assignment, rows: Sequence[tuple[Row, str | None]]) -> Iterator[Marking]:
    for row, key in rows:
        if (marking := store.recall(key) if key else _ungraded(assignment)) is None:
            raise OSError(f"the marking of {row.id} has vanished from {store.state}")
        yield marking


def _ungraded(assignment: Assignment) -> Marking:
    return Marking({item.name: Verdict("not_graded") for item in assignment.items})


class _Desk:
    """One worker's share of the grading."""

    def __init__(
        self, suite: Suite, sandbox: Sandbox, store: Store, protections: dict[str, bool], roster: Roster
    ) -> None:
        self._suite, self._sandbox, self._store, self._protections = suite, sandbox, store, protections
        self._assignment, self._judge = suite.assignment, Judge(suite)
        self._classmates = {submission.id for submission in roster.submissions}

    def grade(self, submission: Submission, page: str) -> _Graded:
        assignment = self._assignment
        try:
            contents = read_contents(submission, assignment.request.wanted, assignment.file)
            key = self._key(contents)
            earlier = self._store.recall(key)
            marking = earlier or Marker(self._suite, self._judge, self._sandbox, contents).mark()
        except (InputError, CannotGrade) as error:
            return _Graded(self._write_page(submission, page, _ungraded(assignment), [str(error)]), None)
        except OSError:  # the machine's fault, which ends the run
            raise
        except Exception as error:  # a fault of Mercer's own, or a hostile answer: it must not cost the others
            reason = f"Mercer failed on this submission: {describe(error)}"
            return _Graded(self._write_page(submission, page, _ungraded(assignment), [reason]), None)
        if earlier is None:
            self._store.remember(key, marking)
        notes = [*contents.notes, *_remarks(marking, contents, self._classmates)]
        verdicts = [(item.name, marking.verdicts[item.name]) for item in assignment.functions]
        mistakes = [
            (name, each.hint or _WITHOUT_HINT[each.status]) for name, each in verdicts if each.status != "passed"
        ]
        return _Graded(self._write_page(submission, page, marking, notes), key, tuple(mistakes), earlier is not None)

    def _key(self, contents: Contents) -> str:
        files = {name: hashlib.sha256(data).hexdigest() for name, data in contents.files.items()}
        installed = sorted(filter(is_installed, contents.imports))  # so that installing a package regrades its users
        facts = [self._suite.fingerprint, self._protections, contents.entries, files, installed]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _write_page(self, submission: Submission, page: str, marking: Marking, notes: Sequence[str]) -> Row:
        statuses = tuple(marking.verdicts[item.name].status for item in self._assignment.items)
        row = Row(
            id=submission.id,
            name=submission.name,
            system=submission.system,
            system_id=submission.system_id,
            late=submission.late,
            score=self._assignment.score(statuses),
            statuses=statuses,
            notes=(*submission.notes, *notes),
            page=page,
        )
        write_feedback(self._store.folder, self._assignment, row, marking)
        return row


def _remarks(marking: Marking, contents: Contents, classmates: Collection[str]) -> Iterator[str]:
    """Signs that a low score may be down to something other than the student's mathematics."""
    if all(verdict.status == "passed" for verdict in marking.verdicts.values()):
        return
    if all(verdict.status in ("missing", "blocked") for verdict in marking.verdicts.values()):
        yield "none of the assignment's functions is written: is it the right file?"
    elif misnamed := [name for name, each in marking.verdicts.items() if each.status == "missing" and each.hint]:
        yield f"{', '.join(misnamed)} may be written under another name or in another place"
    messages = [each.message for each in marking.problems] + [each.message for each in marking.verdicts.values()]
    for module in sorted(contents.imports):
        if any(f"No module named '{module}'" in message for message in messages):
            if module in classmates:
                yield f"imports {module}, which was taken for another student; for one student's files use --layout one"
            else:
                yield f"imports {module}, which is neither handed in nor installed"
