"""`mercer recheck`."""

from pathlib import Path
from typing import Annotated

import typer

from mercer.cli import options
from mercer.cli.searching import exit_status, supervised_search

File = Annotated[Path, typer.Argument(metavar="CERTIFICATE", help="A file from mercer find --save.")]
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
    """Verify a saved counterexample again.

    The exit status is 1 if the kernel is still at fault on those points, 0 if it is not, and 3 if time ran out.
    """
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
