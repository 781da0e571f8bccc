"""Turn IPython's syntax into Python on the same line numbers, leaving out what cannot affect a function."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator

RUN = "__mercer_run__"  # the builtin name of what stands for %run

_PYTHON_PROMPT = re.compile(r"^(\s*>>>|\s*\.\.\.)( |$)")
_IPYTHON_PROMPT = re.compile(r"^((\[(nav|ins)\])? ?In \[[\d ]+\]: ?|\s*\.{3,}: ?)")
_FIRST_PROMPT = re.compile(r"\s*(>>>( |$)|(\[(nav|ins)\] )?In \[[\d ]+\]:|\.{3,}:)")
_TRIPLE_QUOTE = re.compile("\"\"\"|'''")

_TARGET = r"(?:[^=#%!]+=\s*)?"
_ESCAPE = re.compile(rf"\s*{_TARGET}(!|%+[a-zA-Z])")
_RUN = re.compile(r"(\s*)%?run\s+(.+)")
_LINE_MAGICS = (
    (re.compile(r"%pylab\b.*"), "from numpy import *; import numpy, numpy as np, matplotlib.pyplot as plt"),
    (re.compile(rf"(\s*{_TARGET})%(?:time|prun)\s+(?:--no-raise-error\s+|-[qr]\s+|-[ls]\s+\w+\s+)*(.+)"), r"\1\2"),
    (re.compile(r"(\s*)time\s+(\w.*)"), r"\1\2"),
    (re.compile(r"(\s*[^=#%!]+=\s*)(?:!|%+[a-zA-Z]).*"), r"\1get_ipython()"),
    (re.compile(r"(\s*)(?:(?:!|%+[a-zA-Z]).*|\?+[\w.*]+\s*|[\w.*]+\?+\s*)$"), r"\1pass"),
    (re.compile(r"(?:(?:pip3?|conda) install|cd|ls|matplotlib|load_ext|autoreload|mkdir) .*"), "pass"),
)

# How a notebook that is exported as a script spells its magics.
_STRING = r"""\s*u?('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")\s*,?"""
_EXPORTED_CELL = re.compile(rf"^get_ipython\(\)\.run_cell_magic\({_STRING}{_STRING}{_STRING}\s*\)", re.MULTILINE)
_EXPORTED_LINE = re.compile(
    rf"get_ipython\(\)\.(?:run_line_)?magic\((?=\s*u?['\"](?:time|prun|run|pylab)\b){_STRING}(?:{_STRING})?\s*\)$",
    re.MULTILINE,
)
_COLAB_CELL = re.compile(r"^# Commented out IPython magic to ensure .*\n# %%(\w+)(.*)\n((?:#.*\n?)*)", re.MULTILINE)


def as_typed(source: str) -> str:
    """A cell without pasted prompts, and without the indentation of its first line of code."""
    lines = source.split("\n")
    code = set(_outside_strings(lines))
    if any(_FIRST_PROMPT.match(lines[index]) for index in code):
        for index in code:
            lines[index] = _PYTHON_PROMPT.sub("", _IPYTHON_PROMPT.sub("", lines[index]))
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    indentation = first[: len(first) - len(first.lstrip())]
    return "\n".join(line.removeprefix(indentation) for line in lines)


def _outside_strings(lines: list[str]) -> Iterator[int]:
    """A docstring's own examples keep their prompts, unless the docstring was itself pasted behind prompts."""
    opened, is_pasted = "", False
    for index, line in enumerate(lines):
        if not opened:
            is_pasted = bool(_PYTHON_PROMPT.match(line) or _IPYTHON_PROMPT.match(line))
        if is_pasted or not opened:
            yield index
        for quote in _TRIPLE_QUOTE.findall(line):
            opened = "" if quote == opened else opened or quote


def rewrite_line(lines: list[str], index: int) -> bool:
    """Replace a magic or a shell command by Python. False if that line is neither."""
    line, end = lines[index], index + 1
    while _ESCAPE.match(line) and line.endswith("\\") and end < len(lines):
        line, end = f"{line[:-1]} {lines[end]}", end + 1
    if run := _RUN.match(line):
        options, path = arguments(run[2])
        python = f"{run[1]}{RUN}(globals(), {path!r}, {'-i' in options})"
    else:
        python = next((found.expand(text) for magic, text in _LINE_MAGICS if (found := magic.match(line))), line)
    if python != line:
        lines[index:end] = [python, *[""] * (end - index - 1)]
    return python != line


def arguments(text: str) -> tuple[list[str], str]:
    """A magic's options, and the file that it names, which may be in quotes."""
    try:
        words = shlex.split(text.replace("\\", "/"))
    except ValueError:
        words = text.split()
    return [word for word in words if word.startswith("-")], next((w for w in words if not w.startswith("-")), "")


def with_magics(script: str) -> str:
    """An exported script, with its line magics as in the notebook, and cells that Colab commented out as calls."""

    def call_for(cell: re.Match[str]) -> str:
        body = re.sub(r"(?m)^# ?", "", cell[3])
        return f"get_ipython().run_cell_magic({cell[1]!r}, {cell[2]!r}, {body!r})" + "\n" * cell[0].count("\n")

    def magic(call: re.Match[str]) -> str:
        line = " ".join(_value(text) for text in call.groups() if text)
        return call[0] if "\n" in line else f"%{line}" + "\n" * call[0].count("\n")

    return _EXPORTED_LINE.sub(magic, _COLAB_CELL.sub(call_for, script))


def exported_cells(script: str) -> Iterator[tuple[int, str]]:
    """Each cell that an exported script holds as a string: its line there, and its text as in the notebook."""
    line, position = 1, 0
    for call in _EXPORTED_CELL.finditer(script):
        line, position = line + script.count("\n", position, call.start()), call.start()
        name, options, body = map(_value, call.groups())
        yield line, f"%%{name} {options}\n{body}"


def _value(literal: str) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an unknown escape
            return str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):
        return ""
