"""`mercer gradescope`."""

from pathlib import Path
from typing import Literal

import click

from mercer.cli import options


@click.command()
@click.option("--out", type=options.PATH, default="autograder.zip", help="The zip to write.")
@click.option("--assignment", type=options.PATH, help="An assignment file. Default: the whole lecture.")
@click.option("--seed", type=click.IntRange(0), help="For the cases. Default: the assignment's.")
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
    write_output(out, build_zip(rules, rules.seed if seed is None else seed, install, visibility))
    lines = [
        f"Wrote {out}, which grades by {assignment or 'the lecture'}.",
        f"Upload it under Configure Autograder, and set the autograder's points to {number(rules.max_score)}.",
        *outgrown_defaults(rules),
        *staleness(rules),
    ]
    console().print(plain("\n".join(lines)))
