"""The commands for a course: `verify`, `init`, `grade`, `gradescope` and `demo`."""

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import click

from mercer.cli import options
from mercer.cli.running import finish
from mercer.errors import InputError
from mercer.views.text import say, show
from mercer.views.wording import counted
from mercer.writing import check_output, save_figure, write_output

_EXPERIMENTS = ("feature_maps", "validity", "regression", "components")
_ASSIGNMENT = click.option("--assignment", type=options.PATH, help="An assignment file. Default: the whole lecture.")
_SEED = click.option("--seed", type=click.IntRange(0), help="For the cases. Default: the assignment's.")


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """For a command that draws thousands of cases, and runs small matrices through them."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts threads that would only spin
    atexit.register(gc.freeze)  # the last collection would visit every case
    gc.disable()  # what the imports make is all kept
    try:
        yield
    finally:
        gc.enable()


@click.command()
@click.argument("file", type=options.PATH, required=False)
@click.option("--assignment", type=options.PATH, metavar="TOML", help="Check FILE as this assignment will grade it.")
@click.option("--only", multiple=True, metavar="NAME", help="A function, or a claim's number. May be repeated.")
@click.option(
    "--profile",
    type=click.Choice(["quick", "thorough"]),
    default="quick",
    help="Thorough tries 5,000 examples for each property.",
)
@click.option("--optional", is_flag=True, help="Check FILE's random features, Nyström and kernel PCA too.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="For the generated cases: 0, or the assignment's.")
@options.AS_JSON
def verify(file: Path | None, as_json: bool, **asked: Any) -> None:
    """Check the lecture's functions and claims.

    FILE is your script or notebook. Without it, the reference is checked.
    """
    with _importing():
        from mercer.api import verifying

    finish(verifying.verify(file, **asked), as_json)


@click.command()
@click.argument("folder", type=options.PATH, default=".")
@click.option(
    "--solution", type=options.PATH, metavar="FILE", help="Your own script or notebook, to draft the assignment from."
)
@click.option(
    "--examples",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="A script, test file or notebook that calls the solution. Repeatable.",
)
@click.option("--template", type=options.PATH, metavar="FILE", help="Your own starter file. Its blanks are graded.")
@click.option(
    "--module",
    "modules",
    type=options.PATH,
    multiple=True,
    help="Code or data beside the solution that students get too: a file or a folder. Repeatable.",
)
@click.option("--force", is_flag=True, help="Write the files again, unless they were edited.")
def init(
    folder: Path,
    solution: Path | None,
    examples: tuple[Path, ...],
    template: Path | None,
    modules: tuple[Path, ...],
    force: bool,
) -> None:
    """Write an assignment file and a starter file for students.

    They go in FOLDER, or else here.
    Without --solution, the assignment is the folder's own assignment.toml, or else the whole lecture.
    """
    from mercer.grading import setting_up
    from mercer.views.survey import describe_strengths, describe_survey

    for option, key, given in (
        ("module", "modules", modules),
        ("examples", "examples", examples),
        ("template", "template", template),
    ):
        if given and solution is None:
            raise InputError(f"--{option} goes with --solution. In an assignment file, use the key `{key}`")
    if solution is not None:
        names = setting_up.module_names(solution, modules)
        survey, written = setting_up.write_draft(folder, solution, force, names, examples, template)
        say(*describe_survey(survey, names), f"Wrote {', '.join(map(str, written))}.")
        if solution.resolve().is_relative_to(folder.resolve()):
            say(f"{solution} is in the same folder: leave it, and any private file, out of what students get.")
        if not survey.has_gradable:
            say(f"Once a table is filled in, `mercer init {folder}` writes the starter file.")
            return
    elif path := setting_up.write_lecture(folder):
        say(f"Wrote {path}. Edit it, then run this again with --force to renew the starter file.")
    else:
        say(*describe_strengths(*setting_up.measure_again(folder)))
    starter, count, public = setting_up.write_starter(folder, force)
    if starter:
        say(f"Wrote {starter}, with {counted(count, 'function')} for students to fill in.")
    if public:
        say(f"Wrote {folder / public.name}, with the solution's results for students to check against.")


@click.command()
@click.argument("path", type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    help="The folder for the grades and the feedback. Give it again to resume.",
)
@_ASSIGNMENT
@_SEED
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
    if sys.platform == "win32":
        raise InputError("grading needs Linux, or macOS with --trusted. On Windows, run it under WSL 2")
    with _importing():
        from mercer.grading.assignment import load_assignment
        from mercer.grading.classroom import grade_class
        from mercer.grading.export.gradebook import read_gradebook
        from mercer.grading.intake.roster import read_roster, results_entry
        from mercer.grading.isolation import Isolation
        from mercer.grading.public import staleness
        from mercer.grading.store import Store
        from mercer.views import grades
        from mercer.views.progress import grading_bar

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
    with grading_bar(len(roster.submissions)) as advance:
        report = grade_class(roster, out, rules, seed=seed, isolation=isolation, jobs=jobs, progress=advance)
    filled = sheet.fill(report.rows, rules.max_score) if sheet else None
    if filled:  # first, so that a closed pipe cannot lose it
        store.write_table(store.gradebook.name, filled.text)
    show(grades.report(report, rules, out))
    if sheet and filled:
        show(grades.gradebook_report(store.gradebook, sheet, filled))
    elif had_gradebook:
        say(f"Removed {store.gradebook}, which held earlier marks. Pass --gradebook to fill it in again.")
    for warning in staleness(rules):
        say(warning)
    if was_old:
        say(f"The pages and tables that an earlier version wrote are kept in {store.backup}.")
    if not report.scores:
        raise InputError("no submission could be graded")


@click.command()
@click.option("--out", type=options.PATH, default="autograder.zip", help="The zip to write.")
@_ASSIGNMENT
@_SEED
@click.option("--install", multiple=True, help="A further package for students to import, as pip names it. Repeatable.")
@click.option(
    "--visibility",
    type=click.Choice(["visible", "after_due_date", "after_published", "hidden"]),
    default="visible",
    help="When students see their marks and feedback. With hidden: only their total, once you publish it.",
)
def gradescope(
    out: Path,
    assignment: Path | None,
    seed: int | None,
    install: tuple[str, ...],
    visibility: Literal["visible", "after_due_date", "after_published", "hidden"],
) -> None:
    """Build the autograder zip for Gradescope."""
    from mercer.grading.assignment import load_assignment
    from mercer.grading.export.bundle import build_zip, outgrown_defaults
    from mercer.grading.export.tables import number
    from mercer.grading.public import staleness

    if out.suffix != ".zip":
        raise InputError(f"--out names the zip to write, so it must end in .zip, unlike {out}")
    rules = load_assignment(assignment)
    out.parent.mkdir(parents=True, exist_ok=True)
    check_output(out)
    write_output(out, build_zip(rules, rules.seed if seed is None else seed, install, visibility))
    say(
        f"Wrote {out}, which grades by {assignment or 'the lecture'}.",
        f"Upload it under Configure Autograder, and set the autograder's points to {number(rules.max_score)}.",
        *outgrown_defaults(rules),
        *staleness(rules),
    )


@click.command()
@click.option("--plot", type=options.PATH, metavar="DIR", help="Also save a PNG of each experiment here.")
def demo(plot: Path | None) -> None:
    """Reproduce the lecture's experiments.

    They are on feature maps, validity, kernel ridge and PCA.
    """
    from mercer import demonstrations
    from mercer.views import demo as reports

    pictures = {} if plot is None else {name: plot / f"{name}.png" for name in _EXPERIMENTS}
    for path in pictures.values():
        path.parent.mkdir(parents=True, exist_ok=True)
        check_output(path)
    results = {name: getattr(demonstrations, name)() for name in _EXPERIMENTS}
    for name, result in results.items():
        show(getattr(reports, name)(result))
        say("")
    if pictures:
        from mercer.views import demo_plots

        for name, path in pictures.items():
            save_figure(getattr(demo_plots, name)(results[name]), path, dpi=120)
            say(f"Saved {path}")
