"""`mercer check`."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import click

from mercer.cli import options
from mercer.runtime.tuning import ask_for_one_thread

_CODE = "FILE.py:NAME"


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
@click.option("--derivatives/--no-derivatives", default=None, help="Whether the outputs are f and its gradient.")
@options.VARIOGRAM
@options.PARAMETERS
@options.STYLE
@click.option("--reference", metavar="TARGET", help="A kernel that this one must equal.")
@click.option("--features", metavar=_CODE, help="A feature map whose inner products it must equal.")
@click.option("--gradient", metavar=_CODE, help="Its gradient in the parameters, as (n, m, P).")
@click.option(
    "--log-parameter",
    "log_parameters",
    multiple=True,
    metavar="NAME",
    help="--gradient is in this one's logarithm. May be repeated.",
)
@click.option("--input-gradient", metavar=_CODE, help="Its gradient in x, as (n, m, dim).")
@click.option("--stationary", is_flag=True, help="Require that it depends on x - z alone.")
@click.option(
    "--tolerance", type=float, metavar="T", help="Relative difference allowed from --reference and --features."
)
@click.option("--dtype", "dtypes", multiple=True, metavar="NAME", help="An input type that must work. May be repeated.")
@click.option("--only", multiple=True, metavar="CHECK", help="Run only this check. May be repeated.")
@click.option("--examples", type=int, default=25, metavar="N", help="Generated examples for each check.")
@click.option("--budget", type=float, metavar="SECONDS", help="Work for the counterexample search.")
@options.SEED
@options.AS_JSON
def check(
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
    derivatives: bool | None,
    variogram: bool,
    parameters: tuple[str, ...],
    style: Literal["auto", "matrix", "pairwise"],
    reference: str | None,
    features: str | None,
    gradient: str | None,
    log_parameters: tuple[str, ...],
    input_gradient: str | None,
    stationary: bool,
    tolerance: float | None,
    dtypes: tuple[str, ...],
    only: tuple[str, ...],
    examples: int,
    budget: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Run every check that applies to any kernel.

    TARGET is file.py:name, module:name or a formula such as "max(0, 1 - r)".
    The dimension defaults to the kernel's own, or else to 2.
    The exit status is 0 if every check passed, 1 if one failed, and 3 if one was inconclusive.
    """
    from mercer.runtime.supervisor import supervised

    with supervised(partial(_cut_short, as_json)):
        with _loading(plugins=items is not None):
            from mercer.api.checking import check_kernel
            from mercer.cli.targets import load_target, parse_parameters
            from mercer.views import check_json, check_text

            code = {"items": items, "features": features, "gradient": gradient, "input_gradient": input_gradient}
            _require_code(code)
            values = parse_parameters(parameters)
            given = {"kernel": target, "reference": reference, **code}
            loaded = {name: load_target(text, values, name, budget) for name, text in given.items() if text is not None}
        report = check_kernel(
            **{name: one.kernel for name, one in loaded.items()},  # type: ignore[arg-type]
            dim=dim,
            **options.box_bounds(low, high),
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
            dtypes=dtypes or None,
            checks=only or None,
            examples=examples,
            budget=budget,
            seed=seed,
        )
    setup = "\n".join(dict.fromkeys(line for one in loaded.values() for line in one.setup.splitlines()))
    if as_json:
        print(check_json.report(report, setup))
    else:
        check_text.show(check_text.report(report, setup))
    sys.exit(1 if report.failures else 0 if report.passed else 3)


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
