"""Printing that keeps users' text as text."""

from rich.console import Console


def plain(text: str) -> str:
    """Spell out control characters, so that they cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and leaves long lines whole so that snippets can be pasted."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
