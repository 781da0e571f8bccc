"""A report as text, with colour on a terminal."""

import os
import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mercer.views.report import Code, Fault, Headline, Line, Paragraph, Part, Report, Steps, Table, Tone
from mercer.views.wording import plain, short

if TYPE_CHECKING:
    from rich.console import Console

_WIDTH = 100
_GAP = "  "  # between columns
_MOST_STEPS = 40
_END_STEPS = 10  # shown at each end of a longer derivation
_COLOURS: dict[Tone, str] = {"plain": "", "good": "green", "bad": "bold red", "doubtful": "yellow", "faint": "dim"}

Pieces = list[tuple[str, str]]  # texts, each with its style in Rich's words


def as_text(report: Report) -> str:
    return "".join(text for text, _ in _pieces(report))


def show(report: Report) -> None:
    """Rich is slow to load, so it is used only where there may be colours."""
    if sys.stdout.isatty() or os.environ.get("FORCE_COLOR"):
        from rich.text import Text

        console().print(Text.assemble(*_pieces(report)))
    else:
        print(as_text(report), flush=True)


def say(*lines: str) -> None:
    show([[Line(line) for line in lines]])


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, and leaves long lines whole so that snippets can be pasted."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _pieces(report: Report) -> Pieces:
    pieces: Pieces = []
    for section in filter(None, report):
        if pieces:
            pieces.append(("\n", ""))
        for part in section:
            for line in _lines(part):
                pieces += [(plain(text), style) for text, style in line]
                pieces.append(("\n", ""))
    return pieces[:-1]  # without the last line's end


def _lines(part: Part) -> Iterator[Pieces]:
    match part:
        case Headline():
            yield [(part.text, f"bold {_COLOURS[part.tone]}")]
        case Paragraph():
            yield [(textwrap.fill(part.text, _WIDTH, subsequent_indent=" " * part.hang), "")]
        case Line():
            yield [(part.text, _COLOURS[part.tone])]
        case Code():
            yield [(part.text, "")]
        case Table():
            yield from _table(part)
        case Steps():
            yield [(_steps(part), "")]
        case Fault():
            yield from _fault(part)


def _table(table: Table) -> Iterator[Pieces]:
    rows = table.cells
    widths = [max(len(plain(cell.text)) for cell in column) for column in zip(*rows, strict=True)]
    if table.caption:
        yield [(table.caption, "")]
    for number, row in enumerate(rows):
        line: Pieces = []
        for column, cell in enumerate(row):
            align = str.rjust if column in table.right else str.ljust
            line += [(_GAP, ""), (align(plain(cell.text), widths[column]), _COLOURS[cell.tone])]
        yield _trimmed(line[1:] if table.is_ruled else line)
        if table.is_ruled and number == 0:
            yield [("─" * (sum(widths) + len(_GAP) * (len(widths) - 1)), "")]


def _trimmed(line: Pieces) -> Pieces:
    """Without spaces at its end."""
    if not line:
        return line
    *start, (text, style) = line
    return [*start, (text.rstrip(), style)] if text.strip() else _trimmed(start)


def _steps(part: Steps) -> str:
    steps = [f"{number}. {short(f'{formula} {words}')}" for number, (formula, words) in enumerate(part.steps, start=1)]
    if len(steps) > _MOST_STEPS:
        steps = [*steps[:_END_STEPS], "… (--json and --save give every step)", *steps[-_END_STEPS:]]
    return "\n".join(textwrap.fill(step, _WIDTH, subsequent_indent="   ", break_on_hyphens=False) for step in steps)


def _fault(fault: Fault) -> Iterator[Pieces]:
    yield [(fault.heading, _COLOURS["bad"])]
    yield [(fault.evidence, "")]
    if fault.hint:
        yield [(f"  Likely mistake: {fault.hint}", _COLOURS["doubtful"])]
    if fault.others:
        yield [(f"  It also fails: {fault.others}", "")]
