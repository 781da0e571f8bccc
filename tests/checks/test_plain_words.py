"""The quick reading of a command's words agrees with Typer's."""

import functools
import inspect

import typer
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from mercer.cli.commands.check import check
from mercer.cli.plain_words import arguments_in

DEFAULTS = {name: parameter.default for name, parameter in inspect.signature(check).parameters.items()}
SEEN = []


@functools.wraps(check)
def record(**arguments):
    SEEN.append(arguments)


APP = typer.Typer(add_completion=False)
APP.command()(record)
FLAGS = sorted(
    flag for option in typer.main.get_command(APP).params[1:] for flag in option.opts + option.secondary_opts
)
VALUES = ["2", "007", "0.5", "1e-3", "-1", " -3,4", "", "low", "matrix", "a=1", "²", "--json", "--dim=3", "--", "-h"]
OPTIONS = st.tuples(st.sampled_from(FLAGS), st.sampled_from(VALUES)) | st.tuples(st.sampled_from(FLAGS + VALUES))


@settings(max_examples=300, database=None, deadline=None, derandomize=True)
@example([("-p", "a=1"), ("--param", "2"), ("--dim", "2"), ("--dim", "007"), ("--json",), ("--data", "low")], 1)
@given(st.lists(OPTIONS, max_size=3), st.integers(0, 3))
def test_words_that_are_read_quickly_mean_the_same_to_typer(options, place):
    words = [word for group in [*options[:place], ("exp(-r)",), *options[place:]] for word in group]
    if (arguments := arguments_in(words, check)) is not None:
        assert CliRunner().invoke(APP, words).exit_code == 0
        assert SEEN.pop() == DEFAULTS | arguments


def test_usual_words_are_read_quickly():
    words = ["k.py:k", "--dim", "3", "--low", "0", "-p", "a=1", "--budget", "0.5", "--variogram", "--open", "low"]
    assert arguments_in(words, check) == {
        "target": "k.py:k",
        "dim": 3,
        "low": "0",
        "parameters": ["a=1"],
        "budget": 0.5,
        "variogram": True,
        "open_ends": "low",
    }
