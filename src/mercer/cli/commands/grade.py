"""`mercer grade`."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer


def grade(
    path: Annotated[Path, typer.Argument(help="A script, a notebook, a folder, or a course system's zip.")],
    out: Annotated[Path, typer.Option(help="The folder for the grades and the feedback. Give it again to resume.")],
    assignment: Annotated[Path | None, typer.Option(help="An assignment file. Default: the whole lecture.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="For the cases. Default: the assignment's.")] = None,
    gradebook: Annotated[Path | None, typer.Option(help="A sheet exported from Canvas or Moodle, to fill in.")] = None,
    column: Annotated[str | None, typer.Option(help="The column of that sheet which takes the grade.")] = None,
    groups: Annotated[Path | None, typer.Option(help="Canvas's roster of a group set, for group work.")] = None,
    layout: Annotated[
        str,
        typer.Option(
            help="How PATH is laid out: auto, one (a single student's files), plain (a file or folder for each "
            "student), canvas, moodle, blackboard or gradescope."
        ),
    ] = "auto",
    jobs: Annotated[int | None, typer.Option(min=1, help="Submissions at once. Default: one for each core.")] = None,
    trusted: Annotated[bool, typer.Option("--trusted", help="Go on even if this system cannot isolate it.")] = False,
) -> None:
    """Grade a class, with students' code isolated.

    To change a score, add a line with the student, the points and a reason to adjustments.csv in the --out folder,
    and run the command again.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts threads that would only spin
    atexit.register(gc.freeze)  # the last collection would visit every case
    from mercer.errors import InputError

    if sys.platform == "win32":
        raise InputError("grading needs Linux, or macOS with --trusted. On Windows, run it under WSL 2")
    gc.disable()  # what the imports make is all kept
    from mercer.grading.assignment import load_assignment
    from mercer.grading.classroom import grade_class
    from mercer.grading.export.gradebook import read_gradebook
    from mercer.grading.intake.roster import read_roster, results_entry
    from mercer.grading.isolation import Isolation
    from mercer.grading.public import staleness
    from mercer.grading.store import Store
    from mercer.views import grades

    gc.enable()
    store, skipped = Store(out), results_entry(path, out)
    if (column or groups) and not gradebook:
        raise InputError(f"{'--column' if column else '--groups'} applies to the sheet given with --gradebook")
    if gradebook and gradebook.resolve() == store.gradebook.resolve():
        raise InputError(f"{gradebook} is where the filled-in copy goes: keep the exported sheet elsewhere")
    rules = load_assignment(assignment)
    sheet = read_gradebook(gradebook, column, rules.title, groups) if gradebook else None
    sheets = tuple(filter(None, (gradebook, groups)))
    course = [rules.path.parent / name for name in rules.modules] if rules.path else []
    roster = read_roster(path, rules.request.wanted, layout, skip=[skipped, *sheets, *rules.files, *course])
    isolation = Isolation((), private=sheets) if trusted else Isolation(private=sheets)
    had_gradebook, was_old = store.gradebook.exists(), store.is_from_first_release
    with grades.progress(len(roster.submissions)) as advance:
        report = grade_class(roster, out, rules, seed=seed, isolation=isolation, jobs=jobs, progress=advance)
    filled = sheet.fill(report.rows, rules.max_score) if sheet else None
    if filled:  # first, so that a closed pipe cannot lose it
        store.write_table(store.gradebook.name, filled.text)
    grades.show(report, rules, out)
    if sheet and filled:
        grades.show_gradebook(store.gradebook, sheet, filled)
    elif had_gradebook:
        grades.say(f"Removed {store.gradebook}, which held earlier marks. Pass --gradebook to fill it in again.")
    for warning in staleness(rules):
        grades.say(warning)
    if was_old:
        grades.say(f"The pages and tables that an earlier version wrote are kept in {store.backup}.")
    if not report.scores:
        raise InputError("no submission could be graded")
