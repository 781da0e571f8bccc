"""`mercer init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(help="Where the files go.")] = Path(),
    solution: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own script or notebook, to draft the assignment from.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Write the files again, unless they were edited.")] = False,
) -> None:
    """Write an assignment file and a starter file for students.

    Without --solution, the assignment is the folder's own assignment.toml, or else the whole lecture.
    """
    from mercer.grading import setting_up
    from mercer.views.survey import describe_survey
    from mercer.views.terminal import console, plain

    def say(text: str) -> None:
        console().print(plain(text))

    if solution is not None:
        survey, written = setting_up.write_draft(folder, solution, force)
        say("\n".join([*describe_survey(survey), f"Wrote {', '.join(map(str, written))}."]))
        if solution.resolve().is_relative_to(folder.resolve()):
            say(f"{solution} is in the same folder: leave it out of what students get.")
        if not survey.has_gradable:
            say(f"Once a table is filled in, `mercer init {folder}` writes the starter file.")
            return
    elif path := setting_up.write_lecture(folder):
        say(f"Wrote {path}. Edit it, then run this again with --force to renew the starter file.")
    starter, count, public = setting_up.write_starter(folder, force)
    say(f"Wrote {starter}, with {count} function{'s' * (count != 1)} for students to fill in.")
    if public:
        say(f"Wrote {folder / public.name}, with the solution's results for students to check against.")
