"""What one function or class of the solution becomes in the assignment file."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from types import UnionType

from mercer.grading.drafting.examples import Calls
from mercer.grading.drafting.options import choices_of
from mercer.grading.drafting.outline import header, returns_something
from mercer.grading.drafting.parameters import Parameter, parameters_of
from mercer.grading.drafting.planning import attributes, class_plans, plain_plan, state_plans
from mercer.grading.drafting.plans import Plan, helpers_of
from mercer.grading.drafting.recipes import LENGTHS, Recipe
from mercer.grading.drafting.recognition import Match, Recogniser
from mercer.grading.drafting.solution import Solution
from mercer.grading.drafting.trials import Draft, Search
from mercer.properties.forms import Constant

MAX_CHOICES = 16  # combinations of words and flags that are tried one by one


@dataclass(frozen=True)
class Added:
    """A function that the lecture lacks, with the source of its part of checks.py."""

    label: str
    name: str
    description: str
    inputs: str
    scenario: str  # empty for a plain call
    helpers: tuple[str, ...]  # what the scenario needs
    compare: str | list[str]
    shapes: str  # the arguments, in a few words
    obstacle: str = ""  # follows "it"
    idle: tuple[str, ...] = ()  # inputs that make no difference to the solution's result
    points: float = 1


@dataclass
class Entries:
    matches: list[Match] = field(default_factory=list)
    added: list[Added] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what is left for the instructor to do or decide
    skipped: str = ""  # why nothing is graded


def entries_for(name: str, solution: Solution, calls: Mapping[str, Calls]) -> Entries:
    node = solution.nodes[name]
    if isinstance(node, ast.ClassDef):
        return _for_class(name, solution, calls)
    parameters = parameters_of(solution.namespace[name], node)
    plans, covered = state_plans(solution, calls)
    if name not in covered and not (parameters and returns_something(node)):
        return Entries(skipped="returns nothing" if parameters else "has no named parameters")
    if purpose := _other_purpose(node):
        return Entries(skipped=purpose)
    options = _options(parameters, solution, calls.get(name, []))
    matches, others = _recognised(name, solution, parameters, calls.get(name, []), options)
    entries = Entries(matches, notes=[f"{match.form.label}: {note}" for match in matches for note in match.notes])
    if not matches and name in covered:
        entries.added += [_added(Search(plan, solution, calls).draft()) for plan in plans if plan.name == name]
        entries.skipped = "" if entries.added else f"is tested through {' and '.join(plan.name for plan in plans)}"
    elif others:
        plan = replace(plain_plan(name, solution), label=f"{name}_other" if matches else name)
        rest = {key: Recipe("choice", tuple(dict.fromkeys(each[key] for each in others))) for key in options}
        entries.added.append(_added(Search(plan, solution, calls, rest if matches else {}).draft()))
    for match in (match for match in matches if match.parts > 1):
        plan = replace(plain_plan(name, solution), label=f"{match.form.label}_rest", left_out=match.form.result)
        chosen = {key: Recipe("choice", (value,)) for key, value in match.form.fixed.items() if key in options}
        entries.added.append(replace(_added(Search(plan, solution, calls, chosen).draft()), points=match.points))
    return entries


def _other_purpose(node: ast.FunctionDef) -> str:
    text = ast.unparse(node)
    if re.match("(?i)plot|show|display|draw|visuali", node.name) and re.search(r"\b(plt|sns|ax\w*)\.", text):
        return "draws a plot"
    is_loader = re.match("(?i)load|read|get_data", node.name) and re.search(r"(load\w*|read_\w+|open|fromtxt)\(", text)
    return "loads data" if is_loader else ""


def _options(parameters: Sequence[Parameter], solution: Solution, calls: Calls) -> dict[str, list[Constant]]:
    """The parameters that choose among behaviours, with their values."""
    options: dict[str, list[Constant]] = {}
    for each in parameters:
        examples = [call[each.name] for call in calls if each.name in call]
        if words := choices_of(each.words(solution.namespace), examples):
            options[each.name] = [*words]
        elif each.annotation == "bool" or any(
            isinstance(it, bool) for it in (each.default, *(e.value for e in examples))
        ):
            options[each.name] = [each.default is True, each.default is not True]
    return options


def _recognised(
    name: str, solution: Solution, parameters: Sequence[Parameter], calls: Calls, options: Mapping[str, list[Constant]]
) -> tuple[list[Match], list[dict[str, Constant]]]:
    """The lecture's functions that it serves as, and the choices under which it is something else."""
    choices = [dict(zip(options, values, strict=True)) for values in product(*options.values())]
    if len(choices) > MAX_CHOICES or any(each.depth_of_lists for each in parameters):  # the lecture passes arrays
        return [], choices
    distinct: dict[str, tuple[Match, dict[str, Constant]]] = {}
    others, function = [], solution.namespace[name]
    text = header(function, solution.statements)
    for chosen in choices:
        if (match := Recogniser(name, function, text, parameters, calls, chosen).match()) is None:
            others.append(chosen)
            continue
        # A flag that changes nothing, such as `verbose`, earns no points of its own.
        distinct.setdefault(_without(bool, match), (match, chosen))
    if len(distinct) == 1 and not others:
        return [match for match, _ in distinct.values()], []
    counts = Counter(_without(str | bool, match) for match, _ in distinct.values())
    labelled = [
        replace(match, form=replace(match.form, label=_label(name, chosen)), twins=counts[_without(str | bool, match)])
        for match, chosen in distinct.values()
    ]
    return labelled, others


def _without(kind: type | UnionType, match: Match) -> str:
    """The form as text, less the fixed values of this kind."""
    fixed = {key: value for key, value in match.form.fixed.items() if not isinstance(value, kind)}
    return repr(replace(match.form, fixed=fixed))


def _label(name: str, chosen: Mapping[str, Constant]) -> str:
    words = (value if isinstance(value, str) else f"{key}_{value}".lower() for key, value in chosen.items())
    return re.sub(r"\W", "_", "_".join([name, *words]))


def _for_class(name: str, solution: Solution, calls: Mapping[str, Calls]) -> Entries:
    bases = {ast.unparse(base) for node in solution.nodes.values() for base in getattr(node, "bases", ())}
    plans = class_plans(name, solution)
    drafts = [Search(plan, solution, calls).draft() for plan in plans]
    usable = [draft for draft in drafts if not draft.obstacle]
    if not plans or (name in bases and not usable):
        return Entries(skipped="has no method that returns a result")
    if usable:
        # A method that ignores an argument accepts any shape for it, though a student's constructor may not.
        strictest = max(usable, key=lambda draft: (draft.cost, len(draft.guess)))
        shared = {slot.variable for step in plans[0].steps[: plans[0].shared_steps] for slot in step.slots}
        settled = {variable: recipe for variable, recipe in strictest.guess.items() if variable in shared}
        again = (Search(plan, solution, calls, settled).draft() for plan in plans)
        drafts = [old if new.obstacle else new for old, new in zip(drafts, again, strict=True)]
    asked = {plan.steps[-1].callee.rpartition(".")[2] for plan in plans}
    unasked = ", ".join(f".{each}" for each in attributes(name, solution) if each not in asked)
    note = f"{name}: Its attributes ({unasked}) are not compared. If students must keep one, return it from a scenario."
    return Entries(added=list(map(_added, drafts)), notes=[note] * bool(unasked))


def _added(draft: Draft) -> Added:
    plan = draft.plan
    is_plain = plan.is_plain_call and not draft.functions and not any(slot.parameter.is_keyword for slot in plan.slots)
    scenario = "" if is_plain else plan.scenario(draft.functions)
    return Added(
        plan.label,
        plan.name,
        plan.description,
        "\n".join(_inputs(plan, draft.drawn)),
        scenario,
        tuple(helpers_of(scenario)),
        draft.compare,
        ", ".join(recipe.described(variable) for variable, recipe in draft.guess.items()),
        draft.obstacle,
        draft.idle,
    )


def _inputs(plan: Plan, drawn: Mapping[str, Recipe]) -> Iterator[str]:
    used = {axis for recipe in drawn.values() for axis in recipe.lengths}
    used |= {str(LENGTHS[axis][1]) for axis in used}  # k goes up to d
    yield f"@st.composite\ndef {plan.label}_inputs(draw):"
    for axis, (least, most) in LENGTHS.items():
        if axis in used:
            yield f"    {axis} = draw(st.integers({least}, {most}))"
    yield "    return {"
    yield from (f'        "{variable}": {recipe.source},' for variable, recipe in drawn.items())
    yield "    }"
