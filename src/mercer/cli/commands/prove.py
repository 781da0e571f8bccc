"""`mercer prove`."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from mercer.cli import options
from mercer.cli.options import PICTURES, check_file_option
from mercer.errors import InputError

if TYPE_CHECKING:
    from mercer.api.proving import Answer, Range


@click.command()
@click.argument("target")
@options.DIM
@click.option("--low", metavar="L", help="A lower bound: a number, or one for each axis.")
@click.option("--high", metavar="H", help="An upper bound, given like --low.")
@options.SPHERE
@options.VARIOGRAM
@click.option("--vary", metavar="NAME=LOW:HIGH", help="Find where in this span it is valid.")
@options.PARAMETERS
@options.STYLE
@click.option("--budget", type=float, metavar="SECONDS", help="The time allowed: 5, or 30 with --vary.")
@options.AS_JSON
@click.option("--save", type=options.PATH, metavar="FILE.json", help="Save the derivation for recheck.")
@click.option("--plot", type=options.PATH, metavar="FILE.png", help="Draw it, as PNG, SVG or PDF.")
def prove(
    target: str,
    dim: int | None,
    low: str | None,
    high: str | None,
    sphere: float | None,
    variogram: bool,
    vary: str | None,
    parameters: tuple[str, ...],
    style: Literal["auto", "matrix", "pairwise"],
    budget: float | None,
    as_json: bool,
    save: Path | None,
    plot: Path | None,
) -> None:
    """Prove that a formula is a kernel, or that it is not.

    TARGET is file.py:name, module:name or a formula such as "max(0, 1 - r)".
    The answer is about all of space, unless a box or a sphere is given. For code, it is about the code's formula.
    The exit status is 0 if it is valid, 1 if it is invalid, and 3 if it is undecided.
    """
    from mercer.cli.targets import load_target, names_code, parse_parameters
    from mercer.runtime.supervisor import say, supervised

    check_file_option("--save", save, ".json")
    check_file_option("--plot", plot, *PICTURES)
    with supervised(_cut_short if as_json else say) if names_code(target) else nullcontext():
        from mercer.api import proving

        asked: dict[str, Any] = {
            "dim": dim,
            "sphere": sphere,
            "parameters": parse_parameters(parameters),
            "style": style,
            **{name: text and options.parse_bound(text, f"--{name}") for name, text in (("low", low), ("high", high))},
            "kind": "variogram" if variogram else "kernel",
            **({} if budget is None else {"budget": budget}),
        }
        kernel = load_target(target, budget=budget).kernel if names_code(target) else target
        answer = proving.valid_range(kernel, *_span(vary), **asked) if vary else proving.prove(kernel, **asked)
    try:  # first, so that a closed pipe cannot lose the files
        has_points = isinstance(answer, proving.Answer) and answer.finding is not None
        has_proofs = answer.question is not None and (isinstance(answer, proving.Range) or bool(answer.proofs))
        if save is not None and (has_points or has_proofs):
            answer.save(save)
        elif save is not None:
            click.echo("Nothing was proved, so no derivation was saved.", err=True)
        if plot is not None and (has_points or answer.question):
            answer.plot(plot)
    finally:
        status = show_answer(answer, as_json)
    sys.exit(status)


def show_answer(answer: "Answer | Range", as_json: bool) -> int:
    """Returns the exit status. A range has done its job unless more than a thousandth of it is undecided."""
    print(json.dumps(answer.as_dict()) if as_json else answer)
    if hasattr(answer, "verdict"):
        return {"valid": 0, "invalid": 1, "unknown": 3}[answer.verdict]
    return (
        3 if 1000 * sum(high - low for low, high in answer.unknown) > answer.parts[-1].high - answer.parts[0].low else 0
    )


def _cut_short(stuck: bool, detail: str) -> None:
    print(json.dumps({"version": 1, "verdict": "unknown", "obstacle": detail, "steps": [], "counterexample": None}))


def _span(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.replace("−", "-").partition("=")
    try:
        low, high = map(float, ends.split(":"))
    except ValueError:
        raise InputError(f"--vary takes NAME=LOW:HIGH, such as a=0.1:4, not {text!r}") from None
    return name.strip(), (low, high)
