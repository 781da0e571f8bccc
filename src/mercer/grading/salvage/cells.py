"""Turn a script or a notebook into cells of text."""

import json
import re
import textwrap
from dataclasses import dataclass
from importlib.util import decode_source

_CELL_MAGIC = re.compile(r"\A\s*%%(.*)")
_RUNS_ITS_BODY = re.compile(r"(time|capture|prun)\b|(writefile|file)\b.*\.py\s*$")


class Unreadable(Exception):
    """The file holds no Python source."""


@dataclass(frozen=True)
class Cell:
    label: str  # stands as the file name in tracebacks: "kernels.py" or "kernels.ipynb, cell 3"
    text: str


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
    return [_cell(name, text)]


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
    return [_cell(f"{name}, cell {number}", _python_of(source)) for number, source in sources]


def _python_of(source: str) -> str:
    """What IPython would run as Python, on the same line numbers."""
    if magic := _CELL_MAGIC.match(source):
        if not _RUNS_ITS_BODY.match(magic[1]):
            return ""
        source = "\n" * magic[0].count("\n") + source[magic.end() :]
    return textwrap.dedent(source)


def _cell(label: str, text: str) -> Cell:
    return Cell(label, re.sub(r"\r\n?", "\n", text))
