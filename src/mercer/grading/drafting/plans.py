"""From recorded calls to what is graded: for each result, the calls that lead to it, and their arguments."""

import keyword
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from mercer.errors import InputError
from mercer.grading.drafting.freedoms import DECOMPOSITIONS
from mercer.grading.drafting.recording import Argument, Data, Event, Held, Spelt, Unusable, record
from mercer.grading.drafting.solution import EMPTY, Solution, load_solution, public_names
from mercer.properties.model import Case
from mercer.runtime.plain_data import count_numbers, encode_case
from mercer.runtime.shelter import settle_in
from mercer.runtime.workers import CutShort, run_tasks, settle_worker

SECONDS = 300  # on the clock, for all the examples
MAX_SEQUENCES = 3  # different ones that end in the same question
MAX_STEPS = 12  # of a scenario
FEWEST_TURNS = 3  # of a loop
MAX_NUMBERS = 2000  # in a recorded case. A student's plain loops might run out of time on a larger one.

_RESERVED = ("code", "np", "torch", "functools")


class Unplannable(Exception):
    """The message follows the name of the function."""


@dataclass(frozen=True)
class Use:
    """The arguments of one recorded run of a plan, by the scenario's variable."""

    arguments: Mapping[str, Data]
    is_public: bool
    is_nested: bool


@dataclass(frozen=True)
class _Step:
    callee: str  # an expression
    arguments: tuple[tuple[str, str], ...] | None  # each parameter with its expression; None for an attribute
    keywords: frozenset[str]
    keeps: str  # the variable that takes the result
    loop: str = ""  # "for x, y in zip(xs, ys)"

    def call(self, left_out: Collection[str]) -> str:
        if self.arguments is None:
            return self.callee
        listed = []
        has_gap = False
        for parameter, expression in self.arguments:
            if expression in left_out or not expression:
                has_gap = True
            else:
                listed.append(f"{parameter}={expression}" if has_gap or parameter in self.keywords else expression)
        return f"{self.callee}({', '.join(listed)})"


@dataclass
class Plan:
    label: str
    owner: str  # the function or class that earns its points
    method: str  # empty for a function
    steps: tuple[_Step, ...]
    imports: tuple[str, ...]
    parameters: Mapping[str, str]  # for each variable, the parameter that it fills
    uses: list[Use] = field(default_factory=list)
    points: float = 1

    @property
    def needs(self) -> list[str]:
        """The solution's functions and classes that it calls."""
        return [step.callee.split(".")[1] for step in self.steps if step.callee.startswith("code.")]

    @property
    def is_one_call(self) -> bool:
        """Of a function, on plain data."""
        given = self.steps[0].arguments or ()
        is_direct = all(expression in (parameter, "") for parameter, expression in given)
        return len(self.steps) == 1 and self.steps[0].callee == f"code.{self.label}" and is_direct

    @property
    def is_plain_call(self) -> bool:
        """It needs no scenario."""
        return self.is_one_call and not self.steps[0].keywords

    def scenario(self, variables: Sequence[str]) -> str:
        """Other parameters keep their defaults."""
        left_out = self.parameters.keys() - set(variables)
        lines = list(self.imports)
        if "import torch" in lines:
            lines.append("torch.set_default_dtype(torch.float64)")
        *setup, last = self.steps
        for step in setup:
            line = f"{step.keeps} = {step.call(left_out)}" if step.keeps else step.call(left_out)
            lines += [f"{step.loop}:", f"    {line}"] if step.loop else [line]
        lines.append(f"return [{last.call(left_out)} {last.loop}]" if last.loop else f"return {last.call(left_out)}")
        return "\n    ".join([f"def {self.label}_scenario({', '.join(['code', *variables])}):", *lines])

    def cases(self, variables: Collection[str]) -> list[Case]:
        """The recorded arguments, less any that students can see."""
        if not self.parameters.keys() >= set(variables):  # the instructor has rewritten the inputs
            return []
        found: dict[bool, dict[str, Case]] = {True: {}, False: {}}
        for use in self.uses:
            case = {name: use.arguments[name].value for name in variables}
            if count_numbers(case) <= MAX_NUMBERS and not any(value is EMPTY for value in case.values()):
                found[use.is_public][repr(encode_case(case))] = case
        return [case for key, case in found[False].items() if key not in found[True]]


@dataclass
class Plans:
    plans: list[Plan] = field(default_factory=list)
    obstacles: dict[str, str] = field(default_factory=dict)  # by function or class
    called: set[str] = field(default_factory=set)  # functions, and methods as "Class.method"
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Examples:
    """The files of an assignment whose calls are recorded."""

    solution: Path
    files: tuple[Path, ...]
    template: Path | None = None
    public: tuple[Path, ...] = ()  # those among the files that students get

    @classmethod
    def among(
        cls, solution: Path, files: Sequence[Path], template: Path | None, folder: Path, handed_out: Collection[bytes]
    ) -> "Examples":
        """Students get the course's files, and all of the assignment's `folder` unless the solution lies there too."""
        is_handed_out = not solution.is_relative_to(folder)
        public = [it for it in files if (is_handed_out and it.is_relative_to(folder)) or it.read_bytes() in handed_out]
        return cls(solution, tuple(files), template, tuple(public))

    def plans(self) -> Plans:
        """They run in a worker, in a shelter."""
        with tempfile.TemporaryDirectory(prefix="mercer-") as scratch:
            ((_, found),) = run_tasks(partial(_start, self, Path(scratch)), [0], 1, SECONDS)
        if isinstance(found, CutShort):
            reason = "did not finish" if found.status is None else "ended the Python process"
            raise InputError(f"the examples in {', '.join(path.name for path in self.files)} {reason}")
        assert isinstance(found, Plans)
        return found


def _start(examples: Examples, scratch: Path) -> Callable[[int], Plans]:
    settle_worker(scratch)
    settle_in(examples.solution.parent)
    solution = load_solution(examples.solution)
    template = [examples.template] if examples.template else []
    names = public_names(solution.path, examples.template)
    aliases = [path.stem for path in (solution.path, *template)]
    files = list(dict.fromkeys([*examples.files, *template]))
    recording = record(solution, names, files, [*examples.public, *template], aliases)
    return lambda _: replace(_plans(recording.events, solution), problems=recording.problems)


def _plans(events: Sequence[Event], solution: Solution) -> Plans:
    found = Plans()
    passed_on = {each.number for event in events for each in event.held}
    state_makers = {(_owner(event), event.name) for event in events if event.made in passed_on}
    questions: dict[tuple[str, str], dict[tuple[_Step, ...], Plan]] = defaultdict(dict)
    for event in sorted(events, key=lambda event: (event.is_nested, event.time)):
        owner = _owner(event)
        method = event.name if event.receiver else event.name.partition(".")[2]
        found.called.add(f"{event.receiver.kind}.{method}" if event.receiver else event.name)
        if not event.answers or (owner, event.name) in state_makers:
            continue
        try:
            plan = _Planner(solution, owner).plan(event, method)
        except Unplannable as reason:
            found.obstacles.setdefault(owner, str(reason))
            continue
        known = questions[owner, method]
        if plan.steps in known:
            known[plan.steps].uses += plan.uses
        elif not (event.is_nested and known):
            known[plan.steps] = plan
    counts = Counter(owner for (owner, _), known in questions.items() if known)
    for (owner, method), known in questions.items():
        label = f"{owner}_{method.strip('_')}" if counts[owner] > 1 and method else owner
        # A question that is asked throughout a loop is also asked after none of its turns, and after one.
        looping = [plan for plan in known.values() if any(step.loop for step in plan.steps)]
        longest = sorted(looping or known.values(), key=lambda plan: -len(plan.steps))[:MAX_SEQUENCES]
        for number, plan in enumerate(longest, start=1):
            found.plans.append(
                replace(plan, label=label if number == 1 else f"{label}_{number}", points=1 / len(longest))
            )
    return found


def _owner(event: Event) -> str:
    return (event.receiver.owner if event.receiver else event.name).partition(".")[0]


def _in_steps(run: list[Event]) -> list[list[Event]]:
    """Many calls on a point at a time are one loop. Of calls on whole sets of points, the last few will do."""
    values = (getattr(each, "value", None) for each in (run[0].arguments or {}).values())
    if len(run) >= FEWEST_TURNS and not any(getattr(value, "ndim", 0) > 1 for value in values):
        return [run]
    return [[event] for event in run[1 - FEWEST_TURNS :]]


class _Planner:
    def __init__(self, solution: Solution, owner: str) -> None:
        self._owner = owner
        # Codes from eigenvectors mean something only to the object that made them, whose signs are its own.
        self._keeps_codes = not DECOMPOSITIONS.isdisjoint(solution.library_names([owner]))
        self._arguments: dict[str, Data] = {}
        self._parameters: dict[str, str] = {}
        self._imports: list[str] = []
        self._held: dict[int, str] = {}
        self._results: dict[Event, str] = {}
        self._taken = set(_RESERVED)

    def plan(self, question: Event, method: str) -> Plan:
        events = self._leading_to(question)
        self._taken |= {name for event in events for name in event.arguments or ()}
        runs = [list(run) for _, run in groupby(events, key=self._pattern)]
        steps = [self._step(calls) for run in runs for calls in _in_steps(run)]
        if len(steps) > MAX_STEPS:
            raise Unplannable(f"needs more than {MAX_STEPS} different calls to set it up. Add a shorter example")
        use = Use(self._arguments, question.is_public, question.is_nested)
        imports = tuple(dict.fromkeys(self._imports))
        return Plan("", self._owner, method, tuple(steps), imports, self._parameters, [use])

    def _leading_to(self, question: Event) -> list[Event]:
        needed = {question: None}
        pending = [question]
        while pending:
            event = pending.pop()
            earlier = [each for held in event.held for each in held.history]
            for each in (event.arguments or {}).values():
                if isinstance(each, Data) and each.maker and self._is_own_code(each, event):
                    self._results[each.maker] = ""
                    earlier.append(each.maker)
            pending += [each for each in earlier if each not in needed]
            needed |= dict.fromkeys(earlier)
        del needed[question]
        return [*sorted(needed, key=lambda event: event.time), question]

    def _is_own_code(self, data: Data, event: Event) -> bool:
        made_by = data.maker.held if data.maker and data.part is None else []
        return self._keeps_codes and any(each.number == held.number for each in made_by for held in event.held)

    def _pattern(self, event: Event) -> object:
        """Calls in a row with the same pattern become a loop."""

        def kind(argument: Argument) -> object:
            if isinstance(argument, Data):
                shape = shape_of(argument.value) if argument.form == "plain" else None
                return id(argument.value) if shape is None else shape
            return argument.number if isinstance(argument, Held) else argument

        if event in self._results or event.made == event.time:
            return event
        given = {name: kind(each) for name, each in (event.arguments or {}).items()}
        return event.name, event.receiver and event.receiver.number, given

    def _step(self, run: Sequence[Event]) -> _Step:
        event = run[0]
        looped: dict[str, str] = {}
        arguments = []
        for parameter, each in (event.arguments or {}).items():
            values = [getattr((other.arguments or {})[parameter], "value", None) for other in run]
            if len(set(map(id, values))) > 1 and isinstance(each, Data) and not each.is_default:
                element = self._fresh(f"one_{parameter}")
                stack = np.array(values) if isinstance(each.value, np.ndarray) else values
                looped[element] = self._variable(parameter, Data(stack))
                arguments.append((parameter, element))
            else:
                arguments.append((parameter, self._expression(parameter, each)))
        callee = f"code.{event.name}"
        if event.receiver:
            callee = self._name_of(event.receiver) + ("" if event.name == "__call__" else f".{event.name}")
        sources = ", ".join(looped.values())
        loop = f"for {', '.join(looped)} in {f'zip({sources})' if len(looped) > 1 else sources}" if looped else ""
        if len(run) > 1 and not looped:
            loop = f"for _ in range({self._variable('times', Data(len(run)))})"
        listed = None if event.arguments is None else tuple(arguments)
        return _Step(callee, listed, event.keywords, self._keeper(event), loop)

    def _keeper(self, event: Event) -> str:
        if event in self._results:
            self._results[event] = self._fresh("codes")
            return self._results[event]
        if event.made is None:
            return ""
        if event.made not in self._held:
            self._held[event.made] = self._fresh("model")
        return self._held[event.made]

    def _name_of(self, held: Held) -> str:
        if held.number not in self._held:
            raise Unplannable("is used only on an object that no example builds")
        return self._held[held.number]

    def _expression(self, parameter: str, argument: Argument) -> str:
        match argument:
            case Unusable(kind="Generator" | "RandomState" | "Random"):
                raise Unplannable("draws random numbers, and a right answer may draw others. Write its table yourself")
            case Unusable(kind=kind):
                raise Unplannable(f"is given a {kind} as {parameter}, which cannot be drawn. Write a scenario for it")
            case Held():
                return self._name_of(argument)
            case Spelt():
                self._imports += argument.imports
                return argument.source
            case Data(maker=Event() as maker) if self._results.get(maker):
                return self._results[maker]
            case Data(form="function"):
                return f"getattr(code, {self._variable(parameter, argument)})"
            case Data(form="tensor"):
                self._imports.append("import torch")
                return f"torch.tensor({self._variable(parameter, argument)})"
        return self._variable(parameter, argument)

    def _variable(self, parameter: str, data: Data) -> str:
        """A setting that an earlier step took keeps its value. Data are drawn anew."""
        earlier = self._arguments.get(parameter)
        if earlier and earlier.value is data.value and not isinstance(data.value, np.ndarray | list):
            return parameter
        is_free = earlier is None and parameter not in _RESERVED and not keyword.iskeyword(parameter)
        name = parameter if is_free else self._fresh(f"{parameter}_new")
        self._taken.add(name)
        self._arguments[name] = data
        self._parameters[name] = parameter
        return name

    def _fresh(self, name: str) -> str:
        return fresh(name, self._taken)


def shape_of(value: Any) -> tuple[int, ...] | None:
    """Of a number, an array, or lists of numbers that would make one."""
    if isinstance(value, list):
        shapes = {shape_of(each) for each in value}
        inner = shapes.pop() if len(shapes) == 1 else None
        return None if inner is None else (len(value), *inner)
    return np.shape(value) if isinstance(value, np.ndarray | int | float) else None


def fresh(name: str, taken: set[str]) -> str:
    """The name, with a number if it is taken. It is then taken."""
    number = 1
    found = name
    while found in taken:
        number += 1
        found = f"{name}{number}"
    taken.add(found)
    return found
