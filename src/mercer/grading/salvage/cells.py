"""Turn a script or a notebook into cells of Python, with IPython's syntax rewritten on the same line numbers."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import decode_source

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

_CELL_MAGIC = re.compile(r"\A\s*%%(\w*)(.*)")
_RUN_THEIR_BODY = ("time", "capture", "prun")
_WRITE_THEIR_BODY = ("writefile", "file")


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
    line = lines[index]
    end = index + 1
    while _ESCAPE.match(line) and line.endswith("\\") and end < len(lines):
        line = f"{line[:-1]} {lines[end]}"
        end = end + 1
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
        line = line + script.count("\n", position, call.start())
        position = call.start()
        name, options, body = map(_value, call.groups())
        yield line, f"%%{name} {options}\n{body}"


def _value(literal: str) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an unknown escape
            return str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):
        return ""


class Unreadable(Exception):
    """The file holds no Python source."""


@dataclass(frozen=True)
class Cell:
    label: str  # stands as the file name in tracebacks: "kernels.py" or "kernels.ipynb, cell 3"
    text: str
    writes: str = ""  # the file that %%writefile puts the text in, in place of running it
    appends: bool = False
    embedded: Mapping[int, "Cell"] = field(default_factory=dict)  # cells that an exported script holds, by line

    def code(self) -> Iterator[str]:
        """All the Python that it holds."""
        if not self.writes or self.writes.endswith(".py"):
            yield self.text
        for cell in self.embedded.values():
            yield from cell.code()


def is_notebook(data: bytes) -> bool:
    """Judged by content, since students rename one kind of file to the other."""
    return re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(cells|metadata|nbformat)', data) is not None


def read_cells(name: str, data: bytes) -> list[Cell]:
    """A script is one cell. A notebook's code cells are numbered from 1, counting every kind of cell."""
    if is_notebook(data):
        return _notebook_cells(name, data)
    if data.count(b"\0") > len(data) // 100 or data.startswith((b"%PDF", b"{\\rtf")):
        raise Unreadable(f"{name} is not Python source in UTF-8: it is a binary file, a document or UTF-16 text")
    try:
        text = decode_source(data)
    except (SyntaxError, UnicodeDecodeError, LookupError):  # a stray byte costs no more than its own statement
        text = data.decode("utf-8-sig", errors="replace")
    text = with_magics(_with_plain_newlines(text))
    embedded = {line: _cell(f"{name}, cell on line {line}", source) for line, source in exported_cells(text)}
    return [Cell(name, text, embedded=embedded)]


def _notebook_cells(name: str, data: bytes) -> list[Cell]:
    try:
        sources = [
            (number, "".join(cell["source"]))
            for number, cell in enumerate(json.loads(data)["cells"], start=1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{name} is a damaged notebook: {error}") from None
    except (KeyError, TypeError):
        raise Unreadable(f"{name} is not a notebook in format 4: its cells cannot be read") from None
    return [_cell(f"{name}, cell {number}", source) for number, source in sources]


def _cell(label: str, source: str) -> Cell:
    """What IPython would run as Python, or write to a file, on the same line numbers."""
    text = as_typed(_with_plain_newlines(source))
    while magic := _CELL_MAGIC.match(text):
        body = "\n" * magic[0].count("\n") + text[magic.end() :]
        if magic[1] in _WRITE_THEIR_BODY:
            options, path = arguments(magic[2])
            return Cell(label, body, path, appends=not {"-a", "--append"}.isdisjoint(options))
        text = as_typed(body) if magic[1] in _RUN_THEIR_BODY else ""
    return Cell(label, text)


def _with_plain_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
