"""What `mercer init --solution` found, and what it leaves to the instructor."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from mercer.grading.drafting.entries import Added
from mercer.grading.drafting.recognition import Match
from mercer.grading.drafting.survey import Survey
from mercer.grading.results import listed
from mercer.properties.edges import EDGES


def describe_survey(survey: Survey, modules: Sequence[str]) -> Iterator[str]:
    entries = survey.entries
    added = [each for found in entries.values() for each in found.added]
    sections = {
        "Recognised from the lecture:": [_match(match) for found in entries.values() for match in found.matches],
        "Compared with your solution, on inputs drafted in checks.py:": [_added(it) for it in added if not it.obstacle],
        "Without points of their own:": [f"{name} {found.skipped}" for name, found in entries.items() if found.skipped],
        "Left for you to fill in or check:": [*_left(survey, added), *_handed_out(survey, modules)],
    }
    for heading, lines in sections.items():
        if lines:
            yield heading
            yield from (f"  {line}" for line in lines)


def _match(match: Match) -> str:
    form = match.form
    return f"{form.label} is {form.lecture}: {form.signature.returns}; {form.signature.shapes}"


def _added(added: Added) -> str:
    words = [added.compare] if isinstance(added.compare, str) else added.compare
    line = f"{added.label}: {added.shapes or 'no inputs'}"
    return line if set(words) == {"values"} else f"{line}; signs are free"


def _left(survey: Survey, added: list[Added]) -> Iterator[str]:
    for each in (each for each in added if each.obstacle):
        yield f"{each.label} is NOT graded yet: its table is commented out. On the drafted inputs it {each.obstacle}."
    for each in (each for each in added if each.idle):
        yield f"{each.label}: On the drafted inputs, an answer that ignores {listed(each.idle)} would pass."
    for found in survey.entries.values():
        yield from found.notes
        for match in (match for match in found.matches if match.without):
            edges = ", or ".join(words for edge, words in EDGES.items() if edge in match.without)
            yield f"{match.form.label}: Your solution fails on {edges}, so students are not tested there."
    if usable := [each for each in added if not each.obstacle]:
        yield "Check that the drafted shapes and ranges are those that your handout promises."
    if undescribed := [each.label for each in usable if not each.description]:
        yield f"Write a `description` for {', '.join(undescribed)}."


def _handed_out(survey: Survey, modules: Sequence[str]) -> Iterator[str]:
    if modules:
        yield f"Students will be able to read {', '.join(modules)}, under `modules`."
    kept = [name for name in survey.needs if not any(map(PurePosixPath(name).is_relative_to, modules))]
    if kept:
        yield f"The solution uses {', '.join(kept)}, which students do NOT get."
        yield "If their code needs such a file, run this again with --force and --module NAME for each."
