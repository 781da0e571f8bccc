"""A report as HTML for a notebook, whose fonts and background it takes.

Every notebook typesets formulas in Markdown, but only some do so in HTML. So the page is valid as Markdown too,
and is offered as that if it `has_formulas`.
"""

import html
import re

from mercer.formulas.parser import parse
from mercer.formulas.printing import as_latex
from mercer.validity.trusted.checker import DEEPEST
from mercer.views.report import Code, Fault, Headline, Line, Paragraph, Part, Report, Steps, Table, Tone
from mercer.views.wording import plain

# Readable on light and on dark.
_COLOURS: dict[Tone, str] = {
    "plain": "inherit",
    "good": "#2a8f46",
    "bad": "#dc3b3b",
    "doubtful": "#b07800",
    "faint": "#888",
}


def has_formulas(report: Report) -> bool:
    return any(isinstance(part, Steps) for section in report for part in section)


def as_html(report: Report) -> str:
    """The headline comes first, even where a terminal has it last. Only the first fault is unfolded."""
    parts = [part for section in report for part in section]
    headline = next(part for part in parts if isinstance(part, Headline))
    first_fault = next((part for part in parts if isinstance(part, Fault)), None)
    parts.remove(headline)
    body = "".join(_part(part, is_open=part is first_fault) for part in [headline, *parts])
    colour = _COLOURS["faint" if headline.tone == "plain" else headline.tone]
    return f'<div style="border-left: 4px solid {colour}; padding-left: 1em">{body}</div>'


def _part(part: Part, is_open: bool) -> str:
    match part:
        case Headline():
            return f"<p><strong>{_text(part.text)}</strong></p>"
        case Paragraph() | Line():
            return f"<p>{_text(part.text)}</p>"
        case Code():
            return _code(part.text)
        case Table():
            return _table(part)
        case Steps():
            return f"<ol>{''.join(_step(formula, words) for formula, words in part.steps)}</ol>"
        case Fault():
            return _fault(part, is_open)


def _table(table: Table) -> str:
    """Tables that follow one another stand side by side, where there is room."""
    lines = [f"<caption>{_text(table.caption)}</caption>"] if table.caption else []
    for number, row in enumerate(table.cells):
        tag = "th" if table.header and number == 0 else "td"
        lines.append("<tr>")
        for column, cell in enumerate(row):
            side = "right" if column in table.right else "left"
            style = f"padding: 0.2em 0.6em; text-align: {side}; color: {_COLOURS[cell.tone]}"
            lines.append(f'<{tag} style="{style}">{_text(cell.text)}</{tag}>')
        lines.append("</tr>")
    return f'<table style="display: inline-table; vertical-align: top; margin: 0 2em 1em 0">{"".join(lines)}</table>'


def _step(formula: str, words: str) -> str:
    """Between blank lines, Markdown is read inside HTML."""
    return f"<li>\n\n${as_latex(parse(formula, 't', DEEPEST))}$ {_text(words)}\n\n</li>"


def _fault(fault: Fault, is_open: bool) -> str:
    heading = f"<strong>{_text(fault.heading)}</strong>"
    if fault.hint:
        heading += f": {_text(fault.hint)}"
    start = "<details open>" if is_open else "<details>"
    return f"{start}<summary>{heading}</summary>{_code(fault.evidence)}</details>"


def _code(text: str) -> str:
    escaped = html.escape(plain(text)).replace("\n", "&#10;")  # a blank line would end the HTML, in Markdown
    return f'<pre style="white-space: pre-wrap">{escaped}</pre>'


def _text(words: str) -> str:
    """With nothing left that HTML, Markdown or MathJax would act on. MathJax reads no delimiter across a tag."""
    escaped = re.sub(r"[\\$`*_\[\]~\n]", lambda mark: f"&#{ord(mark[0])};", html.escape(plain(words)))
    return re.sub("&#(36|92);", r"<span>\g<0></span>", escaped)  # the dollar and the backslash
