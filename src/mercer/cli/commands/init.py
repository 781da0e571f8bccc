"""`mercer init`."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(help="Where the two files go.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace the starter file, unless it holds any work.")] = False,
) -> None:
    """Write an assignment file and a starter file for students.

    If the folder already has an assignment.toml, the starter file follows its names and conventions.
    """
    from mercer.errors import InputError
    from mercer.grading.assignment import load_assignment
    from mercer.grading.starter import assignment_text, holds_work, starter_text
    from mercer.views.terminal import console, plain

    path = folder / "assignment.toml"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(assignment_text(), encoding="utf-8")
        console().print(plain(f"Wrote {path}. Edit it, then run this again with --force to renew the starter file."))
    assignment = load_assignment(path)
    starter = folder / assignment.file
    if starter.resolve() in assignment.sources:
        raise InputError(f"the starter file would replace {starter}, which {path} relies on: change `file`")
    if starter.exists() and not force:
        raise InputError(f"{starter} already exists: pass --force to replace it with a starter file")
    if starter.exists() and holds_work(starter.read_bytes()):
        raise InputError(f"{starter} holds more than empty functions, so it is never replaced: move it away first")
    starter.write_text(starter_text(assignment), encoding="utf-8")
    console().print(plain(f"Wrote {starter}, with {len(assignment.functions)} functions for students to fill in."))
