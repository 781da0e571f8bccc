"""Grade a class: one set of cases, one sandbox for each core, and a results folder that can be resumed."""

import contextlib
import gc
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from mercer.errors import InputError
from mercer.grading.adjustments import Instruction, adjusted, read_adjustments
from mercer.grading.assignment import Assignment
from mercer.grading.export.pages import write_feedback, write_overview
from mercer.grading.export.tables import grades_text, results_text
from mercer.grading.intake.contents import read_contents
from mercer.grading.intake.layouts import Submission
from mercer.grading.intake.roster import Roster
from mercer.grading.isolation import Grader, Isolation, open_sandboxes, require_full_marks
from mercer.grading.remarks import remarks, suspicions
from mercer.grading.results import ClassReport, Mark, Marking, Mistake, Row, listed
from mercer.grading.sandbox.wire import CannotGrade
from mercer.grading.store import Store, page_names
from mercer.grading.suite import prepare_suite
from mercer.runtime.calls import describe
from mercer.runtime.workers import seldom_collecting, spread, worker_count
from mercer.writing import write_output

_UNEXPLAINED = "A wrong result, with no single likely cause"
_ABSENT = "No function has this name"
_WITHOUT_HINT = {
    "broken": "Its definition does not compile or run",
    "timed_out": "Ran out of time",
    "crashed": "Crashed or ended Python",
    "over_limit": "Passed the limit on memory, threads or files",
}
_RAISED = re.compile(r"\braised (\w+)")


@dataclass(frozen=True)
class Slip:
    """How one student's function fell short."""

    function: str
    description: str
    failed_cases: int = 0  # tells apart the failures that have no known cause


def slips(assignment: Assignment, marking: Marking, defined: Collection[str]) -> Iterator[Slip]:
    """A function that is still as in the starter file shows no mistake."""
    for item in assignment.functions:
        mark = marking.marks[item.name]
        if mark.status == "missing" and not set(item.defines or item.needs).issubset(defined):
            yield Slip(item.name, _ABSENT)
        elif mark.status not in ("passed", "missing", "blocked", "inconclusive"):
            description = _description(mark)
            yield Slip(item.name, description, mark.failed_cases if description == _UNEXPLAINED else 0)


def _description(mark: Mark) -> str:
    raised = _RAISED.search(mark.message)
    if mark.blemishes and not mark.hint:
        return mark.shortfall
    if mark.edges and not mark.hint:
        return f"Wrong only on {listed(mark.edges)}"
    return mark.hint or _WITHOUT_HINT.get(mark.status) or (f"It raises {raised[1]}" if raised else _UNEXPLAINED)


def commonest(everyones: Iterable[Slip]) -> tuple[Mistake, ...]:
    made = Counter(Slip(each.function, each.description) for each in everyones if each.description != _ABSENT)
    return _in_order(made.items())


def widespread(everyones: Iterable[Slip], graded: int) -> tuple[Mistake, ...]:
    """Those of more than half the class, which are likelier to lie in the assignment than in the students."""
    return _in_order((slip, count) for slip, count in Counter(everyones).items() if count > max(graded / 2, 1))


def _in_order(counted: Iterable[tuple[Slip, int]]) -> tuple[Mistake, ...]:
    def rank(each: Mistake) -> tuple[object, ...]:
        return (
            each.description == _ABSENT,
            -each.students,
            each.description == _UNEXPLAINED,
            each.item,
            each.description,
        )

    return tuple(sorted((Mistake(slip.function, slip.description, count) for slip, count in counted), key=rank))


@dataclass(frozen=True)
class _Graded:
    row: Row
    key: str | None = None  # of its marking in the store; None if it could not be graded
    slips: tuple[Slip, ...] = ()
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
    finished: dict[int, _Graded] = {}
    with Store(out).opened() as store, threadpool_limits(1), seldom_collecting():
        store.require_replaceable(pages)
        clerk = _Clerk(assignment, roster, pages, read_adjustments(store.adjustments, roster.submissions), out)
        with open_sandboxes(workers, assignment, store, isolation or Isolation(), roster) as pool:
            graders = pool.graders(prepare_suite(assignment, seed, out / "cases.json", cores))
            gc.freeze()  # the cases too
            require_full_marks(graders[0])
            store.remove_gradebook()
            results = spread(lambda worker: partial(clerk.grade, graders[worker]), len(pages), workers)
            with contextlib.closing(results):
                for index, each in results:
                    finished[index] = each
                    progress()
        graded = [finished[index] for index in range(len(pages))]
        slips = [slip for each in graded for slip in each.slips]
        report = ClassReport(
            rows=tuple(each.row for each in graded),
            mistakes=commonest(slips),
            widespread=widespread(slips, sum(each.key is not None for each in graded)),
            protections=graders[0].protections,
            seed=seed,
            layout=roster.layout,
            ignored=roster.ignored,
            reused=sum(each.was_reused for each in graded),
            dropped=store.students_not_in(pages),
        )
        write_output(out / "results.json", results_text(assignment, report, _markings(store, assignment, graded)))
        store.write_table("grades.csv", grades_text(assignment, report))
        write_overview(out / "index.html", assignment, report)
        store.replace_listing({row.page: row.id for row in report.rows})
    return report


def _markings(store: Store, assignment: Assignment, graded: Sequence[_Graded]) -> Iterator[Marking]:
    for each in graded:
        if each.key is None:
            yield _ungraded(assignment)
        elif marked := store.recall(each.key):
            yield marked.marking
        else:
            raise OSError(f"the marking of {each.row.id} has vanished from {store.state}")


def _ungraded(assignment: Assignment) -> Marking:
    return Marking({item.name: Mark("not_graded") for item in assignment.items})


@dataclass(frozen=True)
class _Clerk:
    """Turns each submission into its page and its line in the tables."""

    assignment: Assignment
    roster: Roster
    pages: Sequence[str]
    adjustments: Mapping[str, Sequence[Instruction]]
    out: Path

    def grade(self, grader: Grader, index: int) -> _Graded:
        assignment, submission = self.assignment, self.roster.submissions[index]
        write_page = partial(self._write_page, submission, self.pages[index])
        try:
            contents = read_contents(submission, assignment.request.wanted, assignment.file)
            marked, was_reused = grader.mark(contents)
        except (InputError, CannotGrade) as error:
            return _Graded(write_page(_ungraded(assignment), [str(error)]))
        except OSError:  # the machine's fault, which ends the run
            raise
        except Exception as error:  # a fault of Mercer's own, or a hostile answer: it must not cost the others
            return _Graded(write_page(_ungraded(assignment), [f"Mercer failed on this submission: {describe(error)}"]))
        notes = remarks(assignment, marked.marking, marked.denied, contents, self.roster.ids)
        row = write_page(marked.marking, [*contents.notes, *notes])
        row = replace(row, notes=(*row.notes, *suspicions(assignment, marked.marking, contents)))
        return _Graded(row, marked.key, tuple(slips(assignment, marked.marking, contents.functions)), was_reused)

    def _write_page(self, submission: Submission, page: str, marking: Marking, notes: Sequence[str]) -> Row:
        statuses = tuple(marking.marks[item.name].status for item in self.assignment.items)
        row = Row(
            id=submission.id,
            name=submission.name,
            system=submission.system,
            system_id=submission.system_id,
            late=submission.late,
            score=self.assignment.score(statuses),
            statuses=statuses,
            notes=(*submission.notes, *notes),
            page=page,
        )
        row = adjusted(row, self.adjustments.get(submission.id, ()))
        write_feedback(self.out, self.assignment, row, marking)
        return row
