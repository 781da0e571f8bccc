"""Command-line options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Target = Annotated[
    str,
    typer.Argument(
        metavar="TARGET", help='The kernel: file.py:name, module:name or a formula such as "max(0, 1 - r)".'
    ),
]
Dim = Annotated[int | None, typer.Option("--dim", metavar="D", help="The number of coordinates of a point.")]
Low = Annotated[
    str, typer.Option("--low", metavar="L", help="The box's lower bound: a number, or one for each axis, as 0,-5.")
]
High = Annotated[str, typer.Option("--high", metavar="H", help="The box's upper bound, given like --low.")]
OpenEnds = Annotated[
    Literal["low", "high", "both"] | None,
    typer.Option("--open", help="Leave these ends out of the box: --low 0 --open low means x > 0."),
]
Radius = Annotated[float | None, typer.Option("--sphere", metavar="RADIUS", help="Use a sphere, not a box.")]
Data = Annotated[Path | None, typer.Option("--data", metavar="FILE", help="Use the rows of a table or .npy file.")]
Columns = Annotated[
    str, typer.Option("--columns", metavar="A,B", help="The columns of --data to use: names, or positions from 1.")
]
Items = Annotated[
    str | None,
    typer.Option("--items", metavar="FILE.py:NAME", help="Use a list of any objects, or a Hypothesis strategy."),
]
Outputs = Annotated[
    int | None, typer.Option("--outputs", metavar="P", help="The kernel gives a P × P block for each pair of points.")
]
Variogram = Annotated[bool, typer.Option("--variogram", help="It is a variogram or a squared distance, not a kernel.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="The same seed tries the same inputs.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Style = Annotated[
    Literal["auto", "matrix", "pairwise"],
    typer.Option("--style", help="How a function is called: k(X, Z) on sets of rows, or k(x, z) on single points."),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="A parameter of the kernel. May be repeated."),
]


def parse_columns(text: str) -> list[str]:
    """The value of --columns."""
    return [name.strip() for name in text.split(",") if name.strip()]


def parse_bound(text: str, option: str) -> float | list[float]:
    """The value of --low or --high."""
    from mercer.errors import InputError

    try:
        values = [float(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        raise InputError(f"{option} takes a number, or numbers separated by commas, not {text!r}") from None
    return values if len(values) > 1 else values[0]
