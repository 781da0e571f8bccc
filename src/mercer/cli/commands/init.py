"""`mercer init`."""

from pathlib import Path

import click

from mercer.cli import options


@click.command()
@click.argument("folder", type=options.PATH, default=".")
@click.option(
    "--solution", type=options.PATH, metavar="FILE", help="Your own script or notebook, to draft the assignment from."
)
@click.option(
    "--module",
    "modules",
    type=options.PATH,
    multiple=True,
    help="Code or data beside the solution that students get too: a file or a folder. Repeatable.",
)
@click.option("--force", is_flag=True, help="Write the files again, unless they were edited.")
def init(folder: Path, solution: Path | None, modules: tuple[Path, ...], force: bool) -> None:
    """Write an assignment file and a starter file for students.

    They go in FOLDER, or else here.
    Without --solution, the assignment is the folder's own assignment.toml, or else the whole lecture.
    """
    from mercer.errors import InputError
    from mercer.grading import setting_up
    from mercer.views.survey import describe_survey
    from mercer.views.terminal import console, plain

    def say(text: str) -> None:
        console().print(plain(text))

    if modules and solution is None:
        raise InputError("--module goes with --solution. In an assignment file, list the names under `modules`")
    if solution is not None:
        names = setting_up.module_names(solution, modules)
        survey, written = setting_up.write_draft(folder, solution, force, names)
        say("\n".join([*describe_survey(survey, names), f"Wrote {', '.join(map(str, written))}."]))
        if solution.resolve().is_relative_to(folder.resolve()):
            say(f"{solution} is in the same folder: leave it, and any private file, out of what students get.")
        if not survey.has_gradable:
            say(f"Once a table is filled in, `mercer init {folder}` writes the starter file.")
            return
    elif path := setting_up.write_lecture(folder):
        say(f"Wrote {path}. Edit it, then run this again with --force to renew the starter file.")
    starter, count, public = setting_up.write_starter(folder, force)
    say(f"Wrote {starter}, with {count} function{'s' * (count != 1)} for students to fill in.")
    if public:
        say(f"Wrote {folder / public.name}, with the solution's results for students to check against.")
