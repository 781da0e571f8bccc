"""The options that several commands share. Each is parsed here, and arrives under the API's name for it."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from mercer.errors import InputError
from mercer.writing import check_output

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path, readable=False)  # whatever opens it names the cause of a failure


def parsed(flags: str, parse: Callable[[Any], Any], **settings: Any) -> Decorator:
    """An option whose value, if it has one, goes through `parse`."""

    def callback(context: click.Context, option: click.Parameter, value: Any) -> Any:
        return None if value is None else parse(value)

    return click.option(*flags.split(), callback=callback, **settings)


def bound(flag: str, help: str, default: str | None = None) -> Decorator:
    """--low or --high. Its default counts as not given, since a kernel may have bounds of its own."""

    def parse(text: str) -> float | list[float] | None:
        if not text or text.strip() == default:
            return None
        try:
            values = [float(part) for part in text.replace("−", "-").split(",")]
        except ValueError:
            raise InputError(f"{flag} takes a number, or numbers separated by commas, not {text!r}") from None
        return values if len(values) > 1 else values[0]

    return parsed(flag, parse, default=default, metavar=flag[2].upper(), help=help)


def output(flag: str, *suffixes: str, help: str) -> Decorator:
    """A file to write. It is checked before the work, so that the result is not lost to a slip in a name."""
    return parsed(flag, partial(_writable, flag, suffixes), type=PATH, metavar=f"FILE{suffixes[0]}", help=help)


def budget(default: float | None, help: str) -> Decorator:
    return click.option("--budget", type=float, default=default, metavar="SECONDS", help=help)


def _writable(flag: str, suffixes: Sequence[str], path: Path) -> Path:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{flag} takes a file ending in {' or '.join(suffixes)}, not {path}")
    check_output(path)
    return path


def _columns(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _kind(is_variogram: bool) -> str:
    return "variogram" if is_variogram else "kernel"


def _parameters(texts: Sequence[str]) -> dict[str, Any]:
    """Read each NAME=VALUE. A value is a Python literal, `inf`, or else plain text."""
    parameters: dict[str, Any] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"--param takes NAME=VALUE, such as sigma=0.5, not {text!r}")
        if name in parameters:
            raise InputError(f"--param {name} is given twice")
        try:
            parameters[name] = float(value) if value.lstrip("+-") == "inf" else ast.literal_eval(value)
        except (ValueError, SyntaxError):
            if not value.isidentifier():
                raise InputError(f"--param {name}: {value!r} is not a number, a list or a word") from None
            parameters[name] = value
        if isinstance(parameters[name], tuple) and not value.startswith("("):  # a decimal comma, or a list?
            raise InputError(f"--param {name}: {_about_commas(name, value)}")
    return parameters


def _alternatives(texts: Sequence[str]) -> dict[str, list[Any]] | None:
    """Read each NAME=A,B."""
    alternatives = {}
    for text in texts:
        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not all(value.strip() for value in values.split(",")):
            raise InputError(f"--equivalent takes NAME=A,B, such as solver=svd,eigh, not {text!r}")
        alternatives[name] = [_parameters([f"{name}={value}"])[name] for value in values.split(",")]
    return alternatives or None


def _about_commas(name: str, value: str) -> str:
    if re.fullmatch(r"[+-]?\d+,\d+", value):
        return f"write {name}={value.replace(',', '.')} for a number, or {name}=[{value}] if the code takes a list"
    first = value.partition(",")[0]
    return (
        f"a run takes one value, such as {name}={first}. If the code takes a list, write {name}=[{value}]; "
        f"for the range in which a formula is valid, use mercer prove --vary {name}=LOW:HIGH"
    )


def _together(*options: Decorator) -> Decorator:
    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


DIM = click.option("--dim", type=int, metavar="D", help="The number of coordinates of a point.")
SPHERE = click.option("--sphere", type=float, metavar="RADIUS", help="Use a sphere, not a box.")
ITEMS = click.option("--items", metavar="FILE.py:NAME", help="Use a list of any objects, or a Hypothesis strategy.")
DATA = _together(
    click.option("--data", type=PATH, metavar="FILE", help="Use the rows of a table or .npy file."),
    parsed(
        "--columns",
        _columns,
        default="",
        show_default=False,
        metavar="A,B",
        help="The columns of --data to use: names, or positions from 1.",
    ),
)
DOMAIN = _together(
    DIM,
    bound("--low", "The box's lower bound: a number, or one for each axis, as 0,-5.", default="-3"),
    bound("--high", "The box's upper bound, given like --low.", default="3"),
    click.option(
        "--open",
        "open_ends",
        type=click.Choice(["low", "high", "both"]),
        help="Leave these ends out of the box: --low 0 --open low means x > 0.",
    ),
    SPHERE,
    DATA,
    ITEMS,
)

OUTPUTS = click.option(
    "--outputs", type=int, metavar="P", help="The kernel gives a P × P block for each pair of points."
)
KIND = parsed("--variogram kind", _kind, is_flag=True, help="It is a variogram or a squared distance, not a kernel.")
CALLING = _together(
    parsed(
        "--param -p parameters",
        _parameters,
        multiple=True,
        metavar="NAME=VALUE",
        help="A parameter of TARGET. May be repeated.",
    ),
    click.option(
        "--style",
        type=click.Choice(["auto", "matrix", "pairwise"]),
        default="auto",
        help="How a function is called: k(X, Z) on sets of rows, or k(x, z) on single points.",
    ),
)
EQUIVALENT = parsed(
    "--equivalent",
    _alternatives,
    multiple=True,
    metavar="NAME=A,B",
    help="Its settings that must agree. May be repeated.",
)

SEED = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The same seed tries the same inputs."
)
AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
PLOT = output("--plot", ".png", ".svg", ".pdf", help="Draw it, as PNG, SVG or PDF.")
