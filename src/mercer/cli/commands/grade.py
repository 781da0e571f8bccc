"""`mercer grade`."""

import atexit
import gc
import os
import sys
from pathlib import Path

import click

from mercer.cli import options


@click.command()
@click.argument("path", type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    help="The folder for the grades and the feedback. Give it again to resume.",
)
@click.option("--assignment", type=options.PATH, help="An assignment file. Default: the whole lecture.")
@click.option("--seed", type=click.IntRange(0), help="For the cases. Default: the assignment's.")
@click.option("--gradebook", type=options.PATH, help="A sheet exported from Canvas or Moodle, to fill in.")
@click.option("--column", help="The column of that sheet which takes the grade.")
@click.option("--groups", type=options.PATH, help="Canvas's roster of a group set, for group work.")
@click.option(
    "--layout",
    default="auto",
    help="How PATH is laid out: auto, one (a single student's files), plain (a file or folder for each "
    "student), canvas, moodle, blackboard or gradescope.",
)
@click.option("--jobs", type=click.IntRange(1), help="Submissions at once. Default: one for each core.")
@click.option("--trusted", is_flag=True, help="Go on even if this system cannot isolate it.")
def grade(
    path: Path,
    out: Path,
    assignment: Path | None,
    seed: int | None,
    gradebook: Path | None,
    column: str | None,
    groups: Path | None,
    layout: str,
    jobs: int | None,
    trusted: bool,
) -> None:
    """Grade a class, with students' code isolated.

    PATH is a script, a notebook, a folder, or a course system's zip.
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
