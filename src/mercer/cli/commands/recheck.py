"""`mercer recheck`."""

import re
import sys
from pathlib import Path
from typing import Literal

import click

from mercer.cli import options
from mercer.cli.commands.prove import show_answer
from mercer.cli.searching import exit_status, supervised_search
from mercer.errors import InputError

_MOST_READ = 1 << 26  # bytes


@click.command()
@click.argument("file", type=options.PATH)
@click.argument("target", required=False)
@options.PARAMETERS
@options.ITEMS
@options.STYLE
@click.option("--budget", type=float, default=60.0, metavar="SECONDS", help="The time allowed, mostly for the proof.")
@options.AS_JSON
def recheck(
    file: Path,
    target: str | None,
    parameters: tuple[str, ...],
    items: str | None,
    style: Literal["auto", "matrix", "pairwise"],
    budget: float,
    as_json: bool,
) -> None:
    """Verify a saved counterexample or derivation again.

    FILE comes from mercer find or prove, with --save. TARGET is the kernel, unless FILE holds its formula.
    The exit status is 1 if the kernel is still at fault on those points, 0 if it is not, and 3 if time ran out.
    """
    if _is_derivation(file):
        from mercer.api.proving import recheck_derivation

        if target or parameters or items:
            raise InputError(f"{file} is a derivation, which holds its own formula; give no TARGET, --param or --items")
        sys.exit(show_answer(recheck_derivation(file, budget), as_json))
    with supervised_search(target or str(file), as_json):
        from mercer.api.finding import recheck_certificate
        from mercer.cli.targets import load_items, load_target, names_code, parse_parameters
        from mercer.counterexamples.certificate import Certificate
        from mercer.views.finding_terminal import progress_line, show_finding

        certificate = Certificate.read(file)
        with progress_line():
            # A formula stays text, since its parameters may be in the certificate.
            kernel = load_target(target, budget=budget).kernel if target and names_code(target) else target
            objects = None if items is None else load_items(items).kernel
            finding = recheck_certificate(certificate, kernel, parse_parameters(parameters), style, budget, objects)
    show_finding(finding, as_json=as_json, with_test=False)
    sys.exit(exit_status(finding))


def _is_derivation(file: Path) -> bool:
    """Only to choose a reader, which then checks the whole file."""
    with file.open("rb") as stream:
        return re.search(rb'"format"\s*:\s*"mercer-derivation"', stream.read(_MOST_READ)) is not None
