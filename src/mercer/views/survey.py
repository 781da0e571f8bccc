"""What `mercer init` found, how strong each item is, and what it leaves to the instructor."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from mercer.grading.drafting.files import Added, Entry
from mercer.grading.drafting.recognition import Match
from mercer.grading.drafting.strength import Strength
from mercer.grading.drafting.survey import Survey
from mercer.properties.edges import EDGES


def describe_survey(survey: Survey, modules: Sequence[str]) -> Iterator[str]:
    entries = survey.entries.values()
    compared = [each for entry in entries for each in entry.added if not each.varied.obstacle]
    measured = {name: entry.strength for name, entry in survey.entries.items() if entry.labels}
    return _sections(
        {
            "Recognised from the lecture:": [_match(match) for entry in entries for match in entry.matches],
            "Compared with your solution, on your examples and on inputs like them:": list(map(_added, compared)),
            "Strength:": [line for name, strength in measured.items() for line in _strength(name, strength)],
            "Without points of their own:": [line for entry in entries for line in entry.spared],
            "NOT graded:": [*(line for entry in entries for line in _ungraded(entry)), *survey.problems],
            "Left for you to check:": [*_left(survey, compared), *_handed_out(survey, modules)],
        }
    )


def describe_strengths(strengths: Mapping[tuple[str, ...], Strength], marked: Mapping[str, str]) -> Iterator[str]:
    """For an assignment file that the instructor has edited, and that is therefore not written again."""
    measured = {names: each for names, each in strengths.items() if each.mutants or each.weakness}
    advice = []
    for names, each in measured.items():
        for name in names:
            if each.weakness and name not in marked:
                advice.append(f'Add weak = "{each.weakness}" to the table of {name}, for the overview to say so.')
            elif name in marked and not each.weakness:
                advice.append(f"{name} is strong now: take `weak` out of its table.")
    lines = [line for names, each in measured.items() for line in _strength(", ".join(names), each)]
    return _sections({"Strength:": lines, "Left for you to check:": advice})


def _sections(sections: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for heading, lines in sections.items():
        if lines:
            yield heading
            yield from (f"  {line}" for line in lines)


def _match(match: Match) -> str:
    form = match.form
    return f"{form.label} is {form.lecture}: {form.signature.returns}; {form.signature.shapes}"


def _added(added: Added) -> str:
    compare = added.varied.compare
    kinds = "; or ".join(dict.fromkeys(each.described() for each in added.varied.kinds))
    line = f"{added.plan.label}: {kinds or 'no inputs'}"
    return line if compare == "values" else f"{line}; signs are free"


def _strength(name: str, strength: Strength) -> Iterator[str]:
    caught = f"{strength.caught} of {strength.mutants} mutants are caught"
    if not strength.mutants:
        caught = "its code is too plain to have mutants"
    if not strength.is_measured:
        yield f"{name}: NOT measured, as {strength.weakness}."
    elif not strength.weakness:
        yield f"{name}: strong. Every branch is reached, and {caught}."
    elif "mutants" in strength.weakness:
        yield f"{name}: WEAK, as {strength.weakness}. Add an example that differs there."
    else:
        yield f"{name}: WEAK, as {strength.weakness}; {caught}. Add an example that differs there."
    if strength.survivor:
        kind = "A mistake that survives" if strength.mistakes else "A survivor, which seems harmless"
        yield f"  {kind}: {strength.survivor}"


def _ungraded(entry: Entry) -> Iterator[str]:
    yield from (f"{name} has no example. Add a call such as {call}" for name, call in entry.unexampled.items())
    yield from (f"{line}." for line in entry.left)
    for each in (each for each in entry.added if each.varied.obstacle):
        yield f"{each.plan.label} {each.varied.obstacle}. Its table is commented out."


def _left(survey: Survey, compared: Sequence[Added]) -> Iterator[str]:
    for match in (match for entry in survey.entries.values() for match in entry.matches if match.without):
        edges = ", or ".join(words for edge, words in EDGES.items() if edge in match.without)
        yield f"{match.form.label}: Your solution fails on {edges}, so students are not tested there."
    for each in compared:
        if "lambda " in each.plan.scenario(each.varied.variables):
            yield f"{each.plan.label}: Its scenario, which students get, quotes a function of your examples."
    if undescribed := [each.plan.label for each in compared if not each.description]:
        yield f"Write a `description` for {', '.join(undescribed)}."


def _handed_out(survey: Survey, modules: Sequence[str]) -> Iterator[str]:
    if modules:
        yield f"Students will be able to read {', '.join(modules)}, under `modules`."
    kept = [name for name in survey.needs if not any(map(PurePosixPath(name).is_relative_to, modules))]
    if kept:
        yield f"The solution uses {', '.join(kept)}, which students do NOT get."
        yield "If their code needs such a file, run this again with --force and --module NAME for each."
