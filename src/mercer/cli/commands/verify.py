"""`mercer verify`."""

import sys
from pathlib import Path
from typing import Literal

import click

from mercer.cli import options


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
def verify(
    file: Path | None,
    assignment: Path | None,
    only: tuple[str, ...],
    profile: Literal["quick", "thorough"],
    optional: bool,
    seed: int | None,
    as_json: bool,
) -> None:
    """Check the lecture's functions and claims.

    FILE is your script or notebook. Without it, the reference is checked.
    """
    from mercer.api import verifying
    from mercer.views import verification

    report = verifying.verify(file, assignment, only=only, profile=profile, optional=optional, seed=seed)
    if as_json:
        print(report.to_json())
    else:
        verification.show(report)
    sys.exit(0 if report.passed else 3 if report.is_undecided else 1)
