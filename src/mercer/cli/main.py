"""The `mercer` command. Exit status: 0 nothing found wrong, 1 a fault found, 2 could not run, 3 undecided."""

import io
import re
import sys
from typing import Annotated

import typer

from mercer import InputError, __version__
from mercer.cli.commands.check import check
from mercer.cli.commands.demo import demo
from mercer.cli.commands.diagnose import diagnose
from mercer.cli.commands.find import find
from mercer.cli.commands.grade import grade
from mercer.cli.commands.gradescope import gradescope
from mercer.cli.commands.init import init
from mercer.cli.commands.prove import prove
from mercer.cli.commands.recheck import recheck
from mercer.cli.commands.verify import verify
from mercer.cli.plain_words import arguments_in

app = typer.Typer(
    help="Verify kernel methods: property tests, proved counterexamples and fair grading.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than NumPy
)
for command in (verify, prove, find, recheck, check, diagnose, grade, init, gradescope, demo):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mercer {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Typer needs a function to hang the options on."""


def _keeping_formulas(words: list[str]) -> list[str]:
    """A formula such as -r**2 would be read as an option. A leading space, which formulas ignore, prevents that."""
    if not words or words[0] not in ("prove", "find", "check", "recheck", "diagnose"):
        return words
    return [f" {word}" if re.match(r"-(?!-|[hp]$|p\w+=)", word) else word for word in words]


def _run(words: list[str]) -> None:
    if words[:1] == ["check"] and (arguments := arguments_in(words[1:], check)):
        ready = typer.Typer(add_completion=False, pretty_exceptions_enable=False)  # it still handles exits and Ctrl-C
        ready.command(add_help_option=False)(lambda: check(**arguments))
        ready([], prog_name="mercer")
    else:
        app(words, prog_name="mercer")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe has no σ or λ by default
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(_keeping_formulas(sys.argv[1:]))
    except Exception as error:
        from mercer.views.terminal import plain

        if isinstance(error, InputError | OSError):
            print(f"mercer: {plain(str(error))}", file=sys.stderr)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)  # never 1, which would be a verdict
