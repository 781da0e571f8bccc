"""`mercer check`."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from mercer.cli import options
from mercer.runtime.tuning import ask_for_one_thread

_LOW, _HIGH = "-3", "3"
_CODE = "FILE.py:NAME"
Reference = Annotated[str | None, typer.Option(metavar="TARGET", help="A kernel that this one must equal.")]
Features = Annotated[str | None, typer.Option(metavar=_CODE, help="A feature map whose inner products it must equal.")]
Gradient = Annotated[str | None, typer.Option(metavar=_CODE, help="Its gradient in the parameters, as (n, m, P).")]
InLogarithm = Annotated[
    list[str] | None,
    typer.Option("--log-parameter", metavar="NAME", help="--gradient is in this one's logarithm. May be repeated."),
]
InputGradient = Annotated[str | None, typer.Option(metavar=_CODE, help="Its gradient in x, as (n, m, dim).")]
Derivatives = Annotated[
    bool | None, typer.Option("--derivatives/--no-derivatives", help="Whether the outputs are f and its gradient.")
]
Stationary = Annotated[bool, typer.Option("--stationary", help="Require that it depends on x - z alone.")]
Tolerance = Annotated[
    float | None, typer.Option(metavar="T", help="Relative difference allowed from --reference and --features.")
]
Dtypes = Annotated[
    list[str] | None, typer.Option("--dtype", metavar="NAME", help="An input type that must work. May be repeated.")
]
Only = Annotated[list[str] | None, typer.Option(metavar="CHECK", help="Run only this check. May be repeated.")]
Examples = Annotated[int, typer.Option(metavar="N", help="Generated examples for each check.")]
Budget = Annotated[float | None, typer.Option(metavar="SECONDS", help="Work for the counterexample search.")]


def check(
    target: options.Target,
    dim: options.Dim = None,
    low: options.Low = _LOW,
    high: options.High = _HIGH,
    open_ends: options.OpenEnds = None,
    sphere: options.Radius = None,
    data: options.Data = None,
    columns: options.Columns = "",
    items: options.Items = None,
    outputs: options.Outputs = None,
    derivatives: Derivatives = None,
    variogram: options.Variogram = False,
    parameters: options.Parameters = None,
    style: options.Style = "auto",
    reference: Reference = None,
    features: Features = None,
    gradient: Gradient = None,
    log_parameters: InLogarithm = None,
    input_gradient: InputGradient = None,
    stationary: Stationary = False,
    tolerance: Tolerance = None,
    dtypes: Dtypes = None,
    only: Only = None,
    examples: Examples = 25,
    budget: Budget = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Run every check that applies to any kernel.

    The dimension defaults to the kernel's own, or else to 2.
    The exit status is 0 if every check passed, 1 if one failed, and 3 if one was inconclusive.
    """
    from mercer.runtime.supervisor import supervised

    with supervised(partial(_cut_short, json)):
        with _loading(plugins=items is not None):
            from mercer.api.checking import check_kernel
            from mercer.cli.targets import load_target, parse_parameters
            from mercer.views import check_json, check_text

            code = {"items": items, "features": features, "gradient": gradient, "input_gradient": input_gradient}
            _require_code(code)
            values = parse_parameters(parameters)
            given = {"kernel": target, "reference": reference, **code}
            loaded = {name: load_target(text, values, name) for name, text in given.items() if text is not None}
        report = check_kernel(
            **{name: one.kernel for name, one in loaded.items()},  # type: ignore[arg-type]
            dim=dim,
            low=None if low.strip() == _LOW else options.parse_bound(low, "--low"),
            high=None if high == _HIGH else options.parse_bound(high, "--high"),
            open_ends=open_ends,
            sphere=sphere,
            data=data,
            columns=options.parse_columns(columns),
            outputs=outputs,
            derivatives=derivatives,
            kind="variogram" if variogram else "kernel",
            parameters=values,
            style=style,
            log_parameters=log_parameters or False,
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
        check_text.show(check_text.report(report, setup))
    raise typer.Exit(1 if report.failures else 0 if report.passed else 3)


@contextmanager
def _loading(plugins: bool) -> Iterator[None]:
    """Spare what the checks do not use: BLAS threads, searches for garbage among modules, and Hypothesis's plugins."""
    if "numpy" in sys.modules:  # the process is not the command's own
        yield
        return
    ask_for_one_thread()
    if not plugins:
        os.environ.setdefault("HYPOTHESIS_NO_PLUGINS", "1")
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _require_code(texts: dict[str, str | None]) -> None:
    from mercer.cli.targets import names_code
    from mercer.errors import InputError

    for name, text in texts.items():
        if text is not None and not names_code(text):
            raise InputError(f"--{name.replace('_', '-')} takes file.py:name or module:name, not {text!r}")


def _cut_short(as_json: bool, stuck: bool, detail: str) -> None:
    """The kernel took the process down, or could not be interrupted, so there is no report."""
    from mercer.views import check_json

    print(check_json.cut_short(stuck, detail) if as_json else f"{'INCONCLUSIVE' if stuck else 'FAILED'}: {detail}.")
