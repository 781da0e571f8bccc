"""Command-line options that several commands share."""

from pathlib import Path
from typing import Any

import click

from mercer.errors import InputError
from mercer.writing import check_output

_LOW, _HIGH = "-3", "3"
PATH = click.Path(path_type=Path, readable=False)  # whatever opens it names the cause of a failure
AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
DIM = click.option("--dim", type=int, metavar="D", help="The number of coordinates of a point.")
SPHERE = click.option("--sphere", type=float, metavar="RADIUS", help="Use a sphere, not a box.")
VARIOGRAM = click.option("--variogram", is_flag=True, help="It is a variogram or a squared distance, not a kernel.")
PARAMETERS = click.option(
    "--param",
    "-p",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    help="A parameter of the kernel. May be repeated.",
)
STYLE = click.option(
    "--style",
    type=click.Choice(["auto", "matrix", "pairwise"]),
    default="auto",
    help="How a function is called: k(X, Z) on sets of rows, or k(x, z) on single points.",
)
LOW = click.option(
    "--low", default=_LOW, metavar="L", help="The box's lower bound: a number, or one for each axis, as 0,-5."
)
HIGH = click.option("--high", default=_HIGH, metavar="H", help="The box's upper bound, given like --low.")
OPEN_ENDS = click.option(
    "--open",
    "open_ends",
    type=click.Choice(["low", "high", "both"]),
    help="Leave these ends out of the box: --low 0 --open low means x > 0.",
)
DATA = click.option("--data", type=PATH, metavar="FILE", help="Use the rows of a table or .npy file.")
COLUMNS = click.option("--columns", metavar="A,B", help="The columns of --data to use: names, or positions from 1.")
ITEMS = click.option("--items", metavar="FILE.py:NAME", help="Use a list of any objects, or a Hypothesis strategy.")
OUTPUTS = click.option(
    "--outputs", type=int, metavar="P", help="The kernel gives a P × P block for each pair of points."
)
SEED = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The same seed tries the same inputs."
)

PICTURES = (".png", ".svg", ".pdf")


def parse_columns(text: str | None) -> list[str]:
    """The value of --columns."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def parse_bound(text: str, option: str) -> float | list[float]:
    """The value of --low or --high."""
    from mercer.errors import InputError

    try:
        values = [float(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        raise InputError(f"{option} takes a number, or numbers separated by commas, not {text!r}") from None
    return values if len(values) > 1 else values[0]


def box_bounds(low: str, high: str) -> dict[str, Any]:
    """The values of LOW and HIGH, where a default counts as not given."""
    return {
        "low": None if low.strip() == _LOW else parse_bound(low, "--low"),
        "high": None if high == _HIGH else parse_bound(high, "--high"),
    }


def check_file_option(option: str, path: Path | None, *suffixes: str) -> None:
    """Before the work, so that its result is not lost to a slip in a name."""
    if path is not None:
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{option} takes a file ending in {' or '.join(suffixes)}, not {path}")
        check_output(path)
