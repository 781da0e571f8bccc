"""Study a solution in worker processes, so that a loop or a crash costs one function's entry and no more."""

import ast
import contextlib
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.assignment import Assignment, load_assignment
from mercer.grading.drafting import files
from mercer.grading.drafting.files import Added, Entry
from mercer.grading.drafting.plans import Examples, Plan, Plans
from mercer.grading.drafting.recognition import recognise
from mercer.grading.drafting.solution import (
    Solution,
    definitions,
    header,
    load_solution,
    methods,
    public_names,
    read_source,
    read_statements,
    summary,
)
from mercer.grading.drafting.strength import Strength, measure
from mercer.grading.drafting.trials import Trials, Unsuitable
from mercer.grading.results import Item
from mercer.grading.salvage.statements import Statement
from mercer.runtime.calls import describe, quiet
from mercer.runtime.shelter import Shelter, outside, settle_in
from mercer.runtime.workers import CutShort, core_count, run_tasks, settle_worker

SECONDS = 300  # on the clock, for one function. Plain loops over the lecture's cases take a twentieth of this.


@dataclass(frozen=True)
class Survey:
    entries: Mapping[str, Entry]  # by the name of each public function or class
    needs: tuple[str, ...]  # the modules and data beside the solution that it uses, by their paths from its folder
    problems: Sequence[str]  # met while the examples ran

    @property
    def has_gradable(self) -> bool:
        return any(each.labels for each in self.entries.values())


def survey(examples: Examples) -> Survey:
    path = examples.solution
    if not (names := public_names(path, examples.template)):
        where = f" that {examples.template.name} mentions" if examples.template else ""
        raise InputError(f"{path} defines no function or class{where}")
    plans = examples.plans()
    with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
        for place in range(len(names)):  # now, since a shelter misses what is added to a folder that it has listed
            Path(scratch, str(place)).mkdir()
        start = partial(_start_drafting, examples, plans, names, Path(scratch))
        found = dict(run_tasks(start, range(len(names)), core_count(), SECONDS))
    entries, used = {}, set()
    for index, name in enumerate(names):
        if isinstance(end := found[index], CutShort):
            entries[name] = Entry(left=[f"{name} {_ending(end)} when tried. Write its table yourself"])
        else:
            entries[name] = end[0]
            used |= end[1]
    return Survey(entries, tuple(sorted(file.relative_to(path.parent).as_posix() for file in used)), plans.problems)


def _ending(end: CutShort) -> str:
    return "did not finish" if end.status is None else "ended the Python process"


def _start_drafting(
    examples: Examples, plans: Plans, names: list[str], scratch: Path
) -> Callable[[int], tuple[Entry, set[Path]]]:
    settle_worker(scratch)
    shelter = settle_in(examples.solution.parent)
    drafter = _Drafter(load_solution(examples.solution), examples, plans, names, scratch)

    def draft(index: int) -> tuple[Entry, set[Path]]:
        try:
            with quiet():
                entry = drafter.entry(names[index])
        except Exception as error:  # code of an unforeseen kind must not cost the other drafts
            entry = Entry(left=[f"{names[index]} could not be drafted: {describe(error)}. Write its table yourself"])
        return entry, {*drafter.solution.neighbours, *_data_read(shelter, examples)}

    return draft


def _data_read(shelter: Shelter, examples: Examples) -> list[Path]:
    """A virtual environment may lie beside the solution too."""
    beside = [file for file in shelter.read if file.is_relative_to(examples.solution.parent) and ".." not in file.parts]
    data = [file for file in beside if file.suffix not in (".py", ".pyc") and not file.is_relative_to(sys.prefix)]
    return [file for file in data if file.is_file() and file not in (*examples.files, examples.template)]


@dataclass
class _Drafter:
    solution: Solution
    examples: Examples
    plans: Plans
    names: Sequence[str]
    scratch: Path

    @cached_property
    def _template_text(self) -> str:
        return "\n".join(cell.text for cell in read_source(self.examples.template)) if self.examples.template else ""

    @cached_property
    def _template(self) -> list[Statement]:
        return read_statements(self.examples.template, may_be_broken=True) if self.examples.template else []

    @cached_property
    def _strings(self) -> set[str]:
        """Any other string may have come from a private file."""
        statements = (each for file in self.examples.files for each in read_statements(file, may_be_broken=True))
        nodes = (node for each in statements for node in ast.walk(each.node) if isinstance(node, ast.Constant))
        return {node.value for node in nodes if isinstance(node.value, str)}

    def _is_offered(self, word: str) -> bool:
        """Whether students know of this method, attribute or parameter."""
        return not self.examples.template or re.search(rf"\b{word}\b", self._template_text) is not None

    def entry(self, name: str) -> Entry:
        if name not in self.solution.nodes:
            return Entry(left=[f"{name} could not be defined"])
        node = self.solution.nodes[name]
        plans = [plan for plan in self.plans.plans if plan.owner == name and self._is_offered(plan.method)]
        if all(
            map(self._is_given, {name, *(need for plan in plans for need in plan.needs if need not in self._graded)})
        ):
            return Entry(spared=[f"{name} is given in the template"])
        entry = Entry()
        is_called_plainly = all(plan.is_one_call for plan in plans) and name not in self.plans.obstacles
        if isinstance(node, ast.FunctionDef) and is_called_plainly:
            entry.matches = recognise(name, self.solution, [use.arguments for plan in plans for use in plan.uses])
        for plan in () if entry.matches else plans:
            try:
                entry.added.append(self._added(plan))
            except Unsuitable as reason:
                entry.left.append(f"{plan.label} {reason}")
        if not entry.matches:
            self._note_the_rest(name, entry, plans)
        return self._measured(name, entry, plans) if entry.labels else entry

    @cached_property
    def _graded(self) -> set[str]:
        return {plan.owner for plan in self.plans.plans}

    def _is_given(self, name: str) -> bool:
        given = definitions(self._template).get(name)
        return given is not None and _without_docstrings(given) == _without_docstrings(self.solution.nodes[name])

    def _added(self, plan: Plan) -> Added:
        varied = Trials(plan, self.solution, self._strings, self._is_offered).varied()
        node = self.solution.nodes[plan.owner]
        method = methods(plan.owner, self.solution.nodes).get(plan.method) if isinstance(node, ast.ClassDef) else None
        return Added(plan, varied, (summary(method) if method else "") or summary(node))

    def _note_the_rest(self, name: str, entry: Entry, plans: Sequence[Plan]) -> None:
        """What has no item of its own, and why."""
        node = self.solution.nodes[name]
        through = [plan.label for plan in self.plans.plans if name in plan.needs]
        bases = {ast.unparse(base) for each in self.solution.nodes.values() for base in getattr(each, "bases", ())}
        if name in self.plans.obstacles and not plans:
            entry.left.append(f"{name} {self.plans.obstacles[name]}")
        elif through and not plans:
            entry.spared.append(f"{name} is tested through {' and '.join(dict.fromkeys(through))}")
        elif isinstance(node, ast.FunctionDef) and not plans:
            if name in self.plans.called or not _returns_something(node):
                entry.spared.append(f"{name} returns no numbers")
            else:
                entry.unexampled[name] = self._call_of(name)
        elif isinstance(node, ast.ClassDef) and (plans or name not in bases):
            own = methods(name, self.solution.nodes)
            for method in (each for each in own if not each.startswith("_") or each == "__call__"):
                is_uncalled = f"{name}.{method}" not in self.plans.called and self._is_offered(method)
                if is_uncalled and _returns_something(own[method]):
                    parameters = ", ".join(it.arg for it in own[method].args.args if it.arg not in ("self", "cls"))
                    entry.unexampled[f"{name}.{method}"] = f"{self._call_of(name)}.{method}({parameters})"
        if not (entry.added or entry.left or entry.spared or entry.unexampled):
            entry.spared.append(f"{name} has no example that asks it for a result")

    def _call_of(self, name: str) -> str:
        return f"{name}({header(self.solution.namespace[name], self.solution.statements).replace('*, ', '')})"

    def _measured(self, name: str, entry: Entry, plans: Sequence[Plan]) -> Entry:
        """On the very cases that will be graded, from an assignment that holds this entry alone."""
        with outside():
            folder = self.scratch / str(self.names.index(name))
            text = files.assignment_text([entry], {"solution": self.examples.solution.as_posix()})
            (folder / files.ASSIGNMENT).write_text(text, "utf-8")
            (folder / files.CHECKS).write_text(files.checks_text([entry]), "utf-8")
        assignment = load_assignment(folder / files.ASSIGNMENT)
        needs = {need for plan in plans for need in plan.needs}
        functions = (each for each in self.names if isinstance(self.solution.nodes.get(each), ast.FunctionDef))
        elsewhere = {*self._graded, *(each for each in functions if each not in needs)} - {name}
        recorded = {each.plan.label: each.plan.cases(each.varied.variables) for each in entry.added}
        found = measure(assignment.functions, assignment, self.solution, elsewhere, recorded, self._template)
        for label, reason in found.refused.items():
            (entry.spared if "template" in reason else entry.left).append(f"{label} {reason}")
        matches = [each for each in entry.matches if each.form.label not in found.refused]
        added = [each for each in entry.added if each.plan.label not in found.refused]
        return replace(entry, matches=matches, added=added, strength=found)


def _without_docstrings(node: ast.AST) -> str:
    tree = ast.parse(ast.unparse(node))
    for each in ast.walk(tree):
        if isinstance(each, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(each) is not None:
            del each.body[0]
    return ast.dump(tree)


def _returns_something(node: ast.FunctionDef) -> bool:
    results = [each.value for each in ast.walk(node) if isinstance(each, ast.Return) and each.value]
    return any(ast.unparse(result) not in ("None", "self") for result in results)


def strengths(assignment: Assignment) -> dict[tuple[str, ...], Strength]:
    """Of an assignment as it stands, by the items that share a function or class. Raises `InputError` for a refusal."""
    groups: dict[object, list[str]] = {}
    for item in assignment.functions:
        if item.points and not (item.added.absent if item.added else assignment.solution is None):
            groups.setdefault(item.defines or item.name, []).append(item.name)
    shared = list(map(tuple, groups.values()))
    with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
        start = partial(_start_measuring, assignment.path and assignment.path.resolve(), shared, Path(scratch))
        found = dict(run_tasks(start, range(len(shared)), core_count(), SECONDS))
    for index, names in enumerate(shared):
        if isinstance(found[index], CutShort):
            raise InputError(f"{assignment.path}: the solution of {names[0]} {_ending(found[index])} on its cases")
        for name, reason in found[index].refused.items():
            raise InputError(f"{assignment.path}: {name} {reason}")
    return {names: found[index] for index, names in enumerate(shared)}


def _start_measuring(path: Path | None, shared: Sequence[Collection[str]], scratch: Path) -> Callable[[int], Strength]:
    settle_worker(scratch)
    assignment = load_assignment(path)

    def measured(index: int) -> Strength:
        items: list[Item] = [item for item in assignment.functions if item.name in shared[index]]
        elsewhere = {name for item in assignment.functions if item not in items for name in item.defines}
        file = items[0].added.solution_file if items[0].added else assignment.solution
        solution = None
        if file and file.exists():
            settle_in(file.parent)
            with contextlib.suppress(InputError):  # it builds on the reference, as a submission may not
                solution = load_solution(file)
        with quiet():
            return measure(items, assignment, solution, elsewhere, {})

    return measured
