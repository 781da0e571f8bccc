"""The `mercer` command. Exit status: 0 nothing found wrong, 1 a fault found, 2 could not run, 3 undecided."""

import io
import re
import sys

import click

from mercer import InputError, __version__
from mercer.cli.judging import check, diagnose, find, prove, recheck
from mercer.cli.teaching import demo, grade, gradescope, init, verify
from mercer.views.wording import plain


@click.group(
    commands=[verify, prove, find, recheck, check, diagnose, grade, init, gradescope, demo],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120},
)
@click.version_option(__version__, message="mercer %(version)s")
def app() -> None:
    """Verify kernel methods: property tests, proved counterexamples and fair grading."""


def _keeping_formulas(words: list[str]) -> list[str]:
    """A formula such as -r**2 would be read as an option. A leading space, which formulas ignore, prevents that."""
    if not words or words[0] not in ("prove", "find", "check", "recheck", "diagnose"):
        return words
    return [f" {word}" if re.match(r"-(?!-|[hp]$|p\w+=)", word) else word for word in words]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe has no σ or λ by default
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.exit(app(_keeping_formulas(sys.argv[1:]), prog_name="mercer", standalone_mode=False) or 0)
    except click.Abort:
        sys.exit(130)  # as a shell reports Ctrl-C; Click's own 1 would be a verdict
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except Exception as error:
        if isinstance(error, InputError | OSError):
            print(f"mercer: {plain(str(error))}", file=sys.stderr)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)  # never 1, which would be a verdict
