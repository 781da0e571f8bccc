"""An answer of `prove` or `valid_range` as Markdown, with its formulas typeset."""

import re

from mercer.formulas.parser import parse
from mercer.formulas.printing import as_latex
from mercer.validity.answers import Proved, Split
from mercer.validity.trusted.checker import DEEPEST
from mercer.views import proof_text
from mercer.views.terminal import plain


def as_markdown(answer: Proved | Split) -> str:
    blocks = [f"**{_text(proof_text.headline(answer))}**", *map(_text, proof_text.about_code(answer))]
    if isinstance(answer, Split):
        blocks.append(_table([[answer.parameter, "verdict", "how"], *proof_text.range_rows(answer)]))
        return "\n\n".join([*blocks, *map(_text, proof_text.closing(answer))])
    blocks += map(_text, proof_text.summary(answer))
    for heading, proof in proof_text.shown_proofs(answer):
        steps = (
            f"{number}. ${as_latex(parse(step.expression, 't', DEEPEST))}$ {_text(step.justification)}"
            for number, step in enumerate(proof.steps, start=1)
        )
        blocks += [_text(heading), "\n".join(steps)]
        blocks += (
            [_table(proof_text.point_rows(proof)), _text(proof_text.about_points(proof, answer.kind))]
            if proof.points
            else []
        )
    return "\n\n".join(filter(None, [*blocks, *map(_text, proof_text.closing(answer))]))


def _text(words: str) -> str:
    """With nothing left that Markdown, HTML or MathJax would act on."""
    return re.sub(
        r"[\\`*_\[\]<>&|$~#\n]",
        lambda mark: f"&#{ord(mark[0])};" if mark[0] != "$" else "<span>&#36;</span>",
        plain(words),
    )


def _table(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in rows]
    return "\n".join([lines[0], "|" + " --- |" * len(rows[0]), *lines[1:]]) if rows else ""
