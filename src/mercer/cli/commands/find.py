"""`mercer find`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from mercer.cli import options
from mercer.cli.options import PICTURES, check_file_option
from mercer.cli.searching import exit_status, supervised_search
from mercer.writing import write_output


@click.command()
@click.argument("target")
@options.DIM
@options.LOW
@options.HIGH
@options.OPEN_ENDS
@options.SPHERE
@options.DATA
@options.COLUMNS
@options.ITEMS
@options.OUTPUTS
@options.VARIOGRAM
@click.option("--budget", type=float, default=5.0, metavar="SECONDS", help="The time for the whole search.")
@click.option("--shrink/--no-shrink", default=True, help="Look for fewer points and rounder numbers.")
@options.PARAMETERS
@options.STYLE
@options.SEED
@options.AS_JSON
@click.option("--save", type=options.PATH, metavar="FILE.json", help="Save a certificate for recheck.")
@click.option("--plot", type=options.PATH, metavar="FILE.png", help="Draw it, as PNG, SVG or PDF.")
@click.option(
    "--test", type=options.PATH, metavar="FILE.py", help="Write a regression test that fails on those points."
)
def find(
    target: str,
    dim: int | None,
    low: str,
    high: str,
    open_ends: Literal["low", "high", "both"] | None,
    sphere: float | None,
    data: Path | None,
    columns: str | None,
    items: str | None,
    outputs: int | None,
    variogram: bool,
    budget: float,
    shrink: bool,
    parameters: tuple[str, ...],
    style: Literal["auto", "matrix", "pairwise"],
    seed: int,
    as_json: bool,
    save: Path | None,
    plot: Path | None,
    test: Path | None,
) -> None:
    """Search for points that prove a kernel invalid.

    TARGET is file.py:name, module:name or a formula such as "max(0, 1 - r)".
    With no --dim, dimensions 1 to 10 are tried, and the lowest that fails is reported.
    A formula uses the points x and z and their distance r, as in "tanh(dot(x, z) - 1)" or "max(0, 1 - r)".
    The exit status is 1 if the kernel is at fault, 0 if nothing was found, which proves nothing, and 3 if the search
    could not do its work.
    """
    check_file_option("--save", save, ".json")
    check_file_option("--plot", plot, *PICTURES)
    check_file_option("--test", test, ".py")
    with supervised_search(target, as_json):
        from mercer.api.finding import find_counterexample
        from mercer.cli.targets import load_items, load_target, parse_parameters
        from mercer.views.finding_terminal import progress_line, show_finding
        from mercer.views.finding_test import has_test

        loaded = load_target(target, parse_parameters(parameters), budget=budget)
        loaded_items = None if items is None else load_items(items)
        with progress_line() as progress:
            finding = find_counterexample(
                loaded.kernel,
                dim,
                **options.box_bounds(low, high),
                budget=budget,
                seed=seed,
                shrink=shrink,
                open_ends=open_ends,
                sphere=sphere,
                data=data,
                columns=options.parse_columns(columns),
                items=loaded_items and loaded_items.kernel,
                outputs=outputs,
                kind="variogram" if variogram else "kernel",
                parameters=loaded.parameters,
                style=style,
                progress=progress,
            )
    lines = [] if finding.subject.formula else loaded.setup.splitlines()
    setup = "\n".join(dict.fromkeys(lines + (loaded_items.setup.splitlines() if loaded_items else [])))
    finding = replace(finding, subject=replace(finding.subject, setup=setup))
    has_evidence = finding.found or finding.answer is not None
    try:  # first, so that a closed pipe cannot lose the files
        if has_evidence and save is not None:
            finding.save(save)
        if has_evidence and plot is not None:
            finding.plot(plot)
        if has_test(finding) and test is not None:
            write_output(test, finding.regression_test())
    finally:
        show_finding(finding, as_json=as_json, with_test=test is None)
    if not has_evidence and (save or plot):
        click.echo("There is no counterexample, so no certificate or plot was written.", err=True)
    if finding.faulty and test is not None and not has_test(finding):
        click.echo("No set of points shows this in floats, so no test was written; use --save.", err=True)
    sys.exit(exit_status(finding))
