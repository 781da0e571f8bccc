"""`mercer diagnose`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from mercer.cli import options
from mercer.errors import InputError

_MATRIX_SUFFIXES = (".npy", ".csv", ".tsv", ".txt")
Target = Annotated[
    str,
    typer.Argument(
        metavar="TARGET",
        help="A matrix, as a table or .npy file. With --data, a kernel: file.py:name, module:name or a formula.",
    ),
]
Dtype = Annotated[
    Literal["float32", "float64"] | None,
    typer.Option("--dtype", help="Work in this type, not the file's own. A table's is float64."),
]


def diagnose(
    target: Target,
    data: options.Data = None,
    columns: options.Columns = "",
    dtype: Dtype = None,
    variogram: options.Variogram = False,
    outputs: options.Outputs = None,
    parameters: options.Parameters = None,
    style: options.Style = "auto",
    as_json: options.Json = False,
) -> None:
    """Say why a Cholesky factorisation fails, and what would cure it.

    With --variogram, say whether squared distances are Euclidean.
    The exit status is 0 if Cholesky succeeds or the distances are Euclidean, and 1 if not.
    """
    from mercer.api import diagnosing
    from mercer.cli.targets import load_target, names_code, parse_parameters
    from mercer.runtime.calls import quiet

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
    with quiet():
        if data is not None:
            loaded = load_target(target, settings)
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
        )
    print(json.dumps(found.as_dict()) if as_json else found)
    raise typer.Exit(int(found.cause != "none"))
