"""Printing that keeps users' text as text."""

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Rich is slow to load, and `plain` does not need it
    from rich.console import Console
    from rich.table import Table


def plain(text: str) -> str:
    """Spell out control characters, so that they cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, and leaves long lines whole so that snippets can be pasted."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def table(*headings: str, right: Collection[str] = ()) -> "Table":
    """An empty table, with the columns named in `right` aligned as numbers."""
    from rich import box
    from rich.table import Column, Table

    columns = (Column(heading, justify="right" if heading in right else "left") for heading in headings)
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
