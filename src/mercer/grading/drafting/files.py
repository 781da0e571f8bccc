"""What each function or class of the solution becomes in the assignment file and in checks.py."""

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mercer.grading.drafting.plans import Plan
from mercer.grading.drafting.recognition import Match
from mercer.grading.drafting.strength import Strength
from mercer.grading.drafting.trials import Varied
from mercer.grading.export.pages import templates
from mercer.grading.schema import LimitsTable
from mercer.properties.catalogue import TITLES, everything
from mercer.properties.forms import choices
from mercer.properties.translation import Conventions

ASSIGNMENT = "assignment.toml"
CHECKS = "checks.py"
SLOWER = 10  # how many times as long as the solution an answer may take, with its plain loops


@dataclass(frozen=True)
class Added:
    """A function or method that the lecture lacks."""

    plan: Plan
    varied: Varied
    description: str

    def sources(self) -> Iterator[str]:
        """Its part of checks.py."""
        label = self.plan.label
        kinds = list({each.source("inputs"): each for each in self.varied.kinds}.values())
        if len(kinds) == 1:
            yield kinds[0].source(f"{label}_inputs")
        else:
            sources = [each.source(f"{label}_inputs_{number}") for number, each in enumerate(kinds, start=1)]
            given = ["solution" if "(draw, solution)" in source else "" for source in sources]
            listed = ", ".join(f"{label}_inputs_{number}({each})" for number, each in enumerate(given, start=1))
            yield from sources
            yield f"def {label}_inputs({max(given)}):\n    return st.one_of({listed})"
        if not self.plan.is_plain_call:
            yield self.plan.scenario(self.varied.variables)


@dataclass
class Entry:
    matches: list[Match] = field(default_factory=list)
    added: list[Added] = field(default_factory=list)
    strength: Strength = field(default_factory=Strength)
    unexampled: dict[str, str] = field(default_factory=dict)  # for each function or method, a call to add
    left: list[str] = field(default_factory=list)  # why something is not graded, and what the instructor can do
    spared: list[str] = field(default_factory=list)  # why something needs no points of its own

    @property
    def labels(self) -> list[str]:
        """Of the items that are graded."""
        comparable = (each.plan.label for each in self.added if not each.varied.obstacle)
        return [*(each.form.label for each in self.matches), *comparable]


def assignment_text(entries: Collection[Entry], top: Mapping[str, Any]) -> str:
    """`top` holds the keys above the first table. Those that are empty are left out."""
    tables = []
    for entry in entries:
        weak = [_key("weak", entry.strength.weakness)] if entry.strength.weakness else []
        tables += ["\n".join([*_function_table(match), *weak]) for match in entry.matches]
        tables += ["\n".join(_custom_table(added, weak)) for added in entry.added]
    forms = tuple(match.form for entry in entries for match in entry.matches)
    claims = {prop.group for prop in Conventions(forms).translate_all(everything())}
    slowest = max(entry.strength.seconds for entry in entries)
    seconds = 10 * math.ceil(SLOWER * slowest / 10)
    return (
        templates()
        .get_template("drafted.toml")
        .render(
            top=[_key(key, value) for key, value in top.items() if value],
            seconds=seconds if seconds > LimitsTable().seconds else None,
            has_functions=bool(forms),
            tables=tables,
            claims={name: title for name, title in TITLES.items() if name in claims},
        )
    )


def checks_text(entries: Collection[Entry]) -> str:
    """Empty if the lecture has all of the functions."""
    parts = [source for entry in entries for added in entry.added for source in added.sources()]
    needs_numpy = any(re.search(r"\bnp\.", part) for part in parts)
    return templates().get_template("checks.py.txt").render(parts=parts, needs_numpy=needs_numpy) if parts else ""


def _function_table(match: Match) -> Iterator[str]:
    form = match.form
    yield f"[functions.{_bare(form.label)}]"
    yield _key("points", _plain(match.points))
    yield f"{_key('lecture', form.lecture)}  # {form.signature.returns}"
    if form.name != form.label:
        yield _key("name", form.name)
    yield _key("signature", form.header)
    yield _key("arguments", list(form.arguments))
    if form.fixed:
        yield _key("fixed", dict(form.fixed))
    yield from (_key(setting, getattr(form, setting)) for setting in choices(form.lecture))
    if match.without:
        yield f"{_key('domain', {'without': list(match.without)})}  # the solution itself fails there"


def _custom_table(added: Added, weak: list[str]) -> list[str]:
    label = added.plan.label
    keys = {
        "points": _plain(added.plan.points),
        "description": added.description,
        "scenario": "" if added.plan.is_plain_call else f"{CHECKS}:{label}_scenario",
        "inputs": f"{CHECKS}:{label}_inputs",
        "compare": added.varied.compare,
    }
    lines = [
        f"[custom.{_bare(label)}]",
        *(_key(key, value) for key, value in keys.items() if value or key != "scenario"),
    ]
    if added.varied.obstacle:
        return [f"# Not graded yet: it {added.varied.obstacle}.", *(f"# {line}" for line in lines)]
    return [*lines, *weak]


def _plain(points: float) -> float:
    return int(points) if points == int(points) else points


def _bare(key: str) -> str:
    return key if re.fullmatch(r"\w+", key, re.ASCII) else _value(key)


def _key(key: str, value: Any) -> str:
    return f"{_bare(key)} = {_value(value)}"


def _value(value: Any) -> str:
    """JSON writes strings, numbers, flags and lists as TOML does."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_key(*entry) for entry in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
