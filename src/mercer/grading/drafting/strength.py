"""How good an item's cases are: which branches of the solution they reach, and which of its mutants they catch.

A mutant is the solution with one small mistake. One that survives may be no mistake at all, as a factor is before
eigenvectors are taken. So it makes an item weak only if other inputs tell it from the solution.
"""

import __future__

import ast
import contextlib
import copy
import random
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from mercer.grading.assignment import Assignment
from mercer.grading.drafting.freedoms import agree_somehow
from mercer.grading.drafting.solution import Node, Solution, definitions
from mercer.grading.drafting.trials import CALL_SECONDS
from mercer.grading.results import Item
from mercer.grading.salvage.statements import Statement
from mercer.grading.salvage.surroundings import registered
from mercer.properties.model import FIVE_DIGITS, Case, Experiment, Property, evaluate
from mercer.properties.runners.cases import cases_for
from mercer.runtime.calls import Call, Outcome, perform
from mercer.runtime.limits import TimedOut, call_within
from mercer.runtime.plain_data import mapped

MAX_MUTANTS = 40
LEAST_SHARE = 0.25  # below this, the cases hardly exercise the code, whatever other inputs show
OTHER_INPUTS = 12  # cases that are changed in each way, to tell a survivor from the solution
FEWEST_DIFFERENCES = 2  # on those: one may be an accident of rounding
FACTOR = 8  # by which they differ in size

_IGNORED_LINES = (r"^\s*(raise|assert|print|pass)\b", r"^\s*(warnings|logging|logger|plt)\.")
_OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult}
_OPPOSITES = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq}
_BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_CONFUSED = {"sum": "mean", "mean": "sum", "max": "min", "min": "max", "argmax": "argmin", "argmin": "argmax"}
_CONFUSED |= {"std": "var", "var": "std", "median": "mean", "sin": "cos", "cos": "sin", "zeros": "ones"}
_FORGOTTEN = {"abs", "absolute", "sqrt", "exp", "log", "sort", "sorted", "sign", "square", "tanh", "clip"}
_LIMITS = {"maximum", "minimum", "max", "min"}


@dataclass(frozen=True)
class Strength:
    unreached: tuple[str, ...] = ()  # places in the solution
    caught: int = 0
    mutants: int = 0
    survivor: str = ""  # it quotes the solution, so it is for the instructor alone
    mistakes: int = 0  # survivors that other inputs tell from the solution
    unvaried: tuple[str, ...] = ()  # arguments that have one value in every case, though others matter
    is_measured: bool = True
    seconds: float = 0  # of CPU, that the solution takes over all the cases
    refused: Mapping[str, str] = field(default_factory=dict)  # items that take no work to pass, each with the reason

    @property
    def weakness(self) -> str:
        """Empty for a strong item. Students may read it."""
        if not self.is_measured:
            return f"the solution itself fails a case, or takes over {CALL_SECONDS:g} s on one"
        reasons = []
        if self.unreached:
            reasons.append(f"no case reaches {'; '.join(self.unreached)}")
        if self.mistakes or self.caught < LEAST_SHARE * self.mutants:
            reasons.append(f"its cases catch only {self.caught} of {self.mutants} mutants")
        if self.unvaried:
            reasons.append(f"every case has the same {' and '.join(self.unvaried)}")
        return ", and ".join(reasons)


@dataclass(frozen=True)
class _Test:
    item: Item
    prop: Property
    case: Case
    experiment: Experiment


@dataclass(frozen=True)
class _Mutant:
    holder: Any  # the node or the list that holds the original
    key: Any
    original: ast.AST
    changed: ast.AST
    statement: ast.stmt  # the innermost that holds it

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        place = self.holder if isinstance(self.holder, list) else vars(self.holder)
        place[self.key] = ast.fix_missing_locations(ast.copy_location(self.changed, self.original))
        try:
            yield
        finally:
            place[self.key] = self.original


def measure(
    items: Sequence[Item],
    assignment: Assignment,
    solution: Solution | None,
    elsewhere: Collection[str],
    recorded: Mapping[str, Sequence[Case]],
    template: Sequence[Statement] = (),
) -> Strength:
    """Of the items for one function or class. The functions that are graded `elsewhere` are no part of its code."""
    tests = []
    for item in items:
        for prop in item.properties:
            cases = [*filter(prop.admits, recorded.get(item.name, ())), *cases_for(prop, assignment.seed)]
            tests += [_Test(item, prop, case, prop.design(**case)) for case in cases]
    refused = {
        item.name: "would be passed by a constant. Give it an example with another result, or a stronger property"
        for item in items
        if item.added and _passes_a_constant([each for each in tests if each.item is item])
    }
    if solution is None:
        return Strength(refused=refused)
    names = {item.name: (item.added and item.added.solution_name) or item.name for item in items}
    roots = [names.get(name, name) for item in items for name in item.needs if name not in elsewhere]
    nodes = solution.reached_from(roots, elsewhere)
    forgiven = FIVE_DIGITS if assignment.marking.forgive_precision else 0
    bench = _Bench(solution, [node for node in solution.nodes.values() if node in nodes], names, tests, forgiven)
    if template:
        refused |= dict.fromkeys(bench.passed_by(template, roots), "is given in the template")
    bench = replace(bench, tests=[each for each in tests if each.item.name not in refused])
    with registered(solution.module):
        return replace(bench.strength() if bench.tests and nodes else Strength(), refused=refused)


def _passes_a_constant(tests: Sequence[_Test]) -> bool:
    """One of the solution's results, or zeros or ones in its shape. Without a solution, in a shape of the arguments."""
    added = tests[0].item.added
    assert added is not None

    def shaped(fill: float, axes: tuple[int, ...] | None, case: Case) -> Any:
        if answer := added.answer(case):
            return mapped(lambda array: np.full_like(array, fill), answer.value)
        lengths = [length for value in case.values() for length in getattr(value, "shape", ())]
        return np.full([lengths[axis] for axis in axes or () if axis < len(lengths)], fill)

    first = added.answer(tests[0].case)
    shapes = [None] if first else [(), (0,), (1,), (0, 0), (0, 1), (0, 2), (1, 1)]
    constants: list[Callable[[Case], Any]] = [partial(shaped, fill, axes) for fill in (0.0, 1.0) for axes in shapes]
    if first:
        constants.append(lambda case: first.value)
    return any(
        not any(evaluate(it.prop, it.experiment, [Outcome.of(constant(it.case))]) for it in tests)
        for constant in constants
    )


@dataclass
class _Bench:
    """A copy of the solution, whose definitions can be replaced."""

    solution: Solution
    nodes: Sequence[Node]
    names: Mapping[str, str]  # the solution's name for each item's function
    tests: Sequence[_Test]
    forgiven: float  # the gap up to which a wrong value keeps its marks

    @cached_property
    def _text(self) -> str:
        """With each statement on a line of its own, as coverage needs."""
        return "\n".join(map(ast.unparse, self.nodes)) + "\n"

    @cached_property
    def _tree(self) -> ast.Module:
        return ast.parse(self._text)

    @cached_property
    def _places(self) -> dict[int, str]:
        """For each line of the text, where it stands in the instructor's file."""
        cells = {name: each.cell.label for each in self.solution.statements for name in definitions([each])}
        places = {}
        for copied, node in zip(self._tree.body, self.nodes, strict=True):
            for new, old in zip(_statements(copied), _statements(node), strict=True):
                places[new.lineno] = f"{cells[node.name]}, line {old.lineno}"
        return places

    def _define(self, statements: list[ast.stmt], file: str = "<frozen mutant>") -> None:
        code = compile(ast.Module(statements, []), file, "exec", __future__.annotations.compiler_flag, True)
        exec(code, self.solution.namespace)

    def _outcomes(self, calls: Sequence[Call]) -> list[Outcome]:
        namespace = self.solution.namespace
        functions = namespace | {item: namespace[name] for item, name in self.names.items() if name in namespace}
        try:
            return call_within(CALL_SECONDS, lambda: perform(functions, calls))
        except TimedOut:
            return [Outcome(fault="not_numbers")] * len(calls)

    def _passes(self, tests: Sequence[_Test]) -> bool:
        """By its values alone, since the solution may work in place."""
        for each in tests:
            outcomes = [it._replace(fault=None) for it in self._outcomes(each.experiment.calls)]
            failure = evaluate(each.prop, each.experiment, outcomes)
            if failure and not failure.gap < self.forgiven:
                return False
        return True

    def passed_by(self, template: Sequence[Statement], roots: Collection[str]) -> list[str]:
        """The items that the template's own definitions pass, with the solution's for all that they call."""
        written = definitions(template)
        if not written.keys() >= set(roots):
            return []
        before = dict(self.solution.namespace)
        for each in template:
            is_needed = any(name in roots or name not in before for name in definitions([each]))
            if is_needed or isinstance(each.node, ast.Import | ast.ImportFrom):
                with contextlib.suppress(Exception), registered(self.solution.module):
                    exec(each.code, self.solution.namespace)
        is_replaced = all(self.solution.namespace[name] is not before[name] for name in roots)
        tests = {name: [each for each in self.tests if each.item.name == name] for name in self.names}
        passed = [name for name in tests if is_replaced and self._passes(tests[name])]
        self.solution.namespace.update(before)
        return passed

    def strength(self) -> Strength:
        before = dict(self.solution.namespace)
        try:
            started = time.process_time()
            if not self._passes(self.tests):
                return Strength(is_measured=False)
            seconds = time.process_time() - started
            unreached, functions = self._coverage()
            mutants = [each for function in functions for each in _mutants(function, function)]
            if len(mutants) > MAX_MUTANTS:
                mutants = random.Random(0).sample(mutants, MAX_MUTANTS)
            return replace(
                self._mutated(mutants), unreached=unreached, unvaried=tuple(self._unvaried()), seconds=seconds
            )
        finally:
            self.solution.namespace.update(before)

    def _coverage(self) -> tuple[tuple[str, ...], list[ast.FunctionDef]]:
        """The branches that no case reaches, within the functions that some case enters; and those functions."""
        from coverage import Coverage

        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "measured.py")).write_text(self._text, "utf-8")
            coverage = Coverage(data_file=None, config_file=False, branch=True, include=[str(file)])
            for pattern in _IGNORED_LINES:
                coverage.exclude(pattern)
            with coverage.collect():
                self._define(self._tree.body, str(file))
                for each in self.tests:
                    self._outcomes(each.experiment.calls)
            missing = set(coverage.analysis2(str(file))[3])
            branches = coverage.branch_stats(str(file))
            reached = set(coverage.get_data().lines(str(file.resolve())) or ())
        outermost = [
            each for node in self._tree.body for each in (node.body if isinstance(node, ast.ClassDef) else [node])
        ]
        functions = [each for each in outermost if isinstance(each, ast.FunctionDef)]
        entered = [each for each in functions if any(inner.lineno in reached for inner in _statements(each)[1:])]
        places = []
        for node in (node for function in entered for node in ast.walk(function)):
            blocks = [getattr(node, field, None) for field in ("body", "orelse")]
            firsts = [block[0].lineno for block in blocks if isinstance(block, list) and block]
            skipped = [self._places[line] for line in firsts if line in missing and node.lineno not in missing - {0}]  # type: ignore[attr-defined]
            places += skipped
            if isinstance(node, ast.If) and not skipped and node.lineno in reached:
                ways, taken = branches.get(node.lineno, (0, 0))
                if taken < ways:
                    places.append(f"the `else` of {self._places[node.lineno]}")
        return tuple(dict.fromkeys(places)), entered

    def _mutated(self, mutants: Sequence[_Mutant]) -> Strength:
        survivors = []
        for mutant in mutants:
            with mutant.applied():
                self._define(self._tree.body)
            if self._passes(self.tests):
                survivors.append(mutant)
        mistakes = list(filter(self._is_mistake, survivors))
        self._define(self._tree.body)
        example = ""
        for mutant in (mistakes or survivors)[:1]:
            with mutant.applied():
                statement = ast.unparse(mutant.statement).partition("\n")[0]
            place = self._places[mutant.statement.lineno]
            example = f"{place} left out" if isinstance(mutant.changed, ast.Pass) else f"`{statement}` in {place}"
        return Strength((), len(mutants) - len(survivors), len(mutants), example, len(mistakes))

    @cached_property
    def _sample(self) -> list[Call]:
        calls = [each.experiment.calls[0] for each in self.tests]
        return random.Random(0).sample(calls, min(len(calls), OTHER_INPUTS))

    def _results(self, calls: Sequence[Call]) -> list[Any]:
        """None where there are no finite numbers."""
        results = []
        for call in calls:
            np.random.seed(0)  # noqa: NPY002, for a solution that starts from a random point
            (outcome,) = self._outcomes([call])
            results.append(outcome.result if outcome.value is not None and np.isfinite(outcome.value).all() else None)
        return results

    def _is_mistake(self, mutant: _Mutant) -> bool:
        if not self.tests[0].item.added:  # the lecture's cases already span its whole domain
            return False
        changes = [_on_whole_numbers] if isinstance(mutant.original, ast.Compare) else []
        # With no other numbers about, zeros and ones may be coordinates, and not labels.
        keeps_labels = not all(
            _is_labels(it) for call in self._sample for it in call.args if isinstance(it, np.ndarray)
        )
        changes += [partial(_unlike, scale=scale, keeps_labels=keeps_labels) for scale in (1, FACTOR, 1 / FACTOR)]
        rng = np.random.default_rng(0)
        calls = [
            replace(it, args=tuple(change(arg, rng) for arg in it.args)) for change in changes for it in self._sample
        ]
        self._define(self._tree.body)
        right = self._results(calls)
        with mutant.applied():
            self._define(self._tree.body)
        return _differences(right, self._results(calls)) >= FEWEST_DIFFERENCES

    def _unvaried(self) -> Iterator[str]:
        cases = [each.case for each in self.tests if each.item.added]
        for name in dict.fromkeys(name for case in cases for name in case):
            values = [case[name] for case in cases if name in case]
            if not all(isinstance(each, int | float | str) for each in values) or len(set(values)) > 1:
                continue
            calls = [call for call in self._sample if name in call.names]
            if isinstance(values[0], str):
                yield name
                continue
            right = self._results(calls)
            for other in (values[0] - 1, 2 * values[0] + 1):
                moved = [{**dict(zip(call.names, call.args, strict=True)), name: other} for call in calls]
                found = self._results(
                    [replace(it, args=tuple(new.values())) for it, new in zip(calls, moved, strict=True)]
                )
                if _differences(found, right) >= FEWEST_DIFFERENCES:
                    yield name
                    break


def _differences(right: Sequence[Any], found: Sequence[Any]) -> int:
    pairs = [(one, other) for one, other in zip(right, found, strict=True) if one is not None]
    return sum(other is None or not agree_somehow(one, other) for one, other in pairs)


def _unlike(value: Any, rng: np.random.Generator, scale: float, keeps_labels: bool) -> Any:
    """Of any sign, in any order, off centre and of another size. Labels, counts and symmetry stay."""
    if isinstance(value, float):
        return value * scale if rng.random() < 0.5 else value
    if isinstance(value, list | tuple):
        return type(value)(
            _unlike(each, rng, scale, keeps_labels) if np.ndim(each) or len(value) == 1 else _unlike_number(each, rng)
            for each in value
        )
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf" or not value.size:
        return value
    if keeps_labels and _is_labels(value):
        return value
    size = scale * (np.abs(value).mean() or 1)
    if value.ndim == 2 and value.shape == value.T.shape and np.allclose(value, value.T):
        return value - size * rng.uniform(0, FACTOR) * np.eye(len(value))
    return size * rng.normal(rng.normal(), 1, value.shape)


def _is_labels(array: Any) -> bool:
    return bool(array.dtype.kind not in "iuf" or ((array == np.round(array)).all() and len(np.unique(array)) > 1))


def _unlike_number(value: Any, rng: np.random.Generator) -> Any:
    return value * rng.normal() if isinstance(value, float) and not value.is_integer() else value


def _on_whole_numbers(value: Any, rng: np.random.Generator) -> Any:
    """There a comparison meets its boundary."""
    if isinstance(value, list | tuple):
        return type(value)(_on_whole_numbers(each, rng) for each in value)
    is_real = isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
    return np.round(value) if is_real else value


def _statements(node: ast.AST) -> list[ast.stmt]:
    return [each for each in ast.walk(node) if isinstance(each, ast.stmt)]


def _mutants(parent: ast.AST, statement: ast.stmt) -> Iterator[_Mutant]:
    for name, value in ast.iter_fields(parent):
        if name in ("decorator_list", "returns", "annotation") or isinstance(value, ast.arguments):
            continue
        for holder, key, node in (
            [(value, *each) for each in enumerate(value)] if isinstance(value, list) else [(parent, name, value)]
        ):
            if isinstance(node, ast.AST) and not _is_beside_the_point(node):
                inner = node if isinstance(node, ast.stmt) else statement
                yield from (_Mutant(holder, key, node, changed, inner) for changed in _changes(node))
                yield from _mutants(node, inner)


def _is_beside_the_point(node: ast.AST) -> bool:
    """Checks of the input, and what is printed."""
    if isinstance(node, ast.If):
        return not node.orelse and all(map(_is_beside_the_point, node.body))
    is_printing = isinstance(node, ast.Expr) and ast.unparse(node).startswith(("print(", "warnings.", "plt.", "'", '"'))
    return is_printing or isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr)


def _changes(node: ast.AST) -> list[ast.AST]:
    """The small mistakes that could be made here: something wrong, or something left out."""
    return [*(_with(node, **fields) for fields in _wrong(node)), *_left_out(node)]


def _with(node: ast.AST, **fields: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _wrong(node: ast.AST) -> list[dict[str, Any]]:
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _OPERATORS:
            return [{"op": _OPERATORS[type(op)]()}]
        case ast.Compare(ops=[op]):
            return [{"ops": [table[type(op)]()]} for table in (_OPPOSITES, _BOUNDARIES) if type(op) in table]
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return [{"value": 1 - value if value in (0, 1) else 2 * value}]
        case ast.Attribute(attr=attr, ctx=ast.Load()) if attr in _CONFUSED:
            return [{"attr": _CONFUSED[attr]}]
    return []


def _left_out(node: ast.AST) -> Sequence[ast.AST]:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mult(), right) | ast.IfExp(_, left, right):
            return [left, right]
        case ast.BinOp(kept, ast.Sub() | ast.Div() | ast.Pow()) | ast.UnaryOp(ast.USub() | ast.Not(), kept):
            return [kept]
        case ast.Attribute(kept, "T", ast.Load()):
            return [kept]
        case ast.Subscript(ast.Call() as reversed_call, ast.Slice(None, None, ast.UnaryOp(ast.USub())), ast.Load()):
            return _left_out(reversed_call)  # np.sort(x)[::-1] is one step
        case ast.Subscript(kept, order, ast.Load()) if "argsort" in ast.unparse(order):
            return [kept]
        case ast.AugAssign() | ast.Assign(targets=[ast.Subscript()]) | ast.Expr(ast.Call()):
            return [ast.Pass()]
        case ast.Call(ast.Name(id=name) | ast.Attribute(attr=name), arguments):
            if name in _FORGOTTEN or (name in _LIMITS and len(arguments) > 1):
                return [each for each in arguments if not isinstance(each, ast.Constant)][:1]
    return []
