"""The `mercer` command. Exit status: 0 nothing found wrong, 1 a fault found, 2 could not run."""

import pkgutil
import sys
from importlib import import_module

import typer

from mercer import commands

app = typer.Typer(
    help="Verify kernel methods: property tests, proved counterexamples and fair grading.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than NumPy
)
app.callback()(lambda: None)
for module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(import_module(f"mercer.commands.{module.name}"), module.name))


def main() -> None:
    try:
        app(prog_name="mercer")
    except Exception as error:
        from mercer.kernels.errors import InputError
        from mercer.views.terminal import plain

        if isinstance(error, InputError | OSError):
            print(f"mercer: {plain(str(error))}", file=sys.stderr)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)  # never 1, which would be a verdict
