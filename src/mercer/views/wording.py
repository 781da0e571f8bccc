"""Turns of phrase that several reports share."""

import re
from collections.abc import Iterable, Sequence

from mercer.views.report import Paragraph

_LONGEST_FORMULA = 400  # characters
_FORMULA_START, _FORMULA_END = 340, 50  # what is kept of a longer one


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(words: Sequence[str], most: int) -> str:
    shown = ", ".join(words[:most])
    return f"{shown}, …" if len(words) > most else shown


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def paragraphs(texts: Iterable[str]) -> list[Paragraph]:
    return [Paragraph(text) for text in texts]


def short(formula: str) -> str:
    """A long formula's ends, and the first digits of a long number."""
    formula = re.sub(r"(\d\.\d{9})\d{3,}", r"\1…", formula)
    if len(formula) <= _LONGEST_FORMULA:
        return formula
    return f"{formula[:_FORMULA_START]} … {formula[-_FORMULA_END:]}"


def plain(text: str) -> str:
    """Spell out control characters, so that they cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
