"""`mercer recheck`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from mercer.cli import options
from mercer.cli.commands.prove import show_answer
from mercer.cli.searching import exit_status, supervised_search
from mercer.errors import InputError

_MOST_READ = 1 << 26  # bytes

File = Annotated[Path, typer.Argument(metavar="CERTIFICATE", help="A file from mercer find or prove, with --save.")]
Target = Annotated[
    str | None, typer.Argument(metavar="[TARGET]", help="The kernel, unless the certificate holds its formula.")
]
Budget = Annotated[float, typer.Option("--budget", metavar="SECONDS", help="The time allowed, mostly for the proof.")]


def recheck(
    file: File,
    target: Target = None,
    parameters: options.Parameters = None,
    items: options.Items = None,
    style: options.Style = "auto",
    budget: Budget = 60.0,
    as_json: options.Json = False,
) -> None:
    """Verify a saved counterexample or derivation again.

    The exit status is 1 if the kernel is still at fault on those points, 0 if it is not, and 3 if time ran out.
    """
    if _is_derivation(file):
        from mercer.api.proving import recheck_derivation

        if target or parameters or items:
            raise InputError(f"{file} is a derivation, which holds its own formula; give no TARGET, --param or --items")
        raise typer.Exit(show_answer(recheck_derivation(file, budget), as_json))
    with supervised_search(target or str(file), as_json):
        from mercer.api.finding import recheck_certificate
        from mercer.cli.targets import load_items, load_target, names_code, parse_parameters
        from mercer.counterexamples.certificate import Certificate
        from mercer.views.finding_terminal import progress_line, show_finding

        certificate = Certificate.read(file)
        with progress_line():
            # A formula stays text, since its parameters may be in the certificate.
            kernel = load_target(target).kernel if target and names_code(target) else target
            objects = None if items is None else load_items(items).kernel
            finding = recheck_certificate(certificate, kernel, parse_parameters(parameters), style, budget, objects)
    show_finding(finding, as_json=as_json, with_test=False)
    raise typer.Exit(exit_status(finding))


def _is_derivation(file: Path) -> bool:
    """Only to choose a reader, which then checks the whole file."""
    with file.open("rb") as stream:
        return re.search(rb'"format"\s*:\s*"mercer-derivation"', stream.read(_MOST_READ)) is not None
