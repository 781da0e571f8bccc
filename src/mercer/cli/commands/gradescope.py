"""`mercer gradescope`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def gradescope(
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
    assignment: Annotated[Path | None, typer.Option(help="An assignment file. Default: the whole lecture.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="For the cases. Default: the assignment's.")] = None,
    install: Annotated[
        list[str] | None, typer.Option(help="A further package for students to import, as pip names it. Repeatable.")
    ] = None,
    visibility: Annotated[
        Literal["visible", "after_due_date", "after_published", "hidden"],
        typer.Option(help="When students see their marks and feedback."),
    ] = "visible",
) -> None:
    """Build the autograder zip for Gradescope."""
    from mercer.errors import InputError
    from mercer.grading.assignment import load_assignment
    from mercer.grading.export.bundle import build_zip, outgrown_defaults
    from mercer.grading.export.tables import number
    from mercer.grading.public import staleness
    from mercer.views.terminal import console, plain
    from mercer.writing import check_output, write_output

    if out.suffix != ".zip":
        raise InputError(f"--out names the zip to write, so it must end in .zip, unlike {out}")
    rules = load_assignment(assignment)
    out.parent.mkdir(parents=True, exist_ok=True)
    check_output(out)
    write_output(out, build_zip(rules, rules.seed if seed is None else seed, install or (), visibility))
    lines = [
        f"Wrote {out}, which grades by {assignment or 'the lecture'}.",
        f"Upload it under Configure Autograder, and set the autograder's points to {number(rules.max_score)}.",
        *outgrown_defaults(rules),
        *staleness(rules),
    ]
    console().print(plain("\n".join(lines)))
