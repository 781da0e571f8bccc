"""`mercer grade`."""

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
    """Grade a class, with students' code isolated."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts threads that would only spin
    from mercer.errors import InputError

    if sys.platform == "win32":
        raise InputError("grading needs Linux, or macOS with --trusted. On Windows, run it under WSL 2")
    from mercer.grading.assignment import load_assignment
    from mercer.grading.classroom import grade_class
    from mercer.grading.export.gradebook import read_gradebook
    from mercer.grading.intake.roster import read_roster
    from mercer.grading.isolation import Isolation
    from mercer.views import grades

    filled = out / "gradebook.csv"
    if path.resolve() == out.resolve():
        raise InputError("--out must be a folder of its own, not the one that holds the submissions")
    if column and not gradebook:
        raise InputError("--column names a column of the sheet given with --gradebook")
    if gradebook and gradebook.resolve() == filled.resolve():
        raise InputError(f"{gradebook} is where the filled-in copy goes: keep the exported sheet elsewhere")
    rules = load_assignment(assignment)
    sheet = read_gradebook(gradebook, column, rules.title) if gradebook else None
    sheets = (gradebook,) if gradebook else ()
    roster = read_roster(path, rules.request.wanted, layout, skip=[out, *sheets, *rules.files])
    isolation = Isolation((), private=sheets) if trusted else Isolation(private=sheets)
    with grades.progress(len(roster.submissions)) as advance:
        report = grade_class(roster, out, rules, seed=seed, isolation=isolation, jobs=jobs, progress=advance)
    grades.show(report, rules, out)
    if sheet:
        grades.show_gradebook(filled, sheet, sheet.fill(report.rows, rules.max_score, filled), report)
    if not report.scores:
        raise InputError("no submission could be graded")
