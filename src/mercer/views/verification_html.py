"""The report of `mercer.verify` in a notebook. It takes the notebook's own fonts and background."""

from collections.abc import Iterator, Sequence
from html import escape

from mercer.grading.self_check import Line, Report
from mercer.views.terminal import plain
from mercer.views.verification import columns, explanations, look, remarks, summary, tables, title

_COLOURS = {"green": "#2a8f46", "yellow": "#b07800", "bold red": "#dc3b3b"}  # readable on light and on dark


def as_html(report: Report) -> str:
    parts = [f"<p><strong>{_text(summary(report))}</strong></p>"]
    parts += [f"<table>{''.join(_rows(heading, lines, report))}</table>" for heading, lines in tables(report).items()]
    parts += [f"<p>{_text(remark)}</p>" for remark in remarks(report)]
    for position, each in enumerate(explanations(report)):
        heading = f"<strong>{_text(each.heading)}</strong>" + (f": {_text(each.hint)}" if each.hint else "")
        details = f'<summary>{heading}</summary><pre style="white-space: pre-wrap">{_text(each.text)}</pre>'
        parts.append(f"<details{' open' * (position == 0)}>{details}</details>")
    return f"<div>{''.join(parts)}</div>"


def _rows(heading: str, lines: Sequence[Line], report: Report) -> Iterator[str]:
    yield _row("th", heading, list(columns(lines[0], report)), "Result")
    for line in lines:
        words, colour = look(line)
        yield _row("td", title(line), list(columns(line, report).values()), words, _COLOURS[colour])


def _row(tag: str, name: str, numbers: Sequence[str], result: str, colour: str = "inherit") -> str:
    cells = [(name, "left"), *((number, "right") for number in numbers), (result, f"left; color: {colour}")]
    row = (f'<{tag} style="padding: 0.2em 0.6em; text-align: {style}">{_text(text)}</{tag}>' for text, style in cells)
    return f"<tr>{''.join(row)}</tr>"


def _text(text: str) -> str:
    return escape(plain(text))
