"""The assignment file and checks.py, from a survey of the solution."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mercer.grading.drafting.entries import Added
from mercer.grading.drafting.recognition import Match
from mercer.grading.drafting.survey import Survey
from mercer.grading.export.pages import templates
from mercer.properties.catalogue import TITLES, everything
from mercer.properties.forms import choices
from mercer.properties.translation import Conventions

CHECKS = "checks.py"


def assignment_text(survey: Survey, solution: Path, folder: Path, modules: Sequence[str]) -> str:
    reference = Path(os.path.relpath(solution.resolve(), folder.resolve())).as_posix()
    tables = []
    for entries in survey.entries.values():
        tables += ["\n".join(_function_table(match)) for match in entries.matches]
        tables += ["\n".join(_custom_table(added, reference)) for added in entries.added]
    forms = tuple(match.form for entries in survey.entries.values() for match in entries.matches)
    claims = {prop.group for prop in Conventions(forms).translate_all(everything())}
    return (
        templates()
        .get_template("drafted.toml")
        .render(
            top=[
                _key("file", starter_name(survey, solution, modules)),
                _key("solution", reference),
                *([_key("modules", list(modules))] if modules else []),
            ],
            has_functions=bool(forms),
            tables=tables,
            claims={name: title for name, title in TITLES.items() if name in claims},
        )
    )


def starter_name(survey: Survey, solution: Path, modules: Sequence[str]) -> str:
    taken = {solution.name, *survey.needs, *modules}
    return next((name for name in ("kernels.py", "homework.py") if name not in taken), "answers.py")


def checks_text(survey: Survey) -> str:
    """Empty if the lecture has all of the functions."""
    added = [each for entries in survey.entries.values() for each in entries.added]
    helpers = list(dict.fromkeys(helper for each in added for helper in each.helpers))
    parts = [*helpers, *(source for each in added for source in (each.inputs, each.scenario) if source)]
    needs_numpy = any("np." in part for part in parts)
    return templates().get_template("checks.py.txt").render(parts=parts, needs_numpy=needs_numpy) if parts else ""


def _function_table(match: Match) -> Iterator[str]:
    form = match.form
    yield f"[functions.{_bare(form.label)}]"
    yield _key("points", match.points)
    yield f"{_key('lecture', form.lecture)}  # {form.signature.returns}"
    if form.name != form.label:
        yield _key("name", form.name)
    yield _key("signature", form.header)
    yield _key("arguments", list(form.arguments))
    if form.fixed:
        yield _key("fixed", dict(form.fixed))
    yield from (_key(setting, getattr(form, setting)) for setting in choices(form.lecture))
    if form.result is not None:
        yield f"{_key('result', form.result)}  # its position in the tuple"
    if match.without:
        yield f"{_key('domain', {'without': list(match.without)})}  # the solution itself fails there"


def _custom_table(added: Added, solution: str) -> Iterator[str]:
    keys = {
        "points": added.points,
        "description": added.description,
        "solution": solution if added.scenario else f"{solution}:{added.name}",
        "scenario": added.scenario and f"{CHECKS}:{added.label}_scenario",
        "inputs": f"{CHECKS}:{added.label}_inputs",
        "compare": added.compare,
    }
    lines = [
        f"[custom.{_bare(added.label)}]",
        *(_key(k, value) for k, value in keys.items() if value or k != "scenario"),
    ]
    if added.obstacle:
        yield f"# Not graded yet. On the inputs in {CHECKS} it {' '.join(added.obstacle.split())}."
        yield "# When that is mended, take the # off the lines below."
    yield from (f"# {line}" if added.obstacle else line for line in lines)


def _bare(key: str) -> str:
    return key if re.fullmatch(r"\w+", key, re.ASCII) else _value(key)


def _key(key: str, value: Any) -> str:
    return f"{_bare(key)} = {_value(value)}"


def _value(value: Any) -> str:
    """JSON writes strings, numbers, flags and lists as TOML does."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_key(*entry) for entry in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
