"""Turn a script or a notebook into cells of text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import decode_source

from mercer.grading.salvage import magics

_CELL_MAGIC = re.compile(r"\A\s*%%(\w*)(.*)")
_RUN_THEIR_BODY = ("time", "capture", "prun")
_WRITE_THEIR_BODY = ("writefile", "file")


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
    text = magics.with_magics(_with_plain_newlines(text))
    embedded = {line: _cell(f"{name}, cell on line {line}", source) for line, source in magics.exported_cells(text)}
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
    text = magics.as_typed(_with_plain_newlines(source))
    while magic := _CELL_MAGIC.match(text):
        body = "\n" * magic[0].count("\n") + text[magic.end() :]
        if magic[1] in _WRITE_THEIR_BODY:
            options, path = magics.arguments(magic[2])
            return Cell(label, body, path, appends=not {"-a", "--append"}.isdisjoint(options))
        text = magics.as_typed(body) if magic[1] in _RUN_THEIR_BODY else ""
    return Cell(label, text)


def _with_plain_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
