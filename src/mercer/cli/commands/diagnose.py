"""`mercer diagnose`."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import click

from mercer.cli import options
from mercer.errors import InputError

_MATRIX_SUFFIXES = (".npy", ".csv", ".tsv", ".txt")


@click.command()
@click.argument("target")
@options.DATA
@options.COLUMNS
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float64"]),
    help="Work in this type, not the file's own. A table's is float64.",
)
@options.VARIOGRAM
@options.OUTPUTS
@options.PARAMETERS
@options.STYLE
@click.option(
    "--budget", type=float, default=20.0, metavar="SECONDS", help="The wait for an overdue call of the kernel."
)
@options.AS_JSON
def diagnose(
    target: str,
    data: Path | None,
    columns: str | None,
    dtype: Literal["float32", "float64"] | None,
    variogram: bool,
    outputs: int | None,
    parameters: tuple[str, ...],
    style: Literal["auto", "matrix", "pairwise"],
    budget: float,
    as_json: bool,
) -> None:
    """Say why a Cholesky factorisation fails, and the cure.

    TARGET is a matrix, as a table or .npy file. With --data it is a kernel: file.py:name, module:name or a formula.
    With --variogram, say whether squared distances are Euclidean.
    The exit status is 0 if Cholesky succeeds or the distances are Euclidean, 1 if not, and 3 if the kernel hangs.
    """
    from mercer.cli.targets import load_target, names_code, parse_parameters
    from mercer.runtime.supervisor import say, supervised

    subject: object = target
    settings, is_file = parse_parameters(parameters), Path(target).suffix.lower() in _MATRIX_SUFFIXES
    if data is not None and is_file:
        raise InputError(f"{target} is a matrix, and --data goes with a kernel; give one or the other")
    if (
        data is None
        and not is_file
        and (names_code(target) or set(target) & set("()^*<>"))
        and not Path(target).exists()
    ):
        raise InputError("a kernel is diagnosed on data: add --data FILE")
    with nullcontext() if data is None else supervised(_cut_short if as_json else say):
        from mercer.api import diagnosing

        if data is not None:
            loaded = load_target(target, settings, budget=budget)
            subject, settings = loaded.kernel, dict(loaded.parameters)
        found = diagnosing.diagnose(
            subject,
            data,
            kind="variogram" if variogram else "kernel",
            columns=options.parse_columns(columns),
            dtype=dtype,
            parameters=settings,
            outputs=outputs,
            style=style,
            budget=budget,
        )
    print(json.dumps(found.as_dict()) if as_json else found)
    sys.exit({"none": 0, "inconclusive": 3}.get(found.cause, 1))


def _cut_short(stuck: bool, detail: str) -> None:
    print(json.dumps({"version": 1, "cause": "inconclusive" if stuck else "raised", "detail": detail}))
