"""`mercer verify`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mercer.cli.options import Json


def verify(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Your script or notebook. Without it, the reference.")
    ] = None,
    assignment: Annotated[
        Path | None, typer.Option(metavar="TOML", help="Check FILE as this assignment will grade it.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A function, or a claim's number. May be repeated.")
    ] = None,
    profile: Annotated[
        Literal["quick", "thorough"], typer.Option(help="Thorough tries 5,000 examples for each property.")
    ] = "quick",
    optional: Annotated[
        bool, typer.Option("--optional", help="Check FILE's random features, Nyström and kernel PCA too.")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="For the generated cases: 0, or the assignment's.")
    ] = None,
    json: Json = False,
) -> None:
    """Check the lecture's functions and claims, on the reference or on your own file."""
    from mercer.api import verifying
    from mercer.views import verification

    report = verifying.verify(file, assignment, only=only or (), profile=profile, optional=optional, seed=seed)
    if json:
        print(report.to_json())
    else:
        verification.show(report)
    raise typer.Exit(0 if report.passed else 3 if report.is_undecided else 1)
