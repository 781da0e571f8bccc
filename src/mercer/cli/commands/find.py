"""`mercer find`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mercer.cli import options

_LOW, _HIGH = "-3", "3"
Budget = Annotated[float, typer.Option("--budget", metavar="SECONDS", help="The time for the whole search.")]
Radius = Annotated[float | None, typer.Option("--sphere", metavar="RADIUS", help="Search a sphere, not a box.")]
Data = Annotated[Path | None, typer.Option("--data", metavar="FILE", help="Search the rows of a CSV or .npy file.")]
Columns = Annotated[
    str, typer.Option("--columns", metavar="A,B", help="The columns of --data to use: names, or positions from 1.")
]
Shrink = Annotated[bool, typer.Option("--shrink/--no-shrink", help="Look for fewer points and rounder numbers.")]
Save = Annotated[Path | None, typer.Option("--save", metavar="FILE.json", help="Save a certificate for recheck.")]
Plot = Annotated[Path | None, typer.Option("--plot", metavar="FILE.png", help="Draw it, as PNG, SVG or PDF.")]
Test = Annotated[Path | None, typer.Option("--test", metavar="FILE.py", help="Write a regression test to a new file.")]


def find(
    target: options.Target,
    dim: options.Dim = None,
    low: options.Low = _LOW,
    high: options.High = _HIGH,
    sphere: Radius = None,
    data: Data = None,
    columns: Columns = "",
    budget: Budget = 5.0,
    shrink: Shrink = True,
    parameters: options.Parameters = None,
    style: options.Style = "auto",
    seed: options.Seed = 0,
    as_json: options.Json = False,
    save: Save = None,
    plot: Plot = None,
    test: Test = None,
) -> None:
    """Search for points that prove a kernel invalid.

    With no --dim, dimensions 1 to 10 are tried, and the lowest that fails is reported.
    A formula uses the points x and z and their distance r, as in "tanh(dot(x, z) - 1)" or "max(0, 1 - r)".
    The exit status is 1 if the kernel is at fault, and 0 if nothing was found, which proves nothing.
    """
    from mercer.api.finding import find_counterexample
    from mercer.cli.targets import load_target, parse_parameters
    from mercer.views.finding_terminal import progress_line, show_finding

    _check_output("--save", save, ".json")
    _check_output("--plot", plot, ".png", ".svg", ".pdf")
    _check_output("--test", test, ".py")
    loaded = load_target(target, parse_parameters(parameters))
    with progress_line() as progress:
        finding = find_counterexample(
            loaded.kernel,
            dim,
            None if low.strip() == _LOW else options.parse_bound(low, "--low"),
            None if high == _HIGH else options.parse_bound(high, "--high"),
            budget,
            seed,
            shrink,
            sphere=sphere,
            data=data,
            columns=[name.strip() for name in columns.split(",") if name.strip()],
            parameters=loaded.parameters,
            style=style,
            progress=progress,
        )
    finding = replace(finding, subject=replace(finding.subject, setup=loaded.setup))
    try:  # first, so that a closed pipe cannot lose the files
        if finding.found and save is not None:
            finding.save(save)
        if finding.found and plot is not None:
            finding.plot(plot)
        if finding.faulty and test is not None:
            test.write_text(finding.regression_test(), encoding="utf-8")
    finally:
        show_finding(finding, as_json=as_json, with_test=test is None)
    if not finding.found and (save or plot):
        typer.echo("There is no counterexample, so no certificate or plot was written.", err=True)
    unfinished = finding.effort.interrupted or not finding.effort.candidates
    raise typer.Exit(1 if finding.faulty else 2 if unfinished else 0)


def _check_output(option: str, path: Path | None, *suffixes: str) -> None:
    """Before the search, so that its result is not lost to a slip in a name."""
    from mercer.errors import InputError

    if path is not None and path.suffix == ".py" and path.exists():
        raise InputError(f"{option}: {path} already exists, and source files are never overwritten")
    if path is not None and (path.suffix.lower() not in suffixes or path.is_dir()):
        raise InputError(f"{option} takes a file ending in {' or '.join(suffixes)}, not {path}")
    if path is not None and not path.parent.is_dir():
        raise InputError(f"{option}: the folder {path.parent} does not exist")
