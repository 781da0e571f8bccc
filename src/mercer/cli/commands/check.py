"""`mercer check`."""

from typing import Annotated

import typer

from mercer.cli import options


def check(
    target: options.Target,
    dim: options.Dim = None,
    low: options.Low = "-3",
    high: options.High = "3",
    parameters: options.Parameters = None,
    style: options.Style = "auto",
    reference: Annotated[str | None, typer.Option(metavar="TARGET", help="A kernel that this one must equal.")] = None,
    features: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="A feature map whose inner products it must equal.")
    ] = None,
    stationary: Annotated[bool, typer.Option("--stationary", help="Require that it depends on x - z alone.")] = False,
    tolerance: Annotated[
        float | None, typer.Option(metavar="T", help="Relative difference allowed from --reference and --features.")
    ] = None,
    dtypes: Annotated[
        list[str] | None, typer.Option("--dtype", metavar="NAME", help="An input type that must work. May be repeated.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help="Run only this check. May be repeated.")
    ] = None,
    examples: Annotated[int, typer.Option(metavar="N", help="Generated examples for each check.")] = 25,
    budget: Annotated[float | None, typer.Option(metavar="SECONDS", help="Work for the counterexample search.")] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Run every check that applies to any kernel.

    The dimension defaults to the kernel's own, or else to 2.
    """
    from mercer.api.checking import check_kernel
    from mercer.cli.targets import load_target, parse_parameters
    from mercer.errors import InputError
    from mercer.views import check_json, check_text
    from mercer.views.terminal import console

    if features and ":" not in features and not features.endswith(".py"):
        raise InputError(f"--features takes file.py:name or module:name, not {features!r}")
    values = parse_parameters(parameters)
    given = {"kernel": target, "reference": reference, "features": features}
    loaded = {name: load_target(text, values, name) for name, text in given.items() if text is not None}
    report = check_kernel(
        **{name: one.kernel for name, one in loaded.items()},  # type: ignore[arg-type]
        dim=dim,
        low=options.parse_bound(low, "--low"),
        high=options.parse_bound(high, "--high"),
        parameters=values,
        style=style,
        stationary=stationary,
        tolerance=tolerance,
        dtypes=dtypes,
        checks=only,
        examples=examples,
        budget=budget,
        seed=seed,
    )
    setup = "\n".join(dict.fromkeys(line for one in loaded.values() for line in one.setup.splitlines()))
    if json:
        print(check_json.report(report, setup))
    else:
        console().print(check_text.report(report, setup))
    raise typer.Exit(1 if report.failures else 0 if report.passed else 2)
